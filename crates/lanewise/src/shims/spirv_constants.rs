//! `llvm-spirv -spec-const`, with the original's messages.

use lanewise_base::{Diagnostic, Result};

const TYPES: [(&str, u32); 8] =
    [("i1", 1), ("i8", 8), ("i16", 16), ("i32", 32), ("i64", 64), ("f16", 16), ("f32", 32), ("f64", 64)];

/// `None` if the type cannot hold it.
fn bits(ty: &str, width: u32, value: &str) -> Option<u64> {
    let finite = |bits: u64, is_infinite: bool| (!is_infinite || value.to_lowercase().contains("inf")).then_some(bits);
    let integer = match (ty, value.strip_prefix("0x")) {
        (_, Some(digits)) => i128::from_str_radix(digits, 16).ok()?,
        ("f16", _) => {
            let number = half::f16::from_f64(value.parse().ok()?);
            return finite(number.to_bits().into(), number.is_infinite());
        }
        ("f32", _) => return value.parse().ok().and_then(|own: f32| finite(own.to_bits().into(), own.is_infinite())),
        ("f64", _) => return value.parse().ok().and_then(|own: f64| finite(own.to_bits(), own.is_infinite())),
        _ => value.parse().ok()?,
    };
    (-(1 << (width - 1))..1 << width).contains(&integer).then_some(integer as u64)
}

/// The id and the bits for `ID:TYPE:VALUE`, such as `3:i32:7`. `known` has the module's ids with their sizes in bytes.
pub fn specialization(entry: &str, known: &[(u32, u32, String)]) -> Result<(u32, u64)> {
    let wrong = |part: &str, problem: String| {
        Diagnostic::invalid(format!("Invalid {part} for '-spec-const' option! In \"{entry}\": {problem}"))
    };
    let [id, ty, value] = entry.splitn(3, ':').collect::<Vec<_>>()[..] else {
        return Err(Diagnostic::invalid(format!(
            "Invalid format of -spec-const option: \"{entry}\". Expected format: -spec-const \
             \"<id1:type1:value1 id2:type2:value2 ...>\""
        )));
    };
    let id: u32 = id.parse().map_err(|_| wrong("id", format!("\"{id}\" must be a 32-bit unsigned integer")))?;
    let Some(&(_, size, _)) = known.iter().find(|(own, ..)| *own == id) else {
        return Err(Diagnostic::invalid(format!(
            "CL_INVALID_SPEC_ID. \"{entry}\": There is no specialization constant with id = {id} in the SPIR-V module."
        )));
    };
    let Some(&(_, width)) = TYPES.iter().find(|(name, _)| *name == ty) else {
        let names = TYPES.map(|(name, _)| name).join(", ");
        return Err(wrong("type", format!("\"{ty}\" - is not allowed type. Allowed types are: {names}")));
    };
    let kind = if ty.starts_with('f') { "floating point" } else { "integer" };
    let bits = bits(ty, width, value)
        .ok_or_else(|| wrong("value", format!("can't convert \"{value}\" to {width}-bit {kind} number")))?;
    match width.div_ceil(8) {
        bytes if bytes == size => Ok((id, bits)),
        bytes => Err(Diagnostic::invalid(format!(
            "CL_INVALID_VALUE. In \"{entry}\": Size of type {ty} ({bytes} bytes) does not match the size of the \
             specialization constant in the module ({size} bytes)"
        ))),
    }
}
