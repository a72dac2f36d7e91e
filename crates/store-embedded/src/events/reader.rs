//! Reads chosen columns of one row group of a Parquet segment.

use std::io::Cursor;
use std::sync::Arc;

use bytes::Bytes;
use loopscope_store::{Result, RunSource};
use parquet::basic::Type;
use parquet::bloom_filter::Sbbf;
use parquet::column::reader::{ColumnReader, get_column_reader};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use super::dictionary;
use super::rows::{Column, Rows};
use super::schema::{Field, NAME, RESOURCE, RUN, TIME, TRACE_ID};
use super::writer::{GroupSummary, SUMMARY_KEY, Summary};
use crate::segment::Segment;

/// Bit `n` stands for column `n`.
pub type ColumnSet = u32;
pub const ALL_COLUMNS: ColumnSet = ColumnSet::MAX;

pub fn column_set(fields: impl IntoIterator<Item = usize>) -> ColumnSet {
    fields.into_iter().fold(0, |set, field| set | 1 << field)
}

pub struct Footer {
    parquet: ParquetMetaData,
    pub groups: Vec<GroupSummary>,
}

impl Footer {
    pub fn of(segment: &Segment, fields: &[Field]) -> Result<Arc<Self>> {
        segment.cached(segment.footer_offset(), || {
            let bytes = Bytes::from(segment.read_footer()?);
            let footer = Self::parse(&bytes, fields).ok_or_else(|| segment.malformed(segment.footer_offset()))?;
            let weight = footer.parquet.memory_size() + 2 * bytes.len();
            Ok((footer, weight))
        })
    }

    fn parse(bytes: &Bytes, fields: &[Field]) -> Option<Self> {
        let parquet = ParquetMetaDataReader::new().parse_and_finish(bytes).ok()?;
        let pair = parquet.file_metadata().key_value_metadata()?.iter().find(|pair| pair.key == SUMMARY_KEY)?;
        let Summary { groups, .. } = serde_json::from_str(pair.value.as_ref()?).ok()?;
        let fits = groups.len() == parquet.num_row_groups()
            && parquet.file_metadata().schema_descr().num_columns() == fields.len()
            && groups.iter().all(|group| group.checksums.len() == fields.len());
        fits.then_some(Self { parquet, groups })
    }

    pub fn may_hold(&self, group: usize, runs: &[RunSource]) -> bool {
        runs.iter().any(|source| self.groups[group].runs.contains(&source.run))
    }

    /// Leaves out the rows of `deleted`.
    pub fn load(&self, segment: &Segment, group: usize, wanted: ColumnSet, deleted: &[RunSource]) -> Result<Rows> {
        if self.may_hold(group, deleted) {
            let mut rows = self.load(segment, group, wanted | column_set([TIME, RUN, NAME, RESOURCE]), &[])?;
            rows.remove(&rows.covered_by(deleted));
            return Ok(rows);
        }
        let metadata = self.parquet.row_group(group);
        let load = |(field, chunk): (usize, &ColumnChunkMetaData)| {
            if wanted & 1 << field == 0 {
                return Ok(Column::default());
            }
            decode(self.excerpt(segment, group, field)?, chunk, self.rows_in(group))
                .map_err(|cause| segment.damaged(cause))
        };
        Ok(Rows { columns: metadata.columns().iter().enumerate().map(load).collect::<Result<_>>()? })
    }

    pub fn rows_in(&self, group: usize) -> usize {
        self.parquet.row_group(group).num_rows() as usize
    }

    fn excerpt(&self, segment: &Segment, group: usize, field: usize) -> Result<Excerpt> {
        let (offset, length) = self.parquet.row_group(group).column(field).byte_range();
        let bytes = segment.read_checked(offset, length, self.groups[group].checksums[field])?.into();
        Ok(Excerpt { offset, bytes })
    }

