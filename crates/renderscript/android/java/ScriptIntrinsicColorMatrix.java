package lanewise.renderscript;

import java.util.Arrays;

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
            checkPixel(checkUsable(output, "output").getElement(), true);
            float[] terms = terms(isFloat(input) ? 1 : 255, isFloat(output) ? 1 : 255);
            script.set_terms(terms);
            if (from.isCompatible(Element.U8_4(rs)) && ranInFixedPoint(terms, input, output, options)) {
                return;
            }
            if (from.isCompatible(Element.F32_4(rs)) && output.getElement().isCompatible(from)) {
                script.forEach_four_floats(input, output, options);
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

    /** For an input of four bytes. It does nothing unless the output's format and the numbers allow it. */
    private boolean ranInFixedPoint(float[] terms, Allocation input, Allocation output, LaunchOptions options) {
        boolean isGrey = output.getElement().isCompatible(Element.U8(rs));
        if (!isGrey && !output.getElement().isCompatible(Element.U8_4(rs))) {
            return false;
        }
        FixedPoint fixed = new FixedPoint(Arrays.copyOf(terms, 16));
        int[] constants = new int[4];
        boolean leavesAlphaOut = terms[15] == 1 && terms[19] == 0;
        for (int channel = 0; channel < (isGrey ? 1 : 4); channel++) {
            if (!fixed.canSum(terms[16 + channel], channel, 4)) {
                return false;
            }
            constants[channel] = (int) Math.round((terms[16 + channel] + 0.5) * FixedPoint.ONE);
            leavesAlphaOut &= channel == 3 || terms[12 + channel] == 0 && terms[4 * channel + 3] == 0;
        }
        script.set_scale(fixed.scale);
        script.set_factors(fixed.factors);
        script.set_constants(constants);
        if (isGrey) {
            script.forEach_first_channel(input, output, options);
        } else if (leavesAlphaOut) {
            script.forEach_colors(input, output, options);
        } else {
            script.forEach_all_channels(input, output, options);
        }
        return true;
    }

    /** The matrix and then the added vector, given what stands for 1 in the input and in the output. */
    private float[] terms(float input, float output) {
        float[] terms = new float[20];
        for (int at = 0; at < terms.length; at++) {
            terms[at] = at < 16 ? matrix.getArray()[at] * (output / input) : added[at - 16] * output;
        }
        return terms;
    }

    public KernelID getKernelID() {
        return kernelId("transform", 1, values -> forEach((Allocation) values[0], (Allocation) values[1]));
    }
}
