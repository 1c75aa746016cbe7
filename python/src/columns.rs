//! Records as Arrow arrays, in the columns of Spark's Kafka source.

use std::mem;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BinaryArray, Int32Array, Int64Array, ListArray, RecordBatch, RecordBatchOptions,
    StringArray, StructArray, TimestampMicrosecondArray, new_null_array,
};
use arrow_buffer::{BooleanBufferBuilder, Buffer, NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, DataType, Field, FieldRef, Fields, Schema, SchemaRef, TimeUnit};
use kafka_records::{Record, TimestampType};

const TIME_ZONE: &str = "UTC";
/// A larger buffer is not kept for reuse.
const MAX_REUSED_SIZE: usize = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Column {
    Key,
    Value,
    Topic,
    Partition,
    Offset,
    Timestamp,
    TimestampType,
    Headers,
}

pub(crate) const NAMES: [&str; 8] =
    ["key", "value", "topic", "partition", "offset", "timestamp", "timestampType", "headers"];

impl Column {
    const ALL: [Self; 8] = [
        Self::Key,
        Self::Value,
        Self::Topic,
        Self::Partition,
        Self::Offset,
        Self::Timestamp,
        Self::TimestampType,
        Self::Headers,
    ];

    fn field(self) -> Field {
        let data_type = match self {
            Self::Key | Self::Value => DataType::Binary,
            Self::Topic => DataType::Utf8,
            Self::Partition | Self::TimestampType => DataType::Int32,
            Self::Offset => DataType::Int64,
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, Some(TIME_ZONE.into())),
            Self::Headers => DataType::List(header_field()),
        };
        Field::new(NAMES[self as usize], data_type, true)
    }
}

fn header_parts() -> Fields {
    [Field::new("key", DataType::Utf8, true), Field::new("value", DataType::Binary, true)]
        .into_iter()
        .collect()
}

fn header_field() -> FieldRef {
    Field::new("element", DataType::Struct(header_parts()), true).into()
}

/// The requested columns, in the requested order.
#[derive(Clone, Debug)]
pub(crate) struct Columns {
    chosen: Vec<Column>,
    pub(crate) schema: SchemaRef,
}

impl Columns {
    pub(crate) fn named(names: &[String]) -> Result<Self, String> {
        let mut chosen = Vec::new();
        for name in names {
            let Some(&column) = Column::ALL.iter().find(|&&it| NAMES[it as usize] == name) else {
                return Err(format!("no column is named {name:?}; there are {}", NAMES.join(", ")));
            };
            if chosen.contains(&column) {
                return Err(format!("the column {name:?} is named twice"));
            }
            chosen.push(column);
        }
        let schema = Schema::new(chosen.iter().map(|column| column.field()).collect::<Fields>());
        Ok(Self { chosen, schema: schema.into() })
    }
}

/// The rows of one partition that have not been returned yet.
pub(crate) struct Rows {
    columns: Columns,
    keys: Option<ByteStrings>,
    values: Option<ByteStrings>,
    headers: Option<HeaderLists>,
    offsets: Vec<i64>,
    milliseconds: Vec<i64>,
    timestamp_types: Vec<i32>,
}

