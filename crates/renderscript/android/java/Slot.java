package lanewise.renderscript;

import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** An object as scripts see it: a handle, a descriptor and perhaps some memory. It may outlive its Java object. */
final class Slot {
    /** Indexed by the {@code FIELD_} constants of {@link Abi}. */
    final int[] fields;
    /** Null for an object without data, and for a view of another's. */
    final Memory data;
    /** What must live as long as this does. */
    final List<Slot> links = new ArrayList<>(0);
    int handle;
    boolean holdsHandles;
    /** A script may have kept the handle. */
    boolean isExposed;
    boolean isMarked;
    int pins;
    WeakReference<Object> owner;
    WeakReference<ByteBuffer> lentBuffer;
    /** Set if the data is a script's state. */
    Program program;

    Slot(int[] fields, Memory data) {
        this.fields = fields;
        this.data = data;
    }

    static int[] blankFields() {
        return new int[Abi.DESCRIPTOR_BYTES / 4];
    }

    static int[] fieldsOfBytes(int bytes) {
        return fieldsOfCells(1, bytes, 0, 0);
    }

    /** Zero stands for an axis that is missing. */
    static int[] fieldsOfCells(int elementBytes, int x, int y, int z) {
        double bytes = (double) elementBytes * x * Math.max(y, 1) * Math.max(z, 1);
        if (bytes > Abi.MAX_ALLOCATION_BYTES) {
            throw new RSIllegalArgumentException("An allocation of " + (long) bytes + " bytes is over 1 GiB");
        }
        int[] fields = blankFields();
        fields[Abi.FIELD_BYTES] = (int) bytes;
        fields[Abi.FIELD_ELEMENT_BYTES] = elementBytes;
        fields[Abi.FIELD_DIM_X] = x;
        fields[Abi.FIELD_DIM_Y] = y;
        fields[Abi.FIELD_DIM_Z] = z;
        fields[Abi.FIELD_ROW_BYTES] = elementBytes * x;
        fields[Abi.FIELD_ROWS] = Math.max(y, 1) * Math.max(z, 1);
        return fields;
    }

    int size(int axis) {
        return fields[Abi.FIELD_DIM_X + axis];
    }

    boolean isHeldByJava() {
        return pins > 0 || owner != null && owner.get() != null || lentBuffer != null && lentBuffer.get() != null;
    }
}
