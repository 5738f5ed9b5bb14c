package lanewise.renderscript;

import java.util.ArrayList;
import java.util.List;

/** The views and the working memory of one call of an intrinsic, which holds {@link Heap#LOCK} meanwhile. */
final class Temporaries implements AutoCloseable {
    /** Fits the second-level cache, and still gives each thread enough to do. */
    private static final int STRIP_BYTES = 512 << 10;
    private static final int LEAST_STRIP_ROWS = 16;

    private final List<Allocation> made = new ArrayList<>();

    private Allocation keep(Allocation allocation) {
        made.add(allocation);
        return allocation;
    }

    /** How many components a cell has room for. */
    static int step(Allocation allocation) {
        return allocation.getElement().getBytesSize() / allocation.getElement().getDataType().bytes;
    }

    static int stripRows(long rowBytes, int wanted) {
        return (int) Math.min(wanted, Math.max(LEAST_STRIP_ROWS, STRIP_BYTES / rowBytes));
    }

    Allocation view(Allocation allocation, Type type) {
        return keep(new View(allocation, type));
    }

    /** A view of the same rows, cut into other cells. */
    Allocation cutInto(Element cell, Allocation allocation) {
        Type type = allocation.shape();
        int width = (int) ((long) type.getX() * allocation.getElement().getBytesSize() / cell.getBytesSize());
        return view(allocation, Type.createXYZ(allocation.rs, cell, width, type.length(1), type.length(2)));
    }

    /** A view with a cell for each component, so that one kernel serves every size of vector. */
    Allocation flat(Allocation allocation) {
        return cutInto(Element.of(allocation.rs, allocation.getElement().getDataType(), 1), allocation);
    }

    /** A view of the components from the first cell to the last, with any gaps between them, in one dimension. */
    Allocation line(Allocation allocation) {
        Extent extent = allocation.extent();
        Element component = Element.of(allocation.rs, allocation.getElement().getDataType(), 1);
        return view(allocation, Type.createX(allocation.rs, component, extent.spannedBytes() / component.getBytesSize()));
    }

    /** A flat view of {@code input} that writing to {@code output} leaves as it is. */
    Allocation flatInput(Allocation input, Allocation output) {
        if (input.owner() != output.owner()) {
            return flat(input);
        }
        Allocation copy = keep(Allocation.createTyped(input.rs, input.shape()));
        copy.copyFrom(input);
        return flat(copy);
    }

    Allocation matrix(Element element, int width, int height) {
        return block(element, width, height, 0);
    }

    Allocation block(Element element, int width, int height, int depth) {
        Type type = depth > 0 ? Type.createXYZ(element.rs, element, width, height, depth) : Type.createXY(element.rs, element, width, height);
        return keep(Allocation.createTyped(element.rs, type));
    }

    @Override
    public void close() {
        for (Allocation allocation : made) {
            allocation.discard();
        }
    }
}
