//! The machine verifier's last part: each instruction's operands, and all that depends on its place in the code.

use lanewise_gcn_isa::{Isa, Op};

use crate::branches::{LONGEST_ADDRESS, Listing, address_sequence};
use crate::mir::{Part, Reference};

pub fn verify(listing: &Listing, isa: Isa) -> Result<(), String> {
    let offsets = listing.offsets(isa);
    let mut is_target = vec![false; offsets.len()];
    listing.lines.iter().filter_map(|line| line.target()).for_each(|label| is_target[listing.labels[label]] = true);
    for (index, line) in listing.lines.iter().enumerate() {
        let broken = |rule: &str| format!("{rule}: {}", line.inst.text(isa));
        line.inst.check(isa).map_err(broken)?;
        match line.reference {
            Reference::Block(label) => {
                let landing = offsets[index + 1] as i64 + i64::from(line.inst.imm);
                if landing != offsets[listing.labels[label as usize]] as i64 {
                    return Err(broken("a branch misses its label"));
                }
            }
            Reference::Symbol(symbol, Part::RelativeLow(_) | Part::RelativeHigh(_)) => {
                if address_around(listing, index, symbol, isa).is_none_or(|lines| is_target[lines][1..].contains(&true))
                {
                    return Err(broken("the sequence that starts with s_getpc_b64 is divided"));
                }
            }
            Reference::Address(_) | Reference::FrameSize => return Err(broken("a reference is unresolved")),
            Reference::None | Reference::Symbol(_, Part::Absolute) => {}
        }
    }
    Ok(())
}

/// The lines of the whole sequence that line `index` belongs to. The relocations count on its being unchanged.
fn address_around(listing: &Listing, index: usize, symbol: u32, isa: Isa) -> Option<std::ops::Range<usize>> {
    let start = (0..index).rev().take(LONGEST_ADDRESS).find(|&at| listing.lines[at].inst.op == Op::s_getpc_b64)?;
    let expected = address_sequence(listing.lines[start].inst, symbol, isa);
    let lines = start..start + expected.len();
    (lines.contains(&index) && listing.lines[start..].starts_with(&expected)).then_some(lines)
}

#[cfg(test)]
mod tests {
    use lanewise_gcn_isa::{Inst, Operand, Processor};

    use super::*;
    use crate::mir::Line;

    #[test]
    fn nothing_may_come_inside_an_address() {
        let isa = Processor::named("gfx900").unwrap().isa();
        let mut inst = Inst::new(Op::s_getpc_b64);
        inst.dst[0] = Operand::new(4, 2);
        let listing =
            || crate::branches::resolve(vec![vec![Line { inst, reference: Reference::Address(0) }]], isa).unwrap();
        for place in 0..=3 {
            let mut with_wait = listing();
            with_wait.lines.insert(place, Inst::new(Op::s_waitcnt).into());
            assert_eq!(verify(&with_wait, isa).is_err(), place == 1 || place == 2, "a wait at {place}");
        }
        for place in 0..3 {
            let mut with_branch = listing();
            let mut branch = Line::branch(Op::s_branch, 0);
            branch.inst.imm = [-6, -5, -3][place];
            with_branch.lines.push(branch);
            with_branch.labels[0] = place;
            assert_eq!(verify(&with_branch, isa).is_err(), place > 0, "a branch to {place}");
        }
    }
}
