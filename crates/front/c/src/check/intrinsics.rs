//! GNU's and clang's `__builtin_` functions. Most are said in plain expressions, or as calls of the language's library.

use lanewise_llvm::RmwOp;

use crate::constant::float;
use crate::messages::Outcome;
use crate::parse::Parser;
use crate::sources::Position;
use crate::token::Symbol;
use crate::tree::{BinaryOp, Comparison, ExprId, ExprKind, Intrinsic};
use crate::types::{Qualifiers, Scalar, Signature, Space, Ty};

/// The parser reads these itself, since they take types.
const FORMS: &str = "astype bit_cast choose_expr convertvector offsetof types_compatible_p";
const MATH: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 expm1 fabs fdim \
    floor fma fmax fmin fmod hypot ldexp lgamma log log10 log1p log2 logb nextafter pow remainder rint round sin sinh sqrt \
    tan tanh tgamma trunc";

#[derive(Clone, Copy)]
enum Builtin<'a> {
    Infinity(Scalar),
    Nan(Scalar),
    /// Gives its first argument.
    Hint,
    /// Does nothing, and evaluates nothing.
    Assumption,
    Prefetch,
    IsConstant,
    /// Takes integers of that type, and gives an `int`.
    Count(Intrinsic, Scalar),
    FirstSet(Scalar),
    Parity(Scalar),
    /// Takes and gives integers of that type.
    Bits(Intrinsic, Scalar),
    Absolute(Scalar),
    /// With the type of its operands, if its name gives one.
    Overflow(BinaryOp, Option<Scalar>),
    Math(&'a str, Scalar),
    /// The library's function of that name, on the arguments as they are.
    Library(&'a str),
    IsNan,
    Memory(Intrinsic),
    Plain(Intrinsic),
    Load,
    Store,
    Atomic(Intrinsic),
    Shuffle,
    ToSpace(Space),
}

fn of_sized_name(name: &str) -> Option<Builtin<'_>> {
    let stem = name.trim_end_matches(|digit: char| digit.is_ascii_digit());
    let scalar = Scalar::signed_of(name[stem.len()..].parse().ok().filter(|bits| matches!(bits, 8 | 16 | 32 | 64))?)
        .to_unsigned();
    let intrinsic = match stem {
        "bswap" if scalar != Scalar::UChar => Intrinsic::SwapBytes,
        "bitreverse" => Intrinsic::ReverseBits,
        "rotateleft" => Intrinsic::RotateLeft,
        "rotateright" => Intrinsic::RotateRight,
        _ => return None,
    };
    Some(Builtin::Bits(intrinsic, scalar))
}

/// The suffixes `l` and `ll` both mean 64 bits here, as the code that uses them expects.
fn of_counting_name(name: &str) -> Option<Builtin<'_>> {
    let stem = name.trim_end_matches('l');
    let scalar = if stem.len() == name.len() { Scalar::UInt } else { Scalar::ULong };
    Some(match stem {
        "clz" => Builtin::Count(Intrinsic::LeadingZeros, scalar),
        "ctz" => Builtin::Count(Intrinsic::TrailingZeros, scalar),
        "popcount" => Builtin::Count(Intrinsic::CountOnes, scalar),
        "ffs" => Builtin::FirstSet(scalar),
        "parity" => Builtin::Parity(scalar),
        _ => return None,
    })
}

/// `add_overflow`, `uaddl_overflow` and their kin.
fn of_overflow_name(name: &str) -> Option<Builtin<'_>> {
    let name = name.strip_suffix("_overflow")?;
    let operations = [("add", BinaryOp::Add), ("sub", BinaryOp::Subtract), ("mul", BinaryOp::Multiply)];
    let (around, op) = operations.into_iter().find_map(|(word, op)| Some((name.split_once(word)?, op)))?;
    let scalar = match around {
        ("", "") => None,
        ("s", "") => Some(Scalar::Int),
        ("u", "") => Some(Scalar::UInt),
        ("s", "l" | "ll") => Some(Scalar::Long),
        ("u", "l" | "ll") => Some(Scalar::ULong),
        _ => return None,
    };
    Some(Builtin::Overflow(op, scalar))
}

