//! Register allocation: SGPRs first, since their spills need VGPRs.
//!
//! Block parameters and tuples arrive as copies, which coalescing removes where live ranges allow. A range is never
//! split, so no code is added on edges. A group that finds no place is spilled everywhere, and allocation starts again.

mod check;
mod colour;
mod liveness;
mod regions;
mod spill;

use lanewise_base::{Diagnostic, Result};
use lanewise_gcn_isa::{Inst, Op, Operand};
pub use spill::{frame_access, inline_integer};

use self::colour::{Colouring, Rules};
use self::spill::Lanes;
use crate::Target;
use crate::mir::{Arg, Code, File, Node, Role, Units, must_be_restored, survives_calls};

pub struct Allocation {
    /// The operand code of each temporary's first register.
    pub codes: Vec<u16>,
    pub spilled_sgprs: u32,
    pub spilled_vgprs: u32,
}

impl Allocation {
    pub fn operand(&self, arg: Arg) -> Operand {
        match arg {
            Arg::Reg(reg) => Operand::new(self.codes[reg.temp as usize] + u16::from(reg.offset), reg.dwords),
            Arg::Fixed(operand) => operand,
            Arg::None => Operand::NONE,
            Arg::Const(_) | Arg::Undef => unreachable!("constants are encoded by selection"),
        }
    }
}

struct Allocator<'a> {
    code: &'a mut Code,
    target: &'a Target,
    lanes: Lanes,
    result: Allocation,
}

/// Gives none if the function must spill but has not set scratch up.
pub fn allocate(code: &mut Code, target: &Target, vgpr_limit: u16) -> Result<Option<Allocation>> {
    let result = Allocation { codes: Vec::new(), spilled_sgprs: 0, spilled_vgprs: 0 };
    let mut allocator = Allocator { code, target, lanes: Lanes::default(), result };
    let is_callable = allocator.code.is_callable;
    let resource = (0..4).filter(|_| matches!(allocator.code.frame.resource, Arg::Fixed(_)));
    let reserved = resource.chain((is_callable || allocator.code.has_calls).then_some(32)).collect();
    allocator.colour(File::Scalar, 0..target.sgpr_limit(), reserved)?;
    allocator.result.spilled_sgprs = allocator.lanes.used;
    let saved_sgprs = allocator.written_callee_saves(File::Scalar);
    let first_lane = allocator.lanes.take(saved_sgprs.len() as u32, allocator.code, target.isa);

    // Holders stay out of the way at the top, where calls keep them, and move down afterwards if they can.
    let vgprs = Operand::VGPR..Operand::VGPR + vgpr_limit;
    let usable = |code: &u16| !allocator.code.has_calls || survives_calls(*code);
    let mut holders: Vec<u16> = vgprs.clone().rev().filter(usable).take(allocator.lanes.holders.len()).collect();
    if allocator.lanes.holders.len() > holders.len().min(usize::from(vgpr_limit) / 2) {
        return Err(Diagnostic::limit("too many scalar values are live at once"));
    }
    if !allocator.colour(File::Vector, vgprs.clone(), holders.clone())? {
        return Ok(None);
    }
    let used = allocator.registers(File::Vector, |node| [&node.dst[..], &node.src].concat());
    let free = vgprs.filter(|code| !used.contains(code) && (!allocator.code.has_calls || survives_calls(*code)));
    holders = free.take(holders.len()).collect();
    let saved_vgprs = allocator.written_callee_saves(File::Vector);
    for (holder, &code) in allocator.lanes.holders.iter().zip(&holders) {
        allocator.result.codes[holder.reg().expect("a temporary").temp as usize] = code;
    }
    if target.verify || lanewise_base::Trace::get().verifies() {
        check::check(allocator.code, &allocator.result, &allocator.lanes.holders);
    }
    if is_callable {
        allocator.save_and_restore(&saved_sgprs, first_lane, &saved_vgprs)?;
    }
    Ok(Some(allocator.result))
}

