package java.backstory;

import jdk.internal.vm.annotation.DontInline;

/**
 * Reads arrays and the JDK's collections in the order of their iterators. Every loop is bounded, since another
 * thread may be relinking what it follows.
 */
final class Contents {
    /** How many links may be passed without showing them. */
    static final int MOST_SKIPPED = 1 << 14;
    private static final int MOST_WRAPPERS = 32;

    private final Walk walk;
    private final Maps maps;
    /** How many more items or entries are wanted, and how many are first to be passed over. */
    int room;
    private int skip;

    Contents(Walk walk) {
        this.walk = walk;
        maps = new Maps(walk, this);
    }

    void read(Object container, Layout layout, int most) {
        int first = walk.nodes();
        boolean isMap = layout.content.form == Shape.MAP;
        room = most;
        skip = 0;
        maps.part = isMap ? Kind.WRAPPER : null;
        long size = items(container, layout, 0);
        int count = (walk.nodes() - first) / (isMap ? 2 : 1);
        if (size != Program.UNKNOWN_LENGTH && count != Math.min(size, most)) {
            throw Unreadable.CHANGING;
        }
        walk.close(layout.content, first, size == count ? Program.WHOLE : size);
    }

    /** Adds the items for which there is room, and gives the number of all. */
    @DontInline
    private long items(Object container, Layout layout, int wrappers) {
        Field[] parts = layout.parts;
        if (!layout.kind.isContainer || wrappers > MOST_WRAPPERS) {
            throw Unreadable.LAYOUT;
        }
        switch (layout.kind) {
            case OBJECTS:
                return ring((Object[]) container, 0, ((Object[]) container).length, Guards.ARRAYS);
            case ARRAY:
                Object[] all = array(container, parts[0]);
                return ring(all, 0, all.length, Guards.ARRAYS);
            case ARRAY_PREFIX:
                // Recorded code can store in an array that it can reach, as a subclass of Vector can.
                int group = parts[0].group == Guards.JDK ? Guards.JDK : Guards.ARRAYS;
                return ring(array(container, parts[0]), 0, (int) walk.measure(container, parts[1]), group);
            case RING:
            case COUNTED_RING:
                Object[] ring = array(container, parts[0]);
                int head = (int) walk.measure(container, parts[1]);
                int end = (int) walk.measure(container, parts[2]);
                int size = layout.kind == Kind.RING ? Math.floorMod(end - head, ring.length) : end;
                return ring(ring, head, size, Guards.JDK);
            case LINKED:
                return linked(container, parts);
            case QUEUE:
                return queue(container, parts);
            case COPIES:
                int copies = Heap.peekInt(container, parts[1]);
                for (int left = copies - skip; left > 0 && room > 0; left--, room--) {
                    walk.add(Heap.peek(container, parts[0]));
                }
                return copies;
            case FIXED:
                for (Field part : parts) {
                    add(Heap.peek(container, part));
                }
                return parts.length;
            case SMALL_LIST:
            case SMALL_SET:
                return small(container, layout);
            case ENUM_SET:
                return enumSet(container, parts);
            case SUBLIST:
                return sublist(container, parts, wrappers);
            case KEYS:
            case VALUES:
            case ENTRIES:
                Field reversed = layout.find("reversed");
                if (reversed != null && walk.measure(container, reversed) != 0) {
                    throw Unreadable.LAYOUT;
                }
                maps.part = layout.kind;
                return inner(container, parts[0], wrappers);
            case WRAPPER:
                return inner(container, parts[0], wrappers);
            default:
                return maps.read(container, layout);
        }
    }

    private long inner(Object wrapper, Field field, int wrappers) {
        Object inner = Heap.present(walk.follow(wrapper, field));
        return items(inner, Layout.of(inner), wrappers + 1);
    }

    Object[] array(Object holder, Field field) {
        return (Object[]) Heap.present(walk.follow(holder, field));
    }

