//! RenderScript's library. Each part answers `None` for a name that is not its own, and for types that the name does not
//! take. What is left is math, which is OpenCL's under nearly the same names.

mod allocation;
mod create;
mod host;
pub(crate) mod indirect;
mod matrix;
mod numeric;
mod object;
mod primitive;
mod quaternion;
mod sample;

use lanewise_base::{Diagnostic, Result};
use lanewise_builtins::{self as builtins, Scalar};
use lanewise_kir::{Align, Flags, Space, Type, Value, Values};
use lanewise_library::{Num, build};
use lanewise_llvm as llvm;
use lanewise_renderscript::{ObjectKind, prelude};

pub use primitive::{CALL_HANDLE, LOG_HANDLE, Machine, Primitive};

use crate::Call;
use crate::function::Lowering;
use crate::shape::{Part, repack};

/// A call, as the source wrote it: whatever the ABI did to its arguments is undone, and an object is its handle.
struct Use<'c, 'a> {
    name: &'c str,
    /// A letter for each argument, with a digit after it for a vector: `o` object, `p` pointer, `z` bool, `c`, `s`, `i`
    /// and `l` integers of any sign, `h`, `f` and `d` floats.
    shape: &'c str,
    types: &'c [builtins::Type],
    args: &'c [Vec<Num<'a>>],
    /// Each argument's first component.
    firsts: &'c [Num<'a>],
}

type Results<'a> = Option<Vec<Num<'a>>>;

pub fn type_of_scalar(scalar: Scalar) -> Type {
    match scalar {
        Scalar::Half => Type::F16,
        Scalar::Float => Type::F32,
        Scalar::Double => Type::F64,
        _ => Type::int(scalar.bits()).expect("every integer has a type"),
    }
}

fn load<'a>(pointer: Num<'a>, ty: Type, count: usize) -> Vec<Num<'a>> {
    let align = Align::of(ty.bytes().into());
    pointer.site.nums(&pointer.site.with(|b| b.load_many(ty, count, pointer.value, align, Flags::NONE)))
}

fn store<'a>(pointer: Num<'a>, values: &[Num<'a>]) {
    let (align, values) =
        (Align::of(values[0].ty().bytes().into()), values.iter().map(|x| x.value).collect::<Values>());
    pointer.site.with(|b| b.store_many(pointer.value, &values, align, Flags::NONE));
}

fn letter(ty: Type) -> char {
    let letters = [Type::I1, Type::I8, Type::I16, Type::I32, Type::I64, Type::F16, Type::F32, Type::F64];
    letters.iter().position(|&known| known == ty).map_or('p', |index| b"zcsilhfd"[index].into())
}

fn is_object(ty: &builtins::Type) -> bool {
    matches!(ty, builtins::Type::Named(name) if ObjectKind::ALL.iter().any(|kind| kind.name() == name))
}

impl Lowering<'_, '_> {
    /// The slot's true size is chosen after optimisation. Until then nothing is outside it.
    pub fn variable_array(&mut self, count: llvm::Value, each: u64, align: u64, pointer: llvm::Type) -> Result<Value> {
        const MOST_BYTES: u64 = 1 << 30;
        let address = self.new_slot(MOST_BYTES, align.max(4), pointer)?;
        let count = self.get(count)?[0];
        let bytes = build(&mut self.b, |site| {
            let most = site.constant(Type::I64, MOST_BYTES);
            let count = site.num(count).resize(Type::I64, false).umin(most);
            (count * site.constant(Type::I64, each.min(MOST_BYTES))).umin(most).resize(Type::I32, false).value
        });
        Primitive::Array.emit(&mut self.b, &[address, bytes], None);
        Ok(address)
    }

    fn recast(&mut self, values: &[Value], to: &[Type]) -> Values {
        let from: Vec<Part> = values.iter().map(|&value| Part::whole(self.b.ty(value))).collect();
        repack(&mut self.b, values, &from, &to.iter().copied().map(Part::whole).collect::<Vec<_>>())
    }

