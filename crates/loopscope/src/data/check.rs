//! `loopscope check`: verifies every file of a stopped server's directory, or a backup.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use indicatif::HumanBytes;
use loopscope_diagnose::words::count;
use loopscope_store_embedded::{Checked, EmbeddedStore, OpenError, Options, StoppedStore, verify_backup};

use crate::serve::DEFAULT_DATA_DIR;

#[derive(Debug, Clone, clap::Args)]
pub struct Arguments {
    /// The data directory of a server that is stopped
    #[arg(long, env = "LOOPSCOPE_DATA_DIR", value_name = "DIR", default_value = DEFAULT_DATA_DIR)]
    data_dir: PathBuf,

    /// Verify this backup instead; `-` is standard input
    #[arg(long, value_name = "FILE")]
    backup: Option<PathBuf>,

    /// Move what is damaged into the directory's `damaged` folder, so that the rest can be read and backed up
    #[arg(long, conflicts_with = "backup")]
    set_aside: bool,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    if let Some(path) = &arguments.backup {
        let archived = verify_backup(&mut super::open_backup(path)?);
        let archived = archived.with_context(|| format!("{} cannot be restored", path.display()))?;
        say(&format!("{} is whole: {}", path.display(), super::describe(archived)));
        return Ok(());
    }
    let directory = &arguments.data_dir;
    let mut checked = check(directory)?;
    if arguments.set_aside && !checked.damage.is_empty() {
        let store = EmbeddedStore::open(directory, Options { background: false, ..Options::default() })?;
        store.set_aside_damaged()?;
        store.close()?;
        drop(store);
        checked = check(directory)?;
    }
    let Checked { segments, records, bytes, frames, documents, damage, set_aside } = checked;
    set_aside.iter().chain(&damage).for_each(|sentence| say(sentence));
    say(&format!(
        "Read {} ({}, {}), {} in the log and {}.",
        count(segments, "segment"),
        count(records, "record"),
        HumanBytes(bytes),
        count(frames, "write"),
        count(documents, "document")
    ));
    let remedy = if arguments.set_aside { "" } else { ", or give --set-aside to go on without what is damaged" };
    ensure!(damage.is_empty(), "{} is damaged; restore a backup{remedy}", directory.display());
    say(&format!("{} is sound.", directory.display()));
    Ok(())
}

fn check(directory: &Path) -> anyhow::Result<Checked> {
    StoppedStore::open(directory, &Options::default()).and_then(|store| store.check()).map_err(|error| match error {
        OpenError::Locked(_) => anyhow!(
            "a server is using {}; stop it, or take a `loopscope backup`, which verifies every segment",
            directory.display()
        ),
        other => other.into(),
    })
}

/// The exit status is the verdict, whether or not anyone reads this.
fn say(line: &str) {
    let _ = writeln!(io::stdout(), "{line}");
}
