package metadata;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.DescribeClusterOptions;
import org.apache.kafka.clients.admin.GroupListing;
import org.apache.kafka.clients.admin.ListTopicsOptions;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.PartitionReassignment;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.GroupType;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.quota.ClientQuotaFilter;

/** Prints what the AdminClient knows, in the rows and field names of `cluster` and `groups`. */
record Answers(Admin admin) {
    private static final ObjectMapper JSON = new ObjectMapper();

    void print() throws ExecutionException, InterruptedException {
        var features = admin.describeFeatures().featureMetadata().get().finalizedFeatures();
        features.forEach((name, range) -> row("feature", "name", name, "level", range.maxVersionLevel()));
        boolean current = features.containsKey("share.version");

        var cluster = admin.describeCluster(new DescribeClusterOptions().includeFencedBrokers(current));
        var quorum = admin.describeMetadataQuorum().quorumInfo().get();
        row("cluster", "clusterId", cluster.clusterId().get(), "controllerId", quorum.leaderId(), "controllerEpoch", quorum.leaderEpoch());
        for (Node node : cluster.nodes().get()) {
            row("broker", "brokerId", node.id(), "endpoints", List.of(Map.of("host", node.host(), "port", node.port())),
                    "rack", node.rack(), "isFenced", node.isFenced());
        }
        Set<String> topics = admin.listTopics(new ListTopicsOptions().listInternal(true)).names().get();
        topics(topics);
        configs(topics, current);
        admin.describeAcls(AclBindingFilter.ANY).values().get().forEach(acl -> row("acl",
                "resourceType", acl.pattern().resourceType(), "resourceName", acl.pattern().name(),
                "patternType", acl.pattern().patternType(), "principal", acl.entry().principal(), "host", acl.entry().host(),
                "operation", acl.entry().operation(), "permission", acl.entry().permissionType()));
        for (GroupListing group : admin.listGroups().all().get()) {
            group(group.groupId(), group.type().orElse(GroupType.CLASSIC));
        }
    }

    private void topics(Set<String> names) throws ExecutionException, InterruptedException {
        var moving = admin.listPartitionReassignments().reassignments().get();
        var still = new PartitionReassignment(List.of(), List.of(), List.of());
        for (TopicDescription topic : admin.describeTopics(names).allTopicNames().get().values()) {
            row("topic", "topic", topic.name(), "topicId", topic.topicId().toString(), "partitions", topic.partitions().size());
            for (var partition : topic.partitions()) {
                PartitionReassignment move = moving.getOrDefault(new TopicPartition(topic.name(), partition.partition()), still);
                boolean offline = partition.leader() == null || partition.leader().id() < 0;
                row("partition", "topic", topic.name(), "partition", partition.partition(),
                        "leader", offline ? null : partition.leader().id(), "isOffline", offline,
                        "replicas", partition.replicas().stream().map(Node::id).toList(),
                        "isr", partition.isr().stream().map(Node::id).toList(),
                        "addingReplicas", move.addingReplicas(), "removingReplicas", move.removingReplicas());
            }
        }
    }

    private void configs(Set<String> topics, boolean current) throws ExecutionException, InterruptedException {
        List<ConfigResource> resources = new ArrayList<>();
        topics.forEach(topic -> resources.add(new ConfigResource(ConfigResource.Type.TOPIC, topic)));
        List.of("", "1").forEach(broker -> resources.add(new ConfigResource(ConfigResource.Type.BROKER, broker)));
        if (current) {
            List.of("modern", "queue").forEach(group -> resources.add(new ConfigResource(ConfigResource.Type.GROUP, group)));
            resources.add(new ConfigResource(ConfigResource.Type.CLIENT_METRICS, "everything"));
            admin.describeUserScramCredentials().all().get().forEach((user, held) -> held.credentialInfos()
                    .forEach(credential -> config("user", user, credential.mechanism().mechanismName(), null)));
        }
        admin.describeConfigs(resources).all().get().forEach((resource, config) -> {
            boolean isDefault = resource.name().isEmpty();
            String source = "DYNAMIC_" + (isDefault ? "DEFAULT_" : "") + resource.type() + "_CONFIG";
            for (ConfigEntry entry : config.entries()) {
                if (entry.source().name().equals(source)) {
                    config(lower(resource.type()), isDefault ? null : resource.name(), entry.name(), entry.value());
                }
            }
        });
        admin.describeClientQuotas(ClientQuotaFilter.all()).entities().get().forEach((entity, quotas) -> {
            Map<String, String> parts = entity.entries();
            boolean both = parts.size() == 2;
            quotas.forEach((key, value) -> config(both ? "user-client" : parts.keySet().iterator().next(),
                    both ? parts.get("user") : parts.values().iterator().next(), key,
                    BigDecimal.valueOf(value).stripTrailingZeros().toPlainString()));
        });
    }

    private void group(String id, GroupType type) throws ExecutionException, InterruptedException {
        row("group", "group", id, "kind", lower(type));
        if (type == GroupType.SHARE) {
            admin.describeShareGroups(List.of(id)).all().get().get(id).members().forEach(member -> row("member",
                    "group", id, "memberId", member.consumerId(), "clientId", member.clientId(), "clientHost", member.host()));
            return;
        }
        admin.describeConsumerGroups(List.of(id)).all().get().get(id).members().forEach(member -> row("member",
                "group", id, "memberId", member.consumerId(), "clientId", member.clientId(), "clientHost", member.host(),
                "instanceId", member.groupInstanceId().orElse(null)));
        for (var commit : admin.listConsumerGroupOffsets(id).partitionsToOffsetAndMetadata().get().entrySet()) {
            TopicPartition partition = commit.getKey();
            long end = admin.listOffsets(Map.of(partition, OffsetSpec.latest())).all().get().get(partition).offset();
            long offset = commit.getValue().offset();
            row("offset", "group", id, "topic", partition.topic(), "partition", partition.partition(), "offset", offset,
                    "endOffset", end, "lag", end - offset, "metadata", commit.getValue().metadata(),
                    "leaderEpoch", commit.getValue().leaderEpoch().orElse(null));
        }
    }

    /** Kafka withholds the value of a secret. */
    private static void config(String resourceType, String resourceName, String key, String value) {
        row("config", "resourceType", resourceType, "resourceName", resourceName, "key", key, "value", value, "isHidden", value == null);
    }

    private static String lower(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    static void row(String type, Object... pairs) {
        Map<Object, Object> row = new LinkedHashMap<>(Map.of("type", type));
        for (int i = 0; i < pairs.length; i += 2) {
            row.put(pairs[i], pairs[i + 1]);
        }
        System.out.println(JSON.valueToTree(row).toString());
    }
}
