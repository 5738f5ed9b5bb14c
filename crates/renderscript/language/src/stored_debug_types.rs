//! Opens the modules of scripts that release `7376e1d` wrote, which keep their declared types in debug information.

use std::sync::Arc;

use lanewise_llvm::{DebugNode, Field, GlobalId, Md, MdKind, Module};

use crate::declared::{Declared, Prototype, special_struct};
use crate::{DataType, Member, Scalar, Struct, TypeKind};

const TAG_ARRAY: u64 = 0x01;
const TAG_POINTER: u64 = 0x0f;
const TAG_STRUCT: u64 = 0x13;
const TAG_TYPEDEF: u64 = 0x16;
const TAG_UNION: u64 = 0x17;
const FLAG_VECTOR: u64 = 1 << 11;
const FLAG_BIT_FIELD: u64 = 1 << 19;
/// Damaged input may have cycles, or structs that double at each level.
const MAX_STEPS: u32 = 100_000;
const MAX_DEPTH: u32 = 64;

struct Reader<'a> {
    module: &'a Module,
    steps: u32,
}

impl<'a> Reader<'a> {
    fn node(&self, node: Option<Md>) -> Option<&'a DebugNode> {
        self.module.metadata.as_debug(node?)
    }

    fn name(&self, node: &DebugNode) -> Option<&'a str> {
        self.module.metadata.as_str(node.md("name")?)
    }

    fn list(&self, node: &DebugNode, field: &str) -> &'a [Option<Md>] {
        node.md(field).map_or(&[], |list| self.module.metadata.elements(list))
    }

    fn count(&self, range: Option<Md>) -> Option<u32> {
        match *self.node(range)?.get("count")? {
            Field::Int(count) => count.try_into().ok(),
            Field::Md(count) => self.module.constants.as_int(self.module.metadata.as_const(count)?)?.try_into().ok(),
            Field::List(_) => None,
        }
    }

    /// `alias` is the nearest typedef. Pointers are followed only outside structs, which may point to themselves.
    fn ty(&mut self, node: Option<Md>, alias: &str, in_struct: bool, depth: u32) -> DataType {
        self.steps += 1;
        let Some(node) = self.node(node).filter(|_| depth < MAX_DEPTH && self.steps < MAX_STEPS) else {
            return DataType::VOID;
        };
        let base = node.md("baseType");
        let bits = node.int("size").unwrap_or(0);
        let kind = match node.int("tag") {
            _ if node.kind == "DIBasicType" => basic_type(node.int("encoding"), bits as u32),
            Some(TAG_POINTER) => {
                Some(TypeKind::Pointer(self.ty(base.filter(|_| !in_struct), "", false, depth + 1).into()))
            }
            Some(TAG_ARRAY) => {
                let element = self.ty(base, "", in_struct, depth + 1);
                self.array(node, element)
            }
            Some(TAG_STRUCT) => {
                let name = self.name(node).unwrap_or(alias);
                special_struct(name).or_else(|| Some(self.members(node, name, depth)))
            }
            Some(TAG_UNION) => None,
            Some(TAG_TYPEDEF) => return self.ty(base, self.name(node).unwrap_or(alias), in_struct, depth + 1),
            _ => return self.ty(base, alias, in_struct, depth + 1),
        };
        DataType { kind: kind.unwrap_or(TypeKind::Opaque), bytes: (bits / 8) as u32 }
    }

    fn array(&self, node: &DebugNode, mut ty: DataType) -> Option<TypeKind> {
        for &range in self.list(node, "elements").iter().rev().take(MAX_DEPTH as usize) {
            let count = self.count(range)?;
            ty = match ty.kind {
                TypeKind::Number(scalar, 1) if node.int("flags").unwrap_or(0) & FLAG_VECTOR != 0 => {
                    DataType::number(scalar, Some(count).filter(|count| (2..=4).contains(count))?)
                }
                _ => DataType { bytes: ty.bytes.checked_mul(count)?, kind: TypeKind::Array(ty.into(), count) },
            };
        }
        Some(ty.kind)
    }

    fn members(&mut self, node: &DebugNode, name: &str, depth: u32) -> TypeKind {
        let list = self.list(node, "elements");
        let member = |&member: &Option<Md>| {
            let member = self.node(member).filter(|member| member.int("flags").unwrap_or(0) & FLAG_BIT_FIELD == 0)?;
            let name = self.name(member).unwrap_or("").into();
            let offset = member.int("offset").unwrap_or(0) / 8;
            let ty = self.ty(member.md("baseType"), "", true, depth + 1);
            (offset + u64::from(ty.bytes) <= node.int("size")? / 8).then_some(Member {
                name,
                offset: offset as u32,
                ty,
            })
        };
        TypeKind::Struct(Arc::new(Struct { name: name.into(), members: list.iter().filter_map(member).collect() }))
    }
}

fn basic_type(encoding: Option<u64>, bits: u32) -> Option<TypeKind> {
    let scalar = match encoding? {
        2 => Scalar::Bool,
        4 => [Scalar::Half, Scalar::Float, Scalar::Double].into_iter().find(|scalar| scalar.bits() == bits)?,
        encoding => Scalar::integer(bits, matches!(encoding, 5 | 6))?,
    };
    Some(TypeKind::Number(scalar, 1))
}

fn variable(module: &Module, id: GlobalId) -> Option<DataType> {
    let mut reader = Reader { module, steps: 0 };
    let variable = reader.node(reader.node(module[id].attachments.get(MdKind::DBG))?.md("var"))?;
    Some(reader.ty(variable.md("type"), "", false, 0))
}

fn function(module: &Module, id: GlobalId) -> Option<Prototype> {
    let mut reader = Reader { module, steps: 0 };
    let program = reader.node(module[id].attachments.get(MdKind::DBG))?;
    let (&result, types) = reader.list(reader.node(program.md("type"))?, "types").split_first()?;
    let locals: Vec<&DebugNode> =
        reader.list(program, "retainedNodes").iter().filter_map(|&x| reader.node(x)).collect();
    let parameter = |(&ty, number): (&Option<Md>, u64)| {
        let name = locals.iter().find(|local| local.int("arg") == Some(number)).and_then(|local| reader.name(local));
        (name.unwrap_or("").into(), reader.ty(ty, "", false, 0))
    };
    let parameters = types.iter().zip(1..).map(parameter).collect();
    Some(Prototype { result: reader.ty(result, "", false, 0), parameters })
}

/// `None` if the module has no debug information.
pub fn migrate(module: &Module) -> Option<Declared> {
    let named = || module.globals().map(|(id, global)| (id, global.name.to_string()));
    module.metadata.named("llvm.dbg.cu").first().map(|_| Declared {
        variables: named().filter_map(|(id, name)| Some((name, variable(module, id)?))).collect(),
        functions: named().filter_map(|(id, name)| Some((name, function(module, id)?))).collect(),
    })
}
