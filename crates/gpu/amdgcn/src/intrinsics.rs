//! Gives LLVM's target intrinsics, of every era, their meaning before the optimiser sees them.
//!
//! One becomes ordinary `kir` where that can say the same; else a pure intrinsic named after a vector instruction; else
//! it keeps its name, without `llvm.` and the type suffixes, for selection. Work-item functions other than the ids
//! become loads from the dispatch data.

use std::cell::Cell;

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{
    Align, AtomicOp, Builder, Effects, Flags, FloatCond, Function, InstData, IntCond, MathFn, Module, Op,
};
use lanewise_kir::{Ordering, Query, Scope, Space, Type, Value, Values};
use lanewise_opt::{rewrite, run_pass};

use crate::hardware::Hardware;
use crate::{Abi, Entry, Target};

/// Intrinsics that are one instruction. A `*` stands for the float type of the first argument.
const INSTRUCTIONS: &str = "rcp:v_rcp_* rsq:v_rsq_* sqrt:v_sqrt_* sin:v_sin_* cos:v_cos_* exp2:v_exp_* log:v_log_* \
    fract:v_fract_* fraction:v_fract_* ldexp:v_ldexp_* frexp.mant:v_frexp_mant_* class:v_cmp_class_* \
    div.fixup:v_div_fixup_* div.fmas:v_div_fmas_* trig.preop:v_trig_preop_* fmed3:v_med3_* fmad.ftz:v_mad_* \
    rcp.legacy:v_rcp_legacy_* rsq.legacy:v_rsq_legacy_* legacy.rsq:v_rsq_legacy_* log.clamp:v_log_clamp_* \
    fmul.legacy:v_mul_legacy_* cubeid:v_cubeid_* cubema:v_cubema_* cubesc:v_cubesc_* cubetc:v_cubetc_* \
    cvt.pkrtz:v_cvt_pkrtz_f16_f32 packf16:v_cvt_pkrtz_f16_f32 cvt.pknorm.i16:v_cvt_pknorm_i16_f32 \
    cvt.pknorm.u16:v_cvt_pknorm_u16_f32 cvt.pk.i16:v_cvt_pk_i16_i32 cvt.pk.u16:v_cvt_pk_u16_u32 \
    cvt.pk.u8.f32:v_cvt_pk_u8_f32 cvt.f32.ubyte0:v_cvt_f32_ubyte0 cvt.f32.ubyte1:v_cvt_f32_ubyte1 \
    cvt.f32.ubyte2:v_cvt_f32_ubyte2 cvt.f32.ubyte3:v_cvt_f32_ubyte3 mbcnt.lo:v_mbcnt_lo_u32_b32 \
    mbcnt.hi:v_mbcnt_hi_u32_b32 bfe.i32:v_bfe_i32 bfe.u32:v_bfe_u32 sbfe.i32:v_bfe_i32 ubfe.i32:v_bfe_u32 bfi:v_bfi_b32 \
    bfm:v_bfm_b32 brev:v_bfrev_b32 sffbh:v_ffbh_i32 imul24:v_mul_i32_i24 umul24:v_mul_u32_u24 mul.i24:v_mul_i32_i24 \
    mul.u24:v_mul_u32_u24 mulhi.i24:v_mul_hi_i32_i24 mulhi.u24:v_mul_hi_u32_u24 imad24:v_mad_i32_i24 \
    umad24:v_mad_u32_u24 alignbit:v_alignbit_b32 alignbyte:v_alignbyte_b32 perm:v_perm_b32 lerp:v_lerp_u8 \
    sad.u8:v_sad_u8 sad.hi.u8:v_sad_hi_u8 sad.u16:v_sad_u16 msad.u8:v_msad_u8 qsad.pk.u16.u8:v_qsad_pk_u16_u8 \
    mqsad.pk.u16.u8:v_mqsad_pk_u16_u8 mqsad.u32.u8:v_mqsad_u32_u8 sdot2:v_dot2_i32_i16 udot2:v_dot2_u32_u16 \
    sdot4:v_dot4_i32_i8 udot4:v_dot4_u32_u8 sdot8:v_dot8_i32_i4 udot8:v_dot8_u32_u4 fdot2:v_dot2_f32_f16";

