//! The language's own types and functions, each made when the source first names it.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use lanewise_llvm::OpenClType;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::Entity;
use crate::library::{Instance, NUMBERS};
use crate::parse::Parser;
use crate::sources::Position;
use crate::token::Symbol;
use crate::tree::{Function, FunctionId, KernelHints, Traits};
use crate::types::{Enum, Kind, Qualifiers, Scalar, Signature, Space, Ty, TypeId};

const IMAGES: [&str; 8] = [
    "image1d",
    "image1d_array",
    "image1d_buffer",
    "image2d",
    "image2d_array",
    "image2d_array_depth",
    "image2d_depth",
    "image3d",
];

type Choices = SmallVec<[Ty; 4]>;

#[derive(Default)]
pub struct Library {
    /// The outer `None` is for a name that has not been asked about.
    types: SecondaryMap<Symbol, Option<Option<Ty>>>,
    signatures: FxHashMap<Symbol, Rc<[Signature]>>,
    functions: FxHashMap<(Symbol, TypeId), FunctionId>,
}

impl Parser<'_> {
    /// Built-in functions go on using the prelude's types, even where the source hides them.
    pub fn remember_prelude(&mut self) {
        for name in self.input.names.all() {
            if let Some(Entity::Typedef(ty)) = self.scopes.get(name) {
                self.library.types[name] = Some(Some(ty));
            }
        }
    }

    pub(super) fn built_in_type(&mut self, name: Symbol) -> Option<Ty> {
        if let Some(known) = self.library.types[name] {
            return known;
        }
        let text = self.name(name);
        let ty = match self.language.number_type(text) {
            Some((scalar, lanes)) => Some(self.program.types.number(scalar.into(), lanes)),
            None if self.language.is_opencl() => self.opencl_type(name),
            None => None,
        };
        self.library.types[name] = Some(ty);
        ty
    }

    fn opencl_type(&mut self, name: Symbol) -> Option<Ty> {
        let has_atomics = self.language.level >= 200;
        let kind = match self.name(name) {
            "size_t" | "uintptr_t" => Kind::Scalar(Scalar::ULong),
            "ptrdiff_t" | "intptr_t" => Kind::Scalar(Scalar::Long),
            "cl_mem_fence_flags" => Kind::Scalar(Scalar::UInt),
            "sampler_t" => Kind::Handle(OpenClType::Sampler),
            "event_t" => Kind::Handle(OpenClType::Event),
            "memory_order" | "memory_scope" if has_atomics => {
                Kind::Enum(self.program.types.enums.push(Enum { name, scalar: Scalar::UInt, is_defined: true }))
            }
            text if has_atomics && text.starts_with("atomic_") => Kind::Atomic(match &text["atomic_".len()..] {
                "int" | "flag" => Scalar::Int,
                "uint" => Scalar::UInt,
                "long" | "intptr_t" | "ptrdiff_t" => Scalar::Long,
                "ulong" | "uintptr_t" | "size_t" => Scalar::ULong,
                "float" => Scalar::Float,
                "double" => Scalar::Double,
                _ => return None,
            }),
            text => {
                Kind::Handle(OpenClType::of_opencl(text.strip_suffix("_t").filter(|shape| IMAGES.contains(shape))?)?)
            }
        };
        Some(self.program.types.intern(kind))
    }

    /// For suggestions: the types, and perhaps the functions and macros too.
    pub(super) fn built_in_names(&self, with_functions: bool) -> Vec<String> {
        let numbers =
            NUMBERS.iter().flat_map(|scalar| ["", "2", "3", "4", "8", "16"].map(|lanes| format!("{scalar}{lanes}")));
        let mut names: Vec<String> = numbers.filter(|name| self.language.number_type(name).is_some()).collect();
        if self.language.is_opencl() {
            names.extend(IMAGES.iter().chain(&["size", "sampler", "event"]).map(|stem| format!("{stem}_t")));
        }
        names.extend(if with_functions { self.language.table.names() } else { Vec::new() });
        names
    }

    /// Empty if the language has no function of that name.
    pub(super) fn built_in_signatures(&mut self, name: Symbol) -> Rc<[Signature]> {
        if let Some(known) = self.library.signatures.get(&name) {
            return known.clone();
        }
        let mut signatures = Vec::new();
        for instance in self.language.table.instances(self.name(name), self.language.level) {
            let own = self.table_type(&instance.fill("$"));
            for text in instance.signatures.split("; ") {
                self.add_signatures(text, Words { instance, own }, &mut signatures);
            }
        }
        let signatures: Rc<[Signature]> = signatures.into();
        self.library.signatures.insert(name, signatures.clone());
        signatures
    }

    pub(super) fn built_in_function(&mut self, name: Symbol, signature: Signature, at: Position) -> FunctionId {
        // `printf` and the names that begin with `__` are plain C functions.
        let is_mangled = !signature.is_variadic && !self.name(name).starts_with("__");
        let traits = if is_mangled { Traits::BUILT_IN | Traits::OVERLOADABLE } else { Traits::BUILT_IN };
        let ty = self.program.types.function(signature);
        let function =
            || Function { name, ty, at, traits, hints: KernelHints::default(), parameters: Vec::new(), body: None };
        *self.library.functions.entry((name, ty.id)).or_insert_with(|| self.program.functions.push(function()))
    }

    /// `None` for a type that this level lacks.
    fn table_type(&mut self, name: &str) -> Option<Ty> {
        match name {
            "void" => Some(Ty::VOID),
            _ if name.starts_with("image") => {
                Some(self.program.types.intern(Kind::Handle(OpenClType::of_opencl(name)?)))
            }
            _ => {
                let symbol = self.input.names.intern(name.as_bytes());
                self.built_in_type(symbol)
            }
        }
    }

    /// Adds each form of `RESULT(PARAMETERS)`.
    fn add_signatures(&mut self, text: &str, words: Words, signatures: &mut Vec<Signature>) {
        let (result, parameters) = text.trim_end_matches(')').split_once('(').expect("a signature has parameters");
        let Some(&result) = self.choices(result, words).first() else { return };
        let mut lists: SmallVec<[Vec<Ty>; 4]> = smallvec![Vec::with_capacity(4)];
        for parameter in parameters.split(", ").filter(|parameter| !matches!(*parameter, "" | "...")) {
            let (parameter, most) = match parameter.split_once('{') {
                Some((repeated, most)) => (repeated, most.trim_end_matches('}').parse().expect("a count is a number")),
                None => (parameter, 1),
            };
            let choices = self.choices(parameter, words);
            if let (&[only], 1) = (&choices[..], most) {
                lists.iter_mut().for_each(|list| list.push(only));
                continue;
            }
            let tails = choices.iter().flat_map(|&ty| (1..=most).map(move |count| vec![ty; count]));
            lists = tails.flat_map(|tail| lists.iter().map(move |list| [&list[..], &tail].concat())).collect();
        }
        let is_variadic = parameters.ends_with("...");
        signatures.extend(lists.into_iter().map(|parameters| Signature { result, parameters, is_variadic }));
    }

    /// The types that one parameter of the table stands for.
    fn choices(&mut self, text: &str, words: Words) -> Choices {
        let Some(pointee) = text.strip_suffix('*') else {
            return text.split('/').flat_map(|word| self.named_choices(word, words)).collect();
        };
        let (prefix, name) = pointee.rsplit_once(' ').unwrap_or(("", pointee));
        let mut qualifiers = Qualifiers::empty();
        let mut spaces = "private";
        for word in prefix.split_whitespace() {
            match word {
                "const" => qualifiers |= Qualifiers::CONST,
                "volatile" => qualifiers |= Qualifiers::VOLATILE,
                "any" => spaces = "global/local/private/generic",
                "readable" => spaces = "global/local/private/generic/constant",
                _ => spaces = word,
            }
        }
        let exists = |space: &Space| *space != Space::Generic || self.default_space() == Space::Generic;
        let spaces: SmallVec<[Space; 5]> =
            Space::NUMBERED.into_iter().filter(exists).filter(|space| spaces.contains(space.name())).collect();
        let Some(&ty) = self.named_choices(name, words).first() else { return Choices::new() };
        spaces.into_iter().map(|space| self.program.types.pointer(ty.with(qualifiers).in_space(space))).collect()
    }

    fn named_choices(&mut self, word: &str, Words { instance, own }: Words) -> Choices {
        let lane = own.and_then(|own| self.program.types.lane(own));
        match word {
            "$" => own.into_iter().collect(),
            "@" => lane.map(Ty::of).into_iter().collect(),
            "?#" => NUMBERS
                .into_iter()
                .filter_map(|element| self.table_type(&Instance { element, ..instance }.fill("$")))
                .collect(),
            _ => match lane.and_then(|lane| instance.derived(word, lane)) {
                Some(scalar) => smallvec![self.program.types.number(scalar, instance.lanes)],
                None => self.table_type(&instance.fill(word)).into_iter().collect(),
            },
        }
    }
}

/// What the marks of a signature mean.
#[derive(Clone, Copy)]
struct Words {
    instance: Instance,
    /// The type `$`, if there is one.
    own: Option<Ty>,
}
