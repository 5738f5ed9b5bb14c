//! What the runtime and the dispatcher do: arguments, initial registers, work-groups and barriers.

use lanewise_base::{Diagnostic, Result};
use lanewise_gcn_isa::{Isa, Operand};

use crate::memory::*;
use crate::rules::Rule;
use crate::wave::{Program, State, Wave};
use crate::{CodeObject, Kernel, Outcome};

pub enum Argument {
    /// A value, or the address of a region.
    Bytes(Vec<u8>),
    /// This many bytes of LDS.
    Local(u32),
}

pub struct Launch<'a> {
    pub kernel: &'a str,
    /// One for each of the kernel's own. A further [`Argument::Local`] is for its variables of unknown size.
    pub arguments: &'a [Argument],
    pub dimensions: u16,
    pub global_size: [u32; 3],
    pub group_size: [u32; 3],
    pub global_offset: [u64; 3],
    /// A wave that runs more instructions than this is an error.
    pub instruction_limit: u64,
}

/// The most that any generation has.
const LDS_BYTES: u32 = 160 << 10;
const LARGEST_SEGMENT: u32 = 1 << 20;
/// What a kernel gets beyond its fixed size when it says that its stack is dynamic.
const DYNAMIC_STACK_BYTES: u32 = 16384;

fn put(bytes: &mut [u8], offset: usize, size: usize, value: u64) {
    bytes[offset..][..size.min(8)].copy_from_slice(&value.to_le_bytes()[..size.min(8)]);
}

