//! Collects a module's sections as words. Types and constants are made once.

use std::collections::BTreeSet;

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{Scalar, Type};
use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Capability, Decoration, Op, StorageClass};

use crate::{Options, SpecialValues};

pub type Id = u32;

const VERSION_1_3: u32 = 0x0001_0300;
const MAX_BOUND: Id = 4_194_303;

#[derive(Default)]
pub struct Section {
    pub words: Vec<u32>,
    is_overlong: bool,
}

impl Section {
    pub fn add(&mut self, op: Op, operands: &[u32]) {
        self.is_overlong |= operands.len() >= usize::from(u16::MAX);
        self.words.push((operands.len() as u32 + 1) << 16 | op as u32);
        self.words.extend(operands);
    }
}

pub fn text(text: &str) -> Vec<u32> {
    let mut bytes: Vec<u8> = text.bytes().filter(|&byte| byte != 0).collect();
    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

#[derive(Default)]
pub struct Writer {
    pub options: Options,
    last_id: Id,
    pub capabilities: BTreeSet<Capability>,
    pub extensions: BTreeSet<&'static str>,
    imports: Section,
    pub entry_points: Section,
    pub modes: Section,
    strings: Section,
    names: Section,
    decorations: Section,
    pub globals: Section,
    pub code: Section,
    known: FxHashMap<Vec<u32>, Id>,
    builtins: Vec<(BuiltIn, Id)>,
    /// The built-in variables that were read since the last entry point.
    pub inputs: Vec<Id>,
    /// The constant that holds the work-group's size.
    pub group_size: Option<[Id; 3]>,
    /// The widths of the floats that were used since the last entry point.
    float_widths: BTreeSet<u32>,
    /// The widths for which some entry point has special values preserved.
    pub preserved_widths: BTreeSet<u32>,
}

impl Writer {
    pub fn new(options: Options) -> Writer {
        Writer { options, ..Writer::default() }
    }

    pub fn id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    fn once(&mut self, op: Op, operands: &[u32], make: impl FnOnce(&mut Self) -> Id) -> Id {
        let key = [&[op as u32], operands].concat();
        self.known.get(&key).copied().unwrap_or_else(|| {
            let id = make(self);
            *self.known.entry(key).or_insert(id)
        })
    }

    pub fn import(&mut self, name: &str) -> Id {
        self.once(Op::ExtInstImport, &text(name), |this| {
            let id = this.id();
            this.imports.add(Op::ExtInstImport, &[&[id], &text(name)[..]].concat());
            id
        })
    }

    pub fn string(&mut self, string: &str) -> Id {
        self.once(Op::String, &text(string), |this| {
            let id = this.id();
            this.strings.add(Op::String, &[&[id], &text(string)[..]].concat());
            id
        })
    }

    pub fn name(&mut self, id: Id, name: &str) {
        self.names.add(Op::Name, &[&[id], &text(name)[..]].concat());
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        self.decorations.add(Op::Decorate, &[&[id, decoration as u32], operands].concat());
    }

    /// A type that is not shared, so that it can have decorations of its own.
    pub fn new_type(&mut self, op: Op, operands: &[u32]) -> Id {
        let id = self.id();
        self.globals.add(op, &[&[id], operands].concat());
        id
    }

    pub fn ty(&mut self, op: Op, operands: &[u32]) -> Id {
        self.once(op, operands, |this| this.new_type(op, operands))
    }

    /// The type as it is in memory.
    pub fn exact_type(&mut self, ty: Type) -> Id {
        let capability = match (ty.is_float(), ty.bits()) {
            (_, 1) => return self.ty(Op::TypeBool, &[]),
            (true, 16) => Some(Capability::Float16),
            (true, 64) => Some(Capability::Float64),
            (false, 8) => Some(Capability::Int8),
            (false, 16) => Some(Capability::Int16),
            (false, 64) => Some(Capability::Int64),
            _ => None,
        };
        self.capabilities.extend(capability);
        self.float_widths.extend(ty.is_float().then(|| ty.bits()));
        if ty.is_float() { self.ty(Op::TypeFloat, &[ty.bits()]) } else { self.ty(Op::TypeInt, &[ty.bits(), 0]) }
    }

    /// The type that holds a value.
    pub fn value_type(&mut self, ty: Type) -> Id {
        self.exact_type(if matches!(ty.scalar, Scalar::I8 | Scalar::I16 | Scalar::F16) { Type::I32 } else { ty })
    }

    pub fn uint_type(&mut self) -> Id {
        self.exact_type(Type::I32)
    }

    pub fn pointer_type(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.ty(Op::TypePointer, &[class as u32, pointee])
    }

    /// Members are types and their offsets.
    pub fn laid_out_struct(&mut self, members: &[(Id, u32)]) -> Id {
        let id = self.new_type(Op::TypeStruct, &members.iter().map(|member| member.0).collect::<Vec<_>>());
        for (&(_, offset), index) in members.iter().zip(0..) {
            self.decorations.add(Op::MemberDecorate, &[id, index, Decoration::Offset as u32, offset]);
        }
        id
    }

    /// Without a length, it is as long as its buffer.
    pub fn laid_out_array(&mut self, element: Id, length: Option<u32>, stride: u32) -> Id {
        let id = match length.map(|length| self.uint(length)) {
            Some(length) => self.new_type(Op::TypeArray, &[element, length]),
            None => self.new_type(Op::TypeRuntimeArray, &[element]),
        };
        self.decorate(id, Decoration::ArrayStride, &[stride]);
        id
    }

    /// A constant or variable outside any function.
    pub fn global(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        self.globals.add(op, &[&[ty, id], operands].concat());
        id
    }

    pub fn variable(&mut self, class: StorageClass, ty: Id, initial: Option<Id>) -> Id {
        let pointer = self.pointer_type(class, ty);
        self.global(Op::Variable, pointer, &[&[class as u32], initial.as_slice()].concat())
    }

    /// A variable of the struct type `block` in set 0. In the class `Uniform`, it is a storage buffer of the old kind.
    pub fn buffer(&mut self, class: StorageClass, block: Id, binding: u32) -> Id {
        self.decorate(
            block,
            if class == StorageClass::Uniform { Decoration::BufferBlock } else { Decoration::Block },
            &[],
        );
        let variable = self.variable(class, block, None);
        self.decorate(variable, Decoration::DescriptorSet, &[0]);
        self.decorate(variable, Decoration::Binding, &[binding]);
        variable
    }

    pub fn array_buffer(&mut self, class: StorageClass, element: Id, stride: u32, binding: u32) -> Id {
        let array = self.laid_out_array(element, None, stride);
        let block = self.laid_out_struct(&[(array, 0)]);
        self.buffer(class, block, binding)
    }

    fn literal(ty: Type, bits: u64) -> Vec<u32> {
        [bits as u32, (bits >> 32) as u32][..ty.bits().div_ceil(32) as usize].to_vec()
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Id {
        let (op, literal) = match (ty.is_bool(), bits) {
            (true, 0) => (Op::ConstantFalse, Vec::new()),
            (true, _) => (Op::ConstantTrue, Vec::new()),
            _ => (Op::Constant, Self::literal(ty, bits)),
        };
        let ty = self.value_type(ty);
        self.once(op, &[&[ty], &literal[..]].concat(), |this| this.global(op, ty, &literal))
    }

    pub fn uint(&mut self, number: u32) -> Id {
        self.constant(Type::I32, number.into())
    }

    pub fn spec_constant(&mut self, spec_id: u32, ty: Type, default: u64) -> Id {
        self.once(Op::SpecConstant, &[spec_id], |this| {
            let type_id = this.value_type(ty);
            let id = this.global(Op::SpecConstant, type_id, &Self::literal(ty, default));
            this.decorate(id, Decoration::SpecId, &[spec_id]);
            id
        })
    }

    /// Makes specialisation constants 0 to 2 the size of every entry point's work-groups.
    pub fn specialise_group_size(&mut self, default: [u32; 3]) {
        let sizes = [0, 1, 2].map(|axis| self.spec_constant(axis, Type::I32, default[axis as usize].into()));
        let vector = self.vector_of_three();
        let all = self.global(Op::SpecConstantComposite, vector, &sizes);
        self.decorate(all, Decoration::BuiltIn, &[BuiltIn::WorkgroupSize as u32]);
        self.group_size = Some(sizes);
    }

    pub fn vector_of_three(&mut self) -> Id {
        let uint = self.uint_type();
        self.ty(Op::TypeVector, &[uint, 3])
    }

    pub fn builtin(&mut self, builtin: BuiltIn) -> Id {
        let variable =
            self.builtins.iter().find(|known| known.0 == builtin).map(|known| known.1).unwrap_or_else(|| {
                let vector = self.vector_of_three();
                let variable = self.variable(StorageClass::Input, vector, None);
                self.decorate(variable, Decoration::BuiltIn, &[builtin as u32]);
                self.builtins.push((builtin, variable));
                variable
            });
        if !self.inputs.contains(&variable) {
            self.inputs.push(variable);
        }
        variable
    }

    /// Appends an instruction with a result to the code.
    pub fn compute(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        self.code.add(op, &[&[ty, id], operands].concat());
        id
    }

    pub fn entry_point(&mut self, function: Id, name: &str, group_size: Option<[u32; 3]>) {
        let (model, inputs) = (spirv::ExecutionModel::GLCompute as u32, std::mem::take(&mut self.inputs));
        self.entry_points.add(Op::EntryPoint, &[&[model, function], &text(name)[..], &inputs].concat());
        if let Some([x, y, z]) = group_size {
            self.modes.add(Op::ExecutionMode, &[function, spirv::ExecutionMode::LocalSize as u32, x, y, z]);
        }
        let widths = std::mem::take(&mut self.float_widths);
        if self.options.special_values == SpecialValues::Preserved {
            let mode = spirv::ExecutionMode::SignedZeroInfNanPreserve as u32;
            widths.iter().for_each(|&width| self.modes.add(Op::ExecutionMode, &[function, mode, width]));
            self.preserved_widths.extend(widths);
        }
    }

    pub fn finish(mut self) -> Result<Vec<u32>> {
        if !self.preserved_widths.is_empty() {
            self.capabilities.insert(Capability::SignedZeroInfNanPreserve);
            self.extensions.insert("SPV_KHR_float_controls");
        }
        let mut head =
            Section { words: vec![spirv::MAGIC_NUMBER, VERSION_1_3, 0, self.last_id + 1, 0], is_overlong: false };
        [Capability::Shader].iter().chain(&self.capabilities).for_each(|&x| head.add(Op::Capability, &[x as u32]));
        self.extensions.iter().for_each(|name| head.add(Op::Extension, &text(name)));
        let mut model = Section::default();
        model.add(Op::MemoryModel, &[spirv::AddressingModel::Logical as u32, spirv::MemoryModel::GLSL450 as u32]);
        let Writer { imports, entry_points, modes, strings, names, decorations, globals, code, .. } = self;
        let sections = [head, imports, model, entry_points, modes, strings, names, decorations, globals, code];
        if self.last_id >= MAX_BOUND || sections.iter().any(|section| section.is_overlong) {
            return Err(Diagnostic::limit("a name, a constant array or the whole module is larger than SPIR-V allows"));
        }
        Ok(sections.into_iter().flat_map(|section| section.words).collect())
    }
}
