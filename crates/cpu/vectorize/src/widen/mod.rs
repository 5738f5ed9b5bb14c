//! Emits one gang's run of a piece. Needs structured code and its shapes; leaves a plain graph of wide `kir`.
//!
//! A gang is one or more chunks of the target's lane count, and a varying value is one vector for each chunk. Code
//! that touches one address for all lanes runs only when some lane is on.

mod ahead;
mod atomics;
mod branches;
mod bytes;
mod calls;
mod channels;
mod checks;
mod collective;
mod control;
mod gather;
mod guards;
mod interleave;
mod loops;
mod memory;
mod order;
mod packed;
mod per_lane;
mod stairs;
mod transpose;

use lanewise_kir::{
    Block, Builder, Flags, Function, InstData, Op, Query, SecondaryMap, Terminator, Type, Value, Values,
};
use lanewise_opt::{Shape, Shapes, Structured, blocks_of, last_block, use_counts};
use smallvec::smallvec;

pub use bytes::can_load_packed;
pub use packed::{Packing, copies_pixel, is_packable, wanted_packed};
pub use per_lane::{access, needs_no_lock};
pub use transpose::transposes;

use crate::fast::MAX_SPAN;
use crate::induction::Inductions;
use crate::ranges::Ranges;
use crate::{Remark, Target};

/// The ids of a gang's first work-item.
pub struct Ids {
    /// As `i64`.
    pub answers: Vec<((Query, u8), Value)>,
    pub gang: Value,
}

impl Ids {
    pub fn global_x(&self) -> Value {
        self.answers.iter().find(|answer| answer.0 == (Query::GlobalId, 0)).expect("every id has its answer").1
    }

    /// The first work-item's value, if the instruction asks for an id or a size.
    pub fn answer(&self, b: &mut Builder, source: &Function, data: &InstData) -> Option<Value> {
        self.answer_to(b, data.op, source.ty(data.results().next()?))
    }

