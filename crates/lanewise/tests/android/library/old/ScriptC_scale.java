package org.old;

import android.content.res.Resources;
import androidx.renderscript.*;

/** Calls its script by slots, as the SDK's classes do. */
public class ScriptC_scale extends ScriptC {
    public ScriptC_scale(RenderScript rs, Resources resources) {
        super(rs, resources, resources.getIdentifier("scale", "raw", "app"));
    }

    public void set_factor(short value) {
        FieldPacker packer = new FieldPacker(1);
        packer.addU8(value);
        setVar(0, packer);
    }

    public void bind_table(Allocation table) {
        bindAllocation(table, 1);
    }

    public void invoke_mark(Allocation cells, int value) {
        FieldPacker packer = new FieldPacker(8);
        packer.addObj(cells);
        packer.addI32(value);
        invoke(0, packer);
    }

    public void forEach_scale(Allocation in, Allocation out) {
        forEach(1, in, out, null);
    }

    public Script.KernelID getKernelID_scale() {
        return createKernelID(1, 43, null, null);
    }

    public Script.FieldID getFieldID_factor() {
        return createFieldID(0, null);
    }

    public Script.InvokeID getInvokeID_mark() {
        return createInvokeID(0);
    }
}
