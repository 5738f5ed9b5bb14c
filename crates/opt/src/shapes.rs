//! How each value differs from one lane to the next, in structured code. Karrenberg and Hack (2012).
//!
//! A shape speaks of the lanes that are on. So a value is still linear inside a loop that lanes leave at different
//! times, and varying once it has left that loop.

use lanewise_kir::{Block, Flags, Function, InstData, KnownBits, Op, SecondaryMap, Space, Terminator, Value};

use crate::{Node, Structured, blocks_of, first_block, last_block};

/// In instructions.
const MAX_FAILURE_LENGTH: usize = 12;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    /// `undef`: whatever suits.
    #[default]
    Any,
    /// Each lane holds the one before it plus `step`, modulo the type's width. A guess holds in most gangs, as with an
    /// index that is clamped only at the edges, and must be tested where it is relied on.
    Linear {
        step: i64,
        guess: bool,
    },
    Varying,
}

impl Shape {
    pub const UNIFORM: Shape = Shape::Linear { step: 0, guess: false };

    pub fn is_uniform(self) -> bool {
        self == Shape::UNIFORM || self == Shape::Any
    }

    pub fn step(self) -> Option<i64> {
        match self {
            Shape::Any => Some(0),
            Shape::Linear { step, .. } => Some(step),
            Shape::Varying => None,
        }
    }

    pub fn is_guess(self) -> bool {
        matches!(self, Shape::Linear { guess: true, .. })
    }

    fn join(self, other: Shape) -> Shape {
        match (self, other) {
            (Shape::Any, only) | (only, Shape::Any) => only,
            (Shape::Linear { step, guess }, _) if other.step() == Some(step) => {
                Shape::Linear { step, guess: guess || other.is_guess() }
            }
            _ => Shape::Varying,
        }
    }
}

/// What the user of the shapes will test at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guessing {
    pub lanes: u32,
    /// Until its first effect, and outside loops, a gang can be given up and run again by other code. There, a branch
    /// on a guess is uniform, and so is a load from a guessed single address. A loop's guesses often fail in some round,
    /// so there a gang is given up only for a failed check: see [`Shapes::passing_arm`].
    pub restarts: bool,
}

pub struct Shapes {
    of_value: SecondaryMap<Value, Shape>,
    divergent: SecondaryMap<Block, bool>,
    passing_arms: SecondaryMap<Block, Option<usize>>,
}

impl Shapes {
    /// `varying_params` are the function's parameters that differ between lanes. `source` gives the shape of each
    /// instruction that does not follow from its arguments, such as a work-item's id. Without an answer, atomics,
    /// calls and private loads are varying, and the rest uniform if their arguments are.
    pub fn new(
        code: &Structured,
        varying_params: &[Value],
        guessing: Option<Guessing>,
        source: impl Fn(&InstData) -> Option<Shape>,
    ) -> Shapes {
        Shapes::find(code, varying_params, guessing, &source, true)
    }

    /// For values that outlive one run of the lanes: a value that some lanes skipped counts as varying.
    pub fn of_every_lane(
        code: &Structured,
        guessing: Option<Guessing>,
        source: impl Fn(&InstData) -> Option<Shape>,
    ) -> Shapes {
        Shapes::find(code, &[], guessing, &source, false)
    }

    fn find(
        code: &Structured,
        varying_params: &[Value],
        guessing: Option<Guessing>,
        source: &dyn Fn(&InstData) -> Option<Shape>,
        undef_suits: bool,
    ) -> Shapes {
        let (of_value, divergent, passing_arms) = Default::default();
        let mut shapes = Shapes { of_value, divergent, passing_arms };
        let func = &code.func;
        let constants = func.values().filter(|&value| func.as_const(value).is_some());
        constants.chain(func.params().iter().copied()).for_each(|value| shapes.of_value[value] = Shape::UNIFORM);
        varying_params.iter().for_each(|&param| shapes.of_value[param] = Shape::Varying);
        let mut walk =
            Walk { func, shapes, guessing, source, undef_suits, may_restart: false, loops: 0, changed: true };
        while std::mem::take(&mut walk.changed) {
            walk.may_restart = guessing.is_some_and(|guessing| guessing.restarts);
            walk.sequence(&code.body);
        }
        walk.shapes
    }

    pub fn of(&self, value: Value) -> Shape {
        self.of_value[value]
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.of(value).is_uniform()
    }

    /// Whether lanes may part at the branch that ends `block`.
    pub fn is_divergent(&self, block: Block) -> bool {
        self.divergent[block]
    }

