//! Where the constants of loops are made.

use lanewise_arm32::Arm32;
use lanewise_kir::{EntityRef, FuncId};
use lanewise_machine::{Callees, Generator};

#[test]
fn each_of_two_loops_in_a_row_has_its_constant_made_before_it() {
    let text = "kernel @k(%in: ptr.global, %out: ptr.global) {
    entry:
        jump first
    first:
        %a: i32x4 = load_lanes %in, 1:i1x4
        %b: i32x4 = xor %a, 305419896:i32x4
        store_lanes %out, %b, 1:i1x4
        %more: i32 = load 4 %in
        %again: i1 = icmp eq %more, 7:i32
        branch %again, first, second
    second:
        %c: i32x4 = load_lanes %out, 1:i1x4
        %d: i32x4 = add %c, 305419896:i32x4
        store_lanes %in, %d, 1:i1x4
        %left: i32 = load 4 %out
        %repeats: i1 = icmp eq %left, 9:i32
        branch %repeats, second, done
    done:
        return
    }";
    let func = lanewise_kir::parse(text).unwrap().functions[FuncId::new(0)].clone();
    let listing = Arm32.assembly(&Arm32.kernel(func, &Callees::new()).unwrap());
    let is_telling = |word: &&str| ["vdup.32", "veor", "vadd.i32", "beq"].contains(word) || word.ends_with(':');
    let order: Vec<&str> = listing
        .split_whitespace()
        .filter(is_telling)
        .map(|word| if word.ends_with(':') { "label" } else { word })
        .collect();
    assert_eq!(order, ["vdup.32", "label", "veor", "beq", "vdup.32", "label", "vadd.i32", "beq"], "{listing}");
}
