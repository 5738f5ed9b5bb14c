package lanewise.renderscript;

import android.content.res.Resources;
import java.io.IOException;
import java.io.InputStream;

/** A class from the SDK hands over its script's bitcode. That was compiled ahead of time, and is found by its checksum. */
final class Bitcode {
    /** FNV-1a's. */
    private static final long FIRST_HASH = 0xcbf2_9ce4_8422_2325L;
    private static final long PRIME = 0x100_0000_01b3L;

    private Bitcode() {}

    private static long extended(long hash, byte[] bytes, int count) {
        for (int i = 0; i < count; i++) {
            hash = (hash ^ bytes[i] & 0xff) * PRIME;
        }
        return hash;
    }

    static long fingerprint(byte[] bitcode) {
        return extended(FIRST_HASH, bitcode, bitcode.length);
    }

    static long fingerprint(Resources resources, int id) {
        try (InputStream stream = open(resources, id)) {
            long hash = FIRST_HASH;
            byte[] piece = new byte[8192];
            for (int count; (count = stream.read(piece)) >= 0; ) {
                hash = extended(hash, piece, count);
            }
            return hash;
        } catch (IOException error) {
            throw new RSRuntimeException("Cannot read the script in resource " + id + ": " + error);
        }
    }

    // @raw resource
}
