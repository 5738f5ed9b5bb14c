//! What a function needs of the hardware, as a kernel descriptor, as Mesa's header, or as register values.

use lanewise_gcn_isa::{Feature, Operand, Traits};

use super::Compiled;
use crate::allocate::Allocation;
use crate::branches::Listing;
use crate::hardware::Hardware;
use crate::mir::Code;
use crate::select::Interface;
use crate::target::CALLEE_VGPRS;
use crate::{Abi, CodeObjectVersion, Convention, Stage, Target};

/// The scratch that a kernel reserves for callees that it cannot see.
const CALLEE_STACK_BYTES: u32 = 16384;

#[derive(Clone, Copy, Debug)]
pub struct Usage {
    /// One more than the highest in use, not counting VCC and its kin.
    pub sgprs: u32,
    pub vgprs: u32,
    pub uses_vcc: bool,
    pub scratch_bytes: u32,
    pub uses_scratch: bool,
    pub has_calls: bool,
    pub spilled_sgprs: u32,
    pub spilled_vgprs: u32,
}

impl Usage {
    /// Where the accumulation registers would start, in the file that they share with the VGPRs.
    pub(super) fn accumulator_offset(&self) -> u32 {
        self.vgprs.next_multiple_of(4)
    }
    pub fn of(
        listing: &Listing,
        code: &Code,
        allocation: &Allocation,
        interface: &Interface,
        target: &Target,
    ) -> Usage {
        let unpacked_ids = if target.isa.has(Hardware::PackedItemIds) { 0 } else { interface.last_item_axis.into() };
        let mut sgprs = u32::from(interface.initial_sgprs);
        let mut vgprs = 1 + unpacked_ids;
        let mut uses_vcc = code.has_calls;
        // Parameters and results count even if no instruction touches them.
        let pinned = code.temps.iter().filter_map(|temp| Some(Operand::new(temp.pinned?, temp.dwords)));
        for operand in
            listing.lines.iter().flat_map(|line| line.inst.dst.into_iter().chain(line.inst.src)).chain(pinned)
        {
            let end = operand.registers().end as u32;
            match operand.code {
                _ if !operand.is_some() => {}
                Operand::VGPR.. => vgprs = vgprs.max(end - 256),
                code if code < target.isa.sgprs() => sgprs = sgprs.max(end),
                code => uses_vcc |= code & !1 == Operand::VCC,
            }
        }
        if code.has_calls {
            sgprs = target.sgpr_limit().into();
            vgprs = vgprs.max(CALLEE_VGPRS.into());
        }
        Usage {
            sgprs,
            vgprs,
            uses_vcc,
            scratch_bytes: code.frame.bytes.next_multiple_of(if code.has_calls { 16 } else { 4 })
                + CALLEE_STACK_BYTES * u32::from(code.has_calls),
            uses_scratch: code.frame.available,
            has_calls: code.has_calls,
            spilled_sgprs: allocation.spilled_sgprs,
            spilled_vgprs: allocation.spilled_vgprs,
        }
    }
}

