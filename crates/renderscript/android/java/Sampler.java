package lanewise.renderscript;

/** How {@code rsSample} filters and wraps. */
public class Sampler extends BaseObj {
    /** In the order of {@code rs_sampler_value}. */
    public enum Value { NEAREST, LINEAR, LINEAR_MIP_LINEAR, WRAP, CLAMP, LINEAR_MIP_NEAREST, MIRRORED_REPEAT }

    public static class Builder {
        private final RenderScript rs;
        private final Value[] values = {Value.NEAREST, Value.NEAREST, Value.WRAP, Value.WRAP};
        private float anisotropy = 1;

        public Builder(RenderScript rs) {
            this.rs = rs;
        }

        private void set(int index, Value value, boolean isAllowed) {
            if (!isAllowed) {
                throw new IllegalArgumentException(value + " does not apply here");
            }
            values[index] = value;
        }

        private static boolean wraps(Value value) {
            return value == Value.WRAP || value == Value.CLAMP || value == Value.MIRRORED_REPEAT;
        }

        public void setMinification(Value value) {
            set(0, value, value != null && !wraps(value));
        }

        public void setMagnification(Value value) {
            set(1, value, value == Value.NEAREST || value == Value.LINEAR);
        }

        public void setWrapS(Value value) {
            set(2, value, wraps(value));
        }

        public void setWrapT(Value value) {
            set(3, value, wraps(value));
        }

        public void setAnisotropy(float value) {
            if (!(value >= 0)) {
                throw new IllegalArgumentException("The anisotropy is below 0");
            }
            anisotropy = value;
        }

        public Sampler create() {
            return new Sampler(rs, anisotropy, values.clone());
        }
    }

    private final Value[] values;
    private final float anisotropy;

    private Sampler(RenderScript rs, float anisotropy, Value... values) {
        super(rs);
        this.values = values;
        this.anisotropy = anisotropy;
    }

    private static Sampler of(RenderScript rs, Value filter, Value wrap) {
        return new Sampler(rs, 1, filter, filter == Value.NEAREST ? filter : Value.LINEAR, wrap, wrap);
    }

    // @samplers

    public Value getMinification() {
        return values[0];
    }

    public Value getMagnification() {
        return values[1];
    }

    public Value getWrapS() {
        return values[2];
    }

    public Value getWrapT() {
        return values[3];
    }

    public float getAnisotropy() {
        return anisotropy;
    }

    @Override
    Slot makeSlot() {
        int[] fields = Slot.blankFields();
        for (int i = 0; i < values.length; i++) {
            fields[Abi.FIELD_MINIFICATION + i] = values[i].ordinal();
        }
        fields[Abi.FIELD_ANISOTROPY] = Float.floatToRawIntBits(anisotropy);
        return Heap.add(new Slot(fields, null), this);
    }
}
