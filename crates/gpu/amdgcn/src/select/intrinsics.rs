//! Intrinsics that are neither buffer nor image operations. [`crate::intrinsics`] has given them their present names.

use lanewise_base::{Diagnostic, Result};
use lanewise_gcn_isa::{Feature, Flags, Inst, Kind, Op, Op::*, Operand};
use lanewise_kir::{Function, InstData, Space, Value};
use lanewise_opt::Shape;

use super::operands::Source;
use super::prologue::{M0, trap_register};
use super::words::{ONES, ZERO};
use super::{Input, Selector, Val};
use crate::mir::{Arg, File, Node, Role};

/// The shape of an intrinsic's results, where it does not follow from the arguments.
pub(super) fn shape(name: &str) -> Option<Shape> {
    let name = name.strip_prefix("amdgcn.").unwrap_or(name);
    let per_lane = [
        "v_mbcnt",
        "v_mfma",
        "v_wmma",
        "permlane",
        "interp.",
        "ds.",
        "update.dpp",
        "ps.live",
        "live.mask",
        "wqm.vote",
        "writelane",
        "inverse",
    ];
    match name {
        "readfirstlane" | "readlane" | "ballot" => Some(Shape::UNIFORM),
        _ => {
            (name.contains("atomic") || per_lane.iter().any(|start| name.starts_with(start))).then_some(Shape::Varying)
        }
    }
}

/// An intrinsic's flattened arguments, taken from either end.
pub(super) struct Arguments<'a> {
    func: &'a Function,
    name: &'a str,
    pub rest: &'a [Value],
}

impl<'a> Arguments<'a> {
    pub fn misfit(&self) -> Diagnostic {
        Diagnostic::invalid(format!("the call of `llvm.{}` has the wrong types", self.name))
    }

    pub fn front(&mut self, count: usize) -> Result<&'a [Value]> {
        self.rest.split_off(..count).ok_or_else(|| self.misfit())
    }

    /// One value of at most 32 bits.
    pub fn back(&mut self) -> Result<Value> {
        self.rest
            .split_off_last()
            .copied()
            .filter(|&value| self.func.ty(value).bits() <= 32)
            .ok_or_else(|| self.misfit())
    }

    pub fn constant(&self, value: Value) -> Result<u32> {
        let varies = || Diagnostic::invalid(format!("an argument of `llvm.{}` must be a constant", self.name));
        self.func.as_const(value).or(self.func.is_undef(value).then_some(0)).map(|bits| bits as u32).ok_or_else(varies)
    }

    /// The last `N`, in order, which are constants.
    pub fn constants<const N: usize>(&mut self) -> Result<[u32; N]> {
        let mut constants = [0; N];
        for constant in constants.iter_mut().rev() {
            let value = self.back()?;
            *constant = self.constant(value)?;
        }
        Ok(constants)
    }

    /// As many values from one end as fill `bytes`.
    pub fn bytes(&mut self, bytes: u32, from_back: bool) -> Result<&'a [Value]> {
        let end = if from_back { self.rest.last() } else { self.rest.first() };
        let ty = end
            .map(|&value| self.func.ty(value))
            .filter(|ty| !ty.is_bool() && ty.bytes() <= bytes)
            .ok_or_else(|| self.misfit())?;
        let count = (bytes / ty.bytes()) as usize;
        let taken = if from_back {
            self.rest.split_off(self.rest.len().wrapping_sub(count)..)
        } else {
            self.rest.split_off(..count)
        };
        taken.filter(|taken| taken.iter().all(|&value| self.func.ty(value) == ty)).ok_or_else(|| self.misfit())
    }

    pub fn finish(&self) -> Result<()> {
        if self.rest.is_empty() { Ok(()) } else { Err(self.misfit()) }
    }
}

impl<'a> Selector<'a> {
    pub(super) fn next_word(&mut self, args: &mut Arguments) -> Result<Arg> {
        let values = args.bytes(4, false)?;
        Ok(self.packed(values)[0])
    }

    pub(super) fn last_mask(&self, args: &mut Arguments) -> Result<Arg> {
        let value = args.back()?;
        if self.func.ty(value).is_bool() { Ok(self.val(value).lo) } else { Err(args.misfit()) }
    }

