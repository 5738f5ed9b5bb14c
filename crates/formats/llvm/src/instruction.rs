//! Instructions: an operation with its immediate parts, and a flat list of operands.

use smallvec::SmallVec;

use crate::{Attachments, AttributesId, Block, CallingConvention, Md, Origin, Text, Type, Value, handle, keywords};

handle!(Inst);

pub type Operands = SmallVec<[Value; 3]>;

keywords!(
    /// In bitcode a floating-point operation has its integer twin's number, which is the low four bits here.
    BinaryOp {
    Add = 0 "add", Sub = 1 "sub", Mul = 2 "mul", UDiv = 3 "udiv", SDiv = 4 "sdiv", URem = 5 "urem", SRem = 6 "srem",
    Shl = 7 "shl", LShr = 8 "lshr", AShr = 9 "ashr", And = 10 "and", Or = 11 "or", Xor = 12 "xor",
    FAdd = 16 "fadd", FSub = 17 "fsub", FMul = 18 "fmul", FDiv = 20 "fdiv", FRem = 22 "frem",
});

impl BinaryOp {
    pub fn is_float(self) -> bool {
        self as u8 >= 16
    }
}

keywords!(CastOp {
    Trunc = 0 "trunc", ZExt = 1 "zext", SExt = 2 "sext", FpToUi = 3 "fptoui", FpToSi = 4 "fptosi", UiToFp = 5 "uitofp",
    SiToFp = 6 "sitofp", FpTrunc = 7 "fptrunc", FpExt = 8 "fpext", PtrToInt = 9 "ptrtoint", IntToPtr = 10 "inttoptr",
    Bitcast = 11 "bitcast", AddrSpaceCast = 12 "addrspacecast", PtrToAddr = 13 "ptrtoaddr",
});

keywords!(IntPredicate {
    Eq = 32 "eq", Ne = 33 "ne", Ugt = 34 "ugt", Uge = 35 "uge", Ult = 36 "ult", Ule = 37 "ule", Sgt = 38 "sgt",
    Sge = 39 "sge", Slt = 40 "slt", Sle = 41 "sle",
});

keywords!(FloatPredicate {
    False = 0 "false", Oeq = 1 "oeq", Ogt = 2 "ogt", Oge = 3 "oge", Olt = 4 "olt", Ole = 5 "ole", One = 6 "one",
    Ord = 7 "ord", Uno = 8 "uno", Ueq = 9 "ueq", Ugt = 10 "ugt", Uge = 11 "uge", Ult = 12 "ult", Ule = 13 "ule",
    Une = 14 "une", True = 15 "true",
});

keywords!(RmwOp {
    Xchg = 0 "xchg", Add = 1 "add", Sub = 2 "sub", And = 3 "and", Nand = 4 "nand", Or = 5 "or", Xor = 6 "xor",
    Max = 7 "max", Min = 8 "min", UMax = 9 "umax", UMin = 10 "umin", FAdd = 11 "fadd", FSub = 12 "fsub",
    FMax = 13 "fmax", FMin = 14 "fmin", UIncWrap = 15 "uinc_wrap", UDecWrap = 16 "udec_wrap",
    USubCond = 17 "usub_cond", USubSat = 18 "usub_sat", FMaximum = 19 "fmaximum", FMinimum = 20 "fminimum",
});

impl RmwOp {
    pub fn is_float(self) -> bool {
        matches!(self as u8, 11..=14 | 19 | 20)
    }
}

keywords!(Ordering {
    NotAtomic = 0 "", Unordered = 1 "unordered", Monotonic = 2 "monotonic", Acquire = 3 "acquire",
    Release = 4 "release", AcqRel = 5 "acq_rel", SeqCst = 6 "seq_cst",
});

keywords!(TailKind { None = 0 "", Tail = 1 "tail", MustTail = 2 "musttail", NoTail = 3 "notail", });

bitflags::bitflags! {
    /// The keywords that qualify an instruction.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u32 {
        // The fast-math flags have their bit numbers from bitcode.
        const NNAN = 1 << 1;
        const NINF = 1 << 2;
        const NSZ = 1 << 3;
        const ARCP = 1 << 4;
        const CONTRACT = 1 << 5;
        const AFN = 1 << 6;
        const REASSOC = 1 << 7;
        const FAST = 0xfe;
        /// Also on `trunc` and `getelementptr`.
        const NUW = 1 << 8;
        const NSW = 1 << 9;
        const EXACT = 1 << 10;
        const DISJOINT = 1 << 11;
        const NNEG = 1 << 12;
        const SAMESIGN = 1 << 13;
        const INBOUNDS = 1 << 14;
        /// `INBOUNDS` implies it, and then it is not set.
        const NUSW = 1 << 15;
        const VOLATILE = 1 << 16;
        const WEAK = 1 << 17;
        const INALLOCA = 1 << 18;
        const SWIFTERROR = 1 << 19;
        const CLEANUP = 1 << 20;
    }
}

