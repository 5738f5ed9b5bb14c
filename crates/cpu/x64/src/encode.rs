//! One instruction to bytes: legacy, VEX or EVEX.

use lanewise_kir::GlobalId;

use crate::Isa;
use crate::inst::{Address, Base, FRAME, RSP, Rm, Step};
use crate::opcodes::{BSWAP, Family, VPGATHER};

pub struct Encoder {
    pub isa: Isa,
    pub bytes: Vec<u8>,
    /// Where displacements stand that still lack the pool's address.
    pub pool_uses: Vec<usize>,
    /// Likewise for the entries of globals.
    pub got_uses: Vec<(usize, GlobalId)>,
    /// How far above the stack pointer [`Base::Received`] is.
    pub received_at: i32,
}

/// What a legacy encoding has in front of an opcode of each map.
const ESCAPES: [&[u8]; 4] = [&[], &[0x0f], &[0x0f, 0x38], &[0x0f, 0x3a]];

fn bit(register: u8, index: u8) -> u8 {
    register >> index & 1
}

impl Encoder {
    pub fn encode(&mut self, step: &Step<u8>) {
        let op = step.opcode;
        let reg = step.reg.unwrap_or(op.extension);
        let vvvv = step.vvvv.unwrap_or(0);
        let rm = step.rm.unwrap_or(Rm::Register(0));
        let (base, index) = match rm {
            Rm::Register(register) => (register, register >> 1 & 8),
            Rm::Memory(address) | Rm::Broadcast(address, _) => (
                if let Base::Register(base) = address.base { base } else { 0 },
                address.index.map_or(0, |index| index.0),
            ),
        };
        let rxb = bit(reg, 3) << 2 | bit(index, 3) << 1 | bit(base, 3);
        let length = (self.isa.vector_bytes() >> op.halvings).max(16);
        let mut unit = 1;
        let mut immediate = op.immediate;
        match op.family {
            family if family == Family::Legacy || self.isa == Isa::Sse42 => {
                debug_assert!(family != Family::Vex, "SSE4.2 has no VEX prefix");
                self.bytes.extend(op.lock.then_some(0xf0));
                self.bytes.extend([0x66, 0xf3, 0xf2].get(usize::from(op.prefix).wrapping_sub(1)));
                self.bytes.extend((op.w || rxb != 0 || op.on_bytes).then_some(0x40 | u8::from(op.w) << 3 | rxb));
                self.bytes.extend(ESCAPES[usize::from(op.map)]);
            }
            Family::Simd if self.isa == Isa::Avx512 => {
                let is_gather = op.map == VPGATHER.map && op.byte & !1 == VPGATHER.byte;
                let high = bit(if is_gather { index } else { vvvv }, 4);
                let element = if let Rm::Broadcast(_, bytes) = rm { Some(bytes) } else { None };
                let lengths = (length.ilog2() as u8 - 4) << 5 | u8::from(element.is_some()) << 4;
                self.bytes.extend([
                    0x62,
                    !(rxb << 5 | bit(reg, 4) << 4) & 0xf0 | op.map,
                    u8::from(op.w || op.evex_w) << 7 | (!vvvv & 15) << 3 | 4 | op.prefix,
                    u8::from(step.zeroing) << 7 | lengths | (high ^ 1) << 3 | step.mask.unwrap_or(0),
                ]);
                unit = element.or(op.memory_bytes).map_or(length as i32, i32::from);
            }
            family => {
                let is_long = if family == Family::Vex { op.halvings < 2 } else { length > 16 };
                let tail = (!vvvv & 15) << 3 | u8::from(is_long) << 2 | op.prefix;
                if op.map == 1 && !op.w && rxb & 3 == 0 {
                    self.bytes.extend([0xc5, !(rxb << 5) & 0x80 | tail]);
                } else {
                    self.bytes.extend([0xc4, !(rxb << 5) & 0xe0 | op.map, u8::from(op.w) << 7 | tail]);
                }
                immediate = step.mask.map_or(immediate, |selector| (i64::from(selector) << 4, 1));
            }
        }
        if (op.family, op.map, op.byte) == (BSWAP.family, BSWAP.map, BSWAP.byte) {
            return self.bytes.push(op.byte | base & 7);
        }
        self.bytes.push(op.byte);
        match rm {
            Rm::Register(register) => self.bytes.push(0xc0 | (reg & 7) << 3 | register & 7),
            Rm::Memory(address) | Rm::Broadcast(address, _) => self.address((reg & 7) << 3, address, unit, immediate.1),
        }
        self.bytes.extend(&immediate.0.to_le_bytes()[..immediate.1.into()]);
    }

    fn address(&mut self, reg_field: u8, mut address: Address<u8>, unit: i32, immediate_bytes: u8) {
        let base = match address.base {
            Base::Register(base) => base & 7,
            Base::Frame => FRAME,
            Base::Passed => RSP,
            Base::Received => {
                address.offset += self.received_at;
                RSP
            }
            Base::Got(global) => {
                self.bytes.push(reg_field | 5);
                self.got_uses.push((self.bytes.len(), global));
                return self.bytes.extend([0; 4]);
            }
            Base::Pool => {
                self.bytes.push(reg_field | 5);
                self.pool_uses.push(self.bytes.len());
                let end = self.bytes.len() as i32 + 4 + i32::from(immediate_bytes);
                return self.bytes.extend((address.offset - end).to_le_bytes());
            }
        };
        let short = i8::try_from(address.offset / unit).ok().filter(|_| address.offset % unit == 0);
        let mode = match short {
            Some(0) if base != FRAME => 0x00,
            Some(_) => 0x40,
            None => 0x80,
        };
        match address.index.or((base == RSP).then_some((RSP, 1))) {
            Some((index, scale)) => {
                self.bytes.extend([mode | reg_field | RSP, (scale.ilog2() as u8) << 6 | (index & 7) << 3 | base]);
            }
            None => self.bytes.push(mode | reg_field | base),
        }
        match short {
            Some(short) => self.bytes.extend((mode != 0).then_some(short as u8)),
            None => self.bytes.extend(address.offset.to_le_bytes()),
        }
    }
}
