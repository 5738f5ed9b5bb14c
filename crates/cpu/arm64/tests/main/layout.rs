//! Registers, loops, and code that is larger than a field reaches.

use std::fmt::Write;

use crate::{listing, names};

/// Loads `count` values of a type, and stores them all after the last load.
fn holding(ty: &str, count: usize) -> String {
    let mut body = String::new();
    for index in 0..count {
        _ = writeln!(body, "%v{index}: {ty} = load 8 +volatile %in");
    }
    for index in 0..count {
        _ = writeln!(body, "store 8 +volatile %out, %v{index}");
    }
    body + "return"
}

#[test]
fn the_platforms_register_is_left_alone() {
    let text = listing(&holding("i64", 40));
    assert!(text.contains("ldr x27") && !text.contains("x18"), "{text}");
}

#[test]
fn no_long_multiply_accumulate_follows_an_access() {
    let text = listing(
        "%x: i64 = load 8 %in
        %product: i64 = mul %x, %x
        %sum: i64 = add %product, %n
        store 8 %out, %sum
        return",
    );
    assert!(names(&text).windows(3).any(|run| run == ["ldr", "nop", "madd"]), "{text}");
}

#[test]
fn a_loop_keeps_its_constants_and_steps_its_pointers() {
    let text = listing(
        "jump loop(0:i64)
        loop(%x: i64):
        %offset: i64 = shl %x, 2:i64
        %from: ptr.global = ptradd %in, %offset
        %r: i8x16, %g: i8x16, %b: i8x16, %a: i8x16 = load_planes %from
        %brighter: i8x16 = uadd_sat %g, 9:i8x16
        %to: ptr.global = ptradd %out, %offset
        store_planes %to, %r, %brighter, %b, %a
        %next: i64 = add %x, 16:i64
        %more: i1 = icmp ult %next, %n
        branch %more, loop(%next), done
        done:
        return",
    );
    let mut names = names(text.split_once(":\n").unwrap().1.split_once("b.").unwrap().0);
    names.sort();
    assert_eq!(names, ["cmp", "ld4", "st4", "uqadd"], "{text}");
}
