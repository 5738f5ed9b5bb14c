package lanewise.renderscript;

import android.graphics.Bitmap;
import android.graphics.Canvas;
import android.graphics.Paint;
import android.graphics.PorterDuff;
import android.graphics.Rect;
import android.view.Surface;

/** The surface of an allocation with {@code USAGE_IO_OUTPUT}, on whose canvas each frame is drawn. */
final class FrameSink {
    private final Surface surface;
    private final Bitmap frame;
    private final Paint paint = new Paint(Paint.FILTER_BITMAP_FLAG);

    FrameSink(Surface surface, Type type) {
        this.surface = surface;
        frame = Bitmap.createBitmap(type.getX(), type.length(1), Bitmap.Config.ARGB_8888);
        NativeWindow.setGeometry(surface, frame.getWidth(), frame.getHeight());
    }

    synchronized void send(Allocation allocation) {
        allocation.copyTo(frame);
        Canvas canvas = surface.lockCanvas(null);
        try {
            canvas.drawColor(0, PorterDuff.Mode.CLEAR);
            canvas.drawBitmap(frame, null, new Rect(0, 0, canvas.getWidth(), canvas.getHeight()), paint);
        } finally {
            surface.unlockCanvasAndPost(canvas);
        }
    }
}
