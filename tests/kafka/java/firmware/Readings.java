package firmware;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.Arrays;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.MemoryRecords;

/** Prints the batch that Kafka makes of the readings in tests/firmware/src/bin/sensor.rs. */
public final class Readings {
    private static final Header[] HEADERS = {
        new RecordHeader("unit", "celsius".getBytes(UTF_8)), new RecordHeader("ok", null)
    };

    private Readings() {}

    public static void main(String[] args) {
        var buffer = ByteBuffer.allocate(1024);
        try (var builder = MemoryRecords.builder(
            buffer, (byte) 2, Compression.NONE, TimestampType.CREATE_TIME, 0, -1, 5_000_000_000L, (short) 3, 40)) {
            for (int index = 0; ; index++) {
                long timestamp = 1_700_000_000_000L + 250 * index;
                byte[] key = index % 3 == 1 ? null : "boiler".getBytes(UTF_8);
                byte[] value = new byte[index * 13 % 100];
                Arrays.fill(value, (byte) 0xa5);
                Header[] headers = Arrays.copyOf(HEADERS, index % 3);
                if (!builder.hasRoomFor(timestamp, key, value, headers)) {
                    break;
                }
                builder.append(timestamp, key, value, headers);
            }
            System.out.write(buffer.array(), 0, builder.build().sizeInBytes());
            System.out.flush();
        }
    }
}
