//! A shader's module: the types and constants of `kir`, buffers, built-in variables and entry points.
//!
//! Sections, ids and interning are those of [`ModuleWriter`].

use std::collections::BTreeSet;

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{Scalar, Type};
pub use lanewise_spirv::writer::Id;
use lanewise_spirv::writer::{Instructions, ModuleWriter, Section, words_of};
use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Capability, Decoration, Op, StorageClass};

use crate::{Options, SpecialValues};

const MINOR_VERSION: u32 = 3;
const GENERATOR: u32 = 0;
const MAX_BOUND: Id = 4_194_303;

/// A zero would end a string early.
fn without_zeros(text: &str) -> Vec<u8> {
    text.bytes().filter(|&byte| byte != 0).collect()
}

pub fn text(text: &str) -> Vec<u32> {
    words_of(&[], &without_zeros(text))
}

#[derive(Default)]
pub struct Writer {
    pub options: Options,
    module: ModuleWriter,
    pub capabilities: BTreeSet<Capability>,
    pub extensions: BTreeSet<&'static str>,
    pub code: Instructions,
    /// The descriptor set of the arguments.
    pub argument_set: u32,
    /// By `SpecId`.
    spec_constants: FxHashMap<u32, Id>,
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
        self.module.id()
    }

    pub fn import(&mut self, name: &str) -> Id {
        self.module.import(name)
    }

    pub fn string(&mut self, string: &str) -> Id {
        self.module.string(&without_zeros(string))
    }

    pub fn name(&mut self, id: Id, name: &str) {
        self.module[Section::Names].add_joined(Op::Name, &[id], &text(name));
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        self.module[Section::Decorations].add_joined(Op::Decorate, &[id, decoration as u32], operands);
    }

    /// A type that is not shared, so that it can have decorations of its own.
    pub fn new_type(&mut self, op: Op, operands: &[u32]) -> Id {
        self.module.define(Section::Globals, op, None, operands)
    }

    pub fn ty(&mut self, op: Op, operands: &[u32]) -> Id {
        self.module.intern(Section::Globals, op, None, operands)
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

    /// A vector of one is its scalar.
    pub fn vector_type(&mut self, scalar: Id, count: usize) -> Id {
        if count == 1 { scalar } else { self.ty(Op::TypeVector, &[scalar, count as u32]) }
    }

    /// One part is its own vector.
    pub fn vector(&mut self, scalar: Id, parts: &[Id]) -> Id {
        let ty = self.vector_type(scalar, parts.len());
        if let &[only] = parts { only } else { self.compute(Op::CompositeConstruct, ty, parts) }
    }

    /// One value is its own only component.
    pub fn components(&mut self, whole: Id, types: &[Id]) -> Vec<Id> {
        let extract = |(&ty, index): (&Id, u32)| self.compute(Op::CompositeExtract, ty, &[whole, index]);
        if types.len() == 1 { vec![whole] } else { types.iter().zip(0..).map(extract).collect() }
    }

    pub fn bind(&mut self, variable: Id, set: u32, binding: u32) {
        self.decorate(variable, Decoration::DescriptorSet, &[set]);
        self.decorate(variable, Decoration::Binding, &[binding]);
    }

    pub fn pointer_type(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.ty(Op::TypePointer, &[class as u32, pointee])
    }

    /// Members are types and their offsets.
    pub fn laid_out_struct(&mut self, members: &[(Id, u32)]) -> Id {
        let id = self.new_type(Op::TypeStruct, &members.iter().map(|member| member.0).collect::<Vec<_>>());
        for (&(_, offset), index) in members.iter().zip(0..) {
            self.module[Section::Decorations].add(Op::MemberDecorate, &[id, index, Decoration::Offset as u32, offset]);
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
        self.module.define(Section::Globals, op, Some(ty), operands)
    }

    pub fn variable(&mut self, class: StorageClass, ty: Id, initial: Option<Id>) -> Id {
        let pointer = self.pointer_type(class, ty);
        self.global(Op::Variable, pointer, &[&[class as u32], initial.as_slice()].concat())
    }

    /// A variable of the struct type `block`. In the class `Uniform`, it is a storage buffer of the old kind.
    pub fn buffer(&mut self, class: StorageClass, block: Id, binding: u32) -> Id {
        self.decorate(
            block,
            if class == StorageClass::Uniform { Decoration::BufferBlock } else { Decoration::Block },
            &[],
        );
        let variable = self.variable(class, block, None);
        self.bind(variable, self.argument_set, binding);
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
        self.module.intern(Section::Globals, op, Some(ty), &literal)
    }

    pub fn uint(&mut self, number: u32) -> Id {
        self.constant(Type::I32, number.into())
    }

    pub fn spec_constant(&mut self, spec_id: u32, ty: Type, default: u64) -> Id {
        if let Some(&id) = self.spec_constants.get(&spec_id) {
            return id;
        }
        let type_id = self.value_type(ty);
        let id = self.global(Op::SpecConstant, type_id, &Self::literal(ty, default));
        self.decorate(id, Decoration::SpecId, &[spec_id]);
        self.spec_constants.insert(spec_id, id);
        id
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
        self.code.add_joined(op, &[ty, id], operands);
        id
    }

    pub fn entry_point(&mut self, function: Id, name: &str, group_size: Option<[u32; 3]>) {
        let head = words_of(&[spirv::ExecutionModel::GLCompute as u32, function], &without_zeros(name));
        let inputs = std::mem::take(&mut self.inputs);
        self.module[Section::EntryPoints].add_joined(Op::EntryPoint, &head, &inputs);
        if let Some([x, y, z]) = group_size {
            self.module[Section::Modes]
                .add(Op::ExecutionMode, &[function, spirv::ExecutionMode::LocalSize as u32, x, y, z]);
        }
        let widths = std::mem::take(&mut self.float_widths);
        if self.options.special_values == SpecialValues::Preserved {
            let mode = spirv::ExecutionMode::SignedZeroInfNanPreserve as u32;
            for &width in &widths {
                self.module[Section::Modes].add(Op::ExecutionMode, &[function, mode, width]);
            }
            self.preserved_widths.extend(widths);
        }
    }

    pub fn finish(mut self) -> Result<Vec<u32>> {
        if !self.preserved_widths.is_empty() {
            self.capabilities.insert(Capability::SignedZeroInfNanPreserve);
            self.extensions.insert("SPV_KHR_float_controls");
        }
        let mut module = self.module;
        for &capability in [Capability::Shader].iter().chain(&self.capabilities) {
            module[Section::Capabilities].add(Op::Capability, &[capability as u32]);
        }
        for name in &self.extensions {
            module[Section::Extensions].add(Op::Extension, &text(name));
        }
        let model = [spirv::AddressingModel::Logical as u32, spirv::MemoryModel::GLSL450 as u32];
        module[Section::Model].add(Op::MemoryModel, &model);
        module[Section::Functions] = self.code;
        if module.bound() > MAX_BOUND || module.is_overlong() {
            return Err(Diagnostic::limit("a name, a constant array or the whole module is larger than SPIR-V allows"));
        }
        Ok(module.finish(MINOR_VERSION, GENERATOR))
    }
}
