package lanewise.renderscript;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.TimeZone;

/** A script or an intrinsic. The methods that take a slot are those that the SDK's {@code ScriptC_} classes call. */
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
    public static final class KernelID extends BaseObj {
        final Script script;
        final String name;
        final int inputCount;
        final boolean hasOutput;
        /** Takes the inputs, then the output. */
        final Action launch;

        KernelID(Script script, String name, int inputCount, boolean hasOutput, Action launch) {
            super(script.rs);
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
    public static final class InvokeID extends BaseObj {
        final int parameterCount;
        final Action call;

        InvokeID(Script script, int parameterCount, Action call) {
            super(script.rs);
            this.parameterCount = parameterCount;
            this.call = call;
        }
    }

    /** Names a variable in a {@link ScriptGroup}. */
    public static final class FieldID extends BaseObj {
        final Script script;
        final int slot;
        final Action set;

        FieldID(Script script, int slot, Action set) {
            super(script.rs);
            this.script = script;
            this.slot = slot;
            this.set = set;
        }

        @Override
        public boolean equals(Object other) {
            return other instanceof FieldID && script == ((FieldID) other).script && slot == ((FieldID) other).slot;
        }

        @Override
        public int hashCode() {
            return slot;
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

        /** Does nothing, as on Android. */
        public void updateAllocation() {}
    }

    /** A matrix of 4 x 4. */
    private static final int LARGEST_VALUE_BYTES = 64;

    Script(RenderScript rs) {
        super(rs);
    }

    static int[] rangeOf(LaunchOptions options) {
        return options == null ? new int[6] : options.range.clone();
    }

    /** For {@code rsLocaltime}. */
    public void setTimeZone(String name) {
        synchronized (Heap.LOCK) {
            program().timeZone = TimeZone.getTimeZone(name);
        }
    }

    /** Valid only while {@link Heap#LOCK} is held. */
    final Program program() {
        return slot().program;
    }

    private Exports exports() {
        synchronized (Heap.LOCK) {
            return program().exports();
        }
    }

    private Exports.Field variable(int slot) {
        return Exports.at(exports().variables, slot, "variable");
    }

    protected KernelID createKernelID(int slot, int signature, Element input, Element output) {
        Kernel kernel = Exports.at(exports().kernels, slot, "kernel");
        int count = kernel.inputs.length;
        return new KernelID(this, kernel.name, count, kernel.outputs.length > 0, values ->
                forEach(slot, Arrays.copyOf(values, count, Allocation[].class), (Allocation) values[count], null));
    }

    protected InvokeID createInvokeID(int slot) {
        Exports.Invokable invokable = Exports.at(exports().invokables, slot, "invokable");
        return new InvokeID(this, invokable.parameters.size(), values -> {
            FieldPacker arguments = new FieldPacker(invokable.argumentBytes() + LARGEST_VALUE_BYTES);
            for (int i = 0; i < values.length; i++) {
                arguments.reset(invokable.parameters.get(i).offset);
                arguments.add(values[i]);
            }
            invoke(slot, arguments);
        });
    }

    protected FieldID createFieldID(int slot, Element element) {
        return new FieldID(this, slot, values -> setValue(slot, values[0]));
    }

    protected void invoke(int slot) {
        invoke(slot, null);
    }

    protected void invoke(int slot, FieldPacker arguments) {
        Exports.Invokable invokable = Exports.at(exports().invokables, slot, "invokable");
        synchronized (Heap.LOCK) {
            program().invoke(invokable.entry, arguments == null ? new Packer(0) : arguments.packed(invokable.argumentBytes()));
        }
    }

    protected void forEach(int slot, Allocation input, Allocation output, FieldPacker userData) {
        forEach(slot, input, output, userData, null);
    }

    protected void forEach(int slot, Allocation input, Allocation output, FieldPacker userData, LaunchOptions options) {
        forEach(slot, new Allocation[] {input}, output, userData, options);
    }

    protected void forEach(int slot, Allocation[] inputs, Allocation output, FieldPacker userData) {
        forEach(slot, inputs, output, userData, null);
    }

    protected void forEach(int slot, Allocation[] inputs, Allocation output, FieldPacker userData, LaunchOptions options) {
        Kernel kernel = Exports.at(exports().kernels, slot, "kernel");
        synchronized (Heap.LOCK) {
            Launch launch = Launch.of(kernel, inputs == null ? new Allocation[0] : inputs, output, options);
            program().forEach(kernel, launch, userData == null ? null : userData.packed(userData.getData().length));
        }
    }

    protected void reduce(int slot, Allocation[] inputs, Allocation output, LaunchOptions options) {
        Exports.Reduction reduction = Exports.at(exports().reductions, slot, "reduction");
        if (inputs == null || output == null || Box.whole(output).runBytes < reduction.resultBytes) {
            throw new RSIllegalArgumentException("A reduction needs inputs, and an output of " + reduction.resultBytes + " bytes");
        }
        synchronized (Heap.LOCK) {
            ByteBuffer result = program().reduce(reduction, Launch.of(reduction.accumulate, inputs, null, options));
            Box.whole(output).run(0).put(result.array());
        }
    }

    public void bindAllocation(Allocation allocation, int slot) {
        Exports.Field pointer = variable(slot);
        if (pointer.bytes != 4 && pointer.bytes != 8) {
            throw new RSIllegalArgumentException("The variable in slot " + slot + " is no pointer");
        }
        synchronized (Heap.LOCK) {
            program().bind(pointer.offset, pointer.bytes, allocation);
        }
    }

    private void setValue(int slot, Object value) {
        FieldPacker packer = new FieldPacker(LARGEST_VALUE_BYTES);
        packer.add(value);
        setVar(slot, packer);
    }

    // @variables by slot

    public void setVar(int slot, BaseObj object) {
        setValue(slot, object);
    }

    /** Takes no more bytes than the variable has. */
    public void setVar(int slot, FieldPacker value) {
        Exports.Field variable = variable(slot);
        synchronized (Heap.LOCK) {
            value.packed(Math.min(variable.bytes, value.getData().length)).copyTo(slot().data, variable.offset);
        }
    }

    public void setVar(int slot, FieldPacker value, Element element, int[] dimensions) {
        setVar(slot, value);
    }

    /** Fills the packer from its start. */
    public void getVarV(int slot, FieldPacker value) {
        Exports.Field variable = variable(slot);
        int length = Math.min(variable.bytes, value.getData().length);
        synchronized (Heap.LOCK) {
            slot().data.part(variable.offset, length).get(value.getData(), 0, length);
        }
    }

    private ByteBuffer bytesOf(int slot) {
        FieldPacker value = new FieldPacker(8);
        getVarV(slot, value);
        return ByteBuffer.wrap(value.getData()).order(ByteOrder.LITTLE_ENDIAN);
    }
}
