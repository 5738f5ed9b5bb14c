//! OpenCL's build options (section 5.8.6 of the 3.0 specification), and ours.

use lanewise_base::{Diagnostic, Result};
use lanewise_c::SourceOptions;
use lanewise_kernel::{Bounds, Optimization};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BuildOptions {
    pub source: SourceOptions,
    pub optimization: Optimization,
    pub bounds: Bounds,
    /// Every range will be a multiple of its groups, as it must be before OpenCL C 2.0.
    pub promises_whole_groups: bool,
    /// For [`lanewise_kernel::Kernel::text_hash`].
    pub text_hash: u64,
}

/// Permissions that we have no use for, and requests for what is always there.
const WITHOUT_EFFECT: [&str; 6] = [
    "-cl-denorms-are-zero",
    "-cl-mad-enable",
    "-cl-strict-aliasing",
    "-cl-kernel-arg-info",
    "-cl-no-subgroup-ifp",
    "-g",
];

impl BuildOptions {
    /// Reads the options string of `clBuildProgram`.
    pub fn parse(text: &str) -> Result<BuildOptions> {
        BuildOptions::parse_over(BuildOptions::default(), text)
    }

    /// What `text` does not mention stays as it is in `options`.
    pub fn parse_over(options: BuildOptions, text: &str) -> Result<BuildOptions> {
        options.with_words(&split_options(text)?)
    }

    pub fn with_words(self, words: &[String]) -> Result<BuildOptions> {
        let mut options = self;
        let mut words = words.iter().cloned();
        while let Some(word) = words.next() {
            let mut operand = |joined: &str| match joined {
                "" => words.next().ok_or_else(|| Diagnostic::invalid(format!("build option `{word}` needs a value"))),
                _ => Ok(joined.to_owned()),
            };
            if let Some(joined) = word.strip_prefix("-D") {
                options.source.defines.push(operand(joined)?);
            } else if let Some(joined) = word.strip_prefix("-I") {
                options.source.include_folders.push(operand(joined)?.into());
            } else if let Some(mode) = word.strip_prefix("-lanewise-bounds=") {
                options.bounds = mode.parse()?;
            } else if word == "-cl-uniform-work-group-size" {
                options.promises_whole_groups = true;
            } else if word == "-cl-opt-disable" {
                options.optimization = Optimization::Minimal;
            } else if !options.source.take_flag(&word) && !WITHOUT_EFFECT.contains(&word.as_str()) {
                return Err(Diagnostic::invalid(format!("unknown build option `{word}`")));
            }
        }
        Ok(options)
    }
}

/// Splits at white space outside double quotes. `\"` is a quote that stays.
pub fn split_options(text: &str) -> Result<Vec<String>> {
    let mut words = Vec::new();
    let mut word = None::<String>;
    let mut quoted = false;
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
        assert_eq!(options.source.defines, ["A=1", "B=f(x,y)", r#"S="s""#]);
        assert_eq!(options.source.include_folders, [std::path::PathBuf::from("/my headers")]);
        assert_eq!(options.optimization, Optimization::Minimal);
    }

    #[test]
    fn other_options_are_refused() {
        for text in ["-load plugin.so", "-o x", "-D", "-I \"open", "-cl-std=CL9.9", "-lanewise-bounds=maybe"] {
            assert!(BuildOptions::parse(text).is_err(), "{text}");
        }
    }
}
