package zookeeper;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.ConfigEntry.ConfigSource;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.PartitionReassignment;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.quota.ClientQuotaAlteration;
import org.apache.kafka.common.quota.ClientQuotaEntity;
import org.apache.kafka.common.quota.ClientQuotaFilter;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;

/** Fills the cluster of broker 7 and prints the admin client's view of it. Usage: {@code AdminAnswers ADDRESS}. */
public final class AdminAnswers {
    private static final ConfigResource BROKER = new ConfigResource(ConfigResource.Type.BROKER, "7");
    private static final ConfigResource ALL_BROKERS = new ConfigResource(ConfigResource.Type.BROKER, "");
    private static final int CONFIGURED_RESOURCES = 9;
    private static final NewPartitionReassignment MOVE = new NewPartitionReassignment(List.of(8));

    private final Admin admin;

    private AdminAnswers(Admin admin) {
        this.admin = admin;
    }

    public static void main(String[] arguments) throws Exception {
        // Broker 8 never answers, so a request that is first tried there needs time for another try.
        try (var admin = Admin.create(Map.of("bootstrap.servers", arguments[0], "default.api.timeout.ms", 240_000))) {
            var answers = new AdminAnswers(admin);
            answers.fill();
            answers.awaitBroker();
            System.out.println(new ObjectMapper().writeValueAsString(answers.read()));
        }
    }

    private void fill() throws ExecutionException, InterruptedException {
        admin.createTopics(List.of(
            new NewTopic("theirs", Map.of(0, List.of(7), 1, List.of(7))).configs(Map.of("cleanup.policy", "compact")),
            new NewTopic("moving", Map.of(0, List.of(7))))).all().get();
        admin.incrementalAlterConfigs(Map.of(
            BROKER, List.of(new AlterConfigOp(new ConfigEntry("max.connections", "900"), AlterConfigOp.OpType.SET)),
            ALL_BROKERS, List.of(new AlterConfigOp(new ConfigEntry("log.retention.ms", "77"), AlterConfigOp.OpType.SET))
        )).all().get();
        admin.alterClientQuotas(List.of(
            quota("producer_byte_rate", "user", "CN=é b*+/c"),
            quota("consumer_byte_rate", "user", null),
            quota("producer_byte_rate", "client-id", "<default>"),
            quota("producer_byte_rate", "user", "ann", "client-id", "an app"),
            quota("connection_creation_rate", "ip", "127.0.0.2"))).all().get();
        admin.createAcls(List.of(
            acl(ResourceType.TOPIC, PatternType.LITERAL, "*", AclOperation.DESCRIBE_CONFIGS, AclPermissionType.ALLOW),
            acl(ResourceType.GROUP, PatternType.PREFIXED, "app-", AclOperation.READ, AclPermissionType.DENY),
            acl(ResourceType.TRANSACTIONAL_ID, PatternType.LITERAL, "t", AclOperation.ALL, AclPermissionType.ALLOW),
            acl(ResourceType.CLUSTER, PatternType.LITERAL, "kafka-cluster", AclOperation.CLUSTER_ACTION,
                AclPermissionType.ALLOW))).all().get();
        admin.alterPartitionReassignments(Map.of(new TopicPartition("moving", 0), Optional.of(MOVE))).all().get();
    }

    /** The broker learns of changes a moment after they are stored. The test fails if it never does. */
    private void awaitBroker() throws ExecutionException, InterruptedException {
        for (int tries = 0; tries < 600; tries++) {
            var moving = admin.describeTopics(List.of("moving")).allTopicNames().get().get("moving");
            if (moving.partitions().get(0).replicas().size() == 2 && configs().size() == CONFIGURED_RESOURCES) {
                return;
            }
            Thread.sleep(100);
        }
    }

