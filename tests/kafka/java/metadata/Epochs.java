package metadata;

import java.io.File;
import java.io.IOException;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.record.internal.FileRecords;
import org.apache.kafka.image.MetadataDelta;
import org.apache.kafka.image.MetadataImage;
import org.apache.kafka.image.MetadataProvenance;
import org.apache.kafka.metadata.MetadataRecordSerde;

/**
 * The epochs, which the AdminClient does not show, from Kafka's own replay of a first segment.
 * Usage: Epochs SEGMENT LAST_OFFSET
 */
public final class Epochs {
    private Epochs() {}

    public static void main(String[] arguments) throws IOException {
        MetadataDelta delta = new MetadataDelta.Builder().build();
        try (FileRecords segment = FileRecords.open(new File(arguments[0]), false)) {
            for (var batch : segment.batches()) {
                for (var record : batch) {
                    if (!batch.isControlBatch() && record.offset() <= Long.parseLong(arguments[1])) {
                        var message = MetadataRecordSerde.INSTANCE.read(new ByteBufferAccessor(record.value()), record.valueSize()).message();
                        if (!message.getClass().getSimpleName().endsWith("TransactionRecord")) {
                            delta.replay(message);
                        }
                    }
                }
            }
        }
        MetadataImage image = delta.apply(MetadataProvenance.EMPTY);
        image.cluster().brokers().forEach((id, broker) -> Answers.row("broker", "brokerId", id, "epoch", broker.epoch(),
                "isFenced", broker.fenced(), "isInControlledShutdown", broker.inControlledShutdown()));
        image.topics().topicsByName().forEach((name, topic) -> topic.partitions().forEach((number, partition) -> Answers.row(
                "partition", "topic", name, "partition", number, "isr", partition.isr,
                "leaderEpoch", partition.leaderEpoch, "partitionEpoch", partition.partitionEpoch)));
    }
}
