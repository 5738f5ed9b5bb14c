//! What stood for an intrinsic in an old release: one with another name or other operands, or a library function.

use lanewise_llvm::*;

use super::old_intrinsics::is_offered;
use super::old_targets::Processor;
use crate::Dialect;

/// Today's name, and the one before it.
const RENAMED: [(&str, &str); 8] = [
    ("get.rounding", "flt.rounds"),
    ("eh.recoverfp", "x86.seh.recoverfp"),
    ("stepvector", "experimental.stepvector"),
    ("vector.extract", "experimental.vector.extract"),
    ("vector.insert", "experimental.vector.insert"),
    ("vector.reverse", "experimental.vector.reverse"),
    ("vector.splice", "experimental.vector.splice"),
    ("vector.splice.left", "experimental.vector.splice"),
];

/// Functions of the C library that became intrinsics after 14.
const LATER_FUNCTIONS: &str = "acos asin atan atan2 cosh exp10 sinh tan tanh";

/// Those that were intrinsics before.
const EARLIER_FUNCTIONS: &str = "ceil cos exp exp2 floor fma log log10 log2 maxnum minnum nearbyint pow rint round \
    roundeven sin sqrt trunc";

/// The same intrinsic as `dialect` spells it, if it has it.
pub fn older_form(builder: &mut Builder, family: &str, call: &Instruction, dialect: Dialect) -> Option<Value> {
    let mut arguments = call.arguments().to_vec();
    let mut name = crate::tables::lookup(&RENAMED, family).unwrap_or(family);
    match (family, arguments.len()) {
        ("lifetime.start" | "lifetime.end", 1) => arguments.insert(0, builder.int(Type::I64, -1)),
        ("masked.load" | "masked.gather", 3) => state_alignment(builder, call, 0, &mut arguments),
        ("masked.store" | "masked.scatter", 3) => state_alignment(builder, call, 1, &mut arguments),
        ("dbg.assign", 4..) => {
            name = "dbg.value";
            arguments.truncate(3);
        }
        // The last operand asks for a size at run time, or holds an annotation's arguments.
        ("objectsize", 4) | ("ptr.annotation" | "var.annotation", 5) => _ = arguments.pop(),
        ("powi", 2) if builder.type_of(arguments[1]) == Type::I16 => {
            arguments[1] = builder.resize(arguments[1], Type::I32, true);
        }
        ("x86.addcarry.32" | "x86.addcarry.64" | "x86.subborrow.32" | "x86.subborrow.64", 3) => {
            return with_carry(builder, family, call);
        }
        _ => {}
    }
    if !is_offered(builder, name, call.ty, &arguments, dialect) {
        return None;
    }
    // Until the names are settled, they only have to differ where the types do.
    let types: Vec<Type> = arguments.iter().map(|&argument| builder.type_of(argument)).chain([call.ty]).collect();
    Some(builder.intrinsic(name, &types, call.ty, &arguments))
}

/// An operand after the pointer gave its alignment.
fn state_alignment(builder: &mut Builder, call: &Instruction, pointer: usize, arguments: &mut Vec<Value>) {
    let align = builder.argument_align(call, pointer).unwrap_or(1);
    arguments.insert(pointer + 1, builder.int(Type::I32, align.min(1 << 29) as i64));
}

/// In LLVM 7 these returned their sum through memory, so it is made in a wider integer instead.
fn with_carry(builder: &mut Builder, family: &str, call: &Instruction) -> Option<Value> {
    let &[carry, left, right] = call.arguments() else { return None };
    let ty = builder.type_of(left);
    let bits = builder.module.types.int_bits(ty)?;
    let wide = builder.module.types.int(2 * bits);
    let operation = if family.contains("add") { BinaryOp::Add } else { BinaryOp::Sub };
    let carry = builder.compare_with(IntPredicate::Ne, carry, 0);
    let terms = [left, right, carry].map(|term| builder.resize(term, wide, false));
    let exact = terms.into_iter().reduce(|sum, term| builder.binary(operation, sum, term))?;
    let top = builder.binary_with(BinaryOp::LShr, exact, bits.into());
    let carries = builder.compare_with(IntPredicate::Ne, top, 0);
    let members = [builder.resize(carries, Type::I8, false), builder.resize(exact, ty, false)];
    Some(builder.aggregate_of(call.ty, &members))
}

/// On x86, old releases took `fp128` to the functions for `long double`, which is another type there.
pub fn is_left_to_library(module: &Module, family: &str, operand: Type) -> bool {
    module.types.float_kind(module.types.scalar(operand)) == Some(FloatKind::Fp128)
        && Processor::of(module).is_x86()
        && EARLIER_FUNCTIONS.split(' ').any(|known| known == family)
}

/// The call that today's code generators make of the intrinsic, on a processor that has a C library.
pub fn library_call(builder: &mut Builder, family: &str, call: &Instruction) -> Option<Value> {
    let is_function = LATER_FUNCTIONS.split(' ').any(|known| known == family);
    if !(is_function || is_left_to_library(builder.module, family, call.ty)) || Processor::of(builder.module).is_gpu() {
        return None;
    }
    let name = crate::tables::lookup(&[("maxnum", "fmax"), ("minnum", "fmin")], family).unwrap_or(family);
    match builder.module.types.lanes(call.ty) {
        Some(_) => builder.lane_by_lane(call.ty, call.arguments(), |builder, lanes| scalar_call(builder, name, lanes)),
        None => scalar_call(builder, name, call.arguments()),
    }
}

fn scalar_call(builder: &mut Builder, name: &str, arguments: &[Value]) -> Option<Value> {
    let ty = builder.type_of(*arguments.first()?);
    let (suffix, passed) = match builder.module.types.float_kind(ty)? {
        FloatKind::Half | FloatKind::BFloat | FloatKind::Float => ("f", Type::FLOAT),
        FloatKind::Double => ("", ty),
        FloatKind::Fp128 if Processor::of(builder.module).is_x86() => ("f128", ty),
        FloatKind::Fp128 | FloatKind::X86Fp80 | FloatKind::PpcFp128 => ("l", ty),
    };
    let arguments: Vec<Value> = arguments.iter().map(|&value| builder.cast(CastOp::FpExt, value, passed)).collect();
    let module = &mut *builder.module;
    let signature = module.types.function(passed, vec![passed; arguments.len()]);
    let name = format!("{name}{suffix}");
    // A function of the module's own may have the name, and is then not the library's.
    if let Some(own) = module.find(&name).filter(|&id| module[id].linkage.is_local()) {
        module.rename(own, format!("{name}.local").into());
    }
    let callee = module.find(&name).unwrap_or_else(|| module.add_function(name, signature));
    let result = (module[callee].value_type == signature).then(|| builder.call(callee, &arguments))?;
    Some(builder.cast(CastOp::FpTrunc, result, ty))
}
