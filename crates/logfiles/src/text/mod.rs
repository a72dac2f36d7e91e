//! Tells the formats that are text apart, and gives each its text.

pub(crate) mod cursor;
pub(crate) mod encoding;

pub(crate) use cursor::{Cursor, is_remark};
use encoding::Decoder;
pub(crate) use encoding::Encoding;

use crate::console::ConsoleReader;
use crate::json_lines::JsonLinesReader;
use crate::literal::{self, Malformed};
use crate::table::{self, Search, TableReader};
use crate::trainer_state::{self, TrainerStateReader};
use crate::{Format, Options, Output, Unreadable, record};

/// The longest line or object.
const MAX_PENDING_BYTES: usize = 16 << 20;
/// RLlib's configuration is any JSON object, so only its name tells it.
const PARAMS: &str = "params.json";

pub(crate) struct TextReader {
    name: String,
    options: Options,
    decoder: Decoder,
    pending: String,
    line: u64,
    parser: Option<Parser>,
}

enum Parser {
    TrainerState(TrainerStateReader),
    JsonLines(JsonLinesReader),
    Table(Box<TableReader>),
    Console(ConsoleReader),
    Params,
}

impl TextReader {
    pub fn new(encoding: Encoding, name: &str, options: Options) -> Self {
        let (name, decoder) = (name.to_owned(), Decoder::new(encoding));
        Self { name, options, decoder, pending: String::new(), line: 1, parser: None }
    }

    pub fn format(&self) -> Option<Format> {
        match self.parser.as_ref()? {
            Parser::TrainerState(_) => Some(Format::TrainerState),
            Parser::JsonLines(reader) => reader.has_rows().then_some(Format::JsonLines),
            Parser::Table(reader) => Some(reader.format()),
            Parser::Console(reader) => reader.has_rows().then_some(Format::Console),
            Parser::Params => Some(Format::Params),
        }
    }

    pub fn is_holding(&self) -> bool {
        !self.pending.is_empty() && matches!(self.parser, None | Some(Parser::Table(_) | Parser::Console(_)))
    }

    pub fn read(&mut self, bytes: &[u8], is_last: bool, out: &mut Output) -> Result<(), Unreadable> {
        self.decoder.decode(bytes, is_last, &mut self.pending);
        let mut cursor = Cursor { rest: &self.pending, line: self.line, is_last };
        if self.parser.is_none() {
            self.parser = Parser::detect(&mut cursor, &self.name, &self.options, out)?;
        }
        match &mut self.parser {
            Some(Parser::TrainerState(reader)) => reader.read(&mut cursor, out),
            Some(Parser::JsonLines(reader)) => reader.read(&mut cursor, &self.options, out)?,
            Some(Parser::Table(reader)) => reader.read(&mut cursor, &self.options, out)?,
            Some(Parser::Console(reader)) => reader.read(&mut cursor, out)?,
            Some(Parser::Params) => read_params(&mut cursor, out),
            None => {}
        }
        if cursor.rest.len() > MAX_PENDING_BYTES {
            self.format().ok_or(Unreadable::NotALog)?;
            out.notes.warn(format_args!("line {} goes on for over {} MiB", cursor.line, MAX_PENDING_BYTES >> 20));
            cursor.advance(cursor.rest.find('\n').unwrap_or(cursor.rest.len()));
        }
        (self.line, self.pending) = (cursor.line, cursor.rest.to_owned());
        Ok(())
    }
}

impl Parser {
    /// `None` until there is enough text to tell. The cursor then moves to where the parser begins.
    fn detect(
        cursor: &mut Cursor,
        name: &str,
        options: &Options,
        out: &mut Output,
    ) -> Result<Option<Self>, Unreadable> {
        let Some(below) = cursor.below_remarks() else { return Ok(None) };
        let text = below.rest.trim_start();
        let object = text.strip_prefix('[').unwrap_or(text).trim_start();
        if object.is_empty() {
            return Ok(None);
        }
        if object.starts_with('{') {
            *cursor = below;
            if let Some(start) = trainer_state::history_start(object) {
                cursor.advance(cursor.rest.len() - object.len() + start);
                return Ok(Some(Self::TrainerState(TrainerStateReader::default())));
            }
            let is_unfinished = matches!(literal::parse_prefix(object), Err(Malformed::Unfinished));
            let parser = if name == PARAMS { Self::Params } else { Self::JsonLines(JsonLinesReader::default()) };
            return Ok((cursor.is_last || !is_unfinished).then_some(parser));
        }
        Ok(match table::find_header(*cursor, options) {
            Search::Found { start, delimiter } => {
                let preamble = cursor.advance(start);
                Some(Self::Table(Box::new(TableReader::new(delimiter, preamble, name, out))))
            }
            Search::Undecided => None,
            Search::NoStep(message) => Some(Self::Console(ConsoleReader::new(Unreadable::NoStep(message)))),
            Search::NoTable => Some(Self::Console(ConsoleReader::new(Unreadable::NotALog))),
        })
    }
}

fn read_params(cursor: &mut Cursor, out: &mut Output) {
    cursor.skip("");
    match cursor.next_object() {
        Ok(members) => out.config.extend(record::config_of(members)),
        Err(_) if cursor.rest.is_empty() => {}
        Err(_) => out.notes.warn(format_args!("the object at line {} is not valid JSON", cursor.line)),
    }
    cursor.advance(cursor.rest.len());
}
