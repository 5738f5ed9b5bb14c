package lanewise.renderscript;

import java.nio.ByteBuffer;

/** All that the library exports. Everything else is done in Java. */
final class Native {
    private Native() {}

    /** Throws what the support library throws, since apps catch that and fall back on other code. */
    static void load() {
        try {
            System.loadLibrary(Abi.LIBRARY);
        } catch (UnsatisfiedLinkError error) {
            throw new RSRuntimeException("Cannot load lib" + Abi.LIBRARY + ".so, which does not exist for 32-bit x86: " + error);
        }
    }

    /** The address of the table of scripts, from which all its offsets count. */
    static native long table();

    /** Pages of zeros, or a negative error number. */
    static native long map(long bytes);

    static native void unmap(long address, long bytes);

    static native ByteBuffer view(long address, long bytes);

    /** Runs a box of work-items. */
    static native void run(long entry, long words, long range, long scratch, long frame);
}
