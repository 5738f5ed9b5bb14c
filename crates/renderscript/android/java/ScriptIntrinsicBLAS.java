package lanewise.renderscript;

import static lanewise.renderscript.Algebra.factor;
import static lanewise.renderscript.Operand.Symmetry.HERMITIAN;
import static lanewise.renderscript.Operand.Symmetry.SYMMETRIC;
import static lanewise.renderscript.Operand.column;
import static lanewise.renderscript.Operand.matrix;
import static lanewise.renderscript.Operand.packed;
import static lanewise.renderscript.Operand.require;

/** Levels 2 and 3 of BLAS, on matrices whose rows run along x. The sizes are those of the allocations. */
public final class ScriptIntrinsicBLAS extends ScriptIntrinsic {
    public static final int NO_TRANSPOSE = 111;
    public static final int TRANSPOSE = 112;
    public static final int CONJ_TRANSPOSE = 113;
    public static final int UPPER = 121;
    public static final int LOWER = 122;
    public static final int NON_UNIT = 131;
    public static final int UNIT = 132;
    public static final int LEFT = 141;
    public static final int RIGHT = 142;

    private final ScriptC_blas script;
    private final Algebra floats;
    private final Algebra doubles;
    private final Algebra complexFloats;
    private final Algebra complexDoubles;

    private ScriptIntrinsicBLAS(ScriptC_blas script) {
        super(script);
        this.script = script;
        floats = new Algebra(script, Element.F32(rs));
        doubles = new Algebra(script, Element.F64(rs));
        complexFloats = new Algebra(script, Element.F32_2(rs));
        complexDoubles = new Algebra(script, Element.F64_2(rs));
    }

    public static ScriptIntrinsicBLAS create(RenderScript rs) {
        return new ScriptIntrinsicBLAS(new ScriptC_blas(rs));
    }

    private static Double2 number(double real) {
        return new Double2(real, 0);
    }

    private static Double2 number(Float2 complex) {
        return new Double2(complex.x, complex.y);
    }

    private static Double2 number(Double2 complex) {
        return complex;
    }

    /** c = ((a - aOffset) (b - bOffset)' + cOffset) * multiplier / 2^21, rounded and clamped to bytes. */
    public void BNNM(Allocation a, int aOffset, Allocation b, int bOffset, Allocation c, int cOffset, int multiplier) {
        Operand left = matrix(a);
        Operand right = matrix(b).transposed();
        Operand result = matrix(c);
        for (Allocation each : new Allocation[] {a, b, c}) {
            require(each.getElement().isCompatible(Element.U8(rs)), "BNNM takes bytes, not " + each.getElement());
        }
        require(left.columns() == right.rows() && left.rows() == result.rows() && right.columns() == result.columns(),
                "BNNM takes matrices of m x k, n x k and m x n");
        require((aOffset | bOffset) >>> 8 == 0, "the offsets of BNNM's factors must be from 0 to 255");
        synchronized (Heap.LOCK) {
            try (Temporaries temporaries = new Temporaries()) {
                Allocation shorts = temporaries.matrix(Element.I16(rs), right.columns(), right.rows());
                script.set_stored(temporaries.flat(b));
                script.set_right_offset(bOffset);
                script.forEach_transpose_bytes(shorts);
                script.set_left(temporaries.flatInput(a, c));
                script.set_right(shorts);
                script.set_left_offset(aOffset);
                script.set_sum_offset(cOffset);
                script.set_multiplier(multiplier);
                script.forEach_multiply_bytes(c);
            }
        }
    }

    // @blas routines
}
