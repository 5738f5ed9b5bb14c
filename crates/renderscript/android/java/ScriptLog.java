package lanewise.renderscript;

import android.util.Log;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** What {@code rsDebug} and {@code rsSendToClient} leave behind. */
final class ScriptLog {
    static final String TAG = "RenderScript";

    private static final int ROOM = 4 << 20;
    private static final int MAX_TEXT_BYTES = 1024;
    private static final Memory BLOCK = new Memory(Abi.LOG_HEADER_BYTES + ROOM);

    static {
        BLOCK.bytes.putInt(4, ROOM);
    }

    private ScriptLog() {}

    static long address() {
        return BLOCK.address;
    }

    /** Throws for the first fault. */
    static void drain(RenderScript rs, Entry entry) {
        String fault = null;
        long claimed = BLOCK.bytes.getInt(0) & 0xffff_ffffL;
        ByteBuffer records = BLOCK.part(Abi.LOG_HEADER_BYTES, (int) Math.min(claimed, ROOM));
        for (int at = 0; at + 8 <= records.limit() && records.getInt(at) != 0; at += records.getInt(at + 4)) {
            ByteBuffer record = Memory.part(records, at + 8, records.getInt(at + 4) - 8);
            if (records.getInt(at) == Abi.RECORD_DEBUG) {
                Log.d(TAG, debugLine(record));
            } else if (records.getInt(at) == Abi.RECORD_MESSAGE) {
                int id = record.getInt();
                byte[] bytes = new byte[record.getInt()];
                record.get(bytes);
                rs.deliver(id, bytes);
            } else if (fault == null) {
                String message = entry.fault(record.getInt());
                fault = message.replace("{cell}", "(" + record.getInt() + ", " + record.getInt() + ", " + record.getInt() + ")");
            }
        }
        BLOCK.clear(Abi.LOG_HEADER_BYTES + records.limit());
        BLOCK.bytes.putInt(4, ROOM);
        if (claimed > ROOM && fault == null) {
            Log.w(TAG, "One launch wrote over 4 MiB of rsDebug lines and messages, and the rest were lost");
        }
        if (fault != null) {
            throw new ScriptFault(fault);
        }
    }

    private static String debugLine(ByteBuffer record) {
        StringBuilder line = new StringBuilder(text(record.getInt(), record.getInt()));
        int type = record.getInt();
        for (int count = record.getInt(); count > 0; count--) {
            long bits = record.getLong();
            line.append(' ');
            if (type == 0 || bits < 0 && type == Element.DataType.UNSIGNED_64.id) {
                line.append("0x").append(Long.toHexString(bits));
            } else if (type == Element.DataType.FLOAT_64.id) {
                line.append(Double.longBitsToDouble(bits));
            } else if (type < Element.DataType.FLOAT_64.id) {
                line.append((float) Double.longBitsToDouble(bits));
            } else {
                line.append(bits);
            }
        }
        return line.toString();
    }

    private static String text(int offset, int handle) {
        if (handle <= 0 || handle >= Heap.HANDLE_COUNT || offset < 0) {
            return "";
        }
        ByteBuffer descriptor = Heap.TABLE.part(handle * Abi.DESCRIPTOR_BYTES, Abi.DESCRIPTOR_BYTES);
        byte[] bytes = new byte[Math.max(0, Math.min(descriptor.getInt(4 * Abi.FIELD_BYTES) - offset, MAX_TEXT_BYTES))];
        if (bytes.length > 0) {
            Native.view(descriptor.getLong(4 * Abi.FIELD_DATA) + offset, bytes.length).get(bytes);
        }
        int length = 0;
        while (length < bytes.length && bytes[length] != 0) {
            length++;
        }
        return new String(Arrays.copyOf(bytes, length), StandardCharsets.UTF_8);
    }
}
