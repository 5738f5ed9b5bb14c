//! Converts scopes and orderings between OpenCL's numbers and SPIR-V's, which need not be constants.

use lanewise_llvm::*;

use crate::enumerants::{MemorySemantics, fence};
use crate::table::{FENCES, ORDERS, SCOPES};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Enumeration {
    Scope,
    Order,
    Fence,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    ToSpirv,
    ToOpenCl,
}

impl Direction {
    fn opposite(self) -> Direction {
        match self {
            Direction::ToSpirv => Direction::ToOpenCl,
            Direction::ToOpenCl => Direction::ToSpirv,
        }
    }
}

/// The bits that OpenCL's orderings take.
const ORDER_BITS: u32 = 7;

impl Enumeration {
    fn function_name(self, direction: Direction) -> String {
        let source = match direction {
            Direction::ToSpirv => "ocl",
            Direction::ToOpenCl => "spirv",
        };
        let what = match self {
            Enumeration::Scope => "scope",
            Enumeration::Order => "order",
            Enumeration::Fence => "fence",
        };
        format!("__translate_{source}_memory_{what}")
    }

    /// Each key with what it becomes.
    fn pairs(self, direction: Direction) -> Vec<(u32, u32)> {
        let pairs: &[(u32, u32)] = match self {
            Enumeration::Scope => &SCOPES,
            Enumeration::Order => &ORDERS,
            Enumeration::Fence => &FENCES,
        };
        match direction {
            Direction::ToSpirv => pairs.to_vec(),
            Direction::ToOpenCl => pairs.iter().map(|&(opencl, spirv)| (spirv, opencl)).collect(),
        }
    }

    /// The bits of a value that are the key, where it has others too.
    fn mask(self, direction: Direction) -> Option<u32> {
        use MemorySemantics as Bits;
        match (self, direction) {
            (Enumeration::Scope, _) | (Enumeration::Order, Direction::ToSpirv) => None,
            (Enumeration::Fence, Direction::ToSpirv) => Some(fence::LOCAL | fence::GLOBAL | fence::IMAGE),
            (Enumeration::Order, Direction::ToOpenCl) => {
                Some((Bits::ACQUIRE | Bits::RELEASE | Bits::ACQUIRE_RELEASE | Bits::SEQUENTIALLY_CONSISTENT).bits())
            }
            (Enumeration::Fence, Direction::ToOpenCl) => {
                Some((Bits::WORKGROUP_MEMORY | Bits::CROSS_WORKGROUP_MEMORY | Bits::IMAGE_MEMORY).bits())
            }
        }
    }

    /// A value that is not constant goes through a function. The opposite function's call is undone instead.
    pub fn convert(self, builder: &mut Builder, value: Value, direction: Direction) -> Value {
        if let Some(key) = builder.module.as_int(value) {
            let all = if self == Enumeration::Order { ORDER_BITS } else { u32::MAX };
            let key = key as u32 & self.mask(direction).unwrap_or(all);
            let known = crate::table::right(&self.pairs(direction), key);
            return builder.int(Type::I32, known.unwrap_or(0).into());
        }
        if let Some(call) = value.as_inst().map(|inst| &builder.function[inst])
            && let Some(name) = builder.module.callee_name(call)
            && let &[original] = call.arguments()
            && name == self.function_name(direction.opposite())
        {
            return original;
        }
        let callee = self.function(builder.module, direction);
        let key = builder.resize(value, Type::I32, false);
        builder.call(callee, &[key])
    }

    /// The function that converts at run time. It is made on first use.
    fn function(self, module: &mut Module, direction: Direction) -> GlobalId {
        let name = self.function_name(direction);
        let signature = module.types.function(Type::I32, vec![Type::I32]);
        if let Some(known) = module.find(&name).filter(|&id| module[id].value_type == signature) {
            return known;
        }
        let mut pairs = self.pairs(direction);
        if self == Enumeration::Fence {
            // No flags is a valid set of flags.
            pairs.push((0, 0));
        }
        let id = module.add_function(name, signature);
        module[id].linkage = Linkage::Private;
        module.edit(id, |module, function| switch(module, function, &pairs, self.mask(direction)));
        id
    }
}

/// Fills `function` with a `switch` over its parameter. A key that is not listed is undefined.
fn switch(module: &mut Module, function: &mut Function, pairs: &[(u32, u32)], mask: Option<u32>) {
    function.convention = CallingConvention::SPIR_FUNC;
    function.parameters[0].name = "key".into();
    let entry = function.append_block("entry");
    let default = function.append_block("default");
    let align = Align::from_bytes(4);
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
