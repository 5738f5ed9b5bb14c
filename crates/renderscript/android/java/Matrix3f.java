package lanewise.renderscript;

public class Matrix3f extends Matrix {
    // @matrix 3

    public void loadRotate(float degrees, float x, float y, float z) {
        loadRotation(degrees, x, y, z);
    }

    /** As {@link Matrix2f#loadRotate}. */
    public void loadRotate(float degrees) {
        loadRotation(degrees, 0, 0, -1);
    }

    public void loadScale(float x, float y) {
        loadDiagonal(x, y);
    }

    public void loadScale(float x, float y, float z) {
        loadDiagonal(x, y, z);
    }

    public void loadTranslate(float x, float y) {
        loadNumbers(1, 0, 0, 0, 1, 0, x, y, 1);
    }

    public void rotate(float degrees, float x, float y, float z) {
        Matrix3f step = new Matrix3f();
        step.loadRotate(degrees, x, y, z);
        multiply(step);
    }

    public void rotate(float degrees) {
        rotate(degrees, 0, 0, -1);
    }

    public void scale(float x, float y) {
        scale(x, y, 1);
    }

    public void scale(float x, float y, float z) {
        multiply(new Matrix3f(new float[] {x, 0, 0, 0, y, 0, 0, 0, z}));
    }

    public void translate(float x, float y) {
        Matrix3f step = new Matrix3f();
        step.loadTranslate(x, y);
        multiply(step);
    }
}
