//! Image intrinsics: today's, which name their dimension, and the older ones, which pass one padded address vector.

use lanewise_base::{Diagnostic, Result};
use lanewise_gcn_isa::{Feature, Flags, Inst, Op};
use lanewise_kir::{InstData, Value};

use super::Selector;
use super::buffers::cache_policy;
use super::intrinsics::Arguments;
use crate::mir::{Arg, File, Node, Role};

/// In the hardware's order: LLVM's name, the coordinates, and those of them that have derivatives.
const DIMENSIONS: [(&str, usize, usize); 8] = [
    ("1d", 1, 1),
    ("2d", 2, 2),
    ("3d", 3, 3),
    ("cube", 3, 2),
    ("1darray", 2, 1),
    ("2darray", 3, 2),
    ("2dmsaa", 3, 2),
    ("2darraymsaa", 4, 2),
];
const CUBE: usize = 3;

pub(super) fn is_image(name: &str) -> bool {
    let legacy = ["image", "gather4", "getlod", "getresinfo", "sample", "resinfo"];
    name.starts_with("image.")
        || name.strip_prefix("SI.").is_some_and(|rest| legacy.iter().any(|start| rest.starts_with(start)))
}

/// Whether the level of detail comes from the neighbouring lanes.
pub(super) fn needs_derivatives(name: &str) -> bool {
    let has = |words: &[&str]| name.split('.').any(|word| words.contains(&word));
    has(&["sample", "sampleb", "gather4", "getlod"]) && !has(&["l", "lz", "d", "cd"])
}

fn operation(name: &str) -> Option<Op> {
    let name = name.trim_start_matches("SI.").trim_start_matches("image.");
    Op::named(&format!("image_{}", name.replace("get", "get.").replace('.', "_")))
}

fn address_size(op: Op, dimension: usize) -> usize {
    let (_, coordinates, differentiable) = DIMENSIONS[dimension];
    let extra = op.name().split('_').skip(2).map(|word| match word {
        "d" | "cd" => 2 * differentiable,
        "c" | "o" | "b" | "l" | "cl" | "mip" => 1,
        _ => 0,
    });
    if op == Op::image_get_resinfo { 1 } else { coordinates + extra.sum::<usize>() }
}

struct Request<'a> {
    op: Op,
    data: &'a [Value],
    address: &'a [Value],
    /// The resource, and then the sampler.
    descriptors: [&'a [Value]; 2],
    channels: u32,
    dimension: usize,
    flags: Flags,
}

impl<'a> Selector<'a> {
    fn descriptors(op: Op, args: &mut Arguments<'a>) -> Result<[&'a [Value]; 2]> {
        let sampler = if op.samples() { args.bytes(16, true)? } else { &[] };
        Ok([args.bytes(32, true)?, sampler])
    }

