package lanewise.renderscript;

/** Looks each of a pixel's four bytes up in a table of its own. The tables start by changing nothing. */
public final class ScriptIntrinsicLUT extends ScriptIntrinsic {
    private final ScriptC_lookup script;
    private final short[] tables = new short[4 * 256];

    private ScriptIntrinsicLUT(ScriptC_lookup script) {
        super(script);
        this.script = script;
        for (int at = 0; at < tables.length; at++) {
            tables[at] = (short) (at % 256);
        }
    }

    public static ScriptIntrinsicLUT create(RenderScript rs, Element element) {
        checkElement(element, Element.U8_4(rs));
        return new ScriptIntrinsicLUT(new ScriptC_lookup(rs));
    }

    private void set(int channel, int index, int value) {
        if ((index | value) >>> 8 != 0) {
            throw new RSIllegalArgumentException("The index " + index + " and the value " + value + " must be from 0 to 255");
        }
        tables[256 * channel + index] = (short) value;
    }

    public void setRed(int index, int value) {
        set(0, index, value);
    }

    public void setGreen(int index, int value) {
        set(1, index, value);
    }

    public void setBlue(int index, int value) {
        set(2, index, value);
    }

    public void setAlpha(int index, int value) {
        set(3, index, value);
    }

    public void forEach(Allocation input, Allocation output) {
        forEach(input, output, null);
    }

    public void forEach(Allocation input, Allocation output, LaunchOptions options) {
        synchronized (Heap.LOCK) {
            script.set_tables(tables);
            script.forEach_by_channel(input, output, options);
        }
    }

    public KernelID getKernelID() {
        return kernelId("look up", 1, values -> forEach((Allocation) values[0], (Allocation) values[1]));
    }
}
