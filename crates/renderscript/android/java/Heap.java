package lanewise.renderscript;

import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Deque;
import java.util.List;

/**
 * The table of descriptors, and the lives of objects. Scripts copy handles without telling anyone, so an object is
 * freed only when Java has let go of it and its handle is in no memory that a script can read.
 */
final class Heap {
    /** Held by every call that touches native memory. */
    static final Object LOCK = new Object();

    /** Far above the numbers that scripts usually hold, which would otherwise pass for handles. */
    private static final int FIRST_HANDLE = 0x2_4000;
    private static final int MAX_OBJECTS = 1 << 18;
    private static final long LEAST_BYTES_BETWEEN_COLLECTIONS = 64 << 20;
    /** What an object counts for besides its data. */
    private static final int OVERHEAD_BYTES = 4096;

    static final int HANDLE_COUNT = FIRST_HANDLE + MAX_OBJECTS;
    static final Memory TABLE = new Memory(HANDLE_COUNT * Abi.DESCRIPTOR_BYTES);

    private static final List<Slot> SLOTS = new ArrayList<>();
    private static final Slot[] BY_SHORT_HANDLE = new Slot[1 << 31 - Abi.SHORT_OFFSET_BITS];
    private static final BitSet USED = new BitSet();
    private static long liveBytes;
    private static long nextCollection = LEAST_BYTES_BETWEEN_COLLECTIONS;

    private Heap() {}

    /** With zeros for as many bytes as the fields say. */
    static Slot allocate(int[] fields, Object owner) {
        checkRoom();
        return add(new Slot(fields, memoryFor(fields)), owner);
    }

    /** An adapter's window may start anywhere, and code takes its last row to be whole words and as long as any. */
    private static Memory memoryFor(int[] fields) {
        int spareBytes = 4 + (fields[Abi.FIELD_ROWS] > 1 ? fields[Abi.FIELD_ROW_BYTES] : 0);
        Memory data = new Memory(fields[Abi.FIELD_BYTES] + spareBytes);
        setAddress(fields, data.address);
        return data;
    }

    /** Gives a slot new memory for {@code fields}, which get its address, and copies as much as fits. */
    static void moveData(Slot slot, int[] fields) {
        checkRoom();
        Slot old = new Slot(Slot.blankFields(), slot.data);
        int kept = Math.min(fields[Abi.FIELD_BYTES], slot.fields[Abi.FIELD_BYTES]);
        slot.data = memoryFor(fields);
        slot.data.part(0, kept).put(old.data.part(0, kept));
        liveBytes += slot.data.size - old.data.size;
        old.lentBuffers.putAll(slot.lentBuffers);
        slot.lentBuffers.clear();
        release(add(old, null));
    }

    /** After its fields have changed. */
    static void describe(Slot slot) {
        describe(slot.handle, slot.fields);
        if (slot.shortHandle != 0) {
            describe(slot.shortHandle, slot.fields);
        }
    }

    /** For a pointer in 32-bit bitcode. Such a handle does not keep its object alive. */
    static int shortHandle(Slot slot) {
        if (slot.shortHandle == 0) {
            if (freeShortHandle() == 0) {
                Runtime.getRuntime().gc();
                collect();
            }
            slot.shortHandle = freeShortHandle();
            if (slot.shortHandle == 0) {
                throw new RSRuntimeException("Too many allocations have been bound to pointers of 32-bit bitcode");
            }
            BY_SHORT_HANDLE[slot.shortHandle] = slot;
            describe(slot);
        }
        return slot.shortHandle;
    }

    private static int freeShortHandle() {
        for (int handle = Abi.FIRST_FREE_HANDLE; handle < BY_SHORT_HANDLE.length; handle++) {
            if (BY_SHORT_HANDLE[handle] == null) {
                return handle;
            }
        }
        return 0;
    }

