package lanewise.renderscript;

/** Another allocation's cells as another type, for one call of an intrinsic. It must be discarded after that. */
final class View extends Allocation {
    private final Allocation viewed;

    View(Allocation viewed, Type type) {
        super(viewed.rs, type, USAGE_SCRIPT);
        this.viewed = viewed;
        int needed = type.fields()[Abi.FIELD_BYTES];
        int held = viewed.shape().getYuv() != 0 ? viewed.getBytesSize() : viewed.extent().spannedBytes();
        if (needed > held || type.getYuv() != 0 && !viewed.extent().isDense()) {
            throw new RSIllegalArgumentException(
                    "An allocation of " + held + " bytes is too small: " + needed + " are needed, with no gaps");
        }
    }

    @Override
    Slot makeSlot() {
        return Heap.add(new Slot(viewed.fieldsAs(getType()), null), this);
    }
}
