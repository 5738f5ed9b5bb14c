package lanewise.gradle;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import kotlin.Pair;
import kotlin.Unit;
import kotlin.jvm.functions.Function1;
import org.codehaus.groovy.runtime.InvokerHelper;
import org.gradle.api.Project;
import org.gradle.api.Task;
import org.gradle.api.artifacts.Configuration;
import org.gradle.api.file.DirectoryProperty;
import org.gradle.api.file.RegularFile;
import org.gradle.api.provider.Provider;
import org.gradle.api.tasks.TaskProvider;

/**
 * All that is used of Android's plug-in: a part of its {@code com.android.build.api}. It is called by name, as a Groovy
 * build would call it, so that this plug-in needs neither its classes nor its class loader.
 */
final class AndroidApi {
    /** A {@code com.android.build.api.variant.Variant}. */
    static final class Variant {
        private final Object variant;

        private Variant(Object variant) {
            this.variant = variant;
        }

        String name() {
            return get(variant, "name");
        }

        Provider<String> namespace() {
            return get(variant, "namespace");
        }

        Set<String> sourceSetNames() {
            Set<String> names = new LinkedHashSet<>(List.of("main", name()));
            List<Pair<String, String>> flavors = get(variant, "productFlavors");
            flavors.forEach(dimensionAndFlavor -> names.add(dimensionAndFlavor.getSecond()));
            names.add(get(variant, "flavorName"));
            names.add(get(variant, "buildType"));
            names.removeIf(name -> name == null || name.isEmpty());
            return names;
        }

        Configuration runtimeClasspath() {
            return get(variant, "runtimeConfiguration");
        }

        /** With those of its tests. */
        List<Configuration> classpaths() {
            List<Object> components = new ArrayList<>(AndroidApi.<List<Object>>get(variant, "nestedComponents"));
            components.add(variant);
            List<Configuration> all = new ArrayList<>();
            for (Object component : components) {
                all.add(get(component, "compileConfiguration"));
                all.add(get(component, "runtimeConfiguration"));
            }
            return all;
        }

        /** {@code kind} is {@code java} or {@code jniLibs}. */
        <T extends Task> void addGeneratedFolder(String kind, TaskProvider<T> task, Function1<T, DirectoryProperty> folder) {
            call(get(get(variant, "sources"), kind), "addGeneratedSourceDirectory", task, folder);
        }

        void addKeepRules(Provider<RegularFile> rules) {
            call(get(variant, "proguardFiles"), "add", rules);
            // A library's variant has these in later releases.
            if (has(variant, "consumerProguardFiles")) {
                call(get(variant, "consumerProguardFiles"), "add", rules);
            }
        }
    }

    private final Object components;

    AndroidApi(Project project) {
        components = project.getExtensions().getByName("androidComponents");
    }

    void onVariants(Consumer<Variant> action) {
        Object all = call(call(components, "selector"), "all");
        call(components, "onVariants", all, callback(variant -> action.accept(new Variant(variant))));
    }

    /** Else the SDK would write the same classes, and add its own support library. */
    void turnOffSdkCompiler() {
        call(components, "finalizeDsl", callback(android -> {
            clear(get(android, "buildFeatures"), "renderScript");
            clear(get(android, "defaultConfig"), "renderscriptSupportModeEnabled");
            Iterable<Object> flavors = get(android, "productFlavors");
            flavors.forEach(flavor -> clear(flavor, "renderscriptSupportModeEnabled"));
        }));
    }

    /** A release that has dropped RenderScript lacks the switch. */
    private static void clear(Object owner, String property) {
        if (has(owner, property)) {
            InvokerHelper.setProperty(owner, property, false);
        }
    }

    private static Function1<Object, Unit> callback(Consumer<Object> action) {
        return argument -> {
            action.accept(argument);
            return Unit.INSTANCE;
        };
    }

    private static boolean has(Object owner, String property) {
        return InvokerHelper.getMetaClass(owner).hasProperty(owner, property) != null;
    }

    @SuppressWarnings("unchecked")
    private static <T> T get(Object owner, String property) {
        return (T) InvokerHelper.getProperty(owner, property);
    }

    private static Object call(Object owner, String method, Object... arguments) {
        return InvokerHelper.invokeMethod(owner, method, arguments);
    }
}
