//! The `interp` device. It runs a kernel almost as it was lowered, with `libm` for math, so that it shares little with
//! the devices that it is compared with.

use std::sync::Arc;

use lanewise_base::Result;
use lanewise_interp::Memory;
use lanewise_kernel::Kernel;
use lanewise_kir::{FuncId, Grid, Module, Param};
use lanewise_native::Processor;
use lanewise_opt::{prepare, structurize, uses_subgroups};

use crate::{Binding, Buffer, Device, DeviceInfo, Executable, Link};

type Runner = fn(&Module, FuncId, &Grid, &[u64], &mut Memory) -> Result<()>;

pub struct Interpreter(DeviceInfo, Runner);

/// The interpreter, made to fail on a data race or a missed barrier too.
pub fn checking_device() -> Arc<dyn Device> {
    Arc::new(Interpreter(Interpreter::new().0, lanewise_interp::check))
}

/// The interpreter, with sub-groups as wide as another device's.
pub fn reference_device(subgroup_width: u8) -> Arc<dyn Device> {
    Arc::new(Interpreter(DeviceInfo { subgroup_width, ..Interpreter::new().0 }, lanewise_interp::run))
}

impl Interpreter {
    pub fn new() -> Interpreter {
        // As wide as on `cpu`, whose results it is compared with.
        let subgroup_width = crate::cpu::host_processor().unwrap_or(Processor::X86V2).vectors().lanes;
        let host = DeviceInfo::of_host("interp", "Lanewise reference interpreter".into());
        Interpreter(DeviceInfo { subgroup_width, ..host }, lanewise_interp::run)
    }
}

impl Device for Interpreter {
    fn info(&self) -> &DeviceInfo {
        &self.0
    }

    fn load(&self, kernel: &Kernel) -> Result<Box<dyn Executable>> {
        let mut kernel =
            lanewise_driver::with_subgroups(kernel, self.0.subgroup_width)?.changed(|func, _| prepare(func));
        if uses_subgroups(kernel.function()) {
            kernel.module.functions[kernel.interface.function] = structurize(kernel.function())?.func;
        }
        Ok(Box::new(Interpreted(kernel, self.1)))
    }
}

struct Interpreted(Kernel, Runner);

/// The parameters whose buffers overlap, in order of address, and where the last of them ends.
pub(crate) fn overlapping(params: &[Binding]) -> Vec<(Vec<(usize, &Buffer)>, usize)> {
    let buffers = params.iter().enumerate().filter_map(|(index, param)| match param {
        Binding::Buffer(buffer) => Some((index, buffer)),
        _ => None,
    });
    let mut buffers = buffers.collect::<Vec<_>>();
    let mut groups = Vec::<(Vec<_>, usize)>::new();
    buffers.sort_by_key(|(_, buffer)| buffer.as_ptr());
    for (index, buffer) in buffers {
        let start = buffer.as_ptr().addr();
        match groups.last_mut().filter(|(_, end)| start < *end) {
            Some((members, end)) => {
                members.push((index, buffer));
                *end = (*end).max(start + buffer.len());
            }
            None => groups.push((vec![(index, buffer)], start + buffer.len())),
        }
    }
    groups
}

impl Executable for Interpreted {
    fn launch(&self, grid: &Grid, params: &[Binding]) -> Result<()> {
        self.launch_linked(grid, params, &[])
    }

    fn launch_linked(&self, grid: &Grid, given: &[Binding], links: &[Link]) -> Result<()> {
        let targets = links.iter().map(|link| Binding::Buffer(link.target.clone()));
        let params = &given.iter().cloned().chain(targets).collect::<Vec<_>>();
        let Kernel { module, interface, .. } = &self.0;
        let func = self.0.function();
        let bits = |index: usize| func.params().get(index).map_or(64, |&param| func.ty(param).bits());
        let name = |index: usize| match interface.params.get(index) {
            None => "an allocation".into(),
            Some(&Param::Pointer { argument }) => format!("`{}`", interface.arguments[argument].name),
            _ => "the launch's own buffer".into(),
        };
        let groups = overlapping(params);
        let mut memory = Memory::new(groups.iter().flat_map(|group| &group.0).map(|x| bits(x.0)).min().unwrap_or(64));
        let mut args = vec![0; params.len()];
        for (members, end) in groups {
            let first = members[0].0;
            let start = members[0].1.as_ptr();
            // SAFETY: buffers that overlap are parts of one allocation, and no other group touches this range.
            let address =
                memory.add(&name(first), unsafe { std::slice::from_raw_parts_mut(start, end - start.addr()) })?;
            for (index, buffer) in members {
                args[index] = address + (buffer.as_ptr().addr() - start.addr()) as u64;
            }
        }
        for (index, param) in params.iter().enumerate() {
            match *param {
                Binding::Bits(bits) => args[index] = bits,
                Binding::Local(size) => args[index] = memory.add_zeros(&name(index), size, bits(index))?,
                Binding::Buffer(_) => {}
            }
        }
        for (link, address) in links.iter().zip(args.split_off(given.len())) {
            let holds = |(param, &start): (&Binding, &u64)| match param {
                Binding::Buffer(buffer) if buffer.overlaps(&link.place) => {
                    Some(start + (link.place.address() - buffer.address()) as u64)
                }
                _ => None,
            };
            given
                .iter()
                .zip(&args)
                .find_map(holds)
                .into_iter()
                .for_each(|place| memory.write(place, &address.to_le_bytes()));
        }
        self.1(module, interface.function, grid, &args, &mut memory)
    }
}
