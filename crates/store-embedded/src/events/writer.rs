//! Writes one Parquet file of spans or logs, holding only the row group that is being filled.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use loopscope_model::{TimeRange, UnixMillis};
use loopscope_store::Result;
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::bloom_filter::Sbbf;
use parquet::data_type::{ByteArray, ByteArrayType, Int64Type};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use parquet::schema::types::ColumnPath;
use serde::{Deserialize, Serialize};

use super::dictionary::{Dictionary, ZSTD_LEVEL};
use super::reader::{UndecodedGroup, bloom_range};
use super::rows::{Rows, RowsBuilder};
use super::schema::{Content, Event, Field, NAME, RUN, SERVICE, TIME, TRACE_ID};
use crate::error::FORMAT_VERSION;
use crate::partition::Partition;
use crate::segment::{Draft, Job, Segment};

pub const GROUP_ROWS: usize = 16_384;
const GROUP_BYTES: usize = 16 << 20;
/// Rows are copied into the group a column at a time, up to this many at once.
const COPIED_ROWS: usize = 256;
const BLOOM_FALSE_POSITIVES: f64 = 0.002;
/// Under this key, the file's metadata has a [`Summary`] as JSON.
pub const SUMMARY_KEY: &str = "loopscope";

#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub version: u32,
    pub groups: Vec<GroupSummary>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct GroupSummary {
    /// These two are Unix milliseconds.
    pub start: i64,
    pub end: i64,
    pub runs: BTreeSet<String>,
    /// Each service with each of its span or event names.
    pub operations: BTreeSet<(String, String)>,
    /// Of each column chunk, and of the Bloom filter of trace ids. Parquet itself would not notice a flipped bit.
    pub checksums: Vec<u32>,
    pub bloom_checksum: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text_index: Option<Extra>,
}

/// Bytes of our own between two row groups, which other readers of Parquet pass over.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Extra {
    pub offset: u64,
    pub length: u64,
    pub checksum: u32,
}

pub struct ParquetWriter {
    draft: Draft,
    fields: &'static [Field],
    index_text: fn(&Rows) -> Option<Vec<u8>>,
    /// Emptied into the draft after each row group.
    parquet: SerializedFileWriter<Vec<u8>>,
    group: RowsBuilder,
    /// Rows that are still to be copied into the group.
    waiting: (Arc<Rows>, Vec<usize>),
    summary: Summary,
}

impl ParquetWriter {
    pub fn create<E: Event>(job: &Job<'_>, partition: Partition) -> Result<Self> {
        let (draft, fields) = (job.create(partition)?, E::FIELDS);
        let parquet = start(job.kind.name(), fields).map_err(|cause| draft.failed(cause))?;
        let summary = Summary { version: FORMAT_VERSION, groups: Vec::new() };
        let (group, waiting) = (RowsBuilder::new(fields), Default::default());
        Ok(Self { draft, fields, index_text: E::text_index, parquet, group, waiting, summary })
    }

    pub fn push(&mut self, rows: Arc<Rows>, row: usize) -> Result<()> {
        let (source, chosen) = &self.waiting;
        let room = COPIED_ROWS.min(GROUP_ROWS - self.group.rows.len());
        if !Arc::ptr_eq(source, &rows) || chosen.len() >= room {
            self.copy_waiting()?;
            self.waiting.0 = rows;
        }
        self.waiting.1.push(row);
        Ok(())
    }

    fn copy_waiting(&mut self) -> Result<()> {
        self.group.copy(&self.waiting.0, &self.waiting.1);
        self.waiting.1.clear();
        if self.group.rows.len() >= GROUP_ROWS || self.group.rows.bytes() >= GROUP_BYTES {
            self.end_group()
        } else {
            Ok(())
        }
    }

    pub fn adopt(&mut self, group: UndecodedGroup<'_>) -> Result<()> {
        self.copy_waiting()?;
        self.end_group()?;
        let UndecodedGroup { summary, rows, columns, text_index } = group;
        let append = || {
            let mut group = self.parquet.next_row_group()?;
            columns.into_iter().try_for_each(|(bytes, close)| group.append_column(&bytes, close))?;
            group.close()
        };
        append().map_err(|cause| self.draft.failed(cause))?;
        self.draft.count(rows, TimeRange::new(UnixMillis(summary.start), UnixMillis(summary.end)));
        self.close_group(summary.clone(), text_index)
    }

    pub fn finish(mut self) -> Result<Arc<Segment>> {
        self.copy_waiting()?;
        self.end_group()?;
        let summary = serde_json::to_string(&self.summary).map_err(|cause| self.draft.failed(cause))?;
        self.parquet.append_key_value_metadata(KeyValue::new(SUMMARY_KEY.into(), summary));
        let footer = self.parquet.into_inner().map_err(|cause| self.draft.failed(cause))?;
        self.draft.finish(&footer)
    }

    fn end_group(&mut self) -> Result<()> {
        let rows = std::mem::replace(&mut self.group, RowsBuilder::new(self.fields)).rows;
        if rows.len() == 0 {
            return Ok(());
        }
        let extent = rows.extent();
        self.draft.count(rows.len(), extent);
        let runs = rows.distinct([RUN]).map(|row| rows.text(RUN, row)).collect();
        let operation = |row| (rows.text(SERVICE, row), rows.text(NAME, row));
        let operations = rows.distinct([SERVICE, NAME]).map(operation).collect();

        let text_index = (self.index_text)(&rows);
        self.encode(rows).map_err(|cause| self.draft.failed(cause))?;
        let (start, end) = (extent.start.0, extent.end.0);
        self.close_group(GroupSummary { start, end, runs, operations, ..GroupSummary::default() }, text_index)
    }

