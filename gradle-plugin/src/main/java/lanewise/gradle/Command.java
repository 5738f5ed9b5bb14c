package lanewise.gradle;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.gradle.api.GradleException;
import org.gradle.api.file.RegularFileProperty;
import org.gradle.api.logging.Logging;
import org.gradle.api.provider.Property;
import org.gradle.api.provider.Provider;
import org.gradle.api.provider.ProviderFactory;
import org.gradle.api.tasks.Input;
import org.gradle.api.tasks.InputFile;
import org.gradle.api.tasks.Optional;
import org.gradle.api.tasks.PathSensitive;
import org.gradle.api.tasks.PathSensitivity;
import org.gradle.process.ExecOperations;

/** Finds and runs {@code lanewise android}. */
final class Command {
    /** What every run depends on. */
    public interface Settings {
        @InputFile
        @PathSensitive(PathSensitivity.NONE)
        RegularFileProperty getExecutable();

        @Input
        @Optional
        Property<String> getRuntimePackage();
    }

    private static final String PROPERTY = "lanewise.executable";
    private static final String COMMAND = File.separatorChar == '\\' ? "lanewise.exe" : "lanewise";

    private Command() {}

    static Provider<File> find(ProviderFactory providers, File rootFolder) {
        Provider<File> named = providers.gradleProperty(PROPERTY).map(path -> rootFolder.toPath().resolve(path).toFile());
        return named.orElse(providers.environmentVariable("PATH").orElse("").map(Command::search));
    }

    private static File search(String path) {
        List<String> folders = new ArrayList<>(List.of(path.split(File.pathSeparator)));
        // An IDE that was started from the desktop often lacks these in its PATH.
        folders.add(System.getProperty("user.home") + "/.cargo/bin");
        folders.add(System.getProperty("user.home") + "/.local/bin");
        for (String folder : folders) {
            File file = new File(folder, COMMAND);
            if (new File(folder).isAbsolute() && file.isFile() && file.canExecute()) {
                return file;
            }
        }
        throw new GradleException("The `lanewise` command is not in PATH, ~/.cargo/bin or ~/.local/bin. Install it, or set "
                + PROPERTY + " in gradle.properties.");
    }

    /** Gives what the command printed. Its errors become the build's, and its warnings are logged. */
    static String run(ExecOperations operations, Settings settings, List<String> options, Iterable<File> paths) {
        List<String> line = new ArrayList<>(List.of(settings.getExecutable().get().getAsFile().getPath(), "android"));
        if (settings.getRuntimePackage().isPresent()) {
            line.add("--package=" + settings.getRuntimePackage().get());
        }
        line.addAll(options);
        paths.forEach(path -> line.add(path.getAbsolutePath()));
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        ByteArrayOutputStream errors = new ByteArrayOutputStream();
        int status = operations.exec(process -> {
            process.commandLine(line);
            process.setStandardOutput(output);
            process.setErrorOutput(errors);
            process.setIgnoreExitValue(true);
        }).getExitValue();
        String complaints = errors.toString(StandardCharsets.UTF_8).strip();
        if (status != 0) {
            throw new GradleException(complaints.isEmpty() ? "`lanewise android` ended with status " + status : complaints);
        }
        if (!complaints.isEmpty()) {
            Logging.getLogger(Command.class).warn("{}", complaints);
        }
        return output.toString(StandardCharsets.UTF_8);
    }

    /** Passes on the command's notes, but not where it wrote: those files are moved. */
    static void showNotes(String said, File output) {
        said.lines().filter(line -> !line.contains(output.getPath())).forEach(line -> Logging.getLogger(Command.class).warn("{}", line));
    }
}
