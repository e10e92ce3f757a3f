package java.backstory;

import java.nio.charset.Charset;

/** What tests print under Surefire and Gradle, which put their own streams in the place of the process's. */
public final class Captured {
    private Captured() {}

    /** A fork of Surefire's reports to Maven through its real standard output. */
    public static void began() {
        Tests.areStreamsTaken = true;
    }

    public static void out(Object text) {
        text(text, false, true);
    }

    public static void outLine(Object text) {
        text(text, true, true);
    }

    public static void error(Object text) {
        text(text, false, false);
    }

    public static void errorLine(Object text) {
        text(text, true, false);
    }

    public static void text(Object text, boolean endsLine, boolean isOut) {
        if (text instanceof String string) {
            Tests.printed(!isOut, endsLine ? string + "\n" : string);
        }
    }

    public static void bytes(Object buffer, int start, int length, boolean isOut) {
        if (buffer instanceof byte[] bytes && start >= 0 && length >= 0 && length <= bytes.length - start) {
            Tests.printed(!isOut, new String(bytes, start, length, Charset.defaultCharset()));
        }
    }

    public static void forwarded(Object forwarder, Object text) {
        try {
            text(text, false, ((Enum<?>) JUnit.field(forwarder, "dest")).name().equals("StdOut"));
        } catch (InternalError | RuntimeException otherGradle) {
            return;
        }
    }
}
