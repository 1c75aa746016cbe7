package metadata;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.Set;
import metadata.Release.RecordType;

/**
 * Random records of every type and version, serialised and printed by Kafka's classes.
 *
 * <p>Usage: Samples COUNT prints COUNT of each from the current release. Samples COUNT OLDER_RELEASES OUT writes a
 * file for each release, with the types that it specifies differently from all newer ones.
 */
public final class Samples {
    /** `key` is null where a topic has no keys. */
    record Sample(RecordType type, short version, byte[] key, byte[] value, String keyJson, String valueJson) {
        String line() {
            HexFormat hex = HexFormat.of();
            return String.join("\t", type.topic(), "" + type.id(), type.name(), "" + version,
                    key == null ? "" : hex.formatHex(key), hex.formatHex(value), keyJson, valueJson);
        }
    }

    private final Release release;
    private final ClassLoader loader;
    private final RandomJson random;

    Samples(Release release, RandomJson random) throws IOException {
        this.release = release;
        this.random = random;
        List<URL> jars = new ArrayList<>();
        for (Path jar : release.jars) {
            jars.add(jar.toUri().toURL());
        }
        // Jackson is shared with this program. Kafka's classes must be those of the release.
        ClassLoader jackson = new ClassLoader(ClassLoader.getPlatformClassLoader()) {
            @Override
            protected Class<?> findClass(String name) throws ClassNotFoundException {
                if (name.contains("kafka.")) {
                    throw new ClassNotFoundException(name);
                }
                return Class.forName(name);
            }
        };
        loader = new URLClassLoader(jars.toArray(URL[]::new), jackson);
    }

    public static void main(String[] arguments) throws IOException, ReflectiveOperationException {
        int count = Integer.parseInt(arguments[0]);
        if (arguments.length == 1) {
            Release release = Release.current();
            Samples samples = new Samples(release, new RandomJson(new Random(1), 300));
            for (RecordType type : release.types()) {
                samples.of(type, count).forEach(sample -> System.out.println(sample.line()));
            }
            return;
        }
        Set<List<?>> seen = new HashSet<>();
        for (Release release : Release.all(Path.of(arguments[1]))) {
            Samples samples = new Samples(release, new RandomJson(new Random(1), 4));
            List<String> lines = new ArrayList<>();
            for (RecordType type : release.types()) {
                if (seen.add(List.of(type.topic(), type.id(), type.value().versions(), type.value().fields()))) {
                    samples.of(type, count).forEach(sample -> lines.add(sample.line()));
                }
            }
            if (!lines.isEmpty()) {
                Files.write(Path.of(arguments[2], release.version + ".tsv"), lines);
            }
        }
    }

    /** `count` records in each version of `type`. */
    List<Sample> of(RecordType type, int count) throws ReflectiveOperationException {
        List<Sample> samples = new ArrayList<>();
        Spec.Versions versions = type.value().versions();
        for (int version = versions.first(); version <= versions.last(); version++) {
            for (int i = 0; i < count; i++) {
                samples.add(sample(type, (short) version, random.struct(type.value().fields(), version)));
            }
        }
        return samples;
    }

    /** A record whose value is `json`. */
    Sample sample(RecordType type, short version, ObjectNode json) throws ReflectiveOperationException {
        boolean control = type.topic().equals("control");
        byte[] body = messageClass(type.value()).serialize(control ? json.put("version", version) : json, version);
        String printed = messageClass(type.value()).print(body, version);
        if (type.key() == null) {
            byte[] frame = control ? new byte[0] : new byte[] {1, (byte) type.id(), (byte) version};
            return new Sample(type, version, null, join(frame, body), "", printed);
        }
        short keyVersion = (short) (type.key().apiKey() < 0 ? type.id() : 0);
        MessageClass keyClass = messageClass(type.key());
        byte[] key = keyClass.serialize(random.struct(type.key().fields(), keyVersion), keyVersion);
        return new Sample(type, version, prefixed(type.id(), key), prefixed(version, body), keyClass.print(key, keyVersion), printed);
    }

    MessageClass messageClass(Spec spec) {
        return new MessageClass(loader, release.classes.get(spec.name()), spec);
    }

    static byte[] prefixed(int number, byte[] body) {
        return join(ByteBuffer.allocate(2).putShort((short) number).array(), body);
    }

    private static byte[] join(byte[] head, byte[] body) {
        return ByteBuffer.allocate(head.length + body.length).put(head).put(body).array();
    }
}
