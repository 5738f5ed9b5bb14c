//! Square matrices of floats, which lie column by column.

use lanewise_builtins as builtins;
use lanewise_kir::{Flags, MathFn, Type};
use lanewise_library::Num;

use crate::{Machine, Results, Use, load, store};

pub struct Matrix<'a> {
    size: usize,
    cells: Vec<Num<'a>>,
}

/// The size of the matrix that a parameter points to.
pub fn size_of(ty: &builtins::Type) -> Option<usize> {
    let builtins::Type::Pointer(pointer) = ty else { return None };
    (2..=4).find(|size| pointer.pointee == builtins::Type::Named(format!("rs_matrix{size}x{size}")))
}

fn sum<'a>(terms: impl Iterator<Item = Num<'a>>) -> Num<'a> {
    terms.reduce(|a, b| a + b).expect("a matrix is not empty")
}

impl<'a> Matrix<'a> {
    /// `cell` takes a column and a row.
    pub fn new(size: usize, cell: impl Fn(usize, usize) -> Num<'a>) -> Matrix<'a> {
        Matrix { size, cells: (0..size * size).map(|index| cell(index / size, index % size)).collect() }
    }

    fn load(pointer: Num<'a>, size: usize) -> Matrix<'a> {
        let column = |index: usize| load(pointer.offset_by((4 * size * index) as i64), Type::F32, size);
        Matrix { size, cells: (0..size).flat_map(column).collect() }
    }

    pub fn store(&self, pointer: Num<'a>) {
        (self.cells.chunks(self.size).zip(0..))
            .for_each(|(column, index)| store(pointer.offset_by(4 * self.size as i64 * index), column));
    }

    /// The identity, but for the cells that are listed with their columns and rows.
    fn sparse(m: Machine<'a>, size: usize, cells: &[(usize, usize, Num<'a>)]) -> Matrix<'a> {
        let plain = |column, row| m.site.float(Type::F32, if column == row { 1.0 } else { 0.0 });
        Matrix::new(size, |column, row| {
            cells.iter().find(|x| (x.0, x.1) == (column, row)).map_or(plain(column, row), |x| x.2)
        })
    }

    /// In the top left corner of the identity of size 4.
    pub fn enlarged(&self, m: Machine<'a>) -> Matrix<'a> {
        let cells = self.cells.iter().enumerate().map(|(index, &cell)| (index / self.size, index % self.size, cell));
        Matrix::sparse(m, 4, &cells.collect::<Vec<_>>())
    }

    fn at(&self, column: usize, row: usize) -> Num<'a> {
        self.cells[column * self.size + row]
    }

    fn transposed(&self) -> Matrix<'a> {
        Matrix::new(self.size, |column, row| self.at(row, column))
    }

    fn times(&self, right: &Matrix<'a>) -> Matrix<'a> {
        Matrix::new(self.size, |column, row| sum((0..self.size).map(|k| self.at(k, row) * right.at(column, k))))
    }

    /// A short vector ends in zeros, but its fourth component is 1.
    fn apply(&self, vector: &[Num<'a>]) -> Vec<Num<'a>> {
        let implied = |row| (self.size == 4 && vector.len() < 4).then(|| self.at(3, row));
        let products = |row| vector.iter().enumerate().map(move |(column, &x)| self.at(column, row) * x);
        (0..self.size).map(|row| sum(products(row).chain(implied(row)))).collect()
    }

    fn cofactor(&self, column: usize, row: usize) -> Num<'a> {
        let minor = Matrix::new(self.size - 1, |c, r| self.at(c + usize::from(c >= column), r + usize::from(r >= row)));
        if (column + row).is_multiple_of(2) { minor.determinant() } else { -minor.determinant() }
    }

    fn determinant(&self) -> Num<'a> {
        if self.size == 1 {
            self.cells[0]
        } else {
            sum((0..self.size).map(|row| self.at(0, row) * self.cofactor(0, row)))
        }
    }
}

/// A vector of length 1 in the same direction.
pub fn unit<'a, const N: usize>(vector: [Num<'a>; N]) -> [Num<'a>; N] {
    let length = sum(vector.iter().map(|&x| x * x)).sqrt();
    vector.map(|x| x / length)
}

