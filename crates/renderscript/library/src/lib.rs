//! RenderScript's built-in functions, as code that builds `kir`. What needs an object or the host becomes a [`Primitive`].
//! Internal to Lanewise: no stable interface.
//!
//! Each module answers `None` for a name that is not its own, and for types that the name does not take. What is left is
//! math, which is OpenCL's under nearly the same names.
#![forbid(unsafe_code)]

mod allocation;
mod create;
mod host;
mod levels;
mod matrix;
mod numeric;
mod object;
mod primitive;
mod quaternion;
mod sample;

use lanewise_base::Result;
use lanewise_builtins as builtins;
use lanewise_kir::{Align, Builder, Flags, Type, Value, Values};
use lanewise_library::{Num, build};
use lanewise_lower::{Call, CallSite, Library, Numbering, Options, type_of_scalar};
use lanewise_renderscript::{
    ObjectKind, {graphics_refusal, is_graphics},
};

pub use primitive::{CALL_HANDLE, LOG_HANDLE, Machine, Primitive};

/// Who runs the script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Host {
    /// One that follows `lanewise_renderscript::abi`: the run time, the C header or the Java classes.
    Lanewise,
    /// One that binds a Vulkan module as RSoV does. Debugging output has nowhere to go.
    Rsov,
    /// Android's own driver, which has other objects and services, and defines their functions itself.
    AndroidDriver,
}

impl Host {
    /// How to lower a script for this host. `file` is what messages call it.
    pub fn lowering<'a>(&'a self, file: &'a str) -> Options<'a> {
        let common = Options { library: Some(self), has_function_pointers: true, file, ..Options::default() };
        let numbering = Some(Numbering::Flat);
        match self {
            Host::Lanewise => Options { numbering, mark_variable_array: Some(mark_array), ..common },
            Host::Rsov => common,
            Host::AndroidDriver => Options { numbering, keeps_unknown: true, ..common },
        }
    }
}

fn mark_array(b: &mut Builder, address: Value, bytes: Value) {
    Primitive::Array.emit(b, &[address, bytes], None);
}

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

fn load<'a>(pointer: Num<'a>, ty: Type, count: usize) -> Vec<Num<'a>> {
    let align = Align::of(ty.bytes().into());
    pointer.site.nums(&pointer.site.with(|b| b.load_many(ty, count, pointer.value, align, Flags::NONE)))
}

fn store<'a>(pointer: Num<'a>, values: &[Num<'a>]) {
    let align = Align::of(values[0].ty().bytes().into());
    let values = values.iter().map(|x| x.value).collect::<Values>();
    pointer.site.with(|b| b.store_many(pointer.value, &values, align, Flags::NONE));
}

fn letter(ty: Type) -> char {
    let letters = [Type::I1, Type::I8, Type::I16, Type::I32, Type::I64, Type::F16, Type::F32, Type::F64];
    letters.iter().position(|&known| known == ty).map_or('p', |index| b"zcsilhfd"[index].into())
}

fn is_object(ty: &builtins::Type) -> bool {
    matches!(ty, builtins::Type::Named(name) if ObjectKind::ALL.iter().any(|kind| kind.name() == name))
}

/// ARM's conventions pass small vectors as integers, and large values by their address.
fn as_written(site: &mut CallSite, values: &Values, declared: &builtins::Type) -> Option<Values> {
    let (ty, count) = match *declared {
        builtins::Type::Vector(scalar, count @ ..=4) => (type_of_scalar(scalar), count as usize),
        _ if is_object(declared) => (Type::I32, 1),
        _ => return (values.len() == 1).then(|| values.clone()),
    };
    let b = site.builder();
    match values[..] {
        [] => None,
        [address] if b.ty(address).is_ptr() => {
            Some(b.load_many(ty, count, address, Align::of(ty.bytes().into()), Flags::NONE))
        }
        _ => Some(site.recast(values, &vec![ty; count])),
    }
}

/// The text of [`Use::shape`]. A pointer of another type than the script's is `?`, which no function takes.
fn shape_of(b: &Builder, pointer: Type, types: &[builtins::Type], args: &[Values]) -> String {
    let mut shape = String::new();
    for (values, declared) in args.iter().zip(types) {
        shape.push(match b.ty(values[0]) {
            _ if is_object(declared) => 'o',
            ty if ty.is_ptr() && ty != pointer => '?',
            ty => letter(ty),
        });
        if values.len() > 1 {
            shape.extend(char::from_digit(values.len() as u32, 10));
        }
    }
    shape
}

