//! OpenCL's build options (section 5.6.4 of the 1.2 specification), and ours.

use std::path::PathBuf;
use std::str::FromStr;

use lanewise_base::{Diagnostic, Result};

/// What compiled code does on an access outside its buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Bounds {
    /// Nothing is checked.
    #[default]
    Off,
    /// Reads give zero and writes vanish.
    Zero,
    /// The launch fails and names the access.
    Report,
}

impl FromStr for Bounds {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Bounds> {
        match text {
            "off" => Ok(Bounds::Off),
            "zero" => Ok(Bounds::Zero),
            "report" => Ok(Bounds::Report),
            _ => Err(Diagnostic::invalid(format!("`{text}` is no bounds mode")).help("use off, zero or report")),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BuildOptions {
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub include_folders: Vec<PathBuf>,
    /// Options that clang takes as they are.
    pub clang_flags: Vec<String>,
    pub optimize: bool,
    pub bounds: Bounds,
    /// The target that clang lays types out for.
    pub triple: String,
}

impl Default for BuildOptions {
    fn default() -> Self {
        BuildOptions {
            defines: Vec::new(),
            include_folders: Vec::new(),
            clang_flags: Vec::new(),
            optimize: true,
            bounds: Bounds::Off,
            triple: "spir64-unknown-unknown".into(),
        }
    }
}

const FOR_CLANG: [&str; 14] = [
    "-w",
    "-Werror",
    "-cl-std=CL1.0",
    "-cl-std=CL1.1",
    "-cl-std=CL1.2",
    "-cl-std=CL2.0",
    "-cl-std=CL3.0",
    "-cl-single-precision-constant",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
];

/// Permissions that we have no use for, and requests for what is always there.
const WITHOUT_EFFECT: [&str; 5] =
    ["-cl-denorms-are-zero", "-cl-strict-aliasing", "-cl-kernel-arg-info", "-cl-uniform-work-group-size", "-g"];

impl BuildOptions {
    /// Reads the options string of `clBuildProgram`.
    pub fn parse(text: &str) -> Result<BuildOptions> {
        BuildOptions::parse_over(BuildOptions::default(), text)
    }

    /// What `text` does not mention stays as it is in `options`.
    pub fn parse_over(mut options: BuildOptions, text: &str) -> Result<BuildOptions> {
        let mut words = split_words(text)?.into_iter();
        while let Some(word) = words.next() {
            let mut operand = |joined: &str| match joined {
                "" => words.next().ok_or_else(|| Diagnostic::invalid(format!("build option `{word}` needs a value"))),
                _ => Ok(joined.to_owned()),
            };
            if let Some(joined) = word.strip_prefix("-D") {
                options.defines.push(operand(joined)?);
            } else if let Some(joined) = word.strip_prefix("-I") {
                options.include_folders.push(operand(joined)?.into());
            } else if let Some(mode) = word.strip_prefix("-lanewise-bounds=") {
                options.bounds = mode.parse()?;
            } else if word == "-cl-opt-disable" {
                options.optimize = false;
            } else if FOR_CLANG.contains(&word.as_str()) {
                options.clang_flags.push(word);
            } else if !WITHOUT_EFFECT.contains(&word.as_str()) {
                return Err(Diagnostic::invalid(format!("unknown build option `{word}`")));
            }
        }
        Ok(options)
    }
}

/// Splits at white space outside double quotes. `\"` is a quote that stays.
fn split_words(text: &str) -> Result<Vec<String>> {
    let (mut words, mut word, mut quoted) = (Vec::new(), None::<String>, false);
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\\' if chars.peek() == Some(&'"') => word.get_or_insert_default().extend(chars.next()),
            '"' => quoted = !quoted,
            _ if c.is_whitespace() && !quoted => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    if quoted {
        return Err(Diagnostic::invalid("a quote in the build options is not closed"));
    }
    words.extend(word);
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_may_be_joined_separate_or_quoted() {
        let options = BuildOptions::parse(r#"-DA=1 -D B=f(x,y) -I "/my headers" -DS=\"s\" -cl-opt-disable"#).unwrap();
        assert_eq!(options.defines, ["A=1", "B=f(x,y)", r#"S="s""#]);
        assert_eq!(options.include_folders, [PathBuf::from("/my headers")]);
        assert!(!options.optimize);
    }

    #[test]
    fn other_clang_options_are_refused() {
        for text in ["-load plugin.so", "-o x", "-D", "-I \"open", "-cl-std=CL9.9", "-lanewise-bounds=maybe"] {
            assert!(BuildOptions::parse(text).is_err(), "{text}");
        }
    }
}
