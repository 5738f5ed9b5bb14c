//! A script's typed values, from the command line's words and to arrays.

use lanewise_base::{Diagnostic, Result};
use lanewise_builtins::Scalar;
use lanewise_renderscript::{DataType, Member, Reflection, TypeKind};
use lanewise_runtime::Buffer;

use crate::actions::allocation::{Allocation, Element, Size};

/// Calls `visit` with the offset and the type of each scalar, object and pointer in a value.
pub fn for_each_leaf(ty: &DataType, offset: u32, visit: &mut dyn FnMut(u32, &DataType) -> Result<()>) -> Result<()> {
    let mut repeated = |inner: &DataType, count: u32| {
        (0..count).try_for_each(|index| for_each_leaf(inner, offset + index * inner.bytes, visit))
    };
    match &ty.kind {
        &TypeKind::Number(scalar, count @ 2..) => repeated(&DataType::number(scalar, 1), count),
        TypeKind::Matrix(_) => repeated(&DataType::number(Scalar::Float, 1), ty.bytes / 4),
        TypeKind::Array(inner, count) if inner.bytes > 0 => repeated(inner, *count),
        TypeKind::Array(..) | TypeKind::Opaque => repeated(&DataType::number(Scalar::UChar, 1), ty.bytes),
        TypeKind::Struct(body) => body.members.iter().try_for_each(|x| for_each_leaf(&x.ty, offset + x.offset, visit)),
        _ => visit(offset, ty),
    }
}

/// Follows `NAME`, `NAME.MEMBER` and `NAME[INDEX]` to a place in the state block. Also says whether that is constant.
pub fn find(reflection: &Reflection, path: &str) -> Result<(Member, bool)> {
    let mut steps = path.split(['.', '[']);
    let name = steps.next().unwrap_or("");
    let variables = &reflection.variables;
    let unknown = || Diagnostic::unknown("exported variable", name, variables.iter().map(|x| x.name.as_str()));
    let variable = variables.iter().find(|variable| variable.name == name).ok_or_else(unknown)?;
    let mut offset = variable.offset;
    let mut ty = variable.ty.clone();
    for step in steps {
        let index = step.strip_suffix(']').and_then(|index| index.parse::<u32>().ok());
        let component = ["xyzw", "rgba"].iter().find_map(|names| names.find(step)).filter(|_| step.len() == 1);
        let (start, inner) = match (&ty.kind, index.or(component.map(|index| index as u32))) {
            (TypeKind::Struct(body), _) => {
                let unknown = || Diagnostic::unknown("member", step, body.members.iter().map(|x| x.name.as_str()));
                body.members.iter().find(|x| x.name == step).map(|x| (x.offset, x.ty.clone())).ok_or_else(unknown)?
            }
            (TypeKind::Array(inner, count), Some(index)) if index < *count => (index * inner.bytes, (**inner).clone()),
            (&TypeKind::Number(scalar, count @ 2..), Some(index)) if index < count => {
                (index * scalar.bits() / 8, DataType::number(scalar, 1))
            }
            _ => {
                return Err(Diagnostic::invalid(format!(
                    "in `{path}`, a `{ty}` has no part `{}`",
                    step.trim_end_matches(']')
                )));
            }
        };
        offset += start;
        ty = inner;
    }
    Ok((Member { name: path.into(), offset, ty }, variable.is_const))
}

/// The element of a scalar or a vector. A `bool` is a byte.
pub fn element_of(ty: &DataType) -> Option<Element> {
    let TypeKind::Number(scalar, components) = ty.kind else { return None };
    Some(Element::new(if scalar == Scalar::Bool { Scalar::UChar } else { scalar }, components))
}

/// A copy of a value: with the shape of its arrays, else as the list of its numbers if they are alike, else as bytes.
pub fn as_array(whole: &DataType, bytes: &[u8]) -> Result<Allocation> {
    let mut ty = whole;
    let mut axes = Vec::new();
    while let TypeKind::Array(inner, count) = &ty.kind {
        axes.insert(0, u64::from(*count));
        ty = inner;
    }
    if let Some(element) = element_of(ty).filter(|_| axes.len() <= 3 && !axes.contains(&0)) {
        let size = Size { dimensions: axes.len(), axes: [0, 1, 2].map(|axis| axes.get(axis).copied().unwrap_or(1)) };
        return Ok(Allocation::new(element, size, Buffer::from_bytes(bytes)?));
    }
    let mut elements = Vec::new();
    let mut packed = Vec::new();
    for_each_leaf(whole, 0, &mut |offset, ty| {
        elements.push(element_of(ty));
        packed.extend(&bytes[offset as usize..][..ty.bytes as usize]);
        Ok(())
    })?;
    match elements[..] {
        [Some(element), ..] if elements.iter().all(|&other| other == Some(element)) => {
            Allocation::read(element, Size::new(&[elements.len() as u64])?, &packed[..])
        }
        _ => Allocation::read(Element::BYTE, Size::new(&[bytes.len() as u64])?, bytes),
    }
}
