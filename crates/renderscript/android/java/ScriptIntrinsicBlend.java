package lanewise.renderscript;

/** Blends a premultiplied source into a destination. Products are divided by 255, to the nearest. */
public class ScriptIntrinsicBlend extends ScriptIntrinsic {
    /** What one side is multiplied by, in 255ths: a base, plus a slope times the other side's alpha. */
    private enum Factor {
        ZERO(0, 0), ONE(255, 0), MINUS_ONE(-255, 0), ALPHA(0, 1), REST(255, -1);

        final int base;
        final int slope;

        Factor(int base, int slope) {
            this.base = base;
            this.slope = slope;
        }
    }

    /** Factors of the source and the destination; then those for alpha, if they differ. */
    private enum Mode {
        Clear(Factor.ZERO, Factor.ZERO),
        Src(Factor.ONE, Factor.ZERO),
        Dst(Factor.ZERO, Factor.ONE),
        SrcOver(Factor.ONE, Factor.REST),
        DstOver(Factor.REST, Factor.ONE),
        SrcIn(Factor.ALPHA, Factor.ZERO),
        DstIn(Factor.ZERO, Factor.ALPHA),
        SrcOut(Factor.REST, Factor.ZERO),
        DstOut(Factor.ZERO, Factor.REST),
        SrcAtop(Factor.ALPHA, Factor.REST, Factor.ZERO, Factor.ONE),
        DstAtop(Factor.REST, Factor.ALPHA, Factor.ONE, Factor.ZERO),
        Add(Factor.ONE, Factor.ONE),
        Subtract(Factor.MINUS_ONE, Factor.ONE),
        Xor(Factor.ZERO, Factor.ZERO),
        Multiply(Factor.ZERO, Factor.ZERO);

        final Int4[] bases = new Int4[2];
        final Int4[] slopes = new Int4[2];

        Mode(Factor... factors) {
            for (int side = 0; side < 2; side++) {
                Factor color = factors[side];
                Factor alpha = factors[factors.length - 2 + side];
                bases[side] = new Int4(color.base, color.base, color.base, alpha.base);
                slopes[side] = new Int4(color.slope, color.slope, color.slope, alpha.slope);
            }
        }
    }

    private final ScriptC_blend script;

    private ScriptIntrinsicBlend(ScriptC_blend script) {
        super(script);
        this.script = script;
    }

    public static ScriptIntrinsicBlend create(RenderScript rs, Element element) {
        checkElement(element, Element.U8_4(rs));
        return new ScriptIntrinsicBlend(new ScriptC_blend(rs));
    }

    private void blend(Mode mode, Allocation source, Allocation destination, LaunchOptions options) {
        synchronized (Heap.LOCK) {
            checkElement(checkUsable(source, "source").getElement(), Element.U8_4(rs));
            checkElement(checkUsable(destination, "destination").getElement(), Element.U8_4(rs));
            script.set_bases(mode.bases);
            script.set_slopes(mode.slopes);
            script.set_multiplies(mode == Mode.Multiply);
            script.set_is_xor(mode == Mode.Xor);
            script.forEach_blend(source, destination, destination, options);
        }
    }

    // @blend modes
}
