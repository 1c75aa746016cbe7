package zookeeper;

import static scala.jdk.javaapi.CollectionConverters.asJava;
import static scala.jdk.javaapi.CollectionConverters.asScala;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import kafka.zk.KafkaZkClient;
import kafka.zk.ZkVersion;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Sanitizer;
import org.apache.kafka.common.utils.Time;
import org.apache.zookeeper.client.ZKClientConfig;
import org.apache.zookeeper.data.ACL;
import scala.collection.Seq;

/** Prints what KafkaZkClient reads, and then leaves requests of its own. Usage: {@code ZkClientAnswers ADDRESS}. */
public final class ZkClientAnswers {
    private static final int TIMEOUT_MS = 120_000;
    private static final TopicPartition FIRST = new TopicPartition("orders", 0);
    private static final TopicPartition SECOND = new TopicPartition("orders", 1);

    private final KafkaZkClient client;

    private ZkClientAnswers(KafkaZkClient client) {
        this.client = client;
    }

    public static void main(String[] arguments) throws JsonProcessingException {
        try (var client = KafkaZkClient.apply(arguments[0], true, TIMEOUT_MS, TIMEOUT_MS, 10, Time.SYSTEM, "answers",
                new ZKClientConfig(), "group", "type", false, false)) {
            var answers = new ZkClientAnswers(client);
            System.out.println(new ObjectMapper().writeValueAsString(answers.read()));
            answers.leaveRequests();
        }
    }

    private Map<String, Object> read() {
        var topic = asScala(Set.of("orders")).<String>toSet();
        var answers = new HashMap<String, Object>();
        answers.put("clusterId", client.getClusterId().get());
        answers.put("controller", List.of(client.getControllerId().get(), client.getControllerEpoch().get()._1()));
        answers.put("broker", broker());
        answers.put("topicId", client.getTopicIdsForTopics(topic).apply("orders").toString());
        answers.put("partitions", List.of(partition(FIRST), partition(SECOND)));
        var reassignments = new HashMap<String, Object>();
        asJava(client.getPartitionReassignment()).forEach((key, ids) -> reassignments.put(key.toString(), asJava(ids)));
        answers.put("reassignments", reassignments);
        answers.put("quota", client.getEntityConfigs("users", Sanitizer.sanitize("CN=a b*") + "/clients/<default>"));

        var isrChanges = client.getPartitionsFromIsrChangeNotifications(client.getAllIsrChangeNotifications());
        answers.put("isrChanges", asJava(isrChanges).stream().map(TopicPartition::toString).toList());
        answers.put("logDirFailures", asJava(client.getBrokerIdsFromLogDirEvents(client.getAllLogDirEventNotifications())));

        var ours = descendants("");
        answers.put("nodesWithOtherAcls", ours.stream()
            .filter(path -> !grants(client.getAcl(path)).equals(grants(client.defaultAcls(path))))
            .toList());
        client.createTopLevelPaths();
        client.createAclPaths();
        answers.put("nodesThatKafkaAdds", descendants("").stream().filter(path -> !ours.contains(path)).toList());
        return answers;
    }

    private Map<String, Object> broker() {
        var registration = client.getAllBrokerAndEpochsInCluster().head();
        var endpoints = asJava(registration._1().endPoints()).stream()
            .map(at -> at.listenerName().value() + " " + at.securityProtocol() + " " + at.host() + " " + at.port());
        return Map.of("epoch", registration._2(), "rack", registration._1().rack().get(), "endpoints", endpoints.toList());
    }

    private Map<String, Object> partition(TopicPartition partition) {
        var assignment = client.getFullReplicaAssignmentForTopics(asScala(Set.of(partition.topic())).toSet()).apply(partition);
        var stored = client.getTopicPartitionState(partition).get();
        var state = stored.leaderAndIsr();
        return Map.of(
            "replicas", asJava(assignment.replicas()),
            "adding", asJava(assignment.addingReplicas()),
            "removing", asJava(assignment.removingReplicas()),
            "leader", state.leader(),
            "isr", asJava(state.isr()),
            "epochs", List.of(stored.controllerEpoch(), state.leaderEpoch(), state.partitionEpoch()),
            "recovery", state.leaderRecoveryState().name());
    }

    private Set<String> descendants(String path) {
        var found = new TreeSet<String>();
        for (String name : asJava(client.getChildren(path.isEmpty() ? "/" : path))) {
            found.add(path + "/" + name);
            found.addAll(descendants(path + "/" + name));
        }
        return found;
    }

    /** The server stores "the creator" as the login that it was. */
    private static List<String> grants(Seq<ACL> acls) {
        return asJava(acls).stream().map(acl -> acl.getId().getScheme().replace("auth", "sasl") + acl.getPerms()).toList();
    }

    // Kafka deprecates reassignments through ZooKeeper, but still obeys them.
    @SuppressWarnings("deprecation")
    private void leaveRequests() {
        client.createDeleteTopicPath("orders");
        client.createPreferredReplicaElection(asScala(Set.of(SECOND)).toSet());
        Seq<Object> replicas = asScala(List.<Object>of(4, 5));
        client.setOrCreatePartitionReassignment(asScala(Map.of(SECOND, replicas)), ZkVersion.MatchAnyVersion());
        client.propagateLogDirEvent(4);
        client.propagateIsrChanges(asScala(Set.of(FIRST)));
    }
}
