package lanewise.renderscript;

import android.content.res.Resources;
import android.graphics.Bitmap;
import android.graphics.BitmapFactory;
import android.view.Surface;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;

/** Cells of one element in native memory. They start as zeros, and rows have no padding. */
public class Allocation extends BaseObj {
    public static final int USAGE_SCRIPT = 0x01;
    public static final int USAGE_GRAPHICS_TEXTURE = 0x02;
    public static final int USAGE_GRAPHICS_VERTEX = 0x04;
    public static final int USAGE_GRAPHICS_CONSTANTS = 0x08;
    public static final int USAGE_GRAPHICS_RENDER_TARGET = 0x10;
    public static final int USAGE_IO_INPUT = 0x20;
    public static final int USAGE_IO_OUTPUT = 0x40;
    /** The bitmap's memory is not shared: {@link #syncAll}, {@code copyFrom} and {@code copyTo} copy it. */
    public static final int USAGE_SHARED = 0x80;

    /** Only the first level exists. */
    public enum MipmapControl { MIPMAP_NONE, MIPMAP_FULL, MIPMAP_ON_SYNC_TO_TEXTURE }

    public interface OnBufferAvailableListener {
        void onBufferAvailable(Allocation allocation);
    }

    private static final int BITMAP_USAGE = USAGE_SHARED | USAGE_SCRIPT | USAGE_GRAPHICS_TEXTURE;

    private final Type type;
    private final int usage;
    private final int[] fields;
    /** Set in a view of another allocation's bytes. */
    private final Allocation parent;
    private boolean hasAutoPadding;
    private Bitmap sharedBitmap;
    private FrameSource source;
    private volatile FrameSink sink;

    private Allocation(RenderScript rs, Type type, int usage, Allocation parent) {
        this(rs, type, usage, parent, null);
    }

    private Allocation(RenderScript rs, Type type, int usage, Allocation parent, FrameSource shared) {
        super(rs);
        if (type == null || (usage & ~0xff) != 0) {
            throw new RSIllegalArgumentException("An allocation needs a type, and a usage of USAGE_ flags");
        }
        type.validate();
        this.type = type;
        this.usage = usage;
        this.parent = parent;
        fields = type.fields();
        if (parent != null && getBytesSize() > parent.getBytesSize()) {
            throw new RSIllegalArgumentException(
                    "An allocation of " + parent.getBytesSize() + " bytes is too small: " + getBytesSize() + " are needed");
        }
        synchronized (Heap.LOCK) {
            slot();
        }
        source = shared != null ? shared.share() : (usage & USAGE_IO_INPUT) == 0 ? null : new FrameSource(type);
    }

    @Override
    Slot makeSlot() {
        if (parent != null) {
            Heap.setAddress(fields, parent.slot().data.address);
            return Heap.add(new Slot(fields, null), this);
        }
        Heap.makeRoom();
        Slot slot = getElement().describe(fields, true, this);
        slot.holdsHandles = getElement().holdsObjects();
        return slot;
    }

    /** The same bytes as another type, for launches only. It must be discarded before this is destroyed. */
    Allocation viewAs(Type other) {
        return new Allocation(rs, other, USAGE_SCRIPT, this);
    }

    /** Frees an allocation that only an intrinsic has seen. */
    void discard() {
        rs.slots.remove(slot());
        Heap.free(slot());
    }

    public static Allocation createTyped(RenderScript rs, Type type, MipmapControl mips, int usage) {
        return new Allocation(rs, type, usage, null);
    }

    public static Allocation createTyped(RenderScript rs, Type type, int usage) {
        return new Allocation(rs, type, usage, null);
    }

    public static Allocation createTyped(RenderScript rs, Type type) {
        return createTyped(rs, type, USAGE_SCRIPT);
    }

    /** With {@code USAGE_IO_INPUT}, they take their frames from one surface. */
    public static Allocation[] createAllocations(RenderScript rs, Type type, int usage, int count) {
        if (count < 1) {
            throw new RSIllegalArgumentException("The number of allocations, " + count + ", is below 1");
        }
        Allocation[] all = new Allocation[count];
        for (int i = 0; i < count; i++) {
            all[i] = new Allocation(rs, type, usage, null, i == 0 ? null : all[0].source);
        }
        return all;
    }

    public static Allocation createSized(RenderScript rs, Element element, int count, int usage) {
        return createTyped(rs, Type.createX(rs, element, count), usage);
    }

    public static Allocation createSized(RenderScript rs, Element element, int count) {
        return createSized(rs, element, count, USAGE_SCRIPT);
    }

    public static Allocation createFromBitmap(RenderScript rs, Bitmap bitmap, MipmapControl mips, int usage) {
        Type type = Type.createXY(rs, Bitmaps.elementOf(rs, bitmap), bitmap.getWidth(), bitmap.getHeight());
        Allocation allocation = createTyped(rs, type, usage);
        allocation.copyFrom(bitmap);
        allocation.sharedBitmap = (usage & USAGE_SHARED) == 0 ? null : bitmap;
        return allocation;
    }

    public static Allocation createFromBitmap(RenderScript rs, Bitmap bitmap) {
        return createFromBitmap(rs, bitmap, MipmapControl.MIPMAP_NONE, BITMAP_USAGE);
    }

