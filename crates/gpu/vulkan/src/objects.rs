//! The objects that a function can reach, and their variables.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{Function, Module, Op, Space, Type, Value};
use rustc_hash::FxHashMap;
use spirv::{Capability, Decoration, StorageClass};

use crate::writer::{Id, Writer};

/// For a private or local variable, and so that a constant's words fit in one instruction.
const MAX_VARIABLE_BYTES: u64 = 4 * 65_000;
/// A 32-bit pointer names its object in the bits above these.
const NARROW_OFFSET_BITS: u32 = 26;

#[derive(Clone, Debug)]
pub enum Storage {
    /// From `start` bytes into the buffer.
    Buffer {
        binding: u32,
        start: u32,
        class: StorageClass,
        may_alias: bool,
    },
    Local {
        bytes: u64,
    },
    /// The constant gives the length in words.
    LocalArgument {
        spec_id: u32,
    },
    Private {
        bytes: u64,
    },
    Constant {
        data: Vec<u8>,
    },
}

/// An object as an array of integers, or of vectors of them. Only a buffer can have more than one view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    pub scalar: Type,
    pub count: u32,
}

impl View {
    pub fn of(scalar: Type) -> View {
        View { scalar, count: 1 }
    }

    pub fn bytes(self) -> u32 {
        self.scalar.bytes() * self.count
    }

    /// Integers that are only loaded from a buffer and stored there need less than those that are computed with.
    pub fn element_type(self, writer: &mut Writer, class: StorageClass) -> Id {
        let scalar = match self.scalar.bits() {
            bits @ (8 | 16) if class == StorageClass::StorageBuffer => {
                writer.extensions.extend((bits == 8).then_some("SPV_KHR_8bit_storage"));
                writer.capabilities.insert(match bits {
                    8 => Capability::StorageBuffer8BitAccess,
                    _ => Capability::StorageBuffer16BitAccess,
                });
                writer.ty(spirv::Op::TypeInt, &[bits, 0])
            }
            _ => writer.exact_type(self.scalar),
        };
        writer.vector_type(scalar, self.count as usize)
    }
}

#[derive(Clone, Debug)]
pub struct Object {
    pub storage: Storage,
    pub space: Space,
    /// `i32`; `i64` for an object with 64-bit atomics; or less, for local memory that is stored to in parts.
    pub word: Type,
    pub is_written: bool,
    /// Work-items must see each other's writes.
    pub is_synchronised: bool,
    /// The constant through which the host may give it another address, and whether any code reads that.
    pub address_spec_id: Option<u32>,
    pub address_is_used: bool,
    variables: Vec<(View, Id)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Root {
    Param(Value),
    Address(Op),
}

#[derive(Default)]
pub struct Objects {
    pub all: Vec<Object>,
    by_root: FxHashMap<Root, usize>,
}

/// What a pointer to the start of an object is as a number.
pub fn address_of(object: usize, pointer: Type) -> u64 {
    (object as u64 + 1) << offset_bits(pointer)
}

pub fn offset_bits(pointer: Type) -> u32 {
    if pointer.bits() == 64 { 32 } else { NARROW_OFFSET_BITS }
}

impl Objects {
    pub fn add(&mut self, root: Root, space: Space, storage: Storage) -> usize {
        self.by_root.insert(root, self.all.len());
        self.all.push(Object {
            storage,
            space,
            word: Type::I32,
            is_written: false,
            is_synchronised: false,
            address_spec_id: None,
            address_is_used: false,
            variables: Vec::new(),
        });
        self.all.len() - 1
    }

    /// Adds the function's slots, and the globals that have no object yet.
    pub fn add_variables(&mut self, func: &Function, module: &Module) -> Result<()> {
        let checked = |name: &str, bytes: u64| match bytes <= MAX_VARIABLE_BYTES {
            true => Ok(bytes),
            false => Err(Diagnostic::limit(format!(
                "{name} has {bytes} bytes, and the limit on Vulkan is {MAX_VARIABLE_BYTES}"
            ))),
        };
        for data in func.insts_in(&lanewise_kir::Cfg::new(func).order) {
            if let (Op::SlotAddr(slot), None) = (data.op, self.by_root.get(&Root::Address(data.op))) {
                let bytes =
                    checked("a private variable", func.slots[slot].size).map_err(|x| x.at(module.place(data.span)))?;
                self.add(Root::Address(data.op), Space::Private, Storage::Private { bytes });
            }
        }
        let is_new = |&(id, _): &_| !self.by_root.contains_key(&Root::Address(Op::GlobalAddr(id)));
        let globals: Vec<_> = module.globals.iter().filter(is_new).collect();
        let first = self.all.len();
        for &(id, global) in &globals {
            let bytes = checked(&format!("`{}`", global.name), global.size)?;
            let storage = match global.space {
                Space::Local => Storage::Local { bytes },
                _ if global.external => {
                    return Err(Diagnostic::unsupported(format!("the undefined variable `{}`", global.name)));
                }
                space if global.read_only || space == Space::Constant => Storage::Constant {
                    data: global.data.iter().copied().chain(std::iter::repeat(0)).take(bytes as usize).collect(),
                },
                _ => {
                    return Err(Diagnostic::unsupported(format!(
                        "the variable `{}`, which would outlive a launch",
                        global.name
                    )));
                }
            };
            self.add(Root::Address(Op::GlobalAddr(id)), global.space, storage);
        }
        for ((_, global), index) in globals.into_iter().zip(first..) {
            for pointer in &global.relocations {
                let target = self.by_root[&Root::Address(Op::GlobalAddr(pointer.target))];
                let address = address_of(target, pointer.ty).wrapping_add_signed(pointer.addend);
                let size = pointer.ty.bytes() as usize;
                if let Storage::Constant { data } = &mut self.all[index].storage {
                    data[pointer.offset as usize..][..size].copy_from_slice(&address.to_le_bytes()[..size]);
                }
            }
        }
        Ok(())
    }

