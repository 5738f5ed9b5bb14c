//! Gathers the variables that a program's kernels share, and that keep their values between launches, in one buffer.

use lanewise_kir::{ArgumentKind, EntityRef, Global, Module, Op, Param, Space, Type, Values};
use lanewise_opt as opt;
use rustc_hash::FxHashMap;

use crate::Kernel;

/// Variables are known by their names, which [`name_variables_apart`] makes sure of.
#[derive(Default)]
pub struct Variables {
    offsets: FxHashMap<String, u64>,
    /// Each with its offset. The targets of their relocations mean nothing here.
    pub members: Vec<(u64, Global)>,
    /// The offset of each pointer among the first values, and the offset that it points to.
    pub pointers: Vec<(u64, u64)>,
    pub size: u64,
    pub align: u64,
}

/// Linked modules may have variables of one name, and some have none.
pub fn name_variables_apart(module: &mut Module) {
    let mut names = rustc_hash::FxHashSet::default();
    for (id, global) in module.globals.iter_mut() {
        while !names.insert(global.name.clone()) {
            global.name = format!("{}.{}", global.name, id.index());
        }
    }
}

impl Variables {
    pub fn of(kernels: &[Kernel]) -> Variables {
        let mut variables = Variables::default();
        let all = || kernels.iter().flat_map(|kernel| kernel.module.globals.values().map(|x| (&kernel.module, x)));
        for (_, global) in all().filter(|(_, global)| global.space == Space::Global && !global.read_only) {
            variables.add(global);
        }
        // Constants that point to a variable, or that one points to, must have one address too.
        let mut known = 0;
        while known < variables.members.len() {
            known = variables.members.len();
            for (module, global) in all() {
                for target in global.relocations.iter().map(|pointer| &module.globals[pointer.target]) {
                    if [global, target].iter().any(|end| variables.offsets.contains_key(&end.name)) {
                        variables.add(global);
                        variables.add(target);
                    }
                }
            }
        }
        for (module, global) in all() {
            let Some(&start) = variables.offsets.get(&global.name) else { continue };
            // A kernel that reads a 32-bit pointer has been refused.
            for pointer in global.relocations.iter().filter(|pointer| pointer.ty.bits() == 64) {
                let target = variables.offsets[&module.globals[pointer.target].name];
                variables.pointers.push((start + pointer.offset, target.wrapping_add_signed(pointer.addend)));
            }
        }
        variables
    }

    fn add(&mut self, global: &Global) {
        if self.offsets.contains_key(&global.name) {
            return;
        }
        let offset = self.size.next_multiple_of(global.align.bytes());
        self.offsets.insert(global.name.clone(), offset);
        self.members.push((offset, global.clone()));
        self.size = offset + global.size;
        self.align = self.align.max(global.align.bytes());
    }

    /// A copy of the kernel that takes the buffer as a last argument, if it uses any of the variables.
    pub fn pass_to(&self, kernel: &Kernel) -> Option<Kernel> {
        kernel.module.globals.values().find(|global| self.offsets.contains_key(&global.name))?;
        let mut kernel = kernel.clone();
        let argument = kernel.add_argument("(variables)", ArgumentKind::Global, 8);
        let buffer = kernel.add_param(Param::Pointer { argument }, Type::ptr64(Space::Global));
        Some(kernel.changed(|func, module| {
            opt::rewrite(func, |b, data| {
                let Op::GlobalAddr(id) = data.op else { return None };
                let address = b.ptr_add_const(buffer, *self.offsets.get(&module.globals[id].name)? as i64);
                Some(Values::from_slice(&[b.cast(Op::SpaceCast, address, b.ty(data.result()))]))
            });
        }))
    }
}
