//! Reads one file of any format, from bytes given in pieces.

use std::mem;

use crate::identity::Identity;
use crate::tensorboard::{self, EventReader};
use crate::text::{Encoding, TextReader};
use crate::{Format, Options, Output, Unreadable};

/// Enough to tell an event file and each encoding of text apart.
const TELLING_BYTES: usize = 13;

/// However the bytes are divided, the rows are the same, but for two guesses that cannot wait for the rest of a
/// growing table: its decimal mark, and whether a quote above its header will close.
pub struct Reader {
    name: String,
    options: Options,
    state: State,
    identity: Option<Identity>,
}

enum State {
    Beginning(Vec<u8>),
    Events(EventReader),
    Text(Box<TextReader>),
}

impl Reader {
    /// The file's `name` says only what its content cannot, such as which rank wrote a `3.monitor.csv`.
    pub fn new(name: &str, options: Options) -> Self {
        Self { name: name.to_owned(), options, state: State::Beginning(Vec::new()), identity: None }
    }

    /// Adds all that is complete to `out`. Unless the bytes are the last, a half-written end waits for the next.
    /// After an error, `out` holds what came before it.
    pub fn feed(&mut self, bytes: &[u8], is_last: bool, out: &mut Output) -> Result<(), Unreadable> {
        let known = out.rows.len();
        let outcome = self.read(bytes, is_last, out);
        if let Some(format) = self.format() {
            for (place, row) in &mut out.rows[known..] {
                *place = self.identity.get_or_insert_with(|| Identity::new(format, row)).seq(*place, row);
            }
        }
        outcome
    }

    pub fn format(&self) -> Option<Format> {
        match &self.state {
            State::Beginning(_) => None,
            State::Events(_) => Some(Format::TensorBoard),
            State::Text(text) => text.format(),
        }
    }

    /// Known once there has been a row.
    pub fn writer(&self) -> Option<&str> {
        self.identity.as_ref().map(|identity| identity.writer.as_str())
    }

    /// Whether there is text that would be read if it were known to be the last.
    pub(crate) fn is_holding_text(&self) -> bool {
        match &self.state {
            State::Beginning(head) => !head.is_empty(),
            State::Events(_) => false,
            State::Text(text) => text.is_holding(),
        }
    }

    fn read(&mut self, bytes: &[u8], is_last: bool, out: &mut Output) -> Result<(), Unreadable> {
        match &mut self.state {
            State::Events(events) => {
                events.read(bytes, is_last, out);
                Ok(())
            }
            State::Text(text) => text.read(bytes, is_last, out),
            State::Beginning(head) => {
                head.extend_from_slice(bytes);
                if head.is_empty() || !(is_last || is_telling(head)) {
                    return Ok(());
                }
                let head = mem::take(head);
                let telling = (1..head.len()).map(|length| &head[..length]).find(|start| is_telling(start));
                self.state = self.state_for(telling.unwrap_or(&head))?;
                self.read(&head, is_last, out)
            }
        }
    }

    fn state_for(&self, head: &[u8]) -> Result<State, Unreadable> {
        if tensorboard::begins_with_event(head) {
            return Ok(State::Events(EventReader::default()));
        }
        match Encoding::of(head) {
            Some(encoding) => Ok(State::Text(Box::new(TextReader::new(encoding, &self.name, self.options.clone())))),
            // Its beginning is damaged, or is all there is.
            None if self.name.contains("tfevents") => Ok(State::Events(EventReader::default())),
            None => Err(Unreadable::NotALog),
        }
    }
}

/// A few whole lines tell as much: an event file begins with a length of eight bytes, of which some are zero.
fn is_telling(head: &[u8]) -> bool {
    head.len() >= TELLING_BYTES || (head.len() >= size_of::<u64>() && head.ends_with(b"\n") && !head.contains(&0))
}