impl Launch<'_> {
    fn hidden(&self, kind: &str, dynamic_lds: u32) -> u64 {
        let axis = kind.bytes().last().map_or(0, |letter| usize::from(letter.wrapping_sub(b'x')) % 3);
        match kind.trim_end_matches(['x', 'y', 'z']) {
            "hidden_block_count_" => (self.global_size[axis] / self.group_size[axis]).into(),
            "hidden_group_size_" => self.group_size[axis].into(),
            "hidden_remainder_" => (self.global_size[axis] % self.group_size[axis]).into(),
            "hidden_global_offset_" => self.global_offset[axis],
            "hidden_grid_dims" => self.dimensions.into(),
            "hidden_private_base" => PRIVATE_APERTURE >> 32,
            "hidden_shared_base" => SHARED_APERTURE >> 32,
            "hidden_queue_ptr" => QUEUE_BASE,
            "hidden_dynamic_lds_size" => dynamic_lds.into(),
            _ => 0,
        }
    }

    /// The argument segment, and the bytes of LDS in all.
    fn kernarg(&self, kernel: &Kernel) -> Result<(Vec<u8>, u32)> {
        let mut bytes = vec![0; kernel.descriptor.kernarg_bytes.next_multiple_of(64) as usize];
        let mut lds = kernel.descriptor.lds_bytes;
        let (hidden, explicit): (Vec<_>, Vec<_>) =
            kernel.parameters.iter().partition(|x| x.kind.starts_with("hidden_"));
        let (arguments, dynamic_lds) = match self.arguments {
            [arguments @ .., Argument::Local(size)] if arguments.len() == explicit.len() => (arguments, *size),
            arguments => (arguments, 0),
        };
        lds = lds.saturating_add(dynamic_lds);
        if explicit.len() != arguments.len() {
            let wanted = explicit.len();
            let given = self.arguments.len();
            return Err(Diagnostic::invalid(format!("kernel `{}` takes {wanted} arguments, not {given}", self.kernel)));
        }
        for (parameter, argument) in explicit.into_iter().zip(arguments) {
            match argument {
                Argument::Bytes(value) => {
                    let size = value.len().min(parameter.size);
                    bytes[parameter.offset..][..size].copy_from_slice(&value[..size]);
                }
                Argument::Local(size) => {
                    lds = lds.min(2 * LDS_BYTES).next_multiple_of(128);
                    put(&mut bytes, parameter.offset, parameter.size, lds.into());
                    lds = lds.saturating_add(*size);
                }
            }
        }
        for parameter in hidden {
            let value = self.hidden(&parameter.kind, lds - kernel.descriptor.lds_bytes);
            put(&mut bytes, parameter.offset, parameter.size, value);
        }
        Ok((bytes, lds))
    }

    fn dispatch_packet(&self, kernel: &Kernel, lds: u32) -> [u8; 64] {
        let mut packet = [0; 64];
        put(&mut packet, 2, 2, self.dimensions.into());
        for axis in 0..3 {
            put(&mut packet, 4 + 2 * axis, 2, self.group_size[axis].into());
            put(&mut packet, 12 + 4 * axis, 4, self.global_size[axis].into());
        }
        put(&mut packet, 24, 4, kernel.descriptor.scratch_bytes.into());
        put(&mut packet, 28, 4, lds.into());
        put(&mut packet, 40, 8, KERNARG_BASE);
        packet
    }

    fn start_wave(&self, kernel: &Kernel, isa: Isa, group: [u32; 3], size: [u32; 3], number: u32) -> Outcome<Wave> {
        let descriptor = kernel.descriptor;
        let enabled = |bit: u32| descriptor.rsrc2 >> bit & 1 != 0;
        let dynamic = if descriptor.properties >> 11 & 1 != 0 { DYNAMIC_STACK_BYTES } else { 0 };
        let scratch = if enabled(0) { descriptor.scratch_bytes.next_multiple_of(4) + dynamic } else { 0 };
        let mut wave = Wave::new(isa, &descriptor, scratch as usize, (number + 1) * 0x1_0000);

        let pair = |address: u64| vec![address as u32, (address >> 32) as u32];
        let swizzled_by_lane = [pair(SCRATCH_BASE | 1 << 63), vec![u32::MAX, 1 << 23]].concat();
        let dispatch_id = pair(0);
        let scratch_size = vec![scratch];
        let [packet, queue, kernarg, flat_scratch] = [PACKET_BASE, QUEUE_BASE, KERNARG_BASE, SCRATCH_BASE].map(pair);
        let user = [swizzled_by_lane, packet, queue, kernarg, dispatch_id, flat_scratch, scratch_size];
        let asked_for = user.into_iter().enumerate().filter(|(bit, _)| descriptor.properties >> bit & 1 != 0);
        let mut sgprs: Vec<u32> = asked_for.flat_map(|(_, values)| values).collect();
        let user_count = (descriptor.rsrc2 >> 1 & 31) as usize;
        if user_count < sgprs.len() {
            return Err("the descriptor enables more user SGPRs than it counts".into());
        }
        sgprs.resize(user_count, GARBAGE);
        if isa.has(Rule::IdsInTrapRegisters) {
            let id = |axis: u32| if enabled(7 + axis) { group[axis as usize] } else { GARBAGE };
            let trap_registers = &mut wave.sgprs[usize::from(Operand::TTMP)..];
            trap_registers[7] = if enabled(9) { id(1) & 0xffff | id(2) << 16 } else { id(1) };
            trap_registers[8] = GARBAGE & !(31 << 25) | number << 25;
            trap_registers[9] = id(0);
        } else {
            sgprs.extend((0..3).filter(|&axis| enabled(7 + axis)).map(|axis| group[axis as usize]));
        }
        sgprs.extend(enabled(10).then_some(0));
        sgprs.extend((enabled(0) && !isa.has(Rule::ScratchSetUpByHardware)).then_some(wave.scratch_offset));
        wave.sgprs[..sgprs.len()].copy_from_slice(&sgprs);

        let axes = (descriptor.rsrc2 >> 11 & 3).min(2) as usize + 1;
        let items = number * isa.lanes()..((number + 1) * isa.lanes()).min(size.iter().product());
        wave.set(Operand::new(Operand::EXEC, 2), u64::MAX >> (64 - items.len()));
        for (lane, item) in items.enumerate() {
            let id = [item % size[0], item / size[0] % size[1], item / size[0] / size[1]];
            if isa.has(Rule::ItemIdsInOneRegister) {
                wave.vgprs[0][lane] = (0..axes).map(|axis| id[axis] << (10 * axis)).sum();
            } else {
                (0..axes).for_each(|axis| wave.vgprs[axis][lane] = id[axis]);
            }
        }
        Ok(wave)
    }

    /// Runs each wave up to the next barrier, in turn, until all have ended.
    fn run_group(&self, kernel: &Kernel, group: [u32; 3], program: &mut Program, memory: &mut Memory) -> Outcome {
        let isa = program.isa;
        let size = [0, 1, 2].map(|x| self.group_size[x].min(self.global_size[x] - group[x] * self.group_size[x]));
        let count = size.iter().product::<u32>().div_ceil(isa.lanes());
        let mut waves =
            (0..count).map(|x| self.start_wave(kernel, isa, group, size, x)).collect::<Outcome<Vec<_>>>()?;
        memory.lds.fill(GARBAGE as u8);
        while !waves.is_empty() {
            for wave in &mut waves {
                wave.run(program, memory, self.instruction_limit)?;
            }
            waves.retain(|wave| wave.state != State::Ended);
        }
        Ok(())
    }
}

