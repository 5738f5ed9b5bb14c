//! What a script exports, by slot, as the `u32`s that `Exports.java` reads. A list is its length, then its items.

use lanewise_renderscript::{DataType, KernelSignature};
use lanewise_rs_entries::Part;

use crate::compile::Compiled;

struct Words<'a> {
    script: &'a Compiled,
    words: Vec<u64>,
}

impl Words<'_> {
    fn number(&mut self, number: impl Into<u64>) {
        self.words.push(number.into());
    }

    fn list<T>(&mut self, items: &[T], mut each: impl FnMut(&mut Self, usize, &T)) {
        self.number(items.len() as u64);
        items.iter().enumerate().for_each(|(index, item)| each(self, index, item));
    }

    fn entry(&mut self, part: Part) {
        self.number(self.script.entry_of(part) as u64);
    }

    fn name(&mut self, name: &str) {
        self.list(&name.chars().collect::<Vec<_>>(), |words, _, &letter| words.number(letter));
    }

    fn field(&mut self, offset: u32, ty: &DataType) {
        self.number(offset);
        self.number(ty.bytes);
    }

    fn cells(&mut self, types: &[DataType]) {
        self.list(types, |words, _, ty| words.number(ty.bytes));
    }
}

pub fn words(script: &Compiled) -> Vec<u64> {
    let reflection = &script.reflection;
    let mut words = Words { script, words: Vec::new() };
    words.list(reflection.has_init.then_some(Part::Init).as_slice(), |words, _, &init| words.entry(init));
    words.list(&reflection.variables, |words, _, variable| words.field(variable.offset, &variable.ty));
    words.list(&reflection.invokables, |words, index, invokable| {
        words.entry(Part::Invoke(index));
        words.list(&invokable.parameters, |words, _, parameter| words.field(parameter.offset, &parameter.ty));
    });
    words.list(&reflection.kernels, |words, index, kernel| {
        words.number(kernel.slot);
        words.name(&kernel.name);
        words.entry(Part::Kernel(index));
        words.cells(&kernel.inputs);
        words.cells(kernel.output.as_slice());
        words.number(!kernel.signature.has(KernelSignature::BY_VALUE));
    });
    words.list(&reflection.reductions, |words, index, reduction| {
        words.name(&reduction.name);
        words.entry(Part::Accumulate(index));
        words.cells(&reduction.inputs);
        words.entry(Part::Finish(index));
        words.number(reduction.parts.accumulator_size);
        words.number(reduction.result.bytes);
    });
    words.words
}
