//! Pointers, and the addressing mode that reaches each address space on each generation.

use std::ops::RangeInclusive;

use lanewise_base::{Diagnostic, Result};
use lanewise_gcn_isa::{Feature, Flags as Modifiers, Form, Format, Inst, Op::*, Operand};
use lanewise_kir::{Block, Function, InstData, Op, Slot, Space, Type, Value};
use lanewise_opt::{root_of, split_offset};

use super::operands::Key;
use super::words::{ONES, Shift, ZERO};
use super::{Input, Selector, Val};
use crate::allocate::inline_integer;
use crate::hardware::Hardware;
use crate::hidden;
use crate::mir::{Arg, File, KNOWN_GLOBAL, Node, Reference, Role, STACK_POINTER};

/// The largest frame that a wave's share of scratch can hold on every generation.
const LARGEST_FRAME: u64 = 131_056;
/// Word 3 of a buffer resource for plain 32-bit data, before generation 10.
const RAW_FORMAT: u32 = 0xf000;

/// All of a memory instruction but its operation and data.
pub(super) struct Address {
    pub format: Format,
    pub form: Form,
    pub flags: Modifiers,
    pub offset: i32,
    pub control: u32,
    pub vector: Arg,
    /// A scalar base, or a resource.
    pub base: Arg,
    pub scalar_offset: Arg,
}

impl Address {
    fn new(format: Format, form: Form, offset: i32, vector: Arg, base: Arg) -> Address {
        Address { format, form, flags: Modifiers::NONE, offset, control: 0, vector, base, scalar_offset: Arg::None }
    }

    /// `mode` says what `vector` is, if there is one.
    fn in_buffer(offset: i32, vector: Arg, mode: Modifiers, resource: Arg) -> Address {
        let address = Address::new(Format::Buffer, Form::Plain, offset, vector, resource);
        Address { flags: mode.when(vector != Arg::None), scalar_offset: inline_integer(0), ..address }
    }
}

fn is_segment(space: Space) -> bool {
    matches!(space, Space::Local | Space::Private | Space::Region)
}

