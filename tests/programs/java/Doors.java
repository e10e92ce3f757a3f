/** Exceptions that a frame throws on, after it has met others or has changed them. */
public class Doors {
    static final RuntimeException SHUT = new UnsupportedOperationException("shut");

    static class Door implements AutoCloseable {
        public void close() {
            throw new IllegalStateException("jammed");
        }
    }

    static void trip(String where) {
        throw new ArithmeticException(where);
    }

    static void withResource() {
        try (Door door = new Door()) {
            trip("resource");
        }
    }

    static void byHand() {
        try {
            trip("hand");
        } catch (ArithmeticException error) {
            error.addSuppressed(new RuntimeException("also"));
            throw error;
        }
    }

    static void withFinally() {
        try {
            trip("finally");
        } finally {
            try {
                new Door().close();
            } catch (IllegalStateException ignored) {
            }
        }
    }

    static void twice() {
        try {
            throw SHUT;
        } catch (RuntimeException ignored) {
            throw SHUT;
        }
    }

    public static void main(String[] arguments) {
        try { withResource(); } catch (RuntimeException ignored) { }
        try { byHand(); } catch (RuntimeException ignored) { }
        try { withFinally(); } catch (RuntimeException ignored) { }
        try { twice(); } catch (RuntimeException ignored) { }
    }
}
