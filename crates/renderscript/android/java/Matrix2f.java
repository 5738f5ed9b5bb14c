package lanewise.renderscript;

public class Matrix2f extends Matrix {
    // @matrix 2

    /** Clockwise where y points up, unlike the rotations about an axis. */
    public void loadRotate(float degrees) {
        float cosine = (float) Math.cos(Math.toRadians(degrees));
        float sine = (float) Math.sin(Math.toRadians(degrees));
        loadNumbers(cosine, -sine, sine, cosine);
    }

    public void loadScale(float x, float y) {
        loadDiagonal(x, y);
    }

    public void rotate(float degrees) {
        Matrix2f step = new Matrix2f();
        step.loadRotate(degrees);
        multiply(step);
    }

    public void scale(float x, float y) {
        multiply(new Matrix2f(new float[] {x, 0, 0, y}));
    }
}
