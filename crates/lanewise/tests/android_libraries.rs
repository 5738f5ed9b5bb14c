//! `lanewise android` on compiled libraries, which are built from `android/library` in the forms that the SDK gave.

use crate::android::{START, compile_java, with_android_folder};
use crate::support::Folder;

/// What `Client` prints.
pub const RESULTS: &str = "[1810, 1420, 1600]\n[1015, 2440, 2600]\n42 32\n";

/// The class in which the SDK kept bitcode. The segments are short here, so that there are over ten.
fn class_of_bitcode(widths: [(u32, Vec<u8>); 2]) -> String {
    let mut methods = String::new();
    for (width, bitcode) in widths {
        let mut calls = String::new();
        for (number, segment) in bitcode.chunks(100).enumerate() {
            let bytes: Vec<String> = segment.iter().map(|&byte| (byte as i8).to_string()).collect();
            let name = format!("getSegment{width}_{number}()");
            methods +=
                &format!("private static byte[] {name} {{ byte[] data = {{{}}}; return data; }}\n", bytes.join(","));
            calls += &format!("all.writeBytes({name});");
        }
        let all = "var all = new java.io.ByteArrayOutputStream();";
        methods += &format!("static byte[] getBitCode{width}() {{ {all} {calls} return all.toByteArray(); }}\n");
    }
    format!("package org.wide;\nclass totalBitCode {{\n{methods}}}\n")
}

/// Makes the stand-ins for Android in `android`, and `old.aar` and `wide.jar` in `libs`.
pub fn with_libraries() -> Folder {
    let folder = with_android_folder();
    folder.succeeds("shims bin");
    folder.write("aar/jni/arm64-v8a/librsjni_androidx.so", "of the support library");
    folder.write("aar/jni/arm64-v8a/libown.so", "the library's own");
    folder.tool("mkdir -p aar/res/raw/bc32 aar/libs libs");
    folder.tool("bin/llvm-rs-as library/old/scale.ll -o aar/res/raw/scale.bc");
    folder.tool("cp aar/res/raw/scale.bc aar/res/raw/bc32");
    folder.tool("bin/llvm-rs-as library/wide/total.ll -o total.bc");
    let widths = [(32, folder.read("aar/res/raw/scale.bc")), (64, folder.read("total.bc"))];
    folder.write("library/wide/totalBitCode.java", class_of_bitcode(widths));

    // Under Android's names, our run time serves as the API that the libraries are compiled against.
    folder.succeeds("android window -o api --package android.renderscript");
    folder.tool("cp -r api/java/android api/java/androidx");
    folder.tool("find api/java/androidx -type f -exec sed -i s/android.renderscript/androidx.renderscript/ {} +");
    compile_java(&folder, "-d built", "api library/old library/wide platform");
    let jar = "jar -J-XX:TieredStopAtLevel=1 --create --file";
    folder.tool(&format!("{jar} libs/wide.jar -C built org/wide"));
    folder.tool(&format!("{jar} aar/classes.jar -C built org/old"));
    folder.tool(&format!("{jar} aar/libs/androidx-rs.jar -C built androidx"));
    folder.tool(&format!("{jar} libs/old.aar -C aar ."));
    folder.tool("rm -r built/android/renderscript");
    folder.tool("mv built/android android");
    folder
}

