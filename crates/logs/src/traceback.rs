//! Tells which lines of one stream belong to which Python traceback, though several ranks write theirs at once.
//!
//! Whatever stands before a traceback's first line is taken to stand before its others too, so that no launcher's
//! prefix has to be known.

use std::ops::Range;

use crate::line::{Level, exception_type, rank_of, rank_prefix};

pub const HEADER: &str = "Traceback (most recent call last):";
/// A traceback that has had no line for this long is over.
pub const PATIENCE_SECONDS: f64 = 5.0;
/// The further lines of an exception's message are written along with its first.
const AT_ONCE_SECONDS: f64 = 0.25;
/// Lines this close together were written by one call.
pub(crate) const ONE_WRITE_SECONDS: f64 = 0.05;
/// Where other output shares the stream, no more lines than this are taken for a message.
const MOST_GUESSED_LINES: usize = 8;
const MOST_OPEN: usize = 1024;
const GROUP: &str = "  + Exception Group ";
const FRAME: &str = "  File \"";
const LINKS: [&str; 2] = ["During handling of the above exception", "The above exception was the direct cause"];
/// How PyTorch's messages go on, and how a process pool ends its quote of a worker's traceback.
const SEQUELS: [&str; 10] = [
    "CUDA kernel errors might",
    "For debugging consider",
    "Compile with `TORCH_USE",
    "Search for `cuda",
    "Exception raised from",
    "frame #",
    "Last error:",
    "ncclInternalError",
    "ncclUnhandled",
    "\"\"\"",
];

/// A line that belongs to a traceback.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Part<'a> {
    /// The stream's tracebacks are numbered from 0.
    pub traceback: usize,
    /// Without the prefix.
    pub text: &'a str,
    /// Whether it names what was raised. In a chain, the last of these is what was not caught.
    pub is_exception: bool,
}

#[derive(Default)]
pub struct Tracebacks {
    open: Vec<Open>,
    begun: usize,
    is_standard_error: bool,
}

struct Open {
    number: usize,
    prefix: Prefix,
    state: State,
    seconds: f64,
    /// When the exception's line was written, while no other output has come after it.
    raised: Option<f64>,
    message_lines: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Header,
    Frames,
    Raised,
    /// The exception's line ended in a colon, so that its message follows.
    Message,
    /// Another traceback of the chain has been announced.
    Linked,
    Group {
        has_exception: bool,
    },
}

impl Tracebacks {
    /// Ordinary output goes elsewhere, so there the plain lines that come with an exception are its message.
    pub fn of_standard_error() -> Self {
        Self { is_standard_error: true, ..Self::default() }
    }

    pub fn read<'a>(&mut self, line: &'a str, seconds: f64) -> Option<Part<'a>> {
        self.open.retain(|open| seconds - open.seconds <= PATIENCE_SECONDS);
        self.go_on(line, seconds).or_else(|| self.begin(line, seconds)).or_else(|| self.mend_prefix(line, seconds))
    }

    fn go_on<'a>(&mut self, line: &'a str, seconds: f64) -> Option<Part<'a>> {
        let own = self.open.iter().enumerate().filter_map(|(place, open)| Some((place, open.prefix.strip(line)?)));
        let (place, text) = own.min_by_key(|(_, text)| text.len())?;
        let open = &mut self.open[place];
        let next = open.state.after(text, seconds - open.seconds).or_else(|| {
            let is_message = open.is_message(text, seconds, self.is_standard_error);
            open.message_lines += usize::from(is_message);
            is_message.then_some((State::Raised, false))
        });
        let Some((state, is_exception)) = next else {
            open.raised = None;
            // Other threads may write between frames, but what follows a message has ended it.
            if open.state == State::Message {
                open.state = State::Raised;
            }
            return None;
        };
        (open.state, open.seconds) = (state, seconds);
        if is_exception {
            open.raised = Some(seconds);
        }
        Some(Part { traceback: open.number, text, is_exception })
    }

    fn begin<'a>(&mut self, line: &'a str, seconds: f64) -> Option<Part<'a>> {
        let before = line.trim_end().strip_suffix(HEADER)?;
        let (before, state) = match before.strip_suffix(GROUP) {
            Some(before) => (before, State::Group { has_exception: false }),
            None => (before, State::Header),
        };
        self.open.retain(|open| open.prefix.strip(before) != Some(""));
        if self.open.len() == MOST_OPEN {
            self.open.remove(0);
        }
        self.open.push(Open {
            number: self.begun,
            prefix: Prefix::new(before),
            state,
            seconds,
            raised: None,
            message_lines: 0,
        });
        self.begun += 1;
        Some(Part { traceback: self.begun - 1, text: &line[before.len()..], is_exception: false })
    }

    /// Part of what stood before the header may have been an unfinished line, such as a progress bar.
    fn mend_prefix<'a>(&mut self, line: &'a str, seconds: f64) -> Option<Part<'a>> {
        let is_fresh = |open: &Open| open.state == State::Header;
        let (before, text) = line.split_at(self.open.iter().any(is_fresh).then(|| line.find(FRAME))??);
        let number = self.open.iter().rev().find(|open| is_fresh(open) && open.prefix.text.ends_with(before))?.number;
        self.open.retain(|open| open.number != number && open.prefix.text != before);
        self.open.push(Open {
            number,
            prefix: Prefix::new(before),
            state: State::Frames,
            seconds,
            raised: None,
            message_lines: 0,
        });
        Some(Part { traceback: number, text, is_exception: false })
    }
}

