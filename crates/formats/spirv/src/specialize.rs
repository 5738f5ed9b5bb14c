//! Gives a specialisation constant another value.

use spirv::{Decoration, Op};

use crate::Binary;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misfit {
    UnknownId,
    Size,
}

/// `value` is little-endian, and a truth takes one byte. After an error, `words` are as they were.
pub fn specialize(words: &mut [u32], spec_id: u32, value: &[u8]) -> Result<(), Misfit> {
    let binary = Binary::parse(words).or(Err(Misfit::UnknownId))?;
    let decorations = binary.instructions.iter().filter(|instruction| instruction.opcode == Op::Decorate);
    let constants = decorations.filter_map(|decoration| match *decoration.operands {
        [target, kind, id] if kind == Decoration::SpecId as u32 && id == spec_id => binary.definition(target),
        _ => None,
    });
    let mut changes = Vec::new();
    for constant in constants {
        let start = constant.offset as usize;
        let bits = binary.definition(constant.result_type).and_then(|ty| ty.operands.first().copied());
        match (constant.opcode, value) {
            (Op::SpecConstantTrue | Op::SpecConstantFalse, &[truth]) => {
                let opcode = if truth == 0 { Op::SpecConstantFalse } else { Op::SpecConstantTrue };
                changes.push((start, words[start] & !0xffff | opcode as u32));
            }
            (Op::SpecConstant, _) if bits.is_some_and(|bits| bits as usize == 8 * value.len()) => {
                let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
                changes.extend((start + 3..).zip(value.chunks(4).map(word)).take(constant.operands.len()));
            }
            _ => return Err(Misfit::Size),
        }
    }
    if changes.is_empty() {
        return Err(Misfit::UnknownId);
    }
    changes.into_iter().for_each(|(index, word)| words[index] = word);
    Ok(())
}
