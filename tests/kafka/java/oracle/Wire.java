package oracle;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.utils.Utils;

/** A question and its answer: runs of 64-bit numbers, and of bytes after their length (-1 for null). */
final class Wire {
    private final ByteBuffer question;
    private final ByteArrayOutputStream answer = new ByteArrayOutputStream();

    Wire(byte[] question) {
        this.question = ByteBuffer.wrap(question);
    }

    long number() {
        return question.getLong();
    }

    int integer() {
        return Math.toIntExact(number());
    }

    boolean flag() {
        return number() != 0;
    }

    byte[] bytes() {
        int length = integer();
        if (length < 0) {
            return null;
        }
        byte[] bytes = new byte[length];
        question.get(bytes);
        return bytes;
    }

    MemoryRecords records() {
        return MemoryRecords.readableRecords(ByteBuffer.wrap(bytes()));
    }

    Wire put(long number) {
        answer.writeBytes(ByteBuffer.allocate(Long.BYTES).putLong(number).array());
        return this;
    }

    Wire put(boolean flag) {
        return put(flag ? 1 : 0);
    }

    Wire put(byte[] bytes) {
        put(bytes == null ? -1 : bytes.length);
        if (bytes != null) {
            answer.writeBytes(bytes);
        }
        return this;
    }

    Wire put(ByteBuffer bytes) {
        return put(Utils.toNullableArray(bytes));
    }

    byte[] answer() {
        return answer.toByteArray();
    }
}
