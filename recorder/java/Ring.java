package java.backstory;

import java.nio.charset.StandardCharsets;
import jdk.internal.misc.Unsafe;
import jdk.internal.vm.annotation.DontInline;
import jdk.internal.vm.annotation.ForceInline;

/**
 * A thread's end of its ring, in the format of {@code recorder/src/session/wire/events.rs}. The head moves only
 * after a record is whole, since any call here can overflow the stack.
 */
final class Ring {
    static final long RESTART = 1;
    static final long SITE = 2;
    static final long PLAIN = 3;
    static final long ABSENT = 5;
    static final long SPAWNED = 13;

    static final int STDOUT = 0;
    static final int STDERR = 1;
    static final int TEST_NAME = 3;
    static final int VERDICT = 4;
    static final int THREAD_NAME = 5;

    private static final long SNAPSHOT_PART = 6;
    private static final long PRINTED = 12;
    private static final long COMPOSED = 14;

    private static final int WORDS = 1 << 16;
    private static final int MAX_PAYLOAD_WORDS = 1 << 12;
    private static final int MAX_TEXT_BYTES = (MAX_PAYLOAD_WORDS - 2) * 8;
    private static final int FIRST_WAITING_WORDS = 1 << 8;
    private static final int MAX_BLOCK = 256;
    private static final int INDEX_SHIFT = 20;
    private static final int LENGTH_SHIFT = 44;

    // Offsets in the native probe's description of a ring, and in the ring's header.
    private static final int HEADER_AT = 8;
    private static final int WORDS_AT = 16;
    private static final int HEAD_AT = 24;
    private static final int LIMIT_AT = 32;
    private static final int SERIAL_AT = 144;

    private static final Unsafe UNSAFE = Unsafe.getUnsafe();
    /** Where events go when nobody reads them. */
    private static final long NOWHERE = UNSAFE.allocateMemory(8L * WORDS);

    /** Words written so far. */
    long head;

    /** Until it has a ring, that of the thread which led to it. */
    int serial;

    private long description;
    private long limit;
    private long words = NOWHERE;
    private long published = NOWHERE;
    private long steps;
    private long lastStep;
    private long lastReserved;
    private int block = 1;
    /** With no ring to spare, {@code words} is memory of this process, until the thread ends or writes much. */
    private boolean isWaiting;

    /** The part of a record's head that names a site or a variable. */
    static long subject(int plan, int index) {
        return (long) plan << 4 | (long) index << INDEX_SHIFT;
    }

    static long following(long subject, int distance) {
        return subject + ((long) distance << INDEX_SHIFT);
    }

    /** A program may have far more virtual threads than there are rings. */
    void open(int ancestor, boolean isVirtual) {
        steps = Native.steps();
        serial = ancestor;
        head = 0;
        limit = 0;
        if (isVirtual && Native.isCrowded()) {
            words = UNSAFE.allocateMemory(8L * FIRST_WAITING_WORDS);
            limit = FIRST_WAITING_WORDS;
            Native.countUnheard(1);
            isWaiting = true;
        } else {
            takeRing();
        }
    }

    private void takeRing() {
        description = Native.openRing(serial);
        isWaiting = false;
        limit = 0;
        words = NOWHERE;
        if (description != 0) {
            published = UNSAFE.getLong(description + HEADER_AT);
            words = UNSAFE.getLong(description + WORDS_AT);
            serial = UNSAFE.getInt(published + SERIAL_AT);
        }
    }

    /** A new ring is empty, so all that waits fits. */
    private void stopWaiting() {
        long waiting = words;
        takeRing();
        UNSAFE.copyMemory(waiting, words, 8 * head);
        publish();
        UNSAFE.freeMemory(waiting);
        Native.countUnheard(-1);
    }

    boolean isOpen() {
        return description != 0 || isWaiting;
    }

    void close() {
        if (isWaiting) {
            stopWaiting();
        }
        long closing = description;
        description = 0;
        words = NOWHERE;
        published = NOWHERE;
        if (closing != 0) {
            Native.closeRing(closing);
        }
    }

