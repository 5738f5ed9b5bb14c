package lanewise.renderscript;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;

/** Values on their way to a script. Only for the generated classes. */
public final class Packer {
    public final ByteBuffer bytes;

    /** Keeps the objects alive until their handles have arrived. */
    private final List<BaseObj> objects;

    public Packer(int size) {
        this(new byte[size], new ArrayList<>(0));
    }

    Packer(byte[] packed, List<BaseObj> objects) {
        bytes = ByteBuffer.wrap(packed).order(ByteOrder.LITTLE_ENDIAN);
        this.objects = objects;
    }

    public void putObject(int offset, BaseObj object) {
        objects.add(object);
        bytes.putInt(offset, BaseObj.expose(object));
    }

    public void putMatrix(int offset, float[] matrix) {
        Memory.part(bytes, offset, 4 * matrix.length).asFloatBuffer().put(matrix);
    }

    /** Java holds an unsigned number in a wider type. */
    public static long unsigned(long value, int bits) {
        if (value >>> bits != 0) {
            throw new RSIllegalArgumentException(value + " is not an unsigned number of " + bits + " bits");
        }
        return value;
    }

    public static void checkLength(int given, int needed) {
        if (given < needed) {
            throw new RSIllegalArgumentException("An array of " + given + " items is too short: " + needed + " are needed");
        }
    }

    /** Writes over bytes of a script's state, an allocation or a call. */
    void copyTo(Memory memory, int offset) {
        memory.part(offset, bytes.capacity()).put(bytes.array());
    }

    /** Writes over an allocation's bytes, from an offset in one of its cells on. */
    public void copyTo(Allocation allocation, int cell, int offset) {
        synchronized (Heap.LOCK) {
            copyTo(allocation.memory(), allocation.extent().offset(cell, 0, 0) + offset);
        }
    }
}
