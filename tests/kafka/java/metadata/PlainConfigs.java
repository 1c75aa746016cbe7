package metadata;

/** Prints the names of the broker configs whose values Kafka shows. */
public final class PlainConfigs {
    private PlainConfigs() {}

    public static void main(String[] arguments) {
        Secrets.brokerConfigs().stream().filter(name -> !Secrets.isSecret(name)).forEach(System.out::println);
    }
}
