package lanewise.renderscript;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;

/** Divides a launch into tiles, which the calling thread and a helper for each other core take in turn. */
final class Workers {
    static final int COUNT =
            Math.max(1, Integer.getInteger("lanewise.threads", Runtime.getRuntime().availableProcessors()));

    /** Enough for slow cores to take fewer than fast ones. */
    private static final int TILES_PER_THREAD = 8;
    /** A multiple of every gang. */
    private static final int X_STEP = 16;
    private static final int STACK_BYTES = 2 << 20;
    private static final int RANGE_BYTES = 64;

    private static final ExecutorService HELPERS = Executors.newFixedThreadPool(Math.max(1, COUNT - 1), job -> {
        Thread thread = new Thread(null, job, "Lanewise worker", STACK_BYTES);
        thread.setDaemon(true);
        return thread;
    });
    private static final Memory[] SCRATCH = new Memory[COUNT];
    private static final Memory WORDS = new Memory(8 * (Abi.FIRST_ARGUMENT + 4) + RANGE_BYTES * COUNT);

    private final Entry entry;
    private final int[] size;
    private final int[] tile = new int[3];
    private final int[] tiles = new int[3];
    private final int tileCount;
    private final AtomicInteger nextTile = new AtomicInteger();
    private final CountDownLatch tilesLeft;

    private Workers(Entry entry, int[] size) {
        this.entry = entry;
        this.size = size;
        int wanted = COUNT == 1 ? 1 : COUNT * TILES_PER_THREAD;
        for (int axis = 2; axis >= 0; axis--) {
            int step = axis == 0 ? X_STEP : 1;
            tile[axis] = (int) Math.min(size[axis], step * shares(shares(size[axis], wanted), step));
            tiles[axis] = (int) shares(size[axis], tile[axis]);
            wanted = (int) shares(wanted, tiles[axis]);
        }
        tileCount = tiles[0] * tiles[1] * tiles[2];
        tilesLeft = new CountDownLatch(tileCount);
    }

    private static long shares(long whole, long share) {
        return (whole + share - 1) / share;
    }

    /** Returns when every work-item has run. {@code blocks} are the addresses of the entry's four parameters. */
    static void run(Entry entry, int[] size, long[] blocks) {
        for (int axis = 0; axis < 3; axis++) {
            long[] queries = {size[axis], 1, size[axis], 0, 3};
            for (int query = 0; query < queries.length; query++) {
                WORDS.bytes.putLong(8 * (3 * query + axis), queries[query]);
            }
        }
        WORDS.part(8 * Abi.FIRST_ARGUMENT, 8 * blocks.length).asLongBuffer().put(blocks);
        Workers launch = new Workers(entry, size);
        int threads = Math.min(COUNT, launch.tileCount);
        for (int thread = 0; thread < threads; thread++) {
            SCRATCH[thread] = Memory.atLeast(SCRATCH[thread], entry.scratchBytes);
        }
        try {
            for (int thread = 1; thread < threads; thread++) {
                int own = thread;
                HELPERS.execute(() -> launch.work(own));
            }
        } finally {
            launch.work(0);
            launch.await();
        }
    }

    /** A helper that starts after the launch has ended gets no tile, and so touches nothing. */
    private void work(int thread) {
        int range = 8 * (Abi.FIRST_ARGUMENT + 4) + RANGE_BYTES * thread;
        for (int number; (number = nextTile.getAndIncrement()) < tileCount; ) {
            try {
                for (int axis = 0; axis < 3; number /= tiles[axis++]) {
                    long first = (long) (number % tiles[axis]) * tile[axis];
                    WORDS.bytes.putLong(range + 8 * axis, first);
                    WORDS.bytes.putLong(range + 8 * (3 + axis), Math.min(first + tile[axis], size[axis]));
                }
                long scratch = SCRATCH[thread].address;
                Native.run(entry.address, WORDS.address, WORDS.address + range, scratch, scratch + entry.frameOffset);
            } finally {
                tilesLeft.countDown();
            }
        }
    }

    /** An interrupt must wait, as the helpers still use the launch's memory. */
    private void await() {
        boolean wasInterrupted = false;
        while (tilesLeft.getCount() > 0) {
            try {
                tilesLeft.await();
            } catch (InterruptedException e) {
                wasInterrupted = true;
            }
        }
        if (wasInterrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
