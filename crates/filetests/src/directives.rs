//! Reads what a test file's comments ask for.

use std::path::{Path, PathBuf};

use lanewise_runtime::Range;

use crate::Outcome;

/// After this line, a `.kir` file holds the text that its passes must give.
pub const EXPECTED_TEXT: &str = "; gives:\n";

pub struct TestFile {
    pub path: PathBuf,
    /// Without the expected text.
    pub source: String,
    pub expected_text: Option<String>,
    pub passes: Vec<String>,
    /// As for `clBuildProgram`.
    pub options: String,
    pub steps: Vec<Step>,
    /// Devices that must refuse the file, by the start of their names, and a part of the message.
    pub refusals: Vec<(String, String)>,
}

pub struct Step {
    pub line: usize,
    pub action: Action,
    /// A kernel, an invokable or a variable. `*` is every kernel.
    pub name: String,
    /// Each as it is written: see [`crate::data`].
    pub arguments: Vec<String>,
}

pub enum Action {
    /// Once for each range.
    Run(Vec<Range>),
    Invoke,
    Set,
}

impl TestFile {
    pub fn read(path: &Path) -> Outcome<TestFile> {
        let text = std::fs::read_to_string(path)?;
        let (source, expected_text) = match text.split_once(EXPECTED_TEXT) {
            Some((source, expected)) => (source, Some(expected.to_owned())),
            None => (text.as_str(), None),
        };
        let mut file = TestFile {
            path: path.to_owned(),
            source: source.to_owned(),
            expected_text,
            passes: Vec::new(),
            options: String::new(),
            steps: Vec::new(),
            refusals: Vec::new(),
        };
        let mut lines = source.lines().map(comment).zip(1..).peekable();
        while let Some((comment, line)) = lines.next() {
            let Some((keyword, rest)) = comment.trim().split_once(": ") else { continue };
            let indented = std::iter::from_fn(|| lines.next_if(|(comment, _)| comment.starts_with("   ")));
            let arguments = indented.map(|(comment, _)| comment.trim().to_owned()).collect();
            file.add(keyword, rest, line, arguments).map_err(|error| format!("line {line}: {error}"))?;
        }
        if file.passes.is_empty() && file.steps.is_empty() {
            return Err("the file has neither `passes:` nor `run:`, so it tests nothing".into());
        }
        Ok(file)
    }

    fn add(&mut self, keyword: &str, rest: &str, line: usize, arguments: Vec<String>) -> Outcome {
        let step = |action, name: &str| Step { line, action, name: name.to_owned(), arguments };
        match keyword {
            "passes" => self.passes = rest.split_whitespace().map(str::to_owned).collect(),
            "options" => self.options = rest.to_owned(),
            "refused" => {
                let (device, message) = rest.split_once(' ').ok_or("expected a device and a message")?;
                self.refusals.push((device.to_owned(), message.to_owned()));
            }
            "run" => {
                let (name, ranges) = rest.split_once(" over ").ok_or("expected `NAME over SIZE`")?;
                let ranges = ranges.split(", ").map(range).collect::<Outcome<_>>()?;
                self.steps.push(step(Action::Run(ranges), name));
            }
            "invoke" => self.steps.push(step(Action::Invoke, rest)),
            "set" => self.steps.push(step(Action::Set, rest)),
            _ => {}
        }
        Ok(())
    }

    pub fn has_extension(&self, extension: &str) -> bool {
        self.path.extension().is_some_and(|own| own == extension)
    }
}

/// Empty for a line that is not a comment.
fn comment(line: &str) -> &str {
    line.strip_prefix("//").or(line.strip_prefix(';')).unwrap_or("")
}

/// `SIZE` or `SIZE by GROUP`.
fn range(text: &str) -> Outcome<Range> {
    let (size, group) = match text.split_once(" by ") {
        Some((size, group)) => (size, Some(axes(group)?)),
        None => (text, None),
    };
    Ok(Range { dimensions: size.split('x').count() as u32, size: axes(size)?, offset: [0; 3], group })
}

fn axes(text: &str) -> Outcome<[u64; 3]> {
    let mut axes = [1; 3];
    for (axis, length) in axes.iter_mut().zip(text.split('x')) {
        *axis = length.parse().map_err(|_| format!("`{text}` is no size"))?;
    }
    Ok(axes)
}
