//! Gives each function that a kernel calls its own wide code, and passes lanes to it through scratch memory.
//!
//! Needs closed callees (see `lanewise_opt::CallKeeper`), and the calls as they were emitted: a work-item's own with its
//! plain arguments, and a gang's with a mask and then a value and a step for each argument. Leaves calls whose only
//! argument is the scratch memory. There is no recursion, so each copy of a callee has one fixed area there.

mod long_lived;

use lanewise_base::Result;
use lanewise_kir::{
    Align, Builder, Cfg, EntityRef, Flags, FuncId, Function, InstData, IntCond, Module, Op, PrimaryMap, Space,
    Terminator, Type, Value, Values,
};
use lanewise_opt::{Structured, replace_params, rewrite, run_pass, simplify, thread_jumps};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use crate::abi::SCRATCH_ALIGN;
use crate::piece::{self, Form, shapes_of};
use crate::place::{self, Binding, element, lane_id};
use crate::widen::{Gang, Ids, Packing, widen};
use crate::{Assumptions, Target, Vectorized, single};

const SCRATCH: Type = Type::ptr64(Space::Private);
const SLOT_ALIGN: u64 = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Lanes {
    One,
    All,
    Masked,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Passed {
    /// The first lane, with this step to the next.
    Linear(i64),
    Varying,
}

/// What tells the copies of a callee apart.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Signature {
    callee: FuncId,
    lanes: Lanes,
    params: Vec<Passed>,
}

/// The offsets of a copy's values in the scratch memory.
#[derive(Clone)]
struct Area {
    mask: i64,
    params: Vec<i64>,
    results: Vec<i64>,
}

struct Linker<'a> {
    module: &'a Module,
    target: Target,
    assumed: &'a Assumptions,
    result: &'a mut Vectorized,
    numbers: FxHashMap<Signature, FuncId>,
    copies: PrimaryMap<FuncId, (Signature, Area)>,
    /// How many copies each callee has.
    counts: FxHashMap<FuncId, usize>,
    /// Whether each callee may run for lanes that are off.
    harmless: FxHashMap<FuncId, bool>,
}

/// A further copy of a callee takes all arguments as varying, so that its calls cannot each make one.
const MAX_SHAPED_COPIES: usize = 4;

pub fn link(result: &mut Vectorized, module: &Module, target: Target, assumed: &Assumptions) -> Result<()> {
    if !result.func.has_op(|op| matches!(op, Op::Call(_))) {
        return Ok(());
    }
    let mut kernel = std::mem::take(&mut result.func);
    let (numbers, copies, counts, harmless) = Default::default();
    let mut linker = Linker { module, target, assumed, result, numbers, copies, counts, harmless };
    linker.make_calls_real(&mut kernel);
    linker.result.func = kernel;
    // Each may add further ones to the list.
    while let Some((signature, area)) = linker.copies.get(FuncId::new(linker.result.callees.len())).cloned() {
        let mut func = linker.widened(&signature, &area)?;
        linker.make_calls_real(&mut func);
        simplify(&mut func);
        run_pass("thread", &mut func, thread_jumps);
        linker.result.callees.push(func);
    }
    Ok(())
}

/// What the lane with this `i32` number holds.
pub fn lane_of_linear(b: &mut Builder, first: Value, step: i64, lane: Value) -> Value {
    let ty = b.ty(first);
    if step == 0 {
        return first;
    }
    let lane = if ty.bits() == 64 { b.pure(Op::Sext, Flags::INDEX, &[lane], Type::I64) } else { lane };
    let distance = b.mul_const(lane, step as u64);
    b.op(if ty.is_ptr() { Op::PtrAdd } else { Op::Add }, &[first, distance])
}

fn all_lanes(b: &mut Builder, lanes: u8) -> Value {
    b.constant(Type::I1.with_lanes(lanes), 1)
}

fn store(b: &mut Builder, scratch: Value, offset: i64, value: Value) {
    let address = b.ptr_add_const(scratch, offset);
    let ty = b.ty(value);
    if !ty.is_wide() {
        return b.store(address, value, Align::of(ty.bytes().into()));
    }
    let mask = all_lanes(b, ty.lanes);
    b.inst(Op::StoreLanes, Flags::NONE, &[address, value, mask], &[]);
}

fn load(b: &mut Builder, scratch: Value, offset: i64, ty: Type) -> Value {
    let address = b.ptr_add_const(scratch, offset);
    if !ty.is_wide() {
        return b.load(ty, address, Align::of(ty.bytes().into()));
    }
    let mask = all_lanes(b, ty.lanes);
    b.emit(Op::LoadLanes, Flags::NONE, &[address, mask], &[ty])[0]
}

