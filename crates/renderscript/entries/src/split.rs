//! Turns every pointer of a script into a handle and an offset, and guards each access with its object's size. A read
//! that fails gives zero, and a write that fails vanishes.
//!
//! Needs optimised code without block copies. Afterwards a pointer is `Primitive::Inside` or a slot's address, and
//! lives only up to its access. An entry with one work-item has no slots left: its variables are in the call block.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{
    AtomicOp, Block, Builder, Cfg, EntityRef, Flags, Function, GlobalId, Heat, InstData, IntCond, Module, Op,
};
use lanewise_kir::{SecondaryMap, Slot, Space, Type, Value, Values};
use lanewise_opt::{Roots, remove_dead_code, resolve_pointers, rewrite};
use lanewise_renderscript::abi::{self, FRAME_HANDLE, Field, STATE_HANDLE};
use lanewise_rs_library::{CALL_HANDLE, LOG_HANDLE, Primitive};

use crate::arrays::{self, Rooms};
use crate::prepare::Manner;
use crate::state::State;
use crate::{Frame, Script};

pub const ADDRESS: Type = Type::ptr64(Space::Global);

/// What is known of where a pointer leads.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Origin {
    Variable(GlobalId),
    Slot(Slot),
    /// The library has checked it.
    Inside,
    /// It is not in a slot, nor in a variable by its name.
    Object,
    #[default]
    Unknown,
}

struct Splitter<'a> {
    module: &'a Module,
    state: &'a State,
    manner: Manner,
    origins: SecondaryMap<Value, Origin>,
    /// Each pointer's handle and offset.
    parts: SecondaryMap<Value, Option<[Value; 2]>>,
    /// Where each slot lies in the call block, if they do.
    frame_offsets: SecondaryMap<Slot, u32>,
    frame_end: u32,
    rooms: Rooms,
    /// The slots that a pointer of unknown origin may lead to.
    loose_slots: Vec<Slot>,
    is_written: SecondaryMap<GlobalId, bool>,
    writes_blindly: bool,
}

pub fn inside(b: &mut Builder, handle: Value, offset: Value) -> Value {
    Primitive::Inside.emit(b, &[handle, offset], Some(ADDRESS)).expect("it has a result")
}

fn is_write(data: &InstData) -> bool {
    data.op.is_access() && !matches!(data.op, Op::Load(_) | Op::Atomic(AtomicOp::Load, ..))
}

fn handle_of_slot(slot: Slot) -> i32 {
    LOG_HANDLE - 1 - slot.index() as i32
}

fn origins(func: &Function, cfg: &Cfg) -> SecondaryMap<Value, Origin> {
    let roots = Roots::new(func, cfg);
    let mut origins = SecondaryMap::new();
    for pointer in func.values().filter(|&value| func.ty(value).is_ptr()) {
        let Some(data) = func.producer(roots.of(pointer)) else { continue };
        origins[pointer] = match (data.op, Primitive::of(func, data)) {
            (Op::GlobalAddr(id), _) => Origin::Variable(id),
            (Op::SlotAddr(slot), _) => Origin::Slot(slot),
            (_, Some(Primitive::Inside)) => Origin::Inside,
            (_, Some(Primitive::Pointer)) => Origin::Object,
            _ => Origin::Unknown,
        };
    }
    origins
}

