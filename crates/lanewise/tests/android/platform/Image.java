package android.media;

import java.nio.ByteBuffer;

public class Image implements AutoCloseable {
    public static class Plane {
        public ByteBuffer buffer;
        public int pixelStride, rowStride;

        public ByteBuffer getBuffer() { return buffer; }
        public int getPixelStride() { return pixelStride; }
        public int getRowStride() { return rowStride; }
    }

    public Plane[] planes;
    public int width, height;

    public int getWidth() { return width; }
    public int getHeight() { return height; }
    public Plane[] getPlanes() { return planes; }
    @Override public void close() { planes = null; }
}
