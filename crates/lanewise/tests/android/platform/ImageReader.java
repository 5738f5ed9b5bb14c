package android.media;

import android.view.Surface;

public class ImageReader {
    public interface OnImageAvailableListener { void onImageAvailable(ImageReader reader); }

    private final Surface surface = new Surface();

    public static ImageReader newInstance(int width, int height, int format, int count) { return new ImageReader(); }
    public Surface getSurface() { return surface; }
    public Image acquireNextImage() { return surface.frames.poll(); }
    public void close() { surface.frames = null; }

    public void setOnImageAvailableListener(OnImageAvailableListener listener, android.os.Handler handler) {
        surface.onFrame = () -> listener.onImageAvailable(this);
    }
}
