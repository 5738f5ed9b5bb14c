package lanewise.renderscript;

import android.content.Context;
import android.util.Log;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;

/** A context. Every call runs to its end before it returns, and any thread may make it. */
public class RenderScript {
    public static final int CREATE_FLAG_NONE = 0;

    /** All three behave alike: accesses are always checked. */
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

    /** Receives the errors of launches that scripts start. Without one, the call of the invokable throws. */
    public static class RSErrorHandler implements Runnable {
        protected String mErrorMessage;
        protected int mErrorNum;

        @Override
        public void run() {}
    }

    private static final int ERROR_BAD_SCRIPT = 2;
    private static final Executor MESSENGER = Executors.newSingleThreadExecutor(job -> {
        Thread thread = new Thread(job, "Lanewise messages");
        thread.setDaemon(true);
        return thread;
    });

    private static RenderScript shared;

    /** The slots of objects that Java has not destroyed, and that have not been freed. */
    final Set<Slot> slots = Collections.newSetFromMap(new WeakHashMap<>());

    private final Context context;
    private volatile boolean isDestroyed;
    private volatile RSMessageHandler messageHandler;
    private volatile RSErrorHandler errorHandler;

    private RenderScript(Context context) {
        this.context = context == null ? null : context.getApplicationContext();
    }

    /** The process's one shared context. As on Android 6 and later, only {@link #releaseAllContexts} ends it. */
    public static RenderScript create(Context context) {
        synchronized (Heap.LOCK) {
            shared = shared == null ? new RenderScript(context) : shared;
            return shared;
        }
    }

    public static RenderScript create(Context context, ContextType type) {
        return create(context);
    }

    public static RenderScript create(Context context, ContextType type, int flags) {
        return create(context);
    }

    public static RenderScript create(Context context, int sdkVersion) {
        return create(context);
    }

    public static RenderScript create(Context context, int sdkVersion, ContextType type) {
        return create(context);
    }

    public static RenderScript createMultiContext(Context context, ContextType type, int flags, int apiLevel) {
        return new RenderScript(context);
    }

    public static void releaseAllContexts() {
        synchronized (Heap.LOCK) {
            RenderScript last = shared;
            shared = null;
            if (last != null) {
                last.destroy();
            }
        }
    }

    public void destroy() {
        synchronized (Heap.LOCK) {
            if (this != shared && !isDestroyed) {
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
        int[] data = new int[(bytes.length + 3) / 4];
        ByteBuffer.wrap(Arrays.copyOf(bytes, 4 * data.length)).order(ByteOrder.LITTLE_ENDIAN).asIntBuffer().get(data);
        MESSENGER.execute(() -> {
            handler.mID = id;
            handler.mData = data;
            handler.mLength = bytes.length;
            handler.run();
        });
    }

    void report(RSRuntimeException error) {
        RSErrorHandler handler = errorHandler;
        if (handler == null) {
            throw error;
        }
        MESSENGER.execute(() -> {
            handler.mErrorMessage = error.getMessage();
            handler.mErrorNum = ERROR_BAD_SCRIPT;
            handler.run();
        });
    }
}
