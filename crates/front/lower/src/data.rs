//! Variables and their initial bytes.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{self as kir, Align, Relocation, Space};
use lanewise_llvm::{self as llvm, BinaryOp, CastOp, Const, Constant, Op, TypeKind};

use crate::Numbering;
use crate::program::{Output, Program, Symbol};
use crate::shape::Unit;

/// The most that one variable may take, in any address space.
pub const MAX_VARIABLE_BYTES: u64 = 1 << 30;
const MAX_ALIGN: u64 = 1 << 16;

pub fn checked_storage(what: &str, size: u64, align: u64) -> Result<Align> {
    if size > MAX_VARIABLE_BYTES {
        return Err(Diagnostic::limit(format!("{what} takes more than the limit of {MAX_VARIABLE_BYTES} bytes")));
    }
    if align > MAX_ALIGN {
        return Err(Diagnostic::limit(format!("{what} asks for more than the greatest alignment, {MAX_ALIGN}")));
    }
    Ok(Align::of(align))
}

impl Unit<'_> {
    /// The global that a constant points into, if any, and the offset.
    pub fn address(&self, mut constant: Const) -> Option<(Option<llvm::GlobalId>, i64)> {
        let module = self.module;
        let mut offset = 0i64;
        loop {
            let (op, operands) = match &module.constants[constant] {
                Constant::Global(id) => return Some((Some(*id), offset)),
                Constant::Zero | Constant::Undef | Constant::Poison => return Some((None, offset)),
                Constant::Int(value) => return Some((None, offset.wrapping_add(*value as i64))),
                Constant::Expr { op, operands, .. } => (op, operands),
                _ => return None,
            };
            let signed = |operand: Const| module.as_signed(operand.into());
            match *op {
                Op::Cast(CastOp::Bitcast | CastOp::AddrSpaceCast | CastOp::PtrToInt | CastOp::IntToPtr) => {}
                Op::Binary(BinaryOp::Add) => offset = offset.wrapping_add(signed(operands[1])?),
                Op::GetElementPtr { source, .. } => {
                    let indices = operands[1..].iter().map(|&index| index.into());
                    offset = offset.wrapping_add(self.known_offset(source, indices)?);
                }
                _ => return None,
            }
            constant = operands[0];
        }
    }

    /// The bytes that a `getelementptr` over `ty` adds, if all its indices are constants.
    pub fn known_offset(&self, mut ty: llvm::Type, mut indices: impl Iterator<Item = llvm::Value>) -> Option<i64> {
        let known = |index| Some(self.module.as_signed(index)? as u64);
        let mut offset = self.size(ty).wrapping_mul(indices.next().map_or(Some(0), known)?);
        for index in indices {
            let index = known(index)?;
            offset = offset.wrapping_add(self.layout.offset(&self.module.types, ty, index));
            ty = self.module.types.element(ty, index)?;
        }
        Some(offset as i64)
    }
}

/// Sets `bits` bits from the bit `at` on; they are zero so far.
fn write_bits(data: &mut Vec<u8>, at: u64, bits: u64, bytes: impl IntoIterator<Item = u8>) {
    let end = (at + bits).div_ceil(8) as usize;
    data.resize(data.len().max(end), 0);
    for (index, byte) in (at as usize / 8..end).zip(bytes) {
        let [low, high] = (u16::from(byte) << (at % 8)).to_le_bytes();
        data[index] |= low;
        if index + 1 < end {
            data[index + 1] |= high;
        }
    }
}

