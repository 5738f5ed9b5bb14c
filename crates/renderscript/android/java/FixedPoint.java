package lanewise.renderscript;

/** Weights for bytes, in 16 bits. A byte times the scale times a factor is that byte's share of a sum, in 65536ths. */
final class FixedPoint {
    static final int ONE = 1 << 16;

    /** A byte times this still fits 15 bits. */
    private static final int MAX_SCALE = 128;
    /** In levels of a byte: what rounding the factors may do to a sum. */
    private static final double MAX_ERROR = 0.25;

    final short scale;
    final short[] factors;

    private final float[] weights;

    FixedPoint(float[] weights) {
        this.weights = weights;
        float largest = 0;
        for (float weight : weights) {
            largest = Math.max(largest, Math.abs(weight));
        }
        int least = 1;
        while (least < MAX_SCALE && largest * ONE / least > Short.MAX_VALUE) {
            least *= 2;
        }
        scale = (short) least;
        factors = new short[weights.length];
        for (int at = 0; at < weights.length; at++) {
            factors[at] = (short) Math.round(weights[at] * ONE / scale);
        }
    }

    /** Whether a constant plus every {@code stride}th term, from {@code first} on, fits 32 bits and is exact enough. */
    boolean canSum(float constant, int first, int stride) {
        double size = Math.abs(constant) + 1;
        double error = 0;
        for (int at = first; at < weights.length; at += stride) {
            size += 255 * Math.abs(weights[at]);
            error += 255 * Math.abs(weights[at] - (double) factors[at] * scale / ONE);
        }
        return size < Short.MAX_VALUE && error <= MAX_ERROR;
    }
}
