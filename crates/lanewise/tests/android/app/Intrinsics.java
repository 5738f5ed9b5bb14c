package com.example.photo;

import static com.example.photo.Check.*;

import java.util.function.BiConsumer;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import lanewise.renderscript.*;

/** Each intrinsic against its definition, worked out in doubles. */
final class Intrinsics {
    private interface Formula {
        double at(int x, int y, int channel);
    }

    /** An allocation of noise, and the numbers that it started with. */
    private final class Picture {
        final Allocation allocation;
        final int width, height, step;
        final boolean isFloat;
        final double[] numbers;

        Picture(Element element, int width, int height) {
            this.width = width;
            this.height = height;
            allocation = Allocation.createTyped(rs, Type.createXY(rs, element, width, height));
            isFloat = element.getDataType() == Element.DataType.FLOAT_32;
            step = element.getBytesSize() / (isFloat ? 4 : 1);
            byte[] bytes = noise(width * height * step);
            float[] floats = new float[bytes.length];
            IntStream.range(0, bytes.length).forEach(i -> floats[i] = bytes[i] / 128f);
            allocation.copyFrom(isFloat ? floats : bytes);
            numbers = read();
        }

        double[] read() {
            float[] floats = new float[width * height * step];
            byte[] bytes = new byte[floats.length];
            allocation.copyTo(isFloat ? floats : bytes);
            return IntStream.range(0, bytes.length).mapToDouble(i -> isFloat ? floats[i] : bytes[i] & 255).toArray();
        }

        double at(int x, int y, int channel) {
            return numbers[(Math.max(0, Math.min(y, height - 1)) * width + Math.max(0, Math.min(x, width - 1))) * step + channel];
        }

        void check(String what, Formula formula) {
            check(what, 0.01, formula);
        }

        /** A byte may be {@code slack} further off than rounding takes it. */
        void check(String what, double slack, Formula formula) {
            double[] got = read(), right = got.clone();
            for (int i = 0; i < right.length; i++) {
                if (i % step < allocation.getElement().getVectorSize()) {
                    double value = formula.at(i / step % width, i / step / width, i % step);
                    right[i] = isFloat ? value : Math.max(0, Math.min(value, 255));
                }
            }
            near(what + " of " + allocation.getElement(), got, right, isFloat ? 1e-4 : 0.5 + slack);
        }
    }

    private final RenderScript rs;
    private final Element pixel;
    private final Element[] elements;

    Intrinsics(RenderScript rs) {
        this.rs = rs;
        pixel = Element.U8_4(rs);
        elements = new Element[] {pixel, Element.U8(rs), Element.U8_2(rs), Element.U8_3(rs), Element.F32_2(rs), Element.F32_4(rs)};
    }

    void checkAll() {
        blur(pixel, 61, 40, 25);
        blur(Element.U8(rs), 3, 2, 4.5f);
        // Wide enough to go through several strips.
        blur(pixel, 4100, 35, 1);
        for (Element element : elements) {
            convolutions(element, 1 / 13f);
            resize(element, 23, 50, 7);
            resize(element, 23, 9, 45);
            resize(element, 3, 40, 19);
            for (Element other : elements) {
                colorMatrix(element, other);
            }
        }
        // Too large for fixed point.
        convolutions(pixel, 9.1f);
        // Wide enough to go through several strips.
        resize(pixel, 4, 4100, 30);
        sepia();
        yuv();
        blend();
        tables();
        cube(3, 4, 2);
        cube(5, 1, 3);
        histograms();
        histogramsOfLevels();
    }

    private static double sum(int first, int last, IntToDoubleFunction term) {
        double sum = 0;
        for (int i = first; i <= last; i++) {
            sum += term.applyAsDouble(i);
        }
        return sum;
    }

    private void blur(Element element, int width, int height, float radius) {
        Picture in = new Picture(element, width, height);
        ScriptIntrinsicBlur blur = ScriptIntrinsicBlur.create(rs, element);
        blur.setRadius(radius);
        blur.setInput(in.allocation);
        blur.forEach(in.allocation);
        blur.destroy();
        int reach = (int) Math.ceil(radius);
        double[] bell = IntStream.rangeClosed(0, reach).mapToDouble(i -> Math.exp(-Math.pow(i / (0.4 * radius + 0.6), 2) / 2)).toArray();
        double whole = Math.pow(sum(-reach, reach, i -> bell[Math.abs(i)]), 2);
        in.check("blur", 0.05, (x, y, c) ->
                sum(-reach, reach, j -> bell[Math.abs(j)] * sum(-reach, reach, i -> bell[Math.abs(i)] * in.at(x + i, y + j, c))) / whole);
    }

