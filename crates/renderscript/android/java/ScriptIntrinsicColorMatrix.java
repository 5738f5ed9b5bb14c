package lanewise.renderscript;

/** Multiplies each pixel by a matrix and adds a vector. A byte of 255 stands for 1, and missing components are 0. */
public final class ScriptIntrinsicColorMatrix extends ScriptIntrinsic {
    /** BT.601's weights of red, green and blue. */
    private static final float[] LUMA = {0.299f, 0.587f, 0.114f};

    private final ScriptC_color script;
    private final Matrix4f matrix = new Matrix4f();
    private float[] added = new float[4];

    private ScriptIntrinsicColorMatrix(ScriptC_color script) {
        super(script);
        this.script = script;
    }

    public static ScriptIntrinsicColorMatrix create(RenderScript rs) {
        return new ScriptIntrinsicColorMatrix(new ScriptC_color(rs));
    }

    public static ScriptIntrinsicColorMatrix create(RenderScript rs, Element unused) {
        return create(rs);
    }

    public void setColorMatrix(Matrix4f other) {
        matrix.load(other);
    }

    public void setColorMatrix(Matrix3f other) {
        matrix.load(other);
    }

    public void setAdd(Float4 color) {
        setAdd(color.x, color.y, color.z, color.w);
    }

    public void setAdd(float red, float green, float blue, float alpha) {
        added = new float[] {red, green, blue, alpha};
    }

    private void setRows(float[]... rows) {
        matrix.loadIdentity();
        for (int at = 0; at < 9; at++) {
            matrix.set(at % 3, at / 3, rows[at / 3][at % 3]);
        }
    }

    public void setGreyscale() {
        setRows(LUMA, LUMA, LUMA);
    }

    public void setRGBtoYUV() {
        setRows(LUMA, new float[] {-0.14713f, -0.28886f, 0.436f}, new float[] {0.615f, -0.51499f, -0.10001f});
    }

    public void setYUVtoRGB() {
        setRows(new float[] {1, 0, 1.13983f}, new float[] {1, -0.39465f, -0.5806f}, new float[] {1, 2.03211f, 0});
    }

    public void forEach(Allocation input, Allocation output) {
        forEach(input, output, null);
    }

    public void forEach(Allocation input, Allocation output, LaunchOptions options) {
        synchronized (Heap.LOCK) {
            Element from = checkPixel(checkUsable(input, "input").getElement(), true);
            Element to = checkPixel(checkUsable(output, "output").getElement(), true);
            setUnits(isFloat(input) ? 1 : 255, isFloat(output) ? 1 : 255);
            if (from.isCompatible(Element.U8_4(rs)) && to.isCompatible(from)) {
                script.forEach_pixels(input, output, options);
                return;
            }
            LaunchOptions written = flatRange(range(options, output, input), Temporaries.step(output));
            try (Temporaries temporaries = new Temporaries()) {
                script.set_source(temporaries.flatInput(input, output));
                script.set_source_is_float(isFloat(input));
                script.set_source_count(from.getVectorSize());
                script.set_source_step(Temporaries.step(input));
                script.set_shift(Integer.numberOfTrailingZeros(Temporaries.step(output)));
                if (isFloat(output)) {
                    script.forEach_floats(temporaries.flat(output), written);
                } else {
                    script.forEach_bytes(temporaries.flat(output), written);
                }
            }
        }
    }

    /** What stands for 1 in the input and in the output. */
    private void setUnits(float input, float output) {
        float[] rows = new float[20];
        for (int at = 0; at < rows.length; at++) {
            rows[at] = at < 16 ? matrix.getArray()[at] * (output / input) : added[at - 16] * output;
        }
        script.set_terms(rows);
    }

    public KernelID getKernelID() {
        return kernelId("transform", 1, values -> forEach((Allocation) values[0], (Allocation) values[1]));
    }
}
