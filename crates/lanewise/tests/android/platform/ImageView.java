package android.widget;

import android.graphics.Bitmap;

public class ImageView {
    public Bitmap shown;

    public ImageView(android.content.Context context) {}
    public void setImageBitmap(Bitmap bitmap) { shown = bitmap; }
}