    private Map<String, Object> read() throws ExecutionException, InterruptedException {
        var cluster = admin.describeCluster();
        var brokers = new ArrayList<Object>();
        for (Node node : cluster.nodes().get().stream().sorted(Comparator.comparing(Node::id)).toList()) {
            var broker = new HashMap<String, Object>(Map.of("id", node.id(), "host", node.host(), "port", node.port()));
            broker.put("rack", node.rack());
            brokers.add(broker);
        }
        var features = new HashMap<String, Short>();
        admin.describeFeatures().featureMetadata().get().finalizedFeatures()
            .forEach((name, range) -> features.put(name, range.maxVersionLevel()));
        var acls = admin.describeAcls(AclBindingFilter.ANY).values().get().stream().map(AdminAnswers::text).sorted();
        return Map.of("clusterId", cluster.clusterId().get(), "controller", cluster.controller().get().id(),
            "brokers", brokers, "topics", topics(), "configs", configs(), "acls", acls.toList(), "features", features);
    }

    private Map<String, Object> topics() throws ExecutionException, InterruptedException {
        var moves = admin.listPartitionReassignments().reassignments().get();
        var still = new PartitionReassignment(List.of(), List.of(), List.of());
        var topics = new HashMap<String, Object>();
        for (var topic : admin.describeTopics(admin.listTopics().names().get()).allTopicNames().get().values()) {
            var partitions = topic.partitions().stream().map(info -> {
                var move = moves.getOrDefault(new TopicPartition(topic.name(), info.partition()), still);
                return Map.of("leader", info.leader().id(), "replicas", ids(info.replicas()), "isr", ids(info.isr()),
                    "adding", move.addingReplicas(), "removing", move.removingReplicas());
            });
            topics.put(topic.name(), Map.of("id", topic.topicId().toString(), "partitions", partitions.toList()));
        }
        return topics;
    }

    private Map<String, Map<String, String>> configs() throws ExecutionException, InterruptedException {
        var configs = new HashMap<String, Map<String, String>>();
        configs.put("broker 7", config(BROKER, ConfigSource.DYNAMIC_BROKER_CONFIG));
        configs.put("broker null", config(ALL_BROKERS, ConfigSource.DYNAMIC_DEFAULT_BROKER_CONFIG));
        for (String name : admin.listTopics().names().get()) {
            var topic = new ConfigResource(ConfigResource.Type.TOPIC, name);
            configs.put("topic " + name, config(topic, ConfigSource.DYNAMIC_TOPIC_CONFIG));
        }
        admin.describeClientQuotas(ClientQuotaFilter.all()).entities().get().forEach((entity, quotas) -> {
            var parts = new TreeMap<>(entity.entries()).entrySet().stream().map(part -> part.getKey() + " " + part.getValue());
            var values = new HashMap<String, String>();
            quotas.forEach((key, value) -> values.put(key, Long.toString(value.longValue())));
            configs.put(parts.collect(Collectors.joining(" ")), values);
        });
        configs.values().removeIf(Map::isEmpty);
        return configs;
    }

    private Map<String, String> config(ConfigResource resource, ConfigSource source)
            throws ExecutionException, InterruptedException {
        return admin.describeConfigs(List.of(resource)).all().get().get(resource).entries().stream()
            .filter(entry -> entry.source() == source)
            .collect(Collectors.toMap(ConfigEntry::name, ConfigEntry::value));
    }

    /** The entity is given as pairs of a type and a name, where null is the default. */
    private static ClientQuotaAlteration quota(String key, String... entity) {
        var entries = new HashMap<String, String>();
        for (int i = 0; i < entity.length; i += 2) {
            entries.put(entity[i], entity[i + 1]);
        }
        return new ClientQuotaAlteration(new ClientQuotaEntity(entries), List.of(new ClientQuotaAlteration.Op(key, 1e6)));
    }

    private static AclBinding acl(
            ResourceType type, PatternType pattern, String name, AclOperation operation, AclPermissionType permission) {
        return new AclBinding(
            new ResourcePattern(type, name, pattern), new AccessControlEntry("User:ann", "*", operation, permission));
    }

    private static String text(AclBinding acl) {
        var resource = acl.pattern();
        var entry = acl.entry();
        return String.join(" ", resource.resourceType().name(), resource.patternType().name(), resource.name(),
            entry.principal(), entry.host(), entry.operation().name(), entry.permissionType().name());
    }

    private static List<Integer> ids(List<Node> nodes) {
        return nodes.stream().map(Node::id).toList();
    }
}
