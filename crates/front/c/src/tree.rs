//! A program after parsing and checking. Every expression has its type, and every conversion is written out.

use std::collections::BTreeMap;
use std::ops::Index;
use std::rc::Rc;

use cranelift_entity::PrimaryMap;
use lanewise_llvm::{Align, RmwOp};

use crate::constant::Data;
use crate::handle;
use crate::preprocess::Unroll;
use crate::sources::Position;
use crate::token::{Symbol, TokenKind};
use crate::types::{Scalar, Ty, Types};

handle!(ExprId);
handle!(VariableId);
handle!(FunctionId);
handle!(StringId);
handle!(BlockId);
handle!(LabelId);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    /// The count has the type of the value, and only its low bits count.
    ShiftLeft,
    ShiftRight,
}

impl BinaryOp {
    pub fn of(token: TokenKind) -> Option<BinaryOp> {
        use TokenKind::*;
        Some(match token {
            Plus | PlusAssign | Increment => BinaryOp::Add,
            Minus | MinusAssign | Decrement => BinaryOp::Subtract,
            Star | StarAssign => BinaryOp::Multiply,
            Slash | SlashAssign => BinaryOp::Divide,
            Percent | PercentAssign => BinaryOp::Remainder,
            Ampersand | AmpersandAssign => BinaryOp::And,
            Bar | BarAssign => BinaryOp::Or,
            Caret | CaretAssign => BinaryOp::Xor,
            ShiftLeft | ShiftLeftAssign => BinaryOp::ShiftLeft,
            ShiftRight | ShiftRightAssign => BinaryOp::ShiftRight,
            _ => return None,
        })
    }

    pub fn is_shift(self) -> bool {
        matches!(self, BinaryOp::ShiftLeft | BinaryOp::ShiftRight)
    }

