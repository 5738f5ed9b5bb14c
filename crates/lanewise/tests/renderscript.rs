//! `lanewise run` on RenderScript, as source and as an app's bitcode.

use crate::support::Folder;

const DEVICES: [&str; 3] = ["cpu", "interp", "vulkan"];
const START: &str = "#pragma version(1)\n#pragma rs java_package_name(org.lanewise.tests)\n";
const TWICE: &str = "int RS_KERNEL twice(int in) {\n    return 2 * in;\n}\n";
/// No multiple of any gang.
const COUNT: i32 = 37;
const NUMBERS: &str = "int:37:numbers.raw";

/// The script is `s.rs`, and starts at line 3. `numbers.raw` counts from 0.
fn with_script(text: &str) -> Folder {
    let folder = Folder::with(&[("s.rs", &format!("{START}{text}"))]);
    folder.write("numbers.raw", (0..COUNT).flat_map(i32::to_le_bytes).collect::<Vec<_>>());
    folder
}

fn each(value: impl Fn(i32) -> i32) -> Vec<i32> {
    (0..COUNT).map(value).collect()
}

/// Every device prints the same, which is returned, and writes these files.
#[track_caller]
fn gives(folder: &Folder, words: &str, files: &[(&str, Vec<i32>)]) -> String {
    let printed = DEVICES.map(|device| {
        let printed = folder.succeeds(&format!("run {words} --device {device}"));
        for (name, wanted) in files {
            assert_eq!(&folder.ints(name), wanted, "{name} on {device}");
            std::fs::remove_file(folder.path(name)).unwrap();
        }
        printed
    });
    assert!(printed.iter().all(|own| *own == printed[0]), "{printed:?}");
    printed[0].clone()
}

#[test]
fn kernels_see_variables_coordinates_and_ranges() {
    let folder = with_script(
        "struct Line { short slope; int2 shift; } line;
         static int base;
         void init() { base = 1000; }
         int RS_KERNEL join(int a, int b, uint32_t x) { return base + a * line.slope + b * line.shift.y + x; }
         int RS_KERNEL place(rs_kernel_context context, int x, int y) { return 100 * rsGetDimX(context) + 10 * y + x; }",
    );
    gives(
        &folder,
        &format!(
            "s.rs --set line=-2,0,5 --set line.shift.y=7 --launch join --in {NUMBERS} --in {NUMBERS} --out a.raw \
             --alloc grid=int:3x2 --launch place --from 1,1 --size 2x1 --out grid --save grid=b.raw"
        ),
        &[("a.raw", each(|x| 1000 + 6 * x)), ("b.raw", vec![0, 0, 0, 0, 311, 312])],
    );
}

#[test]
fn old_style_kernels_take_user_data_from_the_host_and_from_invokables() {
    let folder = with_script(
        "rs_script self;
         int *odd;
         void root(const int *in, int *out, const int *added, uint32_t x) {
             *out = *in + *added;
             rsAtomicAdd(odd, x & 1);
         }
         void again(rs_allocation cells, int added) { rsForEach(self, cells, cells, &added, sizeof added); }",
    );
    gives(
        &folder,
        &format!(
            "s.rs --set odd=int:1 --alloc all={NUMBERS} --launch root --in all --out all --user 100 --invoke again=all,-7 \
             --save all=a.raw --save odd=b.raw"
        ),
        &[("a.raw", each(|x| x + 93)), ("b.raw", vec![36])],
    );
}

#[test]
fn an_invokable_makes_allocations_launches_kernels_and_speaks() {
    let folder = with_script(&format!(
        "{TWICE}void fourfold(rs_allocation cells) {{
             rs_allocation half_way = rsCreateAllocation_int(rsAllocationGetDimX(cells));
             rsForEach(twice, cells, half_way);
             rsForEach(twice, half_way, cells);
             int last = rsGetElementAt_int(half_way, 36);
             rsDebug(\"last\", last);
             rsSendToClient(9, &last, sizeof last);
         }}"
    ));
    let words = format!("s.rs --alloc all={NUMBERS} --invoke fourfold=all --save all=a.raw");
    assert_eq!(gives(&folder, &words, &[("a.raw", each(|x| 4 * x))]), "last 72\nmessage 9: 48 00 00 00\n");
}

