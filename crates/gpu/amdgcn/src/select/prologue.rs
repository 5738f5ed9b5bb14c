//! What a wave finds in its registers when it starts. The prologue is built last, when it is known what the body uses.

use std::collections::BTreeSet;

use lanewise_base::{Diagnostic, Result};
use lanewise_gcn_isa::{Feature, Inst, Op as Machine, Op::*, Operand};
use lanewise_kir::{Block, InstData, Op, Query, Space, Value};
use lanewise_opt::split_offset;

use super::memory::{Piece, scalar_load_op};
use super::operands::LITERAL;
use super::words::{ONES, Shift, ZERO};
use super::{Selector, Val};
use crate::hardware::Hardware;
use crate::mir::{Arg, File, Node, Part, Reference, Role, STACK_POINTER};
use crate::{Abi, Convention};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    Dispatch,
    Queue,
    Arguments,
    DispatchId,
    HiddenArguments,
    GroupId(u8),
    ItemId(u8),
    /// Ten bits for each axis, as callees take them.
    ItemIds,
    ReturnAddress,
}

/// What the dispatcher must know of a function.
#[derive(Clone, Debug, Default)]
pub struct Interface {
    /// The user SGPRs of a kernel, as in its descriptor: scratch resource, dispatch packet, queue, arguments, dispatch id
    /// and flat scratch, a bit for each.
    pub user_sgpr_kinds: u16,
    pub user_sgprs: u16,
    /// With those that the hardware adds.
    pub initial_sgprs: u16,
    pub group_ids: [bool; 3],
    pub last_item_axis: u8,
    pub lds_bytes: u32,
    pub uses_hidden_arguments: bool,
    pub uses_flat_scratch: bool,
    pub pixel_inputs: u32,
}

/// A temporary, and the operand code of the first register that it arrives in.
pub(super) type Arrival = (Arg, u16);

#[derive(Default)]
pub(super) struct Received {
    pub arrivals: Vec<Arrival>,
    /// The temporaries that take the kernel's arguments, and their byte offsets.
    loads: Vec<(Arg, u32)>,
    /// How many SGPRs a shader's parameters take.
    pub sgprs: u16,
}

/// Where callable functions get their inputs.
pub(super) const PASSED_INPUTS: [(Input, u16); 8] = [
    (Input::Dispatch, 4),
    (Input::Queue, 6),
    (Input::HiddenArguments, 8),
    (Input::DispatchId, 10),
    (Input::GroupId(0), 12),
    (Input::GroupId(1), 13),
    (Input::GroupId(2), 14),
    (Input::ItemIds, Operand::VGPR + 31),
];

const ARGUMENT_BYTES: u64 = 1 << 19;
pub(super) const M0: Arg = Arg::Fixed(Operand::new(Operand::M0, 1));

pub(super) fn trap_register(number: u16) -> Arg {
    Arg::Fixed(Operand::new(Operand::TTMP + number, 1))
}

