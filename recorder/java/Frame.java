package java.backstory;

import java.util.Arrays;
import jdk.internal.vm.annotation.ForceInline;
import jdk.internal.vm.annotation.Hidden;

/** The shadow of one call. A thread has one for each depth, and the call keeps it in a local of its own. */
public final class Frame {
    final Recorder recorder;
    final int depth;
    long id;
    /** These three are of its line. Storing a reference in an old object would cost a memory fence. */
    long site;

    long lineWrites;
    boolean usesStatics;
    /** The method's class, if it uses static fields. */
    Class<?> owner;
    /** The signature of the method that it is calling, until that turns out to be recorded. */
    int expected;
    /** That call's {@link Receivers#serial}. */
    int receiver;
    /** Not 0 if an earlier call of the line did not, or if unrecorded code has called back during the line. */
    int missed;
    /** No unrecorded code lies between it and the frame below. */
    boolean isDirect;
    /** It is a constructor in its call of another, which no handler may cover. */
    boolean isInSuper;

    /** It returned with no room on the stack to say so. */
    boolean hasReturned;

    boolean hasStores;
    /** The exception that a {@code finally} or the like is throwing again. */
    Object passing;

    /** What these counters of its thread were when its variables were last looked at. */
    long era;

    int restarts;
    int switches;

    /** The variables that have a value, in the order in which they got it. */
    int[] live = new int[0];

    int liveCount;
    Slot[] slots = new Slot[0];

    private int methodId;
    /** Which of its method's scopes holds all that are live, or -1. */
    private int scope;

    Frame(Recorder recorder, int depth) {
        this.recorder = recorder;
        this.depth = depth;
    }

    @Hidden
    @ForceInline
    Method method() {
        return Plans.method(methodId);
    }

    @ForceInline
    void prepare(int number) {
        Method called = Plans.method(number);
        if (liveCount != 0) {
            clear();
        }
        if (slots.length < called.kinds.length) {
            grow(called.kinds.length);
        }
        methodId = number;
        turnTo(called.prologue);
        expected = 0;
        missed = 0;
        isInSuper = false;
        hasReturned = false;
    }

    @Hidden
    @ForceInline
    void storeArguments(Object first, Object second, Object third, long number, long nextNumber) {
        Method method = method();
        int objects = 0;
        int numbers = 0;
        for (int variable = method.firstArgument; variable < method.argumentsEnd; variable++) {
            if (method.kinds[variable] == Method.REFERENCE) {
                stored(variable).object = objects == 0 ? first : objects == 1 ? second : third;
                objects++;
            } else {
                stored(variable).bits = numbers++ == 0 ? number : nextNumber;
            }
        }
    }

    @Hidden
    @ForceInline
    Slot stored(int variable) {
        Slot slot = live(variable);
        slot.isStored = true;
        hasStores = true;
        return slot;
    }

    @Hidden
    @ForceInline
    Slot live(int variable) {
        Slot slot = slots[variable];
        if (!slot.isLive) {
            slot.isLive = true;
            live[liveCount++] = variable;
            scope = -1;
        }
        return slot;
    }

    /** Whether the call that it announced has led straight to this one, whose arguments are stored. */
    @ForceInline
    boolean hasCalled(Frame callee) {
        Method called = callee.method();
        if (expected != called.signature) {
            return false;
        }
        // A library's class may pass a call on to a recorded object, and then go on.
        return !called.hasReceiver || receiver != 0 && receiver == Receivers.serial(callee.slots[0].object);
    }

    /** What its line may have written so far, if all its calls have ended or led to recorded code. */
    @ForceInline
    long takeWrites() {
        long kinds = (expected | missed) == 0 ? lineWrites : Writes.ANYTHING;
        expected = 0;
        missed = 0;
        return kinds;
    }

    @ForceInline
    void turnTo(Method.Line line) {
        if (scope != line.scopeIndex) {
            narrow(line.scope);
            scope = line.scopeIndex;
        }
        site = line.site;
        lineWrites = line.writes;
        usesStatics = line.usesStatics;
    }

    /** Drops the variables that are out of scope. */
    private void narrow(byte[] isInScope) {
        for (int index = liveCount - 1; index >= 0; index--) {
            if (isInScope[live[index]] == 0) {
                slots[live[index]].clear();
                liveCount--;
                for (int later = index; later < liveCount; later++) {
                    live[later] = live[later + 1];
                }
            }
        }
    }

    void clear() {
        for (; liveCount > 0; liveCount--) {
            slots[live[liveCount - 1]].clear();
        }
        owner = null;
        passing = null;
    }

    private void grow(int count) {
        Slot[] more = Arrays.copyOf(slots, count);
        for (int index = slots.length; index < count; index++) {
            more[index] = new Slot();
        }
        live = new int[count];
        slots = more;
    }
}