/// Reserves room in `frame` for the variables of an entry with one work-item.
pub fn split_pointers(func: &mut Function, script: &Script, manner: Manner, frame: &mut Frame) -> Result<()> {
    let Script { module, state, .. } = script;
    resolve_pointers(func, None);
    let cfg = Cfg::new(func);

    let origins = origins(func, &cfg);
    let slot_of = |pointer| if let Origin::Slot(slot) = origins[pointer] { Some(slot) } else { None };
    let rooms = arrays::make_room(func, module, manner, slot_of)?;
    let mut splitter = Splitter {
        rooms,
        module,
        state,
        manner,
        origins,
        parts: SecondaryMap::new(),
        frame_offsets: SecondaryMap::new(),
        frame_end: 0,
        loose_slots: Vec::new(),
        is_written: SecondaryMap::new(),
        writes_blindly: false,
    };
    splitter.survey(func, &cfg, frame)?;

    // Each block parameter that is a pointer gets two more, for its handle and its offset.
    let mut pointer_params = SecondaryMap::<Block, Vec<usize>>::new();
    for &block in &cfg.order {
        for (index, param) in func.blocks[block].params.clone().into_iter().enumerate() {
            if func.ty(param).is_ptr() {
                splitter.parts[param] = Some([(); 2].map(|()| func.add_param(block, Type::I32)));
                pointer_params[block].push(index);
            }
        }
    }
    rewrite(func, |b, data| splitter.replace(b, data));
    for block in Cfg::new(func).order {
        let mut b = Builder::new(func, block);
        let mut terminator = std::mem::take(&mut b.func.blocks[block].terminator);
        for edge in terminator.edges_mut() {
            let added: Values =
                pointer_params[edge.block].iter().flat_map(|&i| splitter.parts_of(&mut b, edge.args[i])).collect();
            edge.args.extend(added);
        }
        b.terminate(terminator);
    }
    remove_dead_code(func);
    Ok(())
}

