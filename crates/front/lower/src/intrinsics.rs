//! LLVM's target-independent intrinsics.

use lanewise_base::Result;
use lanewise_kir::{Align, Flags, IntCond, MathFn, Op, Terminator, Type, Value, Values};
use lanewise_library::{Num, build, exact};
use lanewise_llvm::{self as llvm, CastOp};

use crate::Call;
use crate::function::Lowering;
use crate::integer::Integer;
use crate::shape::{Part, integer_parts, repack};

/// Hints and markers that give no value and mean nothing to us.
pub fn is_ignored(symbol: &str) -> bool {
    let names = [
        "dbg.",
        "lifetime.",
        "assume",
        "invariant.end",
        "experimental.noalias.scope.decl",
        "donothing",
        "sideeffect",
        "prefetch",
        "var.annotation",
        "stackrestore",
        "fake.use",
        "pseudoprobe",
    ];
    symbol.strip_prefix("llvm.").is_some_and(|name| names.iter().any(|ignored| name.starts_with(ignored)))
}

/// The name without suffixes such as `.v4f32` and `.p0`. LLVM takes the types from the call, whatever the suffix says,
/// so tinygrad gets by with `.float`.
fn stem(mut name: &str) -> &str {
    let is_type = |word: &str| {
        matches!(word, "bf16" | "half" | "bfloat" | "float" | "double")
            || word
                .strip_prefix(['i', 'f', 'v', 'p'])
                .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    while let Some((rest, _)) = name.rsplit_once('.').filter(|(_, last)| is_type(last)) {
        name = rest;
    }
    name
}

fn float_intrinsic<'a>(name: &str, flags: Flags, args: &[Num<'a>]) -> Option<Num<'a>> {
    let op = match (name, args) {
        ("sqrt", [_]) => Op::Sqrt,
        ("fabs", [_]) => Op::FAbs,
        ("floor", [_]) => Op::Floor,
        ("ceil", [_]) => Op::Ceil,
        ("trunc", [_]) => Op::FTrunc,
        ("rint" | "nearbyint" | "roundeven", [_]) => Op::Rint,
        ("copysign", [_, _]) => Op::CopySign,
        ("minnum" | "minimumnum", [_, _]) => Op::FMin,
        ("maxnum" | "maximumnum", [_, _]) => Op::FMax,
        ("fma", [_, _, _]) => Op::Fma,
        ("fmuladd", [_, _, _]) => Op::FMulAdd,
        ("fadd", [_, _]) => Op::FAdd,
        ("fmul", [_, _]) => Op::FMul,
        ("round", &[x]) => return Some(exact::round(x)),
        ("canonicalize" | "arithmetic.fence", &[x]) => return Some(x),
        ("minimum" | "maximum", &[x, y]) => {
            let (value, zeros) =
                if name == "minimum" { (x.min(y), x.bits() | y.bits()) } else { (x.max(y), x.bits() & y.bits()) };
            return Some(value.unless(x.eq(y), zeros.bitcast(x.ty())).unless(x.is_nan() | y.is_nan(), x + y));
        }
        _ => Op::Math(MathFn::from_name(name).filter(|found| found.arity() == args.len() && !found.takes_integer())?),
    };
    Some(Num::apply(op, flags, args))
}

/// `llvm.is.fpclass`: bit 0 is a signalling NaN, 1 a quiet one, and 2 to 9 run from minus to plus infinity.
fn is_class(x: Num, mask: u64) -> Num {
    let format = exact::Format::of(x);
    let quiet = (x.bits() & (1u64 << (format.fraction_bits - 1))).ne(0);
    let is_zero = x.abs().bits().eq(0);
    let by_size = [x.is_infinite(), exact::is_normal(x), x.abs().lt(format.least_normal()) & !is_zero, is_zero];
    let class = |bit: usize| match bit {
        0 | 1 => x.is_nan() & if bit == 1 { quiet } else { !quiet },
        2..6 => by_size[bit - 2] & x.has_sign(),
        _ => by_size[9 - bit] & !x.has_sign(),
    };
    (0..10).filter(|bit| mask >> bit & 1 == 1).fold(is_zero.like(0), |any, bit| any | class(bit))
}

