package lanewise.renderscript;

import java.util.Arrays;

/** A Gaussian blur whose deviation is 0.4 times the radius, plus 0.6. Edges repeat. */
public final class ScriptIntrinsicBlur extends WindowFilter {
    private static final int MAX_RADIUS = ScriptC_window.const_MAX_TAPS / 2;

    private ScriptIntrinsicBlur(RenderScript rs, Element element) {
        super(new ScriptC_window(rs), element);
        setRadius(5);
    }

    /** For {@code U8_4} or {@code U8}. */
    public static ScriptIntrinsicBlur create(RenderScript rs, Element element) {
        checkElement(element, element.getVectorSize() == 1 ? Element.U8(rs) : Element.U8_4(rs));
        return new ScriptIntrinsicBlur(rs, element);
    }

    public void setRadius(float radius) {
        if (!(radius > 0 && radius <= MAX_RADIUS)) {
            throw new RSIllegalArgumentException("The radius " + radius + " is not above 0 and at most " + MAX_RADIUS);
        }
        int reach = (int) Math.ceil(radius);
        double deviation = 0.4 * radius + 0.6;
        float[] weights = new float[2 * MAX_RADIUS + 1];
        double total = 0;
        for (int i = 0; i <= 2 * reach; i++) {
            weights[i] = (float) StrictMath.exp(-0.5 * (i - reach) * (i - reach) / (deviation * deviation));
            total += weights[i];
        }
        for (int i = 0; i <= 2 * reach; i++) {
            weights[i] = (float) (weights[i] / total);
        }
        synchronized (Heap.LOCK) {
            setWindow(weights, 2 * reach + 1, 1);
            script.set_column_weights(Arrays.copyOfRange(weights, reach, reach + MAX_RADIUS + 1));
            script.set_column_reach(reach);
        }
    }

    @Override
    void checkShape(Allocation allocation) {
        super.checkShape(allocation);
        if (allocation.shape().getY() == 0) {
            throw new RSIllegalArgumentException("A blur needs allocations of two dimensions");
        }
    }

    // @window filter
}
