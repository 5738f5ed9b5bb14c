//! Allocations as PNG, `.npy` and raw files.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use lanewise_base::{Diagnostic, Result};
use lanewise_builtins::Scalar;
use npyz::WriterBuilder;

use super::allocation::{Allocation, Element, Size};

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

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

fn invalid(error: impl ToString) -> Diagnostic {
    Diagnostic::invalid(error.to_string())
}

/// With a `layout`, the file gives only the data, and may be raw bytes.
pub fn read(path: &Path, layout: Option<(Element, Size)>) -> Result<Allocation> {
    let unreadable = |error: io::Error| Diagnostic::environment(format!("cannot read `{}`: {error}", path.display()));
    let mut file = BufReader::new(File::open(path).map_err(unreadable)?);
    let own = match file.fill_buf().map_err(unreadable)? {
        [0x89, b'P', b'N', b'G', ..] => Some(read_png(&mut file)),
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Some(read_npy(&mut file)),
        _ => None,
    };
    let allocation = match (own, layout) {
        (Some(own), None) => own,
        (Some(own), Some((element, size))) => own.and_then(|own| {
            let are_bytes = own.element.scalar == Scalar::UChar;
            if own.element.scalar != element.scalar && !are_bytes {
                return Err(invalid(format!(
                    "it holds `{}`, not `{}`",
                    own.element.scalar.name(),
                    element.scalar.name()
                )));
            }
            let is_alike = (own.element.components != 3 && element.components != 3)
                && size.count().checked_mul(element.bytes() as u64) == Some(own.buffer.len() as u64);
            if is_alike {
                Ok(Allocation { element, size, ..own })
            } else {
                Allocation::read(element, size, &own.packed()[..])
            }
        }),
        (None, Some((element, size))) if !has_extension(path, "png") && !has_extension(path, "npy") => {
            Allocation::read(element, size, file)
        }
        (None, _) => Err(invalid("this is neither a PNG nor an .npy file").help("give raw bytes as TYPE:SIZE:FILE")),
    };
    allocation.map_err(|error| error.in_file(&path.display().to_string()))
}

fn read_png(file: &mut BufReader<File>) -> Result<Allocation> {
    let mut decoder = png::Decoder::new(file);
    decoder.set_transformations(png::Transformations::normalize_to_color8() | png::Transformations::ALPHA);
    let mut reader = decoder.read_info().map_err(invalid)?;
    let (width, height) = reader.info().size();
    let picture = Allocation::zeroed(Element::PIXEL, Size::new(&[width.into(), height.into()])?)?;
    picture.buffer.with_bytes(|pixels| {
        if reader.next_frame(pixels).map_err(invalid)?.color_type == png::ColorType::GrayscaleAlpha {
            for index in (0..pixels.len() / 4).rev() {
                let (grey, alpha) = (pixels[2 * index], pixels[2 * index + 1]);
                pixels[4 * index..][..4].copy_from_slice(&[grey, grey, grey, alpha]);
            }
        }
        Ok(())
    })?;
    Ok(picture)
}

fn read_npy(file: &mut BufReader<File>) -> Result<Allocation> {
    let header = npyz::NpyHeader::from_reader(&mut *file).map_err(invalid)?;
    let descr = header.dtype().descr();
    let (order, code) = descr.trim_matches('\'').split_at_checked(1).unwrap_or_default();
    let scalar = DTYPES.iter().find(|(known, _)| *known == code).map(|&(_, scalar)| scalar);
    let scalar =
        scalar.ok_or_else(|| Diagnostic::unsupported(format!("the dtype {descr}")).help("use real numbers"))?;
    let mut axes: Vec<u64> = header.shape().iter().rev().copied().collect();
    let components = if axes.len() > 1 && (2..=4).contains(&axes[0]) { axes.remove(0) as u32 } else { 1 };
    axes.extend(axes.is_empty().then_some(1));
    let (element, size) = (Element { scalar, components }, Size::new(&axes)?);
    let (stored, width) = (Allocation::read(element, size, file)?, element.scalar_bytes());
    if order == ">" {
        stored.buffer.with_bytes(|bytes| bytes.chunks_mut(width).for_each(<[u8]>::reverse));
    }
    match header.order() {
        npyz::Order::C => Ok(stored),
        npyz::Order::Fortran => Allocation::read(element, size, &in_c_order(&stored.packed(), width, &header)[..]),
    }
}

fn in_c_order(numbers: &[u8], width: usize, header: &npyz::NpyHeader) -> Vec<u8> {
    let stored_at = |mut index: u64| {
        let mut at = 0;
        for (length, stride) in header.shape().iter().zip(header.strides()).rev() {
            (at, index) = (at + index % length * stride, index / length);
        }
        at as usize * width
    };
    (0..(numbers.len() / width) as u64).flat_map(|index| &numbers[stored_at(index)..][..width]).copied().collect()
}

/// Fails if the kind of file that `path` names cannot hold such an allocation.
pub fn check_fits(path: &Path, element: Element, size: Size) -> Result<()> {
    let is_picture = element.scalar == Scalar::UChar && matches!(element.components, 1 | 3 | 4) && size.axes[2] == 1;
    if has_extension(path, "png") && !(is_picture && size.axes.iter().all(|&axis| axis < 1 << 31)) {
        let fault = format!(
            "a PNG holds `uchar`, `uchar3` or `uchar4` in two dimensions, and this is `{element}` in {}",
            size.dimensions
        );
        return Err(invalid(fault).in_file(&path.display().to_string()).help("write an .npy file"));
    }
    Ok(())
}

/// Writes the format that `path` names, which must fit the allocation.
pub fn encode(path: &Path, allocation: &Allocation, file: &mut dyn Write) -> io::Result<()> {
    let (Allocation { element, size, .. }, mut file) = (allocation, BufWriter::new(file));
    if has_extension(path, "png") {
        let mut encoder = png::Encoder::new(&mut file, size.axes[0] as u32, size.axes[1] as u32);
        encoder.set_color(match element.components {
            1 => png::ColorType::Grayscale,
            3 => png::ColorType::Rgb,
            _ => png::ColorType::Rgba,
        });
        encoder.set_compression(png::Compression::Fast);
        let mut writer = encoder.write_header()?;
        let mut rows = writer.stream_writer_with_size(1 << 16)?;
        allocation.write(&mut rows)?;
        rows.finish()?;
        writer.finish()?;
        return file.flush();
    }
    if has_extension(path, "npy") {
        let code = DTYPES.iter().find(|&&(_, scalar)| scalar == element.scalar).map_or("", |&(code, _)| code);
        let order = if element.scalar_bytes() == 1 { '|' } else { '<' };
        let dtype = npyz::DType::Plain(format!("{order}{code}").parse().map_err(io::Error::other)?);
        let components = (element.components > 1).then_some(element.components.into());
        let shape: Vec<u64> = size.axes[..size.dimensions].iter().rev().copied().chain(components).collect();
        npyz::WriteOptions::new_header_only().dtype(dtype).shape(&shape).writer(&mut file).write_header_only()?;
    }
    allocation.write(&mut file).and_then(|()| file.flush())
}
