package metadata;

import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import org.apache.kafka.server.config.AbstractKafkaConfig;
import org.apache.kafka.server.config.DynamicConfig;
import org.apache.kafka.storage.internals.log.LogConfig;

/** Prints configs, each with its resource and whether Kafka withholds its value. */
public final class Secrets {
    private static final List<String> OF_PLUG_INS =
            List.of("producer.basic.auth.user.info", "sasl.ldap.bind.pwd", "acme.auditor.login", "log.shipper.url");

    private Secrets() {}

    public static void main(String[] arguments) {
        SortedSet<String> names = brokerConfigs();
        for (String prefix : List.of("", "listener.name.inside.", "listener.name.inside.plain.", "acme.")) {
            AbstractKafkaConfig.CONFIG_DEF.names().forEach(name -> names.add(prefix + name));
            OF_PLUG_INS.forEach(name -> names.add(prefix + name));
        }
        names.forEach(name -> System.out.println("broker " + name + " " + isSecret(name)));
        LogConfig.configKeys().forEach((name, key) -> System.out.println("topic " + name + " " + key.type.isSensitive()));
    }

    static SortedSet<String> brokerConfigs() {
        SortedSet<String> names = new TreeSet<>(AbstractKafkaConfig.CONFIG_DEF.names());
        names.addAll(DynamicConfig.Broker.names());
        return names;
    }

    static boolean isSecret(String brokerConfig) {
        return AbstractKafkaConfig.maybeSensitive(AbstractKafkaConfig.configType(brokerConfig));
    }
}