    private void convolutions(Element element, float unit) {
        Picture in = new Picture(element, 37, 11), small = new Picture(element, 37, 11), large = new Picture(element, 37, 11);
        float[] weights = new float[25];
        IntStream.range(0, 25).forEach(i -> weights[i] = (i * 7 % 11 - 4) * unit);
        ScriptIntrinsicConvolve3x3 three = ScriptIntrinsicConvolve3x3.create(rs, element);
        three.setCoefficients(weights);
        three.setInput(in.allocation);
        three.forEach(small.allocation, new Script.LaunchOptions().setX(2, 30).setY(3, 11));
        small.check("3x3", 0.25, (x, y, c) -> x < 2 || x >= 30 || y < 3 ? small.at(x, y, c)
                : sum(0, 8, i -> weights[i] * in.at(x + i % 3 - 1, y + i / 3 - 1, c)));
        ScriptIntrinsicConvolve5x5 five = ScriptIntrinsicConvolve5x5.create(rs, element);
        five.setCoefficients(weights);
        five.setInput(in.allocation);
        five.forEach(large.allocation);
        large.check("5x5", 0.25, (x, y, c) -> sum(0, 24, i -> weights[i] * in.at(x + i % 5 - 2, y + i / 5 - 2, c)));
    }

    /** Keys' cubic, with a = -1/2. */
    private static double spline(double distance) {
        double d = Math.abs(distance);
        return d < 1 ? (1.5 * d - 2.5) * d * d + 1 : d < 2 ? ((2.5 - 0.5 * d) * d - 4) * d + 2 : 0;
    }

    private void resize(Element element, int sourceWidth, int width, int height) {
        Picture in = new Picture(element, sourceWidth, 19), out = new Picture(element, width, height);
        ScriptIntrinsicResize resize = ScriptIntrinsicResize.create(rs);
        resize.setInput(in.allocation);
        resize.forEach_bicubic(out.allocation);
        out.check("resize", 0.1, (x, y, c) -> {
            double u = (x + 0.5) * sourceWidth / width - 0.5, v = (y + 0.5) * 19 / height - 0.5;
            return sum((int) v - 2, (int) v + 2, j -> sum((int) u - 2, (int) u + 2, i -> spline(i - u) * spline(j - v) * in.at(i, j, c)));
        });
    }

    private void colorMatrix(Element from, Element to) {
        Picture in = new Picture(from, 21, 3), out = new Picture(to, 21, 3);
        ScriptIntrinsicColorMatrix color = ScriptIntrinsicColorMatrix.create(rs);
        color.setRGBtoYUV();
        color.setAdd(0, 0.5f, 0.25f, -0.125f);
        color.forEach(in.allocation, out.allocation);
        double[][] rows = {
            {0.299, 0.587, 0.114, 0, 0}, {-0.14713, -0.28886, 0.436, 0, 0.5}, {0.615, -0.51499, -0.10001, 0, 0.25}, {0, 0, 0, 1, -0.125},
        };
        out.check("colours", 0.25, (x, y, c) -> (out.isFloat ? 1 : 255)
                * (rows[c][4] + sum(0, from.getVectorSize() - 1, i -> rows[c][i] * in.at(x, y, i)) / (in.isFloat ? 1 : 255)));
    }

    /** It leaves alpha out. */
    private void sepia() {
        Picture in = new Picture(pixel, 37, 3), out = new Picture(pixel, 37, 3);
        float[] columns = {0.393f, 0.349f, 0.272f, 0.769f, 0.686f, 0.534f, 0.189f, 0.168f, 0.131f};
        ScriptIntrinsicColorMatrix color = ScriptIntrinsicColorMatrix.create(rs);
        color.setColorMatrix(new Matrix3f(columns));
        color.forEach(in.allocation, out.allocation);
        out.check("sepia", 0.25, (x, y, c) -> c == 3 ? in.at(x, y, 3) : sum(0, 2, i -> columns[3 * i + c] * in.at(x, y, i)));
    }

