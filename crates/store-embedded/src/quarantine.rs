//! Moves a damaged segment out of its table and into `damaged/`, beside a note of what it held.
//!
//! The notes are the only record, so a report lasts until somebody removes its note.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use loopscope_model::UnixMillis;
use loopscope_store::{Result, StoreError};

use crate::engine::Engine;
use crate::error::Doing;
use crate::fs::FileSystem;
use crate::kind::Kind;
use crate::segment::Segment;
use crate::table::Maintained;

const NOTE: &str = "txt";

pub fn directory(root: &Path) -> PathBuf {
    root.join("damaged")
}

/// A sentence for each segment that was set aside.
pub fn notes(fs: &dyn FileSystem, root: &Path) -> Vec<String> {
    let directory = directory(root);
    let mut paths: Vec<_> = fs.list(&directory).unwrap_or_default().iter().map(|name| directory.join(name)).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == NOTE));
    paths.sort();
    let read = |path: &PathBuf| fs.open(path).and_then(|file| file.read(0, file.size()? as usize)).ok();
    paths.iter().filter_map(read).map(|note| String::from_utf8_lossy(&note).trim_end().to_owned()).collect()
}

impl Engine {
    /// Verifies the segments that `is_suspect` picks, sets aside those that fail, and counts them.
    pub fn set_aside_damaged(&self, is_suspect: fn(&Segment) -> bool) -> Result<usize> {
        let (_turn, mut count) = (self.merging.lock(), 0);
        for table in self.tables.all() {
            for segment in table.segments().into_iter().filter(|segment| is_suspect(segment)) {
                match segment.verify(|_| Ok(())) {
                    Err(StoreError::Damaged(_)) => self.set_aside(table, segment).map(|()| count += 1)?,
                    other => other?,
                }
            }
        }
        Ok(count)
    }

    /// A crash before the commit leaves the segment listed and missing, and it is then set aside again.
    fn set_aside(&self, table: &dyn Maintained, segment: Arc<Segment>) -> Result<()> {
        let (fs, directory) = (&*self.disk.fs, directory(&self.disk.root));
        let from = self.disk.path(table.kind(), segment.info.id);
        let to =
            directory.join(format!("{}-{:010}.{}", table.kind().name(), segment.info.id, table.kind().extension()));
        let note = describe(table.kind(), &segment, &from, &directory);
        let keep = || -> io::Result<()> {
            fs.create_directory(&directory)?;
            let file = fs.create(&to.with_extension(NOTE))?;
            file.append(format!("{note}\n").as_bytes()).and_then(|()| file.sync())?;
            fs.rename(&from, &to)
                .or_else(|cause| if cause.kind() == ErrorKind::NotFound { Ok(()) } else { Err(cause) })?;
            fs.sync_directory(&directory)
        };
        keep().doing("set aside", &from)?;
        tracing::error!("{note}");
        self.withdraw(table, segment)
    }

    /// Takes a segment out of its table, with nothing in its place.
    pub fn withdraw(&self, table: &dyn Maintained, segment: Arc<Segment>) -> Result<()> {
        table.withdraw(&segment);
        self.uncommitted.lock().get_or_insert_default().retired.push(segment);
        self.commit()
    }
}

fn describe(kind: Kind, segment: &Segment, path: &Path, directory: &Path) -> String {
    let [start, end] =
        [segment.info.start, segment.info.end].map(|time| match jiff::Timestamp::from_millisecond(time) {
            Ok(time) => time.to_string(),
            Err(_) => UnixMillis(time).seconds().to_string(),
        });
    let records = segment.info.records;
    let noun = if records == 1 { kind.name().trim_end_matches('s') } else { kind.name() };
    format!(
        "{} was damaged or missing, and is set aside in {}; reads now lack its {records} {noun} from {start} to {end}, unless a \
         backup is restored",
        path.display(),
        directory.display(),
    )
}
