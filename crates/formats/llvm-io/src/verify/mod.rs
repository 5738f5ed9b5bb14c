//! Refuses modules that no LLVM release accepts. What passes has these properties:
//!
//! - Operands have the types that their operation needs, and every definition dominates its uses.
//! - Each block ends in its only terminator, and its `phi`s come first and name exactly its predecessors.
//! - What is allocated, loaded, stored or indexed has a size.
//!
//! The operands of target intrinsics and the kinds of node that debug information links to are not checked.

mod dominance;
mod metadata;
mod operation;

use cranelift_entity::SecondaryMap;
use lanewise_base::{Diagnostic, Result};
use lanewise_llvm::*;
use smallvec::SmallVec;

use crate::tables::attributes as table;

pub use dominance::Dominators;
pub(crate) use operation::takes_fast_math;
pub use operation::{check_operation, elements_fit, is_element, is_lane};

type Outcome = std::result::Result<(), String>;

#[inline]
fn require(condition: bool, problem: &str) -> Outcome {
    if condition { Ok(()) } else { Err(problem.to_owned()) }
}

struct Verifier<'a> {
    module: &'a Module,
    sized: SecondaryMap<Type, Option<bool>>,
}

pub fn verify(module: &Module) -> Result<()> {
    let mut verifier = Verifier { module, sized: SecondaryMap::new() };
    for (id, global) in module.globals() {
        let located = |origin: Origin, problem: String| match origin.line {
            0 => Diagnostic::invalid(format!("in @{:.100}: {problem}", global.name.as_str())).at(origin.place()),
            _ => Diagnostic::invalid(problem).at(origin.place()),
        };
        verifier.global(id, global).map_err(|problem| located(global.origin, problem))?;
        if let Some(function) = global.as_function().filter(|function| !function.is_declaration()) {
            verifier.body(global, function).map_err(|(inst, problem)| located(function[inst].origin, problem))?;
        }
    }
    for constant in module.constants.handles() {
        if let Constant::BlockAddress(id, block) = module.constants[constant]
            && module[id].as_function().is_some_and(|function| function.layout.first() == Some(&block))
        {
            return Err(
                Diagnostic::invalid("the address of an entry block cannot be taken").at(module[id].origin.place())
            );
        }
    }
    metadata::check_metadata(module).map_err(Diagnostic::invalid)
}