    private void yuv() {
        Picture frame = new Picture(Element.U8(rs), 38, 15), out = new Picture(pixel, 38, 10);
        byte[] bytes = new byte[38 * 15];
        frame.allocation.copyTo(bytes);
        Allocation in = Allocation.createSized(rs, Element.U8(rs), bytes.length);
        in.copyFrom(bytes);
        ScriptIntrinsicYuvToRGB convert = ScriptIntrinsicYuvToRGB.create(rs, pixel);
        convert.setInput(in);
        convert.forEach(out.allocation);
        out.check("NV21", 0.51, (x, y, c) -> {
            double v = frame.at(x & ~1, 10 + y / 2, 0) - 128, u = frame.at(x | 1, 10 + y / 2, 0) - 128;
            return c == 3 ? 255 : (298 * (frame.at(x, y, 0) - 16) + new double[] {409 * v, -100 * u - 208 * v, 516 * u}[c]) / 256;
        });

        Type.Builder planar = new Type.Builder(rs, Element.YUV(rs)).setX(38).setY(10).setYuvFormat(android.graphics.ImageFormat.YV12);
        Allocation planes = Allocation.createTyped(rs, planar.create());
        planes.copyFrom(bytes);
        convert.setInput(planes);
        convert.forEach(out.allocation);
        out.check("YV12", 0.51, (x, y, c) -> {
            int at = 38 * 10 + y / 2 * 19 + x / 2;
            double u = (bytes[at] & 255) - 128, v = (bytes[at + 19 * 5] & 255) - 128;
            return c == 3 ? 255 : (298 * (frame.at(x, y, 0) - 16) + new double[] {409 * v, -100 * u - 208 * v, 516 * u}[c]) / 256;
        });
        convert.setInput(in);
        fails(RSIllegalArgumentException.class, "too small", () -> convert.forEach(new Picture(pixel, 38, 12).allocation));
    }

    private interface Blend {
        int of(int source, int destination, int sourceAlpha, int destinationAlpha, boolean isAlpha);
    }

    private void blend(String name, BiConsumer<Allocation, Allocation> launch, Blend blend) {
        Picture from = new Picture(pixel, 19, 5), to = new Picture(pixel, 19, 5);
        launch.accept(from.allocation, to.allocation);
        to.check(name, (x, y, c) ->
                blend.of((int) from.at(x, y, c), (int) to.at(x, y, c), (int) from.at(x, y, 3), (int) to.at(x, y, 3), c == 3));
    }

    private static int part(int product) {
        return (int) Math.round(product / 255.0);
    }

    private void blend() {
        ScriptIntrinsicBlend blend = ScriptIntrinsicBlend.create(rs, pixel);
        blend("clear", blend::forEachClear, (s, d, sa, da, a) -> 0);
        blend("src", blend::forEachSrc, (s, d, sa, da, a) -> s);
        blend("dst", blend::forEachDst, (s, d, sa, da, a) -> d);
        blend("src over", blend::forEachSrcOver, (s, d, sa, da, a) -> s + part(d * (255 - sa)));
        blend("dst over", blend::forEachDstOver, (s, d, sa, da, a) -> d + part(s * (255 - da)));
        blend("src in", blend::forEachSrcIn, (s, d, sa, da, a) -> part(s * da));
        blend("dst in", blend::forEachDstIn, (s, d, sa, da, a) -> part(d * sa));
        blend("src out", blend::forEachSrcOut, (s, d, sa, da, a) -> part(s * (255 - da)));
        blend("dst out", blend::forEachDstOut, (s, d, sa, da, a) -> part(d * (255 - sa)));
        blend("src atop", blend::forEachSrcAtop, (s, d, sa, da, a) -> a ? d : part(s * da + d * (255 - sa)));
        blend("dst atop", blend::forEachDstAtop, (s, d, sa, da, a) -> a ? s : part(d * sa + s * (255 - da)));
        blend("xor", blend::forEachXor, (s, d, sa, da, a) -> s ^ d);
        blend("multiply", blend::forEachMultiply, (s, d, sa, da, a) -> part(s * d));
        blend("add", blend::forEachAdd, (s, d, sa, da, a) -> s + d);
        blend("subtract", blend::forEachSubtract, (s, d, sa, da, a) -> d - s);
    }

