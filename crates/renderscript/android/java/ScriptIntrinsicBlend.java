package lanewise.renderscript;

/** Blends a premultiplied source into a destination. Products are divided by 255, to the nearest. */
public class ScriptIntrinsicBlend extends ScriptIntrinsic {
    private interface Blend {
        void run(ScriptC_blend script, Allocation top, Allocation under, Allocation output, LaunchOptions options);
    }

    private enum Side { SOURCE, DESTINATION }

    /** A kernel, and which of the two pixels it takes as the top one. */
    private enum Mode {
        Clear((script, top, under, output, options) -> script.forEach_flip_bits(top, top, output, options), Side.DESTINATION),
        Src((script, top, under, output, options) -> script.forEach_copy(top, output, options), Side.SOURCE),
        Dst(Src.kernel, Side.DESTINATION),
        SrcOver(ScriptC_blend::forEach_over, Side.SOURCE),
        DstOver(ScriptC_blend::forEach_over, Side.DESTINATION),
        SrcIn(ScriptC_blend::forEach_inside, Side.SOURCE),
        DstIn(ScriptC_blend::forEach_inside, Side.DESTINATION),
        SrcOut(ScriptC_blend::forEach_outside, Side.SOURCE),
        DstOut(ScriptC_blend::forEach_outside, Side.DESTINATION),
        SrcAtop(ScriptC_blend::forEach_atop, Side.SOURCE),
        DstAtop(ScriptC_blend::forEach_atop, Side.DESTINATION),
        Add(ScriptC_blend::forEach_add, Side.SOURCE),
        Subtract(ScriptC_blend::forEach_subtract, Side.SOURCE),
        Xor(ScriptC_blend::forEach_flip_bits, Side.SOURCE),
        Multiply(ScriptC_blend::forEach_multiply, Side.SOURCE);

        final Blend kernel;
        final Side top;

        Mode(Blend kernel, Side top) {
            this.kernel = kernel;
            this.top = top;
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
            // Some kernels read only one of the two, but their sizes must agree all the same.
            range(options, destination, source);
            boolean isSwapped = mode.top == Side.DESTINATION;
            mode.kernel.run(script, isSwapped ? destination : source, isSwapped ? source : destination, destination, options);
        }
    }

    // @blend modes
}
