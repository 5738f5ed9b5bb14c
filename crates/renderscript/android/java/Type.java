package lanewise.renderscript;

import android.graphics.ImageFormat;
import java.util.Arrays;

/** An element and up to three sizes. A size of 0 stands for an axis that is missing. */
public class Type extends BaseObj {
    public enum CubemapFace {
        POSITIVE_X(0), NEGATIVE_X(1), POSITIVE_Y(2), NEGATIVE_Y(3), POSITIVE_Z(4), NEGATIVE_Z(5),
        /** Android has these three misspellings too. */
        POSITVE_X(0), POSITVE_Y(2), POSITVE_Z(4);

        final int id;

        CubemapFace(int id) {
            this.id = id;
        }
    }

    public static class Builder {
        private final RenderScript rs;
        private final Element element;
        private final int[] size = {1, 0, 0};
        private boolean hasMipmaps;
        private boolean hasFaces;
        private int yuv;

        public Builder(RenderScript rs, Element element) {
            this.rs = rs;
            this.element = element;
        }

        private Builder set(int axis, int value) {
            if (value < 1) {
                throw new RSIllegalArgumentException("The size " + value + " in " + "xyz".charAt(axis) + " is below 1");
            }
            size[axis] = value;
            return this;
        }

        public Builder setX(int value) {
            return set(0, value);
        }

        public Builder setY(int value) {
            return set(1, value);
        }

        public Builder setZ(int value) {
            return set(2, value);
        }

        public Builder setMipmaps(boolean value) {
            hasMipmaps = value;
            return this;
        }

        public Builder setFaces(boolean value) {
            hasFaces = value;
            return this;
        }

        public Builder setYuvFormat(int format) {
            if (format != ImageFormat.NV21 && format != ImageFormat.YV12 && format != ImageFormat.YUV_420_888) {
                throw new RSIllegalArgumentException("The YUV formats are NV21, YV12 and YUV_420_888");
            }
            yuv = format;
            return this;
        }

        public Type create() {
            if (size[2] > 0 && size[1] == 0) {
                throw new RSInvalidStateException("A type with a size in z needs one in y");
            }
            if (hasFaces && (size[1] == 0 || size[2] > 0)) {
                throw new RSInvalidStateException("A cube map has sizes in x and y, and none in z");
            }
            if (yuv != 0 && (size[2] > 0 || hasFaces || hasMipmaps)) {
                throw new RSInvalidStateException("A YUV type has no size in z, faces or mipmaps");
            }
            return new Type(this);
        }
    }

    static final int FACES = 6;

    private final Element element;
    private final int[] size;
    private final boolean hasMipmaps;
    private final boolean hasFaces;
    private final int yuv;

    private Type(Builder builder) {
        super(builder.rs);
        element = builder.element;
        size = builder.size.clone();
        hasMipmaps = builder.hasMipmaps;
        hasFaces = builder.hasFaces;
        yuv = builder.yuv;
    }

    private static Type sized(RenderScript rs, Element element, int... size) {
        Builder builder = new Builder(rs, element);
        for (int axis = 0; axis < size.length; axis++) {
            if (size[axis] < 1) {
                throw new RSInvalidStateException("One of the sizes " + Arrays.toString(size) + " is below 1");
            }
            builder.size[axis] = size[axis];
        }
        return builder.create();
    }

    public static Type createX(RenderScript rs, Element element, int x) {
        return sized(rs, element, x);
    }

    public static Type createXY(RenderScript rs, Element element, int x, int y) {
        return sized(rs, element, x, y);
    }

    public static Type createXYZ(RenderScript rs, Element element, int x, int y, int z) {
        return sized(rs, element, x, y, z);
    }

    /** With this element, and three sizes of which the last may be 0. */
    Type withSize(int[] other) {
        return sized(rs, element, Arrays.copyOf(other, other[1] == 0 ? 1 : other[2] == 0 ? 2 : 3));
    }

    public Element getElement() {
        return element;
    }

    public int getX() {
        return size[0];
    }

    public int getY() {
        return size[1];
    }

    public int getZ() {
        return size[2];
    }

