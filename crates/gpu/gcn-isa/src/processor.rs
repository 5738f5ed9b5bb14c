//! The processors, and the facts that follow from a generation.

use crate::Generation::*;
use crate::{ByGeneration, Feature, Generation, Op};

bitflags::bitflags! {
    /// What differs within a generation.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u8 {
        /// It can replay an access after a page fault.
        const XNACK = 1 << 0;
        const SRAMECC = 1 << 1;
        /// No chip, but what several have in common.
        const GENERIC = 1 << 2;
        const NO_DOT_PRODUCTS = 1 << 3;
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Processor {
    /// The name in a target id, then the others.
    pub names: &'static [&'static str],
    pub generation: Generation,
    /// The low byte of the ELF flags.
    pub machine: u8,
    pub traits: Traits,
}

const fn row(names: &'static [&'static str], generation: Generation, machine: u8, traits: Traits) -> Processor {
    Processor { names, generation, machine, traits }
}

const PLAIN: Traits = Traits::empty();
const XNACK: Traits = Traits::XNACK;
const GENERIC: Traits = Traits::GENERIC;
const EARLY: Traits = XNACK.union(Traits::NO_DOT_PRODUCTS);
const SERVER: Traits = XNACK.union(Traits::SRAMECC);

static PROCESSORS: &[Processor] = &[
    row(&["gfx600", "tahiti", "SI"], Gfx6, 0x20, PLAIN),
    row(&["gfx601", "verde", "pitcairn"], Gfx6, 0x21, PLAIN),
    row(&["gfx602", "hainan", "oland"], Gfx6, 0x3a, PLAIN),
    row(&["gfx700", "kaveri"], Gfx7, 0x22, PLAIN),
    row(&["gfx701", "hawaii"], Gfx7, 0x23, PLAIN),
    row(&["gfx702"], Gfx7, 0x24, PLAIN),
    row(&["gfx703", "kabini", "mullins"], Gfx7, 0x25, PLAIN),
    row(&["gfx704", "bonaire"], Gfx7, 0x26, PLAIN),
    row(&["gfx705"], Gfx7, 0x3b, PLAIN),
    row(&["gfx801", "carrizo"], Gfx8, 0x28, XNACK),
    row(&["gfx802", "tonga", "iceland"], Gfx8, 0x29, PLAIN),
    row(&["gfx803", "fiji", "polaris10", "polaris11"], Gfx8, 0x2a, PLAIN),
    row(&["gfx805", "tongapro"], Gfx8, 0x3c, PLAIN),
    row(&["gfx810", "stoney"], Gfx8, 0x2b, XNACK),
    row(&["gfx900"], Gfx9, 0x2c, EARLY),
    row(&["gfx902"], Gfx9, 0x2d, EARLY),
    row(&["gfx904"], Gfx9, 0x2e, EARLY),
    row(&["gfx906"], Gfx9, 0x2f, SERVER),
    row(&["gfx909"], Gfx9, 0x31, EARLY),
    row(&["gfx90c"], Gfx9, 0x32, EARLY),
    row(&["gfx9-generic"], Gfx9, 0x51, EARLY.union(GENERIC)),
    row(&["gfx908"], Cdna1, 0x30, SERVER),
    row(&["gfx90a"], Cdna2, 0x3f, SERVER),
    row(&["gfx942"], Cdna3, 0x4c, SERVER),
    row(&["gfx9-4-generic"], Cdna3, 0x5f, SERVER.union(GENERIC)),
    row(&["gfx950"], Cdna4, 0x4f, SERVER),
    row(&["gfx1010"], Rdna1, 0x33, EARLY),
    row(&["gfx1011"], Rdna1, 0x34, XNACK),
    row(&["gfx1012"], Rdna1, 0x35, XNACK),
    row(&["gfx1013"], Rdna1, 0x42, EARLY),
    row(&["gfx10-1-generic"], Rdna1, 0x52, EARLY.union(GENERIC)),
    row(&["gfx1030"], Rdna2, 0x36, PLAIN),
    row(&["gfx1031"], Rdna2, 0x37, PLAIN),
    row(&["gfx1032"], Rdna2, 0x38, PLAIN),
    row(&["gfx1033"], Rdna2, 0x39, PLAIN),
    row(&["gfx1034"], Rdna2, 0x3e, PLAIN),
    row(&["gfx1035"], Rdna2, 0x3d, PLAIN),
    row(&["gfx1036"], Rdna2, 0x45, PLAIN),
    row(&["gfx10-3-generic"], Rdna2, 0x53, GENERIC),
    row(&["gfx1100"], Rdna3, 0x41, PLAIN),
    row(&["gfx1101"], Rdna3, 0x46, PLAIN),
    row(&["gfx1102"], Rdna3, 0x47, PLAIN),
    row(&["gfx1103"], Rdna3, 0x44, PLAIN),
    row(&["gfx11-generic"], Rdna3, 0x54, GENERIC),
    row(&["gfx1150"], Rdna35, 0x43, PLAIN),
    row(&["gfx1151"], Rdna35, 0x4a, PLAIN),
    row(&["gfx1152"], Rdna35, 0x55, PLAIN),
    row(&["gfx1153"], Rdna35, 0x58, PLAIN),
    row(&["gfx1200"], Rdna4, 0x48, PLAIN),
    row(&["gfx1201"], Rdna4, 0x4e, PLAIN),
    row(&["gfx12-generic"], Rdna4, 0x59, GENERIC),
];

