//! The functions of work-groups and sub-groups, and the others that are one row of `table::DIRECT`.

use super::*;
use crate::table;

/// The scope that a name starts with, and the name with `*` in its place.
fn split_scope(name: &str) -> (Option<Scope>, String) {
    let plain = name.trim_start_matches("__");
    let scope = table::GROUP_SCOPES.into_iter().find(|(word, _)| plain.starts_with(&format!("{word}_group_")));
    scope.map_or((None, name.to_owned()), |(word, scope)| (Some(scope), name.replacen(word, "*", 1)))
}

impl Rewriter<'_, '_> {
    pub(super) fn direct(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        let (scope, pattern) = split_scope(name);
        let row = table::DIRECT.iter().find(|row| row.function == pattern && self.is_available(row.instruction))?;
        let mut operands = Vec::new();
        operands.extend(scope.map(|scope| self.scope_word(scope)));
        operands.extend(row.group_operation.map(|operation| self.word(operation as i64)));
        let letters = row.shape.bytes().skip(1).chain(std::iter::repeat(b'-'));
        operands.extend(
            arguments
                .iter()
                .zip(letters)
                .map(|(&value, letter)| if letter == b'b' { self.as_truth(value) } else { value }),
        );
        if !row.shape.starts_with('b') {
            return Some(self.core(row.instruction, self.old.ty, &operands));
        }
        let truth = self.core(row.instruction, Type::I1, &operands);
        Some(self.widen_truth(truth, self.old.ty, 1))
    }

    pub(super) fn group_function(&mut self, name: &str, sign: Sign, arguments: &[Value]) -> Option<Value> {
        let result = self.old.ty;
        let (scope, pattern) = split_scope(name);
        let scope = scope?;
        let rest = pattern.strip_prefix("*_group_")?;
        let (&value, others) = arguments.split_first()?;
        if rest == "broadcast" {
            let mut place = *others.first()?;
            if others.len() > 1 {
                let ty = self.b.module.types.vector(self.b.type_of(place), others.len() as u32);
                place = (0..).zip(others).fold(self.b.module.undef(ty).into(), |vector, (index, &part)| {
                    self.b.with_lane(vector, index, part)
                });
            }
            let scope = self.scope_word(scope);
            return Some(self.core(Spv::GroupBroadcast, result, &[scope, value, place]));
        }
        let is_uniform = !rest.contains("non_uniform") && !rest.contains("clustered");
        let rest = rest.trim_start_matches("non_uniform_");
        let (operation, rest) = (0..)
            .zip(table::GROUP_OPERATIONS)
            .find_map(|(number, prefix)| Some((number, rest.strip_prefix(prefix)?)))?;
        let rest = rest.trim_start_matches("bitwise_");
        let letter = match rest {
            _ if self.is_float(result) => "F",
            "min" | "max" if sign == Sign::Unsigned => "U",
            "min" | "max" => "S",
            _ => "I",
        };
        let arithmetic = table::right(&table::GROUP_ARITHMETIC, rest)?.replace('?', letter);
        let name = match rest {
            _ if !is_uniform => format!("GroupNonUniform{arithmetic}"),
            "add" | "min" | "max" => format!("Group{arithmetic}"),
            _ => format!("Group{arithmetic}KHR"),
        };
        let value = if rest.starts_with("logical") { self.as_truth(value) } else { value };
        let operands = [&[self.scope_word(scope), self.word(operation), value], others].concat();
        let combined = self.emit(Family::Core.operation(&name)?, self.b.type_of(value), &operands);
        Some(self.widen_truth(combined, result, 1))
    }
}
