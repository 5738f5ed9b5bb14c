//! Each operation that an old release lacks or spells otherwise, on edge values. LLVM 22 gives the right answers.
//!
//! LLVM 14 compiles the modules for both releases, unless `LANEWISE_LLC_7` names the `llc` of LLVM 7.

use std::collections::BTreeSet;
use std::fmt::Write;

use crate::support::Folder;

const INTEGERS: &str = "i8 i33 i64 i128 v4i16";
const FLOATS: &str = "f32 f64 f80 f128 v4f32";
const WORDS: &str = "v4i32";

/// Types, the type of `%r`, and the code that makes it of `%a`, `%b` and `%c`, with `;` between instructions.
///
/// `$T` is the type and `$S` its suffix; `$L` is its lane, `$B` its truth values and `$W` its 32-bit integers. `%m` is
/// a mask, and `%p` points to a copy of `%c` that counts as a result too. Each word in `(a|b)` makes a case.
#[rustfmt::skip]
const CASES: &[(&str, &str, &str)] = &[
    (INTEGERS, "$T", "call $T @llvm.(smin|smax|umin|umax|sadd.sat|ssub.sat|uadd.sat|usub.sat).$S($T %a, $T %b)"),
    (INTEGERS, "$T", "call $T @llvm.(abs|ctlz|cttz).$S($T %a, i1 0)"),
    (INTEGERS, "$T", "call $T @llvm.(fshl|fshr).$S($T %a, $T %b, $T %c)"),
    (INTEGERS, "$T", "%n = and $T %b, $7; call $T @llvm.(sshl|ushl).sat.$S($T %a, $T %n)"),
    (INTEGERS, "$W", "call $W @llvm.(scmp|ucmp)($T %a, $T %b)"),
    (INTEGERS, "$T", "%o = call {$T, $B} @llvm.(sadd|ssub|smul|uadd|usub|umul).with.overflow.$S($T %a, $T %b); \
        %v = extractvalue {$T, $B} %o, 0; %f = extractvalue {$T, $B} %o, 1; select $B %f, $T %c, $T %v"),
    ("i8 i32 v4i16", "$T", "call $T @llvm.(smul.fix|umul.fix|smul.fix.sat|umul.fix.sat).$S($T %a, $T %b, i32 3)"),
    ("i32", "$T", "%n = or $T %b, $7; call $T @llvm.(sdiv|udiv).fix.sat.$S($T %a, $T %n, i32 3)"),
    ("i8 i64", "$T", "call $T @llvm.clmul.$S($T %a, $T %b)"),
    ("i200", "$T", "%z = icmp eq $T %b, 0; %n = select i1 %z, $T 7, $T %b; %o = or $T %a, 1; (udiv|sdiv|urem|srem) $T %o, %n"),
    (FLOATS, "$B", "call $B @llvm.is.fpclass.$S($T %a, i32 (1|2|60|144|264|515|612))"),
    ("f32 f64 v4f32", "$T", "call $T @llvm.(maximum|minimum|maximumnum|minimumnum).$S($T %a, $T %b)"),
    (FLOATS, "$W", "call $W @llvm.(fptosi|fptoui).sat($T %a)"),
    ("f32 f64", "i8", "call i8 @llvm.(fptosi|fptoui).sat($T %a)"),
    (FLOATS, "$T", "call $T @llvm.(tan|acos|sinh|exp10|roundeven|sqrt|floor).$S($T %a)"),
    ("f32 f64", "$T", "call $T @llvm.atan2.$S($T %a, $T %b)"),
    ("f32 f64 v4f32", "$T", "%n = fneg $T %a; %f = freeze $T %n; call $T @llvm.canonicalize.$S($T %f)"),
    (FLOATS, "$T", "%o = call {$T, $T} @llvm.(modf|sincos).$S($T %a); extractvalue {$T, $T} %o, (0|1)"),
    (FLOATS, "$T", "%o = call {$T, $W} @llvm.frexp($T %a); extractvalue {$T, $W} %o, 0"),
    ("f32 f64 f80 f128", "i32", "%o = call {$T, i32} @llvm.frexp($T %a); %e = extractvalue {$T, i32} %o, 1; \
        %f = call i1 @llvm.is.fpclass($T %a, i32 504); select i1 %f, i32 %e, i32 0"),
    ("f32 f64 f80 f128", "$T", "%e = sub i32 %j, 9; %n = mul i32 %e, (1|17|131|2049|200000000); call $T @llvm.ldexp($T %a, i32 %n)"),
    ("f32 f64", "i64", "%n = call $T @llvm.fabs($T %a); %s = fcmp olt $T %n, 1.0e9; %v = select i1 %s, $T %a, $T 2.5; \
        call i64 @llvm.(lround|llrint)($T %v)"),
    ("v4i32 v4i16", "$L", "call $L @llvm.vector.reduce.(add|mul|and|or|xor|smax|smin|umax|umin).$S($T %a)"),
    ("v4f32", "$L", "call $L @llvm.vector.reduce.(fmaximum|fminimum).$S($T %a)"),
    ("v4f32", "$L", "call $L @llvm.vector.reduce.(fadd|fmul).$S($L 1.5, $T %a)"),
    (WORDS, "$T", "call $T @llvm.vector.reverse.$S($T %a)"),
    (WORDS, "$T", "call $T @llvm.vector.splice.(left|right).$S($T %a, $T %b, i32 1)"),
    (WORDS, "$T", "%h = call <2 x i32> @llvm.vector.extract($T %a, i64 2); call $T @llvm.vector.insert($T %b, <2 x i32> %h, i64 0)"),
    (WORDS, "$T", "%w = call <8 x i32> @llvm.vector.interleave2($T %a, $T %b); call $T @llvm.vector.partial.reduce.add($T %c, <8 x i32> %w)"),
    (WORDS, "<2 x i32>", "%o = call {<2 x i32>, <2 x i32>} @llvm.vector.deinterleave2($T %a); extractvalue {<2 x i32>, <2 x i32>} %o, (0|1)"),
    (WORDS, "$T", "call $T @llvm.stepvector.$S()"),
    (WORDS, "$B", "%n = add i32 %j, 1; call $B @llvm.get.active.lane.mask(i32 %i, i32 %n)"),
    (WORDS, "$T", "call $T @llvm.experimental.vector.compress.$S($T %a, $B %m, $T %c)"),
    (WORDS, "i32", "call i32 @llvm.experimental.cttz.elts($B %m, i1 0)"),
    (WORDS, "i32", "call i32 @llvm.experimental.vector.extract.last.active.$S($T %a, $B %m, i32 77)"),
    (WORDS, "$T", "call $T @llvm.masked.(load|expandload)(ptr align 4 %p, $B %m, $T %a)"),
    (WORDS, "$T", "call void @llvm.masked.(store|compressstore)($T %a, ptr align 4 %p, $B %m); load $T, ptr %p"),
    (WORDS, "$T", "%q = getelementptr i32, ptr %p, $T <i32 3, i32 1, i32 1, i32 0>; \
        call void @llvm.masked.scatter($T %a, <4 x ptr> align 4 %q, $B %m); \
        %n = xor $B %m, splat (i1 1); call $T @llvm.masked.gather(<4 x ptr> align 4 %q, $B %n, $T %b)"),
    (WORDS, "$T", "%n = lshr i32 %j, 1; %v = trunc i32 %i to i8; call void @llvm.memset.inline(ptr %p, i8 %v, i32 %n, i1 0); load $T, ptr %p"),
    (WORDS, "$T", "%q = getelementptr i8, ptr %p, i64 8; %n = lshr i32 %j, 2; \
        call void @llvm.memcpy.inline(ptr %p, ptr %q, i32 %n, i1 0); load $T, ptr %p"),
    (WORDS, "i8", "%q = getelementptr i8, ptr %p, i32 %j; %s = call ptr @llvm.ptrmask(ptr %q, i64 -8); load i8, ptr %s"),
    ("i8 i64", "$T", "atomicrmw (uinc_wrap|udec_wrap|usub_cond|usub_sat) ptr %p, $T %a seq_cst"),
    ("f32 f64", "$T", "atomicrmw (xchg|fadd|fsub|fmaximum|fminimum) ptr %p, $T %a acquire"),
    ("i64", "$T", "%v = inttoptr $T %a to ptr; %o = atomicrmw xchg ptr %p, ptr %v monotonic; ptrtoint ptr %o to $T"),
    ("i64", "$T", "%o = call {i8, $T} @llvm.x86.(addcarry|subborrow).64(i8 1, $T %a, $T %b); %f = extractvalue {i8, $T} %o, 0; \
        %v = extractvalue {i8, $T} %o, 1; %w = zext i8 %f to $T; xor $T %v, %w"),
    ("i128", "$T", "%o = insertvalue {i8, [1 x $T]} zeroinitializer, $T %a, 1, 0; store {i8, [1 x $T]} %o, ptr %p; \
        %q = getelementptr i8, ptr %p, i64 16; %v = load $T, ptr %q; store $T %b, ptr %q; %l = load {i8, $T}, ptr %p; \
        %w = extractvalue {i8, $T} %l, 1; sub $T %v, %w"),
    ("i130", "$T", "%q = getelementptr $T, ptr %p, i64 1; store $T %a, ptr %q; %s = getelementptr i8, ptr %p, i64 32; load $T, ptr %s"),
    ("i128", "$T", "call $T @mixed(i32 %i, $T %a, $T %b, $T %c, i32 %j, i32 %i, $T %a)"),
];