/// A field of a kernel descriptor: its directive, its place in bits from the start, and its value.
type Field = (&'static str, u32, u32);

const RSRC3: u32 = 44 * 8;
const RSRC1: u32 = 48 * 8;
const RSRC2: u32 = 52 * 8;
const PROPERTIES: u32 = 56 * 8;

impl Compiled {
    pub(super) fn argument_bytes(&self, target: &Target) -> u32 {
        let abi = target.abi;
        match self.interface.uses_hidden_arguments {
            true => self.entry.hidden_offset(abi) + if abi == Abi::Hsa { target.version.hidden_bytes() } else { 16 },
            false => self.entry.argument_offsets(abi).1.next_multiple_of(4),
        }
    }

    /// With VCC, the XNACK mask and FLAT_SCRATCH, which sit above the others in that order.
    pub(super) fn total_sgprs(&self, target: &Target) -> u32 {
        let isa = target.isa;
        let extra = match self.interface.uses_flat_scratch {
            _ if target.has_fixed_sgpr_count() => return 96,
            // The assembler counts FLAT_SCRATCH even where there is none.
            _ if !isa.has(Feature::FlatAddresses) => 4,
            _ if isa.has(Hardware::XnackMaskInSgprs) && isa.has(Hardware::ArchitectedScratch) => 6,
            true if isa.has(Hardware::XnackMaskInSgprs) => 6,
            true if isa.has(Feature::FlatScratchOperand) => 4,
            false if isa.has(Hardware::XnackMaskInSgprs) && target.replays_accesses() => 4,
            _ => 2 * u32::from(self.usage.uses_vcc),
        };
        self.usage.sgprs + extra
    }

    /// The fields that a directive sets directly. The register counts are not among them.
    pub(super) fn fields(&self, target: &Target) -> Vec<Field> {
        let interface = &self.interface;
        let kind = |bit: u32| u32::from(interface.user_sgpr_kinds) >> bit & 1;
        let is_kernel = self.entry.convention == Convention::Kernel;
        let scratch = if target.isa.has(Hardware::ArchitectedScratch) {
            "enable_private_segment"
        } else {
            "system_sgpr_private_segment_wavefront_offset"
        };
        let everywhere = [
            ("group_segment_fixed_size", 0, interface.lds_bytes),
            ("private_segment_fixed_size", 32, self.usage.scratch_bytes),
            ("kernarg_size", 64, self.argument_bytes(target)),
            ("user_sgpr_count", RSRC2 + 1, u32::from(interface.user_sgprs).min(31)),
            ("user_sgpr_dispatch_ptr", PROPERTIES + 1, kind(1)),
            ("user_sgpr_queue_ptr", PROPERTIES + 2, kind(2)),
            ("user_sgpr_kernarg_segment_ptr", PROPERTIES + 3, kind(3)),
            ("user_sgpr_dispatch_id", PROPERTIES + 4, kind(4)),
            (scratch, RSRC2, self.usage.uses_scratch.into()),
            ("system_sgpr_workgroup_id_x", RSRC2 + 7, interface.group_ids[0].into()),
            ("system_sgpr_workgroup_id_y", RSRC2 + 8, interface.group_ids[1].into()),
            ("system_sgpr_workgroup_id_z", RSRC2 + 9, interface.group_ids[2].into()),
            ("system_vgpr_workitem_id", RSRC2 + 11, interface.last_item_axis.into()),
            ("float_denorm_mode_32", RSRC1 + 16, 3),
            ("float_denorm_mode_16_64", RSRC1 + 18, 3),
        ];
        let nan_modes = [("dx10_clamp", RSRC1 + 21, 1), ("ieee_mode", RSRC1 + 23, is_kernel.into())];
        let older = [
            ("user_sgpr_private_segment_buffer", PROPERTIES, kind(0)),
            ("user_sgpr_flat_scratch_init", PROPERTIES + 5, kind(5)),
        ];
        let newer = [
            ("wavefront_size32", PROPERTIES + 10, target.isa.wave32.into()),
            ("workgroup_processor_mode", RSRC1 + 29, 1),
            ("memory_ordered", RSRC1 + 30, 1),
            ("forward_progress", RSRC1 + 31, 1),
        ];
        let dynamic_stack = [("uses_dynamic_stack", PROPERTIES + 11, self.usage.has_calls.into())];
        [
            &everywhere[..],
            if target.isa.has(Hardware::IeeeModeFlags) { &nan_modes } else { &[] },
            if target.version == CodeObjectVersion::V4 { &[] } else { &dynamic_stack },
            if target.isa.has(Hardware::ArchitectedScratch) { &[] } else { &older },
            if target.isa.has(Feature::Wave32) { &newer } else { &[] },
        ]
        .concat()
    }

    /// Without the entry's offset, which a relocation gives.
    pub(super) fn descriptor(&self, target: &Target) -> [u32; 16] {
        let sgpr_blocks =
            if target.isa.has(Hardware::CountedSgprs) { self.total_sgprs(target).max(1).div_ceil(8) - 1 } else { 0 };
        let counts =
            [("", RSRC1, self.usage.vgprs.div_ceil(target.isa.vgpr_granule()) - 1), ("", RSRC1 + 6, sgpr_blocks)];
        let has_unified_file = target.isa.has(Feature::UnifiedVgprFile);
        let accumulators = has_unified_file.then_some(("", RSRC3, self.usage.accumulator_offset() / 4 - 1));
        let mut words = [0; 16];
        self.fields(target)
            .into_iter()
            .chain(counts)
            .chain(accumulators)
            .for_each(|(_, bit, value)| words[bit as usize / 32] |= value << (bit % 32));
        words
    }

    /// Without a runtime to do it, the code itself states its LDS.
    fn compute_registers(&self, target: &Target) -> [u32; 2] {
        let words = self.descriptor(target);
        let lds_granule = match target.isa {
            isa if isa.has(Hardware::SmallLds) => 256,
            isa if isa.has(Hardware::LargeLds) => 1280,
            _ => 512,
        };
        [words[12], words[13] | self.interface.lds_bytes.div_ceil(lds_granule) << 15]
    }

    pub(super) fn configuration(&self, target: &Target) -> Vec<[u32; 2]> {
        let [rsrc1, rsrc2] = self.compute_registers(target);
        let granule = if target.isa.has(Hardware::FineScratchGranule) { 256 } else { 1024 };
        let scratch = (self.usage.scratch_bytes * target.isa.lanes()).div_ceil(granule) << 12;
        let graphics = |register| vec![[register, rsrc1 & 0x1f_ffff | 1 << 21], [0x2_86e8, scratch]];
        let mut pairs = match self.entry.convention {
            Convention::Callable => return Vec::new(),
            Convention::Kernel | Convention::Shader(Stage::Compute) => {
                vec![[0xb848, rsrc1], [0xb84c, rsrc2], [0xb860, scratch]]
            }
            Convention::Shader(Stage::Pixel) => {
                let inputs = self.interface.pixel_inputs;
                [graphics(0xb028), vec![[0xb02c, rsrc2 >> 15 << 8], [0x2_86cc, inputs], [0x2_86d0, inputs]]].concat()
            }
            Convention::Shader(Stage::Vertex) => graphics(0xb128),
            Convention::Shader(Stage::Geometry) => graphics(0xb228),
            Convention::Shader(Stage::Export) => graphics(0xb328),
            Convention::Shader(Stage::Hull) => graphics(0xb428),
            Convention::Shader(Stage::Local) => graphics(0xb528),
        };
        pairs.extend([[4, self.usage.spilled_sgprs], [8, self.usage.spilled_vgprs]]);
        pairs
    }

    /// The `amd_kernel_code_t` that comes before a kernel's code for Mesa.
    pub(super) fn mesa_header(&self, target: &Target) -> Option<[u32; 64]> {
        if target.abi != Abi::Mesa || self.entry.convention != Convention::Kernel {
            return None;
        }
        // A generic target's name ends in no digits.
        let digit = |back: usize| target.processor.names[0].chars().nth_back(back - 1).and_then(|x| x.to_digit(16));
        let digit = |back| digit(back).filter(|_| !target.processor.is(Traits::GENERIC)).unwrap_or(0);
        let mut words = [0; 64];
        words[..5].copy_from_slice(&[
            1,
            2,
            1 | u32::from(target.isa.generation.major()) << 16,
            digit(2) | digit(1) << 16,
            256,
        ]);
        words[12..14].copy_from_slice(&self.compute_registers(target));
        // Private elements of 4 bytes, 64-bit pointers, and whether the stack is dynamic.
        words[14] = self.descriptor(target)[14] & 0x47f | 1 << 17 | 1 << 19 | u32::from(self.usage.has_calls) << 20;
        words[15] = self.usage.scratch_bytes;
        words[16] = self.interface.lds_bytes;
        words[18] = self.argument_bytes(target);
        words[21] = self.total_sgprs(target) | self.usage.vgprs << 16;
        words[25] = 0x0004_0404 | target.isa.lanes().ilog2() << 24;
        words[26] = u32::MAX;
        Some(words)
    }
}
