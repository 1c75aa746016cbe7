package metadata;

import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.server.config.AbstractKafkaConfig;
import org.apache.kafka.server.config.DynamicBrokerConfig;
import org.apache.kafka.storage.internals.log.LogConfig;

/** Prints each config's resource, its name and whether Kafka takes it for a password. */
public final class Secrets {
    private Secrets() {}

    public static void main(String[] arguments) {
        AbstractKafkaConfig.CONFIG_DEF.configKeys().forEach((name, key) -> {
            if (key.type == ConfigDef.Type.PASSWORD || DynamicBrokerConfig.ALL_DYNAMIC_CONFIGS.contains(name)) {
                System.out.println("broker " + name + " " + key.type.isSensitive());
            }
        });
        LogConfig.configKeys().forEach((name, key) -> System.out.println("topic " + name + " " + key.type.isSensitive()));
    }
}
