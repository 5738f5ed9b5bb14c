//! Intrinsics that go through a buffer resource, in each spelling that LLVM has had.

use lanewise_base::{Diagnostic, Result};
use lanewise_gcn_isa::{Feature, Flags, Form, Format, Inst, Isa, Op, Op::*};
use lanewise_kir::{Align, InstData, Op as Source, Scope, Space, Type, Value};

use super::intrinsics::Arguments;
use super::memory::{load_op, store_op};
use super::words::ZERO;
use super::{Selector, Val};
use crate::mir::{Arg, File, Node, Role};

#[derive(Default)]
struct Request<'a> {
    /// What is stored, or an atomic's operands.
    data: &'a [Value],
    resource: &'a [Value],
    index: Option<Value>,
    offset: Option<Value>,
    scalar_offset: Option<Value>,
    immediate: u32,
    /// That of a typed access, as the generation encodes it.
    format: Option<u32>,
    flags: Flags,
    is_volatile: bool,
}

pub(super) fn cache_policy(bits: u32, isa: Isa) -> Flags {
    let has_scope_field = isa.has(Feature::ScopeField);
    // A load has no hint 7.
    let bits = if has_scope_field && bits & 7 == 7 { bits & !7 } else { bits };
    let flags = [
        (0, Flags::GLC),
        (1, Flags::SLC),
        (2, Flags::DLC.when(has_scope_field || isa.has(Feature::DlcFlag))),
        (3, Flags::SCOPE_SE.when(has_scope_field)),
        (4, Flags::SCOPE_DEV.when(has_scope_field) | Flags::SC1.when(isa.has(Feature::ScopeFlags))),
    ];
    flags.into_iter().filter(|(bit, _)| bits >> bit & 1 != 0).map(|(_, flag)| flag).collect()
}

/// In a cache policy: the access is volatile.
const VOLATILE: u32 = 1 << 31;

/// Generation 10 numbers the pairs of data format and number format that exist, in order.
fn unified_format(data: u32, number: u32, generation: u8) -> Option<u32> {
    const INTEGERS: u8 = 0x3f;
    const ALL: u8 = 0xbf;
    const WORDS: u8 = 0xb0;
    let (small_floats, ten_bits) = match generation {
        10 => (ALL, INTEGERS),
        _ => (0x80, 0x33),
    };
    let numbers = [
        1,
        INTEGERS,
        ALL,
        INTEGERS,
        WORDS,
        ALL,
        small_floats,
        small_floats,
        ten_bits,
        INTEGERS,
        INTEGERS,
        WORDS,
        ALL,
        WORDS,
        WORDS,
    ];
    let own = numbers.get(data as usize).filter(|&&own| own >> number & 1 != 0)?;
    Some(
        numbers[..data as usize].iter().map(|x| x.count_ones()).sum::<u32>() + (own & ((1 << number) - 1)).count_ones(),
    )
}

impl<'a> Selector<'a> {
    fn split_format(&self, data: u32, number: u32) -> Result<Option<u32>> {
        let data = data & 15;
        let number = number & 7;
        let format = if !self.isa.has(Feature::UnifiedFormats) {
            Some(number << 4 | data)
        } else {
            unified_format(data, number, self.isa.generation.major())
        };
        format
            .map(Some)
            .ok_or_else(|| self.lacking(format!("the buffer data format {data} with number format {number}")))
    }