impl Open {
    /// Whether a line with no sign of a traceback goes on with the exception's message.
    fn is_message(&self, text: &str, seconds: f64, is_standard_error: bool) -> bool {
        let Some(raised) = self.raised.filter(|_| self.state == State::Raised) else { return false };
        // Lines that share a time were stamped when a file was read, which says nothing of how they were written.
        let is_likely = || seconds > raised && self.message_lines < MOST_GUESSED_LINES && !tells_progress(text);
        seconds - raised <= ONE_WRITE_SECONDS
            && is_plain(text)
            && (is_standard_error || is_of_rank(&self.prefix.text) || is_likely())
    }
}

fn tells_progress(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    text.starts_with(['{', '[', '(']) || ["step", "epoch", "iter", "loss"].iter().any(|word| text.contains(word))
}

impl State {
    /// The state after a line and whether that names an exception, or `None` if it is no part of the traceback.
    fn after(self, text: &str, pause_seconds: f64) -> Option<(Self, bool)> {
        let (is_indented, is_header) = (text.starts_with("  ") || text.starts_with('\t'), text.ends_with(HEADER));
        let is_link = LINKS.iter().any(|link| text.starts_with(link));
        let is_at_once = pause_seconds <= AT_ONCE_SECONDS;
        let state = match self {
            Self::Group { .. } if is_link => Self::Linked,
            Self::Group { .. } if is_at_once && text.is_empty() => self,
            Self::Group { .. } if text.starts_with(GROUP) => return None,
            Self::Group { has_exception } => {
                let inner = text.trim_start().strip_prefix(['|', '+'])?;
                let is_exception = !has_exception && inner.strip_prefix(' ').and_then(exception_type).is_some();
                return Some((Self::Group { has_exception: has_exception || is_exception }, is_exception));
            }
            Self::Linked if text.starts_with(GROUP) => Self::Group { has_exception: false },
            Self::Linked if text == HEADER => Self::Frames,
            // A data loader quotes its worker's traceback.
            Self::Raised | Self::Message if is_header && text.starts_with("Original ") => Self::Frames,
            _ if is_header => return None,
            Self::Header | Self::Frames if is_indented => Self::Frames,
            Self::Frames if exception_type(text).is_some() => {
                return Some((if text.trim_end().ends_with(':') { Self::Message } else { Self::Raised }, true));
            }
            Self::Raised | Self::Message if is_link => Self::Linked,
            Self::Raised | Self::Message | Self::Linked if is_at_once && text.is_empty() => self,
            Self::Raised if is_at_once && (is_indented || SEQUELS.iter().any(|it| text.starts_with(it))) => self,
            Self::Message if is_at_once && Level::of_line(text).is_none() => self,
            _ => return None,
        };
        Some((state, false))
    }
}

/// PyTorch puts `[rank3]: ` before the lines of an uncaught exception, and before no others.
pub(crate) fn is_of_rank(line: &str) -> bool {
    rank_of(line).is_some_and(|rank| line.contains(&format!("{}: ", rank_prefix(rank))))
}

/// Neither a logger's line nor a progress bar.
pub(crate) fn is_plain(text: &str) -> bool {
    Level::of_line(text).is_none() && !text.contains("%|")
}

struct Prefix {
    text: String,
    /// Where it holds a time of day, which moves on from line to line.
    clock: Range<usize>,
}

impl Prefix {
    fn new(text: &str) -> Self {
        let is_clock = |bytes: &[u8]| {
            bytes.iter().enumerate().all(|(at, byte)| if at % 3 == 2 { *byte == b':' } else { byte.is_ascii_digit() })
        };
        let clock = text.as_bytes().windows("00:00:00".len()).position(is_clock).map(|start| {
            start..start + text[start..].bytes().take_while(|byte| b"0123456789:.,".contains(byte)).count()
        });
        Self { text: text.to_owned(), clock: clock.unwrap_or_default() }
    }