fn one(value: Value) -> Option<Values> {
    Some(Values::from_slice(&[value]))
}

impl Lowering<'_, '_> {
    /// `None` for a name that is unknown or that does not go with these types.
    pub fn intrinsic(&mut self, name: &str, call: &Call) -> Result<Option<Values>> {
        let name = stem(name);
        let operands = call.instruction.arguments();
        let types = &self.module.types;
        let first = operands.first().map(|&operand| self.type_of(operand));
        let same_shape = operands.iter().all(|&operand| {
            let own = self.type_of(operand);
            let first = first.unwrap_or(llvm::Type::VOID);
            !types.is_aggregate(own) && types.lanes(own).is_none_or(|lanes| Some(lanes) == types.lanes(first))
        });
        Ok(match name {
            "memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline" => self.bulk(name, call),
            "expect" | "expect.with.probability" | "launder.invariant.group" | "strip.invariant.group" => {
                call.args.first().cloned()
            }
            "ssa.copy" | "annotation" | "ptr.annotation" => call.args.first().cloned(),
            "invariant.start" | "stacksave" | "is.constant" => {
                Some(call.results.iter().map(|&ty| self.b.constant(ty, 0)).collect())
            }
            "objectsize" => {
                let wants_least = operands.get(1).and_then(|&flag| self.module.as_int(flag)) == Some(1);
                Some(
                    call.results
                        .iter()
                        .map(|&ty| self.b.constant(ty, if wants_least { 0 } else { u64::MAX }))
                        .collect(),
                )
            }
            // No device can stop a launch from inside, so the work-item ends.
            "trap" | "debugtrap" | "ubsantrap" if !self.program.options.keeps_unknown => {
                if name != "debugtrap" {
                    self.b.terminate(Terminator::Unreachable);
                    self.b.block = self.b.func.add_block();
                }
                Some(Values::new())
            }
            _ if name.contains("vector.reduce.") => self.reduction(name.rsplit('.').next().unwrap_or(name), call)?,
            _ if same_shape && call.args.iter().all(|arg| !arg.is_empty()) && !operands.is_empty() => {
                self.lanewise_intrinsic(name, call)?
            }
            _ => None,
        })
    }

    fn bulk(&mut self, name: &str, call: &Call) -> Option<Values> {
        let operands = call.instruction.arguments();
        let args = [*call.args.first()?.first()?, *call.args.get(1)?.first()?, *call.args.get(2)?.first()?];
        let [to, from, size] = args.map(|arg| self.b.ty(arg));
        let is_set = name.starts_with("memset");
        (to.is_ptr() && size.is_int() && if is_set { from == Type::I8 } else { from.is_ptr() }).then_some(())?;
        let attributes = &self.module.attributes[call.instruction.op.as_call()?.attributes];
        let stated = |index| attributes.parameter(index).int("align").unwrap_or(1);
        // Before LLVM 7 the alignment was an operand.
        let align = Align::of(match operands.len() {
            5 => self.module.as_int(operands[3]).unwrap_or(1),
            _ if is_set => stated(0),
            _ => stated(0).min(stated(1)),
        });
        let op = if is_set {
            Op::MemSet(align)
        } else if name == "memmove" {
            Op::MemMove(align)
        } else {
            Op::MemCopy(align)
        };
        let is_volatile = operands.len() > 3 && self.module.as_int(operands[operands.len() - 1]) == Some(1);
        Some(self.b.emit(op, Flags::VOLATILE.when(is_volatile), &args, &[]))
    }