    /// ARM's conventions pass small vectors as integers, and large values by their address.
    fn as_written(&mut self, values: &Values, declared: &builtins::Type) -> Option<Values> {
        let (ty, count) = match *declared {
            builtins::Type::Vector(scalar, count @ ..=4) => (type_of_scalar(scalar), count as usize),
            _ if is_object(declared) => (Type::I32, 1),
            _ => return (values.len() == 1).then(|| values.clone()),
        };
        match values[..] {
            [] => None,
            [address] if self.b.ty(address).is_ptr() => {
                Some(self.b.load_many(ty, count, address, Align::of(ty.bytes().into()), Flags::NONE))
            }
            _ => Some(self.recast(values, &vec![ty; count])),
        }
    }

    pub fn script_call(&mut self, call: &Call) -> Result<Option<Values>> {
        if prelude::is_graphics(call.name) {
            return Err(Diagnostic::unsupported(format!(
                "`{}`, which belongs to RenderScript's graphics API",
                call.name
            )));
        }
        let Some(signature) = &call.signature else { return self.opencl(call) };
        let (destination, given) = match call.args.split_first() {
            Some((first, rest)) if rest.len() == signature.params.len() && call.results.is_empty() => {
                (first.first().copied().filter(|&address| self.b.ty(address).is_ptr()), rest)
            }
            _ => (None, &call.args[..]),
        };
        let args = given.iter().zip(&signature.params).map(|(values, declared)| self.as_written(values, declared));
        let Some(args) = args.collect::<Option<Vec<Values>>>().filter(|_| given.len() == signature.params.len()) else {
            return Ok(None);
        };
        let mut values = self.own_function(call.name, &signature.params, &args)?;
        if values.is_none() {
            let name = numeric::in_opencl(call.name);
            let (signature, results, degrees) = (call.signature.clone(), call.results.clone(), args.get(1).cloned());
            values = self.opencl(&Call { name, signature, args, results, ..*call })?;
            // Android's `rootn(x, 0)` is infinite, and OpenCL's is not a number.
            if let (Some(roots), Some(degrees)) = (values.as_mut().filter(|_| name == "rootn"), degrees) {
                build(&mut self.b, |site| {
                    for (root, &degree) in roots.iter_mut().zip(&degrees) {
                        *root = site.num(*root).unless(site.num(degree).eq(0), f64::INFINITY).value;
                    }
                });
            }
        }
        Ok(values.map(|values| match destination {
            Some(address) if !values.is_empty() => {
                self.b.store_many(address, &values, Align::of(self.b.ty(values[0]).bytes().into()), Flags::NONE);
                Values::new()
            }
            _ if values.is_empty() => values,
            _ => self.recast(&values, &call.results),
        }))
    }

    fn own_function(&mut self, name: &str, types: &[builtins::Type], args: &[Values]) -> Result<Option<Values>> {
        let (pointer, mut shape) = (self.unit.pointer(0, Space::Generic)?, String::new());
        for (values, declared) in args.iter().zip(types) {
            let ty = self.b.ty(values[0]);
            shape.push(if is_object(declared) {
                'o'
            } else if ty.is_ptr() && ty != pointer {
                '?'
            } else {
                letter(ty)
            });
            shape.extend(char::from_digit(values.len() as u32, 10).filter(|_| values.len() > 1));
        }
        // Android's own driver has other objects and services than Lanewise's hosts, and defines their functions itself.
        let is_for_driver = self.program.options.keeps_unknown;
        if is_for_driver && (shape.contains('o') || name == "rsRand") {
            return Ok(None);
        }
        Ok(build(&mut self.b, |site| {
            let (m, args) = (Machine { site, pointer }, args.iter().map(|arg| site.nums(arg)).collect::<Vec<_>>());
            let firsts: Vec<Num> = args.iter().map(|arg| arg[0]).collect();
            let call = Use { name, shape: &shape, types, args: &args, firsts: &firsts };
            let parts = [allocation::lower, numeric::lower, object::lower, matrix::lower, quaternion::lower];
            let hosted = [host::lower, create::lower, sample::lower];
            let mut parts = parts.into_iter().chain(hosted.into_iter().filter(|_| !is_for_driver));
            Some(parts.find_map(|lower| lower(m, &call))?.iter().map(|result| result.value).collect())
        }))
    }
}
