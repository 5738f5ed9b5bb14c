package lanewise.renderscript;

import android.graphics.ImageFormat;
import java.util.Arrays;

/** An element and up to three sizes. A size of 0 stands for an axis that is missing. */
public class Type extends BaseObj {
    public static class Builder {
        private final RenderScript rs;
        private final Element element;
        private final int[] size = {1, 0, 0};
        private boolean hasMipmaps;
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

        /** Only the first level exists. */
        public Builder setMipmaps(boolean value) {
            hasMipmaps = value;
            return this;
        }

        public Builder setFaces(boolean value) {
            if (value) {
                throw new RSIllegalArgumentException("Lanewise does not support cube maps");
            }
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
            if (yuv != 0 && (size[2] > 0 || element.getBytesSize() != 1)) {
                throw new RSInvalidStateException("A YUV type has cells of one byte, and no size in z");
            }
            return new Type(this);
        }
    }

    private final Element element;
    private final int[] size;
    private final boolean hasMipmaps;
    private final int yuv;

    private Type(Builder builder) {
        super(builder.rs);
        element = builder.element;
        size = builder.size.clone();
        hasMipmaps = builder.hasMipmaps;
        yuv = builder.yuv;
    }

    public static Type createX(RenderScript rs, Element element, int x) {
        return new Builder(rs, element).setX(x).create();
    }

    public static Type createXY(RenderScript rs, Element element, int x, int y) {
        return new Builder(rs, element).setX(x).setY(y).create();
    }

    public static Type createXYZ(RenderScript rs, Element element, int x, int y, int z) {
        return new Builder(rs, element).setX(x).setY(y).setZ(z).create();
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
        return false;
    }

    public int getCount() {
        return length(0) * length(1) * length(2);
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
        if (yuv != 0) {
            boolean isPlanar = yuv == ImageFormat.YV12;
            int rowBytes = isPlanar ? (size[0] + 1) / 2 : size[0] + 1 & ~1;
            int planeBytes = rowBytes * ((length(1) + 1) / 2);
            fields[Abi.FIELD_PLANE_V] = fields[Abi.FIELD_BYTES] + (isPlanar ? planeBytes : 0);
            fields[Abi.FIELD_PLANE_U] = fields[Abi.FIELD_BYTES] + (isPlanar ? 0 : 1);
            fields[Abi.FIELD_CHROMA_ROW_BYTES] = rowBytes;
            fields[Abi.FIELD_CHROMA_STEP] = isPlanar ? 1 : 2;
            long bytes = fields[Abi.FIELD_BYTES] + (long) planeBytes * (isPlanar ? 2 : 1);
            if (bytes > Abi.MAX_ALLOCATION_BYTES) {
                throw new RSIllegalArgumentException("An allocation of " + bytes + " bytes is over 1 GiB");
            }
            fields[Abi.FIELD_BYTES] = (int) bytes;
        }
        return fields;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Type && element.equals(((Type) other).element)
                && Arrays.equals(size, ((Type) other).size) && yuv == ((Type) other).yuv;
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
        System.arraycopy(size, 0, fields, Abi.FIELD_DIM_X, 3);
        return element.describe(fields, false, this);
    }
}