    pub fn takes_floats(self) -> bool {
        matches!(self, BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply | BinaryOp::Divide)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

impl Comparison {
    pub fn of(token: TokenKind) -> Option<Comparison> {
        Some(match token {
            TokenKind::Equal => Comparison::Equal,
            TokenKind::NotEqual => Comparison::NotEqual,
            TokenKind::Less => Comparison::Less,
            TokenKind::LessEqual => Comparison::LessEqual,
            TokenKind::Greater => Comparison::Greater,
            TokenKind::GreaterEqual => Comparison::GreaterEqual,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogicalOp {
    And,
    Or,
}

/// Which value an update of a place gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Yields {
    Old,
    New,
}

/// A run of [`Program::operands`].
#[derive(Clone, Copy, Debug)]
pub struct List {
    pub start: u32,
    pub count: u32,
}

/// Up to 16 lanes of a vector, four bits each. The type of the expression says how many.
#[derive(Clone, Copy, Debug)]
pub struct Picks([u8; 8]);

impl Picks {
    pub const MAX_LANES: u32 = 16;

    pub fn new(lanes: &[u32]) -> Picks {
        Picks(lanes.iter().rev().fold(0u64, |all, &lane| all << 4 | u64::from(lane)).to_le_bytes())
    }

    pub fn get(self, index: u32) -> u32 {
        (u64::from_le_bytes(self.0) >> (4 * index)) as u32 & 15
    }
}

/// The bits of a number: an integer's extended by its sign, a float's in its own format. It is kept as bytes so that
/// expressions need no alignment of 16.
#[derive(Clone, Copy, Debug)]
pub struct Bits([u8; 16]);

impl Bits {
    pub fn new(bits: u128) -> Bits {
        Bits(bits.to_le_bytes())
    }

    pub fn get(self) -> u128 {
        u128::from_le_bytes(self.0)
    }
}

/// What a `__builtin_` function needs from the generator. The checker says the others in plain expressions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    LeadingZeros,
    TrailingZeros,
    CountOnes,
    SwapBytes,
    ReverseBits,
    RotateLeft,
    RotateRight,
    Copy,
    Move,
    Fill,
    Trap,
    Unreachable,
    Fence,
    Atomic(RmwOp),
    CompareSwap,
    /// Two vectors, and then a constant for each lane.
    Shuffle,
}

#[derive(Clone, Copy, Debug)]
pub enum ExprKind {
    /// Operations on numbers are folded as they are built, so this is what an arithmetic constant expression becomes.
    Number(Bits),

    Variable(VariableId),
    /// A compound literal, whose variable is initialised each time that it is evaluated.
    Literal(VariableId),
    String(StringId),
    Function(FunctionId),
    Dereference(ExprId),
    Member(ExprId, u32),
    /// Of a place or of a value. The fourth lane of a vector of three is undefined.
    Swizzle(ExprId, Picks),
    Lane(ExprId, ExprId),

    Load(ExprId),
    /// Of an array, this may be typed as the address of its first element.
    Address(ExprId),
    /// To the expression's type, lane by lane: between numbers and pointers, to `void`, or from a number to a handle.
    Convert(ExprId),
    Reinterpret(ExprId),
    Splat(ExprId),
    /// Scalars and vectors, one after another. Missing lanes are zero.
    Vector(List),
    Unary(UnaryOp, ExprId),
    Binary(BinaryOp, ExprId, ExprId),
    /// A sum or a difference of floats, which may be fused with a product that it takes.
    Contractible(BinaryOp, ExprId, ExprId),
    Compare(Comparison, ExprId, ExprId),
    /// Of scalars, so that the right side may be skipped.
    Logical(LogicalOp, ExprId, ExprId),
    /// A vector as the condition chooses lanes by their highest bits, and both arms are evaluated.
    Conditional(ExprId, ExprId, ExprId),
    /// A pointer, and a `long` that counts in the fixed part of what it points to.
    Offset(ExprId, ExprId),
    Assign(ExprId, ExprId),
    /// Evaluates `operand`, loads `place`, and stores `result`, which names those two by the next two kinds.
    Update {
        place: ExprId,
        operand: ExprId,
        result: ExprId,
        yields: Yields,
    },
    OldValue,
    Operand(ExprId),
    Sequence(ExprId, ExprId),
    Call(ExprId, List),
    Intrinsic(Intrinsic, List),
    /// Statements, and then the value.
    Block(BlockId, Option<ExprId>),
}

#[derive(Clone, Copy, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Ty,
    pub at: Position,
    pub height: u16,
    /// Whether it names an object. Such an expression has a value only under [`ExprKind::Load`].
    pub is_place: bool,
    pub is_parenthesized: bool,
}

const _: () = assert!(size_of::<Expr>() <= 40);

#[derive(Clone, Debug)]
pub enum Initializer {
    Value(ExprId),
    /// By the index of the element or of the field. The others are zero.
    Parts(BTreeMap<u64, Initializer>),
}

#[derive(Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub at: Position,
    /// Whether a jump from outside may lead into it.
    pub has_labels: bool,
}

#[derive(Debug)]
pub enum StatementKind {
    Expression(ExprId),
    /// Gives an automatic variable its first value, and its room if its size varies.
    Declare(VariableId),
    Block(Vec<Statement>),
    /// The first arm whose condition holds. Only the last may have none.
    If(Vec<(Option<ExprId>, Statement)>),
    Loop(Box<Loop>),
    Switch(Box<Switch>),
    Label(LabelId),
    Goto(LabelId),
    Break,
    Continue,
    Return(Option<ExprId>),
    /// An error only if its function is needed.
    Unsupported(&'static str),
}

#[derive(Debug)]
pub struct Loop {
    pub condition: Option<ExprId>,
    pub step: Option<ExprId>,
    pub body: Statement,
    /// False for `do`.
    pub tests_first: bool,
    pub unroll: Option<Unroll>,
}

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub first: u128,
    pub last: u128,
    pub label: LabelId,
}

#[derive(Debug)]
pub struct Switch {
    pub value: ExprId,
    pub cases: Vec<Case>,
    pub default: Option<LabelId>,
    pub body: Statement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Automatic,
    /// Static, in this function.
    Within(FunctionId),
    Internal,
    External,
}

#[derive(Debug)]
pub struct Variable {
    pub name: Symbol,
    pub ty: Ty,
    pub at: Position,
    pub storage: Storage,
    /// What its attribute asks for.
    pub align: Align,
    /// False while it is only `extern`.
    pub is_defined: bool,
    pub is_weak: bool,
    /// The first value, where it is constant.
    pub data: Option<Data>,
    /// The first value, where it is not.
    pub initializer: Option<Initializer>,
    /// For an array of variable size, how many of its fixed part it holds.
    pub count: Option<ExprId>,
}

impl Variable {
    pub(crate) fn new(name: Symbol, ty: Ty, at: Position, storage: Storage) -> Variable {
        let align = Align::NONE;
        Variable {
            name,
            ty,
            at,
            storage,
            align,
            is_defined: true,
            is_weak: false,
            data: None,
            initializer: None,
            count: None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub variable: VariableId,
    /// The typedef that its declaration names, and the type of that.
    pub alias: Option<(Symbol, Ty)>,
}

bitflags::bitflags! {
    /// What any of a function's declarations says.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u16 {
        const STATIC = 1;
        const INLINE = 1 << 1;
        /// A declaration lacks `inline` or has `extern`, so the definition is for other modules too.
        const EXPORTED = 1 << 2;
        const KERNEL = 1 << 3;
        const OVERLOADABLE = 1 << 4;
        const NO_INLINE = 1 << 5;
        const ALWAYS_INLINE = 1 << 6;
        const NO_RETURN = 1 << 7;
        const WEAK = 1 << 8;
        /// It was declared with `()`.
        const NO_PROTOTYPE = 1 << 9;
        const BUILT_IN = 1 << 10;
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct KernelHints {
    pub required_group: Option<[u32; 3]>,
    pub likely_group: Option<[u32; 3]>,
    pub required_sub_group: Option<u32>,
    pub vector_type: Option<Ty>,
}

#[derive(Debug)]
pub struct Function {
    pub name: Symbol,
    pub ty: Ty,
    pub at: Position,
    pub traits: Traits,
    pub hints: KernelHints,
    pub parameters: Vec<Parameter>,
    pub body: Option<Statement>,
}

/// Something that the source declares outside its functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    Variable(VariableId),
    Function(FunctionId),
}

#[derive(Default)]
pub struct Program {
    pub types: Types,
    pub variables: PrimaryMap<VariableId, Variable>,
    pub functions: PrimaryMap<FunctionId, Function>,
    /// In the order of their first declarations.
    pub items: Vec<Item>,
    /// The pragmas that are neither C's nor OpenCL's, each with its text.
    pub pragmas: Vec<(String, Position)>,
    pub(crate) expressions: PrimaryMap<ExprId, Expr>,
    pub(crate) operands: Vec<ExprId>,
    /// The type and the values of each one's elements, with the closing zero.
    pub(crate) strings: PrimaryMap<StringId, (Scalar, Rc<[u32]>)>,
    pub(crate) blocks: PrimaryMap<BlockId, Vec<Statement>>,
}

impl Index<ExprId> for Program {
    type Output = Expr;

    #[inline]
    fn index(&self, id: ExprId) -> &Expr {
        &self.expressions[id]
    }
}

impl Index<List> for Program {
    type Output = [ExprId];

    fn index(&self, list: List) -> &[ExprId] {
        &self.operands[list.start as usize..][..list.count as usize]
    }
}

impl Program {
    pub(crate) fn number(&self, id: ExprId) -> Option<u128> {
        if let ExprKind::Number(bits) = self[id].kind { Some(bits.get()) } else { None }
    }

    /// Whether a condition holds, if it is constant. The checker has made it a `bool`.
    pub(crate) fn truth(&self, condition: ExprId) -> Option<bool> {
        self.number(condition).map(|bits| bits != 0)
    }

    /// The bits of a member that is a bit-field.
    pub(crate) fn bit_field(&self, id: ExprId) -> Option<crate::types::BitRange> {
        let ExprKind::Member(whole, index) = self[id].kind else { return None };
        self.types.record(self[whole].ty)?.fields[index as usize].bits
    }

    /// The type and the offset of an element or a field.
    pub(crate) fn part(&self, whole: Ty, index: u64) -> (Ty, u64) {
        match self.types.record(whole) {
            Some(record) => (record.fields[index as usize].ty.within(whole), record.fields[index as usize].offset),
            None => {
                let element = self.types.element(whole).expect("only aggregates have parts");
                (element, index * self.types.size(element).unwrap_or(0))
            }
        }
    }
}