    fn current_request(&self, name: &str, args: &mut Arguments<'a>) -> Result<Option<Request<'a>>> {
        let Some((name, dimension)) = name.rsplit_once('.') else { return Ok(None) };
        let Some((op, dimension)) = operation(name).zip(DIMENSIONS.iter().position(|known| known.0 == dimension))
        else {
            return Ok(None);
        };
        let [faults, policy] = args.constants()?;
        if faults != 0 {
            return Err(Diagnostic::unsupported("an image access that reports texture faults"));
        }
        let unnormalised = !op.samples() || args.constants()? != [0];
        let descriptors = Self::descriptors(op, args)?;
        let start = args.rest.len().checked_sub(address_size(op, dimension)).ok_or_else(|| args.misfit())?;
        let address = args.rest.split_off(start..).unwrap_or_default();
        let channels = if op.is_atomic() { 0 } else { args.constants::<1>()?[0] };
        let flags = cache_policy(policy, self.isa) | Flags::UNORM.when(unnormalised);
        Ok(Some(Request { op, data: args.rest, address, descriptors, channels, dimension, flags }))
    }

    /// The dimension that makes most of an address vector. Only generation 10 and later act on it.
    fn likely_dimension(&self, op: Op, address: &[Value], is_array: bool) -> usize {
        let defined =
            address.iter().rposition(|&value| !self.func.is_undef(value)).map_or(address.len(), |last| last + 1);
        let given = if self.isa.has(Feature::ImageDimensions) { defined } else { address.len() };
        let candidates: &[usize] = match (is_array, op) {
            (true, Op::image_load) => &[4, 5, 7],
            (true, _) => &[4, 5],
            (false, _) => &[0, 1, 2],
        };
        candidates.iter().copied().rfind(|&dimension| address_size(op, dimension) <= given).unwrap_or(candidates[0])
    }

    fn legacy_request(&self, name: &str, args: &mut Arguments<'a>) -> Result<Option<Request<'a>>> {
        let by_kind =
            ["SI.sample", "SI.sampleb", "SI.sampled", "SI.samplel", "SI.imageload", "SI.resinfo"].contains(&name);
        let (op, channels, flags, dimension);
        if by_kind {
            let [kind] = args.constants()?;
            let compares = if matches!(kind, 6..=8 | 11..=13 | 17) { "_c" } else { "" };
            op = match name.strip_prefix("SI.sample") {
                Some("") => Op::named(&format!("image_sample{compares}")),
                Some(level) => Op::named(&format!("image_sample{compares}_{level}")),
                None if name == "SI.resinfo" => Some(Op::image_get_resinfo),
                None => Some(if matches!(kind, 14 | 15) { Op::image_load } else { Op::image_load_mip }),
            };
            // Mesa's texture kinds, as hardware dimensions.
            let dimensions = [0, 0, 1, 2, 3, 1, 0, 1, 1, 4, 5, 4, 5, 3, 6, 7, 3, 3];
            let samples = op.is_some_and(Op::samples);
            dimension = Some(dimensions.get(kind as usize).map_or(1, |&x| if samples && x > 5 { 1 } else { x }));
            channels = 15;
            flags = Flags::UNORM.when(kind == 5);
        } else {
            let [mask, unorm, r128, da, glc, slc, tfe, lwe] = args.constants()?;
            if tfe | lwe != 0 {
                return Err(Diagnostic::unsupported("an image access that reports texture faults"));
            }
            let bits =
                [(unorm, Flags::UNORM), (r128, Flags::R128), (da, Flags::DA), (glc, Flags::GLC), (slc, Flags::SLC)];
            flags = bits.into_iter().fold(Flags::NONE, |flags, (bit, flag)| flags | flag.when(bit != 0));
            op = operation(name);
            channels = mask;
            dimension = None;
        }
        let Some(op) = op.filter(|op| !op.is_atomic()) else { return Ok(None) };
        let descriptors = Self::descriptors(op, args)?;
        let address = args.rest;
        let dimension = dimension.unwrap_or_else(|| self.likely_dimension(op, address, flags.has(Flags::DA)));
        Ok(Some(Request { op, data: &[], address, descriptors, channels, dimension, flags }))
    }

    pub(super) fn image(&mut self, name: &str, data: &InstData, args: &mut Arguments<'a>) -> Result<()> {
        let request =
            if name.starts_with("SI.") { self.legacy_request(name, args)? } else { self.current_request(name, args)? };
        let request = request
            .filter(|request| self.has(request.op))
            .ok_or_else(|| self.lacking(format!("the intrinsic `{name}`")))?;
        let op = request.op;
        if request.address.iter().any(|&value| self.func.ty(value).bits() != 32)
            || request.flags.has(Flags::R128) && !self.isa.has(Feature::ShortImageResource)
        {
            return Err(self.lacking("an image address that is not 32-bit, or a short resource"));
        }
        let writes = op.is_atomic() || op.name().starts_with("image_store");
        let values: Vec<Value> = if writes { request.data.to_vec() } else { data.results().collect() };
        let ty = self.func.ty(*values.first().ok_or_else(|| args.misfit())?);
        let is_usual = ty.bits() == 32 || ty.bits() == if op.is_atomic() { 64 } else { 16 };
        if !is_usual
            || values.len() > 4
            || values.iter().any(|&value| self.func.ty(value) != ty)
            || ty.bits() == 16 && !self.isa.has(Feature::HalfArithmetic)
        {
            return Err(args.misfit());
        }
        // The mask keeps as many channels as there are values.
        let gathers = op.name().contains("gather4");
        let wanted = request.channels & 15;
        let kept =
            (0..4).map(|bit| wanted & 1 << bit).filter(|&bit| bit != 0).take(if gathers { 1 } else { values.len() });
        let mut channels: u32 = kept.sum();
        let count = if gathers && channels != 0 { 4 } else { channels.count_ones() };
        let mut result = Arg::None;
        let mut stored = Arg::None;
        let mut flags = request.flags | Flags::D16.when(ty.bits() == 16);
        if op.is_atomic() {
            let parts = self.packed(&values);
            if values.len() != 1 + usize::from(op == Op::image_atomic_cmpswap) {
                return Err(args.misfit());
            }
            result = self.mutable_copy(File::Vector, &parts);
            stored = result;
            channels = (1 << parts.len()) - 1;
            flags |= Flags::GLC;
        } else if writes {
            let parts = self.channel_registers(&values[..count.max(1) as usize]);
            stored = self.tuple(File::Vector, &parts);
        } else if count == 0 {
            self.define_channels(data, Arg::None, 0);
            return Ok(());
        } else {
            result = self.code.temp(File::Vector, self.channel_dwords(ty, count));
        }

        let mut address = self.packed(request.address);
        address.resize(address_size(op, request.dimension), Arg::Undef);
        let address = self.tuple(File::Vector, &address);
        let is_layered = request.dimension >= CUBE && DIMENSIONS[request.dimension].0 != "2dmsaa";
        let names_dimension = self.isa.has(Feature::ImageDimensions);
        let flags = if names_dimension { flags.without(Flags::DA) } else { flags | Flags::DA.when(is_layered) };
        let inst = Inst {
            flags,
            control: channels,
            ..Inst::with_imm(op, if names_dimension { request.dimension as i32 } else { 0 })
        };
        let scalars = request.descriptors.map(|values| self.packed(values)).concat();
        let is_uniform = request.descriptors.concat().into_iter().all(|value| self.shapes.is_uniform(value));
        self.with_uniform(&scalars, is_uniform, |this, scalars| {
            let sampler = if op.samples() { this.tuple(File::Scalar, &scalars[8..]) } else { Arg::None };
            let sources = [address, stored, this.tuple(File::Scalar, &scalars[..8]), sampler];
            this.push_access(Node::new(if writes { Role::Effect } else { Role::Load }, inst, &[result], &sources));
        });
        if writes {
            return self.produce(data, args, result, None);
        }
        self.define_channels(data, result, count);
        Ok(())
    }
}
