package com.example.photo;

import static com.example.photo.Check.*;

import android.content.Context;
import android.graphics.Bitmap;
import android.graphics.ImageFormat;
import android.media.Image;
import android.util.Log;
import android.view.Surface;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import lanewise.renderscript.*;

public final class App {
    private static final RenderScript rs = RenderScript.create(new Context());

    public static void main(String[] arguments) throws Exception {
        bitmaps();
        variablesAndStructs();
        invokables();
        reductions();
        copies();
        matrices();
        groups();
        surfaces();
        new Intrinsics(rs).checkAll();
        new Shapes(rs).checkAll();
        Blas.checkAll(rs);
        contexts();
        mistakes();
        memoryComesBack();
        RenderScript.releaseAllContexts();
        fails(RSInvalidStateException.class, "context was destroyed", () -> Element.U8(rs));
    }

    private static Allocation ints(int... values) {
        Allocation allocation = Allocation.createSized(rs, Element.I32(rs), values.length);
        allocation.copyFrom(values);
        return allocation;
    }

    private static int[] intsOf(Allocation allocation) {
        int[] values = new int[allocation.getType().getCount()];
        allocation.copyTo(values);
        return values;
    }

    private static void bitmaps() {
        Bitmap photo = Bitmap.createBitmap(203, 77, Bitmap.Config.HARDWARE);
        Bitmap result = Bitmap.createBitmap(203, 77, Bitmap.Config.ARGB_8888);
        photo.pixels = noise(photo.pixels.length);
        Allocation in = Allocation.createFromBitmap(rs, photo);
        Allocation out = Allocation.createFromBitmap(rs, result);
        ScriptC_photo script = new ScriptC_photo(rs);
        script.set_gain(script.get_gain() * ScriptC_photo.const_HALVES.y);
        script.forEach_brighten(in, out, new Script.LaunchOptions().setX(3, 200).setY(1, 999));
        out.syncAll(Allocation.USAGE_SCRIPT);
        byte[] right = new byte[photo.pixels.length];
        int[] tint = {1, 2, 3, script.get_tint().w};
        for (int i = 4 * 203; i < right.length; i++) {
            boolean isInside = i / 4 % 203 >= 3 && i / 4 % 203 < 200;
            right[i] = isInside ? (byte) (Math.min(3 * (photo.pixels[i] & 255), 255) ^ tint[i % 4]) : 0;
        }
        equal("brighten", result.pixels, right);

        Bitmap mask = Bitmap.createBitmap(3, 2, Bitmap.Config.ALPHA_8);
        mask.pixels = new byte[] {1, 2, 3, 0, 4, 5, 6, 0};
        Allocation alphas = Allocation.createFromBitmap(rs, mask);
        alphas.copy1DRangeFrom(2, 2, new byte[] {8, 9});
        alphas.copyTo(mask);
        equal("padded rows", mask.pixels, new byte[] {1, 2, 8, 0, 9, 5, 6, 0});
    }

    private static void variablesAndStructs() {
        equal("first value", new ScriptC_photo(rs).get_steps(), new int[][] {{1, 65535, 0}, {4, 0, 0}});
        ScriptC_photo script = new ScriptC_photo(rs);
        Allocation out = Allocation.createTyped(rs, Type.createXY(rs, Element.I32(rs), 3, 2));
        Allocation table = ints(10, 20, 30);
        Allocation kept = ints(100);
        script.set_table(table);
        script.invoke_keep(kept);
        // The script still holds both, so the next allocations must not take their place.
        table.destroy();
        kept.destroy();
        ints(-1, -1, -1);
        script.forEach_look_up(out);
        equal("held", intsOf(out), new int[] {117, 127, 137, 117, 107, 107});

        ScriptField_Spot spots = new ScriptField_Spot(rs, 2);
        ScriptField_Spot.Item spot = new ScriptField_Spot.Item();
        spot.position = new Float3(1, 2, 4);
        spot.new$[1] = -8;
        spot.turn.set(1, 0, 16);
        spots.set(spot, 1, false);
        spots.copyAll();
        spots.set_level(0, (short) 200, true);
        script.bind_spots(spots);
        script.set_focus(spot);
        Allocation lengths = Allocation.createSized(rs, Element.F32(rs), 2);
        script.forEach_measure(spots.getAllocation(), lengths);
        float[] got = new float[2];
        lengths.copyTo(got);
        equal("structs", got, new float[] {402, 214});
        equal("layout", new int[] {ScriptField_Spot.Item.sizeof, spots.getElement().getSubElementOffsetBytes(3), ScriptC_photo.const_VERSION},
                new int[] {48, 24, -3});
    }

