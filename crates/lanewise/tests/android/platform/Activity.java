package android.app;

/** Prints a pixel from within a square of what it shows, and one from a corner between four. */
public class Activity extends android.content.Context {
    public static void main(String[] arguments) throws ReflectiveOperationException {
        ((Activity) Class.forName(arguments[0]).getConstructor().newInstance()).onCreate(null);
    }

    public void onCreate(android.os.Bundle state) {}

    public void setContentView(android.widget.ImageView view) {
        for (int place : new int[] {32, 64}) {
            int first = place * view.shown.getRowBytes() + 4 * place;
            System.out.println("red " + (view.shown.pixels[first] & 255) + ", blue " + (view.shown.pixels[first + 2] & 255));
        }
    }
}
