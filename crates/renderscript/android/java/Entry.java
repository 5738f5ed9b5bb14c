package lanewise.renderscript;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** One compiled function of a script: a row of the library's table. */
final class Entry {
    static final int ROW_BYTES = 32;

    final long address;
    final int scratchBytes;
    /** Within the scratch memory. */
    final int frameOffset;
    final int callBytes;
    final boolean usesLog;
    /** The index of the entry that runs in its place in a DEBUG context, and logs each access that is out of range. */
    final int checkedTwin;

    private final long faultsAddress;
    private final int faultsBytes;

    Entry(long table, ByteBuffer row) {
        address = table + row.getInt();
        scratchBytes = row.getInt();
        frameOffset = row.getInt();
        callBytes = row.getInt();
        usesLog = row.getInt() != 0;
        checkedTwin = row.getInt();
        faultsAddress = table + row.getInt();
        faultsBytes = row.getInt();
    }

    /** What a fault with this number in the log means. {@code {cell}} stands for the cell's position. */
    String fault(int number) {
        byte[] lines = new byte[faultsBytes];
        Native.view(faultsAddress, faultsBytes).get(lines);
        return new String(lines, StandardCharsets.UTF_8).split("\n")[number];
    }
}
