//! Reads SPIR-V into LLVM IR.
//!
//! Takes any words. Gives a module that has passed the verifier, or an error with a word offset. An id outside
//! functions is translated when it is first asked for, and its [`Meaning`] is kept.
//!
//! The module is built with typed pointers, which the names of built-ins need. Unless the style keeps them, they
//! are made opaque at the end, so pointees need not agree on the way.

mod aliasing;
mod annotations;
mod arithmetic;
mod atomics;
mod builtins;
mod composites;
mod debug;
mod enqueue;
mod extended;
mod friendly;
mod function;
mod globals;
mod groups;
mod images;
mod instructions;
mod intel;
mod kernels;
mod mangling;
mod matrices;
mod memory;
mod support;
mod types;
mod values;
mod vector_compute;

use lanewise_base::{Diagnostic, Place, Result};
use lanewise_llvm::*;
use lanewise_spirv::{Binary, Instruction as Words, grammar, string};
use rustc_hash::FxHashMap;

use crate::enumerants::*;
use crate::options::refusal;
use crate::quirks::Quirk;
use crate::{Environment, Options, Style, table};
pub use support::check_support;

const VECTOR_ALIGNMENTS: &str = "i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024";

#[derive(Clone, Copy, Default)]
enum Meaning {
    #[default]
    Unknown,
    /// It is being translated.
    Open,
    Type(Type),
    Value(Value),
    /// The address of a built-in variable, or of one of its components.
    Builtin(BuiltIn, Option<Value>),
    /// A whole built-in vector that has been loaded, whose components are asked for one by one.
    Loaded(BuiltIn),
    /// The address of the constant sampler with this id.
    Sampler(u32),
    /// An image and its sampler.
    Sampled(Value, Value),
}

struct Reader<'a> {
    binary: &'a Binary<'a>,
    options: &'a Options,
    style: Style,
    environment: Environment,
    module: Module,
    size_type: Type,
    meanings: Vec<Meaning>,
    depth: u32,
    /// By id, as words.
    names: Vec<&'a [u32]>,
    /// Each decoration's number and operands.
    decorations: FxHashMap<u32, Vec<&'a [u32]>>,
    entry_points: FxHashMap<u32, Text>,
    /// Each execution mode's number and operands, by kernel.
    modes: FxHashMap<u32, Vec<&'a [u32]>>,
    uses_vector_compute: bool,
    /// The source was OpenCL C++.
    is_cpp: bool,
    /// The texts of `UserSemantic` on members, by the id of their struct.
    member_annotations: FxHashMap<u32, Vec<(u32, Vec<u8>)>>,
    /// Globals with the text of their `UserSemantic`.
    annotations: Vec<(GlobalId, Vec<u8>)>,
    /// The lists in strings of the form `NAME.KERNEL.LIST`, by `NAME.KERNEL`.
    carried_lists: FxHashMap<String, String>,
    declared: FxHashMap<(String, Type), GlobalId>,
    /// The domains, scopes and lists of aliasing, by id.
    alias_nodes: FxHashMap<u32, Md>,
    /// The address of a built-in variable has been used as a value, which a call cannot stand for.
    needs_builtin_addresses: bool,
    function: Function,
    /// The offsets of the instructions of `function`.
    body: std::ops::Range<u32>,
    block: Block,
    origin: Origin,
    location: Option<Md>,
    /// Stand-ins for values that were used before their instruction was read, with their ids.
    awaited: FxHashMap<u32, Inst>,
    /// The names in `function`. Few functions need them, so they are gathered on demand.
    taken_names: Option<rustc_hash::FxHashSet<Text>>,
    name_count: u32,
    /// The types under which pointers enter the name of the next built-in.
    seen_types: Vec<(Value, Type)>,
    debug: debug::State,
}

fn invalid<T>(problem: impl std::fmt::Display) -> Result<T> {
    Err(Diagnostic::invalid(format!("Invalid SPIR-V module: {problem}")))
}

fn unimplemented_opcode(number: u32) -> Diagnostic {
    refusal(format!("UnimplementedOpCode: Unimplemented opcode {number}"))
}

/// Each specialisation constant's `SpecId`, size in bytes and LLVM type.
pub fn specialization_constants(words: &[u32]) -> Result<Vec<(u32, u32, String)>> {
    let binary = Binary::parse(words)?;
    let describe = |instruction: &Words| {
        let &[target, decoration, id] = instruction.operands else { return None };
        if instruction.opcode != Spv::Decorate || decoration != Decoration::SpecId as u32 {
            return None;
        }
        let ty = binary.definition(binary.definition(target)?.result_type)?;
        let bits = ty.operands.first().copied().unwrap_or(1);
        Some((
            binary.definition(target)?.offset,
            (id, bits.div_ceil(8), format!("{}{bits}", if ty.opcode == Spv::TypeFloat { "f" } else { "i" })),
        ))
    };
    Ok(binary
        .instructions
        .iter()
        .filter_map(describe)
        .collect::<std::collections::BTreeMap<_, _>>()
        .into_values()
        .collect())
}