impl Processor {
    pub fn is(&self, traits: Traits) -> bool {
        self.traits.contains(traits)
    }

    pub fn has_instruction(&self, op: Op) -> bool {
        // A generic target also stands for the next generation's chips.
        let is_shared = || match self.generation {
            Cdna3 => !["xf32", "fp8", "bf8"].iter().any(|format| op.name().contains(format)),
            Rdna3 => op.exists(Rdna35),
            _ => true,
        };
        op.exists(self.generation)
            && !(self.is(Traits::NO_DOT_PRODUCTS) && op.is_dot_product())
            && (!self.is(GENERIC) || is_shared())
    }
    pub fn all() -> &'static [Processor] {
        PROCESSORS
    }

    pub fn named(name: &str) -> Option<&'static Processor> {
        PROCESSORS.iter().find(|processor| processor.names.contains(&name))
    }

    pub fn of_machine(machine: u8) -> Option<&'static Processor> {
        PROCESSORS.iter().find(|processor| processor.machine == machine)
    }

    /// With the generation's usual wave size.
    pub fn isa(&self) -> Isa {
        Isa { generation: self.generation, wave32: Feature::Wave32.is_on(self.generation) }
    }
}

/// All that decides how instructions are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa {
    pub generation: Generation,
    pub wave32: bool,
}

impl Isa {
    pub fn has(self, fact: impl ByGeneration) -> bool {
        fact.is_on(self.generation)
    }

    pub fn lanes(self) -> u32 {
        if self.wave32 { 32 } else { 64 }
    }

    pub fn mask_dwords(self) -> u8 {
        if self.wave32 { 1 } else { 2 }
    }

    /// Not counting VCC and the other named registers.
    pub fn sgprs(self) -> u16 {
        match self.generation.major() {
            ..=7 => 104,
            8 | 9 => 102,
            _ => 106,
        }
    }

    /// The unit in which a descriptor counts VGPRs.
    pub fn vgpr_granule(self) -> u32 {
        if self.wave32 || self.has(Feature::UnifiedVgprFile) { 8 } else { 4 }
    }

    /// The number that the first register of a tuple of VGPRs is a multiple of.
    pub fn vgpr_alignment(self, dwords: u8) -> u8 {
        if dwords > 1 && self.has(Feature::AlignedVgprs) { 2 } else { 1 }
    }
}
