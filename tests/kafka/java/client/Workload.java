package client;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;

/** Fills a new broker with what testdata/broker holds. Usage: {@code Workload ADDRESS}. */
public final class Workload {
    private static final long START_TIME = 1_700_000_000_000L;
    private static final String SMALL_SEGMENTS = "internal.segment.bytes=16384";
    private static final String DENSE_INDEX = "index.interval.bytes=1024";
    private static final List<String> CODECS = List.of("none", "gzip", "snappy", "lz4", "zstd");

    private final Random random = new Random(1);
    private final Clients clients;
    private final Admin admin;

    private Workload(Clients clients) {
        this.clients = clients;
        this.admin = clients.admin();
    }

    public static void main(String[] arguments) {
        int status = 1;
        try {
            new Workload(new Clients(arguments[0])).run();
            status = 0;
        } catch (ExecutionException | InterruptedException | RuntimeException e) {
            e.printStackTrace();
        } finally {
            // Closing the clients would abort the open transaction and empty the groups.
            Runtime.getRuntime().halt(status);
        }
    }

    private void run() throws ExecutionException, InterruptedException {
        admin.createTopics(List.of(
            topic("events", 2, SMALL_SEGMENTS, DENSE_INDEX),
            topic("orders", 1, SMALL_SEGMENTS, DENSE_INDEX),
            topic("inventory", 1, SMALL_SEGMENTS, DENSE_INDEX, "cleanup.policy=compact", "min.cleanable.dirty.ratio=0"),
            topic("audit.trail", 1, "message.timestamp.type=LogAppendTime", "compression.type=zstd"),
            topic("trimmed", 1, SMALL_SEGMENTS),
            topic("short-lived", 1, "retention.ms=1000"))).all().get();

        for (String codec : CODECS) {
            try (var producer = producer("compression.type=" + codec)) {
                writeEvents(producer, CODECS.indexOf(codec) * 400);
                writeBatches(producer, "audit.trail", 2, 5);
                writeBatches(producer, "trimmed", 10, 10);
                writeInventory(producer);
            }
        }
        admin.deleteRecords(Map.of(new TopicPartition("trimmed", 0), RecordsToDelete.beforeOffset(333))).all().get();

        joinAndCommit("classic-readers", "events", 100, "group.protocol=classic", "session.timeout.ms=1800000");
        joinAndCommit("consumer-readers", "events", 250, "group.protocol=consumer");
        admin.alterConsumerGroupOffsets("deleted-readers", position("events", 1)).all().get();
        admin.deleteConsumerGroups(List.of("deleted-readers")).all().get();
        writeOrders();

        admin.deleteTopics(List.of("short-lived")).all().get();
        admin.createPartitions(Map.of("events", NewPartitions.increaseTo(3))).all().get();
        configure(ConfigResource.Type.TOPIC, "events", "max.message.bytes", "2000000");
        configure(ConfigResource.Type.BROKER, "", "log.cleaner.delete.retention.ms", "172800000");
    }

    /** Timestamps out of order, nulls, empty values, bytes that are not text, and repeated headers. */
    private void writeEvents(Producer<byte[], byte[]> producer, int first) {
        for (int i = first; i < first + 400; i++) {
            byte[] key = i % 7 == 0 ? null : bytes("user-" + random.nextInt(50));
            byte[] value = switch (i % 23) {
                case 0 -> null;
                case 1 -> new byte[0];
                case 2 -> noise(40);
                default -> document(i);
            };
            long timestamp = START_TIME + i * 1000L - random.nextInt(5000);
            var record = new ProducerRecord<>("events", i % 2, timestamp, key, value);
            if (i % 3 == 0) {
                record.headers().add("trace", noise(8)).add("tag", bytes("größe")).add("tag", null);
            }
            producer.send(record);
            if (random.nextInt(16) == 0) {
                producer.flush();
            }
        }
    }

    /** Few keys and many updates, so that compaction leaves gaps and tombstones. */
    private void writeInventory(Producer<byte[], byte[]> producer) {
        for (int i = 0; i < 400; i++) {
            byte[] value = random.nextInt(10) == 0 ? null : document(i);
            producer.send(new ProducerRecord<>("inventory", bytes("item-" + random.nextInt(500)), value));
            if (i % 10 == 9) {
                producer.flush();
            }
        }
    }

