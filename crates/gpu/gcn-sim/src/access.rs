//! Memory instructions: what each does, and where its lanes point.

use lanewise_gcn_isa::{Feature, Flags, Form, Format, Inst, Kind, Op, Operand};

use crate::memory::*;
use crate::operations::bit_field;
use crate::rules::Rule;
use crate::wave::{NOT_SIMULATED, Wave, lanes};
use crate::{Outcome, float};

/// The new value from the old one and two operands, all sign-extended.
type Update = fn(i64, i64, i64) -> i64;

enum Action {
    Load {
        signed: bool,
    },
    Store,
    Atomic(Update),
    /// On each float of this kind.
    FloatAtomic(Kind, fn(f64, f64) -> f64),
}

pub struct Access {
    action: Action,
    pub bytes: usize,
    /// The half of a register that a `d16` access uses.
    pub half: Option<u8>,
    /// The unit of the two offsets of `ds_read2` and `ds_write2`.
    pair_stride: Option<usize>,
}

fn atomic(name: &str, signed: bool) -> Option<Update> {
    Some(match name {
        "swap" | "wrxchg" => |_, a, _| a,
        "cmpswap" | "cmpst" => |old, new, expected| if old == expected { new } else { old },
        "add" => |old, a, _| old.wrapping_add(a),
        "sub" => |old, a, _| old.wrapping_sub(a),
        "rsub" => |old, a, _| a.wrapping_sub(old),
        "and" => |old, a, _| old & a,
        "or" => |old, a, _| old | a,
        "xor" => |old, a, _| old ^ a,
        "inc" => |old, a, _| if old as u64 >= a as u64 { 0 } else { old.wrapping_add(1) },
        "dec" => |old, a, _| if old == 0 || old as u64 > a as u64 { a } else { old.wrapping_sub(1) },
        "smin" | "min" if signed || name == "smin" => |old, a, _| old.min(a),
        "smax" | "max" if signed || name == "smax" => |old, a, _| old.max(a),
        "umin" | "min" => |old, a, _| (old as u64).min(a as u64) as i64,
        "umax" | "max" => |old, a, _| (old as u64).max(a as u64) as i64,
        _ => return None,
    })
}

impl Access {
    /// Memory instructions are named so regularly that the name is their description.
    pub fn of(op: Op) -> Option<Access> {
        let words: Vec<&str> = op.name().split('_').filter(|&word| word != "rtn").collect();
        let (&[_, verb, noun, ..], format) = (&words[..], op.format()) else { return None };
        let half = words.contains(&"d16").then(|| words.contains(&"hi").into());
        let (bytes, signed) = match (format, noun) {
            (Format::Lds, _) => (noun[1..].parse::<usize>().ok()? / 8, noun.starts_with('i')),
            (Format::Buffer | Format::Flat, _) if verb == "atomic" => {
                (if words.contains(&"x2") { 8 } else { 4 }, false)
            }
            (Format::Buffer | Format::Flat, "byte" | "ubyte" | "sbyte") => (1, noun == "sbyte"),
            (Format::Buffer | Format::Flat, "short" | "ushort" | "sshort") => (2, noun == "sshort"),
            (Format::Buffer | Format::Flat, "dword") => (4, false),
            (Format::Buffer | Format::Flat, _) => (4 * noun.strip_prefix("dwordx")?.parse::<usize>().ok()?, false),
            _ => return None,
        };
        let float = if bytes == 8 { Kind::F64 } else { Kind::F32 };
        let action = match verb {
            "atomic" if noun == "pk" => Action::FloatAtomic(Kind::F16, |old, a| old + a),
            "atomic" if noun == "fadd" => Action::FloatAtomic(float, |old, a| old + a),
            "atomic" if noun == "fmin" => Action::FloatAtomic(float, f64::min),
            "atomic" if noun == "fmax" => Action::FloatAtomic(float, f64::max),
            "load" | "read" | "read2" | "read2st64" => Action::Load { signed },
            "store" | "write" | "write2" | "write2st64" => Action::Store,
            "atomic" => Action::Atomic(atomic(noun, false)?),
            "add" if noun.starts_with('f') => Action::FloatAtomic(float, |old, a| old + a),
            "min" if noun.starts_with('f') => Action::FloatAtomic(float, f64::min),
            "max" if noun.starts_with('f') => Action::FloatAtomic(float, f64::max),
            _ => Action::Atomic(atomic(verb, signed)?),
        };
        let pair_stride = verb.contains('2').then_some(if verb.ends_with("st64") { 64 * bytes } else { bytes });
        Some(Access { action, bytes, half, pair_stride })
    }
}