    /// If `block` ends in a check, the arm that all lanes take. The gang must be given up if any lane would not.
    pub fn passing_arm(&self, block: Block) -> Option<usize> {
        self.passing_arms[block]
    }
}

struct Walk<'a> {
    func: &'a Function,
    shapes: Shapes,
    guessing: Option<Guessing>,
    source: &'a dyn Fn(&InstData) -> Option<Shape>,
    undef_suits: bool,
    may_restart: bool,
    loops: u32,
    changed: bool,
}

impl Walk<'_> {
    fn widen(&mut self, value: Value, shape: Shape) -> bool {
        let old = self.shapes.of(value);
        self.shapes.of_value[value] = old.join(shape);
        self.shapes.of(value) != old
    }

    /// Joins the arguments on one of `from`'s edges into its target's parameters.
    fn flow(&mut self, from: Block, edge: usize) -> bool {
        let edge = &self.func.blocks[from].terminator.edges()[edge];
        let pairs = self.func.blocks[edge.block].params.iter().zip(&edge.args);
        pairs.fold(false, |changed, (&param, &arg)| self.widen(param, self.shapes.of(arg)) | changed)
    }

    fn agrees(&self, value: Value) -> bool {
        let shape = self.shapes.of(value);
        shape.is_uniform() || (self.may_restart && self.loops == 0 && shape.step() == Some(0))
    }

    /// A failed check is a cold arm that at most notes some integers. An empty one is as cheap under a mask, and may be
    /// common if it depends on data.
    fn passing_arm(&self, before: Block, arms: &[Vec<Node>; 2]) -> Option<usize> {
        let func = self.func;
        let is_varying = func.blocks[before].terminator.operands().iter().any(|&x| self.shapes.of(x) == Shape::Varying);
        let is_plain = |data: &InstData| data.op.is_pure() && !func.ty(data.result()).is_float();
        let is_failure = |arm: &Vec<Node>| {
            let [Node::Block(block)] = arm[..] else { return false };
            let length = func.blocks[block].insts.len();
            let is_short = (usize::from(is_varying)..=MAX_FAILURE_LENGTH).contains(&length);
            func.blocks[block].cold && is_short && func.insts_in(&[block]).all(is_plain)
        };
        arms.iter().position(is_failure).filter(|_| self.may_restart).map(|failure| 1 - failure)
    }

    fn sequence(&mut self, nodes: &[Node]) {
        let func = self.func;
        for (index, node) in nodes.iter().enumerate() {
            let after = || &func.blocks[first_block(&nodes[index + 1..])].params;
            match node {
                Node::Block(block) => self.block(*block),
                Node::If(arms) => {
                    let before = last_block(&nodes[..index]);
                    self.shapes.passing_arms[before] = self.passing_arm(before, arms);
                    if let Some(side) = self.shapes.passing_arms[before] {
                        self.sequence(&arms[side]);
                        self.flow(last_block(&arms[side]), 0);
                        continue;
                    }
                    arms.iter().for_each(|arm| self.sequence(arm));
                    let ends = arms.each_ref().map(|arm| last_block(arm));
                    ends.into_iter().for_each(|end| _ = self.flow(end, 0));
                    if self.shapes.divergent[before] {
                        let [first, second] = ends.map(|end| &func.blocks[end].terminator.edges()[0].args);
                        for (&param, (&x, &y)) in after().iter().zip(first.iter().zip(second)) {
                            if x != y && !(self.undef_suits && (func.is_undef(x) || func.is_undef(y))) {
                                self.widen(param, Shape::Varying);
                            }
                        }
                    }
                }
                Node::Loop(body) => {
                    let latch = last_block(body);
                    self.may_restart = self.may_restart && !func.insts_in(&blocks_of(body)).any(InstData::must_run);
                    self.flow(last_block(&nodes[..index]), 0);
                    self.loops += 1;
                    self.sequence(body);
                    self.loops -= 1;
                    self.changed |= self.flow(latch, 0);
                    self.flow(latch, 1);
                    if self.shapes.divergent[latch] {
                        after().iter().for_each(|&param| _ = self.widen(param, Shape::Varying));
                    }
                }
            }
        }
    }

    fn block(&mut self, block: Block) {
        for data in self.func.insts_in(&[block]) {
            let shape = (self.source)(data).unwrap_or_else(|| self.transfer(data));
            data.results().for_each(|result| _ = self.widen(result, shape));
            self.may_restart &= !data.must_run();
        }
        if let Terminator::Branch(condition, _) = self.func.blocks[block].terminator {
            self.shapes.divergent[block] |= !self.agrees(condition);
        }
    }

    fn transfer(&self, data: &InstData) -> Shape {
        let shared = |pointer| !matches!(self.func.ty(pointer).space(), Some(Space::Private | Space::Generic));
        let is_uniform = match data.op {
            Op::Atomic(..) | Op::Call(_) => false,
            // The vectoriser has given each lane's private memory its own address.
            Op::Load(_) => self.agrees(data.args[0]) && (self.guessing.is_some() || shared(data.args[0])),
            _ => data.args.iter().all(|&arg| self.shapes.is_uniform(arg)),
        };
        if is_uniform { Shape::UNIFORM } else { self.linear(data).unwrap_or(Shape::Varying) }
    }

    fn linear(&self, data: &InstData) -> Option<Shape> {
        let lanes = i64::from(self.guessing.filter(|_| data.op.is_pure())?.lanes);
        let (func, args) = (self.func, &data.args);
        let steps: smallvec::SmallVec<[i64; 3]> =
            args.iter().map(|&x| self.shapes.of(x).step()).collect::<Option<_>>()?;
        let (ty, from) = (func.ty(data.result()), func.ty(args[0]));
        let constant = || func.as_signed(args[1]);
        // Small enough that a whole gang spans a small part of the type.
        let is_small = |step: i64| step.unsigned_abs() < (1 << from.bits().min(31) >> 2) / lanes as u64;
        // Long enough that most gangs stay within one period.
        let is_long = |period: u64, step: i64| step > 0 && is_small(step) && period / 2 >= (lanes * step) as u64;
        let is_one_less = |&value: &Value| {
            self.shapes.is_uniform(value)
                && func.made_with_const(value, Op::Add).is_some_and(|(_, added)| added == ty.mask())
        };
        let (step, guess) = match (data.op, &steps[..]) {
            _ if steps.iter().all(|&step| step == 0) => (0, false),
            (Op::Add | Op::PtrAdd, &[a, b]) => (a.wrapping_add(b), false),
            (Op::Sub, &[a, b]) => (a.wrapping_sub(b), false),
            (Op::Mul, &[a, 0]) => (a.wrapping_mul(constant()?), false),
            (Op::Shl, &[a, 0]) => (a.checked_shl(constant()?.try_into().ok()?)?, false),
            (Op::Xor, &[a, 0]) if constant() == Some(-1) => (a.wrapping_neg(), false),
            (Op::Or, &[a, 0]) if KnownBits::of(func, args[0]).max(ty) & func.as_const(args[1])? == 0 => (a, false),
            (Op::Trunc | Op::Bitcast | Op::SpaceCast, &[a]) if !ty.is_float() && !ty.is_bool() => (a, false),
            (Op::Sext, &[a]) if data.flags.has(Flags::INDEX) && is_small(a) => (a, false),
            (Op::Sext | Op::Zext, &[a]) if is_small(a) => (a, true),
            (Op::Select, &[0, a, b]) if a == b => (a, false),
            (Op::Icmp(_), &[a, 0] | &[0, a]) if is_small(a) && from.is_int() => (0, true),
            (Op::SMin | Op::SMax | Op::UMin | Op::UMax, &[a, 0] | &[0, a]) if is_small(a) => (a, true),
            (Op::UDiv | Op::SDiv | Op::URem | Op::SRem, &[a, 0]) => {
                let period = constant().map_or(Some(u64::MAX), |divisor| u64::try_from(divisor).ok())?;
                is_long(period, a).then_some((if matches!(data.op, Op::UDiv | Op::SDiv) { 0 } else { a }, true))?
            }
            (Op::LShr | Op::AShr, &[a, 0]) if is_long(1u64.checked_shl(constant()?.try_into().ok()?)?, a) => (0, true),
            // A remainder by a power of two, and a partner in a butterfly. Both are linear if the other value is large.
            (Op::And, &[a, 0] | &[0, a]) if is_long(u64::MAX, a) && args.iter().any(is_one_less) => (a, true),
            (Op::Xor, &[a, 0] | &[0, a]) if is_long(u64::MAX, a) && !func.is_literal(args[1]) => (a, true),
            (Op::And, &[a, 0]) if is_long(1u64.checked_shl(constant()?.trailing_ones())?, a) => (a, true),
            _ => return None,
        };
        let guess = guess || args.iter().any(|&arg| self.shapes.of(arg).is_guess());
        Some(Shape::Linear { step: ty.signed(step as u64), guess })
    }
}