/// It only computes, and ends whatever its arguments are.
fn is_harmless(func: &Function) -> bool {
    let cfg = Cfg::new(func);
    let is_header = |block| cfg.predecessors(block).iter().any(|&from| cfg.position(from) >= cfg.position(block));
    func.insts_in(&cfg.order).all(|data| data.op.is_pure()) && !cfg.order.iter().copied().any(is_header)
}

/// A copy of the callee for one work-item, which takes its varying arguments from the area and leaves its results there.
/// Its parameters are the first lanes of the linear arguments, and then the scratch memory.
fn with_area(callee: &Function, passed: &[Passed], area: &Area) -> Function {
    let mut func = callee.clone();
    let scratch = func.add_param(Function::ENTRY, SCRATCH);
    let own_cell = |b: &mut Builder, offset: i64, ty: Type| {
        let cells = b.ptr_add_const(scratch, offset);
        let lane = lane_id(b);
        (element(b, cells, lane, ty.bytes().into()), Align::of(ty.bytes().into()))
    };
    replace_params(&mut func, |b, index, param| {
        Some(match *passed.get(index)? {
            Passed::Linear(step) => {
                let lane = lane_id(b);
                lane_of_linear(b, param, step, lane)
            }
            Passed::Varying => {
                let (address, align) = own_cell(b, area.params[index], b.ty(param));
                b.load(b.ty(param), address, align)
            }
        })
    });
    for block in Cfg::new(&func).order {
        let Terminator::Return(values) = func.blocks[block].terminator.clone() else { continue };
        let b = &mut Builder::new(&mut func, block);
        for (value, &offset) in values.into_iter().zip(&area.results) {
            let (address, align) = own_cell(b, offset, b.ty(value));
            b.store(address, value, align);
        }
        b.ret(&[]);
    }
    func.result_types.clear();
    func
}

