package lanewise.renderscript;

import static lanewise.renderscript.Operand.require;
import static lanewise.renderscript.ScriptIntrinsicBLAS.CONJ_TRANSPOSE;
import static lanewise.renderscript.ScriptIntrinsicBLAS.LEFT;
import static lanewise.renderscript.ScriptIntrinsicBLAS.RIGHT;
import static lanewise.renderscript.ScriptIntrinsicBLAS.TRANSPOSE;

/** BLAS for one type of number. Every routine is a product or a triangular solution of {@link Operand}s. */
final class Algebra {
    private static final Double2 ZERO = new Double2(0, 0);
    private static final Double2 ONE = new Double2(1, 0);

    private final ScriptC_blas script;
    private final Element element;
    private final Element component;

    Algebra(ScriptC_blas script, Element element) {
        this.script = script;
        this.element = element;
        component = Element.of(element.rs, element.getDataType(), 1);
    }

    /** c = alpha a b + beta c */
    void multiplyAdd(Double2 alpha, Operand a, Operand b, Double2 beta, Operand c) {
        require(a.columns() == b.rows() && a.rows() == c.rows() && b.columns() == c.columns(),
                "a product of " + sizeOf(a) + " and " + sizeOf(b) + " is not " + sizeOf(c));
        if (c.columns() == 1 && c.rows() > 1) {
            // The lanes run along rows.
            multiplyAdd(alpha, b.transposed(), a.transposed(), beta, c.transposed());
            return;
        }
        if (!accepts(a, b, c)) {
            return;
        }
        synchronized (Heap.LOCK) {
            try (Temporaries temporaries = start()) {
                int blocks = (a.rows() + ScriptC_blas.const_BLOCK_ROWS - 1) / ScriptC_blas.const_BLOCK_ROWS;
                int paddedRows = blocks * ScriptC_blas.const_BLOCK_ROWS;
                script.set_left(gather(a, paddedRows, 0, temporaries));
                script.set_right(gather(b, b.rows() * parts(), parts() - 1, temporaries));
                script.set_product(temporaries.matrix(component, c.columns() * parts(), paddedRows));
                if (isDouble()) {
                    script.forEach_multiply_doubles(range(c.columns() * parts(), blocks));
                } else {
                    script.forEach_multiply_floats(range(c.columns() * parts(), blocks));
                }
                scatter(alpha, beta, c, temporaries);
            }
        }
    }

    /** As {@link #multiplyAdd}, with {@code a} on either side of {@code b}. */
    void multiplyAdd(int side, Double2 alpha, Operand a, Operand b, Double2 beta, Operand c) {
        multiplyAdd(alpha, isLeft(side) ? a : b, isLeft(side) ? b : a, beta, c);
    }

    /** b = alpha a b, or alpha b a */
    void multiply(int side, Double2 alpha, Operand a, Operand b) {
        multiplyAdd(side, alpha, a, b, ZERO, b);
    }

    void multiply(Operand a, Operand x) {
        multiply(LEFT, ONE, a, x);
    }

    /** c += alpha a b */
    void addProduct(Double2 alpha, Operand a, Operand b, Operand c) {
        multiplyAdd(alpha, a, b, ONE, c);
    }

    /** c = alpha a a' + beta c, where ' reflects as the symmetry says. */
    void update(Operand.Symmetry symmetry, Double2 alpha, Operand a, Double2 beta, Operand c) {
        multiplyAdd(alpha, a, a.reflected(symmetry), beta, c.with(symmetry));
    }

    void update(Operand.Symmetry symmetry, Double2 alpha, Operand x, Operand c) {
        update(symmetry, alpha, x, ONE, c);
    }

