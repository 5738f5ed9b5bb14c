//! LLVM text and bitcode, the LLVM shims, and kernel expansion.

use crate::support::Folder;

const OLD: &str = r#"
%pair = type { i32, i32 }
@table = global %pair zeroinitializer
@other = alias internal %pair* @table
declare i32 @printf(i8*, ...)
define i32 @f(i32* %p) nounwind {
  %a = volatile load i32* %p, !note !0
  %b = cmpxchg i32* getelementptr (%pair* @table, i32 0, i32 1), i32 %a, i32 1 acq_rel
  %c = call i32 (i8*, ...)* @printf(i8* null, i32 udiv (i32 ptrtoint (%pair* @table to i32), i32 3))
  ret i32 %b
}
!0 = metadata !{metadata !"kept", i32 2}
"#;

fn text(folder: &Folder, name: &str) -> String {
    String::from_utf8(folder.read(name)).unwrap()
}

#[test]
fn old_text_keeps_its_meaning_in_every_dialect() {
    let folder = Folder::with(&[("old.ll", OLD)]);
    let typed = folder.succeeds("compile old.ll --target llvm -o -");
    for part in [
        "load volatile i32, i32* %p, !note !0",
        "i32 1 acq_rel acquire",
        "%b = extractvalue",
        "internal alias %pair, %pair* @table",
    ] {
        assert!(typed.contains(part), "{part}\n{typed}");
    }
    for (dialect, reader) in [(7, 14), (14, 14), (22, 22)] {
        for output in ["new.ll", "new.bc"] {
            folder.succeeds(&format!("compile old.ll --target llvm --llvm-version {dialect} -o {output}"));
            let read = folder.tool(&format!("opt-{reader} -passes=verify -S {output}"));
            assert!(read.contains("udiv") && read.contains(r#"!{!"kept", i32 2}"#), "{read}");
        }
    }
}

#[test]
fn optimised_kernels_of_clang_22_become_bitcode_for_llvm_14() {
    let folder = Folder::with(&[]);
    folder.for_each_benchmark(|| {
        folder.tool("clang-22 -O2 -g -target spir64 -c -emit-llvm k.cl -o new.bc");
        folder.succeeds("compile new.bc --target llvm --llvm-version 14 -o old.bc");
        let read = folder.tool("opt-14 -passes=verify -S old.bc");
        assert!(read.contains("addrspace(1)*") && read.contains("!DILocalVariable"), "{read}");
    });
}

#[test]
fn text_and_bitcode_are_the_same_module_to_llvm() {
    let folder = Folder::with(&[]);
    folder.write("k.cl", include_str!("../../../bench/kernels/gaussian.cl"));
    folder.tool("clang-22 -O2 -g -fno-discard-value-names -target spir64 -S -emit-llvm k.cl");
    folder.succeeds("shims bin");
    folder.tool("bin/llvm-as k.ll");
    folder.tool("llvm-as-22 k.ll -o theirs.bc");
    folder.tool("bin/llvm-dis theirs.bc");
    let normal = |name: &str| {
        let printed = folder.tool(&format!("opt-22 -S {name}"));
        printed.lines().skip(1).map(|line| line.split("; preds").next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(normal("k.bc"), normal("k.ll"));
    assert_eq!(normal("theirs.ll"), normal("k.ll"));
}

#[test]
fn llvm_22_reads_the_annotations_of_a_type() {
    let source = r#"!n = !{!0}
        !llvm.module.flags = !{!1}
        !0 = !DIDerivedType(tag: DW_TAG_typedef, baseType: null, annotations: !{!"kept"})
        !1 = !{i32 2, !"Debug Info Version", i32 3}"#;
    let folder = Folder::with(&[("k.ll", source)]);
    folder.succeeds("compile k.ll --target llvm --llvm-version 22 -o k.bc");
    assert!(folder.tool("llvm-dis-22 k.bc -o -").contains("kept"));
}

#[test]
fn pointees_are_inferred_from_uses() {
    let source = "define void @f(ptr %p, ptr %q) {\n %v = load float, ptr %p\n store <2 x i16> zeroinitializer, ptr %q\n ret void\n}";
    let typed = Folder::with(&[("k.ll", source)]).succeeds("compile k.ll --target llvm --llvm-version 14 -o -");
    assert!(typed.contains("@f(float* %p, <2 x i16>* %q)"), "{typed}");
}

#[test]
fn mistakes_are_located_and_leave_no_output() {
    let cases = [
        ("define i32 @f() {\n  ret i32 %x\n}", "k.ll:2:11: error: use of undefined value '%x'"),
        (
            "define void @f() {\n  %a = add i32 %b, 1\n  %b = add i32 1, 1\n  ret void\n}",
            "k.ll:2:3: error: an operand is not defined",
        ),
        ("declare void @f() \"a\\00b\"", "k.ll:1:14: error: an attribute cannot hold a zero byte"),
        (
            "define ptr @f() {\nentry:\n  ret ptr blockaddress(@f, %entry)\n}",
            "k.ll:1:12: error: the address of an entry block cannot be taken",
        ),
        ("%t = type { %t }", "k.ll:1:1: error: the type '%t' contains itself"),
        ("@g = global i32\u{a0}1", "k.ll:1:16: error: unexpected character U+00A0"),
    ];
    for (source, message) in cases {
        Folder::with(&[("k.ll", source)]).fails("compile k.ll --target llvm -o out.ll", &[message, "^"]);
    }
    let newer = "define void @f(ptr %p) {\n  %a = call preserve_nonecc i32 %p()\n  ret void\n}";
    Folder::with(&[("k.ll", newer)])
        .fails("compile k.ll --target llvm --llvm-version 14 -o out.ll", &["k.ll:2:3", "preserve_nonecc"]);
}

#[test]
fn damaged_bitcode_never_panics() {
    let folder = Folder::with(&[("old.ll", OLD)]);
    folder.succeeds("compile old.ll --target llvm -o old.bc");
    let intact = folder.read("old.bc");
    assert!(lanewise_llvm_io::read(&intact).is_ok());
    assert!((4..intact.len() - 8).all(|length| lanewise_llvm_io::read(&intact[..length]).is_err()));
    for bit in 32..intact.len() * 8 {
        let mut damaged = intact.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        if let Ok(mut module) = lanewise_llvm_io::read(&damaged) {
            _ = lanewise_llvm_io::write(&mut module, lanewise_llvm_io::Form::Text, None);
            _ = lanewise_llvm_io::write(
                &mut module,
                lanewise_llvm_io::Form::Bitcode,
                Some(lanewise_llvm_io::Dialect::V22),
            );
        }
    }
}

#[test]
fn expanded_kernels_run_from_c() {
    let folder =
        Folder::with(&[("typed.ll", include_str!("data/kernels.ll")), ("driver.c", include_str!("data/driver.c"))]);
    folder.succeeds("shims bin");
    folder.succeeds("compile typed.ll --target llvm --llvm-version 22 -o opaque.ll");
    for script in ["typed.ll", "opaque.ll"] {
        folder.tool(&format!("bin/opt -load libbcc.so -kernelexp -S {script} -o expanded.ll"));
        folder.tool("clang-22 -w expanded.ll driver.c -o driver");
        folder.tool("./driver");
    }
}

#[test]
fn a_wrapped_script_lists_its_exports() {
    let folder = Folder::with(&[("k.ll", include_str!("data/kernels.ll"))]);
    folder.succeeds("shims bin");
    folder.tool("bin/llvm-rs-as -target-api=21 k.ll");
    let listed = folder.tool("bin/bcinfo k.bc");
    assert!(listed.contains("targetAPI: 21") && listed.contains("[2]: eight - 0x00000023 - 8"), "{listed}");
    assert!(text(&folder, "k.bc.ll").contains("define void @structs("));
    assert!(folder.tool("llvm-dis-14 k.bc -o -").contains("@eight"));
}

/// Text cannot say these, and bitcode can.
#[test]
fn the_verifier_refuses_what_could_not_be_printed() {
    use lanewise_llvm::{Attribute, AttributeList, Type};

    let source = b"define void @f(ptr %p) {\n ret void, !a !0\n}\n!0 = !{!\"text\"}";
    let refusal = |attribute: Option<Attribute>| {
        let mut module = lanewise_llvm_io::read(source).unwrap();
        let id = module.globals().next().unwrap().0;
        let mut list = AttributeList::default();
        attribute.iter().for_each(|attribute| list.parameter_mut(0).insert(attribute.clone()));
        let text = module.metadata.handles().find(|&node| module.metadata.as_str(node).is_some());
        let attributes = module.attributes.intern(list);
        let function = module[id].as_function_mut().unwrap();
        function.attributes = attributes;
        function.insts.values_mut().for_each(|inst| inst.location = text.filter(|_| attribute.is_none()));
        lanewise_llvm_io::verify(&module).unwrap_err().to_string()
    };
    assert!(refusal(Some(Attribute::Flag("nounwind"))).contains("'nounwind' cannot stand here"));
    assert!(refusal(Some(Attribute::Type("byref", Type::VOID))).contains("nothing can point to the type of 'byref'"));
    assert!(refusal(Some(Attribute::Int("captures", 2))).contains("the value of 'captures' has no meaning"));
    assert!(refusal(None).contains("only a metadata node can be attached"));
}
