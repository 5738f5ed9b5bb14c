package lanewise.renderscript;

/** Where a box of cells lies in an allocation's memory: one level of one face, or a window on that. */
final class Extent {
    final int cellBytes;
    final int firstByte;
    /** From one row to the next. */
    final int rowBytes;
    final int sliceBytes;

    /** Zero stands for an axis that is missing. */
    private final int[] size;

    private Extent(int[] size, int cellBytes, int firstByte, int rowBytes, int sliceBytes) {
        this.size = size;
        this.cellBytes = cellBytes;
        this.firstByte = firstByte;
        this.rowBytes = rowBytes;
        this.sliceBytes = sliceBytes;
    }

    static Extent dense(int[] size, int cellBytes, int firstByte) {
        int rowBytes = size[0] * cellBytes;
        return new Extent(size, cellBytes, firstByte, rowBytes, rowBytes * Math.max(size[1], 1));
    }

    Extent window(int[] corner, int[] inner) {
        return new Extent(inner, cellBytes, offset(corner[0], corner[1], corner[2]), rowBytes, sliceBytes);
    }

    int size(int axis) {
        return size[axis];
    }

    int length(int axis) {
        return Math.max(size[axis], 1);
    }

    int cells() {
        return length(0) * length(1) * length(2);
    }

    int offset(int x, int y, int z) {
        return firstByte + z * sliceBytes + y * rowBytes + x * cellBytes;
    }

    /** From the start of its first cell to the end of its last. */
    int spannedBytes() {
        return offset(length(0), length(1) - 1, length(2) - 1) - firstByte;
    }

    /** Whether nothing lies between its cells. */
    boolean isDense() {
        return spannedBytes() == cells() * cellBytes;
    }

    /** Changes the fields of a descriptor that has as many rows as this, or one, so that it steps over the gaps. */
    void describeRows(int[] fields) {
        if (isDense() || fields[Abi.FIELD_ROWS] == 1) {
            return;
        }
        fields[Abi.FIELD_SLICE_ROWS] = sliceBytes / rowBytes;
        fields[Abi.FIELD_ROWS] = (length(2) - 1) * (sliceBytes / rowBytes) + length(1);
        fields[Abi.FIELD_ROW_BYTES] = rowBytes;
        fields[Abi.FIELD_BYTES] = rowBytes * fields[Abi.FIELD_ROWS];
    }
}
