package client;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.ConfigEntry.ConfigSource;
import org.apache.kafka.clients.admin.GroupListing;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.ListTopicsOptions;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;

/** Saves the admin client's view as cluster.json and groups.json. Usage: {@code AdminAnswers ADDRESS FOLDER}. */
public final class AdminAnswers {
    private final Admin admin;

    private AdminAnswers(Admin admin) {
        this.admin = admin;
    }

    public static void main(String[] arguments) throws ExecutionException, InterruptedException, IOException {
        Path folder = Files.createDirectories(Path.of(arguments[1]));
        try (var admin = new Clients(arguments[0]).admin()) {
            var answers = new AdminAnswers(admin);
            Files.writeString(folder.resolve("cluster.json"), answers.cluster().toPrettyString() + "\n");
            Files.writeString(folder.resolve("groups.json"), answers.groups().toPrettyString() + "\n");
        }
    }

    private ObjectNode cluster() throws ExecutionException, InterruptedException {
        var described = admin.describeCluster();
        var cluster = JsonNodeFactory.instance.objectNode().put("clusterId", described.clusterId().get());
        var quorum = admin.describeMetadataQuorum().quorumInfo().get();
        cluster.putObject("controller").put("id", quorum.leaderId()).put("epoch", quorum.leaderEpoch());
        var brokers = cluster.putArray("brokers");
        for (Node node : described.nodes().get()) {
            brokers.addObject().put("id", node.id()).put("host", node.host()).put("port", node.port());
        }
        var features = cluster.putObject("features");
        new TreeMap<>(admin.describeFeatures().featureMetadata().get().finalizedFeatures())
            .forEach((name, range) -> features.put(name, range.maxVersionLevel()));
        cluster.set("brokerDefaults", configs(ConfigResource.Type.BROKER, "", ConfigSource.DYNAMIC_DEFAULT_BROKER_CONFIG));

        var names = admin.listTopics(new ListTopicsOptions().listInternal(true)).names().get();
        var topics = cluster.putArray("topics");
        for (var topic : new TreeMap<>(admin.describeTopics(names).allTopicNames().get()).values()) {
            var entry = topics.addObject().put("name", topic.name()).put("id", topic.topicId().toString());
            entry.set("configs", configs(ConfigResource.Type.TOPIC, topic.name(), ConfigSource.DYNAMIC_TOPIC_CONFIG));
            var partitions = entry.putArray("partitions");
            for (var info : topic.partitions()) {
                var partition = new TopicPartition(topic.name(), info.partition());
                var state = partitions.addObject().put("partition", info.partition()).put("leader", info.leader().id());
                addIds(state.putArray("replicas"), info.replicas());
                addIds(state.putArray("isr"), info.isr());
                state.put("logStartOffset", offset(partition, OffsetSpec.earliest(), IsolationLevel.READ_UNCOMMITTED));
                state.put("lastStableOffset", offset(partition, OffsetSpec.latest(), IsolationLevel.READ_COMMITTED));
                state.put("logEndOffset", offset(partition, OffsetSpec.latest(), IsolationLevel.READ_UNCOMMITTED));
            }
        }
        return cluster;
    }

    private ArrayNode groups() throws ExecutionException, InterruptedException {
        var ids = admin.listGroups().all().get().stream().map(GroupListing::groupId).toList();
        var groups = JsonNodeFactory.instance.arrayNode();
        for (var group : new TreeMap<>(admin.describeConsumerGroups(ids).all().get()).values()) {
            var entry = groups.addObject()
                .put("group", group.groupId())
                .put("type", group.type().toString())
                .put("state", group.groupState().toString());
            var members = entry.putArray("members");
            for (var member : group.members()) {
                var assignment = members.addObject()
                    .put("memberId", member.consumerId())
                    .put("clientId", member.clientId())
                    .put("clientHost", member.host())
                    .putArray("assignment");
                sorted(member.assignment().topicPartitions()).forEach(partition -> addPartition(assignment, partition));
            }
            var committed = admin.listConsumerGroupOffsets(group.groupId()).partitionsToOffsetAndMetadata().get();
            var offsets = entry.putArray("offsets");
            for (var partition : sorted(committed.keySet())) {
                var position = committed.get(partition);
                addPartition(offsets, partition).put("offset", position.offset()).put("metadata", position.metadata());
            }
        }
        return groups;
    }

    private ObjectNode configs(ConfigResource.Type type, String name, ConfigSource source)
            throws ExecutionException, InterruptedException {
        var resource = new ConfigResource(type, name);
        var configs = JsonNodeFactory.instance.objectNode();
        admin.describeConfigs(List.of(resource)).all().get().get(resource).entries().stream()
            .filter(entry -> entry.source() == source)
            .sorted(Comparator.comparing(ConfigEntry::name))
            .forEach(entry -> configs.put(entry.name(), entry.value()));
        return configs;
    }

    private long offset(TopicPartition partition, OffsetSpec spec, IsolationLevel isolation)
            throws ExecutionException, InterruptedException {
        return admin.listOffsets(Map.of(partition, spec), new ListOffsetsOptions(isolation))
            .partitionResult(partition).get().offset();
    }

    private static void addIds(ArrayNode ids, List<Node> nodes) {
        nodes.forEach(node -> ids.add(node.id()));
    }

    private static ObjectNode addPartition(ArrayNode list, TopicPartition partition) {
        return list.addObject().put("topic", partition.topic()).put("partition", partition.partition());
    }

    private static List<TopicPartition> sorted(Collection<TopicPartition> partitions) {
        return partitions.stream().sorted(Comparator.comparing(TopicPartition::toString)).toList();
    }
}
