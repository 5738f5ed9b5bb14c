package android.util;

public class Log {
    public static String last;

    public static int d(String tag, String text) { return (last = text).length(); }
    public static int w(String tag, String text) { return d(tag, text); }
}
