package java.backstory;

/** What may have been written, as far as one thread can tell. A kind of write is a bit of a mask. */
final class Writes {
    /** The bits are those of {@code recorder/src/jvm/effects.rs}. */
    static final long BUILDERS = 1L << 60;

    static final long STATICS = 1L << 61;
    static final long ARRAYS = 1L << 62;
    /** Only in {@link #ANYTHING}. */
    static final long UNKNOWN = 1L << 63;

    static final long ANYTHING = -1;

    private static final int FIELD_BITS = 60;
    private static final int REMEMBERED = 64;

    /** Moves whenever anything may have been written. */
    long era = 1;

    private long lastUnknown = 1;
    private final long[] log = new long[REMEMBERED];

    /** The bit of the instance fields that have this name. */
    static long field(String name) {
        return 1L << Integer.remainderUnsigned(name.hashCode(), FIELD_BITS);
    }

    void add(long kinds) {
        if (kinds < 0) {
            lastUnknown = ++era;
        } else if (kinds != 0) {
            log[(int) ++era & (REMEMBERED - 1)] = kinds;
        }
    }

    /** The kinds that were written after that era. */
    long since(long then) {
        if (then < lastUnknown || era - then > REMEMBERED) {
            return ANYTHING;
        }
        long kinds = 0;
        for (int at = (int) then, end = (int) era; at != end; ) {
            kinds |= log[++at & (REMEMBERED - 1)];
        }
        return kinds;
    }
}
