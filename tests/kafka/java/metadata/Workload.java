package metadata;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.ScramCredentialInfo;
import org.apache.kafka.clients.admin.ScramMechanism;
import org.apache.kafka.clients.admin.UserScramCredentialDeletion;
import org.apache.kafka.clients.admin.UserScramCredentialUpsertion;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.quota.ClientQuotaAlteration;
import org.apache.kafka.common.quota.ClientQuotaEntity;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Gives a cluster a history. Usage: Workload ADDRESS STEP...
 *
 * <p>"basic" suits any KRaft release. "current" needs the newest. "spread" needs a broker 2, and "reassign" is for when
 * that has stopped. "answers" prints what the AdminClient sees. The clients are never closed, so that members stay in
 * their groups and a transaction stays open.
 */
public final class Workload {
    private static final TopicPartition ORDERS_0 = new TopicPartition("orders", 0);
    private static final TopicPartition ORDERS_1 = new TopicPartition("orders", 1);

    private final String address;
    private final Admin admin;

    private Workload(String address) {
        this.address = address;
        admin = Admin.create(settings());
    }

    public static void main(String[] arguments) {
        int status = 0;
        try {
            Workload workload = new Workload(arguments[0]);
            for (String step : List.of(arguments).subList(1, arguments.length)) {
                switch (step) {
                    case "basic" -> workload.basic();
                    case "current" -> workload.current();
                    case "spread" -> workload.spread();
                    case "reassign" -> workload.reassign();
                    case "answers" -> new Answers(workload.admin).print();
                    default -> throw new IllegalArgumentException(step);
                }
            }
        } catch (Exception failure) {
            failure.printStackTrace();
            status = 1;
        }
        System.out.flush();
        Runtime.getRuntime().halt(status);
    }

    private void basic() throws Exception {
        admin.createTopics(List.of(
                new NewTopic("orders", Map.of(0, List.of(1), 1, List.of(1))).configs(Map.of("retention.ms", "-1", "segment.ms", "9000000")),
                new NewTopic("reborn", 2, (short) 1).configs(Map.of("cleanup.policy", "compact")),
                new NewTopic("gone", 1, (short) 1).configs(Map.of("retention.ms", "1000000")))).all().get();
        admin.createPartitions(Map.of("orders", NewPartitions.increaseTo(3, List.of(List.of(1))))).all().get();
        admin.deleteTopics(List.of("reborn", "gone")).all().get();
        admin.createTopics(List.of(new NewTopic("reborn", Map.of(0, List.of(1))))).all().get();

        set(ConfigResource.Type.TOPIC, "orders", "segment.ms", null);
        set(ConfigResource.Type.TOPIC, "orders", "max.message.bytes", "500000");
        set(ConfigResource.Type.BROKER, "", "log.cleaner.backoff.ms", "20000");
        set(ConfigResource.Type.BROKER, "1", "listener.name.spare.ssl.key.password", "hunter2");
        set(ConfigResource.Type.BROKER, "1", "acme.auditor.login", "hunter2");

        AclBinding revoked = acl(ResourceType.GROUP, "billing", PatternType.LITERAL, AclOperation.DELETE, AclPermissionType.ALLOW);
        admin.createAcls(List.of(revoked,
                acl(ResourceType.TOPIC, "orders", PatternType.LITERAL, AclOperation.READ, AclPermissionType.ALLOW),
                acl(ResourceType.TRANSACTIONAL_ID, "pay-", PatternType.PREFIXED, AclOperation.WRITE, AclPermissionType.DENY))).all().get();
        admin.deleteAcls(List.of(revoked.toFilter())).all().get();
        quota(Map.of("user", "alice"), "producer_byte_rate", 1048576.0);
        quota(Map.of("user", "alice", "client-id", "app"), "request_percentage", 12.5);
        quota(Map.of("ip", "192.0.2.1"), "connection_creation_rate", 10.0);
        quota(Map.of("ip", "192.0.2.1"), "connection_creation_rate", null);

        KafkaProducer<String, String> producer = producer();
        for (int i = 0; i < 10; i++) {
            producer.send(new ProducerRecord<>("orders", 0, "key", "value " + i)).get();
        }
        commits();
    }

    private void commits() throws Exception {
        member("billing", "classic").commitSync(Map.of(ORDERS_0, new OffsetAndMetadata(4, Optional.of(0), "by hand"), ORDERS_1, new OffsetAndMetadata(0)));
        for (String group : List.of("deleted", "trimmed")) {
            admin.alterConsumerGroupOffsets(group, Map.of(ORDERS_0, new OffsetAndMetadata(1), ORDERS_1, new OffsetAndMetadata(0))).all().get();
        }
        admin.deleteConsumerGroups(List.of("deleted")).all().get();
        admin.deleteConsumerGroupOffsets("trimmed", Set.of(ORDERS_1)).all().get();

        KafkaProducer<String, String> payments = producer("transactional.id", "payments", "transaction.timeout.ms", "900000");
        payments.initTransactions();
        commitInTransaction(payments, "overtaken", 2);
        admin.alterConsumerGroupOffsets("overtaken", Map.of(ORDERS_0, new OffsetAndMetadata(3))).all().get();
        payments.commitTransaction();
        commitInTransaction(payments, "payments", 5);
        payments.commitTransaction();
        commitInTransaction(payments, "payments", 6);
        payments.abortTransaction();
        commitInTransaction(payments, "payments", 7);
    }

