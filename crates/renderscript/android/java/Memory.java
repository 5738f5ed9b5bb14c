package lanewise.renderscript;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Whole pages outside the Java heap, so that large images do not count against its limit. */
final class Memory {
    private static final byte[] ZEROS = new byte[4096];

    final long address;
    final int size;
    final ByteBuffer bytes;

    Memory(int least) {
        size = Math.max(least + 3 & ~3, 4);
        address = Native.map(size);
        if (address < 0) {
            throw new RSRuntimeException("Cannot get " + size + " bytes of memory: error " + -address);
        }
        bytes = Native.view(address, size).order(ByteOrder.LITTLE_ENDIAN);
    }

    /** {@code kept} if it is large enough. Otherwise new memory, and {@code kept} is freed. */
    static Memory atLeast(Memory kept, int least) {
        if (kept != null && kept.size >= least) {
            return kept;
        }
        Memory larger = new Memory(least);
        if (kept != null) {
            kept.free();
        }
        return larger;
    }

    static ByteBuffer part(ByteBuffer whole, int offset, int length) {
        ByteBuffer part = whole.duplicate();
        part.limit(offset + length);
        part.position(offset);
        return part.slice().order(ByteOrder.LITTLE_ENDIAN);
    }

    ByteBuffer part(int offset, int length) {
        return part(bytes, offset, length);
    }

    void clear(int length) {
        for (ByteBuffer rest = part(0, length); rest.hasRemaining(); ) {
            rest.put(ZEROS, 0, Math.min(ZEROS.length, rest.remaining()));
        }
    }

    void free() {
        Native.unmap(address, size);
    }
}
