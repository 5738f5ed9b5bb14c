//! A back end as its users see it, whatever its instructions are.

use lanewise_base::Result;
use lanewise_kir::Function;

use crate::{BackEnd, Callees, Code, compile_function, compile_kernel};

pub trait Generator: Sync {
    fn legalize(&self, func: &mut Function);

    /// [`compile_kernel`]
    fn kernel(&self, entry: Function, callees: &Callees) -> Result<Code>;

    /// [`compile_function`]
    fn function(&self, func: Function) -> Result<Code>;

    fn assembly(&self, code: &Code) -> String;
}

impl<B: BackEnd + Sync> Generator for B {
    fn legalize(&self, func: &mut Function) {
        BackEnd::legalize(self, func);
    }

    fn kernel(&self, entry: Function, callees: &Callees) -> Result<Code> {
        compile_kernel(self, entry, callees)
    }

    fn function(&self, func: Function) -> Result<Code> {
        compile_function(self, func)
    }

    fn assembly(&self, code: &Code) -> String {
        BackEnd::assembly(self, code)
    }
}
