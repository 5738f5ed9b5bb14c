package lanewise.renderscript;

import android.content.res.Resources;
import android.graphics.Bitmap;
import android.graphics.BitmapFactory;
import android.view.Surface;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** Cells of one element in native memory. They start as zeros. Rows, levels and then faces follow each other with no padding. */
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

    public enum MipmapControl { MIPMAP_NONE, MIPMAP_FULL, MIPMAP_ON_SYNC_TO_TEXTURE }

    public interface OnBufferAvailableListener {
        void onBufferAvailable(Allocation allocation);
    }

    private static final int BITMAP_USAGE = USAGE_SHARED | USAGE_SCRIPT | USAGE_GRAPHICS_TEXTURE;
    private static final int INPUT_USAGE = USAGE_IO_INPUT | USAGE_SCRIPT | USAGE_GRAPHICS_TEXTURE;

    private final int usage;
    private volatile Type type;
    private boolean hasAutoPadding;
    private boolean hasAdapters;
    private Bitmap sharedBitmap;
    private FrameSource source;
    private volatile FrameSink sink;

    /** Takes no memory yet. */
    Allocation(RenderScript rs, Type type, int usage) {
        super(rs);
        if (type == null || (usage & ~0xff) != 0) {
            throw new RSIllegalArgumentException("An allocation needs a type, and a usage of USAGE_ flags");
        }
        if ((usage & USAGE_IO_INPUT) != 0 && (usage & ~INPUT_USAGE) != 0) {
            throw new RSIllegalArgumentException("USAGE_IO_INPUT goes only with USAGE_SCRIPT and USAGE_GRAPHICS_TEXTURE");
        }
        type.validate();
        this.type = type;
        this.usage = usage;
    }

    /** {@code shared} is null unless it takes its frames from another allocation's surface. */
    private static Allocation create(RenderScript rs, Type type, int usage, FrameSource shared) {
        Allocation allocation = new Allocation(rs, type, usage);
        synchronized (Heap.LOCK) {
            allocation.slot();
        }
        if ((usage & USAGE_IO_INPUT) != 0) {
            allocation.source = shared == null ? new FrameSource(type) : shared.share();
        }
        return allocation;
    }

    @Override
    Slot makeSlot() {
        Heap.makeRoom();
        Slot slot = getElement().allocate(type.fields(), this);
        slot.holdsHandles = getElement().holdsObjects();
        return slot;
    }

    /** The allocation whose memory this uses. */
    Allocation owner() {
        return this;
    }

    /** The sizes that copies and launches go by. As on Android, an adapter's {@link #getType} is that of its base. */
    Type shape() {
        return type;
    }

    /** Where the cells that copies and launches reach lie in {@link #memory}. */
    Extent extent() {
        return type.extent(0, 0);
    }

    /** Valid only while {@link Heap#LOCK} is held. */
    final Memory memory() {
        validate();
        return owner().slot().data;
    }

    /** The descriptor of these cells, seen as another type with as many rows. */
    final int[] fieldsAs(Type other) {
        int[] fields = other.fields();
        extent().describeRows(fields);
        Heap.setAddress(fields, memory().address + extent().firstByte);
        return fields;
    }

    /** A script may come to hold the adapter, and through it this memory. */
    final void prepareForAdapter() {
        expose(this);
        hasAdapters = true;
    }

    /** Frees an allocation that only an intrinsic has seen. */
    final void discard() {
        rs.slots.remove(slot());
        Heap.free(slot());
    }

    public static Allocation createTyped(RenderScript rs, Type type, MipmapControl mips, int usage) {
        return create(rs, type, usage, null);
    }

    public static Allocation createTyped(RenderScript rs, Type type, int usage) {
        return create(rs, type, usage, null);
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
            all[i] = create(rs, type, usage, i == 0 ? null : all[0].source);
        }
        return all;
    }

    public static Allocation createSized(RenderScript rs, Element element, int count, int usage) {
        return createTyped(rs, new Type.Builder(rs, element).setX(count).create(), usage);
    }

    public static Allocation createSized(RenderScript rs, Element element, int count) {
        return createSized(rs, element, count, USAGE_SCRIPT);
    }

    public static Allocation createFromBitmap(RenderScript rs, Bitmap bitmap, MipmapControl mips, int usage) {
        Type.Builder type = new Type.Builder(rs, Bitmaps.elementOf(rs, bitmap));
        type.setX(bitmap.getWidth()).setY(bitmap.getHeight()).setMipmaps(mips == MipmapControl.MIPMAP_FULL);
        Allocation allocation = createTyped(rs, type.create(), usage);
        allocation.copyFrom(bitmap);
        allocation.generateMipmaps();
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

    public static Allocation createCubemapFromBitmap(RenderScript rs, Bitmap strip, MipmapControl mips, int usage) {
        return Cubemaps.fromStrip(rs, strip, mips, usage);
    }

    public static Allocation createCubemapFromBitmap(RenderScript rs, Bitmap strip) {
        return createCubemapFromBitmap(rs, strip, MipmapControl.MIPMAP_NONE, USAGE_GRAPHICS_TEXTURE);
    }

    public static Allocation createCubemapFromCubeFaces(RenderScript rs, Bitmap right, Bitmap left, Bitmap top, Bitmap bottom,
            Bitmap front, Bitmap back, MipmapControl mips, int usage) {
        return Cubemaps.fromFaces(rs, new Bitmap[] {right, left, top, bottom, front, back}, mips, usage);
    }

    public static Allocation createCubemapFromCubeFaces(RenderScript rs, Bitmap right, Bitmap left, Bitmap top, Bitmap bottom,
            Bitmap front, Bitmap back) {
        return createCubemapFromCubeFaces(rs, right, left, top, bottom, front, back, MipmapControl.MIPMAP_NONE, USAGE_GRAPHICS_TEXTURE);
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
        return type.fields()[Abi.FIELD_BYTES];
    }

    public long getStride() {
        return extent().rowBytes;
    }

    /** The cells themselves. Their memory is kept for as long as the buffer is. */
    public ByteBuffer getByteBuffer() {
        synchronized (Heap.LOCK) {
            validate();
            return owner().slot().lend(extent().firstByte);
        }
    }

    /** For an allocation of one dimension. The cells that remain keep their values, and new ones are zeros. */
    public synchronized void resize(int count) {
        if (type.getY() > 0 || type.hasMipmaps() || type.getYuv() != 0 || hasAdapters) {
            throw new RSInvalidStateException("Only an allocation of one dimension, with no mipmaps or adapters, can be resized");
        }
        Type resized = new Type.Builder(rs, getElement()).setX(count).create();
        synchronized (Heap.LOCK) {
            int[] fields = resized.fields();
            Heap.moveData(slot(), fields);
            getElement().redescribe(slot(), fields);
            type = resized;
        }
    }

    public void generateMipmaps() {
        Mipmaps.generate(this);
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
        if (Integer.bitCount(sourceUsage) != 1) {
            throw new RSIllegalArgumentException("The source must be exactly one USAGE_ flag");
        }
        if (sharedBitmap != null && sourceUsage == USAGE_SCRIPT) {
            copyTo(sharedBitmap);
        } else if (sharedBitmap != null && sourceUsage == USAGE_SHARED) {
            copyFrom(sharedBitmap);
        }
    }

    // @array copies

    public void copyFrom(BaseObj[] objects) {
        if (!getElement().getDataType().isObject() || objects.length != extent().cells()) {
            throw new RSIllegalArgumentException(
                    objects.length + " objects do not match " + extent().cells() + " cells of " + getElement());
        }
        int step = getElement().getBytesSize() / 4;
        int[] handles = new int[step * objects.length];
        synchronized (Heap.LOCK) {
            for (int i = 0; i < objects.length; i++) {
                handles[step * i] = expose(objects[i]);
            }
            Box.whole(this).write(handles, false);
        }
    }

    public void copyFrom(Allocation other) {
        if (!shape().equals(other.shape())) {
            throw new RSIllegalArgumentException("The two allocations' types differ");
        }
        if (extent().isDense() && other.extent().isDense()) {
            Box.whole(this).copyFrom(Box.whole(other));
        } else {
            Box.rows(this).copyFrom(Box.rows(other));
        }
    }

    /** Writes as many whole cells as have been packed. */
    public void setFromFieldPacker(int first, FieldPacker packer) {
        int cellBytes = getElement().getBytesSize();
        if (packer.getPos() % cellBytes != 0) {
            throw new RSIllegalArgumentException(packer.getPos() + " bytes are not whole cells of " + getElement());
        }
        Box.line(this, first, packer.getPos() / cellBytes).writeBytes(packer.getData());
    }

    public void setFromFieldPacker(int x, int member, FieldPacker packer) {
        setFromFieldPacker(Box.line(this, x, 1), member, packer);
    }

    public void setFromFieldPacker(int x, int y, int z, int member, FieldPacker packer) {
        setFromFieldPacker(Box.of(this, x, y, z, 1, 1, 1), member, packer);
    }

    private void setFromFieldPacker(Box cell, int member, FieldPacker packer) {
        int offset = getElement().offsetOfPacked(member, packer.getPos());
        synchronized (Heap.LOCK) {
            Memory.part(cell.run(0), offset, packer.getPos()).put(packer.getData(), 0, packer.getPos());
        }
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
        if (source == null) {
            throw new RSIllegalArgumentException("The allocation was made without USAGE_IO_INPUT");
        }
        synchronized (Heap.LOCK) {
            source.receive(slot());
        }
    }

    /** The surface's frames get the allocation's size and RGBA_8888. */
    public void setSurface(Surface surface) {
        validate();
        if ((usage & USAGE_IO_OUTPUT) == 0) {
            throw new RSInvalidStateException("The allocation was made without USAGE_IO_OUTPUT");
        }
        sink = surface == null ? null : new FrameSink(surface, shape());
    }

    /** Does nothing while there is no surface. */
    public void ioSend() {
        validate();
        if ((usage & USAGE_IO_OUTPUT) == 0) {
            throw new RSIllegalArgumentException("The allocation was made without USAGE_IO_OUTPUT");
        }
        FrameSink own = sink;
        if (own != null) {
            own.send(this);
        }
    }

    /** The support library's other name for {@link #ioSend}. */
    public void ioSendOutput() {
        ioSend();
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