impl Rows {
    pub(crate) fn new(columns: Columns) -> Self {
        let has = |column| columns.chosen.contains(&column);
        Self {
            keys: has(Column::Key).then(ByteStrings::new),
            values: has(Column::Value).then(ByteStrings::new),
            headers: has(Column::Headers).then(HeaderLists::new),
            offsets: Vec::new(),
            milliseconds: Vec::new(),
            timestamp_types: Vec::new(),
            columns,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.offsets.len()
    }

    /// Adds a record of the current batch. Call [`end_batch`](Self::end_batch) after the batch's
    /// last record.
    #[inline(always)]
    pub(crate) fn push(&mut self, record: &Record<'_>) {
        self.offsets.push(record.offset());
        self.milliseconds.push(record.timestamp());
        if let Some(keys) = &mut self.keys {
            keys.push(record.key());
        }
        if let Some(values) = &mut self.values {
            values.push(record.value());
        }
        if let Some(headers) = &mut self.headers {
            headers.push(record);
        }
    }

    pub(crate) fn end_batch(&mut self, timestamp_type: Option<TimestampType>) {
        // The ids of Kafka's own enum.
        let id = match timestamp_type {
            None => -1,
            Some(TimestampType::CreateTime) => 0,
            Some(TimestampType::LogAppendTime) => 1,
        };
        self.timestamp_types.resize(self.len(), id);
    }

    /// Removes the records of the current batch, which turned out to be damaged.
    pub(crate) fn drop_batch(&mut self) {
        let len = self.timestamp_types.len();
        self.offsets.truncate(len);
        self.milliseconds.truncate(len);
        self.keys.iter_mut().chain(&mut self.values).for_each(|column| column.truncate(len));
        self.headers.iter_mut().for_each(|column| column.truncate(len));
    }

    /// Removes the rows, and returns them in Arrow batches of at most `max_rows` rows.
    ///
    /// The topic and partition columns are built for one Arrow batch at a time, because one
    /// compressed Kafka batch can have more records than one array has room for topic names.
    pub(crate) fn take(
        &mut self,
        name: Option<(String, i32)>,
        max_rows: usize,
    ) -> Result<impl Iterator<Item = Result<RecordBatch, ArrowError>> + use<>, ArrowError> {
        let (len, Columns { chosen, schema }) = (self.len(), self.columns.clone());
        let offsets = take_and_reserve(&mut self.offsets);
        let milliseconds = take_and_reserve(&mut self.milliseconds);
        let types = take_and_reserve(&mut self.timestamp_types);
        let mut whole: [Option<ArrayRef>; 8] = Default::default();
        whole[Column::Key as usize] = self.keys.as_mut().map(ByteStrings::take_binary);
        whole[Column::Value as usize] = self.values.as_mut().map(ByteStrings::take_binary);
        whole[Column::Offset as usize] = Some(Arc::new(Int64Array::from(offsets)));
        whole[Column::Timestamp as usize] = Some(timestamps(milliseconds));
        whole[Column::TimestampType as usize] = Some(Arc::new(Int32Array::from(types)));
        whole[Column::Headers as usize] =
            self.headers.as_mut().map(HeaderLists::take).transpose()?;
        Ok((0..len).step_by(max_rows).map(move |start| {
            let count = max_rows.min(len - start);
            let array = |&column: &Column| match (&whole[column as usize], &name) {
                (Some(array), _) if count == len => array.clone(),
                (Some(array), _) => array.slice(start, count),
                (None, Some((topic, _))) if column == Column::Topic => {
                    Arc::new(StringArray::new_repeated(topic, count))
                }
                (None, Some((_, partition))) => Arc::new(Int32Array::from(vec![*partition; count])),
                (None, None) => new_null_array(column.field().data_type(), count),
            };
            let options = RecordBatchOptions::new().with_row_count(Some(count));
            let arrays = chosen.iter().map(array).collect();
            RecordBatch::try_new_with_options(schema.clone(), arrays, &options)
        }))
    }
}

/// Converts to microseconds. A time that overflows, about 292,000 years from 1970, becomes null.
fn timestamps(milliseconds: Vec<i64>) -> ArrayRef {
    let fits = |time: &i64| time.unsigned_abs() <= (i64::MAX / 1000).unsigned_abs();
    let array: TimestampMicrosecondArray = if milliseconds.iter().all(fits) {
        milliseconds.into_iter().map(|time| time * 1000).collect::<Vec<_>>().into()
    } else {
        milliseconds.into_iter().map(|time| time.checked_mul(1000)).collect()
    };
    Arc::new(array.with_timezone(TIME_ZONE))
}

/// Takes the items, and leaves slightly more capacity than they used, so that the next rows rarely
/// reallocate.
fn take_and_reserve<T>(items: &mut Vec<T>) -> Vec<T> {
    mem::replace(items, Vec::with_capacity(items.len() + items.len() / 8))
}

/// Where each row's items end, and which rows are null.
///
/// The ends fit in 32 bits because rows are taken after about 1 MiB, and a Kafka batch has a size
/// limit.
struct Ends {
    ends: Vec<i32>,
    null_rows: Vec<usize>,
}

impl Ends {
    fn new() -> Self {
        Self { ends: vec![0], null_rows: Vec::new() }
    }

