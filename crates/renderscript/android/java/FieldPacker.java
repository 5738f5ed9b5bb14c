package lanewise.renderscript;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Lays values out as a script expects them, for the classes that the SDK's compiler wrote. A number is aligned to its size. */
public class FieldPacker {
    private final ByteBuffer bytes;
    /** Keeps the objects alive until their handles have arrived. */
    private final List<BaseObj> objects = new ArrayList<>(0);
    private int position;

    public FieldPacker(int length) {
        bytes = ByteBuffer.allocate(length).order(ByteOrder.LITTLE_ENDIAN);
    }

    /** Starts at the end of {@code data}, from where the {@code sub} methods read backwards. */
    public FieldPacker(byte[] data) {
        bytes = ByteBuffer.wrap(data).order(ByteOrder.LITTLE_ENDIAN);
        position = data.length;
    }

    public final byte[] getData() {
        return bytes.array();
    }

    public int getPos() {
        return position;
    }

    public void reset() {
        position = 0;
        objects.clear();
    }

    public void reset(int target) {
        if (target < 0 || target > bytes.capacity()) {
            throw new RSIllegalArgumentException("Position " + target + " is outside " + bytes.capacity() + " bytes");
        }
        position = target;
    }

    public void skip(int count) {
        reset(position + count);
    }

    private static void checkAlignment(int alignment) {
        if (alignment <= 0 || Integer.bitCount(alignment) != 1) {
            throw new RSIllegalArgumentException("The alignment " + alignment + " is not a power of two");
        }
    }

    /** Fills the gap with zeros. */
    public void align(int alignment) {
        checkAlignment(alignment);
        int end = position + alignment - 1 & -alignment;
        Arrays.fill(getData(), position, end, (byte) 0);
        position = end;
    }

    public void subalign(int alignment) {
        checkAlignment(alignment);
        position &= -alignment;
    }

    /** Gives the offset of the next number. */
    private int advance(int size) {
        align(size);
        if (size > bytes.capacity() - position) {
            throw new ArrayIndexOutOfBoundsException("The FieldPacker's " + bytes.capacity() + " bytes are full");
        }
        position += size;
        return position - size;
    }

    /** Gives the offset of the number before. */
    private int retreat(int size) {
        subalign(size);
        if (position < size) {
            throw new ArrayIndexOutOfBoundsException("The FieldPacker is at its start");
        }
        return position -= size;
    }

    private static long unsigned(long value, int bits) {
        if (value < 0 || bits < 64 && value >>> bits != 0) {
            throw new IllegalArgumentException(value + " is not an unsigned number of " + bits + " bits");
        }
        return value;
    }

    public void addBoolean(boolean value) {
        addI8((byte) (value ? 1 : 0));
    }

    public boolean subBoolean() {
        return subI8() == 1;
    }

    // @packed numbers

    public void addObj(BaseObj object) {
        addI32(BaseObj.expose(object));
        objects.add(object);
    }

    /** `lanewise android` sends a library's calls of {@link #addObj} here if its scripts are 64-bit bitcode. */
    public void addObj64(BaseObj object) {
        align(8);
        addObj(object);
        for (int filled = 4; filled < Element.WIDE_OBJECT_BYTES; filled += 4) {
            addI32(0);
        }
    }

    private void addFloats(float[] numbers) {
        for (float number : numbers) {
            addF32(number);
        }
    }

    private float[] subFloats(int count) {
        float[] numbers = new float[count];
        for (int i = count - 1; i >= 0; i--) {
            numbers[i] = subF32();
        }
        return numbers;
    }

    /** Goes by the value's class. */
    void add(Object value) {
        // @packed objects
        if (value instanceof Boolean) {
            addBoolean((Boolean) value);
        } else if (value instanceof Matrix) {
            addFloats(((Matrix) value).numbers);
        } else if (value == null || value instanceof BaseObj) {
            addObj((BaseObj) value);
        } else {
            throw new RSIllegalArgumentException("A script cannot take a " + value.getClass().getName());
        }
    }

    /** The first {@code length} bytes. */
    Packer packed(int length) {
        return new Packer(Arrays.copyOf(getData(), length), objects);
    }
}