impl Selector<'_> {
    pub(super) fn allocate_lds(&mut self, blocks: &[Block]) -> Result<()> {
        let module = self.job.module;
        let addressed = self
            .func
            .insts_in(blocks)
            .filter_map(|data| if let Op::GlobalAddr(id) = data.op { Some(id) } else { None });
        let mut variables: Vec<_> = addressed.filter(|&id| module.globals[id].space == Space::Local).collect();
        // One of unknown size takes what the launch adds, so it comes last.
        variables.sort_by_key(|&id| (module.globals[id].size == 0, std::cmp::Reverse(module.globals[id].align), id));
        variables.dedup();
        let mut end = self.first_offset(Space::Local);
        for id in variables {
            let global = &module.globals[id];
            if self.job.entry.is_called_within {
                return Err(Diagnostic::unsupported(format!(
                    "the local variable `{}` in a recursive function",
                    global.name
                )));
            }
            if self.code.is_callable {
                // This module's kernels have their own copies of the function, and no other's has the variable.
                self.effect(Inst::with_imm(s_trap, 2), &[], &[]);
            }
            let start = end.next_multiple_of(global.align.bytes());
            end = start.saturating_add(global.size);
            if end > self.job.target.lds_bytes() {
                return Err(Diagnostic::limit(format!(
                    "local variables take more than {} bytes",
                    self.job.target.lds_bytes()
                )));
            }
            self.lds.insert(id, start as u32);
        }
        self.interface.lds_bytes = end as u32;
        Ok(())
    }

    pub(super) fn scratch_resource(&mut self) -> Arg {
        let frame = &mut self.code.frame;
        frame.available = true;
        if !self.isa.has(Hardware::ArchitectedScratch) {
            frame.resource = Arg::Fixed(Operand::new(0, 4));
        }
        if self.code.is_callable {
            frame.base = STACK_POINTER;
        }
        frame.resource
    }

    /// The stack pointer as a private address.
    pub(super) fn stack_address(&mut self) -> Arg {
        let scale = if self.isa.has(Hardware::ArchitectedScratch) { 0 } else { self.isa.lanes().ilog2() };
        self.salu(s_lshr_b32, [STACK_POINTER, Arg::Const(scale)])
    }

    /// A callable function knows only this much of its frame's alignment.
    fn is_overaligned(&self, slot: Slot) -> bool {
        self.code.is_callable && self.func.slots[slot].align.bytes() > 16
    }

    /// No object may lie where null points.
    fn first_offset(&self, space: Space) -> u64 {
        if self.nullable.contains(&space) { 4 } else { 0 }
    }

    fn slot_offset(&mut self, slot: Slot) -> Result<u32> {
        if let Some(offset) = self.slots[slot] {
            return Ok(offset);
        }
        self.scratch_resource();
        let data = self.func.slots[slot];
        let start = u64::from(self.code.frame.bytes).max(self.first_offset(Space::Private));
        let start = start.next_multiple_of(data.align.bytes().max(4));
        let end = start.saturating_add(data.size).saturating_add(if self.is_overaligned(slot) {
            data.align.bytes()
        } else {
            0
        });
        if end > LARGEST_FRAME {
            return Err(Diagnostic::limit(format!("private variables take more than {LARGEST_FRAME} bytes")));
        }
        self.code.frame.bytes = end.next_multiple_of(4) as u32;
        self.slots[slot] = Some(start as u32);
        Ok(start as u32)
    }

    pub(super) fn symbol(&mut self, name: &str) -> u32 {
        let symbols = &mut self.code.symbols;
        let index = symbols.iter().position(|known| known == name).unwrap_or_else(|| {
            symbols.push(name.to_owned());
            symbols.len() - 1
        });
        index as u32
    }

    pub(super) fn symbol_address(&mut self, name: &str) -> Arg {
        let address = self.code.temp(File::Scalar, 2);
        let reference = Reference::Address(self.symbol(name));
        self.push(Node { reference, ..Node::new(Role::Pure, Inst::new(s_getpc_b64), &[address], &[]) });
        address
    }

    /// The high half of the flat addresses of a space.
    pub(super) fn aperture(&mut self, space: Space) -> Result<Arg> {
        let is_local = space == Space::Local;
        if self.isa.has(Feature::ApertureRegisters) {
            let code = if is_local { Operand::SHARED_BASE } else { Operand::PRIVATE_BASE };
            return Ok(self.salu(s_mov_b64, [Arg::Fixed(Operand::new(code, 2))]).part(1));
        }
        if !self.isa.has(Feature::FlatAddresses) {
            return Err(self.lacking("a flat pointer to local or private memory"));
        }
        let (table, offset) = if self.job.target.has_hidden_sizes() {
            (self.input(Input::HiddenArguments)?, if is_local { hidden::SHARED_BASE } else { hidden::PRIVATE_BASE })
        } else {
            (self.input(Input::Queue)?, if is_local { 0x40 } else { 0x44 })
        };
        let aperture = self.code.temp(File::Scalar, 1);
        Ok(self.emit(Node::new(Role::Load, Inst::with_imm(s_load_dword, offset as i32), &[aperture], &[table])))
    }

    /// A segment's null is all ones where its pointers have 32 bits.
    fn cast_space(&mut self, pointer: Value, to: Space, bits: u32) -> Result<Val> {
        let from = self.func.ty(pointer);
        let val = self.widened(pointer);
        let space = from.space().unwrap_or(to);
        let root = self.func.producer(root_of(self.func, pointer));
        let may_be_null = !root.is_some_and(|data| matches!(data.op, Op::SlotAddr(_) | Op::GlobalAddr(_)));
        Ok(match (is_segment(space), is_segment(to)) {
            (true, false) => {
                self.uses_flat_scratch |= space == Space::Private;
                let flat = Val::pair(val.lo, self.aperture(space)?);
                let is_wide = from.bits() == 64;
                if !may_be_null || (is_wide && !self.nullable.contains(&space)) {
                    return Ok(flat);
                }
                let valid = self.valu(v_cmp_ne_u32, [if is_wide { ZERO } else { ONES }, val.lo]);
                Val::pair(
                    self.valu(v_cndmask_b32, [ZERO, flat.lo, valid]),
                    self.valu(v_cndmask_b32, [ZERO, flat.hi, valid]),
                )
            }
            (false, true) if bits == 32 && may_be_null => {
                let valid = self.valu(v_cmp_ne_u64, [Val::constant(0), val]);
                self.valu(v_cndmask_b32, [ONES, val.lo, valid]).into()
            }
            (false, true) => Val::pair(val.lo, ZERO),
            _ => val,
        })
    }

    pub(super) fn pointer(&mut self, data: &InstData) -> Result<Val> {
        let ty = self.func.ty(data.result());
        let space = ty.space().expect("a pointer");
        let val = match data.op {
            Op::SlotAddr(slot) => {
                let offset = self.slot_offset(slot)?;
                let mask = self.func.slots[slot].align.bytes() as u32 - 1;
                let slack = if self.is_overaligned(slot) { mask } else { 0 };
                let base = if self.code.is_callable { self.stack_address() } else { ZERO };
                let address = self.add(base, Arg::Const(offset + slack));
                Val::pair(self.and(address, Arg::Const(!slack)), ZERO)
            }
            Op::GlobalAddr(id) if space == Space::Local => Val::pair(Arg::Const(self.lds[&id]), ZERO),
            Op::GlobalAddr(_) if is_segment(space) => {
                return Err(Diagnostic::unsupported(format!("a global in {} memory", space.name())));
            }
            Op::GlobalAddr(id) => Val::of(self.symbol_address(&self.job.module.globals[id].name)),
            Op::SpaceCast => self.cast_space(data.args[0], space, ty.bits())?,
            _ if is_segment(space) || ty.bits() == 32 => {
                Val::pair(self.offset_pointer(data.args[0], data.args[1]), ZERO)
            }
            _ => self.add_product(self.val(data.args[0]), data.args[1]),
        };
        Ok(if ty.bits() == 32 { val.lo.into() } else { val })
    }

    /// The low half of an offset, without the work on its high half.
    fn low_offset(&mut self, offset: Value) -> Arg {
        match self
            .func
            .made_with_const(offset, Op::Shl)
            .filter(|&(_, count)| count < 32 && self.val(offset).hi.reg().is_some())
        {
            Some((index, count)) => self.shift(Shift::Left, self.val(index).lo, Arg::Const(count as u32)),
            None => self.val(offset).lo,
        }
    }

    fn offset_pointer(&mut self, pointer: Value, offset: Value) -> Arg {
        let base = self.val(pointer).lo;
        match self.func.made_with_const(offset, Op::Shl).filter(|&(_, count)| count < 32) {
            Some((index, count)) if self.val(index).is_vector() && base != ZERO && self.has(v_lshl_add_u32) => {
                self.valu(v_lshl_add_u32, [self.val(index).lo, Arg::Const(count as u32), base])
            }
            _ => {
                let offset = self.low_offset(offset);
                self.add(base, offset)
            }
        }
    }

    fn widened(&self, pointer: Value) -> Val {
        let val = self.val(pointer);
        Val::pair(val.lo, if val.hi == Arg::None { ZERO } else { val.hi })
    }

    /// `pointer + offset` as a base in registers and an immediate within `range`.
    fn rebased(&mut self, pointer: Value, offset: i64, range: RangeInclusive<i32>) -> (Val, i32) {
        let base = self.widened(pointer);
        if let Some(offset) = i32::try_from(offset).ok().filter(|offset| range.contains(offset)) {
            return (base, offset);
        }
        let immediate =
            offset.rem_euclid((*range.end() as u64 + 1).next_power_of_two() as i64).min((*range.end()).into());
        let rest = offset.wrapping_sub(immediate);
        let ty = self.func.ty(pointer);
        let make = |this: &mut Self| match ty.bits() == 32 || ty.space().is_some_and(is_segment) {
            true => Val::pair(this.add(base.lo, Arg::Const(rest as u32)), ZERO),
            false => this.add_wide(base, Val::constant(rest as u64), false),
        };
        (self.cached(Key::Address(pointer, rest), make), immediate as i32)
    }

    /// The base, the offset register and the immediate of a scalar load.
    pub(super) fn scalar_address(&mut self, pointer: Value, extra: i64) -> (Arg, Arg, i32) {
        let (mut base, offset) = split_offset(self.func, pointer);
        let mut offset = offset.wrapping_add(extra);
        let mut register = Arg::None;
        // The hardware drops the low bits of each term by itself.
        if offset % 4 != 0 {
            base = pointer;
            offset = extra;
        }
        let range = self.isa.offsets(Format::Smem, Form::Plain);
        let fits = i32::try_from(offset).is_ok_and(|x| range.contains(&x));
        let has_both = offset == 0 || self.isa.has(Feature::ScalarOffsetAndRegister) && fits;
        if let Some([root, index]) = self.func.made_by(base, Op::PtrAdd).filter(|_| has_both)
            && self.func.ty(root).bits() == 64
            && self.maximum(index) & !0xffff_fffc == 0
        {
            base = root;
            register = self.sgpr(self.val(index).lo);
        }
        let (base, immediate) = self.rebased(base, offset, range);
        (self.tuple(File::Scalar, &[base.lo, base.hi]), register, immediate)
    }

    /// Whether a 32-bit address is sure to be no negative number, which some range checks see before the offset.
    fn is_non_negative(&self, mut pointer: Value) -> bool {
        for _ in 0..4 {
            match self.func.made_by(pointer, Op::PtrAdd) {
                Some([base, offset]) if self.maximum(offset) < 1 << 29 => pointer = base,
                _ => break,
            }
        }
        self.func.producer(pointer).is_some_and(|data| data.args.is_empty())
    }

    fn segment_address(&mut self, pointer: Value, extra: i64, limit: i32, checks_base: bool) -> (Arg, i32) {
        let (mut base, offset) = split_offset(self.func, pointer);
        let mut offset = offset.wrapping_add(extra);
        if let Some(constant) = self.val(base).lo.constant() {
            let address = constant.wrapping_add(offset as u32);
            return (Arg::Const(address & !(limit as u32)), address as i32 & limit);
        }
        if checks_base && !self.is_non_negative(base) || offset < 0 {
            base = pointer;
            offset = extra;
        }
        // A variable's constant address can go into the immediate too.
        if let Some([root, index]) = self.func.made_by(base, Op::PtrAdd)
            && let Some(start) = self.val(root).lo.constant()
            && (offset <= i64::from(limit) - i64::from(start) && (!checks_base || self.is_non_negative(base)))
        {
            let index = self.cached(Key::Address(index, 0), |this| this.low_offset(index).into()).lo;
            return (index, start as i32 + offset as i32);
        }
        let (base, immediate) = self.rebased(base, offset, 0..=limit);
        (base.lo, immediate)
    }

    fn private_address(&mut self, pointer: Value, extra: i64) -> Result<Address> {
        let resource = self.scratch_resource();
        let checks_base = !self.isa.has(Hardware::ScratchBaseMayBeNegative);
        let (base, offset) = split_offset(self.func, pointer);
        let in_frame = match self.func.producer(base).map(|data| data.op) {
            Some(Op::SlotAddr(slot)) if self.code.is_callable && !self.is_overaligned(slot) => {
                Some(offset.wrapping_add(extra).wrapping_add(self.slot_offset(slot)?.into()))
                    .filter(|x| (0..4096).contains(x))
            }
            _ => None,
        };
        let ((register, offset), frame) = match in_frame {
            Some(offset) => ((ZERO, offset as i32), STACK_POINTER),
            None => (self.segment_address(pointer, extra, 4095, checks_base), Arg::None),
        };
        let scalar = self.isa.has(Hardware::ArchitectedScratch) && !register.is_vector() && register != ZERO;
        let vector = if register == ZERO || scalar { Arg::None } else { self.vgpr(register) };
        if self.isa.has(Hardware::ArchitectedScratch) {
            let base = if scalar { self.sgpr(register) } else { frame };
            return Ok(Address::new(Format::Flat, Form::Scratch, offset, vector, base));
        }
        let address = Address::in_buffer(offset, vector, Modifiers::OFFEN, resource);
        Ok(Address { scalar_offset: if in_frame.is_some() { frame } else { address.scalar_offset }, ..address })
    }

    /// The access `extra` bytes beyond `pointer`.
    pub(super) fn address(&mut self, pointer: Value, extra: i64) -> Result<Address> {
        let space = self.func.ty(pointer).space().expect("a pointer");
        match space {
            Space::Local => {
                let (register, offset) =
                    self.segment_address(pointer, extra, 0xffff, self.isa.has(Hardware::LdsChecksBase));
                return Ok(Address::new(Format::Lds, Form::Plain, offset, self.vgpr(register), Arg::None));
            }
            Space::Private => return self.private_address(pointer, extra),
            Space::Region => return Err(Diagnostic::unsupported("region memory")),
            Space::Generic if !self.isa.has(Feature::FlatAddresses) => {
                return Err(self.lacking("an access through a flat pointer"));
            }
            Space::Generic | Space::Global | Space::Constant => {}
        }
        let (mut base, offset) = split_offset(self.func, pointer);
        let mut offset = offset.wrapping_add(extra);
        let is_scalar = !self.val(base).is_vector();
        let by_buffer = space != Space::Generic
            && !self.job.target.flat_for_global
            && (self.isa.has(Feature::BufferAddr64) || is_scalar && !self.isa.has(Feature::FlatSegments));
        let form =
            if space != Space::Generic && self.isa.has(Feature::FlatSegments) { Form::Global } else { Form::Plain };
        let range = self.isa.offsets(if by_buffer { Format::Buffer } else { Format::Flat }, form);
        // The hardware picks the memory by the base alone.
        if space == Space::Generic || *range.end() == 0 {
            base = pointer;
            offset = extra;
        }
        let fits = i32::try_from(offset).is_ok_and(|offset| range.contains(&offset)) && self.func.ty(base).bits() == 64;
        let indexed =
            self.func.made_by(base, Op::PtrAdd).filter(|&[root, _]| fits && !is_scalar && !self.val(root).is_vector());
        if by_buffer {
            let (start, vector, offset) = match indexed {
                Some([root, index]) => (self.val(root), Some(self.val(index)), offset as i32),
                None => {
                    let (base, offset) = self.rebased(base, offset, range);
                    if is_scalar { (base, None, offset) } else { (Val::constant(0), Some(base), offset) }
                }
            };
            let resource = self.tuple(File::Scalar, &[start.lo, start.hi, ONES, Arg::Const(RAW_FORMAT)]);
            let vector = vector.map_or(Arg::None, |vector| self.tuple(File::Vector, &[vector.lo, vector.hi]));
            return Ok(Address::in_buffer(offset, vector, Modifiers::ADDR64, resource));
        }
        let (start, vector, offset) = match indexed
            .filter(|&[_, index]| form == Form::Global && self.maximum(index) < 1 << 32)
        {
            Some([root, index]) => (self.val(root), self.val(index).lo, offset as i32),
            None => {
                let (base, offset) = self.rebased(base, offset, range);
                if form != Form::Global || base.is_vector() {
                    let address = Address::new(
                        Format::Flat,
                        form,
                        offset,
                        self.tuple(File::Vector, &[base.lo, base.hi]),
                        Arg::None,
                    );
                    return Ok(Address { control: if space == Space::Generic { 0 } else { KNOWN_GLOBAL }, ..address });
                }
                (base, ZERO, offset)
            }
        };
        Ok(Address::new(Format::Flat, form, offset, self.vgpr(vector), self.tuple(File::Scalar, &[start.lo, start.hi])))
    }
}

/// The segments of which the code may meet a null pointer of 64 bits. Only SPIR has those, and they are zero.
pub(super) fn nullable_segments(func: &Function, blocks: &[Block]) -> Vec<Space> {
    let may_be_null = |value: &Value| match func.producer(*value) {
        Some(data) => data.op.is_access() || matches!(data.op, Op::Bitcast | Op::SpaceCast),
        None => func.as_const(*value).is_some(),
    };
    let types = || blocks.iter().flat_map(|&block| func.uses_in(block)).filter(may_be_null).map(|value| func.ty(value));
    let has = |ty: Type| func.values().any(|value| func.ty(value) == ty) && types().any(|used| used == ty);
    [Space::Local, Space::Private].into_iter().filter(|&space| has(Type::ptr64(space))).collect()
}