    private void tables() {
        Picture in = new Picture(pixel, 67, 9), out = new Picture(pixel, 67, 9);
        ScriptIntrinsicLUT channels = ScriptIntrinsicLUT.create(rs, pixel);
        for (int i = 0; i < 256; i++) {
            channels.setRed(i, 255 - i);
            channels.setBlue(i, i / 2);
            channels.setAlpha(i, 9);
        }
        channels.forEach(in.allocation, out.allocation);
        out.check("LUT", (x, y, c) -> new double[] {255 - in.at(x, y, 0), in.at(x, y, 1), (int) in.at(x, y, 2) / 2, 9}[c]);
    }

    private void cube(int... size) {
        Picture in = new Picture(pixel, 67, 9), out = new Picture(pixel, 67, 9);
        int count = size[0] * size[1] * size[2];
        byte[] cells = noise(4 * count);
        Allocation cube = Allocation.createTyped(rs, Type.createXYZ(rs, pixel, size[0], size[1], size[2]));
        cube.copyFrom(cells);
        ScriptIntrinsic3DLUT colors = ScriptIntrinsic3DLUT.create(rs, pixel);
        colors.setLUT(cube);
        colors.forEach(in.allocation, out.allocation);
        // Each of three interpolations is rounded.
        out.check("3DLUT", 1, (x, y, c) -> c == 3 ? in.at(x, y, 3) : sum(0, count - 1, cell -> {
            double term = cells[4 * cell + c] & 255;
            for (int axis = 0, rest = cell; axis < 3; rest /= size[axis++]) {
                term *= Math.max(0, 1 - Math.abs(in.at(x, y, axis) / 255 * (size[axis] - 1) - rest % size[axis]));
            }
            return term;
        }));
    }

    private void histograms() {
        Picture in = new Picture(pixel, 131, 70);
        int[] channels = new int[512], levels = new int[256], got = new int[512];
        for (int i = 0; i < 131 * 70; i++) {
            int x = i % 131, y = i / 131;
            channels[2 * (int) in.at(x, y, 0)]++;
            channels[2 * (int) in.at(x, y, 1) + 1]++;
            levels[(int) Math.ceil(in.at(x, y, 0) / 4 + in.at(x, y, 3) / 2 - 0.5)] += x >= 10 ? 1 : 0;
        }
        ScriptIntrinsicHistogram histogram = ScriptIntrinsicHistogram.create(rs, pixel);
        Allocation out = Allocation.createSized(rs, Element.I32_2(rs), 256);
        histogram.setOutput(out);
        histogram.forEach(in.allocation);
        out.copyTo(got);
        equal("histogram", got, channels);
        histogram.setOutput(out = Allocation.createSized(rs, Element.U32(rs), 256));
        histogram.setDotCoefficients(0.25f, 0, 0, 0.5f);
        histogram.forEach_Dot(in.allocation, new Script.LaunchOptions().setX(10, 131));
        out.copyTo(got = new int[256]);
        equal("histogram of sums", got, levels);
    }

    private void histogramsOfLevels() {
        Picture in = new Picture(Element.U8(rs), 23, 6);
        Allocation block = Allocation.createTyped(rs, Type.createXYZ(rs, Element.U8(rs), 23, 2, 3));
        byte[] bytes = new byte[23 * 6];
        in.allocation.copyTo(bytes);
        block.copyFrom(bytes);
        int[] levels = new int[256], halves = new int[256], got = new int[256];
        for (byte level : bytes) {
            levels[level & 255]++;
            halves[(level & 255) / 2]++;
        }
        ScriptIntrinsicHistogram histogram = ScriptIntrinsicHistogram.create(rs, Element.U8(rs));
        Allocation out = Allocation.createSized(rs, Element.I32(rs), 256);
        histogram.setOutput(out);
        histogram.forEach(block);
        out.copyTo(got);
        equal("histogram of three dimensions", got, levels);
        histogram.setDotCoefficients(0.5f, 0.5f, 0, 0);
        histogram.forEach_Dot(in.allocation);
        out.copyTo(got);
        equal("histogram of halves", got, halves);
    }
}
