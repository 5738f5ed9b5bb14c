package com.example.photo;

import static com.example.photo.Check.*;

import android.graphics.Bitmap;
import java.nio.ByteBuffer;
import java.util.stream.IntStream;
import lanewise.renderscript.*;

/** Adapters, mipmaps, cube maps, resizing and elements. */
final class Shapes {
    private static final Class<?> STATE = RSInvalidStateException.class;

    private final RenderScript rs;
    private final ScriptC_shapes script;

    Shapes(RenderScript rs) {
        this.rs = rs;
        script = new ScriptC_shapes(rs);
    }

    void checkAll() {
        windows();
        intrinsicInWindow();
        mipmaps();
        cubeMaps();
        resizing();
        elements();
    }

    private static int[] intsOf(Allocation allocation, int count) {
        int[] values = new int[count];
        allocation.copyTo(values);
        return values;
    }

    private void windows() {
        Element ints = Element.I32(rs);
        Allocation block = Allocation.createTyped(rs, Type.createXYZ(rs, ints, 5, 4, 3));
        AllocationAdapter window = AllocationAdapter.createTyped(rs, block, Type.createXYZ(rs, ints, 3, 2, 2));
        script.set_picture(window);
        window.setX(2);
        window.setY(2);
        window.setZ(1);
        script.forEach_position(window);
        int[] right = new int[60];
        for (int cell = 0; cell < 12; cell++) {
            int x = cell % 3, y = cell / 3 % 2, z = cell / 6;
            right[20 * (z + 1) + 5 * (y + 2) + x + 2] = 2000 + 100 * z + 10 * y + x;
        }
        equal("launch in a window", intsOf(block, 60), right);
        equal("copy of a window", intsOf(window, 12), IntStream.of(right).filter(value -> value != 0).toArray());
        fails(STATE, "would leave", () -> window.setX(3));
        fails(STATE, "no mipmaps", () -> window.setLOD(1));
        fails(STATE, "adapt another", () -> AllocationAdapter.create1D(rs, window));
        block.destroy();
        fails(STATE, "destroyed", () -> intsOf(window, 12));
    }

    private void intrinsicInWindow() {
        Element bytes = Element.U8(rs);
        Allocation image = Allocation.createTyped(rs, Type.createXY(rs, bytes, 4, 3));
        image.copyFrom(new byte[] {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12});
        AllocationAdapter window = AllocationAdapter.createTyped(rs, image, Type.createXY(rs, bytes, 3, 2));
        window.setX(1);
        window.setY(1);
        ScriptIntrinsicConvolve3x3 shift = ScriptIntrinsicConvolve3x3.create(rs, bytes);
        shift.setCoefficients(new float[] {1, 0, 0, 0, 0, 0, 0, 0, 0});
        shift.setInput(window);
        shift.forEach(window);
        byte[] got = new byte[12];
        image.copyTo(got);
        equal("intrinsic in a window", got, new byte[] {1, 2, 3, 4, 5, 6, 6, 7, 9, 6, 6, 7});
    }

    /** Red is {@code first} plus 8 times the pixel's number. */
    private static Bitmap ramp(int width, int height, int first) {
        Bitmap bitmap = Bitmap.createBitmap(width, height, Bitmap.Config.ARGB_8888);
        for (int pixel = 0; pixel < width * height; pixel++) {
            bitmap.pixels[4 * pixel] = (byte) (first + 8 * pixel);
        }
        return bitmap;
    }

    private static int[] redsOf(Allocation allocation, int count) {
        byte[] bytes = new byte[4 * count];
        allocation.copyTo(bytes);
        return IntStream.range(0, count).map(pixel -> bytes[4 * pixel] & 255).toArray();
    }

    private double[] sampled(Sampler.Value filter, float... details) {
        Sampler.Builder sampler = new Sampler.Builder(rs);
        sampler.setMinification(filter);
        script.set_sampler(sampler.create());
        Allocation values = Allocation.createSized(rs, Element.F32(rs), details.length);
        values.copyFrom(details);
        script.forEach_red_at_detail(values, values);
        values.copyTo(details);
        return IntStream.range(0, details.length).mapToDouble(i -> details[i]).toArray();
    }

