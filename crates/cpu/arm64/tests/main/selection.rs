//! The groups of operations that become one instruction.

use crate::{listing, names};

/// The instructions that make `%r` from the vectors `%a` and `%b` of one type, and `%sum` of lanes twice as wide.
fn instructions(ty: &str, wide: &str, body: &str) -> String {
    let text = listing(&format!(
        "%a: {ty} = load_lanes +volatile %in, 1:i1x{lanes}
        %b: {ty} = load_lanes +volatile %in, 1:i1x{lanes}
        %sum: {wide} = load_lanes +volatile %in, 1:i1x{half}
        {body}
        %bytes: i32x4 = reinterpret %r
        store_lanes %out, %bytes, 1:i1x4
        return",
        lanes = ty.split_once('x').unwrap().1,
        half = wide.split_once('x').unwrap().1,
    ));
    let is_overhead = |name: &&str| ["ldr", "str", "ldp", "stp", "ret", "movi", "orr"].contains(name);
    let body = text.split_once("ldr").unwrap().1;
    names(body).into_iter().skip(1).filter(|name| !is_overhead(name)).collect::<Vec<_>>().join(" ")
}

fn on_bytes(body: &str) -> String {
    instructions("i8x16", "i16x8", body)
}

#[test]
fn extensions_join_products_and_sums() {
    let extended = "%x: i16x8 = zext_high %a\n%y: i16x8 = zext_high %b\n";
    for (rest, expected) in [
        ("%r: i16x8 = mul %x, %y", "umull2"),
        ("%p: i16x8 = mul %x, %y\n%r: i16x8 = add %p, %sum", "umlal2"),
        ("%p: i16x8 = mul %x, -100:i16x8\n%r: i16x8 = add %sum, %p", "umlsl2"),
        ("%r: i16x8 = sub %x, %y", "usubl2"),
        ("%r: i16x8 = add %x, %sum", "uaddw2"),
        ("%r: i16x8 = shl %x, 3:i16x8", "ushll2"),
        ("%r: i16x8 = mul %x, 300:i16x8", "ushll2 mul"),
    ] {
        assert_eq!(on_bytes(&format!("{extended}{rest}")), expected, "{rest}");
    }
}

#[test]
fn shifts_join_narrowings() {
    let narrowed = |flags, shift, narrow| {
        on_bytes(&format!(
            "%raised: i16x8 = add {flags} %sum, 8:i16x8
            %x: i16x8 = {shift} %raised, 4:i16x8
            %r: i8x16 = {narrow} %x, %sum"
        ))
    };
    assert_eq!(narrowed("", "lshr", "narrow"), "rshrn xtn2");
    assert_eq!(narrowed("+nsw", "ashr", "narrow_signed_to_unsigned"), "sqrshrun sqxtun2");
    // The instruction's own sum would not wrap where this one does.
    assert_eq!(narrowed("", "ashr", "narrow_signed_to_unsigned"), "add sqshrun sqxtun2");
}

#[test]
fn a_register_that_is_added_to_itself_is_not_copied() {
    let text = listing(
        "%x: i16x8 = load_lanes %in, 1:i1x8
        %high: i16x8 = lshr %x, 8:i16x8
        %sum: i16x8 = add %x, %high
        store_lanes %out, %sum, 1:i1x8
        return",
    );
    assert!(names(&text).windows(3).any(|run| run == ["ldr", "usra", "str"]), "{text}");
}

#[test]
fn the_difference_of_the_extremes_is_absolute() {
    assert_eq!(on_bytes("%x: i8x16 = umax %a, %b\n%y: i8x16 = umin %a, %b\n%r: i8x16 = sub %x, %y"), "uabd");
}

#[test]
fn shuffles_take_a_table_only_where_no_pattern_fits() {
    for (lanes, expected) in [
        ("0, 8, 1, 9, 2, 10, 3, 11", "zip1"),
        ("1, 3, 5, 7, 9, 11, 13, 15", "uzp2"),
        ("3, 4, 5, 6, 7, 8, 9, 10", "ext"),
        ("3, 2, 1, 0, 7, 6, 5, 4", "rev64"),
        ("0, 1, 2, 15, 4, 5, 6, 7", "ins"),
        ("7, 0, 0, 2, 9, 9, 3, 1", "tbl tbx"),
    ] {
        assert_eq!(instructions("i16x8", "i32x4", &format!("%r: i16x8 = shuffle [{lanes}] %a, %b")), expected);
    }
}
