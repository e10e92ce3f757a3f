package java.backstory;

/** Writes why a test failed or was skipped. */
final class Failures {
    private static final int LONGEST_MESSAGE = 4000;
    private static final int MOST_CAUSES = 8;
    private static final String[] FRAMEWORKS = {
        "java.", "jdk.", "sun.", "junit.", "org.junit.", "org.opentest4j.", "org.hamcrest.", "org.assertj.",
        "org.mockito.", "kotlin.", "com.google.common.truth.",
    };

    private Failures() {}

    static String shortened(String text, int longest) {
        String plain = text.replace("\0", "\\0");
        return plain.length() > longest ? plain.substring(0, longest) + " .." : plain;
    }

    /** The message, its place and its causes. The runner asks the same of it, for its own report. */
    static String describe(Throwable thrown, String testClass) {
        if (thrown == null) {
            return "";
        }
        StringBuilder text = new StringBuilder(headline(thrown));
        StackTraceElement place = place(thrown.getStackTrace(), testClass);
        if (place != null) {
            String owner = place.getClassName();
            String folder = owner.substring(0, owner.lastIndexOf('.') + 1).replace('.', '/');
            text.append("\nat ").append(folder).append(place.getFileName()).append(':').append(place.getLineNumber());
        }
        Throwable cause = thrown.getCause();
        for (int count = 0; cause != null && count < MOST_CAUSES; count++) {
            text.append("\nCaused by: ").append(headline(cause));
            cause = cause.getCause();
        }
        return text.toString();
    }

    static String message(Throwable thrown) {
        String message = thrown == null ? null : thrown.getMessage();
        return message == null ? "" : shortened(message.strip(), LONGEST_MESSAGE);
    }

    private static String headline(Throwable thrown) {
        String type = thrown.getClass().getName();
        String simple = type.substring(type.lastIndexOf('.') + 1);
        String message = message(thrown);
        return message.isEmpty() ? simple : simple + ": " + message;
    }

    /** The innermost line of the test's class, else of any code but a framework's. */
    private static StackTraceElement place(StackTraceElement[] trace, String testClass) {
        StackTraceElement other = null;
        for (StackTraceElement element : trace) {
            if (element.getFileName() == null || element.getLineNumber() <= 0) {
                continue;
            }
            if (element.getClassName().equals(testClass)) {
                return element;
            }
            if (other == null && !isFramework(element.getClassName())) {
                other = element;
            }
        }
        return other;
    }

    private static boolean isFramework(String className) {
        for (String framework : FRAMEWORKS) {
            if (className.startsWith(framework)) {
                return true;
            }
        }
        return false;
    }
}
