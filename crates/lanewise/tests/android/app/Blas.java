package com.example.photo;

import static com.example.photo.Check.*;
import static lanewise.renderscript.ScriptIntrinsicBLAS.*;

import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.function.IntBinaryOperator;
import java.util.stream.IntStream;
import lanewise.renderscript.*;

/** Every routine with every option, against the definitions. Cells that a routine must not read hold NaN. */
final class Blas {
    private static final int[] OPERATIONS = {NO_TRANSPOSE, TRANSPOSE, CONJ_TRANSPOSE};
    private static final int M = 7, N = 5, K = 3;

    private static final class Complex {
        final double re, im;

        Complex(double re, double im) {
            this.re = re;
            this.im = im;
        }

        Complex plus(Complex other) {
            return new Complex(re + other.re, im + other.im);
        }

        Complex times(Complex other) {
            return new Complex(re * other.re - im * other.im, re * other.im + im * other.re);
        }

        Complex conjugate() {
            return new Complex(re, -im);
        }
    }

    /** How an allocation holds a matrix. */
    private static final class Storage {
        final int width, height;
        /** The cell of an item, or -1. */
        final IntBinaryOperator place;

        Storage(int width, int height, IntBinaryOperator place) {
            this.width = width;
            this.height = height;
            this.place = place;
        }
    }

    private static final Complex ZERO = new Complex(0, 0), ONE = new Complex(1, 0);

    private final Random random = new Random(2);
    private final RenderScript rs;
    private final ScriptIntrinsicBLAS blas;
    private final char letter;
    private final boolean isComplex, isDouble;
    private final Complex alpha, beta, real = new Complex(-1.5, 0);

    private Blas(RenderScript rs, char letter) {
        this.rs = rs;
        this.letter = letter;
        blas = create(rs);
        isComplex = letter == 'C' || letter == 'Z';
        isDouble = letter == 'D' || letter == 'Z';
        alpha = number();
        beta = number();
    }

    static void checkAll(RenderScript rs) {
        for (char letter : "SDCZ".toCharArray()) {
            Blas own = new Blas(rs, letter);
            own.general();
            for (int half : new int[] {UPPER, LOWER}) {
                own.mirrored(half);
                own.updates(half);
                for (int operation : OPERATIONS) {
                    own.triangular(half, operation, UNIT);
                    own.triangular(half, operation, NON_UNIT);
                }
            }
        }
        new Blas(rs, 'S').bytesAndMistakes();
    }

    private Complex number() {
        return new Complex(random.nextInt(9) / 8.0 + 0.25, isComplex ? random.nextInt(9) / 8.0 - 0.4375 : 0);
    }

    private static Complex[][] matrix(int rows, int columns, BiFunction<Integer, Integer, Complex> item) {
        return IntStream.range(0, rows).mapToObj(i -> IntStream.range(0, columns).mapToObj(j -> item.apply(i, j)).toArray(Complex[]::new))
                .toArray(Complex[][]::new);
    }

    private Complex[][] any(int rows, int columns) {
        return matrix(rows, columns, (i, j) -> number());
    }

    private static Complex[][] after(int operation, Complex[][] a) {
        return operation == NO_TRANSPOSE ? a : matrix(a[0].length, a.length, (i, j) -> operation == TRANSPOSE ? a[j][i] : a[j][i].conjugate());
    }

    private static Complex[][] sum(Complex alpha, Complex[][] a, Complex[][] b, Complex beta, Complex[][] c) {
        return matrix(a.length, b[0].length, (i, j) -> IntStream.range(0, b.length).mapToObj(k -> a[i][k].times(b[k][j]))
                .reduce(ZERO, Complex::plus).times(alpha).plus(beta.times(c[i][j])));
    }

    private static Complex[][] only(Storage storage, Complex[][] a) {
        return matrix(a.length, a[0].length, (i, j) -> storage.place.applyAsInt(i, j) < 0 ? ZERO : a[i][j]);
    }

    /** Equal to itself after the operation. */
    private static Complex[][] mirror(int operation, Complex[][] a) {
        Complex[][] turned = after(operation, a);
        return matrix(a.length, a.length, (i, j) -> a[i][j].plus(turned[i][j]));
    }

