//! Types. A matrix is an array of its columns, and an untyped pointer points to bytes.

use lanewise_llvm_io::is_lane;

use super::*;

impl Reader<'_> {
    pub(super) fn new_type(&mut self, instruction: &Words) -> Result<Type> {
        let opencl = match (instruction.opcode, instruction.operands) {
            (Spv::TypeVoid, _) => return Ok(Type::VOID),
            (Spv::TypeBool, _) => return Ok(Type::I1),
            (Spv::TypeInt, &[bits @ (8 | 16 | 32 | 64), ..]) => return Ok(self.module.types.int(bits)),
            (Spv::TypeFloat, &[16, encoding]) if encoding == FPEncoding::BFloat16KHR as u32 => {
                return Ok(self.module.types.intern(TypeKind::Float(FloatKind::BFloat)));
            }
            (Spv::TypeFloat, &[bits @ (16 | 32 | 64)]) => {
                return Ok([Type::HALF, Type::FLOAT, Type::DOUBLE][bits as usize / 32]);
            }
            (Spv::TypeVector | Spv::TypeVectorIdEXT, &[lane, count, ..]) => {
                let lane = self.ty(lane)?;
                let count = if instruction.opcode == Spv::TypeVectorIdEXT { self.number(count)? } else { count.into() };
                let is_valid = is_lane(&self.module.types, lane) && (1..=4096).contains(&count);
                return if is_valid {
                    Ok(self.module.types.vector(lane, count as u32))
                } else {
                    invalid("invalid vector type")
                };
            }
            (Spv::TypeArray | Spv::TypeMatrix | Spv::TypeRuntimeArray, &[element, ref count @ ..]) => {
                let count = match (instruction.opcode, count.first()) {
                    (Spv::TypeArray, Some(&id)) => self.number(id)?,
                    (_, count) => count.map_or(0, |&count| count.min(16).into()),
                };
                let element = self.element_type(element)?;
                return Ok(self.module.types.array(element, count));
            }
            (Spv::TypeStruct, fields) => {
                let name = Some(self.name(instruction.result)).filter(|name| !name.is_empty());
                let ty = self.module.types.declare_struct(name.unwrap_or("structtype".into()));
                // A pointer among the fields may lead back here, even if the struct was reached through that pointer.
                self.meanings[instruction.result as usize] = Meaning::Type(ty);
                let reopen = |field: &&u32| matches!(self.meanings.get(**field as usize), Some(Meaning::Open));
                let open: Vec<u32> = fields.iter().filter(reopen).copied().collect();
                for field in open {
                    self.meanings[field as usize] = Meaning::Unknown;
                }
                let fields = fields.iter().map(|&field| self.element_type(field)).collect::<Result<_>>()?;
                let packed = self.is_decorated(instruction.result, Decoration::CPacked);
                self.module.types.define_struct(ty, fields, packed);
                return Ok(ty);
            }
            (Spv::TypeOpaque, name) => return Ok(self.module.types.declare_struct(string(name).0[..].into())),
            (Spv::TypePointer | Spv::TypeUntypedPointerKHR, &[class, ref pointee @ ..]) => {
                let pointee = pointee.first().map_or(Ok(Type::I8), |&pointee| self.ty(pointee))?;
                return Ok(self
                    .module
                    .pointer_to(if pointee == Type::VOID { Type::I8 } else { pointee }, Self::address_space(class)?));
            }
            (Spv::TypeFunction, [result, parameters @ ..]) => {
                let result = self.ty(*result)?;
                let parameters = parameters.iter().map(|&id| self.element_type(id)).collect::<Result<_>>()?;
                return Ok(self.module.types.function(result, parameters));
            }
            (Spv::TypeCooperativeMatrixKHR, [element, numbers @ ..]) => {
                let types = vec![self.ty(*element)?];
                let integers = numbers.iter().map(|&id| Ok(self.number(id)? as u32)).collect::<Result<_>>()?;
                return Ok(self.module.types.intern(TypeKind::Target {
                    name: "spirv.CooperativeMatrixKHR".into(),
                    types,
                    integers,
                }));
            }
            (Spv::TypeImage, [sampled, numbers @ ..]) => {
                Image::from_numbers(self.ty(*sampled)?, numbers).map(OpenClType::Image)
            }
            (opcode @ (Spv::TypeSampledImage | Spv::TypeVmeImageINTEL), &[image, ..]) => {
                match self.ty(image).map(|ty| OpenClType::of(&self.module.types, ty))? {
                    Some(OpenClType::Image(image)) if opcode == Spv::TypeSampledImage => {
                        Some(OpenClType::SampledImage(image))
                    }
                    Some(OpenClType::Image(image)) => Some(OpenClType::VmeImage(image)),
                    _ => None,
                }
            }
            (Spv::TypeBufferSurfaceINTEL, &[access, ..]) => {
                return self.surface_type(access).map_or_else(|| invalid("unknown access qualifier"), Ok);
            }
            (Spv::TypePipe, &[access @ 0..=2, ..]) => Some(OpenClType::Pipe(access)),
            (opcode, _) => OpenClType::of_struct(&opcode.name().replacen("Type", "spirv.", 1)),
        };
        opencl
            .map(|ty| self.opaque_type(ty))
            .ok_or_else(|| Diagnostic::unsupported(format!("this Op{}", instruction.entry.name)))
    }

    pub(super) fn opaque_type(&mut self, ty: OpenClType) -> Type {
        // A constant of a pipe storage is an address.
        if !self.has(Quirk::TypedPointers) && ty != OpenClType::PipeStorage {
            return ty.as_target(&mut self.module.types);
        }
        let types = &mut self.module.types;
        match ty {
            OpenClType::Pipe(_) if self.is_cpp => ty.as_spirv_pointer(types),
            _ => ty.as_pointer(types),
        }
    }

    fn address_space(class: u32) -> Result<u32> {
        table::address_space(class).ok_or_else(|| Diagnostic::unsupported(format!("storage class {class}")))
    }
}