    fn reduction(&mut self, name: &str, call: &Call) -> Result<Option<Values>> {
        let parts = self.unit.parts(call.instruction.ty)?;
        let values = call.args.concat();
        if parts.is_empty()
            || values.is_empty()
            || !values.len().is_multiple_of(parts.len())
            || values.iter().any(|&value| self.b.ty(value) != parts[0].ty)
        {
            return Ok(None);
        }
        let name = [("fmax", "maxnum"), ("fmin", "minnum"), ("fmaximum", "maximum"), ("fminimum", "minimum")]
            .into_iter()
            .find_map(|(own, binary)| (own == name).then_some(binary))
            .unwrap_or(name);
        let mut lanes = values.chunks(parts.len()).map(Values::from_slice);
        let first = lanes.next().unwrap_or_default();
        let is_bfloat = self.is_bfloat(call.instruction.ty);
        Ok(lanes.try_fold(first, |total, lane| match is_bfloat {
            true => self.bfloat_intrinsic(name, call, &parts, &[&total, &lane]),
            false => self.lane_intrinsic(name, call, &parts, &parts, &[&total, &lane]),
        }))
    }

    fn lanewise_intrinsic(&mut self, name: &str, call: &Call) -> Result<Option<Values>> {
        let operands = call.instruction.arguments();
        let types = &self.module.types;
        let pair = types.as_struct(call.instruction.ty).filter(|body| body.fields.len() == 2);
        let result = pair.map_or(call.instruction.ty, |body| body.fields[0]);
        let from = self.lane_parts(self.type_of(operands[0]))?;
        let to = self.lane_parts(result)?;
        let mut known = !to.is_empty();
        let is_bfloat = self.is_bfloat(self.type_of(operands[0]));
        let mut seconds = Values::new();
        let mut firsts = self.lanewise(operands, |this, lane| {
            let values = match is_bfloat {
                _ if !known => None,
                true => this.bfloat_intrinsic(name, call, &to, lane),
                false => this.lane_intrinsic(name, call, &from, &to, lane),
            };
            known &= values.is_some();
            let mut values = values.unwrap_or_default();
            seconds.extend(pair.and_then(|_| values.pop()));
            Ok(values)
        })?;
        firsts.extend(seconds);
        Ok(known.then_some(firsts))
    }

    pub fn lane_intrinsic(
        &mut self,
        name: &str,
        call: &Call,
        from: &[Part],
        to: &[Part],
        args: &[&[Value]],
    ) -> Option<Values> {
        let x = args[0][0];
        let ty = from[0].ty;
        let second = args.get(1).map(|arg| (arg[0], self.b.ty(arg[0])));
        match name {
            "ptrmask" if ty.is_ptr() => {
                let address = self.b.bitcast(x, ty.as_int());
                let (mask, _) = second.filter(|(_, own)| *own == ty.as_int())?;
                let masked = self.b.and(address, mask);
                let distance = self.b.sub(masked, address);
                return one(self.b.ptr_add(x, distance));
            }
            "convert.from.fp16" if ty == Type::I16 && to[0].ty.is_float() => {
                let half = self.b.bitcast(x, Type::F16);
                return one(self.b.cast(Op::FConvert, half, to[0].ty));
            }
            _ if ty.is_int() => return self.integer_intrinsic(name, from, to, args),
            _ if !ty.is_float() => return None,
            _ => {}
        }
        let is_uniform = args.iter().all(|arg| self.b.ty(arg[0]) == ty);
        let whole_integer = to.len() == 1 && to[0].is_whole() && to[0].ty.is_int();
        build(&mut self.b, |site| {
            let args = site.nums(&args.concat());
            let x = site.num(x);
            let results = match (name, &args[..]) {
                ("convert.to.fp16", [_]) => vec![x.to(Type::F16).bits()],
                ("fptosi.sat", [_]) if whole_integer => vec![x.cast(Op::FToSSat, to[0].ty)],
                ("fptoui.sat", [_]) if whole_integer => vec![x.cast(Op::FToUSat, to[0].ty)],
                ("lrint" | "llrint", [_]) if whole_integer => vec![x.rint().to(to[0].ty)],
                ("lround" | "llround", [_]) if whole_integer => vec![exact::round(x).to(to[0].ty)],
                ("is.fpclass", &[_, mask]) => vec![is_class(x, mask.as_const()?)],
                ("frexp", [_]) => exact::frexp(x).to_vec(),
                ("modf", [_]) => exact::modf(x).to_vec(),
                ("sincos", [_]) => vec![x.math(MathFn::Sin), x.math(MathFn::Cos)],
                ("powi" | "ldexp", &[_, n]) if n.ty().is_int() => {
                    let function = if name == "powi" { MathFn::Pown } else { MathFn::Ldexp };
                    let n = lanewise_library::convert::saturate(n, true, Type::I32, true);
                    vec![Num::apply(Op::Math(function), call.flags, &[x, n])]
                }
                _ => vec![float_intrinsic(name, call.flags, is_uniform.then_some(&args)?)?],
            };
            Some(results.iter().map(|result| result.value).collect())
        })
    }

