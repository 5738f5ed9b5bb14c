//! Joins the stores of neighbouring bytes or halves that fill one register.

use lanewise_base::Result;
use lanewise_kir::{Block, InstData, KnownBits, Op};
use lanewise_machine::Select;
use lanewise_opt::split_offset;
use regalloc2::{Operand, VReg};

use super::Selector;
use crate::inst::Inst;
use crate::opcodes::*;

impl Selector<'_> {
    /// Selects a block's instructions. A narrow store waits, behind pure operations only, for those that it may join.
    pub(super) fn body_with_joined_stores(&mut self, block: Block) -> Result<()> {
        let func = self.func;
        let mut waiting = Vec::<&InstData>::new();
        for data in func.blocks[block].insts.iter().map(|&inst| &func.insts[inst]) {
            let size = self.narrow_size(data);
            if !data.op.is_pure() && !waiting.last().is_some_and(|last| self.follows(last, data)) {
                waiting.drain(..).try_for_each(|store| self.select_one(store))?;
            }
            let Some(size) = size else {
                self.select_one(data)?;
                continue;
            };
            waiting.push(data);
            if waiting.len() * size == 4 {
                self.store_packed(&std::mem::take(&mut waiting), size);
            }
        }
        waiting.into_iter().try_for_each(|store| self.select_one(store))
    }

    /// The bytes of a lane, if this stores every lane and they are narrow.
    fn narrow_size(&self, data: &InstData) -> Option<usize> {
        let (Op::StoreLanes, &[_, value, mask]) = (data.op, &data.args[..]) else { return None };
        let ty = self.func.ty(value);
        (ty.bytes() < 4 && !self.is_packed(ty) && self.func.as_const(mask) == Some(1)).then_some(ty.bytes() as usize)
    }

    fn follows(&self, last: &InstData, next: &InstData) -> bool {
        self.narrow_size(next).filter(|&size| self.narrow_size(last) == Some(size)).is_some_and(|size| {
            let (base, offset) = split_offset(self.func, last.args[0]);
            split_offset(self.func, next.args[0])
                == (base, offset.wrapping_add(size as i64 * i64::from(self.isa.lanes())))
        })
    }

    fn store_packed(&mut self, stores: &[&InstData], size: usize) {
        // Packing saturates, so the bits above each value must be clear.
        let clean = |store: &&InstData| {
            let value = store.args[1];
            let ty = self.func.ty(store.args[1]);
            let register = self.register(value);
            let fits = |[wide]: [_; 1]| KnownBits::of(self.func, wide).max(self.func.ty(wide)) <= ty.mask();
            if self.func.made_by(value, Op::Trunc).is_some_and(fits) {
                return register;
            }
            let kept = self.repeated_source(ty.mask(), 4);
            self.binary(VPAND, register, kept)
        };
        let words: Vec<VReg> = stores.iter().map(clean).collect();
        let halves: Vec<VReg> = words.chunks(2).map(|pair| self.binary(VPACKUSDW, pair[0], pair[1])).collect();
        let packed = if size == 1 { self.binary(VPACKUSWB, halves[0], halves[1]) } else { halves[0] };
        let ordered = self.in_order(packed, stores.len());
        let address = self.address(stores[0].args[0]);
        self.push(Inst::new(VMOVUPS_STORE.floats(4, true)).reg(Operand::reg_use(ordered)).rm(address));
        self.epoch += 1;
        self.end_group(true);
    }
}
