package android.graphics;

import java.nio.Buffer;
import java.nio.ByteBuffer;

/** Rows are padded to 4 bytes, as some releases of Android pad them. */
public final class Bitmap {
    public enum Config { ALPHA_8, RGB_565, ARGB_4444, ARGB_8888, HARDWARE }

    public byte[] pixels;
    private int width, height;
    private Config config;

    public static Bitmap createBitmap(int width, int height, Config config) {
        Bitmap bitmap = new Bitmap();
        bitmap.width = width;
        bitmap.height = height;
        bitmap.config = config;
        bitmap.pixels = new byte[bitmap.getRowBytes() * height];
        return bitmap;
    }

    public Bitmap copy(Config other, boolean isMutable) {
        Bitmap copy = createBitmap(width, height, other);
        copy.pixels = pixels.clone();
        return copy;
    }

    public int getWidth() { return width; }
    public int getHeight() { return height; }
    public Config getConfig() { return config; }
    public int getRowBytes() { return width * new int[] {1, 2, 2, 4, 4}[config.ordinal()] + 3 & ~3; }
    public void copyPixelsFromBuffer(Buffer from) { ((ByteBuffer) from).get(pixels); }

    public void copyPixelsToBuffer(Buffer to) {
        if (config == Config.HARDWARE) throw new IllegalStateException();
        ((ByteBuffer) to).put(pixels);
    }
}
