//! Keeps the input's names from meaning anything to an assembler, or from meaning two things to a linker.

use std::borrow::Cow;

use lanewise_base::{Diagnostic, Result};
use rustc_hash::FxHashSet;

use super::Program;

/// Sections, directives and the assembler's own symbols start with a dot, and quotes do not hide that. Only local
/// variables may have such a name, so it can change.
fn without_leading_dot(name: &str) -> Cow<'_, str> {
    if name.starts_with('.') { format!("local{name}").into() } else { name.into() }
}

/// A name as the assembler must see it to take it for a symbol.
pub(super) fn symbol(name: &str) -> String {
    let name = without_leading_dot(name);
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.$".contains(c);
    if name.chars().all(is_plain) && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        return name.into_owned();
    }
    format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

impl Program {
    pub(crate) fn check_names(&self) -> Result<()> {
        let functions = self.functions.iter().map(|function| function.name.as_str());
        let variables = self.variables.iter().map(|variable| variable.name.as_str());
        let locals: FxHashSet<&str> = self.variables.iter().filter(|x| !x.exported).map(|x| x.name.as_str()).collect();
        let in_code = self.functions.iter().flat_map(|function| &function.symbols);
        let in_data = self.variables.iter().flat_map(|variable| &variable.pointers).map(|(_, target, _)| target);
        let all = functions.clone().chain(variables.clone()).chain(in_code.chain(in_data).map(String::as_str));
        let is_unspellable = |name: &&str| name.starts_with('.') || name.contains(['"', '\\', '\n']);
        if let Some(name) = all.filter(|name| !locals.contains(name)).find(is_unspellable) {
            let rule = "a visible name cannot start with a dot, or hold a quote, a backslash or a line break";
            return Err(Diagnostic::unsupported(format!("the symbol {:.100}", format!("{name:?}"))).help(rule));
        }
        let descriptors = self.hsa_kernels().map(|kernel| format!("{}.kd", kernel.name).into());
        let mut defined = FxHashSet::default();
        let mut names = functions.chain(variables).map(without_leading_dot).chain(descriptors);
        match names.find(|name| !defined.insert(name.clone())) {
            Some(name) => Err(Diagnostic::invalid(format!("the code object would define `{name:.100}` twice"))),
            None => Ok(()),
        }
    }
}
