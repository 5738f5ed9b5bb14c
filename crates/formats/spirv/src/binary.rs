//! A module as words, split into instructions whose operands fit the grammar.

use lanewise_base::{Diagnostic, Place, Result};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::Op;

use crate::grammar::{self, Count, Entry, Kind, Table};

pub const MAGIC: u32 = spirv::MAGIC_NUMBER;
pub(crate) const HEADER_WORDS: usize = 5;

/// The words of a file of either byte order.
pub fn from_bytes(bytes: &[u8]) -> Result<Vec<u32>> {
    let (words, rest) = bytes.as_chunks();
    match rest {
        [] if bytes.starts_with(&MAGIC.to_be_bytes()) => Ok(words.iter().copied().map(u32::from_be_bytes).collect()),
        [] => Ok(words.iter().copied().map(u32::from_le_bytes).collect()),
        _ => Err(Diagnostic::invalid("the module ends inside a word").at(Place::word(words.len() as u64))),
    }
}

pub fn to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().map(|word| word.to_le_bytes()).collect::<Vec<_>>().into_flattened()
}

pub fn push_string(words: &mut Vec<u32>, text: &[u8]) {
    let (whole, rest) = text.as_chunks();
    words.extend(whole.iter().copied().map(u32::from_le_bytes));
    words.push(rest.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte)));
}

/// The bytes of the string at the start of `words`.
#[inline]
pub fn string_bytes(words: &[u32]) -> impl Iterator<Item = u8> {
    (0..4 * words.len()).map(|at| words[at / 4].to_le_bytes()[at % 4]).take_while(|&byte| byte != 0)
}

/// The string at the start of `words`, and the words after it.
pub fn string(words: &[u32]) -> (Vec<u8>, &[u32]) {
    let text: Vec<u8> = string_bytes(words).collect();
    let rest = words.get(text.len() / 4 + 1..).unwrap_or_default();
    (text, rest)
}

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    /// `Nop` also for the few instructions that are newer than the `spirv` crate: see [`Instruction::is_unlisted`].
    pub opcode: Op,
    pub entry: &'static Entry,
    /// Of its first word.
    pub offset: u32,
    /// 0 if it has none.
    pub result_type: u32,
    pub result: u32,
    /// What follows those two. There are at least as many words as the grammar demands.
    pub operands: &'a [u32],
}

impl Instruction<'_> {
    /// Whether only the grammar knows the opcode. Whoever acts on `opcode` must refuse such an instruction first.
    pub fn is_unlisted(&self) -> bool {
        self.opcode as u32 != self.entry.number
    }

    pub fn place(&self) -> Place {
        Place::word(self.offset.into())
    }
}

#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub kind: Kind,
    pub words: &'a [u32],
}

pub struct Binary<'a> {
    pub version: u32,
    pub generator: u32,
    pub bound: u32,
    pub instructions: Vec<Instruction<'a>>,
    /// The name of each imported set, by id.
    pub imports: FxHashMap<u32, String>,
    /// For each id, 1 more than the index of the instruction that defines it.
    definitions: Vec<u32>,
}

/// The universal limit of the specification.
const MAX_ID: u32 = 0x3f_ffff;

impl<'a> Binary<'a> {
    pub fn parse(words: &'a [u32]) -> Result<Binary<'a>> {
        let invalid = |offset: usize, message: String| Diagnostic::invalid(message).at(Place::word(offset as u64));
        let &[MAGIC, version, generator, bound, _, ..] = words else {
            let problem =
                if words.first() == Some(&MAGIC) { "the header is cut short" } else { "invalid magic number" };
            return Err(invalid(words.len().min(HEADER_WORDS), format!("Invalid SPIR-V module: {problem}")));
        };
        let mut binary = Binary {
            version,
            generator,
            bound,
            instructions: Vec::with_capacity(words.len() / 3),
            imports: FxHashMap::default(),
            definitions: Vec::with_capacity((bound as usize).min(words.len())),
        };
        let mut offset = HEADER_WORDS;
        let opcodes = grammar::opcodes();
        while let Some(first) = words.get(offset) {
            let count = (first >> 16) as usize;
            let opcode = first & 0xffff;
            let Some(mut operands) = words.get(offset + 1..offset + count) else {
                return Err(invalid(offset, format!("an instruction of {count} words does not fit in the module")));
            };
            let unknown = || invalid(offset, format!("UnimplementedOpCode: Unimplemented opcode {opcode}"));
            let entry = opcodes.get(opcode).ok_or_else(unknown)?;
            let mut take = |present: bool| {
                if present { operands.split_off_first().copied().filter(|&id| id != 0) } else { Some(0) }
            };
            let Some((result_type, result)) = take(entry.has_type()).zip(take(entry.has_result())) else {
                return Err(invalid(offset, format!("Op{} lacks its result", entry.name)));
            };
            let opcode = Op::from_u32(opcode).unwrap_or(Op::Nop);
            let instruction = Instruction { opcode, entry, offset: offset as u32, result_type, result, operands };
            if operands.len() + usize::from(entry.has_type()) + usize::from(entry.has_result()) < entry.least_words() {
                return Err(invalid(offset, format!("Op{} has too few operands", entry.name)));
            }
            binary.instructions.push(instruction);
            if result != 0 {
                if result > MAX_ID {
                    return Err(invalid(offset, format!("the id {result} is out of bounds")));
                }
                if result as usize >= binary.definitions.len() {
                    binary.definitions.resize(result as usize + 1, 0);
                }
                if std::mem::replace(&mut binary.definitions[result as usize], binary.instructions.len() as u32) != 0 {
                    return Err(invalid(offset, format!("the id {result} is defined twice")));
                }
            }
            if opcode == Op::ExtInstImport {
                binary.imports.insert(result, String::from_utf8_lossy(&string(operands).0).into_owned());
            }
            offset += count;
        }
        Ok(binary)
    }

    /// 1 more than the highest id that is defined.
    pub fn id_count(&self) -> usize {
        self.definitions.len()
    }

    #[inline]
    pub fn definition(&self, id: u32) -> Option<Instruction<'a>> {
        Some(self.instructions[self.definitions.get(id as usize)?.checked_sub(1)? as usize])
    }

