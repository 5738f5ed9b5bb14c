package lanewise.renderscript;

import android.content.res.Resources;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** What the {@code ScriptC_} classes share. Its protected methods are for those that Lanewise writes. */
public abstract class ScriptC extends Script {
    private final Program program;

    /** For a class from the SDK whose bitcode is a raw resource. */
    protected ScriptC(RenderScript rs, Resources resources, int id) {
        this(rs, "in resource " + id, Bitcode.fingerprint(resources, id));
        startBitcode();
    }

    /** For a class from the SDK that holds its bitcode. */
    protected ScriptC(RenderScript rs, String name, byte[] bitcode32, byte[] bitcode64) {
        this(rs, name, Bitcode.fingerprint(bitcode64));
        startBitcode();
    }

    protected ScriptC(RenderScript rs, String name, long fingerprint) {
        super(rs);
        synchronized (Heap.LOCK) {
            Heap.makeRoom();
            program = new Program(rs, name, fingerprint, this);
            slot();
        }
    }

    private void startBitcode() {
        synchronized (Heap.LOCK) {
            Exports exports = program.exports();
            for (int slot = 0; slot < exports.kernels.size(); slot++) {
                program.kernels.put(slot, exports.kernels.get(slot));
            }
            if (exports.init != null) {
                program.invoke(exports.init, new Packer(0));
            }
        }
    }

    @Override
    Slot makeSlot() {
        return program.state;
    }

    protected final RenderScript context() {
        return rs;
    }

    protected static Element[] cells(Element... elements) {
        return elements;
    }

    protected static Element opaque(RenderScript rs, int bytes) {
        return Element.opaque(rs, bytes);
    }

    protected final void declareKernel(int slot, int entry, String name, Element[] inputs, Element[] outputs, boolean takesPointers) {
        synchronized (Heap.LOCK) {
            program.kernels.put(slot, new Kernel(name, program.entries[entry], inputs, outputs, takesPointers));
        }
    }

    protected final KernelID kernelId(int slot) {
        Kernel kernel = program.kernels.get(slot);
        return new KernelID(this, kernel.name, kernel.inputs.length, kernel.outputs.length > 0, values -> {
            Allocation[] all = Arrays.copyOf(values, kernel.inputs.length + 1, Allocation[].class);
            launch(slot, null, null, all[kernel.inputs.length], Arrays.copyOf(all, kernel.inputs.length));
        });
    }

    protected final InvokeID invokeId(int parameterCount, Action call) {
        return new InvokeID(this, parameterCount, call);
    }

    protected final FieldID fieldId(int slot, Action set) {
        return new FieldID(this, slot, set);
    }

    protected final ByteBuffer initialBytes(int offset, int size) {
        return program.initialBytes(offset, size);
    }

    protected final void setVariable(int offset, Packer value) {
        synchronized (Heap.LOCK) {
            value.copyTo(slot().data, offset);
        }
    }

    protected final void bindPointer(int offset, Allocation allocation) {
        synchronized (Heap.LOCK) {
            program().bind(offset, 8, allocation);
        }
    }

    protected final void call(int entry, Packer arguments) {
        synchronized (Heap.LOCK) {
            program().invoke(program.entries[entry], arguments);
        }
    }

    private Launch prepare(Kernel kernel, LaunchOptions options, Allocation output, Allocation[] inputs) {
        validate();
        kernel.checkTypes(kernel.inputs, inputs);
        kernel.checkTypes(kernel.outputs, new Allocation[] {output});
        return Launch.of(kernel, inputs, output, options);
    }

    protected final void launch(int slot, LaunchOptions options, Packer userData, Allocation output, Allocation... inputs) {
        synchronized (Heap.LOCK) {
            Kernel kernel = program.kernels.get(slot);
            program.forEach(kernel, prepare(kernel, options, output, inputs), userData);
        }
    }

    /**
     * {@code sizes} are those of the accumulator and the result, and the entry after {@code entry} finishes. An input is
     * an allocation, or an array of each cell's components.
     */
    protected final ByteBuffer reduce(int entry, String name, int[] sizes, Element[] cells, LaunchOptions options, Object... inputs) {
        Kernel kernel = new Kernel(name, program.entries[entry], cells, cells(), false);
        Allocation[] allocations = new Allocation[inputs.length];
        synchronized (Heap.LOCK) {
            try {
                for (int i = 0; i < inputs.length; i++) {
                    boolean isArray = inputs[i] != null && inputs[i].getClass().isArray();
                    allocations[i] = isArray ? allocationOf(inputs[i], cells[i]) : (Allocation) inputs[i];
                }
                Launch launch = prepare(kernel, options, null, allocations);
                return program.reduce(new Exports.Reduction(kernel, program.entries[entry + 1], sizes[0], sizes[1]), launch);
            } finally {
                for (int i = 0; i < inputs.length; i++) {
                    if (allocations[i] != null && allocations[i] != inputs[i]) {
                        allocations[i].discard();
                    }
                }
            }
        }
    }

    private Allocation allocationOf(Object array, Element cell) {
        int length = Array.getLength(array);
        if (length == 0 || length % cell.getVectorSize() != 0) {
            throw new RSIllegalArgumentException("An array of " + length + " items is not one or more cells of " + cell);
        }
        Allocation allocation = Allocation.createSized(rs, cell, length / cell.getVectorSize());
        allocation.setAutoPadding(true);
        allocation.copyFrom(array);
        return allocation;
    }
}
