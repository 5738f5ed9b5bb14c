//! Types. Equal types have equal handles; a named struct equals only itself.

use std::ops::Index;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use crate::{Text, handle, keywords};

handle!(Type);

impl Type {
    pub const VOID: Type = Type(0);
    pub const LABEL: Type = Type(1);
    pub const METADATA: Type = Type(2);
    pub const TOKEN: Type = Type(3);
    pub const I1: Type = Type(4);
    pub const I8: Type = Type(5);
    pub const I16: Type = Type(6);
    pub const I32: Type = Type(7);
    pub const I64: Type = Type(8);
    pub const HALF: Type = Type(9);
    pub const FLOAT: Type = Type(10);
    pub const DOUBLE: Type = Type(11);
    /// The opaque pointer of address space 0.
    pub const PTR: Type = Type(12);
}

keywords!(FloatKind {
    Float = 3 "float", Double = 4 "double", Half = 10 "half", X86Fp80 = 13 "x86_fp80", Fp128 = 14 "fp128",
    PpcFp128 = 15 "ppc_fp128", BFloat = 23 "bfloat",
});

impl FloatKind {
    pub fn bits(self) -> u32 {
        match self {
            FloatKind::Half | FloatKind::BFloat => 16,
            FloatKind::Float => 32,
            FloatKind::Double => 64,
            FloatKind::X86Fp80 => 80,
            FloatKind::Fp128 | FloatKind::PpcFp128 => 128,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub result: Type,
    pub parameters: Vec<Type>,
    pub variadic: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct StructType {
    /// `None` for a literal struct; empty for a numbered one.
    pub name: Option<Text>,
    pub fields: Vec<Type>,
    pub packed: bool,
    /// A named struct without a body.
    pub opaque: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Void,
    Label,
    Metadata,
    Token,
    X86Mmx,
    X86Amx,
    Int(u32),
    Float(FloatKind),
    Pointer {
        space: u32,
        pointee: Option<Type>,
    },
    Array {
        element: Type,
        count: u64,
    },
    Vector {
        element: Type,
        count: u32,
        scalable: bool,
    },
    Struct(StructType),
    Function(Signature),
    /// `target("spirv.Image", void, 1, 0)`
    Target {
        name: Text,
        types: Vec<Type>,
        integers: Vec<u32>,
    },
}

impl TypeKind {
    /// The types that this one is made of or points to.
    pub fn children(&self) -> impl Iterator<Item = Type> + '_ {
        let (first, rest): (Option<Type>, &[Type]) = match self {
            TypeKind::Pointer { pointee, .. } => (*pointee, &[]),
            TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } => (Some(*element), &[]),
            TypeKind::Struct(body) => (None, &body.fields),
            TypeKind::Function(signature) => (Some(signature.result), &signature.parameters),
            TypeKind::Target { types, .. } => (None, types),
            _ => (None, &[]),
        };
        first.into_iter().chain(rest.iter().copied())
    }

    pub fn map_children(&mut self, mut map: impl FnMut(Type) -> Type) {
        let (first, rest): (Option<&mut Type>, &mut [Type]) = match self {
            TypeKind::Pointer { pointee, .. } => (pointee.as_mut(), &mut []),
            TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } => (Some(element), &mut []),
            TypeKind::Struct(body) => (None, &mut body.fields),
            TypeKind::Function(signature) => (Some(&mut signature.result), &mut signature.parameters),
            TypeKind::Target { types, .. } => (None, types),
            _ => (None, &mut []),
        };
        first.into_iter().chain(rest).for_each(|child| *child = map(*child));
    }
}

#[derive(Clone, Debug)]
pub struct Types {
    kinds: PrimaryMap<Type, TypeKind>,
    unique: FxHashMap<TypeKind, Type>,
    by_name: FxHashMap<Text, Type>,
}

impl Default for Types {
    fn default() -> Types {
        let mut types = Types { kinds: PrimaryMap::new(), unique: FxHashMap::default(), by_name: FxHashMap::default() };
        let fixed = [TypeKind::Void, TypeKind::Label, TypeKind::Metadata, TypeKind::Token]
            .into_iter()
            .chain([1, 8, 16, 32, 64].map(TypeKind::Int))
            .chain([FloatKind::Half, FloatKind::Float, FloatKind::Double].map(TypeKind::Float))
            .chain([TypeKind::Pointer { space: 0, pointee: None }]);
        for kind in fixed {
            types.intern(kind);
        }
        types
    }
}

impl Index<Type> for Types {
    type Output = TypeKind;

    #[inline]
    fn index(&self, ty: Type) -> &TypeKind {
        &self.kinds[ty]
    }
}

impl Types {
    /// For all but named structs.
    pub fn intern(&mut self, kind: TypeKind) -> Type {
        *self.unique.entry(kind).or_insert_with_key(|kind| self.kinds.push(kind.clone()))
    }

