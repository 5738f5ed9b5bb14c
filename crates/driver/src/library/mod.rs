//! Kernels compiled ahead of time into a shared object that imports nothing, and the C header that calls them.
//!
//! For kernel `K` the object exports `lanewise_code_K`, called as `lanewise_vectorize::abi` says, and `lanewise_globals_K`,
//! the addresses of its globals. The header packs the arguments and divides a launch among the caller's threads.

mod script;

use std::fmt::Write;

use lanewise_base::{Diagnostic, Result};
use lanewise_elf::{Binding, Fixup, Linker, Object, Relocation, Section, SectionKind, Symbol, SymbolKind};
use lanewise_kir::{ArgumentKind, EntityRef, Param, Scalar, Space};
use lanewise_vectorize::{Assumptions, uses_groups};

use crate::cpu::cpu_assembly;
use crate::script::{Linkage, Script};
use crate::{CpuCode, Kernel, Processor, compile_for_cpu};
pub use script::host_constants;

/// Android refuses less.
pub(crate) const PAGE_BYTES: u64 = 16 << 10;
pub(crate) const MAX_DATA_BYTES: u64 = 1 << 30;
/// For a kernel that can tell how it is grouped but does not say.
const DEFAULT_GROUP: [u32; 3] = [64, 1, 1];
const HEADER_START: &str = include_str!("launch.h");

struct Compiled {
    kernel: Kernel,
    assumed: Assumptions,
    cpu: CpuCode,
}

pub struct Library {
    kernels: Vec<Compiled>,
    processor: Processor,
    pub header: String,
}

/// An object with no sections yet, and the kind of relocation that gives a whole address.
pub fn empty_object(processor: Processor) -> (Object, u32) {
    let (machine, absolute) = if processor == Processor::AArch64 { (183, 257) } else { (62, 1) };
    (Object { machine, ..Object::default() }, absolute)
}

/// For an [`empty_object`] whose only relocations are whole addresses in writable sections.
pub fn link(object: &Object, name: Option<&str>) -> Result<Vec<u8>> {
    let apply = |absolute, _, _, _: &mut [u8]| Fixup::Rebase(if absolute == 257 { 1027 } else { 8 });
    object.shared(&Linker { page_size: PAGE_BYTES, apply, needed: &[], name })
}

/// Appends `bytes`, and zeros up to `size`, to a section. Gives the new symbol and its offset.
pub(crate) fn define(
    object: &mut Object,
    index: usize,
    name: String,
    binding: Binding,
    align: u64,
    bytes: &[u8],
    size: u64,
) -> (usize, u64) {
    let section = &mut object.sections[index];
    let (offset, size) = ((section.bytes.len() as u64).next_multiple_of(align), size.max(bytes.len() as u64));
    section.align = section.align.max(align);
    section.bytes.resize(offset as usize, 0);
    section.bytes.extend(bytes);
    section.bytes.resize((offset + size) as usize, 0);
    let kind = if section.kind == SectionKind::Code { SymbolKind::Function } else { SymbolKind::Data };
    (object.add_symbol(Symbol { name, kind, binding, section: Some(index), offset, size }), offset)
}

/// The size of work-groups to compile for, if the kernel can tell.
pub fn group_for(kernel: &Kernel, wanted: Option<[u32; 3]>) -> Option<[u32; 3]> {
    let group = kernel.interface.required_group.or(wanted).unwrap_or(DEFAULT_GROUP);
    uses_groups(kernel.function(), &kernel.module).then_some(group)
}

/// Every byte that C does not allow in a name becomes `_xNN`. So does the `_` of what already reads so, which keeps
/// different names different.
fn identifier(name: &str) -> String {
    let is_escape = |at: usize| {
        matches!(name.as_bytes()[at..], [_, b'x', b'0'..=b'9' | b'a'..=b'f', b'0'..=b'9' | b'a'..=b'f', ..])
    };
    let is_plain = |at: usize, byte: u8| byte.is_ascii_alphanumeric() || (byte == b'_' && !is_escape(at));
    name.bytes()
        .enumerate()
        .map(|(at, byte)| if is_plain(at, byte) { (byte as char).into() } else { format!("_x{byte:02x}") })
        .collect()
}

