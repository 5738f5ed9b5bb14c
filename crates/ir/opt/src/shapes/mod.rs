//! How each value differs from one lane to the next, in structured code. Karrenberg and Hack (2012).
//!
//! A shape speaks of the lanes that are on. So a value is still linear inside a loop that lanes leave at different
//! times, and varying once it has left that loop.
//!
//! Code that relies on the shapes decides nothing again. It asks [`Shapes::rule`] for an operation's first lane and
//! for the tests of its guess, and [`Shapes::may_restart`] for where a gang can still be given up.

mod guards;
mod rules;
mod walk;

use lanewise_kir::{Block, Function, InstData, SecondaryMap, Value};

use crate::Structured;
pub use guards::{Limits, Room};
pub use rules::{FirstLane, Rule};
use walk::{Skipped, Walk};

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
    /// The shape of the id that lanes run along.
    pub const CONSECUTIVE: Shape = Shape::Linear { step: 1, guess: false };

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
    /// How many lanes a guard must vouch for.
    pub lanes: u32,
    /// Until its first effect, and outside loops, a gang can be given up and run again by other code. There, a branch
    /// on a guess is uniform, and so is a load from a guessed single address. A loop's guesses often fail in some round,
    /// so there a gang is given up only for a failed check: see [`Shapes::passing_arm`].
    pub restarts: bool,
}

#[derive(Default)]
pub struct Shapes {
    guessing: Option<Guessing>,
    of_value: SecondaryMap<Value, Shape>,
    divergent: SecondaryMap<Block, bool>,
    passing_arms: SecondaryMap<Block, Option<usize>>,
    /// At how many of a block's first positions a gang may be given up. The terminator has the last position.
    restart_positions: SecondaryMap<Block, usize>,
}

impl Shapes {
    /// `varying_params` are the function's parameters that differ between lanes. `source` gives the exact shape of each
    /// instruction that does not follow from its arguments, such as a work-item's id. Without an answer, atomics,
    /// calls and private loads are varying, and the rest uniform if their arguments are.
    pub fn new(
        code: &Structured,
        varying_params: &[Value],
        guessing: Option<Guessing>,
        source: impl Fn(&InstData) -> Option<Shape>,
    ) -> Shapes {
        let mut shapes = Shapes::of_inputs(&code.func, guessing);
        for &param in varying_params {
            shapes.of_value[param] = Shape::Varying;
        }
        Walk::complete(shapes, code, &source, Skipped::Suits)
    }

    /// For values that outlive one run of the lanes: a value that some lanes skipped counts as varying.
    pub fn of_every_lane(
        code: &Structured,
        guessing: Option<Guessing>,
        source: impl Fn(&InstData) -> Option<Shape>,
    ) -> Shapes {
        Walk::complete(Shapes::of_inputs(&code.func, guessing), code, &source, Skipped::Varies)
    }

    /// Knows only that constants and parameters are uniform.
    fn of_inputs(func: &Function, guessing: Option<Guessing>) -> Shapes {
        let mut shapes = Shapes { guessing, ..Shapes::default() };
        let constants = func.values().filter(|&value| func.as_const(value).is_some());
        for value in constants.chain(func.params().iter().copied()) {
            shapes.of_value[value] = Shape::UNIFORM;
        }
        shapes
    }

    pub fn of(&self, value: Value) -> Shape {
        self.of_value[value]
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.of(value).is_uniform()
    }

    /// Why the result of an operation is linear. `None` if it is varying, or if nothing may be guessed.
    pub fn rule(&self, func: &Function, data: &InstData) -> Option<Rule> {
        Rule::find(func, data, self, self.guessing?.lanes)
    }

    /// Whether lanes may part at the branch that ends `block`.
    pub fn is_divergent(&self, block: Block) -> bool {
        self.divergent[block]
    }

    /// If `block` ends in a check, the arm that all lanes take. The gang must be given up if any lane would not.
    pub fn passing_arm(&self, block: Block) -> Option<usize> {
        self.passing_arms[block]
    }

    /// Whether a gang whose guess fails may be given up just before the instruction at `position` in `block`. The
    /// terminator comes after the last instruction.
    pub fn may_restart(&self, block: Block, position: usize) -> bool {
        position < self.restart_positions[block]
    }
}
