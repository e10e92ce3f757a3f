package java.backstory;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import jdk.internal.vm.annotation.DontInline;

/** How the objects of one class are read. Working it out loads and initialises none of the program's classes. */
final class Layout extends WeakReference<Class<?>> {
    private static final AtomicInteger MADE = new AtomicInteger();
    private static final ClassLoader PLATFORM = ClassLoader.getPlatformClassLoader();
    private static final Field[] NO_FIELDS = {};

    private static final ClassValue<Layout> KNOWN = new ClassValue<>() {
        @Override
        protected Layout computeValue(Class<?> type) {
            return new Layout(type);
        }
    };
    /** In front of KNOWN, which takes several times as long. Threads share it, and may overwrite each other. */
    private static final Layout[] RECENT = new Layout[1 << 12];
    private static final Layout STRING = KNOWN.get(String.class);

    final int serial = MADE.incrementAndGet();
    final String typeName;
    final String label;
    final Kind kind;
    /** It is one leaf, which never changes. */
    final boolean isConstant;
    /** These two are {@link Receivers}' answers. */
    final boolean isRecorded;

    final boolean isPlain;

    /** Set if it reads as fields: those in `shown`, after its content unless the kind is PLAIN. */
    final Shape record;
    final Field[] shown;
    /** The shape of what its kind reads. */
    final Shape content;
    /** The fields and statics that the catalogue names for it, each at its position there. */
    final Field[] parts;
    final Object[] statics;
    /** For a view, the way to each child. */
    final String[][] paths;
    /** The JDK's fields, which stand in for content that cannot be read. */
    final Shape inside;
    final Field[] inherited;
    /** For a kind whose fields come and go. Threads may race to fill it, with equal shapes. */
    final Shape[] variants = new Shape[8];

    /** Set for an enum with a field that can change: by a constant's name, the shape of its fields. */
    private final Map<String, Shape> states;
    private final Map<String, Field> byName = new HashMap<>();

    static Layout of(Object object) {
        if (object instanceof String) {
            return STRING;
        }
        Class<?> type = object.getClass();
        int slot = System.identityHashCode(type) & RECENT.length - 1;
        Layout recent = RECENT[slot];
        return recent != null && recent.get() == type ? recent : lookUp(type, slot);
    }

    @DontInline
    private static Layout lookUp(Class<?> type, int slot) {
        Layout layout = KNOWN.get(type);
        RECENT[slot] = layout;
        return layout;
    }

    static boolean isConstant(Object object) {
        return object == null || of(object).isConstant;
    }

    static boolean isOfJdk(Class<?> type) {
        ClassLoader loader = type.getClassLoader();
        return loader == null || loader == PLATFORM;
    }

    /** Where a subclass of the program's hides one of the JDK's fields, this is the JDK's. */
    static Field field(Object holder, String name) {
        Field field = of(Heap.present(holder)).byName.get(name);
        if (field == null) {
            throw Unreadable.LAYOUT;
        }
        return field;
    }

    Field find(String name) {
        return byName.get(name);
    }

    /** Whether it is an enum that shows its fields where it is all of a value, and its name elsewhere. */
    boolean hasState() {
        return states != null;
    }

    Shape stateOf(Object constant) {
        String name = String.valueOf((String) Heap.peek(constant, parts[0]));
        if (!states.containsKey(name)) {
            states.put(name, new Shape(Shape.RECORD, typeName, name, names(List.of(shown), false)));
        }
        return states.get(name);
    }

    private Layout(Class<?> type) {
        super(type);
        Class<?> named = type.getSuperclass() != null && type.getSuperclass().isEnum() ? type.getSuperclass() : type;
        typeName = typeName(named);
        label = label(typeName);
        isRecorded = Receivers.isRecorded(type);
        isPlain = Receivers.isPlain(type);

        Class<?> base = type;
        while (base != null && Catalogue.row(base) == null) {
            base = base.getSuperclass();
        }
        Catalogue.Row row = base == null ? null : Catalogue.row(base);
        List<Field> ofJdk = new ArrayList<>();
        List<Field> own = new ArrayList<>();
        boolean isOpaque = collect(type, base, ofJdk, own);

        int partCount = row == null ? 0 : row.fields.length;
        parts = new Field[partCount];
        statics = new Object[partCount];
        paths = new String[partCount][];
        Kind found = row != null && resolve(row, base) ? row.kind : Kind.PLAIN;
        if (type.isArray()) {
            found = type.getComponentType().isPrimitive() ? Kind.PRIMITIVES : Kind.OBJECTS;
        } else if (found == Kind.PLAIN && isOpaque) {
            found = own.isEmpty() ? Kind.OPAQUE : Kind.PLAIN;
        } else if (found == Kind.PLAIN) {
            own.addAll(0, ofJdk);
        }
        kind = found;
        content = content(type, row);
        inherited = ofJdk.toArray(NO_FIELDS);
        inside = new Shape(Shape.RECORD, typeName, label, names(ofJdk, false));

        if (kind == Kind.BUFFER) {
            own.addAll(List.of(parts[3], parts[4]));
        }
        // An anonymous collection is known by its items.
        if (kind != Kind.PLAIN && own.size() == 1 && own.get(0).isOuterReference()) {
            own.clear();
        }
        shown = own.toArray(NO_FIELDS);
        boolean canChange = false;
        for (Field field : shown) {
            canChange |= !field.isFinal;
        }
        states = kind == Kind.ENUM && canChange ? new ConcurrentHashMap<>() : null;
        boolean isRecord = kind == Kind.PLAIN || kind != Kind.THROWABLE && kind != Kind.ENUM && !own.isEmpty();
        record = isRecord ? new Shape(Shape.RECORD, typeName, label, names(own, kind != Kind.PLAIN)) : null;
        isConstant = kind.isConstant && !isRecord;
    }

