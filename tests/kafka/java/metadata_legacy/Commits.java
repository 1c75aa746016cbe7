package metadata_legacy;

import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Joins a group and commits with the clients of an old release, then prints what the broker answers, in the rows of
 * `groups`. Usage: Commits ADDRESS
 */
public final class Commits {
    private Commits() {}

    @SuppressWarnings("deprecation")
    public static void main(String[] arguments) throws Exception {
        Properties settings = new Properties();
        settings.putAll(Map.of("bootstrap.servers", arguments[0], "group.id", "billing", "client.id", "biller",
                "enable.auto.commit", "false", "session.timeout.ms", "30000"));
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            for (int i = 0; i < 10; i++) {
                producer.send(new ProducerRecord<>("orders", 0, "key", "value " + i)).get();
            }
        }
        var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
        consumer.subscribe(List.of("orders"));
        while (consumer.assignment().isEmpty()) {
            consumer.poll(100);
        }
        TopicPartition orders = new TopicPartition("orders", 0);
        consumer.commitSync(Map.of(orders, new OffsetAndMetadata(2)));
        consumer.commitSync(Map.of(orders, new OffsetAndMetadata(4, "by hand")));
        consumer.seekToEnd(List.of(orders));
        long end = consumer.position(orders);
        // A second consumer has no cache, so it must ask the broker.
        OffsetAndMetadata committed = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer()).committed(orders);
        System.out.printf("""
                {"type":"group","group":"billing","kind":"classic","protocolType":"consumer"}
                {"type":"member","group":"billing","clientId":"biller"}
                {"type":"offset","group":"billing","topic":"orders","partition":0,"offset":%d,"endOffset":%d,"metadata":"%s"}
                """, committed.offset(), end, committed.metadata());
        // Leaving the group would take the member out of the log's last word on it.
        Runtime.getRuntime().halt(0);
    }
}
