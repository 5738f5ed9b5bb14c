package lanewise.renderscript;

/** Anything that a script can hold. */
public abstract class BaseObj {
    final RenderScript rs;

    private Slot slot;
    private volatile boolean isDestroyed;
    private String name;

    BaseObj(RenderScript rs) {
        if (rs == null) {
            throw new RSIllegalArgumentException("The RenderScript context is null");
        }
        rs.validate();
        this.rs = rs;
    }

    /** Called once, when the object is first needed. */
    abstract Slot makeSlot();

    void validate() {
        rs.validate();
        if (isDestroyed) {
            throw new RSInvalidStateException("This " + getClass().getSimpleName() + " was destroyed");
        }
    }

    /** Valid only while {@link Heap#LOCK} is held. */
    final Slot slot() {
        validate();
        if (slot == null) {
            slot = makeSlot();
            rs.slots.add(slot);
        }
        return slot;
    }

    /** What a script stores for the object. */
    static int expose(BaseObj object) {
        if (object == null) {
            return 0;
        }
        synchronized (Heap.LOCK) {
            object.slot().isExposed = true;
            return object.slot.handle;
        }
    }

    public void setName(String name) {
        this.name = name;
    }

    public String getName() {
        return name;
    }

    /** Frees the object's memory now, or once no script holds it. Any later use from Java throws. */
    public void destroy() {
        synchronized (Heap.LOCK) {
            if (isDestroyed) {
                throw new RSInvalidStateException("This " + getClass().getSimpleName() + " was already destroyed");
            }
            isDestroyed = true;
            if (rs.slots.remove(slot)) {
                Heap.release(slot);
            }
            slot = null;
        }
    }
}
