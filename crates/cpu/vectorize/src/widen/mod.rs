//! Emits one gang's run of a piece. Needs structured code and its shapes; leaves a plain graph of wide `kir`.
//!
//! A gang is one or more chunks of the target's lane count, and a varying value is one vector for each chunk. Code
//! that touches one address for all lanes runs only when some lane is on.

mod atomics;
mod branches;
mod checks;
mod collective;
mod control;
mod guards;
mod interleave;
mod loops;
mod memory;
mod per_lane;
mod transpose;

use lanewise_kir::{
    Block, Builder, Flags, Function, InstData, Op, Query, SecondaryMap, Terminator, Type, Value, Values,
};
use lanewise_opt::{Shape, Shapes, Structured, blocks_of, last_block, use_counts};
use smallvec::smallvec;

pub use per_lane::{access, needs_no_lock};
pub use transpose::transposes;

use crate::{Remark, Target};

/// The ids of a gang's first work-item.
pub struct Ids {
    /// As `i64`.
    pub answers: Vec<((Query, u8), Value)>,
    pub gang: Value,
}

impl Ids {
    /// The first work-item's value, if the instruction asks for an id or a size.
    pub fn answer(&self, b: &mut Builder, source: &Function, data: &InstData) -> Option<Value> {
        match data.op {
            Op::Query(query, d) => {
                let answer = self.answers.iter().find(|answer| answer.0 == (query, d))?;
                Some(b.cast(Op::Trunc, answer.1, source.ty(data.result())))
            }
            Op::GangId => Some(self.gang),
            Op::LaneId => Some(b.i32(0)),
            _ => None,
        }
    }
}

pub struct Gang<'a> {
    pub target: Target,
    pub ids: &'a Ids,
    /// One for each chunk. The first lane is on.
    pub mask: Values,
    /// Where to go when a guess or a check fails, at the places where the shapes allow that.
    pub restart: Option<Block>,
}

pub struct Widened {
    /// The first work-item's.
    pub results: Values,
    pub restarts: bool,
    pub remarks: Vec<Remark>,
}

/// A value of the piece. One that is exactly linear has only `first`; a guess has all three; the rest only `chunks`.
#[derive(Clone, Default)]
struct Wide {
    /// What lane 0 holds, or would hold if it were on.
    first: Option<Value>,
    /// Conditions under which the guess is right.
    guards: Values,
    chunks: Values,
}

impl Wide {
    fn linear(first: Value) -> Wide {
        Wide { first: Some(first), ..Wide::default() }
    }

    fn varying(chunks: Values) -> Wide {
        Wide { chunks, ..Wide::default() }
    }
}

struct Widener<'a, 'f> {
    b: &'a mut Builder<'f>,
    source: &'a Function,
    shapes: &'a Shapes,
    use_counts: SecondaryMap<Value, u32>,
    values: SecondaryMap<Value, Wide>,
    gang: Gang<'a>,
    /// Unrolled code is worth its size.
    is_fast_form: bool,
    /// What the shapes say of the instruction or terminator at hand.
    may_restart: bool,
    restarts: bool,
    remarks: Vec<Remark>,
}

pub fn widen(b: &mut Builder, code: &Structured, shapes: &Shapes, gang: Gang, args: &[Value]) -> Widened {
    let source = &code.func;
    let is_fast_form = gang.restart.is_some();
    let values = SecondaryMap::new();
    let use_counts = use_counts(source, &blocks_of(&code.body));
    let mut widener = Widener {
        b,
        source,
        shapes,
        use_counts,
        values,
        gang,
        is_fast_form,
        may_restart: false,
        restarts: false,
        remarks: Vec::new(),
    };
    source.params().iter().zip(args).for_each(|(&param, &arg)| widener.values[param] = Wide::linear(arg));
    widener.sequence(&code.body);
    let Terminator::Return(returned) = &source.blocks[last_block(&code.body)].terminator else {
        unreachable!("structured code ends in its return")
    };
    let results = returned.iter().map(|&value| widener.first_lane(value)).collect();
    Widened { results, restarts: widener.restarts, remarks: widener.remarks }
}

