//! Hugging Face's `trainer_state.json`, whose `log_history` has an object for each time that the Trainer logged.

use crate::literal::{self, Malformed};
use crate::record::Record;
use crate::text::Cursor;
use crate::{Notes, Options, Output};

const KEY: &str = "\"log_history\"";
/// Only a few scalars come before the history.
const MAX_PREAMBLE_BYTES: usize = 64 << 10;

/// The offset of the history's first entry. It must be in the first object, since later ones may not have come yet.
pub(crate) fn history_start(text: &str) -> Option<usize> {
    let key = text[..text.floor_char_boundary(MAX_PREAMBLE_BYTES)].find(KEY)?;
    let entries = text[key + KEY.len()..].trim_start().strip_prefix(':')?.trim_start().strip_prefix('[')?;
    let start = text.len() - entries.len();
    matches!(literal::parse_prefix(&text[..start]), Err(Malformed::Unfinished)).then_some(start)
}

#[derive(Debug, Default)]
pub(crate) struct TrainerStateReader {
    entries: u64,
    is_done: bool,
}

impl TrainerStateReader {
    pub fn read(&mut self, cursor: &mut Cursor, out: &mut Output) {
        while !self.is_done {
            cursor.skip(",");
            self.is_done = cursor.rest.starts_with(']');
            let entry = if cursor.rest.is_empty() { Err(Malformed::Unfinished) } else { cursor.next_object() };
            match (entry, cursor.rest.match_indices('{').find(|(offset, _)| *offset > 0)) {
                _ if self.is_done => break,
                (Ok(members), _) => match Record::new(members).into_row(&Options::default(), out) {
                    Ok(row) => out.rows.push((self.entries, row)),
                    Err(_) => out.notes.leave_out(Notes::NO_STEP),
                },
                (Err(Malformed::Invalid), Some((next, _))) => {
                    out.notes.warn(format_args!("the entry at line {} is damaged, and was left out", cursor.line));
                    cursor.advance(next);
                }
                (Err(_), _) if cursor.is_last => return out.notes.warn_of_cut(cursor.line),
                (Err(_), _) => return,
            }
            self.entries += 1;
        }
        cursor.advance(cursor.rest.len());
    }
}
