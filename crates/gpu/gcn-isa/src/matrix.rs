//! What the name of a matrix instruction says.

use crate::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    I4,
    I8,
    I32,
    /// Four bits of exponent.
    Fp8,
    /// Five bits of exponent.
    Bf8,
    F16,
    Bf16,
    /// An `f32` of which ten bits of fraction count.
    Xf32,
    F32,
    F64,
}

impl Element {
    fn named(name: &str) -> Option<Element> {
        Some(match name {
            "iu4" => Element::I4,
            "i8" | "iu8" => Element::I8,
            "i32" => Element::I32,
            "fp8" => Element::Fp8,
            "bf8" => Element::Bf8,
            "f16" => Element::F16,
            "bf16" => Element::Bf16,
            "xf32" => Element::Xf32,
            "f32" => Element::F32,
            "f64" => Element::F64,
            _ => return None,
        })
    }

    pub fn bits(self) -> usize {
        match self {
            Element::I4 => 4,
            Element::I8 | Element::Fp8 | Element::Bf8 => 8,
            Element::F16 | Element::Bf16 => 16,
            Element::I32 | Element::Xf32 | Element::F32 => 32,
            Element::F64 => 64,
        }
    }
}

/// `D = A × B + C`, where C and D are square.
#[derive(Clone, Copy, Debug)]
pub struct MatrixShape {
    /// The rows and the columns of D.
    pub size: usize,
    /// The columns of A.
    pub depth: usize,
    pub factors: [Element; 2],
    pub sum: Element,
}

impl Op {
    /// An MFMA or a WMMA.
    pub fn is_matrix_product(self) -> bool {
        (Op::v_mfma_f32_32x32x1f32..Op::v_interp_p2_f32).contains(&self)
    }

    pub fn matrix_shape(self) -> Option<MatrixShape> {
        self.is_matrix_product().then_some(())?;
        let (sum, rest) = self.name()["v_mfma_".len()..].split_once('_')?;
        let (size, rest) = rest.split_once('x')?;
        let (_, rest) = rest.split_once('x')?;
        let (depth, types) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        let mut factors = types.split('_').filter_map(Element::named);
        let first = factors.next()?;
        Some(MatrixShape {
            size: size.parse().ok()?,
            depth: depth.parse().ok()?,
            factors: [first, factors.next().unwrap_or(first)],
            sum: Element::named(sum)?,
        })
    }
}