    /// The set of extended instructions that `id` imports, if the grammar has it.
    pub fn imported(&self, id: u32) -> Option<&'static Table> {
        table_for_import(self.imports.get(&id)?)
    }

    /// How many words a case of this `OpSwitch` has for its number.
    pub fn case_words(&self, switch: &Instruction) -> usize {
        let ty = switch.operands.first().and_then(|&selector| self.definition(self.definition(selector)?.result_type));
        ty.filter(|ty| ty.opcode == Op::TypeInt && switch.opcode == Op::Switch)
            .map_or(1, |ty| ty.operands[0].div_ceil(32).max(1) as usize)
    }

    /// The operands after the result. Words that the grammar does not explain are numbers.
    pub fn operands(&self, instruction: &Instruction<'a>) -> SmallVec<[Operand<'a>; 8]> {
        let mut walk = Walk::after_result(instruction.entry);
        let mut rest = instruction.operands;
        let mut operands = SmallVec::new();
        while let Some(&first) = rest.first() {
            let kind = walk.next_kind();
            let length = match kind {
                Kind::String => rest.len() - string(rest).1.len(),
                Kind::Constant => rest.len(),
                Kind::Case => self.case_words(instruction).min(rest.len()),
                _ => 1,
            };
            operands.push(Operand { kind, words: rest.split_off(..length).unwrap_or_default() });
            walk.saw(kind, first, || self.imported(instruction.operands[0]));
        }
        operands
    }
}

pub(crate) fn table_for_import(name: &str) -> Option<&'static Table> {
    grammar::find_table(match name {
        "SPIRV.debug" => "OpenCL.DebugInfo.100",
        "NonSemantic.Shader.DebugInfo.200" => "NonSemantic.Shader.DebugInfo.100",
        _ => name,
    })
}

/// Tells the kind of each operand in turn, which may depend on the values before it.
pub struct Walk(SmallVec<[(Kind, Count); 16]>);

impl Walk {
    /// From the first word after the opcode's.
    pub fn new(entry: &Entry) -> Walk {
        Walk(entry.operands().iter().rev().copied().collect())
    }

    /// From the first word after the result and its type.
    pub fn after_result(entry: &Entry) -> Walk {
        let is_operand = |(kind, _): &(Kind, Count)| !matches!(kind, Kind::Result | Kind::ResultType);
        Walk(entry.operands().iter().rev().copied().filter(is_operand).collect())
    }

    pub fn next_kind(&mut self) -> Kind {
        match self.0.last() {
            Some(&(kind, Count::Any)) => kind,
            _ => self.0.pop().map_or(Kind::Number, |(kind, _)| kind),
        }
    }

    pub fn saw(&mut self, kind: Kind, value: u32, set: impl FnOnce() -> Option<&'static Table>) {
        match kind {
            Kind::Case => self.0.push((Kind::Id, Count::One)),
            Kind::IdAndNumber => self.0.push((Kind::Number, Count::One)),
            Kind::Enum(table) => {
                let at = self.0.len();
                for &operand in table.parts(value).flatten().flat_map(Entry::operands) {
                    self.0.insert(at, operand);
                }
            }
            Kind::Opcode => self.continue_with(grammar::opcodes().get(value)),
            Kind::ExtendedInstruction => self.continue_with(set().and_then(|set| set.get(value))),
            _ => {}
        }
    }

    /// The operands of an instruction that an operand has named come next.
    fn continue_with(&mut self, entry: Option<&Entry>) {
        if let Some(entry) = entry {
            self.0.extend(Walk::after_result(entry).0);
        }
    }
}
