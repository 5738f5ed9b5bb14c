//! Keeps every byte where it is when an old release lays types out in another way.
//!
//! The tools of each release impose their own data layout for a target, and `i128` has since become aligned to 16
//! bytes on several. So where memory is described by a type that would move, its twin with explicit padding takes its
//! place. Values keep their types, so calls pass them as before.

use lanewise_base::Result;
use lanewise_llvm::*;
use rustc_hash::FxHashMap;

use super::downgrade::{lacks, map_constants};
use super::old_targets::Processor;
use crate::Dialect::{self, V7};

/// The most loads or stores that one of an aggregate becomes.
const MAX_PARTS: usize = 4096;

/// The module's data layout, as `dialect` has it for the same target.
fn old_layout_text(module: &Module, dialect: Dialect) -> String {
    use Processor::*;
    let processor = Processor::of(module);
    let is_x86 = processor.is_x86();
    let is_arm64 = processor == Arm64;
    let had_loose_i128 = is_x86 || matches!(processor, PowerPc64 | Mips64 | Sparc | WebAssembly);
    let is_newer = |part: &str| match part {
        "i128:128" => had_loose_i128 && !module.typed_pointers,
        _ if part.starts_with("p27") => is_arm64 || (is_x86 && dialect == V7),
        _ if part.starts_with('F') => is_arm64 || dialect == V7,
        _ => part.starts_with('G') && dialect == V7,
    };
    module.data_layout.as_str().split('-').filter(|part| !is_newer(part)).collect::<Vec<_>>().join("-")
}

#[derive(Clone)]
struct Twin {
    ty: Type,
    /// The index of each field of a struct in its twin.
    fields: Vec<u32>,
}

struct Padder {
    new: DataLayout,
    old: DataLayout,
    /// `None` for a type that both layouts agree on.
    twins: FxHashMap<Type, Option<Twin>>,
}

impl Padder {
    fn twin(&mut self, types: &mut Types, ty: Type) -> Option<Twin> {
        if let Some(known) = self.twins.get(&ty) {
            return known.clone();
        }
        let twin = match types[ty].clone() {
            TypeKind::Array { element, count } => {
                self.twin(types, element).map(|inner| Twin { ty: types.array(inner.ty, count), fields: Vec::new() })
            }
            TypeKind::Struct(body) => self.struct_twin(types, ty, &body),
            TypeKind::Int(_) => {
                self.new.size(types, ty).checked_sub(self.old.size(types, ty)).filter(|&lost| lost != 0).map(|lost| {
                    let padding = types.array(Type::I8, lost);
                    Twin { ty: types.tuple(vec![ty, padding], true), fields: vec![0] }
                })
            }
            _ => None,
        };
        self.twins.insert(ty, twin.clone());
        twin
    }

    fn padded(&mut self, types: &mut Types, ty: Type) -> Type {
        self.twin(types, ty).map_or(ty, |twin| twin.ty)
    }

    fn struct_twin(&mut self, types: &mut Types, ty: Type, body: &StructType) -> Option<Twin> {
        let members: Vec<Type> = body.fields.iter().map(|&field| self.padded(types, field)).collect();
        let [wanted, actual] = [&self.new, &self.old].map(|layout| layout.struct_layout(types, ty));
        if members == body.fields && wanted.offsets == actual.offsets && wanted.size == actual.size {
            return None;
        }
        let mut all = Vec::new();
        let mut fields = Vec::new();
        let mut end = 0u64;
        for (&member, &offset) in members.iter().zip(&wanted.offsets) {
            all.extend((offset > end).then(|| types.array(Type::I8, offset - end)));
            fields.push(all.len() as u32);
            all.push(member);
            end = offset.saturating_add(self.old.size(types, member));
        }
        all.extend((wanted.size > end).then(|| types.array(Type::I8, wanted.size - end)));
        Some(Twin { ty: types.tuple(all, true), fields })
    }

    /// An initializer, in its type's twin.
    fn constant(&mut self, module: &mut Module, constant: Const) -> Const {
        let Some(twin) = self.twin(&mut module.types, module.constants.ty(constant)) else { return constant };
        let members: Vec<Const> = match module.constants[constant].clone() {
            Constant::Aggregate(members) => members.iter().map(|&member| self.constant(module, member)).collect(),
            plain @ (Constant::Zero | Constant::Undef | Constant::Poison) => {
                return module.constants.intern(twin.ty, plain);
            }
            _ => vec![constant],
        };
        let Some(body) = module.types.as_struct(twin.ty).cloned() else { return module.aggregate(twin.ty, members) };
        let mut all: Vec<Const> = body.fields.iter().map(|&field| module.zero(field)).collect();
        twin.fields.iter().zip(members).for_each(|(&index, member)| all[index as usize] = member);
        module.aggregate(twin.ty, all)
    }

    /// Makes a `getelementptr` step through the twin of `source`.
    fn address(&mut self, module: &mut Module, source: &mut Type, operands: &mut [Value]) {
        let mut reached = *source;
        *source = self.padded(&mut module.types, reached);
        for operand in operands.iter_mut().skip(2) {
            let Some(twin) = self.twin(&mut module.types, reached) else { return };
            let index = operand.as_const().and_then(|own| module.constants.as_splat_int(own)).unwrap_or(0);
            if let Some(&moved) = twin.fields.get(index as usize) {
                *operand = module.int(Type::I32, moved.into()).into();
            }
            reached = module.types.element(reached, index).unwrap_or(Type::I8);
        }
    }