    /// The object that `root` is the start of.
    pub fn at(&self, func: &Function, root: Value) -> Option<usize> {
        self.by_root.get(&func.producer(root).map_or(Root::Param(root), |data| Root::Address(data.op))).copied()
    }

    /// The objects that a pointer of this type may point into.
    pub fn reachable_by(&self, pointer: Type) -> Vec<usize> {
        let memory = |space| if space == Space::Constant { Space::Global } else { space };
        let fits = |space| {
            space == Space::Generic
                || pointer.space().is_some_and(|own| own == Space::Generic || memory(own) == memory(space))
        };
        (0..self.all.len()).filter(|&index| fits(self.all[index].space)).collect()
    }

    pub fn address(&mut self, writer: &mut Writer, index: usize, ty: Type) -> Result<Id> {
        let object = &mut self.all[index];
        let address = address_of(index, ty);
        if address > ty.mask() {
            return Err(Diagnostic::limit("too many objects for 32-bit pointers that are not tied to one of them"));
        }
        object.address_is_used = true;
        Ok(match object.address_spec_id {
            Some(spec_id) => writer.spec_constant(spec_id, ty, address),
            None => writer.constant(ty, address),
        })
    }

    pub fn variable(&mut self, writer: &mut Writer, index: usize, view: View) -> Id {
        let object = &self.all[index];
        if let Some(&(_, variable)) = object.variables.iter().find(|known| known.0 == view) {
            return variable;
        }
        let variable = object.declare(writer, self, view);
        // The views of one binding are aliases of each other.
        if !object.may_alias() && !object.variables.is_empty() {
            let first = (object.variables.len() == 1).then(|| object.variables[0].1);
            first.into_iter().chain([variable]).for_each(|id| writer.decorate(id, Decoration::Aliased, &[]));
        }
        self.all[index].variables.push((view, variable));
        variable
    }

    /// Drivers take `NonWritable` to mean that no other binding changes the memory either.
    fn never_changes(&self, object: &Object) -> bool {
        let may_be_written_elsewhere = object.may_alias()
            && object.space != Space::Constant
            && self.all.iter().any(|other| other.may_alias() && other.is_written);
        !object.is_written && !object.is_synchronised && !may_be_written_elsewhere
    }

    /// A binding that is only read must bypass the caches too, if the same buffer may be written through another.
    fn needs_coherence(&self, object: &Object) -> bool {
        let aliases = self.all.iter().filter(|other| object.may_alias() && other.may_alias());
        let mut same_memory = aliases.chain([object]);
        same_memory.clone().any(|other| other.is_written) && same_memory.any(|other| other.is_synchronised)
    }
}

impl Object {
    pub fn class(&self) -> StorageClass {
        match self.storage {
            Storage::Buffer { class, .. } => class,
            Storage::Local { .. } | Storage::LocalArgument { .. } => StorageClass::Workgroup,
            Storage::Private { .. } | Storage::Constant { .. } => StorageClass::Private,
        }
    }

    pub fn is_shared(&self) -> bool {
        self.class() != StorageClass::Private
    }

    fn may_alias(&self) -> bool {
        matches!(self.storage, Storage::Buffer { may_alias: true, .. })
    }

    fn declare(&self, writer: &mut Writer, objects: &Objects, view: View) -> Id {
        let word = view.element_type(writer, self.class());
        let size = view.bytes();
        let mut words_for = |bytes: u64| writer.uint(bytes.div_ceil(size.into()).max(1) as u32);
        let length = match self.storage {
            Storage::Buffer { binding, class, may_alias, .. } => {
                let variable = writer.array_buffer(class, word, size, binding);
                let marks = [
                    (may_alias, Decoration::Aliased),
                    (objects.needs_coherence(self), Decoration::Coherent),
                    (class == StorageClass::StorageBuffer && objects.never_changes(self), Decoration::NonWritable),
                ];
                marks.into_iter().filter(|mark| mark.0).for_each(|mark| writer.decorate(variable, mark.1, &[]));
                return variable;
            }
            Storage::Local { bytes } | Storage::Private { bytes } => words_for(bytes),
            Storage::Constant { ref data } => words_for(data.len() as u64),
            Storage::LocalArgument { spec_id } => writer.spec_constant(spec_id, Type::I32, 1),
        };
        let array = writer.ty(spirv::Op::TypeArray, &[word, length]);
        let initial = match &self.storage {
            Storage::Constant { data } if !data.is_empty() => {
                let bits = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
                let words: Vec<Id> =
                    data.chunks(size as usize).map(|bytes| writer.constant(self.word, bits(bytes))).collect();
                Some(writer.global(spirv::Op::ConstantComposite, array, &words))
            }
            _ => None,
        };
        writer.variable(self.class(), array, initial)
    }
}