    /**
     * Takes the next number in the run's one order. Numbers are reserved in blocks, which spares most atomic
     * additions. A block is given up once anybody has reserved a later one, so an effect still follows its cause.
     */
    @ForceInline
    long tick() {
        if (lastStep == lastReserved || UNSAFE.getLongVolatile(null, steps) != lastReserved) {
            reserveSteps(lastStep == lastReserved ? Math.min(2 * block, MAX_BLOCK) : 1);
        }
        return ++lastStep;
    }

    @DontInline
    private void reserveSteps(int count) {
        long before = UNSAFE.getAndAddLong(null, steps, count);
        block = before == lastReserved ? count : 1;
        lastStep = before;
        lastReserved = before + count;
    }

    /** Lets the recorder see all that was written. */
    @ForceInline
    void publish() {
        UNSAFE.putLongRelease(null, published, head);
    }

    void send(long what) {
        begin(what, 0);
        head += 1;
    }

    @ForceInline
    void send(long what, long word) {
        UNSAFE.putLong(begin(what, 1), word);
        head += 2;
    }

    @ForceInline
    void send(long what, long first, long second) {
        long payload = begin(what, 2);
        UNSAFE.putLong(payload, first);
        UNSAFE.putLong(payload + 8, second);
        head += 3;
    }

    /** Sends the instructions that make a variable's value, and last its identity. */
    void sendValue(long variable, long[] value, int count) {
        for (int done = 0; done < count; ) {
            int part = Math.min(count - done, MAX_PAYLOAD_WORDS);
            long payload = begin(variable | (done + part < count ? SNAPSHOT_PART : COMPOSED), part);
            for (int index = 0; index < part; index++) {
                UNSAFE.putLong(payload + 8L * index, value[done + index]);
            }
            head += part + 1;
            done += part;
        }
    }

    /** Sends as much of a text as one record holds. */
    void sendText(int channel, String text) {
        // A process that this thread has started was dated by the counter, and belongs to the test before.
        reserveSteps(1);
        byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
        sendPart(channel, bytes, 0, Math.min(bytes.length, MAX_TEXT_BYTES));
    }

    void sendOutput(int channel, byte[] bytes, int start, int count) {
        for (int done = 0; done < count; done += MAX_TEXT_BYTES) {
            sendPart(channel, bytes, start + done, Math.min(count - done, MAX_TEXT_BYTES));
        }
    }

    private void sendPart(int channel, byte[] bytes, int start, int count) {
        int length = 2 + (count + 7) / 8;
        long payload = begin(PRINTED | subject(0, channel), length);
        UNSAFE.putLong(payload, tick());
        UNSAFE.putLong(payload + 8, count);
        for (int index = 0; index < count; index++) {
            UNSAFE.putByte(payload + 16 + index, bytes[start + index]);
        }
        head += length + 1;
        publish();
    }

    /** Writes a record's head, and gives the address of its payload. */
    @ForceInline
    private long begin(long what, int length) {
        if (head + length >= limit) {
            makeRoom(length + 1);
        }
        long address = words + 8 * (head & (WORDS - 1));
        UNSAFE.putLong(address, what | (long) length << LENGTH_SHIFT);
        return address + 8;
    }

    @DontInline
    private void makeRoom(int count) {
        if (isWaiting && head + count < WORDS / 4) {
            words = UNSAFE.reallocateMemory(words, 16 * (head + count));
            limit = 2 * (head + count);
            return;
        }
        if (isWaiting) {
            stopWaiting();
        }
        if (description != 0) {
            UNSAFE.putLong(description + HEAD_AT, head);
            if (Native.makeRoom(description, count)) {
                long padded = UNSAFE.getLong(description + HEAD_AT);
                limit = UNSAFE.getLong(description + LIMIT_AT);
                head = padded;
                return;
            }
            close();
        }
        head = 0;
        limit = WORDS;
    }
}