    /// Gives the results the bits of `registers`; an `i1` takes a whole mask.
    pub(super) fn produce(
        &mut self,
        data: &InstData,
        args: &Arguments,
        registers: Arg,
        mask: Option<Arg>,
    ) -> Result<()> {
        let mut offset = 0;
        for result in data.results() {
            let ty = self.func.ty(result);
            let val = match ty.is_bool() {
                true => mask.ok_or_else(|| args.misfit())?.into(),
                false if offset + ty.bytes() > 4 * u32::from(registers.dwords()) => return Err(args.misfit()),
                false => self.assemble(&[(0, 4 * u32::from(registers.dwords()), registers)], offset, ty),
            };
            self.define(result, val);
            offset += ty.bytes();
        }
        Ok(())
    }

    /// An intrinsic that is named after one vector instruction. A last constant beyond its operands asks for `clamp`.
    fn machine_operation(&mut self, op: Op, data: &InstData, args: &mut Arguments) -> Result<()> {
        let signature = op.signature();
        let mut sources = Vec::new();
        for kind in signature.sources.into_iter().filter(|&kind| kind != Kind::None) {
            let bytes = if kind.is_half() { 2 } else { 4 * u32::from(kind.dwords(0)) };
            sources.push(match args.bytes(bytes, false)? {
                &[value] if kind.is_float() && signature.results[1] == Kind::None => self.float_source(value),
                values => match self.packed(values)[..] {
                    [lo] => lo.into(),
                    [lo, hi] => Val::pair(lo, hi).into(),
                    ref parts => Source::from(self.tuple(File::Vector, parts)),
                },
            });
        }
        let reads_vcc = matches!(op, v_div_fmas_f32 | v_div_fmas_f64);
        let scales_back = reads_vcc.then(|| self.last_mask(args)).transpose()?;
        let clamps = !args.rest.is_empty() && args.constants::<1>()? != [0];
        args.finish()?;
        if signature.results[1] == Kind::Mask && signature.results[0].is_float() {
            // `v_div_scale` compares its first operand with the others, so a scalar must not reach it twice.
            for source in &mut sources {
                *source =
                    self.tuple(File::Vector, &source.lo.parts().chain(source.hi.parts()).collect::<Vec<_>>()).into();
            }
        }
        let mut node = self.vector_node(Inst { flags: Flags::CLAMP.when(clamps), ..Inst::new(op) }, &sources);
        if matches!(op, v_dot4_i32_i8 | v_dot8_i32_i4) && self.isa.has(Feature::MixedSignDotProducts) {
            // Both factors are signed.
            node.inst.neg = 3;
        }
        if let Some(mask) = scales_back {
            let vcc = self.code.pinned(Operand::VCC, self.isa.mask_dwords());
            self.copy(vcc, self.mask_parts(mask));
            node.src.extend([Arg::None, vcc]);
        }
        let mask = node.dst.last().copied().filter(|_| signature.results.contains(&Kind::Mask));
        let result = self.emit(node);
        self.produce(data, args, result, mask)
    }

