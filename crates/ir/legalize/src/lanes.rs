//! Does a vector operation with the scalar instruction: the operands go to memory, and a loop visits the lanes.

use lanewise_kir::{Align, Builder, Flags, Function, InstData, IntCond, Op, Space, Type, Value, Values};
use smallvec::smallvec;

use crate::{Operation, Support, Table};

pub fn has_vectors(func: &Function) -> bool {
    func.insts.values().flat_map(|data| data.results()).any(|result| func.ty(result).is_wide())
}

pub fn lane_by_lane(b: &mut Builder, data: &InstData, table: &Table) -> Option<Values> {
    let operation = Operation::of(b.func, data)?;
    let ty = operation.to;
    if !ty.is_wide() || table.support(operation) != Support::LaneByLane {
        return None;
    }
    let all_lanes = b.constant(ty.with_scalar(Type::I1), 1);
    let first_lane = b.i64(0);
    let inputs: Values = data.args.iter().map(|_| array(b, ty.lanes)).collect();
    let output = array(b, ty.lanes);
    for (&input, &arg) in inputs.iter().zip(&data.args) {
        b.inst(Op::StoreLanes, Flags::NONE, &[input, arg, all_lanes], &[]);
    }

    let align = Align::of(4);
    b.do_while(&[first_lane], |b, carried| {
        let lane = carried[0];
        let mut args = Values::new();
        for (&input, &arg) in inputs.iter().zip(&data.args) {
            let address = element(b, input, lane, b.ty(arg));
            args.push(b.load(b.ty(arg).lane(), address, align));
        }
        let result = b.pure(data.op, data.flags, &args, ty.lane());
        let address = element(b, output, lane, ty);
        b.store(address, result, align);
        let next = b.add_const(lane, 1);
        let has_more = b.icmp_const(IntCond::Ult, next, ty.lanes.into());
        (has_more, smallvec![next])
    });
    Some(b.emit(Op::LoadLanes, Flags::NONE, &[output, all_lanes], &[ty]))
}

/// Private memory for this many lanes of any type.
pub fn array(b: &mut Builder, lanes: u8) -> Value {
    let slot = b.func.add_slot(8 * u64::from(lanes), Align::of(64));
    b.pure(Op::SlotAddr(slot), Flags::NONE, &[], Type::ptr64(Space::Private))
}

pub fn element(b: &mut Builder, array: Value, lane: Value, ty: Type) -> Value {
    let offset = b.mul_const(lane, ty.bytes().into());
    b.ptr_add(array, offset)
}
