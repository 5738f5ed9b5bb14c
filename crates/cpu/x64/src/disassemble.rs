//! Readable assembly, decoded from the very bytes that run.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, Formatter, Instruction, IntelFormatter};
use lanewise_machine::Code;

/// Intel syntax. Labels and constants go by their offsets in [`Code::bytes`].
pub fn assembly(code: &Code) -> String {
    let decoder =
        |text: &Range<usize>| Decoder::with_ip(64, &code.bytes[text.clone()], text.start as u64, DecoderOptions::NONE);
    let decoded: Vec<Instruction> = code.texts.iter().flat_map(decoder).collect();
    let targets: BTreeSet<u64> = decoded.iter().map(Instruction::near_branch_target).filter(|&at| at > 0).collect();
    let mut formatter = IntelFormatter::new();
    let mut text = String::new();
    let options = formatter.options_mut();
    options.set_space_after_operand_separator(true);
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    for instruction in &decoded {
        if targets.contains(&instruction.ip()) {
            _ = writeln!(text, "{:#x}:", instruction.ip());
        }
        text.push_str("    ");
        formatter.format(instruction, &mut text);
        text.push('\n');
    }
    text
}