    /** c = alpha a b' + alpha' b a' + beta c */
    void updateTwice(Operand.Symmetry symmetry, Double2 alpha, Operand a, Operand b, Double2 beta, Operand c) {
        Double2 reflected = symmetry == Operand.Symmetry.HERMITIAN ? new Double2(alpha.x, -alpha.y) : alpha;
        multiplyAdd(alpha, a, b.reflected(symmetry), beta, c.with(symmetry));
        if (a.flaw == null) {
            multiplyAdd(reflected, b, a.reflected(symmetry), ONE, c.with(symmetry));
        }
    }

    void updateTwice(Operand.Symmetry symmetry, Double2 alpha, Operand x, Operand y, Operand c) {
        updateTwice(symmetry, alpha, x, y, ONE, c);
    }

    /** A factor of an update. In a symmetric one it is never conjugated, and in a Hermitian one never just transposed. */
    static Operand factor(Operand.Symmetry symmetry, Allocation matrix, int operation) {
        boolean isHermitian = symmetry == Operand.Symmetry.HERMITIAN;
        require(!isHermitian || operation != TRANSPOSE, "a Hermitian update takes NO_TRANSPOSE or CONJ_TRANSPOSE");
        return Operand.matrix(matrix).after(operation == CONJ_TRANSPOSE && !isHermitian ? TRANSPOSE : operation);
    }

    /** Replaces b by the x for which a x, or x a, is alpha b. */
    void solve(int side, Double2 alpha, Operand a, Operand b) {
        if (!isLeft(side)) {
            solve(LEFT, alpha, a.transposed(), b.transposed());
            return;
        }
        require(a.columns() == b.rows(), "a triangle of " + sizeOf(a) + " does not fit " + b.rows() + " unknowns");
        if (!accepts(a, b)) {
            return;
        }
        synchronized (Heap.LOCK) {
            try (Temporaries temporaries = start()) {
                script.set_left(gather(a, a.rows(), 0, temporaries));
                gather(b, b.rows(), 0, temporaries);
                script.set_is_lower(a.isLowerTriangle());
                script.forEach_solve(range(b.columns(), 1));
                scatter(alpha, ZERO, b, temporaries);
            }
        }
    }

    void solve(Operand a, Operand x) {
        solve(LEFT, ONE, a, x);
    }

    private static boolean isLeft(int side) {
        require(side == LEFT || side == RIGHT, side + " is neither LEFT nor RIGHT");
        return side == LEFT;
    }

    private static String sizeOf(Operand operand) {
        return operand.rows() + " x " + operand.columns();
    }

    private static Script.LaunchOptions range(int width, int height) {
        return new Script.LaunchOptions().setX(0, width).setY(0, height);
    }

    private int parts() {
        return element.getVectorSize();
    }

    private boolean isDouble() {
        return element.getDataType() == Element.DataType.FLOAT_64;
    }

    /** As on Android, a flaw is no exception, and the result stays as it is. */
    private boolean accepts(Operand... operands) {
        for (Operand operand : operands) {
            operand.allocation.validate();
            Element given = operand.allocation.getElement();
            require(given.isCompatible(element), "this routine takes cells of " + element + ", not " + given);
        }
        for (Operand operand : operands) {
            if (operand.flaw != null) {
                element.rs.warn("BLAS skips this call: " + operand.flaw);
                return false;
            }
        }
        return true;
    }

    private Temporaries start() {
        script.set_is_double(isDouble());
        script.set_shift(parts() - 1);
        return new Temporaries();
    }

    /** Leaves the result as the script's product too. Rows after the operand's are zeros. */
    private Allocation gather(Operand operand, int height, int rowShift, Temporaries temporaries) {
        Allocation dense = temporaries.matrix(component, operand.columns() * parts(), height);
        operand.describeTo(script, temporaries);
        script.set_row_shift(rowShift);
        script.set_product(dense);
        script.forEach_gather(range(operand.columns(), height));
        return dense;
    }

    private void scatter(Double2 alpha, Double2 beta, Operand target, Temporaries temporaries) {
        target.describeTo(script, temporaries);
        script.set_alpha(alpha);
        script.set_beta(beta);
        script.forEach_scatter(range(target.columns(), target.rows()));
    }
}
