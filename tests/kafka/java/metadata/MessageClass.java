package metadata;

import com.fasterxml.jackson.annotation.JsonAutoDetect.Visibility;
import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * One of Kafka's generated classes, from any release.
 *
 * <p>Up to 3.7 the coordinators' classes have no JSON converter, so Jackson fills and prints their fields instead.
 */
record MessageClass(ClassLoader loader, String name, Spec spec) {
    private static final String PROTOCOL = "org.apache.kafka.common.protocol.";

    /** Tells Jackson how Kafka's `Uuid` reads as text. */
    private abstract static class UuidAsText {
        @JsonCreator
        static Object fromString(String text) {
            throw new UnsupportedOperationException("only the annotation counts");
        }

        @JsonValue
        @Override
        public abstract String toString();
    }

    /** The bytes that Kafka writes for the message that `json` describes. */
    byte[] serialize(JsonNode json, short version) throws ReflectiveOperationException {
        Object message = hasConverter()
                ? converter().getMethod("read", JsonNode.class, short.class).invoke(null, json, version)
                : jackson().convertValue(json, loader.loadClass(name));
        Class<?> cacheClass = loader.loadClass(PROTOCOL + "ObjectSerializationCache");
        Object cache = cacheClass.getConstructor().newInstance();
        Object size = message.getClass().getMethod("size", cacheClass, short.class).invoke(message, cache, version);
        byte[] bytes = new byte[(Integer) size];
        message.getClass().getMethod("write", loader.loadClass(PROTOCOL + "Writable"), cacheClass, short.class)
                .invoke(message, accessor(bytes), cache, version);
        return bytes;
    }

    /** The JSON that Kafka prints for the message that it reads from `bytes`. */
    String print(byte[] bytes, short version) throws ReflectiveOperationException {
        Class<?> type = loader.loadClass(name);
        Object message = type.getConstructor(loader.loadClass(PROTOCOL + "Readable"), short.class)
                .newInstance(accessor(bytes), version);
        if (hasConverter()) {
            return converter().getMethod("write", type, short.class).invoke(null, message, version).toString();
        }
        JsonNode json = jackson().valueToTree(message);
        keepVersion(json, spec.fields(), version);
        return json.toString();
    }

    private static void keepVersion(JsonNode json, List<Spec.Field> fields, short version) {
        if (json instanceof ObjectNode object) {
            List<Spec.Field> kept = fields.stream().filter(field -> field.versions().has(version)).toList();
            object.retain(kept.stream().map(Spec.Field::name).toList());
            kept.forEach(field -> keepVersion(object.get(field.name()), field.fields(), version));
        } else {
            json.forEach(element -> keepVersion(element, fields, version));
        }
    }

    private ObjectMapper jackson() throws ClassNotFoundException {
        return new ObjectMapper().setVisibility(PropertyAccessor.ALL, Visibility.NONE)
                .setVisibility(PropertyAccessor.FIELD, Visibility.NON_PRIVATE)
                .addMixIn(loader.loadClass("org.apache.kafka.common.Uuid"), UuidAsText.class);
    }

    private boolean hasConverter() {
        return loader.getResource(name.replace('.', '/') + "JsonConverter.class") != null;
    }

    private Class<?> converter() throws ClassNotFoundException {
        return loader.loadClass(name + "JsonConverter");
    }

    private Object accessor(byte[] bytes) throws ReflectiveOperationException {
        return loader.loadClass(PROTOCOL + "ByteBufferAccessor").getConstructor(ByteBuffer.class)
                .newInstance(ByteBuffer.wrap(bytes));
    }
}
