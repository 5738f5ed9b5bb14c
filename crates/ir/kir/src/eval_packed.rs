//! The meaning of the operations on packed vectors. A vector is its lanes' bits, zero-extended.

use crate::{Function, InstData, Op, Type, eval};

/// The lanes of a pure instruction's result from those of its arguments, or `None` if [`eval`] has no meaning either.
pub fn eval_packed(func: &Function, data: &InstData, args: &[Vec<u64>]) -> Option<Vec<u64>> {
    let to = func.ty(data.result());
    let count = usize::from(to.lanes);
    if let Op::Lanes(table) = data.op {
        return Some(func.tables[table].clone());
    }
    let from = func.ty(*data.args.first()?);
    let in_a_row = args.concat();
    let lane = |lane: usize| {
        let pair = || [args[0][lane], args[1][lane]];
        let all_if = |holds: bool| if holds { to.mask() } else { 0 };
        let signed_limit = to.sign_bit() as i64;
        let bits = match data.op {
            Op::Splat => args[0][0],
            Op::Shuffle(table) => in_a_row[func.tables[table][lane] as usize],
            Op::ZextLow | Op::Narrow => in_a_row[lane],
            Op::ZextHigh => in_a_row[count + lane],
            Op::SextLow => from.signed(in_a_row[lane]) as u64,
            Op::SextHigh => from.signed(in_a_row[count + lane]) as u64,
            Op::NarrowSigned => from.signed(in_a_row[lane]).clamp(-signed_limit, signed_limit - 1) as u64,
            Op::NarrowSignedToUnsigned => from.signed(in_a_row[lane]).clamp(0, to.mask() as i64) as u64,
            Op::NarrowUnsigned => in_a_row[lane].min(to.mask()),
            Op::UAvg => pair().into_iter().map(u128::from).sum::<u128>().div_ceil(2) as u64,
            Op::MaskEq => all_if(pair()[0] == pair()[1]),
            Op::MaskSgt => all_if(from.signed(pair()[0]) > from.signed(pair()[1])),
            Op::MaskUgt => all_if(pair()[0] > pair()[1]),
            Op::Blend => args[if args[0][lane] != 0 { 1 } else { 2 }][lane],
            Op::Reinterpret => lanes_of_bytes(to, &bytes_of_lanes(from, &args[0]))[lane],
            op => {
                let own = data.args.iter().zip(args).map(|(&arg, lanes)| (func.ty(arg).lane(), lanes[lane]));
                eval(op, to.lane(), &own.collect::<Vec<_>>())?
            }
        };
        Some(bits & to.mask())
    };
    (0..count).map(lane).collect()
}

/// Lanes as memory holds them.
pub fn bytes_of_lanes(ty: Type, lanes: &[u64]) -> Vec<u8> {
    lanes.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(ty.bytes() as usize)).collect()
}

pub fn lanes_of_bytes(ty: Type, bytes: &[u8]) -> Vec<u64> {
    let lane = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    bytes.chunks(ty.bytes() as usize).map(lane).collect()
}