    void add(Object item) {
        if (skip > 0) {
            skip--;
        } else if (room > 0) {
            room--;
            walk.add(item);
        }
    }

    @DontInline
    private long ring(Object[] array, int head, int size, int group) {
        if (size < 0 || size > array.length) {
            throw Unreadable.CHANGING;
        }
        for (int at = skip; at < size && room > 0; at++, room--) {
            walk.add(array, at < array.length - head ? head + at : at - (array.length - head), group);
        }
        return size;
    }

    private long linked(Object list, Field[] parts) {
        if (skip > MOST_SKIPPED) {
            throw Unreadable.LAYOUT;
        }
        long size = walk.measure(list, parts[1]);
        for (Object node = walk.follow(list, parts[0]); node != null && room > 0; node = walk.follow(node, parts[3])) {
            if (skip > 0) {
                skip--;
            } else {
                room--;
                walk.add(node, parts[2]);
            }
        }
        return size;
    }

    /** A node without an item has been taken, and one that leads to itself has left the queue. */
    private long queue(Object queue, Field[] parts) {
        Object node = Heap.present(walk.follow(queue, parts[0]));
        boolean isDeque = parts.length > 3 && parts[3].name.equals("prev");
        int steps = MOST_SKIPPED + room;
        for (Object before = node; isDeque && before != null; before = walk.follow(node, parts[3])) {
            node = before;
            steps = stepsAfter(steps);
        }
        long count = 0;
        for (; node != null; node = walk.follow(node, parts[2]), steps = stepsAfter(steps)) {
            Object item = walk.follow(node, parts[1]);
            if (item != null && room == 0) {
                count = Program.UNKNOWN_LENGTH;
                break;
            } else if (item != null) {
                add(item);
                count++;
            }
        }
        if (parts.length == 3 || isDeque) {
            return count;
        }
        Object counter = walk.follow(queue, parts[3]);
        return walk.measure(counter, Layout.field(counter, "value"));
    }

    static int stepsAfter(int steps) {
        if (steps <= 0) {
            throw Unreadable.CHANGING;
        }
        return steps - 1;
    }

    private long small(Object container, Layout layout) {
        Object first = Heap.peek(container, layout.parts[0]);
        Object second = Heap.peek(container, layout.parts[1]);
        if (second == layout.statics[2]) {
            add(first);
            return 1;
        }
        boolean isReversed = layout.kind == Kind.SMALL_SET && (Boolean) layout.statics[3];
        add(isReversed ? second : first);
        add(isReversed ? first : second);
        return 2;
    }

    private long enumSet(Object set, Field[] parts) {
        Object[] universe = array(set, parts[0]);
        long[] words = parts[1].type == Field.REFERENCE ? (long[]) walk.follow(set, parts[1]) : null;
        long size = 0;
        for (int at = 0; at < (words == null ? 1 : words.length); at++) {
            int offset = Math.toIntExact(Heap.UNSAFE.arrayBaseOffset(long[].class) + 8L * at);
            long word =
                    words == null ? walk.measure(set, parts[1]) : walk.measure(words, offset, Field.LONG, Guards.JDK);
            for (; word != 0; word &= word - 1, size++) {
                add(universe[64 * at + Long.numberOfTrailingZeros(word)]);
            }
        }
        return size;
    }

    private long sublist(Object sublist, Field[] parts, int wrappers) {
        Object root = Heap.present(walk.follow(sublist, parts[0]));
        if (parts.length > 3 && walk.measure(sublist, parts[3]) != walk.measure(root, Layout.field(root, "modCount"))) {
            throw Unreadable.STALE;
        }
        int size = (int) walk.measure(sublist, parts[2]);
        room = Math.min(room, Math.max(0, size - skip));
        skip += Heap.peekInt(sublist, parts[1]);
        items(root, Layout.of(root), wrappers + 1);
        return size;
    }
}
