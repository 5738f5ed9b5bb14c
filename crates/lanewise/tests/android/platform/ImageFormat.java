package android.graphics;

public class ImageFormat {
    public static final int NV21 = 0x11, YUV_420_888 = 0x23, YV12 = 0x32315659;
}
