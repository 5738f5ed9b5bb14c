//! The operations that exist only between this crate's passes and its emitter.
//!
//! Each is a `kir` intrinsic whose first argument is a constant: the operation's place in a table.

use lanewise_kir::{AtomicOp, Builder, Effects, Flags, Function, InstData, Op, Ordering, Type, Value, Values};
use spirv::BuiltIn;

use crate::images::ImageOperation;
use crate::objects::View;
use crate::writer::Id;

const NAME: &str = "vulkan";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Primitive {
    /// (index) to the components of an element of this object.
    Load(usize, View),
    /// (index, components)
    Store(usize, View),
    /// (index, operands) to the old word.
    Atomic(usize, AtomicOp, Ordering),
    /// The start of this object, as a number.
    Address(usize),
    /// Three results.
    Builtin(BuiltIn),
    /// A constant that the writer has.
    Constant(Id),
    /// (indices) to the components of what they lead to, in a variable that nothing writes.
    Read(Typed),
    /// (indices, components)
    Write(Typed),
    /// (double) to its low and high bits.
    SplitDouble,
    /// (low, high) to the double.
    JoinDouble,
    /// The arguments of the image call, without its image and sampler.
    Image(ImageOperation),
}

/// A place in a variable that has the types of the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Typed {
    pub variable: Id,
    pub class: spirv::StorageClass,
    pub scalar: Type,
    pub count: u32,
}

#[derive(Default)]
pub struct Primitives(Vec<Primitive>);

impl Primitives {
    pub fn emit(&mut self, b: &mut Builder, primitive: Primitive, args: &[Value], results: &[Type]) -> Values {
        let effects = match primitive {
            Primitive::Image(operation) => operation.call.effects(),
            Primitive::Load(..) => Effects::Reads,
            Primitive::Store(..) | Primitive::Atomic(..) | Primitive::Write(_) => Effects::Writes,
            _ => Effects::None,
        };
        let number = self.0.iter().rposition(|&known| known == primitive).unwrap_or_else(|| {
            self.0.push(primitive);
            self.0.len() - 1
        });
        let op = b.func.intrinsic(NAME, effects);
        let number = b.i32(number as i32);
        b.emit(op, Flags::NONE, &[&[number], args].concat(), results)
    }

    pub fn word(&mut self, b: &mut Builder, primitive: Primitive, args: &[Value]) -> Value {
        self.emit(b, primitive, args, &[Type::I32])[0]
    }

    pub fn builtin(&mut self, b: &mut Builder, builtin: BuiltIn) -> Values {
        self.emit(b, Primitive::Builtin(builtin), &[], &[Type::I32; 3])
    }

    pub fn of(&self, func: &Function, data: &InstData) -> Option<Primitive> {
        let Op::Intrinsic(symbol, _) = data.op else { return None };
        (func.symbols[symbol] == NAME).then(|| self.0.get(func.as_const(*data.args.first()?)? as usize).copied())?
    }
}
