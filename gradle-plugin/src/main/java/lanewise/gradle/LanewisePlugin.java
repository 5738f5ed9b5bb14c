package lanewise.gradle;

import java.io.File;
import org.gradle.api.GradleException;
import org.gradle.api.Plugin;
import org.gradle.api.Project;
import org.gradle.api.file.Directory;
import org.gradle.api.provider.Provider;
import org.gradle.api.tasks.TaskProvider;

/** Builds an Android module's RenderScript with Lanewise, and in an app that of its libraries too. */
public class LanewisePlugin implements Plugin<Project> {
    private enum Module {
        /** It packages the libraries, so it rewrites them. */
        APP("com.android.application"),
        /** Its run time has a package of its own, so that an app can hold several. */
        LIBRARY("com.android.library");

        final String pluginId;

        Module(String pluginId) {
            this.pluginId = pluginId;
        }
    }

    @Override
    public void apply(Project project) {
        LanewiseExtension extension = project.getExtensions().create("lanewise", LanewiseExtension.class);
        Provider<File> command = Command.find(project.getProviders(), project.getRootDir());
        extension.getExecutable().convention(project.getLayout().file(command));
        for (Module module : Module.values()) {
            project.getPluginManager().withPlugin(module.pluginId, applied -> configure(project, extension, module));
        }
        project.afterEvaluate(LanewisePlugin::checkIsAndroid);
    }

    private static void checkIsAndroid(Project project) {
        for (Module module : Module.values()) {
            if (project.getPluginManager().hasPlugin(module.pluginId)) {
                return;
            }
        }
        throw new GradleException("lanewise.renderscript needs com.android.application or com.android.library in " + project);
    }

    private static void configure(Project project, LanewiseExtension extension, Module module) {
        AndroidApi android = new AndroidApi(project);
        android.turnOffSdkCompiler();
        if (module == Module.APP) {
            Libraries.registerTransforms(project.getDependencies(), extension);
        }
        android.onVariants(variant -> {
            if (module == Module.APP) {
                variant.classpaths().forEach(Libraries::useRewritten);
            }
            addTasks(project, extension, module, variant);
        });
    }

    private static void addTasks(Project project, LanewiseExtension extension, Module module, AndroidApi.Variant variant) {
        String suffix = Character.toUpperCase(variant.name().charAt(0)) + variant.name().substring(1) + "Lanewise";
        Provider<Directory> folder = project.getLayout().getBuildDirectory().dir("lanewise/" + variant.name());
        TaskProvider<PlanTask> plan = project.getTasks().register("plan" + suffix, PlanTask.class, task -> {
            setInputs(task, extension, module, variant);
            task.getPlan().set(folder.map(own -> own.file("plan.txt")));
        });
        TaskProvider<CompileTask> compile = project.getTasks().register("compile" + suffix, CompileTask.class, task -> {
            setInputs(task, extension, module, variant);
            task.setDescription("Compiles the RenderScript of " + variant.name() + " with Lanewise.");
            task.getPlan().set(plan.flatMap(PlanTask::getPlan));
            task.getIncludeFolders().from(extension.getIncludeFolders());
            task.getDefines().set(extension.getDefines());
            task.getKeepRules().set(folder.map(own -> own.file("keep-rules.pro")));
        });
        variant.addGeneratedFolder("java", compile, CompileTask::getJavaFolder);
        variant.addGeneratedFolder("jniLibs", compile, CompileTask::getJniLibsFolder);
        variant.addKeepRules(compile.flatMap(CompileTask::getKeepRules));
    }

    private static void setInputs(LanewiseTask task, LanewiseExtension extension, Module module, AndroidApi.Variant variant) {
        task.getExecutable().set(extension.getExecutable());
        variant.sourceSetNames().forEach(name -> task.getSources().from("src/" + name));
        task.getSources().from(extension.getSources());
        if (module == Module.APP) {
            task.getRuntimePackage().set(extension.getRuntimePackage());
            task.getLibraries().from(Libraries.originals(variant.runtimeClasspath()));
        } else {
            task.getRuntimePackage().set(extension.getRuntimePackage().orElse(variant.namespace().map(name -> name + ".renderscript")));
        }
    }
}
