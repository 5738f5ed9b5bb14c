//! Where the operands of each class of instruction lie in its word.

use At::{A, D, M, N};
use Field::*;

use super::{Q, SF, Size};

/// The lowest bit of a register's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum At {
    D = 0,
    N = 5,
    A = 10,
    M = 16,
}

/// What runs an instruction, which gives its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Integer,
    Multiplier,
    Divider,
    Compare,
    FloatCompare,
    /// Reads the flags.
    Choice,
    Vector,
    /// Also multiplies integer lanes.
    Float,
    Load,
    Store,
    /// Nothing moves past it.
    Control,
}

/// How the width of lanes or scalars is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SizeField {
    Fixed(Size),
    General,
    Lanes,
    FloatLanes,
    NarrowFloatLanes,
    Float,
    /// The highest set bit of a shift's count.
    Shift,
    /// The lowest set bit of a lane's number.
    Lane,
    Structure,
    StructureLane,
    Access,
    VectorAccess,
    VectorPair,
}

/// One operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// A general register of the width that the top bit says. Number 31 is zero.
    R(At),
    /// Likewise, but number 31 is `sp`.
    RorSp(At),
    W(At),
    X(At),
    /// A general register that holds a value of the instruction's size.
    Holder(At),
    /// A float or a vector register, as one value of the instruction's size.
    F(At),
    Converted,
    V(At),
    /// A whole register of lanes twice as wide.
    Wide(At),
    /// The pairs of lanes of `V`.
    Pairs(At),
    Lane(At),
    SourceLane,
    Factor,
    /// This many registers in a row.
    List(u32),
    ListLane,
    LookupTable,
    Text(&'static str),
    AddImmediate,
    LogicalImmediate,
    Piece,
    Shifted,
    Extended,
    BitField,
    LeftCount,
    RightCount,
    FirstByte,
    /// With a shift in this many bits.
    MovedByte(u32),
    Condition,
    BranchCondition,
    TestedBit,
    /// The distance has this many bits, from this one up.
    Label(u32, u32),
    Address,
    PairAddress,
    /// A base alone.
    Base,
    /// A base, which may then step over what was accessed.
    SteppedBase,
}

#[derive(Debug)]
pub struct Layout {
    pub size: SizeField,
    pub fields: &'static [Field],
}

/// One row of the table of instructions.
#[derive(Debug)]
pub struct Form {
    pub name: &'static str,
    pub bits: u32,
    pub layout: Layout,
    pub unit: Unit,
}

impl SizeField {
    fn mask(self) -> u32 {
        match self {
            SizeField::Fixed(_) => 0,
            SizeField::General => SF,
            SizeField::Lanes | SizeField::Float => 3 << 22,
            SizeField::FloatLanes | SizeField::NarrowFloatLanes => 1 << 22,
            SizeField::Shift => 0x7f << 16,
            SizeField::Lane => 31 << 16,
            SizeField::Structure => 3 << 10,
            SizeField::StructureLane => Q | 0xdc00,
            SizeField::Access | SizeField::VectorPair => 3 << 30,
            SizeField::VectorAccess => 3 << 30 | 1 << 23,
        }
    }
}

impl Field {
    fn mask(self) -> u32 {
        match self {
            R(at) | RorSp(at) => SF | 31 << at as u32,
            V(at) | Pairs(at) => Q | 31 << at as u32,
            W(at) | X(at) | Holder(at) | F(at) | Wide(at) | Lane(at) => 31 << at as u32,
            Converted => 3 << 15 | 31,
            SourceLane => 15 << 11 | 31 << 5,
            Factor => 1 << 11 | 63 << 16,
            List(_) | ListLane => Q | 31,
            LookupTable | Base => 31 << 5,
            Text(_) | LeftCount | RightCount => 0,
            AddImmediate | LogicalImmediate | BitField => 0x1fff << 10,
            Piece => 0x3_ffff << 5,
            Shifted => 3 << 22 | 63 << 10,
            Extended => 0x7ff << 10,
            FirstByte => 15 << 11,
            MovedByte(shift_bits) => 7 << 16 | 31 << 5 | ((1 << shift_bits) - 1) << 13,
            Condition => 15 << 12,
            BranchCondition => 15,
            TestedBit => 31 << 19,
            Label(width, at) => ((1 << width) - 1) << at,
            Address => 1 << 24 | 0x1_ffff << 5,
            PairAddress => 3 << 23 | 0x7f << 15 | 31 << 5,
            SteppedBase => 1 << 23 | 31 << 16 | 31 << 5,
        }
    }
}

impl Form {
    /// The bits that its operands take.
    pub fn free_bits(&self) -> u32 {
        self.layout.fields.iter().fold(self.layout.size.mask(), |mask, field| mask | field.mask())
    }

    pub fn label(&self) -> Option<(u32, u32)> {
        self.layout.fields.iter().find_map(|field| if let Label(width, at) = *field { Some((width, at)) } else { None })
    }

    pub fn has(&self, field: Field) -> bool {
        self.layout.fields.contains(&field)
    }
}

macro_rules! layouts {
    ($($name:ident $size:expr, [$($field:expr),*];)*) => {
        $(pub const $name: Layout = Layout { size: { use SizeField::*; $size }, fields: &[$($field),*] };)*
    };
}

