package lanewise.renderscript;

import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** What the {@code ScriptC_} classes share. Its protected methods are for them alone. */
public abstract class ScriptC extends Script {
    private final Program program;

    protected ScriptC(RenderScript rs, String name, long fingerprint) {
        super(rs);
        synchronized (Heap.LOCK) {
            Heap.makeRoom();
            program = new Program(rs, name, fingerprint, this);
            slot();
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
        return new Element.Builder(rs).add(Element.U8(rs), "#", bytes).create();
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
        return new InvokeID(parameterCount, call);
    }

    protected final FieldID fieldId(Action set) {
        return new FieldID(this, set);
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
        Packer pointer = new Packer(8);
        pointer.putObject(4, allocation);
        setVariable(offset, pointer);
    }

    protected final void call(int entry, Packer arguments) {
        synchronized (Heap.LOCK) {
            validate();
            try {
                program.invoke(program.entries[entry], arguments);
            } catch (RSRuntimeException error) {
                rs.report(error);
            }
        }
    }

    private Launch prepare(Kernel kernel, LaunchOptions options, Allocation output, Allocation[] inputs) {
        validate();
        kernel.checkTypes(kernel.inputs, inputs);
        kernel.checkTypes(kernel.outputs, new Allocation[] {output});
        Slot[] slots = new Slot[inputs.length];
        for (int i = 0; i < inputs.length; i++) {
            slots[i] = inputs[i].slot();
        }
        return new Launch(kernel, slots, output == null ? null : output.slot(), rangeOf(options)).withCells();
    }

    protected final void launch(int slot, LaunchOptions options, Packer userData, Allocation output, Allocation... inputs) {
        synchronized (Heap.LOCK) {
            Kernel kernel = program.kernels.get(slot);
            Launch launch = prepare(kernel, options, output, inputs);
            Slot held = userData == null ? null : Heap.allocate(Slot.fieldsOfBytes(userData.bytes.capacity()), null);
            try {
                if (held != null) {
                    userData.copyTo(held.data, 0);
                    launch.userData[1] = held.handle;
                }
                program.forEach(kernel, launch);
            } finally {
                if (held != null) {
                    Heap.free(held);
                }
            }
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
                return program.reduce(kernel, program.entries[entry + 1], sizes[0], sizes[1], launch);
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