impl Program<'_> {
    pub fn variable(&self, out: &mut Output, symbol: Symbol) -> Result<kir::GlobalId> {
        let symbol = self.resolve(symbol);
        if let Some(&known) = out.variables.get(&symbol) {
            return Ok(known);
        }
        let unit = &self.units[symbol.0];
        let global = self.global(symbol);
        let name = global.name.to_string();
        let Some(variable) = global.as_variable() else {
            return Err(Diagnostic::unsupported(format!("taking the address of the function `{name}`")));
        };
        let space = match unit.space(global.address_space)? {
            Space::Private | Space::Generic if variable.is_constant => Space::Constant,
            Space::Private | Space::Generic => Space::Global,
            other => other,
        };
        let size = unit.size(global.value_type);
        let external = variable.initializer.is_none();
        let align = global.align.bytes().unwrap_or_else(|| unit.align(global.value_type));
        let align = checked_storage(&format!("`{name}`"), size, align).map_err(|e| e.at(global.origin.place()))?;
        if external && !self.options.keeps_unknown && (space != Space::Local || size == 0) {
            return Err(Diagnostic::invalid(format!("the variable `{name}` is declared but never defined")));
        }
        let read_only = variable.is_constant && !variable.externally_initialized || space == Space::Constant;
        let external = external && (space != Space::Local || size == 0);
        let id =
            out.module.globals.push(kir::Global { read_only, external, ..kir::Global::new(name, space, size, align) });
        out.variables.insert(symbol, id);
        out.variables_to_fill.push((symbol, id));
        Ok(id)
    }

    pub fn fill(&self, out: &mut Output, symbol: Symbol, id: kir::GlobalId) -> Result<()> {
        let unit = &self.units[symbol.0];
        let global = self.global(symbol);
        let constants = &unit.module.constants;
        let types = &unit.module.types;
        let Some(initializer) = global.as_variable().and_then(|variable| variable.initializer) else { return Ok(()) };
        // SPIR 1.2 writes a local variable that has no initial value as one of zeros.
        let is_blank =
            constants.is_undefined(initializer) || unit.numbering == Numbering::Spir && constants.is_zero(initializer);
        if matches!(out.module.globals[id].space, Space::Local | Space::Region) && !is_blank {
            return Err(Diagnostic::unsupported(format!("an initial value for `{}`, in local memory", global.name)));
        }
        let mut data = Vec::new();
        let mut relocations = Vec::new();
        let mut stack = vec![(initializer, 0u64)];
        while let Some((constant, at)) = stack.pop() {
            let ty = constants.ty(constant);
            let bits = unit.layout.bits(types, ty);
            match &constants[constant] {
                _ if bits == 0 => {}
                Constant::Zero | Constant::Undef | Constant::Poison => {}
                Constant::Int(value) => write_bits(&mut data, at, bits, value.to_le_bytes()),
                Constant::Float(value) => write_bits(&mut data, at, bits, value.to_le_bytes()),
                Constant::WideInt(words) => write_bits(&mut data, at, bits, words.iter().flat_map(|w| w.to_le_bytes())),
                Constant::Bytes(bytes) => write_bits(&mut data, at, bits, bytes.iter().copied()),
                Constant::Aggregate(elements) => {
                    let offset = |index: u64| match types[ty] {
                        TypeKind::Vector { element, .. } => index * unit.layout.bits(types, element),
                        _ => 8 * unit.layout.offset(types, ty, index),
                    };
                    stack.extend(elements.iter().zip(0..).map(|(&element, index)| (element, at + offset(index))));
                }
                _ => {
                    let unknown = || Diagnostic::unsupported(format!("a constant expression in `{}`", global.name));
                    match unit.address(constant).filter(|_| bits <= 64).ok_or_else(unknown)? {
                        (None, value) => write_bits(&mut data, at, bits, value.to_le_bytes()),
                        (Some(target), 0) if let Some(number) = self.function_number(target) => {
                            write_bits(&mut data, at, bits, number.to_le_bytes());
                        }
                        (Some(target), addend) => {
                            let own = unit.module[target].address_space;
                            let number = types.address_space(ty).unwrap_or(own);
                            let ty = unit.pointer(number, unit.space(number)?)?;
                            (u64::from(ty.bits()) == bits).then_some(()).ok_or_else(unknown)?;
                            let target = self.variable(out, (symbol.0, target))?;
                            relocations.push(Relocation { offset: at / 8, ty, target, addend });
                        }
                    }
                }
            }
        }
        relocations.reverse();
        out.module.globals[id].data = data;
        out.module.globals[id].relocations = relocations;
        Ok(())
    }
}
