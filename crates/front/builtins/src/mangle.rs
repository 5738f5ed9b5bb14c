//! Writes names as clang mangles them for SPIR.

use crate::{Pointer, Signature, Type};

pub fn mangle(signature: &Signature) -> String {
    let mut writer = Writer { text: format!("_Z{}{}", signature.name.len(), signature.name), seen: Vec::new() };
    writer.params(&signature.params);
    writer.text
}

#[derive(Clone, Copy, PartialEq)]
enum Candidate<'a> {
    Plain(&'a Type),
    Qualified(&'a Pointer),
    Function(&'a [Type]),
}

struct Writer<'a> {
    text: String,
    seen: Vec<Candidate<'a>>,
}

fn base36(number: usize) -> String {
    let digit = char::from(b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[number % 36]);
    if number < 36 { digit.into() } else { format!("{}{digit}", base36(number / 36)) }
}

impl<'a> Writer<'a> {
    fn params(&mut self, params: &'a [Type]) {
        if params.is_empty() {
            self.text.push('v');
        }
        params.iter().for_each(|param| self.ty(param));
    }

    /// Spells the candidate the first time, and refers back to it after that.
    fn once(&mut self, candidate: Candidate<'a>, prefix: &str, spell: impl FnOnce(&mut Self)) {
        match self.seen.iter().position(|seen| *seen == candidate) {
            Some(0) => self.text += "S_",
            Some(index) => self.text += &format!("S{}_", base36(index - 1)),
            None => {
                self.text += prefix;
                spell(self);
                self.seen.push(candidate);
            }
        }
    }

    fn ty(&mut self, ty: &'a Type) {
        let plain = Candidate::Plain(ty);
        match ty {
            Type::Void => self.text.push('v'),
            Type::Ellipsis => self.text.push('z'),
            Type::Scalar(scalar) => self.text += scalar.code(),
            Type::Vector(scalar, components) => self.once(plain, &format!("Dv{components}_{}", scalar.code()), |_| {}),
            Type::Named(name) => self.once(plain, &format!("{}{name}", name.len()), |_| {}),
            Type::Atomic(inner) => self.once(plain, "U7_Atomic", |w| w.ty(inner)),
            Type::Pointer(pointer) => self.once(plain, "P", |w| w.pointee(pointer)),
            Type::Block(params) => self.once(plain, "U13block_pointer", |w| {
                w.once(Candidate::Function(params), "Fv", |w| {
                    w.params(params);
                    w.text.push('E');
                })
            }),
        }
    }

    fn pointee(&mut self, pointer: &'a Pointer) {
        if !pointer.is_qualified() {
            return self.ty(&pointer.pointee);
        }
        let space = format!("AS{}", pointer.space);
        let mut prefix = if pointer.space == 0 { String::new() } else { format!("U{}{space}", space.len()) };
        prefix.extend(pointer.is_volatile.then_some('V'));
        prefix.extend(pointer.is_const.then_some('K'));
        self.once(Candidate::Qualified(pointer), &prefix, |w| w.ty(&pointer.pointee));
    }
}
