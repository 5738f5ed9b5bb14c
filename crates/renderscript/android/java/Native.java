package lanewise.renderscript;

import java.nio.ByteBuffer;

/** All that the library exports. Everything else is done in Java. */
final class Native {
    static {
        System.loadLibrary(Abi.LIBRARY);
    }

    private Native() {}

    /** The address of the table of scripts, from which all its offsets count. */
    static native long table();

    /** Pages of zeros, or a negative error number. */
    static native long map(long bytes);

    static native void unmap(long address, long bytes);

    static native ByteBuffer view(long address, long bytes);

    /** Runs a box of work-items. */
    static native void run(long entry, long words, long range, long scratch, long frame);
}
