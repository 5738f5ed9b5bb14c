//! Readable assembly, decoded from the very words that run.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::layouts::Field;
use super::opcodes::{ALL, SBFM};
use super::{At, Form, Size, SizeField, logical_immediate};

const CONDITIONS: [&str; 14] = ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"];

/// Labels and constants go by their offsets in the code, of which `text` is the part from `start`.
pub fn disassemble(text: &[u8], start: usize) -> String {
    let words = || (start as i64..).step_by(4).zip(text.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)));
    let decoded: Vec<Option<Word>> = words().map(|(_, bits)| Word::decode(bits)).collect();
    let target = |((offset, _), word): ((i64, u32), &Option<Word>)| Some(offset + word.as_ref()?.distance()?);
    let targets: BTreeSet<i64> = words().zip(&decoded).filter_map(target).collect();
    let mut listing = String::new();
    for ((offset, bits), word) in words().zip(decoded) {
        if targets.contains(&offset) {
            _ = writeln!(listing, "{offset:#x}:");
        }
        let line = word.and_then(|word| word.text(&|distance| format!("{:#x}", offset + distance)));
        _ = writeln!(listing, "    {}", line.unwrap_or_else(|| format!(".word {bits:#010x}")));
    }
    listing
}

/// One instruction as an assembler reads it, with any label as a distance. None unless an assembler would choose
/// these very bits.
pub fn spell(bits: u32) -> Option<String> {
    Word::decode(bits)?.text(&|distance| format!("#{distance}"))
}

struct Word {
    bits: u32,
    form: &'static Form,
    size: Size,
}

fn letter(size: Size) -> char {
    ['b', 'h', 's', 'd', 'q'][size as usize]
}

impl Word {
    fn decode(bits: u32) -> Option<Word> {
        let mut forms = ALL.iter().map(|opcode| opcode.form).filter(|form| (bits ^ form.bits) & !form.free_bits() == 0);
        forms.find_map(|form| {
            let word = Word { bits, form, size: Size::B };
            Some(Word { size: *Size::ALL.get(word.size_number()? as usize)?, ..word })
        })
    }

    fn get(&self, at: u32, width: u32) -> u32 {
        self.bits >> at & ((1 << width) - 1)
    }

    fn signed(&self, at: u32, width: u32) -> i64 {
        i64::from((self.bits << (32 - at - width)) as i32 >> (32 - width))
    }

    fn size_number(&self) -> Option<u32> {
        Some(match self.form.layout.size {
            SizeField::Fixed(size) => size as u32,
            SizeField::General => 2 + self.get(31, 1),
            SizeField::Lanes => self.get(22, 2),
            SizeField::FloatLanes => 2 + self.get(22, 1),
            SizeField::NarrowFloatLanes => 1 + self.get(22, 1),
            SizeField::Float => float_size(self.get(22, 2))? as u32,
            SizeField::Shift => self.get(19, 4).checked_ilog2()?,
            SizeField::Lane => Some(self.get(16, 5).trailing_zeros()).filter(|&number| number < 4)?,
            SizeField::Structure => self.get(10, 2),
            SizeField::StructureLane => match self.get(14, 2) {
                2 => 2 + self.get(10, 1),
                3 => return None,
                number => number,
            },
            SizeField::Access => self.get(30, 2),
            SizeField::VectorAccess => self.get(30, 2) + 4 * self.get(23, 1),
            SizeField::VectorPair => 2 + self.get(30, 2),
        })
    }

    /// To its label, in bytes.
    fn distance(&self) -> Option<i64> {
        self.form.label().map(|(width, at)| 4 * self.signed(at, width))
    }

    fn text(&self, label: &dyn Fn(i64) -> String) -> Option<String> {
        let operands: Vec<String> =
            self.form.layout.fields.iter().map(|&field| self.operand(field, label)).collect::<Option<_>>()?;
        let operands: Vec<String> = operands.into_iter().filter(|operand| !operand.is_empty()).collect();
        Some(format!("{} {}", self.name()?, operands.join(", ")).trim_end().to_owned())
    }

    fn name(&self) -> Option<String> {
        let form = self.form;
        let changes_width = form.layout.fields.iter().any(|field| matches!(field, Field::Wide(_)));
        let suffix = match (form.layout.size, self.size) {
            _ if form.has(Field::BitField) => return Some(self.bit_field()?.0.to_owned()),
            _ if form.has(Field::BranchCondition) => &format!(".{}", CONDITIONS.get(self.get(0, 4) as usize)?),
            _ if changes_width && self.get(30, 1) == 1 => "2",
            (SizeField::Access, Size::B) => "b",
            (SizeField::Access, Size::H) => "h",
            (SizeField::Access, Size::S) if form.has(Field::X(At::D)) => "w",
            _ => "",
        };
        Some(format!("{}{suffix}", form.name))
    }

