package standin;

import static org.gradle.api.artifacts.type.ArtifactTypeDefinition.ARTIFACT_TYPE_ATTRIBUTE;

import java.util.List;
import org.gradle.api.*;
import org.gradle.api.artifacts.Configuration;
import org.gradle.api.file.*;
import org.gradle.api.tasks.*;
import org.gradle.api.tasks.compile.JavaCompile;

/** Stands in for Android's plug-in. It compiles two variants, and gathers in build/app/VARIANT what an APK would hold. */
public class AndroidPlugin implements Plugin<Project> {
    public static class Application extends AndroidPlugin {}

    public static class Library extends AndroidPlugin {}

    private static final String UNPACKED = "unpacked";

    @Override
    public void apply(Project project) {
        project.getPluginManager().apply("java-base");
        Api.Android android = project.getExtensions().create("android", Api.Android.class);
        Api.Components components = project.getExtensions().create("androidComponents", Api.Components.class);
        Configuration declared = project.getConfigurations().dependencyScope("implementation").get();
        for (String type : List.of("aar", "jar")) {
            project.getDependencies().registerTransform(Unpack.class, transform -> {
                transform.getFrom().attribute(ARTIFACT_TYPE_ATTRIBUTE, type);
                transform.getTo().attribute(ARTIFACT_TYPE_ATTRIBUTE, UNPACKED);
            });
        }
        project.afterEvaluate(evaluated -> {
            components.finalizers.forEach(callback -> callback.invoke(android));
            if (Boolean.TRUE.equals(android.getBuildFeatures().getRenderScript())) {
                throw new GradleException("The SDK's compiler would run too");
            }
            for (String name : List.of("Debug", "Release")) {
                Api.Variant variant = variant(project, name.toLowerCase(), android, declared);
                components.callbacks.forEach(callback -> callback.invoke(variant));
                addTasks(project, name, variant);
            }
        });
    }

    private static Api.Variant variant(Project project, String name, Api.Android android, Configuration declared) {
        Api.Variant variant = new Api.Variant();
        variant.name = name;
        variant.namespace = project.provider(android::getNamespace);
        variant.compile = project.getConfigurations().resolvable(name + "CompileClasspath").get().extendsFrom(declared);
        variant.runtime = project.getConfigurations().resolvable(name + "RuntimeClasspath").get().extendsFrom(declared);
        variant.rules = project.getObjects().listProperty(RegularFile.class);
        DirectoryProperty build = project.getLayout().getBuildDirectory();
        variant.getSources().getJava().place = (task, folder) -> folder.set(build.dir("generated/java/" + task.getName()));
        variant.getSources().getJniLibs().place = (task, folder) -> folder.set(build.dir("generated/jniLibs/" + task.getName()));
        return variant;
    }

    private static FileTree unpacked(Configuration classpath) {
        return classpath.getIncoming().artifactView(view -> view.getAttributes().attribute(ARTIFACT_TYPE_ATTRIBUTE, UNPACKED))
                .getFiles().getAsFileTree();
    }

    private static void addTasks(Project project, String name, Api.Variant variant) {
        DirectoryProperty build = project.getLayout().getBuildDirectory();
        TaskProvider<JavaCompile> compile = project.getTasks().register("compile" + name + "Java", JavaCompile.class, task -> {
            task.source("src/main/java", variant.getSources().getJava().generated);
            task.setClasspath(project.files(project.property("platform"), unpacked(variant.compile).matching(files -> files.include("**/*.jar"))));
            task.getDestinationDirectory().set(build.dir("classes/" + variant.name));
        });
        project.getTasks().register("assemble" + name, Sync.class, task -> {
            task.into(build.dir("app/" + variant.name));
            task.from(compile.flatMap(JavaCompile::getDestinationDirectory), variant.rules, unpacked(variant.runtime));
            task.from(variant.getSources().getJniLibs().generated, copy -> copy.into("jni"));
        });
    }
}