/// A function that OpenCL has too. `args` are as the source wrote them.
fn math_function(site: &mut CallSite, call: &Call, args: Vec<Values>) -> Result<Option<Values>> {
    let name = numeric::in_opencl(call.name);
    let degrees = args.get(1).filter(|_| name == "rootn").cloned();
    let renamed = Call { name, signature: call.signature.clone(), args, results: call.results.clone(), ..*call };
    let Some(mut values) = site.opencl(&renamed)? else { return Ok(None) };
    // Android's `rootn(x, 0)` is infinite, and OpenCL's is not a number.
    if let Some(degrees) = degrees {
        build(site.builder(), |site| {
            for (root, &degree) in values.iter_mut().zip(&degrees) {
                *root = site.num(*root).unless(site.num(degree).eq(0), f64::INFINITY).value;
            }
        });
    }
    Ok(Some(values))
}

impl Host {
    /// A function that only RenderScript has.
    fn own_function(
        self,
        site: &mut CallSite,
        name: &str,
        types: &[builtins::Type],
        args: &[Values],
    ) -> Result<Option<Values>> {
        let pointer = site.generic_pointer()?;
        let shape = shape_of(site.builder(), pointer, types, args);
        if self == Host::AndroidDriver && (shape.contains('o') || name == "rsRand") {
            return Ok(None);
        }
        let mut modules = vec![allocation::lower, numeric::lower, object::lower, matrix::lower, quaternion::lower];
        if self != Host::AndroidDriver {
            modules.extend([host::lower, create::lower, sample::lower]);
        }
        Ok(build(site.builder(), |site| {
            let machine = Machine { site, pointer };
            let args: Vec<Vec<Num>> = args.iter().map(|arg| site.nums(arg)).collect();
            let firsts: Vec<Num> = args.iter().map(|arg| arg[0]).collect();
            let call = Use { name, shape: &shape, types, args: &args, firsts: &firsts };
            let results = modules.iter().find_map(|lower| lower(machine, &call))?;
            Some(results.iter().map(|result| result.value).collect())
        }))
    }
}

impl Library for Host {
    fn lower(&self, site: &mut CallSite, call: &Call) -> Result<Option<Values>> {
        if *self == Host::Rsov && call.name == "rsDebug" {
            return Ok(Some(Values::new()));
        }
        if is_graphics(call.name) {
            return Err(graphics_refusal(call.name));
        }
        let Some(signature) = &call.signature else { return site.opencl(call) };

        // A large result goes to an address that comes before the arguments.
        let (destination, given) = match call.args.split_first() {
            Some((first, rest)) if rest.len() == signature.params.len() && call.results.is_empty() => {
                (first.first().copied().filter(|&address| site.builder().ty(address).is_ptr()), rest)
            }
            _ => (None, &call.args[..]),
        };
        let args = given.iter().zip(&signature.params).map(|(values, declared)| as_written(site, values, declared));
        let args: Option<Vec<Values>> = args.collect();
        let Some(args) = args.filter(|_| given.len() == signature.params.len()) else { return Ok(None) };

        let values = match self.own_function(site, call.name, &signature.params, &args)? {
            None => math_function(site, call, args)?,
            own => own,
        };
        Ok(values.map(|values| match destination {
            _ if values.is_empty() => values,
            Some(address) => {
                let b = site.builder();
                b.store_many(address, &values, Align::of(b.ty(values[0]).bytes().into()), Flags::NONE);
                Values::new()
            }
            None => site.recast(&values, &call.results),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    use lanewise_kir::{Cfg, Op};
    use lanewise_lower::Root;

    /// What a function does that calls `symbol` with a pointer and a number: its primitives, and its number of calls.
    fn lowered(host: Host, symbol: &str) -> Result<(Vec<Primitive>, usize)> {
        let text = format!(
            "target triple = \"aarch64\"
             declare void @{symbol}(ptr, i32)
             define void @f(ptr %text) {{
               call void @{symbol}(ptr %text, i32 7)
               ret void
             }}"
        );
        let module = lanewise_llvm_io::read(text.as_bytes())?;
        let roots = [Root::Function(0, module.find("f").unwrap())];
        let lowered = lanewise_lower::lower(&[&module], &roots, &host.lowering("test.ll"))?;
        let func = &lowered.module.functions[lowered.functions[0]];
        let order = Cfg::new(func).order;
        let primitives = func.insts_in(&order).filter_map(|data| Primitive::of(func, data)).collect();
        Ok((primitives, func.insts_in(&order).filter(|data| matches!(data.op, Op::Call(_))).count()))
    }

    #[test]
    fn debugging_output_is_logged_dropped_or_left_to_android() {
        let debug = |host| lowered(host, "_Z7rsDebugPKci").unwrap();
        assert!(debug(Host::Lanewise).0.contains(&Primitive::Inside));
        assert_eq!(debug(Host::Rsov), (Vec::new(), 0));
        assert_eq!(debug(Host::AndroidDriver), (Vec::new(), 1));
    }

    #[test]
    fn graphics_is_refused_by_name() {
        let error = lowered(Host::Lanewise, "_Z11rsgDrawTextPKci").unwrap_err();
        assert!(error.message().contains("graphics API"), "{error}");
    }
}
