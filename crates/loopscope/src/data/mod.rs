//! The commands that look after a data directory.

pub mod backup;
pub mod check;
pub mod restore;

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use anyhow::{Context, ensure};
use indicatif::HumanBytes;
use loopscope_diagnose::words::count;
use loopscope_store_embedded::Archived;

const STANDARD_STREAM: &str = "-";

fn open_backup(path: &Path) -> anyhow::Result<Box<dyn Read>> {
    if path == STANDARD_STREAM {
        return Ok(Box::new(io::stdin().lock()));
    }
    ensure!(!path.is_dir(), "{} is a directory, and a backup is one file", path.display());
    Ok(Box::new(BufReader::new(File::open(path).with_context(|| format!("cannot read {}", path.display()))?)))
}

fn describe(Archived { files, bytes }: Archived) -> String {
    format!("{}, {}", count(files, "file"), HumanBytes(bytes))
}
