package metadata;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** The jars of one Kafka release, and the types of record that they specify. */
final class Release {
    /** `topic` is an internal topic's name without its underscores, or "control". */
    record RecordType(String topic, int id, String name, Spec key, Spec value) {}

    /** The control records have no number in their specifications. */
    private static final Map<String, RecordType> CONTROL = Map.of(
            "LeaderChangeMessage", control(2, "LEADER_CHANGE"),
            "SnapshotHeaderRecord", control(3, "SNAPSHOT_HEADER"),
            "SnapshotFooterRecord", control(4, "SNAPSHOT_FOOTER"),
            "KRaftVersionRecord", control(5, "KRAFT_VERSION"),
            "VotersRecord", control(6, "KRAFT_VOTERS"));

    private static final ObjectMapper JSON = new ObjectMapper().enable(JsonParser.Feature.ALLOW_COMMENTS);

    final String version;
    final List<Path> jars;
    final Map<String, Spec> specs = new TreeMap<>();
    /** The full name of the class generated from each specification. */
    final Map<String, String> classes = new TreeMap<>();

    private Release(String version, List<Path> jars) throws IOException {
        this.version = version;
        this.jars = jars;
        for (Path jar : jars) {
            try (ZipFile zip = new ZipFile(jar.toFile())) {
                for (ZipEntry entry : zip.stream().toList()) {
                    String name = entry.getName();
                    if (name.matches("(common/)?(message|metadata)/\\w+\\.json") && !name.matches(".*(Request|Response).*")) {
                        Spec spec = Spec.parse(JSON.readTree(zip.getInputStream(entry)));
                        specs.put(spec.name(), spec);
                    } else if (name.matches(".*/(generated|common/message|common/metadata)/\\w+\\.class")) {
                        String full = name.replace(".class", "").replace('/', '.');
                        classes.put(full.substring(full.lastIndexOf('.') + 1), full);
                    }
                }
            }
        }
    }

    /** The release on the class path. */
    static Release current() throws IOException {
        List<Path> jars = Stream.of(System.getProperty("java.class.path").split(File.pathSeparator)).map(Path::of)
                .filter(jar -> jar.getFileName().toString().matches("kafka.*\\.jar")).toList();
        return new Release(jars.get(0).getParent().getFileName().toString(), jars);
    }

    /** The current release and then, newest first, those with a folder of jars in `older`. */
    static List<Release> all(Path older) throws IOException {
        List<Release> releases = new ArrayList<>(List.of(current()));
        for (Path folder : children(older)) {
            releases.add(1, new Release(folder.getFileName().toString(), children(folder)));
        }
        return releases;
    }

    private static List<Path> children(Path folder) throws IOException {
        try (Stream<Path> children = Files.list(folder)) {
            return children.sorted().toList();
        }
    }

    /** The major and minor number. */
    String series() {
        return version.substring(0, version.lastIndexOf('.'));
    }

    List<RecordType> types() {
        List<RecordType> types = new ArrayList<>();
        for (Spec spec : specs.values()) {
            String name = spec.name();
            if (CONTROL.containsKey(name)) {
                types.add(new RecordType("control", CONTROL.get(name).id(), CONTROL.get(name).name(), null, spec));
            } else if (name.endsWith("Record")) {
                String topic = name.startsWith("Remote") ? "remote_log_metadata" : "cluster_metadata";
                types.add(new RecordType(topic, spec.apiKey(), constant(name), null, spec));
            } else if (name.endsWith("Key")) {
                String stem = name.substring(0, name.length() - "Key".length());
                String topic = stem.equals("TransactionLog") ? "transaction_state"
                        : stem.matches("Share(?!Group).*") ? "share_group_state" : "consumer_offsets";
                Spec.Versions ids = spec.apiKey() < 0 ? spec.versions() : new Spec.Versions(spec.apiKey(), spec.apiKey());
                for (int id = ids.first(); id <= ids.last(); id++) {
                    types.add(new RecordType(topic, id, constant(stem), spec, specs.get(stem + "Value")));
                }
            }
        }
        types.sort(Comparator.comparing(RecordType::topic).thenComparing(RecordType::id));
        return types;
    }

    static String constant(String camelCase) {
        return camelCase.replaceAll("(?<=[a-z])(?=[A-Z])", "_").toUpperCase(Locale.ROOT);
    }

    private static RecordType control(int id, String name) {
        return new RecordType("control", id, name, null, null);
    }
}
