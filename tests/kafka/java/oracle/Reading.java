package oracle;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.internal.ControlRecordType;
import org.apache.kafka.common.record.internal.EndTransactionMarker;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.record.internal.RecordBatch;

/** Reads batches with the calls that the consumer makes when it checks CRCs. */
final class Reading {
    /** A header key as stored: the getter replaces bytes that are not UTF-8. */
    private static final VarHandle KEY_BYTES;

    static {
        try {
            KEY_BYTES = MethodHandles.privateLookupIn(RecordHeader.class, MethodHandles.lookup())
                .findVarHandle(RecordHeader.class, "keyBuffer", ByteBuffer.class);
        } catch (ReflectiveOperationException e) {
            throw new ExceptionInInitializerError(e);
        }
    }

    private Reading() {}

    static void read(Wire wire) {
        for (RecordBatch batch : wire.records().batches()) {
            if (batch.magic() >= RecordBatch.MAGIC_VALUE_V2) {
                batch.ensureValid();
            }
            putHeader(wire.put(true), batch);
            try (var records = batch.streamingIterator(Oracle.BUFFERS)) {
                while (records.hasNext()) {
                    Record record = records.next();
                    record.ensureValid();
                    putRecord(wire.put(true), batch, record);
                }
            }
            wire.put(false);
        }
        wire.put(false);
    }

    private static void putHeader(Wire wire, RecordBatch batch) {
        wire.put(batch.sizeInBytes()).put(batch.magic()).put(batch.checksum()).put(batch.compressionType().id);
        wire.put(batch.lastOffset()).put(batch.nextOffset()).put(batch.timestampType().id).put(batch.maxTimestamp());
        wire.put(batch.partitionLeaderEpoch()).put(batch.producerId()).put(batch.producerEpoch());
        wire.put(batch.baseSequence()).put(batch.lastSequence()).put(batch.isTransactional()).put(batch.isControlBatch());
        boolean isModern = batch.magic() >= RecordBatch.MAGIC_VALUE_V2;
        wire.put(isModern ? batch.baseOffset() : -1).put(isModern ? batch.countOrNull() : -1);
        wire.put(batch.deleteHorizonMs().isPresent()).put(batch.deleteHorizonMs().orElse(-1));
    }

    private static void putRecord(Wire wire, RecordBatch batch, Record record) {
        wire.put(record.offset()).put(record.timestamp()).put(record.key()).put(record.value());
        wire.put(record.headers().length);
        for (Header header : record.headers()) {
            wire.put((ByteBuffer) KEY_BYTES.get(header)).put(header.value());
        }
        wire.put(record.sequence());
        putOptional(wire, batch.isControlBatch() && record.hasKey() ? controlType(record) : null);
        putOptional(wire, batch.isControlBatch() && record.hasKey() && record.hasValue() ? coordinatorEpoch(record) : null);
    }

    private static void putOptional(Wire wire, Integer number) {
        wire.put(number != null).put(number == null ? -1 : number);
    }

    private static Integer controlType(Record record) {
        try {
            return (int) ControlRecordType.parseTypeId(record.key());
        } catch (InvalidRecordException e) {
            return null;
        }
    }

    private static Integer coordinatorEpoch(Record record) {
        try {
            return EndTransactionMarker.deserialize(record).coordinatorEpoch();
        } catch (RuntimeException e) {
            return null;
        }
    }
}
