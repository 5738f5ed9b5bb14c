plugins {
    id("com.android.application") version "9.0.0"
    id("lanewise.renderscript")
}

android {
    namespace = "com.example.softfocus"
    compileSdk = 36
    defaultConfig {
        minSdk = 21
        targetSdk = 36
    }
}

dependencies {
    implementation(fileTree("libs") { include("*.aar", "*.jar") })
}
