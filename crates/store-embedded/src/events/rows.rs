//! Spans or logs in memory, by column, just as a row group of their Parquet files holds them.

use std::ops::Range;

use hashbrown::{HashMap, HashSet};
use loopscope_model::{Resource, TimeRange, UnixNanos};
use loopscope_store::RunSource;
use xxhash_rust::xxh3::xxh3_64;

use super::schema::{Field, NAME, RESOURCE, RUN, SPAN_ID, TIME, TRACE_ID, parse};
use crate::codec::bytes::{Malformed, Put, Reader};

/// Run, time, trace id and span id.
pub type SortKey<'a> = (&'a [u8], i64, &'a [u8], &'a [u8]);

/// Holds integers, or cells of bytes. One that was not loaded holds neither, and reads as 0 or as empty.
#[derive(Clone, Default)]
pub struct Column {
    pub ints: Vec<i64>,
    /// Stretches of `data`. Cells that are alike may share one.
    pub cells: Vec<Range<u32>>,
    pub data: Vec<u8>,
}

impl Column {
    pub fn store(&mut self, bytes: &[u8]) -> Range<u32> {
        let start = self.data.len() as u32;
        self.data.extend_from_slice(bytes);
        start..self.data.len() as u32
    }

    #[inline]
    pub fn slice(&self, cell: &Range<u32>) -> &[u8] {
        // An empty vector points at no memory, and glibc takes fifty times as long to compare nothing there.
        static MAPPED: [u8; 1] = [0];
        self.data.get(cell.start as usize..cell.end as usize).filter(|bytes| !bytes.is_empty()).unwrap_or(&MAPPED[..0])
    }
}

#[derive(Clone, Default)]
pub struct Rows {
    pub columns: Vec<Column>,
}

impl Rows {
    pub fn len(&self) -> usize {
        self.columns.get(TIME).map_or(0, |column| column.ints.len())
    }

    pub fn bytes(&self) -> usize {
        self.columns.iter().map(|column| 8 * (column.ints.len() + column.cells.len()) + column.data.len()).sum()
    }

    #[inline]
    pub fn int(&self, field: usize, row: usize) -> i64 {
        self.columns[field].ints.get(row).copied().unwrap_or(0)
    }

    #[inline]
    pub fn cell(&self, field: usize, row: usize) -> &[u8] {
        let column = &self.columns[field];
        column.cells.get(row).map_or(&[], |cell| column.slice(cell))
    }

    pub fn text(&self, field: usize, row: usize) -> String {
        String::from_utf8_lossy(self.cell(field, row)).into_owned()
    }

    pub fn time(&self, row: usize) -> UnixNanos {
        UnixNanos(self.int(TIME, row))
    }

    pub fn extent(&self) -> TimeRange {
        (0..self.len()).map(|row| TimeRange::at(self.time(row).millis())).reduce(TimeRange::hull).unwrap_or_default()
    }

