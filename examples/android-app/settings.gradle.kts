pluginManagement {
    includeBuild("../../gradle-plugin")
    repositories {
        google()
        mavenCentral()
    }
}

dependencyResolutionManagement {
    repositories {
        google()
        mavenCentral()
    }
}

rootProject.name = "soft-focus"
