package android.view;

import android.graphics.Canvas;

public class Surface {
    public java.util.Queue<android.media.Image> frames = new java.util.ArrayDeque<>();
    public Runnable onFrame;
    public byte[] shown;

    public Canvas lockCanvas(android.graphics.Rect dirty) { return new Canvas(); }
    public void unlockCanvasAndPost(Canvas canvas) { shown = canvas.drawn; }
}
