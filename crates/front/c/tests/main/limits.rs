//! Deep and vast sources are refused at a limit, and those within it compile.

use lanewise_base::Kind;
use lanewise_c::Source;

use crate::{accepts, compile, compile_source};

type Shape = fn(usize) -> String;

fn in_function(body: String) -> String {
    format!("int g(int); int f(int x, global int *p) {{ {body}; return x; }}")
}

fn around(count: usize, opening: &str, inner: &str, closing: &str) -> String {
    format!("{}{inner}{}", opening.repeat(count), closing.repeat(count))
}

/// Macros of which each uses the one before in `body`, where `@` stands for it.
fn doubling(count: usize, parameters: &str, first: &str, body: &str) -> String {
    let line =
        |index: usize| format!("#define M{index}{parameters} {}\n", body.replace('@', &format!("M{}", index - 1)));
    format!("#define M0{parameters} {first}\n{}#define TOP M{count}\n", (1..=count).map(line).collect::<String>())
}

#[test]
fn each_kind_of_nesting_has_a_limit() {
    let shapes: [(Shape, usize, usize); 17] = [
        (|n| in_function(around(n, "(", "x", ")")), 2000, 100_000),
        (|n| in_function(around(n, "{", "x++;", "}")), 2000, 100_000),
        (|n| in_function(around(n, "if (x) ", "x++", "")), 2000, 100_000),
        (|n| in_function(around(n, "g(", "x", ")")), 2000, 100_000),
        (|n| in_function(around(n, "p[", "x", "]")), 2000, 100_000),
        (|n| in_function(around(n, "- ", "x", "")), 2000, 100_000),
        (|n| in_function(around(n, "x = ", "x", "")), 2000, 100_000),
        (|n| in_function(around(n, "({ x++; ", "x", "; })")), 1000, 100_000),
        (|n| in_function(around(n, "", "x = x", " + x")), 29_000, 100_000),
        (|n| in_function(around(n, "", "x = x", " && x")), 29_000, 100_000),
        (|n| in_function(around(n, "", "x++", ", x++")), 29_000, 100_000),
        (|n| in_function(format!("x = {}", around(n, "x ? x : ", "x", ""))), 29_000, 100_000),
        (|n| format!("constant int4 v = {};", around(n, "", "(int4)1", " + 1")), 29_000, 100_000),
        (|n| format!("typedef int {};", around(n, "*", "T", "")), 190, 100_000),
        (|n| format!("constant {} = {{1}};", around(n, "struct { ", "int x", "; } m")), 190, 100_000),
        (|n| format!("#define F(x) x\n{}", in_function(around(n, "F(", "x++", ")"))), 500, 100_000),
        (|n| format!("#if {}\n#endif", around(n, "(", "1", ")")), 2000, 100_000),
    ];
    for (shape, within, beyond) in shapes {
        accepts(&shape(within), "");
        let error = compile(&shape(beyond), "").err().unwrap();
        assert_eq!(error.kind(), Kind::Limit, "{error}");
    }
}

#[test]
fn long_chains_of_statements_have_no_limit() {
    accepts(&in_function(around(10_000, "if (p[0]) x++; else ", "x--", "")), "");
    accepts(
        &in_function(format!(
            "switch (x) {{ {} x++; }}",
            (0..10_000).map(|n| format!("case {n}: ")).collect::<String>()
        )),
        "",
    );
}

#[test]
fn bombs_are_refused() {
    let structs: String = (1..40)
        .map(|n| format!("typedef struct {{ S{0} a, b; }} S{n}; constant S{n} v{n} = {{v{0}, v{0}}};", n - 1))
        .collect();
    for source in [
        doubling(60, "", "", "@ @") + "TOP",
        doubling(60, "(x)", "x ## x", "@(M0(x))").replace("M0(M0(x))", "M0(x)") + "#if TOP(a)\n#endif",
        "constant int a[1 << 30] = {[0 ... 1000000000] = 1};".into(),
        "typedef char T[1L << 30][1L << 30];".into(),
        format!("typedef struct {{ char c; }} S0; constant S0 v0 = {{1}}; {structs}"),
    ] {
        let error = compile(&source, "").err().unwrap();
        assert_eq!(error.kind(), Kind::Limit, "{error}");
    }
    let headers = [("self.h".to_owned(), b"#include \"self.h\"\n#include \"self.h\"".to_vec())];
    let error = compile_source(Source { headers: &headers, ..Source::text(b"#include \"self.h\"") }, "").unwrap_err();
    assert!(error.message().contains("over 200 deep"), "{error}");
}