    /** Interleaved transactions that also commit offsets; one spans segments and one stays open. */
    private void writeOrders() {
        var checkout = transactionalProducer("checkout", "none");
        var billing = transactionalProducer("billing", "lz4");
        for (int round = 0; round < 12; round++) {
            checkout.beginTransaction();
            billing.beginTransaction();
            writeBatches(checkout, "orders", round == 4 ? 40 : 2, 6);
            writeBatches(billing, "orders", 2, 4);
            writeBatches(checkout, "orders", 1, 3);
            checkout.sendOffsetsToTransaction(position("events", 10 + round), group("checkout-readers"));
            end(billing, round % 4 != 2);
            end(checkout, round != 4 && round != 7 && round != 11);
        }
        checkout.beginTransaction();
        writeBatches(checkout, "orders", 2, 5);
        checkout.sendOffsetsToTransaction(position("events", 999), group("checkout-readers"));
        billing.beginTransaction();
        writeBatches(billing, "orders", 2, 5);
        billing.commitTransaction();
    }

    private void writeBatches(Producer<byte[], byte[]> producer, String topic, int batches, int size) {
        for (int batch = 0; batch < batches; batch++) {
            for (int i = 0; i < size; i++) {
                producer.send(new ProducerRecord<>(topic, bytes("id-" + random.nextInt(10_000)), document(i)));
            }
            producer.flush();
        }
    }

    private void joinAndCommit(String group, String topic, long offset, String... settings) {
        var all = new ArrayList<>(List.of(settings));
        all.addAll(List.of("group.id=" + group, "client.id=" + group + "-client"));
        var consumer = clients.consumer(all.toArray(String[]::new));
        consumer.subscribe(Set.of(topic));
        while (consumer.assignment().isEmpty()) {
            consumer.poll(Duration.ofMillis(100));
        }
        consumer.commitSync(position(topic, offset / 2));
        for (var partition : consumer.assignment()) {
            consumer.commitSync(Map.of(partition, new OffsetAndMetadata(offset + partition.partition(), "by " + group)));
        }
    }

    private void configure(ConfigResource.Type type, String resource, String name, String value)
            throws ExecutionException, InterruptedException {
        var change = new AlterConfigOp(new ConfigEntry(name, value), AlterConfigOp.OpType.SET);
        admin.incrementalAlterConfigs(Map.of(new ConfigResource(type, resource), List.of(change))).all().get();
    }

    /** A producer whose batches end only where it is flushed. */
    private Producer<byte[], byte[]> producer(String codec) {
        return clients.producer(codec, "linger.ms=10000");
    }

    private Producer<byte[], byte[]> transactionalProducer(String id, String codec) {
        var producer = clients.producer(
            "transactional.id=" + id, "compression.type=" + codec, "linger.ms=10000", "transaction.timeout.ms=900000");
        producer.initTransactions();
        return producer;
    }

    private static void end(Producer<byte[], byte[]> producer, boolean commit) {
        if (commit) {
            producer.commitTransaction();
        } else {
            producer.abortTransaction();
        }
    }

    private ConsumerGroupMetadata group(String id) {
        try (var consumer = clients.consumer("group.id=" + id)) {
            return consumer.groupMetadata();
        }
    }

    private static Map<TopicPartition, OffsetAndMetadata> position(String topic, long offset) {
        return Map.of(new TopicPartition(topic, 0), new OffsetAndMetadata(offset));
    }

    private static NewTopic topic(String name, int partitions, String... settings) {
        return new NewTopic(name, partitions, (short) 1).configs(Clients.parse(settings));
    }

    private byte[] document(int number) {
        return bytes("{\"number\":%d,\"amount\":%d,\"reference\":\"%016x\",\"status\":\"accepted\"}"
            .formatted(number, random.nextInt(100_000), random.nextLong()));
    }

    private byte[] noise(int length) {
        byte[] noise = new byte[length];
        random.nextBytes(noise);
        return noise;
    }

    private static byte[] bytes(String text) {
        return text.getBytes(UTF_8);
    }
}