/// Calls each case with each pair of edges, and prints a digest of its results.
const DRIVER: &str = r#"
    int printf(const char *, ...);
    extern struct { const char *name; void (*run)(int, int, unsigned char *); } cases[];
    __int128 mixed(int i, __int128 a, __int128 b, __int128 c, int j, int k, __int128 d) {
        return (a ^ i) + 3 * (b ^ j) + 5 * (c ^ k) + 7 * d;
    }
    int main() {
        for (int at = 0; cases[at].name; at++) {
            unsigned long digest = 0;
            for (int pair = 0; pair < 16 * 16; pair++) {
                _Alignas(64) unsigned char out[128] = {0};
                cases[at].run(pair / 16, pair % 16, out);
                for (int byte = 0; byte < 128; byte++) digest = digest * 1000003 + out[byte];
            }
            printf("%lx %s\n", digest, cases[at].name);
        }
    }"#;

/// A type, by its suffix in the name of an intrinsic.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Shape(&'static str);

impl Shape {
    fn lane(self) -> Shape {
        Shape(self.0.trim_start_matches("v4"))
    }

    fn is_float(self) -> bool {
        self.lane().0.starts_with('f')
    }

    fn bits(self) -> u32 {
        self.lane().0[1..].parse().unwrap()
    }

    fn with_lanes_of(self, lane: &str) -> String {
        if self == self.lane() { lane.to_owned() } else { format!("<4 x {lane}>") }
    }