impl Allocator<'_> {
    /// False if it needs scratch and there is none.
    fn colour(&mut self, file: File, registers: std::ops::Range<u16>, reserved: Vec<u16>) -> Result<bool> {
        let mut rules = Rules { registers, reserved, headroom: None };
        let mut headroom = 8;
        loop {
            let units = Units::new(self.code);
            let mut live = liveness::analyse(self.code, &units, file, self.target.isa);
            for holder in self.lanes.holders.iter().filter_map(|holder| holder.reg()) {
                live.ranges[units.of(holder).start] = Default::default();
                live.weights[holder.temp as usize] = 0.0;
            }
            let mut colouring = Colouring::new(self.code, &units, file, self.target.isa, live);
            colouring.coalesce();
            self.result.codes.resize(self.code.temps.len(), 0);
            let Err(homeless) = colouring.assign(&rules, &mut self.result.codes) else { return Ok(true) };
            // Rounds alternate: one tries all the registers, the next chooses what to spill.
            if rules.headroom.take().is_none() {
                rules.headroom = Some(headroom.min(rules.registers.len() as u16));
                headroom = headroom.saturating_mul(2);
                continue;
            }
            if homeless.iter().any(|&temp| !self.code.temps[temp as usize].spillable) {
                return Err(Diagnostic::limit("one instruction needs more registers than the function may use"));
            }
            let before = self.code.frame.bytes;
            spill::spill(self.code, &homeless, &mut self.lanes, self.target.isa);
            self.result.spilled_vgprs += (self.code.frame.bytes - before) / 4;
            if self.code.frame.bytes > before && !self.code.frame.available {
                return Ok(false);
            }
        }
    }

    /// The sorted codes of the registers among `operands`, holders apart.
    fn registers(&self, file: File, operands: impl Fn(&Node) -> Vec<Arg>) -> Vec<u16> {
        let mut seen = [false; 512];
        if self.code.is_callable || !self.lanes.holders.is_empty() {
            let of_file =
                |arg: &Arg| arg.reg().is_some_and(|reg| reg.file == file) && !self.lanes.holders.contains(arg);
            let args = self.code.nodes().flat_map(operands).filter(of_file);
            args.flat_map(|arg| self.result.operand(arg).registers()).for_each(|register| seen[register] = true);
        }
        (0..512).filter(|&code| seen[usize::from(code)]).collect()
    }

    fn written_callee_saves(&self, file: File) -> Vec<u16> {
        let written = self.registers(file, |node| node.dst.to_vec()).into_iter();
        written.filter(|&code| self.code.is_callable && must_be_restored(code)).collect()
    }

    fn save_and_restore(&mut self, sgprs: &[u16], first_lane: u32, vgprs: &[u16]) -> Result<()> {
        let isa = self.target.isa;
        let frame = self.code.frame;
        let count = (vgprs.len() + self.lanes.holders.len()) as u32;
        if count > 0 && frame.bytes + 4 * count > 4096 {
            return Err(Diagnostic::unsupported("a callable function that saves registers beyond 4 KiB of stack"));
        }
        self.code.frame.bytes += 4 * count;
        let fixed = |code, dwords| Arg::Fixed(Operand::new(code, dwords));
        let [vcc, exec] = [Operand::VCC, Operand::EXEC].map(|code| fixed(code, isa.mask_dwords()));
        let (all_lanes, set) =
            if isa.wave32 { (Op::s_or_saveexec_b32, Op::s_mov_b32) } else { (Op::s_or_saveexec_b64, Op::s_mov_b64) };
        let transfers = |stores: bool| {
            let registers = self.lanes.holders.iter().copied().chain(vgprs.iter().map(|&code| fixed(code, 1)));
            let offsets = (frame.bytes..).step_by(4);
            let mut vector: Vec<_> =
                registers.zip(offsets).map(|(x, at)| frame_access(&frame, x, Arg::None, at, stores)).collect();
            if !self.lanes.holders.is_empty() {
                // A holder's lanes are written whatever EXEC says, so all of them are saved.
                vector.insert(self.lanes.holders.len(), Node::new(Role::Effect, Inst::new(set), &[exec], &[vcc]));
                vector
                    .insert(0, Node::new(Role::Effect, Inst::new(all_lanes), &[vcc], &[fixed(193, isa.mask_dwords())]));
            }
            let scalar = sgprs
                .iter()
                .zip(first_lane..)
                .map(|(&code, lane)| self.lanes.transfer(fixed(code, 1), lane, stores, isa));
            if stores { vector.into_iter().chain(scalar).collect() } else { scalar.chain(vector).collect::<Vec<_>>() }
        };
        let saves = transfers(true);
        let restores = transfers(false);
        self.code.blocks[0].nodes.splice(0..0, saves);
        for block in &mut self.code.blocks {
            if let Some(at) = block.nodes.iter().position(|node| node.inst.op == Op::s_setpc_b64) {
                block.nodes.splice(at..at, restores.iter().cloned());
            }
        }
        Ok(())
    }
}
