package standin;

import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import kotlin.Pair;
import kotlin.Unit;
import kotlin.jvm.functions.Function1;
import org.gradle.api.Action;
import org.gradle.api.Task;
import org.gradle.api.artifacts.Configuration;
import org.gradle.api.file.DirectoryProperty;
import org.gradle.api.file.RegularFile;
import org.gradle.api.provider.ListProperty;
import org.gradle.api.provider.Provider;
import org.gradle.api.tasks.TaskProvider;

/** A little of com.android.build.api, with its names and the types of its members. */
public final class Api {
    public abstract static class Flavor {
        public abstract Integer getMinSdk();
        public abstract void setMinSdk(Integer level);
        public abstract Integer getTargetSdk();
        public abstract void setTargetSdk(Integer level);
        public abstract Boolean getRenderscriptSupportModeEnabled();
        public abstract void setRenderscriptSupportModeEnabled(Boolean isOn);
    }

    public abstract static class BuildFeatures {
        public abstract Boolean getRenderScript();
        public abstract void setRenderScript(Boolean isOn);
    }

    public abstract static class Android {
        public abstract String getNamespace();
        public abstract void setNamespace(String name);
        public abstract Integer getCompileSdk();
        public abstract void setCompileSdk(Integer level);
        @org.gradle.api.tasks.Nested public abstract Flavor getDefaultConfig();
        @org.gradle.api.tasks.Nested public abstract BuildFeatures getBuildFeatures();
        public List<Flavor> getProductFlavors() { return List.of(); }
        public void defaultConfig(Action<Flavor> action) { action.execute(getDefaultConfig()); }
    }

    public static class Selector {
        public Selector all() { return this; }
    }

    public static class Components {
        final List<Function1<Android, Unit>> finalizers = new ArrayList<>();
        final List<Function1<Variant, Unit>> callbacks = new ArrayList<>();

        public Selector selector() { return new Selector(); }
        public void finalizeDsl(Function1<Android, Unit> callback) { finalizers.add(callback); }
        public void onVariants(Selector selector, Function1<Variant, Unit> callback) { callbacks.add(callback); }
        public void onVariants(Selector selector, Action<Variant> callback) { throw new UnsupportedOperationException(); }
    }

    public static class SourceDirectories {
        final List<Provider<?>> generated = new ArrayList<>();
        BiConsumer<Task, DirectoryProperty> place;

        public <T extends Task> void addGeneratedSourceDirectory(TaskProvider<T> task, Function1<? super T, DirectoryProperty> folder) {
            task.configure(own -> place.accept(own, folder.invoke(own)));
            generated.add(task.flatMap(folder::invoke));
        }
    }

    public static class Sources {
        private final SourceDirectories java = new SourceDirectories();
        private final SourceDirectories jniLibs = new SourceDirectories();

        public SourceDirectories getJava() { return java; }
        public SourceDirectories getJniLibs() { return jniLibs; }
    }

    public static class Variant {
        String name;
        Provider<String> namespace;
        Configuration compile, runtime;
        ListProperty<RegularFile> rules;
        private final Sources sources = new Sources();

        public String getName() { return name; }
        public String getBuildType() { return name; }
        public String getFlavorName() { return ""; }
        public List<Pair<String, String>> getProductFlavors() { return List.of(); }
        public List<Variant> getNestedComponents() { return List.of(); }
        public Provider<String> getNamespace() { return namespace; }
        public Configuration getCompileConfiguration() { return compile; }
        public Configuration getRuntimeConfiguration() { return runtime; }
        public ListProperty<RegularFile> getProguardFiles() { return rules; }
        public Sources getSources() { return sources; }
    }
}
