//! The instructions of work-groups and sub-groups, and the others that are one row of `table::DIRECT`.

use super::*;

impl Reader<'_> {
    pub(super) fn direct(&mut self, opcode: Spv, ty: Type, arguments: &[Value]) -> Option<Value> {
        let is_written = arguments.first().and_then(|&pipe| OpenClType::of(&self.module.types, self.type_of(pipe)))
            == Some(OpenClType::Pipe(AccessQualifier::WriteOnly as u32));
        let fits = |row: &&table::Direct| {
            let is_operation = row
                .group_operation
                .is_none_or(|number| arguments.get(1).and_then(|&own| self.module.as_int(own)) == Some(number as u64));
            let is_other_form = (row.function.ends_with("_ro") && is_written)
                || (row.function == "*_group_rotate" && arguments.len() > 3);
            row.instruction == opcode && is_operation && !is_other_form
        };
        let row = table::DIRECT.iter().find(fits)?;
        let function = if row.function.contains('*') {
            row.function.replace('*', self.scope_word(arguments.first())?)
        } else {
            row.function.to_owned()
        };
        let skipped = usize::from(row.function.contains('*')) + usize::from(row.group_operation.is_some());
        let convert = |(&value, letter): (&Value, u8)| match letter {
            b'b' => self.as_number(value),
            b'p' => self.pointing_to(value, Type::I8),
            _ => value,
        };
        let arguments: Vec<Value> = arguments
            .get(skipped..)?
            .iter()
            .zip(row.shape.bytes().skip(1).chain(std::iter::repeat(b's')))
            .map(convert)
            .collect();
        let gives_truth = row.shape.starts_with('b');
        let result = self.builtin(
            &function,
            if gives_truth { Type::I32 } else { ty },
            &arguments,
            &row.shape[1..],
            Self::marks(opcode.name()),
        );
        Some(if gives_truth { self.b().compare_with(IntPredicate::Ne, result, 0) } else { result })
    }

    pub(super) fn group_function(&mut self, opcode: Spv, ty: Type, arguments: &[Value]) -> Option<Value> {
        let rest = opcode.name().strip_prefix("Group")?.trim_end_matches("KHR");
        let scope = self.scope_word(arguments.first())?;
        if opcode == Spv::GroupBroadcast
            && let &[_, value, place] = arguments
        {
            let lanes = self.module.types.lanes(self.type_of(place));
            let places = lanes.map_or(vec![place], |lanes| (0..lanes).map(|lane| self.b().lane(place, lane)).collect());
            return Some(self.builtin(
                &format!("{scope}_group_broadcast"),
                ty,
                &[vec![value], places].concat(),
                if scope == "sub" { "u" } else { "su" },
                Self::marks(opcode.name()),
            ));
        }
        let is_uniform = !rest.starts_with("NonUniform");
        let rest = rest.trim_start_matches("NonUniform");
        let operation = table::left(&table::GROUP_ARITHMETIC, rest)
            .or(table::left(&table::GROUP_ARITHMETIC, format!("?{}", rest.get(1..)?)))?;
        let kind = table::GROUP_OPERATIONS.get(self.module.as_int(*arguments.get(1)?)? as usize)?;
        let kind = if is_uniform && rest.starts_with("Bitwise") { format!("{kind}bitwise_") } else { kind.to_string() };
        let function = format!(
            "{scope}_group_{}{kind}{operation}",
            if is_uniform || kind.starts_with("clustered") { "" } else { "non_uniform_" }
        );
        let mut arguments = arguments[2..].to_vec();
        if ty != Type::I1 {
            return Some(self.builtin(
                &function,
                ty,
                &arguments,
                if rest.starts_with('U') { "u" } else { "su" },
                Self::marks(opcode.name()),
            ));
        }
        arguments[0] = self.as_number(*arguments.first()?);
        let result = self.builtin(&function, Type::I32, &arguments, "su", Self::marks(opcode.name()));
        Some(self.b().compare_with(IntPredicate::Ne, result, 0))
    }

    fn scope_word(&self, scope: Option<&Value>) -> Option<&'static str> {
        table::left(&table::GROUP_SCOPES, self.known_scope(*scope?)?)
    }

    pub(super) fn known_scope(&self, scope: Value) -> Option<Scope> {
        Scope::from_u32(self.module.as_int(scope)?.try_into().ok()?)
    }

    fn as_number(&mut self, truth: Value) -> Value {
        match self.module.as_int(truth) {
            Some(known) => self.word(known as u32),
            None => self.b().cast(CastOp::ZExt, truth, Type::I32),
        }
    }
}