impl Verifier<'_> {
    fn is_sized(&mut self, ty: Type) -> bool {
        let types = &self.module.types;
        match &types[ty] {
            kind @ (TypeKind::Struct(StructType { opaque: false, .. }) | TypeKind::Array { .. }) => {
                let sized = self.sized[ty].unwrap_or_else(|| kind.children().all(|child| self.is_sized(child)));
                *self.sized[ty].insert(sized)
            }
            TypeKind::Struct(_) => false,
            _ => is_element(types, ty),
        }
    }

    fn global(&mut self, id: GlobalId, global: &Global) -> Outcome {
        let module = self.module;
        require(!global.name.as_bytes().contains(&0), "a name cannot hold a zero byte")?;
        metadata::check_attached(module, None, &global.attachments)?;
        let hidden_local = global.linkage.is_local() && global.visibility != Visibility::Default;
        require(!hidden_local, "a symbol with local linkage must have default visibility")?;
        require(!global.dso_local || global.dll_storage != DllStorage::Import, "an import cannot be dso_local")?;
        let external = matches!(global.linkage, Linkage::External | Linkage::ExternWeak);
        require(external || !global.is_declaration(), "a declaration must be external")?;
        match &global.kind {
            GlobalKind::Variable(variable) => {
                self.attributes(variable.attributes)?;
                require(is_element(&module.types, global.value_type), "invalid type for a variable")
            }
            GlobalKind::Function(function) => {
                let signature = module.types.signature(global.value_type).ok_or("expected a function type")?;
                let storable = |ty| ty == Type::TOKEN || is_element(&module.types, ty);
                require(signature.result == Type::VOID || storable(signature.result), "invalid type for a result")?;
                let passable = |&ty: &Type| storable(ty) || ty == Type::METADATA || ty == Type::LABEL;
                require(signature.parameters.iter().all(passable), "invalid type for a parameter")?;
                let defines_intrinsic = global.name.starts_with("llvm.") && !function.is_declaration();
                require(!defines_intrinsic, "an intrinsic cannot be defined")?;
                self.attributes(function.attributes)
            }
            GlobalKind::Alias(target) => {
                require(
                    module.constants.ty(*target) == module.constants.ty(global.address),
                    "the alias has another type",
                )?;
                require(module.global_behind(*target) != Some(id), "the alias names itself")
            }
            GlobalKind::IFunc(_) => Ok(()),
        }
    }

    fn attributes(&mut self, id: AttributesId) -> Outcome {
        if id == AttributesId::default() {
            return Ok(());
        }
        let list = &self.module.attributes[id];
        require(!list.function.has("align"), "'align' does not apply to a call")?;
        let has_zero = |attribute: &Attribute| match attribute {
            Attribute::String(key, value) => key.as_bytes().contains(&0) || value.as_bytes().contains(&0),
            _ => false,
        };
        require(!list.sets().flat_map(|set| &set.0).any(has_zero), "an attribute cannot hold a zero byte")?;
        let contradicts = list.function.has("noinline") && list.function.has("alwaysinline");
        require(!contradicts, "'noinline' and 'alwaysinline' exclude each other")?;
        let parameters = list.parameters.iter().map(|set| (set, table::PARAMETER));
        for (set, place) in parameters.chain([(&list.function, table::FUNCTION), (&list.result, table::RESULT)]) {
            for attribute in set.0.iter().filter(|attribute| !matches!(attribute, Attribute::String(..))) {
                let name = attribute.name();
                if table::by_name(name).is_some_and(|(_, row)| row.places & place == 0) {
                    return Err(format!("the attribute '{name}' cannot stand here"));
                }
                if matches!(*attribute, Attribute::Int(_, bits) if !table::is_spelled(name, bits)) {
                    return Err(format!("the value of '{name}' has no meaning"));
                }
                if matches!(*attribute, Attribute::Type(_, Type::VOID | Type::LABEL | Type::METADATA | Type::TOKEN)) {
                    return Err(format!("nothing can point to the type of '{name}'"));
                }
            }
        }
        let sized = list.parameters.iter().filter_map(|set| set.ty("byval")).all(|ty| self.is_sized(ty));
        require(sized, "'byval' needs a type that has a size")
    }

    fn instruction(&mut self, global: &Global, function: &Function, instruction: &Instruction) -> Outcome {
        let module = self.module;
        let operands = &instruction.operands;
        metadata::check_attached(module, instruction.location, &instruction.attachments)?;
        check_operation(module, function, &instruction.op, instruction.flags, instruction.ty, operands)?;
        let first = operands.first().map_or(Type::VOID, |&operand| module.type_of(function, operand));
        let needs_size = match &instruction.op {
            Op::Ret => {
                let result = module.types.signature(global.value_type).map(|signature| signature.result);
                return require(result == Some(first), "the value does not have the function's result type");
            }
            Op::Call(call) | Op::Invoke(call) | Op::CallBr(call) => {
                if let Some(Constant::InlineAsm(assembly)) =
                    operands[0].as_const().map(|callee| &module.constants[callee])
                {
                    let parts = assembly.constraints.as_str();
                    let well_formed = |part: &str| {
                        !part.trim_start_matches(['=', '*', '&', '~', '%']).is_empty()
                            && part.matches('{').count() == part.matches('}').count()
                            && (!part.starts_with('~') || part.starts_with("~{"))
                    };
                    require(parts.is_empty() || parts.split(',').all(well_formed), "invalid constraints")?;
                }
                return self.attributes(call.attributes);
            }
            Op::Alloca { allocated, .. } => *allocated,
            Op::GetElementPtr { source, .. } if operands.len() > 1 => *source,
            Op::Load(_) => instruction.ty,
            Op::Store(_) => first,
            _ => return Ok(()),
        };
        require(self.is_sized(needs_size), "this type has no size")
    }

    fn body(&mut self, global: &Global, function: &Function) -> std::result::Result<(), (Inst, String)> {
        let mut places: SecondaryMap<Inst, Option<(Block, u32)>> = SecondaryMap::new();
        let mut predecessors: SecondaryMap<Block, SmallVec<[Block; 4]>> = SecondaryMap::new();
        places.resize(function.insts.len());
        predecessors.resize(function.blocks.len());
        for &block in &function.layout {
            let insts = &function.blocks[block].insts;
            for (index, &inst) in insts.iter().enumerate() {
                let instruction = &function[inst];
                let mut check = || {
                    let ends = instruction.op.is_terminator() == (index + 1 == insts.len());
                    require(ends, "a block must end with its only terminator")?;
                    let late_phi = instruction.op == Op::Phi && index > 0 && function[insts[index - 1]].op != Op::Phi;
                    require(!late_phi, "a phi must be at the start of its block")?;
                    let reenters = instruction.successors().any(|next| next == function.layout[0]);
                    require(!reenters, "the entry block cannot be a target")?;
                    self.instruction(global, function, instruction)
                };
                check().map_err(|problem| (inst, problem))?;
                places[inst] = Some((block, index as u32));
            }
            function.successors(block).for_each(|next| predecessors[next].push(block));
        }
        predecessors.values_mut().for_each(|blocks| blocks.sort_unstable());
        let dominators = Dominators::new(function);
        let available = |value: Value, (block, index): (Block, u32)| {
            let Value::Inst(inst) = value else { return true };
            places[inst].is_some_and(|(home, at)| match home == block {
                true => at < index || !dominators.reaches(block),
                false => dominators.dominates(home, block),
            })
        };
        let mut incoming = Vec::new();
        for (inst, instruction) in function.instructions() {
            let Some(place) = places[inst] else { continue };
            let dominated = if instruction.op == Op::Phi {
                incoming.clear();
                incoming.extend(instruction.pairs());
                incoming.sort_unstable_by_key(|(_, block)| *block);
                let agree = incoming.windows(2).all(|pair| pair[0].1 != pair[1].1 || pair[0].0 == pair[1].0);
                if !agree || !incoming.iter().map(|(_, block)| block).eq(&predecessors[place.0]) {
                    return Err((inst, "a phi needs one value for each predecessor of its block".to_owned()));
                }
                incoming.iter().all(|&(value, from)| available(value, (from, u32::MAX)))
            } else {
                instruction.operands.iter().all(|&operand| available(operand, place))
            };
            if !dominated {
                return Err((inst, "an operand is not defined on every path to here".to_owned()));
            }
        }
        Ok(())
    }
}
