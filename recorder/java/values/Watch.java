package java.backstory;

import java.util.Arrays;
import jdk.internal.vm.annotation.DontInline;
import jdk.internal.vm.annotation.ForceInline;

/**
 * Guards on all the fields that one value was read from, so that comparing those tells whether it changed. Only the
 * groups that were written to are compared. Where one plain leaf has replaced another, that leaf alone is sent.
 *
 * <p>References are compared from the last to the first, and then the rest. A collection's array, size and count of
 * modifications thus come after its items, and tell whether another thread has moved those in the meantime.
 */
final class Watch {
    static final long NEVER = Long.MIN_VALUE;

    final int slot;
    final Guards references = new Guards();
    /** Primitives, leaves and failures. */
    final Guards others = new Guards();

    Object root;
    Limits limits;
    long identity;
    long token;
    /** The era in which all guards last held. */
    long era;
    long used;

    /** The holders, and what references are expected to be. */
    Object[] objects = new Object[32];
    private int objectCount;

    Watch(int slot) {
        this.slot = slot;
    }

    void assign(Object value, Limits ofValue, long ofObject) {
        root = value;
        limits = ofValue;
        identity = ofObject;
        era = NEVER;
    }

    void clear() {
        objectCount = 0;
        references.clear();
        others.clear();
    }

    /** Gives the object's index. */
    @ForceInline
    int hold(Object object) {
        if (objectCount == objects.length) {
            growObjects();
        }
        objects[objectCount] = object;
        return objectCount++;
    }

    @DontInline
    private void growObjects() {
        objects = Arrays.copyOf(objects, 2 * objects.length);
    }

    /** Whether the fields that were read from these guards on are still as they were. */
    boolean holdsFrom(int firstReference, int firstOther) {
        if (references.lastChangedReference(firstReference, references.end, objects) >= firstReference) {
            return false;
        }
        for (int guard = firstOther; guard < others.end; guard += Guards.WORDS) {
            if (others.type(guard) < Field.REFERENCE && !others.holdsPrimitive(guard, objects)) {
                return false;
            }
        }
        return true;
    }

    /**
     * Adds a patch for each leaf that has changed. Gives false if patches cannot say all. Those so far must
     * still be sent, since they fill the recorder's slots.
     */
    @ForceInline
    boolean patch(long written, Program program, Leaves leaves) {
        return written == Writes.ANYTHING ? patchAll(program, leaves) : patchGroups(written, program, leaves);
    }

    @DontInline
    private boolean patchAll(Program program, Leaves leaves) {
        int guard = references.end;
        while ((guard = references.lastChangedReference(Guards.FIRST, guard, objects)) >= Guards.FIRST) {
            if (!mendReference(guard, program, leaves)) {
                return false;
            }
        }
        guard = others.end;
        while ((guard = others.lastDoubtfulPrimitive(Guards.FIRST, guard, objects)) >= Guards.FIRST) {
            if (!mendOther(guard, program, leaves)) {
                return false;
            }
        }
        return true;
    }

    @DontInline
    private boolean patchGroups(long written, Program program, Leaves leaves) {
        long left = written & references.groups;
        for (int group = 0; group != Guards.ANY; left &= left - 1) {
            // With no bit left, this is ANY.
            group = Long.numberOfTrailingZeros(left);
            for (int guard = references.chains[group]; guard != 0; guard = references.next(guard)) {
                if (!references.holdsReference(guard, objects) && !mendReference(guard, program, leaves)) {
                    return false;
                }
            }
        }
        left = written & others.groups;
        for (int group = 0; group != Guards.ANY; left &= left - 1) {
            group = Long.numberOfTrailingZeros(left);
            for (int guard = others.chains[group]; guard != 0; guard = others.next(guard)) {
                if (!others.holdsPrimitive(guard, objects) && !mendOther(guard, program, leaves)) {
                    return false;
                }
            }
        }
        return true;
    }

    @DontInline
    private boolean mendReference(int guard, Program program, Leaves leaves) {
        int index = (int) references.expected(guard);
        Object now = Heap.UNSAFE.getReference(objects[references.holder(guard)], (long) references.offset(guard));
        int node = references.node(guard);
        if (node == Guards.NO_NODE || !Layout.isConstant(now) || !Layout.isConstant(objects[index])) {
            return false;
        }
        beginPatch(node, program);
        objects[index] = now;
        leaves.addConstant(objects, index, limits);
        return true;
    }

    @DontInline
    private boolean mendOther(int guard, Program program, Leaves leaves) {
        Object holder = objects[others.holder(guard)];
        int type = others.type(guard);
        if (others.node(guard) == Guards.NO_NODE) {
            return false;
        }
        int before = program.count;
        beginPatch(others.node(guard), program);
        if (type == Guards.LEAF) {
            int start = program.count;
            leaves.add(holder, Layout.of(holder), limits, others.offset(guard));
            long hash = program.hashFrom(start);
            program.count = hash == others.expected(guard) ? before : program.count;
            others.expect(guard, hash);
        } else {
            long bits = Heap.bits(holder, others.offset(guard), type);
            others.expectPrimitive(guard, bits);
            program.primitive(type, type, bits);
        }
        return true;
    }

    private void beginPatch(int node, Program program) {
        if (program.count == 0) {
            program.add(Program.WATCH, slot);
        }
        program.add(Program.PATCH, node);
    }
}
