package java.backstory;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import jdk.internal.vm.annotation.Hidden;

/** The recorder's description of each rewritten class: {@code recorder/src/session/wire/jvm.rs}. */
final class Plans {
    private static final int METHOD_BITS = 16;
    private static final Method[][] BY_NUMBER = new Method[1 << 16][];

    /** Moves whenever a recorded class is loaded. */
    static volatile int loaded;

    private static Limits usual;
    private static Limits focused;

    private Plans() {}

    @Hidden
    static Method method(int id) {
        return BY_NUMBER[id >>> METHOD_BITS][id & ((1 << METHOD_BITS) - 1)];
    }

    /** The native probe calls this once, first. */
    static void setLimits(byte[] message) {
        ByteBuffer in = ByteBuffer.wrap(message).order(ByteOrder.LITTLE_ENDIAN);
        usual = new Limits(in.getInt(), in.getInt(), in.getInt(), in.getInt());
        focused = new Limits(in.getInt(), in.getInt(), in.getInt(), in.getInt());
    }

    /** The native probe calls this before the class is defined. */
    static void add(byte[] message) {
        ByteBuffer in = ByteBuffer.wrap(message).order(ByteOrder.LITTLE_ENDIAN);
        int number = in.getInt();
        Receivers.addRecorded(text(in));
        if (BY_NUMBER[number] == null) {
            Method[] methods = new Method[in.getInt()];
            for (int index = 0; index < methods.length; index++) {
                methods[index] = new Method(number, in.getInt() == 0 ? usual : focused, in);
            }
            BY_NUMBER[number] = methods;
        }
        loaded++;
    }

    static byte[] bytes(ByteBuffer in) {
        byte[] bytes = new byte[in.getInt()];
        in.get(bytes);
        return bytes;
    }

    static String text(ByteBuffer in) {
        return new String(bytes(in), StandardCharsets.UTF_8);
    }
}
