use lanewise_c::{Language, Source, SourceOptions};

use crate::{accepts, compile_source, refusal};

/// What `text` expands to after `definitions`, as `#` spells it.
fn expansion(definitions: &str, text: &str) -> String {
    let source = format!(
        "{definitions}\n#define STR_(...) #__VA_ARGS__\n#define STR(...) STR_(__VA_ARGS__)\n_Static_assert(0, STR({text}));"
    );
    refusal(&source, "").lines().next().unwrap().split_once("fails: ").unwrap().1.to_owned()
}

#[test]
fn macros_expand_as_the_standard_says() {
    for (definitions, text, expected) in [
        ("#define a a b\n#define b a", "a b", "a a a b"),
        ("#define f(x) x*g\n#define g(x) f(x)", "f(2)(9)", "2*9*g"),
        ("#define f(x) [x]\n#define open f(", "f f (1) f((1, 2))", "f [1] [(1, 2)]"),
        ("#define cat(a, b, c) a ## b ## c", "cat(1,2,3) cat(,4,) cat(,,) cat(x,,y) cat(<,<,=)", "123 4 xy <<="),
        ("#define N 4\n#define raw(a, b) a ## b\n#define cat(a, b) raw(a, b)", "raw(v, N) cat(v, N)", "vN v4"),
        ("#define s(x) #x", r#"s( a  +"\n"   'c' )"#, r#""a +\"\\n\" 'c'""#),
        ("#define p(f, ...) q(f, ## __VA_ARGS__)", "p(1) p(1, 2, 3)", "q(1) q(1, 2, 3)"),
        ("#define p(rest...) q(rest)", "p() p(1, 2)", "q() q(1, 2)"),
        ("#define E\n#define p(...) q(0 __VA_OPT__(, __VA_ARGS__))", "p() p(E) p(1)", "q(0) q(0) q(0, 1)"),
        ("#define id(x) x\n#define self id(self)", "id(self)", "self"),
        ("#define long\\\nname 1 /* a\n b */ + \\ \r\n 2", "longname", "1 + 2"),
        ("#define A 1\n#pragma push_macro(\"A\")\n#undef A\n_Pragma(\"pop_macro(\\\"A\\\")\")", "A", "1"),
        ("#line 40 \"other.cl\"", "__LINE__ __FILE__ __COUNTER__ __COUNTER__", "42 \"other.cl\" 0 1"),
        ("??=define T ??( ??)\n%:define D <: :>", "T D", "[ ] [ ]"),
    ] {
        assert_eq!(expansion(definitions, text), expected, "{definitions}");
    }
}

#[test]
fn conditions_are_worked_out_in_64_bits() {
    for condition in [
        "-1 < 0 && -1 > 0u && 0x7fffffffffffffff + 0 > 0 && 1 << 40 == 0x10000000000",
        "(0 && 1 / 0) == 0 && (1 ? 2 : 1 / 0) == 2 && (1 ? -1 : 0u) > 0 && -7 / 2 == -3 && -7 % 2 == -1",
        "defined GIVEN && defined(cl_khr_fp64) && !defined MISSING && MISSING == 0 && GIVEN == 5 && TWICE(3) == 6",
        "'a' == 97 && '\\377' < 0 && __OPENCL_C_VERSION__ == CL_VERSION_1_1",
        "__has_builtin(__builtin_popcount) && !__has_builtin(__builtin_other) && __has_attribute(packed)",
        "!__has_include(<no/such.h>) && !__has_include(\"no such.h\")",
    ] {
        let source = format!(
            "#if 0\n don't\n/*\n#endif */\n#if 1\n#else\n#endif\n#elif {condition}\n#else\n#error false\n#endif"
        );
        accepts(&source, "-DGIVEN=5 -DTWICE(x)=2*x -cl-std=CL1.1");
        refusal(
            &source.replace("#elif ", "#elif !(").replace("\n#else\n#error", ")\n#else\n#error"),
            "-DGIVEN=5 -DTWICE(x)=2*x -cl-std=CL1.1",
        );
    }
}

#[test]
fn headers_are_found_beside_their_includer_and_then_in_the_folders() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &[u8]| {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, text).unwrap();
        path
    };
    let wide: Vec<u8> = "\u{feff}enum { WIDE };".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let read = [
        write("one/a.h", b"#pragma once\n#include \"b.h\"\n#include_next <a.h>\nenum { FIRST };"),
        write("one/b.h", &wide),
        write("two/a.h", b"enum { SECOND };"),
    ];
    write("b.h", b"#error the wrong one");
    let path = folder.path().join("k.cl");
    let text = b"#define NAME <a.h>\n#include NAME\n#include \"one/../one/a.h\"\n#import <b.h>\nconstant int all = FIRST + SECOND + WIDE;";
    let flags = format!("-I{0}/one -I{0}/two", folder.path().display());
    compile_source(Source::file(&path, text), &flags).unwrap();

    let mut options = SourceOptions::default();
    options.include_folders = vec![folder.path().join("one"), folder.path().join("two")];
    assert_eq!(Source::file(&path, text).survey(&Language::opencl(&options), &options).unwrap().headers, read);
}

#[test]
fn given_headers_are_found_by_name_and_named_in_messages() {
    let headers = [("lib/a.h", "#include \"b.h\""), ("lib/b.h", "\nint f() { return missing; }"), ("lib/b.h", "")];
    let headers = headers.map(|(name, text)| (name.to_owned(), text.into()));
    let error = compile_source(Source { headers: &headers, ..Source::text(b"#include <lib/a.h>") }, "").unwrap_err();
    assert_eq!(error.place().to_string(), "lib/b.h:2:18");
    assert!(error.to_string().ends_with("lib/a.h:1: note: included from here\n<source>:1: note: included from here"));
}

#[test]
fn spaces_from_web_pages_are_spaces_and_their_quotes_are_named() {
    accepts("int\u{a0}größe(\u{200b}) { return gr\\u00f6ße(); }\r\r\n\x1a", "");
    assert!(refusal("constant char c = ‘a’;", "").contains("the character `‘`"));
}