/// Rodrigues' formula.
fn rotation<'a>(degrees: Num<'a>, axis: [Num<'a>; 3]) -> Matrix<'a> {
    let [sin, cos] = [MathFn::Sin, MathFn::Cos].map(|function| (degrees * 1f64.to_radians()).math(function));
    let axis = unit(axis);
    Matrix::new(3, |column, row| {
        let along = axis[column] * axis[row] * (1.0 - cos);
        match (row + 3 - column) % 3 {
            0 => along + cos,
            1 => along + axis[3 - column - row] * sin,
            _ => along - axis[3 - column - row] * sin,
        }
    })
}

fn frustum<'a>(m: Machine<'a>, [left, right, bottom, top, near, far]: [Num<'a>; 6]) -> Matrix<'a> {
    let width = right - left;
    let height = top - bottom;
    let depth = far - near;
    let cells = [
        (0, 0, near * 2.0 / width),
        (1, 1, near * 2.0 / height),
        (2, 0, (right + left) / width),
        (2, 1, (top + bottom) / height),
        (2, 2, -(far + near) / depth),
        (2, 3, near.like(-1.0)),
        (3, 2, far * near * -2.0 / depth),
        (3, 3, near.like(0.0)),
    ];
    Matrix::sparse(m, 4, &cells)
}

fn transformation<'a>(m: Machine<'a>, kind: &str, numbers: &[Num<'a>]) -> Option<Matrix<'a>> {
    Some(match (kind, numbers) {
        ("Scale", &[x, y, z]) => Matrix::sparse(m, 4, &[(0, 0, x), (1, 1, y), (2, 2, z)]),
        ("Translate", &[x, y, z]) => Matrix::sparse(m, 4, &[(3, 0, x), (3, 1, y), (3, 2, z)]),
        ("Rotate", &[degrees, x, y, z]) => rotation(degrees, [x, y, z]).enlarged(m),
        ("Frustum", _) => frustum(m, numbers.try_into().ok()?),
        ("Perspective", &[degrees, aspect, near, far]) => {
            let top = near * (degrees * 0.5f64.to_radians()).math(MathFn::Tan);
            frustum(m, [-top * aspect, top * aspect, -top, top, near, far])
        }
        ("Ortho", [_, _, _, _, _, _]) => {
            let axis = |(ends, axis): (&[Num<'a>], usize)| {
                let length = ends[1] - ends[0];
                let scale = if axis == 2 { -2.0 } else { 2.0 };
                [(axis, axis, scale / length), (3, axis, -(ends[1] + ends[0]) / length)]
            };
            Matrix::sparse(m, 4, &numbers.chunks(2).zip(0..).flat_map(axis).collect::<Vec<_>>())
        }
        _ => return None,
    })
}

fn frustum_call<'a>(call: &Use<'_, 'a>) -> Results<'a> {
    let (&first, planes) = call.firsts.split_first().filter(|_| call.shape == "ppppppp")?;
    if call.name == "rsIsSphereInFrustum" {
        let sphere = load(first, Type::F32, 4);
        let is_within = |&plane: &Num<'a>| {
            let plane = load(plane, Type::F32, 4);
            !(sum((0..3).map(|axis| plane[axis] * sphere[axis])) + plane[3]).le(-sphere[3])
        };
        return Some(vec![planes.iter().map(is_within).reduce(|a, b| a & b)?]);
    }
    let matrix = (call.name == "rsExtractFrustumPlanes").then(|| Matrix::load(first, 4))?;
    // Left, right, top, bottom, near and far.
    for (&pointer, (row, sign)) in planes.iter().zip([(0, 1.0), (0, -1.0), (1, -1.0), (1, 1.0), (2, 1.0), (2, -1.0)]) {
        let plane = [0, 1, 2, 3].map(|column| matrix.at(column, 3) + matrix.at(column, row) * sign);
        let length = sum(plane[..3].iter().map(|&x| x * x)).sqrt();
        store(pointer, &plane.map(|x| x / length));
    }
    Some(Vec::new())
}

pub(super) fn lower<'a>(m: Machine<'a>, call: &Use<'_, 'a>) -> Results<'a> {
    let Some(name) = call.name.strip_prefix("rsMatrix") else { return frustum_call(call) };
    let size = size_of(call.types.first()?)?;
    let shape = call.shape.strip_prefix('p')?;
    let target = call.firsts[0];
    let rest = &call.firsts[1..];
    let matrix = |pointer| Matrix::load(pointer, size);
    let cell = |column: Num<'a>, row| target.offset((column * size as u32 + row) * 4);
    let new = match (name, shape, rest) {
        ("Get", "ii", &[column, row]) => return Some(vec![cell(column, row).load(Type::F32, Flags::NONE)]),
        ("Set", "iif", &[column, row, value]) => {
            cell(column, row).store(value);
            return Some(Vec::new());
        }
        ("Multiply", "f2" | "f3" | "f4", _) if call.args[1].len() <= size => {
            return Some(matrix(target).apply(&call.args[1]));
        }
        ("Inverse" | "InverseTranspose", "", _) => {
            let old = matrix(target);
            let determinant = old.determinant();
            let transposed = Matrix::new(size, |column, row| old.cofactor(column, row) * (1.0 / determinant));
            let is_regular = determinant.abs().ge(1e-6);
            is_regular.guard(|| if name == "Inverse" { transposed.transposed() } else { transposed }.store(target));
            return Some(vec![is_regular]);
        }
        ("LoadIdentity", "", _) => Matrix::sparse(m, size, &[]),
        ("Transpose", "", _) => matrix(target).transposed(),
        ("Load", "p", &[source]) => match size_of(&call.types[1]) {
            Some(smaller) if size == 4 => Matrix::load(source, smaller).enlarged(m),
            _ => matrix(source),
        },
        ("Multiply", "p", &[right]) => matrix(target).times(&matrix(right)),
        ("LoadMultiply", "pp", &[left, right]) => matrix(left).times(&matrix(right)),
        _ if size != 4 || shape.contains(|letter| letter != 'f') => return None,
        _ => match name.strip_prefix("Load") {
            Some(kind) => transformation(m, kind, rest)?,
            None => matrix(target).times(&transformation(m, name, rest)?),
        },
    };
    new.store(target);
    Some(Vec::new())
}