    pub fn answer_to(&self, b: &mut Builder, question: Op, ty: Type) -> Option<Value> {
        match question {
            Op::Query(query, d) => {
                let answer = self.answers.iter().find(|answer| answer.0 == (query, d))?;
                Some(b.cast(Op::Trunc, answer.1, ty))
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
    pub packing: Packing,
    pub span: Option<SpanStart<'a>>,
}

/// The gangs of a span follow one another, so what is linear in the ids is computed once, and then only advanced.
#[derive(Clone, Copy)]
pub struct SpanStart<'a> {
    /// Those of the span's first work-item.
    pub ids: &'a Ids,
    /// It runs once, before the gangs.
    pub block: Block,
    /// An `i64`: how many work-items of the span come before the gang.
    pub offset: Value,
}

pub struct Widened {
    /// The first work-item's.
    pub results: Values,
    pub restarts: bool,
    pub remarks: Vec<Remark>,
}

/// A value of the piece. One that is exactly linear has only `first`; a guess has all three; the rest only `chunks`,
/// or else `packed`.
#[derive(Clone, Default)]
struct Wide {
    /// What lane 0 holds, or would hold if it were on.
    first: Option<Value>,
    /// Conditions under which the guess is right.
    guards: Values,
    chunks: Values,
    packed: Values,
    /// In place of `first`: what the span's first work-item holds.
    at_span_start: Option<Value>,
}

impl Wide {
    fn linear(first: Value) -> Wide {
        Wide { first: Some(first), ..Wide::default() }
    }

    fn varying(chunks: Values) -> Wide {
        Wide { chunks, ..Wide::default() }
    }

    fn packed(packed: Values) -> Wide {
        Wide { packed, ..Wide::default() }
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
    /// Only a form that packs has them.
    ranges: Option<Ranges>,
    wanted_packed: SecondaryMap<Value, bool>,
    phases: order::Phases,
    /// Only the fast form has them.
    inductions: Option<Inductions>,
    /// The header of the innermost loop around the block at hand.
    header: Option<Block>,
}

pub fn widen(b: &mut Builder, code: &Structured, shapes: &Shapes, gang: Gang, args: &[Value]) -> Widened {
    let source = &code.func;
    let is_fast_form = gang.restart.is_some();
    let values = SecondaryMap::new();
    let order = blocks_of(&code.body);
    let use_counts = use_counts(source, &order);
    let is_narrow =
        |data: &InstData| data.args.iter().copied().chain(data.results()).any(|x| is_packable(source.ty(x)));
    let packs = gang.packing != Packing::Never && source.insts_in(&order).any(is_narrow);
    let ranges = packs.then(|| Ranges::new(code));
    let wanted_packed = if packs { wanted_packed(source, &order, gang.target.family) } else { SecondaryMap::new() };
    let first_block = b.block;
    let blocks_before = b.func.blocks.len();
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
        ranges,
        wanted_packed,
        phases: SecondaryMap::new(),
        inductions: (is_fast_form && order.len() > 1).then(|| Inductions::new(code)),
        header: None,
    };
    for (&param, &arg) in source.params().iter().zip(args) {
        widener.values[param] = Wide { at_span_start: Some(arg), ..Wide::default() };
    }
    widener.sequence(&code.body);
    let Terminator::Return(returned) = &source.blocks[last_block(&code.body)].terminator else {
        unreachable!("structured code ends in its return")
    };
    let results = returned.iter().map(|&value| widener.first_lane(value)).collect();
    if packs || source.insts_in(&order).any(|data| data.op == Op::StoreLanes) {
        for block in widener.b.func.blocks.keys().skip(blocks_before).chain([first_block]) {
            order::by_chunks_if_better(widener.b.func, block, &widener.phases, widener.gang.target.registers);
        }
    }
    Widened { results, restarts: widener.restarts, remarks: widener.remarks }
}

impl Widener<'_, '_> {
    fn lanes(&self) -> u8 {
        self.gang.target.lanes
    }

    fn chunk_count(&self) -> usize {
        self.gang.mask.len()
    }

    /// A value with a lane for each of its channels has as many times the chunks.
    fn chunks_of_type(&self, ty: Type) -> usize {
        self.chunk_count() * usize::from(ty.lanes)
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
        let Some(start) = self.values[value].at_span_start else {
            let known = self.values[value].first.or_else(|| self.b.func.import_constant(self.source, value));
            return known.expect("the value is linear");
        };
        let step = self.shapes.of(value).step().filter(|&step| step != 0);
        let Some((span, step)) = self.gang.span.zip(step) else { return start };
        let ty = self.b.ty(start);
        let offset = self.b.cast(Op::Trunc, span.offset, ty.as_int());
        let distance = self.b.mul_const(offset, step as u64);
        self.b.op(if ty.is_ptr() { Op::PtrAdd } else { Op::Add }, &[start, distance])
    }

    fn first_lane(&mut self, value: Value) -> Value {
        if matches!(self.shapes.of(value), Shape::Any | Shape::Linear { guess: false, .. }) {
            return self.first(value);
        }
        let chunk = self.chunks(value)[0];
        self.extract_first(chunk)
    }

    fn chunks(&mut self, value: Value) -> Values {
        let Wide { chunks, packed, .. } = &self.values[value];
        let source_ty = self.source.ty(value);
        if !chunks.is_empty() {
            return chunks.clone();
        }
        if !packed.is_empty() {
            return self.unpack(packed.clone(), source_ty);
        }
        let ty = self.wide_type(value);
        let count = self.chunks_of_type(source_ty);
        if let Some(bits) = self.source.as_const(value) {
            return smallvec![self.b.constant(ty, bits); count];
        }
        if self.source.is_undef(value) {
            return smallvec![self.b.func.undef(ty); count];
        }
        let first = self.first(value);
        let lanes = u64::from(self.lanes());
        let all = self.b.splat(first, ty.lanes);
        let step = self.shapes.of(value).step().expect("a varying value has chunks") as u64;
        let chunk = |index: u64| {
            let distances = self.b.lanes(ty.as_int(), |lane| (index * lanes + lane).wrapping_mul(step));
            self.b.op(if ty.is_ptr() { Op::PtrAdd } else { Op::Add }, &[all, distances])
        };
        if step == 0 { smallvec![all; count] } else { (0..count as u64).map(chunk).collect() }
    }

    /// A value from its chunks or its packed vectors.
    fn holding(&self, vectors: Values) -> Wide {
        let is_packed = vectors.first().is_some_and(|&vector| self.b.ty(vector).lanes > self.lanes());
        if is_packed { Wide::packed(vectors) } else { Wide::varying(vectors) }
    }

    /// Applies `op` to the chunks of its operands, chunk by chunk.
    fn lanewise(&mut self, op: Op, flags: Flags, operands: &[&Values], ty: Type) -> Values {
        let chunk =
            |index| self.b.pure(op, flags, &operands.iter().map(|chunks| chunks[index]).collect::<Values>(), ty);
        (0..operands[0].len()).map(chunk).collect()
    }

    /// Chooses between the vectors that hold two values of the source's type `ty`. The condition is one for each lane.
    fn select(&mut self, condition: &Values, ty: Type, if_true: &Values, if_false: &Values) -> Values {
        let condition = self.spread(condition, ty);
        if self.travels_packed(ty) {
            let masks = self.mask_of_chunks(&condition, ty.bits());
            return self.blend_packed(&masks, if_true, if_false);
        }
        self.lanewise(Op::Select, Flags::NONE, &[&condition, if_true, if_false], self.b.ty(if_true[0]))
    }

    fn block(&mut self, block: Block) {
        for (position, data) in self.source.insts_in(&[block]).enumerate() {
            self.b.span = data.span;
            self.may_restart = self.shapes.may_restart(block, position);
            if let (Op::Load(_) | Op::Store(_) | Op::LoadLanes | Op::StoreLanes, Some(header)) = (data.op, self.header)
            {
                self.fetch_ahead(data, header);
            }
            match data.op {
                Op::Load(_) => self.load(data),
                Op::Store(_) => self.store(data),
                Op::LoadLanes => self.load_channels(data),
                Op::StoreLanes => self.store_channels(data),
                Op::Atomic(op, ..) => self.atomic(data, op),
                Op::Fence(..) => _ = self.b.inst(data.op, data.flags, &[], &[]),
                Op::Collective(kind, width) => self.collective(data, kind, width),
                Op::Call(_) => self.call(data),
                Op::Prefetch => {}
                _ => self.values[data.result()] = self.pure(data),
            }
            data.results().for_each(|result| self.note_phases(result));
        }
        self.may_restart = self.shapes.may_restart(block, self.source.blocks[block].insts.len());
    }

    fn note_phases(&mut self, value: Value) {
        for vectors in [&self.values[value].chunks, &self.values[value].packed] {
            for (index, &vector) in vectors.iter().enumerate() {
                self.phases[vector].get_or_insert((256 * index / vectors.len()) as u8);
            }
        }
    }

    fn pure(&mut self, data: &InstData) -> Wide {
        let shape = self.shapes.of(data.result());
        let ty = self.source.ty(data.result());
        if let Some(start) = self.at_span_start(data) {
            return Wide { at_span_start: Some(start), ..Wide::default() };
        }
        if let Some(id) = self.gang.ids.answer(self.b, self.source, data) {
            return Wide::linear(id);
        }
        if let Some(wide) = (shape == Shape::Varying).then(|| self.special_operation(data)).flatten() {
            return wide;
        }
        let mut wide = if shape == Shape::Varying { Wide::default() } else { self.linear(data) };
        if shape == Shape::Varying || shape.is_guess() {
            let operands: Vec<Values> = data.args.iter().map(|&arg| self.chunks(arg)).collect();
            let operands: Vec<&Values> = operands.iter().collect();
            wide.chunks = self.lanewise(data.op, self.proved_flags(data), &operands, ty.with_lanes(self.lanes()));
        }
        wide
    }

    fn special_operation(&mut self, data: &InstData) -> Option<Wide> {
        if data.op == Op::UAvg {
            return Some(self.average(data));
        }
        self.packed_operation(data).or_else(|| self.channel_operation(data))
    }

    /// Computes a result before the span, if it is exactly linear all along the span.
    fn at_span_start(&mut self, data: &InstData) -> Option<Value> {
        let span = self.gang.span?;
        let Shape::Linear { step, guess: false } = self.shapes.of(data.result()) else { return None };
        let may_wrap = data.flags.has(Flags::INDEX) && step.unsigned_abs() >= (1 << 29) / MAX_SPAN;
        if may_wrap || matches!(data.op, Op::LaneId | Op::GangId) || data.op.concerns_subgroups() {
            return None;
        }
        let at_start =
            |&arg: &Value| self.values[arg].at_span_start.or_else(|| self.b.func.import_constant(self.source, arg));
        let args: Values = data.args.iter().map(at_start).collect::<Option<_>>()?;
        let gang_block = std::mem::replace(&mut self.b.block, span.block);
        let start = span.ids.answer(self.b, self.source, data).unwrap_or_else(|| {
            let rule = self.shapes.rule(self.source, data).expect("an operation with no rule is varying");
            rule.first_lane(self.b, &args).value
        });
        self.b.block = gang_block;
        Some(start)
    }
}
