package client;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.internals.Topic;

/**
 * Saves what Java's consumer reads from every partition that is not internal, in the formats of
 * testdata/corpus. Usage: {@code RecordAnswers ADDRESS FOLDER}.
 */
public final class RecordAnswers {
    private RecordAnswers() {}

    public static void main(String[] arguments) throws IOException {
        var clients = new Clients(arguments[0]);
        Path folder = Files.createDirectories(Path.of(arguments[1]));
        try (var everything = clients.consumer();
                var committed = clients.consumer("isolation.level=read_committed")) {
            for (var partition : partitions(everything)) {
                var records = read(everything, partition);
                Files.write(folder.resolve(partition + ".jsonl"), lines(records));
                Files.write(folder.resolve(partition + ".committed.jsonl"), lines(read(committed, partition)));
                Files.write(folder.resolve(partition + ".lookups.tsv"), lookups(everything, partition, records));
            }
        }
    }

    private static List<TopicPartition> partitions(Consumer<byte[], byte[]> consumer) {
        return consumer.listTopics().values().stream()
            .flatMap(List::stream)
            .filter(info -> !Topic.isInternal(info.topic()))
            .map(info -> new TopicPartition(info.topic(), info.partition()))
            .toList();
    }

    private static List<ConsumerRecord<byte[], byte[]>> read(Consumer<byte[], byte[]> consumer, TopicPartition partition) {
        consumer.assign(Set.of(partition));
        consumer.seekToBeginning(Set.of(partition));
        long end = consumer.endOffsets(Set.of(partition)).get(partition);
        var records = new ArrayList<ConsumerRecord<byte[], byte[]>>();
        while (consumer.position(partition) < end) {
            records.addAll(consumer.poll(Duration.ofMillis(20)).records(partition));
        }
        return records;
    }

    private static List<String> lines(List<ConsumerRecord<byte[], byte[]>> records) {
        var lines = new ArrayList<String>();
        for (var record : records) {
            var line = JsonNodeFactory.instance.objectNode()
                .put("offset", record.offset())
                .put("timestamp", record.timestamp())
                .put("key", record.key())
                .put("value", record.value());
            var headers = line.putArray("headers");
            record.headers().forEach(header -> headers.addObject().put("key", header.key()).put("value", header.value()));
            lines.add(line.toString());
        }
        return lines;
    }

    /** Lookups around the timestamps of some records, less those that land on a marker. */
    private static List<String> lookups(
            Consumer<byte[], byte[]> consumer, TopicPartition partition, List<ConsumerRecord<byte[], byte[]>> records) {
        var dataOffsets = records.stream().map(ConsumerRecord::offset).collect(Collectors.toSet());
        var lines = new ArrayList<>(List.of("kind\tquery\tanswer"));
        for (int i = records.size() - 1; i >= 0; i -= 1 + records.size() / 12) {
            long timestamp = Math.max(records.get(i).timestamp(), 0);
            for (long query : new long[] {timestamp, timestamp + 1}) {
                var found = consumer.offsetsForTimes(Map.of(partition, query)).get(partition);
                if (found == null || dataOffsets.contains(found.offset())) {
                    lines.add("timestamp\t" + query + "\t" + (found == null ? "none" : found.offset()));
                }
            }
        }
        return lines;
    }
}
