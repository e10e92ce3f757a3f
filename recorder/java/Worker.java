package java.backstory;

import java.util.concurrent.ConcurrentLinkedQueue;
import jdk.internal.misc.Unsafe;

/** What is known of a thread, platform or virtual. A {@code ThreadLocal} would show, and pools erase them. */
final class Worker extends WeakTable.Entry {
    private static final int MAX_SPARE = 16;
    private static final Unsafe UNSAFE = Unsafe.getUnsafe();
    /** A subclass can override {@code getId}. */
    private static final long ID = UNSAFE.objectFieldOffset(Thread.class, "tid");

    private static final WeakTable ALL = new WeakTable(12);
    /** Those of threads that have ended. Their tables are slow to make. */
    private static final ConcurrentLinkedQueue<Recorder> SPARE = new ConcurrentLinkedQueue<>();

    /** The ring of the nearest recorded thread that led to this one, or 0. */
    int ancestor;
    /** Where the task that it is running was handed over, if that is known. */
    Origin task;
    /** From its first event to its end. */
    Recorder recorder;

    /** The test that a runner has begun on it. */
    JUnit.Open openTest;
    boolean isMuted;

    static {
        // Links the queue's variable handles now, and not at the end of a full stack.
        SPARE.offer(new Recorder());
        SPARE.poll();
    }

    private Worker(Thread thread, long id) {
        super(thread, id);
    }

    static Worker current() {
        return of(Thread.currentThread());
    }

    static Worker find(Thread thread) {
        return (Worker) ALL.find(UNSAFE.getLong(thread, ID));
    }

    static Worker of(Thread thread) {
        Worker worker = find(thread);
        if (worker == null) {
            worker = new Worker(thread, UNSAFE.getLong(thread, ID));
            ALL.add(worker);
        }
        return worker;
    }

    /** Only its own thread may ask. */
    Recorder recorder() {
        if (recorder == null) {
            Recorder spare = SPARE.poll();
            Recorder taken = spare == null ? new Recorder() : spare;
            taken.open(this);
            recorder = taken;
        }
        return recorder;
    }

    /** The ring to which a thread that this one starts goes back. */
    int lineage() {
        if (task != null && (recorder == null || !recorder.isInFrame())) {
            return task.serial;
        }
        return recorder == null ? ancestor : recorder.ring.serial;
    }

    void end() {
        Recorder ended = recorder;
        recorder = null;
        task = null;
        if (ended != null) {
            ended.close();
            if (SPARE.size() < MAX_SPARE) {
                SPARE.offer(ended);
            }
        }
    }
}
