//! Allocations as PNG, `.npy` and raw files.

use std::io::{Cursor, Write};
use std::path::Path;

use lanewise_base::{Diagnostic, Result};
use lanewise_builtins::Scalar;
use lanewise_compiler::Input;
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
    let bytes = Input::read(path)?.bytes;
    let own = match &bytes[..] {
        [0x89, b'P', b'N', b'G', ..] => Some(read_png(&bytes)),
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Some(read_npy(&bytes)),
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
            own.with_packed(|data| Allocation::from_packed(element, size, data))
        }),
        (None, Some((element, size))) if !has_extension(path, "png") && !has_extension(path, "npy") => {
            Allocation::from_packed(element, size, &bytes)
        }
        (None, _) => Err(invalid("this is neither a PNG nor an .npy file").help("give raw bytes as TYPE:SIZE:FILE")),
    };
    allocation.map_err(|error| error.in_file(&path.display().to_string()))
}

fn read_png(bytes: &[u8]) -> Result<Allocation> {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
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

fn read_npy(mut bytes: &[u8]) -> Result<Allocation> {
    let header = npyz::NpyHeader::from_reader(&mut bytes).map_err(invalid)?;
    let descr = header.dtype().descr();
    let (order, code) = descr.trim_matches('\'').split_at_checked(1).unwrap_or_default();
    let scalar = DTYPES.iter().find(|(known, _)| *known == code).map(|&(_, scalar)| scalar).filter(|_| order != ">");
    let scalar = scalar
        .ok_or_else(|| Diagnostic::unsupported(format!("the dtype {descr}")).help("use little-endian numbers"))?;
    if header.order() == npyz::Order::Fortran && header.shape().len() > 1 {
        return Err(Diagnostic::unsupported("an array in Fortran order").help("save `numpy.ascontiguousarray(a)`"));
    }
    let mut axes: Vec<u64> = header.shape().iter().rev().copied().collect();
    let components = if axes.len() > 1 && (2..=4).contains(&axes[0]) { axes.remove(0) as u32 } else { 1 };
    axes.extend(axes.is_empty().then_some(1));
    Allocation::from_packed(Element { scalar, components }, Size::new(&axes)?, bytes)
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

/// The file's bytes, in the format that its name asks for.
pub fn encode(path: &Path, allocation: &Allocation) -> Result<Vec<u8>> {
    let Allocation { element, size, .. } = *allocation;
    check_fits(path, element, size)?;
    allocation.with_packed(|data| {
        let mut file = Vec::new();
        if has_extension(path, "png") {
            let mut encoder = png::Encoder::new(&mut file, size.axes[0] as u32, size.axes[1] as u32);
            encoder.set_color(
                [png::ColorType::Grayscale, png::ColorType::Rgb, png::ColorType::Rgba]
                    [element.components as usize * 2 / 3],
            );
            encoder.set_compression(png::Compression::Fast);
            encoder.write_header().and_then(|mut writer| writer.write_image_data(data)).map_err(invalid)?;
        } else if has_extension(path, "npy") {
            let code = DTYPES.iter().find(|&&(_, scalar)| scalar == element.scalar).map_or("", |&(code, _)| code);
            let dtype = npyz::DType::Plain(
                format!("{}{code}", if element.scalar_bytes() == 1 { '|' } else { '<' }).parse().map_err(invalid)?,
            );
            let components = (element.components > 1).then_some(element.components.into());
            let shape: Vec<u64> = size.axes[..size.dimensions].iter().rev().copied().chain(components).collect();
            let header = npyz::WriteOptions::new_header_only().dtype(dtype).shape(&shape).writer(&mut file);
            header.write_header_only().and_then(|file| file.write_all(data)).map_err(invalid)?;
        } else {
            file.extend(data);
        }
        Ok(file)
    })
}
