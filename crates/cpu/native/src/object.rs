//! What every ELF file of CPU code needs.

use lanewise_base::{Diagnostic, Result};
use lanewise_elf::{Binding, Class, Fixup, Linker, Object, SectionKind, Symbol, SymbolKind};
use lanewise_kir::Global;

use crate::Processor;

/// Android refuses less.
const PAGE_BYTES: u64 = 16 << 10;
const MAX_DATA_BYTES: u64 = 1 << 30;

const EM_X86_64: u16 = 62;
const EM_AARCH64: u16 = 183;
const EM_ARM: u16 = 40;
/// The fifth version of ARM's ABI, with floats passed in general registers.
const EF_ARM_EABI5_SOFT_FLOAT: u32 = 0x0500_0200;
const R_ARM_ABS32: u32 = 2;
const R_ARM_RELATIVE: u32 = 23;
const R_X86_64_64: u32 = 1;
pub const R_X86_64_PC32: u32 = 2;
const R_X86_64_RELATIVE: u32 = 8;
const R_AARCH64_ABS64: u32 = 257;
const R_AARCH64_RELATIVE: u32 = 1027;

/// An object with no sections yet, and the kind of relocation that gives a whole address.
pub fn empty_object(processor: Processor) -> (Object, u32) {
    let empty = Object::default();
    match processor {
        Processor::AArch64 => (Object { machine: EM_AARCH64, ..empty }, R_AARCH64_ABS64),
        Processor::Armv7 => {
            (Object { machine: EM_ARM, class: Class::Elf32, flags: EF_ARM_EABI5_SOFT_FLOAT, ..empty }, R_ARM_ABS32)
        }
        _ => (Object { machine: EM_X86_64, ..empty }, R_X86_64_64),
    }
}

/// For an [`empty_object`] whose relocations are whole addresses in writable sections, or on x86-64 distances.
pub fn link(object: &Object, name: Option<&str>) -> Result<Vec<u8>> {
    let apply = match object.machine {
        EM_AARCH64 => |_, _, _, _: &mut [u8]| Fixup::Rebase(R_AARCH64_RELATIVE),
        EM_ARM => |_, _, _, _: &mut [u8]| Fixup::Rebase(R_ARM_RELATIVE),
        _ => apply_on_x86,
    };
    object.shared(&Linker { page_size: PAGE_BYTES, apply, needed: &[], name })
}

fn apply_on_x86(kind: u32, target: Option<u64>, place: u64, bytes: &mut [u8]) -> Fixup {
    if kind == R_X86_64_64 {
        return Fixup::Rebase(R_X86_64_RELATIVE);
    }
    let distance = target.and_then(|target| i32::try_from(target.wrapping_sub(place) as i64).ok());
    distance.map_or(Fixup::Impossible, |distance| {
        bytes[..4].copy_from_slice(&distance.to_le_bytes());
        Fixup::Applied
    })
}

pub fn refuse_vast_variable(global: &Global) -> Result<()> {
    if global.size > MAX_DATA_BYTES || global.align.bytes() > PAGE_BYTES {
        return Err(Diagnostic::limit(format!("`{}` is over 1 GiB, or aligned to over 16 KiB", global.name)));
    }
    Ok(())
}

/// A function or a variable.
pub struct Definition<'a> {
    pub name: String,
    pub binding: Binding,
    pub align: u64,
    pub bytes: &'a [u8],
    /// Zeros follow the bytes up to this size.
    pub least_size: u64,
}

impl<'a> Definition<'a> {
    pub fn exported(name: String, align: u64, bytes: &'a [u8]) -> Self {
        Definition { name, binding: Binding::Global, align, bytes, least_size: 0 }
    }

    pub fn of_variable(global: &'a Global, binding: Binding) -> Self {
        let name = global.name.clone();
        Definition { name, binding, align: global.align.bytes(), bytes: &global.data, least_size: global.size }
    }
}

#[derive(Clone, Copy)]
pub struct Defined {
    pub symbol: usize,
    /// In its section.
    pub offset: u64,
}

/// Appends a definition to the section with this index.
pub fn define(object: &mut Object, index: usize, definition: Definition) -> Defined {
    let Definition { name, binding, align, bytes, least_size } = definition;
    let section = &mut object.sections[index];
    let offset = (section.bytes.len() as u64).next_multiple_of(align);
    let size = least_size.max(bytes.len() as u64);
    section.align = section.align.max(align);
    section.bytes.resize(offset as usize, 0);
    section.bytes.extend(bytes);
    section.bytes.resize((offset + size) as usize, 0);
    let kind = if section.kind == SectionKind::Code { SymbolKind::Function } else { SymbolKind::Data };
    let symbol = object.add_symbol(Symbol { name, kind, binding, section: Some(index), offset, size });
    Defined { symbol, offset }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn definitions_are_aligned_and_filled_with_zeros() {
        let (mut object, _) = empty_object(Processor::AArch64);
        let data = object.add_section(lanewise_elf::Section::new(".data", SectionKind::Writable, 1, Vec::new()));
        define(&mut object, data, Definition::exported("a".into(), 1, &[1]));
        let second =
            define(&mut object, data, Definition { least_size: 3, ..Definition::exported("b".into(), 4, &[2]) });
        assert_eq!(second.offset, 4);
        assert_eq!(object.sections[data].bytes, [1, 0, 0, 0, 2, 0, 0]);
        assert_eq!(object.sections[data].align, 4);
    }
}