/// Untyped pointers give no pointees to keep. Those are inferred if the module is written for an old release.
fn style_for(binary: &Binary, options: &Options) -> Style {
    let style = options.style.unwrap_or(Style::of_generator(binary.generator));
    let has_untyped_pointers = || binary.instructions.iter().any(|own| own.opcode == Spv::TypeUntypedPointerKHR);
    if style.has(Quirk::TypedPointers) && has_untyped_pointers() { Style::Release22 } else { style }
}

pub fn to_llvm(words: &[u32], options: &Options) -> Result<Module> {
    let binary = Binary::parse(words)?;
    check_support(&binary, options)?;
    let mut reader = Reader {
        binary: &binary,
        options,
        style: style_for(&binary, options),
        environment: options.environment.unwrap_or(Environment::OpenCl12),
        module: Module::default(),
        size_type: Type::I64,
        meanings: vec![Meaning::Unknown; binary.id_count()],
        depth: 0,
        names: vec![&[]; binary.id_count()],
        decorations: FxHashMap::default(),
        entry_points: FxHashMap::default(),
        modes: FxHashMap::default(),
        uses_vector_compute: false,
        is_cpp: false,
        member_annotations: FxHashMap::default(),
        annotations: Vec::new(),
        carried_lists: FxHashMap::default(),
        declared: FxHashMap::default(),
        alias_nodes: FxHashMap::default(),
        needs_builtin_addresses: false,
        function: Function::default(),
        body: 0..0,
        block: Block::from_u32(0),
        origin: Origin::default(),
        location: None,
        awaited: FxHashMap::default(),
        taken_names: None,
        name_count: 0,
        seen_types: Vec::new(),
        debug: debug::State::default(),
    };
    reader.module.typed_pointers = true;
    let outcome = reader.module();
    if reader.needs_builtin_addresses && !options.builtins_as_globals {
        return to_llvm(words, &Options { builtins_as_globals: true, ..options.clone() });
    }
    outcome.map_err(|error| error.at(reader.origin.place()).at(Place::word(words.len() as u64)))?;
    let mut module = reader.module;
    if !reader.style.has(Quirk::TypedPointers) {
        lanewise_llvm_io::make_opaque(&mut module);
    }
    lanewise_llvm_io::check(&module).map(|()| module).map_err(|error| error.at(Place::word(words.len() as u64)))
}

