//! Runs the rounds of a work-item's own loop as a row.

use lanewise_kir::{Align, Builder, Flags, IntCond, Op, Space, Type, Value, Values};
use lanewise_opt::Copier;

use super::row::MAX_CHUNKS;
use super::{Loops, Row};
use crate::own_loops::{Carried, Input, OwnLoop, Reduction, after_rounds};
use crate::place::Layout;
use crate::widen::Ids;

impl Loops<'_> {
    /// `firsts` are what the loop starts with. Gives what its last round starts with, or `firsts` if it is short.
    pub(super) fn own_loop(
        &mut self,
        b: &mut Builder,
        own: &OwnLoop,
        copier: &Copier,
        ids: &Ids,
        firsts: &[Value],
    ) -> Values {
        let [first, limit] = [own.counter.induction.first, own.counter.limit].map(|value| copier.value(b.func, value));
        let rounds = own.rounds_before_last(b, copier.source, first, limit);
        let has_reduction = own.carried.iter().any(|carried| matches!(carried, Carried::Reduction(_)));
        let least = u64::from(self.target.lanes) * if has_reduction { 3 } else { 1 };
        let is_long = b.icmp_const(IntCond::Uge, rounds, least);
        b.if_then(is_long, firsts, |b| {
            let own_arg = |(carried, &first): (&Carried, &Value)| match carried {
                Carried::Induction(_) => first,
                Carried::Reduction(reduction) => self.start_lanes(b, *reduction, first),
            };
            let mut args: Values = own.carried.iter().zip(firsts).map(own_arg).collect();
            args.extend(own.inputs.iter().map(|input| match *input {
                Input::Value(value) => copier.value(b.func, value),
                Input::Id(op, ty) => ids.answer_to(b, op, ty).expect("every id has its answer"),
            }));
            self.rounds_as_row(b, own, &args, rounds);
            let last = |((carried, &first), &arg): ((&Carried, &Value), &Value)| match carried {
                Carried::Induction(induction) => {
                    let step = copier.value(b.func, induction.step);
                    after_rounds(b, first, step, rounds)
                }
                Carried::Reduction(reduction) => self.combine_lanes(b, *reduction, first, arg),
            };
            own.carried.iter().zip(firsts).zip(&args).map(last).collect()
        })
    }

    fn rounds_as_row(&mut self, b: &mut Builder, own: &OwnLoop, args: &[Value], rounds: Value) {
        let layout = Layout::without_memory(self.target);
        let mut inner = Loops {
            layout: &layout,
            constants: Vec::new(),
            has_whole_gangs: false,
            params: args.into(),
            remarks: Vec::new(),
            ..*self
        };
        let zero = b.i64(0);
        inner.row(b, &own.body, Row { origin: [zero; 3], group: [zero; 3], start: [zero; 3], end: rounds }, &[]);
        self.remarks.extend(inner.remarks);
    }

    /// The addresses of the registers of a reduction's array.
    fn registers_of(&self, b: &mut Builder, array: Value, ty: Type) -> Values {
        let size = i64::from(ty.bytes()) * i64::from(self.target.lanes);
        (0..i64::from(MAX_CHUNKS)).map(|chunk| b.ptr_add_const(array, chunk * size)).collect()
    }

    /// An array with a partial result for each lane of the widest gang.
    fn start_lanes(&self, b: &mut Builder, reduction: Reduction, first: Value) -> Value {
        let Reduction { by, ty, .. } = reduction;
        let lanes = self.target.lanes;
        let slot = b.func.add_slot(u64::from(ty.bytes() * MAX_CHUNKS * u32::from(lanes)), Align::of(64));
        let array = b.pure(Op::SlotAddr(slot), Flags::NONE, &[], Type::ptr64(Space::Private));
        let start = if reduction.is_idempotent() { first } else { b.constant(ty, by.identity(ty)) };
        let start = b.splat(start, lanes);
        let all = b.constant(Type::I1.with_lanes(lanes), 1);
        for address in self.registers_of(b, array, ty) {
            b.inst(Op::StoreLanes, Flags::NONE, &[address, start, all], &[]);
        }
        array
    }

    fn combine_lanes(&self, b: &mut Builder, Reduction { by, ty, .. }: Reduction, first: Value, array: Value) -> Value {
        let lanes = self.target.lanes;
        let all = b.constant(Type::I1.with_lanes(lanes), 1);
        let addresses = self.registers_of(b, array, ty).into_iter();
        let registers: Values =
            addresses.map(|x| b.emit(Op::LoadLanes, Flags::NONE, &[x, all], &[ty.with_lanes(lanes)])[0]).collect();
        let mut partial = registers.into_iter().reduce(|x, y| b.op(by.op(), &[x, y])).expect("there are registers");
        for distance in (0..lanes.ilog2()).map(|log| 1 << log) {
            let table = b.func.table((0..lanes.into()).map(|lane: u64| lane ^ distance).collect());
            let others = b.op(Op::Shuffle(table), &[partial, partial]);
            partial = b.op(by.op(), &[partial, others]);
        }
        b.inst(Op::StoreLanes, Flags::NONE, &[array, partial, all], &[]);
        let total = b.load(ty, array, Align::of(4));
        b.op(by.op(), &[first, total])
    }
}
