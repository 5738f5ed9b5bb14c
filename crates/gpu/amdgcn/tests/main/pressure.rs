//! Kernels that are too large for the registers, or for a branch.

use std::fmt::Write;

use lanewise_gcn_sim::CodeObject;
use lanewise_kir::parse;

use crate::{PROCESSORS, compile_kir, interpret, random_bytes, simulate};

fn agrees(text: &str, input_bytes: usize, accept: impl Fn(&[u8])) {
    let module = parse(text).unwrap();
    let input = random_bytes(input_bytes);
    let expected = interpret(&module, 80, 80, &input);
    for processor in PROCESSORS {
        let code = compile_kir(&module, processor);
        assert!(simulate(&code, "k", 80, 80, &input).expect(processor) == expected, "wrong results on {processor}");
        accept(&code);
    }
}

/// `count` values pass round a loop that lanes leave at different times, each taking the place of its neighbour.
fn rotating(count: usize, index: &str) -> String {
    let mut text = format!(
        "kernel @k(%0: ptr.global, %1: ptr.global) {{\nb0:\n%2: i64 = global_id 0\n%3: i64 = {index} 0\n%4: i64 = shl %3, 2:i64\n\
         %5: ptr.global = ptradd %1, %4\n%6: i32 = trunc %2\n%7: i32 = and %6, 3:i32\n"
    );
    let list =
        |first: usize, ty: &str| (0..count).map(|x| format!("%{}{ty}", first + x)).collect::<Vec<_>>().join(", ");
    writeln!(
        text,
        "{} = load 4 %5\njump b1(0:i32, {})\nb1(%8: i32, {}):",
        list(1000, ": i32"),
        list(1000, ""),
        list(2000, ": i32")
    )
    .unwrap();
    (0..count).for_each(|x| {
        writeln!(text, "%{}: i32 = sub %{}, %{}", 3000 + x, 2000 + (x + 1) % count, 2000 + (x + 7) % count).unwrap()
    });
    let next = list(3000, "");
    let bytes = 4 * count;
    writeln!(text, "%9: i32 = add %8, 1:i32\n%10: i1 = icmp ult %8, %7\nbranch %10, b1(%9, {next}), b2\nb2:").unwrap();
    text + &format!(
        "%11: i64 = mul %2, {bytes}:i64\n%12: ptr.global = ptradd %0, %11\nstore 4 %12, {next}\nreturn\n}}\n"
    )
}

/// The number that follows a key in the MessagePack metadata is not zero.
fn has_nonzero(code: &[u8], key: &str) -> bool {
    code.windows(key.len() + 1).any(|window| window.starts_with(key.as_bytes()) && window[key.len()] != 0)
}

#[test]
fn vgprs_spill_to_scratch() {
    agrees(&rotating(200, "global_id"), 80 * 800, |code| assert!(has_nonzero(code, ".vgpr_spill_count")));
}

#[test]
fn sgprs_spill_to_lanes() {
    agrees(&rotating(110, "group_id"), 80 * 440, |code| assert!(has_nonzero(code, ".sgpr_spill_count")));
}

#[test]
fn branches_reach_across_a_long_loop() {
    let mut text = String::from(
        "kernel @k(%0: ptr.global, %1: ptr.global) {\nb0:\n%2: i64 = global_id 0\n%3: i32 = trunc %2\n%4: i1 = icmp ult %3, 7:i32\n\
         branch %4, b1(%3, %3), b2(%3)\nb1(%5: i32, %100: i32):\n",
    );
    // Each rotation and sum takes four dwords.
    for x in (100..18100).step_by(2) {
        writeln!(text, "%{}: i32 = rotl %{x}, 5:i32\n%{}: i32 = add %{}, {}:i32", x + 1, x + 2, x + 1, x * 1001)
            .unwrap();
    }
    text += "%6: i32 = add %5, 5:i32\n%7: i1 = icmp ult %6, %3\n%11: i1 = icmp eq %5, 2:i32\n%12: i1 = or %7, %11\n\
             branch %12, b1(%6, %18100), b2(%18100)\nb2(%8: i32):\n%9: i64 = shl %2, 2:i64\n%10: ptr.global = ptradd %0, %9\nstore 4 %10, %8\nreturn\n}\n";
    agrees(&text, 320, |code| assert!(code.len() > 4 << 15 && CodeObject::load(code).is_ok()));
}

/// Each level keeps its mask and a value while all the deeper levels run, inside a loop.
#[test]
fn values_live_across_a_deep_nest() {
    const DEPTH: usize = 70;
    let mut text = String::from(
        "kernel @k(%0: ptr.global, %1: ptr.global) {\nb0:\n%2: i64 = global_id 0\n%3: i32 = trunc %2\n%4: i64 = shl %2, 2:i64\n\
         %5: ptr.global = ptradd %0, %4\njump b1(0:i32, %3)\nb1(%6: i32, %100: i32):\njump b100\n",
    );
    for level in 100..100 + DEPTH {
        let next = level + 1;
        let condition = level + 100;
        let join = level + 100;
        let joined = level + 200;
        let result = level + 300;
        let leave = if level == 100 { format!("b2(%{result})") } else { format!("b{}(%{result})", join - 1) };
        writeln!(
            text,
            "b{level}:\n%{next}: i32 = mul %{level}, 77:i32\nstore 4 %5, %{next}\n%{condition}: i1 = icmp ult {}:i32, %3\n\
             branch %{condition}, b{next}, b{join}(%{next})\nb{join}(%{joined}: i32):\n%{result}: i32 = xor %{joined}, %{level}\njump {leave}",
            level - 100
        )
        .unwrap();
    }
    writeln!(text, "b{}:\njump b{}(%3)", 100 + DEPTH, 199 + DEPTH).unwrap();
    text += "b2(%7: i32):\nstore 4 %5, %7\n%8: i32 = add %6, 1:i32\n%9: i32 = and %3, 3:i32\n%10: i1 = icmp ult %8, %9\n\
             branch %10, b1(%8, %7), b3\nb3:\nreturn\n}\n";
    agrees(&text, 320, |code| assert!(has_nonzero(code, ".vgpr_count")));
}
