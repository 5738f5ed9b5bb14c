package org.wide;

import android.renderscript.*;

/** Holds its bitcode, as the SDK's classes do from API 21 on. The test writes the class `totalBitCode`. */
public class ScriptC_total extends ScriptC {
    private final RenderScript context;

    public ScriptC_total(RenderScript rs) {
        super(rs, "total", totalBitCode.getBitCode32(), totalBitCode.getBitCode64());
        context = rs;
    }

    public void invoke_put(int index, Allocation cells, int value) {
        FieldPacker packer = new FieldPacker(48);
        packer.addI32(index);
        packer.skip(4);
        packer.addObj(cells);
        packer.addI32(value);
        packer.skip(4);
        invoke(0, packer);
    }

    public int reduce_total(Allocation in) {
        Allocation out = Allocation.createSized(context, Element.I32(context), 1);
        reduce(0, new Allocation[] {in}, out, null);
        int[] total = new int[1];
        out.copyTo(total);
        return total[0];
    }

    public int objectBytes() {
        return Element.ALLOCATION(context).getBytesSize();
    }
}
