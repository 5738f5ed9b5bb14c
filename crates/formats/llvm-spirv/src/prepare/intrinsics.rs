//! LLVM's intrinsics, as instructions of SPIR-V and of `OpenCL.std`.
//!
//! Needs the uses of `i1` as a number to be gone. An intrinsic that is not known is refused, unless the options let it
//! stay a call. Those for debug information stay for the writer.

use BinaryOp::*;
use IntPredicate::*;

use super::memory::call_helper;
use super::*;
use crate::options::refusal;
use crate::table;

/// Intrinsics that are an instruction of `OpenCL.std` under another name.
#[rustfmt::skip]
const RENAMED: [(&str, &str); 17] = [
    ("maxnum", "fmax"), ("minnum", "fmin"), ("maximumnum", "fmax"), ("minimumnum", "fmin"), ("nearbyint", "rint"),
    ("roundeven", "rint"), ("powi", "pown"), ("ctlz", "clz"), ("cttz", "ctz"), ("abs", "s_abs"), ("smax", "s_max"),
    ("smin", "s_min"), ("umax", "u_max"), ("umin", "u_min"), ("fmuladd", "mad"), ("maximum", "fmax"), ("minimum", "fmin"),
];

/// Hints and markers that mean nothing to a device.
const DROPPED: [&str; 10] = [
    "trap",
    "debugtrap",
    "ubsantrap",
    "fake",
    "instrprof",
    "sideeffect",
    "donothing",
    "prefetch",
    "var",
    "pseudoprobe",
];

impl Rewriter<'_, '_> {
    /// `name` follows `llvm.`.
    pub(super) fn intrinsic(&mut self, name: &str, arguments: &[Value]) -> Outcome {
        let short = name.trim_start_matches("experimental.");
        if short.starts_with("dbg.") {
            return Ok(None);
        }
        let exponent = self.types().element(self.old.ty, 1).filter(|_| short.starts_with("frexp"));
        if let Some(bits) =
            exponent.map(|ty| self.lane_bits(ty)).filter(|&bits| bits != 32 && self.has(Quirk::KeepsOddTypes))
        {
            return Err(refusal(format!("InvalidBitWidth: Invalid bit width in input: {bits}")));
        }
        let value = match short.strip_prefix("constrained.") {
            Some(operation) => self.constrained(operation.split('.').next().unwrap_or(""), arguments),
            None => self.known_intrinsic(short, arguments),
        };
        let full = format!("llvm.{name}");
        if value.is_none() && !self.options.unknown_intrinsics.iter().any(|prefix| full.starts_with(prefix)) {
            return Err(refusal(format!("InvalidFunctionCall: Unexpected llvm intrinsic:\n{full}")));
        }
        Ok(value)
    }

