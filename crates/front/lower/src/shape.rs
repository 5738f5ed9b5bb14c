//! How an LLVM type looks as `kir` values, in registers and in memory.

use std::cell::RefCell;
use std::rc::Rc;

use lanewise_base::{Diagnostic, Result};
use lanewise_builtins::Scalar;
use lanewise_kir::{Builder, Space, Type, Value, Values};
use lanewise_llvm::{self as llvm, DataLayout, FloatKind, TypeKind};
use rustc_hash::FxHashMap;

use crate::{Numbering, Options};

const MAX_PARTS: u64 = 4096;
const MAX_INTEGER_BITS: u32 = 1024;
const MAX_DEPTH: u32 = 256;

/// One scalar of a value. An integer of an odd width has fewer `bits` than its type, and zeros above them.
/// One of more than 64 bits is several `i64`s, the lowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    pub ty: Type,
    pub bits: u32,
}

impl Part {
    pub fn whole(ty: Type) -> Part {
        Part { ty, bits: ty.bits() }
    }

    pub fn is_whole(self) -> bool {
        self.bits == self.ty.bits()
    }
}

/// Consecutive values of one type in memory.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub offset: u64,
    pub ty: Type,
    pub count: usize,
}

/// A scalar or a vector inside a type.
#[derive(Clone, Debug)]
pub struct Leaf {
    pub parts: Rc<[Part]>,
    pub runs: Vec<Run>,
}

impl Leaf {
    /// The values that its runs hold.
    pub fn stored(&self) -> Vec<Part> {
        self.runs.iter().flat_map(|run| std::iter::repeat_n(Part::whole(run.ty), run.count)).collect()
    }
}

/// One module, with the meaning of its types.
pub struct Unit<'m> {
    pub module: &'m llvm::Module,
    pub layout: DataLayout,
    pub numbering: Numbering,
    parts: RefCell<FxHashMap<llvm::Type, Rc<[Part]>>>,
}

pub fn integer_parts(bits: u32) -> Vec<Part> {
    let container = |bits: u32| Type::int(if bits == 1 { 1 } else { bits.next_power_of_two().max(8) });
    match container(bits) {
        Some(ty) => vec![Part { ty, bits }],
        None => (0..bits).step_by(64).map(|low| Part { ty: Type::I64, bits: (bits - low).min(64) }).collect(),
    }
}