impl Flags {
    pub const NONE: Flags = Flags::empty();

    /// Whether all of `other` are set.
    pub fn has(self, other: Flags) -> bool {
        self.contains(other)
    }

    pub fn without(self, other: Flags) -> Flags {
        self.difference(other)
    }

    pub fn when(self, condition: bool) -> Flags {
        if condition { self } else { Flags::NONE }
    }
}

/// An alignment that may be left to the data layout. Holds log2 + 1, or 0, as bitcode does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Align(pub u8);

impl Align {
    pub const NONE: Align = Align(0);

    /// `bytes` is a power of two, or 0 for none.
    pub fn from_bytes(bytes: u64) -> Align {
        Align(bytes.checked_ilog2().map_or(0, |log| log as u8 + 1))
    }

    pub fn bytes(self) -> Option<u64> {
        self.0.checked_sub(1).map(|log| 1 << log)
    }
}

/// An index into `Module::sync_scopes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SyncScope(pub u8);

impl SyncScope {
    pub const SINGLE_THREAD: SyncScope = SyncScope(0);
    pub const SYSTEM: SyncScope = SyncScope(1);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub align: Align,
    pub ordering: Ordering,
    pub scope: SyncScope,
}

impl Access {
    pub fn plain(align: Align) -> Access {
        Access { align, ordering: Ordering::NotAtomic, scope: SyncScope::SYSTEM }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    /// A function type.
    pub signature: Type,
    pub attributes: AttributesId,
    pub convention: CallingConvention,
    pub tail: TailKind,
    pub argument_count: u32,
    /// Each operand bundle's tag and number of operands. Their operands end the instruction's list.
    pub bundles: Vec<(Text, u32)>,
}

/// An operation. Each variant's comment gives its operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `[]` or `[value]`
    Ret,
    /// `[block]` or `[condition, then, else]`
    Br,
    /// `[value, default, (constant, block)...]`
    Switch,
    /// `[address, block...]`
    IndirectBr,
    Unreachable,
    /// `[value]`
    FNeg,
    /// `[value]`
    Freeze,
    /// `[left, right]`
    Binary(BinaryOp),
    /// `[value]`
    Cast(CastOp),
    /// `[left, right]`
    ICmp(IntPredicate),
    /// `[left, right]`
    FCmp(FloatPredicate),
    /// `[condition, if true, if false]`
    Select,
    /// `[(value, block)...]`
    Phi,
    /// `[count]`
    Alloca {
        allocated: Type,
        align: Align,
    },
    /// `[pointer]`
    Load(Access),
    /// `[value, pointer]`
    Store(Access),
    /// `[pointer, index...]`. Only constants have `in_range`: a span of bytes around the result.
    GetElementPtr {
        source: Type,
        in_range: Option<Box<(i64, i64)>>,
    },
    Fence(Ordering, SyncScope),
    /// `[pointer, expected, new]`
    CmpXchg {
        access: Access,
        failure: Ordering,
    },
    /// `[pointer, value]`
    AtomicRmw(RmwOp, Access),
    /// `[vector, index]`
    ExtractElement,
    /// `[vector, element, index]`
    InsertElement,
    /// `[first, second, constant mask]`; see `Module::shuffle_mask`
    ShuffleVector,
    /// `[aggregate]`
    ExtractValue(Box<[u32]>),
    /// `[aggregate, member]`
    InsertValue(Box<[u32]>),
    /// `[callee, argument..., bundle operand...]`
    Call(Box<Call>),
    /// `[callee, argument..., normal, unwind, bundle operand...]`
    Invoke(Box<Call>),
    /// `[callee, argument..., default, indirect block..., bundle operand...]`
    CallBr(Box<Call>),
    /// `[list]`
    VaArg,
    /// `[value]`
    Resume,
    /// `[clause...]`: a clause of array type is a filter, any other a catch
    LandingPad,
    /// `[parent, handler..., unwind block if there is one]`
    CatchSwitch {
        has_unwind: bool,
    },
    /// `[parent, argument...]`
    CatchPad,
    /// `[parent, argument...]`
    CleanupPad,
    /// `[pad, block]`
    CatchRet,
    /// `[pad]` or `[pad, block]`
    CleanupRet,
}

impl Op {
    pub fn gep(source: Type) -> Op {
        Op::GetElementPtr { source, in_range: None }
    }

