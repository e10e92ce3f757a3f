package java.backstory;

import jdk.internal.vm.annotation.DontInline;
import jdk.internal.vm.annotation.Hidden;

/**
 * What rewritten methods call. A null frame is a call that is not recorded. The methods are hidden from stack
 * traces. A call for which the probe has no stack left overflows before its first line, so that none runs unseen;
 * elsewhere the probe's lack of stack or memory costs an event rather than the program's line.
 * Inlined into every method, they would cost the JVM's compilers more time than they take to run.
 */
public final class Probe {
    private Probe() {}

    /** All that most methods need at entry. The arguments come in their order, sorted by kind. */
    @Hidden
    @DontInline
    public static Frame begin(int method, Class<?> owner, Object one, Object two, Object three, long four, long five) {
        Frame frame = enter(method);
        if (frame != null) {
            frame.storeArguments(one, two, three, four, five);
        }
        return begin(frame, owner);
    }

    @Hidden
    @DontInline
    public static Frame enter(int method) {
        try {
            Worker worker = Worker.current();
            if (worker.isMuted) {
                return null;
            }
            Recorder recorder = worker.recorder();
            return recorder.ring.isOpen() ? recorder.prepare(method) : null;
        } catch (StackOverflowError full) {
            throw new StackOverflowError();
        } catch (OutOfMemoryError full) {
            return null;
        }
    }

    /** The arguments have been stored. Gives the frame to go on with. */
    @Hidden
    @DontInline
    public static Frame begin(Frame frame, Class<?> owner) {
        if (frame == null) {
            return null;
        }
        try {
            frame.owner = owner;
            frame.recorder.begin(frame);
            return frame;
        } catch (VirtualMachineError exhausted) {
            boolean hasBegun = frame.recorder.depth > frame.depth;
            if (!hasBegun && exhausted instanceof StackOverflowError) {
                throw new StackOverflowError();
            }
            return hasBegun ? frame : null;
        }
    }

    @Hidden
    @DontInline
    public static void line(Frame frame, int line) {
        try {
            if (frame != null) {
                frame.recorder.line(frame, line);
            }
        } catch (VirtualMachineError exhausted) {
            // What the line changes shows on the one before.
        }
    }

    @Hidden
    @DontInline
    public static void store(Object value, Frame frame, int variable) {
        if (frame != null) {
            frame.stored(variable).object = value;
        }
    }

    @Hidden
    @DontInline
    public static void store(int value, Frame frame, int variable) {
        if (frame != null) {
            frame.stored(variable).bits = value;
        }
    }

    @Hidden
    @DontInline
    public static void store(long value, Frame frame, int variable) {
        if (frame != null) {
            frame.stored(variable).bits = value;
        }
    }

    @Hidden
    @DontInline
    public static void store(float value, Frame frame, int variable) {
        store(Float.floatToRawIntBits(value) & 0xffff_ffffL, frame, variable);
    }

    @Hidden
    @DontInline
    public static void store(double value, Frame frame, int variable) {
        store(Double.doubleToRawLongBits(value), frame, variable);
    }

    /** Unless the recorded method with this signature begins next, the call may have written to anything. */
    @Hidden
    public static void call(Frame frame, int signature) {
        if (frame != null) {
            frame.missed |= frame.expected;
            frame.expected = signature;
        }
    }

    @Hidden
    @DontInline
    public static void call(Object receiver, Frame frame, int signature) {
        if (frame != null) {
            call(frame, signature);
            frame.receiver = Receivers.serial(receiver);
        }
    }

    /** The call only reads, if the collection or iterator is of a plain class. */
    @Hidden
    @DontInline
    public static void look(Object receiver, Frame frame) {
        if (frame != null && !Receivers.isOfPlainClass(receiver)) {
            frame.missed = 1;
        }
    }

    @Hidden
    public static void callSuper(Frame frame) {
        if (frame != null) {
            frame.isInSuper = true;
        }
    }

    @Hidden
    @DontInline
    public static void born(Frame frame) {
        try {
            if (frame != null) {
                frame.recorder.born(frame);
            }
        } catch (VirtualMachineError exhausted) {
            // The object is sent at the line's end.
        }
    }

    @Hidden
    @DontInline
    public static void caught(Object exception, Frame frame) {
        try {
            if (frame != null) {
                frame.recorder.caught(frame, exception);
            }
        } catch (VirtualMachineError exhausted) {
            // The handler's lines still show.
        }
    }

    /** A handler that the compiler made is about to throw its exception again. */
    @Hidden
    public static void passes(Object exception, Frame frame) {
        if (frame != null) {
            frame.passing = exception;
        }
    }

    @Hidden
    @DontInline
    public static void raise(Object exception, Frame frame) {
        try {
            if (frame != null) {
                frame.recorder.raise(frame, exception);
            }
        } catch (VirtualMachineError exhausted) {
            // The next frame that has room ends this one.
        }
    }

    @Hidden
    public static void giveBack(Frame frame) {
        giveBack(frame, null, 0);
    }

    @Hidden
    public static void giveBack(Object value, Frame frame) {
        giveBack(frame, value, 0);
    }

    @Hidden
    public static void giveBack(int value, Frame frame) {
        giveBack(frame, null, value);
    }

    @Hidden
    public static void giveBack(long value, Frame frame) {
        giveBack(frame, null, value);
    }

    @Hidden
    public static void giveBack(float value, Frame frame) {
        giveBack(frame, null, Float.floatToRawIntBits(value) & 0xffff_ffffL);
    }

    @Hidden
    public static void giveBack(double value, Frame frame) {
        giveBack(frame, null, Double.doubleToRawLongBits(value));
    }

    @Hidden
    @DontInline
    private static void giveBack(Frame frame, Object object, long bits) {
        try {
            if (frame != null) {
                frame.recorder.giveBack(frame, object, bits);
            }
        } catch (VirtualMachineError exhausted) {
            frame.hasReturned = true;
        }
    }
}