    fn name(self) -> String {
        let floats = [("f32", "float"), ("f64", "double"), ("f80", "x86_fp80"), ("f128", "fp128")];
        let lane = self.lane().0;
        self.with_lanes_of(floats.iter().find(|(suffix, _)| *suffix == lane).map_or(lane, |(_, name)| name))
    }

    /// 16 values of a lane, as integers of its width.
    fn edges(self) -> Vec<String> {
        let bits = self.bits().min(128);
        let top = 1u128 << (bits - 1);
        let patterns = if self.is_float() {
            let fraction = [(32, 23), (64, 52), (80, 64), (128, 112)].iter().find(|row| row.0 == bits).unwrap().1;
            let leading = u128::from(bits == 80) << 63;
            let most = (1 << (bits - 1 - fraction)) - 1;
            let quarter = 1 << (fraction - 2 - u32::from(bits == 80));
            let number = |exponent: u128, fraction_bits: u128| exponent << fraction | leading | fraction_bits;
            let one = most / 2;
            #[rustfmt::skip]
            let edges = [
                0, top, number(one, 0), top | number(one, 2 * quarter), 1, top | (3 * quarter + 5), number(1, 3),
                number(one + 1, quarter), top | number(one + 7, 1), number(one + 31, 0), top | number(one + 31, 0),
                number(most - 1, 4 * quarter - 1), number(most, 0), top | number(most, 0), number(most, 2 * quarter),
                number(one - 1, 0),
            ];
            edges
        } else {
            let all = top - 1 + top;
            let root = 1 << (bits / 2);
            [0, 1, all, top, top - 1, 2, all - 1, top + 1, root, root - 1, all - root, 7, 33, all / 3, all / 5, top / 2]
        };
        // The widest types get their edges by sign extension.
        patterns.iter().map(|&pattern| format!("i{} {}", self.bits(), pattern as i128)).collect()
    }
}

/// The texts that `(a|b)` stands for.
fn alternatives(text: &str) -> Vec<String> {
    let Some(bar) = text.find('|') else { return vec![text.to_owned()] };
    let open = text[..bar].rfind('(').unwrap();
    let close = bar + text[bar..].find(')').unwrap();
    let with = |word| alternatives(&format!("{}{word}{}", &text[..open], &text[close + 1..]));
    text[open + 1..close].split('|').flat_map(with).collect()
}

