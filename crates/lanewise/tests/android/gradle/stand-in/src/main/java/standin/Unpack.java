package standin;

import javax.inject.Inject;
import org.gradle.api.artifacts.transform.*;
import org.gradle.api.file.*;
import org.gradle.api.provider.Provider;

/** Makes a folder of an AAR or a JAR. Android's plug-in too reaches a library's parts only through transforms. */
public abstract class Unpack implements TransformAction<TransformParameters.None> {
    @InputArtifact
    public abstract Provider<FileSystemLocation> getArchive();

    @Inject
    protected abstract FileSystemOperations getFiles();

    @Override
    public void transform(TransformOutputs outputs) {
        java.io.File archive = getArchive().get().getAsFile();
        java.io.File folder = outputs.dir("unpacked");
        if (archive.getName().endsWith(".jar")) {
            getFiles().copy(copy -> copy.from(archive).into(folder));
            return;
        }
        try (java.util.zip.ZipFile zip = new java.util.zip.ZipFile(archive)) {
            for (java.util.zip.ZipEntry entry : zip.stream().filter(own -> !own.isDirectory()).toList()) {
                java.io.File file = new java.io.File(folder, entry.getName());
                file.getParentFile().mkdirs();
                java.nio.file.Files.copy(zip.getInputStream(entry), file.toPath());
            }
        } catch (java.io.IOException error) {
            throw new java.io.UncheckedIOException(error);
        }
    }
}
