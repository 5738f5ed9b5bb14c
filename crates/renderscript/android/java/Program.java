package lanewise.renderscript;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.TimeZone;

/** One instance of a compiled script: its state, its entries, and the serving of what they ask for. */
final class Program {
    private static final int TABLE_HEADER_BYTES = 8;
    private static final int SCRIPT_ROW_BYTES = 36;
    private static final int[] ONE_ITEM = {1, 1, 1};
    /** A reduction's rows depend on its size alone, so that a sum of floats is the same as `lanewise run` gives. */
    private static final int CELLS_PER_ACCUMULATOR_BYTE = 256;
    private static final int MAX_ROWS = 64;
    private static final Random SEEDS = new Random();

    private static Memory kernelCall;

    final RenderScript rs;
    final Slot state;
    final Entry[] entries;
    final Map<Integer, Kernel> kernels = new HashMap<>();
    TimeZone timeZone;

    /** The state of a new instance, less the zeros at its end. */
    private final ByteBuffer firstBytes;
    private final ByteBuffer exportWords;
    /** What each pointer of 32 bits is bound to, by its offset. */
    private final Map<Integer, Slot> bound = new HashMap<>();
    private Exports exports;

    /** The fingerprint covers all that the generated class assumes of the code. */
    Program(RenderScript rs, String name, long fingerprint, Object owner) {
        long table = Native.table();
        ByteBuffer row = findRow(table, fingerprint);
        if (row == null) {
            throw new RSRuntimeException("lib" + Abi.LIBRARY + ".so lacks this version of the script " + name
                    + ": one run of `lanewise android` must get all of the app's scripts and libraries");
        }
        this.rs = rs;
        state = Heap.allocate(Slot.fieldsOfBytes(row.getInt()), owner);
        state.holdsHandles = true;
        state.program = this;
        firstBytes = view(table + row.getInt(), row.getInt());
        state.data.part(0, state.data.size).put(firstBytes.duplicate());
        long firstEntry = table + row.getInt();
        entries = new Entry[row.getInt()];
        ByteBuffer rows = view(firstEntry, entries.length * Entry.ROW_BYTES);
        for (int i = 0; i < entries.length; i++) {
            entries[i] = new Entry(table, rows);
        }
        exportWords = view(table + row.getInt(), row.getInt());
    }

    Exports exports() {
        if (exports == null) {
            exports = new Exports(rs, exportWords.asIntBuffer(), entries);
        }
        return exports;
    }

    /** {@code allocation} may be null. */
    void bind(int offset, int pointerBytes, Allocation allocation) {
        int handle = BaseObj.expose(allocation);
        if (pointerBytes == 8) {
            state.data.bytes.putLong(offset, (long) handle << 32);
            return;
        }
        Slot slot = Heap.find(handle);
        state.data.bytes.putInt(offset, slot == null ? 0 : Heap.shortHandle(slot) << Abi.SHORT_OFFSET_BITS);
        state.links.remove(bound.put(offset, slot));
        state.links.add(slot);
    }

    /** The entry that this context runs. */
    private Entry chosen(Entry entry) {
        return rs.type == RenderScript.ContextType.DEBUG ? entries[entry.checkedTwin] : entry;
    }

