package lanewise.renderscript;

import android.graphics.PixelFormat;
import android.view.Surface;

/** Three functions of Android's {@code libandroid.so}, which a small library of its own passes on to. */
final class NativeWindow {
    static {
        if (Abi.HAS_WINDOW_LIBRARY) {
            System.loadLibrary(Abi.WINDOW_LIBRARY);
        }
    }

    private NativeWindow() {}

    /** From now on the surface's canvas has this size and RGBA_8888, and is scaled to its view. Java has no call for that. */
    static void setGeometry(Surface surface, int width, int height) {
        if (!Abi.HAS_WINDOW_LIBRARY) {
            // `lanewise android` saw no call of ioSend. The frames are scaled to the canvas instead.
            return;
        }
        long window = acquire(surface);
        if (window == 0) {
            throw new RSIllegalArgumentException("The surface was released");
        }
        int status = configure(window, width, height, PixelFormat.RGBA_8888);
        release(window);
        if (status != 0) {
            throw new RSDriverException("The surface refuses frames of " + width + " x " + height + ": error " + -status);
        }
    }

    private static native long acquire(Surface surface);

    private static native int configure(long window, int width, int height, int format);

    private static native void release(long window);
}
