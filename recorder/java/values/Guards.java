package java.backstory;

import java.util.Arrays;
import jdk.internal.vm.annotation.DontInline;
import jdk.internal.vm.annotation.ForceInline;

/**
 * Places in objects, and what each held when it was read. A holder is an index into its watch's objects.
 *
 * <p>One table has only references, or none, so that the loop which compares it need not branch on a type. Guards
 * are also chained in groups, one for each bit of {@link Writes}.
 */
final class Guards {
    /** The private fields of the JDK's classes, and the arrays that they keep to themselves. */
    static final int JDK = Long.numberOfTrailingZeros(Writes.UNKNOWN);
    static final int ARRAYS = Long.numberOfTrailingZeros(Writes.ARRAYS);
    static final int BUILDERS = Long.numberOfTrailingZeros(Writes.BUILDERS);
    /** What recorded code and the JDK can both write to. */
    static final int ANY = 64;
    /** For a guard whose failure changes more than one node. */
    static final int NO_NODE = -1;

    /** Types beyond those of {@link Field}: a leaf that changes in place, and what could not be read. */
    static final int LEAF = 9;
    static final int FAILURE = 10;

    /** A guard is the position of its first word. None is 0, which ends a chain. */
    static final int WORDS = 4;
    static final int FIRST = WORDS;

    /** The holder and the offset, or for a LEAF how many items it was given room for. */
    private static final int PLACE = 0;
    /** An index of the objects, a primitive's bits where they lie in their word, or a leaf's hash. */
    private static final int EXPECTED = 1;
    /** The bits of its word that a primitive has. */
    private static final int MASK = 2;
    /** The node, the type and the next guard of the chain. */
    private static final int LINKS = 3;

    /** Where the next guard will be. */
    int end;
    /** The groups that have a chain, apart from ANY. */
    long groups;
    final int[] chains = new int[ANY + 1];

    private long[] words = new long[16 * WORDS];

    void clear() {
        end = FIRST;
        for (; groups != 0; groups &= groups - 1) {
            chains[Long.numberOfTrailingZeros(groups)] = 0;
        }
        chains[ANY] = 0;
    }

    /** For a reference, a leaf or a failure. */
    @ForceInline
    int add(int holder, int offset, int type, int group, int node, long expected) {
        int guard = end;
        if (guard + WORDS > words.length) {
            grow();
        }
        long[] table = words;
        table[guard + LINKS] = (long) (node << 4 | type) << 32 | chains[group];
        table[guard + PLACE] = (long) holder << 32 | offset;
        table[guard + EXPECTED] = expected;
        table[guard + MASK] = 0;
        chains[group] = guard;
        groups |= group == ANY ? 0 : 1L << group;
        end = guard + WORDS;
        return guard;
    }

    @ForceInline
    void addPrimitive(int holder, int offset, int type, int group, int node, long bits) {
        int guard = add(holder, offset, type, group, node, bits << (offset << 3));
        words[guard + MASK] = -1L >>> 64 - 8 * Field.bytes(type) << (offset << 3);
    }

    @DontInline
    private void grow() {
        words = Arrays.copyOf(words, 2 * words.length);
    }

    int holder(int guard) {
        return (int) (words[guard + PLACE] >> 32);
    }

    int offset(int guard) {
        return (int) words[guard + PLACE];
    }

    int type(int guard) {
        return (int) (words[guard + LINKS] >> 32) & 15;
    }

    int node(int guard) {
        return (int) (words[guard + LINKS] >> 36);
    }

    int next(int guard) {
        return (int) words[guard + LINKS];
    }

    long expected(int guard) {
        return words[guard + EXPECTED];
    }

    void expect(int guard, long value) {
        words[guard + EXPECTED] = value;
    }

    void expectPrimitive(int guard, long bits) {
        expect(guard, bits << (offset(guard) << 3));
    }

    /** The nodes of the guards from this one on have been taken back. */
    void detachFrom(int first) {
        for (int guard = first; guard < end; guard += WORDS) {
            words[guard + LINKS] |= (long) NO_NODE << 36;
        }
    }

    @ForceInline
    boolean holdsReference(int guard, Object[] objects) {
        long place = words[guard + PLACE];
        Object found = Heap.UNSAFE.getReference(objects[(int) (place >> 32)], (long) (int) place);
        return found == objects[(int) words[guard + EXPECTED]];
    }

    /** False for a leaf or a failure, which comparing a word cannot vouch for. */
    @ForceInline
    boolean holdsPrimitive(int guard, Object[] objects) {
        long place = words[guard + PLACE];
        long mask = words[guard + MASK];
        return mask != 0
                && (Heap.UNSAFE.getLong(objects[(int) (place >> 32)], (int) place & ~7L) & mask)
                        == words[guard + EXPECTED];
    }

    /** The last guard between these that does not hold, or one before `first`. */
    @DontInline
    int lastChangedReference(int first, int before, Object[] objects) {
        int guard = before - WORDS;
        while (guard >= first && holdsReference(guard, objects)) {
            guard -= WORDS;
        }
        return guard;
    }

    @DontInline
    int lastDoubtfulPrimitive(int first, int before, Object[] objects) {
        int guard = before - WORDS;
        while (guard >= first && holdsPrimitive(guard, objects)) {
            guard -= WORDS;
        }
        return guard;
    }
}
