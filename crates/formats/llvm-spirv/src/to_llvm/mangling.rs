//! Declares and calls built-in functions.
//!
//! A shape has a letter for each parameter, of which the last repeats: `s` as it is, `k` a pointer to constants, `v` to
//! volatile values, `a` to atomic ones, `p` to `void`, `q` to constant `void`, `o` a `memory_order`, `c` a
//! `memory_scope`. `u` and the capitals make integers unsigned.

use lanewise_builtins::{Pointer, Scalar, Signature, Type as C, mangle};

use super::*;

impl Reader<'_> {
    fn c_type(&self, ty: Type, letter: u8) -> C {
        let types = &self.module.types;
        let is_unsigned = letter == b'u' || letter.is_ascii_uppercase();
        if let Some(opencl) = OpenClType::of(types, ty) {
            let friendly = format!(
                "__spirv_{}{}",
                opencl.spirv_name(),
                Some(opencl.spirv_suffix())
                    .filter(|suffix| !suffix.is_empty())
                    .map_or(String::new(), |suffix| format!("_{suffix}"))
            );
            return match opencl.opencl_name().filter(|_| self.environment != Environment::Friendly) {
                Some(_) if matches!(opencl, OpenClType::Pipe(_)) => C::Named("ocl_pipe".to_owned()),
                Some(name) if matches!(opencl, OpenClType::Motion(_)) => C::Named(format!("ocl_{name}_t")),
                Some(name) => {
                    C::Named(format!("ocl_{}", if name.starts_with("image") { name } else { name.replace('_', "") }))
                }
                None => C::pointer(C::Named(friendly), opencl.address_space()),
            };
        }
        match (&types[ty], letter.to_ascii_lowercase()) {
            (_, b'o') => C::Named("memory_order".to_owned()),
            (_, b'c') => C::Named("memory_scope".to_owned()),
            (TypeKind::Int(bits), _) => C::Scalar(Scalar::integer(*bits, !is_unsigned).unwrap_or(Scalar::Bool)),
            (TypeKind::Float(FloatKind::BFloat), _) => C::Named("__bf16".to_owned()),
            (TypeKind::Float(kind), _) => C::Scalar(Scalar::from_name(kind.keyword()).unwrap_or(Scalar::Float)),
            (&TypeKind::Vector { element, count, .. }, _) => {
                C::Vector(self.c_type(element, letter).scalar().unwrap_or(Scalar::Short), count)
            }
            (&TypeKind::Array { element, .. }, _) => C::pointer(self.c_type(element, letter), 0),
            (&TypeKind::Pointer { space, pointee }, kind) => {
                let held = self.c_type(pointee.unwrap_or(Type::I8), if is_unsigned { b'u' } else { b's' });
                let pointee = match kind {
                    b'p' | b'q' => C::Void,
                    b'a' => C::Atomic(Box::new(held)),
                    _ => held,
                };
                C::Pointer(Box::new(Pointer {
                    pointee,
                    space,
                    is_const: matches!(kind, b'k' | b'q'),
                    is_volatile: matches!(kind, b'v' | b'a'),
                }))
            }
            (TypeKind::Target { .. }, _) => C::pointer(C::Named(format!("__spirv_{}", self.matrix_name(ty))), 1),
            _ => C::Named(types.struct_name(ty).unwrap_or("structtype").trim_start_matches("struct.").to_owned()),
        }
    }

    /// Such as `CooperativeMatrixKHR__int_3_12_12_2`.
    pub(super) fn matrix_name(&self, ty: Type) -> String {
        let TypeKind::Target { name, types, integers } = &self.module.types[ty] else { return String::new() };
        let element = match types.first() {
            Some(&Type::I32) => self.type_name(Type::I32, Sign::Unsigned),
            Some(&element) => self.type_name(element, Sign::Signed),
            None => String::new(),
        };
        integers.iter().fold(format!("{}__{element}", name.as_str().trim_start_matches("spirv.")), |name, number| {
            format!("{name}_{number}")
        })
    }

    pub(super) fn mangled_matrix(&self, ty: Type) -> String {
        let name = format!("__spirv_{}", self.matrix_name(ty));
        format!("PU3AS1{}{name}", name.len())
    }

    fn symbol(&self, signature: &Signature) -> String {
        let mut symbol = mangle(signature);
        for (plain, wanted) in [("6__bf16", Some("DF16b")), ("U7_Atomic", self.options.atomic_prefix.as_deref())] {
            if let Some(wanted) = wanted.filter(|_| symbol.contains(plain)) {
                symbol = symbol.replace(plain, wanted);
            }
        }
        symbol
    }

    pub(super) fn declared_call(
        &mut self,
        symbol: String,
        result: Type,
        arguments: &[Value],
        attributes: &[&'static str],
    ) -> Value {
        let fixed = if symbol == "printf" { &arguments[..arguments.len().min(1)] } else { arguments };
        // Calls that differ only in their pointees share one function once pointers are opaque.
        let plain = |&value: &Value| match self
            .module
            .types
            .address_space(self.type_of(value))
            .filter(|_| !self.has(Quirk::TypedPointers))
        {
            Some(space) => self.module.pointer_to(Type::I8, space),
            None => self.type_of(value),
        };
        let signature = lanewise_llvm::Signature {
            result,
            parameters: fixed.iter().map(plain).collect(),
            variadic: symbol == "printf",
        };
        let signature = self.module.types.intern(TypeKind::Function(signature));
        let callee = *self.declared.entry((symbol, signature)).or_insert_with_key(|(symbol, _)| {
            let id = self.module.add_function(symbol.as_str(), signature);
            // Clang calls these as plain C functions.
            if symbol.starts_with("__translate_sampler") || symbol.starts_with("__enqueue_kernel") {
                return id;
            }
            self.module.edit(id, |module, function| {
                let function_set =
                    AttributeSet(attributes.iter().chain(&["nounwind"]).map(|name| Attribute::Flag(name)).collect());
                function.attributes =
                    module.attributes.intern(AttributeList { function: function_set, ..AttributeList::default() });
                function.convention = CallingConvention::SPIR_FUNC;
            });
            id
        });
        self.call(callee, arguments)
    }

    /// A name that starts with `__`, but not with `__spirv`, is not mangled.
    pub(super) fn builtin(
        &mut self,
        name: &str,
        result: Type,
        arguments: &[Value],
        shape: &str,
        attributes: &[&'static str],
    ) -> Value {
        let letters = shape.bytes().chain(std::iter::repeat(shape.bytes().last().unwrap_or(b's')));
        let seen = std::mem::take(&mut self.seen_types);
        let c_type = |(&value, letter)| self.c_type(table::right(&seen, value).unwrap_or(self.type_of(value)), letter);
        let mut params: Vec<C> = arguments.iter().zip(letters).map(c_type).collect();
        if attributes.contains(&"sret") {
            params.remove(0);
        }

        let is_plain = name == "printf" || (name.starts_with("__") && !name.starts_with("__spirv"));
        let symbol = if is_plain { name.to_owned() } else { self.symbol(&Signature { name: name.to_owned(), params }) };
        let Some(pointee) = arguments
            .first()
            .and_then(|&first| self.module.types.pointee(self.type_of(first)))
            .filter(|_| attributes.contains(&"sret"))
        else {
            return self.declared_call(symbol, result, arguments, attributes);
        };
        let call = self.declared_call(symbol, result, arguments, &[]);
        if let Some(call) = call.as_inst().and_then(|inst| self.function[inst].op.as_call_mut()) {
            call.attributes = self
                .module
                .attributes
                .changed(call.attributes, |list| list.parameter_mut(0).insert(Attribute::Type("sret", pointee)));
        }
        call
    }

    /// `pointer`, such that its name in a mangling is that of a pointer to `pointee`.
    pub(super) fn seen_as(&mut self, pointer: Value, pointee: Type) -> Value {
        let Some(space) = self.module.types.address_space(self.type_of(pointer)) else { return pointer };
        let pointer = self.pointing_to(pointer, pointee);
        self.seen_types.push((pointer, self.module.pointer_to(pointee, space)));
        pointer
    }
}
