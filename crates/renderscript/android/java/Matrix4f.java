package lanewise.renderscript;

public class Matrix4f extends Matrix {
    private static final double LEAST_DETERMINANT = 1e-6;

    // @matrix 4

    public void load(Matrix3f source) {
        loadCorner(source);
    }

    public void loadRotate(float degrees, float x, float y, float z) {
        loadRotation(degrees, x, y, z);
    }

    public void loadScale(float x, float y, float z) {
        loadDiagonal(x, y, z);
    }

    public void loadTranslate(float x, float y, float z) {
        loadDiagonal();
        System.arraycopy(new float[] {x, y, z}, 0, numbers, 12, 3);
    }

    public void loadOrtho(float left, float right, float bottom, float top, float near, float far) {
        loadScale(2 / (right - left), 2 / (top - bottom), 2 / (near - far));
        translate((left + right) / -2, (bottom + top) / -2, (near + far) / 2);
    }

    public void loadOrthoWindow(int width, int height) {
        loadOrtho(0, width, height, 0, -1, 1);
    }

    /** A view from 2 units away, in which the shorter side of the window spans -1 to 1 where z is 0. */
    public void loadProjectionNormalized(int width, int height) {
        float x = Math.max((float) width / height, 1);
        float y = Math.max((float) height / width, 1);
        loadFrustum(-x, x, -y, y, 1, 100);
        scale(2, 2, -1);
        translate(0, 0, 2);
    }

    public void loadFrustum(float left, float right, float bottom, float top, float near, float far) {
        float width = right - left;
        float height = top - bottom;
        loadNumbers(
                2 * near / width, 0, 0, 0,
                0, 2 * near / height, 0, 0,
                (left + right) / width, (bottom + top) / height, (near + far) / (near - far), -1,
                0, 0, 2 * near * far / (near - far), 0);
    }

    public void loadPerspective(float degreesInY, float aspect, float near, float far) {
        float top = near * (float) Math.tan(Math.toRadians(degreesInY / 2));
        loadFrustum(-top * aspect, top * aspect, -top, top, near, far);
    }

    public void rotate(float degrees, float x, float y, float z) {
        Matrix4f step = new Matrix4f();
        step.loadRotate(degrees, x, y, z);
        multiply(step);
    }

    public void scale(float x, float y, float z) {
        Matrix4f step = new Matrix4f();
        step.loadScale(x, y, z);
        multiply(step);
    }

    public void translate(float x, float y, float z) {
        Matrix4f step = new Matrix4f();
        step.loadTranslate(x, y, z);
        multiply(step);
    }

    /** Leaves a matrix that is nearly singular as it is, and says false. */
    public boolean inverse() {
        double[] cofactors = new double[16];
        double determinant = 0;
        for (int at = 0; at < 16; at++) {
            cofactors[at] = cofactor(at / 4, at % 4);
            determinant += at < 4 ? numbers[at] * cofactors[at] : 0;
        }
        if (Math.abs(determinant) < LEAST_DETERMINANT) {
            return false;
        }
        for (int at = 0; at < 16; at++) {
            numbers[at] = (float) (cofactors[at % 4 * 4 + at / 4] / determinant);
        }
        return true;
    }

    public boolean inverseTranspose() {
        boolean isRegular = inverse();
        if (isRegular) {
            transpose();
        }
        return isRegular;
    }

    /** The other columns and rows are taken in cyclic order, which for three of them changes no sign. */
    private double cofactor(int column, int row) {
        double minor = 0;
        for (int diagonal = 0; diagonal < 3; diagonal++) {
            double down = 1;
            double up = 1;
            for (int i = 0; i < 3; i++) {
                down *= get((column + 1 + i) % 4, (row + 1 + (diagonal + i) % 3) % 4);
                up *= get((column + 1 + i) % 4, (row + 1 + (diagonal + 3 - i) % 3) % 4);
            }
            minor += down - up;
        }
        return (column + row) % 2 == 0 ? minor : -minor;
    }
}
