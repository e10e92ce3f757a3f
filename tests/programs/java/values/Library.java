import java.util.*;

/** Code that Indirect uses, and that is not recorded. */
public class Library {
    interface Sink {
        void put(String name, long size, int[] parts);
    }

    static class Counted implements Sink {
        final Sink inner;
        int count;

        Counted(Sink inner) {
            this.inner = inner;
        }

        public void put(String name, long size, int[] parts) {
            inner.put(name, size, parts);
            count++;
        }
    }

    static class Logged extends Indirect.Drain {
        int count;

        public void put(String name, long size, int[] parts) {
            super.put(name, size, parts);
            count++;
        }
    }

    static class Lazy extends ArrayList<String> {
        public int size() {
            if (isEmpty()) {
                add("loaded");
            }
            return super.size();
        }
    }
}
