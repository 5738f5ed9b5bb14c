//! The intrinsics of the releases that have typed pointers, with their operands.
//!
//! `scripts/llvm_intrinsics.py` makes `intrinsics.txt` from each release's own definitions. A heading
//! `[RELEASES] RESULTS <- PARAMETERS` is followed by the names that have this signature in those releases.
//!
//! | Pattern | Type |
//! |---|---|
//! | `i32`, `v4f32`, `p1:T`, `empty` | itself; a pointer to a `T` in that address space; `{}` |
//! | `any`, `int`, `float`, `vector`, `pointer`, `pointer:T` | an overload: the caller's choice, which the name spells |
//! | `pointers:N` | an overload that has a pointer to each lane of the overload `N` |
//! | `same:N`, `lane:N`, `ints:N`, `like:N:T` | the overload `N`; its lane; integers of its size; a `T` for each lane |
//! | `wide:N`, `narrow:N`, `half:N`, `split2:N` | it with wider or narrower lanes; with half of them; with each cut up |
//! | `...` | any further arguments |

use std::sync::LazyLock;

use lanewise_llvm::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub struct Definition {
    pub family: &'static str,
    releases: &'static str,
    signature: &'static str,
}

/// A definition with its overloads chosen.
pub struct Instance {
    pub overloads: Vec<Type>,
    pub signature: Signature,
}

static BY_FAMILY: LazyLock<FxHashMap<&str, SmallVec<[Definition; 1]>>> = LazyLock::new(|| {
    let mut all: FxHashMap<_, SmallVec<_>> = FxHashMap::default();
    for group in include_str!("intrinsics.txt").split('[').skip(1) {
        let (heading, families) = group.split_once('\n').expect("names follow a heading");
        let (releases, signature) = heading.split_once("] ").expect("a heading has both parts");
        for family in families.split_ascii_whitespace() {
            all.entry(family).or_default().push(Definition { family, releases, signature });
        }
    }
    all
});

/// The definitions that `llvm.NAME` may stand for. The longest family comes first.
pub fn definitions(name: &str) -> impl Iterator<Item = Definition> {
    let starts_type = |&dot: &usize| name[dot + 1..].split('.').next().is_some_and(is_type_suffix);
    let ends = name.rmatch_indices('.').map(|(dot, _)| dot).filter(starts_type);
    [name.len()].into_iter().chain(ends).filter_map(|end| BY_FAMILY.get(&name[..end])).flatten().copied()
}

impl Definition {
    pub fn releases(&self) -> impl Iterator<Item = u8> + use<> {
        self.releases.split(' ').filter_map(|release| release.parse().ok())
    }

    /// Takes the overloads from `given`. `None` if it has another number of operands, or one of the wrong kind for an
    /// overload. The other types may differ from the given ones.
    pub fn instance(&self, module: &mut Module, given: &Signature) -> Option<Instance> {
        let (results, parameters) = self.signature.split_once("<-")?;
        let variadic = parameters.ends_with("...");
        let results: Vec<&str> = results.split_whitespace().collect();
        let patterns = results.iter().copied().chain(parameters.trim_end_matches("...").split_whitespace());
        let patterns: Vec<&str> = patterns.collect();
        let mut types = match results.len() {
            0 => Vec::new(),
            1 => vec![given.result],
            _ => module.types.as_struct(given.result)?.fields.clone(),
        };
        types.extend(&given.parameters);
        if types.len() != patterns.len() {
            return None;
        }

        let mut overloads = Vec::new();
        let mut places = Vec::new();
        for (place, (pattern, &ty)) in patterns.iter().zip(&types).enumerate() {
            if let Some(is_fit) = fits_overload(&module.types, pattern, ty) {
                overloads.push(is_fit.then_some(ty)?);
                places.push(place);
            }
        }
        for (index, &place) in places.iter().enumerate() {
            overloads[index] = with_pointee(module, patterns[place], overloads[index], &overloads)?;
        }
        for (place, pattern) in patterns.iter().enumerate() {
            types[place] = match places.binary_search(&place) {
                Ok(index) => overloads[index],
                Err(_) => resolve(module, pattern, &overloads)?,
            };
        }
        let parameters = types.split_off(results.len());
        let result = match types[..] {
            [] => Type::VOID,
            [only] => only,
            _ => module.types.tuple(types, false),
        };
        Some(Instance { overloads, signature: Signature { result, parameters, variadic } })
    }
}

fn split(pattern: &str) -> (&str, &str) {
    pattern.split_once(':').unwrap_or((pattern, ""))
}

/// `None` if the pattern is no overload.
fn fits_overload(types: &Types, pattern: &str, ty: Type) -> Option<bool> {
    let lane = types.scalar(ty);
    Some(match split(pattern).0 {
        "any" => true,
        "int" => types.int_bits(lane).is_some(),
        "float" => types.float_kind(lane).is_some(),
        "vector" => lane != ty,
        "pointer" => types.is_pointer(ty),
        "pointers" => lane != ty && types.is_pointer(lane),
        _ => return None,
    })
}

