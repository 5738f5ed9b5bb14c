//! What a script shows to its host, as plain data.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

pub use lanewise_builtins::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    Element,
    Type,
    Allocation,
    Sampler,
    Script,
}

impl ObjectKind {
    /// In the order of their numbers in `rs_data_type` and in the export metadata.
    pub const ALL: [ObjectKind; 5] = [Self::Element, Self::Type, Self::Allocation, Self::Sampler, Self::Script];

    pub fn name(self) -> &'static str {
        ["rs_element", "rs_type", "rs_allocation", "rs_sampler", "rs_script"][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataType {
    pub kind: TypeKind,
    /// With padding: a vector of three takes the room of four.
    pub bytes: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TypeKind {
    /// A scalar, or a vector of 2 to 4.
    Number(Scalar, u32),
    /// Floats, column by column; the number is 2, 3 or 4.
    Matrix(u32),
    Object(ObjectKind),
    Pointer(Box<DataType>),
    Array(Box<DataType>, u32),
    Struct(Arc<Struct>),
    /// `void`, a union, or a type that bitcode does not describe.
    Opaque,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Struct {
    /// The tag, or the typedef's name if there is none. The SDK names `ScriptField_` classes after it.
    pub name: String,
    /// Bit-fields are left out.
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub name: String,
    pub offset: u32,
    pub ty: DataType,
}

/// A global that is not `static`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub name: String,
    pub ty: DataType,
    /// In the state block, which also has its initial value.
    pub offset: u32,
    pub is_const: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ForEach {
    pub name: String,
    /// What a request calls it. `root` has slot 0.
    pub slot: u32,
    pub signature: crate::KernelSignature,
    /// An old-style kernel's cell may be [`TypeKind::Opaque`] with no bytes, which takes any element.
    pub inputs: Vec<DataType>,
    pub output: Option<DataType>,
    /// What an old-style kernel's pointer to user data points to.
    pub user_data: Option<DataType>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invokable {
    pub name: String,
    /// The offsets count from [`crate::abi::Call::Arguments`].
    pub parameters: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reduce {
    pub name: String,
    pub inputs: Vec<DataType>,
    pub result: DataType,
    /// Its functions, and the size of an accumulator.
    pub parts: crate::Reduction,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reflection {
    /// The type in which the script accesses the cells of an allocation, where that is plain. The key is an invokable and
    /// its parameter, or a variable's name twice.
    pub cell_types: BTreeMap<(String, String), DataType>,
    /// From the last `#pragma rs java_package_name`.
    pub java_package: Option<String>,
    pub is_relaxed: bool,
    /// Bitcode does not give the signedness of cells and parameters, nor always their shape: trust only their sizes.
    pub has_exact_types: bool,
    /// 4 or 8.
    pub pointer_bytes: u32,
    /// In the order of declaration.
    pub variables: Vec<Variable>,
    pub kernels: Vec<ForEach>,
    /// Without `init`.
    pub invokables: Vec<Invokable>,
    pub reductions: Vec<Reduce>,
    pub has_init: bool,
    /// The state block of a new script.
    pub state: Vec<u8>,
}

impl DataType {
    pub const VOID: DataType = DataType { kind: TypeKind::Opaque, bytes: 0 };

    pub fn number(scalar: Scalar, components: u32) -> DataType {
        let bytes = scalar.bits().div_ceil(8) * components.next_power_of_two();
        DataType { kind: TypeKind::Number(scalar, components), bytes }
    }

    /// The struct that it is, points to or is an array of.
    pub fn inner_struct(&self) -> Option<&DataType> {
        match &self.kind {
            TypeKind::Struct(_) => Some(self),
            TypeKind::Pointer(inner) | TypeKind::Array(inner, _) => inner.inner_struct(),
            _ => None,
        }
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            &TypeKind::Number(scalar, components) => lanewise_builtins::Type::of(scalar, components).fmt(f),
            TypeKind::Matrix(size) => write!(f, "rs_matrix{size}x{size}"),
            TypeKind::Object(kind) => f.write_str(kind.name()),
            TypeKind::Pointer(inner) => write!(f, "{inner}*"),
            TypeKind::Array(inner, count) => write!(f, "{inner}[{count}]"),
            TypeKind::Struct(body) => f.write_str(&body.name),
            TypeKind::Opaque if self.bytes == 0 => f.write_str("void"),
            TypeKind::Opaque => write!(f, "{} bytes", self.bytes),
        }
    }
}

impl Reflection {
    /// Every struct that the host can meet, once each, and a member's before the one that holds it.
    pub fn structs(&self) -> Vec<&DataType> {
        fn add<'a>(ty: &'a DataType, found: &mut Vec<&'a DataType>) {
            let Some(ty @ DataType { kind: TypeKind::Struct(body), .. }) = ty.inner_struct() else { return };
            if !found.contains(&ty) {
                body.members.iter().for_each(|member| add(&member.ty, found));
                found.push(ty);
            }
        }
        let types = (self.variables.iter().map(|variable| &variable.ty))
            .chain(
                self.kernels
                    .iter()
                    .flat_map(|kernel| kernel.inputs.iter().chain(&kernel.output).chain(&kernel.user_data)),
            )
            .chain(self.invokables.iter().flat_map(|invokable| &invokable.parameters).map(|member| &member.ty))
            .chain(self.reductions.iter().flat_map(|reduce| reduce.inputs.iter().chain([&reduce.result])));
        let mut found = Vec::new();
        types.for_each(|ty| add(ty, &mut found));
        found
    }
}
