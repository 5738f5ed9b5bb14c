//! `lanewise android`: an app in `android/app` runs on OpenJDK, with stand-ins for Android's own classes.

use crate::support::Folder;
use crate::targets::{AARCH64, ARMV7, Platform};

pub const START: &str = "#pragma version(1)\n#pragma rs java_package_name(com.example.photo)\n";
const LIBRARY: &str = "liblanewise_renderscript.so";

/// Names that Java would read as something else, in a script whose class must still compile.
const ODD_NAMES: &str = "
typedef struct Box { int class, Float4, \\u00e9$; float4 this; union { int i; float f; } either; } Box;
Box Entry, *packer;
union { int i; float f; } mixed;
const float NOT_A_NUMBER = 0.f / 0.f;
const uint LARGEST = 4294967295u;
struct OnlyUserData { int step; };
void root(int *out, const struct OnlyUserData *data) { *out = data->step; }
void synchronized(int packer, Box i0) { mixed.i = packer + i0.class; }";

pub fn with_android_folder() -> Folder {
    let folder = Folder::with(&[]);
    folder.tool(concat!("cp -r ", env!("CARGO_MANIFEST_DIR"), "/tests/android/. ."));
    folder
}

pub fn compile_java(folder: &Folder, flags: &str, folders: &str) {
    folder.write("sources", folder.tool(&format!("find {folders} -name *.java")));
    folder.tool(&format!("javac -J-XX:TieredStopAtLevel=1 {flags} @sources"));
}

#[test]
fn an_app_gets_the_same_right_results_from_all_libraries() {
    let folder = with_android_folder();
    folder.write("app/odd-\"*name.rs", format!("{START}{ODD_NAMES}"));
    let said = folder.succeeds("android app -o out --depfile rule");
    assert!(said.contains("`mixed` has no method") && said.contains("wrote 4 scripts"), "{said}");
    assert!(String::from_utf8(folder.read("rule")).unwrap().contains("app/photo.rs"));
    for abi in ["arm64-v8a", "armeabi-v7a", "x86_64"] {
        let facts =
            folder.tool(&format!("llvm-readelf-22 --segments --dynamic --dyn-syms out/jniLibs/{abi}/{LIBRARY}"));
        let loads: Vec<&str> = facts.lines().filter(|line| line.contains("LOAD")).collect();
        assert!(loads.len() == 3 && loads.iter().all(|line| line.ends_with(" 0x4000")), "{facts}");
        assert!(facts.contains(LIBRARY) && !facts.contains("NEEDED") && facts.matches(" UND").count() == 1, "{facts}");
    }

    compile_java(&folder, "--release 8 -Xlint:all,-options -Werror -d classes", "out app platform");
    folder.tool("clang-22 -shared window/libandroid.c -o libandroid.so");
    let java = "env LD_LIBRARY_PATH=. java -XX:TieredStopAtLevel=1 -Djava.library.path=out/jniLibs/x86_64";
    let run = |flags: &str| folder.tool(&format!("{java} {flags} com.example.photo.App"));
    let on_x86 = run("-Xcheck:jni -Dlanewise.threads=3 -cp classes");
    assert!(on_x86.lines().count() > 80 && !on_x86.contains("WARNING"), "{on_x86}");
    assert!(on_x86.contains("window 77 gets 3 x 1 in format 1\nwindow 77 is released\n"), "{on_x86}");

    compile_java(&folder, "-d bridged", "arm");
    for (abi, Platform { triple, runner, .. }) in [("arm64-v8a", AARCH64), ("armeabi-v7a", ARMV7)] {
        let libraries = format!("out/jniLibs/{abi}");
        let for_arm = format!("clang-22 --target={triple} -fuse-ld=lld");
        folder.tool(&format!("{for_arm} arm/bridge.c -o bridge"));
        let bridge = format!("{runner} bridge {libraries}/{LIBRARY} memory").replace(' ', ",");
        assert_eq!(run(&format!("-Dlanewise.threads=1 -Dbridge={bridge} -cp bridged:classes")), on_x86, "{abi}");
        std::fs::remove_file(folder.path("memory")).unwrap();

        folder.tool(&format!("{for_arm} -shared window/libandroid.c -o {libraries}/libandroid.so"));
        folder.tool(&format!("{for_arm} window/caller.c -L {libraries} -llanewise_renderscript_window -o caller"));
        let said = folder.tool(&format!("{runner} -E LD_LIBRARY_PATH={libraries} caller"));
        assert_eq!(said, "window 13 gets 4 x 5 in format 6\nwindow 13 is released\n");
    }
}

