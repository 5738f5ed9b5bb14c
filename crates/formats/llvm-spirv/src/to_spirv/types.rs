//! Types, each written once, at its first use. One that SPIR-V lacks is refused.

use super::*;
use crate::options::requires_extension;

pub(super) const VARIADIC: &str =
    "UnsupportedVarArgFunction: Variadic functions other than 'printf' are not supported in SPIR-V.";

impl Writer<'_> {
    /// No value has a wide integer or an odd vector as its type any more, but memory may. An array of the same size
    /// stands in: this gives its element and its length.
    pub(super) fn stand_in(&self, ty: Type) -> Option<(Type, u64)> {
        let types = &self.module.types;
        let is_odd = !self.has(Quirk::KeepsOddTypes) && !types.is_aggregate(ty) && has_odd_parts(types, ty);
        let lane = types.scalar(ty);
        let unit = match types.lanes(ty) {
            _ if !is_odd => return None,
            Some(_) if lane == Type::I1 || has_odd_parts(types, lane) => Type::I8,
            Some(_) => lane,
            None => types.int_bits(ty).filter(|&bits| bits > 64).map(|_| Type::I32)?,
        };
        Some((unit, self.layout.size(types, ty) / self.layout.size(types, unit)))
    }

    #[inline]
    pub(super) fn ty(&mut self, ty: Type) -> u32 {
        if self.types[ty] == 0 {
            self.types[ty] = self.new_type(ty);
        }
        self.types[ty]
    }

    pub(super) fn simple_type(&mut self, opcode: Spv, operands: &[u32]) -> u32 {
        self.out.unique_type(Section::Types, opcode, operands)
    }

    pub(super) fn pointer_type(&mut self, class: u32, pointee: u32) -> u32 {
        match self.module.typed_pointers {
            true => self.simple_type(Spv::TypePointer, &[class, pointee]),
            false => self.simple_type(Spv::TypeUntypedPointerKHR, &[class]),
        }
    }

    /// The base type of an untyped access chain. It cannot be a pointer, so an integer of that size stands in.
    pub(super) fn step_type(&mut self, source: Type) -> u32 {
        match self.module.types.address_space(source).map(|space| self.layout.pointer_bits(space)) {
            Some(64) => self.ty(Type::I64),
            Some(32) => self.ty(Type::I32),
            _ => self.ty(source),
        }
    }

    pub(super) fn array_type(&mut self, element: Type, count: u64) -> u32 {
        let size = if self.layout.pointer_bits(0) == 64 || count > u32::MAX.into() { Type::I64 } else { Type::I32 };
        // SPIR-V has no empty arrays.
        let element = self.ty(element);
        let count = self.integer(size, count.max(1));
        self.simple_type(Spv::TypeArray, &[element, count])
    }

    fn new_type(&mut self, ty: Type) -> u32 {
        let types = &self.module.types;
        if let Some(opencl) = OpenClType::of(types, ty) {
            return self.opencl_type(opencl);
        }
        if let Some(surface) = self.surface_type(ty) {
            return surface;
        }
        if let Some((unit, count)) = self.stand_in(ty) {
            return self.array_type(unit, count);
        }
        match &types[ty] {
            TypeKind::Void => self.simple_type(Spv::TypeVoid, &[]),
            TypeKind::Int(1) => self.simple_type(Spv::TypeBool, &[]),
            &TypeKind::Int(bits @ (8 | 16 | 32 | 64)) => {
                let capabilities = [(8, Capability::Int8), (16, Capability::Int16), (64, Capability::Int64)];
                if let Some(capability) = table::right(&capabilities, bits) {
                    self.out.capability(capability);
                }
                self.out.unique_type(Section::IntegerTypes, Spv::TypeInt, &[bits, 0])
            }
            // No value has an odd type any more, but memory may, and LLVM gives it the room of the next size.
            &TypeKind::Int(bits @ ..64) if !self.has(Quirk::KeepsOddTypes) => {
                let bits = bits.next_power_of_two().max(8);
                self.ty([Type::I8, Type::I16, Type::I32, Type::I64][bits.ilog2() as usize - 3])
            }
            TypeKind::Int(bits) => {
                self.out.refuse(refusal(format!("InvalidBitWidth: Invalid bit width in input: {bits}")))
            }
            TypeKind::Float(FloatKind::BFloat) => {
                if !self.options.allows("SPV_KHR_bfloat16") {
                    let note = "\nNOTE: LLVM module contains bfloat type, translation of which requires this extension";
                    self.out.refuse(requires_extension("SPV_KHR_bfloat16", note));
                }
                self.out.capability(Capability::BFloat16TypeKHR);
                self.simple_type(Spv::TypeFloat, &[16, FPEncoding::BFloat16KHR as u32])
            }
            TypeKind::Float(kind @ (FloatKind::Half | FloatKind::Float | FloatKind::Double)) => {
                match kind {
                    FloatKind::Half => self.out.capability(Capability::Float16Buffer),
                    FloatKind::Double => self.out.capability(Capability::Float64),
                    _ => {}
                }
                self.simple_type(Spv::TypeFloat, &[kind.bits()])
            }
            &TypeKind::Vector { element, count, scalable: false } => {
                match count {
                    2..=4 => {}
                    8 | 16 => self.out.capability(Capability::Vector16),
                    _ if self.options.allows("SPV_EXT_long_vector") && !self.has(Quirk::IgnoresNewerExtensions) => {
                        self.out.capability(Capability::LongVectorEXT)
                    }
                    _ if self.options.allows(crate::vector_compute::EXTENSION) => {
                        self.out.capability(Capability::VectorAnyINTEL)
                    }
                    _ => return self.out.refuse(refusal(format!("Unsupported vector type with {count} elements"))),
                }
                if types.is_pointer(element) {
                    return self.out.refuse(requires_extension(
                        "SPV_INTEL_masked_gather_scatter",
                        "\nNOTE: LLVM module contains vector of pointers",
                    ));
                }
                let element = self.ty(element);
                self.simple_type(Spv::TypeVector, &[element, count])
            }
            &TypeKind::Array { element, count } => self.array_type(element, count),
            &TypeKind::Pointer { space, pointee } => self.pointer(ty, space, pointee),
            TypeKind::Struct(body) => self.structure(ty, body),
            TypeKind::Function(signature) => {
                if signature.variadic && self.has(Quirk::RefusesVariadics) {
                    return self.out.refuse(refusal(VARIADIC));
                }
                let parts: Vec<u32> = types[ty].children().map(|part| self.ty(part)).collect();
                self.simple_type(Spv::TypeFunction, &parts)
            }
            TypeKind::Target { name, types, integers } if *name == "spirv.CooperativeMatrixKHR" && types.len() == 1 => {
                if integers.first().is_none_or(|&scope| scope > Scope::Invocation as u32) {
                    return self.out.refuse(untranslatable("TypeCooperativeMatrixKHR\nUnsupported Scope parameter"));
                }
                if integers.get(3).is_some_and(|&usage| usage > 2) {
                    let problem =
                        "TypeCooperativeMatrixKHR\nIncorrect Use parameter, should be MatrixA, MatrixB or Accumulator";
                    return self.out.refuse(untranslatable(problem));
                }
                if self.module.types.float_kind(types[0]) == Some(FloatKind::BFloat) {
                    self.out.capability(Capability::BFloat16CooperativeMatrixKHR);
                }
                let operands =
                    [vec![self.ty(types[0])], integers.iter().map(|&number| self.word(number)).collect()].concat();
                self.simple_type(Spv::TypeCooperativeMatrixKHR, &operands)
            }
            _ => {
                let name = lanewise_llvm_io::type_name(self.module, ty);
                self.out.refuse(refusal(format!("InvalidModule: Invalid SPIR-V module: LLVM module contains {name} type, which doesn't have a counterpart in SPIR-V")))
            }
        }
    }

    fn pointer(&mut self, ty: Type, space: u32, pointee: Option<Type>) -> u32 {
        let class = self.storage_class(space);
        if space == space::GENERIC {
            self.out.capability(Capability::GenericPointer);
        }
        let Some(pointee) = pointee else { return self.pointer_type(class, 0) };
        // Blocks are pointers to functions that nothing calls through.
        let pointee = if self.module.types.signature(pointee).is_some() { Type::I8 } else { pointee };
        // A pointer that is reached from inside its own struct is promised, and defined after the struct.
        let types = &self.module.types;
        let mut held =
            std::iter::successors(Some(pointee), |&ty| types.element(ty, 0).filter(|_| types.as_struct(ty).is_none()));
        if let Some(open) = held
            .find_map(|held| self.open_structs.iter().position(|(open, _)| *open == held))
            .filter(|_| self.types[pointee] == 0)
        {
            let id = self.out.id();
            self.open_structs[open].1.push(ty);
            self.out.emit(Section::ForwardPointers, Spv::TypeForwardPointer, &[id, class], &[]);
            return id;
        }
        let pointee = self.ty(pointee);
        if self.types[ty] != 0 { self.types[ty] } else { self.pointer_type(class, pointee) }
    }

    /// The alignment that a type has once its stand-ins are in place.
    fn written_align(&self, ty: Type) -> u64 {
        let types = &self.module.types;
        match self.stand_in(ty) {
            Some((unit, _)) => self.layout.align(types, unit),
            None if !types.is_aggregate(ty) || types.as_struct(ty).is_some_and(|body| body.packed) => {
                self.layout.align(types, ty)
            }
            None => types[ty].children().map(|member| self.written_align(member)).max().unwrap_or(1),
        }
    }

    /// Whether stand-ins, which are less aligned, would move a member or the end of the struct.
    fn has_moved_members(&self, ty: Type, body: &StructType) -> bool {
        let types = &self.module.types;
        if !has_odd_parts(types, ty) {
            return false;
        }
        let layout = self.layout.struct_layout(types, ty);
        let mut end = 0u64;
        for (&field, &offset) in body.fields.iter().zip(&layout.offsets) {
            if end.checked_next_multiple_of(self.written_align(field)) != Some(offset) {
                return true;
            }
            end = offset.saturating_add(self.layout.size(types, field));
        }
        end.checked_next_multiple_of(self.written_align(ty)) != Some(layout.size)
    }

    fn structure(&mut self, ty: Type, body: &StructType) -> u32 {
        let name = body.name.as_ref().map_or(&b"structtype"[..], Text::as_bytes);
        if body.opaque {
            return self.simple_type(Spv::TypeOpaque, &words_of(&[], name));
        }
        if self.open_structs.len() > lanewise_llvm_io::MAX_NESTING as usize {
            return self.out.refuse(Diagnostic::limit("structs point to one another too deeply"));
        }
        if !body.packed && !self.has(Quirk::KeepsOddTypes) && self.has_moved_members(ty, body) {
            let name = lanewise_llvm_io::type_name(self.module, ty);
            return self.out.refuse(Diagnostic::unsupported(format!("the padding of `{name:.100}` in SPIR-V")));
        }
        let id = self.out.id();
        self.open_structs.push((ty, Vec::new()));
        let fields: Vec<u32> = body.fields.iter().map(|&field| self.ty(field)).collect();
        let promised = self.open_structs.pop().map(|(_, pointers)| pointers).unwrap_or_default();
        // The struct may have been written meanwhile, as a member of one that it points to.
        if self.types[ty] == 0 {
            self.types[ty] = id;
            self.out.emit(Section::Types, Spv::TypeStruct, &[id], &fields);
            self.out.name(id, name);
            if body.packed {
                self.out.decorate(id, Decoration::CPacked, &[]);
            }
        }
        for pointer in promised {
            if let TypeKind::Pointer { space, pointee: Some(pointee) } = self.module.types[pointer] {
                let operands = [self.types[pointer], self.storage_class(space), self.ty(pointee)];
                self.out.emit(Section::Types, Spv::TypePointer, &operands, &[]);
            }
        }
        self.types[ty]
    }

    pub(super) fn opencl_type(&mut self, ty: OpenClType) -> u32 {
        match ty {
            OpenClType::Image(image) => {
                self.out.capability(Capability::ImageBasic);
                let needs = [
                    (image.access == AccessQualifier::ReadWrite as u32, Capability::ImageReadWrite),
                    (image.dim == Dim::Dim1D as u32, Capability::Sampled1D),
                    (image.dim == Dim::DimBuffer as u32, Capability::SampledBuffer),
                    (image.multisampled == 1, Capability::ImageMipmap),
                ];
                for (is_needed, capability) in needs {
                    if is_needed {
                        self.out.capability(capability);
                    }
                }
                let sampled = self.ty(image.sampled_type);
                self.simple_type(Spv::TypeImage, &[&[sampled], &image.numbers()[..]].concat())
            }
            OpenClType::SampledImage(image) | OpenClType::VmeImage(image) => {
                let opcode =
                    if ty == OpenClType::VmeImage(image) { Spv::TypeVmeImageINTEL } else { Spv::TypeSampledImage };
                let image = self.opencl_type(OpenClType::Image(image));
                self.simple_type(opcode, &[image])
            }
            OpenClType::Pipe(access) => self.simple_type(Spv::TypePipe, &[access]),
            _ => {
                if let OpenClType::Motion(_) = ty {
                    self.out.capability(Capability::Groups);
                }
                let opcode = Family::Core.operation(&format!("Type{}", ty.spirv_name())).and_then(Operation::opcode);
                self.simple_type(opcode.expect("the grammar has OpenCL's types"), &[])
            }
        }
    }
}
