//! Readable assembly, decoded from the very words that run.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::LazyLock;

use super::opcodes::ALL;
use super::{At, Field, Form, HALF_BY_NUMBER, OTHER_OPERAND, PC_AHEAD, SizeField, UPWARDS, rotated_byte};

const CONDITIONS: [&str; 15] = ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", ""];
const SHIFTS: [&str; 4] = ["lsl", "lsr", "asr", "ror"];

static FIXED_BITS: LazyLock<Vec<u32>> = LazyLock::new(|| ALL.iter().map(|opcode| !opcode.form.free_bits()).collect());

/// Labels go by their offsets in the code, of which `text` is the part from `start`.
pub fn disassemble(text: &[u8], start: usize) -> String {
    let words = (start as i64..).step_by(4).zip(text.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)));
    let mut targets = BTreeSet::new();
    let mut line = |(offset, bits): (i64, u32)| {
        let label = |distance| format!("{:#x}", offset + distance);
        let Some((word, text)) = decode(bits, &label) else { return (offset, format!(".word {bits:#010x}")) };
        targets.extend(word.form.fields.contains(&Field::Label).then(|| offset + word.distance()));
        (offset, text)
    };
    let lines: Vec<(i64, String)> = words.map(&mut line).collect();
    let mut listing = String::new();
    for (offset, line) in lines {
        if targets.contains(&offset) {
            _ = writeln!(listing, "{offset:#x}:");
        }
        _ = writeln!(listing, "    {line}");
    }
    listing
}

/// One instruction as an assembler reads it. None unless an assembler would choose these very bits.
pub fn spell(bits: u32) -> Option<(&'static Form, String)> {
    decode(bits, &|distance| format!("#{}", distance - PC_AHEAD)).map(|(word, text)| (word.form, text))
}

fn decode(bits: u32, label: &dyn Fn(i64) -> String) -> Option<(Word, String)> {
    let rows = ALL.iter().zip(FIXED_BITS.iter()).filter(|&(opcode, fixed)| (bits ^ opcode.bits) & fixed == 0);
    rows.map(|(opcode, _)| Word { bits, form: opcode.form }).find_map(|word| Some((word, word.text(label)?)))
}

#[derive(Clone, Copy)]
struct Word {
    bits: u32,
    form: &'static Form,
}

impl Word {
    fn get(self, at: u32, width: u32) -> u32 {
        self.bits >> at & ((1 << width) - 1)
    }

    fn distance(self) -> i64 {
        i64::from((self.bits << 8) as i32 >> 6) + PC_AHEAD
    }

    fn lane_bits(self) -> Option<u32> {
        match self.form.size {
            SizeField::None => Some(0),
            SizeField::At(at) => Some(8 << self.get(at, 2)).filter(|&bits| bits < 64),
            SizeField::Float => Some(32 << self.get(8, 1)),
            SizeField::Shift => {
                let bits = 8 << self.get(19, 3).checked_ilog2()?;
                let has_count = matches!(self.form.fields.last(), Some(Field::LeftCount | Field::RightCount));
                (has_count || self.get(16, 6) == bits).then_some(bits)
            }
        }
    }

    fn text(self, label: &dyn Fn(i64) -> String) -> Option<String> {
        let bits = self.lane_bits()?;
        let mut name = String::new();
        for mark in self.form.name.chars() {
            match mark {
                '#' => name += &bits.to_string(),
                '%' => name += &(2 * bits).to_string(),
                '?' => name += ["s", "u"][self.get(24, 1) as usize],
                '!' => name += ["", "s"][self.get(20, 1) as usize],
                '*' => name += CONDITIONS.get(self.get(28, 4) as usize)?,
                letter => name.push(letter),
            }
        }
        let operands = self.form.fields.iter().map(|&field| self.operand(field, bits, label));
        Some(format!("{name} {}", operands.collect::<Option<Vec<_>>>()?.join(", ")).trim_end().to_owned())
    }

    fn general(self, at: u32) -> String {
        match self.get(at, 4) {
            number @ 13.. => ["sp", "lr", "pc"][number as usize - 13].to_owned(),
            number => format!("r{number}"),
        }
    }

    fn double(self, at: At) -> u32 {
        let [four, one] = at.places();
        self.get(one, 1) << 4 | self.get(four, 4)
    }

