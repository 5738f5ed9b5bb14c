package lanewise.gradle;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import javax.inject.Inject;
import org.gradle.api.artifacts.transform.CacheableTransform;
import org.gradle.api.artifacts.transform.InputArtifact;
import org.gradle.api.artifacts.transform.TransformAction;
import org.gradle.api.artifacts.transform.TransformOutputs;
import org.gradle.api.artifacts.transform.TransformParameters;
import org.gradle.api.file.FileSystemLocation;
import org.gradle.api.provider.Property;
import org.gradle.api.provider.Provider;
import org.gradle.api.tasks.Input;
import org.gradle.api.tasks.PathSensitive;
import org.gradle.api.tasks.PathSensitivity;
import org.gradle.process.ExecOperations;

/** Looks at one AAR or JAR. Gradle keeps the result, so each library is looked at once. */
@CacheableTransform
public abstract class LibraryTransform implements TransformAction<LibraryTransform.Parameters> {
    public enum Result {
        /** What the app is built from: the rewritten copy if the library uses RenderScript, else the library. */
        USABLE,
        /** What {@link CompileTask} reads: the library if it uses RenderScript, else nothing. */
        ORIGINAL
    }

    public interface Parameters extends TransformParameters, Command.Settings {
        @Input
        Property<Result> getResult();
    }

    @InputArtifact
    @PathSensitive(PathSensitivity.NAME_ONLY)
    public abstract Provider<FileSystemLocation> getLibrary();

    @Inject
    protected abstract ExecOperations getExecOperations();

    @Override
    public void transform(TransformOutputs outputs) {
        try {
            Path scratch = Files.createTempDirectory("lanewise");
            try {
                transform(outputs, scratch);
            } finally {
                try (Stream<Path> files = Files.walk(scratch)) {
                    files.sorted(Comparator.reverseOrder()).map(Path::toFile).forEach(File::delete);
                }
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private void transform(TransformOutputs outputs, Path scratch) throws IOException {
        File library = getLibrary().get().getAsFile();
        if (!library.exists()) {
            return;
        }
        List<String> options = List.of("--emit=libraries", "--output=" + scratch);
        String said = Command.run(getExecOperations(), getParameters(), options, List.of(library));
        Path rewritten = scratch.resolve("libs").resolve(library.getName());
        if (getParameters().getResult().get() == Result.ORIGINAL) {
            if (Files.exists(rewritten)) {
                outputs.file(getLibrary());
            }
        } else if (Files.exists(rewritten)) {
            Files.move(rewritten, outputs.file(library.getName()).toPath());
        } else {
            Command.showNotes(said, scratch.toFile());
            outputs.file(getLibrary());
        }
    }
}
