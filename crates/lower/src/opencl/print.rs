//! `printf` appends its values to a buffer, and the host formats them after the launch.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{
    AtomicOp, Flags, Op, Ordering, PRINT_BUFFER_BYTES, PrintArgument, PrintFormat, Scope, Type, Values,
};
use lanewise_llvm::{self as llvm, CastOp, Constant};
use lanewise_math::build;

use crate::Call;
use crate::function::Lowering;

impl Lowering<'_, '_> {
    /// The string that `value` points to, if it is a literal.
    fn literal(&self, mut value: llvm::Value) -> Option<Vec<u8>> {
        let mut offset = 0i64;
        while let Some(instruction) = value.as_inst().map(|inst| &self.source[inst]) {
            match instruction.op {
                llvm::Op::Cast(CastOp::Bitcast | CastOp::AddrSpaceCast) => {}
                llvm::Op::GetElementPtr { .. } => {
                    let (last, outer) = instruction.operands[1..].split_last()?;
                    outer.iter().all(|&index| self.module.as_int(index) == Some(0)).then_some(())?;
                    offset = offset.checked_add(self.module.as_signed(*last)?)?;
                }
                _ => return None,
            }
            value = instruction.operands[0];
        }
        let (global, start) = self.unit.address(value.as_const()?)?;
        let variable = self.module[global?].as_variable().filter(|variable| variable.is_constant)?;
        match &self.module.constants[variable.initializer?] {
            Constant::Zero => Some(Vec::new()),
            Constant::Bytes(bytes) => {
                let text = bytes.get(usize::try_from(start.checked_add(offset)?).ok()?..)?;
                Some(text.iter().copied().take_while(|&byte| byte != 0).collect())
            }
            _ => None,
        }
    }

    pub(super) fn print(&mut self, call: &Call) -> Result<Values> {
        let operands = call.instruction.arguments();
        let text = operands.first().and_then(|&format| self.literal(format));
        let text = text.ok_or_else(|| Diagnostic::unsupported("a `printf` whose format is not a string literal"))?;
        let (mut arguments, mut values) = (Vec::new(), Vec::new());
        for (&operand, parts) in operands.iter().zip(&call.args).skip(1).filter(|(_, parts)| !parts.is_empty()) {
            let literal = self.literal(operand).map(PrintArgument::Text);
            values.extend(parts.iter().filter(|_| literal.is_none()));
            arguments.push(literal.unwrap_or(PrintArgument::Values(self.b.ty(parts[0]), parts.len())));
        }
        self.out.print_formats.push(PrintFormat { text, arguments });
        let (number, size) = (self.out.print_formats.len() as i32, 8 * (values.len() as i32 + 1));
        let buffer = self.print_buffer.expect("every function that calls printf takes the buffer");
        let room = PRINT_BUFFER_BYTES as i32 - 8 - size;
        Ok(build(&mut self.b, |site| {
            let counter = |op, args: &[_]| {
                site.make(|b| {
                    b.emit(Op::Atomic(op, Ordering::Relaxed, Scope::Device), Flags::NONE, args, &[Type::I32])[0]
                })
            };
            // Looking first keeps the counter of a full buffer from growing until it wraps.
            let claimed = counter(AtomicOp::Load, &[buffer]);
            let [start] =
                claimed.le(room).then([claimed], || [counter(AtomicOp::Add, &[buffer, site.i32(size).value])]);
            start.le(room).guard(|| {
                let record = site.num(buffer).offset(start + 8);
                record.store(site.i32(number));
                for (value, slot) in site.nums(&values).into_iter().zip(1..) {
                    let bits =
                        if value.ty().bits() < 32 { value.bits().resize(Type::I32, false) } else { value.bits() };
                    record.offset_by(8 * slot).store(bits);
                }
            });
            call.results.iter().map(|_| start.gt(room).resize(Type::I32, true).value).collect()
        }))
    }
}
