//! Make rules that list what an output was built from, as Make and Ninja read them.

use std::path::{Component, Path, PathBuf, is_separator};

use lanewise_base::{Diagnostic, Result};

/// Each source but the first also gets an empty rule, so that Make goes on when a header has been deleted.
pub fn depfile(output: &Path, sources: &[PathBuf]) -> Result<Vec<u8>> {
    let sources = sources.iter().map(|path| escaped(path)).collect::<Result<Vec<_>>>()?;
    let mut rules = [escaped(output)?, b": ".to_vec(), sources.join(&b' '), b"\n".to_vec()].concat();
    sources.iter().skip(1).for_each(|header| rules.extend([header, &b":\n"[..]].concat()));
    Ok(rules)
}

fn escaped(path: &Path) -> Result<Vec<u8>> {
    let mut word = Vec::new();
    let has_drive = matches!(path.components().next(), Some(Component::Prefix(_)));
    for (index, &byte) in path.as_os_str().as_encoded_bytes().iter().enumerate() {
        match byte {
            b':' if has_drive && index == 1 => word.push(byte),
            _ if is_separator(byte.into()) => word.push(b'/'),
            b' ' | b'#' | b':' => word.extend([b'\\', byte]),
            b'$' => word.extend(b"$$"),
            // Make would read these as a recipe, an assignment or a pattern, and Ninja knows no escape for them.
            ..b' ' | b';' | b'=' | b'|' | b'%' | b'\\' => {
                return Err(Diagnostic::unsupported(format!("{:?} in {path:?}, for a depfile", char::from(byte))));
            }
            _ => word.push(byte),
        }
    }
    Ok(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_escaped_and_each_header_has_an_empty_rule() {
        let sources = ["k.cl", "my headers/a#1.h", "$b.h"].map(PathBuf::from);
        let rules = String::from_utf8(depfile(Path::new("k.so"), &sources).unwrap()).unwrap();
        assert_eq!(rules, "k.so: k.cl my\\ headers/a\\#1.h $$b.h\nmy\\ headers/a\\#1.h:\n$$b.h:\n");
    }

    #[test]
    fn a_name_that_make_would_misread_is_refused() {
        assert!(depfile(Path::new("k.so"), &["a=b.h".into()]).is_err());
    }
}
