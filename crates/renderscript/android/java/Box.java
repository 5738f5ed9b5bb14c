package lanewise.renderscript;

import java.lang.reflect.Array;
import java.nio.ByteBuffer;

/** Some cells of an allocation, as runs of bytes, and the copying of them. */
final class Box {
    final int runCount;
    final int runBytes;

    private final Allocation allocation;
    private final int firstByte;
    private final int rowsPerSlice;
    private final Extent extent;

    private Box(Allocation allocation, int firstByte, int runBytes, int height, int depth) {
        this.allocation = allocation;
        this.firstByte = firstByte;
        this.runBytes = runBytes;
        runCount = height * depth;
        rowsPerSlice = height;
        extent = allocation.extent();
    }

    /** The first level of the first face, or an adapter's window. With YUV, all the planes. */
    static Box whole(Allocation allocation) {
        return allocation.extent().isDense() ? line(allocation, 0, cellsInLine(allocation)) : rows(allocation);
    }

    static Box rows(Allocation allocation) {
        Extent extent = allocation.extent();
        return of(allocation, 0, 0, 0, extent.length(0), extent.length(1), extent.length(2));
    }

    private static int cellsInLine(Allocation allocation) {
        Extent extent = allocation.extent();
        return allocation.shape().getYuv() != 0 ? allocation.getBytesSize() : extent.isDense() ? extent.cells() : extent.length(0);
    }

    /** Counts cells row after row, as far as they follow each other in memory. */
    static Box line(Allocation allocation, int first, int count) {
        Extent extent = allocation.extent();
        if (count == 0) {
            throw new RSIllegalArgumentException("Cannot copy 0 cells");
        }
        checkRange("cells", first, count, cellsInLine(allocation));
        return new Box(allocation, extent.offset(first, 0, 0), count * extent.cellBytes, 1, 1);
    }

    static Box of(Allocation allocation, int x, int y, int z, int width, int height, int depth) {
        Extent extent = allocation.extent();
        checkRange("columns", x, width, extent.length(0));
        checkRange("rows", y, height, extent.length(1));
        checkRange("slices", z, depth, extent.length(2));
        return new Box(allocation, extent.offset(x, y, z), width * extent.cellBytes, height, depth);
    }

    private static void checkRange(String what, int first, int count, int length) {
        if (first < 0 || count < 0 || count > length - first) {
            throw new RSIllegalArgumentException(
                    "Cannot copy " + count + " " + what + " from number " + first + " on: there are " + length);
        }
    }

    /** Valid only while {@link Heap#LOCK} is held. */
    ByteBuffer run(int index) {
        int offset = firstByte + index / rowsPerSlice * extent.sliceBytes + index % rowsPerSlice * extent.rowBytes;
        return allocation.memory().part(offset, runBytes);
    }

    /** The two have the same shape, and may overlap. */
    void copyFrom(Box source) {
        if (!allocation.getElement().hasLayoutOf(source.allocation.getElement())) {
            throw new RSIllegalArgumentException(
                    "Cannot copy cells of " + source.allocation.getElement() + " to " + allocation.getElement());
        }
        if (source.allocation.owner() == allocation.owner()) {
            byte[] saved = new byte[runCount * runBytes];
            source.copy(saved, true, false);
            copy(saved, false, false);
            return;
        }
        synchronized (Heap.LOCK) {
            for (int index = 0; index < runCount; index++) {
                run(index).put(source.run(index));
            }
        }
    }

    void read(Object array, boolean checksType) {
        copy(checked(array, checksType), true, allocation.padsVectors());
    }

    void write(Object array, boolean checksType) {
        copy(checked(array, checksType), false, allocation.padsVectors());
    }

    /** The bytes have their padding already. */
    void writeBytes(byte[] bytes) {
        copy(bytes, false, false);
    }

    private Object checked(Object array, boolean checksType) {
        Element.DataType type = allocation.getElement().getDataType();
        boolean isFloat = type == Element.DataType.FLOAT_32 || type == Element.DataType.FLOAT_64;
        boolean fits = itemBytes(array) == type.bytes && isFloat == (array instanceof float[] || array instanceof double[]);
        if (checksType && !(fits && type.isNumber())) {
            throw new RSIllegalArgumentException(
                    "A " + array.getClass().getSimpleName() + " does not match cells of " + allocation.getElement());
        }
        return array;
    }

    private static int itemBytes(Object array) {
        int bytes = array instanceof byte[] ? 1
                : array instanceof short[] ? 2
                : array instanceof int[] || array instanceof float[] ? 4
                : array instanceof long[] || array instanceof double[] ? 8 : 0;
        if (bytes == 0) {
            throw new RSIllegalArgumentException("Only arrays of numbers can be copied");
        }
        return bytes;
    }

    /** With {@code skipsPadding}, the array lacks the fourth place of each vector of three. */
    private void copy(Object array, boolean toArray, boolean skipsPadding) {
        int item = itemBytes(array);
        int step = skipsPadding ? allocation.getElement().getBytesSize() : runBytes;
        int piece = skipsPadding ? step / 4 * 3 : step;
        long needed = (long) runCount * (runBytes / Math.max(step, 1)) * piece;
        if (piece % item != 0 || (long) Array.getLength(array) * item < needed) {
            throw new RSIllegalArgumentException("An array of " + Array.getLength(array) + " items of " + item
                    + " bytes cannot hold " + needed + " bytes in runs of " + piece);
        }
        synchronized (Heap.LOCK) {
            for (int index = 0, next = 0; index < runCount; index++) {
                ByteBuffer run = run(index);
                for (int at = 0; at < runBytes; at += step, next += piece / item) {
                    run.position(at);
                    move(run, array, next, piece / item, toArray);
                }
            }
        }
    }

    private static Object move(ByteBuffer bytes, Object array, int at, int n, boolean toArray) {
        if (array instanceof byte[]) {
            return toArray ? bytes.get((byte[]) array, at, n) : bytes.put((byte[]) array, at, n);
        } else if (array instanceof short[]) {
            return toArray ? bytes.asShortBuffer().get((short[]) array, at, n) : bytes.asShortBuffer().put((short[]) array, at, n);
        } else if (array instanceof int[]) {
            return toArray ? bytes.asIntBuffer().get((int[]) array, at, n) : bytes.asIntBuffer().put((int[]) array, at, n);
        } else if (array instanceof long[]) {
            return toArray ? bytes.asLongBuffer().get((long[]) array, at, n) : bytes.asLongBuffer().put((long[]) array, at, n);
        } else if (array instanceof float[]) {
            return toArray ? bytes.asFloatBuffer().get((float[]) array, at, n) : bytes.asFloatBuffer().put((float[]) array, at, n);
        }
        return toArray ? bytes.asDoubleBuffer().get((double[]) array, at, n) : bytes.asDoubleBuffer().put((double[]) array, at, n);
    }
}
