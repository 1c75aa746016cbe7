package oracle;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.CompressionType;
import org.apache.kafka.common.record.internal.MemoryRecordsBuilder;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.utils.internals.ByteBufferOutputStream;

/** Writes a planned batch with Kafka's builder. */
final class Writing {
    private Writing() {}

    static void write(Wire wire) {
        byte magic = (byte) wire.number();
        Compression compression = compression(CompressionType.forId(wire.integer()), wire.flag(), wire.integer());
        long baseOffset = wire.number();
        var timestampType = wire.flag() ? TimestampType.LOG_APPEND_TIME : TimestampType.CREATE_TIME;
        long logAppendTime = wire.number();
        long producerId = wire.number();
        short producerEpoch = (short) wire.number();
        int baseSequence = wire.integer();
        boolean isTransactional = wire.flag();
        boolean isControl = wire.flag();
        int leaderEpoch = wire.integer();
        long deleteHorizon = wire.number();
        var builder = new MemoryRecordsBuilder(
            new ByteBufferOutputStream(1024), magic, compression, timestampType, baseOffset, logAppendTime, producerId,
            producerEpoch, baseSequence, isTransactional, isControl, leaderEpoch, Integer.MAX_VALUE, deleteHorizon);

        for (int count = wire.integer(); count > 0; count--) {
            long offset = wire.number();
            var record = new SimpleRecord(wire.number(), wire.bytes(), wire.bytes(), headers(wire));
            if (isControl) {
                builder.appendControlRecordWithOffset(offset, record);
            } else {
                builder.appendWithOffset(offset, record);
            }
        }
        if (wire.flag()) {
            builder.overrideLastOffset(baseOffset + wire.number());
        }
        wire.put(builder.build().buffer());
    }

    private static Header[] headers(Wire wire) {
        var headers = new Header[wire.integer()];
        for (int i = 0; i < headers.length; i++) {
            headers[i] = new RecordHeader(new String(wire.bytes(), UTF_8), wire.bytes());
        }
        return headers;
    }

    private static Compression compression(CompressionType type, boolean hasLevel, int level) {
        return switch (hasLevel ? type : CompressionType.NONE) {
            case GZIP -> Compression.gzip().level(level).build();
            case LZ4 -> Compression.lz4().level(level).build();
            case ZSTD -> Compression.zstd().level(level).build();
            default -> Compression.of(type).build();
        };
    }
}
