package lanewise.renderscript;

import java.nio.ByteBuffer;

/** One compiled function of a script: a row of the library's table. */
final class Entry {
    static final int ROW_BYTES = 20;

    final long address;
    final int scratchBytes;
    /** Within the scratch memory. */
    final int frameOffset;
    final int callBytes;
    final boolean usesLog;

    Entry(long table, ByteBuffer row) {
        address = table + row.getInt();
        scratchBytes = row.getInt();
        frameOffset = row.getInt();
        callBytes = row.getInt();
        usesLog = row.getInt() != 0;
    }
}
