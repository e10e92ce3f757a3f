package java.backstory;

import java.util.Arrays;
import jdk.internal.vm.annotation.DontInline;

/** Reads a value, nearest parts first and up to the limits, into a program and a watch's guards. */
final class Walk {
    /** Nodes that wait to be read. They have their depth in place of a shape, and an index of held objects. */
    private static final int OBJECT = 14;
    /** What an object is apart from its own fields: the items of a subclass of HashMap. */
    private static final int CONTENT = 15;
    /** How many children the root's neighbours still get once the nodes have run out. */
    private static final int FEW = 8;

    final Program program;
    final Leaves leaves;
    private final Contents contents = new Contents(this);
    private final Views views = new Views(this);

    private Watch watch;
    private Limits limits;
    /** The nodes in the order in which they are sent: an instruction, its second word and the parent. */
    private long[] queue = new long[64];
    private long[] wide = new long[64];
    private int[] parents = new int[64];
    private int count;
    /** The items of primitive arrays, which count as nodes but are not in the queue. */
    private int packed;
    private int current;
    private int depth;
    private int lastHolder;

    Walk(Program program) {
        this.program = program;
        leaves = new Leaves(program);
    }

    @DontInline
    void run(Watch into) {
        watch = into;
        limits = into.limits;
        watch.clear();
        count = 0;
        packed = 0;
        current = 0;
        lastHolder = watch.hold(watch.root);
        program.add(Program.WALK, watch.slot);
        push(Program.instruction(OBJECT, 0, lastHolder));
        for (; current < count; current++) {
            long node = queue[current];
            int operation = (int) node & Program.OPERATION;
            if (operation >= OBJECT) {
                depth = (int) node >>> 8;
                read((int) (node >> 32), operation == CONTENT);
            } else {
                program.add(node);
                if (operation == Program.WIDE) {
                    program.add(wide[current]);
                }
            }
        }
    }

    private void read(int index, boolean isContent) {
        Object object = watch.objects[index];
        Layout layout = Layout.of(object);
        if (current == 0 && layout.hasState()) {
            readFields(index, layout.stateOf(object), layout.shown, false);
        } else if (layout.isConstant) {
            leaves.addConstant(watch.objects, index, layout, limits);
        } else if (!isContent && isInsideItself(object)) {
            program.constant(Shape.CYCLE);
        } else if (layout.record != null && !isContent) {
            readFields(index, layout.record, layout.shown, layout.kind != Kind.PLAIN);
        } else if (layout.kind.isLeaf) {
            readLeaf(index, object, layout);
        } else {
            readParts(index, object, layout);
        }
    }

    private boolean isInsideItself(Object object) {
        for (int above = current; above != 0; ) {
            above = parents[above];
            if (watch.objects[(int) (queue[above] >> 32)] == object) {
                return true;
            }
        }
        return false;
    }

    @DontInline
    private void readFields(int index, Shape shape, Field[] fields, boolean hasContent) {
        int first = count;
        int room = room();
        if (hasContent && room > 0) {
            push(Program.instruction(CONTENT, depth, index));
            room--;
        }
        Object object = watch.objects[index];
        for (int at = 0; at < fields.length && at < room; at++) {
            addSlot(object, index, fields[at].offset, fields[at].type, fields[at].group);
        }
        boolean isWhole = count - first == fields.length + (hasContent ? 1 : 0);
        program.begin(Program.PARENT, shape, count - first, isWhole ? Program.WHOLE : Program.UNKNOWN_LENGTH);
    }

    @DontInline
    private void readLeaf(int index, Object object, Layout layout) {
        int room = Math.min(room(), limits.items);
        int start = program.count;
        packed += leaves.add(object, layout, limits, room);
        int group = layout.content.form == Shape.PRIMITIVES ? Guards.ARRAYS : Guards.JDK;
        group = layout.kind == Kind.BUILDER ? Guards.BUILDERS : group;
        // A subclass can assign the protected fields.
        group = layout.kind == Kind.BYTES_WRITTEN && !Layout.isOfJdk(object.getClass()) ? Guards.ANY : group;
        watch.others.add(index, room, Guards.LEAF, group, current, program.hashFrom(start));
    }

    /** What the JDK holds in a form of its own. It is read twice, in case another thread is at work in it. */
    @DontInline
    private void readParts(int index, Object object, Layout layout) {
        int first = count;
        int firstReference = watch.references.end;
        int firstOther = watch.others.end;
        int start = program.count;
        lastHolder = index;
        Unreadable failure = Unreadable.CHANGING;
        try {
            if (layout.kind.isContainer) {
                contents.read(object, layout, Math.min(room(layout.content.form == Shape.MAP), limits.items));
            } else {
                views.read(object, layout);
            }
            if (watch.holdsFrom(firstReference, firstOther)) {
                return;
            }
        } catch (RuntimeException thrown) {
            failure = watch.holdsFrom(firstReference, firstOther) ? Unreadable.of(thrown) : Unreadable.CHANGING;
        }
        count = first;
        program.count = start;
        watch.references.detachFrom(firstReference);
        watch.others.detachFrom(firstOther);
        if (failure == Unreadable.LAYOUT) {
            readFields(index, layout.inside, layout.inherited, false);
            return;
        }
        program.constant(failure.shape);
        if (failure == Unreadable.CHANGING) {
            watch.others.add(index, 0, Guards.FAILURE, Guards.ANY, Guards.NO_NODE, 0);
        }
    }