    fn number(&self, at: At) -> u32 {
        self.get(at as u32, 5)
    }

    fn general(&self, at: At, size: Size) -> String {
        let prefix = if size == Size::D { 'x' } else { 'w' };
        if self.number(at) == 31 { format!("{prefix}zr") } else { format!("{prefix}{}", self.number(at)) }
    }

    fn general_or_stack(&self, at: At, size: Size) -> String {
        self.general(at, size).replace("xzr", "sp").replace("wzr", "wsp")
    }

    fn general_size(&self) -> Size {
        if self.get(31, 1) == 1 { Size::D } else { Size::S }
    }

    fn register_bytes(&self) -> u32 {
        8 << self.get(30, 1)
    }

    fn vector(&self, number: u32, size: Size, bytes: u32) -> String {
        format!("v{}.{}{}", number % 32, bytes / size.bytes(), letter(size))
    }

    /// The lane that starts at this byte.
    fn lane(&self, number: u32, byte: u32) -> Option<String> {
        let lane = byte / self.size.bytes();
        byte.is_multiple_of(self.size.bytes()).then(|| format!("v{number}.{}[{lane}]", letter(self.size)))
    }

    fn operand(&self, field: Field, label: &dyn Fn(i64) -> String) -> Option<String> {
        let size = self.size;
        let count = self.get(16, 7);
        Some(match field {
            Field::R(at) => self.general(at, self.general_size()),
            Field::RorSp(at) => self.general_or_stack(at, self.general_size()),
            Field::W(at) => self.general(at, Size::S),
            Field::X(at) => self.general(at, Size::D),
            // Such an instruction has no lane's number.
            Field::Holder(_) if self.form.has(Field::V(At::D)) && self.get(16, 5) != size.bytes() => return None,
            Field::Holder(at) => self.general(at, size),
            Field::F(at) => format!("{}{}", letter(size), self.number(at)),
            Field::Converted => format!("{}{}", letter(float_size(self.get(15, 2))?), self.number(At::D)),
            Field::V(at) => self.vector(self.number(at), size, self.register_bytes()),
            Field::Wide(at) => self.vector(self.number(at), size.doubled(), 16),
            Field::Pairs(at) => self.vector(self.number(at), size.doubled(), self.register_bytes()),
            Field::Lane(at) => self.lane(self.number(at), (self.get(16, 5) - size.bytes()) / 2)?,
            Field::SourceLane => self.lane(self.number(At::N), self.get(11, 4))?,
            Field::Factor => {
                let byte = 8 * self.get(11, 1) + 4 * self.get(21, 1);
                match size {
                    Size::H => self.lane(self.get(16, 4), byte + 2 * self.get(20, 1))?,
                    _ => self.lane(self.number(At::M), byte)?,
                }
            }
            Field::List(length) => {
                let register = |index| self.vector(self.number(At::D) + index, size, self.register_bytes());
                format!("{{{}}}", (0..length).map(register).collect::<Vec<_>>().join(", "))
            }
            Field::ListLane => {
                let byte = 8 * self.get(30, 1) + self.get(10, 3) - u32::from(size == Size::D);
                format!("{{{}", self.lane(self.number(At::D), byte)?.replace('[', "}["))
            }
            Field::LookupTable => format!("{{v{}.16b}}", self.number(At::N)),
            Field::Text(text) => text.to_owned(),
            Field::AddImmediate => format!("#{}{}", self.get(10, 12), shifted_left(12 * self.get(22, 1))),
            Field::LogicalImmediate => format!("#{:#x}", self.pattern()?),
            Field::Piece => format!("#{:#x}{}", self.get(5, 16), shifted_left(16 * self.get(21, 2))),
            Field::Shifted => match (self.get(22, 2), self.get(10, 6)) {
                (0, 0) => String::new(),
                (kind, count) => format!("{} #{count}", ["lsl", "lsr", "asr"].get(kind as usize)?),
            },
            Field::Extended if size == Size::D => format!("{} #{}", self.index("uxtx")?, self.get(10, 3)),
            Field::Extended => return None,
            Field::BitField => self.bit_field()?.1,
            Field::LeftCount => format!("#{}", count - size.bits()),
            Field::RightCount => format!("#{}", 2 * size.bits() - count),
            Field::FirstByte => format!("#{}", Some(self.get(11, 4)).filter(|&byte| byte < self.register_bytes())?),
            Field::MovedByte(shift_bits) => {
                format!("#{}{}", self.get(16, 3) << 5 | self.get(5, 5), shifted_left(8 * self.get(13, shift_bits)))
            }
            Field::Condition => CONDITIONS.get(self.get(12, 4) as usize)?.to_string(),
            Field::BranchCondition => String::new(),
            Field::TestedBit => format!("#{}", self.get(31, 1) << 5 | self.get(19, 5)),
            Field::Label(..) => label(self.distance()?),
            Field::Address | Field::PairAddress | Field::Base | Field::SteppedBase => self.address(field)?,
        })
    }

