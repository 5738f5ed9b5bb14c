package lanewise.renderscript;

/** Scales an image to the size of the output, by Catmull-Rom splines through the centres of pixels. Edges repeat. */
public final class ScriptIntrinsicResize extends ScriptIntrinsic {
    private static final int TAPS = 4;
    /** The script finds its rows in floats, and so may be one off. */
    private static final int SLACK_ROWS = 1;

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
            try (Temporaries temporaries = new Temporaries()) {
                script.set_source(temporaries.flatInput(input, output));
                script.set_shift(Integer.numberOfTrailingZeros(step));
                script.set_scale(new Float2((float) from.getX() / to.getX(), (float) from.length(1) / to.length(1)));
                if (isFloat(output) || step == 2 || from.getX() < TAPS) {
                    scaleInFloats(output, range, temporaries);
                } else {
                    scaleInFixedPoint(output, range, temporaries);
                }
            }
        }
    }

    private void scaleInFloats(Allocation output, int[] range, Temporaries temporaries) {
        int step = Temporaries.step(input);
        int width = step * input.shape().getX();
        int rows = Temporaries.stripRows(4L * width, range[4] - range[1]);
        Allocation strip = temporaries.matrix(Element.F32(rs), width, rows);
        Allocation target = temporaries.flat(output);
        script.set_strip(strip);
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

    private void scaleInFixedPoint(Allocation output, int[] range, Temporaries temporaries) {
        int step = Temporaries.step(input);
        int width = output.shape().getX();
        int height = input.shape().length(1);
        double scale = (double) height / output.shape().length(1);
        int stripRows = Temporaries.stripRows(2L * step * width, height);
        int rows = (int) Math.max(1, Math.min(range[4], stripRows / scale));
        int mostSourceRows = (int) Math.min(height, Math.ceil((rows - 1) * scale) + TAPS + 2 * SLACK_ROWS + 1);
        Allocation strip = temporaries.matrix(step == 1 ? Element.I16(rs) : Element.I16_4(rs), width, mostSourceRows);
        Allocation weights = temporaries.matrix(Element.I16_4(rs), width, 1);
        Allocation target = temporaries.flat(output);
        script.set_strip(strip);
        script.set_weights(weights);
        script.set_firsts(temporaries.matrix(Element.U32(rs), width, 1));
        script.forEach_plan_column(weights);
        for (int first = range[1]; first < range[4]; first += rows) {
            int end = Math.min(first + rows, range[4]);
            int top = Math.max(0, firstTap(first, scale) - SLACK_ROWS);
            int bottom = Math.min(height, firstTap(end - 1, scale) + TAPS + SLACK_ROWS);
            LaunchOptions filled = new LaunchOptions().setX(range[0], range[3]).setY(0, bottom - top);
            script.set_first_row(top);
            if (step == 1) {
                script.forEach_across_levels(strip, filled);
            } else {
                script.forEach_across_pixels(strip, filled);
            }
            script.forEach_down_shorts(target, flatRange(range, step).setY(first, end));
        }
    }

    /** The highest row of the source that a row of the output reads. */
    private static int firstTap(int row, double scale) {
        return (int) Math.floor((row + 0.5) * scale - 0.5) - 1;
    }

    public KernelID getKernelID_bicubic() {
        return kernelId("bicubic", 0, values -> forEach_bicubic((Allocation) values[0]));
    }

    public FieldID getFieldID_Input() {
        return new FieldID(this, 0, values -> setInput((Allocation) values[0]));
    }
}
