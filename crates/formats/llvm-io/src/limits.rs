//! Bounds the depth and the written size of types and constants, so that code may recurse over them.

use cranelift_entity::SecondaryMap;
use lanewise_base::{Diagnostic, Result};
use lanewise_llvm::{Const, Module, Type, TypeKind};

use crate::{MAX_NESTING, too_deep, type_name};

/// Parts are shared, so a short file can describe a type or constant whose text would have no end.
const MAX_TYPE_PARTS: u32 = 1 << 20;
const MAX_CONSTANT_PARTS: u32 = 1 << 26;

#[derive(Clone, Copy, Default)]
struct Extent {
    depth: u32,
    parts: u32,
}

impl Extent {
    fn around(children: impl Iterator<Item = Extent>, most: u32) -> Result<Extent> {
        let whole = children.fold(Extent { depth: 1, parts: 1 }, |whole, child| Extent {
            depth: whole.depth.max(child.depth + 1),
            parts: whole.parts.saturating_add(child.parts),
        });
        match whole {
            Extent { depth, .. } if depth > MAX_NESTING => Err(too_deep()),
            Extent { parts, .. } if parts > most => {
                Err(Diagnostic::limit(format!("a type or constant has more than {most} parts")))
            }
            _ => Ok(whole),
        }
    }
}

pub fn check_types(module: &Module) -> std::result::Result<(), (Type, Diagnostic)> {
    let mut written: SecondaryMap<Type, Extent> = SecondaryMap::new();
    let mut heights = SecondaryMap::new();
    for (ty, kind) in module.types.iter() {
        let children = kind.children().filter(|_| module.types.struct_name(ty).is_none());
        written[ty] =
            Extent::around(children.map(|child| written[child]), MAX_TYPE_PARTS).map_err(|error| (ty, error))?;
        height(module, ty, 0, &mut heights).map_err(|error| (ty, error))?;
    }
    Ok(())
}

/// How deeply values of `ty` nest.
fn height(module: &Module, ty: Type, depth: u32, known: &mut SecondaryMap<Type, u32>) -> Result<u32> {
    const OPEN: u32 = u32::MAX;
    match (known[ty], &module.types[ty]) {
        (_, TypeKind::Pointer { .. }) => Ok(1),
        (OPEN, _) => Err(Diagnostic::invalid(format!("the type '{}' contains itself", type_name(module, ty)))),
        (0, kind) if depth <= MAX_NESTING => {
            known[ty] = OPEN;
            let mut most = 0;
            for child in kind.children() {
                most = most.max(height(module, child, depth + 1, known)?);
            }
            known[ty] = most + 1;
            Ok(most + 1)
        }
        (height, _) if height + depth <= MAX_NESTING => Ok(height),
        _ => Err(too_deep()),
    }
}

pub fn check_constants(module: &Module) -> Result<()> {
    let mut extents: SecondaryMap<Const, Extent> = SecondaryMap::new();
    for constant in module.constants.handles() {
        let children = module.constants[constant].operands().iter().map(|&child| extents[child]);
        extents[constant] = Extent::around(children, MAX_CONSTANT_PARTS)?;
    }
    Ok(())
}
