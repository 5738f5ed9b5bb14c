//! The memory model: which caches an access passes, and what fences and barriers wait for, write back and invalidate.
//!
//! The rules are those of LLVM's "User Guide for AMDGPU Backend", for groups that are not split between compute units
//! on CDNA, and that may spread over a work-group processor on RDNA.

use lanewise_gcn_isa::{Feature, Flags, Form, Inst, Op, Op::*, Operand, Waits};
use lanewise_kir::Scope;

use super::Selector;
use crate::Abi;
use crate::hardware::Hardware;
use crate::mir::{Arg, Node};

/// Names the barrier that all the waves of a group share.
const GROUP_BARRIER: i32 = -1;

fn flagged(op: Op, flags: Flags) -> Inst {
    let form = if matches!(op, global_inv | global_wb) { Form::Global } else { Form::Plain };
    Inst { flags, form, ..Inst::new(op) }
}

impl Selector<'_> {
    /// The flags that name a scope, on the generations that have such.
    fn scope_flags(&self, scope: Scope) -> Option<Flags> {
        let [group, device] = match self.isa {
            isa if isa.has(Feature::ScopeField) => [Flags::SCOPE_SE, Flags::SCOPE_DEV],
            isa if isa.has(Feature::ScopeFlags) => [Flags::GLC, Flags::SC1],
            _ => return None,
        };
        Some(match scope {
            Scope::Item | Scope::Subgroup => Flags::NONE,
            Scope::Group => group,
            Scope::Device => device,
            Scope::System => group | device,
        })
    }

    pub(super) fn streaming_flag(&self) -> Flags {
        if self.isa.has(Feature::ScopeField) { Flags::GLC } else { Flags::SLC }
    }

    /// For a load that must see what others in `scope` have written.
    pub(super) fn load_flags(&self, scope: Scope) -> Flags {
        self.scope_flags(scope).unwrap_or(Flags::GLC | Flags::DLC.when(self.isa.has(Hardware::DlcBypassesCache)))
    }

    pub(super) fn store_flags(&self, scope: Scope) -> Flags {
        self.scope_flags(scope).unwrap_or(Flags::NONE)
    }

    /// Without the flag that asks for the old value.
    pub(super) fn atomic_flags(&self, scope: Scope) -> Flags {
        if self.isa.has(Feature::ScopeFlags) {
            Flags::SC1.when(scope == Scope::System)
        } else {
            self.store_flags(scope)
        }
    }

    /// For loads and exports.
    pub(super) fn wait_for_all(&mut self) {
        let none = Waits::none(self.isa.generation);
        // Where exports are counted apart, there are none.
        let waits =
            if self.isa.has(Feature::SeparateWaits) { Waits { exp: none.exp, ..Waits::ALL } } else { Waits::ALL };
        waits.instructions(self.isa.generation).into_iter().for_each(|wait| self.effect(wait, &[], &[]));
    }

    fn wait_for_stores(&mut self) {
        if self.isa.has(Feature::SeparateWaits) {
            self.effect(Inst::new(s_wait_storecnt), &[], &[]);
        } else if self.isa.has(Hardware::StoreCounter) {
            self.effect(Inst::new(s_waitcnt_vscnt), &[], &[Arg::Fixed(Operand::new(Operand::NULL, 1))]);
        }
    }

    /// Waits for every access so far.
    pub(super) fn settle(&mut self) {
        if !std::mem::replace(&mut self.settled, true) {
            self.wait_for_all();
            if self.memory_changed {
                self.wait_for_stores();
            }
        }
    }

    pub(super) fn signal_barrier(&mut self) {
        self.settle();
        let barrier = self.scalar_node(s_barrier_signal, &[Arg::Const(GROUP_BARRIER as u32).into()]);
        self.effect(barrier.inst, &[], &barrier.src);
    }

    pub(super) fn await_barrier(&mut self) {
        self.effect(Inst::with_imm(s_barrier_wait, GROUP_BARRIER), &[], &[]);
    }

    pub(super) fn barrier(&mut self) {
        if self.has(s_barrier) {
            self.settle();
            self.effect(Inst::new(s_barrier), &[], &[]);
        } else {
            self.signal_barrier();
            self.await_barrier();
        }
    }

    fn write_back(&self, scope: Scope) -> Option<Inst> {
        let flags = self.store_flags(scope);
        match scope {
            Scope::Device | Scope::System if self.isa.has(Feature::ScopeFlags) => Some(flagged(buffer_wbl2, flags)),
            Scope::System if self.isa.has(Hardware::IncoherentL2) => Some(Inst::new(buffer_wbl2)),
            Scope::System if self.isa.has(Feature::ScopeField) => Some(flagged(global_wb, flags)),
            _ => None,
        }
    }

    fn invalidations(&self, scope: Scope) -> &'static [Op] {
        match scope {
            _ if self.isa.has(Feature::ScopeField) => &[global_inv],
            Scope::Group if self.isa.has(Hardware::TwoLevelVectorCache) => &[buffer_gl0_inv],
            _ if self.isa.has(Hardware::TwoLevelVectorCache) => &[buffer_gl1_inv, buffer_gl0_inv],
            Scope::Group => &[],
            _ if self.isa.has(Feature::ScopeFlags) => &[buffer_inv],
            Scope::System if self.isa.has(Hardware::IncoherentL2) => &[buffer_invl2, buffer_wbinvl1_vol],
            _ if self.job.target.abi == Abi::Hsa && self.isa.has(Feature::VolatileInvalidation) => {
                &[buffer_wbinvl1_vol]
            }
            _ => &[buffer_wbinvl1],
        }
    }

    pub(super) fn fence(&mut self, scope: Scope, releases: bool, acquires: bool) {
        if !(releases || acquires) || scope < Scope::Group {
            return self.push(Node::marker(&[], &[]));
        }
        match self.write_back(scope).filter(|_| releases) {
            Some(write_back) => {
                self.effect(write_back, &[], &[]);
                self.wait_for_all();
                self.wait_for_stores();
                self.settled = true;
            }
            None => self.settle(),
        }
        if acquires {
            let flags = self.store_flags(scope);
            self.invalidations(scope).iter().for_each(|&op| self.effect(flagged(op, flags), &[], &[]));
        }
    }
}
