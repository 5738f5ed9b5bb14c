//! Finding, reading and leaving files.

use std::io::Read;
use std::path::{Path, PathBuf};

use lanewise_base::{Diagnostic, decode_text};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Preprocessor;
use crate::lex::Lexer;
use crate::messages::Outcome;
use crate::sources::Position;
use crate::token::{Token, TokenKind};
use crate::{Source, limits};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Search {
    FromStart,
    /// From the start, for a header that is read only if it never was, as `#import` does.
    Unread,
    /// After the folder in which the present file was found, as `#include_next` does.
    Onward,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Origin {
    /// One of the headers that came with the source, by its index.
    Given(usize),
    Disk(PathBuf),
    /// A header of the language's SDK, whose contents are built in.
    BuiltIn,
}

pub struct Found {
    origin: Origin,
    /// How many of the user's folders an onward search skips.
    folders_passed: usize,
}

pub struct OpenFile {
    pub lexer: Lexer,
    /// How many conditions were open when it was entered.
    pub outer_conditions: usize,
    found: Found,
    index: usize,
}

pub struct Headers<'a> {
    given: &'a [(String, Vec<u8>)],
    /// Each file's index among the sources. Files on disk go by their real paths.
    loaded: FxHashMap<Origin, usize>,
    /// The files with `#pragma once`.
    read_once: FxHashSet<usize>,
    pub paths_read: Vec<PathBuf>,
    entered: u32,
    bytes_entered: usize,
}

pub struct HeaderName {
    name: String,
    is_quoted: bool,
}

