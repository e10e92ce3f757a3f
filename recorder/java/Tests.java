package java.backstory;

import java.nio.charset.StandardCharsets;

/** What the hooks in test runners have to tell. None of it throws. */
final class Tests {
    /** What is written to the standard streams is the runner's own protocol. */
    static volatile boolean areStreamsTaken;

    private Tests() {}

    /** This thread, and the threads, tasks and processes that it starts, now work for the test. "" is none. */
    static void start(String name) {
        try {
            Worker.current().recorder().turnTo(name);
        } catch (VirtualMachineError exhausted) {
            // The test runs all the same.
        }
    }

    /** The status is {@code passed}, {@code failed} or {@code skipped}. */
    static void verdict(String status, String name, String why) {
        try {
            Worker.current().recorder().ring.sendText(Ring.VERDICT, status + '\0' + name + '\0' + why);
        } catch (VirtualMachineError exhausted) {
            // The test is left unfinished.
        }
    }

    /** Output that a runner has captured, on the thread that printed it. */
    static void printed(boolean isError, String text) {
        try {
            byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
            Streams.send(isError, bytes, 0, bytes.length);
        } catch (VirtualMachineError exhausted) {
            // Only the copy is lost.
        }
    }

    /** While it is on, what this thread calls leaves no frames. Gives what it was. */
    static boolean mute(boolean isOn) {
        Worker worker = Worker.current();
        boolean was = worker.isMuted;
        worker.isMuted = isOn;
        return was;
    }
}