fn of_float_name(name: &str) -> Option<Builtin<'_>> {
    let with = |stem, scalar| match stem {
        Some("inf" | "huge_val") => Some(Builtin::Infinity(scalar)),
        Some("nan") => Some(Builtin::Nan(scalar)),
        stem => stem
            .filter(|&stem| MATH.split_whitespace().any(|known| known == stem))
            .map(|stem| Builtin::Math(stem, scalar)),
    };
    with(Some(name), Scalar::Double)
        .or(with(name.strip_suffix('f'), Scalar::Float))
        .or(with(name.strip_suffix("f16"), Scalar::Half))
}

fn of_sync_name(name: &str) -> Option<Builtin<'_>> {
    Some(match name {
        "synchronize" => Builtin::Plain(Intrinsic::Fence),
        "val_compare_and_swap" => Builtin::Atomic(Intrinsic::CompareSwap),
        "lock_test_and_set" | "swap" => Builtin::Atomic(Intrinsic::Atomic(RmwOp::Xchg)),
        _ => {
            let op = name.strip_prefix("fetch_and_").filter(|op| ["add", "sub", "and", "or", "xor"].contains(op))?;
            Builtin::Atomic(Intrinsic::Atomic(RmwOp::from_keyword(op)?))
        }
    })
}

fn builtin_named(name: &str) -> Option<Builtin<'_>> {
    let Some(name) = name.strip_prefix("__builtin_") else { return of_sync_name(name.strip_prefix("__sync_")?) };
    Some(match name {
        "expect" | "expect_with_probability" | "unpredictable" | "assume_aligned" => Builtin::Hint,
        "assume" => Builtin::Assumption,
        "prefetch" => Builtin::Prefetch,
        "constant_p" => Builtin::IsConstant,
        "abs" => Builtin::Absolute(Scalar::Int),
        "labs" | "llabs" => Builtin::Absolute(Scalar::Long),
        "isnan" => Builtin::IsNan,
        "isinf" | "isfinite" | "isnormal" | "signbit" | "isunordered" => Builtin::Library(name),
        "memcpy" => Builtin::Memory(Intrinsic::Copy),
        "memmove" => Builtin::Memory(Intrinsic::Move),
        "memset" => Builtin::Memory(Intrinsic::Fill),
        "trap" => Builtin::Plain(Intrinsic::Trap),
        "unreachable" => Builtin::Plain(Intrinsic::Unreachable),
        "nontemporal_load" => Builtin::Load,
        "nontemporal_store" => Builtin::Store,
        "shufflevector" => Builtin::Shuffle,
        _ => return of_overflow_name(name).or(of_sized_name(name)).or(of_counting_name(name)).or(of_float_name(name)),
    })
}

pub fn is_intrinsic(name: &str) -> bool {
    let is_form = |form| name.strip_prefix("__builtin_") == Some(form);
    builtin_named(name).is_some() || FORMS.split(' ').any(is_form)
}

