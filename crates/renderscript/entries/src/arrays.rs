//! Arrays whose length is known only at run time. Each gets a slot with room for the longest that is allowed, and
//! after that room its length in bytes, which the bounds checks read.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{Align, Builder, Cfg, Flags, Function, Heat, IntCond, Module, Op, SecondaryMap, Slot, Type, Value};
use lanewise_rs_library::Primitive;

use crate::prepare::Manner;

/// Every cell that runs at once needs so much.
const MAX_KERNEL_BYTES: u64 = 16 << 10;
/// As much as a thread's whole stack on Android.
const MAX_SERIAL_BYTES: u64 = 1 << 20;
const LENGTH_BYTES: u64 = 4;

/// The room of each slot that holds such an array.
pub type Rooms = SecondaryMap<Slot, Option<u64>>;

/// Sizes the slots. Optimisation may have shown a length to be constant, and then there is no other limit.
pub fn make_room(
    func: &mut Function,
    module: &Module,
    manner: Manner,
    slot_of: impl Fn(Value) -> Option<Slot>,
) -> Result<Rooms> {
    let limit = if manner.is_parallel { MAX_KERNEL_BYTES } else { MAX_SERIAL_BYTES };
    let mut rooms = Rooms::new();
    for data in func.insts_in(&Cfg::new(func).order).filter(|data| Primitive::of(func, data) == Some(Primitive::Array))
    {
        let unclear = || Diagnostic::unsupported("this use of an array of variable length").at(module.place(data.span));
        let slot = slot_of(data.args[0]).ok_or_else(unclear)?;
        let bytes = func.as_const(data.args[1]).filter(|&bytes| bytes <= MAX_SERIAL_BYTES).unwrap_or(limit);
        rooms[slot] = rooms[slot].max(Some(bytes.next_multiple_of(LENGTH_BYTES)));
    }
    for (slot, room) in rooms.iter().filter_map(|(slot, room)| Some((slot, (*room)?))) {
        func.slots[slot].size = room + LENGTH_BYTES;
    }
    Ok(rooms)
}

/// Notes an array's length at `address`. If it does not fit its room, the host is told and the work-item ends.
pub fn begin(b: &mut Builder, address: Value, bytes: Value, room: u64) {
    let [fitting, excessive] = [(); 2].map(|()| b.func.add_block());
    let fits = b.icmp_const(IntCond::Ule, bytes, room);
    b.branch(fits, fitting, excessive);
    b.block = excessive;
    b.func.blocks[excessive].heat = Heat::FailedCheck;
    let room = b.i32(room as i32);
    Primitive::TooLong.emit(b, &[room], None);
    b.ret(&[]);
    b.block = fitting;
    b.store_many(address, &[bytes], Align::of(LENGTH_BYTES), Flags::NONE);
}

/// Never over the room, even if the array has not begun or a stray write has hit its length.
pub fn length(b: &mut Builder, address: Value, room: u64) -> Value {
    let noted = b.load_many(Type::I32, 1, address, Align::of(LENGTH_BYTES), Flags::NONE)[0];
    b.op_const(Op::UMin, noted, room)
}