    /** Lists the fields under the names that they show by, a superclass's first. Gives whether one is opaque. */
    private boolean collect(Class<?> type, Class<?> base, List<Field> ofJdk, List<Field> own) {
        List<String> taken = new ArrayList<>();
        List<Field> outer = new ArrayList<>();
        Map<String, Field> below = new HashMap<>();
        boolean isOpaque = false;
        boolean isBelowBase = true;
        for (Class<?> owner = type; owner != null; owner = owner.getSuperclass()) {
            isOpaque |= Catalogue.isOpaque(owner);
            isBelowBase &= owner != base;
            boolean isOwn = isBelowBase && (!isOfJdk(owner) || base == Throwable.class);
            List<Field> declared = new ArrayList<>();
            for (Field field : Field.declaredBy(owner)) {
                if (!isBelowBase || isOfJdk(owner)) {
                    (isBelowBase ? below : byName).putIfAbsent(field.name, field);
                }
                boolean isNoise = field.isInjected() || Catalogue.isBookkeeping(owner);
                if (isNoise || field.isOuterReference() && taken.contains(field.name)) {
                    continue;
                }
                String name = field.name.startsWith("val$") ? field.name.substring(4) : field.name;
                name = taken.contains(name) ? label(typeName(owner)) + "$" + name : name;
                taken.add(name);
                (isOwn && field.isOuterReference() ? outer : declared).add(field.named(name));
            }
            (isOwn ? own : ofJdk).addAll(0, declared);
        }
        own.addAll(outer);
        for (Field field : below.values()) {
            byName.putIfAbsent(field.name, field);
        }
        return isOpaque;
    }

    private boolean resolve(Catalogue.Row row, Class<?> base) {
        for (int at = 0; at < row.fields.length; at++) {
            String wanted = row.fields[at];
            int dot = wanted.indexOf('.');
            if (row.kind == Kind.VIEW) {
                paths[at] = wanted.substring(wanted.indexOf('=') + 1).split("\\.");
                parts[at] = byName.get(paths[at][0]);
            } else if (dot < 0) {
                parts[at] = byName.get(wanted);
            } else {
                resolveElsewhere(at, base.getPackageName() + "." + wanted.substring(0, dot), wanted.substring(dot + 1));
            }
            if (parts[at] == null && statics[at] == null) {
                return false;
            }
        }
        return true;
    }

    private void resolveElsewhere(int at, String className, String name) {
        try {
            // An empty collection has made no node yet, and the JVM lists only a linked class's fields.
            Class<?> owner = Class.forName(className, true, null);
            if (Character.isUpperCase(name.charAt(0))) {
                statics[at] = Heap.constant(owner.getDeclaredField(name));
            } else {
                parts[at] = Field.nearest(owner, name);
            }
        } catch (ReflectiveOperationException | SecurityException absent) {
            parts[at] = null;
        }
    }

    private Shape content(Class<?> type, Catalogue.Row row) {
        switch (kind) {
            case PLAIN:
                return null;
            case OPAQUE:
                return new Shape(Shape.CONSTANT, typeName, label + "{..}");
            case STRING:
                return Shape.OF_STRING;
            case OBJECTS:
                return new Shape(Shape.LIST, typeName, "");
            case PRIMITIVES:
                return new Shape(Shape.PRIMITIVES, typeName, type.getName().substring(1));
            case BUFFER:
                return new Shape(Shape.PRIMITIVES, typeName, Leaves.itemsOfBuffer(type));
            case BYTES_WRITTEN:
                return new Shape(Shape.PRIMITIVES, typeName, "B");
            case OPTIONAL:
                return new Shape(Shape.TUPLE, typeName, label);
            case VIEW:
                String[] names = new String[row.fields.length];
                for (int at = 0; at < names.length; at++) {
                    names[at] = row.fields[at].substring(0, row.fields[at].indexOf('='));
                }
                if (row.form == Shape.SHARED) {
                    return new Shape(Shape.SHARED, typeName, "");
                }
                return new Shape(Shape.RECORD, typeName, names[0].equals("key") ? "" : label, names);
            default:
                return new Shape(row.form, typeName, "");
        }
    }

    private static String[] names(List<Field> fields, boolean hasContent) {
        List<String> names = new ArrayList<>(hasContent ? List.of("") : List.of());
        for (Field field : fields) {
            names.add(field.name);
        }
        return names.toArray(new String[0]);
    }

    /** Without the parts of a generated name that differ from run to run. */
    private static String typeName(Class<?> type) {
        if (type.isArray()) {
            return typeName(type.getComponentType()) + "[]";
        }
        String name = type.getName();
        for (String mark : new String[] {"$$Lambda", "$MockitoMock"}) {
            int at = name.indexOf(mark);
            name = at < 0 ? name : name.substring(0, at + mark.length());
        }
        return name.indexOf('/') < 0 ? name : name.substring(0, name.indexOf('/'));
    }

    /** Class.getSimpleName would load the enclosing class. An anonymous or generated class keeps its owner. */
    private static String label(String typeName) {
        String name = typeName.substring(typeName.lastIndexOf('.') + 1);
        int start = name.lastIndexOf('$') + 1;
        if (start <= 1 || name.endsWith("$$Lambda") || name.endsWith("$MockitoMock")) {
            return name;
        }
        while (start < name.length() && name.charAt(start) >= '0' && name.charAt(start) <= '9') {
            start++;
        }
        return start == name.length() ? name : name.substring(start);
    }
}