impl Parser<'_> {
    /// `None` if `name` is no such function.
    pub(super) fn intrinsic(&mut self, name: Symbol, arguments: &[ExprId], at: Position) -> Option<Outcome<ExprId>> {
        let text = self.name(name).to_owned();
        let is_named =
            |space: &Space| text.strip_prefix("to_") == Some(space.name()) && self.default_space() == Space::Generic;
        let cast = [Space::Global, Space::Local, Space::Private].into_iter().find(is_named).map(Builtin::ToSpace);
        let builtin = cast.or(builtin_named(&text))?;
        let values: Outcome<Vec<ExprId>> = arguments.iter().map(|&argument| self.value(argument)).collect();
        Some(values.and_then(|values| {
            let result = self.builtin_call(builtin, &values, at)?;
            result.ok_or_else(|| self.error(at, format!("`{text}` does not take these arguments")))
        }))
    }

    /// `None` if the arguments do not fit.
    fn builtin_call(&mut self, builtin: Builtin, values: &[ExprId], at: Position) -> Outcome<Option<ExprId>> {
        Ok(Some(match (builtin, values) {
            (Builtin::Infinity(scalar), []) => self.number(float::infinity(scalar), Ty::of(scalar), at),
            (Builtin::Nan(scalar), [_]) => self.number(float::quiet_nan(scalar), Ty::of(scalar), at),
            (Builtin::Hint, &[value, ..]) if self.program.types.pointee(self.ty(value)).is_some() => value,
            (Builtin::Hint, &[value, ..]) => self.converted(value, Ty::LONG)?,
            (Builtin::Assumption, [_]) => self.block_expression(Vec::new(), None, at),
            (Builtin::Prefetch, &[address, ..]) => self.convert(address, Ty::VOID),
            (Builtin::IsConstant, &[value]) => {
                self.integer(self.program.evaluate_number(value).is_some().into(), Ty::INT, at)
            }
            (Builtin::Count(intrinsic, scalar), [_]) => {
                let count = self.on_bits(intrinsic, scalar, values, at)?;
                self.convert(count, Ty::INT)
            }
            (Builtin::Parity(scalar), [_]) => {
                let ones = self.on_bits(Intrinsic::CountOnes, scalar, values, at)?;
                let parity = self.with_constant(BinaryOp::And, ones, 1, at)?;
                self.convert(parity, Ty::INT)
            }
            (Builtin::FirstSet(scalar), [_]) => {
                let zeros = self.on_bits(Intrinsic::TrailingZeros, scalar, values, at)?;
                let position = self.with_constant(BinaryOp::Add, zeros, 1, at)?;
                let position = self.with_constant(BinaryOp::Remainder, position, scalar.bits() + 1, at)?;
                self.convert(position, Ty::INT)
            }
            (Builtin::Bits(intrinsic @ (Intrinsic::SwapBytes | Intrinsic::ReverseBits), scalar), [_])
            | (Builtin::Bits(intrinsic @ (Intrinsic::RotateLeft | Intrinsic::RotateRight), scalar), [_, _]) => {
                self.on_bits(intrinsic, scalar, values, at)?
            }
            (Builtin::Absolute(scalar), &[value]) => self.absolute(value, scalar, at)?,
            (Builtin::Overflow(op, scalar), &[left, right, result]) => {
                let mut typed = |value| scalar.map_or(Ok(value), |scalar| self.converted(value, Ty::of(scalar)));
                let operands = [typed(left)?, typed(right)?];
                return self.overflows(op, operands, result, at);
            }
            (Builtin::Math(name, scalar), [_, ..]) => {
                let mut values = values.to_vec();
                for value in values.iter_mut().take(if name == "ldexp" { 1 } else { usize::MAX }) {
                    *value = self.converted(*value, Ty::of(scalar))?;
                }
                return self.library_call(name, &values, at);
            }
            (Builtin::Library(name), _) => return self.library_call(name, values, at),
            (Builtin::IsNan, &[value]) if !self.ty(value).is_void() => {
                let (variable, assignment) = self.temporary(value);
                let again = self.variable_value(variable, at);
                self.compare(Comparison::NotEqual, assignment, again, at)?
            }
            (Builtin::Memory(intrinsic), &[to, from, size]) => return self.on_memory(intrinsic, [to, from, size], at),
            (Builtin::Plain(intrinsic), []) => self.intrinsic_node(intrinsic, &[], Ty::VOID, at),
            (Builtin::Load, &[pointer]) => self.dereference(pointer, at).and_then(|place| self.value(place))?,
            (Builtin::Store, &[value, pointer]) => {
                let assignment = self.dereference(pointer, at).and_then(|place| self.assign(place, value, at))?;
                self.convert(assignment, Ty::VOID)
            }
            (Builtin::Atomic(intrinsic), &[pointer, ref operands @ ..]) => {
                return self.atomic(intrinsic, pointer, operands, at);
            }
            (Builtin::Shuffle, &[first, second, ref picks @ ..]) => return self.shuffle([first, second], picks, at),
            (Builtin::ToSpace(space), &[pointer]) => return self.narrow_pointer(pointer, space, at),
            _ => return Ok(None),
        }))
    }

    fn intrinsic_node(&mut self, intrinsic: Intrinsic, operands: &[ExprId], ty: Ty, at: Position) -> ExprId {
        let list = self.list(operands);
        self.make(ExprKind::Intrinsic(intrinsic, list), ty, at)
    }

    fn with_constant(&mut self, op: BinaryOp, value: ExprId, constant: u32, at: Position) -> Outcome<ExprId> {
        let constant = self.integer(constant.into(), Ty::INT, at);
        self.binary(op, value, constant, at)
    }

    fn on_bits(&mut self, intrinsic: Intrinsic, scalar: Scalar, values: &[ExprId], at: Position) -> Outcome<ExprId> {
        let ty = Ty::of(scalar);
        let operands = values.iter().map(|&value| self.cast(value, ty, at)).collect::<Outcome<Vec<_>>>()?;
        let numbers: Option<Vec<u128>> = operands.iter().map(|&operand| self.program.number(operand)).collect();
        let Some(numbers) = numbers else { return Ok(self.intrinsic_node(intrinsic, &operands, ty, at)) };
        let bits = numbers[0];
        let unused = 128 - scalar.bits();
        let count = numbers[numbers.len() - 1] as u32 % scalar.bits();
        let result = match intrinsic {
            Intrinsic::LeadingZeros => (bits.leading_zeros() - unused).into(),
            Intrinsic::TrailingZeros => bits.trailing_zeros().min(scalar.bits()).into(),
            Intrinsic::CountOnes => bits.count_ones().into(),
            Intrinsic::SwapBytes => bits.swap_bytes() >> unused,
            Intrinsic::ReverseBits => bits.reverse_bits() >> unused,
            Intrinsic::RotateLeft => bits << count | bits >> (scalar.bits() - count),
            _ => bits >> count | bits << (scalar.bits() - count),
        };
        Ok(self.integer(result, ty, at))
    }

    fn absolute(&mut self, value: ExprId, scalar: Scalar, at: Position) -> Outcome<ExprId> {
        let value = self.converted(value, Ty::of(scalar))?;
        if let Some(bits) = self.program.number(value) {
            return Ok(self.integer((bits as i128).unsigned_abs(), Ty::of(scalar), at));
        }
        let (variable, assignment) = self.temporary(value);
        let zero = self.integer(0, Ty::INT, at);
        let is_negative = self.compare(Comparison::Less, assignment, zero, at)?;
        let kept = self.variable_value(variable, at);
        let negated = self.binary(BinaryOp::Subtract, zero, kept, at)?;
        self.choose(is_negative, [negated, kept], at)
    }

    /// Works in twice the bits, stores the result, and tells whether that lost anything.
    fn overflows(
        &mut self,
        op: BinaryOp,
        operands: [ExprId; 2],
        pointer: ExprId,
        at: Position,
    ) -> Outcome<Option<ExprId>> {
        let place = self.dereference(pointer, at)?;
        let integer = |id| self.program.types.integer(self.ty(id)).filter(|scalar| scalar.bits() <= 64);
        let [Some(left), Some(right), Some(result)] = [operands[0], operands[1], place].map(integer) else {
            return Ok(None);
        };
        let wide = Scalar::signed_of(2 * left.bits().max(right.bits()).max(result.bits()).max(32));
        // Only a product of two unsigned numbers can reach the sign's bit, and no result is that large.
        let is_unsigned = op == BinaryOp::Multiply && !left.is_signed() && !right.is_signed();
        let wide = Ty::of(if is_unsigned { wide.to_unsigned() } else { wide });
        let [left, right] = operands.map(|operand| self.convert(operand, wide));
        let exact = self.binary(op, left, right, at)?;
        let (variable, assignment) = self.temporary(exact);
        let narrowed = self.convert(assignment, self.ty(place));
        let stored = self.assign(place, narrowed, at)?;
        let exact = self.variable_value(variable, at);
        let differs = self.compare(Comparison::NotEqual, stored, exact, at)?;
        let differs = self.convert(differs, Ty::BOOL);
        if !is_unsigned || !result.is_signed() {
            return Ok(Some(differs));
        }
        let zero = self.integer(0, Ty::INT, at);
        let narrowed = self.convert(exact, Ty::of(result));
        let is_negative = self.compare(Comparison::Less, narrowed, zero, at)?;
        let either = self.infix(crate::token::TokenKind::OrOr, differs, is_negative, at)?;
        Ok(Some(self.convert(either, Ty::BOOL)))
    }

    /// It passes by any function of the source that has the name, which may be the caller.
    fn library_call(&mut self, name: &str, values: &[ExprId], at: Position) -> Outcome<Option<ExprId>> {
        let name = self.input.names.intern(name.as_bytes());
        let signatures = self.built_in_signatures(name);
        let takes = |signature: &&Signature| {
            signature.parameters.iter().map(|ty| ty.id).eq(values.iter().map(|&value| self.ty(value).id))
        };
        let Some(signature) = signatures.iter().find(takes) else { return Ok(None) };
        let function = self.built_in_function(name, signature.clone(), at);
        self.call_function(function, values, at).map(Some)
    }

    fn on_memory(
        &mut self,
        intrinsic: Intrinsic,
        [to, from, size]: [ExprId; 3],
        at: Position,
    ) -> Outcome<Option<ExprId>> {
        let pointee = |id| self.program.types.pointee(self.ty(id));
        let Some(target) = pointee(to).filter(|target| target.space != Space::Constant) else { return Ok(None) };
        let from = match intrinsic {
            Intrinsic::Fill => self.cast(from, Ty::of(Scalar::UChar), at)?,
            _ if pointee(from).is_some() => from,
            _ => return Ok(None),
        };
        let size = self.converted(size, Ty::ULONG)?;
        let result = self.program.types.pointer(Ty::VOID.in_space(target.space));
        Ok(Some(self.intrinsic_node(intrinsic, &[to, from, size], result, at)))
    }

    fn atomic(
        &mut self,
        intrinsic: Intrinsic,
        pointer: ExprId,
        operands: &[ExprId],
        at: Position,
    ) -> Outcome<Option<ExprId>> {
        let types = &self.program.types;
        let is_word = |ty: &Ty| {
            types.integer(*ty).is_some_and(|scalar| scalar != Scalar::Bool && scalar.bits() <= 64) && !ty.is_read_only()
        };
        let count = if intrinsic == Intrinsic::CompareSwap { 2 } else { 1 };
        let Some(ty) = types.pointee(self.ty(pointer)).filter(is_word).filter(|_| operands.len() == count) else {
            return Ok(None);
        };
        let mut values = vec![pointer];
        for &operand in operands {
            values.push(self.converted(operand, ty)?);
        }
        Ok(Some(self.intrinsic_node(intrinsic, &values, ty, at)))
    }

    fn shuffle(&mut self, vectors: [ExprId; 2], picks: &[ExprId], at: Position) -> Outcome<Option<ExprId>> {
        let ty = self.ty(vectors[0]);
        let Some((scalar, lanes)) = self.program.types.vector(ty).filter(|_| ty.id == self.ty(vectors[1]).id) else {
            return Ok(None);
        };
        let mut operands = vectors.to_vec();
        for &pick in picks {
            let lane = self.integer_value(pick)?;
            if !(-1..2 * i128::from(lanes)).contains(&(lane as i128)) {
                return Ok(None);
            }
            operands.push(self.integer(lane, Ty::INT, at));
        }
        if !(2..=crate::limits::VECTOR_LANES as usize).contains(&picks.len()) {
            return Ok(None);
        }
        let result = self.program.types.number(scalar, picks.len() as u32);
        Ok(Some(self.intrinsic_node(Intrinsic::Shuffle, &operands, result, at)))
    }

    /// `to_global` and its kin, which SPIR calls `__to_global`.
    fn narrow_pointer(&mut self, pointer: ExprId, space: Space, at: Position) -> Outcome<Option<ExprId>> {
        let Some(pointee) = self.program.types.pointee(self.ty(pointer)) else { return Ok(None) };
        let generic = self.program.types.pointer(Ty::VOID.with(Qualifiers::all()).in_space(Space::Generic));
        let result = self.program.types.pointer(Ty::VOID.in_space(space));
        let name = self.input.names.intern(format!("__to_{}", space.name()).as_bytes());
        let function =
            self.built_in_function(name, Signature { result, parameters: vec![generic], is_variadic: false }, at);
        let call = self.call_function(function, &[pointer], at)?;
        let typed = self.program.types.pointer(pointee.in_space(space));
        Ok(Some(self.convert(call, typed)))
    }
}