    fn strip<'a>(&self, line: &'a str) -> Option<&'a str> {
        // A blank line has lost its trailing space.
        let length = if line.len() == self.text.trim_end().len() { line.len() } else { self.text.len() };
        let (start, rest) = line.split_at_checked(length)?;
        let mut pairs = start.bytes().zip(self.text.bytes()).enumerate();
        pairs.all(|(at, (a, b))| a == b || (self.clock.contains(&at) && a.is_ascii_digit())).then_some(rest)
    }
}

/// The line that names what the last traceback in `text` raised.
pub fn raised_in(text: &str) -> Option<&str> {
    let mut tracebacks = Tracebacks::default();
    let parts = text.lines().filter_map(|line| tracebacks.read(line, 0.0));
    parts.filter(|part| part.is_exception).last().map(|part| part.text.trim_start_matches([' ', '|']))
}

/// Whether a line is worth a look at its neighbours. It errs towards yes.
pub(crate) fn may_be_part(line: &str) -> bool {
    let signs = ["  ", "\t", HEADER, "Error", "Exception"].into_iter().chain(LINKS).chain(SEQUELS);
    !line.contains('\n')
        && (signs.into_iter().any(|sign| line.contains(sign)) || exception_type(crate::line::untagged(line)).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each line of a case starts with the number of its traceback, or with a dot, and a space.
    #[test]
    fn each_line_goes_to_its_own_traceback() {
        for case in include_str!("../tests/tracebacks.txt").split("\n\n") {
            let mut tracebacks = Tracebacks::default();
            for (want, line) in case.lines().filter(|line| !line.starts_with('#')).map(|line| line.split_at(1)) {
                let got = tracebacks.read(line.get(1..).unwrap_or_default(), 0.0).map(|part| part.traceback);
                assert_eq!(got, want.parse().ok(), "`{line}` in\n{case}");
            }
        }
    }

    #[test]
    fn a_pause_ends_the_message_and_a_long_one_the_traceback() {
        let mut tracebacks = Tracebacks::default();
        let lines = [(HEADER, 0.0), ("  File \"a\"", 1.0), ("KeyError: 1", 2.0), ("  a table", 3.0), (HEADER, 4.0)];
        let parts = lines.map(|(line, seconds)| tracebacks.read(line, seconds).map(|part| part.traceback));
        assert_eq!(parts, [Some(0), Some(0), Some(0), None, Some(1)]);
        assert_eq!(tracebacks.read("  File \"b\"", 10.0), None);
    }

    #[test]
    fn on_standard_error_a_message_goes_on_until_other_output_or_a_pause() {
        let joined = |rest: &[(&str, f64)]| {
            let mut tracebacks = Tracebacks::of_standard_error();
            let lines =
                [(HEADER, 0.0), ("  File \"a\"", 0.0), ("KeyError: 1", 0.0)].into_iter().chain(rest.iter().copied());
            lines.filter(|(line, seconds)| tracebacks.read(line, *seconds).is_some()).count() - 3
        };
        assert_eq!(joined(&[("more", 0.0), ("", 0.0), ("a note", 0.04), ("later", 0.08)]), 3);
        assert_eq!(joined(&[("INFO next", 0.0), ("other", 0.0)]), 0);
        assert_eq!(joined(&[(" 30%|###  | 3/10", 0.0)]), 0);
    }

    #[test]
    fn among_other_output_a_message_is_short_and_ends_at_progress() {
        let joined = |rest: &[&str]| {
            let mut tracebacks = Tracebacks::default();
            let lines = [HEADER, "  File \"a\"", "KeyError: 1"].iter().chain(rest).zip(0..);
            lines.filter(|&(line, place)| tracebacks.read(line, f64::from(place) * 1e-4).is_some()).count() - 3
        };
        assert_eq!(joined(&["expected 3", "got 4", "step 7 done", "other"]), 2);
        assert_eq!(joined(&["chatter"; 30]), MOST_GUESSED_LINES);
    }

    #[test]
    fn what_was_raised_is_the_end_of_the_chain() {
        let first = format!("failed\n{HEADER}\n  File \"a\"\nKeyError: 1");
        let chain = format!("{first}\n\n{}:\n\n{HEADER}\n  File \"b\"\nBadShard: 7\nmore", LINKS[0]);
        let group = format!("{GROUP}{HEADER}\n  |   File \"a\"\n  | ExceptionGroup: two\n    | KeyError: 1");
        let raised = [first.as_str(), &chain, &group, "KeyError: alone"].map(raised_in);
        assert_eq!(raised, [Some("KeyError: 1"), Some("BadShard: 7"), Some("ExceptionGroup: two"), None]);
    }
}
