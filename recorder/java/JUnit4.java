package java.backstory;

/** Follows JUnit 4, whose runners all report through one class. JUnit 3's tests come this way too. */
public final class JUnit4 extends JUnit {
    private static final String DESCRIPTION = "org.junit.runner.Description";
    private static final String FAILURE = "org.junit.runner.notification.Failure";
    private static final JUnit HOOKS = new JUnit4();

    private JUnit4() {
        super(DESCRIPTION);
    }

    public static void started(Object notifier, Object description) {
        HOOKS.hear(Event.STARTED, notifier, description);
    }

    public static void failed(Object notifier, Object failure) {
        HOOKS.hear(Event.FAILED, notifier, failure);
    }

    public static void assumed(Object notifier, Object failure) {
        HOOKS.hear(Event.ASSUMED, notifier, failure);
    }

    public static void ignored(Object notifier, Object description) {
        HOOKS.hear(Event.SKIPPED, notifier, description);
    }

    public static void finished(Object notifier, Object description) {
        HOOKS.hear(Event.FINISHED, notifier, description);
    }

    @Override
    void follow(Event event, Object notifier, Object subject) throws ReflectiveOperationException {
        if (isWithinTest(notifier)) {
            return;
        }
        boolean hasThrown = event == Event.FAILED || event == Event.ASSUMED;
        Object description = hasThrown ? get(subject, FAILURE, "getDescription") : subject;
        Throwable thrown = hasThrown ? (Throwable) get(subject, FAILURE, "getException") : null;
        Open open = open();
        boolean isOpen = open != null && open.test.equals(description);
        if (event == Event.STARTED) {
            begin(notifier, description, name(description));
        } else if (event == Event.FINISHED) {
            if (isOpen) {
                end(open);
            }
        } else if (event == Event.FAILED) {
            String why = Failures.describe(thrown, (String) get(description, DESCRIPTION, "getClassName"));
            if (isOpen) {
                // A test and its tear-down may both fail.
                open.why = open.status.equals("failed") ? open.why + "\n" + why : why;
                open.status = "failed";
            } else {
                judge("failed", name(description), why);
            }
        } else if (!isOpen) {
            skip(description, Failures.message(thrown));
        } else if (!open.status.equals("failed")) {
            open.status = "skipped";
            open.why = Failures.message(thrown);
        }
    }

    @Override
    String name(Object description) throws ReflectiveOperationException {
        String owner = (String) get(description, DESCRIPTION, "getClassName");
        String method = (String) get(description, DESCRIPTION, "getMethodName");
        return method == null ? owner : owner + "." + method;
    }
}