impl<'m> Unit<'m> {
    pub fn new(module: &'m llvm::Module, options: &Options) -> Result<Unit<'m>> {
        // Early SPIR producers left the layout out, and LLVM's default is not SPIR's.
        let implied = match module.triple.as_str().split('-').next() {
            Some("spir" | "spirv32") => "e-p:32:32-i64:64",
            Some("spir64" | "spirv64") => "e-i64:64",
            _ => "",
        };
        let own = Some(module.data_layout.as_str()).filter(|text| !text.is_empty()).unwrap_or(implied);
        let layout = DataLayout::parse(options.data_layout.unwrap_or(own))?;
        if layout.big_endian {
            return Err(Diagnostic::unsupported("a big-endian data layout"));
        }
        let numbering = options.numbering.unwrap_or_else(|| Numbering::of(module));
        Ok(Unit { module, layout, numbering, parts: RefCell::default() })
    }

    pub fn size(&self, ty: llvm::Type) -> u64 {
        self.layout.size(&self.module.types, ty)
    }

    pub fn align(&self, ty: llvm::Type) -> u64 {
        self.layout.align(&self.module.types, ty)
    }

    pub fn space(&self, number: u32) -> Result<Space> {
        self.numbering.space(number).ok_or_else(|| Diagnostic::unsupported(format!("address space {number}")))
    }

    /// A pointer into `space` that is as wide as those of the address space `number`.
    pub fn pointer(&self, number: u32, space: Space) -> Result<Type> {
        match self.layout.pointer_bits(number) {
            32 => Ok(Type::ptr32(space)),
            64 => Ok(Type::ptr64(space)),
            bits => Err(Diagnostic::unsupported(format!("pointers of {bits} bits"))),
        }
    }

    pub fn parts(&self, ty: llvm::Type) -> Result<Rc<[Part]>> {
        self.parts_within(ty, MAX_DEPTH)
    }

    pub fn types(&self, ty: llvm::Type) -> Result<Vec<Type>> {
        Ok(self.parts(ty)?.iter().map(|part| part.ty).collect())
    }

    fn parts_within(&self, ty: llvm::Type, depth: u32) -> Result<Rc<[Part]>> {
        if let Some(known) = self.parts.borrow().get(&ty) {
            return Ok(known.clone());
        }
        let depth = depth.checked_sub(1).ok_or_else(|| Diagnostic::limit("a value's type is nested too deeply"))?;
        let too_many = || Diagnostic::limit(format!("a value has more than {MAX_PARTS} scalars in it"));
        let repeated = |element, count: u64| {
            let parts = self.parts_within(element, depth)?;
            let fits = count.saturating_mul(parts.len() as u64) <= MAX_PARTS;
            if fits { Ok(parts.repeat(count.min(MAX_PARTS) as usize)) } else { Err(too_many()) }
        };
        let one = |ty| vec![Part::whole(ty)];
        let parts = match &self.module.types[ty] {
            TypeKind::Void | TypeKind::Metadata | TypeKind::Token => Vec::new(),
            &TypeKind::Int(bits) if bits > MAX_INTEGER_BITS => {
                return Err(Diagnostic::limit(format!("`i{bits}` is wider than the limit of {MAX_INTEGER_BITS} bits")));
            }
            &TypeKind::Int(bits) => integer_parts(bits),
            TypeKind::Float(FloatKind::Half) => one(Type::F16),
            TypeKind::Float(FloatKind::BFloat) => one(Type::I16),
            TypeKind::Float(FloatKind::Float) => one(Type::F32),
            TypeKind::Float(FloatKind::Double) => one(Type::F64),
            TypeKind::Float(other) => return Err(Diagnostic::unsupported(format!("the type `{}`", other.keyword()))),
            TypeKind::Pointer { .. } if let Some(pointer) = self.buffer_pointer(ty) => {
                one(Type::I32).repeat(pointer.words())
            }
            &TypeKind::Pointer { space, .. } => one(self.pointer(space, self.space(space)?)?),
            &TypeKind::Array { element, count } => repeated(element, count)?,
            &TypeKind::Vector { element, count, scalable: false } => repeated(element, count.into())?,
            TypeKind::Struct(body) if !body.opaque => {
                let mut parts = Vec::new();
                for &field in &body.fields {
                    parts.extend_from_slice(&self.parts_within(field, depth)?);
                    if parts.len() as u64 > MAX_PARTS {
                        return Err(too_many());
                    }
                }
                parts
            }
            TypeKind::Target { name, .. } => match name.as_str() {
                "spirv.Image" | "spirv.SignedImage" => one(self.pointer(0, Space::Global)?),
                "spirv.Sampler" | "spirv.Event" => one(Type::I32),
                other => return Err(Diagnostic::unsupported(format!("the type `{other}`"))),
            },
            TypeKind::Vector { .. } => return Err(Diagnostic::unsupported("a scalable vector")),
            _ => return Err(Diagnostic::unsupported("a value of a type that has no layout")),
        };
        Ok(self.parts.borrow_mut().entry(ty).or_insert(parts.into()).clone())
    }

    /// Where the member at `indices` lies among an aggregate's parts.
    pub fn member_range(&self, mut ty: llvm::Type, indices: &[u32]) -> Result<std::ops::Range<usize>> {
        let mut start = 0;
        for &index in indices {
            let member = self.module.types.element(ty, index.into()).expect("the verifier checks indices");
            start += match self.module.types.as_struct(ty) {
                Some(body) => {
                    body.fields[..index as usize].iter().map(|&x| Ok(self.parts(x)?.len())).sum::<Result<usize>>()?
                }
                None => index as usize * self.parts(member)?.len(),
            };
            ty = member;
        }
        Ok(start..start + self.parts(ty)?.len())
    }

    /// In the order of the type's parts.
    pub fn leaves(&self, ty: llvm::Type) -> Result<Vec<Leaf>> {
        let types = &self.module.types;
        let mut leaves = Vec::new();
        let mut stack = vec![(ty, 0u64)];
        while let Some((ty, offset)) = stack.pop() {
            let parts = self.parts(ty)?;
            if parts.is_empty() {
                continue;
            }
            if types.is_aggregate(ty) {
                let member = |i| Some((types.element(ty, i)?, offset + self.layout.offset(types, ty, i)));
                stack.extend((0..types.element_count(ty).unwrap_or(0)).rev().filter_map(member));
            } else {
                leaves.push(Leaf { runs: runs(&parts, offset), parts });
            }
        }
        Ok(leaves)
    }
}

/// Odd widths are packed bit by bit, and stored as the widest integers that fit in their bytes.
fn runs(parts: &[Part], mut offset: u64) -> Vec<Run> {
    if parts.iter().all(|part| part.is_whole() && !part.ty.is_bool()) {
        return vec![Run { offset, ty: parts[0].ty, count: parts.len() }];
    }
    let mut bytes = parts.iter().map(|part| part.bits).sum::<u32>().div_ceil(8);
    let run_of = |ty: Type| {
        let count = bytes / ty.bytes();
        let run = Run { offset, ty, count: count as usize };
        bytes -= count * ty.bytes();
        offset += u64::from(count * ty.bytes());
        (count > 0).then_some(run)
    };
    [Type::I64, Type::I32, Type::I16, Type::I8].into_iter().filter_map(run_of).collect()
}

/// Reads the bits of `values`, lowest first, as other parts. Bits past the end are zero.
pub fn repack(b: &mut Builder, values: &[Value], from: &[Part], to: &[Part]) -> Values {
    let mut first = 0;
    let mut first_start = 0;
    let mut start = 0;
    let mut pack = |target: &Part| {
        let end = start + target.bits;
        let int = target.ty.as_int();
        while first < from.len() && first_start + from[first].bits <= start {
            first_start += from[first].bits;
            first += 1;
        }
        let mut packed = b.constant(int, 0);
        let mut low = first_start;
        for (part, &value) in from.iter().zip(values).skip(first) {
            if low >= end {
                break;
            }
            if low == start && part.bits == target.bits && part.ty.bits() == target.ty.bits() {
                start = end;
                return b.bitcast(value, target.ty);
            }
            let mut piece = b.bitcast(value, part.ty.as_int());
            if low < start {
                piece = b.lshr_const(piece, (start - low).into());
            }
            piece = b.resize(piece, int, false);
            if low > start {
                piece = b.shl_const(piece, (low - start).into());
            }
            packed = b.or(packed, piece);
            low += part.bits;
        }
        if low > end && !target.is_whole() {
            packed = b.and_const(packed, (1 << target.bits) - 1);
        }
        start = end;
        b.bitcast(packed, target.ty)
    };
    to.iter().map(&mut pack).collect()
}

pub fn type_of_scalar(scalar: Scalar) -> Type {
    match scalar {
        Scalar::Half => Type::F16,
        Scalar::Float => Type::F32,
        Scalar::Double => Type::F64,
        _ => Type::int(scalar.bits()).expect("every integer has a type"),
    }
}
