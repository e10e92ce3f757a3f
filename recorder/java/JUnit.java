package java.backstory;

import java.util.Collection;
import jdk.internal.misc.Unsafe;

/**
 * What the hooks of JUnit 4 and 5 share: how tests begin, end and are skipped.
 *
 * <p>The boot loader cannot link to JUnit, so its objects are read by reflection. A JUnit that
 * differs from what is expected here costs a result, never the run.
 */
abstract class JUnit {
    private static final int LONGEST_NAME = 4000;

    private final String nodeType;

    /** {@code nodeType}: the public type that stands for a test, or for a container of tests. */
    JUnit(String nodeType) {
        this.nodeType = nodeType;
    }

    enum Event { PREPARED, STARTED, FAILED, ASSUMED, SKIPPED, FINISHED }

    /** A test that has begun. */
    static final class Open {
        /** Stands for one execution of a runner. */
        final Object run;
        final Object test;
        final String name;
        /** A fork-join worker that waits in one test may run another meanwhile. */
        final Open interrupted;
        String status = "passed";
        String why = "";

        Open(Object run, Object test, String name, Open interrupted) {
            this.run = run;
            this.test = test;
            this.name = name;
            this.interrupted = interrupted;
        }
    }

    /** The two objects are the hook's arguments. */
    abstract void follow(Event event, Object first, Object second) throws ReflectiveOperationException;

    abstract String name(Object node) throws ReflectiveOperationException;

    /** What is called to read the event leaves no frames, and what it throws goes no further. */
    final void hear(Event event, Object first, Object second) {
        boolean wasMuted = Tests.mute(true);
        try {
            follow(event, first, second);
        } catch (Throwable unexpected) {
            return;
        } finally {
            Tests.mute(wasMuted);
        }
    }

    /** A runner reports nothing of the tests in a container that is skipped. */
    final void skip(Object node, String reason) throws ReflectiveOperationException {
        Object[] children = ((Collection<?>) get(node, nodeType, "getChildren")).toArray();
        if (children.length == 0) {
            judge("skipped", name(node), reason);
        }
        for (Object child : children) {
            skip(child, reason);
        }
    }

    static Open open() {
        return Worker.current().openTest;
    }

    /** Whether a test has started this run, whose tests are then part of that one. */
    static boolean isWithinTest(Object run) {
        Open open = open();
        return open != null && open.run != run;
    }

    static void begin(Object run, Object test, String name) {
        Open open = new Open(run, test, Failures.shortened(name, LONGEST_NAME), open());
        Worker.current().openTest = open;
        Tests.start(open.name);
    }

    static void end(Open open) {
        Tests.verdict(open.status, open.name, open.why);
        Worker.current().openTest = open.interrupted;
        Tests.start(open.interrupted == null ? "" : open.interrupted.name);
    }

    /** The result of what never began as a test, such as a class whose set-up failed. */
    static void judge(String status, String name, String why) {
        Tests.verdict(status, Failures.shortened(name, LONGEST_NAME), why);
    }

    /** Calls a getter that the public type with this name declares. */
    static Object get(Object target, String type, String getter) throws ReflectiveOperationException {
        return Class.forName(type, false, target.getClass().getClassLoader()).getMethod(getter).invoke(target);
    }

    static Object field(Object target, String name) {
        Unsafe unsafe = Unsafe.getUnsafe();
        return unsafe.getReference(target, unsafe.objectFieldOffset(target.getClass(), name));
    }
}