    fn known_intrinsic(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        let mut parts = name.split('.');
        let result = self.old.ty;
        let family = parts.next()?;
        let variant = parts.next().unwrap_or("");
        let nothing = self.word(0);
        Some(match (family, variant, arguments) {
            _ if DROPPED.contains(&family)
                || name.starts_with("noalias.scope")
                || name.starts_with("invariant.end") =>
            {
                nothing
            }
            ("invariant", "start", _) => self.b.module.undef(result).into(),
            ("assume", _, _)
                if self.options.allows("SPV_KHR_expect_assume") && !self.has(Quirk::IgnoresNewerExtensions) =>
            {
                self.core(Spv::AssumeTrueKHR, result, arguments)
            }
            ("expect", _, [_, _])
                if self.options.allows("SPV_KHR_expect_assume") && !self.has(Quirk::IgnoresNewerExtensions) =>
            {
                self.core(Spv::ExpectKHR, result, arguments)
            }
            ("assume", ..) => nothing,
            ("arithmetic", "fence", _) if self.options.allows("SPV_EXT_arithmetic_fence") => {
                self.core(Spv::ArithmeticFenceEXT, result, arguments)
            }
            ("expect" | "ptr" | "annotation" | "launder" | "strip" | "arithmetic" | "ssa", _, &[value, ..]) => value,
            ("is", "constant", [value]) => self.b.int(
                result,
                value.as_const().is_some_and(|constant| self.b.module.global_behind(constant).is_none()).into(),
            ),
            ("is", "fpclass", &[value, classes]) => self.b.float_class(value, self.b.module.as_int(classes)?)?,
            ("lifetime", _, &[ref size @ .., pointer]) => {
                let size = size.first().and_then(|&size| self.b.module.as_int(size)).unwrap_or(0);
                self.lifetime(if variant == "start" { Spv::LifetimeStart } else { Spv::LifetimeStop }, pointer, size)
            }
            ("memcpy" | "memmove" | "memset", ..) => self.memory_intrinsic(family, arguments)?,
            ("vector", "reduce", &[ref start @ .., vector]) => {
                self.reduction(parts.next()?, start.first().copied(), vector)?
            }
            ("objectsize", _, &[_, asks_for_least, ..]) => {
                self.b.int(result, if self.b.module.as_int(asks_for_least)? == 0 { -1 } else { 0 })
            }
            ("stacksave", _, []) => self.core(Spv::SaveMemoryINTEL, result, arguments),
            ("stackrestore", _, [_]) => self.core(Spv::RestoreMemoryINTEL, result, arguments),
            ("fmuladd", _, &[a, b, c])
                if self.options.splits_multiply_add.unwrap_or(self.has(Quirk::SplitsMultiplyAdd)) =>
            {
                let product = self.b.binary(FMul, a, b);
                let sum = self.b.binary(FAdd, product, c);
                self.b.flag(sum, Flags::CONTRACT)
            }
            ("fma" | "fmuladd", ..)
                if self.options.allows("SPV_KHR_fma") && !self.has(Quirk::IgnoresNewerExtensions) =>
            {
                self.core(Spv::FmaKHR, result, arguments)
            }
            ("ctpop", _, [_]) => self.core(Spv::BitCount, result, arguments),
            ("bitreverse", _, [_]) if self.options.allows("SPV_KHR_bit_instructions") => {
                self.core(Spv::BitReverse, result, arguments)
            }
            ("canonicalize", _, &[value]) => self.extended("fmax", &[value, value]),
            ("lround" | "llround" | "lrint" | "llrint", _, [_]) => {
                let rounded = self.extended(family.trim_start_matches('l'), arguments);
                self.b.cast(CastOp::FpToSi, rounded, result)
            }
            ("fptosi" | "fptoui", "sat", [_]) => {
                let operation = Operation::core(if family == "fptosi" { Spv::ConvertFToS } else { Spv::ConvertFToU });
                self.emit(Operation { saturates: true, ..operation }, result, arguments)
            }
            ("sadd" | "uadd" | "ssub" | "usub", "sat", [_, _]) => {
                self.extended(&format!("{}_{}_sat", &family[..1], &family[1..]), arguments)
            }
            (_, "with", &[left, right]) => self.with_overflow(family, left, right)?,
            ("scmp" | "ucmp", _, &[left, right]) => {
                let [at_most, below] = if family == "scmp" { [Sle, Slt] } else { [Ule, Ult] }
                    .map(|predicate| self.b.compare(predicate, left, right));
                let [one, zero, minus_one] = [1, 0, -1].map(|value| self.b.int(result, value));
                let low = self.b.select(below, minus_one, zero);
                self.b.select(at_most, low, one)
            }
            ("bswap" | "bitreverse" | "fshl" | "fshr", _, [_, ..]) => {
                let call = self.old.clone();
                if !self.has(Quirk::CallsBitHelpers) {
                    return self.b.expand_intrinsic(family, &call);
                }
                let arity = if family.starts_with("fsh") { 3 } else { 1 };
                let is_fit =
                    arguments.len() == arity && arguments.iter().all(|&argument| self.b.type_of(argument) == result);
                self.types().int_bits(self.types().scalar(result)).filter(|&bits| is_fit && bits <= 64)?;
                call_helper(self.b, name, result, arguments, |b| {
                    let mut inner = call;
                    (0..arity).for_each(|index| inner.operands[1 + index] = Value::Argument(index as u32));
                    let value = b.expand_intrinsic(family, &inner);
                    b.op(Op::Ret, value.as_slice());
                })
            }
            ("frexp" | "modf" | "sincos", _, &[value]) => {
                let wanted = self.types().element(result, 1)?;
                let ty = if family == "frexp" { self.b.module.types.shaped_like(wanted, Type::I32) } else { wanted };
                let place = self.b.alloca(ty, Align::NONE);
                let first = self.extended(family, &[value, place]);
                let second = self.b.load(ty, place, Align::NONE);
                let second = self.b.resize(second, wanted, true);
                self.core(Spv::CompositeConstruct, result, &[first, second])
            }
            ("ldexp" | "powi", _, &[value, exponent]) if self.lane_bits(self.b.type_of(exponent)) != 32 => {
                let words = self.b.module.types.shaped_like(self.b.type_of(exponent), Type::I32);
                let is_wide = self.lane_bits(self.b.type_of(exponent)) > 32;
                let exponent =
                    if is_wide { self.b.clamped(exponent, i32::MIN.into(), i32::MAX.into()) } else { exponent };
                let exponent = self.b.resize(exponent, words, true);
                self.library_call(family, &[value, exponent])?
            }
            ("maximum" | "minimum", _, &[left, right]) if !self.has(Quirk::LooseFloatExtremes) => {
                self.b.extreme(family, left, right)?
            }
            ("smax" | "smin" | "umax" | "umin", _, &[left, right]) if self.has(Quirk::SelectsIntegerExtremes) => {
                self.reduce_pair(family, left, right)?
            }
            (_, _, [first, ..]) if self.b.type_of(*first) == result => self.library_call(family, arguments)?,
            _ => return None,
        })
    }

