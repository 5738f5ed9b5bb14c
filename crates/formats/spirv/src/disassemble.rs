//! The assembly syntax of SPIRV-Tools, with ids as numbers.

use std::fmt::Write;

use lanewise_base::Result;
use spirv::Op;

use crate::grammar::{self, Kind};
use crate::{Binary, Instruction, Operand, string};

pub fn disassemble(words: &[u32]) -> Result<String> {
    let binary = Binary::parse(words)?;
    let major = binary.version >> 16;
    let minor = binary.version >> 8 & 0xff;
    let tool = binary.generator >> 16;
    let release = binary.generator & 0xffff;
    let bound = binary.bound;
    let mut text = format!(
        "; SPIR-V\n; Version: {major}.{minor}\n; Generator: Unknown({tool}); {release}\n; Bound: {bound}\n; Schema: 0\n"
    );
    for instruction in &binary.instructions {
        let result = if instruction.result == 0 { String::new() } else { format!("%{} = ", instruction.result) };
        _ = write!(text, "{result:>15}Op{}", instruction.entry.name);
        if instruction.result_type != 0 {
            _ = write!(text, " %{}", instruction.result_type);
        }
        for operand in binary.operands(instruction) {
            _ = write!(text, " {}", spell(&binary, instruction, operand));
        }
        text.push('\n');
    }
    Ok(text)
}

fn spell(binary: &Binary, instruction: &Instruction, Operand { kind, words }: Operand) -> String {
    let first = words[0];
    let wide = words.iter().rev().fold(0u64, |value, &word| value << 32 | u64::from(word));
    let named = |table: Option<&'static grammar::Table>| Some(table?.get(first)?.name.to_owned());
    match kind {
        Kind::Id | Kind::IdAndNumber | Kind::Result | Kind::ResultType => Some(format!("%{first}")),
        Kind::String => {
            let text = String::from_utf8_lossy(&string(words).0).replace('\\', "\\\\").replace('"', "\\\"");
            Some(format!("\"{text}\""))
        }
        Kind::Enum(table) => {
            table.parts(first).map(|part| Some(part?.name)).collect::<Option<Vec<_>>>().map(|names| names.join("|"))
        }
        Kind::ExtendedInstruction => named(binary.imported(instruction.operands[0])),
        Kind::Opcode => named(Some(grammar::opcodes())),
        Kind::Constant => binary.definition(instruction.result_type).and_then(|ty| match (ty.opcode, ty.operands) {
            (Op::TypeFloat, [16]) => Some(float(half::f16::from_bits(first as u16).into(), wide, 5, 10)),
            (Op::TypeFloat, [32]) => Some(float(f32::from_bits(first).into(), wide, 8, 23)),
            (Op::TypeFloat, [64]) => Some(float(f64::from_bits(wide), wide, 11, 52)),
            (Op::TypeInt, [..=32, 1]) => Some((first as i32).to_string()),
            (Op::TypeInt, [_, 1]) => Some((wide as i64).to_string()),
            _ => None,
        }),
        Kind::Number | Kind::Case => None,
    }
    .unwrap_or_else(|| wide.to_string())
}

/// Infinities and NaNs are spelled in hexadecimal, with an exponent one past the largest.
fn float(value: f64, bits: u64, exponent_bits: u32, fraction_bits: u32) -> String {
    if value.is_finite() {
        return format!("{value:?}");
    }
    let digits = fraction_bits.div_ceil(4);
    let fraction = (bits & ((1 << fraction_bits) - 1)) << (4 * digits - fraction_bits);
    let sign = if bits >> (exponent_bits + fraction_bits) & 1 == 1 { "-" } else { "" };
    format!("{sign}0x1.{fraction:0width$x}p+{}", 1 << (exponent_bits - 1), width = digits as usize)
}
