package lanewise.gradle;

import java.io.File;
import java.util.ArrayList;
import java.util.List;
import javax.inject.Inject;
import org.gradle.api.DefaultTask;
import org.gradle.api.file.ConfigurableFileCollection;
import org.gradle.api.file.FileTree;
import org.gradle.api.tasks.InputFiles;
import org.gradle.api.tasks.Internal;
import org.gradle.api.tasks.PathSensitive;
import org.gradle.api.tasks.PathSensitivity;
import org.gradle.process.ExecOperations;
import org.gradle.work.DisableCachingByDefault;

/** A run of the command on one variant's sources and libraries. */
@DisableCachingByDefault(because = "Each kind of task says so itself")
public abstract class LanewiseTask extends DefaultTask implements Command.Settings {
    /** Folders, which need not exist. Each task declares the files in them that matter to it. */
    @Internal
    public abstract ConfigurableFileCollection getSources();

    /** The AARs and JARs that use RenderScript, as they were published. */
    @InputFiles
    @PathSensitive(PathSensitivity.NAME_ONLY)
    public abstract ConfigurableFileCollection getLibraries();

    @InputFiles
    @PathSensitive(PathSensitivity.RELATIVE)
    public FileTree getScriptsAndHeaders() {
        return sourcesEndingIn("rs", "rscript", "fs", "rsh", "h", "inc", "bc", "bitcode", "aar", "jar");
    }

    @Inject
    protected abstract ExecOperations getExecOperations();

    final FileTree sourcesEndingIn(String... suffixes) {
        return getSources().getAsFileTree().matching(patterns -> {
            for (String suffix : suffixes) {
                patterns.include("**/*." + suffix);
            }
        });
    }

    final String runCommand(List<String> options) {
        List<File> paths = new ArrayList<>(getSources().filter(File::exists).getFiles());
        paths.addAll(getLibraries().getFiles());
        if (paths.isEmpty()) {
            // The command wants a folder, and this one has no scripts.
            File empty = new File(getTemporaryDir(), "empty");
            empty.mkdirs();
            paths.add(empty);
        }
        return Command.run(getExecOperations(), this, options, paths);
    }
}
