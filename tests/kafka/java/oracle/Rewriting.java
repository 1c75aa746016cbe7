package oracle;

import java.nio.ByteBuffer;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.MemoryRecords.RecordFilter;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.record.internal.RecordBatch;

/** Changes a batch as the log cleaner and a leader do. */
final class Rewriting {
    private Rewriting() {}

    static void filter(Wire wire) {
        MemoryRecords records = wire.records();
        long keptBits = wire.number();
        var retention = wire.flag() ? RecordFilter.BatchRetention.RETAIN_EMPTY : RecordFilter.BatchRetention.DELETE_EMPTY;
        boolean endsEmptyTransaction = wire.flag();
        var filter = new RecordFilter(wire.number(), 0) {
            private int index;

            @Override
            protected BatchRetentionResult checkBatchRetention(RecordBatch batch) {
                return new BatchRetentionResult(retention, endsEmptyTransaction);
            }

            @Override
            protected boolean shouldRetainRecord(RecordBatch batch, Record record) {
                return (keptBits >>> (index++ % Long.SIZE) & 1) == 1;
            }
        };
        var result = records.filterTo(filter, ByteBuffer.allocate(1024), Oracle.BUFFERS, Integer.MAX_VALUE);
        wire.put(result.outputBuffer().flip());
    }

    static void patch(Wire wire) {
        MemoryRecords records = wire.records();
        var batch = records.batches().iterator().next();
        batch.setLastOffset(wire.number() + (batch.lastOffset() - batch.baseOffset()));
        batch.setPartitionLeaderEpoch(wire.integer());
        batch.setMaxTimestamp(wire.flag() ? TimestampType.LOG_APPEND_TIME : TimestampType.CREATE_TIME, wire.number());
        wire.put(records.buffer());
    }
}
