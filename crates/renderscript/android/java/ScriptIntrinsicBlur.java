package lanewise.renderscript;

/** A Gaussian blur whose deviation is 0.4 times the radius, plus 0.6. Edges repeat. */
public final class ScriptIntrinsicBlur extends WindowFilter {
    private static final int MAX_RADIUS = ScriptC_window.const_MAX_REACH;

    private int reach;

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
        double deviation = 0.4 * radius + 0.6;
        double[] bell = new double[(int) Math.ceil(radius) + 1];
        double total = 0;
        for (int distance = 0; distance < bell.length; distance++) {
            bell[distance] = StrictMath.exp(-0.5 * distance * distance / (deviation * deviation));
            total += distance == 0 ? bell[distance] : 2 * bell[distance];
        }
        // The middle takes what the others leave, so that a flat picture stays as it is.
        int[] weights = new int[MAX_RADIUS + 1];
        weights[0] = FixedPoint.ONE;
        for (int distance = 1; distance < bell.length; distance++) {
            weights[distance] = (int) Math.round(FixedPoint.ONE * bell[distance] / total);
            weights[0] -= 2 * weights[distance];
        }
        synchronized (Heap.LOCK) {
            reach = bell.length - 1;
            script.set_bell(weights);
            script.set_reach(reach);
        }
    }

    @Override
    Passes passes() {
        return element.getVectorSize() == 1
                ? new Passes(Element.U16(rs), script::forEach_blur_down_levels, Element.U8(rs), script::forEach_blur_across_levels)
                : new Passes(Element.U16_4(rs), script::forEach_blur_down_pixels, Element.U8_4(rs), script::forEach_blur_across_pixels);
    }

    @Override
    int reachAcross() {
        return reach;
    }

    @Override
    int reachDown() {
        return 0;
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