    private void commitInTransaction(KafkaProducer<String, String> producer, String group, long offset) {
        producer.beginTransaction();
        producer.sendOffsetsToTransaction(Map.of(ORDERS_0, new OffsetAndMetadata(offset)), consumer(group, "classic").groupMetadata());
    }

    private void current() throws Exception {
        set(ConfigResource.Type.GROUP, "modern", "consumer.heartbeat.interval.ms", "6000");
        set(ConfigResource.Type.CLIENT_METRICS, "everything", "interval.ms", "60000");
        for (String user : List.of("alice", "bob")) {
            admin.alterUserScramCredentials(List.of(new UserScramCredentialUpsertion(user,
                    new ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096), "hunter2"))).all().get();
        }
        admin.alterUserScramCredentials(List.of(new UserScramCredentialDeletion("bob", ScramMechanism.SCRAM_SHA_512))).all().get();

        member("modern", "consumer").commitSync(Map.of(ORDERS_0, new OffsetAndMetadata(8)));
        for (String protocol : List.of("classic", "consumer")) {
            try (KafkaConsumer<String, String> consumer = member("upgraded", protocol)) {
                consumer.commitSync(Map.of(protocol.equals("classic") ? ORDERS_0 : ORDERS_1, new OffsetAndMetadata(0)));
            }
        }
        set(ConfigResource.Type.GROUP, "queue", "share.auto.offset.reset", "earliest");
        KafkaShareConsumer<String, String> queue = new KafkaShareConsumer<>(settings("group.id", "queue"), new StringDeserializer(), new StringDeserializer());
        queue.subscribe(List.of("orders"));
        until(() -> !queue.poll(Duration.ofMillis(100)).isEmpty());
        queue.commitSync();
    }

    private void spread() throws Exception {
        admin.createTopics(List.of(new NewTopic("mirrored", Map.of(0, List.of(2, 1), 1, List.of(1, 2))),
                new NewTopic("stranded", Map.of(0, List.of(2))))).all().get();
    }

    /** Broker 2 cannot catch up, so the reassignment stays under way. */
    private void reassign() throws Exception {
        admin.alterPartitionReassignments(Map.of(new TopicPartition("reborn", 0), Optional.of(new NewPartitionReassignment(List.of(2))))).all().get();
        until(() -> admin.describeTopics(List.of("reborn")).allTopicNames().get().get("reborn").partitions().get(0).replicas().size() == 2);
    }

    private static void until(Callable<Boolean> condition) throws Exception {
        for (long deadline = System.nanoTime() + Duration.ofMinutes(5).toNanos(); !condition.call(); Thread.sleep(20)) {
            if (System.nanoTime() > deadline) {
                throw new IllegalStateException("timed out");
            }
        }
    }

    private KafkaConsumer<String, String> member(String group, String protocol) throws Exception {
        KafkaConsumer<String, String> consumer = consumer(group, protocol);
        consumer.subscribe(List.of("orders"));
        until(() -> consumer.poll(Duration.ofMillis(100)) != null && !consumer.assignment().isEmpty());
        return consumer;
    }

    private KafkaConsumer<String, String> consumer(String group, String protocol) {
        Map<String, Object> settings = settings("group.id", group, "group.protocol", protocol, "enable.auto.commit", "false");
        if (protocol.equals("classic")) {
            settings.put("session.timeout.ms", "900000");
            settings.put("max.poll.interval.ms", "900000");
        }
        return new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
    }

    private KafkaProducer<String, String> producer(String... pairs) {
        return new KafkaProducer<>(settings(pairs), new StringSerializer(), new StringSerializer());
    }

    private Map<String, Object> settings(String... pairs) {
        Map<String, Object> settings = new HashMap<>(Map.of("bootstrap.servers", address));
        for (int i = 0; i < pairs.length; i += 2) {
            settings.put(pairs[i], pairs[i + 1]);
        }
        return settings;
    }

    private void set(ConfigResource.Type type, String name, String key, String value) throws Exception {
        AlterConfigOp change = new AlterConfigOp(new ConfigEntry(key, value), value == null ? AlterConfigOp.OpType.DELETE : AlterConfigOp.OpType.SET);
        admin.incrementalAlterConfigs(Map.of(new ConfigResource(type, name), List.of(change))).all().get();
    }

    private void quota(Map<String, String> entity, String key, Double value) throws Exception {
        admin.alterClientQuotas(List.of(new ClientQuotaAlteration(new ClientQuotaEntity(entity), List.of(new ClientQuotaAlteration.Op(key, value))))).all().get();
    }

    private static AclBinding acl(ResourceType type, String name, PatternType pattern, AclOperation operation, AclPermissionType permission) {
        return new AclBinding(new ResourcePattern(type, name, pattern), new AccessControlEntry("User:alice", "*", operation, permission));
    }
}