    private static Storage dense(Complex[][] a) {
        return new Storage(a[0].length, a.length, (i, j) -> i * a[0].length + j);
    }

    private static Storage strided(Complex[][] x) {
        return new Storage(2 * x.length - 1, 0, (i, j) -> 2 * i);
    }

    private static Storage band(int rows, int columns, int below, int above) {
        return new Storage(columns, rows, (i, j) -> j < i - below || j > i + above ? -1 : i * columns + below + j - i);
    }

    private static Storage triangle(int half, int side) {
        return new Storage(side, side, (i, j) -> (half == UPPER ? j < i : j > i) ? -1 : i * side + j);
    }

    private static Storage packed(int half) {
        IntBinaryOperator full = triangle(half, N).place;
        return new Storage(N * (N + 1) / 2, 0, (i, j) -> full.applyAsInt(i, j) < 0 ? -1
                : (int) IntStream.range(0, i * N + j).filter(at -> full.applyAsInt(at / N, at % N) >= 0).count());
    }

    private static Storage halfBand(int half) {
        return half == UPPER ? band(N, N, 0, 2) : band(N, N, 2, 0);
    }

    private double[] components(Storage storage, Complex[][] a) {
        int parts = isComplex ? 2 : 1;
        double[] all = new double[parts * storage.width * Math.max(storage.height, 1)];
        Arrays.fill(all, Double.NaN);
        for (int at = 0; at < a.length * a[0].length; at++) {
            Complex item = a[at / a[0].length][at % a[0].length];
            int place = storage.place.applyAsInt(at / a[0].length, at % a[0].length);
            if (place >= 0) {
                all[parts * place + parts - 1] = item.im;
                all[parts * place] = item.re;
            }
        }
        return all;
    }

    private Allocation store(Storage storage, Complex[][] a) {
        Element element = isDouble ? isComplex ? Element.F64_2(rs) : Element.F64(rs) : isComplex ? Element.F32_2(rs) : Element.F32(rs);
        Type type = storage.height == 0 ? Type.createX(rs, element, storage.width) : Type.createXY(rs, element, storage.width, storage.height);
        Allocation allocation = Allocation.createTyped(rs, type);
        java.nio.ByteBuffer bytes = allocation.getByteBuffer();
        for (double value : components(storage, a)) {
            bytes = isDouble ? bytes.putDouble(value) : bytes.putFloat((float) value);
        }
        return allocation;
    }

    private Allocation full(Complex[][] a) {
        return store(dense(a), a);
    }

    private Allocation vector(Complex[][] x) {
        return store(strided(x), x);
    }

    private static Object converted(Object value, Class<?> type) {
        if (!(value instanceof Complex)) {
            return value;
        }
        Complex own = (Complex) value;
        return type == Double2.class ? new Double2(own.re, own.im) : type == Float2.class ? new Float2((float) own.re, (float) own.im)
                : type == float.class ? (Object) (float) own.re : (Object) own.re;
    }

    /** The last allocation among the arguments must then hold {@code right}. */
    private void check(String name, Storage storage, Complex[][] right, Object... arguments) {
        Method method = Arrays.stream(ScriptIntrinsicBLAS.class.getMethods()).filter(own -> own.getName().equals(letter + name)).findAny().get();
        Class<?>[] types = method.getParameterTypes();
        try {
            method.invoke(blas, IntStream.range(0, types.length).mapToObj(i -> converted(arguments[i], types[i])).toArray());
        } catch (ReflectiveOperationException error) {
            throw new AssertionError(method.getName(), error);
        }
        int last = arguments.length - (arguments[arguments.length - 1] instanceof Allocation ? 1 : 2);
        java.nio.ByteBuffer bytes = ((Allocation) arguments[last]).getByteBuffer();
        for (double wanted : components(storage, right)) {
            double got = isDouble ? bytes.getDouble() : bytes.getFloat();
            if (Double.isNaN(wanted) ? !Double.isNaN(got) : !(Math.abs(got - wanted) <= (isDouble ? 1e-10 : 1e-3))) {
                throw new AssertionError(method.getName() + Arrays.toString(arguments) + ": " + got + ", not " + wanted);
            }
        }
    }

