//! The numbers that fit in instructions.

use smallvec::SmallVec;

use super::opcodes::{MOVK, MOVN, MOVZ};
use super::{Opcode, Size};

/// The field of an addition or a comparison: twelve bits, which may be shifted by twelve.
pub fn add_immediate(number: u64) -> Option<u32> {
    match number {
        0..0x1000 => Some((number as u32) << 10),
        _ if number & !0xff_f000 == 0 => Some(1 << 22 | (number as u32) >> 2),
        _ => None,
    }
}

/// The field of a logical operation: a rotated run of ones, repeated every 2 to 64 bits.
pub fn logical_immediate(bits: u64, size: Size) -> Option<u32> {
    let bits = if size == Size::D { bits } else { (bits & 0xffff_ffff) * 0x1_0000_0001 };
    if bits == 0 || bits == u64::MAX {
        return None;
    }
    let period = [2, 4, 8, 16, 32, 64].into_iter().find(|&period| bits.rotate_right(period) == bits)?;
    let run_start = (bits & !bits.rotate_left(1)).trailing_zeros();
    let ones = bits.rotate_right(run_start).trailing_ones();
    let length = (!(2 * period - 1) | (ones - 1)) & 63;
    let rotation = (period - run_start) % period;
    (ones * (64 / period) == bits.count_ones()).then_some(u32::from(period == 64) << 22 | rotation << 16 | length << 10)
}

/// The instructions that put a number in a register, 16 bits at a time.
pub fn move_wide(bits: u64) -> SmallVec<[Opcode; 4]> {
    let size = if bits >> 32 == 0 { Size::S } else { Size::D };
    let pieces = (0..size.bytes() / 2).map(|place| (place, (bits >> (16 * place)) as u16));
    let count = |filling: u16| pieces.clone().filter(|&(_, piece)| piece == filling).count();
    let (first, filling) = if count(u16::MAX) > count(0) { (MOVN, u16::MAX) } else { (MOVZ, 0) };
    let placed = |opcode: Opcode, place: u32, piece: u16| opcode.general(size).piece(place, piece);
    let mut needed = pieces.clone().filter(|&(_, piece)| piece != filling);
    let (place, piece) = needed.next().unwrap_or((0, filling));
    let rest = needed.map(|(place, piece)| placed(MOVK, place, piece));
    std::iter::once(placed(first, place, piece ^ filling)).chain(rest).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::isa::opcodes::AND_IMMEDIATE;
    use crate::isa::spell;

    #[test]
    fn every_rotated_run_is_a_logical_immediate() {
        for period in [2u32, 4, 8, 16, 32, 64] {
            for ones in 1..period {
                let repeated = (0..64).step_by(period as usize).fold(0u64, |all, at| all | ((1 << ones) - 1) << at);
                for bits in (0..period).map(|count| repeated.rotate_left(count)) {
                    let opcode = AND_IMMEDIATE.general(Size::D).with(logical_immediate(bits, Size::D).unwrap());
                    assert_eq!(spell(opcode.bits).unwrap(), format!("and x0, x0, #{bits:#x}"));
                }
            }
        }
        for bits in [0, 5, 0x1234, 0xffff_ffff] {
            assert_eq!(logical_immediate(bits, Size::S), None);
        }
    }

    #[test]
    fn a_number_takes_an_instruction_for_each_piece_that_differs() {
        let text = |bits: i64| move_wide(bits as u64).iter().flat_map(|opcode| spell(opcode.bits)).collect::<Vec<_>>();
        assert_eq!(text(0), ["movz w0, #0x0"]);
        assert_eq!(text(-2), ["movn x0, #0x1"]);
        assert_eq!(text(0x5_0000_0007), ["movz x0, #0x7", "movk x0, #0x5, lsl #32"]);
    }
}