#[test]
fn reductions_run_with_and_without_their_optional_parts() {
    let folder = with_script(
        "#pragma rs reduce(sum) accumulator(add)
         static void add(int *sum, int value) { *sum += value; }
         #pragma rs reduce(nearest) initializer(start) accumulator(look) combiner(keep) outconverter(place)
         static void start(int2 *best) { best->x = 1000; }
         static void keep(int2 *best, const int2 *other) { if (other->x < best->x) *best = *other; }
         static void look(int2 *best, int value, int x) { int2 own = {abs(value * value - 410), x}; keep(best, &own); }
         static void place(int *result, const int2 *best) { *result = best->y; }",
    );
    gives(
        &folder,
        &format!("s.rs --launch sum --in {NUMBERS} --out a.raw --launch nearest --in {NUMBERS} --out b.raw"),
        &[("a.raw", vec![666]), ("b.raw", vec![20])],
    );
}

#[test]
fn an_access_out_of_range_reads_zero_writes_nothing_or_is_reported() {
    let folder = with_script(
        "rs_allocation table;
         int *bound, few[2], after = 5;
         int RS_KERNEL look(int x) { return rsGetElementAt_int(table, 2 * x - 4) + 100 * bound[x * x * x]; }
         void RS_KERNEL spill(int in) { rsSetElementAt_int(table, -1, in + 36); bound[-in] = -2; few[in] = 9; }",
    );
    let start = format!("s.rs --set table={NUMBERS} --set bound={NUMBERS}");
    let inside = |index| if (0..COUNT).contains(&index) { index } else { 0 };
    gives(
        &folder,
        &format!(
            "{start} --launch look --out a.raw --launch spill --in {NUMBERS} --save table=b.raw --save bound=c.raw \
             --save after=d.raw"
        ),
        &[
            ("a.raw", each(|x| inside(2 * x - 4) + 100 * inside(x * x * x))),
            ("b.raw", each(|x| if x == 36 { -1 } else { x })),
            ("c.raw", each(|x| if x == 0 { -2 } else { x })),
            ("d.raw", vec![5]),
        ],
    );
    for device in DEVICES {
        let words =
            format!("run {start} --device {device} --bounds report --launch look --from 1 --size 1 --out out.raw");
        folder.fails(&words, &["s.rs:5:", "`look`, cell (1, 0, 0): a read is outside `table`"]);
    }
}

#[test]
fn calls_go_through_pointers_to_functions() {
    let folder = with_script(
        "static int negate(int a) { return -a; }
         static int square(int a) { return a * a; }
         static float other(float a) { return a; }
         static int (*const steps[])(int) = {negate, square, NULL};
         static int (*chosen)(int);
         static float (*unused)(float) = other;
         void choose(bool squares) { chosen = squares ? square : negate; }
         int RS_KERNEL apply(int in) { return steps[in % 3](in) + 10000 * chosen(in); }",
    );
    let step = |x: i32| [-x, x * x, 0][x as usize % 3];
    gives(
        &folder,
        &format!(
            "s.rs --invoke choose=true --launch apply --in {NUMBERS} --out a.raw \
             --invoke choose=false --launch apply --in {NUMBERS} --out b.raw"
        ),
        &[("a.raw", each(|x| step(x) + 10000 * x * x)), ("b.raw", each(|x| step(x) - 10000 * x))],
    );
}

#[test]
fn atomics_in_an_invokable_give_the_old_value_and_leave_the_new() {
    let folder = with_script(
        "int seen[9];
         uint32_t large = 3;
         void work(int cell) {
             seen[0] = rsAtomicInc(&cell), seen[1] = rsAtomicSub(&cell, 9), seen[2] = rsAtomicMax(&cell, 6);
             seen[3] = rsAtomicXor(&cell, 3), seen[4] = rsAtomicCas(&cell, 4, 70), seen[5] = rsAtomicCas(&cell, 5, 80);
             seen[6] = rsAtomicMin(&cell, -1), seen[7] = cell;
             rsAtomicMax(&large, 0xfffffff0u), seen[8] = large;
         }",
    );
    gives(&folder, "s.rs --invoke work=4 --save seen=a.raw", &[("a.raw", vec![4, 5, -4, 6, 5, 5, 80, -1, -16])]);
}

