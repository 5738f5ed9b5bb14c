//! `printf` appends its values to a buffer, and the host formats them after the launch.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{
    AtomicOp, Flags, Op, Ordering, PRINT_BUFFER_BYTES, PrintArgument, PrintFormat, Scope, Type, Values,
};
use lanewise_llvm::{self as llvm, CastOp, Constant};
use lanewise_math::{Num, build};

use crate::Call;
use crate::function::Lowering;

/// The room for a string that is not a literal in the call.
const STRING_SLOTS: usize = 32;

/// The letter that ends each conversion of a format.
fn conversion_letters(format: &[u8]) -> Vec<u8> {
    let (mut bytes, mut letters) = (format.iter().copied(), Vec::new());
    while bytes.any(|byte| byte == b'%') {
        letters.extend(bytes.find(|byte| !b"-+ #.0123456789vhlz".contains(byte)).filter(|&letter| letter != b'%'));
    }
    letters
}

fn copy_string<'a>(from: Num<'a>, to: Num<'a>) {
    from.site.repeat([from.site.i32(0)], |[at]| {
        let byte = from.offset(at).load(Type::I8, Flags::NONE);
        to.offset(at).store(byte);
        (byte.ne(0) & (at + 1).lt(8 * STRING_SLOTS as i32), [at + 1])
    });
}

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
        let letters = conversion_letters(&text);
        // Each value's slot in the record, and whether it is a string to copy.
        let (mut arguments, mut values, mut slots) = (Vec::new(), Vec::new(), 1);
        for (&operand, parts) in operands.iter().zip(&call.args).skip(1).filter(|(_, parts)| !parts.is_empty()) {
            let (ty, wants_text) = (self.b.ty(parts[0]), letters.get(arguments.len()) == Some(&b's'));
            arguments.push(match self.literal(operand).filter(|_| wants_text) {
                Some(literal) => PrintArgument::Text(literal),
                None if wants_text && ty.is_ptr() => {
                    values.push((parts[0], slots, true));
                    slots += STRING_SLOTS as i64;
                    PrintArgument::Copied(STRING_SLOTS)
                }
                None => {
                    values.extend(parts.iter().zip(slots..).map(|(&part, slot)| (part, slot, false)));
                    slots += parts.len() as i64;
                    PrintArgument::Values(ty, parts.len())
                }
            });
        }
        self.out.print_formats.push(PrintFormat { text, arguments });
        let (number, size) = (self.out.print_formats.len() as i32, (8 * slots).min(PRINT_BUFFER_BYTES as i64) as i32);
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
                for (value, slot, is_string) in values {
                    let (value, place) = (site.num(value), record.offset_by(8 * slot));
                    match value.ty().bits() {
                        _ if is_string => copy_string(value, place),
                        ..32 => place.store(value.bits().resize(Type::I32, false)),
                        _ => place.store(value.bits()),
                    }
                }
            });
            call.results.iter().map(|_| start.gt(room).resize(Type::I32, true).value).collect()
        }))
    }
}
