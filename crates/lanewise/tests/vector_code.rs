//! Each of the vectoriser's steps takes effect on the plainest kernel of its kind. The random tester checks the results.

use crate::support::Folder;

/// The wide code of a launch on SSE4.2, which every x86 machine runs, by its blocks.
fn blocks_of(source: &str, arguments: &str) -> Vec<String> {
    let settings = "LANEWISE_CPU=x86-64-v2 LANEWISE_TRACE=print=thread";
    let trace = Folder::with(&[("k.cl", source)]).lanewise(&format!("{settings} run k.cl {arguments}")).errors;
    let wide = &trace[trace.rfind("func @k(").unwrap_or_else(|| panic!("{trace}"))..];
    wide.split("\nb").map(str::to_owned).collect()
}

/// Whether a block that has all these words leads straight back to itself.
fn has_tight_loop(blocks: &[String], words: &[&str]) -> bool {
    blocks.iter().any(|block| {
        let number: String = block.chars().take_while(char::is_ascii_digit).collect();
        let last_line = block.lines().last().unwrap_or_default();
        last_line.contains(&format!(" b{number}(")) && words.iter().all(|word| block.contains(word))
    })
}

fn inspected(source: &str) -> String {
    Folder::with(&[("k.cl", source)]).succeeds("inspect k.cl")
}

#[test]
fn promoted_arithmetic_stays_in_bytes() {
    let source = "kernel void k(global uchar *out, global const uchar *a, global const uchar *b) {
        int i = get_global_id(0);
        out[i] = min(a[i] + b[i], 255);
    }";
    let blocks = blocks_of(source, "--set out=uchar:999 --set a=uchar:999 --set b=uchar:999");
    assert!(has_tight_loop(&blocks, &["i8x16 = uadd_sat", "store_lanes"]), "{blocks:#?}");
}

#[test]
fn checks_and_edges_are_tested_before_the_loop() {
    let source = "kernel void k(global float *out, global const float *in, int last) {
        int i = get_global_id(0);
        out[i] = i == 0 ? 0 : in[i - 1] + in[min(i + 1, last)];
    }";
    for mode in ["zero", "report"] {
        let blocks =
            blocks_of(source, &format!("--bounds {mode} --set out=float:999 --set in=float:999 --set last=998"));
        assert!(has_tight_loop(&blocks, &["load_lanes", "fadd", "store_lanes"]), "{blocks:#?}");
    }
}

#[test]
fn a_tile_that_only_passes_data_on_is_left_out() {
    let with_value = |value: &str| {
        let source = format!(
            "kernel void k(global int *out, global int *in) {{
                local int tile[65];
                int own = get_local_id(0), first = get_group_id(0) * 64;
                for (int i = own; i < 65; i += 64)
                    tile[i] = {value};
                barrier(CLK_LOCAL_MEM_FENCE);
                out[first + own] = tile[own] + tile[own + 1];
            }}"
        );
        blocks_of(&source, "--bounds off --group 64 --set out=int:128 --set in=int:129").concat()
    };
    assert!(!with_value("in[first + i]").contains("ptr.local"));
    assert!(with_value("atomic_inc(in + first + i)").contains("ptr.local"));
}

#[test]
fn a_loop_along_a_row_gets_lanes_unless_its_order_matters() {
    let with_type = |ty: &str| {
        inspected(&format!(
            "kernel void k(global {ty} *out, global const {ty} *in, int length) {{
                {ty} sum = 0;
                for (int i = 0; i < length; i++)
                    sum += in[get_global_id(0) * length + i];
                out[get_global_id(0)] = sum;
            }}"
        ))
    };
    assert!(with_type("int").contains("lanes are rounds of its loop"));
    assert!(!with_type("float").contains("lanes are rounds of its loop"));
}

#[test]
fn threads_can_share_few_work_items_whose_own_loops_have_the_lanes() {
    let report = inspected(
        "kernel void k(global float *out, global const float *in, int share) {
            for (int i = get_global_id(0) * share, end = i + share; i < end; i++)
                out[i] = 2 * in[i] + 1;
        }",
    );
    assert_eq!(report.matches("lanes are rounds of its loop").count(), 5, "{report}");
    assert_eq!(report.matches("gangs of 1 along").count(), 5, "{report}");
}

#[test]
fn a_loop_that_lanes_leave_apart_gets_gangs_whose_masks_fit() {
    let report = inspected(
        "kernel void k(global int *out) {
            int rounds = 0;
            for (float x = get_global_id(0); x > 1; x = x * 0.75f - 1)
                rounds++;
            out[get_global_id(0)] = rounds;
        }",
    );
    assert!(!report.contains("one work-item at a time"), "{report}");
    assert!(report.contains("x86-64-v4: gangs of 32 "), "{report}");
}

#[test]
fn a_pointer_keeps_its_shape_across_barriers() {
    let report = inspected(
        "kernel void k(global uchar *out, int pitch, int rounds) {
            local uchar tile[64];
            int own = get_local_id(0);
            global uchar *place = out + (int)get_global_id(0);
            for (int i = 0; i < rounds; i++, place += pitch) {
                tile[own] = *place;
                barrier(CLK_LOCAL_MEM_FENCE);
                *place = tile[63 - own];
                barrier(CLK_LOCAL_MEM_FENCE);
            }
        }",
    );
    assert!(!report.contains("gather") && !report.contains("lane by lane"), "{report}");
}