    public static Allocation createFromBitmapResource(RenderScript rs, Resources resources, int id, MipmapControl mips, int usage) {
        Bitmap bitmap = BitmapFactory.decodeResource(resources, id);
        if (bitmap == null) {
            throw new RSIllegalArgumentException("Resource " + id + " is not an image");
        }
        return createFromBitmap(rs, bitmap, mips, usage & ~USAGE_SHARED);
    }

    public static Allocation createFromBitmapResource(RenderScript rs, Resources resources, int id) {
        return createFromBitmapResource(rs, resources, id, MipmapControl.MIPMAP_NONE, BITMAP_USAGE);
    }

    public static Allocation createFromString(RenderScript rs, String text, int usage) {
        byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
        Allocation allocation = createSized(rs, Element.U8(rs), bytes.length, usage);
        allocation.copyFrom(bytes);
        return allocation;
    }

    public Type getType() {
        return type;
    }

    public Element getElement() {
        return type.getElement();
    }

    public int getUsage() {
        return usage;
    }

    public int getBytesSize() {
        return fields[Abi.FIELD_BYTES];
    }

    public long getStride() {
        return fields[Abi.FIELD_ROW_BYTES];
    }

    /** The cells themselves. Their memory is kept for as long as the buffer is. */
    public ByteBuffer getByteBuffer() {
        synchronized (Heap.LOCK) {
            Slot slot = slot();
            ByteBuffer lent = slot.lentBuffer == null ? null : slot.lentBuffer.get();
            if (lent == null) {
                lent = Native.view(slot.data.address, getBytesSize()).order(ByteOrder.LITTLE_ENDIAN);
                slot.lentBuffer = new WeakReference<>(lent);
            }
            lent.clear();
            return lent;
        }
    }

    /** Whether arrays lack the fourth place that each vector of three has in an allocation. */
    public void setAutoPadding(boolean value) {
        hasAutoPadding = value;
    }

    boolean padsVectors() {
        return hasAutoPadding && getElement().getVectorSize() == 3 && getElement().getDataType().isNumber();
    }

    /** Copies from the side that is named to the other: the bitmap, or the scripts. */
    public void syncAll(int sourceUsage) {
        validate();
        if (sharedBitmap != null && sourceUsage == USAGE_SCRIPT) {
            copyTo(sharedBitmap);
        } else if (sharedBitmap != null && sourceUsage == USAGE_SHARED) {
            copyFrom(sharedBitmap);
        }
    }

    // @array copies

    public void copyFrom(BaseObj[] objects) {
        if (!getElement().getDataType().isObject() || objects.length != type.getCount()) {
            throw new RSIllegalArgumentException(
                    objects.length + " objects do not match " + type.getCount() + " cells of " + getElement());
        }
        synchronized (Heap.LOCK) {
            for (int i = 0; i < objects.length; i++) {
                slot().data.bytes.putInt(4 * i, expose(objects[i]));
            }
        }
    }

    public void copyFrom(Allocation other) {
        if (!type.equals(other.type)) {
            throw new RSIllegalArgumentException("The two allocations' types differ");
        }
        Box.whole(this).copyFrom(Box.whole(other));
    }

    public void copy1DRangeFrom(int first, int count, Allocation other, int otherFirst) {
        Box.line(this, first, count).copyFrom(Box.line(other, otherFirst, count));
    }

    public void copy2DRangeFrom(int x, int y, int width, int height, Allocation other, int otherX, int otherY) {
        copy3DRangeFrom(x, y, 0, width, height, 1, other, otherX, otherY, 0);
    }

    public void copy3DRangeFrom(int x, int y, int z, int width, int height, int depth, Allocation other, int otherX, int otherY, int otherZ) {
        Box.of(this, x, y, z, width, height, depth).copyFrom(Box.of(other, otherX, otherY, otherZ, width, height, depth));
    }

    public void copyFrom(Bitmap bitmap) {
        Bitmaps.checkSize(this, bitmap);
        Bitmaps.copyFrom(this, 0, 0, bitmap);
    }

    public void copy2DRangeFrom(int x, int y, Bitmap bitmap) {
        Bitmaps.copyFrom(this, x, y, bitmap);
    }

    public void copyTo(Bitmap bitmap) {
        Bitmaps.copyTo(this, bitmap);
    }

    private FrameSource source() {
        validate();
        if (source == null) {
            throw new RSInvalidStateException("The allocation was made without USAGE_IO_INPUT");
        }
        return source;
    }

    public Surface getSurface() {
        return source().surface();
    }

    public void setOnBufferAvailableListener(OnBufferAvailableListener listener) {
        source().listen(this, listener);
    }

    public void ioReceive() {
        synchronized (Heap.LOCK) {
            source().receive(slot());
        }
    }

    private void checkIsOutput() {
        validate();
        if ((usage & USAGE_IO_OUTPUT) == 0) {
            throw new RSInvalidStateException("The allocation was made without USAGE_IO_OUTPUT");
        }
    }

    public void setSurface(Surface surface) {
        checkIsOutput();
        sink = surface == null ? null : new FrameSink(surface, type);
    }

    /** Does nothing while there is no surface. */
    public void ioSend() {
        checkIsOutput();
        FrameSink own = sink;
        if (own != null) {
            own.send(this);
        }
    }

    @Override
    public void destroy() {
        super.destroy();
        sharedBitmap = null;
        sink = null;
        if (source != null) {
            source.close();
        }
    }
}