    pub fn keyword(&self) -> &'static str {
        match self {
            Op::Ret => "ret",
            Op::Br => "br",
            Op::Switch => "switch",
            Op::IndirectBr => "indirectbr",
            Op::Unreachable => "unreachable",
            Op::FNeg => "fneg",
            Op::Freeze => "freeze",
            Op::Binary(op) => op.keyword(),
            Op::Cast(op) => op.keyword(),
            Op::ICmp(_) => "icmp",
            Op::FCmp(_) => "fcmp",
            Op::Select => "select",
            Op::Phi => "phi",
            Op::Alloca { .. } => "alloca",
            Op::Load(_) => "load",
            Op::Store(_) => "store",
            Op::GetElementPtr { .. } => "getelementptr",
            Op::Fence(..) => "fence",
            Op::CmpXchg { .. } => "cmpxchg",
            Op::AtomicRmw(..) => "atomicrmw",
            Op::ExtractElement => "extractelement",
            Op::InsertElement => "insertelement",
            Op::ShuffleVector => "shufflevector",
            Op::ExtractValue(_) => "extractvalue",
            Op::InsertValue(_) => "insertvalue",
            Op::Call(_) => "call",
            Op::Invoke(_) => "invoke",
            Op::CallBr(_) => "callbr",
            Op::VaArg => "va_arg",
            Op::Resume => "resume",
            Op::LandingPad => "landingpad",
            Op::CatchSwitch { .. } => "catchswitch",
            Op::CatchPad => "catchpad",
            Op::CleanupPad => "cleanuppad",
            Op::CatchRet => "catchret",
            Op::CleanupRet => "cleanupret",
        }
    }

    #[inline]
    pub fn is_terminator(&self) -> bool {
        use Op::*;
        matches!(self, Ret | Br | Switch | IndirectBr | Unreachable | Invoke(_) | CallBr(_) | Resume)
            || matches!(self, CatchSwitch { .. } | CatchRet | CleanupRet)
    }

    /// Of `call`, `invoke` and `callbr`.
    #[inline]
    pub fn as_call(&self) -> Option<&Call> {
        match self {
            Op::Call(call) | Op::Invoke(call) | Op::CallBr(call) => Some(call),
            _ => None,
        }
    }

    pub fn as_call_mut(&mut self) -> Option<&mut Call> {
        match self {
            Op::Call(call) | Op::Invoke(call) | Op::CallBr(call) => Some(call),
            _ => None,
        }
    }

    /// The type that the operation names besides that of its result.
    pub fn named_type_mut(&mut self) -> Option<&mut Type> {
        match self {
            Op::Alloca { allocated: ty, .. } | Op::GetElementPtr { source: ty, .. } => Some(ty),
            _ => self.as_call_mut().map(|call| &mut call.signature),
        }
    }

    pub fn named_type(&self) -> Option<Type> {
        match self {
            Op::Alloca { allocated: ty, .. } | Op::GetElementPtr { source: ty, .. } => Some(*ty),
            _ => self.as_call().map(|call| call.signature),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub op: Op,
    /// The result's type; `void` if there is none.
    pub ty: Type,
    pub flags: Flags,
    pub operands: Operands,
    pub name: Text,
    pub origin: Origin,
    /// `!dbg`
    pub location: Option<Md>,
    /// All but `!dbg`.
    pub attachments: Attachments,
}

impl Instruction {
    pub fn new(op: Op, ty: Type, operands: impl IntoIterator<Item = Value>) -> Instruction {
        Instruction {
            op,
            ty,
            flags: Flags::NONE,
            operands: operands.into_iter().collect(),
            name: Text::default(),
            origin: Origin::default(),
            location: None,
            attachments: Attachments::default(),
        }
    }

    pub fn with_flags(mut self, flags: Flags) -> Instruction {
        self.flags = flags;
        self
    }

    pub fn named(mut self, name: impl Into<Text>) -> Instruction {
        self.name = name.into();
        self
    }

    /// Gives it the source places of `other`.
    pub fn placed_like(mut self, other: &Instruction) -> Instruction {
        self.origin = other.origin;
        self.location = other.location;
        self
    }

    /// A call's arguments; nothing for other instructions.
    #[inline]
    pub fn arguments(&self) -> &[Value] {
        self.op.as_call().map_or(&[], |call| &self.operands[1..=call.argument_count as usize])
    }

    /// A terminator's targets, in the order of its operands, with repeats.
    #[inline]
    pub fn successors(&self) -> impl Iterator<Item = Block> + '_ {
        let operands = if self.op.is_terminator() { &self.operands[self.arguments().len()..] } else { &[] };
        operands.iter().filter_map(|operand| operand.as_block())
    }

    /// The pairs of a `phi` (value, predecessor) or of a `switch` (constant, target).
    pub fn pairs(&self) -> impl Iterator<Item = (Value, Block)> + '_ {
        let skipped = usize::from(self.op == Op::Switch);
        self.operands.chunks_exact(2).skip(skipped).filter_map(|pair| Some((pair[0], pair[1].as_block()?)))
    }
}
