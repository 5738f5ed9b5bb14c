//! Keeps calls where inlining would make a kernel vast, or where the source asks for them, and inlines the rest.
//!
//! A call that stays names a *closed* copy of its function, of which no pass on the kernel needs to know the inside:
//! - It asks for no id and names no global. The caller passes those.
//! - It has no barrier, atomic, volatile access or operation of sub-groups.
//! - It cannot reach the caller's private memory. What it would read and write there is passed and returned by value.
//! - Its parameters and results have 32 or 64 bits.
//!
//! Where that cannot be arranged, the call is inlined. A call has the flag `INVARIANT` if it writes no shared memory.

mod callee;
mod choose;
mod site;

use lanewise_base::Result;
use lanewise_kir::{Builder, Cfg, EntityRef, FuncId, Function, InstData, Module, Op, SecondaryMap, Values};
use rustc_hash::FxHashMap;

use crate::promote::promote_slots;
use crate::{inline_calls, inline_where, optimize, rewrite, run_pass, simplify};
use callee::Callee;
use site::{Passing, Site};

/// Each round inlines the calls that cannot stay, which lays open one more level of calls.
const ROUNDS: usize = 8;
/// Of closed functions within one another.
const MAX_DEPTH: usize = 32;
/// For one function, each for another way of passing its arguments.
const MAX_COPIES: usize = 8;

/// What a callee may do with memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CalleeMemory {
    /// It may load and store.
    Unchecked,
    /// It holds no pointer, so that bounds checks see every access in the kernel itself.
    None,
}

/// The callee is `None` where the function cannot be closed for such arguments, or is not worth a call.
type Attempt = (Vec<Passing>, Option<Callee>);

/// Adds the closed functions to the module, where its kernels share them.
pub struct CallKeeper<'m> {
    module: &'m mut Module,
    memory: CalleeMemory,
    /// Holds the function at hand for the inliner. The closed functions come after it.
    bench: FuncId,
    /// For the kernel at hand.
    is_chosen: SecondaryMap<FuncId, bool>,
    copies: FxHashMap<FuncId, Vec<Attempt>>,
    /// The longest chain of calls that starts with a closed function.
    depths: SecondaryMap<FuncId, usize>,
    /// How many functions are being closed.
    nesting: usize,
}

fn callees_of(func: &Function) -> Vec<FuncId> {
    let order = Cfg::new(func).order;
    func.insts_in(&order).filter_map(|data| if let Op::Call(id) = data.op { Some(id) } else { None }).collect()
}

impl<'m> CallKeeper<'m> {
    pub fn new(module: &'m mut Module, memory: CalleeMemory) -> Self {
        let bench = module.functions.push(Function::default());
        let (is_chosen, copies, depths) = Default::default();
        CallKeeper { module, memory, bench, is_chosen, copies, depths, nesting: 0 }
    }

    pub fn module(&self) -> &Module {
        self.module
    }

    /// A copy of function `id` that calls only closed and external functions.
    pub fn kernel(&mut self, id: FuncId) -> Result<Function> {
        let Some(is_chosen) = choose::callees(self.module, id)? else { return inline_calls(self.module, id) };
        self.is_chosen = is_chosen;
        let func = inline_where(self.module, id, |_, callee| !self.is_chosen[callee])?;
        self.settle(func)
    }

    fn is_closed(&self, id: FuncId) -> bool {
        id.index() > self.bench.index()
    }

    /// Leaves no call of a chosen function: each goes to a closed copy, or is inlined.
    fn settle(&mut self, mut func: Function) -> Result<Function> {
        for round in 1.. {
            if !callees_of(&func).into_iter().any(|id| self.is_open(id)) {
                break;
            }
            // Arguments come to their calls through variables.
            run_pass("promote", &mut func, promote_slots);
            simplify(&mut func);
            run_pass("calls", &mut func, |func| rewrite(func, |b, data| self.close_call(b, data)));
            func = self.inline_own_calls(func, round)?;
        }
        Ok(func)
    }

    fn is_open(&self, id: FuncId) -> bool {
        !self.is_closed(id) && !self.module.functions[id].external
    }

    /// The calls of chosen functions that this brings in get their turn in the next round, if there is one.
    fn inline_own_calls(&mut self, func: Function, round: usize) -> Result<Function> {
        if !callees_of(&func).into_iter().any(|id| self.is_open(id)) {
            return Ok(func);
        }
        self.module.functions[self.bench] = func;
        let waits = |caller, callee| caller != self.bench && self.is_chosen[callee] && round < ROUNDS;
        let inlined =
            inline_where(self.module, self.bench, |caller, callee| self.is_open(callee) && !waits(caller, callee));
        self.module.functions[self.bench] = Function::default();
        inlined
    }

    fn close_call(&mut self, b: &mut Builder, data: &InstData) -> Option<Values> {
        let Op::Call(id) = data.op else { return None };
        let mut site = self.is_open(id).then(|| Site::new(b.func, data))??;
        let mut callee = self.copy(id, &site.passings)?;
        if site.has_overlap(&callee) {
            site.share_variables();
            callee = self.copy(id, &site.passings)?;
        }
        site.is_inside_variables(b.func, &callee).then(|| site.call(b, &callee))
    }

    fn copy(&mut self, id: FuncId, passings: &[Passing]) -> Option<Callee> {
        let known = self.copies.entry(id).or_default();
        if let Some((_, callee)) = known.iter().find(|known| known.0 == passings) {
            return callee.clone();
        }
        if known.len() == MAX_COPIES || self.nesting == MAX_DEPTH {
            return None;
        }
        self.nesting += 1;
        let callee = self.close(id, passings);
        self.nesting -= 1;
        self.copies.entry(id).or_default().push((passings.to_vec(), callee.clone()));
        callee
    }

    fn close(&mut self, id: FuncId, passings: &[Passing]) -> Option<Callee> {
        // One that is too large fails again where it is inlined, which reports it.
        let body = self.inline_own_calls(callee::wrapper(self.module, id, passings), 0).ok()?;
        let mut body = self.settle(body).ok()?;
        optimize(&mut body, self.module);
        let callee = callee::close(&mut body, self.module.functions.next_key(), passings, self.memory)?;
        let depth = 1 + callees_of(&body).into_iter().map(|inner| self.depths[inner]).max().unwrap_or(0);
        let calls_only_closed = callees_of(&body).into_iter().all(|inner| self.is_closed(inner));
        let is_wanted = self.module.functions[id].no_inline || choose::is_worth_a_call(&body);
        (is_wanted && calls_only_closed && depth <= MAX_DEPTH).then(|| {
            self.depths[self.module.functions.push(body)] = depth;
            callee
        })
    }
}
