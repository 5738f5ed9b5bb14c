//! No output takes the place of an input, or of a file that is somebody else's.

use std::os::unix::fs::symlink;
use std::process::Command;

use crate::support::Folder;

const SOURCE: &str = "#include \"n.h\"\nkernel void k(global const int *a, global int *b) { *b = *a + N; }";
const MODULE: &str = "define spir_kernel void @k() {\n ret void\n}";

#[test]
fn a_source_its_headers_and_its_data_are_kept_under_every_name() {
    let files = [("k.cl", SOURCE), ("n.h", "#define N 1"), ("sub/a.raw", "1234"), ("old.so", "old")];
    let folder = Folder::with(&files);
    symlink("k.cl", folder.path("soft")).unwrap();
    std::fs::hard_link(folder.path("k.cl"), folder.path("hard")).unwrap();
    for words in [
        "compile k.cl --target spirv -o k.cl",
        "compile k.cl --target spirv -o sub/../k.cl",
        "compile k.cl --target spirv -o soft",
        "compile k.cl --target spirv -o hard",
        "compile k.cl --target cpu -o old.so --header n.h",
        "compile k.cl --target vulkan -o old.so --reflect k.cl",
        "compile k.cl --target llvm -o old.so --depfile n.h",
        "run k.cl --in int:1 --out n.h",
        "run k.cl --in int:1:sub/a.raw --out sub/a.raw",
        "check k.cl --device cpu --in int:1 --out soft",
    ] {
        folder.fails(words, &["it is the input"]);
    }
    folder.fails("compile k.cl --target cpu -o old.so --header ./old.so", &["two outputs"]);
    assert!(files.iter().all(|(name, text)| folder.read(name) == text.as_bytes()));
    folder.succeeds("compile k.cl --target cpu -o old.so");
    assert!(folder.read("old.so").starts_with(b"\x7fELF"));
}

#[test]
fn the_shims_keep_their_input() {
    let folder = Folder::with(&[("k.s", MODULE)]);
    folder.succeeds("shims bin");
    for words in ["llvm-as k.s -o k.s", "opt -S -o k.s", "llc -march=amdgcn k.s", "llvm-spirv k.s -o ./k.s"] {
        let (tool, arguments) = words.split_once(' ').unwrap();
        let mut command = Command::new(folder.path(&format!("bin/{tool}")));
        command.args(arguments.split(' ')).current_dir(folder.path(""));
        let done = command.stdin(std::fs::File::open(folder.path("k.s")).unwrap()).output().unwrap();
        let said = String::from_utf8_lossy(&done.stderr);
        assert!(done.status.code() == Some(1) && said.contains("it is the input"), "{words}: {said}");
        assert_eq!(folder.read("k.s"), MODULE.as_bytes());
    }
}

#[test]
fn a_folder_of_shims_keeps_other_tools() {
    let folder = Folder::with(&[("bin/opt", "mine")]);
    folder.fails("shims bin", &["bin/opt", "not a link to Lanewise"]);
    assert_eq!(folder.read("bin/opt"), b"mine");
    assert!(!folder.path("bin/llc").exists());
}

#[test]
fn an_output_goes_through_a_link_to_a_file_that_is_not_there_yet() {
    let folder = Folder::with(&[("k.ll", MODULE)]);
    symlink("real.bc", folder.path("link.bc")).unwrap();
    folder.succeeds("compile k.ll --target llvm -o link.bc");
    assert!(folder.path("link.bc").is_symlink() && folder.read("real.bc").starts_with(b"BC"));
}