#[test]
fn a_members_name_is_cut_to_the_room_for_it() {
    let folder = with_script(
        "struct Pair { int left, right; } pair;
         int lengths[3];
         char text[4] = {1, 1, 1, 1};
         void ask(rs_element element) {
             lengths[0] = rsElementGetSubElementName(element, 1, text, 4);
             lengths[1] = rsElementGetSubElementName(element, 0, NULL, 4);
             lengths[2] = rsElementGetSubElementName(element, 2, text, 4);
         }",
    );
    let files = [("a.raw", vec![3, 0, 0]), ("b.raw", vec![i32::from_le_bytes(*b"rig\0")])];
    gives(&folder, "s.rs --invoke ask=Pair --save lengths=a.raw --save text=b.raw", &files);
}

#[test]
fn source_may_have_a_byte_order_mark_and_other_line_ends() {
    let folder = with_script("");
    let text = format!("\u{feff}{START}#include \"twice.rsh\"\n").replace('\n', "\r\n");
    folder.write("twice.rsh", format!("\u{feff}// \u{e9}\n{TWICE}").replace('\n', "\r\n"));
    folder.write("narrow.rscript", &text);
    folder.write("wide.fs", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    for name in ["narrow.rscript", "wide.fs"] {
        gives(&folder, &format!("{name} --in {NUMBERS} --out a.raw"), &[("a.raw", each(|x| 2 * x))]);
    }
    folder.write("s.rs", format!("{text}\r\nint a = b;\r\n"));
    folder.fails("run s.rs", &["s.rs:5:9", "`b`"]);
}

#[test]
fn an_old_script_finds_its_level() {
    let folder = with_script(
        "#include \"rs_graphics.rsh\"
         static float first(const float3 v) { v.x += 1; return v.x; }
         int RS_KERNEL limit(int in) { return clamp(first(in), 3.f, 9); }",
    );
    let words = format!("s.rs --in {NUMBERS} --out a.raw");
    gives(&folder, &words, &[("a.raw", each(|x| (x + 1).clamp(3, 9)))]);
    folder.fails(&format!("run {words} --build-options -DRS_VERSION=21"), &["s.rs:5:", "ambiguous"]);
}

#[test]
fn an_apps_32_bit_bitcode_runs() {
    let folder = with_script("");
    folder.write("old.ll", include_str!("data/arm-script.ll"));
    folder.succeeds("shims bin");
    folder.tool("bin/llvm-rs-as old.ll -o old.bc");
    let first = |x| x + if 3 * x < COUNT { 3 * x } else { 0 };
    gives(
        &folder,
        &format!(
            "old.bc --alloc all={NUMBERS} --invoke apply=all,{NUMBERS},3 --save all=a.raw \
             --set table=all --in {NUMBERS} --out b.raw"
        ),
        &[("a.raw", each(first)), ("b.raw", each(|x| x + if 3 * x < COUNT { first(3 * x) } else { 0 }))],
    );
    folder.fails(
        "run old.bc --invoke apply",
        &["(rs_script script, rs_allocation cells, rs_allocation table, int step)"],
    );
}

#[test]
fn a_script_of_variables_alone_becomes_a_library() {
    let folder = with_script("const int offset_x = 7;");
    let host = "#include \"s.h\"\nint main(void) { return *lanewise_s_variable_offset_x(lanewise_s_new()) != 7; }\n";
    folder.write("host.c", host);
    folder.succeeds("compile s.rs --target cpu -o libs.so --header s.h");
    folder
        .tool("clang-22 -std=c11 -pedantic -Wall -Wextra -Werror -pthread host.c -Wl,--no-as-needed ./libs.so -o host");
    folder.tool("./host");
}

#[test]
fn what_cannot_run_is_refused_with_its_place() {
    let launch = format!("{TWICE}rs_allocation a; void RS_KERNEL k(int in) {{ rsForEach(twice, a, a); }}");
    for (text, parts) in [
        (
            "#include \"rs_graphics.rsh\"\nrs_mesh mesh;",
            ["s.rs:4:1", "`rs_mesh`, which belongs to RenderScript's graphics API"],
        ),
        ("void draw() { rsgClearColor(0, 0, 0, 1); }", ["s.rs:3:15", "`rsgClearColor`, which belongs"]),
        ("int root() { return 20; }", ["s.rs:3:", "graphics API"]),
        (
            "static int f(int n) { return n ? f(n - 1) + 1 : 0; } void RS_KERNEL k(int in) { f(in); }",
            ["s.rs:3:", "recurs"],
        ),
        (
            "rs_allocation a; void RS_KERNEL k(int in) { rsSetElementAt_int(a, in, 0); }",
            ["s.rs:3", "`a`, which is not set"],
        ),
        ("void send(rs_allocation a) { rsAllocationIoSend(a); }", ["s.rs:3:30", "unsupported: `rsAllocationIoSend`"]),
        (&launch, ["s.rs:6:", "cannot launch a kernel"]),
    ] {
        with_script(text).fails(&format!("run s.rs --launch k --in {NUMBERS}"), &parts);
    }
}

#[test]
fn a_target_without_a_host_for_scripts_names_those_with_one() {
    let folder = with_script("int RS_KERNEL k(int in) { return in; }");
    for target in ["spirv", "amdgcn:gfx900"] {
        folder.fails(&format!("compile s.rs --target {target} -o out"), &["s.rs", "`cpu`, `vulkan` and `llvm`"]);
    }
}

#[test]
fn arrays_may_have_a_length_that_only_the_run_knows() {
    let folder = with_script(
        "int width, total;
         static int sum(const int *numbers, int count) { int all = 0; while (count--) all += *numbers++; return all; }
         int RS_KERNEL triangle(int in) {
             int rows[in + 1][width];
             for (int i = 0; i <= in; i++) for (int k = 0; k < width; k++) rows[i][k] = i;
             // Both ends are checked.
             rows[in + 1][0] = rows[0][-width] = 1000;
             return sum(rows[0], (in + 2) * width) + rows[0][-width];
         }
         void add(int count) {
             for (int round = 1; round <= 2; round++) {
                 int ones[count * round];
                 for (int i = 0; i < count * round; i++) ones[i] = 1;
                 total += sum(ones, sizeof ones / sizeof *ones);
             }
         }",
    );
    gives(
        &folder,
        &format!("s.rs --set width=2 --in {NUMBERS} --out a.raw --invoke add=5000 --save total=b.raw"),
        &[("a.raw", each(|x| x * (x + 1))), ("b.raw", vec![15000])],
    );
    for device in DEVICES {
        let run = format!("run s.rs --device {device}");
        folder.fails(&format!("{run} --set width=-1 --in int:1 --out out.raw"), &["s.rs:6", "limit of 16384 bytes"]);
        folder.fails(&format!("{run} --invoke add=300000"), &["s.rs:14", "limit of 1048576 bytes"]);
    }
    folder.fails("check s.rs --set width=1 --in int:1 --out out.raw", &["s.rs:9", "a write is out of bounds"]);
    folder.fails("compile s.rs --target vulkan -o out.spv", &["s.rs:6", "length is not a constant"]);
}

#[test]
fn the_library_is_androids_where_opencls_differs() {
    let folder = with_script(
        "int4 RS_KERNEL colour(uint32_t x) { return convert_int4(rsYuvToRGBA_float4(x ? 100 : 16, x ? 90 : 128, x ? 200 : 128) * 255.f + 0.5f); }
         int4 RS_KERNEL signs(uint32_t x) { int4 signs; lgamma((float4){x, -(float)x, x - 2.f, x - 0.5f}, &signs); return signs; }
         int4 RS_KERNEL others(uint32_t x) {
             float unknown = sign(nan(x));
             return (int4){round(powr(x - 2.f, 2.f)), powr((float)x, (float)x), unknown != unknown, sign(x - 3.f)};
         }",
    );
    gives(
        &folder,
        "s.rs --launch colour --size 2 --out a.raw --launch signs --size 1 --out b.raw --launch others --size 1 --out c.raw",
        &[
            ("a.raw", vec![16, 16, 16, 16, 215, 56, 23, 100]),
            ("b.raw", vec![1, -1, 1, -1]),
            ("c.raw", vec![4, 1, 1, -1]),
        ],
    );
}
