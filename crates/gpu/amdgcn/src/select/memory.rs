//! Loads, stores, atomics and fences. An access is cut into the largest pieces that its alignment allows.

use lanewise_base::{Diagnostic, Result};
use lanewise_gcn_isa::{Feature, Flags as Modifiers, Format, Inst, Op as Machine, Op::*};
use lanewise_kir::{Align, AtomicOp, Effects, Flags, Function, InstData, Op, Ordering, Scope, Space, Type, Value};
use lanewise_opt::{root_of, split_offset};

use super::address::Address;
use super::words::ZERO;
use super::{Selector, Val};

use crate::hardware::Hardware;
use crate::mir::{Arg, File, Node, Role};

/// Whether this, in any wave, may change global memory or learn that another kernel has.
pub(super) fn writes_global(func: &Function, data: &InstData) -> bool {
    match data.op {
        Op::Store(_) | Op::Atomic(..) => !matches!(func.ty(data.args[0]).space(), Some(Space::Local | Space::Private)),
        Op::Intrinsic(symbol, Effects::Writes) => {
            ["store", "atomic"].iter().any(|verb| func.symbols[symbol].contains(verb))
        }
        op => matches!(op, Op::Call(_)),
    }
}

fn acquires(ordering: Ordering) -> bool {
    matches!(ordering, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst)
}

fn releases(ordering: Ordering) -> bool {
    matches!(ordering, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst)
}

/// Whether a load after this may see a write to global memory, which the scalar cache would miss.
pub(super) fn may_reveal_writes(func: &Function, data: &InstData) -> bool {
    match data.op {
        Op::Barrier | Op::Fence(..) => true,
        Op::Atomic(_, ordering, _) if acquires(ordering) => true,
        Op::Intrinsic(symbol, _) if func.symbols[symbol].starts_with("amdgcn.s.barrier") => true,
        _ => writes_global(func, data),
    }
}

/// Loaded bytes: where they start within the access, how many they are, and where they went.
pub(super) type Piece = (u32, u32, Arg);

fn size_index(bytes: u32) -> usize {
    if bytes < 4 { bytes as usize - 1 } else { 1 + bytes as usize / 4 }
}

pub(super) fn load_op(format: Format, bytes: u32) -> Machine {
    let ops = match format {
        Format::Lds => [ds_read_u8, ds_read_u16, ds_read_b32, ds_read_b64, ds_read_b96, ds_read_b128],
        Format::Flat => [
            flat_load_ubyte,
            flat_load_ushort,
            flat_load_dword,
            flat_load_dwordx2,
            flat_load_dwordx3,
            flat_load_dwordx4,
        ],
        _ => [
            buffer_load_ubyte,
            buffer_load_ushort,
            buffer_load_dword,
            buffer_load_dwordx2,
            buffer_load_dwordx3,
            buffer_load_dwordx4,
        ],
    };
    ops[size_index(bytes)]
}

pub(super) fn store_op(format: Format, bytes: u32) -> Machine {
    let ops = match format {
        Format::Lds => [ds_write_b8, ds_write_b16, ds_write_b32, ds_write_b64, ds_write_b96, ds_write_b128],
        Format::Flat => [
            flat_store_byte,
            flat_store_short,
            flat_store_dword,
            flat_store_dwordx2,
            flat_store_dwordx3,
            flat_store_dwordx4,
        ],
        _ => [
            buffer_store_byte,
            buffer_store_short,
            buffer_store_dword,
            buffer_store_dwordx2,
            buffer_store_dwordx3,
            buffer_store_dwordx4,
        ],
    };
    ops[size_index(bytes)]
}

pub(super) fn scalar_load_op(dwords: u32) -> Machine {
    s_load_dword.plus(dwords.ilog2() as usize)
}