    private void general() {
        Complex[][] x = any(N, 1), y = any(M, 1), c = any(M, N);
        for (int first : OPERATIONS) {
            Complex[][] a = after(first, any(M, N));
            check("GEMV", strided(y), sum(alpha, after(first, a), x, beta, y), first, alpha, full(a), vector(x), 2, beta, vector(y), 2);
            Storage band = band(a.length, a[0].length, 2, 1);
            check("GBMV", strided(y), sum(alpha, after(first, only(band, a)), x, beta, y),
                    first, 2, 1, alpha, store(band, a), vector(x), 2, beta, vector(y), 2);
            for (int second : OPERATIONS) {
                Complex[][] left = any(M, K), right = any(K, N);
                check("GEMM", dense(c), sum(alpha, left, right, beta, c),
                        first, second, alpha, full(after(first, left)), full(after(second, right)), beta, full(c));
            }
        }
        Allocation unread = store(new Storage(1, M, (i, j) -> -1), y);
        check("GEMM", dense(y), sum(alpha, c, x, ZERO, y), NO_TRANSPOSE, NO_TRANSPOSE, alpha, full(c), full(x), ZERO, unread);
        check(isComplex ? "GERU" : "GER", dense(c), sum(alpha, y, after(TRANSPOSE, x), ONE, c), alpha, vector(y), 2, vector(x), 2, full(c));
        if (isComplex) {
            check("GERC", dense(c), sum(alpha, y, after(CONJ_TRANSPOSE, x), ONE, c), alpha, vector(y), 2, vector(x), 2, full(c));
        }
    }

    private void mirrored(int half) {
        Complex[][] a = mirror(CONJ_TRANSPOSE, any(N, N)), x = any(N, 1), y = any(N, 1);
        Complex[][] right = sum(alpha, a, x, beta, y);
        check(isComplex ? "HEMV" : "SYMV", strided(y), right, half, alpha, store(triangle(half, N), a), vector(x), 2, beta, vector(y), 2);
        check(isComplex ? "HPMV" : "SPMV", strided(y), right, half, alpha, store(packed(half), a), vector(x), 2, beta, vector(y), 2);
        check(isComplex ? "HBMV" : "SBMV", strided(y), sum(alpha, only(band(N, N, 2, 2), a), x, beta, y),
                half, 2, alpha, store(halfBand(half), a), vector(x), 2, beta, vector(y), 2);
        for (String name : isComplex ? new String[] {"SYMM", "HEMM"} : new String[] {"SYMM"}) {
            Complex[][] s = mirror(name.equals("HEMM") ? CONJ_TRANSPOSE : TRANSPOSE, any(N, N));
            Complex[][] wide = any(N, M), tall = any(M, N);
            Allocation stored = store(triangle(half, N), s);
            check(name, dense(wide), sum(alpha, s, wide, beta, wide), LEFT, half, alpha, stored, full(wide), beta, full(wide));
            check(name, dense(tall), sum(alpha, tall, s, beta, tall), RIGHT, half, alpha, stored, full(tall), beta, full(tall));
        }
    }

    private static Complex[][] twice(int operation, Complex alpha, Complex[][] a, Complex[][] b, Complex beta, Complex[][] c) {
        Complex other = operation == TRANSPOSE ? alpha : alpha.conjugate();
        return sum(other, b, after(operation, a), ONE, sum(alpha, a, after(operation, b), beta, c));
    }

    private void updates(int half) {
        Complex[][] h = mirror(CONJ_TRANSPOSE, any(N, N)), x = any(N, 1), y = any(N, 1), a = any(N, K), b = any(N, K);
        Storage triangle = triangle(half, N);
        for (Storage storage : new Storage[] {triangle, packed(half)}) {
            String name = storage == triangle ? isComplex ? "HER" : "SYR" : isComplex ? "HPR" : "SPR";
            check(name, storage, sum(real, x, after(CONJ_TRANSPOSE, x), ONE, h), half, real, vector(x), 2, store(storage, h));
            check(name + 2, storage, twice(CONJ_TRANSPOSE, alpha, x, y, ONE, h), half, alpha, vector(x), 2, vector(y), 2, store(storage, h));
        }
        for (int turn : new int[] {NO_TRANSPOSE, TRANSPOSE}) {
            check("SYRK", triangle, sum(alpha, a, after(TRANSPOSE, a), beta, h), half, turn, alpha, full(after(turn, a)), beta, store(triangle, h));
            check("SYR2K", triangle, twice(TRANSPOSE, alpha, a, b, beta, h),
                    half, turn, alpha, full(after(turn, a)), full(after(turn, b)), beta, store(triangle, h));
        }
        for (int turn : isComplex ? new int[] {NO_TRANSPOSE, CONJ_TRANSPOSE} : new int[0]) {
            check("HERK", triangle, sum(real, a, after(CONJ_TRANSPOSE, a), real, h), half, turn, real, full(after(turn, a)), real, store(triangle, h));
            check("HER2K", triangle, twice(CONJ_TRANSPOSE, alpha, a, b, real, h),
                    half, turn, alpha, full(after(turn, a)), full(after(turn, b)), real, store(triangle, h));
        }
    }