impl Library {
    pub fn of_kernels(kernels: &[Kernel], processor: Processor, group: Option<[u32; 3]>) -> Result<Library> {
        if kernels.is_empty() {
            return Err(Diagnostic::invalid("there is no kernel to compile"));
        }
        let kernels =
            Library::compile(kernels, processor, Assumptions { local_size: group, ..Assumptions::default() })?;
        let declarations: String = kernels.iter().map(Compiled::declaration).collect();
        let header = format!(
            "{HEADER_START}\n#ifdef __cplusplus\nextern \"C\" {{\n#endif\n{declarations}\n#ifdef __cplusplus\n}}\n#endif\n"
        );
        Ok(Library { kernels, processor, header })
    }

    /// Every symbol gets the script's `name`, so that a program can use several scripts.
    pub fn of_script(script: &Script, name: &str, processor: Processor) -> Result<Library> {
        let parts = script.parts();
        let mut entries = parts.iter().map(|&part| script.entry(part, Linkage::Table)).collect::<Result<Vec<_>>>()?;
        entries.iter_mut().for_each(|entry| entry.kernel.interface.name.insert_str(0, &format!("{name}_")));
        let kernels: Vec<Kernel> = entries.iter().map(|entry| entry.kernel.clone()).collect();
        let kernels = Library::compile(&kernels, processor, Script::ASSUMPTIONS)?;
        let rows = parts.into_iter().zip(&entries).zip(&kernels).map(|((part, entry), own)| (part, entry, &own.cpu));
        Ok(Library { header: script::header(name, &script.reflection, &rows.collect::<Vec<_>>()), kernels, processor })
    }

    /// The size of groups in `assumed` is only a wish.
    fn compile(kernels: &[Kernel], processor: Processor, assumed: Assumptions) -> Result<Vec<Compiled>> {
        let compile = |kernel: &Kernel| {
            let kernel = kernel.optimized();
            let (place, group) = (kernel.module.place(kernel.function().span), group_for(&kernel, assumed.local_size));
            if kernel
                .interface
                .params
                .iter()
                .any(|param| matches!(param, Param::PrintBuffer | Param::FaultBuffer | Param::Size { .. }))
            {
                return Err(Diagnostic::unsupported("printf or bounds checks in a shared object").at(place));
            }
            if let Some(global) =
                kernel.module.globals.values().find(|x| x.size > MAX_DATA_BYTES || x.align.bytes() > PAGE_BYTES)
            {
                return Err(
                    Diagnostic::limit(format!("`{}` is over 1 GiB, or aligned to over 16 KiB", global.name)).at(place)
                );
            }
            if let Some(global) = kernel
                .module
                .globals
                .values()
                .find(|x| x.space != Space::Local && x.space != Space::Constant && !x.read_only)
            {
                return Err(Diagnostic::unsupported(format!(
                    "the variable `{}`, which would outlive a launch",
                    global.name
                ))
                .at(place));
            }
            let assumed = Assumptions { local_size: group, ..assumed.clone() };
            let cpu = compile_for_cpu(&kernel, processor, &assumed)?;
            Ok(Compiled { kernel, assumed, cpu })
        };
        kernels.iter().map(compile).collect()
    }

    pub fn assembly(&self) -> Result<String> {
        let listing = |one: &Compiled| {
            let text = cpu_assembly(&one.kernel, self.processor, &one.assumed)?;
            Ok(format!("lanewise_code_{}:\n{text}", identifier(&one.kernel.interface.name)))
        };
        Ok(self.kernels.iter().map(listing).collect::<Result<Vec<_>>>()?.join("\n"))
    }

    pub fn shared_object(&self) -> Result<Vec<u8>> {
        let (mut object, absolute) = empty_object(self.processor);
        let text = object.add_section(Section::new(".text", SectionKind::Code, 64, Vec::new()));
        let data = object.add_section(Section::new(".data", SectionKind::Writable, 64, Vec::new()));
        for Compiled { kernel, cpu, .. } in &self.kernels {
            let (name, code, globals) = (identifier(&kernel.interface.name), &cpu.bytes, &kernel.module.globals);
            define(&mut object, text, format!("lanewise_code_{name}"), Binding::Global, 64, code, 0);
            let place = |global: &lanewise_kir::Global| {
                let size = if global.space == Space::Local { 0 } else { global.size };
                define(&mut object, data, global.name.clone(), Binding::Local, global.align.bytes(), &global.data, size)
            };
            let placed: Vec<(usize, u64)> = globals.values().map(place).collect();
            let size = 8 * placed.len().max(1) as u64;
            let (_, table) =
                define(&mut object, data, format!("lanewise_globals_{name}"), Binding::Global, 8, &[], size);
            let mut point = |offset, symbol, addend| {
                object.sections[data].relocations.push(Relocation { offset, symbol, kind: absolute, addend })
            };
            for ((global, &(symbol, start)), entry) in globals.values().zip(&placed).zip((table..).step_by(8)) {
                point(entry, symbol, 0);
                for pointer in &global.relocations {
                    if pointer.ty.bits() != 64 {
                        return Err(Diagnostic::unsupported(format!("a 32-bit pointer in `{}`", global.name)));
                    }
                    point(start + pointer.offset, placed[pointer.target.index()].0, pointer.addend);
                }
            }
        }
        link(&object, None)
    }
}