/// The bytes of a scalar load of less than a dword, and whether it extends their sign.
fn narrow_scalar_load(op: Op) -> Option<(usize, bool)> {
    match op {
        Op::s_load_u8 | Op::s_load_i8 => Some((1, op == Op::s_load_i8)),
        Op::s_load_u16 | Op::s_load_i16 => Some((2, op == Op::s_load_i16)),
        _ => None,
    }
}

enum Place {
    Global(u64),
    Lds(u64),
    Scratch(u64),
    /// Past a buffer resource's range: loads give zero and stores vanish.
    Nowhere,
}

impl Wave {
    pub fn scalar_memory(&mut self, inst: &Inst, memory: &mut Memory) -> Outcome {
        if !inst.src[0].is_some() {
            self.set(inst.dst[0], self.executed);
            return Ok(());
        }
        let register_offset = if inst.src[1].is_some() { self.get(inst.src[1], Kind::I32, 0) } else { 0 };
        let offset = register_offset.wrapping_add_signed(inst.imm.into());
        let base = self.get(inst.src[0], Kind::I64, 0);
        let (base, range) = match inst.src[0].dwords {
            4 => (base & 0xffff_ffff_ffff, self.sgprs[usize::from(inst.src[0].code) + 2].into()),
            _ => (base, u64::MAX),
        };
        let address = base.wrapping_add(offset);
        if let Some((size, is_signed)) = narrow_scalar_load(inst.op) {
            let bytes = &memory.global(address, size, false)?[..size];
            let value = bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
            self.set(inst.dst[0], bit_field(value, 0, 8 * size as u32, is_signed));
            return Ok(());
        }
        if address & 3 != 0 {
            return Err(format!("a scalar load from the unaligned address {address:#x}"));
        }
        let size = 4 * usize::from(inst.dst[0].dwords);
        let mut loaded = vec![0; size];
        if offset < range {
            // A load may be widened to the end of an aligned 16 bytes, where no page can end.
            let last_block = (address.wrapping_add(size as u64 - 1) & !15).saturating_sub(address);
            let available = memory.global(address, last_block as usize + 1, false)?;
            let count = size.min(available.len());
            loaded[..count].copy_from_slice(&available[..count]);
        }
        for (register, bytes) in inst.dst[0].registers().zip(loaded.as_chunks().0) {
            self.sgprs[register] = u32::from_le_bytes(*bytes);
        }
        Ok(())
    }

    fn buffer_place(&self, inst: &Inst, lane: usize, bytes: usize) -> Outcome<Place> {
        let [low, high, records, format] = [0, 1, 2, 3].map(|index| self.sgprs[usize::from(inst.src[2].code) + index]);
        let base = u64::from(low) | u64::from(high & 0xffff) << 32;
        let stride = u64::from(high >> 16 & 0x3fff);
        let base = base + self.get(inst.src[3], Kind::I32, 0);
        let address = self.lane(inst.src[0], lane);
        if format >> 12 & 0x7f == 0 && format >> 23 & 1 == 0 {
            return Err("the buffer resource has no data format, which disables it".into());
        }
        if inst.flags.has(Flags::ADDR64) {
            return Ok(Place::Global(base.wrapping_add(address).wrapping_add(inst.imm as u64)));
        }
        let (index, offset) =
            if inst.flags.has(Flags::IDXEN) { (address & 0xffff_ffff, address >> 32) } else { (0, address) };
        if format >> 23 & 1 != 0 {
            let wave_base = base.checked_sub(SCRATCH_BASE + u64::from(self.scratch_offset));
            let wave_base =
                wave_base.ok_or("the scratch resource lacks the wave's offset")? / u64::from(self.isa.lanes());
            // Where the sum does not wrap, a negative register fails the range check whatever is added to it.
            let offset = if !self.isa.has(Rule::ScratchAddressWraps) {
                offset + inst.imm as u64
            } else {
                (offset + inst.imm as u64) & 0xffff_ffff
            };
            return Ok(Place::Scratch(wave_base + offset));
        }
        let offset = offset + inst.imm as u64;
        let in_range = if stride == 0 { offset + bytes as u64 <= records.into() } else { index < records.into() };
        Ok(if in_range { Place::Global(base + index * stride + offset) } else { Place::Nowhere })
    }

