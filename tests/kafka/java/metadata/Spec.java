package metadata;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;

/** The facts in the specification of one message, as a Kafka jar carries it. */
record Spec(String name, int apiKey, Versions versions, Versions flexible, List<Spec.Field> fields) {
    /** An inclusive range, which is empty if `last` is below `first`. */
    record Versions(int first, int last) {
        static Versions parse(String text) {
            if (text.equals("none")) {
                return new Versions(0, -1);
            }
            String[] ends = text.replace("+", "-" + Short.MAX_VALUE).split("-");
            return new Versions(Integer.parseInt(ends[0]), Integer.parseInt(ends[ends.length - 1]));
        }

        boolean has(int version) {
            return first <= version && version <= last;
        }
    }

    /** `type` is that of an array's elements. `fields` is null unless it names a struct. */
    record Field(String name, String type, boolean array, Versions versions, boolean nullable,
            Integer tag, String defaultValue, List<Field> fields) {
        /** Up to 4.0 the version of a key stood for the type of its record. */
        Field inEveryVersion() {
            return new Field(name, type, array, Versions.parse("0+"), nullable, tag, defaultValue, fields);
        }
    }

    static Spec parse(JsonNode json) {
        return new Spec(json.get("name").asText(), json.path("apiKey").asInt(-1),
                Versions.parse(json.get("validVersions").asText()),
                Versions.parse(json.path("flexibleVersions").asText("none")),
                fields(json.get("fields"), json.path("commonStructs")));
    }

    private static List<Field> fields(JsonNode declared, JsonNode commonStructs) {
        List<Field> fields = new ArrayList<>();
        for (JsonNode field : declared) {
            String name = field.get("name").asText();
            String type = field.get("type").asText().replace("[]", "");
            JsonNode inner = field.get("fields");
            for (JsonNode common : commonStructs) {
                inner = common.get("name").asText().equals(type) ? common.get("fields") : inner;
            }
            Versions versions = Versions.parse(field.path(field.has("versions") ? "versions" : "taggedVersions").asText());
            // The tables cannot say that a field became nullable or tagged later in its life.
            for (String property : List.of("nullableVersions", "taggedVersions", "flexibleVersions")) {
                if (field.has(property) && (property.startsWith("flexible")
                        || Versions.parse(field.get(property).asText()).first() > versions.first())) {
                    throw new IllegalArgumentException(name + " has " + property + " of its own");
                }
            }
            fields.add(new Field(name.substring(0, 1).toLowerCase(Locale.ROOT) + name.substring(1), type,
                    field.get("type").asText().startsWith("[]"), versions, field.has("nullableVersions"),
                    field.has("tag") ? field.get("tag").asInt() : null,
                    field.hasNonNull("default") ? field.get("default").asText() : "",
                    inner == null ? null : fields(inner, commonStructs)));
        }
        return fields;
    }

    /** Whether this reads everything that `older` writes, whatever the fields are called. */
    boolean reads(Spec older) {
        for (int version = older.versions.first(); version <= older.versions.last(); version++) {
            if (!versions.has(version) || flexible.has(version) != older.flexible.has(version)
                    || !reads(fields, older.fields, version)) {
                return false;
            }
        }
        return true;
    }

    private static boolean reads(List<Field> newer, List<Field> older, int version) {
        List<Field> ours = select(newer, null, version);
        List<Field> theirs = select(older, null, version);
        boolean same = ours.size() == theirs.size();
        for (int i = 0; same && i < ours.size(); i++) {
            same = reads(ours.get(i), theirs.get(i), version);
        }
        return same && older.stream().filter(old -> old.tag() != null && old.versions().has(version))
                .allMatch(old -> select(newer, old.tag(), version).stream().anyMatch(field -> reads(field, old, version)));
    }

    private static boolean reads(Field newer, Field older, int version) {
        return newer.array() == older.array() && (newer.nullable() || !older.nullable())
                && (newer.fields() == null || older.fields() == null
                        ? newer.type().equals(older.type())
                        : reads(newer.fields(), older.fields(), version));
    }

    private static List<Field> select(List<Field> fields, Integer tag, int version) {
        return fields.stream().filter(field -> field.versions().has(version) && Objects.equals(field.tag(), tag)).toList();
    }
}