impl Splitter<'_> {
    /// Places slots in the call block, and finds the variables that are written and the slots whose address is passed on.
    fn survey(&mut self, func: &Function, cfg: &Cfg, frame: &mut Frame) -> Result<()> {
        let mut passed_on = Values::new();
        for data in func.insts_in(&cfg.order) {
            match data.op {
                Op::SlotAddr(slot) if !self.manner.is_parallel => {
                    self.frame_offsets[slot] = frame.reserve(func.slots[slot].size, func.slots[slot].align.bytes())?;
                }
                Op::PtrAdd | Op::Icmp(_) => {}
                _ if Primitive::of(func, data) == Some(Primitive::Array) => {}
                op => passed_on.extend(data.args[usize::from(op.is_access())..].iter().copied()),
            }
            match data.args.first().filter(|_| is_write(data)).map(|&pointer| self.origins[pointer]) {
                Some(Origin::Variable(id)) => self.is_written[id] = true,
                Some(Origin::Unknown) => self.writes_blindly = true,
                _ => {}
            }
            let is_far = |&value: &Value| {
                let step = func.made_by(value, Op::PtrAdd);
                let may_be_in_object = self.origins[value] == Origin::Object
                    || step.is_some_and(|[base, _]| self.origins[base] == Origin::Unknown);
                func.ty(value) == Type::ptr32(Space::Generic) && may_be_in_object
            };
            if matches!(data.op, Op::Store(_)) && data.args[1..].iter().any(is_far) {
                let error =
                    Diagnostic::unsupported("in 32-bit bitcode, keeping a pointer into an allocation in memory");
                return Err(error.at(self.module.place(data.span)).help("compile the script from its source"));
            }
        }
        self.frame_end = frame.0;
        passed_on.extend(cfg.order.iter().flat_map(|&block| func.blocks[block].terminator.uses()));
        let slot_of = |value: Value| if let Origin::Slot(slot) = self.origins[value] { Some(slot) } else { None };
        self.loose_slots = passed_on.into_iter().filter_map(slot_of).filter(|_| self.manner.is_parallel).collect();
        self.loose_slots.sort();
        self.loose_slots.dedup();
        Ok(())
    }

    fn parts_of(&self, b: &mut Builder, pointer: Value) -> [Value; 2] {
        self.parts[pointer].unwrap_or_else(|| {
            let bits = b.constant(b.ty(pointer).as_int(), b.func.as_const(pointer).unwrap_or(0));
            decode(b, bits)
        })
    }

    fn replace(&mut self, b: &mut Builder, data: &InstData) -> Option<Values> {
        let args = &data.args;
        let one = |value| Some(Values::from_slice(&[value]));
        let makes_pointer = data.results().any(|result| b.ty(result).is_ptr());
        let parts = match (data.op, Primitive::of(b.func, data)) {
            (op, _) if op.is_access() => return Some(self.access(b, data)),
            (Op::GlobalAddr(id), _) => [STATE_HANDLE, self.state.offsets[id]].map(|x| b.i32(x as i32)),
            (Op::SlotAddr(slot), _) if self.manner.is_parallel => [b.i32(handle_of_slot(slot)), b.i32(0)],
            (Op::SlotAddr(slot), _) => [FRAME_HANDLE, self.frame_offsets[slot]].map(|x| b.i32(x as i32)),
            (Op::PtrAdd, _) => {
                let [handle, offset] = self.parts_of(b, args[0]);
                let step = narrow(b, args[1], 4);
                [handle, b.add(offset, step)]
            }
            (Op::Select, _) if makes_pointer => {
                let [x, y] = [1, 2].map(|index| self.parts_of(b, args[index]));
                [0, 1].map(|half| b.select(args[0], x[half], y[half]))
            }
            (Op::SpaceCast | Op::Bitcast, _) if b.ty(args[0]).is_ptr() && makes_pointer => self.parts_of(b, args[0]),
            (Op::Bitcast, _) if makes_pointer => {
                let bits = b.bitcast(args[0], b.ty(args[0]).as_int());
                decode(b, bits)
            }
            (Op::Bitcast, _) if b.ty(args[0]).is_ptr() => {
                let bits = self.encode(b, args[0]);
                return one(b.bitcast(bits, b.ty(data.result())));
            }
            (Op::Icmp(relation), _) if b.ty(args[0]).is_ptr() => {
                let [x, y] = [0, 1].map(|index| self.parts_of(b, args[index]));
                let same = b.icmp(IntCond::Eq, x[0], y[0]);
                let distance = b.sub(x[1], y[1]);
                let zero = b.i32(0);
                let within = b.icmp(signed(relation), distance, zero);
                let between = b.icmp(relation, x[0], y[0]);
                return one(b.select(same, within, between));
            }
            (_, Some(Primitive::Pointer | Primitive::Inside)) => [args[0], args[1]],
            (_, Some(Primitive::HandleOf)) => return one(self.parts_of(b, args[0])[0]),
            (_, Some(Primitive::OffsetOf)) => return one(self.parts_of(b, args[0])[1]),
            (_, Some(Primitive::Array)) => {
                let Origin::Slot(slot) = self.origins[args[0]] else { unreachable!("it has been given room") };
                let (address, room) = self.length_of(b, slot)?;
                arrays::begin(b, address, args[1], room);
                return Some(Values::new());
            }
            (_, Some(Primitive::Suspend)) => {
                // In a block of its own, what follows shares no address with what came before.
                let next = b.func.add_block();
                b.jump(next, &[]);
                b.block = next;
                return None;
            }
            _ => return None,
        };
        self.parts[data.result()] = Some(parts);
        None
    }

    /// A pointer as the number that stands for it in memory.
    fn encode(&self, b: &mut Builder, pointer: Value) -> Value {
        let ty = b.ty(pointer).as_int();
        let [handle, offset] = self.parts_of(b, pointer);
        let handle = b.resize(handle, ty, false);
        let offset = b.resize(offset, ty, false);
        let high = b.shl_const(handle, abi::offset_bits(ty.bytes()).into());
        b.add(high, offset)
    }

    /// Whether nothing in this entry can change the variable.
    fn is_steady(&self, id: GlobalId) -> bool {
        let is_reached = self.writes_blindly && self.state.is_pointed_to[id] && !self.module.globals[id].read_only;
        !self.is_written[id] && !is_reached
    }

    /// `offset` counts from the slot's start, or from the call block's if the slot lies there.
    fn address_in(&self, b: &mut Builder, slot: Slot, offset: Value) -> Value {
        if self.manner.is_parallel {
            let base = b.pure(Op::SlotAddr(slot), Flags::NONE, &[], Type::ptr64(Space::Private));
            return b.ptr_add(base, offset);
        }
        let call = b.i32(CALL_HANDLE);
        inside(b, call, offset)
    }

    /// For an array of variable length: where its length is noted, and its room.
    fn length_of(&self, b: &mut Builder, slot: Slot) -> Option<(Value, u64)> {
        let room = self.rooms[slot]?;
        let offset = b.i32((self.frame_offsets[slot] + room as u32) as i32);
        Some((self.address_in(b, slot, offset), room))
    }

    /// Where the access may go: each place with the condition for it.
    fn targets(&self, b: &mut Builder, pointer: Value, bytes: u64) -> Vec<(Value, Value)> {
        let [handle, offset] = self.parts_of(b, pointer);
        let fits = |b: &mut Builder, start: u32, size: Value| {
            let distance = b.sub_const(offset, start.into());
            let limit = b.op_const(Op::USubSat, size, bytes - 1);
            b.icmp(IntCond::Ult, distance, limit)
        };
        let in_slot = |b: &mut Builder, slot: Slot| {
            let size = match self.length_of(b, slot) {
                Some((address, room)) => arrays::length(b, address, room),
                None => b.i32(b.func.slots[slot].size as i32),
            };
            (fits(b, self.frame_offsets[slot], size), self.address_in(b, slot, offset))
        };
        match self.origins[pointer] {
            Origin::Inside => vec![(b.bool(true), inside(b, handle, offset))],
            Origin::Slot(slot) => vec![in_slot(b, slot)],
            Origin::Variable(id) => {
                let size = b.i32(self.module.globals[id].size as i32);
                vec![(fits(b, self.state.offsets[id], size), inside(b, handle, offset))]
            }
            origin => {
                let field = b.i32(Field::Bytes as i32);
                let size = Primitive::Field.emit(b, &[handle, field], Some(Type::I32)).expect("it has a result");
                let mut is_inside = fits(b, 0, size);
                if origin == Origin::Unknown && !self.manner.is_parallel {
                    // The rest of the call block is the host's, and the compiler's.
                    let start = abi::Call::Arguments.offset() as u32;
                    let is_frame = b.icmp_const(IntCond::Eq, handle, FRAME_HANDLE.into());
                    let size = b.i32((self.frame_end - start) as i32);
                    let is_in_variables = fits(b, start, size);
                    is_inside = b.select(is_frame, is_in_variables, is_inside);
                }
                let mut targets = vec![(is_inside, inside(b, handle, offset))];
                for &slot in self.loose_slots.iter().filter(|_| origin == Origin::Unknown) {
                    let is_it = b.icmp_const(IntCond::Eq, handle, handle_of_slot(slot) as u64);
                    let (fits, address) = in_slot(b, slot);
                    targets.push((b.and(is_it, fits), address));
                }
                targets
            }
        }
    }

    fn access(&mut self, b: &mut Builder, data: &InstData) -> Values {
        let pointer = data.args[0];
        let as_number = |&value: &Value| if b.ty(value).is_ptr() { self.encode(b, value) } else { value };
        let operands: Values = data.args[1..].iter().map(as_number).collect();
        let types: Vec<Type> =
            data.results().map(|x| if b.ty(x).is_ptr() { b.ty(x).as_int() } else { b.ty(x) }).collect();
        let bytes = if types.is_empty() {
            operands.iter().map(|&x| b.ty(x).bytes()).sum::<u32>()
        } else {
            types.iter().map(|ty| ty.bytes()).sum()
        };
        let handle = self.parts_of(b, pointer)[0];
        let is_steady = match self.origins[pointer] {
            Origin::Variable(id) => self.is_steady(id),
            Origin::Inside => self.manner.is_parallel && b.func.as_signed(handle) == Some(CALL_HANDLE.into()),
            _ => false,
        };
        let flags =
            data.flags.without(Flags::INVARIANT) | Flags::INVARIANT.when(is_steady && matches!(data.op, Op::Load(_)));
        let loads_wide_pointer = matches!(data.op, Op::Load(_)) && types == [Type::I64] && b.ty(data.result()).is_ptr();
        // As two words, the handle is plainly what some variable holds.
        let types = if loads_wide_pointer { vec![Type::I32; 2] } else { types };
        let emit = |b: &mut Builder, address| b.emit(data.op, flags, &[&[address], &operands[..]].concat(), &types);
        let values = match &self.targets(b, pointer, bytes.into())[..] {
            &[(always, address)] if b.func.as_const(always) == Some(1) => emit(b, address),
            targets => {
                let (join, results) = b.new_block(&types);
                for &(condition, address) in targets {
                    let [taken, next] = [(); 2].map(|()| b.func.add_block());
                    b.branch(condition, taken, next);
                    b.block = taken;
                    let values = emit(b, address);
                    b.jump(join, &values);
                    b.block = next;
                }
                self.fail(b, data, handle);
                let zeros: Values = types.iter().map(|&ty| b.constant(ty, 0)).collect();
                b.jump(join, &zeros);
                b.block = join;
                results
            }
        };
        if loads_wide_pointer {
            return Values::from_slice(&[self.remember(b, data.result(), [values[1], values[0]])]);
        }
        let restore = |(value, old): (Value, Value)| match b.ty(old).is_ptr() {
            true => {
                let parts = decode(b, value);
                self.remember(b, old, parts)
            }
            false => value,
        };
        values.into_iter().zip(data.results()).map(restore).collect()
    }

    /// A pointer to stand for one that was loaded. Only its parts are used, so its instruction dies.
    fn remember(&mut self, b: &mut Builder, old: Value, parts: [Value; 2]) -> Value {
        let new = b.inst(Op::Bitcast, Flags::NONE, &[parts[0]], &[b.ty(old)]);
        self.parts[b.func.insts[new].result()] = Some(parts);
        b.func.insts[new].result()
    }

    fn fail(&self, b: &mut Builder, data: &InstData, handle: Value) {
        b.func.blocks[b.block].heat = Heat::FailedCheck;
        if self.manner.reports_faults {
            let mut args = vec![handle, b.i32(is_write(data).into())];
            if let Origin::Variable(id) = self.origins[data.args[0]] {
                args.push(b.i32(self.state.offsets[id] as i32));
            }
            Primitive::Fault.emit(b, &args, None);
        }
    }
}