    fn flat_place(&self, inst: &Inst, lane: usize) -> Outcome<Place> {
        let base = if inst.src[2].is_some() { self.get(inst.src[2], Kind::I64, 0) } else { 0 };
        let base = base.wrapping_add(self.lane(inst.src[0], lane));
        let is_ignored = inst.form == Form::Plain && self.isa.has(Rule::FlatOffsetIgnored);
        let address = if is_ignored { base } else { base.wrapping_add_signed(inst.imm.into()) };
        let place = match (inst.form, base & !0xffff_ffff) {
            (Form::Scratch, _) => Place::Scratch(address),
            (Form::Plain, SHARED_APERTURE) => Place::Lds(address & 0xffff_ffff),
            (Form::Plain, PRIVATE_APERTURE) => Place::Scratch(address & 0xffff_ffff),
            _ => return Ok(Place::Global(address)),
        };
        let ready = if self.isa.has(Feature::FlatScratchOperand) {
            self.sgprs[usize::from(Operand::flat_scratch(self.isa.generation))] != GARBAGE
        } else {
            self.isa.has(Rule::ScratchSetUpByHardware) || self.flat_scratch_set
        };
        if matches!(place, Place::Scratch(_)) && !ready { Err("FLAT_SCRATCH is not set up".into()) } else { Ok(place) }
    }

    fn lds_place(&self, inst: &Inst, lane: usize, offset: usize) -> Place {
        let address = self.lane(inst.src[0], lane) + offset as u64;
        Place::Lds(if self.isa.has(Rule::LdsAddressWraps) { address & 0xffff_ffff } else { address })
    }

