//! Functions of whole vectors: conversions, loads and stores, shuffles and geometry.

use lanewise_builtins::{self as builtins, Conversion, VectorAccess};
use lanewise_kir::{Align, Flags, MathFn, Op, Type, Value, Values};
use lanewise_library::convert::{self, Rounding};
use lanewise_library::{Num, build, exact};

use super::Args;
use crate::Call;
use crate::function::Lowering;

fn rounding_of(stated: Option<builtins::Rounding>, default: Rounding) -> Rounding {
    stated.map_or(default, |mode| [Rounding::NearestEven, Rounding::Zero, Rounding::Up, Rounding::Down][mode as usize])
}

pub fn convert<'a>(call: &Call, conversion: Conversion, args: &Args<'a>) -> Option<Vec<Num<'a>>> {
    let ([values], Conversion { to: scalar, saturates, rounding, .. }) = (args, conversion) else { return None };
    let to = crate::type_of_scalar(scalar);
    let signed = call.is_signed(0).filter(|_| !values[0].ty().is_ptr())?;
    let to_signed = scalar.is_signed();
    let one = |&x: &Num<'a>| match (x.ty().is_float(), to.is_float()) {
        (true, true) => convert::float_to_float(x, to, rounding_of(rounding, Rounding::NearestEven)),
        (true, false) => convert::float_to_int(x, to, to_signed, saturates, rounding_of(rounding, Rounding::Zero)),
        (false, true) => convert::int_to_float(x, signed, to, rounding_of(rounding, Rounding::NearestEven)),
        (false, false) if saturates => convert::saturate(x, signed, to, to_signed),
        (false, false) => x.resize(to, signed),
    };
    Some(values.iter().map(one).collect())
}

pub fn geometric<'a>(name: &str, args: &Args<'a>) -> Option<Vec<Num<'a>>> {
    let first = args.first()?;
    let ty = first[0].ty();
    if let ("any" | "all", [values], true) = (name, args, ty.is_int()) {
        let combined = values.iter().copied().reduce(|a, b| if name == "any" { a | b } else { a & b })?;
        return Some(vec![combined.lt(0).to(Type::I32)]);
    }
    let is_geometric = ["dot", "cross", "length", "distance", "normalize"].contains(&name.trim_start_matches("fast_"));
    (is_geometric && ty.is_float() && args.iter().all(|arg| arg.len() == first.len() && arg[0].ty() == ty))
        .then_some(())?;
    if ty == Type::F16 {
        let wide: Vec<Vec<Num>> = args.iter().map(|arg| arg.iter().map(|x| x.to(Type::F32)).collect()).collect();
        return Some(geometric(name, &wide)?.into_iter().map(|x| x.to(ty)).collect());
    }
    let difference = |a: &[Num<'a>], b: &[Num<'a>]| a.iter().zip(b).map(|(&a, &b)| a - b).collect::<Vec<_>>();
    let fast_length = |v: &[Num<'a>]| vec![Num::apply(Op::Sqrt, Flags::RELAXED, &[exact::sum_of_products(v, v)])];
    Some(match (name, args) {
        ("dot", [a, b]) => vec![exact::sum_of_products(a, b)],
        ("cross", [a, b]) if matches!(a.len(), 3 | 4) => {
            let component = |i: usize| a[(i + 1) % 3].mad(b[(i + 2) % 3], -(a[(i + 2) % 3] * b[(i + 1) % 3]));
            (0..a.len()).map(|i| if i < 3 { component(i) } else { a[0].like(0.0) }).collect()
        }
        ("length", [v]) => vec![exact::length(v)],
        ("distance", [a, b]) => vec![exact::length(&difference(a, b))],
        ("normalize", [v]) if v.len() <= 4 => exact::normalize(v),
        ("fast_length", [v]) => fast_length(v),
        ("fast_distance", [a, b]) => fast_length(&difference(a, b)),
        ("fast_normalize", [v]) => {
            let squares = exact::sum_of_products(v, v);
            let scale = Num::apply(Op::Math(MathFn::Rsqrt), Flags::RELAXED, &[squares]).unless(squares.eq(0.0), 1.0);
            v.iter().map(|&x| x * scale).collect()
        }
        _ => return None,
    })
}

impl Lowering<'_, '_> {
    /// The address and alignment for `vload` and `vstore`, whose last two arguments are an offset and a pointer.
    fn vector_address(&mut self, access: VectorAccess, element: Type, args: &[Values]) -> Option<(Value, Align)> {
        let [offset, pointer] = args else { return None };
        let offset = offset[0];
        let pointer = pointer[0];
        (self.b.ty(offset).is_int() && self.b.ty(pointer).is_ptr() && !element.is_bool()).then_some(())?;
        let count = if access.aligned { access.components.next_power_of_two() } else { access.components };
        let stride = u64::from(count * element.bytes());
        let int = self.b.ty(pointer).as_int();
        let offset = self.b.resize(offset, int, false);
        let step = self.b.constant(int, stride);
        let bytes = self.b.op_with(Op::Mul, Flags::NSW, &[offset, step]);
        let align = Align::of(if access.aligned { stride } else { element.bytes().into() });
        Some((self.b.op_with(Op::PtrAdd, Flags::INBOUNDS, &[pointer, bytes]), align))
    }

    pub(super) fn vector_load(&mut self, call: &Call, access: VectorAccess) -> Option<Values> {
        let result = call.results.first().copied().filter(|ty| ty.is_float() || !access.half)?;
        let element = if access.half { Type::F16 } else { result };
        let (address, align) = self.vector_address(access, element, &call.args)?;
        let flags = self.load_flags(address, Flags::NONE);
        let values = self.b.load_many(element, access.components as usize, address, align, flags);
        Some(values.into_iter().map(|x| if access.half { self.b.cast(Op::FConvert, x, result) } else { x }).collect())
    }

    pub(super) fn vector_store(&mut self, call: &Call, access: VectorAccess) -> Option<Values> {
        let (values, rest) =
            call.args.split_first().filter(|(values, _)| values.len() == access.components as usize)?;
        let mut values = values.clone();
        if access.half {
            self.b.ty(values[0]).is_float().then_some(())?;
            let rounding = rounding_of(access.rounding, Rounding::NearestEven);
            build(&mut self.b, |site| {
                values.iter_mut().for_each(|x| *x = convert::float_to_float(site.num(*x), Type::F16, rounding).value);
            });
        }
        let (address, align) = self.vector_address(access, self.b.ty(values[0]), rest)?;
        self.b.store_many(address, &values, align, Flags::NONE);
        Some(Values::new())
    }

    pub(super) fn shuffle(&mut self, call: &Call) -> Option<Values> {
        let (mask, sources) = call.args.split_last()?;
        // A vector of three takes the room of four.
        let padded =
            |source: &Values| source.iter().copied().cycle().take(source.len().next_power_of_two()).collect::<Vec<_>>();
        let choices: Vec<Value> = sources.iter().flat_map(padded).collect();
        let ty = self.b.ty(*choices.first()?);
        (self.b.ty(mask[0]).is_int() && choices.iter().all(|&choice| self.b.ty(choice) == ty)).then_some(())?;
        Some(mask.iter().map(|&index| self.pick(index, &choices)).collect())
    }
}