/// Intrinsics that are one ordinary operation, and its number of arguments.
const OPERATIONS: [(&str, Op, usize); 9] = [
    ("abs", Op::Abs, 1),
    ("imax", Op::SMax, 2),
    ("imin", Op::SMin, 2),
    ("umax", Op::UMax, 2),
    ("umin", Op::UMin, 2),
    ("trunc", Op::FTrunc, 1),
    ("round.nearest", Op::Rint, 1),
    ("fdiv.fast", Op::FDiv, 2),
    ("AMDIL.exp", Op::Math(MathFn::Exp2), 1),
];

const INPUTS: [&str; 6] =
    ["dispatch.ptr", "queue.ptr", "dispatch.id", "kernarg.segment.ptr", "implicitarg.ptr", "groupstaticsize"];

/// `name` without trailing words such as `v4f32` and `p1i32`.
fn without_types(mut name: &str) -> &str {
    let is_type = |word: &str| {
        word.is_empty()
            || word == "bf16"
            || word.starts_with(['v', 'f', 'i', 'p']) && word[1..].starts_with(|c: char| c.is_ascii_digit())
    };
    let is_part_of_name = |rest: &str, word: &str| word == "i24" || rest.ends_with("interp");
    while let Some((rest, _)) =
        name.rsplit_once('.').filter(|&(rest, word)| is_type(word) && !is_part_of_name(rest, word))
    {
        name = rest;
    }
    name
}

/// Without `llvm.` and the type suffixes. A pointer to a resource is the resource's four words, so `ptr` goes too.
pub fn intrinsic_name(symbol: &str) -> String {
    let name = without_types(symbol.strip_prefix("llvm.").unwrap_or(symbol));
    name.replace(".ptr.buffer.", ".buffer.").replace(".ptr.tbuffer.", ".tbuffer.")
}

/// The instruction of an MFMA or a WMMA, whose name has types of its own before those of its overloading.
fn matrix_instruction(symbol: &str) -> Option<String> {
    let name = symbol.strip_prefix("amdgcn.").filter(|name| name.starts_with("mfma.") || name.starts_with("wmma."))?;
    let is_own = |word: &&str| !word.starts_with('v') && *word != "tied";
    let mut words: Vec<&str> = name.split('.').take_while(is_own).collect();
    words.insert(0, "v");
    Some(words.join("_"))
}

pub fn intrinsic(b: &mut Builder, name: &str, effects: Effects, args: &[Value], results: &[Type]) -> Values {
    let op = b.func.intrinsic(name, effects);
    b.emit(op, Flags::NONE, args, results)
}

/// A pure intrinsic that is the instruction `name`, in which `*` stands for the type of the first argument.
pub fn instruction(b: &mut Builder, name: &str, args: &[Value], results: &[Type]) -> Values {
    let name = name.replace('*', &args.first().map_or(String::new(), |&first| b.ty(first).to_string()));
    intrinsic(b, &name, Effects::None, args, results)
}

struct Normalizer<'a> {
    entry: &'a Entry,
    target: &'a Target,
    /// A size was worked out as if every group were whole.
    reads_sizes: Cell<bool>,
}

