//! Takes a fault from the check that failed to the fault buffer.
//!
//! A failed check only notes its fault in the work-item's record, which keeps the code for each check small. The record
//! is offered to the buffer and cleared before each barrier, each round of a loop and the end. So no loop carries it,
//! and it vanishes wherever the checks do.

use lanewise_kir::{Align, AtomicOp, Block, Builder, Cfg, Dominators, Flags, Function, Heat, IntCond, Loops};
use lanewise_kir::{Op, Ordering, Query, Scope, SecondaryMap, Space, Terminator, Type, Value, Values};
use lanewise_opt::rewrite;

pub struct Fault {
    /// An `i32`: one more than the number of the access.
    pub number: Value,
    pub offset: Value,
    pub size: Value,
}

/// The fields of [`Fault`], 8 bytes apart.
const FIELDS: [Type; 3] = [Type::I32, Type::I64, Type::I64];

pub struct Reporter {
    /// Private memory that holds a [`Fault`], or the number 0.
    pub record: Value,
    /// Every work-item leaves through it.
    exit: Block,
    /// The values that some branch depends on, if a work-item may leave early.
    steers: Option<SecondaryMap<Value, bool>>,
}

impl Reporter {
    pub fn new(func: &mut Function) -> Reporter {
        let cfg = Cfg::new(func);
        let exit = func.add_block();
        func.blocks[exit].terminator = Terminator::Return(Values::new());
        // A work-item that left early would keep its group waiting at a barrier.
        let may_leave = !func.has_op(|op| matches!(op, Op::Barrier | Op::Collective(..)));
        let steers = may_leave.then(|| steering_values(func, &cfg));
        for &block in &cfg.order {
            if let terminator @ Terminator::Return(_) = &mut func.blocks[block].terminator {
                *terminator = Terminator::Jump(exit.into());
            }
        }
        let slot = func.add_slot(8 * FIELDS.len() as u64, Align::of(8));
        let body = std::mem::take(&mut func.blocks[Function::ENTRY].insts);
        let b = &mut Builder::new(func, Function::ENTRY);
        let record = b.pure(Op::SlotAddr(slot), Flags::NONE, &[], Type::ptr64(Space::Private));
        let reporter = Reporter { record, exit, steers };
        reporter.clear(b);
        func.blocks[Function::ENTRY].insts.extend(body);
        reporter
    }

    /// Where a work-item goes that has failed to get these values. It must not loop on made-up ones.
    pub fn exit_for(&self, mut values: impl Iterator<Item = Value>) -> Option<Block> {
        let steers = self.steers.as_ref()?;
        values.any(|value| steers[value]).then_some(self.exit)
    }

    /// Keeps the fault, unless the record has one already.
    pub fn note(&self, b: &mut Builder, Fault { number, offset, size }: Fault) {
        let old = self.read(b);
        let is_first = b.icmp_const(IntCond::Eq, old[0], 0);
        let new = [number, offset, size];
        let kept = [0, 1, 2].map(|field| b.select(is_first, new[field], old[field]));
        self.write(b, kept);
    }

    /// To be called once all checks are in.
    pub fn offer_faults_to(&self, func: &mut Function, buffer: Value) {
        let cfg = Cfg::new(func);
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        let before_rounds = loops.all.values().flat_map(|data| cfg.predecessors(data.header));
        for &block in before_rounds.chain([&self.exit]) {
            let terminator = func.blocks[block].terminator.clone();
            let b = &mut Builder::new(func, block);
            self.offer(b, buffer);
            b.terminate(terminator);
        }
        rewrite(func, |b, data| {
            if data.op == Op::Barrier {
                self.offer(b, buffer);
            }
            None
        });
    }

    fn offer(&self, b: &mut Builder, buffer: Value) {
        let [number, offset, size] = self.read(b);
        let has_failed = b.icmp_const(IntCond::Ne, number, 0);
        b.if_then(has_failed, &[], |b| {
            b.func.blocks[b.block].heat = Heat::FailedCheck;
            fill_if_first(b, buffer, Fault { number, offset, size });
            Values::new()
        });
        self.clear(b);
    }

    fn clear(&self, b: &mut Builder) {
        let zeros = FIELDS.map(|ty| b.constant(ty, 0));
        self.write(b, zeros);
    }

    fn read(&self, b: &mut Builder) -> [Value; 3] {
        [0, 1, 2].map(|field| {
            let address = b.ptr_add_const(self.record, 8 * field as i64);
            b.load(FIELDS[field], address, Align::of(8))
        })
    }

    fn write(&self, b: &mut Builder, values: [Value; 3]) {
        for (value, field) in values.into_iter().zip(0..) {
            let address = b.ptr_add_const(self.record, 8 * field);
            b.store(address, value, Align::of(8));
        }
    }
}

fn fill_if_first(b: &mut Builder, buffer: Value, Fault { number, offset, size }: Fault) {
    let zero = b.i32(0);
    // Where every round of every work-item fails, they would else all fight for the buffer's cache line.
    let seen = b.load_many(Type::I32, 1, buffer, Align::of(8), Flags::REPORT)[0];
    when_zero(b, seen, |b| {
        let claim = Op::Atomic(AtomicOp::CompareSwap, Ordering::Relaxed, Scope::Device);
        let earlier = b.emit(claim, Flags::REPORT, &[buffer, zero, number], &[Type::I32])[0];
        when_zero(b, earlier, |b| {
            let [x, y, z] = [0, 1, 2].map(|axis| b.pure(Op::Query(Query::GlobalId, axis), Flags::NONE, &[], Type::I64));
            let rest = b.ptr_add_const(buffer, 8);
            b.store_many(rest, &[offset, size, x, y, z], Align::of(8), Flags::REPORT);
        });
    });
}

fn when_zero(b: &mut Builder, value: Value, body: impl FnOnce(&mut Builder)) {
    let is_zero = b.icmp_const(IntCond::Eq, value, 0);
    b.if_then(is_zero, &[], |b| {
        b.func.blocks[b.block].heat = Heat::Cold;
        body(b);
        Values::new()
    });
}

/// The values that some branch depends on.
fn steering_values(func: &Function, cfg: &Cfg) -> SecondaryMap<Value, bool> {
    let mut incoming = SecondaryMap::<Value, Values>::new();
    let mut pending = Vec::new();
    for terminator in cfg.order.iter().map(|&block| &func.blocks[block].terminator) {
        pending.extend(terminator.operands());
        for edge in terminator.edges() {
            func.blocks[edge.block].params.iter().zip(&edge.args).for_each(|(&param, &arg)| incoming[param].push(arg));
        }
    }
    // A callee may branch on any argument.
    pending.extend(func.insts_in(&cfg.order).filter(|data| matches!(data.op, Op::Call(_))).flat_map(|data| &data.args));
    let mut steers = SecondaryMap::new();
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut steers[value], true) {
            pending.extend(func.producer(value).map_or(&incoming[value], |data| &data.args));
        }
    }
    steers
}
