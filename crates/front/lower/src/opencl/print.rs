//! `printf` appends its values to a buffer, and the host formats them after the launch.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{
    AtomicOp, Flags, IntCond, Op, Ordering, PRINT_BUFFER_BYTES, PrintArgument, PrintFormat, Scope, Space, Type, Value,
    Values,
};
use lanewise_library::{Num, build};
use lanewise_llvm::{self as llvm, CastOp, Constant};
use rustc_hash::FxHashSet;

use crate::Call;
use crate::function::Lowering;

/// The room for a string that is not a literal in the call.
const STRING_SLOTS: usize = 32;

/// The letter that ends each conversion of a format.
pub(super) fn conversion_letters(format: &[u8]) -> Vec<u8> {
    let mut bytes = format.iter().copied();
    let mut letters = Vec::new();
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
    pub(super) fn literal(&self, mut value: llvm::Value) -> Option<Vec<u8>> {
        let mut offset = 0i64;
        while let Some(instruction) = value.as_inst().map(|inst| &self.source[inst]) {
            match instruction.op {
                llvm::Op::Cast(CastOp::Bitcast | CastOp::AddrSpaceCast) => {}
                llvm::Op::GetElementPtr { source, .. } => {
                    offset = offset
                        .checked_add(self.unit.known_offset(source, instruction.operands[1..].iter().copied())?)?;
                }
                _ => return None,
            }
            value = instruction.operands[0];
        }
        let (global, start) = self.unit.address(value.as_const()?)?;
        let global = &self.module[global?];
        let is_in_constant_space = self.unit.space(global.address_space).is_ok_and(|space| space == Space::Constant);
        let variable = global.as_variable().filter(|variable| variable.is_constant || is_in_constant_space)?;
        let places = u64::try_from(start.checked_add(offset)?).ok()?..self.unit.size(global.value_type);
        let bytes = places.map(|place| self.byte_at(variable.initializer?, place));
        bytes.take_while(|&byte| byte != Some(0)).collect()
    }

    /// `None` where the constant holds something other than characters.
    fn byte_at(&self, constant: llvm::Const, offset: u64) -> Option<u8> {
        let ty = self.module.constants.ty(constant);
        match &self.module.constants[constant] {
            Constant::Zero | Constant::Undef | Constant::Poison => Some(0),
            Constant::Bytes(bytes) => bytes.get(offset as usize).copied(),
            Constant::Int(value) => value.to_le_bytes().get(offset as usize).copied(),
            Constant::Aggregate(members) => {
                let start = |index: usize| self.unit.layout.offset(&self.module.types, ty, index as u64);
                let index = (0..members.len()).rfind(|&index| start(index) <= offset)?;
                self.byte_at(members[index], offset - start(index))
            }
            _ => None,
        }
    }

    /// The literals that `format` chooses between: an optimiser merges calls that differ only in their format.
    fn choice_of_literals(&self, format: llvm::Value) -> Option<Vec<(llvm::Value, Vec<u8>)>> {
        let mut literals = Vec::new();
        let mut pending = vec![format];
        let mut seen = FxHashSet::default();
        while let Some(value) = pending.pop() {
            match value.as_inst().map(|inst| &self.source[inst]) {
                _ if !seen.insert(value) => {}
                None => literals.push((value, self.literal(value)?)),
                Some(choice) => match choice.op {
                    llvm::Op::Select => pending.extend(&choice.operands[1..]),
                    llvm::Op::Phi => pending.extend(choice.pairs().map(|(incoming, _)| incoming)),
                    llvm::Op::Cast(CastOp::Bitcast) => pending.push(choice.operands[0]),
                    _ => return None,
                },
            }
        }
        Some(literals)
    }

    pub(super) fn print(&mut self, call: &Call) -> Result<Values> {
        let unknown = || Diagnostic::unsupported("a `printf` whose format is not a string literal");
        let format = *call.instruction.arguments().first().ok_or_else(unknown)?;
        let mut status = self.b.i32(0);
        if let Some(text) = self.literal(format) {
            let always = self.b.func.constant(Type::I1, 1);
            status = self.print_record(call, text, always, status);
        } else {
            for (literal, text) in self.choice_of_literals(format).ok_or_else(unknown)? {
                let address = self.get(literal)?[0];
                let is_chosen = self.b.icmp(IntCond::Eq, call.args[0][0], address);
                status = self.print_record(call, text, is_chosen, status);
            }
        }
        Ok(call.results.iter().map(|_| status).collect())
    }

    /// Gives the call's result if `is_chosen`, else `otherwise`.
    fn print_record(&mut self, call: &Call, text: Vec<u8>, is_chosen: Value, otherwise: Value) -> Value {
        let operands = call.instruction.arguments();
        let letters = conversion_letters(&text);
        // Each value's slot in the record, and whether it is a string to copy.
        let mut arguments = Vec::new();
        let mut values = Vec::new();
        let mut slots = 1;
        for (&operand, parts) in operands.iter().zip(&call.args).skip(1).filter(|(_, parts)| !parts.is_empty()) {
            let ty = self.b.ty(parts[0]);
            let wants_text = letters.get(arguments.len()) == Some(&b's');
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
        let number = self.out.print_formats.len() as i32;
        let size = (8 * slots).min(PRINT_BUFFER_BYTES as i64) as i32;
        let buffer = self.print_buffer.expect("every function that calls printf takes the buffer");
        let room = PRINT_BUFFER_BYTES as i32 - 8 - size;
        build(&mut self.b, |site| {
            let atomic = |op, args: &[_]| {
                site.make(|b| {
                    b.emit(Op::Atomic(op, Ordering::Relaxed, Scope::Device), Flags::NONE, args, &[Type::I32])[0]
                })
            };
            let [status] = site.num(is_chosen).then([site.num(otherwise)], || {
                // Looking first keeps the counter of a full buffer from growing until it wraps.
                let claimed = atomic(AtomicOp::Load, &[buffer]);
                let [start] =
                    claimed.le(room).then([claimed], || [atomic(AtomicOp::Add, &[buffer, site.i32(size).value])]);
                start.le(room).guard(|| {
                    let record = site.num(buffer).offset(start + 8);
                    record.store(site.i32(number));
                    for (value, slot, is_string) in values {
                        let value = site.num(value);
                        let place = record.offset_by(8 * slot);
                        match value.ty().bits() {
                            _ if is_string => copy_string(value, place),
                            ..32 => place.store(value.bits().resize(Type::I32, false)),
                            _ => place.store(value.bits()),
                        }
                    }
                });
                let is_lost = start.gt(room);
                is_lost.guard(|| _ = atomic(AtomicOp::Or, &[site.num(buffer).offset_by(4).value, site.i32(1).value]));
                [is_lost.resize(Type::I32, true)]
            });
            status.value
        })
    }
}
