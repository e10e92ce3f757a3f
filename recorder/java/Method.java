package java.backstory;

import java.nio.ByteBuffer;

/** A recorded method. Its sites and variables are numbered as in {@code recorder/src/session/wire/jvm.rs}. */
final class Method {
    static final byte REFERENCE = 'L';

    final Limits limits;
    /** What a caller announces when it means this method. */
    final int signature;
    /** It is the first variable. */
    final boolean hasReceiver;

    final long enterSite;
    final long exitSite;
    final long lookSite;
    final long result;
    final long raised;
    final long firstVariable;
    /** The first letter of the result's descriptor, and of each variable's. */
    final byte resultKind;

    final byte[] kinds;
    /** The variables that are passed at entry. */
    final int firstArgument;

    final int argumentsEnd;
    final StaticField[] statics;
    /** The code before the first line. */
    final Line prologue;

    final Line[] lines;

    /** The code from one probe to the next. */
    static final class Line {
        final long site;
        /** A mask of {@link Writes}. */
        final long writes;
        /** Not 0 for each variable that is in scope. */
        final byte[] scope;

        final int scopeIndex;
        final boolean usesStatics;

        Line(long site, byte[][] scopes, ByteBuffer in) {
            this.site = site;
            writes = in.getLong();
            scopeIndex = in.getInt();
            scope = scopes[scopeIndex];
            usesStatics = in.getInt() != 0;
        }
    }

    Method(int plan, Limits limits, ByteBuffer in) {
        this.limits = limits;
        signature = in.getInt();
        hasReceiver = in.getInt() != 0;
        enterSite = Ring.subject(plan, in.getInt());
        exitSite = Ring.following(enterSite, 1);
        lookSite = Ring.following(enterSite, 2);
        result = Ring.subject(plan, in.getInt());
        raised = Ring.following(result, 1);
        firstVariable = Ring.following(result, 2);
        resultKind = (byte) in.getInt();
        kinds = Plans.bytes(in);
        firstArgument = in.getInt();
        argumentsEnd = in.getInt();
        statics = new StaticField[in.getInt()];
        for (int index = 0; index < statics.length; index++) {
            int variable = in.getInt();
            statics[index] = new StaticField(variable, kinds[variable], Plans.text(in), Plans.text(in));
        }
        byte[][] scopes = new byte[in.getInt()][];
        for (int index = 0; index < scopes.length; index++) {
            scopes[index] = Plans.bytes(in);
        }
        prologue = new Line(enterSite, scopes, in);
        lines = new Line[in.getInt()];
        for (int index = 0; index < lines.length; index++) {
            lines[index] = new Line(Ring.following(lookSite, 1 + index), scopes, in);
        }
    }
}
