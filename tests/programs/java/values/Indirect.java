import java.io.ByteArrayOutputStream;
import java.util.*;

/** Changes that a line's own instructions do not tell of. The next line passes each to `take`, and writes nothing. */
public class Indirect {
    static class Bytes extends ByteArrayOutputStream {
        void dropLast() {
            count--;
        }
    }

    static class Names extends Vector<String> {
        void setFirst(String name) {
            elementData[0] = name;
        }
    }

    static void take(Object value) {}

    public static void main(String[] arguments) {
        Bytes bytes = new Bytes();
        bytes.write(1);
        bytes.write(2);
        bytes.dropLast();
        take(bytes);

        Names names = new Names();
        names.add("a");
        names.setFirst("z");
        take(names);

        Queue<String> queue = new ArrayDeque<>(List.of("a", "b"));
        Iterator<String> draining = java.util.stream.Stream.generate(queue::poll).limit(2).iterator();
        Iterable<String> drained = () -> queue.isEmpty() ? null : draining;
        String.join(",", drained);
        take(queue);
    }
}