/// An atomic's name in the buffer and flat formats, and its name and type letter in LDS.
fn atomic_names(op: AtomicOp) -> Option<(&'static str, &'static str, char)> {
    Some(match op {
        AtomicOp::Swap => ("swap", "wrxchg", 'b'),
        AtomicOp::CompareSwap => ("cmpswap", "cmpst", 'b'),
        AtomicOp::Add => ("add", "add", 'u'),
        AtomicOp::Sub => ("sub", "sub", 'u'),
        AtomicOp::And => ("and", "and", 'b'),
        AtomicOp::Or => ("or", "or", 'b'),
        AtomicOp::Xor => ("xor", "xor", 'b'),
        AtomicOp::SMin => ("smin", "min", 'i'),
        AtomicOp::SMax => ("smax", "max", 'i'),
        AtomicOp::UMin => ("umin", "min", 'u'),
        AtomicOp::UMax => ("umax", "max", 'u'),
        AtomicOp::IncWrap => ("inc", "inc", 'u'),
        AtomicOp::DecWrap => ("dec", "dec", 'u'),
        AtomicOp::FAdd => ("fadd", "add", 'f'),
        AtomicOp::FMin => ("fmin", "min", 'f'),
        AtomicOp::FMax => ("fmax", "max", 'f'),
        _ => return None,
    })
}

