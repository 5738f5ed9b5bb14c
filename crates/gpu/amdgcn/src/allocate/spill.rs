//! Moves temporaries out of their registers: each definition is stored at once, and each use reloads.
//! SGPRs go to lanes of VGPRs, and VGPRs to scratch. Constants are made again instead. None of this touches SCC.

use lanewise_gcn_isa::{Flags, Form, Inst, Isa, Op, Operand};
use rustc_hash::FxHashMap;

use crate::mir::{Arg, Code, File, Frame, Node, Reg, Role};

pub fn inline_integer(value: u32) -> Arg {
    Arg::Fixed(Operand::new(128 + value as u16, 1))
}

/// The VGPRs whose lanes hold SGPRs. Each is kept from all other use throughout the function.
#[derive(Default)]
pub struct Lanes {
    pub holders: Vec<Arg>,
    pub used: u32,
}

impl Lanes {
    pub fn take(&mut self, count: u32, code: &mut Code, isa: Isa) -> u32 {
        self.used += count;
        while (self.holders.len() as u32) < self.used.div_ceil(isa.lanes()) {
            self.holders.push(code.temp(File::Vector, 1));
        }
        self.used - count
    }

    pub fn transfer(&self, register: Arg, lane: u32, stores: bool, isa: Isa) -> Node {
        let holder = self.holders[(lane / isa.lanes()) as usize];
        let lane = inline_integer(lane % isa.lanes());
        let (op, to, from) =
            if stores { (Op::v_writelane_b32, holder, register) } else { (Op::v_readlane_b32, register, holder) };
        let form = if op.has_long_form(isa) { Form::Long } else { Form::Plain };
        Node::new(Role::Effect, Inst { form, ..Inst::new(op) }, &[to], &[from, lane])
    }
}

/// One dword of the frame, at `offset` beyond `address` if there is one.
pub fn frame_access(frame: &Frame, register: Arg, address: Arg, offset: u32, stores: bool) -> Node {
    let (result, data) = if stores { (Arg::None, register) } else { (register, Arg::None) };
    if frame.resource == Arg::None {
        let inst = Inst::with_imm(if stores { Op::flat_store_dword } else { Op::flat_load_dword }, offset as i32);
        return Node::new(Role::Effect, Inst { form: Form::Scratch, ..inst }, &[result], &[address, data, frame.base]);
    }
    let inst = Inst::with_imm(if stores { Op::buffer_store_dword } else { Op::buffer_load_dword }, offset as i32);
    let base = if frame.base == Arg::None { inline_integer(0) } else { frame.base };
    let flags = Flags::OFFEN.when(address != Arg::None);
    Node::new(Role::Effect, Inst { flags, ..inst }, &[result], &[address, data, frame.resource, base])
}

#[derive(Clone, Copy)]
enum Home {
    /// The first lane, or the byte in the frame.
    At(u32),
    Constant(Arg),
}

fn short_lived(code: &mut Code, file: File, dwords: u8) -> Arg {
    let temp = code.temp(file, dwords);
    code.info(temp).spillable = false;
    temp
}

struct Spiller<'a> {
    code: &'a mut Code,
    lanes: &'a mut Lanes,
    isa: Isa,
    out: Vec<Node>,
}

impl Spiller<'_> {
    fn transfer(&mut self, register: Arg, of: Reg, home: Home, stores: bool) {
        for (index, part) in (u32::from(of.offset)..).zip(register.parts()) {
            let node = match (home, of.file) {
                (Home::Constant(constant), _) => Node::copy(part, constant),
                (Home::At(lane), File::Scalar) => self.lanes.transfer(part, lane + index, stores, self.isa),
                (Home::At(start), File::Vector) => {
                    let offset = start + 4 * index;
                    let mut address = Arg::None;
                    if offset > 4095 {
                        address = short_lived(self.code, File::Vector, 1);
                        self.out.push(Node::copy(address, Arg::Const(offset & !4095)));
                    }
                    frame_access(&self.code.frame, part, address, offset & 4095, stores)
                }
            };
            self.out.push(node);
        }
    }
}

pub fn spill(code: &mut Code, temps: &[u32], lanes: &mut Lanes, isa: Isa) {
    // Each temporary's only definition, if that is a constant.
    let mut constants: FxHashMap<u32, Option<Arg>> = FxHashMap::default();
    for node in code.nodes() {
        for reg in node.defs() {
            let constant = (node.role == Role::Copy && node.src[0].constant().is_some()).then(|| node.src[0]);
            constants.entry(reg.temp).and_modify(|known| *known = None).or_insert(constant);
        }
    }
    let mut homes = FxHashMap::default();
    for &temp in temps {
        let info = code.temps[temp as usize];
        let home = match (constants.get(&temp), info.file) {
            (Some(&Some(constant)), _) => Home::Constant(constant),
            (_, File::Scalar) => Home::At(lanes.take(info.dwords.into(), code, isa)),
            (_, File::Vector) => {
                code.frame.bytes += 4 * u32::from(info.dwords);
                Home::At(code.frame.bytes - 4 * u32::from(info.dwords))
            }
        };
        homes.insert(temp, home);
    }
    let home_of = |arg: Arg| arg.reg().and_then(|reg| Some((reg, *homes.get(&reg.temp)?)));
    let mut spiller = Spiller { code, lanes, isa, out: Vec::new() };
    for block in 0..spiller.code.blocks.len() {
        let mut waiting = Vec::new();
        for mut node in std::mem::take(&mut spiller.code.blocks[block].nodes) {
            waiting.drain(..).for_each(|(fresh, reg, home)| spiller.transfer(fresh, reg, home, true));
            let redundant = node.role == Role::Copy && node.src[0] == Arg::Undef;
            if node
                .dst
                .iter()
                .filter_map(|&arg| home_of(arg))
                .any(|(_, home)| redundant || matches!(home, Home::Constant(_)))
            {
                continue;
            }
            if node.role == Role::Marker {
                node.src.retain(|arg| home_of(*arg).is_none());
            }
            let mut reloaded: Vec<(Reg, Arg)> = Vec::new();
            let known =
                |reloaded: &[(Reg, Arg)], reg| reloaded.iter().find(|(old, _)| *old == reg).map(|&(_, fresh)| fresh);
            for source in &mut node.src {
                let Some((reg, home)) = home_of(*source) else { continue };
                *source = known(&reloaded, reg).unwrap_or_else(|| {
                    let fresh = short_lived(spiller.code, reg.file, reg.dwords);
                    spiller.transfer(fresh, reg, home, false);
                    fresh
                });
                reloaded.push((reg, *source));
            }
            for result in &mut node.dst {
                let Some((reg, home)) = home_of(*result) else { continue };
                *result = known(&reloaded, reg).unwrap_or_else(|| short_lived(spiller.code, reg.file, reg.dwords));
                spiller.code.info(*result).mutable = true;
                waiting.push((*result, reg, home));
            }
            spiller.out.push(node);
        }
        waiting.into_iter().for_each(|(fresh, reg, home)| spiller.transfer(fresh, reg, home, true));
        spiller.code.blocks[block].nodes = std::mem::take(&mut spiller.out);
    }
}