    private static void invokables() throws Exception {
        CompletableFuture<int[]> message = new CompletableFuture<>();
        rs.setMessageHandler(new RenderScript.RSMessageHandler() {
            @Override
            public void run() {
                message.complete(new int[] {mID, mLength, mData[0]});
            }
        });
        ScriptC_photo script = new ScriptC_photo(rs);
        Allocation numbers = ints(IntStream.range(0, 1001).toArray());
        Allocation counts = ints(0, 0);
        script.set_self(script);
        script.bind_counts(counts);
        script.invoke_add_twice(numbers, true, 40000);
        equal("rsForEach", intsOf(numbers), IntStream.range(-80000, -78999).toArray());
        equal("atomics", intsOf(counts), new int[] {1002, 1000});
        equal("message", message.get(100, TimeUnit.SECONDS), new int[] {5, 4, -40000});
        equal("rsDebug", Log.last, "added -40000");
        script.forEach_root(ints(1, 2), numbers = ints(0, 0), 30);
        equal("user data", intsOf(numbers), new int[] {31, 32});
        script.set_width(5000);
        fails(RSRuntimeException.class, "photo.rs:61", () -> script.forEach_last_of_many(counts));
        script.set_width(4096);
        script.forEach_last_of_many(counts);
        equal("variable length", intsOf(counts), new int[] {4095, 0});

        new ScriptC_sums(rs).invoke_fourth_power(ints(2, 3), counts);
        equal("rsCreateAllocation", intsOf(counts), new int[] {16, 81});
    }

    private static void reductions() {
        ScriptC_sums script = new ScriptC_sums(rs);
        long[] numbers = LongStream.range(0, 100_003).map(i -> i * i - 5).toArray();
        equal("total", script.reduce_total(numbers).get(), Arrays.stream(numbers).sum());
        Allocation image = Allocation.createTyped(rs, Type.createXY(rs, Element.RGBA_8888(rs), 300, 200));
        image.copy2DRangeFrom(251, 133, 1, 2, new byte[] {9, 9, 9, 0, -1, 0, 0, 0});
        Int2 anywhere = script.reduce_brightest(image).get();
        Int2 above = script.reduce_brightest(image, new Script.LaunchOptions().setY(7, 134)).get();
        equal("brightest", new int[] {anywhere.x, anywhere.y, above.x, above.y}, new int[] {251, 134, 251, 133});
    }

    private static void copies() {
        Allocation cube = Allocation.createTyped(rs, Type.createXYZ(rs, Element.I32(rs), 3, 2, 2));
        cube.copyFrom(IntStream.range(0, 12).toArray());
        cube.copy3DRangeFrom(1, 1, 0, 2, 1, 2, cube, 0, 1, 0);
        equal("overlap", intsOf(cube), new int[] {0, 1, 2, 3, 3, 4, 6, 7, 8, 9, 9, 10});
        Allocation vectors = Allocation.createSized(rs, Element.F32_3(rs), 2);
        vectors.setAutoPadding(true);
        vectors.copyFrom(new float[] {1, 2, 3, 4, 5, 6});
        ByteBuffer bytes = vectors.getByteBuffer();
        vectors.destroy();
        equal("padding", bytes.getFloat(16), 4f);
    }

    private static double[] numbers(Matrix4f matrix) {
        return IntStream.range(0, 16).mapToDouble(i -> matrix.getArray()[i]).toArray();
    }

    private static void matrices() {
        Matrix4f matrix = new Matrix4f();
        matrix.translate(1, 2, 3);
        matrix.rotate(90, 0, 0, 2);
        matrix.scale(2, 3, 4);
        near("matrix", numbers(matrix), new double[] {0, 2, 0, 0, -3, 0, 0, 0, 0, 0, 4, 0, 1, 2, 3, 1}, 1e-6);
        Matrix4f inverse = new Matrix4f();
        inverse.loadPerspective(50, 1.5f, 1, 9);
        matrix.multiply(inverse);
        inverse.load(matrix);
        inverse.inverse();
        matrix.multiply(inverse);
        near("inverse", numbers(matrix), numbers(new Matrix4f()), 1e-5);
        matrix.loadProjectionNormalized(200, 100);
        near("projection", numbers(matrix), new double[] {1, 0, 0, 0, 0, 2, 0, 0, 0, 0, 101 / 99.0, 1, 0, 0, 2 / 99.0, 2}, 1e-6);
    }

