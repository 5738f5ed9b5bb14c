//! The Khronos translator's text form (`.spt`): each instruction's word count, name and operands in binary order.

use std::io::Write;

use lanewise_base::{Diagnostic, Place, Result, decode_text};
use rustc_hash::FxHashMap;
use spirv::Op;

use crate::binary::{HEADER_WORDS, Walk, table_for_import};
use crate::grammar::{self, Kind, Table};
use crate::{Binary, push_string, string};

/// The debug instructions whose names are not the grammar's.
const DEBUG_NAMES: [(u32, &str); 12] = [
    (1, "DebugCompilationUnit"),
    (13, "DebugTypePtrToMember"),
    (14, "DebugTemplate"),
    (15, "DebugTemplateParameter"),
    (16, "DebugTemplateTemplateParameter"),
    (17, "DebugTemplateParameterPack"),
    (19, "DebugFunctionDeclaration"),
    (36, "DebugModuleINTEL"),
    (109, "DebugTypeArrayDynamic"),
    (110, "DebugTypeSubrange"),
    (111, "DebugTypeString"),
    (200, "DebugModule"),
];

fn own_names(table: &Table) -> &'static [(u32, &'static str)] {
    if table.name.contains("Debug") { &DEBUG_NAMES } else { &[] }
}

/// The translator keeps some older names, such as those that integer dot products had as an extension.
pub fn translator_name(name: &str) -> std::borrow::Cow<'_, str> {
    if name == "FuncParamIOKindINTEL" {
        return "FuncParamIOKind".into();
    }
    let is_promoted =
        name.starts_with("DotProduct") || ["SDot", "UDot", "SUDot"].iter().any(|stem| name.starts_with(stem));
    if is_promoted { format!("{name}KHR").into() } else { name.into() }
}

pub fn to_translator_text(words: &[u32]) -> Result<Vec<u8>> {
    let binary = Binary::parse(words)?;
    let mut text = Vec::new();
    for word in &words[..HEADER_WORDS] {
        _ = write!(text, "{word} ");
    }
    text.push(b'\n');
    for instruction in &binary.instructions {
        let name = instruction.entry.name;
        let offset = instruction.offset as usize;
        text.extend(matches!(instruction.opcode, Op::Function | Op::Label | Op::FunctionEnd).then_some(b'\n'));
        _ = write!(text, "{} {} ", words[offset] >> 16, translator_name(name));
        for id in [instruction.result_type, instruction.result].iter().filter(|&&id| id != 0) {
            _ = write!(text, "{id} ");
        }
        for operand in binary.operands(instruction) {
            let table = match operand.kind {
                Kind::Enum(table) if matches!(table.name, "Capability" | "Decoration" | "LinkageType") => Some(table),
                Kind::ExtendedInstruction => binary.imported(instruction.operands[0]),
                _ => None,
            };
            let own =
                |table| own_names(table).iter().find(|(number, _)| *number == operand.words[0]).map(|(_, name)| *name);
            if let Some(name) =
                table.and_then(|table| own(table).or(table.get(operand.words[0]).map(|entry| entry.name)))
            {
                _ = write!(text, "{} ", translator_name(name));
            } else if matches!(operand.kind, Kind::String) {
                text.push(b'"');
                for byte in string(operand.words).0 {
                    text.extend((byte == b'"').then_some(b'\\').into_iter().chain([byte]));
                }
                text.extend(b"\" ");
            } else {
                for word in operand.words {
                    _ = write!(text, "{word} ");
                }
            }
        }
        text.extend(if instruction.opcode == Op::FunctionEnd { &b"\n\n"[..] } else { b"\n" });
    }
    Ok(text)
}

struct Tokens<'a> {
    rest: &'a [u8],
    line: u32,
}

