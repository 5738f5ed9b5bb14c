//! Which calls stay calls on the CPU. `tests/run/calls.cl` checks their results.

use lanewise_driver::{Abilities, BuildOptions, compile_for_cpu, kernels_for, optimized};
use lanewise_kernel::Kernel;
use lanewise_native::Processor;
use lanewise_runtime::on_large_stack;

use crate::host::load;

fn kernel(source: &str, options: &str) -> Kernel {
    let options = BuildOptions::parse(options).unwrap();
    on_large_stack(|| kernels_for(&[&load(source)], "", &options, Abilities::Calls)).unwrap().remove(0)
}

/// How many copies of `f` the kernel calls.
fn copies(f: &str, body: &str, options: &str) -> usize {
    let source = format!(
        "__attribute__((noinline)) void f(int *p, int *q, global int *g) {{ {f} }}
         kernel void k(global int *g) {{ int a[2] = {{g[0], g[1]}}, b[2] = {{3, 4}}; {body} g[0] = a[0] + b[0]; }}"
    );
    kernel(&source, options).module.functions.len() - 1
}

#[test]
fn noinline_is_honoured_where_a_call_is_possible() {
    let once = "f(a, b, g);";
    assert_eq!(copies("p[0] += q[1] + get_global_id(0);", "f(a, b, g); f(b, a, g + 1);", ""), 1);
    assert_eq!(copies("p[0] += q[0];", "f(a, b, g); f(a, a, g);", ""), 2);
    assert_eq!(copies("p[0] += q[1];", once, "-lanewise-bounds=report"), 1);
    assert_eq!(copies("g[p[0]] = g[q[1]];", once, ""), 1);

    assert_eq!(copies("g[p[0]] = g[q[1]];", once, "-lanewise-bounds=zero"), 0);
    for needs_kernel in ["p[q[0]] = 1;", "p[2] = 1;", "barrier(CLK_GLOBAL_MEM_FENCE);", "atomic_inc(g);"] {
        assert_eq!(copies(needs_kernel, once, ""), 0, "{needs_kernel}");
    }
}

#[test]
fn code_grows_with_the_source_where_inlining_would_double_it() {
    let code_bytes = |levels: usize| {
        let level = |n: usize| format!("uint f{}(uint x) {{ return f{n}(f{n}(x) * x + {n}); }}\n", n + 1);
        let functions: String = (0..levels).map(level).collect();
        let source = format!(
            "uint f0(uint x) {{ return rotate(x, 7u) ^ x * x; }}\n{functions}
             kernel void k(global uint *g) {{ g[get_global_id(0)] = f{levels}(g[get_global_id(0)]); }}"
        );
        let kernel = optimized(&kernel(&source, ""));
        (
            kernel.module.functions.len(),
            compile_for_cpu(&kernel, Processor::X86V3, &Default::default()).unwrap().bytes.len(),
        )
    };
    assert_eq!(code_bytes(4).0, 1, "a small kernel is inlined");
    let [shorter, longer] = [20, 40].map(|levels| code_bytes(levels).1);
    assert!(longer < 3 * shorter, "{shorter} and {longer}");
}
