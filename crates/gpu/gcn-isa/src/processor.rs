//! The processors, and the facts that follow from a generation.

use crate::{ByGeneration, Feature};

#[derive(Debug, PartialEq, Eq)]
pub struct Processor {
    /// The name in a target id, then the others.
    pub names: &'static [&'static str],
    pub generation: u8,
    /// The low byte of the ELF flags.
    pub machine: u8,
    pub has_xnack: bool,
    pub has_sramecc: bool,
}

const fn row(names: &'static [&'static str], generation: u8, machine: u8, has_xnack: bool) -> Processor {
    Processor { names, generation, machine, has_xnack, has_sramecc: false }
}

static PROCESSORS: [Processor; 31] = [
    row(&["gfx600", "tahiti", "SI"], 6, 0x20, false),
    row(&["gfx601", "verde", "pitcairn"], 6, 0x21, false),
    row(&["gfx602", "hainan", "oland"], 6, 0x3a, false),
    row(&["gfx700", "kaveri"], 7, 0x22, false),
    row(&["gfx701", "hawaii"], 7, 0x23, false),
    row(&["gfx702"], 7, 0x24, false),
    row(&["gfx703", "kabini", "mullins"], 7, 0x25, false),
    row(&["gfx704", "bonaire"], 7, 0x26, false),
    row(&["gfx705"], 7, 0x3b, false),
    row(&["gfx801", "carrizo"], 8, 0x28, true),
    row(&["gfx802", "tonga", "iceland"], 8, 0x29, false),
    row(&["gfx803", "fiji", "polaris10", "polaris11"], 8, 0x2a, false),
    row(&["gfx805", "tongapro"], 8, 0x3c, false),
    row(&["gfx810", "stoney"], 8, 0x2b, true),
    row(&["gfx900"], 9, 0x2c, true),
    row(&["gfx902"], 9, 0x2d, true),
    row(&["gfx904"], 9, 0x2e, true),
    Processor { has_sramecc: true, ..row(&["gfx906"], 9, 0x2f, true) },
    row(&["gfx909"], 9, 0x31, true),
    row(&["gfx90c"], 9, 0x32, true),
    row(&["gfx1030"], 10, 0x36, false),
    row(&["gfx1031"], 10, 0x37, false),
    row(&["gfx1032"], 10, 0x38, false),
    row(&["gfx1033"], 10, 0x39, false),
    row(&["gfx1034"], 10, 0x3e, false),
    row(&["gfx1035"], 10, 0x3d, false),
    row(&["gfx1036"], 10, 0x45, false),
    row(&["gfx1100"], 11, 0x41, false),
    row(&["gfx1101"], 11, 0x46, false),
    row(&["gfx1102"], 11, 0x47, false),
    row(&["gfx1103"], 11, 0x44, false),
];

impl Processor {
    pub fn all() -> &'static [Processor] {
        &PROCESSORS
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
    pub generation: u8,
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
        match self.generation {
            ..=7 => 104,
            8 | 9 => 102,
            _ => 106,
        }
    }

    /// The unit in which a descriptor counts VGPRs.
    pub fn vgpr_granule(self) -> u32 {
        if self.wave32 { 8 } else { 4 }
    }
}
