package lanewise.renderscript;

/** Blurs and convolutions: an image goes through a strip with margins, some rows at a time. */
abstract class WindowFilter extends ScriptIntrinsic {
    /** One launch of a kernel. */
    interface Pass {
        void run(Allocation output, LaunchOptions options);
    }

    /** The kernels for one format: the first fills the strip, and the second reads it. */
    static final class Passes {
        final Element stripCell;
        final Pass fill;
        final Element outputCell;
        final Pass write;

        Passes(Element stripCell, Pass fill, Element outputCell, Pass write) {
            this.stripCell = stripCell;
            this.fill = fill;
            this.outputCell = outputCell;
            this.write = write;
        }
    }

    final ScriptC_window script;
    final Element element;

    private Allocation input;

    WindowFilter(ScriptC_window script, Element element) {
        super(script);
        this.script = script;
        this.element = element;
    }

    abstract Passes passes();

    /** How many pixels to each side the second kernel reads. */
    abstract int reachAcross();

    /** How many rows above and below. */
    abstract int reachDown();

    final void takeInput(Allocation allocation) {
        checkElement(checkUsable(allocation, "input").getElement(), element);
        checkShape(allocation);
        input = allocation;
    }

    void checkShape(Allocation allocation) {
        checkIsFlat(allocation);
    }

    final void filter(Allocation output, LaunchOptions options) {
        synchronized (Heap.LOCK) {
            checkElement(checkUsable(output, "output").getElement(), element);
            checkShape(output);
            int[] range = range(options, output, checkUsable(input, "input"));
            Passes passes = passes();
            int step = element.getBytesSize() / passes.outputCell.getBytesSize();
            int width = step * output.shape().getX();
            int margin = step * reachAcross();
            int rows = Temporaries.stripRows((long) width * passes.stripCell.getBytesSize(), range[4] - range[1]);
            int pixelPieces = step * passes.stripCell.getBytesSize() / 2;
            try (Temporaries temporaries = new Temporaries()) {
                Allocation strip = temporaries.matrix(passes.stripCell, width + 2 * margin, rows + 2 * reachDown());
                Allocation target = temporaries.cutInto(passes.outputCell, output);
                script.set_source(temporaries.flatInput(input, output));
                script.set_strip(strip);
                script.set_margin(margin);
                script.set_pieces(temporaries.cutInto(Element.U16(rs), strip));
                script.set_pixel_pieces(pixelPieces);
                script.set_margin_pieces(pixelPieces * reachAcross());
                for (int first = range[1]; first < range[4]; first += rows) {
                    int end = Math.min(first + rows, range[4]);
                    LaunchOptions filled = new LaunchOptions().setY(0, end - first + 2 * reachDown());
                    script.set_first_row(first);
                    passes.fill.run(strip, filled.setX(margin, margin + width));
                    script.forEach_extend(filled.setX(0, pixelPieces * reachAcross()));
                    passes.write.run(target, flatRange(range, step).setY(first, end));
                }
            }
        }
    }

    final KernelID filterId() {
        return kernelId("filter", 0, values -> filter((Allocation) values[0], null));
    }

    final FieldID inputId() {
        return new FieldID(this, 0, values -> takeInput((Allocation) values[0]));
    }
}
