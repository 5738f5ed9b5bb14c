//! Converts scopes and orderings between OpenCL's numbers and SPIR-V's, which need not be constants.

use lanewise_llvm::*;

use crate::table::{FENCES, ORDERS, SCOPES};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Enumeration {
    Scope,
    Order,
    Fence,
}

impl Enumeration {
    fn function_name(self, to_spirv: bool) -> String {
        let what = ["memory_scope", "memory_order", "memory_fence"][self as usize];
        format!("__translate_{}_{what}", if to_spirv { "ocl" } else { "spirv" })
    }

    /// A value that is not constant goes through a function. The opposite function's call is undone instead.
    pub fn convert(self, builder: &mut Builder, value: Value, to_spirv: bool) -> Value {
        let (pairs, mask): (&[(u32, u32)], _) = match self {
            Enumeration::Scope => (&SCOPES, None),
            Enumeration::Order => (&ORDERS, Some(if to_spirv { 7 } else { 0x1e })),
            Enumeration::Fence => (&FENCES, Some(if to_spirv { 7 } else { 0xb00 })),
        };
        let pairs: Vec<(u32, u32)> = pairs.iter().map(|&(a, b)| if to_spirv { (a, b) } else { (b, a) }).collect();
        if let Some(key) = builder.module.as_int(value) {
            let known = crate::table::right(&pairs, key as u32 & mask.unwrap_or(u32::MAX));
            return builder.int(Type::I32, known.unwrap_or(0).into());
        }
        if let Some(call) = value.as_inst().map(|inst| &builder.function[inst])
            && let (Some(name), &[original]) = (builder.module.callee_name(call), call.arguments())
            && name == self.function_name(!to_spirv)
        {
            return original;
        }
        let (name, signature) =
            (self.function_name(to_spirv), builder.module.types.function(Type::I32, vec![Type::I32]));
        let known = builder.module.find(&name).filter(|&id| builder.module[id].value_type == signature);
        let callee = known.unwrap_or_else(|| {
            let id = builder.module.add_function(name, signature);
            builder.module[id].linkage = Linkage::Private;
            builder.module.edit(id, |module, function| {
                switch(module, function, &pairs, mask.filter(|_| self == Enumeration::Fence || !to_spirv))
            });
            id
        });
        let key = builder.resize(value, Type::I32, false);
        builder.call(callee, &[key])
    }
}

fn switch(module: &mut Module, function: &mut Function, pairs: &[(u32, u32)], mask: Option<u32>) {
    function.convention = CallingConvention::SPIR_FUNC;
    function.parameters[0].name = "key".into();
    // No flags is a valid set of flags; any other key that is not listed is undefined.
    let pairs = [pairs, if pairs.len() == FENCES.len() { &[(0, 0)] } else { &[] }].concat();
    let (entry, default, align) =
        (function.append_block("entry"), function.append_block("default"), Align::from_bytes(4));
    let cases: Vec<Block> = pairs.iter().map(|(key, _)| function.append_block(format!("case.{key}"))).collect();
    let exit = function.append_block("exit");
    let builder = &mut Builder::new(module, function, entry);
    let result = builder.alloca(Type::I32, align);
    builder.name(result, "result");
    let key = mask.map_or(Value::Argument(0), |mask| {
        let mask = builder.int(Type::I32, mask.into());
        builder.binary(BinaryOp::And, mask, Value::Argument(0))
    });
    builder.name(key, "key.masked");
    let mut operands = vec![key, default.into()];
    operands.extend(
        pairs.iter().zip(&cases).flat_map(|(&(key, _), &block)| [builder.int(Type::I32, key.into()), block.into()]),
    );
    builder.op(Op::Switch, &operands);
    for (value, block) in pairs.iter().map(|(_, value)| *value).zip(cases) {
        builder.block = block;
        let value = builder.int(Type::I32, value.into());
        builder.store(value, result, align);
        builder.op(Op::Br, &[exit.into()]);
    }
    builder.block = default;
    builder.op(Op::Unreachable, &[]);
    builder.block = exit;
    let value = builder.load(Type::I32, result, align);
    builder.name(value, "retVal");
    builder.op(Op::Ret, &[value]);
}
