//! `printf` as ROCm's runtime reads it.
//!
//! The buffer is a hidden argument. It starts with the count of bytes in use and its size. A record is the number of a
//! format, then each argument in whole dwords. The format's entry in the metadata gives their sizes.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{Align, AtomicOp, Effects, Flags, Op, Ordering, Scope, Space, Type, Value, Values};
use lanewise_library::{Num, Site, build};

use super::print::conversion_letters;
use crate::function::Lowering;
use crate::{Call, RocmPrinting};

const HEADER_BYTES: i32 = 8;

/// The components of an argument, and the bytes that it takes in the record.
struct Field {
    values: Values,
    bytes: u32,
}

/// The runtime splits an entry at colons, and undoes these escapes.
fn escaped(format: &str) -> String {
    let escapes = [
        (":", "\\72"),
        ("\x07", "\\a"),
        ("\x08", "\\b"),
        ("\x0c", "\\f"),
        ("\n", "\\n"),
        ("\r", "\\r"),
        ("\x0b", "\\v"),
    ];
    escapes.iter().fold(format.to_owned(), |text, (plain, escape)| text.replace(plain, escape))
}

/// Where the record starts after the header, and whether it fits.
fn reserve<'a>(site: Site<'a>, buffer: Num<'a>, bytes: i32) -> [Num<'a>; 2] {
    let atomic = |op, args: &[Value]| {
        site.make(|b| b.emit(Op::Atomic(op, Ordering::Relaxed, Scope::Device), Flags::NONE, args, &[Type::I32])[0])
    };
    let size = buffer.offset_by(4).load(Type::I32, Flags::NONE);
    let fits = |start: Num<'a>| size.uge(start + (HEADER_BYTES + bytes));
    // The runtime reads all that the count covers, so it must never pass the end.
    let [start] = site.repeat([atomic(AtomicOp::Load, &[buffer.value])], |[expected]| {
        let exchange = || [atomic(AtomicOp::CompareSwap, &[buffer.value, expected.value, (expected + bytes).value])];
        let [found] = fits(expected).then([expected], exchange);
        (found.ne(expected), [found])
    });
    [start, fits(start)]
}

impl Lowering<'_, '_> {
    fn text_field(&mut self, mut text: Vec<u8>) -> Field {
        text.resize((text.len() + 1).next_multiple_of(4), 0);
        let values = text.as_chunks().0.iter().map(|&word| self.b.i32(i32::from_le_bytes(word))).collect();
        Field { values, bytes: text.len() as u32 }
    }

    fn value_field(&mut self, parts: &[Value], letter: Option<u8>) -> Field {
        let ty = self.b.ty(parts[0]);
        let room = parts.len().next_power_of_two() as u32;
        if room * ty.bytes() >= 4 {
            return Field { values: Values::from_slice(parts), bytes: room * ty.bytes() };
        }
        let widen = |&part: &Value| match ty.is_float() {
            true => self.b.cast(Op::FConvert, part, Type::F32),
            false => self.b.resize(part, Type::I32, matches!(letter, Some(b'd' | b'i'))),
        };
        Field { values: parts.iter().map(widen).collect(), bytes: 4 * room }
    }

    pub(super) fn print_for_rocm(&mut self, call: &Call, printing: RocmPrinting) -> Result<Values> {
        let operands = call.instruction.arguments();
        let format = operands.first().and_then(|&format| String::from_utf8(self.literal(format)?).ok());
        let format =
            format.ok_or_else(|| Diagnostic::unsupported("a `printf` whose format is not a literal in UTF-8"))?;
        let letters = conversion_letters(format.as_bytes());
        let mut fields = Vec::new();
        for (&operand, parts) in operands.iter().zip(&call.args).skip(1).filter(|(_, parts)| !parts.is_empty()) {
            let field = match letters.get(fields.len()).copied() {
                Some(b's') => {
                    let unknown = || Diagnostic::unsupported("on ROCm, a `%s` whose string is not a literal");
                    self.text_field(self.literal(operand).ok_or_else(unknown)?)
                }
                letter => self.value_field(parts, letter),
            };
            fields.push(field);
        }
        let number = printing.first_format + self.out.rocm_formats.len() as u32;
        let sizes: String = fields.iter().map(|field| format!("{}:", field.bytes)).collect();
        self.out.rocm_formats.push(format!("{number}:{}:{sizes}{}", fields.len(), escaped(&format)));

        let op = self.b.func.intrinsic("llvm.amdgcn.implicitarg.ptr", Effects::None);
        let hidden = self.b.pure(op, Flags::NONE, &[], Type::ptr64(Space::Constant));
        let bytes = 4 + fields.iter().map(|field| field.bytes as i32).sum::<i32>();
        Ok(build(&mut self.b, |site| {
            let buffer = site
                .num(hidden)
                .offset_by(printing.buffer_offset.into())
                .load(Type::ptr64(Space::Global), Flags::INVARIANT);
            let [start, fits] = reserve(site, buffer, bytes);
            fits.guard(|| {
                let record = buffer.offset(start + HEADER_BYTES);
                record.store(site.i32(number as i32));
                let mut offset = 4;
                for field in &fields {
                    let place = record.offset_by(offset).value;
                    site.with(|b| b.store_many(place, &field.values, Align::of(4), Flags::NONE));
                    offset += i64::from(field.bytes);
                }
            });
            call.results.iter().map(|_| (!fits).resize(Type::I32, true).value).collect()
        }))
    }
}
