package lanewise.gradle;

import org.gradle.api.file.ConfigurableFileCollection;
import org.gradle.api.file.RegularFileProperty;
import org.gradle.api.provider.ListProperty;
import org.gradle.api.provider.Property;

/** The {@code lanewise} block of a build. All of it is optional. */
public interface LanewiseExtension {
    /** The {@code lanewise} command. */
    RegularFileProperty getExecutable();

    /** One package for the run time, in place of all of Android's. */
    Property<String> getRuntimePackage();

    /** Folders of scripts, Java and Kotlin, besides those of the variant's source sets under {@code src}. */
    ConfigurableFileCollection getSources();

    /** Where the scripts' headers are, if not among the sources. */
    ConfigurableFileCollection getIncludeFolders();

    /** Macros for the scripts, as NAME or NAME=VALUE. */
    ListProperty<String> getDefines();
}
