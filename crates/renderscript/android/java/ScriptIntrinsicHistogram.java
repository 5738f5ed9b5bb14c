package lanewise.renderscript;

/** Counts how often each value occurs: in each channel, or in a weighted sum of them. */
public final class ScriptIntrinsicHistogram extends ScriptIntrinsic {
    private static final int VALUES = 256;

    private final ScriptC_histogram script;
    private Allocation output;
    private float[] weights = {0.299f, 0.587f, 0.114f, 0};

    private ScriptIntrinsicHistogram(ScriptC_histogram script) {
        super(script);
        this.script = script;
    }

    public static ScriptIntrinsicHistogram create(RenderScript rs, Element element) {
        checkPixel(element, false);
        return new ScriptIntrinsicHistogram(new ScriptC_histogram(rs));
    }

    /** 256 cells of 32-bit integers, with a component for each channel that is counted. */
    public void setOutput(Allocation allocation) {
        Element.DataType type = checkUsable(allocation, "output").getElement().getDataType();
        boolean isInt = type == Element.DataType.SIGNED_32 || type == Element.DataType.UNSIGNED_32;
        if (!isInt || allocation.shape().getX() != VALUES || allocation.shape().getCount() != VALUES) {
            throw new RSIllegalArgumentException("The output must be 256 cells of 32-bit integers");
        }
        output = allocation;
    }

    public void setDotCoefficients(float red, float green, float blue, float alpha) {
        if (!(red >= 0 && green >= 0 && blue >= 0 && alpha >= 0 && red + green + blue + alpha <= 1)) {
            throw new RSIllegalArgumentException("No coefficient may be negative, nor their sum above 1");
        }
        weights = new float[] {red, green, blue, alpha};
    }

    public void forEach(Allocation input) {
        count(input, null, false);
    }

    public void forEach(Allocation input, LaunchOptions options) {
        count(input, options, false);
    }

    public void forEach_Dot(Allocation input) {
        count(input, null, true);
    }

    public void forEach_Dot(Allocation input, LaunchOptions options) {
        count(input, options, true);
    }

    private void count(Allocation input, LaunchOptions options, boolean isDot) {
        synchronized (Heap.LOCK) {
            int channels = checkPixel(checkUsable(input, "input").getElement(), false).getVectorSize();
            int wanted = checkUsable(output, "output").getElement().getVectorSize();
            if (wanted > (isDot ? 1 : channels)) {
                throw new RSIllegalArgumentException("The output has " + wanted + " components, which is too many");
            }
            int[] shares = new int[4];
            for (int channel = 0; channel < channels; channel++) {
                shares[channel] = Math.round(256 * weights[channel]);
            }
            long[] counts;
            try (Temporaries temporaries = new Temporaries()) {
                Allocation bytes = temporaries.flat(input);
                script.set_source(bytes);
                script.set_pixel_size(Temporaries.step(input));
                script.set_shares(shares);
                script.set_is_dot(isDot);
                counts = script.reduce_count(bytes, flatRange(range(options, input), Temporaries.step(input))).get();
            }
            int step = Temporaries.step(output);
            int[] cells = new int[VALUES * step];
            for (int at = 0; at < cells.length; at++) {
                cells[at] = at % step < wanted ? (int) counts[at % step * VALUES + at / step] : 0;
            }
            Box.whole(output).run(0).asIntBuffer().put(cells);
        }
    }

    public KernelID getKernelID_Separate() {
        return new KernelID(this, "count", 1, false, values -> forEach((Allocation) values[0]));
    }

    /** As on Android, this names the allocation that {@link #setOutput} sets. */
    public FieldID getFieldID_Input() {
        return new FieldID(this, 0, values -> setOutput((Allocation) values[0]));
    }
}
