package lanewise.renderscript;

/** Looks red, green and blue up in a cube, between its eight nearest cells. Alpha stays. */
public final class ScriptIntrinsic3DLUT extends ScriptIntrinsic {
    private final ScriptC_lookup script;
    private Allocation cube;

    private ScriptIntrinsic3DLUT(ScriptC_lookup script) {
        super(script);
        this.script = script;
    }

    public static ScriptIntrinsic3DLUT create(RenderScript rs, Element element) {
        checkElement(element, Element.U8_4(rs));
        return new ScriptIntrinsic3DLUT(new ScriptC_lookup(rs));
    }

    public void setLUT(Allocation allocation) {
        checkElement(checkUsable(allocation, "table").getElement(), Element.U8_4(rs));
        if (allocation.shape().getZ() == 0) {
            throw new RSIllegalArgumentException("The table needs three dimensions");
        }
        cube = allocation;
    }

    public void forEach(Allocation input, Allocation output) {
        forEach(input, output, null);
    }

    public void forEach(Allocation input, Allocation output, LaunchOptions options) {
        synchronized (Heap.LOCK) {
            script.set_cube(checkUsable(cube, "table"));
            int[] spans = {cube.shape().length(0) - 1, cube.shape().length(1) - 1, cube.shape().length(2) - 1};
            if (fitsByte(spans[0]) && fitsByte(spans[1]) && fitsByte(spans[2])) {
                script.set_spans(new Short3((short) spans[0], (short) spans[1], (short) spans[2]));
                script.forEach_in_small_cube(input, output, options);
            } else {
                script.forEach_in_cube(input, output, options);
            }
        }
    }

    private static boolean fitsByte(int span) {
        return span >= 1 && span <= 255;
    }

    public KernelID getKernelID() {
        return kernelId("look up", 1, values -> forEach((Allocation) values[0], (Allocation) values[1]));
    }
}
