package lanewise.gradle;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import javax.inject.Inject;
import org.gradle.api.file.ConfigurableFileCollection;
import org.gradle.api.file.DirectoryProperty;
import org.gradle.api.file.FileSystemOperations;
import org.gradle.api.file.RegularFileProperty;
import org.gradle.api.provider.ListProperty;
import org.gradle.api.tasks.CacheableTask;
import org.gradle.api.tasks.Classpath;
import org.gradle.api.tasks.Input;
import org.gradle.api.tasks.InputFile;
import org.gradle.api.tasks.OutputDirectory;
import org.gradle.api.tasks.OutputFile;
import org.gradle.api.tasks.PathSensitive;
import org.gradle.api.tasks.PathSensitivity;
import org.gradle.api.tasks.TaskAction;

/** Compiles one variant's scripts, and those of its libraries. */
@CacheableTask
public abstract class CompileTask extends LanewiseTask {
    /** Stands for the Java and Kotlin, which the command reads too. */
    @InputFile
    @PathSensitive(PathSensitivity.NONE)
    public abstract RegularFileProperty getPlan();

    /** As on a class path, the order of the folders matters, and where they lie does not. */
    @Classpath
    public abstract ConfigurableFileCollection getIncludeFolders();

    @Input
    public abstract ListProperty<String> getDefines();

    @OutputDirectory
    public abstract DirectoryProperty getJavaFolder();

    @OutputDirectory
    public abstract DirectoryProperty getJniLibsFolder();

    @OutputFile
    public abstract RegularFileProperty getKeepRules();

    @Inject
    protected abstract FileSystemOperations getFileOperations();

    /** Android's plug-in chooses a place for each folder, so the output is made elsewhere and then copied. */
    @TaskAction
    public void compile() throws IOException {
        File output = new File(getTemporaryDir(), "output");
        getFileOperations().delete(deletion -> deletion.delete(output));
        List<String> options = new ArrayList<>(List.of("--emit=code", "--output=" + output));
        getDefines().get().forEach(define -> options.add("-D=" + define));
        getIncludeFolders().forEach(folder -> options.add("-I=" + folder));
        Command.showNotes(runCommand(options), output);
        getFileOperations().sync(copy -> copy.from(new File(output, "java")).into(getJavaFolder()));
        getFileOperations().sync(copy -> copy.from(new File(output, "jniLibs")).into(getJniLibsFolder()));
        File rules = getKeepRules().get().getAsFile();
        Files.copy(output.toPath().resolve("keep-rules.pro"), rules.toPath(), StandardCopyOption.REPLACE_EXISTING);
    }
}
