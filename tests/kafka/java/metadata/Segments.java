package metadata;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import metadata.Release.RecordType;
import metadata.Samples.Sample;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** Writes a segment of random records for each internal topic, as OUT/__TOPIC-0. Usage: Segments OUT */
public final class Segments {
    private static final int COUNT = 10;

    private final Random random = new Random(2);
    private final RandomJson json = new RandomJson(random, 20);
    private final Release release = Release.current();
    private final Samples samples = new Samples(release, json);
    private final Map<String, List<SimpleRecord>> topics = new TreeMap<>();

    private Segments() throws IOException {}

    public static void main(String[] arguments) throws IOException, ReflectiveOperationException {
        Segments segments = new Segments();
        for (RecordType type : segments.release.types()) {
            if (!type.topic().equals("control")) {
                segments.add(type);
            }
        }
        segments.addOddities();
        for (var topic : segments.topics.entrySet()) {
            Path folder = Files.createDirectory(Path.of(arguments[0], "__" + topic.getKey() + "-0"));
            ByteBuffer batch = MemoryRecords.withRecords(Compression.NONE, topic.getValue().toArray(SimpleRecord[]::new)).buffer();
            try (OutputStream file = Files.newOutputStream(folder.resolve("00000000000000000000.log"))) {
                file.write(batch.array(), batch.position(), batch.remaining());
            }
        }
    }

    private void add(RecordType type) throws ReflectiveOperationException {
        Spec value = type.value();
        for (short version = (short) value.versions().first(); version <= value.versions().last(); version++) {
            for (int i = 0; i < COUNT; i++) {
                ObjectNode message = json.struct(value.fields(), version);
                if (type.name().equals("GROUP_METADATA") && i > 0) {
                    makeConsumers(message);
                } else if (type.topic().equals("remote_log_metadata") && i > 3) {
                    makeSensible(message);
                }
                Sample sample = samples.sample(type, version, message);
                add(type.topic(), sample.key(), sample.value());
                if (i == 0 && type.key() != null) {
                    add(type.topic(), sample.key(), null);
                    add(type.topic(), sample.key(), Samples.prefixed(99, new byte[0]));
                    add(type.topic(), sample.key(), Arrays.copyOf(sample.value(), sample.value().length + 2));
                }
            }
        }
    }

    private void makeConsumers(ObjectNode group) throws ReflectiveOperationException {
        group.put("protocolType", "consumer");
        for (JsonNode member : group.get("members")) {
            ((ObjectNode) member).put("subscription", embedded("ConsumerProtocolSubscription"));
            ((ObjectNode) member).put("assignment", embedded("ConsumerProtocolAssignment"));
        }
    }

    /** One in five is cut short. */
    private byte[] embedded(String name) throws ReflectiveOperationException {
        Spec spec = release.specs.get(name);
        short version = (short) random.nextInt(spec.versions().last() + 1);
        byte[] bytes = Samples.prefixed(version, samples.messageClass(spec).serialize(json.struct(spec.fields(), version), version));
        return random.nextInt(5) == 0 ? Arrays.copyOf(bytes, random.nextInt(bytes.length)) : bytes;
    }

    /** Kafka prints these records only if they make sense. */
    private void makeSensible(ObjectNode message) {
        message.put(message.has("topicIdPartition") ? "remotePartitionDeleteState" : "remoteLogSegmentState", random.nextInt(4));
        if (message.has("startOffset")) {
            message.put("startOffset", random.nextInt(100)).put("endOffset", random.nextInt(100, 200));
            for (int i = 0; i < 3; i++) {
                message.withArrayProperty("segmentLeaderEpochs").addObject().put("leaderEpoch", random.nextInt(40)).put("offset", i);
            }
        }
    }

    private void addOddities() {
        for (String topic : List.of("consumer_offsets", "transaction_state", "share_group_state")) {
            add(topic, hex("03e8"), hex("0000"));
        }
        // A group whose name is not UTF-8: a stray byte, a surrogate, half of one and a cut-off character.
        add("consumer_offsets", hex("0002000c" + "ff41eda08042edb043f09f90"), null);
        for (String topic : List.of("cluster_metadata", "remote_log_metadata")) {
            List.of("000200", "020200", "016300", "0102000a").forEach(value -> add(topic, null, hex(value)));
        }
        // A NoOpRecord with an unknown tag, and one with bytes left over.
        List.of("011400010702abcd", "011400000000").forEach(value -> add("cluster_metadata", null, hex(value)));
    }

    private void add(String topic, byte[] key, byte[] value) {
        topics.computeIfAbsent(topic, name -> new ArrayList<>()).add(new SimpleRecord(0, key, value));
    }

    private static byte[] hex(String text) {
        return HexFormat.of().parseHex(text);
    }
}