    fn operand(self, field: Field, lane_bits: u32, label: &dyn Fn(i64) -> String) -> Option<String> {
        Some(match field.resolved(self.bits) {
            Field::R(at) => self.general(at),
            Field::Q(at) => format!("q{}", self.double(at) / 2),
            Field::D(at) | Field::F(at) => format!("d{}", self.double(at)),
            Field::S(at) => format!("s{}", self.double(at) % 16 * 2 + self.double(at) / 16),
            Field::Lane(at, bit) => {
                let lane = format!("d{}[{}]", self.double(at), self.get(bit, 1));
                if self.form.fields.contains(&Field::SteppedBase) { format!("{{{lane}}}") } else { lane }
            }
            Field::List(count, distance) => list(self.double(At::D), count, distance)?,
            Field::Table(at) => list(self.double(at), 2, 1)?,
            Field::Flexible => self.flexible()?,
            Field::HalfWord => format!("#{:#x}", self.get(16, 4) << 12 | self.get(0, 12)),
            Field::BitField => format!("#{}, #{}", self.get(7, 5), self.get(16, 5) + 1),
            Field::WordAddress if self.bits & OTHER_OPERAND == 0 => self.address(self.get(0, 12)),
            Field::WordAddress if self.get(4, 1) == 0 => self.indexed_address(&self.shifted()?)?,
            Field::HalfAddress if self.bits & HALF_BY_NUMBER != 0 => self.address(self.get(8, 4) << 4 | self.get(0, 4)),
            Field::HalfAddress if self.get(8, 4) == 0 => self.indexed_address(&self.general(0))?,
            Field::WordAddress | Field::HalfAddress => return None,
            Field::FloatAddress => self.address(4 * self.get(0, 8)),
            Field::Base => format!("[{}]", self.general(16)),
            Field::SteppedBase => format!("[{}]{}", self.general(16), ["!", ""][self.get(1, 1) as usize]),
            Field::LeftCount => format!("#{}", self.get(16, 6) - lane_bits),
            Field::RightCount => format!("#{}", 2 * lane_bits - self.get(16, 6)),
            Field::SpreadByte(place_bits) => self.spread_byte(self.get(9, place_bits))?,
            Field::FirstByte => format!("#{}", self.get(8, 4)),
            Field::Label => label(self.distance()),
            Field::Text(text) => text.to_owned(),
        })
    }

    fn spread_byte(self, place: u32) -> Option<String> {
        let byte = self.get(24, 1) << 7 | self.get(16, 3) << 4 | self.get(0, 4);
        (byte != 0 || place == 0).then(|| format!("#{:#x}", byte << (8 * place)))
    }

    fn flexible(self) -> Option<String> {
        if self.bits & OTHER_OPERAND != 0 {
            let number = self.get(0, 8).rotate_right(2 * self.get(8, 4));
            return (rotated_byte(number) == Some(self.get(0, 12))).then(|| format!("#{number:#x}"));
        }
        match (self.get(4, 1), self.get(7, 1)) {
            (0, _) => self.shifted(),
            (_, 0) => Some(format!("{}, {} {}", self.general(0), SHIFTS[self.get(5, 2) as usize], self.general(8))),
            _ => None,
        }
    }

    fn shifted(self) -> Option<String> {
        match (self.get(5, 2), self.get(7, 5)) {
            (0, 0) => Some(self.general(0)),
            (_, 0) => None,
            (shift, count) => Some(format!("{}, {} #{count}", self.general(0), SHIFTS[shift as usize])),
        }
    }

    fn address(self, offset: u32) -> String {
        match (self.bits & UPWARDS, offset) {
            (0, _) => format!("[{}, #-{offset}]", self.general(16)),
            (_, 0) => format!("[{}]", self.general(16)),
            _ => format!("[{}, #{offset}]", self.general(16)),
        }
    }

    fn indexed_address(self, index: &str) -> Option<String> {
        (self.bits & UPWARDS != 0).then(|| format!("[{}, {index}]", self.general(16)))
    }
}

fn list(first: u32, count: u32, distance: u32) -> Option<String> {
    let names: Vec<String> = (0..count).map(|index| format!("d{}", first + index * distance)).collect();
    (first + (count - 1) * distance < 32).then(|| format!("{{{}}}", names.join(", ")))
}
