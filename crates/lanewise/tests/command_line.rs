//! What every command owes its user: safe outputs, advice, colour and depfiles.

use std::process::Command;

use crate::support::Folder;

const KERNEL: &str = "define spir_kernel void @brighten() {\n ret void\n}";

#[test]
fn a_misspelt_name_gets_a_suggestion() {
    let folder = Folder::with(&[("k.ll", KERNEL)]);
    folder.fails("compile k.ll --target vulcan -o out", &["did you mean `vulkan`?"]);
    folder.fails("run k.ll --device intrep --launch brighten --size 1", &["did you mean `interp`?"]);
    folder.fails("run k.ll --launch Brigthen --size 1", &["did you mean `brighten`?"]);
    folder.fails("run k.ll --launch blur --size 1", &["the kernels are: brighten"]);
}

#[test]
fn colour_is_for_terminals_or_on_request() {
    let folder = Folder::with(&[("k.ll", "nonsense")]);
    let is_coloured = |setting| folder.lanewise(&format!("{setting} inspect k.ll")).errors.contains('\x1b');
    assert!(!is_coloured("CLICOLOR_FORCE="));
    assert!(is_coloured("NO_COLOR= CLICOLOR_FORCE=1"));
    assert!(!is_coloured("NO_COLOR=1 CLICOLOR_FORCE=1"));
}

#[test]
fn files_that_belong_together_are_written_all_or_none() {
    let folder = Folder::with(&[("k.ll", KERNEL)]);
    folder.fails("compile k.ll --target cpu -o out.so --header absent/k.h", &["absent/k.h", "folder does not exist"]);
    folder.fails("compile k.ll --target cpu -o out.so --header /dev/full", &["No space left"]);
}

#[test]
fn a_closed_pipe_is_a_plain_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = Command::new(env!("CARGO_BIN_EXE_lanewise"));
    // More than a pipe holds, in case another test's child has the reading end for a moment.
    let folder = Folder::with(&[("k.ll", &KERNEL.replace("brighten", &"k".repeat(100_000)))]);
    command.arg("compile").arg(folder.path("k.ll")).args(["--target", "llvm", "-o", "-"]);
    let done = command.stdout(writer).output().unwrap();
    assert_eq!(done.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&done.stderr).starts_with("error: cannot write to standard output"));
}

#[test]
fn a_depfile_lists_the_headers_as_make_reads_them() {
    let source = "#include \"my $1.h\"\nkernel void k(global int *x) { *x = VALUE; }";
    let folder = Folder::with(&[("k.cl", source), ("my $1.h", "#include <deep.h>"), ("in/deep.h", "#define VALUE 1")]);
    folder.succeeds("compile k.cl -I in --target spirv -o k.spv --depfile k.d");
    let rules = String::from_utf8(folder.read("k.d")).unwrap().replace("./", "");
    assert_eq!(rules, "k.spv: k.cl my\\ $$1.h in/deep.h\nmy\\ $$1.h:\nin/deep.h:\n");
    folder.fails("compile k.cl -I in --target spirv -o out;date --depfile out.d", &["';'", "depfile"]);
}

#[test]
fn every_command_has_an_example_and_completes() {
    let folder = Folder::with(&[]);
    let help = folder.succeeds("--help");
    let completions = folder.succeeds("completions bash");
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).map_while(|line| line.split_whitespace().next());
    let commands: Vec<&str> = listed.filter(|&name| name != "help").collect();
    assert!(commands.contains(&"compile"));
    for name in commands {
        assert!(folder.succeeds(&format!("{name} --help")).contains("Example") && completions.contains(name), "{name}");
    }
}
