//! Types as messages show them, and as mangled names hold them.

use cranelift_entity::EntityRef;
use lanewise_builtins as builtins;
use lanewise_llvm::OpenClType;

use super::{Kind, Length, Qualifiers, RecordKind, Space, Ty, Types};
use crate::token::{Names, Symbol};

impl Qualifiers {
    pub fn words(self) -> impl Iterator<Item = &'static str> {
        let all =
            [(Qualifiers::RESTRICT, "restrict"), (Qualifiers::CONST, "const"), (Qualifiers::VOLATILE, "volatile")];
        all.into_iter().filter(move |(qualifier, _)| self.contains(*qualifier)).map(|(_, word)| word)
    }
}

impl Types {
    /// Without its own qualifiers, but with those of what it points to.
    pub(crate) fn spell(&self, ty: Ty, names: &Names) -> String {
        let tagged = |keyword: &str, name: Symbol| match name {
            Symbol::EMPTY => format!("{keyword} (unnamed)"),
            name => format!("{keyword} {}", names.text(name)),
        };
        match self.kind(ty) {
            Kind::Void => "void".into(),
            Kind::Scalar(scalar) => scalar.name().into(),
            Kind::Vector(scalar, lanes) => format!("{}{lanes}", scalar.name()),
            Kind::Pointer(pointee) => {
                let space = (pointee.space != Space::Private).then(|| pointee.space.name());
                let words: String =
                    space.into_iter().chain(pointee.qualifiers.words()).flat_map(|word| [word, " "]).collect();
                format!("{words}{}*", self.spell(pointee, names))
            }
            Kind::Array(element, length) => {
                let inner = self.spell(element, names);
                let (stem, lengths) = inner.split_at(inner.find('[').unwrap_or(inner.len()));
                match length {
                    Length::Fixed(count) => format!("{stem}[{count}]{lengths}"),
                    _ => format!("{stem}[]{lengths}"),
                }
            }
            Kind::Record(id) => match &self.records[id] {
                record if record.tag == Symbol::EMPTY && record.alias != Symbol::EMPTY => {
                    names.text(record.alias).into()
                }
                record if record.kind == RecordKind::Union => tagged("union", record.tag),
                record => tagged("struct", record.tag),
            },
            Kind::Enum(id) => tagged("enum", self.enums[id].name),
            Kind::Function(id) => format!("{} (...)", self.spell(self.signatures[id].result, names)),
            Kind::Handle(OpenClType::Image(image)) => format!("{}_t", image.shape()),
            Kind::Handle(handle) => format!("{}_t", handle.opencl_name().unwrap_or_default()),
            Kind::Atomic(scalar) => format!("atomic_{}", scalar.name()),
        }
    }

    /// What no built-in function takes gets a name of our own, which only has to differ from the others.
    pub(crate) fn mangled(&self, ty: Ty, names: &Names) -> builtins::Type {
        let exact = |scalar: super::Scalar| builtins::Scalar::from_name(scalar.name());
        let named = |name: Symbol| (name != Symbol::EMPTY).then(|| builtins::Type::Named(names.text(name).into()));
        let known = match self.kind(ty) {
            Kind::Void => Some(builtins::Type::Void),
            Kind::Scalar(scalar) => exact(scalar).map(builtins::Type::Scalar),
            Kind::Vector(scalar, lanes) => exact(scalar).map(|scalar| builtins::Type::Vector(scalar, lanes)),
            Kind::Atomic(scalar) => {
                exact(scalar).map(|scalar| builtins::Type::Atomic(builtins::Type::Scalar(scalar).into()))
            }
            Kind::Pointer(pointee) => Some(builtins::Type::Pointer(Box::new(builtins::Pointer {
                pointee: self.mangled(pointee, names),
                space: pointee.space.number(),
                is_const: pointee.is_const(),
                is_volatile: pointee.is_volatile(),
            }))),
            Kind::Record(id) if self.records[id].name() != Symbol::EMPTY => named(self.records[id].name()),
            Kind::Enum(id) if self.enums[id].name != Symbol::EMPTY => named(self.enums[id].name),
            Kind::Record(_) | Kind::Enum(_) | Kind::Function(_) => {
                Some(builtins::Type::Named(format!("type{}", ty.id.index())))
            }
            Kind::Handle(handle) => handle.opencl_name().map(|name| builtins::Type::Named(format!("ocl_{name}"))),
            Kind::Array(..) => None,
        };
        known.unwrap_or_else(|| {
            builtins::Type::Named(self.spell(ty, names).replace(|c: char| !c.is_alphanumeric(), "_"))
        })
    }
}
