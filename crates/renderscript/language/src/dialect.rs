//! Turns a preprocessed script into C that today's clang accepts. Lines and columns stay as they are.

use std::collections::{HashMap, HashSet};

use crate::{Reduction, Scalar};

/// What only the text of a script says.
#[derive(Clone, Debug, Default)]
pub struct Dialect {
    pub text: Vec<u8>,
    /// Every identifier, with the place where it first stands outside all brackets, if it does.
    pub names: HashMap<String, usize>,
    /// Each key with what follows it.
    pub pragmas: Vec<(String, String)>,
    /// By slot: `root`, whether there is one or not, then the other functions that have the attribute `kernel`.
    pub kernels: Vec<String>,
    pub root_has_attribute: bool,
}

#[derive(Clone, Copy)]
struct Token<'a> {
    text: &'a [u8],
    start: usize,
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

impl Token<'_> {
    fn is(&self, text: &str) -> bool {
        self.text == text.as_bytes()
    }

    fn name(&self) -> Option<&str> {
        str::from_utf8(self.text).ok().filter(|_| is_word(self.text[0]) && !self.text[0].is_ascii_digit())
    }
}

/// Words, literals and single marks; and the lines that begin with `#`.
fn scan(text: &[u8]) -> (Vec<Token<'_>>, Vec<&[u8]>) {
    let mut tokens = Vec::new();
    let mut directives = Vec::new();
    let mut start = 0;
    while let Some(&first) = text.get(start) {
        let rest = &text[start + 1..];
        let mut is_escaped = false;
        let length = 1 + match first {
            b'#' => rest.iter().take_while(|&&byte| byte != b'\n').count(),
            b'"' | b'\'' => {
                let ends = |&byte: &u8| {
                    let was_escaped = std::mem::take(&mut is_escaped);
                    is_escaped = byte == b'\\' && !was_escaped;
                    byte == b'\n' || (byte == first && !was_escaped)
                };
                rest.iter().position(ends).map_or(rest.len(), |end| end + 1)
            }
            _ if is_word(first) => rest.iter().take_while(|&&byte| is_word(byte)).count(),
            _ => 0,
        };
        match first {
            b'#' => directives.push(&text[start + 1..start + length]),
            _ if first.is_ascii_whitespace() => {}
            _ => tokens.push(Token { text: &text[start..start + length], start }),
        }
        start += length;
    }
    (tokens, directives)
}

/// The key and the value of `pragma KEY(VALUE)` or `pragma rs KEY(VALUE)`. A reduction keeps all that follows its key.
fn pragma(line: &[u8]) -> Option<(String, String)> {
    let line = String::from_utf8_lossy(line);
    let line = line.trim().strip_prefix("pragma")?.trim();
    let line = line.strip_prefix("rs ").unwrap_or(line).trim();
    let (key, rest) = line.split_at(line.bytes().take_while(|&byte| is_word(byte)).count());
    let value = if key == "reduce" { rest.to_owned() } else { rest.replace(['(', ')', ' ', '\t', ';'], "") };
    Some((key.to_owned(), value))
}

/// A function with the attribute `kernel`.
struct Marked {
    name: String,
    returns_void: bool,
}

/// Finds the kernels, and gives the places of the word `kernel` in their attributes.
fn marked_functions(tokens: &[Token]) -> (Vec<Marked>, Vec<usize>) {
    let mut marked = Vec::new();
    let mut words = Vec::new();
    let mut depth = 0usize;
    let mut name = None;
    let mut is_void = false;
    let mut is_kernel = false;
    let mut in_attribute = false;
    for (index, token) in tokens.iter().enumerate() {
        match token.text {
            b"(" | b"{" => depth += 1,
            b")" | b"}" => depth = depth.saturating_sub(1),
            b"kernel" | b"__kernel__" if in_attribute && depth == 2 => {
                is_kernel = true;
                words.push(index);
            }
            _ if depth == 0 => {
                in_attribute = token.text.starts_with(b"__attribute");
                is_void |= token.is("void") && name.is_none();
                let is_called = tokens.get(index + 1).is_some_and(|next| next.is("("));
                name = name.or(token.name().filter(|_| is_called && !in_attribute));
            }
            _ => {}
        }
        if (token.is(";") && depth == 0) || (token.is("{") && depth == 1) {
            marked.extend(name.filter(|_| is_kernel).map(|name| Marked { name: name.into(), returns_void: is_void }));
            name = None;
            is_void = false;
            is_kernel = false;
            in_attribute = false;
        }
    }
    (marked, words)
}

fn names(tokens: &[Token]) -> HashMap<String, usize> {
    let mut names = HashMap::new();
    let mut depth = 0i64;
    for token in tokens {
        depth += i64::from(token.is("(") || token.is("{")) - i64::from(token.is(")") || token.is("}"));
        if let Some(name) = token.name() {
            let place = names.entry(name).or_insert(usize::MAX);
            *place = if depth == 0 { token.start.min(*place) } else { *place };
        }
    }
    names.into_iter().map(|(name, place)| (name.to_owned(), place)).collect()
}