impl CodeObject {
    pub fn run(&mut self, launch: &Launch, regions: &mut [Region]) -> Result<()> {
        let name = launch.kernel;
        let missing = || Diagnostic::invalid(format!("the code object has no kernel `{name}`"));
        let kernel = self.kernels.iter().find(|kernel| kernel.name == name).ok_or_else(missing)?;
        let items = launch.group_size.iter().fold(1u64, |items, &size| items.saturating_mul(size.into()));
        if !(1..=kernel.largest_group.min(1024)).contains(&items) {
            let most = kernel.largest_group;
            return Err(Diagnostic::invalid(format!(
                "kernel `{name}` takes groups of 1 to {most} work-items, not {items}"
            )));
        }
        if kernel.descriptor.scratch_bytes.max(kernel.descriptor.kernarg_bytes) > LARGEST_SEGMENT {
            return Err(Diagnostic::limit(format!("kernel `{name}` needs more than 1 MiB of scratch or of arguments")));
        }
        let (mut kernarg, lds) = launch.kernarg(kernel)?;
        if lds > LDS_BYTES {
            return Err(Diagnostic::limit(format!(
                "kernel `{name}` needs {lds} bytes of local memory, of {LDS_BYTES}"
            )));
        }
        let mut packet = launch.dispatch_packet(kernel, lds);
        let mut queue = [0; 256];
        put(&mut queue, 0x40, 4, SHARED_APERTURE >> 32);
        put(&mut queue, 0x44, 4, PRIVATE_APERTURE >> 32);

        let split = self.writable_from.min(self.image.len());
        let (fixed, variables) = self.image.split_at_mut(split);
        let isa = Isa { generation: self.processor.generation, wave32: kernel.descriptor.properties >> 10 & 1 != 0 };
        let mut program = Program::new(isa, fixed.to_vec());
        let image = image_base(isa);
        let own = [(image, fixed), (KERNARG_BASE, &mut kernarg), (PACKET_BASE, &mut packet), (QUEUE_BASE, &mut queue)];
        let own = own.into_iter().map(|(address, bytes)| Region { address, bytes, writable: false });
        let variables = Region { address: image + split as u64, bytes: variables, writable: true };
        let given = regions.iter_mut().map(|x| Region { address: x.address, bytes: x.bytes, writable: x.writable });
        let mut memory = Memory::new(given.chain(own).chain([variables]).collect());
        memory.lds = vec![0; lds as usize];

        let [width, height, depth] = [0, 1, 2].map(|axis| launch.global_size[axis].div_ceil(launch.group_size[axis]));
        for group in (0..depth).flat_map(|z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z]))) {
            let located = |fault| Diagnostic::invalid(format!("kernel `{name}`, work-group {group:?}: {fault}"));
            launch.run_group(kernel, group, &mut program, &mut memory).map_err(located)?;
        }
        Ok(())
    }
}
