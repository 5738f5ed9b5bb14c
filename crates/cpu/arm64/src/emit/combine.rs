//! Makes one instruction of two: a pair of neighbouring accesses, or an access and the step of its base.

use super::word::{Access, Word, resource};
use crate::inst::GENERAL;
use crate::isa::opcodes::*;
use crate::isa::{At, Offset, Size, Unit};

/// How far a partner is looked for.
const PAIR_REACH: usize = 24;
const STEP_REACH: usize = 512;

fn plain_offset(word: &Word) -> Option<(Access, i64)> {
    let access = word.access?;
    if let Offset::Plain(offset) = access.offset { Some((access, offset)) } else { None }
}

fn paired(a: &Word, b: &Word) -> Option<Word> {
    let pairs = [(LDR, LDP), (STR, STP), (LDR_VECTOR, LDP_VECTOR), (STR_VECTOR, STP_VECTOR)];
    let (_, opcode) = pairs.into_iter().find(|&(single, _)| a.opcode.is(single) && b.opcode.is(single))?;
    let mut both = [(plain_offset(a)?, a), (plain_offset(b)?, b)];
    both.sort_by_key(|((_, offset), _)| *offset);
    let [((access, offset), low), ((other, next), high)] = both;
    let size = access.size;
    let are_neighbours = access.base == other.base && size == other.size && next == offset + i64::from(size.bytes());
    if !are_neighbours || size < Size::S || (opcode.form.unit == Unit::Load && a.conflicts_with(b)) {
        return None;
    }
    let opcode =
        opcode.sized(size).register(At::D, low.opcode.number_at(At::D)).register(At::A, high.opcode.number_at(At::D));
    let word = Word { access: Some(access), ..Word::new(opcode, a.reads | b.reads, a.writes | b.writes) };
    word.addressed().map(|_| word)
}

/// A second load moves up to the first, and a first store down to the second.
pub fn pair_accesses(words: &mut Vec<Word>) {
    let mut kept: Vec<Word> = Vec::with_capacity(words.len());
    for word in words.drain(..) {
        let is_load = word.opcode.form.unit == Unit::Load;
        let partner = |index: usize| {
            let pair = paired(&kept[index], &word)?;
            let moved = if is_load { &word } else { &kept[index] };
            (!kept[index + 1..].iter().any(|between| between.conflicts_with(moved))).then_some((index, pair))
        };
        let nearby = kept.len().saturating_sub(PAIR_REACH)..kept.len();
        match word.access.and_then(|_| nearby.rev().find_map(partner)) {
            Some((index, pair)) if is_load => kept[index] = pair,
            Some((index, pair)) => {
                kept.remove(index);
                kept.push(pair);
            }
            None => kept.push(word),
        }
    }
    *words = kept;
}

/// The register that an instruction only adds a number to, and that number.
fn increment(word: &Word) -> Option<(u8, i64)> {
    let register = word.opcode.number_at(At::D);
    let field = word.opcode.bits & 0xfff << 10;
    let expected = ADD_IMMEDIATE.sized(Size::D).register(At::D, register).register(At::N, register).with(field);
    (word.opcode == expected && word.writes == resource(GENERAL, register)).then_some((register, (field >> 10).into()))
}

/// The changes to `earlier` with which one of them steps `base`: those after it then find the base further on.
fn stepped(earlier: &[Word], base: u8, step: i64) -> Option<Vec<(usize, Word)>> {
    let register = resource(GENERAL, base);
    let mut changes = Vec::new();
    let recent = earlier.iter().enumerate().rev().take(STEP_REACH);
    for (index, word) in recent.filter(|(_, word)| (word.reads | word.writes) & register != 0) {
        let (access, offset) = plain_offset(word).filter(|(access, _)| access.base == base && !word.opcode.is(PRFM))?;
        let with = |offset| {
            Some(Word { access: Some(Access { offset, ..access }), ..*word }).filter(|word| word.addressed().is_some())
        };
        if let Some(stepping) = with(Offset::StepAfter(step)).filter(|_| offset == 0) {
            changes.push((index, Word { writes: stepping.writes | register, ..stepping }));
            return Some(changes);
        }
        changes.push((index, with(Offset::Plain(offset - step))?));
    }
    None
}

pub fn step_bases(words: &mut Vec<Word>) {
    let mut kept: Vec<Word> = Vec::with_capacity(words.len());
    for word in words.drain(..) {
        match increment(&word).and_then(|(base, step)| stepped(&kept, base, step)) {
            Some(changes) => changes.into_iter().for_each(|(index, changed)| kept[index] = changed),
            None => kept.push(word),
        }
    }
    *words = kept;
}