impl<'a> Headers<'a> {
    pub fn new(given: &'a [(String, Vec<u8>)]) -> Headers<'a> {
        let loaded = FxHashMap::default();
        Headers { given, loaded, read_once: FxHashSet::default(), paths_read: Vec::new(), entered: 0, bytes_entered: 0 }
    }

    /// The first of two with one name counts.
    fn given_as(&self, path: &Path) -> Option<usize> {
        let wanted = normal(path);
        self.given.iter().position(|(name, _)| normal(Path::new(name)) == wanted)
    }
}

/// Without `.`, and without `..` where a folder precedes it.
fn normal(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for part in path.iter().filter(|&part| part != ".") {
        if part != ".." || result.file_name().is_none() {
            result.push(part);
        } else {
            result.pop();
        }
    }
    result
}

fn too_long() -> Diagnostic {
    Diagnostic::limit(format!("the source and its headers have over {} MiB", limits::SOURCE_BYTES >> 20))
}

fn read_file(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(limits::SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Preprocessor<'_> {
    pub(super) fn lexer(&self, index: usize) -> Lexer {
        let file = self.sources.file(index);
        Lexer::new(file.text.clone(), file.start)
    }

    pub(super) fn open_source(&mut self, source: &Source) {
        let fits = source.text.len() <= limits::SOURCE_BYTES;
        let text = decode_text(if fits { source.text } else { b"" });
        let index = self.sources.add(&source.path.display().to_string(), &text, self.language.dialect, None);
        if !fits {
            self.messages.report(Position::default(), too_long());
        }
        self.end.offset = self.sources.file(index).text.trim_ascii_end().len() as u32;
        self.enter(index, Found { origin: Origin::Disk(source.path.to_owned()), folders_passed: 0 });
    }

    fn enter(&mut self, index: usize, found: Found) {
        self.files.push(OpenFile { lexer: self.lexer(index), outer_conditions: self.conditions.len(), found, index });
    }

    pub(super) fn close_file(&mut self) {
        let Some(file) = self.files.pop() else { return };
        if let Some(at) = file.lexer.open_comment {
            self.messages.error(at, "this comment is not closed");
            self.messages.stop();
        }
        for condition in self.conditions.split_off(file.outer_conditions) {
            self.messages.error(condition.at, "this condition has no `#endif`");
        }
    }

    pub(super) fn mark_read_once(&mut self) {
        self.headers.read_once.extend(self.files.last().map(|file| file.index));
    }

    /// Reads `"NAME"`, `<NAME>`, or macros that give one of those.
    pub(super) fn header_name(&mut self, tokens: &[Token], at: Position) -> Outcome<HeaderName> {
        let is_plain = tokens.first().is_some_and(|first| first.kind != TokenKind::Identifier);
        let tokens = if is_plain { tokens.to_vec() } else { self.expanded(tokens) };
        let closing = tokens.iter().position(|token| token.kind == TokenKind::Greater);
        match (tokens.first().map(|first| first.kind), closing) {
            (Some(TokenKind::String), _) => {
                Ok(HeaderName { name: self.text_of(&tokens[..1]).trim_matches('"').into(), is_quoted: true })
            }
            (Some(TokenKind::Less), Some(end)) => {
                Ok(HeaderName { name: self.text_of(&tokens[1..end]), is_quoted: false })
            }
            _ => Err(self.messages.error(at, "expected the name of a header, as \"NAME\" or <NAME>")),
        }
    }

    pub(super) fn find_header(&self, header: &HeaderName, search: Search) -> Option<Found> {
        let name = Path::new(&header.name);
        let present = &self.files.last()?.found;
        let on_disk = |folder: &Path| Some(folder.join(name)).filter(|path| path.is_file()).map(Origin::Disk);
        let beside = || match &present.origin {
            _ if !header.is_quoted || search == Search::Onward => None,
            Origin::Given(index) => {
                let folder = Path::new(&self.headers.given[*index].0).parent()?;
                self.headers.given_as(&folder.join(name)).map(Origin::Given)
            }
            Origin::Disk(path) => on_disk(path.parent()?),
            Origin::BuiltIn => None,
        };
        let given = || self.headers.given_as(name).filter(|_| search != Search::Onward).map(Origin::Given);
        // A header that came with the source hides a file that lies in the current folder by chance.
        let first = if self.files.len() == 1 { given().or_else(beside) } else { beside().or_else(given) };
        if let Some(origin) = first.or_else(|| on_disk(Path::new("")).filter(|_| name.is_absolute())) {
            return Some(Found { origin, folders_passed: 0 });
        }
        let skipped = if search == Search::Onward { present.folders_passed } else { 0 };
        let mut folders = self.options.include_folders.iter().zip(1..).skip(skipped);
        let is_built_in = self.language.built_in_headers.split_whitespace().any(|known| known == header.name);
        (folders.find_map(|(folder, folders_passed)| Some(Found { origin: on_disk(folder)?, folders_passed })))
            .or(is_built_in.then_some(Found { origin: Origin::BuiltIn, folders_passed: 0 }))
    }

    pub(super) fn include(&mut self, at: Position, search: Search) -> Outcome<()> {
        let bracketed = self.files.last_mut().and_then(|file| file.lexer.bracketed_name());
        let line = self.rest_of_line();
        let header = match bracketed {
            Some(text) => {
                HeaderName { name: String::from_utf8_lossy(&text[1..text.len() - 1]).into(), is_quoted: false }
            }
            None => self.header_name(&line, at)?,
        };
        // Without its header, all that follows would be wrong.
        self.enter_header(&header, search, at).map_err(|error| {
            let failed = self.messages.report(at, error);
            self.messages.stop();
            failed
        })
    }

    fn enter_header(&mut self, header: &HeaderName, search: Search, at: Position) -> Result<(), Diagnostic> {
        let missing = || Diagnostic::invalid(format!("the header `{}` is not found", header.name));
        let found = self.find_header(header, search).ok_or_else(|| missing().help("give its folder with `-I`"))?;
        let known = self.headers.loaded.len();
        let Some(index) = self.load(&found.origin, at)? else { return Ok(()) };
        let was_read = self.headers.loaded.len() == known;
        if search == Search::Unread {
            self.headers.read_once.insert(index);
        }
        if was_read && self.headers.read_once.contains(&index) {
            return Ok(());
        }
        if self.files.len() == limits::INCLUDE_DEPTH {
            let error = Diagnostic::limit(format!("headers include one another over {} deep", limits::INCLUDE_DEPTH));
            return Err(error.help("a header that includes itself needs a guard, or `#pragma once`"));
        }
        self.headers.entered += 1;
        if self.headers.entered > limits::INCLUDES {
            return Err(Diagnostic::limit(format!("headers are included over {} times", limits::INCLUDES)));
        }
        self.headers.bytes_entered += self.sources.file(index).text.len();
        if self.headers.bytes_entered > limits::SOURCE_BYTES {
            return Err(too_long());
        }
        self.enter(index, found);
        Ok(())
    }

    /// Returns the file's index among the sources, unless there is nothing to read.
    fn load(&mut self, origin: &Origin, at: Position) -> Result<Option<usize>, Diagnostic> {
        let identity = match origin {
            Origin::Disk(path) => Origin::Disk(path.canonicalize().unwrap_or_else(|_| path.clone())),
            _ => origin.clone(),
        };
        if let Some(&index) = self.headers.loaded.get(&identity) {
            return Ok(Some(index));
        }
        let (name, bytes) = match origin {
            Origin::BuiltIn => return Ok(None),
            Origin::Given(index) => self.headers.given[*index].clone(),
            Origin::Disk(path) => {
                let name = path.display().to_string();
                let unreadable = |error| Diagnostic::environment(format!("cannot read `{name}`: {error}"));
                let bytes = read_file(path).map_err(unreadable)?;
                self.headers.paths_read.push(path.clone());
                (name, bytes)
            }
        };
        if bytes.len() > limits::SOURCE_BYTES {
            return Err(too_long());
        }
        let index = self.sources.add(&name, &decode_text(&bytes), self.language.dialect, Some(at));
        self.headers.loaded.insert(identity, index);
        Ok(Some(index))
    }
}