    #[inline(always)]
    fn push(&mut self, end: usize, is_present: bool) {
        if !is_present {
            self.null_rows.push(self.len());
        }
        self.ends.push(end as i32);
    }

    fn len(&self) -> usize {
        self.ends.len() - 1
    }

    /// Keeps the first `len` rows, and returns how many items they have.
    fn truncate(&mut self, len: usize) -> usize {
        self.ends.truncate(len + 1);
        self.null_rows.truncate(self.null_rows.partition_point(|&row| row < len));
        self.ends.last().map_or(0, |&end| end as usize)
    }

    fn take(&mut self) -> (OffsetBuffer<i32>, Option<NullBuffer>) {
        let nulls = (!self.null_rows.is_empty()).then(|| {
            let mut present = BooleanBufferBuilder::new(self.len());
            present.append_n(self.len(), true);
            self.null_rows.drain(..).for_each(|row| present.set_bit(row, false));
            present.finish().into()
        });
        let ends = take_and_reserve(&mut self.ends);
        self.ends.push(0);
        (OffsetBuffer::new(ends.into()), nulls)
    }
}

/// A builder of binary arrays. Unlike Arrow's own builders, it can remove its last rows.
struct ByteStrings {
    ends: Ends,
    bytes: Vec<u8>,
    /// The last two buffers that were returned. They are reused once the engine has dropped them,
    /// because new memory costs a page fault for each 4 KiB.
    in_use: [Buffer; 2],
}

impl ByteStrings {
    fn new() -> Self {
        Self { ends: Ends::new(), bytes: Vec::new(), in_use: Default::default() }
    }

    #[inline(always)]
    fn push(&mut self, bytes: Option<&[u8]>) {
        self.bytes.extend_from_slice(bytes.unwrap_or_default());
        self.ends.push(self.bytes.len(), bytes.is_some());
    }

    fn truncate(&mut self, len: usize) {
        self.bytes.truncate(self.ends.truncate(len));
    }

    fn take(&mut self) -> BinaryArray {
        let (ends, nulls) = self.ends.take();
        let bytes = Buffer::from(match mem::take(&mut self.in_use[0]).into_vec() {
            Ok(mut returned) => {
                returned.clear();
                mem::replace(&mut self.bytes, returned)
            }
            Err(_) => take_and_reserve(&mut self.bytes),
        });
        let kept =
            if bytes.capacity() <= MAX_REUSED_SIZE { bytes.clone() } else { Buffer::default() };
        self.in_use = [mem::take(&mut self.in_use[1]), kept];
        BinaryArray::new(ends, bytes, nulls)
    }

    fn take_binary(&mut self) -> ArrayRef {
        Arc::new(self.take())
    }

    /// Takes the rows as strings. Invalid UTF-8 is replaced, as in Kafka's consumer.
    fn take_text(&mut self) -> ArrayRef {
        let binary = self.take();
        let lossy = |_| binary.iter().map(|bytes| bytes.map(String::from_utf8_lossy)).collect();
        Arc::new(StringArray::try_from_binary(binary.clone()).unwrap_or_else(lossy))
    }
}

struct HeaderLists {
    ends: Ends,
    keys: ByteStrings,
    values: ByteStrings,
}

impl HeaderLists {
    fn new() -> Self {
        Self { ends: Ends::new(), keys: ByteStrings::new(), values: ByteStrings::new() }
    }

    /// A record with no headers gets null, as in Spark.
    #[inline(always)]
    fn push(&mut self, record: &Record<'_>) {
        let start = self.keys.ends.len();
        for header in record.headers() {
            self.keys.push(Some(header.key()));
            self.values.push(header.value());
        }
        let end = self.keys.ends.len();
        self.ends.push(end, end > start);
    }

    fn truncate(&mut self, len: usize) {
        let headers = self.ends.truncate(len);
        self.keys.truncate(headers);
        self.values.truncate(headers);
    }

    fn take(&mut self) -> Result<ArrayRef, ArrowError> {
        let parts = vec![self.keys.take_text(), self.values.take_binary()];
        let headers = Arc::new(StructArray::try_new(header_parts(), parts, None)?);
        let (ends, nulls) = self.ends.take();
        Ok(Arc::new(ListArray::try_new(header_field(), ends, headers, nulls)?))
    }
}