    fn integer_intrinsic(&mut self, name: &str, parts: &[Part], to: &[Part], args: &[&[Value]]) -> Option<Values> {
        let fits = |arg: &[Value]| arg.iter().map(|&value| self.b.ty(value)).eq(parts.iter().map(|part| part.ty));
        let alike = args.iter().take_while(|arg| fits(arg)).count();
        let is_native = matches!(parts, [part] if part.is_whole() && !part.ty.is_bool());
        let x = args[0];
        let none = Flags::NONE;
        let unary = [
            ("ctlz", Op::Clz),
            ("cttz", Op::Ctz),
            ("ctpop", Op::Popcount),
            ("bswap", Op::ByteSwap),
            ("bitreverse", Op::BitReverse),
        ];
        if let Some((_, op)) = unary.into_iter().find(|(known, _)| *known == name) {
            return Some(match op {
                _ if is_native => self.b.emit(op, none, x, &[parts[0].ty]),
                Op::Clz | Op::Ctz if parts[0].ty.is_bool() => one(self.b.not(x[0]))?,
                _ if parts[0].ty.is_bool() => x.into(),
                Op::ByteSwap | Op::BitReverse => {
                    build(&mut self.b, |site| Integer::new(site, x, parts).reversed(op).values())
                }
                _ => build(&mut self.b, |site| Integer::new(site, x, parts).count(op).values()),
            });
        }
        match (name, alike) {
            ("abs", _) if is_native => one(self.b.op(Op::Abs, x)),
            ("abs", _) => {
                let zero = self.integer_constant(parts, 0);
                let negated = self.arithmetic(Op::Sub, none, parts, &zero, x);
                Some(self.arithmetic(Op::SMax, none, parts, x, &negated))
            }
            ("add" | "mul" | "and" | "or" | "xor" | "smin" | "smax" | "umin" | "umax", 2) => {
                let ops = [Op::Add, Op::Mul, Op::And, Op::Or, Op::Xor, Op::SMin, Op::SMax, Op::UMin, Op::UMax];
                let op = ops.into_iter().find(|op| format!("{op:?}").eq_ignore_ascii_case(name))?;
                Some(self.arithmetic(op, none, parts, x, args[1]))
            }
            ("scmp" | "ucmp", 2) if to[0].ty.is_int() && to[0].bits > 1 => {
                let above = if name == "scmp" { IntCond::Sgt } else { IntCond::Ugt };
                let [above, below] = [above, above.swapped()].map(|condition| {
                    let holds = self.compare(condition, parts, x, args[1]);
                    repack(&mut self.b, &[holds], &[Part::whole(Type::I1)], to)
                });
                Some(self.arithmetic(Op::Sub, none, to, &above, &below))
            }
            ("fshl" | "fshr", 3) => Some(self.funnel_shift(name == "fshl", parts, is_native, args)),
            (_, 2) => {
                let (signed, rest) = name
                    .strip_prefix('s')
                    .map(|rest| (true, rest))
                    .or(name.strip_prefix('u').map(|rest| (false, rest)))?;
                let (op, form) = rest.split_once('.')?;
                let op = [("add", Op::Add), ("sub", Op::Sub), ("mul", Op::Mul)].into_iter().find(|row| row.0 == op)?.1;
                match (form, op) {
                    ("with.overflow", _) => Some(self.with_overflow(op, signed, parts, x, args[1])),
                    ("sat", Op::Add | Op::Sub) if is_native => {
                        let ops = if op == Op::Add { [Op::UAddSat, Op::SAddSat] } else { [Op::USubSat, Op::SSubSat] };
                        one(self.b.op(ops[usize::from(signed)], &[x[0], args[1][0]]))
                    }
                    ("sat", Op::Add) if parts[0].ty.is_bool() => one(self.b.op(Op::Or, &[x[0], args[1][0]])),
                    ("sat", Op::Sub) if parts[0].ty.is_bool() => {
                        let is_kept = self.b.not(args[1][0]);
                        one(self.b.and(x[0], is_kept))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn integer_constant(&mut self, parts: &[Part], value: u64) -> Values {
        let value = self.b.i64(value as i64);
        repack(&mut self.b, &[value], &[Part::whole(Type::I64)], parts)
    }

    fn funnel_shift(&mut self, left: bool, parts: &[Part], is_native: bool, args: &[&[Value]]) -> Values {
        if is_native && args[0] == args[1] {
            let count = if left { args[2][0] } else { self.b.neg(args[2][0]) };
            return self.b.emit(Op::Rotl, Flags::NONE, &[args[0][0], count], &[parts[0].ty]);
        }
        let bits: u64 = parts.iter().map(|part| u64::from(part.bits)).sum();
        let [width, last, one] = [bits, bits - 1, 1].map(|value| self.integer_constant(parts, value));
        let mut apply = |op, x: &[Value], y: &[Value]| self.arithmetic(op, Flags::NONE, parts, x, y);
        let count = apply(Op::URem, args[2], &width);
        let rest = apply(Op::Sub, &last, &count);
        // The far operand moves in two steps, so that a count of zero never shifts by the whole width.
        let ((near, toward), (far, away)) =
            if left { ((0, Op::Shl), (1, Op::LShr)) } else { ((1, Op::LShr), (0, Op::Shl)) };
        let near = apply(toward, args[near], &count);
        let far = apply(away, args[far], &one);
        let far = apply(away, &far, &rest);
        if bits == 1 { near } else { apply(Op::Or, &near, &far) }
    }

    /// The wrapped result, then whether it differs from the exact one.
    fn with_overflow(&mut self, op: Op, signed: bool, parts: &[Part], x: &[Value], y: &[Value]) -> Values {
        let mut result = self.arithmetic(op, Flags::NONE, parts, x, y);
        let zero = self.integer_constant(parts, 0);
        let overflow = match (op, signed) {
            (Op::Add, false) => self.compare(IntCond::Ult, parts, &result, x),
            (Op::Sub, false) => self.compare(IntCond::Ult, parts, x, y),
            (Op::Add | Op::Sub, true) => {
                let fell = self.compare(IntCond::Slt, parts, &result, x);
                let should_fall =
                    self.compare(if op == Op::Add { IntCond::Slt } else { IntCond::Sgt }, parts, y, &zero);
                self.b.xor(fell, should_fall)
            }
            _ => {
                let wide = integer_parts(2 * parts.iter().map(|part| part.bits).sum::<u32>());
                let extend = if signed { CastOp::SExt } else { CastOp::ZExt };
                let [x, y, wrapped] = [x, y, &result].map(|value| self.cast(extend, value, parts, &wide));
                let exact = self.arithmetic(op, Flags::NONE, &wide, &x, &y);
                self.compare(IntCond::Ne, &wide, &exact, &wrapped)
            }
        };
        result.push(overflow);
        result
    }
}
