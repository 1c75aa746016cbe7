package metadata;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import metadata.Release.RecordType;

/**
 * Writes the decoder's tables. Usage: Tables OLDER_RELEASES OUT
 *
 * <p>An older release adds to a table only what no newer one can read.
 */
public final class Tables {
    private static final Map<String, String> PRIMITIVES = Map.of("bool", "Bool", "int8", "I8", "int16", "I16",
            "uint16", "U16", "int32", "I32", "int64", "I64", "float64", "F64", "uuid", "Uuid", "string", "Str",
            "bytes", "Bytes");

    /** A record type as its newest release has it, with the constants that hold its layouts. */
    private record Entry(RecordType type, String key, List<String> values) {}

    private final Map<Integer, Entry> entries = new TreeMap<>();
    private final Map<String, Spec> schemas = new HashMap<>();
    private final StringBuilder definitions = new StringBuilder();
    /** The constant for each list of fields that is shared, by its text. */
    private final Map<String, String> shared = new LinkedHashMap<>();

    private Tables() {}

    public static void main(String[] arguments) throws IOException {
        List<Release> releases = Release.all(Path.of(arguments[0]));
        Release newest = releases.get(0);
        Map<String, Tables> topics = new TreeMap<>();
        for (Release release : releases) {
            for (RecordType type : release.types()) {
                topics.computeIfAbsent(type.topic(), topic -> new Tables()).add(type, release == newest ? null : release);
            }
        }
        Tables protocol = new Tables();
        for (String name : List.of("Subscription", "Assignment")) {
            protocol.definitions.append("\npub(in crate::decode) ")
                    .append(protocol.schema(Release.constant(name), newest.specs.get("ConsumerProtocol" + name)));
        }
        topics.put("consumer_protocol", protocol);
        String source = releases.get(releases.size() - 1).series() + " to " + newest.series();
        for (var topic : topics.entrySet()) {
            Files.writeString(Path.of(arguments[1], topic.getKey() + ".rs"), topic.getValue().text(source));
        }
    }

    /** `older` is null for the newest release. */
    private void add(RecordType type, Release older) {
        if (!entries.containsKey(type.id())) {
            entries.put(type.id(), new Entry(type, key(type.key()), new ArrayList<>()));
        }
        List<String> values = entries.get(type.id()).values();
        Spec value = type.value();
        if (values.stream().anyMatch(name -> schemas.get(name).reads(value))) {
            return;
        }
        String name = Release.constant(value.name());
        // A type that was split in two keeps the layout that it had.
        if (!schemas.containsKey(name) || !schemas.get(name).reads(value)) {
            name += older == null ? "" : "_" + older.series().replace('.', '_');
            definitions.append(older == null ? "\n" : "\n/// Last seen in Kafka " + older.series() + ".\n");
            definitions.append(schema(name, value));
        }
        values.add(name);
    }

    /** Keys with the same fields share a constant, which is named after those fields. */
    private String key(Spec key) {
        if (key == null) {
            return "None";
        }
        List<Spec.Field> fields = key.fields().stream().map(Spec.Field::inEveryVersion).toList();
        String name = "BY_" + String.join("_", fields.stream().map(field -> Release.constant(field.name())).toList());
        Spec spec = new Spec(name, -1, Spec.Versions.parse("0"), key.flexible(), fields);
        if (!schemas.containsKey(name)) {
            definitions.append('\n').append(schema(name, spec));
        } else if (!schemas.get(name).equals(spec)) {
            throw new IllegalStateException("two different keys would be called " + name);
        }
        return "Some(" + name + ")";
    }

    private String schema(String name, Spec spec) {
        schemas.put(name, spec);
        String flexible = spec.flexible().last() < 0 ? "None" : "Some(" + spec.flexible().first() + ")";
        return "const %s: &Schema = &schema(%d..=%d, %s, %s);\n".formatted(name, spec.versions().first(),
                spec.versions().last(), flexible, fields(spec.fields(), spec, ""));
    }

    private String fields(List<Spec.Field> fields, Spec spec, String indent) {
        StringBuilder text = new StringBuilder("&[");
        for (Spec.Field field : fields) {
            String inner = indent + "    ";
            String type = type(field, spec, inner);
            text.append("\n%sfield(\"%s\", %s)%s,".formatted(inner, field.name(),
                    field.array() ? "Array(&" + type + ")" : type, modifiers(field, spec)));
        }
        return text + (fields.isEmpty() ? "]" : "\n" + indent + "]");
    }

    private String type(Spec.Field field, Spec spec, String indent) {
        if (field.fields() == null) {
            if (!PRIMITIVES.containsKey(field.type())) {
                throw new IllegalArgumentException("the decoder has no type " + field.type());
            }
            return PRIMITIVES.get(field.type());
        }
        if (within(spec.fields()).filter(other -> other.type().equals(field.type())).count() == 1) {
            return "Struct(" + fields(field.fields(), spec, indent) + ")";
        }
        String text = fields(field.fields(), spec, "");
        String name = Release.constant(field.type());
        for (int number = 2; shared.containsValue(name); number++) {
            name = Release.constant(field.type()) + "_" + number;
        }
        shared.putIfAbsent(text, name);
        return shared.get(text);
    }

    private static Stream<Spec.Field> within(List<Spec.Field> fields) {
        return fields == null ? Stream.empty()
                : Stream.concat(fields.stream(), fields.stream().flatMap(field -> within(field.fields())));
    }

    private static String modifiers(Spec.Field field, Spec spec) {
        Spec.Versions versions = field.versions();
        return (versions.first() > spec.versions().first() ? ".since(" + versions.first() + ")" : "")
                + (versions.last() < spec.versions().last() ? ".until(" + versions.last() + ")" : "")
                + (field.tag() == null ? "" : ".tag(" + field.tag() + ")")
                + switch (field.defaultValue()) {
                    case "null" -> ".or_null()";
                    case "", "0", "false" -> field.nullable() ? ".nullable()" : "";
                    case "true" -> ".or(1)";
                    default -> ".or(" + Long.decode(field.defaultValue()) + ")";
                };
    }

    private String text(String source) {
        StringBuilder text = new StringBuilder("// Generated from the jars of Apache Kafka " + source + ". Do not edit.\n\n");
        text.append("use crate::decode::schema::{Type::*, *};\n");
        if (!entries.isEmpty()) {
            text.append("\npub(in crate::decode) const TYPES: &[RecordType] = &[\n");
            entries.forEach((id, entry) -> text.append("    record(%d, \"%s\", %s, &[%s]),\n"
                    .formatted(id, entry.type().name(), entry.key(), String.join(", ", entry.values()))));
            text.append("];\n");
        }
        text.append(definitions);
        shared.forEach((fields, name) -> text.append("\nconst " + name + ": Type = Struct(" + fields + ");\n"));
        return text.toString();
    }
}
