import java.io.*;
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

    static class Sevens extends InputStream {
        public int read() {
            return 7;
        }
    }

    static class Drain implements Library.Sink {
        public void put(String name, long size, int[] parts) {}
    }

    static void take(Object value) {}

    public static void main(String[] arguments) throws IOException {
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

        byte[] buffer = new byte[1];
        Sevens sevens = new Sevens();
        sevens.read(buffer);
        take(buffer);

        Library.Sink sink = new Library.Counted(new Drain());
        sink.put("a", 1, null);
        take(sink);

        Library.Sink logged = new Library.Logged();
        logged.put("a", 1, null);
        take(logged);

        HashMap<String, Integer> recent = new LinkedHashMap<>(4, 1, true);
        recent.put("a", 1);
        recent.put("b", 2);
        recent.get("a");
        take(recent);

        List<String> rows = new Library.Lazy();
        rows.size();
        take(rows);

        Iterator<String> shared = new ArrayList<>(List.of("a")).iterator();
        Iterable<String> once = () -> shared;
        for (String name : once) {
            take(shared);
        }
    }
}
