package lanewise.renderscript;

/** A filter that comes with the run time. Each is a script of Lanewise's own, compiled like any other. */
public abstract class ScriptIntrinsic extends Script {
    private final ScriptC script;

    ScriptIntrinsic(ScriptC script) {
        super(script.rs);
        this.script = script;
        synchronized (Heap.LOCK) {
            // Each launch sets the allocations that it uses, so those of the last need not be kept.
            script.slot().holdsHandles = false;
        }
    }

    @Override
    public void destroy() {
        super.destroy();
        script.destroy();
    }

    static boolean isFloat(Allocation allocation) {
        return allocation.getElement().getDataType() == Element.DataType.FLOAT_32;
    }

    /** Bytes, or with {@code allowsFloats} floats too, in vectors of any size. */
    static Element checkPixel(Element element, boolean allowsFloats) {
        Element.DataType type = element.getDataType();
        if (type != Element.DataType.UNSIGNED_8 && !(allowsFloats && type == Element.DataType.FLOAT_32)) {
            throw new RSIllegalArgumentException("This intrinsic does not take cells of " + element);
        }
        return element;
    }

    static void checkElement(Element given, Element wanted) {
        if (!wanted.isCompatible(given)) {
            throw new RSIllegalArgumentException("This intrinsic takes cells of " + wanted + ", not " + given);
        }
    }

    /** {@code role} is for the message. */
    final Allocation checkUsable(Allocation allocation, String role) {
        validate();
        if (allocation == null) {
            throw new RSInvalidStateException(getClass().getSimpleName() + " has no " + role);
        }
        allocation.validate();
        return allocation;
    }

    static void checkIsFlat(Allocation allocation) {
        if (allocation.shape().length(2) > 1) {
            throw new RSIllegalArgumentException("This intrinsic does not take allocations of three dimensions");
        }
    }

    /** The starts and ends of a launch in which all the allocations have one size. */
    final int[] range(LaunchOptions options, Allocation output, Allocation... inputs) {
        Kernel any = new Kernel(getClass().getSimpleName(), null, new Element[0], new Element[0], false);
        int[] range = rangeOf(options);
        int[] size = Launch.of(any, inputs, output, options).size;
        for (int axis = 0; axis < 3; axis++) {
            range[3 + axis] = range[axis] + size[axis];
        }
        return range;
    }

    /** The same range in a flat view. */
    static LaunchOptions flatRange(int[] range, int step) {
        return new LaunchOptions().setX(range[0] * step, range[3] * step).setY(range[1], range[4]).setZ(range[2], range[5]);
    }

    final KernelID kernelId(String name, int inputCount, Action launch) {
        return new KernelID(this, name, inputCount, true, launch);
    }
}