    private void triangular(int half, int operation, int diagonal) {
        Complex[][] held = any(N, N), x = any(N, 1), wide = any(N, M), tall = any(M, N);
        Complex[][] meant = matrix(N, N, (i, j) -> i.equals(j) && diagonal == UNIT ? ONE : held[i][j]);
        for (char form : "RPB".toCharArray()) {
            Storage storage = form == 'R' ? triangle(half, N) : form == 'P' ? packed(half) : halfBand(half);
            Complex[][] product = sum(ONE, after(operation, only(storage, meant)), x, ZERO, x);
            Allocation a = store(storage, held);
            if (form == 'B') {
                check("TBMV", strided(x), product, half, operation, diagonal, 2, a, vector(x), 2);
                check("TBSV", strided(x), x, half, operation, diagonal, 2, a, vector(product), 2);
            } else {
                check("T" + form + "MV", strided(x), product, half, operation, diagonal, a, vector(x), 2);
                check("T" + form + "SV", strided(x), x, half, operation, diagonal, a, vector(product), 2);
            }
        }
        Complex[][] t = after(operation, only(triangle(half, N), meant));
        Allocation a = store(triangle(half, N), held);
        for (int side : new int[] {LEFT, RIGHT}) {
            Complex[][] b = side == LEFT ? wide : tall;
            Complex[][] product = side == LEFT ? sum(ONE, t, b, ZERO, b) : sum(ONE, b, t, ZERO, b);
            check("TRMM", dense(b), scaled(product), side, half, operation, diagonal, alpha, a, full(b));
            check("TRSM", dense(b), scaled(b), side, half, operation, diagonal, alpha, a, full(product));
        }
    }

    private Complex[][] scaled(Complex[][] a) {
        return matrix(a.length, a[0].length, (i, j) -> a[i][j].times(alpha));
    }

    private Allocation bytes(int width, byte... values) {
        Allocation allocation = Allocation.createTyped(rs, Type.createXY(rs, Element.U8(rs), width, values.length / width));
        allocation.copyFrom(values);
        return allocation;
    }

    private void bytesAndMistakes() {
        Allocation c = bytes(3, new byte[3]);
        blas.BNNM(bytes(2, new byte[] {3, 11}), 1, bytes(2, new byte[] {4, 5, 0, 0, -1, -1}), 2, c, 1, 1 << 18);
        byte[] got = new byte[3];
        c.copyTo(got);
        equal("BNNM", got, new byte[] {4, 0, -1});

        Allocation a = full(any(M, N)), x = vector(any(N, 1)), y = vector(any(M, 1));
        fails(RSRuntimeException.class, "a product of 5 x 7 and 5 x 1", () -> blas.SGEMV(TRANSPOSE, 1, a, x, 2, 0, y, 2));
        fails(RSRuntimeException.class, "FLOAT_64", () -> blas.DGEMV(NO_TRANSPOSE, 1, a, x, 2, 0, y, 2));
        Complex[][] kept = any(M, 1);
        check("GBMV", strided(kept), kept, NO_TRANSPOSE, 2, 3, alpha, a, x, 2, beta, vector(kept), 2);
        equal("skipped", android.util.Log.last, "BLAS skips this call: rows of 5 cells cannot hold 6 diagonals");
        fails(RSRuntimeException.class, "not square", () -> blas.STRSV(UPPER, NO_TRANSPOSE, UNIT, a, x, 2));
    }
}