#[test]
fn what_is_left_to_do_is_listed_and_old_classes_go() {
    let folder = Folder::with(&[
        ("src/Main.kt", "import android.renderscript.*\nval log = Logger.getGlobal()\n"),
        ("src/res/raw/lost.bc", "BC"),
        ("src/main.rs", "#[test]\nfn main() {}"),
        ("src/start.rsh", START),
        ("src/imports.rs", "#import \"start.rsh\"\nint RS_KERNEL one() { return 1; }"),
        ("src/build/broken.rs", "#pragma version(1)\n}"),
        ("made/java/ScriptC_gone.java", "// Written by `lanewise android`, which writes over any change.\n"),
        ("src/Toolkit.kt", "import com.google.android.renderscript.Toolkit\n"),
        ("made/java/Own.java", "class Own {}"),
    ]);
    let said = folder.succeeds("android src -o made --package my.own_rs");
    for part in ["lost.bc: skipped", "main.rs: skipped", "wrote 1 script ", "--package my.own_rs` in:\n  src/Main.kt"] {
        assert!(said.contains(part), "{part} in {said}");
    }
    assert!(!said.contains("Toolkit") && !said.contains("getGlobal"), "{said}");
    assert!(!folder.path("made/java/ScriptC_gone.java").exists() && folder.path("made/java/Own.java").exists());
    assert!(folder.tool("llvm-nm-22 -D made/jniLibs/x86_64/libmy_own_rs.so").contains("Java_my_own_1rs_Native_run"));
}

#[test]
fn the_run_time_goes_where_the_app_expects_it() {
    let folder = Folder::with(&[
        ("src/a.rs", START),
        ("src/Uses.kt", "import android.support.v8.renderscript.*\nval script = ScriptC_a(rs)"),
        ("src/One.java", "import android.renderscript.Float2;"),
        ("src/Two.java", "import android.renderscript.Float3;"),
    ]);
    let plan = "run time: android.support.v8.renderscript\nrun time: lanewise.renderscript\n\
        classes of scripts use: android.support.v8.renderscript\n";
    assert!(folder.succeeds("android src --emit plan").starts_with(plan));
    assert!(folder.succeeds("android src --emit plan --package own").starts_with("run time: own\nclasses"));
}

#[test]
fn only_files_that_are_ours_and_unchanged_are_replaced_or_removed() {
    let script = format!("#pragma rs java_package_name(first)\n{START}void f() {{}}");
    let folder = Folder::with(&[("src/a.rs", &script), ("src/b.rs", &script), ("src/c.rs", &script)]);
    let class = |name: &str| format!("made/java/com/example/photo/ScriptC_{name}.java");
    let library = format!("made/jniLibs/x86_64/{LIBRARY}");
    let edit = |name: &str| folder.write(name, [folder.read(name), b"// mine".to_vec()].concat());
    folder.succeeds("android src -o made");
    let [first_class, first_library] = [class("a"), library.clone()].map(|name| folder.read(&name));

    edit(&class("a"));
    edit(&library);
    folder.write("made/java/lanewise/renderscript/Type.java", "class Type {}");
    folder.fails("android src -o made", &["ScriptC_a.java", "Type.java", "x86_64", "nothing was written"]);
    assert!(folder.read(&class("a")).ends_with(b"// mine") && folder.read(&library).ends_with(b"// mine"));
    assert_eq!(folder.read("made/java/lanewise/renderscript/Type.java"), b"class Type {}");

    folder.write(&class("a"), String::from_utf8(first_class.clone()).unwrap().replace('\n', "\r\n"));
    folder.write(&class("copy"), first_class);
    folder.write(&library, first_library);
    edit(&class("b"));
    folder.tool("rm src/b.rs src/c.rs made/java/lanewise/renderscript/Type.java");
    let said = folder.succeeds("android src -o made");
    assert!(said.contains("ScriptC_b.java: kept"), "{said}");
    assert_eq!(["a", "b", "c", "copy"].map(|name| folder.path(&class(name)).exists()), [true, true, false, true]);
}

#[test]
fn migration_changes_imports_and_no_other_byte() {
    let text = |package: &str| format!("// \u{e9}\r\nimport {package}.*;\r\nimport androidx.renderscript.Type;");
    let latin = |text: String| text.chars().map(|letter| letter as u8).collect::<Vec<_>>();
    let wide = |text: String| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let folder = Folder::with(&[("src/Toolkit.kt", "import com.google.android.renderscript.Toolkit")]);
    folder.write("src/My App.java", latin(text("android.renderscript")));
    folder.write("src/Wide.kt", wide(text("android.renderscript")));

    let said = folder.succeeds("android --migrate src");
    let change = "2\n- import android.renderscript.*;\n+ import lanewise.renderscript.*;\n";
    assert_eq!(said, format!("src/My App.java:{change}src/Wide.kt:{change}changed 2 lines in 2 files\n"));
    assert_eq!(folder.read("src/My App.java"), latin(text("lanewise.renderscript")));
    assert_eq!(folder.read("src/Wide.kt"), wide(text("lanewise.renderscript")));
    assert_eq!(folder.succeeds("android --migrate src"), "changed 0 lines in 0 files\n");
    assert!(folder.succeeds("android --migrate src --package own").contains("+ import own.Type;"));
}

#[test]
fn each_faulty_script_is_named_and_nothing_is_written() {
    let folder = Folder::with(&[
        ("src/a.rs", &format!("{START}int x = y;")),
        ("src/b.rs", "#pragma version(1)\n#pragma rs java_package_name(..)\n"),
    ]);
    folder.fails("android src -o out", &["a.rs:3:9", "b.rs", "Java package", "2 errors"]);
    folder.fails("android src -o out --package a;b", &["Java package"]);
    folder.fails("android nowhere -o out", &["nowhere"]);
}
