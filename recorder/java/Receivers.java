package java.backstory;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import jdk.internal.vm.annotation.Hidden;

/** What an object's class says of the calls that are made on it. */
final class Receivers {
    /** Looking into these changes nothing, and no other thread is meant to fill them. */
    private static final Set<String> PLAIN = Set.of(("ArrayList ArrayList$Itr ArrayList$SubList ArrayDeque"
            + " ArrayDeque$DeqIterator Arrays$ArrayList Arrays$ArrayItr Collections$EmptyIterator Collections$EmptyList"
            + " Collections$EmptyMap Collections$EmptySet Collections$SingletonList Collections$SingletonSet EnumMap"
            + " HashMap HashMap$EntryIterator HashMap$KeyIterator HashMap$Node HashMap$ValueIterator HashSet"
            + " ImmutableCollections$List12 ImmutableCollections$ListItr ImmutableCollections$ListN"
            + " ImmutableCollections$Map1 ImmutableCollections$MapN ImmutableCollections$Set12"
            + " ImmutableCollections$SetN LinkedHashMap$Entry LinkedHashMap$LinkedEntryIterator"
            + " LinkedHashMap$LinkedKeyIterator LinkedHashMap$LinkedValueIterator LinkedHashSet LinkedList"
            + " LinkedList$ListItr RegularEnumSet TreeMap TreeMap$Entry TreeMap$EntryIterator TreeMap$KeyIterator"
            + " TreeMap$ValueIterator TreeSet").split(" "));
    private static final String PLAIN_PACKAGE = "java.util.";

    private static final Set<String> RECORDED = ConcurrentHashMap.newKeySet();

    private Receivers() {}

    /** Stands for the object's class if that is recorded, and is 0 otherwise. */
    @Hidden
    static int serial(Object receiver) {
        Layout layout = layoutOf(receiver);
        return layout != null && layout.isRecorded ? layout.serial : 0;
    }

    @Hidden
    static boolean isOfPlainClass(Object receiver) {
        Layout layout = layoutOf(receiver);
        return layout != null && layout.isPlain;
    }

    @Hidden
    private static Layout layoutOf(Object receiver) {
        try {
            return receiver == null ? null : Layout.of(receiver);
        } catch (VirtualMachineError | RuntimeException | LinkageError failure) {
            return null;
        }
    }

    static void addRecorded(String className) {
        RECORDED.add(className);
    }

    /** Otherwise it may have methods that do something unseen before or after they call the ones that they override. */
    static boolean isRecorded(Class<?> type) {
        return RECORDED.contains(type.getName());
    }

    /** What a recorded subclass adds is seen when it runs. */
    static boolean isPlain(Class<?> type) {
        while (isRecorded(type)) {
            type = type.getSuperclass();
        }
        String name = type.getName();
        return type == String.class
                || type == StringBuilder.class
                || name.startsWith(PLAIN_PACKAGE) && PLAIN.contains(name.substring(PLAIN_PACKAGE.length()));
    }
}
