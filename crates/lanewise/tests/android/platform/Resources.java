package android.content.res;

import java.io.File;
import java.io.FileInputStream;
import java.io.FileNotFoundException;
import java.io.InputStream;
import java.io.UncheckedIOException;

/** The raw resources are the files in res/raw, which go by their names without the suffix. */
public class Resources {
    private final File[] files = new File("res/raw").listFiles();

    public int getIdentifier(String name, String type, String packageName) {
        for (int index = 0; index < files.length; index++) {
            if (files[index].getName().startsWith(name + ".")) return index + 1;
        }
        return 0;
    }

    public InputStream openRawResource(int id) {
        try {
            return new FileInputStream(files[id - 1]);
        } catch (FileNotFoundException error) {
            throw new UncheckedIOException(error);
        }
    }
}
