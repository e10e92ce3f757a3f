package java.backstory;

import jdk.internal.misc.Unsafe;
import jdk.internal.vm.annotation.DontInline;

/**
 * Reads objects without calling their methods, which the program may have overridden or mocked.
 *
 * <p>An offset must come from the layout of the holder's own class, and a holder must not be null: Unsafe
 * checks neither.
 */
final class Heap {
    static final Unsafe UNSAFE = Unsafe.getUnsafe();
    static final long OBJECTS = UNSAFE.arrayBaseOffset(Object[].class);
    static final int REFERENCE_BYTES = UNSAFE.arrayIndexScale(Object[].class);
    static final long BYTES = UNSAFE.arrayBaseOffset(byte[].class);

    private Heap() {}

    /** A primitive's bits, without its sign extended. */
    static long bits(Object holder, long offset, int type) {
        if (type >= Field.LONG) {
            return UNSAFE.getLong(holder, offset);
        }
        // One aligned load serves every narrower type.
        long word = UNSAFE.getInt(holder, offset & ~3L) >>> (offset << 3);
        return word & (1L << 8 * Field.bytes(type)) - 1;
    }

    static Object object(Object holder, String name) {
        return peek(holder, Layout.field(holder, name));
    }

    static long number(Object holder, String name) {
        Field field = Layout.field(holder, name);
        if (field.type == Field.REFERENCE) {
            throw Unreadable.LAYOUT;
        }
        int unused = 64 - 8 * Field.bytes(field.type);
        return bits(holder, field.offset, field.type) << unused >> unused;
    }

    /** A static of a class that has been initialised. */
    static Object constant(java.lang.reflect.Field field) {
        Object base = UNSAFE.staticFieldBase(field);
        long offset = UNSAFE.staticFieldOffset(field);
        if (field.getType() == boolean.class) {
            return UNSAFE.getBoolean(base, offset);
        }
        if (field.getType() == long.class) {
            return UNSAFE.getLong(base, offset);
        }
        return field.getType().isPrimitive() ? null : UNSAFE.getReference(base, offset);
    }

    /** Reads a field that cannot change, or whose changes other guards tell of. */
    static Object peek(Object holder, Field field) {
        return UNSAFE.getReference(present(holder), (long) field.offsetAs(Field.REFERENCE));
    }

    static int peekInt(Object holder, Field field) {
        return UNSAFE.getInt(present(holder), (long) field.offsetAs(Field.INT));
    }

    static long peekLong(Object holder, Field field) {
        return UNSAFE.getLong(present(holder), (long) field.offsetAs(Field.LONG));
    }

    static <T> T present(T object) {
        if (object == null) {
            throw Unreadable.UNSET;
        }
        return object;
    }

    /**
     * Spreads objects over a table by where they now are, which unlike an identity hash leaves no trace. The array
     * comes as an Object: where C2 can tell that a number is read from an array of references, it makes a native call.
     */
    @DontInline
    static int scatter(Object array, int index) {
        return (int) (UNSAFE.getInt(array, OBJECTS + (long) index * REFERENCE_BYTES) * 0x9e3779b97f4a7c15L >>> 40);
    }
}
