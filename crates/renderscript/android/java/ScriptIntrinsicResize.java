package lanewise.renderscript;

/** Scales an image to the size of the output, by Catmull-Rom splines through the centres of pixels. Edges repeat. */
public final class ScriptIntrinsicResize extends ScriptIntrinsic {
    private final ScriptC_resize script;
    private Allocation input;

    private ScriptIntrinsicResize(ScriptC_resize script) {
        super(script);
        this.script = script;
    }

    public static ScriptIntrinsicResize create(RenderScript rs) {
        return new ScriptIntrinsicResize(new ScriptC_resize(rs));
    }

    public void setInput(Allocation allocation) {
        checkPixel(checkUsable(allocation, "input").getElement(), true);
        checkIsFlat(allocation);
        input = allocation;
    }

    public void forEach_bicubic(Allocation output) {
        forEach_bicubic(output, null);
    }

    public void forEach_bicubic(Allocation output, LaunchOptions options) {
        synchronized (Heap.LOCK) {
            checkElement(checkUsable(output, "output").getElement(), checkUsable(input, "input").getElement());
            checkIsFlat(output);
            Type from = input.shape();
            Type to = output.shape();
            int[] range = range(options, output);
            int step = Temporaries.step(input);
            int rows = Temporaries.stripRows(step * from.getX(), range[4] - range[1]);
            try (Temporaries temporaries = new Temporaries()) {
                Allocation strip = temporaries.floats(rs, step * from.getX(), rows);
                Allocation target = temporaries.flat(output);
                script.set_source(temporaries.flatInput(input, output));
                script.set_strip(strip);
                script.set_shift(Integer.numberOfTrailingZeros(step));
                script.set_scale(new Float2((float) from.getX() / to.getX(), (float) from.length(1) / to.length(1)));
                for (int first = range[1]; first < range[4]; first += rows) {
                    int end = Math.min(first + rows, range[4]);
                    LaunchOptions filled = new LaunchOptions().setY(0, end - first);
                    LaunchOptions written = flatRange(range, step).setY(first, end);
                    script.set_first_row(first);
                    if (isFloat(output)) {
                        script.forEach_down_floats(strip, filled);
                        script.forEach_across_floats(target, written);
                    } else {
                        script.forEach_down_bytes(strip, filled);
                        script.forEach_across_bytes(target, written);
                    }
                }
            }
        }
    }

    public KernelID getKernelID_bicubic() {
        return kernelId("bicubic", 0, values -> forEach_bicubic((Allocation) values[0]));
    }

    public FieldID getFieldID_Input() {
        return new FieldID(this, 0, values -> setInput((Allocation) values[0]));
    }
}