    fn export(&mut self, name: &str, args: &mut Arguments) -> Result<()> {
        if !self.has(exp) {
            return Err(self.lacking("an export"));
        }
        let (enabled, target, flags, compressed);
        if name == "SI.export" {
            let fields: Vec<u32> = args.front(5)?.iter().map(|&field| args.constant(field)).collect::<Result<_>>()?;
            enabled = fields[0];
            target = fields[3];
            flags = [fields[2], fields[1]];
            compressed = fields[4] != 0;
        } else {
            let fields: Vec<u32> = args.front(2)?.iter().map(|&field| args.constant(field)).collect::<Result<_>>()?;
            enabled = fields[1];
            target = fields[0];
            flags = args.constants()?;
            compressed = name.contains("compr");
        }
        let mut values = self.packed(args.rest);
        if values.len() < if compressed { 2 } else { 4 } {
            return Err(args.misfit());
        }
        let mut enabled = enabled & 15;
        let mut target = target;
        match target {
            0..=8 | 12..=15 => {}
            9 if self.isa.has(Feature::NullExport) => {}
            // A colour export of no channels does the job of the null target.
            9 => (enabled, target) = (0, 0),
            32..64 if self.isa.has(Feature::ParameterExports) => {}
            16 | 20 if self.isa.has(Feature::PrimitiveExports) => {}
            _ => return Err(self.lacking(format!("the export target {target}"))),
        }
        let mut used = [0, 1, 2, 3].map(|channel| enabled >> channel & 1 != 0);
        if compressed {
            used = [enabled & 3 != 0, enabled & 12 != 0, false, false];
            let widths = if self.isa.has(Feature::CompressedExports) { [3, 12] } else { [1, 2] };
            enabled = widths[0] * u32::from(used[0]) + widths[1] * u32::from(used[1]);
        }
        values.resize(4, Arg::Undef);
        let sources = [0, 1, 2, 3].map(|channel| if used[channel] { self.vgpr(values[channel]) } else { Arg::None });
        let older = Flags::COMPR.when(compressed) | Flags::VM.when(flags[1] != 0);
        let flags = Flags::DONE.when(flags[0] != 0) | older.when(self.isa.has(Feature::CompressedExports));
        self.push_access(Node::new(
            Role::Effect,
            Inst { control: enabled, flags, ..Inst::with_imm(exp, target as i32) },
            &[],
            &sources,
        ));
        Ok(())
    }

    /// Runs `node` with `value` in M0.
    fn with_m0(&mut self, value: Value, node: Node) {
        let value = self.word(value);
        self.set_scalar(s_mov_b32, M0, &[value]);
        self.push(node);
        if self.uses_lds {
            self.open_lds();
        }
    }

    fn interpolate(&mut self, step: &str, args: &mut Arguments) -> Result<Arg> {
        let m0 = args.back()?;
        let [channel, attribute] = args.constants()?;
        let inst = |op| Inst::with_imm(op, ((attribute & 63) << 2 | channel & 3) as i32);
        let mut result = self.code.temp(File::Vector, 1);
        let node = match step {
            _ if !self.has(v_interp_p1_f32) || attribute > 32 => return Err(self.lacking("this interpolation")),
            "mov" => match args.constants()? {
                [control @ ..3] => Node::new(Role::Effect, Inst { control, ..inst(v_interp_mov_f32) }, &[result], &[]),
                _ => return Err(Diagnostic::invalid("an interpolation has vertices 0 to 2")),
            },
            "p1" => {
                let coordinate = self.next_word(args)?;
                Node::new(Role::Effect, inst(v_interp_p1_f32), &[result], &[self.vgpr(coordinate)])
            }
            _ => {
                let first = self.next_word(args)?;
                let coordinate = self.next_word(args)?;
                result = self.mutable_copy(File::Vector, &[first]);
                Node::new(Role::Effect, inst(v_interp_p2_f32), &[result], &[self.vgpr(coordinate), result])
            }
        };
        self.with_m0(m0, node);
        Ok(result)
    }

    fn immediate_only(&mut self, op: Op, args: &mut Arguments) -> Result<Node> {
        let [imm] = if args.rest.is_empty() { [0] } else { args.constants()? };
        if self.has(op) {
            Ok(Node::new(Role::Effect, Inst::with_imm(op, (imm as i16).into()), &[], &[]))
        } else {
            Err(self.lacking(op.name()))
        }
    }