impl Linker<'_> {
    fn reserve(&mut self, bytes: u64, align: u64) -> i64 {
        let start = self.result.scratch_bytes.next_multiple_of(align);
        self.result.scratch_bytes = start + bytes;
        start as i64
    }

    fn reserve_lanes(&mut self, ty: Type) -> i64 {
        let bytes = u64::from(ty.bytes()) * u64::from(self.target.lanes);
        self.reserve(bytes, bytes)
    }

    fn copy_for(&mut self, signature: &Signature) -> FuncId {
        if let Some(&id) = self.numbers.get(signature) {
            return id;
        }
        let callee = &self.module.functions[signature.callee];
        let mask = self.reserve_lanes(Type::I32);
        let params = callee.params().iter().map(|&param| self.reserve_lanes(callee.ty(param))).collect();
        let results = callee.result_types.iter().map(|&ty| self.reserve_lanes(ty)).collect();
        let id = self.copies.push((signature.clone(), Area { mask, params, results }));
        self.numbers.insert(signature.clone(), id);
        *self.counts.entry(signature.callee).or_default() += 1;
        id
    }

    /// Also gives the arguments, without their steps.
    fn gang_signature(&mut self, b: &mut Builder, callee: FuncId, mask: Value, pairs: &[Value]) -> (Signature, Values) {
        let is_harmless = *self.harmless.entry(callee).or_insert_with(|| is_harmless(&self.module.functions[callee]));
        let lanes = if is_harmless || b.func.as_const(mask) == Some(1) { Lanes::All } else { Lanes::Masked };
        let pairs: &[[Value; 2]] = pairs.as_chunks().0;
        let passed = |&[value, step]: &[Value; 2]| match b.ty(value).is_wide() {
            true => Passed::Varying,
            false => Passed::Linear(b.func.as_signed(step).expect("a step is a constant")),
        };
        let mut signature = Signature { callee, lanes, params: pairs.iter().map(passed).collect() };
        let mut args: Values = pairs.iter().map(|pair| pair[0]).collect();
        // Shapes pay where they are those of addresses and branches.
        let has_many = self.counts.get(&callee).is_some_and(|&count| count >= MAX_SHAPED_COPIES);
        if is_harmless || (has_many && !self.numbers.contains_key(&signature)) {
            for (arg, passed) in args.iter_mut().zip(&mut signature.params) {
                let Passed::Linear(step) = std::mem::replace(passed, Passed::Varying) else { continue };
                *arg = self.lanes_of_linear(b, *arg, step);
            }
        }
        (signature, args)
    }

    fn lanes_of_linear(&self, b: &mut Builder, first: Value, step: i64) -> Value {
        let all = b.splat(first, self.target.lanes);
        let ty = b.ty(all);
        if step == 0 {
            return all;
        }
        let distances = b.lanes(ty.as_int(), |lane| lane.wrapping_mul(step as u64));
        b.op(if ty.is_ptr() { Op::PtrAdd } else { Op::Add }, &[all, distances])
    }

    /// The function's last parameter is the scratch memory.
    fn make_calls_real(&mut self, func: &mut Function) {
        let scratch = *func.params().last().expect("it takes the scratch memory");
        run_pass("calls", func, |func| rewrite(func, |b, data| self.real_call(b, data, scratch)));
        run_pass("long_lived", func, long_lived::move_to_memory);
    }

    fn real_call(&mut self, b: &mut Builder, data: &InstData, scratch: Value) -> Option<Values> {
        let Op::Call(callee) = data.op else { return None };
        let (signature, args) = match data.args.split_first() {
            Some((&mask, pairs)) if b.ty(mask).is_wide() => self.gang_signature(b, callee, mask, pairs),
            _ => (
                Signature { callee, lanes: Lanes::One, params: vec![Passed::Linear(0); data.args.len()] },
                data.args.clone(),
            ),
        };
        let id = self.copy_for(&signature);
        let area = &self.copies[id].1;
        if signature.lanes == Lanes::Masked {
            let words = b.cast(Op::Sext, data.args[0], Type::I32);
            store(b, scratch, area.mask, words);
        }
        args.iter().zip(&area.params).for_each(|(&arg, &offset)| store(b, scratch, offset, arg));
        b.inst(Op::Call(id), Flags::NONE, &[scratch], &[]);
        Some(
            data.results().zip(&area.results).map(|(result, &offset)| load(b, scratch, offset, b.ty(result))).collect(),
        )
    }

    /// One copy's code, with its own calls still as they were emitted.
    fn widened(&mut self, signature: &Signature, area: &Area) -> Result<Function> {
        let callee = &self.module.functions[signature.callee];
        let mut piece = with_area(callee, &signature.params, area);
        let layout = place::place_memory(&mut piece, self.module, self.target, None)?;
        let needs_page = piece.slots.values().any(|slot| slot.align.bytes() > SLOT_ALIGN);
        let slots = self.reserve(layout.scratch_bytes, if needs_page { SCRATCH_ALIGN } else { SLOT_ALIGN });
        let find_shapes = |code: &Structured| shapes_of(code, self.target.lanes.into(), Form::General);
        let prepared = piece::prepare(&piece, self.target, self.assumed)?;
        let code = piece::general_form(&prepared, &find_shapes(&prepared), self.target);

        let mut func = Function::new(&callee.name, &[SCRATCH], &[]);
        let scratch = func.params()[0];
        let b = &mut Builder::new(&mut func, Function::ENTRY);
        let argument = |(index, &binding): (usize, &Binding)| {
            let ty = piece.ty(piece.params()[index]);
            match (signature.params.get(index), binding) {
                (Some(Passed::Linear(_)), _) => load(b, scratch, area.params[index], ty),
                (Some(Passed::Varying), _) => b.func.undef(ty),
                (None, Binding::Scratch(offset)) => b.ptr_add_const(scratch, slots + offset as i64),
                (None, _) => scratch,
            }
        };
        let args: Values = layout.bindings.iter().enumerate().map(argument).collect();
        let ids = Ids { answers: Vec::new(), gang: b.i32(0) };
        let mask = match signature.lanes {
            Lanes::One => None,
            Lanes::All => Some(all_lanes(b, self.target.lanes)),
            Lanes::Masked => {
                let words = load(b, scratch, area.mask, Type::I32.with_lanes(self.target.lanes));
                Some(b.icmp_const(IntCond::Ne, words, 0))
            }
        };
        match mask {
            None => _ = single::emit(b, &code, &ids, &args),
            Some(mask) => {
                let gang = Gang {
                    target: self.target,
                    ids: &ids,
                    mask: smallvec![mask],
                    restart: None,
                    packing: Packing::Never,
                    span: None,
                };
                self.result.remarks.extend(widen(b, &code, &find_shapes(&code), gang, &args).remarks);
            }
        }
        b.ret(&[]);
        Ok(func)
    }
}