    /// The order of a segment. Each run's rows lie together, and so do the copies of a span.
    pub fn sort_key(&self, row: usize) -> SortKey<'_> {
        (self.cell(RUN, row), self.int(TIME, row), self.cell(TRACE_ID, row), self.cell(SPAN_ID, row))
    }

    /// A row for each combination of these fields' cells. Cells that are alike but not shared may give several.
    pub fn distinct<const N: usize>(&self, fields: [usize; N]) -> impl Iterator<Item = usize> {
        let mut seen = HashSet::new();
        (0..self.len()).filter(move |&row| seen.insert(fields.map(|field| self.columns[field].cells.get(row))))
    }

    pub fn append(&mut self, other: &Self) {
        for (column, other) in self.columns.iter_mut().zip(&other.columns) {
            let start = column.store(&other.data).start;
            column.cells.extend(other.cells.iter().map(|cell| start + cell.start..start + cell.end));
            column.ints.extend_from_slice(&other.ints);
        }
    }

    /// Whether each row belongs to one of the runs. Reads the run and, for a run with no name, the name and resource.
    pub fn covered_by(&self, runs: &[RunSource]) -> Vec<bool> {
        let mut answers = HashMap::new();
        let is_covered = |row| {
            let run = self.cell(RUN, row);
            let [name, resource] =
                [NAME, RESOURCE].map(|field| if run.is_empty() { self.cell(field, row) } else { &[] });
            *answers.entry((run, name, resource)).or_insert_with(|| {
                let resource = Resource { attributes: parse(resource).unwrap_or_default() };
                let [run, name] = [run, name].map(String::from_utf8_lossy);
                runs.iter().any(|deleted| deleted.covers_event(&run, &name, &resource))
            })
        };
        (0..self.len()).map(is_covered).collect()
    }

    pub fn remove(&mut self, removed: &[bool]) {
        for column in &mut self.columns {
            let (mut for_ints, mut for_cells) = (removed.iter(), removed.iter());
            column.ints.retain(|_| for_ints.next() == Some(&false));
            column.cells.retain(|_| for_cells.next() == Some(&false));
        }
    }

    /// For the log.
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.put_count(self.len());
        for column in &self.columns {
            out.put_bytes(&column.data);
            let mut previous = 0;
            for &value in &column.ints {
                out.put_signed(value.wrapping_sub(previous));
                previous = value;
            }
            for cell in &column.cells {
                out.put_signed(i64::from(cell.start) - previous);
                out.put_count(cell.len());
                previous = i64::from(cell.end);
            }
        }
    }

    pub fn decode(fields: &[Field], bytes: &[u8]) -> Result<Self, Malformed> {
        let mut reader = Reader::new(bytes);
        let count = reader.count();
        let read_column = |field: &Field| {
            let (mut column, mut previous) = (Column { data: reader.bytes().to_vec(), ..Column::default() }, 0i64);
            for _ in 0..count {
                previous = previous.wrapping_add(reader.signed());
                if field.content.is_integer() {
                    column.ints.push(previous);
                } else {
                    let start = previous as u32;
                    previous = previous.wrapping_add(reader.unsigned() as i64);
                    column.cells.push(start..previous as u32);
                }
            }
            column
        };
        let columns = fields.iter().map(read_column).collect();
        reader.finish().map(|()| Self { columns })
    }
}

/// Stores a value that repeats, such as a resource, once.
pub struct RowsBuilder {
    fields: &'static [Field],
    pub rows: Rows,
    repeated: HashMap<(usize, u64), Range<u32>>,
}

impl RowsBuilder {
    pub fn new(fields: &'static [Field]) -> Self {
        Self { fields, rows: Rows { columns: vec![Column::default(); fields.len()] }, repeated: HashMap::new() }
    }

    pub fn int(&mut self, field: usize, value: i64) {
        self.rows.columns[field].ints.push(value);
    }

    pub fn cell(&mut self, field: usize, bytes: impl AsRef<[u8]>) {
        let (column, bytes) = (&mut self.rows.columns[field], bytes.as_ref());
        let cell = match column.cells.last() {
            _ if bytes.is_empty() => 0..0,
            Some(last) if column.slice(last) == bytes => last.clone(),
            _ if self.fields[field].repeats => {
                let known = self.repeated.entry((field, xxh3_64(bytes))).or_default();
                if column.slice(known) != bytes {
                    *known = column.store(bytes);
                }
                known.clone()
            }
            _ => column.store(bytes),
        };
        column.cells.push(cell);
    }

    pub fn copy(&mut self, rows: &Rows, chosen: &[usize]) {
        for (field, source) in rows.columns.iter().enumerate() {
            if self.fields[field].content.is_integer() {
                self.rows.columns[field].ints.extend(chosen.iter().map(|&row| rows.int(field, row)));
                continue;
            }
            for alike in chosen.chunk_by(|&a, &b| source.cells.get(a) == source.cells.get(b)) {
                self.cell(field, rows.cell(field, alike[0]));
                let cells = &mut self.rows.columns[field].cells;
                cells.extend(std::iter::repeat_n(cells[cells.len() - 1].clone(), alike.len() - 1));
            }
        }
    }
}
