package lanewise.renderscript;

import java.util.Arrays;

/** A square window of weights. Bytes go in fixed point where that is exact enough. */
abstract class Convolution extends WindowFilter {
    private static final int MAX_WEIGHTS = 25;

    private final int taps;
    private boolean fitsFixedPoint;

    Convolution(RenderScript rs, Element element, int taps) {
        super(new ScriptC_window(rs), element);
        this.taps = taps;
        float[] identity = new float[taps * taps];
        identity[identity.length / 2] = 1;
        setWindow(identity);
        script.set_taps(taps);
        script.set_pixel_size(pixelSize());
    }

    private int pixelSize() {
        return element.getBytesSize() / element.getDataType().bytes;
    }

    /** The weights, row after row. */
    final void setWindow(float[] numbers) {
        validate();
        Packer.checkLength(numbers.length, taps * taps);
        float[] weights = Arrays.copyOf(Arrays.copyOf(numbers, taps * taps), MAX_WEIGHTS);
        FixedPoint fixed = new FixedPoint(weights);
        synchronized (Heap.LOCK) {
            script.set_weights(weights);
            script.set_scale(fixed.scale);
            script.set_factors(fixed.factors);
            fitsFixedPoint = fixed.canSum(0, 0, 1);
        }
    }

    @Override
    final Passes passes() {
        if (element.getDataType() == Element.DataType.FLOAT_32) {
            return new Passes(Element.F32(rs), script::forEach_load_floats, Element.F32(rs), script::forEach_window_floats);
        }
        if (!fitsFixedPoint || pixelSize() == 2) {
            return new Passes(Element.F32(rs), script::forEach_load_bytes, Element.U8(rs), script::forEach_window_bytes);
        }
        Pass onPixels = taps == 3 ? script::forEach_three_pixels : script::forEach_five_pixels;
        Pass onLevels = taps == 3 ? script::forEach_three_levels : script::forEach_five_levels;
        return new Passes(Element.I16(rs), script::forEach_load_scaled, Element.U8(rs), pixelSize() == 4 ? onPixels : onLevels);
    }

    @Override
    final int reachAcross() {
        return taps / 2;
    }

    @Override
    final int reachDown() {
        return taps / 2;
    }
}
