package android.graphics;

public class Canvas {
    public byte[] drawn;

    public int getWidth() { return 640; }
    public int getHeight() { return 480; }
    public void drawColor(int color, PorterDuff.Mode mode) { drawn = null; }
    public void drawBitmap(Bitmap bitmap, Rect from, Rect to, Paint paint) { drawn = bitmap.pixels.clone(); }
}
