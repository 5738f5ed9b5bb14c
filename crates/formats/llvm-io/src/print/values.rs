//! Types, constants and operands.

use super::*;
use crate::{number, tables};

/// Calls `assign` with the number of each unnamed parameter, block and result.
pub(super) fn number_locals(function: &Function, mut assign: impl FnMut(Value, u32)) {
    let mut next = 0..;
    let mut visit = |value, name: &Text| {
        if name.is_empty() {
            assign(value, next.next().unwrap_or(0));
        }
    };
    (0..).zip(&function.parameters).for_each(|(index, parameter)| visit(Value::Argument(index), &parameter.name));
    for &block in &function.layout {
        visit(block.into(), &function.blocks[block].name);
        let results = function.blocks[block].insts.iter().filter(|&&inst| function[inst].ty != Type::VOID);
        results.for_each(|&inst| visit(inst.into(), &function[inst].name));
    }
}

impl Printer<'_> {
    pub(super) fn ty(&mut self, ty: Type) -> &mut Self {
        match &self.module.types[ty] {
            TypeKind::Void => self.put("void"),
            TypeKind::Label => self.put("label"),
            TypeKind::Metadata => self.put("metadata"),
            TypeKind::Token => self.put("token"),
            TypeKind::X86Mmx if self.module.typed_pointers || self.dialect < Dialect::V22 => self.put("x86_mmx"),
            TypeKind::X86Mmx => self.put("<1 x i64>"),
            TypeKind::X86Amx => self.put("x86_amx"),
            TypeKind::Int(bits) => self.put("i").number(*bits),
            TypeKind::Float(kind) => self.put(kind.keyword()),
            &TypeKind::Pointer { space, pointee } => {
                let pointee = pointee.filter(|_| !self.hides_pointees);
                match pointee {
                    Some(pointee) => self.ty(pointee),
                    None => self.put("ptr"),
                };
                if space != 0 {
                    self.put(" addrspace(").number(space).put(")");
                }
                self.put_if(pointee.is_some(), "*")
            }
            &TypeKind::Array { element, count } => self.put("[").number(count).put(" x ").ty(element).put("]"),
            &TypeKind::Vector { element, count, scalable } => {
                self.put("<").put_if(scalable, "vscale x ").number(count).put(" x ").ty(element).put(">")
            }
            TypeKind::Struct(StructType { name: Some(name), .. }) => {
                self.structs.number(ty);
                if !name.is_empty() {
                    return self.put("%").name(name);
                }
                let number = self.unnamed_structs.number(ty);
                self.put("%").number(number)
            }
            TypeKind::Struct(_) => self.struct_body(ty),
            TypeKind::Function(signature) => {
                self.ty(signature.result).put(" (").separated(&signature.parameters, |printer, &ty| _ = printer.ty(ty));
                self.put_if(signature.variadic, if signature.parameters.is_empty() { "..." } else { ", ..." }).put(")")
            }
            TypeKind::Target { name, types, integers } => {
                self.put("target(").quoted(name.as_bytes());
                types.iter().for_each(|&ty| _ = self.put(", ").ty(ty));
                integers.iter().for_each(|&integer| _ = self.put(", ").number(integer));
                self.put(")")
            }
        }
    }

    fn braced<T>(&mut self, packed: bool, items: &[T], each: impl FnMut(&mut Self, &T)) -> &mut Self {
        self.put_if(packed, "<").put("{").put_if(!items.is_empty(), " ").separated(items, each);
        self.put_if(!items.is_empty(), " ").put("}").put_if(packed, ">")
    }

    pub(super) fn struct_body(&mut self, ty: Type) -> &mut Self {
        match self.module.types.as_struct(ty).filter(|body| !body.opaque) {
            Some(body) => self.braced(body.packed, &body.fields, |printer, &field| _ = printer.ty(field)),
            None => self.put("opaque"),
        }
    }

    pub(super) fn global_name(&mut self, id: GlobalId) -> &mut Self {
        let name = &self.module[id].name;
        if !name.is_empty() {
            return self.put("@").name(name);
        }
        let number = self.unnamed_globals.number(id);
        self.put("@").number(number)
    }

    pub(super) fn typed(&mut self, value: Value) -> &mut Self {
        self.ty(self.module.type_of(self.function, value)).put(" ").value(value)
    }

    pub(super) fn typed_list<T: Copy + Into<Value>>(&mut self, values: &[T]) -> &mut Self {
        self.separated(values, |printer, &value| _ = printer.typed(value.into()))
    }

    pub(super) fn value(&mut self, value: Value) -> &mut Self {
        let function = self.function;
        let (name, number) = match value {
            Value::Inst(inst) => (&function[inst].name, self.inst_numbers[inst]),
            Value::Block(block) => (&function.blocks[block].name, self.block_numbers[block]),
            Value::Argument(index) => {
                (&function.parameters[index as usize].name, self.argument_numbers[index as usize])
            }
            Value::Const(constant) => return self.constant(constant),
            Value::Metadata(node) => return self.metadata(node),
            Value::LocalMetadata(local) => {
                let LocalMetadata { is_list, values } = &function.local_metadata[local];
                return self.put_if(*is_list, "!DIArgList(").typed_list(values).put_if(*is_list, ")");
            }
        };
        if name.is_empty() { self.put("%").number(number) } else { self.put("%").name(name) }
    }

    fn float(&mut self, kind: FloatKind, bits: u128) -> &mut Self {
        let high = (bits >> 64) as u64;
        let low = bits as u64;
        match kind {
            FloatKind::Half => self.format(format_args!("0xH{low:04X}")),
            FloatKind::BFloat => self.format(format_args!("0xR{low:04X}")),
            FloatKind::X86Fp80 => self.format(format_args!("0xK{high:04X}{low:016X}")),
            FloatKind::Fp128 => self.format(format_args!("0xL{low:016X}{high:016X}")),
            FloatKind::PpcFp128 => self.format(format_args!("0xM{low:016X}{high:016X}")),
            FloatKind::Float | FloatKind::Double => {
                let double = number::widen(kind, low).unwrap_or(low);
                // LLVM rounds to six digits and pads with a zero.
                let short = format!("{:.5e}", f64::from_bits(double));
                match short.split_once('e').filter(|_| short.parse().map(f64::to_bits) == Ok(double)) {
                    Some((digits, exponent)) => {
                        self.format(format_args!("{digits}0e{:+03}", exponent.parse::<i32>().unwrap_or(0)))
                    }
                    None => self.format(format_args!("0x{double:X}")),
                }
            }
        }
    }

    /// The flags after an opcode, each behind a space.
    pub(super) fn flags(&mut self, mut flags: Flags) -> &mut Self {
        for (keyword, flag) in tables::FLAGS {
            if flags == Flags::NONE {
                break;
            }
            if flags.has(flag) {
                self.put(" ").put(keyword);
                flags = flags.without(flag);
            }
        }
        self
    }

    pub(super) fn opcode(&mut self, op: &Op, flags: Flags) -> &mut Self {
        self.put(op.keyword()).flags(flags);
        match op {
            Op::ICmp(predicate) => self.put(" ").put(predicate.keyword()),
            Op::FCmp(predicate) => self.put(" ").put(predicate.keyword()),
            Op::GetElementPtr { in_range: Some(range), .. } => {
                self.put(" inrange(").signed(range.0).put(", ").signed(range.1).put(")")
            }
            _ => self,
        }
    }

    /// The operands of the operations that are spelled alike as instructions and as constants.
    pub(super) fn shared_operands<T: Copy + Into<Value>>(&mut self, op: &Op, ty: Type, operands: &[T]) -> &mut Self {
        if let Op::GetElementPtr { source, .. } = op {
            self.ty(*source).put(", ");
        }
        self.typed_list(operands);
        match op {
            Op::Cast(_) => _ = self.put(" to ").ty(ty),
            Op::ExtractValue(indices) | Op::InsertValue(indices) => {
                indices.iter().for_each(|&index| _ = self.put(", ").number(index));
            }
            _ => {}
        }
        self
    }

    pub(super) fn constant(&mut self, constant: Const) -> &mut Self {
        let module = self.module;
        let ty = module.constants.ty(constant);
        match (&module.constants[constant], &module.types[ty]) {
            (Constant::Int(value), TypeKind::Int(1)) => self.put(if *value == 0 { "false" } else { "true" }),
            (Constant::Int(_), _) => self.signed(module.as_signed(constant.into()).unwrap_or(0)),
            (Constant::WideInt(words), _) => {
                self.put(&number::wide_to_text(words, module.types.int_bits(ty).unwrap_or(64)))
            }
            (Constant::Float(bits), _) => self.float(module.types.float_kind(ty).unwrap_or_default(), *bits),
            (Constant::Zero, TypeKind::Pointer { .. }) => self.put("null"),
            (Constant::Zero, TypeKind::Token) => self.put("none"),
            (Constant::Zero, _) => self.put("zeroinitializer"),
            (Constant::Poison, _) if self.dialect > Dialect::V7 => self.put("poison"),
            (Constant::Undef | Constant::Poison, _) => self.put("undef"),
            (Constant::Bytes(bytes), _) => self.put("c").quoted(bytes),
            (Constant::Aggregate(elements), TypeKind::Struct(body)) => {
                self.braced(body.packed, elements, |printer, &element| _ = printer.typed(element.into()))
            }
            (Constant::Aggregate(lanes), TypeKind::Vector { .. }) => {
                let is_number = matches!(module.constants[lanes[0]], Constant::Int(_) | Constant::Float(_));
                if self.dialect == Dialect::V22 && is_number && lanes.iter().all(|lane| *lane == lanes[0]) {
                    return self.put("splat (").typed(lanes[0].into()).put(")");
                }
                self.put("<").typed_list(lanes).put(">")
            }
            (Constant::Aggregate(elements), _) => self.put("[").typed_list(elements).put("]"),
            (Constant::Splat(lane), _) => self.put("splat (").typed((*lane).into()).put(")"),
            (Constant::Global(id), _) => self.global_name(*id),
            (Constant::Expr { op, flags, operands }, _) => {
                self.opcode(op, *flags).put(" (").shared_operands(op, ty, operands).put(")")
            }
            (&Constant::BlockAddress(id, block), _) => {
                self.put("blockaddress(").global_name(id).put(", %");
                let Some(function) = module[id].as_function() else { return self };
                match function.blocks.get(block).filter(|data| !data.name.is_empty()) {
                    Some(data) => _ = self.name(&data.name),
                    None => number_locals(function, |value, number| {
                        if value == Value::Block(block) {
                            self.number(number);
                        }
                    }),
                }
                self.put(")")
            }
            (Constant::DsoLocalEquivalent(global), _) => self.put("dso_local_equivalent ").constant(*global),
            (Constant::NoCfi(global), _) => self.put("no_cfi ").constant(*global),
            (Constant::InlineAsm(assembly), _) => {
                self.put("asm ")
                    .put_if(assembly.side_effects, "sideeffect ")
                    .put_if(assembly.align_stack, "alignstack ");
                self.put_if(assembly.intel_dialect, "inteldialect ").put_if(assembly.unwinds, "unwind ");
                self.quoted(assembly.text.as_bytes()).put(", ").quoted(assembly.constraints.as_bytes())
            }
        }
    }
}
