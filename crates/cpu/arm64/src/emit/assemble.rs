//! Lays out the words and then the constants. A branch or a literal that does not reach takes a longer form.

use lanewise_base::{Diagnostic, Result};
use lanewise_machine::Relocation;
use smallvec::{SmallVec, smallvec};

use super::word::{Link, Word};
use crate::VECTOR_BYTES;
use crate::isa::opcodes::*;
use crate::isa::{At, Extend, Field, Opcode, Size, Unit};
use crate::registers::{SCRATCH, ZERO};

const WORD_BYTES: usize = 4;

const R_AARCH64_CALL26: u32 = 283;
const R_AARCH64_ADR_GOT_PAGE: u32 = 311;
const R_AARCH64_LD64_GOT_LO12_NC: u32 = 312;

#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Near,
    Far,
}

struct Placed {
    opcode: Opcode,
    link: Link,
    reach: Reach,
}

pub struct Assembler {
    placed: Vec<Placed>,
    /// The index of each block's first word.
    starts: Vec<usize>,
}

/// Erratum 835769: on early Cortex-A53s, a 64-bit multiply-accumulate just after an access may give a wrong result.
fn meets_erratum(before: Opcode, opcode: Opcode) -> bool {
    let is_access = matches!(before.form.unit, Unit::Load | Unit::Store) || before.form.has(Field::Base);
    let accumulates = (opcode.is(MADD) || opcode.is(MSUB)) && opcode.number_at(At::A) != ZERO;
    is_access && accumulates && opcode == opcode.general(Size::D)
}

impl Placed {
    fn length(&self) -> usize {
        self.encode(0).map_or(1, |words| words.len())
    }

    /// `distance` counts words from its first to what it is linked to. None if it does not reach.
    fn encode(&self, distance: i64) -> Option<SmallVec<[Opcode; 1]>> {
        let opcode = self.opcode;
        Some(match (self.link, self.reach) {
            (Link::None | Link::Symbol(_), _) => smallvec![opcode],
            (_, Reach::Near) => smallvec![opcode.reaching(distance)?],
            (Link::Block(_), Reach::Far) if opcode.is(B) => return None,
            (Link::Block(_), Reach::Far) => smallvec![opcode.opposite_branch().reaching(2)?, B.reaching(distance - 1)?],
            (Link::Pool(_), Reach::Far) => {
                let bytes = u32::try_from(distance * WORD_BYTES as i64).ok()?;
                let [here, offset] = SCRATCH;
                let load = LDR_VECTOR.sized(Size::Q).register(At::D, opcode.number_at(At::D)).register(At::N, here);
                smallvec![
                    ADR.register(At::D, here),
                    MOVZ.register(At::D, offset).piece(0, bytes as u16),
                    MOVK.register(At::D, offset).piece(1, (bytes >> 16) as u16),
                    load.indexed(offset, Extend::None, 0),
                ]
            }
        })
    }
}

impl Assembler {
    pub fn new(block_count: usize) -> Assembler {
        Assembler { placed: Vec::new(), starts: vec![0; block_count] }
    }

    pub fn begin_block(&mut self, block: usize) {
        self.starts[block] = self.placed.len();
    }

    pub fn extend(&mut self, words: Vec<Word>) {
        for word in words {
            let opcode = word.addressed().expect("its address was made to fit");
            if self.placed.last().is_some_and(|last| meets_erratum(last.opcode, opcode)) {
                self.placed.push(Placed { opcode: NOP, link: Link::None, reach: Reach::Near });
            }
            self.placed.push(Placed { opcode, link: word.link, reach: Reach::Near });
        }
    }

    /// Gives the bytes, and where the instructions end in them.
    pub fn finish(mut self, pool: &[u8]) -> Result<(Vec<u8>, usize, Vec<Relocation>)> {
        loop {
            let mut positions = vec![0];
            self.placed.iter().for_each(|placed| positions.push(positions[positions.len() - 1] + placed.length()));
            let text_bytes = WORD_BYTES * positions[self.placed.len()];
            let pool_start = text_bytes.next_multiple_of(VECTOR_BYTES);
            let mut bytes = Vec::with_capacity(pool_start + pool.len());
            let mut relocations = Vec::new();
            for (placed, &position) in self.placed.iter_mut().zip(&positions) {
                let target = match placed.link {
                    Link::Block(block) => positions[self.starts[block]],
                    Link::Pool(offset) => (pool_start + offset as usize) / WORD_BYTES,
                    Link::None | Link::Symbol(_) => position,
                };
                match placed.encode(target as i64 - position as i64) {
                    Some(words) => bytes.extend(words.iter().flat_map(|word| word.bits.to_le_bytes())),
                    None if placed.reach == Reach::Near => placed.reach = Reach::Far,
                    None => return Err(Diagnostic::limit("a function has over 128 MiB of code")),
                }
                if let Link::Symbol(target) = placed.link {
                    let offset = (WORD_BYTES * position) as u64;
                    relocations.push(Relocation { offset, kind: relocation_kind(placed.opcode), target, addend: 0 });
                }
            }
            if bytes.len() == text_bytes {
                bytes.resize(pool_start, 0);
                bytes.extend(pool);
                return Ok((bytes, text_bytes, relocations));
            }
        }
    }
}

fn relocation_kind(opcode: Opcode) -> u32 {
    match () {
        () if opcode.is(BL) => R_AARCH64_CALL26,
        () if opcode.is(ADRP) => R_AARCH64_ADR_GOT_PAGE,
        () => R_AARCH64_LD64_GOT_LO12_NC,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::isa::{Condition, spell};

    /// The text of `first`, which names something after `gap` words.
    fn before_gap(first: Opcode, link: Link, gap: usize) -> Vec<String> {
        let mut assembler = Assembler::new(1);
        assembler.extend(vec![Word { link, ..Word::pinned(first) }]);
        assembler.extend(vec![Word::pinned(NOP); gap]);
        assembler.begin_block(0);
        let (bytes, ..) = assembler.finish(&[0; 32]).unwrap();
        let words = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
        words.take_while(|&word| word != NOP.bits).flat_map(spell).collect()
    }

    #[test]
    fn what_is_out_of_reach_takes_a_longer_form() {
        assert_eq!(before_gap(TBZ, Link::Block(0), 8190), ["tbz w0, #0, #32764"]);
        assert_eq!(before_gap(TBZ, Link::Block(0), 8191), ["tbnz w0, #0, #8", "b #32768"]);
        assert_eq!(before_gap(B_IF.condition(Condition::LT), Link::Block(0), 1 << 18), ["b.ge #8", "b #1048580"]);
        assert_eq!(
            before_gap(LDR_LITERAL, Link::Pool(16), 1 << 18),
            ["adr x16, #0", "movz w17, #0x20", "movk w17, #0x10, lsl #16", "ldr q0, [x16, x17]"]
        );
    }
}
