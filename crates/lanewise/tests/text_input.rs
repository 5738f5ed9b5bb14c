//! Every kind of text is read in every encoding that a byte-order mark names.

use crate::support::Folder;

fn encodings(text: &str) -> [Vec<u8>; 3] {
    let marked = format!("\u{feff}{text}");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
    [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), marked.clone().into_bytes()]
}

#[test]
fn sources_and_their_headers() {
    let folder = Folder::with(&[]);
    let source = "#include \"word.h\"\r\nkernel void k() { printf(WORD); }";
    for (source, header) in encodings(source).into_iter().zip(encodings("#define WORD \"gr\u{fc}n\"")) {
        folder.write("in/k.cl", source);
        folder.write("in/word.h", header);
        assert_eq!(folder.succeeds("run in/k.cl --size 1"), "gr\u{fc}n");
    }
    folder.write("bad.cl", &encodings("kernel void k() {\n    missing();\n}")[0]);
    folder.fails("run bad.cl --size 1", &["bad.cl:2:5", "missing();"]);
}

#[test]
fn ir_and_the_translators_text() {
    let folder = Folder::with(&[]);
    folder.succeeds("shims bin");
    for ir in encodings("target triple = \"spir\"\ndefine spir_kernel void @k() {\n ret void\n}") {
        folder.write("k.ll", ir);
        folder.succeeds("compile k.ll --target spirv -o k.spv");
    }
    folder.tool("bin/llvm-spirv -to-text k.spv");
    for text in encodings(&String::from_utf8(folder.read("k.spt")).unwrap()) {
        folder.write("marked.spt", text);
        folder.tool("bin/llvm-spirv -to-binary marked.spt");
        assert_eq!(folder.read("marked.spv"), folder.read("k.spv"));
    }
}