/// The variables of which the script assigns to a member or a component.
fn partly_assigned<'a>(tokens: &[Token<'a>]) -> HashSet<&'a [u8]> {
    let assigns = |window: &&[Token]| {
        let marks = [window[3].text, window[4].text].concat();
        let is_update = matches!(marks[..], [b'+' | b'-' | b'*' | b'/' | b'&' | b'|' | b'^', b'=']);
        window[1].is(".") && (is_update || marks == b"++" || marks == b"--" || (marks[0] == b'=' && marks != b"=="))
    };
    tokens.windows(5).filter(assigns).map(|window| window[0].text).collect()
}

impl Dialect {
    pub fn read(text: &[u8]) -> Dialect {
        let (tokens, directives) = scan(text);
        let (marked, attribute_words) = marked_functions(&tokens);
        let mut kernels = vec!["root".to_owned()];
        for function in &marked {
            kernels.extend((!kernels.contains(&function.name)).then(|| function.name.clone()));
        }
        let mut changes: Vec<(usize, String)> = attribute_words.iter().map(|&index| (index, String::new())).collect();
        let assigned = partly_assigned(&tokens);
        for (index, window) in tokens.windows(3).enumerate() {
            let is_vector = |token: &Token| token.name().and_then(Scalar::with_components).is_some_and(|ty| ty.1 > 1);
            // The SDK's compiler let a script write to a component of a `const` vector.
            if let Some(position) = window[..2].iter().position(|token| token.is("const"))
                && is_vector(&window[1 - position])
                && assigned.contains(window[2].text)
            {
                changes.push((index + position, String::new()));
            }
            if (window[0].is("rsForEach") || window[0].is("rsForEachWithOptions"))
                && let Some(function) = marked.iter().find(|function| window[2].is(&function.name))
            {
                let slot = kernels.iter().position(|name| *name == function.name).unwrap_or_default();
                changes.push((index + 2, format!("{slot},{}", u8::from(!function.returns_void))));
            }
        }
        changes.sort();
        changes.dedup_by_key(|change| change.0);
        let mut changed = Vec::with_capacity(text.len());
        let mut done = 0;
        for (index, new) in changes {
            let Token { text: old, start } = tokens[index];
            changed.extend([&text[done..start], format!("{new:0$}", old.len()).as_bytes()].concat());
            done = start + old.len();
        }
        changed.extend(&text[done..]);
        Dialect {
            text: changed,
            names: names(&tokens),
            pragmas: directives.into_iter().filter_map(pragma).collect(),
            root_has_attribute: marked.iter().any(|function| function.name == "root"),
            kernels,
        }
    }
}

/// Reads `(NAME) accumulator(F) ...`. The size and the signature are left for the caller.
pub(crate) fn reduction(pragma: &str) -> Option<Reduction> {
    let clauses = pragma.trim().strip_suffix(')')?.split(')').map(|clause| clause.split_once('('));
    let clauses: Vec<(&str, &str)> = clauses.collect::<Option<_>>()?;
    let keys = ["", "accumulator", "initializer", "combiner", "outconverter"];
    let named = |key: &str| Some(clauses.iter().find(|clause| clause.0.trim() == key)?.1.trim().to_owned());
    let functions = keys.map(named);
    (functions.iter().flatten().count() == clauses.len()).then_some(())?;
    let [name, accumulator, initializer, combiner, out_converter] = functions;
    let accumulator = crate::Kernel { name: accumulator?, signature: Default::default() };
    Some(Reduction { name: name?, accumulator_size: 0, accumulator, initializer, combiner, out_converter })
}

#[cfg(test)]
mod tests {
    use super::Dialect;

    #[test]
    fn only_attributes_launches_and_written_constants_change() {
        let before = "float kernel[3]; int __attribute__((kernel)) twice(int a) { return \"__attribute__((kernel))\"; }\n\
                      void count(int a) __attribute__((unused, kernel));\n\
                      void f(const float3 t, const float3 u) { t.r += u.r == 1; rsForEach(count, a); rsForEach(s, a); }";
        let after = "float kernel[3]; int __attribute__((      )) twice(int a) { return \"__attribute__((kernel))\"; }\n\
                     void count(int a) __attribute__((unused,       ));\n\
                     void f(      float3 t, const float3 u) { t.r += u.r == 1; rsForEach(2,0  , a); rsForEach(s, a); }";
        let dialect = Dialect::read(before.as_bytes());
        assert_eq!(String::from_utf8_lossy(&dialect.text), after);
        assert_eq!(dialect.kernels, ["root", "twice", "count"]);
    }
}