    /// The instruction of `OpenCL.std` for an intrinsic, without the arguments that only LLVM has.
    fn library_call(&mut self, family: &str, arguments: &[Value]) -> Option<Value> {
        let result = self.old.ty;
        let name = table::right(&RENAMED, family).unwrap_or(family);
        let is_approximate = self.old.flags.has(Flags::AFN)
            && self.types().scalar(result) == Type::FLOAT
            && self.has(Quirk::ApproximatesWithNative);
        let native = Family::Extended.entry(&format!("native_{name}")).filter(|_| is_approximate);
        let name = native.map_or(name, |entry| entry.name);
        let count = Family::Extended.entry(name)?.operands().len();
        let widen = |&value: &Value| {
            if self.types().lanes(self.b.type_of(value)).is_none() { self.b.splat(result, value) } else { value }
        };
        let arguments: Operands = arguments.get(..count)?.iter().map(widen).collect();
        Some(self.extended(name, &arguments))
    }

    fn reduce_pair(&mut self, operation: &str, left: Value, right: Value) -> Option<Value> {
        if let Some(operation) = BinaryOp::from_keyword(operation) {
            return Some(self.b.binary(operation, left, right));
        }
        let comparison = match operation {
            "fmax" | "fmin" if !self.has(Quirk::LooseFloatExtremes) => {
                return Some(self.extended(operation, &[left, right]));
            }
            "fmaximum" | "fminimum" if !self.has(Quirk::LooseFloatExtremes) => {
                return self.b.extreme(&operation[1..], left, right);
            }
            "fmax" => Op::FCmp(FloatPredicate::Ogt),
            "fmin" => Op::FCmp(FloatPredicate::Olt),
            "fmaximum" => Op::FCmp(FloatPredicate::Ugt),
            "fminimum" => Op::FCmp(FloatPredicate::Ult),
            _ => Op::ICmp(IntPredicate::from_keyword(&operation.replace("max", "gt").replace("min", "lt"))?),
        };
        let first = self.b.op(comparison, &[left, right]);
        Some(self.b.select(first, left, right))
    }

    fn reduction(&mut self, operation: &str, start: Option<Value>, vector: Value) -> Option<Value> {
        let count = self.types().lanes(self.b.type_of(vector)).filter(|&count| count <= 1024)?;
        let lane = |index: u32| {
            let index = self.word(index.into());
            self.core(Spv::VectorExtractDynamic, self.old.ty, &[vector, index])
        };
        let lanes = (0..count).map(lane).collect();
        self.reduce(operation, start, lanes)
    }

    /// In order from `start` if there is one, and else by neighbouring pairs.
    pub(super) fn reduce(&mut self, operation: &str, start: Option<Value>, mut lanes: Vec<Value>) -> Option<Value> {
        if let Some(start) = start {
            return lanes.into_iter().try_fold(start, |sum, lane| self.reduce_pair(operation, sum, lane));
        }
        while lanes.len() > 1 {
            let pair = |pair: &[Value]| {
                pair.get(1).map_or(Some(pair[0]), |&right| self.reduce_pair(operation, pair[0], right))
            };
            lanes = lanes.chunks(2).map(pair).collect::<Option<_>>()?;
        }
        lanes.pop()
    }

    fn with_overflow(&mut self, family: &str, left: Value, right: Value) -> Option<Value> {
        let value = self.b.binary(BinaryOp::from_keyword(family.get(1..)?)?, left, right);
        let overflows = match family {
            "uadd" => self.b.compare(Ult, value, left),
            "usub" => self.b.compare(Ult, left, right),
            "sadd" | "ssub" => {
                let changed = self.b.binary(Xor, value, left);
                let other = self.b.binary(Xor, if family == "sadd" { value } else { left }, right);
                let both = self.b.binary(And, changed, other);
                self.b.compare_with(Slt, both, 0)
            }
            "umul" => {
                let high = self.extended("u_mul_hi", &[left, right]);
                self.b.compare_with(Ne, high, 0)
            }
            "smul" => {
                let high = self.extended("s_mul_hi", &[left, right]);
                let top = self.lane_bits(self.b.type_of(left)) - 1;
                let sign = self.b.binary_with(AShr, value, top);
                self.b.compare(Ne, high, sign)
            }
            _ => return None,
        };
        Some(self.b.aggregate_of(self.old.ty, &[value, overflows]))
    }

    fn constrained(&mut self, operation: &str, arguments: &[Value]) -> Option<Value> {
        let texts: Vec<&str> =
            arguments.iter().filter_map(|value| self.b.module.metadata.as_str(value.as_metadata()?)).collect();
        let modes = ["round.tonearest", "round.towardzero", "round.upward", "round.downward"];
        let rounding = (0..).zip(modes).find(|(_, mode)| texts.contains(mode)).map(|(number, _)| number);
        let values = &arguments[..arguments.len() - texts.len()];
        if operation.starts_with("fcmp") {
            let predicate = FloatPredicate::from_keyword(texts.first()?)?;
            return (values.len() == 2).then(|| self.b.op(Op::FCmp(predicate), values));
        }
        let binary = BinaryOp::from_keyword(operation).and_then(|operation| table::right(&table::BINARY, operation));
        match binary.or(CastOp::from_keyword(operation).and_then(|cast| table::right(&table::CASTS, cast))) {
            Some(opcode) => Some(self.emit(Operation { rounding, ..Operation::core(opcode) }, self.old.ty, values)),
            None => self.known_intrinsic(if operation == "fmuladd" { "fma" } else { operation }, values),
        }
    }
}