impl Normalizer<'_> {
    fn field(b: &mut Builder, table: &str, offset: i64, stored: Type, ty: Type) -> Value {
        let table = intrinsic(b, &format!("amdgcn.{table}"), Effects::None, &[], &[Type::ptr64(Space::Constant)])[0];
        let address = b.ptr_add_const(table, offset);
        let value = b.load_many(stored, 1, address, Align::of(4).at(offset as u64), Flags::INVARIANT)[0];
        b.resize(value, ty, false)
    }

    fn query(&self, b: &mut Builder, query: Query, axis: u8, ty: Type) -> Value {
        let index = i64::from(axis);
        self.reads_sizes.update(|earlier| earlier || matches!(query, Query::LocalSize | Query::NumGroups));
        // The dispatch packet has what the hidden arguments lack.
        let from_packet = self.target.abi != Abi::Bare && !self.target.has_hidden_sizes();
        let (table, offset, stored) = match (query, self.target.abi, self.entry.required_group) {
            (Query::LocalId, _, Some(sizes)) if sizes[usize::from(axis)] == 1 => return b.constant(ty, 0),
            (Query::LocalId | Query::GroupId, ..) => {
                let id = b.pure(Op::Query(query, axis), Flags::NONE, &[], Type::I32);
                return b.resize(id, ty, false);
            }
            (Query::LocalSize, _, Some(sizes)) => return b.constant(ty, sizes[usize::from(axis)].into()),
            (Query::GlobalId, ..) => {
                // A grid has fewer than 2^32 work-items along each axis.
                let [group, size, item] =
                    [Query::GroupId, Query::LocalSize, Query::LocalId].map(|x| self.query(b, x, axis, Type::I32));
                let start = b.mul(group, size);
                let id = b.add(start, item);
                let offset = self.query(b, Query::GlobalOffset, axis, ty);
                let id = b.resize(id, ty, false);
                return b.add(id, offset);
            }
            (Query::NumGroups, ..) if from_packet => {
                return self.with_group_size(b, Op::UDiv, Query::GlobalSize, axis, ty);
            }
            (Query::LocalSize, ..) if from_packet => ("dispatch.ptr", 4 + 2 * index, Type::I16),
            (Query::GlobalSize, ..) if from_packet => ("dispatch.ptr", 12 + 4 * index, Type::I32),
            (Query::GlobalOffset, Abi::Hsa, _) if from_packet => ("implicitarg.ptr", 8 * index, ty),
            (Query::WorkDim, Abi::Hsa, _) if from_packet => ("dispatch.ptr", 2, Type::I16),
            (Query::GlobalSize, Abi::Hsa, _) => return self.with_group_size(b, Op::Mul, Query::NumGroups, axis, ty),
            (Query::NumGroups, Abi::Hsa, _) => ("implicitarg.ptr", 4 * index, Type::I32),
            (Query::LocalSize, Abi::Hsa, _) => ("implicitarg.ptr", 12 + 2 * index, Type::I16),
            (Query::GlobalOffset, Abi::Hsa, _) => ("implicitarg.ptr", 40 + 8 * index, ty),
            (Query::WorkDim, Abi::Hsa, _) => ("implicitarg.ptr", 64, Type::I16),
            (Query::NumGroups, ..) => ("kernarg.segment.ptr", 4 * index, Type::I32),
            (Query::GlobalSize, ..) => ("kernarg.segment.ptr", 12 + 4 * index, Type::I32),
            (Query::LocalSize, ..) => ("kernarg.segment.ptr", 24 + 4 * index, Type::I32),
            (Query::WorkDim, ..) => ("implicitarg.ptr", 0, Type::I32),
            (Query::GlobalOffset, ..) => ("implicitarg.ptr", 4 + 4 * index, Type::I32),
            (Query::SubgroupId | Query::SubgroupLane | Query::SubgroupWidth | Query::EnqueuedLocalSize, ..) => {
                unreachable!("{query:?} was not settled")
            }
        };
        Self::field(b, table, offset, stored, ty)
    }

    fn with_group_size(&self, b: &mut Builder, op: Op, query: Query, axis: u8, ty: Type) -> Value {
        let operands = [query, Query::LocalSize].map(|query| self.query(b, query, axis, Type::I32));
        let result = b.op(op, &operands);
        b.resize(result, ty, false)
    }

    fn work_item_function(name: &str) -> Option<(Query, u8)> {
        let (stem, axis) =
            name.rsplit_once('.').map(|(stem, axis)| (stem, ["x", "y", "z"].iter().position(|&x| x == axis)))?;
        let query = match stem {
            "workitem.id" | "read.tidig" => Query::LocalId,
            "workgroup.id" | "read.tgid" => Query::GroupId,
            "read.ngroups" => Query::NumGroups,
            "read.global.size" => Query::GlobalSize,
            "read.local.size" => Query::LocalSize,
            _ => return (name == "read.workdim").then_some((Query::WorkDim, 0)),
        };
        Some((query, axis? as u8))
    }

    /// `amdgcn.icmp` and `amdgcn.fcmp` take LLVM's own number for the predicate.
    fn lane_comparison(b: &mut Builder, [x, y, predicate]: [Value; 3], results: &[Type]) -> Values {
        use IntCond::*;
        // Any other predicate, or one that is no constant, gives an undefined result.
        let number = b.func.as_const(predicate).map_or(usize::MAX, |number| number as usize);
        let holds = match (b.ty(x).is_float(), number) {
            (true, 0 | 15) => b.bool(number == 15),
            (true, 1..15) => b.fcmp(FloatCond::ALL[number - 1], x, y),
            (false, 32..42) => b.icmp([Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle][number - 32], x, y),
            _ => return results.iter().map(|&ty| b.func.undef(ty)).collect(),
        };
        intrinsic(b, "amdgcn.ballot", Effects::Reads, &[holds], results)
    }

    /// Those that need a few operations. None if the name is not one of them, or the types do not fit it.
    fn composite(&self, b: &mut Builder, name: &str, args: &[Value], results: &[Type]) -> Option<Values> {
        let one = |value: Value| Values::from_slice(&[value]);
        let types: Vec<Type> = args.iter().map(|&arg| b.ty(arg)).collect();
        let all_floats = results.len() == 1 && results[0].is_float() && types.iter().all(|&ty| ty == results[0]);
        Some(match (name, args) {
            ("lrp", &[weight, x, y]) if all_floats => {
                let unit = b.float(results[0], 1.0);
                let rest = b.op(Op::FSub, &[unit, weight]);
                let first = b.op(Op::FMul, &[weight, x]);
                one(b.op(Op::FMulAdd, &[rest, y, first]))
            }
            ("rsq.clamp" | "rsq.clamped", &[x]) if all_floats => {
                let largest = if results[0] == Type::F64 { f64::MAX } else { f32::MAX.into() };
                let root = instruction(b, "v_rsq_*", &[x], results)[0];
                let [low, high] = [-largest, largest].map(|x| b.float(results[0], x));
                let below = b.op(Op::FMin, &[root, high]);
                one(b.op(Op::FMax, &[below, low]))
            }
            ("frexp.exp", &[x]) if types[0].is_float() && results.len() == 1 && results[0].is_int() => {
                let own = if types[0] == Type::F16 { Type::I16 } else { Type::I32 };
                let exponent = instruction(b, &format!("v_frexp_exp_{own}_*"), &[x], &[own])[0];
                one(b.resize(exponent, results[0], true))
            }
            ("ldexp" | "class", &[x, n]) if types == [Type::F16, Type::I32] => {
                let raised = b.op_const(Op::SMax, n, -32768i64 as u64);
                let clamped = if name == "ldexp" { b.op_const(Op::SMin, raised, 32767) } else { n };
                let short = b.cast(Op::Trunc, clamped, Type::I16);
                instruction(b, if name == "ldexp" { "v_ldexp_*" } else { "v_cmp_class_*" }, &[x, short], results)
            }
            ("div.scale", &[numerator, denominator, which]) => {
                let scaled = if b.func.as_const(which).unwrap_or(0) != 0 { numerator } else { denominator };
                instruction(b, "v_div_scale_*", &[scaled, denominator, numerator], results)
            }
            ("tid", []) => {
                let all = b.i32(-1);
                let zero = b.i32(0);
                let low = instruction(b, "v_mbcnt_lo_u32_b32", &[all, zero], &[Type::I32])[0];
                instruction(b, "v_mbcnt_hi_u32_b32", &[all, low], results)
            }
            ("wavefrontsize", []) => one(b.i32(self.target.isa.lanes() as i32)),
            ("icmp" | "fcmp", &[x, y, predicate]) if types[0] == types[1] => {
                Self::lane_comparison(b, [x, y, predicate], results)
            }
            ("barrier.local" | "barrier.global", []) => b.emit(Op::Barrier, Flags::NONE, &[], &[]),
            ("shader.type", [_]) => Values::new(),
            ("kill" | "kilp", &[x]) if types[0].is_float() => {
                let zero = b.float(types[0], 0.0);
                let stays = if name == "kill" { b.fcmp(FloatCond::Uge, x, zero) } else { b.bool(false) };
                intrinsic(b, "amdgcn.kill", Effects::Writes, &[stays], &[])
            }
            ("fs.constant", &[channel, attribute, m0]) => {
                let first_vertex = b.i32(2);
                intrinsic(b, "amdgcn.interp.mov", Effects::Reads, &[first_vertex, channel, attribute, m0], results)
            }
            ("fs.interp", &[channel, attribute, m0, i, j]) => {
                let first =
                    intrinsic(b, "amdgcn.interp.p1", Effects::Reads, &[i, channel, attribute, m0], &[Type::F32])[0];
                intrinsic(b, "amdgcn.interp.p2", Effects::Reads, &[first, j, channel, attribute, m0], results)
            }
            ("sendmsg", _) => intrinsic(b, "amdgcn.s.sendmsg", Effects::Writes, args, results),
            ("trap" | "debugtrap", []) => {
                let code = b.i32(if name == "trap" { 2 } else { 3 });
                intrinsic(b, "amdgcn.s.trap", Effects::Writes, &[code], results)
            }
            ("wave.id", []) if !self.target.isa.has(Hardware::IdsInTrapRegisters) => {
                let mut item = b.i32(0);
                for axis in (0..3).rev() {
                    let [size, id] = [Query::LocalSize, Query::LocalId].map(|x| self.query(b, x, axis, Type::I32));
                    let before = b.mul(item, size);
                    item = b.add(before, id);
                }
                let wave = b.lshr_const(item, self.target.isa.lanes().ilog2().into());
                intrinsic(b, "amdgcn.readfirstlane", Effects::Reads, &[wave], results)
            }
            ("make.buffer.rsrc", &[base, stride, records, flags])
                if types[0].bits() == 64
                    && types[1..].iter().all(|ty| ty.is_int())
                    && matches!(results.len(), 4 | 5) =>
            {
                let address = b.bitcast(base, Type::I64);
                let high = b.lshr_const(address, 32);
                let [low, high, stride, records, flags] =
                    [address, high, stride, records, flags].map(|field| b.resize(field, Type::I32, false));
                let high = b.and_const(high, 0xffff);
                let stride = b.shl_const(stride, 16);
                // A pointer of address space 7 starts with its offset.
                Values::from_slice(&[b.i32(0), low, b.or(high, stride), records, flags][5 - results.len()..])
            }
            ("mov.dpp", &[first, ..]) => {
                let old = b.func.undef(b.ty(first));
                intrinsic(b, "amdgcn.update.dpp", Effects::Reads, &[&[old], args].concat(), results)
            }
            ("atomic.inc" | "atomic.dec" | "ds.fadd" | "ds.fmin" | "ds.fmax", &[pointer, operand, ordering, ..]) => {
                let ops = [
                    ("c", AtomicOp::IncWrap),
                    ("ec", AtomicOp::DecWrap),
                    ("d", AtomicOp::FAdd),
                    ("n", AtomicOp::FMin),
                    ("x", AtomicOp::FMax),
                ];
                let op = ops.into_iter().rfind(|(ending, _)| name.ends_with(ending))?.1;
                let ordering = if b.func.as_const(ordering).is_some_and(|x| x <= 2) {
                    Ordering::Relaxed
                } else {
                    Ordering::SeqCst
                };
                let fits = types[0].is_ptr() && results == [types[1]] && types[1].is_float() == name.starts_with("ds");
                fits.then(|| {
                    b.emit(Op::Atomic(op, ordering, Scope::System), Flags::NONE, &[pointer, operand], results)
                })?
            }
            _ => return None,
        })
    }

    fn replace(&self, b: &mut Builder, symbol: &str, data: &InstData) -> Values {
        let results: Vec<Type> = data.results().map(|result| b.ty(result)).collect();
        if let Some(instruction) = matrix_instruction(symbol) {
            return intrinsic(b, &instruction, Effects::Reads, &data.args, &results);
        }
        let full = &intrinsic_name(symbol);
        let args = &data.args[..];
        let family = ["amdgcn.", "AMDGPU.", "AMDIL.", "SI.", "r600."]
            .into_iter()
            .find(|family| symbol.starts_with(family))
            .unwrap_or("");
        let name = full.strip_prefix(family).unwrap_or(full);
        if let (Some((query, axis)), [Type::I32]) = (Self::work_item_function(name), &results[..]) {
            return Values::from_slice(&[self.query(b, query, axis, Type::I32)]);
        }
        if let Some(values) = self.composite(b, name, args, &results) {
            return values;
        }
        let fits = |&(known, op, count): &(&str, Op, usize)| {
            let is_integer = matches!(op.signature(), lanewise_kir::Signature::Int(_));
            let right_type = |ty: Type| results == [ty] && if is_integer { ty.is_int() } else { ty.is_float() };
            (known == name || known == full) && args.len() == count && args.iter().all(|&arg| right_type(b.ty(arg)))
        };
        if let Some((_, op, _)) = OPERATIONS.into_iter().find(fits) {
            return Values::from_slice(&[b.op_with(op, Flags::NATIVE, args)]);
        }
        let mut rows = INSTRUCTIONS.split(' ').filter_map(|row| row.split_once(':'));
        if let Some((_, mnemonic)) = rows.find(|&(known, _)| known == name || known == &symbol[family.len()..]) {
            return instruction(b, mnemonic, args, &results);
        }
        let is_volatile = || args.last().and_then(|&policy| b.func.as_signed(policy)).is_some_and(|policy| policy < 0);
        let is_timed = ["atomic", "s.mem", "s.getreg", "counter"].iter().any(|word| name.contains(word));
        let effects = match INPUTS.contains(&name) {
            _ if name.contains("buffer.load") && is_volatile() => Effects::Writes,
            true => Effects::None,
            false if results.is_empty() || is_timed => Effects::Writes,
            false => Effects::Reads,
        };
        intrinsic(b, full, effects, args, &results)
    }
}