    fn bytes<'a>(
        &'a mut self,
        place: Place,
        access: &Access,
        lane: usize,
        memory: &'a mut Memory,
    ) -> Outcome<&'a mut [u8]> {
        let size = access.bytes;
        let aligned = |address: u64, needed: usize| match address % needed as u64 {
            0 => Ok(()),
            _ => Err(format!("an access of {size} bytes at the unaligned address {address:#x}")),
        };
        let is_atomic = matches!(access.action, Action::Atomic(_) | Action::FloatAtomic(..));
        match place {
            Place::Global(address) => {
                aligned(
                    address,
                    if is_atomic {
                        size
                    } else if self.isa.has(Rule::GlobalNeedsDwordAlignment) {
                        size.min(4)
                    } else {
                        1
                    },
                )?;
                Ok(&mut memory.global(address, size, !matches!(access.action, Action::Load { .. }))?[..size])
            }
            Place::Lds(address) => {
                let needs_alignment = is_atomic || self.isa.has(Rule::LdsNeedsAlignment);
                aligned(address, if needs_alignment { size.next_power_of_two() } else { 1 })?;
                let limit = self.sgprs[usize::from(Operand::M0)];
                if self.isa.has(Rule::LdsBoundedByM0) && (limit == GARBAGE || address >= limit.into()) {
                    return Err("M0 does not hold the LDS limit".into());
                }
                within(&mut memory.lds, address, size, "local memory")
            }
            Place::Scratch(offset) => {
                if self.isa.has(Rule::ScratchByDwords) && size > 4 {
                    return Err(format!("an access of {size} bytes to scratch, whose lanes are interleaved by dwords"));
                }
                aligned(offset, if self.isa.has(Rule::ScratchByDwords) { size } else { 1 })?;
                let per_lane = self.scratch.len() / self.isa.lanes() as usize;
                within(&mut self.scratch[lane * per_lane..][..per_lane], offset, size, "scratch")
            }
            Place::Nowhere => Ok(&mut []),
        }
    }

    fn data(&self, operand: Operand, lane: usize) -> u128 {
        let registers = operand.registers().rev().map(|register| self.vgprs[register - 256][lane]);
        registers.fold(0, |data, dword| data << 32 | u128::from(dword))
    }

    /// One lane's access to one place. Returns what was there.
    fn transfer(
        &mut self,
        inst: &Inst,
        access: &Access,
        place: Place,
        part: usize,
        lane: usize,
        memory: &mut Memory,
    ) -> Outcome<u128> {
        let bits = 8 * access.bytes as u32;
        let data = match inst.op.format() {
            Format::Lds if matches!(access.action, Action::Atomic(_)) && inst.src[2].is_some() => {
                let [first, second] = [1, 2].map(|index| self.data(inst.src[index], lane));
                if self.isa.has(Rule::LdsNewValueFirst) { first | second << bits } else { second | first << bits }
            }
            _ => self.data(inst.src[1 + part], lane) >> (16 * access.half.unwrap_or(0)),
        };
        let bytes = self.bytes(place, access, lane, memory)?;
        let old = bytes.iter().rev().fold(0u128, |value, &byte| value << 8 | u128::from(byte));
        let extended = |value: u128| bit_field(value as u64, 0, bits, true) as i64;
        let new = match access.action {
            Action::Load { signed } => return Ok(if signed { extended(old) as u32 as u128 } else { old }),
            Action::Store => data,
            Action::Atomic(update) => update(extended(old), extended(data), extended(data >> bits)) as u128,
            Action::FloatAtomic(kind, update) => {
                let value = |whole: u128, at: u32| float::value(kind, (whole >> at) as u64);
                let one = |at: u32| u128::from(float::rounded(kind, update(value(old, at), value(data, at)))) << at;
                if kind == Kind::F16 { one(0) | one(16) } else { one(0) }
            }
        };
        bytes.copy_from_slice(&new.to_le_bytes()[..bytes.len()]);
        Ok(old)
    }

    fn access_each_dword(&mut self, whole: &Inst, access: &Access, lane: usize, memory: &mut Memory) -> Outcome {
        let stores = matches!(access.action, Action::Store);
        let action = if stores { Action::Store } else { Action::Load { signed: false } };
        let dword = Access { action, bytes: 4, ..*access };
        let mut loaded = Vec::new();
        for index in 0..access.bytes as u16 / 4 {
            let mut inst = Inst { imm: whole.imm + 4 * i32::from(index), ..*whole };
            inst.src[1] = Operand::new(whole.src[1].code + index, stores.into());
            let place = self.buffer_place(&inst, lane, 4)?;
            loaded.push(self.transfer(&inst, &dword, place, 0, lane, memory)? as u32);
        }
        self.vector(whole.dst[0]).iter_mut().zip(loaded).for_each(|(register, dword)| register[lane] = dword);
        Ok(())
    }

    pub fn vector_memory(&mut self, inst: &Inst, access: &Access, memory: &mut Memory) -> Outcome {
        if inst.flags.has(Flags::GDS | Flags::TFE) {
            return Err(NOT_SIMULATED.into());
        }
        for lane in lanes(self.exec()) {
            // A buffer checks the range of each dword of a load or a store.
            if inst.op.format() == Format::Buffer && !inst.op.is_atomic() && access.bytes > 4 {
                let is_cut = matches!(self.buffer_place(inst, lane, access.bytes)?, Place::Nowhere);
                if is_cut {
                    self.access_each_dword(inst, access, lane, memory)?;
                    continue;
                }
            }
            let mut result = 0;
            for part in 0..=usize::from(access.pair_stride.is_some()) {
                let place = match (inst.op.format(), access.pair_stride) {
                    (Format::Buffer, _) => self.buffer_place(inst, lane, access.bytes)?,
                    (Format::Flat, _) => self.flat_place(inst, lane)?,
                    (_, Some(stride)) => self.lds_place(inst, lane, stride * (inst.imm as usize >> (8 * part) & 255)),
                    (_, None) => self.lds_place(inst, lane, inst.imm as usize),
                };
                let old = self.transfer(inst, access, place, part, lane, memory);
                result |= old.map_err(|fault| format!("lane {lane}: {fault}"))? << (8 * access.bytes * part);
            }
            for (index, register) in self.vector(inst.dst[0]).iter_mut().enumerate() {
                register[lane] = match access.half {
                    Some(half) => register[lane] & 0xffff_0000 >> (16 * half) | u32::from(result as u16) << (16 * half),
                    None => (result >> (32 * index)) as u32,
                };
            }
        }
        Ok(())
    }
}
