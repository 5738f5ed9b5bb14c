//! NumPy's `.npy` files.

use std::io::{self, BufRead, Write};

use lanewise_base::{Diagnostic, Result};
use lanewise_builtins::Scalar;
use npyz::WriterBuilder;

use super::invalid;
use crate::actions::allocation::{Allocation, Element, Size};
use crate::actions::contents::Contents;
use crate::actions::numbers::Numbers;

/// NumPy's codes, without the byte order.
const DTYPES: [(&str, Scalar); 12] = [
    ("i1", Scalar::Char),
    ("u1", Scalar::UChar),
    ("i2", Scalar::Short),
    ("u2", Scalar::UShort),
    ("i4", Scalar::Int),
    ("u4", Scalar::UInt),
    ("i8", Scalar::Long),
    ("u8", Scalar::ULong),
    ("f2", Scalar::Half),
    ("f4", Scalar::Float),
    ("f8", Scalar::Double),
    ("b1", Scalar::UChar),
];

pub fn read(name: &str, file: &mut dyn BufRead) -> Result<Contents> {
    if file.fill_buf().is_ok_and(|start| start.starts_with(b"PK")) {
        return Err(Diagnostic::unsupported("an archive of arrays").help("save one array with `numpy.save`"));
    }
    let header = npyz::NpyHeader::from_reader(&mut *file).map_err(invalid)?;
    let descr = header.dtype().descr();
    let (order, code) = descr.trim_matches('\'').split_at_checked(1).unwrap_or_default();
    let scalar = DTYPES.iter().find(|(known, _)| *known == code).map(|&(_, scalar)| scalar);
    let scalar =
        scalar.ok_or_else(|| Diagnostic::unsupported(format!("the dtype {descr}")).help("use real numbers"))?;
    let count = header.shape().iter().fold(1u64, |count, &length| count.saturating_mul(length));
    if count == 0 {
        return Err(invalid("the array is empty"));
    }
    let element = Element::new(scalar, 1);
    let buffer = Allocation::read(element, Size::new(&[count])?, file)?.buffer;
    let width = element.scalar_bytes();
    buffer.with_bytes(|bytes| {
        if order == ">" {
            bytes.chunks_mut(width).for_each(<[u8]>::reverse);
        }
        if header.order() == npyz::Order::Fortran {
            let reordered = in_c_order(bytes, width, &header);
            bytes.copy_from_slice(&reordered);
        }
    });
    Ok(Contents::array(name, Numbers { scalar, buffer }, header.shape()))
}

fn in_c_order(numbers: &[u8], width: usize, header: &npyz::NpyHeader) -> Vec<u8> {
    let stored_at = |mut index: u64| {
        let mut at = 0;
        for (length, stride) in header.shape().iter().zip(header.strides()).rev() {
            at += index % length * stride;
            index /= length;
        }
        at as usize * width
    };
    (0..(numbers.len() / width) as u64).flat_map(|index| &numbers[stored_at(index)..][..width]).copied().collect()
}

pub fn write_header(allocation: &Allocation, file: &mut dyn Write) -> io::Result<()> {
    let element = allocation.element;
    let code = DTYPES.iter().find(|&&(_, scalar)| scalar == element.scalar).map_or("", |&(code, _)| code);
    let order = if element.scalar_bytes() == 1 { '|' } else { '<' };
    let dtype = npyz::DType::Plain(format!("{order}{code}").parse().map_err(io::Error::other)?);
    npyz::WriteOptions::new_header_only().dtype(dtype).shape(&allocation.shape()).writer(file).write_header_only()?;
    Ok(())
}
