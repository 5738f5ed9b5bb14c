//! The meanings of the ids outside functions, and the constants among them.

use lanewise_llvm_io::{MAX_NESTING, elements_fit, is_element};

use super::*;
use crate::prepare::PIPE_STORAGE;

impl Reader<'_> {
    /// Translates `id` first if need be.
    pub(super) fn meaning(&mut self, id: u32) -> Result<Meaning> {
        match self.meanings.get(id as usize) {
            Some(Meaning::Open) => return invalid(format_args!("the id {id} depends on itself")),
            Some(Meaning::Unknown) | None => {}
            Some(&known) => return Ok(known),
        }
        let instruction = self.definition(id)?;
        if self.depth == MAX_NESTING {
            return Err(Diagnostic::limit(format!("types or constants are nested more than {MAX_NESTING} deep")));
        }
        self.meanings[id as usize] = Meaning::Open;
        self.depth += 1;
        let meaning = if instruction.opcode.declares_type() {
            self.new_type(&instruction).map(Meaning::Type)
        } else {
            self.new_value(&instruction)
        };
        self.depth -= 1;
        self.meanings[id as usize] = meaning.map_err(|error| error.at(instruction.place()))?;
        Ok(self.meanings[id as usize])
    }

    pub(super) fn ty(&mut self, id: u32) -> Result<Type> {
        if let Meaning::Type(ty) = self.meaning(id)? {
            Ok(ty)
        } else {
            invalid(format_args!("the id {id} is not a type"))
        }
    }

    pub(super) fn element_type(&mut self, id: u32) -> Result<Type> {
        self.ty(id).and_then(|ty| {
            if is_element(&self.module.types, ty) { Ok(ty) } else { invalid("no value can have this type") }
        })
    }

    pub(super) fn constant(&mut self, id: u32) -> Result<Const> {
        if let Meaning::Value(Value::Const(constant)) = self.meaning(id)? {
            Ok(constant)
        } else {
            invalid(format_args!("the id {id} is not a constant"))
        }
    }

    pub(super) fn number(&mut self, id: u32) -> Result<u64> {
        self.constant(id).and_then(|constant| {
            self.module.constants.as_int(constant).map_or_else(|| invalid("expected an integer"), Ok)
        })
    }

    fn new_value(&mut self, instruction: &Words) -> Result<Meaning> {
        let opcode = instruction.opcode;
        let id = instruction.result;
        if instruction.result_type == 0 {
            return invalid(format_args!("the id {id} is not a value"));
        }
        let ty = if opcode == Spv::Function {
            self.ty(instruction.result_type)?
        } else {
            self.element_type(instruction.result_type)?
        };
        let setting = self
            .decorated(id, Decoration::SpecId)
            .find_map(|words| table::right(&self.options.specializations, *words.first()?));
        let constant = match (opcode, instruction.operands) {
            (Spv::ConstantTrue | Spv::ConstantFalse | Spv::SpecConstantTrue | Spv::SpecConstantFalse, _)
                if ty == Type::I1 =>
            {
                let default = matches!(opcode, Spv::ConstantTrue | Spv::SpecConstantTrue);
                self.module.int(ty, setting.map_or(default, |bits| bits != 0).into())
            }
            (Spv::Constant | Spv::SpecConstant, words) => {
                let bits =
                    setting.unwrap_or(words.iter().take(2).rev().fold(0, |bits, &word| bits << 32 | u64::from(word)));
                match self.module.types[ty] {
                    TypeKind::Int(_) => self.module.int(ty, bits as i64),
                    TypeKind::Float(kind) => self
                        .module
                        .constants
                        .intern(ty, Constant::Float((bits & u64::MAX >> (64 - kind.bits())).into())),
                    _ => return invalid("a number needs a numeric type"),
                }
            }
            (Spv::ConstantNull, _) => self.module.zero(ty),
            (Spv::Undef, _) => self.module.undef(ty),
            (Spv::ConstantComposite | Spv::SpecConstantComposite, elements)
                if !matches!(self.module.types[ty], TypeKind::Target { .. }) =>
            {
                let member = |(index, &element)| self.constituent(element, self.module.types.element(ty, index));
                let elements = (0..).zip(elements).map(member).collect::<Result<Vec<_>>>()?;
                if !elements_fit(&self.module, ty, &elements) {
                    return invalid("the constituents do not fit the type");
                }
                self.module.aggregate(ty, elements)
            }
            (Spv::ConstantCompositeReplicateEXT | Spv::SpecConstantCompositeReplicateEXT, &[element]) => {
                let elements = vec![self.constant(element)?; self.replication_count(ty)?];
                if !elements_fit(&self.module, ty, &elements) {
                    return invalid("the constituents do not fit the type");
                }
                self.module.aggregate(ty, elements)
            }
            (Spv::ConstantPipeStorage, &[size, align, capacity]) => self.pipe_storage(id, ty, [size, align, capacity]),
            (Spv::SpecConstantOp, [number, operands @ ..]) => {
                let Some(entry) = grammar::opcodes().get(*number) else { return invalid("unknown opcode") };
                let Some(opcode) = Spv::from_u32(*number) else { return Err(unimplemented_opcode(*number)) };
                if operands.len() + 2 < entry.least_words() || !entry.has_type() {
                    return invalid("this operation cannot make a constant");
                }
                return self.computed(&Words { opcode, entry, operands, ..*instruction });
            }
            (Spv::Variable | Spv::UntypedVariableKHR, &[class, ..])
                if class != StorageClass::Function as u32
                    || self.has(Quirk::KeepsPrivateGlobals) && self.function.layout.is_empty() =>
            {
                return self.variable(instruction, ty);
            }
            (Spv::Function, &[control, signature, ..]) => self.function_header(instruction, control, signature)?,
            _ => return invalid(format_args!("the id {id} is not available here")),
        };
        Ok(Meaning::Value(constant.into()))
    }

    /// An untyped pointer is read with the pointee that made it, which the composite's type may not have.
    fn constituent(&mut self, id: u32, wanted: Option<Type>) -> Result<Const> {
        let constant = self.constant(id)?;
        let own = self.module.constants.ty(constant);
        let space = |ty| self.module.types.address_space(ty);
        Ok(match wanted.filter(|&wanted| wanted != own && space(own).is_some() && space(own) == space(wanted)) {
            Some(wanted) => self.module.expression(Op::Cast(CastOp::Bitcast), Flags::NONE, wanted, &[constant]),
            None => constant,
        })
    }

    pub(super) fn replication_count(&self, ty: Type) -> Result<usize> {
        let count = self.module.types.element_count(ty).filter(|&count| count <= 1 << 20);
        count
            .map(|count| count as usize)
            .ok_or_else(|| Diagnostic::limit("a replicated composite has 2^20 elements at most"))
    }

    /// The address of a variable that holds the operands.
    fn pipe_storage(&mut self, id: u32, ty: Type, operands: [u32; 3]) -> Const {
        let name = self.name(id);
        let module = &mut self.module;
        let held =
            module.types.find_struct(PIPE_STORAGE).unwrap_or_else(|| module.types.declare_struct(PIPE_STORAGE.into()));
        module.types.define_struct(held, vec![Type::I32; 3], false);
        let fields = operands.map(|word| module.int(Type::I32, word.into()));
        let initializer = Some(module.aggregate(held, fields.into()));
        let linkage = if name.is_empty() { Linkage::Internal } else { Linkage::LinkOnceOdr };
        let variable = GlobalKind::Variable(Variable { initializer, ..Variable::default() });
        let global = module.add_global(name, held, space::GLOBAL, variable);
        module[global].linkage = linkage;
        module[global].align = Align::from_bytes(4);
        module.expression(Op::Cast(CastOp::Bitcast), Flags::NONE, ty, &[module[global].address])
    }

    /// Translates an instruction on constants, and turns what that builds into constants.
    fn computed(&mut self, instruction: &Words) -> Result<Meaning> {
        let outer = (std::mem::take(&mut self.function), self.block);
        self.block = self.function.append_block("");
        let result = self.operation(instruction);
        let scratch = std::mem::replace(&mut self.function, outer.0);
        self.block = outer.1;
        let result = result?;
        if let address @ Meaning::Builtin(..) = self.meanings[instruction.result as usize] {
            return Ok(address);
        }
        let mut made = FxHashMap::default();
        let constant = |made: &FxHashMap<Inst, Const>, value: Value| {
            value.as_const().or_else(|| made.get(&value.as_inst()?).copied())
        };
        for (inst, Instruction { op, ty, flags, operands, .. }) in scratch.instructions() {
            let parts = operands.iter().map(|&operand| constant(&made, operand)).collect::<Option<Vec<_>>>();
            let is_pure = !matches!(op, Op::Call(_) | Op::Load(_) | Op::Store(_) | Op::Alloca { .. } | Op::Phi)
                && !op.is_terminator();
            let Some(parts) = parts.filter(|_| {
                is_pure && lanewise_llvm_io::check_operation(&self.module, &scratch, op, *flags, *ty, operands).is_ok()
            }) else {
                return invalid("this operation cannot make a constant");
            };
            // Any value will do for an undefined operand.
            let known: Vec<Const> = parts
                .iter()
                .map(|&part| {
                    if self.module.constants.is_undefined(part) {
                        self.module.zero(self.module.constants.ty(part))
                    } else {
                        part
                    }
                })
                .collect();
            let folded = lanewise_llvm_io::fold(&mut self.module, op, *ty, &parts)
                .or_else(|| lanewise_llvm_io::fold(&mut self.module, op, *ty, &known));
            made.insert(inst, folded.unwrap_or_else(|| self.module.expression(op.clone(), *flags, *ty, &parts)));
        }
        result
            .and_then(|value| constant(&made, value))
            .map_or_else(|| invalid("this operation cannot make a constant"), |made| Ok(Meaning::Value(made.into())))
    }
}
