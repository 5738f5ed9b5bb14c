package lanewise.renderscript;

/** A kernel or a reduction, and the cells that it takes. A null element stands for any. */
final class Kernel {
    final String name;
    final Entry entry;
    final Element[] inputs;
    /** Empty, or one element. */
    final Element[] outputs;
    /** Its accesses are checked, so a script may launch it without an allocation. */
    final boolean takesPointers;

    Kernel(String name, Entry entry, Element[] inputs, Element[] outputs, boolean takesPointers) {
        this.name = name;
        this.entry = entry;
        this.inputs = inputs;
        this.outputs = outputs;
        this.takesPointers = takesPointers;
    }

    void checkTypes(Element[] wanted, Allocation[] given) {
        for (int i = 0; i < wanted.length; i++) {
            if (given[i] == null) {
                throw new RSIllegalArgumentException("An allocation for " + name + " is null");
            }
            if (wanted[i] != null && !wanted[i].accepts(given[i].getElement())) {
                throw new RSRuntimeException(
                        "Type mismatch: " + name + " takes " + wanted[i] + ", not " + given[i].getElement());
            }
        }
    }

    /** Compiled code does not check cells that it takes by value, so every launch comes through here. */
    void checkCellSizes(Element[] wanted, Slot[] given) {
        for (int i = 0; i < wanted.length; i++) {
            if (given[i] == null || given[i].fields[Abi.FIELD_ROWS] == 0) {
                if (takesPointers) {
                    continue;
                }
                throw new RSRuntimeException("The launch of " + name + " lacks an allocation");
            }
            int bytes = given[i].fields[Abi.FIELD_ELEMENT_BYTES];
            if (wanted[i] != null && wanted[i].getBytesSize() != bytes) {
                throw new RSRuntimeException(
                        "Type mismatch: " + name + " takes " + wanted[i] + ", not cells of " + bytes + " bytes");
            }
        }
    }
}
