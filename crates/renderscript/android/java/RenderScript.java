package lanewise.renderscript;

import android.content.Context;
import android.util.Log;
import java.io.File;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;

/** A context. Every call runs to its end before it returns, and any thread may make it. */
public class RenderScript {
    public static final int CREATE_FLAG_NONE = 0;
    /** Has no effect: every call runs at once. */
    public static final int CREATE_FLAG_LOW_LATENCY = 2;
    /** Has no effect. */
    public static final int CREATE_FLAG_LOW_POWER = 4;

    /** An access out of range is harmless in all three. In a DEBUG context it is also an error. */
    public enum ContextType { NORMAL, DEBUG, PROFILE }

    public enum Priority { LOW, NORMAL }

    /** Receives {@code rsSendToClient} on a thread of its own. */
    public static class RSMessageHandler implements Runnable {
        protected int[] mData;
        protected int mID;
        protected int mLength;

        @Override
        public void run() {}
    }

    /** Receives what goes wrong while a script runs. Without one, the call throws. */
    public static class RSErrorHandler implements Runnable {
        protected String mErrorMessage;
        protected int mErrorNum;

        @Override
        public void run() {}
    }

    /** The SDK's classes read this by reflection. */
    static final int sPointerSize = 8;

    /** With the one that waits for a debugger, which Android hides. */
    private static final int ALL_FLAGS = CREATE_FLAG_LOW_LATENCY | CREATE_FLAG_LOW_POWER | 8;
    private static final int ERROR_BAD_SCRIPT = 2;
    private static final int ERROR_FATAL_DEBUG = 0x800;
    /** On Android a handler's data is never shorter, and apps read it whatever the message's length. */
    private static final int LEAST_MESSAGE_WORDS = 16;
    private static final Executor MESSENGER = Executors.newSingleThreadExecutor(job -> {
        Thread thread = new Thread(job, "Lanewise messages");
        thread.setDaemon(true);
        return thread;
    });

    private static final Map<ContextType, RenderScript> SHARED = new EnumMap<>(ContextType.class);

    /** The slots of objects that Java has not destroyed, and that have not been freed. */
    final Set<Slot> slots = Collections.newSetFromMap(new WeakHashMap<>());
    final ConcurrentMap<Element, Element> elements = new ConcurrentHashMap<>();
    final ContextType type;

    private final Context context;
    private volatile boolean isDestroyed;
    private volatile RSMessageHandler messageHandler;
    private volatile RSErrorHandler errorHandler;

    private RenderScript(Context context, ContextType type) {
        Native.load();
        this.context = context.getApplicationContext();
        this.type = type;
        if (type == ContextType.DEBUG && !Abi.HAS_DEBUG_CHECKS) {
            Log.w(ScriptLog.TAG, "`lanewise android` saw no ContextType.DEBUG, so accesses out of range are not reported");
        }
    }

    private static void checkRequest(Context context, int flags) {
        Objects.requireNonNull(context, "The Context is null");
        if ((flags & ~ALL_FLAGS) != 0) {
            throw new RSIllegalArgumentException("The flags " + flags + " are not CREATE_FLAG_ values");
        }
    }

    /** The process's one shared context of its type. As on Android 6 and later, only {@link #releaseAllContexts} ends it. */
    public static RenderScript create(Context context, ContextType type, int flags) {
        checkRequest(context, flags);
        synchronized (SHARED) {
            if (!SHARED.containsKey(type)) {
                SHARED.put(type, new RenderScript(context, type));
            }
            return SHARED.get(type);
        }
    }

    public static RenderScript create(Context context) {
        return create(context, ContextType.NORMAL);
    }

    public static RenderScript create(Context context, ContextType type) {
        return create(context, type, CREATE_FLAG_NONE);
    }

    public static RenderScript create(Context context, int sdkVersion) {
        return create(context);
    }

    public static RenderScript create(Context context, int sdkVersion, ContextType type) {
        return create(context, type);
    }

    public static RenderScript create(Context context, int sdkVersion, ContextType type, int flags) {
        return create(context, type, flags);
    }

