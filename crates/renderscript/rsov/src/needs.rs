//! What must hold of a launch, so that a kernel's shader does exactly what the script means.
//!
//! RSoV's interface says less than a script can ask. It has no seed, no null allocation and no identity of objects, and
//! a host gives only four numbers of each allocation. The survey reads guarded code whose allocations are not bound yet.

use lanewise_kir::{AtomicOp, Cfg, Function, InstData, Op, SecondaryMap, Terminator, Value};
use lanewise_opt::{Roots, split_offset};
use lanewise_renderscript::abi::Call;
use lanewise_rs_library::{CALL_HANDLE, Primitive};
use lanewise_vulkan::{Cell, ScriptParam};

use crate::bind::holder_at;
use crate::guard::{is_plainly_inside, variable_size};
use crate::{Held, LoweredKernel, RsovScript};

/// Allocations are numbered as in the module's bindings, from 0.
#[derive(Debug, Default)]
pub struct Needs {
    /// What the kernel does that its shader does otherwise, in any launch.
    pub obstacle: Option<&'static str>,
    /// The size of each input's cells.
    pub input_bytes: Vec<u32>,
    pub output_bytes: Option<u32>,
    /// Those that the kernel uses, and that must be set.
    pub allocations: Vec<usize>,
    /// An allocation, and the index of a field of its descriptor that must follow from its sizes.
    pub fields: Vec<(usize, usize)>,
    /// The axes whose size the kernel asks of its context. For one that the allocations lack, the shader says 1.
    pub axes: Vec<usize>,
    pub writes_variables: bool,
}

/// For each value, the allocations whose handles it is computed from.
type Sources = SecondaryMap<Value, Vec<usize>>;

fn add_sources(sources: &mut Sources, from: Value, to: Value) -> bool {
    let new: Vec<usize> = sources[from].iter().copied().filter(|source| !sources[to].contains(source)).collect();
    sources[to].extend(&new);
    !new.is_empty()
}

/// The index of the holder that an instruction reads.
fn loaded_holder(func: &Function, script: &RsovScript, data: &InstData) -> Option<usize> {
    let address = *data.args.first().filter(|_| matches!(data.op, Op::Load(_)))?;
    holder_at(func, &script.variables.holders, split_offset(func, address).0)
}

fn trace_handles(func: &Function, cfg: &Cfg, script: &RsovScript) -> Sources {
    let mut sources = Sources::new();
    for data in func.insts_in(&cfg.order) {
        if let Some(index) = loaded_holder(func, script, data) {
            data.results().for_each(|result| sources[result] = vec![index]);
        }
    }
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for data in func.insts_in(&cfg.order).filter(|data| Primitive::of(func, data).is_none()) {
            for result in data.results() {
                data.args.iter().for_each(|&arg| changed |= add_sources(&mut sources, arg, result));
            }
        }
        for edge in cfg.order.iter().flat_map(|&block| func.blocks[block].terminator.edges()) {
            for (&param, &arg) in func.blocks[edge.block].params.iter().zip(&edge.args) {
                changed |= add_sources(&mut sources, arg, param);
            }
        }
    }
    sources
}

struct Survey<'a> {
    func: &'a Function,
    script: &'a RsovScript,
    kernel: &'a LoweredKernel,
    roots: Roots,
    sources: Sources,
    needs: Needs,
}

pub fn survey(func: &Function, script: &RsovScript, kernel: &LoweredKernel) -> Needs {
    let cfg = Cfg::new(func);
    let roots = Roots::new(func, &cfg);
    let sources = trace_handles(func, &cfg, script);
    let mut survey = Survey { func, script, kernel, roots, sources, needs: Needs::default() };
    survey.cells();
    func.insts_in(&cfg.order).for_each(|data| survey.instruction(data));
    for &block in &cfg.order {
        if let Terminator::Return(values) = &func.blocks[block].terminator {
            survey.observed(values);
        }
    }
    survey.needs
}