#[test]
fn compiled_libraries_run_on_our_run_time_and_a_failure_leaves_the_output_whole() {
    let folder = with_libraries();
    folder.tool("jar --create --file libs/unrelated.jar android");
    let said = folder.succeeds("android libs -o made");
    assert!(said.contains("use made/libs/old.aar") && said.contains("wrote 2 scripts"), "{said}");
    assert!(!said.contains("unrelated") && !folder.path("made/libs/unrelated.jar").exists(), "{said}");
    let names = folder.tool("jar --list --file made/libs/old.aar");
    let mut files: Vec<&str> = names.lines().filter(|name| !name.ends_with('/') && !name.starts_with("META")).collect();
    files.sort();
    assert_eq!(files, ["classes.jar", "jni/arm64-v8a/libown.so", "libs/androidx-rs.jar", "res/raw/scale.bitcode"]);

    folder.tool("jar --extract --file made/libs/old.aar classes.jar res libs/androidx-rs.jar");
    assert!(!folder.tool("jar --list --file libs/androidx-rs.jar").contains(".class"));
    let classes = "-cp .:client:classes.jar:made/libs/wide.jar";
    compile_java(&folder, &format!("{classes} -d client"), "made/java library/Client.java");
    assert_eq!(folder.tool(&format!("java -Djava.library.path=made/jniLibs/x86_64 {classes} Client")), RESULTS);

    let everything = || folder.tool("find made -type f -exec cksum {} +");
    let before = everything();
    let whole = folder.read("libs/old.aar");
    folder.write("cut/old.aar", &whole[..whole.len() / 2]);
    folder.fails("android libs/wide.jar cut -o made", &["cut/old.aar", "the archive is damaged", "cut off"]);

    // The damage is in a file that is only copied.
    folder.tool("jar --create --no-compress --file flipped.aar -C aar .");
    let mut flipped = folder.read("flipped.aar");
    let own_text = flipped.windows(9).position(|bytes| bytes == b"library's").unwrap();
    flipped[own_text] ^= 1;
    folder.write("flipped.aar", flipped);
    folder.fails("android flipped.aar -o made", &["flipped.aar!/jni/arm64-v8a/libown.so", "damaged"]);

    folder.write("aar/classes.jar", "not a JAR");
    folder.tool("jar --create --file inner.aar -C aar .");
    folder.fails("android inner.aar -o made", &["inner.aar!/classes.jar", "it is not a ZIP file"]);

    folder.write("other/res/raw/scale.bc", folder.read("total.bc"));
    folder.tool("jar --create --file other.aar -C other .");
    let parts = ["other.aar!/res/raw/scale.bc", "`libs/old.aar!/res/raw/scale.bc` has another script"];
    folder.fails("android libs other.aar -o made", &parts);
    folder.fails("android libs other.aar -o made --emit libraries", &parts);

    folder.write("other/res/raw/scale.bc", &folder.read("total.bc")[..200]);
    folder.tool("jar --create --file other.aar -C other .");
    folder.fails("android other.aar -o made", &["other.aar!/res/raw/scale.bc", "1 error"]);

    folder.write("src/scale.rs", "#pragma version(1)\n#pragma rs java_package_name(org.old)\n");
    folder.fails(
        "android libs src -o made",
        &["src/scale.rs", "`libs/old.aar` gives another class org.old.ScriptC_scale"],
    );

    folder.write("src/scale.rs", format!("{START}int x = y;"));
    folder.fails("android libs src -o made", &["src/scale.rs:3:9", "nothing was written"]);
    assert_eq!(everything(), before);

    let said = folder.succeeds("android libs/wide.jar classes.jar -o made --emit libraries");
    assert!(said.contains("classes.jar: it has no bitcode, so `org.old.ScriptC_scale` needs"), "{said}");
    assert!(!folder.path("made/libs/old.aar").exists() && folder.path("made/keep-rules.pro").exists());
}

#[test]
fn a_library_that_draws_with_renderscript_is_left_alone() {
    let folder = Folder::with(&[
        ("src/Mesh.java", "package android.renderscript; public class Mesh {}"),
        ("src/Scene.java", "class Scene extends android.renderscript.Mesh {}"),
    ]);
    compile_java(&folder, "-d built", "src");
    folder.tool("jar --create --file scene.jar -C built Scene.class");
    let said = folder.succeeds("android scene.jar -o made --emit libraries");
    assert_eq!(said, "scene.jar: left as it is: it uses `android.renderscript.Mesh`, which is not supported\n");
    assert!(!folder.path("made").exists());
}
