//! SQL, apart from the text that it is asked about. Only numbers and our own words are ever part of the SQL.

use std::fmt::{Display, Write};

/// A parameter may take 128 KiB, and each id takes 16 digits.
const IDS_AT_ONCE: usize = 8000;
/// Up to this many, a list is cheaper for ClickHouse than a subquery.
const LISTED_IDS: usize = 200;

/// For a read whose conditions are all on the sorting key. Filtering first and remembering the outcome would skip
/// nothing more, and nearly doubles what each part costs.
pub const BY_KEY: &str = "SETTINGS optimize_move_to_prewhere = 0, use_query_condition_cache = 0";
/// The same, for a read of so little that sharing its parts among threads costs more than it saves.
pub const FEW_BY_KEY: &str = "SETTINGS optimize_move_to_prewhere = 0, use_query_condition_cache = 0, max_threads = 1";

#[derive(Debug, Clone, Default)]
pub struct Statement {
    pub sql: String,
    /// The values of `{p0:String}` and so on.
    pub parameters: Vec<String>,
}

impl From<String> for Statement {
    fn from(sql: String) -> Self {
        Self { sql, parameters: Vec::new() }
    }
}

impl From<&str> for Statement {
    fn from(sql: &str) -> Self {
        sql.to_owned().into()
    }
}

/// The conditions of a statement, with their parameters.
#[derive(Debug, Clone, Default)]
pub struct Query {
    conditions: Vec<String>,
    parameters: Vec<String>,
}

impl Query {
    /// Returns what stands for the text in SQL.
    pub fn bind(&mut self, text: &str) -> String {
        self.parameters.push(text.to_owned());
        format!("{{p{}:String}}", self.parameters.len() - 1)
    }

    pub fn and(&mut self, condition: impl Display) -> &mut Self {
        self.conditions.push(format!("({condition})"));
        self
    }

    pub fn and_equal(&mut self, column: &str, text: &str) -> &mut Self {
        let text = self.bind(text);
        self.and(format_args!("{column} = {text}"))
    }

    /// The longest lists that [`and_among`](Self::and_among) takes.
    pub fn portions<T>(ids: &[T]) -> impl Iterator<Item = &[T]> {
        ids.chunks(IDS_AT_ONCE)
    }

    pub fn and_among(&mut self, column: &str, ids: impl ExactSizeIterator<Item = u64>) -> &mut Self {
        if ids.len() <= LISTED_IDS {
            return self.and_listed(column, ids);
        }
        let mut packed = String::with_capacity(16 * ids.len());
        ids.for_each(|id| _ = write!(packed, "{:016x}", id.swap_bytes()));
        let packed = self.bind(&packed);
        self.and(format_args!("{column} IN (SELECT arrayJoin(reinterpret(unhex({packed}), 'Array(UInt64)')))"))
    }

    pub fn and_listed(&mut self, column: &str, ids: impl Iterator<Item = u64>) -> &mut Self {
        let list: Vec<String> = ids.map(|id| id.to_string()).collect();
        self.and(format_args!("{column} IN ({})", list.join(",")))
    }

    /// Lets the conditions so far pick parts and granules only, so that their columns need not be read.
    pub fn make_hint(&mut self) -> &mut Self {
        self.conditions = vec![format!("indexHint({})", self.condition())];
        self
    }

    /// All of the conditions so far, as one.
    pub fn condition(&self) -> String {
        if self.conditions.is_empty() { "1".into() } else { self.conditions.join(" AND ") }
    }

    /// The conditions, between what comes before `WHERE` and what comes after.
    pub fn statement(&self, head: impl Display, tail: impl Display) -> Statement {
        Statement { sql: format!("{head} WHERE {} {tail}", self.condition()), parameters: self.parameters.clone() }
    }
}
