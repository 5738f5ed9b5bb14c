//! Shows a diagnostic, with the line of the input that it points at.

use std::cell::RefCell;
use std::io::Write;
use std::path::Path;

use annotate_snippets::renderer::{DEFAULT_ERROR_STYLE as ERROR, DEFAULT_HELP_STYLE as HELP};
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use lanewise_base::{Diagnostic, Position, Result};
use lanewise_input::Input;

/// How much of a long line is shown on each side of the mark.
const CONTEXT_BYTES: usize = 100;

thread_local! {
    /// Standard input cannot be read a second time.
    static STANDARD_INPUT: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Reads a file, or `-`, such that later errors can quote it and no output replaces it.
pub fn read_input(path: &Path) -> Result<Input> {
    let input = Input::read(path)?;
    crate::output::spare(path);
    if path == Path::new("-") {
        STANDARD_INPUT.set(input.bytes.clone());
    }
    Ok(input)
}

/// In colour on a terminal, unless `NO_COLOR` is set.
pub fn show(error: &Diagnostic) {
    if let Some(report) = error.report() {
        let coloured = report.replace(": error: ", &format!(": {ERROR}error:{ERROR:#} "));
        _ = write!(anstream::stderr(), "{}", coloured.replace("\nhelp: ", &format!("\n{HELP}help:{HELP:#} ")));
        return;
    }
    let text = format!("{:.2000}", error.to_string());
    let (first, rest) = text.split_once('\n').unwrap_or((&text, ""));
    let first = first.replacen("error:", &format!("{ERROR}error:{ERROR:#}"), 1);
    let rest = rest.replacen("help:", &format!("{HELP}help:{HELP:#}"), 1);
    let parts = [first, marked_line(error).unwrap_or_default(), rest];
    // With standard error closed there is nobody to tell.
    parts.iter().filter(|part| !part.is_empty()).for_each(|part| _ = writeln!(anstream::stderr(), "{part}"));
}

/// Passes on the warnings about a file that was accepted.
pub fn warn(log: &str) {
    _ = std::io::stderr().write_all(log.as_bytes());
}

fn marked_line(error: &Diagnostic) -> Option<String> {
    let Position::Text { line, column } = error.place().position else { return None };
    let bytes = match error.place().file.as_deref()? {
        "<stdin>" => STANDARD_INPUT.take(),
        path => Path::new(path).is_file().then(|| std::fs::read(path).ok())??,
    };
    let source = String::from_utf8_lossy(&lanewise_base::decode_text(&bytes)).into_owned();
    let text = source.lines().nth((line as usize).checked_sub(1)?)?;
    let mark = text.floor_char_boundary((column as usize).saturating_sub(1));
    let start = text.floor_char_boundary(mark.saturating_sub(CONTEXT_BYTES));
    let text = &text[start..text.floor_char_boundary(mark + CONTEXT_BYTES)];
    let span = mark - start..text.ceil_char_boundary(mark - start + 1);
    let snippet = Snippet::source(text).line_start(line as usize).annotation(AnnotationKind::Primary.span(span));
    Some(Renderer::styled().render(&[Group::with_level(Level::ERROR).element(snippet)]))
}
