package lanewise.renderscript;

import java.util.Arrays;

/** What the three sizes of matrix share. The numbers lie column after column, as in scripts. */
abstract class Matrix {
    final int size;
    final float[] numbers;

    Matrix(int size) {
        this.size = size;
        numbers = new float[size * size];
        loadDiagonal();
    }

    final void loadNumbers(float... all) {
        System.arraycopy(all, 0, numbers, 0, numbers.length);
    }

    /** What is not given is 1. */
    final void loadDiagonal(float... first) {
        Arrays.fill(numbers, 0);
        for (int i = 0; i < size; i++) {
            numbers[i * size + i] = i < first.length ? first[i] : 1;
        }
    }

    /** {@code other} goes in the upper left corner of the identity. */
    final void loadCorner(Matrix other) {
        float[] theirs = other.numbers.clone();
        loadDiagonal();
        for (int column = 0; column < other.size; column++) {
            System.arraycopy(theirs, column * other.size, numbers, column * size, other.size);
        }
    }

    final void loadProduct(Matrix left, Matrix right) {
        float[] product = new float[numbers.length];
        for (int at = 0; at < product.length; at++) {
            for (int k = 0; k < size; k++) {
                product[at] += left.numbers[k * size + at % size] * right.numbers[at / size * size + k];
            }
        }
        loadNumbers(product);
    }

    /** About an axis of any length, in the first three dimensions. */
    final void loadRotation(float degrees, float x, float y, float z) {
        double length = Math.sqrt((double) x * x + (double) y * y + (double) z * z);
        double[] axis = {x / length, y / length, z / length};
        double cosine = Math.cos(Math.toRadians(degrees));
        double sine = Math.sin(Math.toRadians(degrees));
        loadDiagonal();
        for (int column = 0; column < 3; column++) {
            for (int row = 0; row < 3; row++) {
                double turn = row == column ? cosine : axis[3 - row - column] * (row == (column + 1) % 3 ? sine : -sine);
                numbers[column * size + row] = (float) (axis[row] * axis[column] * (1 - cosine) + turn);
            }
        }
    }

    final void swapAxes() {
        float[] old = numbers.clone();
        for (int at = 0; at < old.length; at++) {
            numbers[at] = old[at % size * size + at / size];
        }
    }
}
