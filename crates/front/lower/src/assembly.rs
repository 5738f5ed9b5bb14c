//! Inline assembly without instructions, which programs use to hide a value from the optimiser or to order accesses.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{Flags, Op, Ordering, Scope, Values};
use lanewise_llvm::{InlineAsm, Instruction};

use crate::Numbering;
use crate::function::Lowering;

impl Lowering<'_, '_> {
    fn is_blank(&self, assembly: &InlineAsm) -> bool {
        // Elsewhere a semicolon may part two instructions.
        let has_comments = matches!(self.unit.numbering, Numbering::Amd | Numbering::OldAmd);
        let text = String::from_utf8_lossy(assembly.text.as_bytes());
        text.lines().map(str::trim).all(|line| line.is_empty() || has_comments && line.starts_with(';'))
    }

    /// Each output is the input that is tied to it.
    pub fn inline_assembly(&mut self, assembly: &InlineAsm, instruction: &Instruction) -> Result<Values> {
        let refusal = || {
            let help = "only assembly without instructions is taken, with each output tied to an input";
            Diagnostic::unsupported("inline assembly").help(help)
        };
        let constraints = || assembly.constraints.as_str().split(',').filter(|constraint| !constraint.is_empty());
        if !self.is_blank(assembly) || constraints().any(|constraint| constraint.contains('*')) {
            return Err(refusal());
        }
        let inputs = || constraints().filter(|x| !x.starts_with(['=', '~', '!'])).zip(instruction.arguments());
        let mut results = Values::new();
        for output in 0..constraints().filter(|constraint| constraint.starts_with('=')).count() {
            let (_, &input) = inputs().find(|(tie, _)| tie.parse() == Ok(output)).ok_or_else(refusal)?;
            results.extend(self.get(input)?);
        }
        if !results.iter().map(|&value| self.b.ty(value)).eq(self.unit.types(instruction.ty)?) {
            return Err(refusal());
        }
        if constraints().any(|constraint| constraint == "~{memory}") {
            self.b.inst(Op::Fence(Ordering::SeqCst, Scope::Item), Flags::NONE, &[], &[]);
        }
        Ok(results)
    }
}