    private void mipmaps() {
        Allocation picture = Allocation.createFromBitmap(rs, ramp(4, 4, 0), Allocation.MipmapControl.MIPMAP_FULL, Allocation.USAGE_SCRIPT);
        equal("cells of all levels", picture.getType().getCount(), 16 + 4 + 1);
        AllocationAdapter level = AllocationAdapter.create2D(rs, picture);
        level.setLOD(1);
        equal("second level", redsOf(level, 4), new int[] {20, 36, 84, 100});
        level.setLOD(2);
        equal("third level", redsOf(level, 1), new int[] {60});
        fails(RSIllegalArgumentException.class, "no level 3", () -> level.setLOD(3));
        script.set_picture(picture);
        near("nearest level", sampled(Sampler.Value.LINEAR_MIP_NEAREST, 0, 1.4f, 1.6f, 9), new double[] {40, 20, 60, 60}, 1e-3);
        near("between levels", sampled(Sampler.Value.LINEAR_MIP_LINEAR, -1, 1, 1.25f, 9), new double[] {40, 20, 30, 60}, 1e-3);
    }

    private void cubeMaps() {
        Bitmap[] faces = IntStream.range(0, 6).mapToObj(face -> ramp(4, 4, face)).toArray(Bitmap[]::new);
        script.set_picture(Allocation.createCubemapFromCubeFaces(rs, faces[0], faces[1], faces[2], faces[3], faces[4], faces[5],
                Allocation.MipmapControl.MIPMAP_FULL, Allocation.USAGE_SCRIPT));
        Allocation out = Allocation.createTyped(rs, Type.createXY(rs, Element.RGBA_8888(rs), 3, 2));
        script.invoke_copy_small_face(out);
        equal("level of a face", redsOf(out, 6), new int[] {25, 41, 0, 89, 105, 0});

        AllocationAdapter face = AllocationAdapter.create2D(rs, Allocation.createCubemapFromBitmap(rs, ramp(12, 2, 0)));
        face.setFace(Type.CubemapFace.POSITIVE_Y);
        equal("face of a strip", redsOf(face, 4), new int[] {32, 40, 128, 136});
        fails(RSIllegalArgumentException.class, "six squares", () -> Allocation.createCubemapFromBitmap(rs, ramp(18, 3, 0)));
    }

    private void resizing() {
        Allocation line = Allocation.createSized(rs, Element.I32(rs), 2);
        line.copyFrom(new int[] {7, 8});
        ByteBuffer before = line.getByteBuffer();
        script.set_picture(line);
        line.resize(5000);
        equal("kept", intsOf(line, 5000)[1] + before.getInt(4), 16);
        script.forEach_position(line);
        equal("grown", intsOf(line, 5000), IntStream.range(0, 5000).toArray());
    }

    private Element pair(String second) {
        return new Element.Builder(rs).add(Element.U8(rs), "a").add(Element.U8(rs), "#padding_1").add(Element.I16(rs), second).create();
    }

    private void elements() {
        equal("cached", Element.F32_2(rs) == Element.createVector(rs, Element.DataType.FLOAT_32, 2), true);
        equal("kinds", new boolean[] {Element.A_8(rs).equals(Element.U8(rs)), Element.A_8(rs).isCompatible(Element.U8(rs))},
                new boolean[] {false, true});
        equal("names", new boolean[] {pair("b").equals(pair("b")), pair("b").isCompatible(pair("c"))}, new boolean[] {true, false});

        Allocation pairs = Allocation.createSized(rs, pair("b"), 2);
        FieldPacker cell = new FieldPacker(4);
        cell.addU8((short) 200);
        cell.addI16((short) -2);
        pairs.setFromFieldPacker(1, cell);
        FieldPacker member = new FieldPacker(2);
        member.addI16((short) 3);
        pairs.setFromFieldPacker(0, 2, member);
        byte[] got = new byte[8];
        pairs.copy1DRangeToUnchecked(0, 2, got);
        equal("packed", got, new byte[] {0, 0, 3, 0, -56, 0, -2, -1});
        equal("unpacked", new int[] {cell.subI16(), cell.subI8(), cell.subI8()}, new int[] {-2, 0, -56});
        fails(IllegalArgumentException.class, "unsigned", () -> cell.addU8((short) 256));
    }
}
