package metadata;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import java.util.Random;
import org.apache.kafka.common.Uuid;

/** Random messages, in the JSON from which Kafka's converters build them. */
record RandomJson(Random random, int longest) {
    private static final JsonNodeFactory NODES = JsonNodeFactory.instance;
    private static final int[] CHARACTERS = "abcXYZ019 ._-/\"\\\b\t\n\f\r\0\u001b\u007f\u00e9\u2028\u4e16\ud83e\udd80".codePoints().toArray();
    private static final double[] DOUBLES = {0, -0.0, 1, 1e-3, 9.9e-4, 9999999, 1e7, 1024, 10485760, Long.MAX_VALUE,
        Double.MIN_VALUE, Double.MAX_VALUE, Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY};

    ObjectNode struct(List<Spec.Field> fields, int version) {
        ObjectNode object = NODES.objectNode();
        for (Spec.Field field : fields) {
            if (field.versions().has(version) && (field.tag() == null || random.nextInt(3) > 0)) {
                object.set(field.name(), field(field, version));
            }
        }
        return object;
    }

    private JsonNode field(Spec.Field field, int version) {
        if (field.nullable() && random.nextInt(4) == 0) {
            return NODES.nullNode();
        }
        if (!field.array()) {
            return element(field, version);
        }
        ArrayNode array = NODES.arrayNode();
        for (int left = field.fields() == null ? length() : random.nextInt(3); left > 0; left--) {
            array.add(element(field, version));
        }
        return array;
    }

    private JsonNode element(Spec.Field field, int version) {
        return switch (field.type()) {
            case "bool" -> NODES.booleanNode(random.nextBoolean());
            case "int8" -> NODES.numberNode((short) (byte) integer());
            case "int16" -> NODES.numberNode((short) integer());
            case "uint16" -> NODES.numberNode((int) integer() & 0xffff);
            case "int32" -> NODES.numberNode((int) integer());
            case "int64" -> NODES.numberNode(integer());
            // Few digits, since a JDK before 19 does not always print the shortest.
            case "float64" -> NODES.numberNode(random.nextBoolean() ? DOUBLES[random.nextInt(DOUBLES.length)]
                    : Double.parseDouble(random.nextInt() + "e-" + random.nextInt(16)));
            case "uuid" -> NODES.textNode((random.nextInt(8) == 0 ? Uuid.ZERO_UUID : new Uuid(random.nextLong(), integer())).toString());
            case "string" -> NODES.textNode(string());
            case "bytes" -> NODES.binaryNode(bytes());
            default -> struct(field.fields(), version);
        };
    }

    /** Half are near zero, where the defaults are. */
    private long integer() {
        return random.nextBoolean() ? random.nextInt(-2, 4) : random.nextLong();
    }

    private int length() {
        return random.nextInt(random.nextInt(20) == 0 ? longest : 4);
    }

    private String string() {
        StringBuilder text = new StringBuilder();
        random.ints(length(), 0, CHARACTERS.length).forEach(index -> text.appendCodePoint(CHARACTERS[index]));
        return text.toString();
    }

    byte[] bytes() {
        byte[] bytes = new byte[length()];
        random.nextBytes(bytes);
        return bytes;
    }
}
