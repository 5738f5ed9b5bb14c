package lanewise.renderscript;

import java.nio.ByteBuffer;

/** Fills each level from the one before: a cell is the mean of the two cells along each axis, rounded down. */
final class Mipmaps {
    private final ByteBuffer bytes;
    private final Element.DataType dataType;
    /** The offsets of the cells that the next one is made from. Along an axis of one cell, that counts twice. */
    private final int[] sources = new int[8];

    private Mipmaps(ByteBuffer bytes, Element.DataType dataType) {
        this.bytes = bytes;
        this.dataType = dataType;
    }

    static void generate(Allocation allocation) {
        Type type = allocation.getType();
        Element.DataType dataType = type.getElement().getDataType();
        boolean isColor = dataType == Element.DataType.UNSIGNED_8 || dataType == Element.DataType.FLOAT_32 || dataType.isPacked();
        if (type.hasMipmaps() && !isColor) {
            throw new RSIllegalArgumentException("Cannot make mipmaps from cells of " + type.getElement());
        }
        synchronized (Heap.LOCK) {
            Mipmaps mipmaps = new Mipmaps(allocation.memory().bytes, dataType);
            for (int face = 0; face < type.faceCount(); face++) {
                for (int level = 1; level < type.levelCount(); level++) {
                    mipmaps.shrink(type.extent(level - 1, face), type.extent(level, face));
                }
            }
        }
    }

    private void shrink(Extent from, Extent to) {
        for (int cell = 0; cell < to.cells(); cell++) {
            int x = cell % to.length(0);
            int y = cell / to.length(0) % to.length(1);
            int z = cell / to.length(0) / to.length(1);
            for (int corner = 0; corner < sources.length; corner++) {
                sources[corner] = from.offset(
                        Math.min(2 * x + (corner & 1), from.length(0) - 1),
                        Math.min(2 * y + (corner >> 1 & 1), from.length(1) - 1),
                        Math.min(2 * z + (corner >> 2), from.length(2) - 1));
            }
            for (int within = 0; within < to.cellBytes; within += dataType.bytes) {
                putMean(to.offset(x, y, z) + within, within);
            }
        }
    }

    private void putMean(int target, int within) {
        if (dataType.isPacked()) {
            bytes.putShort(target, packedMean());
            return;
        }
        boolean isFloat = dataType == Element.DataType.FLOAT_32;
        double sum = 0;
        for (int source : sources) {
            sum += isFloat ? bytes.getFloat(source + within) : bytes.get(source + within) & 0xff;
        }
        if (isFloat) {
            bytes.putFloat(target, (float) (sum / sources.length));
        } else {
            bytes.put(target, (byte) (int) (sum / sources.length));
        }
    }

    private short packedMean() {
        int[] masks = dataType == Element.DataType.UNSIGNED_5_6_5 ? new int[] {0xf800, 0x7e0, 0x1f}
                : dataType == Element.DataType.UNSIGNED_5_5_5_1 ? new int[] {0xf800, 0x7c0, 0x3e, 1}
                : new int[] {0xf000, 0xf00, 0xf0, 0xf};
        int mean = 0;
        for (int mask : masks) {
            int sum = 0;
            for (int source : sources) {
                sum += bytes.getShort(source) & mask;
            }
            mean |= sum / sources.length & mask;
        }
        return (short) mean;
    }
}
