//! Quaternions, which lie as x, y, z and then the real part.

use lanewise_kir::{MathFn, Type};
use lanewise_library::{Num, exact};

use crate::matrix::{Matrix, unit};
use crate::{Machine, Results, Use, load, store};

type Quaternion<'a> = [Num<'a>; 4];

fn read(pointer: Num) -> Quaternion {
    let parts = load(pointer, Type::F32, 4);
    std::array::from_fn(|index| parts[index])
}

fn product<'a>(a: Quaternion<'a>, b: Quaternion<'a>) -> Quaternion<'a> {
    let imaginary =
        |i: usize| a[3] * b[i] + a[i] * b[3] + a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
    [imaginary(0), imaginary(1), imaginary(2), a[3] * b[3] - exact::sum_of_products(&a[..3], &b[..3])]
}

fn rotation<'a>(degrees: Num<'a>, [x, y, z]: [Num<'a>; 3]) -> Quaternion<'a> {
    let [sin, cos] = [MathFn::Sin, MathFn::Cos].map(|function| (degrees * 0.5f64.to_radians()).math(function));
    [x * sin, y * sin, z * sin, cos]
}

/// Along the shorter arc; in a straight line where the two are close.
fn between<'a>(from: Quaternion<'a>, to: Quaternion<'a>, share: Num<'a>) -> Quaternion<'a> {
    let share = share.clamp(0.0, 1.0);
    let cos = exact::sum_of_products(&from, &to);
    let from = from.map(|x| x.unless(cos.lt(0.0) & share.gt(0.0), -x));
    let angle = cos.abs().math(MathFn::Acos);
    let weight =
        |part: Num<'a>| ((angle * part).math(MathFn::Sin) / angle.math(MathFn::Sin)).unless(cos.abs().gt(0.95), part);
    let weights = [weight(1.0 - share), weight(share)];
    std::array::from_fn(|index| from[index] * weights[0] + to[index] * weights[1])
}

fn matrix(q: Quaternion) -> Matrix {
    Matrix::new(3, |column, row| match (row + 3 - column) % 3 {
        0 => 1.0 - (q[(row + 1) % 3] * q[(row + 1) % 3] + q[(row + 2) % 3] * q[(row + 2) % 3]) * 2.0,
        1 => (q[column] * q[row] + q[3 - column - row] * q[3]) * 2.0,
        _ => (q[column] * q[row] - q[3 - column - row] * q[3]) * 2.0,
    })
}

pub(super) fn lower<'a>(m: Machine<'a>, call: &Use<'_, 'a>) -> Results<'a> {
    let name = call.name.strip_prefix("rsQuaternion")?;
    let shape = call.shape.strip_prefix('p')?;
    let target = call.firsts[0];
    let new = match (name, shape, &call.firsts[1..]) {
        ("Dot", "p", &[other]) => return Some(vec![exact::sum_of_products(&read(target), &read(other))]),
        ("GetMatrixUnit", "p", &[source]) => {
            matrix(read(source)).enlarged(m).store(target);
            return Some(Vec::new());
        }
        ("Set", "p", &[source]) => read(source),
        ("Set", "ffff", &[w, x, y, z]) => [x, y, z, w],
        ("Add", "p", &[other]) => Some([target, other].map(read)).map(|[a, b]| std::array::from_fn(|i| a[i] + b[i]))?,
        ("Conjugate", "", _) => Some(read(target)).map(|[x, y, z, w]| [-x, -y, -z, w])?,
        ("Normalize", "", _) => unit(read(target)),
        ("Multiply", "f", &[factor]) => read(target).map(|x| x * factor),
        ("Multiply", "p", &[right]) => unit(product(read(target), read(right))),
        ("LoadRotate", "ffff", &[degrees, x, y, z]) => rotation(degrees, unit([x, y, z])),
        ("LoadRotateUnit", "ffff", &[degrees, x, y, z]) => rotation(degrees, [x, y, z]),
        ("Slerp", "ppf", &[from, to, share]) => between(read(from), read(to), share),
        _ => return None,
    };
    store(target, &new);
    Some(Vec::new())
}
