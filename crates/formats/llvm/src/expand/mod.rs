//! Intrinsics as plain instructions, for the formats and releases that lack them.
//!
//! An expansion gives the intrinsic's result for every input on which that is defined. It may call simpler intrinsics,
//! which the caller expands in turn if it lacks those too, and it may add blocks. Scalable vectors are not expanded.

mod control;
mod float_class;
mod floats;
mod integers;
mod memory;
mod vectors;

use crate::{Builder, Instruction, Op, Type, TypeKind, Value};

/// The most lanes that are handled one by one.
const MAX_LANES: u32 = 1024;

/// Whether a part of an intrinsic's name spells a type, such as `i32`, `v4f32` or `p1`.
pub fn is_type_suffix(part: &str) -> bool {
    let digits = part.find(|letter: char| letter.is_ascii_digit()).unwrap_or(part.len());
    let (kind, number) = part.split_at(digits);
    let rest = number.trim_start_matches(|letter: char| letter.is_ascii_digit());
    match kind {
        _ if ["s_", "sl_", "f_", "tspirv", "triscv", "taarch64"].iter().any(|start| part.starts_with(start)) => true,
        "i" => !number.is_empty() && rest.is_empty(),
        "f" | "bf" | "ppcf" => matches!(number, "16" | "32" | "64" | "80" | "128"),
        "p" => !number.is_empty(),
        "v" | "nxv" | "a" => is_type_suffix(rest),
        _ => matches!(part, "x86mmx" | "x86amx" | "Metadata" | "isVoid"),
    }
}

/// An intrinsic's name without the types that it is overloaded on: `memcpy` for `memcpy.p0.p0.i64`.
pub fn intrinsic_family(name: &str) -> &str {
    let starts_type = |&(dot, _): &(usize, &str)| name[dot + 1..].split('.').next().is_some_and(is_type_suffix);
    name.match_indices('.').find(starts_type).map_or(name, |(dot, _)| &name[..dot])
}

impl Builder<'_> {
    /// Builds what `call`, a call of `llvm.FAMILY`, does. `None` if no expansion is known, or the operands are not the
    /// intrinsic's. If the call has no result, the value means nothing.
    pub fn expand_intrinsic(&mut self, family: &str, call: &Instruction) -> Option<Value> {
        let family = family.trim_start_matches("experimental.");
        let types = call.arguments().iter().map(|&argument| self.type_of(argument)).chain([call.ty]);
        let is_too_long = |ty: Type| match self.module.types[ty] {
            TypeKind::Vector { scalable, count, .. } => scalable || count > MAX_LANES,
            _ => false,
        };
        if types.into_iter().any(is_too_long) {
            return None;
        }
        (self.hint(family, call))
            .or_else(|| self.integer_intrinsic(family, call.ty, call.arguments()))
            .or_else(|| self.float_intrinsic(family, call.ty, call.arguments()))
            .or_else(|| self.vector_intrinsic(family, call.ty, call.arguments()))
            .or_else(|| self.memory_intrinsic(family, call))
    }

    /// What only informs optimisers.
    fn hint(&mut self, family: &str, call: &Instruction) -> Option<Value> {
        match family {
            "threadlocal.address"
            | "expect"
            | "expect.with.probability"
            | "ssa.copy"
            | "preserve.static.offset"
            | "annotation"
            | "ptr.annotation" => call.arguments().first().copied(),
            "allow.runtime.check" | "allow.ubsan.check" | "widenable.condition" => Some(self.int(call.ty, 1)),
            "is.constant" => Some(self.int(call.ty, 0)),
            "fake.use" | "var.annotation" | "noalias.scope.decl" | "pseudoprobe" => Some(self.nothing()),
            "ubsantrap" => Some(self.intrinsic("trap", &[], Type::VOID, &[])),
            _ => None,
        }
    }

    /// Stands for the result of what has none.
    fn nothing(&mut self) -> Value {
        self.int(Type::I1, 0)
    }

    /// An intrinsic that is overloaded on its first operand alone, and gives a value of that type.
    pub fn simple_intrinsic(&mut self, family: &str, arguments: &[Value]) -> Value {
        let ty = self.type_of(arguments[0]);
        self.intrinsic(family, &[ty], ty, arguments)
    }

    /// The struct or array of type `ty` with these members.
    pub fn aggregate_of(&mut self, ty: Type, members: &[Value]) -> Value {
        let empty = self.module.undef(ty).into();
        (0..)
            .zip(members)
            .fold(empty, |whole, (index, &member)| self.op(Op::InsertValue([index].into()), &[whole, member]))
    }

    /// Whether all of `values` have the type `ty`.
    fn are_all(&self, ty: Type, values: &[Value]) -> bool {
        values.iter().all(|&value| self.type_of(value) == ty)
    }
}
