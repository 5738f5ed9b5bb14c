package lanewise.renderscript;

/** Blurs and convolutions: an image goes through a strip of floats with margins, some rows at a time. */
abstract class WindowFilter extends ScriptIntrinsic {
    final ScriptC_window script;
    Allocation input;

    private final Element element;
    private final float[] weights = new float[ScriptC_window.const_MAX_TAPS];
    private int tapsX;
    private int tapsY;

    WindowFilter(ScriptC_window script, Element element) {
        super(script);
        this.script = script;
        this.element = element;
    }

    /** The window's weights, row after row. */
    final void setWindow(float[] numbers, int width, int height) {
        validate();
        Packer.checkLength(numbers.length, width * height);
        synchronized (Heap.LOCK) {
            System.arraycopy(numbers, 0, weights, 0, width * height);
            tapsX = width;
            tapsY = height;
            script.set_weights(weights);
            script.set_taps(new Int2(width, height));
        }
    }

    final void takeInput(Allocation allocation) {
        checkElement(checkUsable(allocation, "input").getElement(), element);
        checkShape(allocation);
        input = allocation;
    }

    void checkShape(Allocation allocation) {
        checkIsFlat(allocation);
    }

    final void filter(Allocation output, LaunchOptions options) {
        synchronized (Heap.LOCK) {
            checkElement(checkUsable(output, "output").getElement(), element);
            checkShape(output);
            int[] range = range(options, output, checkUsable(input, "input"));
            int step = Temporaries.step(output);
            int width = step * output.shape().getX();
            int margin = tapsX / 2 * step;
            int rows = Temporaries.stripRows(width, range[4] - range[1]);
            try (Temporaries temporaries = new Temporaries()) {
                Allocation strip = temporaries.floats(rs, width + 2 * margin, rows + tapsY - 1);
                Allocation target = temporaries.flat(output);
                script.set_source(temporaries.flatInput(input, output));
                script.set_strip(strip);
                script.set_pixel_size(step);
                script.set_margin(margin);
                for (int first = range[1]; first < range[4]; first += rows) {
                    int end = Math.min(first + rows, range[4]);
                    LaunchOptions filled = new LaunchOptions().setY(0, end - first + tapsY - 1);
                    LaunchOptions written = flatRange(range, step).setY(first, end);
                    script.set_first_row(first);
                    if (isFloat(output)) {
                        script.forEach_load_floats(strip, filled.setX(margin, margin + width));
                        script.forEach_extend(filled.setX(0, margin));
                        script.forEach_window_floats(target, written);
                    } else {
                        script.forEach_load_bytes(strip, filled.setX(margin, margin + width));
                        script.forEach_extend(filled.setX(0, margin));
                        script.forEach_window_bytes(target, written);
                    }
                }
            }
        }
    }

    final KernelID filterId() {
        return kernelId("filter", 0, values -> filter((Allocation) values[0], null));
    }

    final FieldID inputId() {
        return new FieldID(this, 0, values -> takeInput((Allocation) values[0]));
    }
}