impl Selector<'_> {
    pub(super) fn memory(&mut self, data: &InstData) -> Result<()> {
        let streaming = self.streaming_flag().when(data.flags.has(Flags::NON_TEMPORAL));
        let is_volatile = data.flags.has(Flags::VOLATILE);
        match data.op {
            Op::Load(align) if is_volatile => self.load(data, align, Role::Effect, self.load_flags(Scope::System))?,
            Op::Load(align) if self.scalar_load(data, align) => {}
            Op::Load(align) => self.load(data, align, Role::Load, streaming)?,
            Op::Store(align) if is_volatile => {
                let is_shared = !matches!(self.space_of(data.args[0]), Space::Local | Space::Private);
                if is_shared && self.isa.has(Hardware::SystemStoresNeedWaits) {
                    self.settle();
                }
                self.store(data, align, self.store_flags(Scope::System).when(is_shared))?
            }
            Op::Store(align) => self.store(data, align, streaming)?,
            Op::Atomic(op, ordering, scope) => {
                self.fence(scope, releases(ordering), false);
                let value = data.results().next().unwrap_or_else(|| data.args[1]);
                let align = Align::of(self.func.ty(value).bytes().into());
                match op {
                    AtomicOp::Load => self.load(data, align, Role::Effect, self.load_flags(scope))?,
                    AtomicOp::Store => self.store(data, align, self.store_flags(scope))?,
                    _ => self.atomic(op, scope, data)?,
                }
                self.memory_changed |= writes_global(self.func, data);
                self.fence(scope, false, acquires(ordering) && op != AtomicOp::Store);
            }
            Op::Fence(ordering, scope) => self.fence(scope, releases(ordering), acquires(ordering)),
            _ => {
                self.barrier();
                self.fence(Scope::Group, false, true);
            }
        }
        Ok(())
    }

    fn access(&mut self, op: Machine, role: Role, address: &Address, flags: Modifiers, result: Arg, data: [Arg; 2]) {
        let is_lds = address.format == Format::Lds;
        let inst = Inst {
            form: address.form,
            control: address.control,
            flags: (address.flags | flags).when(!is_lds),
            ..Inst::with_imm(op, address.offset)
        };
        let sources = [address.vector, data[0], if is_lds { data[1] } else { address.base }, address.scalar_offset];
        self.push_access(Node::new(role, inst, &[result], &sources));
    }

    /// The offset and size of each instruction of an access.
    pub(super) fn plan(&self, space: Space, total: u32, align: Align) -> Vec<(u32, u32)> {
        let mut pieces = Vec::new();
        let mut offset = 0;
        while offset < total {
            let most =
                (self.job.target.widest_access(space, align.at(offset.into()).bytes()) as u32).min(total - offset);
            let bytes = if (12..16).contains(&most) && self.isa.has(Feature::ThreeDwordAccess) {
                12
            } else {
                1 << most.ilog2()
            };
            pieces.push((offset, bytes));
            offset += bytes;
        }
        pieces
    }

    /// The space whose rules cut an access into pieces. An atomic one must stay whole, as in global memory.
    fn space_for_plan(&self, data: &InstData) -> Space {
        match (data.op, self.space_of(data.args[0])) {
            (Op::Atomic(..), Space::Generic) => Space::Global,
            (_, space) => space,
        }
    }

    fn space_of(&self, pointer: Value) -> Space {
        self.func.ty(pointer).space().expect("a pointer")
    }

    /// The `bytes` (at most 4) at `offset` among the pieces.
    fn gather(&mut self, pieces: &[Piece], offset: u32, bytes: u32) -> Val {
        let mut word = ZERO;
        let first = pieces.partition_point(|&(start, size, _)| start + size <= offset);
        for &(start, size, registers) in pieces[first..].iter().take_while(|piece| piece.0 < offset + bytes) {
            for (dword, register) in (start..).step_by(4).zip(registers.parts()) {
                let from = dword.max(offset);
                let to = (dword + size.min(4)).min(offset + bytes);
                if (from, to) == (offset, offset + bytes) {
                    return Val { shift: 8 * (from - dword) as u8, clean: size == bytes, ..register.into() };
                }
                if from < to {
                    let part = if size == to - from {
                        register
                    } else {
                        self.field(register, 8 * (from - dword), 8 * (to - from), false)
                    };
                    word = self.shift_or(part, 8 * (from - offset), word);
                }
            }
        }
        Val { clean: true, ..word.into() }
    }

    pub(super) fn assemble(&mut self, pieces: &[Piece], offset: u32, ty: Type) -> Val {
        match ty.bits() {
            64 => Val::pair(self.gather(pieces, offset, 4).lo, self.gather(pieces, offset + 4, 4).lo),
            1 => {
                let byte = self.gather(pieces, offset, 1);
                let bit = self.field(byte.lo, byte.shift.into(), 1, false);
                self.valu(v_cmp_ne_u32, [ZERO, bit]).into()
            }
            _ => self.gather(pieces, offset, ty.bytes()),
        }
    }

    pub(super) fn define_results(&mut self, data: &InstData, pieces: &[Piece], start: u32) {
        let mut offset = start;
        for result in data.results() {
            let val = self.assemble(pieces, offset, self.func.ty(result));
            self.define(result, val);
            offset += self.func.ty(result).bytes();
        }
    }

    pub(super) fn loaded_bytes(&self, data: &InstData) -> u32 {
        data.results().map(|result| self.func.ty(result).bytes()).sum()
    }

    pub(super) fn load_piece(
        &mut self,
        pointer: Value,
        (offset, bytes): (u32, u32),
        role: Role,
        flags: Modifiers,
    ) -> Result<Piece> {
        let address = self.address(pointer, offset.into())?;
        let result = self.code.temp(File::Vector, bytes.div_ceil(4) as u8);
        self.access(load_op(address.format, bytes), role, &address, flags, result, [Arg::None; 2]);
        Ok((offset, bytes, result))
    }

    fn load(&mut self, data: &InstData, align: Align, role: Role, flags: Modifiers) -> Result<()> {
        let plan = self.plan(self.space_for_plan(data), self.loaded_bytes(data), align);
        let pieces = plan
            .into_iter()
            .map(|piece| self.load_piece(data.args[0], piece, role, flags))
            .collect::<Result<Vec<_>>>()?;
        self.define_results(data, &pieces, 0);
        Ok(())
    }

    /// Loads through the scalar cache, if the address is uniform and nothing can have written there.
    fn scalar_load(&mut self, data: &InstData, align: Align) -> bool {
        let pointer = data.args[0];
        let total = self.loaded_bytes(data);
        if let Some(start) = self.kernel_argument_offset(data) {
            let pieces = self.kernel_argument_pieces(start, total);
            self.define_results(data, &pieces, start);
            return true;
        }
        let is_steady = match self.space_of(pointer) {
            _ if self.val(pointer).is_vector() => false,
            Space::Global if self.memory_changed && !data.flags.has(Flags::INVARIANT) => {
                self.func.attributes_of(root_of(self.func, pointer)).is_some_and(|x| x.no_alias && x.read_only)
            }
            space => matches!(space, Space::Global | Space::Constant),
        };
        // A narrow field of the dispatch data can be cut from the aligned dword around it.
        let (base, offset) = split_offset(self.func, pointer);
        let from_input =
            self.func.producer(base).is_some_and(|data| matches!(data.op, Op::Intrinsic(..)) && data.args.is_empty());
        let skew = if from_input { offset.rem_euclid(4) as u32 } else { 0 };
        if !is_steady || align.bytes() < 4 && !from_input {
            return false;
        }
        let mut pieces = Vec::new();
        let mut done = 0;
        while done < skew + total {
            let left = (skew + total - done).div_ceil(4);
            let dwords = if left == 3 && align.at(done.into()).bytes() >= 16 { 4 } else { 1 << left.min(16).ilog2() };
            let (base, register, offset) = self.scalar_address(pointer, i64::from(done) - i64::from(skew));
            let result = self.code.temp(File::Scalar, dwords as u8);
            self.push(Node::new(
                Role::Load,
                Inst::with_imm(scalar_load_op(dwords), offset),
                &[result],
                &[base, register],
            ));
            pieces.push((done, 4 * dwords, result));
            done += 4 * dwords;
        }
        self.define_results(data, &pieces, skew);
        true
    }

    /// The VGPRs that hold `bytes` of `values` from `offset` on.
    pub(super) fn stored_piece(&mut self, values: &[Value], offset: u32, bytes: u32) -> Arg {
        let size = self.func.ty(values[0]).bytes();
        let covered = &values[(offset / size) as usize..(offset + bytes).div_ceil(size) as usize];
        let mut dwords = self.packed(covered).split_off((offset % size / 4) as usize);
        dwords.truncate(bytes.div_ceil(4) as usize);
        if !(offset % size).is_multiple_of(4) {
            dwords[0] = self.field(dwords[0], 8 * (offset % size % 4), 8 * bytes, false);
        }
        self.tuple(File::Vector, &dwords)
    }

    fn store(&mut self, data: &InstData, align: Align, flags: Modifiers) -> Result<()> {
        let pointer = data.args[0];
        let values = &data.args[1..];
        for (offset, bytes) in
            self.plan(self.space_for_plan(data), self.func.ty(values[0]).bytes() * values.len() as u32, align)
        {
            let registers = self.stored_piece(values, offset, bytes);
            let address = self.address(pointer, offset.into())?;
            self.access(
                store_op(address.format, bytes),
                Role::Effect,
                &address,
                flags,
                Arg::None,
                [registers, Arg::None],
            );
        }
        Ok(())
    }

    fn atomic(&mut self, op: AtomicOp, scope: Scope, data: &InstData) -> Result<()> {
        let ty = self.func.ty(data.result());
        let address = self.address(data.args[0], 0)?;
        let unknown = || Diagnostic::unsupported(format!("the atomic operation `{}` on {ty}", op.name()));
        let (name, lds_name, lds_type) = atomic_names(op).filter(|_| ty.bits() >= 32).ok_or_else(unknown)?;
        let returns = self.use_counts[data.result()] > 0 || op == AtomicOp::Swap && address.format == Format::Lds;
        let suffix = if ty.bits() == 64 { "_x2" } else { "" };
        let name = match address.format {
            Format::Lds => format!("ds_{lds_name}{}_{lds_type}{}", if returns { "_rtn" } else { "" }, ty.bits()),
            Format::Flat => format!("flat_atomic_{name}{suffix}"),
            _ => format!("buffer_atomic_{name}{suffix}"),
        };
        let op = Machine::named(&name).filter(|&op| self.has(op)).ok_or_else(unknown)?;
        // Outside LDS, the new value always comes before the expected one.
        let mut operands: Vec<Vec<Arg>> =
            data.args[1..].iter().map(|&value| self.val(value).parts().collect()).collect();
        if address.format != Format::Lds || self.isa.has(Hardware::LdsSwapTakesNewFirst) {
            operands.reverse();
        }
        let dwords = ty.bytes() as u8 / 4;
        let mut result = if returns { self.code.temp(File::Vector, dwords) } else { Arg::None };
        let sources = match address.format {
            Format::Lds => {
                [0, 1].map(|index| operands.get(index).map_or(Arg::None, |parts| self.tuple(File::Vector, parts)))
            }
            Format::Buffer if returns => {
                result = self.mutable_copy(File::Vector, &operands.concat());
                [result, Arg::None]
            }
            _ => [self.tuple(File::Vector, &operands.concat()), Arg::None],
        };
        self.access(
            op,
            Role::Effect,
            &address,
            Modifiers::GLC.when(returns) | self.atomic_flags(scope),
            result,
            sources,
        );
        self.define(data.result(), Val::of(result.slice(0, dwords)));
        Ok(())
    }
}
