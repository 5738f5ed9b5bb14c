//! The example app, built by Gradle through our plug-in and a stand-in for Android's.

use std::collections::BTreeSet;
use std::process::Command;

use crate::android_libraries::{RESULTS, with_libraries};
use crate::support::Folder;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const APP: &str = "examples/android-app";
const SCRIPT: &str = "examples/android-app/src/main/rs/checkers.rs";

/// Has a home and a daemon of its own.
struct Gradle<'a>(&'a Folder);

impl Gradle<'_> {
    /// Gives whether it succeeded, and all that it printed.
    fn run(&self, words: &str) -> (bool, String) {
        let commands = std::path::Path::new(env!("CARGO_BIN_EXE_lanewise")).parent().unwrap();
        let done = Command::new("gradle")
            .current_dir(self.0.path(APP))
            .env("PATH", format!("{}:{ROOT}/target/gradle/bin:{}", commands.display(), std::env::var("PATH").unwrap()))
            .env("GRADLE_USER_HOME", self.0.path("home"))
            .env("LANEWISE_CACHE", self.0.path("cache"))
            .args(words.split(' '))
            .output()
            .expect("scripts/test.sh installs Gradle");
        (done.status.success(), String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned())
    }

    fn try_build(&self, tasks: &str) -> (bool, String) {
        let platform = self.0.path("platform-classes");
        let caches = "--offline --build-cache --configuration-cache --warning-mode=fail --console=plain";
        self.run(&format!("{caches} --include-build ../../gradle/stand-in -Pplatform={} {tasks}", platform.display()))
    }

    /// Gives the lines of our compiling tasks.
    #[track_caller]
    fn build(&self, tasks: &str) -> BTreeSet<String> {
        let (has_succeeded, said) = self.try_build(tasks);
        assert!(has_succeeded, "{said}");
        let lines = said.lines().filter_map(|line| line.strip_prefix("> Task "));
        lines.filter(|line| line.contains(":compile") && line.contains("Lanewise")).map(str::to_owned).collect()
    }
}

impl Drop for Gradle<'_> {
    fn drop(&mut self) {
        self.run("--stop");
    }
}

fn replace(folder: &Folder, name: &str, old: &str, new: &str) {
    let text = String::from_utf8(folder.read(name)).unwrap();
    assert!(text.contains(old), "{name} lacks {old}");
    folder.write(name, text.replace(old, new));
}

fn lines<const N: usize>(lines: [&str; N]) -> BTreeSet<String> {
    lines.map(str::to_owned).into()
}

#[test]
fn the_example_builds_and_compiles_again_only_when_a_script_changes() {
    let folder = with_libraries();
    folder.tool("mkdir examples platform-classes");
    folder.tool("mv android platform-classes");
    folder.tool(&format!("cp -r {ROOT}/gradle-plugin ."));
    folder.tool(&format!("cp -r {ROOT}/{APP} examples"));
    folder.tool(&format!("cp -r libs gradle/module {APP}"));
    folder.tool(&format!("cp library/Client.java {APP}/src/main/java"));
    replace(&folder, &format!("{APP}/settings.gradle.kts"), "rootProject", "include(\":module\")\nrootProject");
    folder.write("home/gradle.properties", "org.gradle.jvmargs=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xms1g -Xmx1g");
    let gradle = Gradle(&folder);
    let app = format!("{APP}/build/app/debug");
    let classes = "-cp .:*:../../../../../platform-classes";
    let run = |class: &str| folder.tool(&format!("env -C {app} java -Djava.library.path=jni/x86_64 {classes} {class}"));
    let shown = || run("android.app.Activity com.example.softfocus.MainActivity");

    assert_eq!(gradle.build("assembleDebug"), lines([":compileDebugLanewise", ":module:compileDebugLanewise"]));
    assert_eq!(shown(), "red 240, blue 0\nred 121, blue 99\n");
    assert_eq!(run("Client"), RESULTS);
    let files = folder.tool(&format!("find {app} -type f"));
    assert!(files.contains("jni/armeabi-v7a/liblanewise_renderscript.so"), "{files}");
    assert!(files.contains("jni/arm64-v8a/liblanewise_renderscript.so") && !files.contains("librsjni"), "{files}");
    assert!(files.contains("keep-rules.pro"), "{files}");
    let module = format!("{APP}/module/build/app/debug");
    assert!(folder.path(&format!("{module}/jni/x86_64/libcom_example_module_renderscript.so")).exists());
    assert!(folder.tool(&format!("javap -constants -cp {module} com.example.module.ScriptC_probe")).contains("= 42"));

    let unchanged = ":module:compileDebugLanewise UP-TO-DATE";
    replace(
        &folder,
        &format!("{APP}/src/main/java/com/example/softfocus/MainActivity.java"),
        "Radius(12)",
        "Radius(11)",
    );
    assert_eq!(gradle.build("assembleDebug"), lines([":compileDebugLanewise UP-TO-DATE", unchanged]));

    replace(&folder, SCRIPT, "240, 120", "y_, 120");
    let (has_succeeded, said) = gradle.try_build("assembleDebug");
    assert!(!has_succeeded && said.contains("checkers.rs:8:28: error:"), "{said}");
    assert!(folder.path(&format!("{APP}/build/generated/jniLibs/compileDebugLanewise/x86_64")).exists());

    replace(&folder, SCRIPT, "y_, 120", "100, 120");
    assert_eq!(gradle.build("assembleDebug"), lines([":compileDebugLanewise", unchanged]));
    assert!(shown().starts_with("red 100,"));

    // The app's two variants have the same inputs. The module's script is in one only.
    let release = lines([":compileReleaseLanewise FROM-CACHE", ":module:compileReleaseLanewise"]);
    assert_eq!(gradle.build("compileReleaseLanewise"), release);
    assert!(!folder.tool(&format!("find {APP}/module/build/generated/java/compileReleaseLanewise")).contains("probe"));
}
