//! The text of a script's pragmas.

use crate::{Kernel, Reduction};

/// Reads `KEY(VALUE)` or `rs KEY(VALUE)`. A reduction keeps all that follows its key.
pub fn key_and_value(pragma: &str) -> (String, String) {
    let pragma = pragma.strip_prefix("rs ").unwrap_or(pragma);
    let length = pragma.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(pragma.len());
    let (key, rest) = pragma.split_at(length);
    let value = if key == "reduce" { rest.to_owned() } else { rest.replace(['(', ')', ' ', ';'], "") };
    (key.to_owned(), value)
}

/// Reads `(NAME) accumulator(F) ...`. The size and the signature are left for the caller.
pub fn reduction(pragma: &str) -> Option<Reduction> {
    let clauses = pragma.trim().strip_suffix(')')?.split(')').map(|clause| clause.split_once('('));
    let clauses: Vec<(&str, &str)> = clauses.collect::<Option<_>>()?;
    let keys = ["", "accumulator", "initializer", "combiner", "outconverter"];
    let named = |key: &str| Some(clauses.iter().find(|clause| clause.0.trim() == key)?.1.trim().to_owned());
    let functions = keys.map(named);
    (functions.iter().flatten().count() == clauses.len()).then_some(())?;
    let [name, accumulator, initializer, combiner, out_converter] = functions;
    let accumulator = Kernel { name: accumulator?, signature: Default::default() };
    Some(Reduction { name: name?, accumulator_size: 0, accumulator, initializer, combiner, out_converter })
}