impl<'a> Reader<'a> {
    fn b(&mut self) -> Builder<'_> {
        Builder {
            module: &mut self.module,
            function: &mut self.function,
            block: self.block,
            origin: self.origin,
            location: self.location,
        }
    }

    fn has(&self, quirk: Quirk) -> bool {
        self.style.has(quirk)
    }

    fn definition(&self, id: u32) -> Result<Words<'a>> {
        self.binary.definition(id).map_or_else(|| invalid(format_args!("the id {id} is not defined")), Ok)
    }

    fn name(&self, id: u32) -> Text {
        self.names.get(id as usize).copied().map_or_else(Text::default, text)
    }

    /// The operands of each decoration of this kind on `id`.
    fn decorated(&self, id: u32, decoration: Decoration) -> impl Iterator<Item = &'a [u32]> {
        let all = self.decorations.get(&id).into_iter().flatten();
        all.filter(move |words| words[0] == decoration as u32).map(|words| &words[1..])
    }

    fn is_decorated(&self, id: u32, decoration: Decoration) -> bool {
        self.decorated(id, decoration).next().is_some()
    }

    /// The operand of a decoration, or of its twin that takes an id.
    fn decoration_number(&mut self, id: u32, plain: Decoration, twin: Decoration) -> Result<Option<u64>> {
        let operand = |decoration| self.decorated(id, decoration).find_map(|words| words.first().copied());
        match operand(twin) {
            Some(constant) => self.number(constant).map(Some),
            None => Ok(operand(plain).map(u64::from)),
        }
    }

    fn alignment(&mut self, id: u32) -> Result<Align> {
        Ok(Align::from_bytes(
            self.decoration_number(id, Decoration::Alignment, Decoration::AlignmentId)?.unwrap_or(0).min(1 << 32),
        ))
    }

    fn module(&mut self) -> Result<()> {
        let instructions = &self.binary.instructions[..];
        let first_function = instructions.iter().position(|own| own.opcode == Spv::Function);
        let (head, functions) = instructions.split_at(first_function.unwrap_or(instructions.len()));
        self.declarations(head, functions)?;
        self.debug_start(head)?;
        self.function_bodies(functions)?;
        self.kernels(head)?;
        self.annotation_list();
        self.debug_finish(head)
    }

    /// Reads the preamble, and then makes the types, the variables and the headers of functions, in the module's order.
    fn declarations(&mut self, head: &[Words<'a>], functions: &[Words<'a>]) -> Result<()> {
        let mut has_model = false;
        for instruction in head {
            self.origin = Origin::word(instruction.offset);
            has_model |= instruction.opcode == Spv::MemoryModel;
            self.preamble(instruction)?;
        }
        if !has_model {
            return invalid("there is no OpMemoryModel");
        }
        for instruction in head.iter().filter(|own| {
            own.entry.name.starts_with("Type") || matches!(own.opcode, Spv::Variable | Spv::UntypedVariableKHR)
        }) {
            self.origin = Origin::word(instruction.offset);
            if instruction.result != 0 {
                self.meaning(instruction.result)?;
            }
        }
        for header in functions.iter().filter(|own| own.opcode == Spv::Function) {
            self.origin = Origin::word(header.offset);
            self.meaning(header.result)?;
        }
        Ok(())
    }

    fn function_bodies(&mut self, mut rest: &[Words<'a>]) -> Result<()> {
        let mut order = Vec::new();
        while let Some(start) = rest.iter().position(|own| own.opcode == Spv::Function) {
            self.origin = Origin::word(rest[rest.len() - 1].offset);
            let Some(end) = rest.iter().position(|own| own.opcode == Spv::FunctionEnd).filter(|&end| end > start)
            else {
                return invalid("a function has no end");
            };
            let known = self.module.order.len();
            self.function_body(&rest[start], &rest[start + 1..end])?;
            order.extend(self.constant(rest[start].result).map(|address| self.module.global_behind(address))?);
            order.extend(&self.module.order[known..]);
            rest = &rest[end + 1..];
        }
        // The original declares these functions as it meets them, and OpenCL's afterwards.
        if self.environment == Environment::Friendly {
            let places: FxHashMap<GlobalId, usize> = order.into_iter().zip(1..).collect();
            self.module.order.sort_by_key(|id| places.get(id));
        }
        Ok(())
    }

    fn preamble(&mut self, instruction: &Words<'a>) -> Result<()> {
        match (instruction.opcode, instruction.operands) {
            (Spv::Capability, &[capability, ..])
                if capability == Capability::Shader as u32
                    && !declares(&self.binary.instructions, Capability::Kernel) =>
            {
                return Err(Diagnostic::unsupported("SPIR-V for Vulkan or OpenGL as input")
                    .help("only OpenCL's SPIR-V is read"));
            }
            (Spv::MemoryModel, &[model, ..]) => {
                let is_narrow = model == AddressingModel::Physical32 as u32;
                let (triple, pointers) = if is_narrow { ("spir", "p:32:32-") } else { ("spir64", "") };
                self.size_type = if is_narrow { Type::I32 } else { Type::I64 };
                self.module.triple = format!("{triple}-unknown-unknown").into();
                self.module.data_layout = format!(
                    "e-{pointers}{VECTOR_ALIGNMENTS}{}",
                    if self.has(Quirk::OmitsGlobalsSpace) { "" } else { "-G1" }
                )
                .into();
            }
            (Spv::Source, &[language, version, ..]) => {
                self.is_cpp = language == SourceLanguage::OpenCL_CPP as u32;
                if self.has(Quirk::EnvironmentFollowsSource)
                    && self.options.environment.is_none()
                    && (self.is_cpp || version >= 200_000)
                {
                    self.environment = Environment::OpenCl20;
                }
            }
            (Spv::MemberDecorate | Spv::MemberDecorateString, [id, member, decoration, words @ ..])
                if *decoration == Decoration::UserSemantic as u32 =>
            {
                self.member_annotations.entry(*id).or_default().push((*member, string(words).0))
            }
            (Spv::EntryPoint, [_, id, words @ ..]) => drop(self.entry_points.insert(*id, text(words))),
            (Spv::String, words) if text(words).starts_with("kernel_arg_") => {
                let whole = text(words).to_string();
                if let Some((second_dot, _)) = whole.match_indices('.').nth(1) {
                    self.carried_lists.insert(whole[..second_dot].to_owned(), whole[second_dot + 1..].to_owned());
                }
            }
            (Spv::Extension, name) => self.uses_vector_compute |= text(name) == crate::vector_compute::EXTENSION,
            (Spv::ExecutionMode, [kernel, words @ ..]) => self.modes.entry(*kernel).or_default().push(words),
            (Spv::Name, [id, words @ ..]) => {
                if let Some(name) = self.names.get_mut(*id as usize) {
                    *name = words;
                }
            }
            (Spv::Decorate | Spv::DecorateId | Spv::DecorateString, [id, words @ ..]) => {
                self.decorations.entry(*id).or_default().push(words)
            }
            (Spv::GroupDecorate, [group, targets @ ..]) => {
                let shared =
                    self.decorations.get(group).cloned().filter(|shared| shared.len() < 256).unwrap_or_default();
                for target in targets {
                    self.decorations.entry(*target).or_default().extend(&shared);
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn declares(instructions: &[Words], capability: Capability) -> bool {
    instructions.iter().any(|own| own.opcode == Spv::Capability && own.operands == [capability as u32])
}

fn text(words: &[u32]) -> Text {
    lanewise_spirv::string_bytes(words).collect()
}
