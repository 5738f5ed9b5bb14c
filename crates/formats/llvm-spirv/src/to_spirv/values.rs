//! Types and constants.

use super::*;
use crate::options::requires_extension;

impl Writer<'_> {
    #[inline]
    pub(super) fn ty(&mut self, ty: Type) -> u32 {
        if self.types[ty] == 0 {
            self.types[ty] = self.new_type(ty);
        }
        self.types[ty]
    }

    pub(super) fn simple_type(&mut self, name: &'static str, operands: &[u32]) -> u32 {
        self.out.unique(Section::Types, name, 0, operands)
    }

    pub(super) fn pointer_type(&mut self, class: u32, pointee: u32) -> u32 {
        match self.module.typed_pointers {
            true => self.simple_type("TypePointer", &[class, pointee]),
            false => self.simple_type("TypeUntypedPointerKHR", &[class]),
        }
    }

    pub(super) fn integer(&mut self, ty: Type, value: u64) -> u32 {
        let (id, words) = (self.ty(ty), [value as u32, (value >> 32) as u32]);
        self.out.unique(
            Section::IntegerConstants,
            "Constant",
            id,
            &words[..1 + usize::from(self.module.types.int_bits(ty) > Some(32))],
        )
    }

    pub(super) fn word(&mut self, value: u32) -> u32 {
        self.integer(Type::I32, value.into())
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
        let (element, count) = (self.ty(element), self.integer(size, count.max(1)));
        self.simple_type("TypeArray", &[element, count])
    }

    fn new_type(&mut self, ty: Type) -> u32 {
        let types = &self.module.types;
        if let Some(opencl) = OpenClType::of(types, ty) {
            return self.opencl_type(opencl);
        }
        if let Some(surface) = self.surface_type(ty) {
            return surface;
        }
        match &types[ty] {
            TypeKind::Void => self.simple_type("TypeVoid", &[]),
            TypeKind::Int(1) => self.simple_type("TypeBool", &[]),
            &TypeKind::Int(bits @ (8 | 16 | 32 | 64)) => {
                (bits != 32).then(|| self.out.capability(&format!("Int{bits}")));
                self.out.unique(Section::IntegerTypes, "TypeInt", 0, &[bits, 0])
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
                self.out.capability("BFloat16TypeKHR");
                self.simple_type("TypeFloat", &[16, 0])
            }
            TypeKind::Float(kind @ (FloatKind::Half | FloatKind::Float | FloatKind::Double)) => {
                table::right(&[(16, "Float16Buffer"), (64, "Float64")], kind.bits())
                    .into_iter()
                    .for_each(|name| self.out.capability(name));
                self.simple_type("TypeFloat", &[kind.bits()])
            }
            &TypeKind::Vector { element, count, scalable: false } => {
                match count {
                    2..=4 => {}
                    8 | 16 => self.out.capability("Vector16"),
                    _ if self.options.allows("SPV_EXT_long_vector") && !self.has(Quirk::IgnoresNewerExtensions) => {
                        self.out.capability("LongVectorEXT")
                    }
                    _ if self.options.allows(crate::vector_compute::EXTENSION) => self.out.capability("VectorAnyINTEL"),
                    _ => return self.out.refuse(refusal(format!("Unsupported vector type with {count} elements"))),
                }
                if types.is_pointer(element) {
                    return self.out.refuse(requires_extension(
                        "SPV_INTEL_masked_gather_scatter",
                        "\nNOTE: LLVM module contains vector of pointers",
                    ));
                }
                let element = self.ty(element);
                self.simple_type("TypeVector", &[element, count])
            }
            &TypeKind::Array { element, count } => self.array_type(element, count),
            &TypeKind::Pointer { space, pointee } => self.pointer(ty, space, pointee),
            TypeKind::Struct(body) => self.structure(ty, body),
            TypeKind::Function(signature) => {
                if signature.variadic {
                    return self.out.refuse(refusal("UnsupportedVarArgFunction: Variadic functions other than 'printf' are not supported in SPIR-V."));
                }
                let parts: Vec<u32> = types[ty].children().map(|part| self.ty(part)).collect();
                self.simple_type("TypeFunction", &parts)
            }
            TypeKind::Target { name, types, integers } if *name == "spirv.CooperativeMatrixKHR" && types.len() == 1 => {
                if integers.first().is_none_or(|&scope| scope > 4) {
                    return self.out.refuse(untranslatable("TypeCooperativeMatrixKHR\nUnsupported Scope parameter"));
                }
                if self.module.types.float_kind(types[0]) == Some(FloatKind::BFloat) {
                    self.out.capability("BFloat16CooperativeMatrixKHR");
                }
                let operands =
                    [vec![self.ty(types[0])], integers.iter().map(|&number| self.word(number)).collect()].concat();
                self.simple_type("TypeCooperativeMatrixKHR", &operands)
            }
            _ => {
                let name = lanewise_llvm_io::type_name(self.module, ty);
                self.out.refuse(refusal(format!("InvalidModule: Invalid SPIR-V module: LLVM module contains {name} type, which doesn't have a counterpart in SPIR-V")))
            }
        }
    }

    fn pointer(&mut self, ty: Type, space: u32, pointee: Option<Type>) -> u32 {
        let class = self.storage_class(space);
        if space == table::GENERIC_SPACE {
            self.out.capability("GenericPointer");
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
            self.out.emit(Section::ForwardPointers, "TypeForwardPointer", &[id, class], &[]);
            return id;
        }
        let is_odd = types.int_bits(pointee) > Some(64)
            || types.lanes(pointee).is_some_and(|lanes| !matches!(lanes, 2 | 3 | 4 | 8 | 16));
        let pointee = if is_odd && !self.has(Quirk::KeepsOddTypes) {
            let unit = if types.lanes(pointee).is_some() { types.scalar(pointee) } else { Type::I64 };
            self.array_type(unit, self.layout.size(types, pointee) / self.layout.size(types, unit).max(1))
        } else {
            self.ty(pointee)
        };
        if self.types[ty] != 0 { self.types[ty] } else { self.pointer_type(class, pointee) }
    }

    fn structure(&mut self, ty: Type, body: &StructType) -> u32 {
        let name = body.name.as_ref().map_or(&b"structtype"[..], Text::as_bytes);
        if body.opaque {
            return self.simple_type("TypeOpaque", &words_of(&[], name));
        }
        if self.open_structs.len() > lanewise_llvm_io::MAX_NESTING as usize {
            return self.out.refuse(Diagnostic::limit("structs point to one another too deeply"));
        }
        let id = self.out.id();
        self.open_structs.push((ty, Vec::new()));
        let fields: Vec<u32> = body.fields.iter().map(|&field| self.ty(field)).collect();
        let promised = self.open_structs.pop().map(|(_, pointers)| pointers).unwrap_or_default();
        // The struct may have been written meanwhile, as a member of one that it points to.
        if self.types[ty] == 0 {
            self.types[ty] = id;
            self.out.emit(Section::Types, "TypeStruct", &[id], &fields);
            self.out.name(id, name);
            body.packed.then(|| self.out.decorate(id, "CPacked", &[]));
        }
        for pointer in promised {
            if let TypeKind::Pointer { space, pointee: Some(pointee) } = self.module.types[pointer] {
                let operands = [self.types[pointer], self.storage_class(space), self.ty(pointee)];
                self.out.emit(Section::Types, "TypePointer", &operands, &[]);
            }
        }
        self.types[ty]
    }

    pub(super) fn opencl_type(&mut self, ty: OpenClType) -> u32 {
        match ty {
            OpenClType::Image(image) => {
                self.out.capability("ImageBasic");
                let needs = [
                    (image.access == 2, "ImageReadWrite"),
                    (image.dim == 0, "Sampled1D"),
                    (image.dim == 5, "SampledBuffer"),
                    (image.multisampled == 1, "ImageMipmap"),
                ];
                needs.into_iter().filter(|(is_needed, _)| *is_needed).for_each(|(_, name)| self.out.capability(name));
                let sampled = self.ty(image.sampled_type);
                self.simple_type("TypeImage", &[&[sampled], &image.numbers()[..]].concat())
            }
            OpenClType::SampledImage(image) | OpenClType::VmeImage(image) => {
                let name = if ty == OpenClType::VmeImage(image) { "TypeVmeImageINTEL" } else { "TypeSampledImage" };
                let image = self.opencl_type(OpenClType::Image(image));
                self.simple_type(name, &[image])
            }
            OpenClType::Pipe(access) => self.simple_type("TypePipe", &[access]),
            _ => {
                if let OpenClType::Motion(_) = ty {
                    self.out.capability("Groups");
                }
                let entry =
                    Family::Core.entry(&format!("Type{}", ty.spirv_name())).expect("the grammar has OpenCL's types");
                self.simple_type(entry.name, &[])
            }
        }
    }

    #[inline]
    pub(super) fn constant(&mut self, constant: Const) -> u32 {
        if self.constants[constant] == 0 {
            self.constants[constant] = self.new_constant(constant);
        }
        self.constants[constant]
    }

    /// A variable cannot be part of a composite, but an operation on its address can.
    fn constituent(&mut self, constant: Const) -> u32 {
        let id = self.constant(constant);
        let is_variable = |global: GlobalId| self.module[global].as_variable().is_some();
        if !matches!(self.module.constants[constant], Constant::Global(global) if is_variable(global)) {
            return id;
        }
        let pointer = self.module.constants.ty(constant);
        let name = self.opcode(&Op::gep(Type::I8), Flags::INBOUNDS, pointer, pointer);
        let entry = name.and_then(|name| Family::Core.entry(name)).expect("the grammar has access chains");
        let source = (!self.module.typed_pointers).then(|| self.ty(Type::I8));
        let operands: Vec<u32> = [entry.number].into_iter().chain(source).chain([id, self.word(0)]).collect();
        let ty = self.ty(pointer);
        self.out.unique(Section::Globals, "SpecConstantOp", ty, &operands)
    }

    fn new_constant(&mut self, constant: Const) -> u32 {
        let (module, own) = (self.module, self.module.constants.ty(constant));
        // A block's literal names its function, but calls never go through that field.
        let is_block = module
            .global_behind(constant)
            .is_some_and(|id| module[id].as_function().is_some() && module[id].name.as_str().contains("_block_invoke"));
        let (name, operands) = match &module.constants[constant] {
            _ if is_block => ("ConstantNull", Vec::new()),
            Constant::Global(id) if module[*id].as_function().is_some() => {
                return self.out.refuse(requires_extension("SPV_INTEL_function_pointers", ""));
            }
            Constant::Global(id) => return self.global(*id),
            Constant::Int(value) if own == Type::I1 => {
                (if *value == 0 { "ConstantFalse" } else { "ConstantTrue" }, Vec::new())
            }
            Constant::Int(value) => return self.integer(own, *value),
            Constant::Float(bits) => {
                ("Constant", [*bits as u32, (bits >> 32) as u32][..1 + usize::from(own == Type::DOUBLE)].to_vec())
            }
            Constant::Zero => ("ConstantNull", Vec::new()),
            Constant::Undef | Constant::Poison => ("Undef", Vec::new()),
            Constant::Bytes(bytes) => {
                ("ConstantComposite", bytes.iter().map(|&byte| self.integer(Type::I8, byte.into())).collect())
            }
            Constant::Aggregate(elements) => {
                let ids = elements.iter().map(|&element| self.constituent(element)).collect();
                let is_computed = |&element: &Const| {
                    matches!(module.constants[element], Constant::Expr { .. } | Constant::Global(_))
                        || self.is_computed[element]
                };
                self.is_computed[constant] = elements.iter().any(is_computed);
                (if self.is_computed[constant] { "SpecConstantComposite" } else { "ConstantComposite" }, ids)
            }
            Constant::Expr { op, flags, operands } => {
                let name = self.opcode(op, *flags, module.constants.ty(operands[0]), own);
                let Some(entry) = name.and_then(|name| Family::Core.entry(name)) else {
                    return self.out.refuse(untranslatable(format_args!("the constant expression {}", op.keyword())));
                };
                let source = op.named_type().filter(|_| !module.typed_pointers).map(|source| self.step_type(source));
                let mut ids: Vec<u32> = operands.iter().map(|&operand| self.constant(operand)).collect();
                if let Some(between) = self.type_before_cast(op, module.constants.ty(operands[0]), own) {
                    let bitcast = Family::Core.entry("Bitcast").expect("the grammar has this instruction").number;
                    ids[0] = self.out.unique(Section::Globals, "SpecConstantOp", between, &[bitcast, ids[0]]);
                }
                ("SpecConstantOp", [entry.number].into_iter().chain(source).chain(ids).collect())
            }
            Constant::WideInt(_) => return self.ty(own),
            _ => return self.out.refuse(untranslatable("inline assembly, or the address of code")),
        };
        let ty = self.ty(own);
        self.out.unique(Section::Globals, name, ty, &operands)
    }

    /// A cast between address spaces must keep the pointee. If this one does not, the type to cast to first.
    pub(super) fn type_before_cast(&mut self, op: &Op, from: Type, to: Type) -> Option<u32> {
        let types = &self.module.types;
        if *op != Op::Cast(CastOp::AddrSpaceCast) || types.pointee(from) == types.pointee(to) {
            return None;
        }
        let class = self.storage_class(types.address_space(from).unwrap_or(0));
        let pointee = self.ty(types.pointee(to).unwrap_or(Type::I8));
        Some(self.pointer_type(class, pointee))
    }

    /// The instruction for an operation that takes its operands as they are.
    pub(super) fn opcode(&mut self, op: &Op, flags: Flags, first: Type, result: Type) -> Option<&'static str> {
        let types = &self.module.types;
        let is_truth = types.scalar(first) == Type::I1;
        Some(match op {
            Op::Binary(operation) if is_truth => table::right(
                &[(BinaryOp::And, "LogicalAnd"), (BinaryOp::Or, "LogicalOr"), (BinaryOp::Xor, "LogicalNotEqual")],
                *operation,
            )?,
            Op::Binary(operation) => table::right(&table::BINARY, *operation)?,
            Op::ICmp(predicate) if types.is_pointer(first) => table::right(&table::INT_PREDICATES[12..], *predicate)?,
            Op::ICmp(predicate) => table::right(&table::INT_PREDICATES[if is_truth { 10 } else { 0 }..], *predicate)?,
            Op::FCmp(predicate) => table::right(&table::FLOAT_PREDICATES, *predicate)?,
            Op::FNeg => "FNegate",
            Op::Select => {
                if types.is_aggregate(result) || types.lanes(first) != types.lanes(result) {
                    self.out.version(4);
                }
                "Select"
            }
            Op::Cast(CastOp::AddrSpaceCast) => {
                let [from, to] = [first, result].map(|ty| types.address_space(types.scalar(ty)).unwrap_or(0));
                let problem = match (from, to) {
                    (2, _) | (_, 2) => "Casts between the constant address space and others are illegal",
                    (_, table::GENERIC_SPACE) => return Some("PtrCastToGeneric"),
                    (table::GENERIC_SPACE, _) => return Some("GenericCastToPtr"),
                    (1 | 5 | 6, 1) | (1, 5 | 6) => return Some("CopyObject"),
                    (5 | 6, _) => "Casts from global_device/global_host only allowed to global/generic ",
                    _ => "Casts from private/local/global address space are allowed only to generic",
                };
                self.out.refuse(refusal(format!("InvalidModule: Invalid SPIR-V module: {problem}")));
                "Bitcast"
            }
            Op::Cast(cast) => table::right(&table::CASTS, *cast)?,
            Op::GetElementPtr { .. } => {
                let names = [
                    "UntypedPtrAccessChainKHR",
                    "UntypedInBoundsPtrAccessChainKHR",
                    "PtrAccessChain",
                    "InBoundsPtrAccessChain",
                ];
                names[2 * usize::from(self.module.typed_pointers) + usize::from(flags.has(Flags::INBOUNDS))]
            }
            _ => return None,
        })
    }
}
