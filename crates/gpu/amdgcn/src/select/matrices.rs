//! MFMA and WMMA. Each adds to its sum in place, which also keeps the result apart from the factors.

use lanewise_base::{Diagnostic, Result};
use lanewise_gcn_isa::{Element, Flags, Format, Inst, Op};

use super::Selector;
use super::intrinsics::Arguments;
use crate::mir::{Arg, File, Node, Role};

impl Selector<'_> {
    /// `name` is the instruction's, on the generation that first had it.
    fn matrix_operation(&self, name: &str) -> Result<Op> {
        let candidates = [name.to_owned(), format!("{name}_gfx12")];
        let known = candidates.iter().filter_map(|name| Op::named(name)).find(|&op| self.has(op));
        known.ok_or_else(|| self.lacking(format!("`{name}`")))
    }

    fn matrix_operand(&mut self, op: Op, index: usize, args: &mut Arguments) -> Result<Vec<Arg>> {
        let values = args.bytes(4 * u32::from(op.signature().sources[index].dwords(0)), false)?;
        Ok(self.packed(values))
    }

    pub(super) fn matrix_product(&mut self, name: &str, args: &mut Arguments) -> Result<Arg> {
        let op = self.matrix_operation(name)?;
        let shape = op.matrix_shape().ok_or_else(|| args.misfit())?;
        let is_mfma = op.format() == Format::Matrix;
        let mut inst = Inst { op_sel_hi: if is_mfma { 0 } else { 7 }, ..Inst::new(op) };
        let mut factors = [Arg::None; 2];
        for (index, factor) in factors.iter_mut().enumerate() {
            if !is_mfma && shape.sum == Element::I32 {
                let is_signed = args.front(1)?[0];
                inst.neg |= (args.constant(is_signed)? as u8 & 1) << index;
            }
            let parts = self.matrix_operand(op, index, args)?;
            *factor = self.tuple(File::Vector, &parts);
        }
        let addend = self.matrix_operand(op, 2, args)?;
        if is_mfma {
            let [block_size, block, lane_groups] = args.constants()?;
            inst.control = block_size & 7 | (block & 15) << 3 | (lane_groups & 7) << 7;
            if shape.sum == Element::F64 && inst.control != 0 {
                return Err(Diagnostic::unsupported("an MFMA of doubles that negates or broadcasts"));
            }
        } else if shape.sum == Element::I32 {
            inst.flags = Flags::CLAMP.when(args.constants()? != [0]);
        } else if shape.sum.bits() == 16 && args.constants()? != [0] {
            if addend.len() < 8 {
                return Err(self.lacking("a WMMA into the high halves of registers"));
            }
            inst.op_sel = 4;
        }
        args.finish()?;
        let sum = self.mutable_copy(File::Vector, &addend);
        Ok(self.emit(Node::new(Role::Effect, inst, &[sum], &[factors[0], factors[1], sum])))
    }
}
