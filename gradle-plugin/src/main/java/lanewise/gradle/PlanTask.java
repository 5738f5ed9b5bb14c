package lanewise.gradle;

import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import org.gradle.api.file.FileTree;
import org.gradle.api.file.RegularFileProperty;
import org.gradle.api.tasks.CacheableTask;
import org.gradle.api.tasks.InputFiles;
import org.gradle.api.tasks.OutputFile;
import org.gradle.api.tasks.PathSensitive;
import org.gradle.api.tasks.PathSensitivity;
import org.gradle.api.tasks.TaskAction;

/** Writes down the little that the Java and Kotlin decide, so that other changes to them compile no script again. */
@CacheableTask
public abstract class PlanTask extends LanewiseTask {
    @InputFiles
    @PathSensitive(PathSensitivity.RELATIVE)
    public FileTree getJavaAndKotlin() {
        return sourcesEndingIn("java", "kt");
    }

    @OutputFile
    public abstract RegularFileProperty getPlan();

    @TaskAction
    public void writePlan() throws IOException {
        Files.writeString(getPlan().get().getAsFile().toPath(), runCommand(List.of("--emit=plan")));
    }
}
