package dumplog;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.util.Arrays;
import org.apache.kafka.common.utils.internals.Exit;

/**
 * Runs many command lines in one JVM. A request is a line of words separated by tabs: a class and the arguments of its
 * main. The answer is a line "CODE OUT_SIZE ERR_SIZE THROWN_SIZE" and then those three texts.
 */
public final class Runner {
    private Runner() {}

    private static final class Exited extends Error {
        private static final long serialVersionUID = 1;
        private final int code;

        Exited(int code) {
            this.code = code;
        }
    }

    public static void main(String[] arguments) throws IOException, ReflectiveOperationException {
        PrintStream answers = System.out;
        Exit.setExitProcedure((code, message) -> {
            throw new Exited(code);
        });
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String request; (request = requests.readLine()) != null; ) {
            answer(request.split("\t", -1), answers);
        }
    }

    private static void answer(String[] words, PrintStream answers) throws IOException, ReflectiveOperationException {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        ByteArrayOutputStream err = new ByteArrayOutputStream();
        System.setOut(new PrintStream(out, true, UTF_8));
        System.setErr(new PrintStream(err, true, UTF_8));
        int code = 0;
        byte[] thrown = {};
        try {
            Object arguments = Arrays.copyOfRange(words, 1, words.length);
            Class.forName(words[0]).getMethod("main", String[].class).invoke(null, arguments);
        } catch (InvocationTargetException wrapper) {
            if (wrapper.getCause() instanceof Exited exited) {
                code = exited.code;
            } else {
                // As a JVM ends on an exception that nothing catches.
                code = 1;
                thrown = wrapper.getCause().toString().getBytes(UTF_8);
            }
        }
        answers.println(code + " " + out.size() + " " + err.size() + " " + thrown.length);
        out.writeTo(answers);
        err.writeTo(answers);
        answers.write(thrown);
        answers.flush();
    }
}
