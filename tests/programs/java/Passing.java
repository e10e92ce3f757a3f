/** Exceptions that pass through a handler of the compiler's, while another one comes and goes. */
public class Passing {
    static class Stuck implements AutoCloseable {
        public void close() {
            throw new IllegalStateException("close");
        }
    }

    static void closes() {
        try (Stuck stuck = new Stuck()) {
            throw new IllegalStateException("body");
        }
    }

    static void tidies() {
        try {
            throw new IllegalStateException("body");
        } finally {
            try {
                Integer.parseInt("x");
            } catch (NumberFormatException ignored) {
            }
        }
    }

    public static void main(String[] arguments) {
        for (Runnable work : new Runnable[] {Passing::closes, Passing::tidies}) {
            try {
                work.run();
            } catch (IllegalStateException expected) {
            }
        }
    }
}