    /// Moves the group that Parquet's writer has just been given into the draft, and completes its summary.
    fn close_group(&mut self, summary: GroupSummary, text_index: Option<Vec<u8>>) -> Result<()> {
        let (bytes, checksums, bloom_checksum) = self.take_group().map_err(|cause| self.draft.failed(cause))?;
        self.draft.append(&bytes)?;
        let text_index = text_index.map(|bytes| self.append_extra(&bytes)).transpose()?;
        self.summary.groups.push(GroupSummary { checksums, bloom_checksum, text_index, ..summary });
        Ok(())
    }

    fn append_extra(&mut self, bytes: &[u8]) -> Result<Extra> {
        let extra = Extra { offset: self.draft.length(), length: bytes.len() as u64, checksum: crc32fast::hash(bytes) };
        // By way of Parquet's writer, which counts the bytes to know where the next group begins.
        self.parquet.write_all(bytes).and_then(|()| self.parquet.flush()).map_err(|cause| self.draft.failed(cause))?;
        self.draft.append(&std::mem::take(self.parquet.inner_mut()))?;
        Ok(extra)
    }

    fn encode(&mut self, rows: Rows) -> ParquetResult<()> {
        let descriptions = self.parquet.schema_descr().columns().to_vec();
        let mut group = self.parquet.next_row_group()?;
        for (index, (column, field)) in rows.columns.into_iter().zip(self.fields).enumerate() {
            if field.repeats && !field.content.is_integer() {
                let dictionary = Dictionary::of(&column);
                // Other readers prune by these.
                let statistics = (index == RUN).then(|| dictionary.statistics());
                let (bytes, mut close) = dictionary.encode(descriptions[index].clone(), statistics)?;
                close.bloom_filter = (index == TRACE_ID).then(|| bloom_filter(&dictionary.values)).transpose()?;
                group.append_column(&bytes, close)?;
                continue;
            }
            let mut writer = group.next_column()?.ok_or_else(|| missing(field.name))?;
            if field.content.is_integer() {
                writer.typed::<Int64Type>().write_batch(&column.ints, None, None)?;
            } else {
                let data = Bytes::from(column.data);
                let cells = column.cells.iter().map(|cell| data.slice(cell.start as usize..cell.end as usize).into());
                writer.typed::<ByteArrayType>().write_batch(&cells.collect::<Vec<ByteArray>>(), None, None)?;
            }
            writer.close()?;
        }
        group.close().map(drop)
    }

    /// Its bytes, the checksums of its columns, and that of its Bloom filter.
    fn take_group(&mut self) -> ParquetResult<(Vec<u8>, Vec<u32>, u32)> {
        self.parquet.flush()?;
        let bytes = std::mem::take(self.parquet.inner_mut());
        let checksum = |(offset, length): (u64, u64)| {
            let part = offset
                .checked_sub(self.draft.length())
                .and_then(|start| bytes.get(start as usize..)?.get(..length as usize));
            part.map(crc32fast::hash).ok_or_else(|| missing("a column"))
        };
        let columns = self.parquet.flushed_row_groups().last().ok_or_else(|| missing("a row group"))?.columns();
        let checksums = columns.iter().map(|column| checksum(column.byte_range())).collect::<ParquetResult<_>>()?;
        let bloom = checksum(bloom_range(&columns[TRACE_ID]).ok_or_else(|| missing("a Bloom filter"))?)?;
        Ok((bytes, checksums, bloom))
    }
}

fn missing(what: &str) -> ParquetError {
    ParquetError::General(format!("{what} is missing"))
}

fn bloom_filter(values: &[&[u8]]) -> ParquetResult<Sbbf> {
    let mut filter = Sbbf::new_with_ndv_fpp(values.len() as u64, BLOOM_FALSE_POSITIVES)?;
    values.iter().for_each(|&value| filter.insert(value));
    Ok(filter)
}

fn start(name: &str, fields: &[Field]) -> ParquetResult<SerializedFileWriter<Vec<u8>>> {
    let mut schema = format!("message {name} {{");
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(ZSTD_LEVEL)?))
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true);
    for (index, Field { name, content, repeats }) in fields.iter().enumerate() {
        schema += &match content {
            Content::Timestamp => format!("required int64 {name} (TIMESTAMP(NANOS, true));"),
            Content::Integer => format!("required int64 {name};"),
            Content::Text => format!("required binary {name} (STRING);"),
            Content::Binary => format!("required binary {name};"),
        };
        let path = || ColumnPath::from(*name);
        let encoding =
            if content.is_integer() { Encoding::DELTA_BINARY_PACKED } else { Encoding::DELTA_LENGTH_BYTE_ARRAY };
        properties = properties.set_column_dictionary_enabled(path(), *repeats).set_column_encoding(path(), encoding);
        if index == TIME {
            properties = properties.set_column_statistics_enabled(path(), EnabledStatistics::Chunk);
        }
    }
    SerializedFileWriter::new(Vec::new(), Arc::new(parse_message_type(&(schema + "}"))?), Arc::new(properties.build()))
}