impl Compiled {
    /// The C type of an argument that is one number.
    fn number_type(&self, argument: usize) -> Option<String> {
        let (interface, func) = (&self.kernel.interface, self.kernel.function());
        let is_own = |param: &Param| matches!(*param, Param::Field { argument: own, .. } if own == argument);
        let ty = func.ty(func.params()[interface.params.iter().position(is_own)?]);
        let declared = &interface.arguments[argument];
        (declared.kind == ArgumentKind::Sampler || declared.size == u64::from(ty.bytes())).then(|| match ty.scalar {
            Scalar::F32 => "float".to_owned(),
            Scalar::F64 => "double".to_owned(),
            _ => format!(
                "{}int{}_t",
                if declared.base_type_name.starts_with('u') || !ty.is_int() { "u" } else { "" },
                ty.bits()
            ),
        })
    }

    fn declaration(&self) -> String {
        let (interface, func) = (&self.kernel.interface, self.kernel.function());
        let (name, globals) = (identifier(&interface.name), self.kernel.module.globals.len());
        let argument_name =
            |index: usize| format!("{}_{index}", identifier(&format!("arg_{}", interface.arguments[index].name)));
        let (mut signature, mut packing) = (String::new(), String::new());
        for (index, argument) in interface.arguments.iter().enumerate() {
            let ty = match (argument.kind, self.number_type(index)) {
                (_, Some(number)) => format!("{number} "),
                (ArgumentKind::Local, _) => "size_t ".to_owned(),
                (ArgumentKind::Value | ArgumentKind::Constant, _) => "const void *".to_owned(),
                _ if argument.qualifiers.contains("const") => "const void *".to_owned(),
                _ => "void *".to_owned(),
            };
            _ = write!(signature, ", {ty}{}", argument_name(index));
        }
        for ((param, &value), word) in interface.params.iter().zip(func.params()).zip(0..) {
            _ = match *param {
                Param::Field { argument, offset } => {
                    let (own, of) =
                        (argument_name(argument), if self.number_type(argument).is_some() { "&" } else { "" });
                    writeln!(
                        packing,
                        "    memcpy(&args[{word}], (const char *){of}{own} + {offset}, {});",
                        func.ty(value).bytes()
                    )
                }
                Param::Pointer { argument } if interface.arguments[argument].kind == ArgumentKind::Local => {
                    writeln!(packing, "    args[{word}] = lanewise_reserve(&used, {});", argument_name(argument))
                }
                Param::Pointer { argument } => {
                    writeln!(packing, "    args[{word}] = (uintptr_t){};", argument_name(argument))
                }
                _ => unreachable!("the rest were refused"),
            };
        }
        let (frame, params) = (self.cpu.scratch_bytes.next_multiple_of(128), interface.params.len());
        let (used, [x, y, z]) =
            (frame + self.cpu.frame_bytes.next_multiple_of(128), self.assumed.local_size.unwrap_or([0; 3]));
        format!(
            "
lanewise_entry lanewise_code_{name};
extern const uint64_t lanewise_globals_{name}[];
#define LANEWISE_SCRATCH_{name} ((size_t){used})

static inline int lanewise_run_{name}(const lanewise_launch *launch{signature})
{{
    static const uint64_t group[3] = {{{x}, {y}, {z}}};
    uint64_t words[LANEWISE_FIRST_ARGUMENT + {params} + {globals}] = {{0}}, *args = words + LANEWISE_FIRST_ARGUMENT;
    size_t used = LANEWISE_SCRATCH_{name};
{packing}    memcpy(args + {params}, lanewise_globals_{name}, 8 * {globals});
    return lanewise_call(lanewise_code_{name}, launch, group, words, used, {frame});
}}
"
        )
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_names_that_could_clash_are_escaped() {
        assert_eq!(
            ["blur_x", "k_xy", "a.b", "a_x2eb"].map(super::identifier),
            ["blur_x", "k_xy", "a_x2eb", "a_x5fx2eb"]
        );
    }
}