    pub fn undecoded(&self, segment: &Segment, group: usize) -> Result<UndecodedGroup<'_>> {
        let column = |(field, chunk): (usize, &ColumnChunkMetaData)| {
            let close = ColumnCloseResult {
                bytes_written: chunk.compressed_size() as u64,
                rows_written: self.rows_in(group) as u64,
                metadata: chunk.clone(),
                bloom_filter: (field == TRACE_ID).then(|| self.read_bloom_filter(segment, group)).transpose()?,
                column_index: None,
                offset_index: None,
            };
            Ok((self.excerpt(segment, group, field)?, close))
        };
        Ok(UndecodedGroup {
            summary: &self.groups[group],
            rows: self.rows_in(group),
            columns: self.parquet.row_group(group).columns().iter().enumerate().map(column).collect::<Result<_>>()?,
            text_index: self.text_index(segment, group)?,
        })
    }

    /// It is read anew for each search, so that one over all logs does not push every other index out of the cache.
    pub fn text_index(&self, segment: &Segment, group: usize) -> Result<Option<Vec<u8>>> {
        self.groups[group].text_index.map(|at| segment.read_checked(at.offset, at.length, at.checksum)).transpose()
    }

    /// Of the group's trace ids.
    pub fn bloom_filter(&self, segment: &Segment, group: usize) -> Result<Arc<Sbbf>> {
        let (offset, length) = self.bloom_place(segment, group)?;
        segment.cached(offset, || Ok((self.read_bloom_filter(segment, group)?, length as usize + 128)))
    }

    fn read_bloom_filter(&self, segment: &Segment, group: usize) -> Result<Sbbf> {
        let (offset, length) = self.bloom_place(segment, group)?;
        let bytes = segment.read_checked(offset, length, self.groups[group].bloom_checksum)?;
        Sbbf::from_bytes(&bytes).map_err(|cause| segment.damaged(cause))
    }

    fn bloom_place(&self, segment: &Segment, group: usize) -> Result<(u64, u64)> {
        let range = bloom_range(self.parquet.row_group(group).column(TRACE_ID));
        range.ok_or_else(|| segment.damaged("it has no Bloom filter"))
    }
}

/// All that it takes to put a row group into another file.
pub struct UndecodedGroup<'a> {
    pub summary: &'a GroupSummary,
    pub rows: usize,
    pub columns: Vec<(Excerpt, ColumnCloseResult)>,
    pub text_index: Option<Vec<u8>>,
}

pub fn bloom_range(chunk: &ColumnChunkMetaData) -> Option<(u64, u64)> {
    Some((chunk.bloom_filter_offset()? as u64, chunk.bloom_filter_length()? as u64))
}

fn decode(excerpt: Excerpt, chunk: &ColumnChunkMetaData, rows: usize) -> ParquetResult<Column> {
    let mut pages = SerializedPageReader::new(Arc::new(excerpt), chunk, rows, None)?;
    if chunk.column_type() == Type::BYTE_ARRAY && chunk.dictionary_page_offset().is_some() {
        return dictionary::decode(&mut pages, rows);
    }
    let mut column = Column::default();
    match get_column_reader(chunk.column_descr_ptr(), Box::new(pages)) {
        ColumnReader::Int64ColumnReader(mut reader) => _ = reader.read_records(rows, None, None, &mut column.ints)?,
        ColumnReader::ByteArrayColumnReader(mut reader) => {
            let mut values = Vec::with_capacity(rows);
            reader.read_records(rows, None, None, &mut values)?;
            column.data.reserve_exact(values.iter().map(|value| value.len()).sum());
            column.cells = values.iter().map(|value| column.store(value.data())).collect();
        }
        _ => return Err(ParquetError::General("a column has the wrong type".into())),
    }
    Ok(column)
}

/// The bytes of a file from `offset` on, as far as they were read.
pub struct Excerpt {
    offset: u64,
    bytes: Bytes,
}

impl Excerpt {
    fn from(&self, start: u64, at_least: usize) -> ParquetResult<Bytes> {
        let start = start.checked_sub(self.offset).map(|start| start as usize);
        let start = start.filter(|start| start.saturating_add(at_least) <= self.bytes.len());
        start
            .map(|start| self.bytes.slice(start..))
            .ok_or_else(|| ParquetError::EOF("a page is outside its column".into()))
    }
}

impl Length for Excerpt {
    fn len(&self) -> u64 {
        self.offset + self.bytes.len() as u64
    }
}

impl ChunkReader for Excerpt {
    type T = Cursor<Bytes>;

    fn get_read(&self, start: u64) -> ParquetResult<Self::T> {
        self.from(start, 0).map(Cursor::new)
    }

    fn get_bytes(&self, start: u64, length: usize) -> ParquetResult<Bytes> {
        Ok(self.from(start, length)?.slice(..length))
    }
}