fn signed(relation: IntCond) -> IntCond {
    match relation {
        IntCond::Ult => IntCond::Slt,
        IntCond::Ule => IntCond::Sle,
        IntCond::Ugt => IntCond::Sgt,
        IntCond::Uge => IntCond::Sge,
        other => other,
    }
}

/// The handle and the offset in the number that stands for a pointer.
fn decode(b: &mut Builder, bits: Value) -> [Value; 2] {
    let shift = u64::from(abi::offset_bits(b.ty(bits).bytes()));
    [b.ashr_const(bits, shift), b.and_const(bits, (1 << shift) - 1)].map(|half| b.resize(half, Type::I32, false))
}

/// The low 32 bits of an offset, computed in 32 bits where that is plain.
fn narrow(b: &mut Builder, value: Value, depth: u32) -> Value {
    let is_short_shift =
        |data: &InstData| data.op == Op::Shl && b.func.as_const(data.args[1]).is_some_and(|count| count < 32);
    match b.func.producer(value).filter(|_| depth > 0 && b.ty(value) == Type::I64).cloned() {
        Some(data) if matches!(data.op, Op::Add | Op::Sub | Op::Mul) || is_short_shift(&data) => {
            let args: Values = data.args.iter().map(|&arg| narrow(b, arg, depth - 1)).collect();
            b.op(data.op, &args)
        }
        _ => b.resize(value, Type::I32, true),
    }
}
