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
        forEach(input, null);
    }

    public void forEach(Allocation input, LaunchOptions options) {
        synchronized (Heap.LOCK) {
            checkOutputHasAtMost(channelsOf(input));
            try (Temporaries temporaries = new Temporaries()) {
                count(input, range(options, input), temporaries);
            }
        }
    }

    public void forEach_Dot(Allocation input) {
        forEach_Dot(input, null);
    }

    public void forEach_Dot(Allocation input, LaunchOptions options) {
        synchronized (Heap.LOCK) {
            int[] shares = new int[4];
            for (int channel = 0; channel < channelsOf(input); channel++) {
                shares[channel] = Math.round(256 * weights[channel]);
            }
            checkOutputHasAtMost(1);
            int[] range = range(options, input);
            Type type = input.shape();
            try (Temporaries temporaries = new Temporaries()) {
                Allocation levels = temporaries.block(Element.U8(rs), type.getX(), type.length(1), type.length(2));
                script.set_shares(shares);
                if (Temporaries.step(input) == 4) {
                    script.forEach_weigh_four(temporaries.cutInto(Element.U8_4(rs), input), levels, flatRange(range, 1));
                } else {
                    script.set_source(temporaries.flat(input));
                    script.set_pixel_size(Temporaries.step(input));
                    script.forEach_weigh_few(levels, flatRange(range, 1));
                }
                count(levels, range, temporaries);
            }
        }
    }

    private int channelsOf(Allocation input) {
        return checkPixel(checkUsable(input, "input").getElement(), false).getVectorSize();
    }

    private void checkOutputHasAtMost(int channels) {
        int wanted = checkUsable(output, "output").getElement().getVectorSize();
        if (wanted > channels) {
            throw new RSIllegalArgumentException("The output has " + wanted + " components, which is too many");
        }
    }

    private void count(Allocation input, int[] range, Temporaries temporaries) {
        int step = Temporaries.step(input);
        int rows = range[4] - range[1];
        // Each band has counts of its own to clear and to add up, so there is only one for a thread.
        int bandRows = (rows + Workers.COUNT - 1) / Workers.COUNT;
        int bands = (rows + bandRows - 1) / bandRows;
        script.set_source(temporaries.flat(input));
        script.set_bands(temporaries.matrix(Element.U32_4(rs), 4 * VALUES, bands));
        script.set_pixel_size(step);
        script.set_start(new Int3(range[0] * step, range[1], range[2]));
        script.set_end(new Int3(range[3] * step, range[4], range[5]));
        script.set_band_rows(bandRows);
        script.set_shift(Integer.numberOfTrailingZeros(Temporaries.step(output)));
        script.set_channels(output.getElement().getVectorSize());
        script.forEach_count(new LaunchOptions().setX(0, ScriptC_histogram.const_SHARERS).setY(0, bands));
        script.forEach_total(temporaries.cutInto(Element.U32(rs), output));
    }

    public KernelID getKernelID_Separate() {
        return new KernelID(this, "count", 1, false, values -> forEach((Allocation) values[0]));
    }

    /** As on Android, this names the allocation that {@link #setOutput} sets. */
    public FieldID getFieldID_Input() {
        return new FieldID(this, 0, values -> setOutput((Allocation) values[0]));
    }
}