pub fn normalize(func: &mut Function, module: &Module, entry: &mut Entry, target: &Target) -> Result<()> {
    let normalizer = Normalizer { entry, target, reads_sizes: Cell::new(false) };
    let mut misfit = None;
    let rule = |b: &mut Builder, data: &InstData| {
        let values = match data.op {
            Op::Query(query, axis) => Values::from_slice(&[normalizer.query(b, query, axis, b.ty(data.result()))]),
            Op::Intrinsic(symbol, _) => {
                let symbol = b.func.symbols[symbol].clone();
                let values = normalizer.replace(b, symbol.strip_prefix("llvm.").unwrap_or(&symbol), data);
                if !values.iter().map(|&value| b.ty(value)).eq(data.results().map(|result| b.ty(result))) {
                    misfit = Some(
                        Diagnostic::invalid(format!("`{symbol}` is declared with the wrong result"))
                            .at(module.place(data.span)),
                    );
                    return None;
                }
                values
            }
            _ => return None,
        };
        Some(values)
    };
    run_pass("intrinsics", func, |func| rewrite(func, rule));
    entry.needs_whole_groups |= normalizer.reads_sizes.get();
    misfit.map_or(Ok(()), Err)
}

/// For the pointers whose memory is not known before the launch.
pub fn ask_apertures(func: &mut Function) -> bool {
    func.has_op(|op| matches!(op, Op::InSpace(_)))
        && lanewise_opt::rewrite(func, |b, data| {
            let Op::InSpace(space) = data.op else { return None };
            let [is_local, is_private] = ["amdgcn.is.shared", "amdgcn.is.private"]
                .map(|name| intrinsic(b, name, Effects::None, &data.args, &[Type::I1])[0]);
            let is_either = b.or(is_local, is_private);
            Some(Values::from_slice(&[match space {
                Space::Local => is_local,
                Space::Private => is_private,
                _ => b.not(is_either),
            }]))
        })
}