impl Selector<'_> {
    pub(super) fn input(&mut self, input: Input) -> Result<Arg> {
        if matches!(self.job.entry.convention, Convention::Shader(_)) {
            return Err(Diagnostic::unsupported("a kernel's work-item functions or dispatch data in a shader"));
        }
        let (file, dwords) = match input {
            Input::GroupId(_) => (File::Scalar, 1),
            Input::ItemId(_) | Input::ItemIds => (File::Vector, 1),
            _ => (File::Scalar, 2),
        };
        Ok(*self.inputs.entry(input).or_insert_with(|| self.code.temp(file, dwords)))
    }

    pub(super) fn query(&mut self, query: Query, axis: u8, result: Value) -> Result<Val> {
        let id = self.input(if query == Query::LocalId { Input::ItemId(axis) } else { Input::GroupId(axis) })?;
        Ok(Val::pair(id, if self.func.ty(result).bits() == 64 { ZERO } else { Arg::None }))
    }

    /// Where among the kernel's arguments a load reads, if it does so at a constant place.
    pub(super) fn kernel_argument_offset(&self, load: &InstData) -> Option<u32> {
        let (base, offset) = split_offset(self.func, load.args[0]);
        let Op::Intrinsic(symbol, _) = self.func.producer(base)?.op else { return None };
        let start = match self.func.symbols[symbol].as_str() {
            "amdgcn.kernarg.segment.ptr" => 0,
            "amdgcn.implicitarg.ptr" => self.job.entry.hidden_offset(self.job.target.abi),
            _ => return None,
        };
        u16::try_from(offset)
            .ok()
            .filter(|_| self.job.entry.convention == Convention::Kernel)
            .map(|offset| start + u32::from(offset))
    }

    pub(super) fn kernel_argument_pieces(&self, start: u32, bytes: u32) -> Vec<Piece> {
        (start / 4..(start + bytes).div_ceil(4)).map(|dword| (4 * dword, 4, self.kernel_arguments[&dword])).collect()
    }

    pub(super) fn receive_parameters(&mut self, blocks: &[Block]) -> Result<Received> {
        match self.job.entry.convention {
            Convention::Kernel => self.receive_kernel_arguments(blocks),
            _ => self.receive_registers(),
        }
    }

    /// Covers the wanted dwords with few scalar loads, none of which reads past `end`.
    fn plan_argument_loads(&mut self, mut wanted: BTreeSet<u32>, end: u32) -> Vec<(Arg, u32)> {
        let mut loads = Vec::new();
        while let Some(&first) = wanted.first() {
            // Pointers must land in even registers, and they lie at even distances from the first argument.
            let even = first.saturating_sub((first + u32::from(self.job.target.abi == Abi::Bare)) % 2);
            let is_worthwhile = |&dwords: &u32| {
                let mut covered = wanted.range(even..even + dwords);
                4 * (even + dwords) <= end
                    && 2 * covered.clone().count() as u32 >= dwords.max(3)
                    && covered.next_back().is_some_and(|&last| last >= even + dwords / 2)
            };
            let (start, dwords) =
                [16, 8, 4, 2].into_iter().find(is_worthwhile).map_or((first, 1), |dwords| (even, dwords));
            let temp = self.code.temp(File::Scalar, dwords as u8);
            self.kernel_arguments.extend((start..).zip(temp.parts()).filter(|(dword, _)| wanted.remove(dword)));
            loads.push((temp, 4 * start));
        }
        loads
    }

    fn receive_kernel_arguments(&mut self, blocks: &[Block]) -> Result<Received> {
        let entry = self.job.entry;
        let abi = self.job.target.abi;
        let func = self.func;
        if entry.parameters.iter().map(|x| u64::from(x.size) + u64::from(x.align)).sum::<u64>() > ARGUMENT_BYTES {
            return Err(Diagnostic::limit("a kernel's arguments take more than 512 KiB"));
        }
        let (offsets, end) = entry.argument_offsets(abi);
        let parts = entry
            .parameters
            .iter()
            .zip(offsets)
            .flat_map(|(x, start)| x.parts.iter().map(move |part| (x, start + part)));
        let used: Vec<_> = parts.zip(func.params()).filter(|&(_, &param)| self.use_counts[param] > 0).collect();
        let loads = func.insts_in(blocks).filter(|data| matches!(data.op, Op::Load(_)));
        let explicit = used.iter().map(|&((x, offset), &param)| (offset, func.ty(param).bytes().min(x.size)));
        let spans = explicit
            .chain(loads.filter_map(|data| Some((self.kernel_argument_offset(data)?, self.loaded_bytes(data)))));
        let wanted: BTreeSet<u32> = spans.flat_map(|(start, bytes)| start / 4..(start + bytes).div_ceil(4)).collect();
        let reach = wanted.last().map_or(0, |last| 4 * last + 4);
        self.interface.uses_hidden_arguments = reach > entry.hidden_offset(abi);
        let loads = self.plan_argument_loads(wanted, reach.max(end).next_multiple_of(16));
        for ((parameter, offset), &param) in used {
            let ty = func.ty(param);
            let val = match ty.space() {
                Some(Space::Global | Space::Generic) if ty.bits() == 32 => {
                    return Err(Diagnostic::unsupported("a kernel with 32-bit global pointers")
                        .help("compile for a 64-bit target"));
                }
                Some(_) if parameter.size < ty.bytes() => Val::pair(self.kernel_arguments[&(offset / 4)], ZERO),
                _ => self.assemble(&self.kernel_argument_pieces(offset, ty.bytes()), offset, ty),
            };
            self.define(param, val);
        }
        Ok(Received { loads, ..Received::default() })
    }

    pub(super) fn prologue(&mut self, received: &Received) -> Result<()> {
        self.current = 0;
        self.cache.forget_all();
        let mut arrivals = received.arrivals.clone();
        let is_packed = self.code.is_callable || self.isa.has(Hardware::PackedItemIds);
        let axes: Vec<u8> = (0..3).filter(|&axis| self.inputs.contains_key(&Input::ItemId(axis))).collect();
        let passes_ids = self.inputs.contains_key(&Input::ItemIds);
        self.interface.last_item_axis = if passes_ids { 2 } else { axes.last().copied().unwrap_or(0) };
        if is_packed && !axes.is_empty() {
            self.input(Input::ItemIds)?;
        }
        let [wave_offset, flat_scratch] = [1, 2].map(|dwords| self.code.temp(File::Scalar, dwords));
        self.interface.uses_flat_scratch =
            (self.uses_flat_scratch || self.code.has_calls) && self.isa.has(Hardware::FlatScratchSetUp);
        if self.interface.uses_flat_scratch {
            self.scratch_resource();
        }
        let needs_setup =
            self.code.frame.available && !self.isa.has(Hardware::ArchitectedScratch) && !self.code.is_callable;
        match self.job.entry.convention {
            Convention::Kernel => self.kernel_inputs(&mut arrivals, !received.loads.is_empty(), flat_scratch)?,
            Convention::Shader(_) => {
                (self.interface.user_sgprs, self.interface.initial_sgprs) = (received.sgprs, received.sgprs)
            }
            Convention::Callable => {
                let passed = PASSED_INPUTS.into_iter().filter(|&(input, _)| !self.is_in_trap_register(input));
                let passed = passed.chain([(Input::ReturnAddress, 30)]);
                arrivals.extend(passed.filter_map(|(input, code)| Some((*self.inputs.get(&input)?, code))));
            }
        }
        if needs_setup {
            arrivals.push((wave_offset, self.interface.initial_sgprs));
            self.interface.initial_sgprs += 1;
            // Spill code needs the scratch that this sets up.
            self.code.info(wave_offset).spillable = false;
        }

        let pinned: Vec<Arg> = arrivals.iter().map(|&(temp, code)| self.code.pinned(code, temp.dwords())).collect();
        self.push(Node::marker(&pinned, &[]));
        let mut copies: Vec<_> = arrivals.iter().map(|&(temp, _)| temp).zip(pinned).collect();
        copies.extract_if(.., |(temp, _)| !temp.is_vector()).for_each(|(temp, pinned)| self.copy(temp, pinned.parts()));
        if needs_setup {
            self.set_up_scratch(wave_offset, flat_scratch);
        }
        self.enter_pixel_modes();
        copies.into_iter().for_each(|(temp, pinned)| self.copy(temp, pinned.parts()));
        for &(temp, offset) in &received.loads {
            let base = self.inputs[&Input::Arguments];
            let fits = offset <= 1020 || self.isa.has(Feature::ScalarByteOffsets);
            let (register, offset) = if fits { (Arg::None, offset) } else { (self.sgpr(Arg::Const(offset)), 0) };
            self.push(Node::new(
                Role::Load,
                Inst::with_imm(scalar_load_op(temp.dwords().into()), offset as i32),
                &[temp],
                &[base, register],
            ));
        }
        if self.code.has_calls && !self.code.is_callable {
            let node = Node::new(Role::Effect, Inst::new(s_mov_b32), &[STACK_POINTER], &[LITERAL]);
            self.push(Node { reference: Reference::FrameSize, ..node });
        }
        if self.uses_lds {
            self.open_lds();
        }
        self.derive_inputs(is_packed, &axes);
        if self.isa.has(Hardware::IdsInTrapRegisters) {
            self.read_group_ids();
        }
        Ok(())
    }

    pub(super) fn is_in_trap_register(&self, input: Input) -> bool {
        matches!(input, Input::GroupId(_)) && self.isa.has(Hardware::IdsInTrapRegisters)
    }

    /// The ids along y and z share a register, if the descriptor asks for z.
    fn read_group_ids(&mut self) {
        let may_have_z = self.code.is_callable || self.interface.group_ids[2];
        for axis in 0..3 {
            let Some(&temp) = self.inputs.get(&Input::GroupId(axis)) else { continue };
            let id = match axis {
                0 => trap_register(9),
                1 if may_have_z => self.field(trap_register(7), 0, 16, false),
                1 => trap_register(7),
                _ => self.field(trap_register(7), 16, 16, false),
            };
            self.copy(temp, [id]);
        }
    }

    pub(super) fn open_lds(&mut self) {
        if self.isa.has(Hardware::LdsLimitInM0) {
            self.set_scalar(s_mov_b32, M0, &[ONES]);
        }
    }

    pub(super) fn set_scalar(&mut self, op: Machine, register: Arg, sources: &[Arg]) {
        let mut node = self.scalar_node(op, &sources.iter().map(|&source| source.into()).collect::<Vec<_>>());
        node.role = Role::Effect;
        node.dst[0] = register;
        self.push(node);
    }

    fn derive_inputs(&mut self, is_packed: bool, axes: &[u8]) {
        let id = |this: &Self, axis| this.inputs[&Input::ItemId(axis)];
        match self.inputs.get(&Input::ItemIds).copied() {
            Some(ids) if is_packed => {
                for &axis in axes {
                    let is_alone = !self.code.is_callable && self.interface.last_item_axis == 0;
                    let unpacked = if is_alone { ids } else { self.field(ids, 10 * u32::from(axis), 10, false) };
                    self.copy(id(self, axis), [unpacked]);
                }
            }
            Some(ids) => {
                let packed = (0..3).fold(ZERO, |sum, axis| self.shift_or(id(self, axis), 10 * u32::from(axis), sum));
                self.copy(ids, [packed]);
            }
            None => {}
        }
        if let Some(&hidden) = self.inputs.get(&Input::HiddenArguments).filter(|_| !self.code.is_callable) {
            let offset = Val::constant(self.job.entry.hidden_offset(self.job.target.abi).into());
            let address = self.add_wide(Val::of(self.inputs[&Input::Arguments]), offset, false);
            self.copy(hidden, address.parts());
        }
    }

    fn kernel_inputs(&mut self, arrivals: &mut Vec<Arrival>, has_arguments: bool, flat_scratch: Arg) -> Result<()> {
        let is_driven = self.job.target.abi != Abi::Bare;
        self.interface.uses_hidden_arguments |= self.inputs.contains_key(&Input::HiddenArguments);
        if has_arguments || self.interface.uses_hidden_arguments || !is_driven {
            self.input(Input::Arguments)?;
        }
        let interface = &mut self.interface;
        if self.code.frame.available && !self.isa.has(Hardware::ArchitectedScratch) && is_driven {
            interface.user_sgpr_kinds = 1;
            interface.user_sgprs = 4;
        }
        let pointers = [Input::Dispatch, Input::Queue, Input::Arguments, Input::DispatchId]
            .map(|input| self.inputs.get(&input).copied());
        let flat_scratch = (interface.uses_flat_scratch && is_driven).then_some(flat_scratch);
        for (bit, temp) in
            (1..).zip(pointers.into_iter().chain([flat_scratch])).filter_map(|(bit, temp)| Some((bit, temp?)))
        {
            arrivals.push((temp, interface.user_sgprs));
            interface.user_sgpr_kinds |= 1 << bit;
            interface.user_sgprs += 2;
        }
        interface.group_ids = [0, 1, 2].map(|axis| axis == 0 || self.inputs.contains_key(&Input::GroupId(axis)));
        let axes: Vec<u8> = (0..3).filter(|&axis| interface.group_ids[usize::from(axis)]).collect();
        // These processors start a wave of 32 wrongly unless at least 16 SGPRs are initialised.
        if matches!(self.job.target.processor.names[0], "gfx1100" | "gfx1102" | "gfx11-generic") {
            interface.user_sgprs = interface.user_sgprs.max(16 - axes.len() as u16);
        }
        interface.initial_sgprs = interface.user_sgprs;
        for axis in axes.into_iter().filter(|_| !self.isa.has(Hardware::IdsInTrapRegisters)) {
            arrivals.extend(self.inputs.get(&Input::GroupId(axis)).map(|&temp| (temp, interface.initial_sgprs)));
            interface.initial_sgprs += 1;
        }
        if self.isa.has(Hardware::PackedItemIds) {
            arrivals.extend(self.inputs.get(&Input::ItemIds).map(|&temp| (temp, Operand::VGPR)));
            return Ok(());
        }
        for axis in 0..3 {
            if self.inputs.contains_key(&Input::ItemId(axis)) || self.inputs.contains_key(&Input::ItemIds) {
                arrivals.push((self.input(Input::ItemId(axis))?, Operand::VGPR + u16::from(axis)));
            }
        }
        Ok(())
    }

    fn set_up_scratch(&mut self, wave_offset: Arg, flat_scratch: Arg) {
        let resource = self.code.frame.resource;
        let is_given = self.interface.user_sgpr_kinds & 1 != 0;
        if !is_given {
            for (index, name) in [(0, "SCRATCH_RSRC_DWORD0"), (1, "SCRATCH_RSRC_DWORD1")] {
                let node = Node::new(Role::Effect, Inst::new(s_mov_b32), &[resource.part(index)], &[LITERAL]);
                let reference = Reference::Symbol(self.symbol(name), Part::Absolute);
                self.push(Node { reference, ..node });
            }
            // Lanes interleaved by dwords, over the wave's size.
            let format = match self.isa.generation.major() {
                ..8 => 0x00e8_f000,
                8 => 0x00e8_0000,
                9 => 0x00e0_0000,
                _ => 0x31c1_6000 | u32::from(!self.isa.wave32) << 21,
            };
            self.set_scalar(s_mov_b32, resource.part(2), &[ONES]);
            self.set_scalar(s_mov_b32, resource.part(3), &[Arg::Const(format)]);
        }
        self.set_scalar(s_add_u32, resource.part(0), &[resource.part(0), wave_offset]);
        self.set_scalar(s_addc_u32, resource.part(1), &[resource.part(1), ZERO]);
        if !self.interface.uses_flat_scratch {
            return;
        }
        let register = Arg::Fixed(Operand::new(Operand::flat_scratch(self.isa.generation), 2));
        if !self.isa.has(Hardware::FlatScratchIsAddress) {
            // The size for each lane, and the wave's offset in units of 256 bytes.
            let start = if is_given { self.add(flat_scratch.part(0), wave_offset) } else { wave_offset };
            let start = self.shift(Shift::Logical, start, Arg::Const(8));
            self.set_scalar(
                s_mov_b32,
                register.part(0),
                &[if is_given { flat_scratch.part(1) } else { Arg::Const(0x1_fffc) }],
            );
            return self.set_scalar(s_mov_b32, register.part(1), &[start]);
        }
        let address = match is_given {
            true => self.add_wide(Val::of(flat_scratch), Val::pair(wave_offset, ZERO), false),
            false => Val::pair(resource.part(0), self.and(resource.part(1), Arg::Const(0xffff))),
        };
        for (index, half) in (0..).zip(address.parts()) {
            // Hardware registers 20 and 21, all 32 bits.
            let field = (31 << 11 | (20 + u16::from(index))) as i16;
            if self.isa.has(Feature::FlatScratchOperand) {
                self.set_scalar(s_mov_b32, register.part(index), &[half]);
            } else {
                self.effect(Inst::with_imm(s_setreg_b32, field.into()), &[], &[half]);
            }
        }
    }
}
