//! A data directory's log, segments and manifest, with checksums that hold. The store is opened and read whole.
#![no_main]

use std::path::Path;
use std::sync::Arc;

use crc32fast::hash;
use libfuzzer_sys::fuzz_target;
use loopscope_model::{Record, Selector, TimeRange, UnixMillis};
use loopscope_store::{LogFilter, SeriesTable, SpanFilter, Store};
use loopscope_store_embedded::fs::{FileSystem, SimulatedFileSystem};
use loopscope_store_embedded::{EmbeddedStore, Options, verify_backup};
use serde_json::{Value, json};

/// Picked by a digit, which is also their tag in the log.
const SERIES_TABLES: [&str; 6] = ["samples", "histograms", "exemplars", "points", "observations", "steps"];
const LOG_HEADER_BYTES: usize = 36;

fuzz_target!(|input: &[u8]| {
    let Some((&parser, body)) = input.split_first() else { return };
    match (parser, body) {
        (b'w', [tag, section @ ..]) => {
            let payload = [&[*tag], &(section.len() as u32).to_le_bytes()[..], section].concat();
            read_directory(&listing(json!({})), "wal/0000000001.log", &log(&frame(&payload)));
        }
        (b'f', _) => read_directory(&listing(json!({})), "wal/0000000001.log", &log(&[&frame(body), body].concat())),
        (b'm', _) => read_directory(&String::from_utf8_lossy(body), "wal/0000000001.log", &log(&[])),
        (b'b', _) => _ = verify_backup(&mut &*body),
        _ => SERIES_TABLES.get(usize::from(parser.wrapping_sub(b'0'))).map_or((), |table| read_segment(table, body)),
    }
});

fn sealed(bytes: &[u8]) -> Vec<u8> {
    [bytes, &hash(bytes).to_le_bytes()].concat()
}

fn log(frames: &[u8]) -> Vec<u8> {
    [&sealed(&[&sealed(b"LSCOPLOG\x01\0\0\0")[..], &[0; 16]].concat()), frames].concat()
}

/// The first frame of the first file.
fn frame(payload: &[u8]) -> Vec<u8> {
    let header = [payload.len() as u32, hash(payload)].map(u32::to_le_bytes).concat();
    let place = [1, LOG_HEADER_BYTES as u64].map(u64::to_le_bytes).concat();
    [&header, &hash(&[&header[..], &place].concat()).to_le_bytes()[..], payload].concat()
}

/// Each part stands behind its length in one byte, and gets its checksum. After a zero comes the footer.
fn read_segment(table: &str, mut parts: &[u8]) {
    let mut file = Vec::new();
    while let Some(&length @ 1..) = parts.split_off_first() {
        file.extend(sealed(parts.split_off(..length.into()).unwrap_or_default()));
    }
    file.extend(parts);
    let segment = json!({
        "id": 1, "partition": "scattered", "start": i64::MIN, "end": i64::MAX, "created": 0, "records": 1,
        "bytes": file.len(), "checksum": hash(&file), "footer_bytes": parts.len(), "footer_checksum": hash(parts),
    });
    let manifest = listing(json!({ table: { "checkpoint": 1, "segments": [segment] } }));
    read_directory(&manifest, &format!("{table}/0000000001.series"), &file);
}

fn listing(tables: Value) -> String {
    json!({ "epoch": 1, "next_segment": 2, "log": 1, "tables": tables, "metadata": [], "sources": [] }).to_string()
}

fn read_directory(manifest: &str, name: &str, file: &[u8]) {
    let (disk, root) = (SimulatedFileSystem::default(), Path::new("/data"));
    let manifest = format!("loopscope-manifest 1 {:08x}\n{manifest}", hash(manifest.as_bytes()));
    for (path, bytes) in [(root.join("manifest"), manifest.as_bytes()), (root.join(name), file)] {
        disk.create_directory(path.parent().unwrap()).unwrap();
        disk.create(&path).unwrap().append(bytes).unwrap();
    }
    let options = Options { file_system: Arc::new(disk), background: false, ..Options::default() };
    let Ok(store) = EmbeddedStore::open(root, options) else { return };
    read_table(store.samples());
    read_table(store.histograms());
    read_table(store.exemplars());
    read_table(store.points());
    read_table(store.observations());
    read_table(store.steps());
    let _ = (store.delta_totals(&Selector::default(), UnixMillis::MAX), store.metadata(), store.run_activity());
    let _ = (store.spans().scan(&SpanFilter::default(), &mut |_| ()), store.logs().find(&LogFilter::default(), 100));
}

fn read_table<R: Record>(table: &dyn SeriesTable<R>) {
    let Ok(selection) = table.select(&Selector::default(), TimeRange::ALL) else { return };
    (0..selection.len()).for_each(|series| _ = selection.records(series));
}