impl<'a> Tokens<'a> {
    /// A word, or a string with its quotes.
    fn next(&mut self) -> Option<&'a [u8]> {
        loop {
            let length = match self.rest {
                [] => return None,
                [b';', ..] => self.rest.iter().position(|&byte| byte == b'\n'),
                [b'"', ..] => {
                    self.rest.windows(2).position(|pair| pair[1] == b'"' && pair[0] != b'\\').map(|at| at + 2)
                }
                [first, ..] if first.is_ascii_whitespace() => Some(1),
                _ => self.rest.iter().position(u8::is_ascii_whitespace),
            };
            let token = self.rest.split_off(..length.unwrap_or(self.rest.len()))?;
            self.line += token.iter().filter(|&&byte| byte == b'\n').count() as u32;
            if token[0] != b';' && !token[0].is_ascii_whitespace() {
                return Some(token);
            }
        }
    }

    fn expected(&self, what: &str) -> Diagnostic {
        Diagnostic::invalid(format!("expected {what}")).at(Place::text(self.line, 0))
    }
}

fn number(token: &[u8], names: Option<&Table>) -> Option<u32> {
    let text = str::from_utf8(token).ok()?;
    let own = |table| own_names(table).iter().find(|(_, name)| *name == text).map(|(number, _)| *number);
    text.parse::<i64>()
        .ok()
        .map(|value| value as u32)
        .or_else(|| own(names?).or(names?.named(text).map(|entry| entry.number)))
        .or_else(|| names?.entries().iter().find(|entry| translator_name(entry.name) == text).map(|entry| entry.number))
}

pub fn from_translator_text(text: &[u8]) -> Result<Vec<u32>> {
    let text = decode_text(text);
    let mut tokens = Tokens { rest: &text, line: 1 };
    let header = |_| {
        tokens.next().and_then(|token| number(token, None)).ok_or_else(|| tokens.expected("a number of the header"))
    };
    let mut words: Vec<u32> = (0..HEADER_WORDS).map(header).collect::<Result<_>>()?;
    let mut imports = FxHashMap::default();
    while let Some(token) = tokens.next() {
        // The original lets an instruction of no words stand.
        if token == b"0" {
            tokens.next();
            continue;
        }
        let count = number(token, None)
            .filter(|count| (1..=0xffff).contains(count))
            .ok_or_else(|| tokens.expected("a word count"))?;
        let entry = tokens.next().and_then(|token| grammar::opcodes().get(number(token, Some(grammar::opcodes()))?));
        let entry = entry.ok_or_else(|| tokens.expected("the name of an instruction"))?;
        let start = words.len();
        let mut walk = Walk::new(entry);
        words.push(entry.number);
        // People who edit a string seldom correct the count, so a string may end the instruction or run past its count.
        while words.len() < start + count as usize {
            let kind = walk.next_kind();
            let line = tokens.line;
            let before = tokens.rest;
            let token = tokens.next().ok_or_else(|| tokens.expected("an operand"))?;
            if let [b'"', inner @ .., b'"'] = token {
                let kept =
                    inner.iter().enumerate().filter(|&(at, &byte)| byte != b'\\' || inner.get(at + 1) != Some(&b'"'));
                push_string(&mut words, &kept.map(|(_, &byte)| byte).collect::<Vec<u8>>());
                continue;
            }
            if tokens.line != line && entry.operands().iter().any(|(kind, _)| matches!(kind, Kind::String)) {
                tokens.rest = before;
                tokens.line = line;
                break;
            }
            let set = || imports.get(words.get(start + 3)?).copied().flatten();
            let names = match kind {
                Kind::Enum(table) => Some(table),
                Kind::Opcode => Some(grammar::opcodes()),
                _ => set(),
            };
            let value = number(token, names).ok_or_else(|| tokens.expected("a number or a known name"))?;
            walk.saw(kind, value, set);
            words.push(value);
        }
        words[start] |=
            u32::from(u16::try_from(words.len() - start).map_err(|_| tokens.expected("a shorter string"))?) << 16;
        if let (Some(Op::ExtInstImport), [_, id, name @ ..]) = (Op::from_u32(entry.number), &words[start..]) {
            imports.insert(*id, table_for_import(&String::from_utf8_lossy(&string(name).0)));
        }
    }
    Ok(words)
}
