//! What the targets share. An input's first byte is a letter that picks one of a target's parsers.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use loopscope_formats::{DecodeError, Decoded};
use loopscope_model::{Entry, LabelError, UnixNanos};
use tempfile::TempDir;

pub const NOW: UnixNanos = UnixNanos(1_798_176_000_000_000_000);

/// A store trusts a decoder: each record must have a series, and labels that the decoder made must be readable.
pub fn check_batch(outcome: Result<Decoded<'_>, DecodeError>) {
    fn slots<R>(entries: &[Entry<R>]) -> impl Iterator<Item = usize> {
        entries.iter().map(|entry| entry.series.index())
    }
    let Ok(Decoded { batch, rejections, .. }) = outcome else { return };
    for labels in &batch.series {
        let parsed = labels.parse();
        // Remote write 2.0 leaves the search for repeated names to the store.
        assert!(labels.is_from_wire() || matches!(parsed, Ok(_) | Err(LabelError::Repeated(_))), "{parsed:?}");
    }
    let of_prometheus = slots(&batch.samples).chain(slots(&batch.histograms)).chain(slots(&batch.exemplars));
    let of_others = slots(&batch.points).chain(slots(&batch.observations)).chain(slots(&batch.steps));
    assert!(of_prometheus.chain(of_others).all(|slot| slot < batch.series.len()));
    assert!(rejections.is_empty() || !rejections.to_string().is_empty());
}

/// A temporary folder, for the parsers that open their files themselves.
pub fn scratch() -> &'static Path {
    static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());
    FOLDER.path()
}

pub fn scratch_file(name: &str, bytes: &[u8]) -> PathBuf {
    let path = scratch().join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    // Some file systems flush a file that is emptied in place.
    let _ = std::fs::remove_file(&path);
    std::fs::write(&path, bytes).unwrap();
    path
}

/// A size, which the input decides, in which to hand it to a parser that reads a stream.
pub fn piece_bytes(body: &[u8]) -> usize {
    1 + crc32fast::hash(body) as usize % 97
}