    /// Every type made so far, used or not. Only a named struct can precede its parts.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Type, &TypeKind)> {
        self.kinds.iter()
    }

    pub fn int(&mut self, bits: u32) -> Type {
        self.intern(TypeKind::Int(bits))
    }

    pub fn pointer(&mut self, pointee: Option<Type>, space: u32) -> Type {
        self.intern(TypeKind::Pointer { space, pointee })
    }

    pub fn array(&mut self, element: Type, count: u64) -> Type {
        self.intern(TypeKind::Array { element, count })
    }

    pub fn vector(&mut self, element: Type, count: u32) -> Type {
        self.intern(TypeKind::Vector { element, count, scalable: false })
    }

    pub fn tuple(&mut self, fields: Vec<Type>, packed: bool) -> Type {
        self.intern(TypeKind::Struct(StructType { name: None, fields, packed, opaque: false }))
    }

    pub fn function(&mut self, result: Type, parameters: Vec<Type>) -> Type {
        self.intern(TypeKind::Function(Signature { result, parameters, variadic: false }))
    }

    /// A new struct without a body. A name that is taken gets a suffix.
    pub fn declare_struct(&mut self, name: Text) -> Type {
        let ty = self.kinds.push(TypeKind::Struct(StructType { opaque: true, ..StructType::default() }));
        self.name_struct(ty, name);
        ty
    }

    pub fn name_struct(&mut self, ty: Type, wanted: Text) {
        let TypeKind::Struct(body) = &mut self.kinds[ty] else { return };
        let mut name = wanted.clone();
        let mut suffix = ty.0;
        while !name.is_empty() && *self.by_name.entry(name.clone()).or_insert(ty) != ty {
            name = wanted.with_suffix(format_args!(".{suffix}"));
            suffix += 1;
        }
        body.name = Some(name);
    }

    pub fn define_struct(&mut self, ty: Type, fields: Vec<Type>, packed: bool) {
        if let TypeKind::Struct(body) = &mut self.kinds[ty] {
            body.fields = fields;
            body.packed = packed;
            body.opaque = false;
        }
    }

    pub fn find_struct(&self, name: &str) -> Option<Type> {
        self.by_name.get(name.as_bytes()).copied()
    }

    /// `scalar`, or a vector of it if `shape` is a vector.
    pub fn shaped_like(&mut self, shape: Type, scalar: Type) -> Type {
        match self[shape] {
            TypeKind::Vector { count, scalable, .. } => {
                self.intern(TypeKind::Vector { element: scalar, count, scalable })
            }
            _ => scalar,
        }
    }

    /// A vector's element type; any other type itself.
    #[inline]
    pub fn scalar(&self, ty: Type) -> Type {
        match self[ty] {
            TypeKind::Vector { element, .. } => element,
            _ => ty,
        }
    }

    #[inline]
    pub fn lanes(&self, ty: Type) -> Option<u32> {
        match self[ty] {
            TypeKind::Vector { count, .. } => Some(count),
            _ => None,
        }
    }

    #[inline]
    pub fn int_bits(&self, ty: Type) -> Option<u32> {
        match self[ty] {
            TypeKind::Int(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn float_kind(&self, ty: Type) -> Option<FloatKind> {
        match self[ty] {
            TypeKind::Float(kind) => Some(kind),
            _ => None,
        }
    }

    /// `None` for all but pointers.
    pub fn address_space(&self, ty: Type) -> Option<u32> {
        match self[ty] {
            TypeKind::Pointer { space, .. } => Some(space),
            _ => None,
        }
    }

    pub fn pointee(&self, ty: Type) -> Option<Type> {
        match self[ty] {
            TypeKind::Pointer { pointee, .. } => pointee,
            _ => None,
        }
    }

    #[inline]
    pub fn signature(&self, ty: Type) -> Option<&Signature> {
        match &self[ty] {
            TypeKind::Function(signature) => Some(signature),
            _ => None,
        }
    }

    pub fn as_struct(&self, ty: Type) -> Option<&StructType> {
        match &self[ty] {
            TypeKind::Struct(body) => Some(body),
            _ => None,
        }
    }

    pub fn struct_name(&self, ty: Type) -> Option<&str> {
        Some(self.as_struct(ty)?.name.as_ref()?.as_str())
    }

    pub fn is_pointer(&self, ty: Type) -> bool {
        matches!(self[ty], TypeKind::Pointer { .. })
    }

    pub fn is_aggregate(&self, ty: Type) -> bool {
        matches!(self[ty], TypeKind::Struct(_) | TypeKind::Array { .. })
    }

    /// The type of a struct's field, or of the elements of an array or vector, whatever `index` is.
    pub fn element(&self, ty: Type, index: u64) -> Option<Type> {
        match &self[ty] {
            TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } => Some(*element),
            TypeKind::Struct(body) => body.fields.get(usize::try_from(index).ok()?).copied(),
            _ => None,
        }
    }

    pub fn element_count(&self, ty: Type) -> Option<u64> {
        match &self[ty] {
            TypeKind::Array { count, .. } => Some(*count),
            TypeKind::Vector { count, .. } => Some(u64::from(*count)),
            TypeKind::Struct(body) => Some(body.fields.len() as u64),
            _ => None,
        }
    }

    /// The member that `extractvalue` reaches with these indices.
    pub fn member(&self, ty: Type, indices: &[u32]) -> Option<Type> {
        indices.iter().try_fold(ty, |ty, &index| {
            let inside = self.is_aggregate(ty) && u64::from(index) < self.element_count(ty)?;
            self.element(ty, index.into()).filter(|_| inside)
        })
    }
}