    ByteBuffer initialBytes(int offset, int size) {
        ByteBuffer bytes = ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN);
        int known = Math.min(size, firstBytes.capacity() - offset);
        return known > 0 ? bytes.put(Memory.part(firstBytes, offset, known)) : bytes;
    }

    private static ByteBuffer view(long address, int bytes) {
        return (bytes == 0 ? ByteBuffer.allocate(0) : Native.view(address, bytes)).order(ByteOrder.LITTLE_ENDIAN);
    }

    private static ByteBuffer findRow(long table, long fingerprint) {
        ByteBuffer header = view(table, TABLE_HEADER_BYTES);
        int count = header.getInt() == Abi.TABLE_VERSION ? header.getInt() : 0;
        ByteBuffer rows = view(table + TABLE_HEADER_BYTES, count * SCRIPT_ROW_BYTES);
        for (int at = 0; at < rows.limit(); at += SCRIPT_ROW_BYTES) {
            if (rows.getLong(at) == fingerprint) {
                return Memory.part(rows, at + 8, SCRIPT_ROW_BYTES - 8);
            }
        }
        return null;
    }

    private void run(Entry entry, int[] size, Memory call) {
        long now = System.currentTimeMillis();
        call.bytes.putInt(4 * Abi.CALL_OBJECT_COUNT, Heap.HANDLE_COUNT).putInt(4 * Abi.CALL_SEED, SEEDS.nextInt());
        call.bytes.putLong(4 * Abi.CALL_UPTIME, System.nanoTime()).putLong(4 * Abi.CALL_TIME, now / 1000);
        call.bytes.putInt(4 * Abi.CALL_TIME_ZONE, (timeZone == null ? TimeZone.getDefault() : timeZone).getOffset(now) / 1000);
        Heap.describe(Abi.STATE_HANDLE, state.fields);
        Workers.run(entry, size, new long[] {state.data.address, Heap.TABLE.address, call.address, ScriptLog.address()});
        if (entry.usesLog) {
            ScriptLog.drain(rs, entry);
        }
    }

    private static IntBuffer prepareKernelCall(Entry entry, Launch launch) {
        kernelCall = Memory.atLeast(kernelCall, entry.callBytes);
        kernelCall.clear(entry.callBytes);
        IntBuffer call = kernelCall.bytes.asIntBuffer();
        launch.writeTo(call);
        return call;
    }

    void forEach(Kernel kernel, Launch launch) {
        if (launch.cells() > 0) {
            prepareKernelCall(chosen(kernel.entry), launch);
            run(chosen(kernel.entry), launch.size, kernelCall);
        }
    }

    /** From Java. {@code userData} may be null. */
    void forEach(Kernel kernel, Launch launch, Packer userData) {
        Slot held = userData == null ? null : Heap.allocate(Slot.fieldsOfBytes(userData.bytes.capacity()), null);
        try {
            if (held != null) {
                userData.copyTo(held.data, 0);
                launch.userData[1] = held.handle;
            }
            forEach(kernel, launch);
        } catch (ScriptFault fault) {
            rs.report(fault);
        } finally {
            if (held != null) {
                Heap.free(held);
            }
        }
    }

    /** Gives the bytes of the result. */
    ByteBuffer reduce(Exports.Reduction reduction, Launch launch) {
        int accumulatorBytes = reduction.accumulatorBytes;
        int resultBytes = reduction.resultBytes;
        Entry finish = chosen(reduction.finish);
        long cellsPerRow = (long) CELLS_PER_ACCUMULATOR_BYTE * Math.max(accumulatorBytes, 1);
        int rows = (int) Math.max(1, Math.min(launch.cells() / cellsPerRow, MAX_ROWS));
        int count = rows * Abi.REDUCTION_LANES;
        Slot accumulators = Heap.allocate(Slot.fieldsOfCells(accumulatorBytes, count, 0, 0), null);
        Slot result = Heap.allocate(Slot.fieldsOfCells(resultBytes, 1, 0, 0), null);
        try {
            for (Entry entry : new Entry[] {chosen(reduction.accumulate.entry), finish}) {
                IntBuffer call = prepareKernelCall(entry, launch).put(Abi.CALL_OUTPUT, result.handle);
                call.put(Abi.CALL_ACCUMULATORS, accumulators.handle).put(Abi.CALL_ACCUMULATOR_COUNT, count);
                describeFrame(kernelCall);
                run(entry, entry == finish ? ONE_ITEM : new int[] {Abi.REDUCTION_LANES, rows, 1}, kernelCall);
            }
            return ByteBuffer.allocate(resultBytes).order(ByteOrder.LITTLE_ENDIAN).put(result.data.part(0, resultBytes));
        } finally {
            Heap.describe(Abi.FRAME_HANDLE, Slot.blankFields());
            Heap.free(result);
            Heap.free(accumulators);
        }
    }

    private static void describeFrame(Memory call) {
        int[] fields = Slot.fieldsOfBytes(call.size);
        Heap.setAddress(fields, call.address);
        Heap.describe(Abi.FRAME_HANDLE, fields);
    }

    /** Runs {@code init} or an invokable to its end. */
    void invoke(Entry entry, Packer arguments) {
        try {
            runAndServe(chosen(entry), arguments);
        } catch (RSRuntimeException error) {
            rs.report(error);
        }
    }

    private void runAndServe(Entry entry, Packer arguments) {
        Slot frame = Heap.allocate(Slot.fieldsOfBytes(entry.callBytes), null);
        frame.holdsHandles = true;
        frame.pins++;
        frame.links.add(state);
        arguments.copyTo(frame.data, 4 * Abi.CALL_ARGUMENTS);
        describeFrame(frame.data);
        try {
            IntBuffer call = frame.data.bytes.asIntBuffer();
            do {
                run(entry, ONE_ITEM, frame.data);
                if (call.get(Abi.CALL_REQUEST) == Abi.REQUEST_LAUNCH) {
                    serveLaunch(call);
                } else if (call.get(Abi.CALL_REQUEST) == Abi.REQUEST_CREATE) {
                    call.put(Abi.CALL_ANSWER, create(words(call, Abi.CALL_DESCRIPTOR, Abi.DESCRIPTOR_BYTES / 4)));
                }
            } while (call.get(Abi.CALL_REQUEST) != Abi.REQUEST_NONE);
        } finally {
            Heap.describe(Abi.FRAME_HANDLE, Slot.blankFields());
            Heap.free(frame);
        }
    }

    private static int[] words(IntBuffer call, int first, int count) {
        int[] words = new int[count];
        for (int i = 0; i < count; i++) {
            words[i] = call.get(first + i);
        }
        return words;
    }

    private void serveLaunch(IntBuffer call) {
        Slot script = call.get(Abi.CALL_SCRIPT) == 0 ? state : Heap.find(call.get(Abi.CALL_SCRIPT));
        Kernel kernel = script == null || script.program == null ? null : script.program.kernels.get(call.get(Abi.CALL_SLOT));
        if (kernel == null) {
            throw new RSRuntimeException("rsForEach got no script, or one without this kernel");
        }
        Slot[] inputs = new Slot[Abi.MAX_INPUTS];
        for (int i = 0; i < inputs.length; i++) {
            inputs[i] = Heap.find(call.get(Abi.CALL_INPUTS + i));
        }
        Launch launch = new Launch(kernel, inputs, Heap.find(call.get(Abi.CALL_OUTPUT)), words(call, Abi.CALL_START, 6));
        int holder = call.get(Abi.CALL_USER_DATA + 1);
        launch.userData[0] = call.get(Abi.CALL_USER_DATA);
        launch.userData[1] = holder == Abi.STATE_HANDLE && script != state ? state.handle : holder;
        script.program.forEach(kernel, launch);
    }

    private static int create(int[] fields) {
        Heap.makeRoom();
        Slot slot = Heap.allocate(fields, null);
        slot.isExposed = true;
        slot.holdsHandles = fields[Abi.FIELD_DATA_TYPE] >= Element.DataType.RS_ELEMENT.id || fields[Abi.FIELD_MEMBER_COUNT] > 0;
        slot.links.add(Heap.find(fields[Abi.FIELD_FIRST_MEMBER]));
        return slot.handle;
    }
}