    /** How many items or entries the current node may have, by the nodes that are left. */
    private int room(boolean isMap) {
        return depth == 0 ? limits.items : isMap ? room() / 2 : room();
    }

    /** How many children the current node may have. */
    int room() {
        int left = limits.nodes - count - packed;
        if (depth >= limits.depth) {
            return 0;
        }
        if (left < FEW && depth <= 1) {
            return Math.max(0, Math.min(FEW, left + limits.nodes / 4));
        }
        return Math.max(0, left);
    }

    /** An Optional or an entry says nothing without what it holds, so it may pass the limits by a little. */
    boolean hasRoomForWrapper() {
        return depth <= limits.depth && count + packed < 2 * limits.nodes;
    }

    int nodes() {
        return count;
    }

    /** Ends the current node, whose children are those from `first` on. */
    void close(Shape shape, int first, long length) {
        program.begin(Program.PARENT, shape, count - first, length);
    }

    private void push(long node) {
        if (count == queue.length) {
            grow();
        }
        parents[count] = current;
        queue[count++] = node;
    }

    @DontInline
    private void grow() {
        queue = Arrays.copyOf(queue, 2 * count);
        wide = Arrays.copyOf(wide, 2 * count);
        parents = Arrays.copyOf(parents, 2 * count);
    }

    /** Adds a child that the guards so far account for. */
    @DontInline
    void add(Object child) {
        pushObject(child, watch.hold(child));
    }

    private void pushObject(Object child, int index) {
        push(child == null ? Program.NULL : Program.instruction(OBJECT, depth + 1, index));
    }

    void addConstant(Shape shape) {
        push(Program.instruction(Program.SMALL, program.use(shape), 0));
    }

    void addBits(int shape, int type, long bits) {
        if (type < Field.LONG) {
            push(Program.instruction(Program.SMALL, shape, bits));
        } else {
            push(Program.instruction(Program.WIDE, shape, 0));
            wide[count - 1] = bits;
        }
    }

    /** Adds what the field holds as a child, with a guard that can patch it. */
    void add(Object holder, Field field) {
        addSlot(holder, indexOf(holder), field.offset, field.type, field.group);
    }

    void add(Object[] array, int position, int group) {
        addSlot(array, indexOf(array), offsetOf(array, position), Field.REFERENCE, group);
    }

    @DontInline
    private void addSlot(Object holder, int index, int offset, int type, int group) {
        if (type == Field.REFERENCE) {
            Object child = Heap.UNSAFE.getReference(holder, (long) offset);
            int held = watch.hold(child);
            watch.references.add(index, offset, type, group, count, held);
            pushObject(child, held);
        } else {
            long bits = Heap.bits(holder, offset, type);
            watch.others.addPrimitive(index, offset, type, group, count, bits);
            addBits(type, type, bits);
        }
    }

    /** Reads a reference on which the value's structure depends. */
    Object follow(Object holder, Field field) {
        return follow(holder, field.offsetAs(Field.REFERENCE), field.group);
    }

    Object follow(Object[] array, int position) {
        return follow(array, offsetOf(array, position), Guards.JDK);
    }

    @DontInline
    private Object follow(Object holder, int offset, int group) {
        int index = indexOf(holder);
        Object found = Heap.UNSAFE.getReference(holder, (long) offset);
        watch.references.add(index, offset, Field.REFERENCE, group, Guards.NO_NODE, watch.hold(found));
        return found;
    }

    /** Reads a number on which the value's structure depends. */
    long measure(Object holder, Field field) {
        if (field.type == Field.REFERENCE) {
            throw Unreadable.LAYOUT;
        }
        long bits = measure(holder, field.offset, field.type, field.group);
        return field.type == Field.INT ? (int) bits : bits;
    }

    @DontInline
    long measure(Object holder, int offset, int type, int group) {
        int index = indexOf(holder);
        long bits = Heap.bits(holder, offset, type);
        watch.others.addPrimitive(index, offset, type, group, Guards.NO_NODE, bits);
        return bits;
    }

    private int indexOf(Object holder) {
        if (watch.objects[lastHolder] != Heap.present(holder)) {
            lastHolder = watch.hold(holder);
        }
        return lastHolder;
    }

    private static int offsetOf(Object[] array, int position) {
        if (position < 0 || position >= array.length) {
            throw Unreadable.CHANGING;
        }
        return Math.toIntExact(Heap.OBJECTS + (long) position * Heap.REFERENCE_BYTES);
    }
}