    fn pattern(&self) -> Option<u64> {
        let period = 1 << (self.get(22, 1) << 6 | self.get(10, 6) ^ 63).checked_ilog2()?;
        let run = u64::MAX >> (63 - self.get(10, 6) % period);
        let repeated = (0..64).step_by(period as usize).fold(0, |all, at| all | run << at);
        let bits = repeated.rotate_right(self.get(16, 6)) & u64::MAX >> (64 - self.size.bits());
        (logical_immediate(bits, self.size) == Some(self.get(10, 13) << 10)).then_some(bits)
    }

    /// The usual name of a `ubfm` or an `sbfm`, and its numbers.
    fn bit_field(&self) -> Option<(&'static str, String)> {
        let bits = self.size.bits();
        let rotation = self.get(16, 6);
        let last = self.get(10, 6);
        let is_signed = self.form.bits == SBFM.bits;
        let name = |signed, unsigned| if is_signed { signed } else { unsigned };
        Some(match () {
            () if self.get(22, 1) != self.get(31, 1) || rotation.max(last) >= bits => return None,
            () if last == bits - 1 => (name("asr", "lsr"), format!("#{rotation}")),
            () if last >= rotation => (name("sbfx", "ubfx"), format!("#{rotation}, #{}", last - rotation + 1)),
            () if last + 1 == rotation && !is_signed => ("lsl", format!("#{}", bits - rotation)),
            () => (name("sbfiz", "ubfiz"), format!("#{}, #{}", bits - rotation, last + 1)),
        })
    }

    /// `whole` is what an index of 64 bits says in place of an extension.
    fn index(&self, whole: &str) -> Option<String> {
        let (size, extension) = match self.get(13, 3) {
            2 => (Size::S, "uxtw"),
            3 => (Size::D, whole),
            6 => (Size::S, "sxtw"),
            _ => return None,
        };
        Some(format!("{}, {extension}", self.general(At::M, size)))
    }

    fn address(&self, field: Field) -> Option<String> {
        let base = self.general_or_stack(At::N, Size::D);
        let bytes = i64::from(self.size.bytes());
        let at = |offset: i64| if offset == 0 { format!("[{base}]") } else { format!("[{base}, #{offset}]") };
        Some(match field {
            Field::Address if self.get(24, 1) == 1 => at(bytes * i64::from(self.get(10, 12))),
            Field::Address => match (self.get(21, 1), self.get(10, 2), self.signed(12, 9)) {
                (0, 0, offset) if offset < 0 || offset % bytes != 0 => at(offset),
                (0, 1, step) => format!("[{base}], #{step}"),
                (1, 2, _) if self.get(12, 1) == 1 => format!("[{base}, {} #{}]", self.index("lsl")?, self.size as u32),
                (1, 2, _) => format!("[{base}, {}]", self.index("")?.trim_end_matches(", ")),
                _ => return None,
            },
            Field::PairAddress => match (self.get(23, 2), bytes * self.signed(15, 7)) {
                (1, step) => format!("[{base}], #{step}"),
                (2, offset) => at(offset),
                (3, step) => format!("[{base}, #{step}]!"),
                _ => return None,
            },
            Field::SteppedBase => match (self.get(23, 1), self.number(At::M), self.form.layout.fields[0]) {
                (0, 0, _) => at(0),
                (1, 31, Field::List(length @ 2..)) => format!("[{base}], #{}", length * self.register_bytes()),
                (1, 31, _) => format!("[{base}], #{bytes}"),
                _ => return None,
            },
            _ => at(0),
        })
    }
}

fn float_size(field: u32) -> Option<Size> {
    [Some(Size::S), Some(Size::D), None, Some(Size::H)][field as usize]
}

fn shifted_left(count: u32) -> String {
    if count == 0 { String::new() } else { format!(", lsl #{count}") }
}