impl Widener<'_, '_> {
    fn lanes(&self) -> u8 {
        self.gang.target.lanes
    }

    fn chunk_count(&self) -> usize {
        self.gang.mask.len()
    }

    fn width(&self) -> i64 {
        self.chunk_count() as i64 * i64::from(self.lanes())
    }

    fn wide_type(&self, value: Value) -> Type {
        self.source.ty(value).with_lanes(self.lanes())
    }

    fn remark(&mut self, data: &InstData, text: &'static str) {
        let remark = Remark { span: data.span, text };
        if !self.remarks.contains(&remark) {
            self.remarks.push(remark);
        }
    }

    /// Of a value that is not varying.
    fn first(&mut self, value: Value) -> Value {
        let known = self.values[value].first.or_else(|| self.b.func.import_constant(self.source, value));
        known.expect("the value is linear")
    }

    fn first_lane(&mut self, value: Value) -> Value {
        if self.values[value].chunks.is_empty() {
            return self.first(value);
        }
        self.extract_first(self.values[value].chunks[0])
    }

    fn chunks(&mut self, value: Value) -> Values {
        if !self.values[value].chunks.is_empty() {
            return self.values[value].chunks.clone();
        }
        let first = self.first(value);
        let ty = self.wide_type(value);
        let lanes = u64::from(self.lanes());
        let all = self.b.splat(first, ty.lanes);
        let step = self.shapes.of(value).step().expect("a varying value has chunks") as u64;
        let chunk = |index: u64| {
            let distances = self.b.lanes(ty.as_int(), |lane| (index * lanes + lane).wrapping_mul(step));
            self.b.op(if ty.is_ptr() { Op::PtrAdd } else { Op::Add }, &[all, distances])
        };
        let count = self.gang.mask.len();
        if step == 0 { smallvec![all; count] } else { (0..count as u64).map(chunk).collect() }
    }

    /// Applies `op` to the chunks of its operands, chunk by chunk.
    fn lanewise(&mut self, op: Op, flags: Flags, operands: &[&Values], ty: Type) -> Values {
        let chunk =
            |index| self.b.pure(op, flags, &operands.iter().map(|chunks| chunks[index]).collect::<Values>(), ty);
        (0..operands[0].len()).map(chunk).collect()
    }

    fn select(&mut self, condition: &Values, if_true: &Values, if_false: &Values) -> Values {
        self.lanewise(Op::Select, Flags::NONE, &[condition, if_true, if_false], self.b.ty(if_true[0]))
    }

    fn block(&mut self, block: Block) {
        for (position, data) in self.source.insts_in(&[block]).enumerate() {
            self.b.span = data.span;
            self.may_restart = self.shapes.may_restart(block, position);
            match data.op {
                Op::Load(_) => self.load(data),
                Op::Store(_) => self.store(data),
                Op::Atomic(op, ..) => self.atomic(data, op),
                Op::Fence(..) => _ = self.b.inst(data.op, data.flags, &[], &[]),
                Op::Collective(kind, width) => self.collective(data, kind, width),
                Op::Prefetch => {}
                _ => self.values[data.result()] = self.pure(data),
            }
        }
        self.may_restart = self.shapes.may_restart(block, self.source.blocks[block].insts.len());
    }

    fn pure(&mut self, data: &InstData) -> Wide {
        let shape = self.shapes.of(data.result());
        let ty = self.source.ty(data.result());
        if let Some(id) = self.gang.ids.answer(self.b, self.source, data) {
            return Wide::linear(id);
        }
        let mut wide = if shape == Shape::Varying { Wide::default() } else { self.linear(data) };
        if shape == Shape::Varying || shape.is_guess() {
            let operands: Vec<Values> = data.args.iter().map(|&arg| self.chunks(arg)).collect();
            wide.chunks =
                self.lanewise(data.op, data.flags, &operands.iter().collect::<Vec<_>>(), ty.with_lanes(self.lanes()));
        }
        wide
    }
}