    private static void groups() {
        ScriptC_sums sums = new ScriptC_sums(rs);
        ScriptC_photo photo = new ScriptC_photo(rs);
        Type type = Type.createX(rs, Element.I32(rs), 2);
        ScriptGroup.Builder2 builder = new ScriptGroup.Builder2(rs);
        ScriptGroup.Future squares = builder.addKernel(sums.getKernelID_square(), type, builder.addInput()).getReturn();
        builder.addInvoke(photo.getInvokeID_keep(), ints(1000));
        ScriptGroup.Binding table = new ScriptGroup.Binding(photo.getFieldID_table(), squares);
        ScriptGroup group = builder.create("look_up", builder.addKernel(photo.getKernelID_look_up(), type, table).getReturn());
        equal("closures", intsOf((Allocation) group.execute(ints(2, 3))[0]), new int[] {1011, 1016});

        group = new ScriptGroup.Builder(rs).addKernel(photo.getKernelID_look_up()).addKernel(sums.getKernelID_square())
                .addConnection(type, sums.getKernelID_square(), photo.getFieldID_table()).create();
        Allocation out = ints(0, 0);
        group.setInput(sums.getKernelID_square(), ints(4, 5));
        group.setOutput(photo.getKernelID_look_up(), out);
        group.execute();
        equal("connections", intsOf(out), new int[] {1023, 1032});

        builder = new ScriptGroup.Builder2(rs);
        table = new ScriptGroup.Binding(photo.getFieldID_table(), builder.addInput());
        ScriptGroup.Closure first = builder.addKernel(photo.getKernelID_look_up(), type, table);
        equal("global", builder.create("global", first.getGlobal(photo.getFieldID_table())).execute(out)[0] == out, true);

        Class<?> state = RSInvalidStateException.class;
        Script.KernelID square = sums.getKernelID_square();
        Script.KernelID second = new ScriptC_sums(rs).getKernelID_square();
        ScriptGroup.Builder pair = new ScriptGroup.Builder(rs).addKernel(square).addKernel(second);
        fails(state, "join all", pair::create);
        pair.addConnection(type, square, second);
        fails(state, "cycle", () -> pair.addConnection(type, second, square));
        fails(state, "before any connection", () -> pair.addKernel(photo.getKernelID_look_up()));
        fails(RSIllegalArgumentException.class, "connected there", () -> pair.create().setInput(second, out));
        fails(RSIllegalArgumentException.class, "name", () -> new ScriptGroup.Builder2(rs).create("two words"));
    }

    private static void contexts() throws Exception {
        fails(RSIllegalArgumentException.class, "flags", () -> RenderScript.create(new Context(), RenderScript.ContextType.NORMAL, 1));
        RenderScript debug = RenderScript.create(new Context(), RenderScript.ContextType.DEBUG, RenderScript.CREATE_FLAG_LOW_POWER);
        ScriptC_photo script = new ScriptC_photo(debug);
        Allocation one = Allocation.createSized(debug, Element.I32(debug), 1);
        script.set_table(one);
        script.invoke_keep(one);
        script.forEach_look_up(one);
        Allocation two = Allocation.createSized(debug, Element.I32(debug), 2);
        CompletableFuture<String> error = new CompletableFuture<>();
        debug.setErrorHandler(new RenderScript.RSErrorHandler() {
            @Override
            public void run() {
                error.complete(mErrorMessage);
            }
        });
        script.forEach_look_up(two);
        equal("debug", error.get(100, TimeUnit.SECONDS), "photo.rs:34:20: in `look_up`, cell (1, 0, 0): a read is outside `table`");

        CompletableFuture<int[]> message = new CompletableFuture<>();
        debug.setMessageHandler(new RenderScript.RSMessageHandler() {
            @Override
            public void run() {
                message.complete(new int[] {mID, mLength, mData[0]});
            }
        });
        new ScriptC_shapes(debug).invoke_send_nothing();
        equal("empty message", message.get(100, TimeUnit.SECONDS), new int[] {9, 0, 0});
    }

    private static Image.Plane plane(int pixelStride, int rowStride, byte[] bytes) {
        Image.Plane plane = new Image.Plane();
        plane.buffer = ByteBuffer.wrap(bytes);
        plane.pixelStride = pixelStride;
        plane.rowStride = rowStride;
        return plane;
    }