    public int getYuv() {
        return yuv;
    }

    public boolean hasMipmaps() {
        return hasMipmaps;
    }

    public boolean hasFaces() {
        return hasFaces;
    }

    /** Of all levels and faces. */
    public int getCount() {
        return (int) (faceCount() * cellsBefore(levelCount()));
    }

    int faceCount() {
        return hasFaces ? FACES : 1;
    }

    int levelCount() {
        return hasMipmaps ? 32 - Integer.numberOfLeadingZeros(size[0] | size[1] | size[2]) : 1;
    }

    private int[] sizeAt(int level) {
        int[] halved = new int[3];
        for (int axis = 0; axis < 3; axis++) {
            halved[axis] = Math.max(size[axis] >> level, Math.min(size[axis], 1));
        }
        return halved;
    }

    /** In one face. A double does not overflow, and is exact for any size that can be allocated. */
    private double cellsBefore(int level) {
        double cells = 0;
        for (int earlier = 0; earlier < level; earlier++) {
            int[] own = sizeAt(earlier);
            cells += (double) own[0] * Math.max(own[1], 1) * Math.max(own[2], 1);
        }
        return cells;
    }

    Extent extent(int level, int face) {
        int cellsAhead = (int) (face * cellsBefore(levelCount()) + cellsBefore(level));
        return Extent.dense(sizeAt(level), element.getBytesSize(), cellsAhead * element.getBytesSize());
    }

    int size(int axis) {
        return size[axis];
    }

    int length(int axis) {
        return Math.max(size[axis], 1);
    }

    /**
     * The layout of an allocation. YUV_420_888 is kept as NV21. YV12 is kept as Android's {@code copyFrom} takes it from
     * an array: the plane of U before that of V, and no padding after their rows.
     */
    int[] fields() {
        int[] fields = Slot.fieldsOfCells(element.getBytesSize(), size[0], size[1], size[2]);
        double bytes = faceCount() * cellsBefore(levelCount()) * element.getBytesSize();
        if (yuv != 0) {
            if (element.getBytesSize() != 1) {
                throw new RSIllegalArgumentException("A YUV allocation has cells of one byte, not " + element);
            }
            boolean isPlanar = yuv == ImageFormat.YV12;
            int rowBytes = isPlanar ? (size[0] + 1) / 2 : size[0] + 1 & ~1;
            int planeBytes = rowBytes * ((length(1) + 1) / 2);
            fields[Abi.FIELD_PLANE_V] = fields[Abi.FIELD_BYTES] + (isPlanar ? planeBytes : 0);
            fields[Abi.FIELD_PLANE_U] = fields[Abi.FIELD_BYTES] + (isPlanar ? 0 : 1);
            fields[Abi.FIELD_CHROMA_ROW_BYTES] = rowBytes;
            fields[Abi.FIELD_CHROMA_STEP] = isPlanar ? 1 : 2;
            bytes += (double) planeBytes * (isPlanar ? 2 : 1);
        }
        fields[Abi.FIELD_BYTES] = Slot.checkedSize(bytes);
        describeShape(fields);
        return fields;
    }

    private void describeShape(int[] fields) {
        System.arraycopy(size, 0, fields, Abi.FIELD_DIM_X, 3);
        fields[Abi.FIELD_HAS_MIPMAPS] = hasMipmaps ? 1 : 0;
        fields[Abi.FIELD_HAS_FACES] = hasFaces ? 1 : 0;
    }

    @Override
    public boolean equals(Object object) {
        if (!(object instanceof Type)) {
            return false;
        }
        Type other = (Type) object;
        return element.equals(other.element) && Arrays.equals(size, other.size) && yuv == other.yuv
                && hasMipmaps == other.hasMipmaps && hasFaces == other.hasFaces;
    }

    @Override
    public int hashCode() {
        return 31 * element.hashCode() + getCount();
    }

    /** Types are values, which allocations go on using: so this one stays usable. */
    @Override
    public void destroy() {}

    @Override
    Slot makeSlot() {
        int[] fields = Slot.blankFields();
        describeShape(fields);
        return element.describe(fields, this);
    }
}
