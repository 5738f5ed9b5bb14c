//! C's types. A [`Ty`] is an entry of the table of [`Types`], with qualifiers. Typedefs leave no trace in it.

mod layout;
mod scalar;
mod spelling;

use std::rc::Rc;

use cranelift_entity::PrimaryMap;
use lanewise_llvm::{Align, OpenClType};
use rustc_hash::FxHashMap;

pub use layout::{BitRange, Field, Packing, Record, RecordKind, StatedField};
pub use scalar::Scalar;

use crate::handle;
use crate::token::Symbol;
use crate::tree::VariableId;

handle!(TypeId);
handle!(RecordId);
handle!(EnumId);
handle!(SignatureId);

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Qualifiers: u8 {
        const CONST = 1;
        const VOLATILE = 2;
        const RESTRICT = 4;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Space {
    /// Of a value, and of a declaration until its space is worked out.
    #[default]
    Unstated,
    /// Also all of RenderScript's memory.
    Private,
    Global,
    Constant,
    Local,
    Generic,
}

impl Space {
    /// In the order of SPIR's numbers.
    pub const NUMBERED: [Space; 5] = [Space::Private, Space::Global, Space::Constant, Space::Local, Space::Generic];

    pub fn number(self) -> u32 {
        (self as u32).saturating_sub(1)
    }

    pub fn name(self) -> &'static str {
        ["private", "global", "constant", "local", "generic"][self.number() as usize]
    }

    /// Whether a pointer to `other` is also one to this space.
    pub fn contains(self, other: Space) -> bool {
        self == other || (self == Space::Generic && other != Space::Constant)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ty {
    pub id: TypeId,
    /// Those of an array are those of its elements, whose own type has none.
    pub qualifiers: Qualifiers,
    pub space: Space,
    /// What a typedef's attribute asks for.
    pub align: Align,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Length {
    Fixed(u64),
    Unknown,
    /// A hidden variable holds it.
    Variable(VariableId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Void,
    Scalar(Scalar),
    Vector(Scalar, u32),
    Pointer(Ty),
    Array(Ty, Length),
    Record(RecordId),
    Enum(EnumId),
    Function(SignatureId),
    /// An image, a sampler or an event.
    Handle(OpenClType),
    Atomic(Scalar),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub result: Ty,
    /// Without qualifiers.
    pub parameters: Vec<Ty>,
    pub is_variadic: bool,
}

pub struct Enum {
    /// The tag, or the first typedef's name.
    pub name: Symbol,
    pub scalar: Scalar,
    pub is_defined: bool,
}

struct Entry {
    kind: Kind,
    depth: u32,
}

pub struct Types {
    entries: PrimaryMap<TypeId, Entry>,
    by_kind: FxHashMap<Kind, TypeId>,
    pub(crate) records: PrimaryMap<RecordId, Record>,
    pub(crate) enums: PrimaryMap<EnumId, Enum>,
    signatures: PrimaryMap<SignatureId, Rc<Signature>>,
    by_signature: FxHashMap<Rc<Signature>, SignatureId>,
}

impl Ty {
    pub const VOID: Ty = Ty::plain(TypeId(0));
    pub const BOOL: Ty = Ty::of(Scalar::Bool);
    pub const INT: Ty = Ty::of(Scalar::Int);
    pub const LONG: Ty = Ty::of(Scalar::Long);
    /// `size_t`
    pub const ULONG: Ty = Ty::of(Scalar::ULong);

    const fn plain(id: TypeId) -> Ty {
        Ty { id, qualifiers: Qualifiers::empty(), space: Space::Unstated, align: Align::NONE }
    }

    pub const fn of(scalar: Scalar) -> Ty {
        Ty::plain(TypeId(1 + scalar as u32))
    }

    /// The type of its values.
    pub fn unqualified(self) -> Ty {
        Ty::plain(self.id)
    }

    pub fn in_space(self, space: Space) -> Ty {
        Ty { space, ..self }
    }

    pub fn with(self, qualifiers: Qualifiers) -> Ty {
        Ty { qualifiers: self.qualifiers | qualifiers, ..self }
    }

    /// As a part of an object of the type `whole`.
    pub fn within(self, whole: Ty) -> Ty {
        self.with(whole.qualifiers).in_space(whole.space)
    }

    pub fn is_void(self) -> bool {
        self.id == Ty::VOID.id
    }

    pub fn is_const(self) -> bool {
        self.qualifiers.contains(Qualifiers::CONST)
    }

    pub fn is_volatile(self) -> bool {
        self.qualifiers.contains(Qualifiers::VOLATILE)
    }

    pub fn is_read_only(self) -> bool {
        self.is_const() || self.space == Space::Constant
    }
}

impl Default for Types {
    fn default() -> Types {
        let mut types = Types {
            entries: PrimaryMap::new(),
            by_kind: FxHashMap::default(),
            records: PrimaryMap::new(),
            enums: PrimaryMap::new(),
            signatures: PrimaryMap::new(),
            by_signature: FxHashMap::default(),
        };
        types.intern(Kind::Void);
        Scalar::TABLE.iter().for_each(|row| _ = types.intern(Kind::Scalar(row.0)));
        types
    }
}

impl Types {
    pub(crate) fn intern(&mut self, kind: Kind) -> Ty {
        if let Some(&id) = self.by_kind.get(&kind) {
            return Ty::plain(id);
        }
        let depth = match kind {
            Kind::Pointer(inner) => 1 + self.entries[inner.id].depth,
            Kind::Array(inner, _) => 1 + self.depth(inner),
            Kind::Function(id) => {
                let Signature { result, parameters, .. } = &*self.signatures[id];
                1 + parameters.iter().fold(self.depth(*result), |deepest, &ty| deepest.max(self.depth(ty)))
            }
            _ => 0,
        };
        let id = self.entries.push(Entry { kind, depth });
        self.by_kind.insert(kind, id);
        Ty::plain(id)
    }

    /// How deep a walk over its parts goes. No walk follows a pointer into a struct.
    pub(crate) fn depth(&self, ty: Ty) -> u32 {
        self.record(ty).map_or(self.entries[ty.id].depth, |record| record.depth)
    }

    #[inline]
    pub fn kind(&self, ty: Ty) -> Kind {
        self.entries[ty.id].kind
    }

    /// A scalar if there is one lane.
    pub(crate) fn number(&mut self, scalar: Scalar, lanes: u32) -> Ty {
        if lanes == 1 { Ty::of(scalar) } else { self.intern(Kind::Vector(scalar, lanes)) }
    }

    pub(crate) fn pointer(&mut self, pointee: Ty) -> Ty {
        self.intern(Kind::Pointer(pointee))
    }

    pub(crate) fn array(&mut self, element: Ty, length: Length) -> Ty {
        let bare = Ty { align: element.align, ..element.unqualified() };
        self.intern(Kind::Array(bare, length)).within(element)
    }

    pub(crate) fn function(&mut self, signature: Signature) -> Ty {
        let signature = Rc::new(signature);
        let id = *self.by_signature.entry(signature.clone()).or_insert_with(|| self.signatures.push(signature));
        self.intern(Kind::Function(id))
    }

    pub fn signature(&self, ty: Ty) -> Option<Rc<Signature>> {
        if let Kind::Function(id) = self.kind(ty) { Some(self.signatures[id].clone()) } else { None }
    }

    /// Of a number or an enum.
    #[inline]
    pub fn scalar(&self, ty: Ty) -> Option<Scalar> {
        match self.kind(ty) {
            Kind::Scalar(scalar) => Some(scalar),
            Kind::Enum(id) => Some(self.enums[id].scalar),
            _ => None,
        }
    }

    pub fn integer(&self, ty: Ty) -> Option<Scalar> {
        self.scalar(ty).filter(|scalar| scalar.is_integer())
    }

    pub fn vector(&self, ty: Ty) -> Option<(Scalar, u32)> {
        if let Kind::Vector(scalar, lanes) = self.kind(ty) { Some((scalar, lanes)) } else { None }
    }

    /// Of a number, or of a vector's lanes.
    pub fn lane(&self, ty: Ty) -> Option<Scalar> {
        self.scalar(ty).or(self.vector(ty).map(|(scalar, _)| scalar))
    }

    pub fn pointee(&self, ty: Ty) -> Option<Ty> {
        if let Kind::Pointer(pointee) = self.kind(ty) { Some(pointee) } else { None }
    }

    /// Of an array, with the array's qualifiers.
    pub fn element(&self, ty: Ty) -> Option<Ty> {
        if let Kind::Array(element, _) = self.kind(ty) { Some(element.within(ty)) } else { None }
    }

    pub fn record(&self, ty: Ty) -> Option<&Record> {
        if let Kind::Record(id) = self.kind(ty) { Some(&self.records[id]) } else { None }
    }

    pub fn is_aggregate(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), Kind::Array(..) | Kind::Record(_))
    }

    pub fn is_function(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), Kind::Function(_))
    }

    pub fn is_sampler(&self, ty: Ty) -> bool {
        self.kind(ty) == Kind::Handle(OpenClType::Sampler)
    }

    /// Whether it is an array whose size is known only when the program runs.
    pub fn has_variable_size(&self, ty: Ty) -> bool {
        match self.kind(ty) {
            Kind::Array(_, Length::Variable(_)) => true,
            Kind::Array(element, _) => self.has_variable_size(element),
            _ => false,
        }
    }

    /// What is left of a type under all arrays of variable size.
    pub fn fixed_part(&self, mut ty: Ty) -> Ty {
        while let Some(element) = self.element(ty).filter(|_| self.has_variable_size(ty)) {
            ty = element;
        }
        ty
    }

    /// C's compatibility, apart from the outermost qualifiers.
    pub fn are_compatible(&self, first: Ty, second: Ty) -> bool {
        self.agree(first, second, &mut Vec::new())
    }

    /// `proven` keeps signatures whose parameters repeat from being compared over and over.
    fn agree(&self, first: Ty, second: Ty, proven: &mut Vec<[SignatureId; 2]>) -> bool {
        match (self.kind(first), self.kind(second)) {
            _ if first.id == second.id => true,
            (Kind::Pointer(first), Kind::Pointer(second)) => {
                first.qualifiers == second.qualifiers
                    && first.space == second.space
                    && self.agree(first, second, proven)
            }
            (Kind::Array(_, Length::Fixed(first)), Kind::Array(_, Length::Fixed(second))) if first != second => false,
            (Kind::Array(first, _), Kind::Array(second, _)) => self.agree(first, second, proven),
            (Kind::Enum(id), Kind::Scalar(scalar)) | (Kind::Scalar(scalar), Kind::Enum(id)) => {
                self.enums[id].scalar == scalar
            }
            (Kind::Function(first), Kind::Function(second)) if proven.contains(&[first, second]) => true,
            (Kind::Function(first), Kind::Function(second)) => {
                proven.push([first, second]);
                let [first, second] = [first, second].map(|id| &self.signatures[id]);
                let mut pairs = first.parameters.iter().zip(&second.parameters);
                first.is_variadic == second.is_variadic
                    && first.parameters.len() == second.parameters.len()
                    && self.agree(first.result, second.result, proven)
                    && pairs.all(|(&first, &second)| self.agree(first, second, proven))
            }
            _ => false,
        }
    }
}
