package java.backstory;

import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;

/** An instance field. It holds no class, so it keeps no loader alive. */
final class Field {
    /** The types are numbered by the positions of their descriptors here. */
    static final String DESCRIPTORS = "ZBCSIFJDL";
    static final int BOOLEAN = 0;
    static final int BYTE = 1;
    static final int INT = 4;
    static final int LONG = 6;
    static final int REFERENCE = 8;

    final String name;
    final int type;
    final int offset;
    /** The kind of write that can change it: see {@link Guards}. */
    final int group;
    final boolean isFinal;

    private Field(String name, int type, int offset, int group, boolean isFinal) {
        this.name = name;
        this.type = type;
        this.offset = offset;
        this.group = group;
        this.isFinal = isFinal;
    }

    static int bytes(int type) {
        return 1 << (type >> 1);
    }

    static int typeOf(char descriptor) {
        return descriptor == '[' ? REFERENCE : DESCRIPTORS.indexOf(descriptor);
    }

    static List<Field> declaredBy(Class<?> owner) {
        String[] described = Native.fields(owner);
        List<Field> fields = new ArrayList<>();
        for (int at = 0; at < described.length; at += 3) {
            String name = described[at];
            int modifiers = Integer.parseInt(described[at + 2]);
            if (Modifier.isStatic(modifiers) || isNamedTwice(described, name)) {
                continue;
            }
            int group = Long.numberOfTrailingZeros(Writes.field(name));
            if (Layout.isOfJdk(owner) && isIterator(owner)) {
                // The iterator of a `for` loop may also be in a variable.
                group = Long.numberOfTrailingZeros(Writes.field("cursor"));
            } else if (Layout.isOfJdk(owner)) {
                group = (modifiers & (Modifier.PUBLIC | Modifier.PROTECTED)) == 0 ? Guards.JDK : Guards.ANY;
            }
            int offset = (int) Heap.UNSAFE.objectFieldOffset(owner, name);
            int type = typeOf(described[at + 1].charAt(0));
            fields.add(new Field(name, type, offset, group, Modifier.isFinal(modifiers)));
        }
        return fields;
    }

    private static boolean isIterator(Class<?> owner) {
        String name = owner.getName();
        return name.startsWith("java.util.") && (name.endsWith("Itr") || name.endsWith("Iterator"));
    }

    /** The field that the name means within the class, if any. */
    static Field nearest(Class<?> type, String name) {
        for (Class<?> owner = type; owner != null; owner = owner.getSuperclass()) {
            for (Field field : declaredBy(owner)) {
                if (field.name.equals(name)) {
                    return field;
                }
            }
        }
        return null;
    }

    /** An obfuscator may give fields of two types one name, and the name then finds either. */
    private static boolean isNamedTwice(String[] described, String name) {
        int count = 0;
        for (int at = 0; at < described.length; at += 3) {
            count += name.equals(described[at]) ? 1 : 0;
        }
        return count > 1;
    }

    Field named(String other) {
        return new Field(other, type, offset, group, isFinal);
    }

    int offsetAs(int expected) {
        if (type != expected) {
            throw Unreadable.LAYOUT;
        }
        return offset;
    }

    boolean isOuterReference() {
        return name.startsWith("this$");
    }

    /** Whether a coverage, mocking or proxy library added it. */
    boolean isInjected() {
        return name.startsWith("$jacoco")
                || name.startsWith("$$")
                || name.startsWith("__$")
                || name.startsWith("CGLIB$")
                || name.equals("mockitoInterceptor");
    }
}