    pub(super) fn intrinsic(&mut self, name: &'a str, data: &'a InstData) -> Result<()> {
        let args = &mut Arguments { func: self.func, name, rest: &data.args };
        if name.starts_with("v_mfma_") || name.starts_with("v_wmma_") {
            let sum = self.matrix_product(name, args)?;
            return self.produce(data, args, sum, None);
        }
        if let Some(op) = name.starts_with("v_").then(|| Op::named(name)).flatten() {
            return if self.has(op) {
                self.machine_operation(op, data, args)
            } else {
                Err(self.lacking(format!("`{name}`")))
            };
        }
        let short = name.strip_prefix("amdgcn.").unwrap_or(name);
        let mut mask = None;
        let result = match short {
            "dispatch.ptr" => self.input(Input::Dispatch)?,
            "queue.ptr" => self.input(Input::Queue)?,
            "dispatch.id" => self.input(Input::DispatchId)?,
            "kernarg.segment.ptr" if self.code.is_callable => self.tuple(File::Scalar, &[ZERO; 2]),
            "kernarg.segment.ptr" => self.input(Input::Arguments)?,
            "implicitarg.ptr" => self.input(Input::HiddenArguments)?,
            "groupstaticsize" => Arg::Const(self.interface.lds_bytes),
            "s.getpc" => self.salu::<0>(s_getpc_b64, [ZERO; 0]),
            "is.shared" | "is.private" => {
                let aperture = self.aperture(if short == "is.shared" { Space::Local } else { Space::Private })?;
                let pointer = args.bytes(8, false)?;
                let high = self.packed(pointer)[1];
                *mask.insert(self.valu(v_cmp_eq_u32, [aperture, high]))
            }
            "ps.live" | "live.mask" => {
                let live = self.live_lanes.map_or(ONES, |live| self.salu(self.mask_op(s_mov_b32), [live]));
                *mask.insert(live)
            }
            "wqm.vote" => {
                let vote = self.last_mask(args)?;
                let active = self.masks(s_and_b32, self.exec(), vote);
                *mask.insert(self.salu(self.mask_op(s_wqm_b32), [active]))
            }
            "kill" | "wqm.demote" => {
                let stays = self.last_mask(args)?;
                self.kill_unless(stays);
                Arg::None
            }
            "s.barrier" => {
                self.barrier();
                Arg::None
            }
            "s.barrier.signal" | "s.barrier.wait" => {
                let [barrier] = args.constants()?;
                match short {
                    _ if !self.has(s_barrier_signal) || barrier as i16 != -1 => {
                        return Err(self.lacking("this barrier"));
                    }
                    "s.barrier.signal" => self.signal_barrier(),
                    _ => self.await_barrier(),
                }
                Arg::None
            }
            "wave.barrier" | "sched.barrier" | "sched.group.barrier" | "iglp.opt" => self.emit(Node::marker(&[], &[])),
            "wave.id" => self.field(trap_register(8), 25, 5, false),
            "readcyclecounter" | "s.memtime" => self.cycles()?,
            "readsteadycounter" | "s.memrealtime" => self.real_time()?,
            "endpgm" => self.emit(Node::new(Role::Effect, Inst::new(s_endpgm), &[], &[])),
            "s.sendmsg" | "s.sendmsghalt" => {
                let m0 = args.back()?;
                let node = self.immediate_only(if short == "s.sendmsg" { s_sendmsg } else { s_sendmsghalt }, args)?;
                self.with_m0(m0, node);
                Arg::None
            }
            "s.getreg" => {
                let mut node = self.immediate_only(s_getreg_b32, args)?;
                node.dst.push(self.code.temp(File::Scalar, 1));
                self.emit(node)
            }
            "s.sleep" | "s.waitcnt" | "s.setprio" | "s.sethalt" | "s.nop" | "s.trap" | "s.incperflevel"
            | "s.decperflevel" | "s.dcache.inv" | "s.dcache.inv.vol" | "s.dcache.wb" | "s.dcache.wb.vol"
            | "s.wait.loadcnt" | "s.wait.storecnt" | "s.wait.dscnt" | "s.wait.kmcnt" | "s.wait.expcnt"
            | "buffer.wbinvl1" | "buffer.wbinvl1.sc" | "buffer.wbinvl1.vol" => {
                let op = Op::named(&short.replace('.', "_")).expect("each is an instruction's name");
                let node = self.immediate_only(op, args)?;
                self.emit(node)
            }
            "interp.p1" | "interp.p2" | "interp.mov" => self.interpolate(&short["interp.".len()..], args)?,
            "SI.export" | "exp" | "exp.compr" => return self.export(name, args),
            _ if short.contains("buffer.") && !short.ends_with(".lds")
                || matches!(short, "SI.load.const" | "SI.vs.load.input") =>
            {
                return self.buffer(short, data, args);
            }
            _ if super::images::is_image(short) => return self.image(short, data, args),
            _ => self
                .across_lanes(short, args)?
                .ok_or_else(|| Diagnostic::unsupported(format!("the intrinsic `llvm.{name}`")))?,
        };
        self.produce(data, args, result, mask)
    }
}