    private static void surfaces() {
        Type type = new Type.Builder(rs, Element.YUV(rs)).setX(4).setY(2).setYuvFormat(ImageFormat.YUV_420_888).create();
        Allocation[] queue = Allocation.createAllocations(rs, type, Allocation.USAGE_IO_INPUT | Allocation.USAGE_SCRIPT, 2);
        Allocation camera = queue[1];
        Surface input = queue[0].getSurface();
        queue[0].destroy();
        camera.setOnBufferAvailableListener(Allocation::ioReceive);
        Image frame = new Image();
        frame.width = 4;
        frame.height = 2;
        frame.planes = new Image.Plane[] {
            plane(1, 5, new byte[] {1, 2, 3, 4, 0, 5, 6, 7, 8}), plane(2, 8, new byte[] {11, 0, 12}), plane(1, 8, new byte[] {21, 22}),
        };
        input.frames.add(frame);
        input.onFrame.run();
        byte[] received = new byte[12];
        camera.copyTo(received);
        equal("camera", received, new byte[] {1, 2, 3, 4, 5, 6, 7, 8, 21, 11, 22, 12});

        Allocation screen = Allocation.createSized(rs, Element.RGBA_8888(rs), 3, Allocation.USAGE_IO_OUTPUT);
        Surface surface = new Surface();
        screen.setSurface(surface);
        screen.copyFrom(received);
        screen.ioSend();
        equal("screen", surface.shown, received);
        fails(RSIllegalArgumentException.class, "USAGE_IO_OUTPUT", camera::ioSend);
    }

    private static void mistakes() {
        Class<?> runtime = RSRuntimeException.class, argument = RSIllegalArgumentException.class, state = RSInvalidStateException.class;
        ScriptC_sums script = new ScriptC_sums(rs);
        Allocation two = ints(1, 2), three = ints(1, 2, 3), floats = Allocation.createSized(rs, Element.F32(rs), 2);
        fails(runtime, "Type mismatch", () -> script.forEach_square(two, floats));
        fails(runtime, "Dimension mismatch", () -> script.forEach_square(three, two));
        fails(runtime, "Dimension mismatch", () -> script.invoke_fourth_power(three, two));
        fails(runtime, "Type mismatch", () -> script.invoke_fourth_power(two, Allocation.createSized(rs, Element.U8(rs), 2)));
        fails(runtime, "lacks an allocation", () -> script.invoke_fourth_power(two, null));
        fails(argument, "null", () -> script.forEach_square(null, two));
        fails(argument, "lies outside", () -> script.forEach_square(two, two, new Script.LaunchOptions().setX(2, 3)));
        fails(argument, "does not match", () -> two.copyTo(new float[2]));
        fails(argument, "cannot hold", () -> three.copyFrom(new int[2]));
        fails(argument, "Cannot copy", () -> three.copy1DRangeFrom(2, Integer.MAX_VALUE, new int[9]));
        fails(argument, "bitmap is 3 x 1", () -> two.copyTo(Bitmap.createBitmap(3, 1, Bitmap.Config.ARGB_8888)));
        fails(argument, "over 1 GiB", () -> Allocation.createTyped(rs, Type.createXY(rs, Element.I32(rs), 1 << 16, 1 << 16)));
        fails(argument, "unsigned", () -> new ScriptC_photo(rs).set_tint(new Short4((short) 256, (short) 0, (short) 0, (short) 0)));
        fails(argument, "radius", () -> ScriptIntrinsicBlur.create(rs, Element.U8(rs)).setRadius(26));
        Allocation row = Allocation.createSized(rs, Element.U8(rs), 9);
        fails(argument, "two dimensions", () -> ScriptIntrinsicBlur.create(rs, Element.U8(rs)).setInput(row));
        fails(state, "no input", () -> ScriptIntrinsicResize.create(rs).forEach_bicubic(floats));
        three.destroy();
        fails(state, "destroyed", () -> three.copyTo(new int[3]));
        fails(state, "destroyed", () -> script.forEach_square(three, three));
        fails(state, "destroyed", () -> script.invoke_fourth_power(three, two));
        fails(state, "destroyed", three::destroy);
        script.destroy();
        fails(state, "destroyed", () -> script.forEach_square(two, two));
    }

    private static long mappedBytes() throws Exception {
        return 4096 * Long.parseLong(Files.readAllLines(Paths.get("/proc/self/statm")).get(0).split(" ")[0]);
    }

    /** Apps seldom destroy what they make for each frame. */
    private static void memoryComesBack() throws Exception {
        ScriptC_photo script = new ScriptC_photo(rs);
        long before = mappedBytes();
        for (int frame = 0; frame < 40; frame++) {
            script.set_table(Allocation.createSized(rs, Element.U8(rs), 128 << 20));
        }
        equal("memory", mappedBytes() - before < 2L << 30, true);
    }
}