    static Slot add(Slot slot, Object owner) {
        checkRoom();
        int index = USED.nextClearBit(0);
        USED.set(index);
        if (index == SLOTS.size()) {
            SLOTS.add(null);
        }
        SLOTS.set(index, slot);
        slot.handle = FIRST_HANDLE + index;
        slot.owner = new WeakReference<>(owner);
        liveBytes += weight(slot);
        describe(slot.handle, slot.fields);
        return slot;
    }

    private static void checkRoom() {
        if (USED.nextClearBit(0) >= MAX_OBJECTS) {
            throw new RSRuntimeException("There are over " + MAX_OBJECTS + " objects");
        }
    }

    private static long weight(Slot slot) {
        return OVERHEAD_BYTES + (slot.data == null ? 0L : slot.data.size);
    }

    static void setAddress(int[] fields, long address) {
        fields[Abi.FIELD_DATA] = (int) address;
        fields[Abi.FIELD_DATA + 1] = (int) (address >>> 32);
    }

    static void describe(int handle, int[] fields) {
        TABLE.part(handle * Abi.DESCRIPTOR_BYTES, Abi.DESCRIPTOR_BYTES).asIntBuffer().put(fields);
    }

    /** Null if the number is no object's handle. */
    static Slot find(int handle) {
        return handle >= 0 && handle < BY_SHORT_HANDLE.length ? BY_SHORT_HANDLE[handle] : findLong(handle);
    }

    private static Slot findLong(int handle) {
        return handle >= FIRST_HANDLE && handle - FIRST_HANDLE < SLOTS.size() ? SLOTS.get(handle - FIRST_HANDLE) : null;
    }

    /** Java has finished with the object. */
    static void release(Slot slot) {
        slot.owner = null;
        if (slot.isExposed || slot.holdsHandles) {
            collect();
        } else if (!slot.isHeldByJava()) {
            free(slot);
        }
    }

    static void releaseAll(List<Slot> slots) {
        for (Slot slot : slots) {
            slot.owner = null;
        }
        collect();
    }

    /** At once, for an object that no script uses again. */
    static void free(Slot slot) {
        describe(slot.handle, Slot.blankFields());
        if (slot.shortHandle != 0) {
            describe(slot.shortHandle, Slot.blankFields());
            BY_SHORT_HANDLE[slot.shortHandle] = null;
        }
        SLOTS.set(slot.handle - FIRST_HANDLE, null);
        USED.clear(slot.handle - FIRST_HANDLE);
        liveBytes -= weight(slot);
        if (slot.data != null) {
            slot.data.free();
        }
    }

    /** Java's collector cannot see native memory, so it is asked to run whenever that has doubled. */
    static void makeRoom() {
        if (liveBytes > nextCollection) {
            Runtime.getRuntime().gc();
            collect();
            nextCollection = liveBytes + Math.max(liveBytes, LEAST_BYTES_BETWEEN_COLLECTIONS);
        }
    }

    private static void collect() {
        Deque<Slot> pending = new ArrayDeque<>();
        for (Slot slot : SLOTS) {
            if (slot != null) {
                slot.isMarked = false;
                mark(slot.isHeldByJava() ? slot : null, pending);
            }
        }
        for (Slot slot = pending.poll(); slot != null; slot = pending.poll()) {
            for (Slot link : slot.links) {
                mark(link, pending);
            }
            ByteBuffer bytes = slot.holdsHandles ? slot.data.bytes : null;
            for (int at = 0; bytes != null && at < slot.data.size; at += 4) {
                Slot found = findLong(bytes.getInt(at));
                mark(found != null && found.isExposed ? found : null, pending);
            }
        }
        for (Slot slot : SLOTS) {
            if (slot != null && !slot.isMarked) {
                free(slot);
            }
        }
    }

    private static void mark(Slot slot, Deque<Slot> pending) {
        if (slot != null && !slot.isMarked) {
            slot.isMarked = true;
            pending.add(slot);
        }
    }
}
