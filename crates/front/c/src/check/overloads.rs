//! The choice among functions of one name. It follows C++, with the further conversions that C allows ranked last.

use std::cmp::Ordering;

use lanewise_llvm::OpenClType;
use smallvec::SmallVec;

use crate::parse::Parser;
use crate::tree::ExprId;
use crate::types::{Kind, Scalar, Signature, Ty};

/// How well an argument fits a parameter, the best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Exact,
    /// A pointer gains this many qualifiers, or the generic address space, which counts as four.
    Qualified(u32),
    Promotion,
    Conversion,
    /// With what it gains, as for `Qualified`.
    ToVoidPointer(u32),
    /// A number goes to each lane of a vector.
    Splat,
    FromVoidPointer,
    /// It goes to `...`.
    Unchecked,
    LostQualifier,
    OtherPointee,
}

type Fits = SmallVec<[Fit; 8]>;

pub enum Choice {
    One(usize),
    None,
    /// The candidates of which none is better than the others.
    Ambiguous(Vec<usize>),
}

/// A candidate that needs a pointer to be of another type loses to one that does not, however its other arguments fit.
fn is_better(first: &Fits, second: &Fits) -> bool {
    let faults = |fits: &Fits| {
        [Fit::OtherPointee, Fit::LostQualifier].map(|fault| fits.iter().filter(|&&fit| fit == fault).count())
    };
    match faults(first).cmp(&faults(second)) {
        Ordering::Equal => first != second && first.iter().zip(second).all(|(first, second)| first <= second),
        order => order.is_lt(),
    }
}

impl Parser<'_> {
    fn fit(&self, argument: ExprId, to: Ty) -> Option<Fit> {
        let types = &self.program.types;
        let from = self.ty(argument);
        Some(match (types.kind(from), types.kind(to)) {
            _ if from.id == to.id => Fit::Exact,
            (Kind::Scalar(Scalar::Float), Kind::Scalar(Scalar::Double)) => Fit::Promotion,
            (Kind::Scalar(_) | Kind::Enum(_), Kind::Scalar(scalar)) if self.promoted_type(argument) == Some(scalar) => {
                Fit::Promotion
            }
            // No built-in function names `long long`.
            (Kind::Scalar(own @ (Scalar::LongLong | Scalar::ULongLong)), Kind::Scalar(scalar))
                if own.as_builtin() == scalar.as_builtin() =>
            {
                Fit::Promotion
            }
            (Kind::Scalar(_) | Kind::Enum(_), Kind::Scalar(_) | Kind::Enum(_)) => Fit::Conversion,
            (Kind::Scalar(_) | Kind::Enum(_), Kind::Vector(..)) => Fit::Splat,
            (_, Kind::Pointer(_) | Kind::Handle(OpenClType::Event)) if self.is_null(argument) => Fit::Conversion,
            (_, Kind::Handle(OpenClType::Sampler)) if types.integer(from).is_some() => Fit::Conversion,
            (Kind::Pointer(_), Kind::Scalar(Scalar::Bool)) => Fit::Splat,
            (Kind::Pointer(source), Kind::Pointer(target)) if target.space.contains(source.space) => {
                let gained = (target.qualifiers - source.qualifiers).bits().count_ones();
                let gained = gained + 4 * u32::from(source.space != target.space);
                let is_same = types.are_compatible(source, target);
                match target.qualifiers.contains(source.qualifiers) {
                    true if is_same => Fit::Qualified(gained),
                    true if target.is_void() => Fit::ToVoidPointer(gained),
                    true if source.is_void() => Fit::FromVoidPointer,
                    false if is_same || target.is_void() => Fit::LostQualifier,
                    _ => Fit::OtherPointee,
                }
            }
            _ => return None,
        })
    }

    pub(super) fn fits(&self, signature: &Signature, arguments: &[ExprId]) -> Option<Fits> {
        let count = signature.parameters.len();
        (arguments.len() == count || (signature.is_variadic && arguments.len() > count)).then_some(())?;
        let fit = |(index, &argument): (usize, &ExprId)| match signature.parameters.get(index) {
            Some(&parameter) => self.fit(argument, parameter),
            None => Some(Fit::Unchecked),
        };
        arguments.iter().enumerate().map(fit).collect()
    }

    /// Of two candidates with the same parameters, the first counts.
    pub(super) fn choose_overload(&self, candidates: &[&Signature], arguments: &[ExprId]) -> Choice {
        let mut best: Vec<(usize, Fits)> = Vec::new();
        for (index, candidate) in candidates.iter().enumerate() {
            let Some(fits) = self.fits(candidate, arguments) else { continue };
            let beats_it = |(other, known): &(usize, Fits)| {
                is_better(known, &fits) || candidates[*other].parameters == candidate.parameters
            };
            if !best.iter().any(beats_it) {
                best.retain(|(_, known)| !is_better(&fits, known));
                best.push((index, fits));
            }
        }
        match best[..] {
            [] => Choice::None,
            [(only, _)] => Choice::One(only),
            _ => Choice::Ambiguous(best.into_iter().map(|(index, _)| index).collect()),
        }
    }
}
