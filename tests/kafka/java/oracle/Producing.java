package oracle;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.reflect.Proxy;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.CompressionType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.internals.PrimitiveRef;
import org.apache.kafka.storage.internals.log.AppendOrigin;
import org.apache.kafka.storage.internals.log.LogValidator;
import org.apache.kafka.storage.internals.log.RecordValidationException;

/** Puts a client's batch through a leader's {@link LogValidator}. */
final class Producing {
    private static final TopicPartition PARTITION = new TopicPartition("topic", 0);
    private static final LogValidator.MetricsRecorder NO_METRICS = constant(LogValidator.MetricsRecorder.class, null);

    private Producing() {}

    /** Answers with the batch as stored, or with an error code, a record's index and the reason. */
    static void produce(Wire wire) {
        MemoryRecords records = wire.records();
        Compression target = Compression.of(CompressionType.forId(wire.integer())).build();
        boolean compacted = wire.flag();
        var timestampType = wire.flag() ? TimestampType.LOG_APPEND_TIME : TimestampType.CREATE_TIME;
        Time clock = constant(Time.class, wire.number());
        long beforeMax = wire.number();
        long afterMax = wire.number();
        int leaderEpoch = wire.integer();
        var nextOffset = PrimitiveRef.ofLong(wire.number());
        try {
            CompressionType source = records.batches().iterator().next().compressionType();
            var validator = new LogValidator(records, PARTITION, clock, source, target, compacted,
                RecordBatch.CURRENT_MAGIC_VALUE, timestampType, beforeMax, afterMax, leaderEpoch, AppendOrigin.CLIENT);
            var result = validator.validateMessagesAndAssignOffsets(nextOffset, NO_METRICS, Oracle.BUFFERS);
            wire.put(true).put(result.validatedRecords().buffer());
        } catch (RecordValidationException e) {
            Errors error = Errors.forException(e.invalidException());
            // Kafka lists every bad record; the first whose fault matches the error code is wanted.
            int index = e.recordErrors().stream()
                .filter(record -> record.message.startsWith("Compacted") == (error == Errors.INVALID_RECORD))
                .findFirst().orElseThrow().batchIndex;
            refuse(wire, error, index, e);
        } catch (RuntimeException e) {
            refuse(wire, Errors.forException(e), -1, e);
        }
    }

    private static void refuse(Wire wire, Errors error, int index, Exception reason) {
        wire.put(false).put(error.code()).put(index).put(Oracle.describe(reason).getBytes(UTF_8));
    }

    /** An implementation whose every method returns the same value. */
    private static <T> T constant(Class<T> type, Object value) {
        return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, (self, method, arguments) -> value));
    }
}
