package lanewise.renderscript;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.util.Map;
import java.util.TreeMap;

/** Stands in for the class of native methods, and has bridge.c call those of an ARM library under QEMU. */
final class Native {
    private static final int TABLE = 0, MAP = 1, UNMAP = 2, VIEW = 3, RUN = 4;
    private static final TreeMap<Long, ByteBuffer> SHARED = new TreeMap<>();
    private static FileChannel file;
    private static Process bridge;

    /** Gives {@code extra} bytes, and then the answer. */
    private static synchronized ByteBuffer ask(int extra, long... words) {
        try {
            if (bridge == null) {
                file = new RandomAccessFile(new File("memory"), "rw").getChannel();
                bridge = new ProcessBuilder(System.getProperty("bridge").split(",")).redirectError(ProcessBuilder.Redirect.INHERIT).start();
            }
            ByteBuffer request = ByteBuffer.allocate(48).order(ByteOrder.LITTLE_ENDIAN);
            request.asLongBuffer().put(words);
            bridge.getOutputStream().write(request.array());
            bridge.getOutputStream().flush();
            ByteBuffer answer = ByteBuffer.wrap(bridge.getInputStream().readNBytes(extra + 16)).order(request.order());
            if (answer.limit() < extra + 16) {
                Runtime.getRuntime().halt(3);
            }
            if (words[0] == MAP) {
                SHARED.put(answer.getLong(0), file.map(FileChannel.MapMode.READ_WRITE, answer.getLong(8), words[1]));
            }
            return answer;
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    static void load() {}

    static long table() {
        return ask(0, TABLE).getLong();
    }

    static long map(long bytes) {
        return ask(0, MAP, bytes).getLong();
    }

    static synchronized void unmap(long address, long bytes) {
        SHARED.remove(address);
        ask(0, UNMAP, address, bytes);
    }

    static synchronized ByteBuffer view(long address, long bytes) {
        Map.Entry<Long, ByteBuffer> pages = SHARED.floorEntry(address);
        if (pages != null && address + bytes <= pages.getKey() + pages.getValue().limit()) {
            return pages.getValue().slice((int) (address - pages.getKey()), (int) bytes);
        }
        return ask((int) bytes, VIEW, address, bytes).slice(0, (int) bytes);
    }

    static void run(long entry, long words, long range, long scratch, long frame) {
        ask(0, RUN, entry, words, range, scratch, frame);
    }
}
