package lanewise.renderscript;

import android.graphics.ImageFormat;

/** Converts BT.601 video-range YUV to opaque RGBA. An input of plain bytes is NV21 of the output's size. */
public final class ScriptIntrinsicYuvToRGB extends ScriptIntrinsic {
    private final ScriptC_yuv script;
    private Allocation input;

    private ScriptIntrinsicYuvToRGB(ScriptC_yuv script) {
        super(script);
        this.script = script;
    }

    public static ScriptIntrinsicYuvToRGB create(RenderScript rs, Element element) {
        return new ScriptIntrinsicYuvToRGB(new ScriptC_yuv(rs));
    }

    public void setInput(Allocation allocation) {
        input = checkUsable(allocation, "input");
    }

    public void forEach(Allocation output) {
        synchronized (Heap.LOCK) {
            checkElement(checkUsable(output, "output").getElement(), Element.U8_4(rs));
            checkIsFlat(output);
            Type from = checkUsable(input, "input").shape();
            Type to = output.shape();
            if (from.getYuv() == 0) {
                int rowBytes = from.getY() > 0 ? (int) input.getStride() : to.getX();
                from = new Type.Builder(rs, Element.YUV(rs)).setX(rowBytes).setY(to.length(1)).setYuvFormat(ImageFormat.NV21).create();
            }
            if (from.getX() < to.getX() || from.length(1) < to.length(1)) {
                throw new RSRuntimeException("Dimension mismatch: the output is larger than the YUV input");
            }
            try (Temporaries temporaries = new Temporaries()) {
                script.set_frame(temporaries.view(input, from));
                script.forEach_convert(output);
            }
        }
    }

    public KernelID getKernelID() {
        return kernelId("convert", 0, values -> forEach((Allocation) values[0]));
    }

    public FieldID getFieldID_Input() {
        return new FieldID(this, 0, values -> setInput((Allocation) values[0]));
    }
}
