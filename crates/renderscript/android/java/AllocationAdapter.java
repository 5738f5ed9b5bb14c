package lanewise.renderscript;

/** A window on one level and one face of an allocation. It has no memory of its own. */
public class AllocationAdapter extends Allocation {
    private final Allocation base;
    private final Type window;
    private int[] corner = new int[3];
    private int level;
    private int face;
    private Type shape;
    private Extent extent;

    private AllocationAdapter(RenderScript rs, Allocation base, Type window) {
        super(rs, base.getType(), base.getUsage());
        this.base = base;
        this.window = window;
        synchronized (Heap.LOCK) {
            base.prepareForAdapter();
            move(corner, 0, 0);
        }
    }

    public static AllocationAdapter create1D(RenderScript rs, Allocation base) {
        return createTyped(rs, base, Type.createX(rs, base.getElement(), base.getType().getX()));
    }

    public static AllocationAdapter create2D(RenderScript rs, Allocation base) {
        return createTyped(rs, base, Type.createXY(rs, base.getElement(), base.getType().getX(), base.getType().getY()));
    }

    public static AllocationAdapter createTyped(RenderScript rs, Allocation base, Type window) {
        Type whole = base.getType();
        require(!(base instanceof AllocationAdapter), "An adapter cannot adapt another");
        require(base.getElement().equals(window.getElement()), "The window's element is not the allocation's");
        require(!window.hasFaces() && !window.hasMipmaps() && window.getYuv() == 0, "A window has only sizes");
        require(window.getX() <= whole.getX() && window.getY() <= whole.getY() && window.getZ() <= whole.getZ(),
                "The window is larger than the allocation");
        return new AllocationAdapter(rs, base, window);
    }

    private static void require(boolean holds, String complaint) {
        if (!holds) {
            throw new RSInvalidStateException(complaint);
        }
    }

    /** The window shrinks where the level is too small for it, and goes back to the first row and slice. */
    public void setLOD(int value) {
        require(getType().hasMipmaps(), "The allocation has no mipmaps");
        if (value < 0 || value >= getType().levelCount()) {
            throw new RSIllegalArgumentException("There is no level " + value + " among " + getType().levelCount());
        }
        int x = corner[0] < getType().extent(value, face).length(0) ? corner[0] : 0;
        move(new int[] {x, 0, 0}, value, face);
    }

    public void setFace(Type.CubemapFace value) {
        require(getType().hasFaces(), "The allocation has no faces");
        if (value == null) {
            throw new RSIllegalArgumentException("The face is null");
        }
        move(corner, level, value.id);
    }

    public void setX(int x) {
        slide(0, x);
    }

    public void setY(int y) {
        slide(1, y);
    }

    public void setZ(int z) {
        slide(2, z);
    }

    private void slide(int axis, int position) {
        char name = "xyz".charAt(axis);
        Extent whole = getType().extent(level, face);
        require(window.size(axis) < getType().size(axis), "The window cannot move in " + name + ": it covers all");
        require(position >= 0 && position <= whole.length(axis) - extent.length(axis),
                "At " + name + " = " + position + " the window would leave the allocation");
        int[] moved = corner.clone();
        moved[axis] = position;
        move(moved, level, face);
    }

    private void move(int[] newCorner, int newLevel, int newFace) {
        synchronized (Heap.LOCK) {
            validate();
            Extent whole = getType().extent(newLevel, newFace);
            int[] size = new int[3];
            for (int axis = 0; axis < 3; axis++) {
                size[axis] = Math.min(window.size(axis), whole.length(axis) - newCorner[axis]);
            }
            corner = newCorner;
            level = newLevel;
            face = newFace;
            shape = window.withSize(size);
            extent = whole.window(corner, size);
            if (hasSlot()) {
                getElement().redescribe(slot(), fieldsAs(shape));
            }
        }
    }

    @Override
    void validate() {
        super.validate();
        base.validate();
    }

    @Override
    Slot makeSlot() {
        Slot slot = getElement().describe(fieldsAs(shape), this);
        slot.links.add(base.slot());
        return slot;
    }

    @Override
    Allocation owner() {
        return base;
    }

    @Override
    Type shape() {
        return shape;
    }

    @Override
    Extent extent() {
        return extent;
    }

    @Override
    public synchronized void resize(int count) {
        throw new RSInvalidStateException("An adapter cannot be resized");
    }
}