layouts! {
    NOTHING Fixed(Size::D), [];
    BARRIER Fixed(Size::D), [Text("ish")];
    JUMP Fixed(Size::D), [Label(26, 0)];
    JUMP_IF Fixed(Size::D), [BranchCondition, Label(19, 5)];
    JUMP_BY_VALUE General, [R(D), Label(19, 5)];
    JUMP_BY_BIT General, [R(D), TestedBit, Label(14, 5)];
    HERE Fixed(Size::D), [X(D), Text("#0")];

    WITH_NUMBER General, [RorSp(D), RorSp(N), AddImmediate];
    AGAINST_NUMBER General, [RorSp(N), AddImmediate];
    WITH_PATTERN General, [RorSp(D), R(N), LogicalImmediate];
    AGAINST_PATTERN General, [R(N), LogicalImmediate];
    WITH_SHIFTED General, [R(D), R(N), R(M), Shifted];
    OF_SHIFTED General, [R(D), R(M), Shifted];
    AGAINST_SHIFTED General, [R(N), R(M), Shifted];
    WITH_EXTENDED General, [RorSp(D), RorSp(N), Extended];
    COPY General, [R(D), R(M)];
    PIECE General, [R(D), Piece];
    BIT_FIELD General, [R(D), R(N), BitField];
    UNARY General, [R(D), R(N)];
    UNARY_WORD Fixed(Size::S), [W(D), W(N)];
    UNARY_LONG Fixed(Size::D), [X(D), X(N)];
    BINARY General, [R(D), R(N), R(M)];
    BINARY_LONG Fixed(Size::D), [X(D), X(N), X(M)];
    LONG_OF_WORDS Fixed(Size::D), [X(D), W(N), W(M)];
    TERNARY General, [R(D), R(N), R(M), R(A)];
    CHOICE General, [R(D), R(N), R(M), Condition];

    FLOAT_UNARY Float, [F(D), F(N)];
    FLOAT_BINARY Float, [F(D), F(N), F(M)];
    FLOAT_TERNARY Float, [F(D), F(N), F(M), F(A)];
    FLOAT_AGAINST Float, [F(N), F(M)];
    FLOAT_CHOICE Float, [F(D), F(N), F(M), Condition];
    FLOAT_CONVERSION Float, [Converted, F(N)];
    TO_GENERAL Float, [R(D), F(N)];
    FROM_GENERAL Float, [F(D), R(N)];

    BYTES_UNARY Fixed(Size::B), [V(D), V(N)];
    BYTES_BINARY Fixed(Size::B), [V(D), V(N), V(M)];
    EXTRACT Fixed(Size::B), [V(D), V(N), V(M), FirstByte];
    LOOKUP Fixed(Size::B), [V(D), LookupTable, V(M)];
    FILL_BYTES Fixed(Size::B), [V(D), MovedByte(0)];
    FILL_HALVES Fixed(Size::H), [V(D), MovedByte(1)];
    FILL_WORDS Fixed(Size::S), [V(D), MovedByte(2)];
    LANES_UNARY Lanes, [V(D), V(N)];
    LANES_BINARY Lanes, [V(D), V(N), V(M)];
    LANES_AGAINST_ZERO Lanes, [V(D), V(N), Text("#0")];
    ACROSS Lanes, [F(D), V(N)];
    PAIRWISE Lanes, [Pairs(D), V(N)];
    NARROWING Lanes, [V(D), Wide(N)];
    NARROWING_BINARY Lanes, [V(D), Wide(N), Wide(M)];
    WIDENING_BOTH Lanes, [Wide(D), V(N), V(M)];
    WIDENING_SECOND Lanes, [Wide(D), Wide(N), V(M)];
    BY_FACTOR Lanes, [V(D), V(N), Factor];
    WIDENING_BY_FACTOR Lanes, [Wide(D), V(N), Factor];
    SHIFT_LEFT Shift, [V(D), V(N), LeftCount];
    SHIFT_RIGHT Shift, [V(D), V(N), RightCount];
    WIDENING_SHIFT Shift, [Wide(D), V(N), LeftCount];
    NARROWING_SHIFT Shift, [V(D), Wide(N), RightCount];
    FLOATS_UNARY FloatLanes, [V(D), V(N)];
    FLOATS_BINARY FloatLanes, [V(D), V(N), V(M)];
    FLOATS_BY_FACTOR FloatLanes, [V(D), V(N), Factor];
    FLOATS_NARROWING NarrowFloatLanes, [V(D), Wide(N)];
    FLOATS_WIDENING NarrowFloatLanes, [Wide(D), V(N)];
    SPREAD_LANE Lane, [V(D), Field::Lane(N)];
    SPREAD_GENERAL Lane, [V(D), Holder(N)];
    LANE_FROM_GENERAL Lane, [Field::Lane(D), Holder(N)];
    LANE_FROM_LANE Lane, [Field::Lane(D), SourceLane];
    LANE_TO_WORD Lane, [W(D), Field::Lane(N)];
    LANE_TO_LONG Lane, [X(D), Field::Lane(N)];

    ACCESS Access, [Holder(D), Address];
    ACCESS_TO_LONG Access, [X(D), Address];
    HINT Fixed(Size::D), [Text("pldl1keep"), Address];
    VECTOR_ACCESS VectorAccess, [F(D), Address];
    LITERAL Fixed(Size::Q), [F(D), Label(19, 5)];
    PAIR General, [R(D), R(A), PairAddress];
    VECTOR_PAIR VectorPair, [F(D), F(A), PairAddress];
    ORDERED Access, [Holder(D), Base];
    EXCLUSIVE_STORE Access, [W(M), Holder(D), Base];
    ONE_LANE StructureLane, [ListLane, SteppedBase];
    EVERY_LANE Structure, [List(1), SteppedBase];
    PLANES_2 Structure, [List(2), SteppedBase];
    PLANES_3 Structure, [List(3), SteppedBase];
    PLANES_4 Structure, [List(4), SteppedBase];
}
