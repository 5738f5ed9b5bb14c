//! From the command line's words and allocations to a kernel's arguments.

use lanewise_base::{Diagnostic, Result};
use lanewise_builtins::Scalar;
use lanewise_kernel::Usage;
use lanewise_kir::{self as kir, ArgumentKind, Param, Type, float_bits, float_value};
use lanewise_runtime::{Buffer, ImageFormat, ImageLayout, Kernel};

use super::allocation::{Allocation, Element};
use super::contents::Wanted;

/// What a buffer parameter points to, if that is a scalar or a vector.
pub fn pointee(argument: &kir::Argument) -> Option<Element> {
    Element::parse(argument.base_type_name.strip_suffix('*')?)
}

/// How many scalars in a row a work-item takes through a pointer to them, if those may be a pixel.
fn step(usage: &Usage, index: usize, scalar: Element) -> Option<u32> {
    let bytes = usage.steps[index].filter(|bytes| bytes % scalar.bytes() as u64 == 0)?;
    Some(bytes / scalar.bytes() as u64).filter(|&step| step <= 4).map(|step| step as u32)
}

/// How the kernel's argument `index` takes a file.
pub fn wanted(kernel: &Kernel, usage: &Usage, index: usize) -> Wanted {
    let argument = &kernel.interface().arguments[index];
    match pointee(argument) {
        _ if matches!(argument.kind, ArgumentKind::Image { .. }) => Wanted::Image,
        Some(one) if one.components == 1 => Wanted::Scalars { scalar: one.scalar, step: step(usage, index, one) },
        Some(vector) => Wanted::Vectors(vector),
        None => usage.steps[index].map_or(Wanted::Anything, Wanted::Bytes),
    }
}

pub fn check_element(argument: &kir::Argument, given: Element) -> Result<()> {
    let Some(wanted) = pointee(argument) else { return Ok(()) };
    let same_scalar = wanted.scalar == given.scalar;
    let are_integers = !wanted.scalar.is_float() && !given.scalar.is_float();
    // A kernel may take pixels as words, and index the components of vectors itself.
    if wanted.bytes() == given.bytes() && (same_scalar || are_integers)
        || same_scalar && wanted.components == 1 && !given.is_padded()
    {
        return Ok(());
    }
    let fault = format!("`{}` points to `{wanted}`, but its allocation holds `{given}`", argument.name);
    Err(Diagnostic::invalid(fault).help("a file takes the type of the first parameter that it is given to"))
}

/// `signed` is `None` where the type's name is unknown; then either range will do.
pub fn number(word: &str, ty: Type, signed: Option<bool>) -> Option<u64> {
    if ty.is_float() {
        let value: f64 = word.parse().ok().or_else(|| word.strip_suffix('f')?.parse().ok())?;
        return Some(float_bits(ty, value)).filter(|&bits| float_value(ty, bits).is_finite() == value.is_finite());
    }
    let value: i128 = match (word, word.strip_prefix("0x")) {
        ("true", _) => 1,
        ("false", _) => 0,
        (_, Some(digits)) => i128::from_str_radix(digits, 16).ok()?,
        _ => word.parse().ok()?,
    };
    let half = i128::from(ty.sign_bit());
    let low = if signed == Some(false) { 0 } else { -half };
    let high = if signed == Some(true) { half } else { 2 * half };
    (low..high).contains(&value).then_some(value as u64)
}

/// The bytes of a scalar, vector, struct or sampler, from its numbers between commas.
pub fn value_bytes(kernel: &Kernel, index: usize, text: &str) -> Result<Vec<u8>> {
    let interface = kernel.interface();
    let func = kernel.source().function();
    let declared = &interface.arguments[index];
    let field = |(param, &value): (&Param, _)| match *param {
        Param::Field { argument, offset } if argument == index => Some((offset as usize, func.ty(value))),
        _ => None,
    };
    let fields: Vec<(usize, Type)> = interface.params.iter().zip(func.params()).filter_map(field).collect();
    let words: Vec<&str> = text.split(',').map(str::trim).collect();
    let wrong = |why: String| Diagnostic::invalid(format!("`--set {}={text}`: {why}", declared.name));
    if words.len() != fields.len() {
        return Err(wrong(format!(
            "expected {} number{}, not {}",
            fields.len(),
            if fields.len() == 1 { "" } else { "s" },
            words.len()
        )));
    }
    let scalar = Element::parse(&declared.base_type_name).map(|element| element.scalar);
    let mut bytes = vec![0; if declared.kind == ArgumentKind::Sampler { 4 } else { declared.size as usize }];
    for (word, (offset, ty)) in words.into_iter().zip(fields) {
        let type_name = scalar.map_or(ty.to_string(), |scalar| scalar.name().into());
        let bits = number(word, ty, scalar.map(Scalar::is_signed))
            .ok_or_else(|| wrong(format!("`{word}` is no `{type_name}`")))?;
        bytes[offset..][..ty.bytes() as usize].copy_from_slice(&bits.to_le_bytes()[..ty.bytes() as usize]);
    }
    Ok(bytes)
}

/// A copy of the allocation as an image: what the kernel takes, and its pixels.
pub fn staged_image(name: &str, allocation: &Allocation) -> Result<(Buffer, Buffer)> {
    let Element { scalar, components, .. } = allocation.element;
    let format = ImageFormat::plain(components, scalar.bits(), scalar.is_float(), scalar.is_signed());
    let format = format.filter(|_| allocation.buffer.len() as u64 <= ImageLayout::MAX_BYTES);
    let misfit =
        || Diagnostic::invalid(format!("the image `{name}` cannot hold so many `{}`, or any", allocation.element));
    let format = format.ok_or_else(misfit)?;
    let size = allocation.size.axes.map(|axis| axis as usize);
    let row = size[0] * format.pixel_bytes();
    let (whole, pixels) = ImageLayout { format, size, pitches: [row, row * size[1]] }.allocate()?;
    pixels.copy_from(&allocation.buffer);
    Ok((whole, pixels))
}
