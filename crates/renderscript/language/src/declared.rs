//! The types that a script's source gives to what it exports, and the metadata that keeps them in its module. LLVM's own
//! types have lost the signs, the names and what pointers point to.
//!
//! `!lanewise.declared` has a tuple for each name: a variable's is `NAME, TYPE`, and a function's is
//! `NAME, RESULT, (PARAMETER, TYPE)...` in one more tuple. A type is `KIND, BYTES, ...`. Numbers are strings.

use std::collections::BTreeMap;
use std::sync::Arc;

use lanewise_base::{Diagnostic, Result};
use lanewise_llvm::{Md, MetadataTable, Module};

use crate::{DataType, Member, ObjectKind, Scalar, Struct, TypeKind};

const LIST: &str = "lanewise.declared";
/// Of one type, with its parts written out. Structs may double at each level.
pub const MAX_PARTS: u32 = 100_000;
const MAX_DEPTH: u32 = 256;

#[derive(Clone, Debug, PartialEq)]
pub struct Prototype {
    pub result: DataType,
    pub parameters: Vec<(String, DataType)>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Declared {
    pub variables: BTreeMap<String, DataType>,
    pub functions: BTreeMap<String, Prototype>,
}

/// The types of the API that are structs in C.
pub fn special_struct(name: &str) -> Option<TypeKind> {
    let object = ObjectKind::ALL.into_iter().find(|kind| kind.name() == name).map(TypeKind::Object);
    object.or_else(|| (2..=4).find(|size| name == format!("rs_matrix{size}x{size}")).map(TypeKind::Matrix))
}

fn named(table: &mut MetadataTable, texts: &[&str], parts: Vec<Md>) -> Md {
    let texts: Vec<Md> = texts.iter().map(|&text| table.string(text)).collect();
    table.tuple([texts, parts].concat())
}

fn write_type(table: &mut MetadataTable, ty: &DataType) -> Md {
    let bytes = &ty.bytes.to_string();
    let (texts, parts) = match &ty.kind {
        TypeKind::Pointer(inner) => (vec!["pointer".to_owned()], vec![write_type(table, inner)]),
        TypeKind::Array(inner, count) => (vec!["array".into(), count.to_string()], vec![write_type(table, inner)]),
        TypeKind::Struct(body) => {
            let member = |member: &Member| {
                let ty = write_type(table, &member.ty);
                named(table, &[&member.name, &member.offset.to_string()], vec![ty])
            };
            (vec!["struct".into(), body.name.clone()], body.members.iter().map(member).collect())
        }
        TypeKind::Opaque => (vec!["opaque".into()], Vec::new()),
        _ => (vec![ty.to_string()], Vec::new()),
    };
    let mut texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    texts.insert(1, bytes);
    named(table, &texts, parts)
}

struct Reader<'a> {
    module: &'a Module,
    parts: u32,
}

impl Reader<'_> {
    fn number(&self, node: Md, index: usize) -> Option<u32> {
        self.module.metadata_str(node, index)?.parse().ok()
    }

    /// The type in an element of a tuple.
    fn type_in(&mut self, tuple: Md, index: usize, depth: u32) -> Option<DataType> {
        self.parts = if depth == 0 { 0 } else { self.parts + 1 };
        (self.parts < MAX_PARTS && depth < MAX_DEPTH).then_some(())?;
        let module = self.module;
        let node = module.metadata.element(tuple, index)?;
        let bytes = self.number(node, 1)?;
        let kind = match module.metadata_str(node, 0)? {
            "opaque" => TypeKind::Opaque,
            "pointer" => TypeKind::Pointer(self.type_in(node, 2, depth + 1)?.into()),
            "array" => {
                let count = self.number(node, 2)?;
                let element = self.type_in(node, 3, depth + 1)?;
                (element.bytes.checked_mul(count)? == bytes).then_some(TypeKind::Array(element.into(), count))?
            }
            "struct" => {
                let name = module.metadata_str(node, 2)?.into();
                let members =
                    module.metadata.elements(node)[3..].iter().map(|&member| self.member(member?, bytes, depth));
                TypeKind::Struct(Arc::new(Struct { name, members: members.collect::<Option<_>>()? }))
            }
            name => match Scalar::with_components(name) {
                Some((scalar, lanes)) => return (lanes <= 4).then(|| DataType::number(scalar, lanes)),
                None => special_struct(name)?,
            },
        };
        Some(DataType { kind, bytes })
    }

    fn member(&mut self, node: Md, room: u32, depth: u32) -> Option<Member> {
        let name = self.module.metadata_str(node, 0)?.into();
        let offset = self.number(node, 1)?;
        let ty = self.type_in(node, 2, depth + 1)?;
        (offset.checked_add(ty.bytes)? <= room).then_some(Member { name, offset, ty })
    }

    fn add_entry(&mut self, entry: Md, declared: &mut Declared) -> Option<()> {
        let module = self.module;
        let name = module.metadata_str(entry, 0)?.to_owned();
        let ty = self.type_in(entry, 1, 0)?;
        let Some(list) = module.metadata.element(entry, 2) else {
            declared.variables.insert(name, ty);
            return Some(());
        };
        let parameter = |&node: &Option<Md>| Some((module.metadata_str(node?, 0)?.into(), self.type_in(node?, 1, 0)?));
        let parameters = module.metadata.elements(list).iter().map(parameter).collect::<Option<_>>()?;
        declared.functions.insert(name, Prototype { result: ty, parameters });
        Some(())
    }
}

