package lanewise.renderscript;

import java.nio.IntBuffer;
import java.util.Arrays;

/** The allocations and the range of one launch, checked against each other. */
final class Launch {
    /** How many cells run along each axis. */
    final int[] size = new int[3];
    final int[] userData = new int[2];

    private final Slot[] inputs;
    private final Slot output;
    private final int[] start = new int[3];
    private int[] dims;

    /** {@code range} has three starts, then three ends, of which 0 means all. */
    Launch(Kernel kernel, Slot[] inputs, Slot output, int[] range) {
        this.inputs = inputs;
        this.output = output;
        kernel.checkCellSizes(kernel.inputs, inputs);
        kernel.checkCellSizes(kernel.outputs, new Slot[] {output});
        for (Slot input : inputs) {
            takeDims(kernel, input);
        }
        takeDims(kernel, output);
        if (dims == null) {
            dims = Arrays.copyOfRange(range, 3, 6);
            if (dims[0] <= 0) {
                throw new RSIllegalArgumentException(kernel.name + " needs an allocation or a range for x");
            }
        }
        for (int axis = 0; axis < 3; axis++) {
            int length = Math.max(dims[axis], 1);
            int end = range[3 + axis] <= 0 ? length : Math.min(range[3 + axis], length);
            start[axis] = range[3 + axis] == 0 ? 0 : range[axis] < 0 ? length : range[axis];
            size[axis] = Math.max(0, end - start[axis]);
        }
    }

    /** From Java, where it may not be empty. The options, and any allocation that the kernel can do without, may be null. */
    static Launch of(Kernel kernel, Allocation[] inputs, Allocation output, Script.LaunchOptions options) {
        if (inputs.length > Abi.MAX_INPUTS) {
            throw new RSIllegalArgumentException("A launch has at most " + Abi.MAX_INPUTS + " inputs");
        }
        Slot[] slots = new Slot[Math.max(inputs.length, kernel.inputs.length)];
        for (int i = 0; i < inputs.length; i++) {
            slots[i] = inputs[i] == null ? null : inputs[i].slot();
        }
        Launch launch = new Launch(kernel, slots, output == null ? null : output.slot(), Script.rangeOf(options));
        if (launch.cells() == 0) {
            throw new RSIllegalArgumentException(
                    "A range from " + Arrays.toString(launch.start) + " lies outside " + Arrays.toString(launch.dims));
        }
        return launch;
    }

    private void takeDims(Kernel kernel, Slot allocation) {
        if (allocation == null || allocation.fields[Abi.FIELD_ROWS] == 0) {
            return;
        }
        int[] own = {allocation.size(0), allocation.size(1), allocation.size(2)};
        dims = dims == null ? own : dims;
        for (int axis = 0; axis < 3; axis++) {
            if (Math.max(own[axis], 1) != Math.max(dims[axis], 1)) {
                throw new RSRuntimeException("Dimension mismatch: " + kernel.name + " got " + Arrays.toString(dims)
                        + " and " + Arrays.toString(own));
            }
        }
    }

    long cells() {
        return (long) size[0] * size[1] * size[2];
    }

    void writeTo(IntBuffer call) {
        call.put(Abi.CALL_OUTPUT, output == null ? 0 : output.handle);
        for (int i = 0; i < inputs.length; i++) {
            call.put(Abi.CALL_INPUTS + i, inputs[i] == null ? 0 : inputs[i].handle);
        }
        for (int axis = 0; axis < 3; axis++) {
            call.put(Abi.CALL_START + axis, start[axis]).put(Abi.CALL_END + axis, start[axis] + size[axis]);
            call.put(Abi.CALL_DIMS + axis, dims[axis]);
        }
        call.put(Abi.CALL_USER_DATA, userData[0]).put(Abi.CALL_USER_DATA + 1, userData[1]);
    }
}
