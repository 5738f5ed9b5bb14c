package android.graphics;

public class BitmapFactory {
    public static Bitmap decodeResource(android.content.res.Resources resources, int id) { return null; }
}
