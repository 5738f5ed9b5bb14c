package lanewise.renderscript;

/** Anything that belongs to a context. */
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
    Slot makeSlot() {
        throw new RSIllegalArgumentException("A script cannot hold a " + getClass().getSimpleName());
    }

    final boolean hasSlot() {
        return slot != null;
    }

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
        if (name == null || name.isEmpty() || this.name != null) {
            throw new RSIllegalArgumentException("An object gets its name once, and that is not empty");
        }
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
