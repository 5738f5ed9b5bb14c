package lanewise.gradle;

import static org.gradle.api.artifacts.type.ArtifactTypeDefinition.ARTIFACT_TYPE_ATTRIBUTE;

import java.util.List;
import org.gradle.api.artifacts.Configuration;
import org.gradle.api.artifacts.dsl.DependencyHandler;
import org.gradle.api.attributes.Attribute;
import org.gradle.api.file.FileCollection;

/** Puts {@link LibraryTransform} between an app and its dependencies. */
final class Libraries {
    private static final List<String> TYPES = List.of("aar", "jar");
    private static final String ORIGINAL_TYPE = "lanewise-original";

    private Libraries() {}

    /** Each type has its own, or the JAR that Android's plug-in takes from an AAR could be rewritten on two routes. */
    private static Attribute<Boolean> isHandled(String type) {
        return Attribute.of("lanewise.handled." + type, Boolean.class);
    }

    static void registerTransforms(DependencyHandler dependencies, LanewiseExtension extension) {
        for (String type : TYPES) {
            dependencies.getAttributesSchema().attribute(isHandled(type));
            dependencies.getArtifactTypes().maybeCreate(type).getAttributes().attribute(isHandled(type), false);
            for (LibraryTransform.Result result : LibraryTransform.Result.values()) {
                String resultType = result == LibraryTransform.Result.ORIGINAL ? ORIGINAL_TYPE : type;
                dependencies.registerTransform(LibraryTransform.class, transform -> {
                    transform.getFrom().attribute(ARTIFACT_TYPE_ATTRIBUTE, type).attribute(isHandled(type), false);
                    transform.getTo().attribute(ARTIFACT_TYPE_ATTRIBUTE, resultType).attribute(isHandled(type), true);
                    transform.getParameters().getResult().set(result);
                    transform.getParameters().getExecutable().set(extension.getExecutable());
                    transform.getParameters().getRuntimePackage().set(extension.getRuntimePackage());
                });
            }
        }
    }

    static void useRewritten(Configuration configuration) {
        TYPES.forEach(type -> configuration.getAttributes().attribute(isHandled(type), true));
    }

    /** Those that use RenderScript, so that a change to any other compiles nothing again. */
    static FileCollection originals(Configuration configuration) {
        return configuration.getIncoming().artifactView(view -> {
            view.getAttributes().attribute(ARTIFACT_TYPE_ATTRIBUTE, ORIGINAL_TYPE);
            // A module may offer itself in several forms. A damaged library still fails where it is rewritten.
            view.setLenient(true);
        }).getFiles();
    }
}