/// The overload `ty`, with the pointee that its pattern asks for.
fn with_pointee(module: &mut Module, pattern: &str, ty: Type, overloads: &[Type]) -> Option<Type> {
    let pointee = match split(pattern) {
        (_, "") => return Some(ty),
        ("pointers", index) => module.types.scalar(*overloads.get(index.parse::<usize>().ok()?)?),
        (_, pointee) => resolve(module, pointee, overloads)?,
    };
    let pointer = module.pointer_to(pointee, module.types.address_space(module.types.scalar(ty))?);
    Some(module.types.shaped_like(ty, pointer))
}

fn resolve(module: &mut Module, pattern: &str, overloads: &[Type]) -> Option<Type> {
    let (kind, rest) = split(pattern);
    if rest.is_empty() {
        return plain(&mut module.types, kind);
    }
    if let Some(space) = kind.strip_prefix('p') {
        let pointee = resolve(module, rest, overloads)?;
        return Some(module.pointer_to(pointee, space.parse().ok()?));
    }
    let types = &mut module.types;
    let (index, named_lane) = split(rest);
    let model = *overloads.get(index.parse::<usize>().ok()?)?;
    let lane = types.scalar(model);
    // The new lane, and the ratio of the numbers of lanes.
    let (lane, more, fewer) = match kind {
        "same" => return Some(model),
        "lane" => return Some(lane),
        "like" => (plain(types, named_lane)?, 1, 1),
        "ints" => (types.int(width(types, lane)?), 1, 1),
        "wide" => (resized(types, lane, width(types, lane)? * 2)?, 1, 1),
        "narrow" => (resized(types, lane, width(types, lane)? / 2)?, 1, 1),
        "half" => (lane, 1, 2),
        "split2" => (resized(types, lane, width(types, lane)? / 2)?, 2, 1),
        "split4" => (resized(types, lane, width(types, lane)? / 4)?, 4, 1),
        _ => return None,
    };
    Some(match types[model] {
        TypeKind::Vector { count, scalable, .. } => {
            types.intern(TypeKind::Vector { element: lane, count: count.checked_mul(more)? / fewer, scalable })
        }
        _ => lane,
    })
}

fn width(types: &Types, lane: Type) -> Option<u32> {
    types.int_bits(lane).or(types.float_kind(lane).map(FloatKind::bits))
}

fn resized(types: &mut Types, lane: Type, bits: u32) -> Option<Type> {
    plain(types, &format!("{}{bits}", if types.int_bits(lane).is_some() { 'i' } else { 'f' }))
}

fn plain(types: &mut Types, name: &str) -> Option<Type> {
    let kind = match name {
        "metadata" => TypeKind::Metadata,
        "token" => TypeKind::Token,
        "x86mmx" => TypeKind::X86Mmx,
        "x86amx" => TypeKind::X86Amx,
        "empty" => TypeKind::Struct(StructType::default()),
        "f16" => TypeKind::Float(FloatKind::Half),
        "bf16" => TypeKind::Float(FloatKind::BFloat),
        "f32" => TypeKind::Float(FloatKind::Float),
        "f64" => TypeKind::Float(FloatKind::Double),
        "f128" => TypeKind::Float(FloatKind::Fp128),
        "ppcf128" => TypeKind::Float(FloatKind::PpcFp128),
        _ if name.starts_with('i') => TypeKind::Int(name[1..].parse().ok().filter(|&bits| bits != 0)?),
        _ => {
            let shape = name.trim_start_matches("nx").strip_prefix('v')?;
            let (count, lane) = shape.split_at(shape.find(char::is_alphabetic)?);
            TypeKind::Vector {
                element: plain(types, lane)?,
                count: count.parse().ok()?,
                scalable: name.starts_with("nx"),
            }
        }
    };
    Some(types.intern(kind))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_of_the_table_is_understood() {
        let mut module = Module::default();
        let overloads = [module.types.vector(Type::I32, 4); 8];
        let patterns = BY_FAMILY.values().flatten().flat_map(|definition| definition.signature.split(' '));
        for pattern in patterns.filter(|pattern| !matches!(*pattern, "<-" | "...")) {
            let is_overload = fits_overload(&module.types, pattern, Type::PTR).is_some();
            let ty = if is_overload {
                with_pointee(&mut module, pattern, Type::PTR, &overloads)
            } else {
                resolve(&mut module, pattern, &overloads)
            };
            assert!(ty.is_some(), "{pattern}");
        }
    }

    #[test]
    fn a_longer_name_is_not_taken_for_an_overload() {
        let family = |name| definitions(name).next().map(|definition| definition.family);
        assert_eq!(family("memset.p0.i64"), Some("memset"));
        assert_eq!(family("eh.return.i64"), Some("eh.return.i64"));
        assert_eq!(family("nvvm.prmt.f4e"), None);
        assert_eq!(family("type.checked.load.relative"), None);
    }
}