    fn request(&self, name: &str, args: &mut Arguments<'a>) -> Result<Request<'a>> {
        let policy = |glc: u32, slc: u32| cache_policy(glc & 1 | (slc & 1) << 1, self.isa);
        let mut request = Request::default();
        match name {
            "SI.load.const" | "s.buffer.load" => {
                if name == "s.buffer.load" {
                    request.flags = cache_policy(args.constants::<1>()?[0], self.isa);
                }
                request.offset = Some(args.back()?);
            }
            "SI.vs.load.input" => (request.index, request.offset) = (Some(args.back()?), Some(args.back()?)),
            "SI.tbuffer.store" | "SI.buffer.load.dword" => {
                let [offen, idxen, glc, slc, tfe] = args.constants()?;
                let stores = name == "SI.tbuffer.store";
                if tfe != 0 {
                    return Err(Diagnostic::unsupported("a buffer access that reports texture faults"));
                }
                if stores {
                    let [data, number] = args.constants()?;
                    request.format = self.split_format(data, number)?;
                }
                ([request.immediate], request.scalar_offset, request.flags) =
                    (args.constants()?, Some(args.back()?), policy(glc, slc));
                let last = args.back()?;
                request.offset = (offen != 0).then_some(last);
                request.index =
                    if offen != 0 && idxen != 0 && !stores { Some(args.back()?) } else { (idxen != 0).then_some(last) };
                request.resource = args.bytes(16, false)?;
                if stores {
                    let [channels] = args.constants()?;
                    request.data = args.front(channels.max(1) as usize)?;
                }
                return Ok(request);
            }
            _ if name.starts_with("raw.") || name.starts_with("struct.") => {
                let [policy] = args.constants()?;
                request.flags = cache_policy(policy, self.isa);
                request.is_volatile = policy & VOLATILE != 0;
                if name.contains("tbuffer") {
                    request.format = Some(args.constants::<1>()?[0] & 127);
                }
                request.scalar_offset = Some(args.back()?);
                request.offset = Some(args.back()?);
                request.index = name.starts_with("struct.").then(|| args.back()).transpose()?;
            }
            _ => {
                let [slc] = args.constants()?;
                request.flags = policy(if name.contains("atomic") { 0 } else { args.constants::<1>()?[0] }, slc);
                if name.starts_with("tbuffer") {
                    let [immediate, data, number] = args.constants()?;
                    request.immediate = immediate;
                    request.format = self.split_format(data, number)?;
                    request.scalar_offset = Some(args.back()?);
                }
                request.offset = Some(args.back()?);
                request.index = Some(args.back()?).filter(|&index| self.func.as_const(index) != Some(0));
            }
        }
        request.resource = args.bytes(16, true)?;
        request.data = args.rest;
        Ok(request)
    }

    /// The part of an offset that needs a register, and the constant part.
    fn split_constant(&mut self, offset: Option<Value>) -> (Arg, u32) {
        let Some(offset) = offset else { return (ZERO, 0) };
        match (self.val(offset).lo.constant(), self.func.made_with_const(offset, Source::Add)) {
            (Some(constant), _) => (ZERO, constant),
            // A range check sees the register alone, so that must not be negative.
            (_, Some((rest, constant @ ..4096))) if self.maximum(rest) < 1 << 31 => (self.word(rest), constant as u32),
            _ => (self.word(offset), 0),
        }
    }

    fn buffer_access(&mut self, op: Op, request: &Request, extra: u32, result: Arg, data: Arg) {
        let (register, constant) = self.split_constant(request.offset);
        let constant = constant.wrapping_add(request.immediate).wrapping_add(extra);
        let offset = Some(self.add(register, Arg::Const(constant & !4095))).filter(|&offset| offset != ZERO);
        let address: Vec<Arg> = request.index.map(|index| self.word(index)).into_iter().chain(offset).collect();
        let address = if address.is_empty() { Arg::None } else { self.tuple(File::Vector, &address) };
        let flags = request.flags | Flags::IDXEN.when(request.index.is_some()) | Flags::OFFEN.when(offset.is_some());
        let inst = Inst { flags, control: request.format.unwrap_or(0), ..Inst::with_imm(op, constant as i32 & 4095) };
        let mut scalars = self.packed(request.resource);
        scalars.push(request.scalar_offset.map_or(ZERO, |offset| self.word(offset)));
        let is_uniform =
            request.resource.iter().chain(&request.scalar_offset).all(|&value| self.shapes.is_uniform(value));
        self.with_uniform(&scalars, is_uniform, |this, scalars| {
            let sources = [address, data, this.tuple(File::Scalar, &scalars[..4]), this.scalar_offset(scalars[4])];
            this.push_access(Node::new(
                if data == Arg::None && !request.is_volatile { Role::Load } else { Role::Effect },
                inst,
                &[result],
                &sources,
            ));
        });
    }

    fn scalar_buffer_load(&mut self, request: &Request, data: &InstData) -> bool {
        let total = self.loaded_bytes(data);
        let (register, constant) = self.split_constant(request.offset);
        let mut inputs = request.resource.iter().chain(&request.offset);
        if !inputs.all(|&value| self.shapes.is_uniform(value)) || !matches!(total, 4 | 8 | 16) {
            return false;
        }
        let fits = register == ZERO
            && constant % 4 == 0
            && self.isa.offsets(Format::Smem, Form::Plain).contains(&(constant as i32));
        let whole = self.add(register, Arg::Const(constant));
        let (register, immediate) = if fits { (Arg::None, constant as i32) } else { (self.sgpr(whole), 0) };
        let resource = self.packed(request.resource);
        let result = self.code.temp(File::Scalar, total as u8 / 4);
        let sources = [self.tuple(File::Scalar, &resource), register];
        let inst = Inst::with_imm(s_buffer_load_dword.plus((total / 4).ilog2() as usize), immediate);
        self.push(Node::new(Role::Load, inst, &[result], &sources));
        self.define_results(data, &[(0, total, result)], 0);
        true
    }

    /// The registers of channels that the texture unit converts.
    pub(super) fn channel_registers(&mut self, values: &[Value]) -> Vec<Arg> {
        if self.isa.has(Feature::UnpackedD16) {
            values.iter().map(|&value| self.word(value)).collect()
        } else {
            self.packed(values)
        }
    }

    pub(super) fn channel_dwords(&self, ty: Type, count: u32) -> u8 {
        (if ty.bits() == 16 && self.isa.has(Feature::PackedD16) { count.div_ceil(2) } else { count }) as u8
    }

    /// Results beyond the first `count` channels are undefined.
    pub(super) fn define_channels(&mut self, data: &InstData, registers: Arg, count: u32) {
        for (channel, result) in (0u8..).zip(data.results()) {
            let is_packed = self.func.ty(result).bits() == 16 && self.isa.has(Feature::PackedD16);
            let (index, shift) = if is_packed { (channel / 2, channel % 2 * 16) } else { (channel, 0) };
            self.define(
                result,
                if u32::from(channel) < count {
                    Val { shift, ..registers.part(index).into() }
                } else {
                    Arg::Undef.into()
                },
            );
        }
    }

    pub(super) fn buffer(&mut self, name: &str, data: &InstData, args: &mut Arguments<'a>) -> Result<()> {
        let mut request = self.request(name, args)?;
        let loads = !name.contains("store") && !name.contains("atomic");
        let values: Vec<Value> = if loads { data.results().collect() } else { request.data.to_vec() };
        let ty = values.first().map(|&value| self.func.ty(value)).filter(|ty| !ty.is_bool());
        let ty = ty.filter(|&ty| values.iter().all(|&x| self.func.ty(x) == ty)).ok_or_else(|| args.misfit())?;
        let count = values.len() as u32;
        let unknown = self.lacking(format!("`llvm.amdgcn.{name}` on {count} of {ty}"));
        let named = |this: &Self, name: String| Op::named(&name).filter(|&op| this.has(op)).ok_or(unknown);
        if request.is_volatile {
            request.flags |= if loads { self.load_flags(Scope::System) } else { self.atomic_flags(Scope::System) };
        }
        if let Some((_, operation)) = name.split_once("atomic.") {
            let operation = match (operation, ty) {
                ("fadd", Type::F16) => "pk_add_f16",
                // Pairs of other halves and of `bfloat` have no instruction here.
                _ if ty.bits() < 32 => "",
                _ => operation,
            };
            let op = named(self, format!("buffer_atomic_{operation}{}", if ty.bits() == 64 { "_x2" } else { "" }))?;
            let parts = self.packed(&values);
            if parts.len() != op.signature().sources[0].dwords(0).into() {
                return Err(args.misfit());
            }
            let registers = self.mutable_copy(File::Vector, &parts);
            let returns = data.results().any(|x| self.use_counts[x] > 0);
            if returns
                && matches!(op, buffer_atomic_fadd | buffer_atomic_pk_add_f16)
                && !self.isa.has(Feature::FloatAddReturns)
            {
                return Err(self.lacking("the result of a buffer's float addition"));
            }
            request.flags = request.flags.without(Flags::GLC | Flags::DLC) | Flags::GLC.when(returns);
            self.buffer_access(op, &request, 0, if returns { registers } else { Arg::None }, registers);
            return self.produce(data, args, registers, None);
        }
        if request.format.is_some() || name.contains("format") || name == "SI.vs.load.input" {
            let prefix = if request.format.is_some() { "t" } else { "" };
            let verb = if loads { "load" } else { "store" };
            let channels =
                "xyzw".get(..count as usize).filter(|_| matches!(ty.bits(), 16 | 32)).ok_or_else(|| args.misfit())?;
            let op = named(
                self,
                format!("{prefix}buffer_{verb}_format{}_{channels}", if ty.bits() == 16 { "_d16" } else { "" }),
            )?;
            if loads {
                let result = self.code.temp(File::Vector, self.channel_dwords(ty, count));
                self.buffer_access(op, &request, 0, result, Arg::None);
                self.define_channels(data, result, count);
            } else {
                let parts = self.channel_registers(&values);
                let registers = self.tuple(File::Vector, &parts);
                self.buffer_access(op, &request, 0, Arg::None, registers);
            }
            return Ok(());
        }
        if matches!(name, "SI.load.const" | "s.buffer.load") && self.scalar_buffer_load(&request, data) {
            return Ok(());
        }
        let mut pieces = Vec::new();
        for (offset, bytes) in self.plan(Space::Global, count * ty.bytes(), Align::of(4)) {
            let registers = if loads {
                self.code.temp(File::Vector, bytes.div_ceil(4) as u8)
            } else {
                self.stored_piece(&values, offset, bytes)
            };
            match loads {
                true => self.buffer_access(load_op(Format::Buffer, bytes), &request, offset, registers, Arg::None),
                false => self.buffer_access(store_op(Format::Buffer, bytes), &request, offset, Arg::None, registers),
            }
            pieces.push((offset, bytes, registers));
        }
        if loads {
            self.define_results(data, &pieces, 0);
        }
        Ok(())
    }
}
