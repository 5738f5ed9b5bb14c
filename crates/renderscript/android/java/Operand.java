package lanewise.renderscript;

import static lanewise.renderscript.ScriptIntrinsicBLAS.CONJ_TRANSPOSE;
import static lanewise.renderscript.ScriptIntrinsicBLAS.LOWER;
import static lanewise.renderscript.ScriptIntrinsicBLAS.NON_UNIT;
import static lanewise.renderscript.ScriptIntrinsicBLAS.NO_TRANSPOSE;
import static lanewise.renderscript.ScriptIntrinsicBLAS.TRANSPOSE;
import static lanewise.renderscript.ScriptIntrinsicBLAS.UNIT;
import static lanewise.renderscript.ScriptIntrinsicBLAS.UPPER;

/** A matrix or a column of BLAS, and how an allocation stores it. Each method gives a new one. */
final class Operand implements Cloneable {
    /** What the half that is not stored holds. */
    enum Symmetry { NONE, SYMMETRIC, HERMITIAN }

    final Allocation allocation;

    private final int storedRows;
    private final int storedColumns;
    // The script has these under the same names.
    private int origin;
    private int rowStep;
    private int packing;
    private int lowestDiagonal = Integer.MIN_VALUE;
    private int highestDiagonal = Integer.MAX_VALUE;
    private Symmetry symmetry = Symmetry.NONE;
    private boolean hasUnitDiagonal;
    private boolean isTransposed;
    private boolean isConjugated;
    /** Null, or a mistake that Android's own checks let pass and that BLAS then refuses. */
    String flaw;

    private Operand(Allocation allocation, int rows, int columns, int rowStep) {
        this.allocation = allocation;
        storedRows = rows;
        storedColumns = columns;
        this.rowStep = rowStep;
    }

    static void require(boolean holds, String complaint) {
        if (!holds) {
            throw new RSRuntimeException("BLAS: " + complaint);
        }
    }

    static Operand matrix(Allocation allocation) {
        Extent extent = allocation.extent();
        require(extent.size(1) > 0 && extent.length(2) == 1, "a matrix must have two dimensions");
        return new Operand(allocation, extent.size(1), extent.size(0), extent.rowBytes / extent.cellBytes);
    }

    private static int lengthOfLine(Allocation allocation) {
        require(allocation.extent().cells() == allocation.extent().size(0), "a vector or a packed matrix must have one row");
        return allocation.extent().size(0);
    }

    static Operand column(Allocation allocation, int increment) {
        int last = lengthOfLine(allocation) - 1;
        require(increment > 0 && last % increment == 0, "a vector must have 1 + (n - 1) * increment cells, for an increment above 0");
        return new Operand(allocation, last / increment + 1, 1, increment);
    }

    /** One triangle, row after row. */
    static Operand packed(Allocation allocation, int half) {
        int count = lengthOfLine(allocation);
        int side = (int) Math.sqrt(2.0 * count);
        require(side * (side + 1) / 2 == count, "a packed matrix must have n * (n + 1) / 2 cells");
        Operand packed = new Operand(allocation, side, side, half == UPPER ? side : 0).triangle(half);
        packed.packing = half == UPPER ? -1 : 1;
        return packed;
    }

    private Operand copy() {
        try {
            return (Operand) clone();
        } catch (CloneNotSupportedException impossible) {
            throw new AssertionError(impossible);
        }
    }

    int rows() {
        return isTransposed ? storedColumns : storedRows;
    }

    int columns() {
        return isTransposed ? storedRows : storedColumns;
    }

    boolean isLowerTriangle() {
        return isTransposed ? lowestDiagonal == 0 : highestDiagonal == 0;
    }

    private void requireSquare(int half) {
        require(half == UPPER || half == LOWER, half + " is neither UPPER nor LOWER");
        require(storedRows == storedColumns, "a matrix of " + storedRows + " x " + storedColumns + " is not square");
    }

    Operand triangle(int half) {
        requireSquare(half);
        Operand triangle = copy();
        if (half == UPPER) {
            triangle.lowestDiagonal = 0;
        } else {
            triangle.highestDiagonal = 0;
        }
        return triangle;
    }

    /** Each row starts with its item on the lowest of the diagonals, even where that lies outside the matrix. */
    Operand band(int below, int above) {
        require(below >= 0 && above >= 0, "a number of diagonals is negative");
        Operand band = copy();
        band.origin = below;
        band.rowStep = rowStep - 1;
        band.lowestDiagonal = -below;
        band.highestDiagonal = above;
        if ((long) below + above >= storedColumns) {
            band.flaw = "rows of " + storedColumns + " cells cannot hold " + (1L + below + above) + " diagonals";
        }
        return band;
    }

    Operand halfBand(int half, int diagonals) {
        requireSquare(half);
        return half == UPPER ? band(0, diagonals) : band(diagonals, 0);
    }

    Operand with(Symmetry other) {
        Operand mirrored = copy();
        mirrored.symmetry = other;
        return mirrored;
    }

    Operand withDiagonal(int diagonal) {
        require(diagonal == UNIT || diagonal == NON_UNIT, diagonal + " is neither UNIT nor NON_UNIT");
        Operand marked = copy();
        marked.hasUnitDiagonal = diagonal == UNIT;
        return marked;
    }

    Operand after(int operation) {
        require(operation == NO_TRANSPOSE || operation == TRANSPOSE || operation == CONJ_TRANSPOSE,
                operation + " is not NO_TRANSPOSE, TRANSPOSE or CONJ_TRANSPOSE");
        Operand turned = copy();
        turned.isTransposed ^= operation != NO_TRANSPOSE;
        turned.isConjugated ^= operation == CONJ_TRANSPOSE;
        return turned;
    }

    Operand transposed() {
        return after(TRANSPOSE);
    }

    /** A factor of SYR2K. For CONJ_TRANSPOSE, Android checks the sizes of the matrix itself, so only a square one works. */
    Operand asFactorOfPair(int operation) {
        if (operation != CONJ_TRANSPOSE || storedRows == storedColumns) {
            return after(operation == CONJ_TRANSPOSE ? TRANSPOSE : operation);
        }
        Operand flawed = copy();
        flawed.flaw = "with CONJ_TRANSPOSE, SYR2K takes only square matrices: use TRANSPOSE";
        return flawed;
    }

    /** What a matrix of this symmetry is equal to. */
    Operand reflected(Symmetry kind) {
        return after(kind == Symmetry.HERMITIAN ? CONJ_TRANSPOSE : TRANSPOSE);
    }

    void describeTo(ScriptC_blas script, Temporaries temporaries) {
        script.set_stored(temporaries.line(allocation));
        script.set_rows(rows());
        script.set_origin(origin);
        script.set_row_step(rowStep);
        script.set_packing(packing);
        script.set_lowest_diagonal(lowestDiagonal);
        script.set_highest_diagonal(highestDiagonal);
        script.set_is_mirrored(symmetry != Symmetry.NONE);
        script.set_is_hermitian(symmetry == Symmetry.HERMITIAN);
        script.set_has_unit_diagonal(hasUnitDiagonal);
        script.set_is_transposed(isTransposed);
        script.set_is_conjugated(isConjugated);
    }
}
