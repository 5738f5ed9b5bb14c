package lanewise.renderscript;

import android.graphics.Bitmap;
import java.nio.ByteBuffer;

/** Copies pixels between bitmaps and allocations, as they are stored: premultiplied if the bitmap is. */
final class Bitmaps {
    private Bitmaps() {}

    static Element elementOf(RenderScript rs, Bitmap bitmap) {
        Element element = ownElement(rs, bitmap);
        return element == null ? Element.RGBA_8888(rs) : element;
    }

    /** Null for a bitmap that must be converted first, such as one in graphics memory. */
    @SuppressWarnings("deprecation")
    private static Element ownElement(RenderScript rs, Bitmap bitmap) {
        Bitmap.Config config = bitmap.getConfig();
        return config == Bitmap.Config.ARGB_8888 ? Element.RGBA_8888(rs)
                : config == Bitmap.Config.ALPHA_8 ? Element.A_8(rs)
                : config == Bitmap.Config.RGB_565 ? Element.RGB_565(rs)
                : config == Bitmap.Config.ARGB_4444 ? Element.RGBA_4444(rs) : null;
    }

    static void checkSize(Allocation allocation, Bitmap bitmap) {
        Type type = allocation.shape();
        if (type.getX() != bitmap.getWidth() || type.length(1) != bitmap.getHeight() || type.length(2) != 1) {
            throw new RSIllegalArgumentException("The bitmap is " + bitmap.getWidth() + " x " + bitmap.getHeight()
                    + ", but the allocation is " + type.getX() + " x " + type.getY());
        }
    }

    static void copyFrom(Allocation allocation, int x, int y, Bitmap bitmap) {
        boolean isForeign = ownElement(allocation.rs, bitmap) == null;
        copy(allocation, x, y, isForeign ? bitmap.copy(Bitmap.Config.ARGB_8888, false) : bitmap, false);
    }

    static void copyTo(Allocation allocation, Bitmap bitmap) {
        checkSize(allocation, bitmap);
        copy(allocation, 0, 0, bitmap, true);
    }

    private static void copy(Allocation allocation, int x, int y, Bitmap bitmap, boolean toBitmap) {
        Element element = ownElement(allocation.rs, bitmap);
        if (element == null || !element.isCompatible(allocation.getElement())) {
            throw new RSIllegalArgumentException(
                    "A bitmap of " + bitmap.getConfig() + " does not match cells of " + allocation.getElement());
        }
        Box box = Box.of(allocation, x, y, 0, bitmap.getWidth(), bitmap.getHeight(), 1);
        int stride = bitmap.getRowBytes();
        boolean isDirect = stride == box.runBytes && stride == allocation.getStride();
        synchronized (Heap.LOCK) {
            int bytes = stride * box.runCount;
            ByteBuffer pixels = isDirect ? allocation.memory().part(allocation.extent().offset(x, y, 0), bytes) : ByteBuffer.allocate(bytes);
            if (!toBitmap) {
                bitmap.copyPixelsToBuffer(pixels.duplicate());
            }
            for (int row = 0; row < box.runCount && !isDirect; row++) {
                ByteBuffer own = Memory.part(pixels, row * stride, box.runBytes);
                (toBitmap ? own : box.run(row)).put(toBitmap ? box.run(row) : own);
            }
            if (toBitmap) {
                bitmap.copyPixelsFromBuffer(pixels);
            }
        }
    }
}
