package lanewise.renderscript;

import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** An object as scripts see it: a handle, a descriptor and perhaps some memory. It may outlive its Java object. */
final class Slot {
    /** Indexed by the {@code FIELD_} constants of {@link Abi}. */
    final int[] fields;
    /** Null for an object without data, and for a view of another's. */
    Memory data;
    /** What must live as long as this does. */
    final List<Slot> links = new ArrayList<>(0);
    int handle;
    /** A second handle that fits in a pointer of 32 bits, or 0. */
    int shortHandle;
    boolean holdsHandles;
    /** A script may have kept the handle. */
    boolean isExposed;
    boolean isMarked;
    int pins;
    WeakReference<Object> owner;
    /** What {@code getByteBuffer} has given out, by the offset at which each starts. */
    final Map<Integer, WeakReference<ByteBuffer>> lentBuffers = new HashMap<>(0);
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

    static int checkedSize(double bytes) {
        if (bytes > Abi.MAX_ALLOCATION_BYTES) {
            throw new RSIllegalArgumentException("An allocation of " + (long) bytes + " bytes is over 1 GiB");
        }
        return (int) bytes;
    }

    /** Zero stands for an axis that is missing. */
    static int[] fieldsOfCells(int elementBytes, int x, int y, int z) {
        int[] fields = blankFields();
        fields[Abi.FIELD_BYTES] = checkedSize((double) elementBytes * x * Math.max(y, 1) * Math.max(z, 1));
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

    /** The data from an offset on, which is kept for as long as the buffer is. */
    ByteBuffer lend(int offset) {
        ByteBuffer lent = lentBuffers.containsKey(offset) ? lentBuffers.get(offset).get() : null;
        if (lent == null) {
            lent = Native.view(data.address + offset, fields[Abi.FIELD_BYTES] - offset).order(ByteOrder.LITTLE_ENDIAN);
            lentBuffers.put(offset, new WeakReference<>(lent));
        }
        lent.clear();
        return lent;
    }

    boolean isLent() {
        for (WeakReference<ByteBuffer> lent : lentBuffers.values()) {
            if (lent.get() != null) {
                return true;
            }
        }
        return false;
    }

    boolean isHeldByJava() {
        return pins > 0 || owner != null && owner.get() != null || isLent();
    }
}
