//! Constants. Equal constants have equal handles, and a constant's parts have smaller handles than it.

use std::ops::Index;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use crate::{Block, Flags, GlobalId, Op, Text, Type, TypeKind, Types, handle};

handle!(Const);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InlineAsm {
    pub signature: Type,
    pub text: Text,
    pub constraints: Text,
    pub side_effects: bool,
    pub align_stack: bool,
    pub intel_dialect: bool,
    pub unwinds: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// An integer of up to 64 bits, zero-extended.
    Int(u64),
    /// An integer of more than 64 bits: the low word first, zero-extended, without zero words at the top.
    WideInt(Box<[u64]>),
    /// The bits of a floating-point number, in its own format.
    Float(u128),
    /// `null`, `zeroinitializer` or `none`. Never of an integer or floating-point type.
    Zero,
    Undef,
    Poison,
    /// The elements of an array, vector or struct.
    Aggregate(Box<[Const]>),
    /// An array of `i8`.
    Bytes(Box<[u8]>),
    /// A scalable vector of equal elements. Fixed vectors are always an `Aggregate`.
    Splat(Const),
    /// The address of a global.
    Global(GlobalId),
    /// The operands are those of the instruction with the same `op`.
    Expr {
        op: Op,
        flags: Flags,
        operands: Box<[Const]>,
    },
    BlockAddress(GlobalId, Block),
    DsoLocalEquivalent(Const),
    NoCfi(Const),
    InlineAsm(Box<InlineAsm>),
}

impl Constant {
    pub fn operands(&self) -> &[Const] {
        match self {
            Constant::Aggregate(operands) | Constant::Expr { operands, .. } => operands,
            Constant::Splat(one) | Constant::DsoLocalEquivalent(one) | Constant::NoCfi(one) => {
                std::slice::from_ref(one)
            }
            _ => &[],
        }
    }

    pub fn operands_mut(&mut self) -> &mut [Const] {
        match self {
            Constant::Aggregate(operands) | Constant::Expr { operands, .. } => operands,
            Constant::Splat(one) | Constant::DsoLocalEquivalent(one) | Constant::NoCfi(one) => {
                std::slice::from_mut(one)
            }
            _ => &mut [],
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Constants {
    entries: PrimaryMap<Const, (Type, Constant)>,
    unique: FxHashMap<(Type, Constant), Const>,
}

impl Index<Const> for Constants {
    type Output = Constant;

    #[inline]
    fn index(&self, constant: Const) -> &Constant {
        &self.entries[constant].1
    }
}

impl Constants {
    pub fn intern(&mut self, ty: Type, constant: Constant) -> Const {
        *self.unique.entry((ty, constant)).or_insert_with_key(|entry| self.entries.push(entry.clone()))
    }

    #[inline]
    pub fn ty(&self, constant: Const) -> Type {
        self.entries[constant].0
    }

    /// Every constant made so far, used or not.
    pub fn handles(&self) -> impl ExactSizeIterator<Item = Const> + use<> {
        self.entries.keys()
    }

    /// The integer of type `ty` whose low words are `words`; the rest repeat `negative`.
    pub fn int_from_words(&mut self, types: &Types, ty: Type, words: &[u64], negative: bool) -> Const {
        let bits = types.int_bits(ty).unwrap_or(64) as usize;
        let top_mask = u64::MAX >> (bits.wrapping_neg() % 64);
        if bits <= 64 {
            return self.intern(ty, Constant::Int(words.first().map_or(0, |word| word & top_mask)));
        }
        let mut words = words.to_vec();
        if negative || words.len() >= bits.div_ceil(64) {
            words.resize(bits.div_ceil(64), u64::MAX);
            words[bits.div_ceil(64) - 1] &= top_mask;
        }
        words.truncate(words.iter().rposition(|&word| word != 0).map_or(0, |top| top + 1));
        self.intern(ty, Constant::WideInt(words.into()))
    }

    /// An array, vector or struct in the one form that LLVM gives it.
    pub fn aggregate(&mut self, types: &Types, ty: Type, elements: Vec<Const>) -> Const {
        let all = |test: fn(&Constant) -> bool| elements.iter().all(|&element| test(&self[element]));
        let constant = if elements.iter().all(|&element| self.is_zero(element)) {
            Constant::Zero
        } else if all(|element| *element == Constant::Poison) {
            Constant::Poison
        } else if all(|element| *element == Constant::Undef) {
            Constant::Undef
        } else if matches!(types[ty], TypeKind::Array { element: Type::I8, .. })
            && all(|element| matches!(element, Constant::Int(_)))
        {
            Constant::Bytes(elements.iter().filter_map(|&element| Some(self.as_int(element)? as u8)).collect())
        } else {
            Constant::Aggregate(elements.into())
        };
        self.intern(ty, constant)
    }

    pub fn is_zero(&self, constant: Const) -> bool {
        match &self[constant] {
            Constant::Zero | Constant::Int(0) | Constant::Float(0) => true,
            Constant::WideInt(words) => words.is_empty(),
            _ => false,
        }
    }

    /// `undef` or `poison`.
    pub fn is_undefined(&self, constant: Const) -> bool {
        matches!(self[constant], Constant::Undef | Constant::Poison)
    }

    /// An integer's value, zero-extended, if that fits.
    pub fn as_int(&self, constant: Const) -> Option<u64> {
        match &self[constant] {
            Constant::Int(value) => Some(*value),
            Constant::WideInt(words) if words.len() <= 1 => Some(words.first().copied().unwrap_or(0)),
            _ => None,
        }
    }

    /// The value of an integer, or that which all lanes of a vector of integers have.
    pub fn as_splat_int(&self, constant: Const) -> Option<u64> {
        match &self[constant] {
            Constant::Zero => Some(0),
            Constant::Splat(lane) => self.as_int(*lane),
            Constant::Aggregate(lanes) if lanes.iter().all(|lane| *lane == lanes[0]) => self.as_int(*lanes.first()?),
            _ => self.as_int(constant),
        }
    }
}
