package lanewise.renderscript;

import android.graphics.ImageFormat;
import android.graphics.PixelFormat;
import android.media.Image;
import android.media.ImageReader;
import android.os.Handler;
import android.os.HandlerThread;
import android.view.Surface;
import java.nio.ByteBuffer;

/** The surface of an allocation with {@code USAGE_IO_INPUT}: an {@link ImageReader}, whose frames are copied in. */
final class FrameSource {
    private static final int FRAMES = 3;

    private static Handler notifier;

    private final ImageReader reader;
    private int users = 1;

    FrameSource(Type type) {
        boolean isYuv = type.getYuv() != 0;
        if (!isYuv && !type.getElement().isCompatible(Element.U8_4(type.rs))) {
            throw new RSIllegalArgumentException("USAGE_IO_INPUT needs a YUV type or cells of four bytes");
        }
        int format = isYuv ? ImageFormat.YUV_420_888 : PixelFormat.RGBA_8888;
        reader = ImageReader.newInstance(type.getX(), type.length(1), format, FRAMES);
    }

    private static synchronized Handler notifier() {
        if (notifier == null) {
            HandlerThread thread = new HandlerThread("Lanewise frames");
            thread.start();
            notifier = new Handler(thread.getLooper());
        }
        return notifier;
    }

    Surface surface() {
        return reader.getSurface();
    }

    void listen(Allocation allocation, Allocation.OnBufferAvailableListener listener) {
        reader.setOnImageAvailableListener(listener == null ? null : own -> listener.onBufferAvailable(allocation), notifier());
    }

    /** Takes the oldest frame that waits. Without one, the data stays as it is. */
    void receive(Slot slot) {
        try (Image image = reader.acquireNextImage()) {
            if (image == null) {
                return;
            }
            int[] fields = slot.fields;
            int width = Math.min(image.getWidth(), slot.size(0));
            int height = Math.min(image.getHeight(), fields[Abi.FIELD_ROWS]);
            int cell = fields[Abi.FIELD_ELEMENT_BYTES];
            Image.Plane[] planes = image.getPlanes();
            copy(planes[0], width, height, cell, slot.data, 0, cell, fields[Abi.FIELD_ROW_BYTES]);
            for (int plane = 1; plane < planes.length; plane++) {
                copy(planes[plane], width / 2, height / 2, 1, slot.data, fields[Abi.FIELD_PLANE_U + plane - 1],
                        fields[Abi.FIELD_CHROMA_STEP], fields[Abi.FIELD_CHROMA_ROW_BYTES]);
            }
        }
    }

    /** Cells of more than one byte lie side by side in both. */
    private static void copy(Image.Plane plane, int width, int height, int cell, Memory to, int start, int step, int rowBytes) {
        int ownStep = plane.getPixelStride();
        boolean isDense = ownStep == cell && step == cell;
        byte[] theirs = new byte[Math.max(0, (width - 1) * ownStep + cell)];
        byte[] ours = isDense ? theirs : new byte[Math.max(0, (width - 1) * step + cell)];
        for (int y = 0; y < height; y++) {
            ByteBuffer row = to.part(start + y * rowBytes, ours.length);
            Memory.part(plane.getBuffer(), y * plane.getRowStride(), theirs.length).get(theirs);
            if (!isDense) {
                row.duplicate().get(ours);
                for (int x = 0; x < width; x++) {
                    ours[x * step] = theirs[x * ownStep];
                }
            }
            row.put(ours);
        }
    }

    synchronized FrameSource share() {
        users++;
        return this;
    }

    synchronized void close() {
        if (--users == 0) {
            reader.close();
        }
    }
}
