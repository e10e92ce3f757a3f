package java.backstory;

import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Follows the JUnit Platform, whichever engine it runs. The vintage engine is left to {@link JUnit4}. */
public final class JUnit5 extends JUnit {
    private static final String DESCRIPTOR = "org.junit.platform.engine.TestDescriptor";
    private static final String RESULT = "org.junit.platform.engine.TestExecutionResult";
    private static final String ID = "org.junit.platform.engine.UniqueId";
    private static final String METHOD_SOURCE = "org.junit.platform.engine.support.descriptor.MethodSource";
    private static final String CLASS_SOURCE = "org.junit.platform.engine.support.descriptor.ClassSource";

    /** The ids of the engines that a launcher is running. One that runs by itself reports no results. */
    private static final Set<String> LAUNCHED = ConcurrentHashMap.newKeySet();
    private static final JUnit HOOKS = new JUnit5();

    private JUnit5() {
        super(DESCRIPTOR);
    }

    /** Jupiter makes the test's instance here, before it says that the test has started. */
    public static void prepared(Object task) {
        HOOKS.hear(Event.PREPARED, task, null);
    }

    public static void started(Object descriptor) {
        HOOKS.hear(Event.STARTED, descriptor, null);
    }

    public static void skipped(Object descriptor, Object reason) {
        HOOKS.hear(Event.SKIPPED, descriptor, reason);
    }

    public static void finished(Object descriptor, Object result) {
        HOOKS.hear(Event.FINISHED, descriptor, result);
    }

    @Override
    void follow(Event event, Object subject, Object detail) throws ReflectiveOperationException {
        Object descriptor = event == Event.PREPARED ? field(subject, "testDescriptor") : subject;
        Object run = root(descriptor);
        Open open = open();
        if (open != null && open.test == descriptor) {
            close(event, open, detail);
        } else if (!isWithinTest(run) && !id(descriptor).contains("[engine:junit-vintage]")) {
            note(event, run, descriptor, detail);
        }
    }

    private static void close(Event event, Open open, Object detail) throws ReflectiveOperationException {
        if (event == Event.SKIPPED) {
            open.status = "skipped";
            open.why = reason(detail);
            end(open);
        } else if (event == Event.FINISHED) {
            try {
                open.status = status(detail);
                open.why = why(detail, open.test);
            } finally {
                end(open);
            }
        }
    }

    /** An event of a container, or of a test that has not begun. */
    private void note(Event event, Object run, Object descriptor, Object detail) throws ReflectiveOperationException {
        if (event == Event.SKIPPED) {
            skip(descriptor, reason(detail));
        } else if (event == Event.FINISHED) {
            String status = status(detail);
            if (status.equals("failed")) {
                judge(status, name(descriptor), why(detail, descriptor));
            } else if (status.equals("skipped")) {
                skip(descriptor, why(detail, descriptor));
            }
        } else if (descriptor == run) {
            if (event == Event.STARTED) {
                LAUNCHED.add(id(run));
            }
        } else if (isTest(descriptor) && LAUNCHED.contains(id(run))) {
            begin(run, descriptor, name(descriptor));
        }
    }

    private static String reason(Object given) {
        return given instanceof String text ? Failures.shortened(text, 1000) : "";
    }

    private static String status(Object result) throws ReflectiveOperationException {
        String status = ((Enum<?>) get(result, RESULT, "getStatus")).name();
        return status.equals("SUCCESSFUL") ? "passed" : status.equals("ABORTED") ? "skipped" : "failed";
    }

    private static String why(Object result, Object descriptor) throws ReflectiveOperationException {
        Throwable thrown = (Throwable) ((Optional<?>) get(result, RESULT, "getThrowable")).orElse(null);
        if (!status(result).equals("failed")) {
            return Failures.message(thrown);
        }
        Object source = source(declared(descriptor));
        return Failures.describe(thrown, source == null ? "" : part(source, "getClassName"));
    }

    /** {@code shop.CartTest.total}, then {@code [2]} for each invocation or dynamic test on the way to it. */
    @Override
    String name(Object descriptor) throws ReflectiveOperationException {
        Object declared = declared(descriptor);
        Object source = source(declared);
        StringBuilder name = new StringBuilder();
        for (Object node = descriptor; node != declared && parent(node) != null; node = parent(node)) {
            // Another engine's tests, such as Cucumber's or Kotest's, have names and no numbers.
            if (!id(node).contains("[engine:junit-jupiter]")) {
                name.insert(0, get(node, DESCRIPTOR, "getDisplayName")).insert(0, '.');
            }
        }
        if (source == null) {
            return name.isEmpty() ? (String) get(descriptor, DESCRIPTOR, "getDisplayName") : name.substring(1);
        }
        if (source.getClass().getName().equals(METHOD_SOURCE)) {
            name.insert(0, part(source, "getMethodName")).insert(0, '.');
        }
        name.insert(0, part(source, "getClassName"));
        Object id = get(descriptor, DESCRIPTOR, "getUniqueId");
        for (Object segment : (List<?>) get(id, ID, "getSegments")) {
            String value = part(segment, "getValue");
            if (value.startsWith("#")) {
                name.append('[').append(value, 1, value.length()).append(']');
            }
        }
        return name.toString();
    }

    /** The outermost descriptor around this one that is a method, else the innermost that is a class. */
    private static Object declared(Object descriptor) throws ReflectiveOperationException {
        Object found = null;
        for (Object node = descriptor; node != null; node = parent(node)) {
            Object source = source(node);
            String kind = source == null ? "" : source.getClass().getName();
            if (kind.equals(METHOD_SOURCE) || kind.equals(CLASS_SOURCE) && isClassAbove(found)) {
                found = node;
            }
        }
        return found;
    }

    /** Kotest gives each test its class as a source, so a class takes the place of a test that is no method. */
    private static boolean isClassAbove(Object found) throws ReflectiveOperationException {
        return found == null
                || source(found).getClass().getName().equals(CLASS_SOURCE)
                        && !id(found).contains("[engine:junit-jupiter]");
    }

    private static String part(Object target, String getter) throws ReflectiveOperationException {
        return (String) get(target, target.getClass().getName(), getter);
    }

    private static Object source(Object descriptor) throws ReflectiveOperationException {
        return descriptor == null ? null : ((Optional<?>) get(descriptor, DESCRIPTOR, "getSource")).orElse(null);
    }

    private static Object parent(Object descriptor) throws ReflectiveOperationException {
        return ((Optional<?>) get(descriptor, DESCRIPTOR, "getParent")).orElse(null);
    }

    private static Object root(Object descriptor) throws ReflectiveOperationException {
        Object parent = parent(descriptor);
        return parent == null ? descriptor : root(parent);
    }

    private static String id(Object descriptor) throws ReflectiveOperationException {
        return get(descriptor, DESCRIPTOR, "getUniqueId").toString();
    }

    private static boolean isTest(Object descriptor) throws ReflectiveOperationException {
        return (Boolean) get(descriptor, DESCRIPTOR, "isTest");
    }
}
