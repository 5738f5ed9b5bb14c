package lanewise.renderscript;

import android.graphics.Bitmap;

/** Makes cube maps from bitmaps. The faces come in the order of {@link Type.CubemapFace}. */
final class Cubemaps {
    private Cubemaps() {}

    /** The faces lie side by side. */
    static Allocation fromStrip(RenderScript rs, Bitmap strip, Allocation.MipmapControl mips, int usage) {
        int side = strip.getHeight();
        if (strip.getWidth() != Type.FACES * side || Integer.bitCount(side) != 1) {
            throw new RSIllegalArgumentException("A bitmap of " + strip.getWidth() + " x " + side
                    + " is not six squares in a row whose side is a power of two");
        }
        Allocation cube = blank(rs, strip, mips, usage);
        Allocation whole = Allocation.createFromBitmap(rs, strip);
        AllocationAdapter adapter = AllocationAdapter.create2D(rs, cube);
        for (int face = 0; face < Type.FACES; face++) {
            adapter.setFace(Type.CubemapFace.values()[face]);
            adapter.copy2DRangeFrom(0, 0, side, side, whole, face * side, 0);
        }
        whole.destroy();
        cube.generateMipmaps();
        return cube;
    }

    static Allocation fromFaces(RenderScript rs, Bitmap[] faces, Allocation.MipmapControl mips, int usage) {
        Allocation cube = blank(rs, faces[0], mips, usage);
        AllocationAdapter adapter = AllocationAdapter.create2D(rs, cube);
        for (int face = 0; face < Type.FACES; face++) {
            adapter.setFace(Type.CubemapFace.values()[face]);
            adapter.copyFrom(faces[face]);
        }
        cube.generateMipmaps();
        return cube;
    }

    private static Allocation blank(RenderScript rs, Bitmap sample, Allocation.MipmapControl mips, int usage) {
        Type.Builder type = new Type.Builder(rs, Bitmaps.elementOf(rs, sample));
        type.setX(sample.getHeight()).setY(sample.getHeight()).setFaces(true);
        return Allocation.createTyped(rs, type.setMipmaps(mips == Allocation.MipmapControl.MIPMAP_FULL).create(), usage);
    }
}
