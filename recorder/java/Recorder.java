package java.backstory;

import java.util.Arrays;
import jdk.internal.vm.annotation.DontInline;
import jdk.internal.vm.annotation.ForceInline;

/**
 * Keeps the shadow of one thread's recorded frames, and reports calls, lines and exits. Any call can overflow the
 * stack, so the depth changes only right after the record that tells of it.
 */
final class Recorder {
    private static final long RETURN = 0;
    private static final long RAISE = 2;

    final Ring ring = new Ring();
    final Writes writes = new Writes();
    int depth;

    private final Variables variables = new Variables(ring, writes);
    private Worker worker;
    private Frame[] frames = new Frame[16];
    /** Stands for the test that the thread last worked for. */
    private Object test;

    private boolean isRunningTest;

    void open(Worker owner) {
        Thread thread = Thread.currentThread();
        String name = thread.getName();
        if (!ring.isOpen()) {
            ring.open(owner.ancestor, thread.getClass().getName().equals("java.lang.VirtualThread"));
        }
        worker = owner;
        test = new Object();
        isRunningTest = false;
        variables.restart();
        ring.sendText(Ring.THREAD_NAME, name.isEmpty() ? "thread #" + owner.number : name);
    }

    void close() {
        abandonConstructors();
        for (; depth > 0; depth--) {
            frames[depth - 1].clear();
        }
        ring.close();
        worker = null;
    }

    boolean isInFrame() {
        return depth > 0;
    }

    Origin here() {
        Frame top = frames[depth - 1];
        return new Origin(ring.serial, depth, top.id, top.site, test);
    }

    /** With no name, the thread works for no test. */
    void turnTo(String name) {
        abandonConstructors();
        ring.sendText(Ring.TEST_NAME, name);
        isRunningTest = !name.isEmpty();
        test = new Object();
        worker.task = null;
        // Each test is kept or dropped by itself.
        variables.restart();
    }

    /** Gives the frame to which the arguments go. It is not on the stack until it begins. */
    @ForceInline
    Frame prepare(int method) {
        while (depth > 0 && frames[depth - 1].hasReturned) {
            pop(frames[depth - 1], RETURN);
        }
        Frame frame = depth < frames.length ? frames[depth] : null;
        if (frame == null) {
            frame = addFrame();
        }
        frame.prepare(method);
        return frame;
    }

    void begin(Frame frame) {
        Frame caller = depth == 0 ? null : frames[depth - 1];
        frame.isDirect = caller != null && caller.hasCalled(frame);
        if (frame.isDirect) {
            caller.expected = 0;
            writes.add(caller.takeWrites());
        } else {
            writes.add(Writes.ANYTHING);
            if (caller != null) {
                // The code in between goes on when this returns.
                caller.missed = 1;
            }
        }
        if (caller == null && worker.task != null && !isRunningTest) {
            takeUp(worker.task);
        }
        variables.sendAll(frame);
        frame.id = ring.tick();
        ring.send(Ring.SITE | frame.method().enterSite, frame.id, depth + 1);
        depth++;
        ring.publish();
    }

    void line(Frame frame, int index) {
        Method.Line line = frame.method().lines[index];
        if (!endLine(frame, null)) {
            return;
        }
        frame.turnTo(line);
        ring.send(Ring.SITE | line.site, ring.tick());
        ring.publish();
    }

    /** A constructor's object can now be read. */
    void born(Frame frame) {
        frame.isInSuper = false;
        if (endLine(frame, null)) {
            ring.send(Ring.SITE | frame.method().lookSite);
        }
    }

    void giveBack(Frame frame, Object object, long bits) {
        if (!endLine(frame, null)) {
            return;
        }
        Method method = frame.method();
        if (method.resultKind == Method.REFERENCE) {
            variables.report(object, method.limits, method.result);
        } else if (method.resultKind != 'V') {
            ring.send(Ring.PLAIN | method.result, bits, method.resultKind);
        }
        pop(frame, RETURN);
    }

    /** An exception comes to one of the method's handlers. */
    @DontInline
    void caught(Frame frame, Object exception) {
        if (arrive(frame, exception)) {
            frame.passing = null;
            ring.publish();
        }
    }

    @DontInline
    void raise(Frame frame, Object exception) {
        if (!arrive(frame, exception)) {
            return;
        }
        leaveBy(frame, exception);
        for (Frame left = frame; left.isDirect && frames[depth - 1].isInSuper; ) {
            left = frames[depth - 1];
            arrive(left, exception);
            leaveBy(left, exception);
        }
    }

    private boolean arrive(Frame frame, Object exception) {
        // The JVM has filled the exception in.
        writes.add(Writes.ANYTHING);
        if (!endLine(frame, exception)) {
            return false;
        }
        if (exception != frame.passing) {
            variables.report(exception, frame.method().limits, frame.method().raised);
        }
        ring.send(Ring.SITE | frame.method().lookSite);
        return true;
    }

    /** Sends what the frame's line has changed so far. False if the frame has ended. */
    @ForceInline
    private boolean endLine(Frame frame, Object exception) {
        if (frame.depth != depth - 1) {
            if (frame.depth >= depth) {
                return false;
            }
            unwindTo(frame.depth + 1, exception);
        }
        writes.add(frame.takeWrites());
        variables.sendChanges(frame);
        return true;
    }

    /** Ends the frames that were left unseen: at the end of the stack, or in a call of {@code super}. */
    @DontInline
    private void unwindTo(int remaining, Object exception) {
        // Code that is not recorded may have thrown another in its place.
        int known = remaining;
        while (exception != null && known < depth && frames[known].isDirect) {
            known++;
        }
        while (depth > remaining) {
            Frame top = frames[depth - 1];
            if (top.hasReturned) {
                pop(top, RETURN);
                continue;
            }
            if (top.depth < known) {
                variables.report(exception, top.method().limits, top.method().raised);
                ring.send(Ring.SITE | top.method().lookSite);
            }
            leaveBy(top, top.depth < known ? exception : null);
        }
    }

    private void abandonConstructors() {
        while (depth > 0 && frames[depth - 1].isInSuper) {
            leaveBy(frames[depth - 1], null);
        }
    }

    private void leaveBy(Frame frame, Object exception) {
        if (exception == null) {
            variables.sendMissing(frame.method().result);
        } else {
            variables.report(exception, frame.method().limits, frame.method().result);
        }
        pop(frame, RAISE);
    }

    @ForceInline
    private void pop(Frame frame, long how) {
        ring.send(Ring.SITE | frame.method().exitSite, ring.tick(), how);
        depth--;
        ring.publish();
        frame.clear();
    }

    private void takeUp(Origin task) {
        if (test != task.test) {
            test = task.test;
            ring.send(Ring.SPAWNED | task.site, task.serial | (long) task.depth << 32, task.frame);
            variables.restart();
        }
        // Decoding may begin at the restart.
        ring.send(Ring.SPAWNED | task.site, task.serial | (long) task.depth << 32, task.frame);
    }

    @DontInline
    private Frame addFrame() {
        if (depth == frames.length) {
            frames = Arrays.copyOf(frames, 2 * depth);
        }
        frames[depth] = new Frame(this, depth);
        return frames[depth];
    }
}
