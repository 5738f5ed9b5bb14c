//! Intrinsics that move values between the lanes of a wave.

use lanewise_base::Result;
use lanewise_gcn_isa::{Feature, Form, Inst, Op, Op::*};
use lanewise_kir::Value;

use super::Selector;
use super::intrinsics::Arguments;
use super::words::{ONES, ZERO};
use crate::mir::{Arg, File, Node, Role};

impl Selector<'_> {
    fn move_between_lanes(&mut self, args: &mut Arguments) -> Result<Arg> {
        let [pattern, rows, banks, bounded] = args.constants()?;
        let exists = match pattern {
            ..=0xff | 0x101..=0x10f | 0x111..=0x11f | 0x121..=0x12f | 0x140 | 0x141 => self.isa.has(Feature::Dpp),
            0x130 | 0x134 | 0x138 | 0x13c | 0x142 | 0x143 => self.isa.has(Feature::DppAcrossRows),
            _ => (0x150..0x170).contains(&pattern) && self.isa.has(Feature::DppRowShare),
        };
        let parts = self.packed(args.rest);
        if !exists || !matches!(parts.len(), 2 | 4) {
            return Err(self.lacking(format!("the DPP pattern {pattern:#x}")));
        }
        let (old, new) = parts.split_at(parts.len() / 2);
        let result = self.mutable_copy(File::Vector, old);
        let control = pattern << 8 | (bounded & 1) << 19 | (banks & 15) << 24 | rows << 28;
        for (to, &from) in result.parts().zip(new) {
            // The old value stays in lanes that are not written, so it is a use too.
            let from = self.vgpr(from);
            self.effect(
                Inst { form: Form::Dpp, control, ..Inst::new(v_mov_b32) },
                &[to],
                &[from, Arg::None, Arg::None, Arg::None, to],
            );
        }
        Ok(result)
    }

    fn each_word(&mut self, values: &[Value], mut change: impl FnMut(&mut Self, Arg) -> Arg) -> Arg {
        let parts: Vec<Arg> = self.packed(values).into_iter().map(|part| change(self, part)).collect();
        if parts.is_empty() {
            Arg::None
        } else {
            self.tuple(if parts[0].is_vector() { File::Vector } else { File::Scalar }, &parts)
        }
    }

    /// Each lane picks one of sixteen, from its own row or from the other one of its pair.
    fn permute_rows(&mut self, op: Op, args: &mut Arguments) -> Result<Arg> {
        let [reads_idle_lanes, gives_zero] = args.constants()?;
        let high = args.back()?;
        let low = args.back()?;
        let parts = self.packed(args.rest);
        if !self.has(op) {
            return Err(self.lacking(op.name()));
        }
        if parts.is_empty() || !parts.len().is_multiple_of(2) {
            return Err(args.misfit());
        }
        let (old, new) = parts.split_at(parts.len() / 2);
        let result = self.mutable_copy(File::Vector, old);
        let op_sel = (reads_idle_lanes & 1 | (gives_zero & 1) << 1) as u8;
        for (to, &from) in result.parts().zip(new) {
            let sources = [self.vgpr(from), self.word(low), self.word(high)];
            let mut node = self.vector_node(Inst { op_sel, ..Inst::new(op) }, &sources.map(Into::into));
            node.role = Role::Effect;
            node.dst[0] = to;
            // The old value stays in lanes that are not written, so it is a use too.
            node.src.extend([Arg::None, to]);
            self.push(node);
        }
        Ok(result)
    }

    pub(super) fn across_lanes(&mut self, name: &str, args: &mut Arguments) -> Result<Option<Arg>> {
        if args.rest.len() > 32 {
            return Ok(None);
        }
        Ok(Some(match name {
            "readfirstlane" => {
                self.each_word(
                    args.rest,
                    |this, part| if part.is_vector() { this.valu(v_readfirstlane_b32, [part]) } else { part },
                )
            }
            "readlane" => {
                let lane = args.back().map(|lane| self.word(lane))?;
                let lane = lane.constant().map_or(lane, |lane| Arg::Const(lane % self.isa.lanes()));
                self.each_word(
                    args.rest,
                    |this, part| if part.is_vector() { this.valu(v_readlane_b32, [part, lane]) } else { part },
                )
            }
            "writelane" => {
                let value = self.next_word(args)?;
                let lane = self.next_word(args)?;
                let old = self.next_word(args)?;
                let number = self.valu(v_mbcnt_lo_u32_b32, [ONES, ZERO]);
                let number = if self.isa.wave32 { number } else { self.valu(v_mbcnt_hi_u32_b32, [ONES, number]) };
                let is_chosen = self.valu(v_cmp_eq_u32, [lane, number]);
                self.valu(v_cndmask_b32, [old, value, is_chosen])
            }
            "permlane16" => self.permute_rows(v_permlane16_b32, args)?,
            "permlanex16" => self.permute_rows(v_permlanex16_b32, args)?,
            // It exchanges the halves of a wave of 64, and where it exists a wave has 32 lanes.
            "permlane64" if self.has(v_permlane64_b32) => self.each_word(args.rest, |_, part| part),
            "update.dpp" => self.move_between_lanes(args)?,
            "ds.swizzle" | "ds.permute" | "ds.bpermute" => {
                let op = Op::named(&format!("ds_{}_b32", &name[3..]))
                    .filter(|&op| self.has(op))
                    .ok_or_else(|| self.lacking(name))?;
                let [pattern] = if op == ds_swizzle_b32 { args.constants()? } else { [0] };
                let count = if op == ds_swizzle_b32 { 1 } else { 2 };
                let sources =
                    (0..count).map(|_| self.next_word(args).map(|word| self.vgpr(word))).collect::<Result<Vec<_>>>()?;
                let result = self.code.temp(File::Vector, 1);
                self.emit(Node::new(Role::Effect, Inst::with_imm(op, pattern as i32 & 0xffff), &[result], &sources))
            }
            "ballot" => {
                let mask = self.last_mask(args)?;
                let lanes = self.masks(s_and_b32, self.exec(), mask);
                self.tuple(File::Scalar, &[lanes.part(0), if self.isa.wave32 { ZERO } else { lanes.part(1) }])
            }
            "wqm" | "softwqm" => self.each_word(args.rest, |_, part| part),
            _ => return Ok(None),
        }))
    }
}
