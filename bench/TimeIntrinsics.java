import android.content.Context;
import java.util.Arrays;
import java.util.Random;
import lanewise.renderscript.*;

/** Prints the best of several times of each intrinsic on an image of 4000 x 3000. android.py runs it. */
public final class TimeIntrinsics {
    private static final int WIDTH = 4000, HEIGHT = 3000, ROUNDS = 5, SIDE = 1024;
    private static final RenderScript rs = RenderScript.create(new Context());

    private static Allocation noise(Type type) {
        Allocation allocation = Allocation.createTyped(rs, type);
        byte[] bytes = new byte[allocation.getBytesSize()];
        new Random(1).nextBytes(bytes);
        allocation.copyFrom(bytes);
        return allocation;
    }

    private static void time(String name, Runnable job) {
        long best = Long.MAX_VALUE;
        for (int round = 0; round < ROUNDS; round++) {
            long start = System.nanoTime();
            job.run();
            best = Math.min(best, System.nanoTime() - start);
        }
        System.out.printf("%-22s %7.1f ms%n", name, best / 1e6);
    }

    private static Allocation ones(int width, int height) {
        Allocation matrix = Allocation.createTyped(rs, Type.createXY(rs, Element.F32(rs), width, height));
        float[] cells = new float[width * height];
        Arrays.fill(cells, 1);
        matrix.copyFrom(cells);
        return matrix;
    }

    private static void timeBlas() {
        ScriptIntrinsicBLAS blas = ScriptIntrinsicBLAS.create(rs);
        int plain = ScriptIntrinsicBLAS.NO_TRANSPOSE;
        Allocation a = ones(SIDE, SIDE), c = ones(SIDE, SIDE), x = ones(SIDE, 1), y = ones(SIDE, 1);
        time("SGEMM of " + SIDE, () -> blas.SGEMM(plain, plain, 1, a, a, 0, c));
        time("SGEMV of " + SIDE, () -> blas.SGEMV(plain, 1, a, x, 1, 0, y, 1));
    }

    public static void main(String[] arguments) {
        Element pixel = Element.U8_4(rs);
        Allocation in = noise(Type.createXY(rs, pixel, WIDTH, HEIGHT)), out = noise(in.getType());
        ScriptIntrinsicBlur blur = ScriptIntrinsicBlur.create(rs, pixel);
        blur.setInput(in);
        for (int radius : new int[] {5, 25}) {
            blur.setRadius(radius);
            time("Blur, radius " + radius, () -> blur.forEach(out));
        }
        ScriptIntrinsicYuvToRGB yuv = ScriptIntrinsicYuvToRGB.create(rs, pixel);
        yuv.setInput(noise(Type.createX(rs, Element.U8(rs), WIDTH * HEIGHT * 3 / 2)));
        time("YuvToRGB", () -> yuv.forEach(out));
        ScriptIntrinsicConvolve3x3 small = ScriptIntrinsicConvolve3x3.create(rs, pixel);
        small.setInput(in);
        time("Convolve3x3", () -> small.forEach(out));
        ScriptIntrinsicConvolve5x5 large = ScriptIntrinsicConvolve5x5.create(rs, pixel);
        large.setInput(in);
        time("Convolve5x5", () -> large.forEach(out));
        ScriptIntrinsicResize resize = ScriptIntrinsicResize.create(rs);
        Allocation half = noise(Type.createXY(rs, pixel, WIDTH / 2, HEIGHT / 2));
        resize.setInput(in);
        time("Resize to half", () -> resize.forEach_bicubic(half));
        ScriptIntrinsicColorMatrix color = ScriptIntrinsicColorMatrix.create(rs);
        time("ColorMatrix", () -> color.forEach(in, out));
        ScriptIntrinsicBlend blend = ScriptIntrinsicBlend.create(rs, pixel);
        time("Blend", () -> blend.forEachSrcOver(in, out));
        ScriptIntrinsicLUT tables = ScriptIntrinsicLUT.create(rs, pixel);
        time("LUT", () -> tables.forEach(in, out));
        ScriptIntrinsic3DLUT cube = ScriptIntrinsic3DLUT.create(rs, pixel);
        cube.setLUT(noise(Type.createXYZ(rs, pixel, 17, 17, 17)));
        time("3DLUT", () -> cube.forEach(in, out));
        ScriptIntrinsicHistogram histogram = ScriptIntrinsicHistogram.create(rs, pixel);
        histogram.setOutput(Allocation.createSized(rs, Element.I32_4(rs), 256));
        time("Histogram", () -> histogram.forEach(in));
        timeBlas();
    }
}