fn function(name: &str, shape: Shape, result: &str, code: &str) -> String {
    let mut text = format!("define void @{name}(i32 %i, i32 %j, ptr %out) {{\n%k = xor i32 %i, %j\n");
    let lane = shape.lane().0;
    for (operand, index) in [("a", "i"), ("b", "j"), ("c", "k")] {
        writeln!(text, "%{operand}.at = getelementptr i{}, ptr @{lane}, i32 %{index}", shape.bits()).unwrap();
        writeln!(text, "%{operand} = load $T, ptr %{operand}.at, align 1").unwrap();
    }
    text += "%p = getelementptr i8, ptr %out, i64 64\nstore $T %c, ptr %p\n";
    text += "%m.bits = trunc i32 %j to i4\n%m = bitcast i4 %m.bits to <4 x i1>\n";
    let (steps, last) = code.rsplit_once("; ").unwrap_or(("", code));
    writeln!(text, "{}\n%r = {last}", steps.replace("; ", "\n")).unwrap();
    // The bits of a NaN, and those beside a truth value or an odd integer, are anyone's choice.
    text += &match result {
        "$B" => "%shown = zext $B %r to $W\nstore $W %shown, ptr %out\n".to_owned(),
        "$T" | "$L" if shape.is_float() => {
            let truths = if result == "$T" { "$B" } else { "i1" };
            format!(
                "%nan = fcmp uno {result} %r, %r\n%shown = select {truths} %nan, {result} zeroinitializer, {result} %r\n\
                 store {result} %shown, ptr %out\n%flags = getelementptr i8, ptr %out, i64 32\n\
                 %wide = zext {truths} %nan to {}\nstore {0} %wide, ptr %flags\n",
                if result == "$T" { "$W" } else { "i32" }
            )
        }
        "$T" if shape == shape.lane() => "%shown = zext $T %r to i256\nstore i256 %shown, ptr %out\n".to_owned(),
        _ => format!("store {result} %r, ptr %out\n"),
    };
    let seven = if shape == shape.lane() { "7".to_owned() } else { format!("splat ({lane} 7)") };
    let meanings = [
        ("$T", shape.name()),
        ("$S", shape.0.to_owned()),
        ("$L", shape.lane().name()),
        ("$B", shape.with_lanes_of("i1")),
        ("$W", shape.with_lanes_of("i32")),
        ("$7", seven),
    ];
    meanings.iter().fold(text + "ret void\n}\n", |text, (mark, meaning)| text.replace(mark, meaning))
}

fn module() -> String {
    let mut text =
        "target datalayout = \"e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128\"\n\
        target triple = \"x86_64-unknown-linux-gnu\"\n\
        declare i128 @mixed(i32, i128, i128, i128, i32, i32, i128)\n"
            .to_owned();
    let mut entries = Vec::new();
    let mut lanes = BTreeSet::new();
    for (shapes, result, template) in CASES {
        for (shape, code) in
            shapes.split(' ').flat_map(|own| alternatives(template).into_iter().map(move |code| (Shape(own), code)))
        {
            let name = format!("case{}", entries.len());
            let title = format!("{}: {code}", shape.0);
            writeln!(text, "@{name}.title = constant [{} x i8] c\"{title}\\00\"", title.len() + 1).unwrap();
            text += &function(&name, shape, result, &code);
            entries.push(format!("[2 x ptr] [ptr @{name}.title, ptr @{name}]"));
            lanes.insert(shape.lane());
        }
    }
    for lane in lanes {
        // A vector reads on past the last edge.
        let edges = [lane.edges(), lane.edges()].concat();
        writeln!(text, "@{} = constant [32 x i{}] [{}]", lane.0, lane.bits(), edges.join(", ")).unwrap();
    }
    entries.push("[2 x ptr] zeroinitializer".to_owned());
    text + &format!("@cases = constant [{} x [2 x ptr]] [{}]\n", entries.len(), entries.join(", "))
}

#[test]
fn rewritten_operations_give_what_they_gave() {
    let folder = Folder::with(&[("new.ll", &module()), ("driver.c", DRIVER)]);
    folder.tool("llvm-as-22 new.ll -o new.bc");
    folder.tool("clang-22 -O1 -fwrapv -c driver.c -o driver.o");
    let digests = |llc: &str, module: &str| {
        folder.tool(&format!("{llc} -O1 -relocation-model=pic -filetype=obj {module} -o cases.o"));
        folder.tool("clang-22 driver.o cases.o -lm -o cases");
        folder.tool("./cases")
    };
    let expected = digests("llc-22", "new.bc");
    assert!(expected.lines().count() > 300);
    for (release, llc) in [(14, "llc-14".to_owned()), (7, std::env::var("LANEWISE_LLC_7").unwrap_or("llc-14".into()))] {
        folder.succeeds(&format!("compile new.bc --target llvm --llvm-version {release} -o old.bc"));
        let found = digests(&llc, "old.bc");
        let wrong: Vec<&str> = expected.lines().filter(|line| !found.contains(line)).collect();
        assert!(wrong.is_empty(), "for LLVM {release}:\n{}", wrong.join("\n"));
    }
}