    /// Gives a variable the twin of its type, and states the alignment that it had.
    fn variable(&mut self, types: &mut Types, held: &mut Type, align: &mut Align) {
        let wanted = self.new.align(types, *held);
        *held = self.padded(types, *held);
        if *align == Align::NONE && wanted != self.old.align(types, *held) {
            *align = Align::from_bytes(wanted);
        }
    }

    fn has_moved_members(&mut self, types: &mut Types, ty: Type) -> bool {
        types.is_aggregate(ty) && self.twin(types, ty).is_some()
    }

    /// The parts of `ty` that both layouts agree on, each with its indices and its offset. `None` if they are too many.
    fn parts(&mut self, types: &mut Types, ty: Type) -> Option<Vec<(Vec<u32>, u64)>> {
        if !self.has_moved_members(types, ty) {
            return Some(vec![(Vec::new(), 0)]);
        }
        let mut parts = Vec::new();
        for index in 0..types.element_count(ty)? {
            let start = self.new.offset(types, ty, index);
            for (indices, offset) in self.parts(types, types.element(ty, index)?)? {
                parts.push(([vec![index as u32], indices].concat(), start + offset));
            }
            if parts.len() > MAX_PARTS {
                return None;
            }
        }
        Some(parts)
    }

    /// Loads or stores an aggregate part by part.
    fn split_access(&mut self, builder: &mut Builder, inst: Inst, ty: Type) -> Option<Rewrite> {
        let Instruction { op, flags, operands, .. } = builder.function[inst].clone();
        let (Op::Load(access) | Op::Store(access)) = op else { return None };
        let (&pointer, stored) = operands.split_last()?;
        let whole_align = access.align.bytes().unwrap_or(self.new.align(&builder.module.types, ty));
        let bytes = builder.pointing_to(pointer, Type::I8);
        let mut loaded = builder.module.undef(ty).into();
        for (indices, offset) in self.parts(&mut builder.module.types, ty)? {
            let member = builder.module.types.member(ty, &indices)?;
            let align = Align::from_bytes(1 << (whole_align | offset).trailing_zeros());
            let offset = builder.int(Type::I64, offset as i64);
            let address = builder.gep(Type::I8, bytes, &[offset]);
            let address = builder.pointing_to(address, member);
            let access = if let [whole] = stored {
                let value = builder.op(Op::ExtractValue(indices.into()), &[*whole]);
                builder.store(value, address, align)
            } else {
                let value = builder.load(member, address, align);
                loaded = builder.op(Op::InsertValue(indices.into()), &[loaded, value]);
                value
            };
            builder.flag(access, flags);
        }
        Some(if stored.is_empty() { Rewrite::Replace(loaded) } else { Rewrite::Remove })
    }

    fn instruction(&mut self, builder: &mut Builder, inst: Inst, dialect: Dialect) -> Result<Rewrite> {
        let accessed = match builder.function[inst].op {
            Op::Load(_) | Op::VaArg => Some(builder.function[inst].ty),
            Op::Store(_) => Some(builder.type_of(builder.function[inst].operands[0])),
            _ => None,
        };
        if let Some(ty) = accessed.filter(|&ty| self.has_moved_members(&mut builder.module.types, ty)) {
            return self.split_access(builder, inst, ty).ok_or_else(|| {
                let name = crate::type_name(builder.module, ty);
                lacks(format_args!("this access of a whole `{name}`, which has another layout"), dialect)
            });
        }
        let Instruction { op, operands, .. } = &mut builder.function[inst];
        match op {
            Op::GetElementPtr { source, .. } => self.address(builder.module, source, operands),
            Op::Alloca { allocated, align } => self.variable(&mut builder.module.types, allocated, align),
            _ => {}
        }
        Ok(Rewrite::Keep)
    }
}

pub fn downgrade_layout(module: &mut Module, dialect: Dialect) -> Result<()> {
    let new = module.layout()?;
    module.data_layout = old_layout_text(module, dialect).into();
    let mut padder = Padder { new, old: module.layout()?, twins: FxHashMap::default() };
    let types: Vec<Type> = module.types.iter().map(|(ty, _)| ty).collect();
    if types.iter().all(|&ty| padder.new.align(&module.types, ty) == padder.old.align(&module.types, ty)) {
        return Ok(());
    }
    map_constants(module, |module, constant| {
        if let Constant::Expr { op: Op::GetElementPtr { source, .. }, operands, .. } = constant {
            let mut values: Operands = operands.iter().map(|&operand| operand.into()).collect();
            padder.address(module, source, &mut values);
            *operands = values.iter().filter_map(|value| value.as_const()).collect();
        }
        Ok(())
    })?;
    module.attributes.change_all(|list| {
        for set in list.sets_mut() {
            for attribute in &mut set.0 {
                if let Attribute::Type(_, ty) = attribute {
                    *ty = padder.padded(&mut module.types, *ty);
                }
            }
        }
    });
    for id in module.order.clone() {
        let Some(mut variable) = module[id].as_variable().cloned() else { continue };
        let Global { mut value_type, mut align, .. } = module[id];
        padder.variable(&mut module.types, &mut value_type, &mut align);
        variable.initializer = variable.initializer.map(|initializer| padder.constant(module, initializer));
        let global = &mut module[id];
        global.kind = GlobalKind::Variable(variable);
        global.value_type = value_type;
        global.align = align;
    }
    module.rewrite(|builder, inst| padder.instruction(builder, inst, dialect))
}