impl Declared {
    pub fn write(&self, module: &mut Module) {
        let table = &mut module.metadata;
        let mut entries = Vec::new();
        for (name, ty) in &self.variables {
            let ty = write_type(table, ty);
            entries.push(named(table, &[name], vec![ty]));
        }
        for (name, Prototype { result, parameters }) in &self.functions {
            let mut parameter = |(name, ty): &(String, DataType)| {
                let ty = write_type(table, ty);
                named(table, &[name], vec![ty])
            };
            let parameters: Vec<Md> = parameters.iter().map(&mut parameter).collect();
            let parts = vec![write_type(table, result), table.tuple(parameters)];
            entries.push(named(table, &[name], parts));
        }
        *table.named_mut(LIST) = entries;
    }

    /// `None` for a module that the SDK compiled.
    pub fn read(module: &Module) -> Result<Option<Declared>> {
        if module.triple != crate::SOURCE_TRIPLE {
            return Ok(None);
        }
        if !module.metadata.named.iter().any(|(name, _)| *name == LIST) {
            return Ok(crate::stored_debug_types::migrate(module));
        }
        let mut declared = Declared::default();
        let mut reader = Reader { module, parts: 0 };
        for (index, &entry) in module.metadata.named(LIST).iter().enumerate() {
            let malformed = || Diagnostic::invalid(format!("entry {index} of the metadata `{LIST}` is malformed"));
            reader.add_entry(entry, &mut declared).ok_or_else(malformed)?;
        }
        Ok(Some(declared))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::SourceFile;

    #[test]
    fn a_module_keeps_the_signs_names_and_offsets_of_the_source() {
        let source = "#pragma version(1)
            typedef struct { uchar low; uint3 high[2]; rs_allocation cells; union { int i; } either; } Box;
            Box *boxes; static int hidden;
            void fill(ushort level, rs_matrix2x2 turn) {}";
        let file = SourceFile { path: "box.rs".as_ref(), bytes: source.as_bytes() };
        let module = file.parse(&Default::default(), &mut Default::default()).unwrap();
        let declared = Declared::read(&module).unwrap().unwrap();

        assert_eq!(declared.variables.keys().collect::<Vec<_>>(), ["boxes"]);
        let TypeKind::Struct(body) = &declared.variables["boxes"].inner_struct().unwrap().kind else { panic!() };
        let members: Vec<_> =
            body.members.iter().map(|one| format!("{} {} {}", one.offset, one.ty, one.name)).collect();
        assert_eq!(members, ["0 uchar low", "16 uint3[2] high", "48 rs_allocation cells", "52 4 bytes either"]);
        let parameters = declared.functions["fill"].parameters.iter().map(|(name, ty)| format!("{ty} {name}"));
        assert_eq!(parameters.collect::<Vec<_>>(), ["ushort level", "rs_matrix2x2 turn"]);
    }
}
