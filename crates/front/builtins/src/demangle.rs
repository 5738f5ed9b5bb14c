//! Reads the part of the Itanium C++ ABI's mangling that overloaded C functions use.

use crate::{Pointer, Scalar, Signature, Type};

/// No built-in comes near this; it bounds the recursion and the copies that substitutions make.
const MAX_PARAMETER_BYTES: usize = 256;

/// The function's name without its parameters. A symbol that is not mangled is its own name.
pub fn base_name(symbol: &str) -> &str {
    reader(symbol).and_then(|mut reader| reader.name()).unwrap_or(symbol)
}

/// `None` if the symbol is not mangled, or needs more of C++ than overloading.
pub fn demangle(symbol: &str) -> Option<Signature> {
    let mut reader = reader(symbol)?;
    let name = reader.name()?.to_owned();
    // LLVM tells clashing symbols apart with a suffix such as `.1`.
    reader.rest = reader.rest.split('.').next()?;
    if reader.rest.len() > MAX_PARAMETER_BYTES {
        return None;
    }
    let params = reader.params()?;
    reader.rest.is_empty().then_some(Signature { name, params })
}

fn reader(symbol: &str) -> Option<Reader<'_>> {
    let rest = symbol.strip_prefix("_Z")?;
    Some(Reader { rest: rest.strip_prefix('L').unwrap_or(rest), seen: Vec::new(), in_block: false })
}

struct Reader<'a> {
    rest: &'a str,
    /// What `S_`, `S0_` ... stand for: types with their qualifiers.
    seen: Vec<Pointer>,
    in_block: bool,
}

fn plain(pointee: Type) -> Pointer {
    Pointer { pointee, space: 0, is_const: false, is_volatile: false }
}

impl<'a> Reader<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn number(&mut self) -> Option<usize> {
        let (digits, rest) = self.rest.split_at(self.rest.bytes().take_while(u8::is_ascii_digit).count());
        self.rest = rest;
        digits.parse().ok()
    }

    fn name(&mut self) -> Option<&'a str> {
        let length = self.number()?;
        let (name, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(name)
    }

    fn params(&mut self) -> Option<Vec<Type>> {
        let mut params = Vec::new();
        while !self.rest.is_empty() && !self.rest.starts_with('E') {
            params.push(self.qualified()?.pointee);
        }
        params.retain(|param| *param != Type::Void);
        Some(params)
    }

    /// SPIR 1.2 put `K` and `V` before the address space, and clang puts them after it.
    fn qualified(&mut self) -> Option<Pointer> {
        let start = self.rest.len();
        let mut qualifiers = plain(Type::Void);
        loop {
            if self.eat("K") {
                qualifiers.is_const = true;
            } else if self.eat("V") {
                qualifiers.is_volatile = true;
            } else if let Some(space) = self.address_space() {
                qualifiers.space = space;
            } else if !self.eat("r") {
                break;
            }
        }
        if self.rest.len() == start {
            return self.unqualified();
        }
        qualifiers.pointee = self.unqualified()?.pointee;
        self.seen.push(qualifiers.clone());
        Some(qualifiers)
    }

    fn address_space(&mut self) -> Option<u32> {
        let mut ahead = Reader { rest: self.rest.strip_prefix('U')?, seen: Vec::new(), in_block: false };
        let space = match ahead.name()? {
            "CLprivate" => 0,
            "CLglobal" => 1,
            "CLconstant" => 2,
            "CLlocal" => 3,
            "CLgeneric" => 4,
            other => other.strip_prefix("AS")?.parse().ok()?,
        };
        self.rest = ahead.rest;
        Some(space)
    }

    fn scalar(&mut self) -> Option<Scalar> {
        // `signed char`, the `long long`s of 32-bit RenderScript, and `_Float16`.
        let others = [(Scalar::Char, "a"), (Scalar::Long, "x"), (Scalar::ULong, "y"), (Scalar::Half, "DF16_")];
        let mut codes = Scalar::TABLE.iter().map(|row| (row.0, row.2)).chain(others);
        codes.find(|(_, code)| self.eat(code)).map(|(scalar, _)| scalar)
    }

    fn substitution(&mut self) -> Option<Pointer> {
        let (digits, rest) = self.rest.split_once('_')?;
        self.rest = rest;
        let index = if digits.is_empty() { 0 } else { usize::from_str_radix(digits, 36).ok()?.checked_add(1)? };
        self.seen.get(index).cloned()
    }

    fn unqualified(&mut self) -> Option<Pointer> {
        if let Some(scalar) = self.scalar() {
            return Some(plain(Type::Scalar(scalar)));
        }
        let ty = if self.eat("v") {
            return Some(plain(Type::Void));
        } else if self.eat("z") {
            return Some(plain(Type::Ellipsis));
        } else if self.eat("S") {
            return self.substitution();
        } else if self.eat("Dv") {
            let components = u32::try_from(self.number()?).ok()?;
            self.eat("_").then_some(())?;
            Type::Vector(self.scalar()?, components)
        } else if self.eat("P") || self.eat("R") {
            Type::Pointer(Box::new(self.qualified()?))
        } else if self.eat("U7_Atomic") {
            Type::Atomic(Box::new(self.qualified()?.pointee))
        } else if !self.in_block && self.eat("U13block_pointerFv") {
            self.in_block = true;
            let params = self.params()?;
            self.in_block = false;
            // A block inside a block would let substitutions double a type again and again.
            let holds_block = |mut ty: &Type| loop {
                match ty {
                    Type::Pointer(pointer) => ty = &pointer.pointee,
                    Type::Atomic(inner) => ty = inner,
                    other => break matches!(other, Type::Block(_)),
                }
            };
            (self.eat("E") && !params.iter().any(holds_block)).then_some(())?;
            self.seen.push(plain(Type::Void)); // the function type
            Type::Block(params)
        } else {
            Type::Named(self.name()?.to_owned())
        };
        self.seen.push(plain(ty));
        self.seen.last().cloned()
    }
}