    public static RenderScript createMultiContext(Context context, ContextType type, int flags, int apiLevel) {
        checkRequest(context, flags);
        return new RenderScript(context, type);
    }

    public static void releaseAllContexts() {
        List<RenderScript> all;
        synchronized (SHARED) {
            all = new ArrayList<>(SHARED.values());
            SHARED.clear();
        }
        for (RenderScript one : all) {
            one.destroy();
        }
    }

    public static long getMinorVersion() {
        return 1;
    }

    public static int getPointerSize() {
        return sPointerSize;
    }

    /** Has no effect, as nothing is compiled on the phone. */
    public static void setupDiskCache(File folder) {}

    /** Has no effect, as Android's own driver is never used. */
    public static void forceCompat() {}

    /** Has no effect, as Android's own driver is never used. */
    public static void setBlackList(String devices) {}

    public void contextDump() {
        synchronized (Heap.LOCK) {
            validate();
            long bytes = 0;
            for (Slot slot : slots) {
                bytes += slot.fields[Abi.FIELD_BYTES];
            }
            Log.d(ScriptLog.TAG, "The context has " + slots.size() + " objects with " + bytes + " bytes");
        }
    }

    public void destroy() {
        synchronized (SHARED) {
            if (SHARED.get(type) == this) {
                return;
            }
        }
        synchronized (Heap.LOCK) {
            if (!isDestroyed) {
                isDestroyed = true;
                List<Slot> own = new ArrayList<>(slots);
                slots.clear();
                Heap.releaseAll(own);
            }
        }
    }

    public final Context getApplicationContext() {
        return context;
    }

    /** Waits for the call that another thread is making, if any. */
    public void finish() {
        synchronized (Heap.LOCK) {
            validate();
        }
    }

    /** Has no effect: all contexts share their threads. */
    public void setPriority(Priority priority) {
        validate();
    }

    public void setMessageHandler(RSMessageHandler handler) {
        messageHandler = handler;
    }

    public RSMessageHandler getMessageHandler() {
        return messageHandler;
    }

    public void setErrorHandler(RSErrorHandler handler) {
        errorHandler = handler;
    }

    public RSErrorHandler getErrorHandler() {
        return errorHandler;
    }

    /** The message comes after all that scripts have sent so far. */
    public void sendMessage(int id, int[] data) {
        validate();
        ByteBuffer bytes = ByteBuffer.allocate(data == null ? 0 : 4 * data.length).order(ByteOrder.LITTLE_ENDIAN);
        bytes.asIntBuffer().put(data == null ? new int[0] : data);
        deliver(id, bytes.array());
    }

    void validate() {
        if (isDestroyed) {
            throw new RSInvalidStateException("The RenderScript context was destroyed");
        }
    }

    void deliver(int id, byte[] bytes) {
        RSMessageHandler handler = messageHandler;
        if (handler == null) {
            Log.w(ScriptLog.TAG, "Message " + id + " of a script has no handler");
            return;
        }
        int[] data = new int[Math.max((bytes.length + 3) / 4, LEAST_MESSAGE_WORDS)];
        ByteBuffer.wrap(Arrays.copyOf(bytes, 4 * data.length)).order(ByteOrder.LITTLE_ENDIAN).asIntBuffer().get(data);
        MESSENGER.execute(() -> {
            handler.mID = id;
            handler.mData = data;
            handler.mLength = bytes.length;
            handler.run();
        });
    }

    /** For what must not throw. */
    void warn(String message) {
        Log.w(ScriptLog.TAG, message);
        if (errorHandler != null) {
            report(new RSRuntimeException(message));
        }
    }

    void report(RSRuntimeException error) {
        RSErrorHandler handler = errorHandler;
        if (handler == null) {
            throw error;
        }
        MESSENGER.execute(() -> {
            handler.mErrorMessage = error.getMessage();
            handler.mErrorNum = type == ContextType.DEBUG && error instanceof ScriptFault ? ERROR_FATAL_DEBUG : ERROR_BAD_SCRIPT;
            handler.run();
        });
    }
}
