import java.io.BufferedReader;
import java.io.DataOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.FileRecords;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.MemoryRecordsBuilder;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.common.utils.internals.BufferSupplier;

/** Kafka's own classes as a contender. It speaks the protocol described in src/worker.rs. */
public final class Peer {
    private Peer() {}

    private interface Job {
        void pass();

        byte[] output();
    }

    public static void main(String[] arguments) throws IOException {
        Path path = Path.of(arguments[1]);
        Job job = switch (arguments[0]) {
            case "decode" -> new Decoder(Files.readAllBytes(path), Integer.parseInt(arguments[2]));
            case "encode" -> new Encoder(Files.readAllBytes(path), arguments[2]);
            case "verify" -> new Verifier(path.toFile());
            default -> throw new IllegalArgumentException("no operation is called " + arguments[0]);
        };
        var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        var replies = new DataOutputStream(System.out);
        for (String line = requests.readLine(); line != null; line = requests.readLine()) {
            int passes = Integer.parseInt(line);
            long start = System.nanoTime();
            for (int pass = 0; pass < passes; pass++) {
                job.pass();
            }
            replies.writeLong(System.nanoTime() - start);
            replies.flush();
        }
        replies.write(job.output());
        replies.flush();
    }

    private static byte[] bytesOf(long number) {
        return ByteBuffer.allocate(Long.BYTES).putLong(number).array();
    }

    /** Reads as the consumer does: a streaming iterator, with buffers that are reused. */
    private static final class Decoder implements Job {
        private final BufferSupplier buffers = BufferSupplier.create();
        private final byte[][] copies;
        private int next;
        private long sum;

        Decoder(byte[] bytes, int count) {
            copies = new byte[count][];
            Arrays.setAll(copies, index -> bytes.clone());
        }

        @Override
        public void pass() {
            long total = 0;
            for (RecordBatch batch : MemoryRecords.readableRecords(ByteBuffer.wrap(copies[next])).batches()) {
                batch.ensureValid();
                try (var records = batch.streamingIterator(buffers)) {
                    while (records.hasNext()) {
                        total += recordSum(records.next());
                    }
                }
            }
            sum = total;
            next = (next + 1) % copies.length;
        }

        private static long recordSum(Record record) {
            long total = record.offset() + record.timestamp() + fieldSum(record.key()) + fieldSum(record.value());
            for (Header header : record.headers()) {
                String key = header.key();
                byte[] value = header.value();
                total += key.length() + key.charAt(0) + value.length + (value[0] & 0xff);
            }
            return total;
        }

        private static long fieldSum(ByteBuffer field) {
            return field == null || !field.hasRemaining() ? 0 : field.remaining() + (field.get(field.position()) & 0xff);
        }

        @Override
        public byte[] output() {
            return bytesOf(sum);
        }
    }

    private static final class Encoder implements Job {
        private record Input(long timestamp, ByteBuffer key, ByteBuffer value, Header[] headers) {}

        private record Batch(long baseOffset, Input[] inputs) {}

        private final List<Batch> batches = new ArrayList<>();
        private final Compression compression;
        private final ByteBuffer buffer;

        Encoder(byte[] bytes, String codec) {
            compression = Compression.of(codec).build();
            buffer = ByteBuffer.allocate(2 * bytes.length);
            for (RecordBatch batch : MemoryRecords.readableRecords(ByteBuffer.wrap(bytes)).batches()) {
                List<Input> inputs = new ArrayList<>();
                for (Record record : batch) {
                    Header[] headers = Arrays.stream(record.headers())
                        .map(header -> new RecordHeader(header.key(), header.value()))
                        .toArray(Header[]::new);
                    inputs.add(new Input(record.timestamp(), record.key(), record.value(), headers));
                }
                batches.add(new Batch(batch.baseOffset(), inputs.toArray(Input[]::new)));
            }
        }

        @Override
        public void pass() {
            buffer.clear();
            for (Batch batch : batches) {
                MemoryRecordsBuilder builder =
                    MemoryRecords.builder(buffer, compression, TimestampType.CREATE_TIME, batch.baseOffset());
                for (Input input : batch.inputs()) {
                    builder.append(input.timestamp(), input.key(), input.value(), input.headers());
                }
                builder.close();
            }
        }

        @Override
        public byte[] output() {
            return Utils.toArray(buffer.duplicate().flip());
        }
    }

    /** Checks the CRCs of a segment and counts its records. */
    private static final class Verifier implements Job {
        private final BufferSupplier buffers = BufferSupplier.create();
        private final FileRecords segment;
        private long count;

        Verifier(File file) throws IOException {
            segment = FileRecords.open(file, false);
        }

        @Override
        public void pass() {
            count = 0;
            for (RecordBatch batch : segment.batches()) {
                batch.ensureValid();
                try (var records = batch.streamingIterator(buffers)) {
                    for (; records.hasNext(); records.next()) {
                        count++;
                    }
                }
            }
        }

        @Override
        public byte[] output() {
            return bytesOf(count);
        }
    }
}
