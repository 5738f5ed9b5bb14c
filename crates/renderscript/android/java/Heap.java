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
    private static final BitSet USED = new BitSet();
    private static long liveBytes;
    private static long nextCollection = LEAST_BYTES_BETWEEN_COLLECTIONS;

    private Heap() {}

    /** With zeros for as many bytes as the fields say. */
    static Slot allocate(int[] fields, Object owner) {
        checkRoom();
        Memory data = new Memory(fields[Abi.FIELD_BYTES]);
        setAddress(fields, data.address);
        return add(new Slot(fields, data), owner);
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
                Slot found = find(bytes.getInt(at));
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