impl Survey<'_> {
    fn obstruct(&mut self, why: &'static str) {
        self.needs.obstacle.get_or_insert(why);
    }

    fn cells(&mut self) {
        let kernel = self.kernel;
        self.needs.output_bytes = kernel.returns.map(|ty| ty.bytes());
        if kernel.returns.is_some_and(|ty| ty.count == 3) {
            self.obstruct("it returns a vector of three, whose padding the shader does not clear");
        }
        for &param in &kernel.params {
            match param {
                ScriptParam::Input(Cell::Value(ty)) => self.needs.input_bytes.push(ty.bytes()),
                ScriptParam::Input(Cell::Pointer(bytes)) => self.needs.input_bytes.push(bytes),
                ScriptParam::Output(bytes) => self.needs.output_bytes = Some(bytes),
                ScriptParam::UserData | ScriptParam::Coordinate(_) | ScriptParam::Context => {}
            }
            if !kernel.is_old_style && matches!(param, ScriptParam::Input(Cell::Pointer(_)) | ScriptParam::Output(_)) {
                self.obstruct("it takes or returns a cell by its address, and the shader makes no copy of that");
            }
        }
    }

    /// The bits of these values show in the results. Those of handles and pointers are the shader's own.
    fn observed(&mut self, values: &[Value]) {
        if values.iter().any(|&value| self.func.ty(value).is_ptr() || !self.sources[value].is_empty()) {
            self.obstruct("it compares or keeps a pointer or an allocation");
        }
    }

    fn instruction(&mut self, data: &InstData) {
        match (data.op, Primitive::of(self.func, data)) {
            (op, _) if op.is_access() => {
                self.access(data);
                self.observed(&data.args[1..]);
            }
            (Op::Icmp(_), _) => self.observed(&data.args),
            (Op::Bitcast, _) if self.func.ty(data.args[0]).is_ptr() => self.observed(&data.args),
            (_, Some(Primitive::Field)) => {
                let field = self.func.as_const(data.args[1]).expect("a field's index is a constant") as usize;
                self.needs.fields.extend(self.sources[data.args[0]].iter().map(|&allocation| (allocation, field)));
            }
            (_, Some(Primitive::Inside))
                if self.sources[data.args[0]].len() > 1 && self.script.manner.pointer.bits() == 32 =>
            {
                self.obstruct("it chooses among allocations, and a 32-bit pointer may not reach all of one");
            }
            _ => {}
        }
    }

    fn access(&mut self, data: &InstData) {
        let func = self.func;
        if let Some(index) = loaded_holder(func, self.script, data) {
            match self.script.variables.holders[index].holds {
                Held::Allocation => self.needs.allocations.push(index),
                Held::BoundPointer => self.obstruct("it uses a bound pointer, whose accesses the shader cannot check"),
            }
            return;
        }
        let root = self.roots.of(data.args[0]);
        if variable_size(func, &self.script.module, root).is_some() {
            let is_write = !matches!(data.op, Op::Load(_) | Op::Atomic(AtomicOp::Load, ..));
            match func.producer(root).map(|address| address.op) {
                Some(Op::GlobalAddr(id)) if is_write && self.script.module.globals[id].read_only => {
                    self.obstruct("it writes to a constant");
                }
                Some(Op::GlobalAddr(_)) if is_write => self.needs.writes_variables = true,
                _ => {}
            }
            return;
        }
        match func.producer(root).filter(|address| Primitive::of(func, address) == Some(Primitive::Inside)) {
            Some(address) if func.as_signed(address.args[0]) == Some(CALL_HANDLE.into()) => self.call_word(address),
            Some(_) => {}
            None if self.is_in_own_cell(data) => {}
            None => self.obstruct("it has an access that the shader cannot check"),
        }
    }

    /// Apart from the launch's size, the only word of the call block that a shader may read is the seed.
    fn call_word(&mut self, address: &InstData) {
        let offset = self.func.as_const(address.args[1]);
        match (0..3).find(|axis| offset == Some((Call::Dims.offset() + 4 * axis) as u64)) {
            Some(axis) => self.needs.axes.push(axis),
            None => self.obstruct("it draws random numbers, and the shader's are the same in every launch"),
        }
    }

    /// Each parameter of an old-style kernel is one value.
    fn is_in_own_cell(&self, access: &InstData) -> bool {
        let is_inside = |(&param, &start): (&ScriptParam, &Value)| match param {
            ScriptParam::Input(Cell::Pointer(bytes)) | ScriptParam::Output(bytes) => {
                is_plainly_inside(self.func, access, start, bytes.into())
            }
            _ => false,
        };
        self.kernel.is_old_style && self.kernel.params.iter().zip(self.func.params()).any(is_inside)
    }
}
