package lanewise.renderscript;

import java.util.TimeZone;

/** A script or an intrinsic. */
public abstract class Script extends BaseObj {
    /** The part of an allocation that a launch covers. An end of 0 means all. */
    public static final class LaunchOptions {
        /** Three starts, then three ends. */
        final int[] range = new int[6];

        private LaunchOptions set(int axis, int start, int end) {
            if (start < 0 || end <= start) {
                throw new RSIllegalArgumentException("The range from " + start + " to " + end + " is empty or negative");
            }
            range[axis] = start;
            range[3 + axis] = end;
            return this;
        }

        public LaunchOptions setX(int start, int end) {
            return set(0, start, end);
        }

        public LaunchOptions setY(int start, int end) {
            return set(1, start, end);
        }

        public LaunchOptions setZ(int start, int end) {
            return set(2, start, end);
        }

        public int getXStart() {
            return range[0];
        }

        public int getYStart() {
            return range[1];
        }

        public int getZStart() {
            return range[2];
        }

        public int getXEnd() {
            return range[3];
        }

        public int getYEnd() {
            return range[4];
        }

        public int getZEnd() {
            return range[5];
        }
    }

    /** What a {@link ScriptGroup} does with one of a script's members: the same as its own method does. */
    public interface Action {
        void apply(Object[] values);
    }

    /** Names a kernel in a {@link ScriptGroup}. */
    public static final class KernelID {
        final Script script;
        final String name;
        final int inputCount;
        final boolean hasOutput;
        /** Takes the inputs, then the output. */
        final Action launch;

        KernelID(Script script, String name, int inputCount, boolean hasOutput, Action launch) {
            this.script = script;
            this.name = name;
            this.inputCount = inputCount;
            this.hasOutput = hasOutput;
            this.launch = launch;
        }

        @Override
        public boolean equals(Object other) {
            return other instanceof KernelID && script == ((KernelID) other).script && name.equals(((KernelID) other).name);
        }

        @Override
        public int hashCode() {
            return name.hashCode();
        }
    }

    /** Names an invokable in a {@link ScriptGroup}. */
    public static final class InvokeID {
        final int parameterCount;
        final Action call;

        InvokeID(int parameterCount, Action call) {
            this.parameterCount = parameterCount;
            this.call = call;
        }
    }

    /** Names a variable in a {@link ScriptGroup}. */
    public static final class FieldID {
        final Script script;
        final Action set;

        FieldID(Script script, Action set) {
            this.script = script;
            this.set = set;
        }
    }

    /** What the {@code ScriptField_} classes share. */
    public static class FieldBase {
        protected Element mElement;
        protected Allocation mAllocation;

        protected FieldBase() {}

        protected void init(RenderScript rs, int count) {
            init(rs, count, 0);
        }

        protected void init(RenderScript rs, int count, int usages) {
            mAllocation = Allocation.createSized(rs, mElement, count, Allocation.USAGE_SCRIPT | usages);
        }

        public Element getElement() {
            return mElement;
        }

        public Type getType() {
            return mAllocation.getType();
        }

        public Allocation getAllocation() {
            return mAllocation;
        }
    }

    Script(RenderScript rs) {
        super(rs);
    }

    static int[] rangeOf(LaunchOptions options) {
        return options == null ? new int[6] : options.range.clone();
    }

    /** For {@code rsLocaltime}. */
    public void setTimeZone(String name) {
        synchronized (Heap.LOCK) {
            slot().program.timeZone = TimeZone.getTimeZone(name);
        }
    }
}
