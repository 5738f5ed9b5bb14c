//! Finds out whether lavapipe has cut a loop short.
//!
//! All the loops that one vector of work-items runs there share a budget of rounds. Once it is spent, every loop ends
//! after its first round. So one loop of four rounds, at the end of the shader, speaks for all that came before.

use lanewise_kir::Type;
use spirv::{Op as Spv, StorageClass};

use crate::writer::{Id, Writer};

/// The buffer's first word is the number of rounds, which the driver must not see in advance. The shader sets the second.
const ROUNDS: u32 = 0;
const VERDICT: u32 = 1;

/// A storage buffer of the shader's own.
#[derive(Clone, Copy, Debug)]
pub struct LoopWatch {
    variable: Id,
}

impl LoopWatch {
    /// What the host binds.
    pub const INITIAL_BYTES: [u8; 8] = [4, 0, 0, 0, 0, 0, 0, 0];

    /// From the buffer's bytes after a launch.
    pub fn saw_a_cut(bytes: &[u8]) -> bool {
        bytes != LoopWatch::INITIAL_BYTES
    }

    pub(crate) fn new(w: &mut Writer, binding: u32) -> LoopWatch {
        let uint = w.uint_type();
        LoopWatch { variable: w.array_buffer(StorageClass::StorageBuffer, uint, 4, binding) }
    }

    fn word(self, w: &mut Writer, index: u32) -> Id {
        let uint = w.uint_type();
        let pointer = w.pointer_type(StorageClass::StorageBuffer, uint);
        let chain = [self.variable, w.uint(0), w.uint(index)];
        w.compute(Spv::AccessChain, pointer, &chain)
    }

    fn rounds(self, w: &mut Writer) -> Id {
        let pointer = self.word(w, ROUNDS);
        let uint = w.uint_type();
        w.compute(Spv::Load, uint, &[pointer])
    }

    /// For a loop without an exit, after which the driver would drop the check as unreachable.
    pub(crate) fn opaque_true(self, w: &mut Writer) -> Id {
        let operands = [self.rounds(w), w.uint(0)];
        let boolean = w.exact_type(Type::I1);
        w.compute(Spv::INotEqual, boolean, &operands)
    }

    /// Ends the block `current`, and leaves another one open.
    pub(crate) fn check(self, w: &mut Writer, current: Id) {
        let [uint, boolean] = [Type::I32, Type::I1].map(|ty| w.exact_type(ty));
        let [one, three, expected] = [1, 3, 81].map(|number| w.uint(number));
        let [round, after, cut, end] = [(); 4].map(|()| w.id());
        let [next_count, next_power] = [(); 2].map(|()| w.id());
        let rounds = self.rounds(w);
        w.code.add(Spv::Branch, &[round]);

        // The count would not do as evidence: an optimiser can tell its last value from the exit's condition.
        w.code.add(Spv::Label, &[round]);
        let count = w.compute(Spv::Phi, uint, &[rounds, current, next_count, round]);
        let power = w.compute(Spv::Phi, uint, &[one, current, next_power, round]);
        w.code.add(Spv::ISub, &[uint, next_count, count, one]);
        w.code.add(Spv::IMul, &[uint, next_power, power, three]);
        let goes_on = w.compute(Spv::UGreaterThan, boolean, &[count, one]);
        w.code.add(Spv::LoopMerge, &[after, round, 0]);
        w.code.add(Spv::BranchConditional, &[goes_on, round, after]);

        w.code.add(Spv::Label, &[after]);
        let was_cut = w.compute(Spv::INotEqual, boolean, &[next_power, expected]);
        w.code.add(Spv::SelectionMerge, &[end, 0]);
        w.code.add(Spv::BranchConditional, &[was_cut, cut, end]);

        w.code.add(Spv::Label, &[cut]);
        let verdict = self.word(w, VERDICT);
        w.code.add(Spv::Store, &[verdict, one]);
        w.code.add(Spv::Branch, &[end]);
        w.code.add(Spv::Label, &[end]);
    }
}
