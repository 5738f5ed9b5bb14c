//! The command line's ALLOC: a file, or `TYPE[:SIZE[:FILE]]`.

use std::cell::OnceCell;
use std::path::Path;

use lanewise_base::{Diagnostic, Result};

use super::allocation::{Allocation, Element, Outline, Size};
use super::contents::{Contents, Wanted};
use super::files::Source;

pub struct Description<'a> {
    text: &'a str,
    pub type_name: &'a str,
    size: &'a str,
    pub file: Option<&'a Path>,
}

impl Description<'_> {
    pub fn new(text: &str) -> Description<'_> {
        let mut parts = text.splitn(3, ':');
        let type_name = parts.next().unwrap_or("");
        let size = parts.next().unwrap_or("");
        Description { text, type_name, size, file: parts.next().map(Path::new) }
    }

    pub fn size(&self, default: Option<Size>) -> Result<Size> {
        let Description { text, type_name, .. } = self;
        match self.size {
            "" => {
                default.ok_or_else(|| Diagnostic::invalid(format!("`{text}` needs a size, as in `{type_name}:1024`")))
            }
            size => Size::parse(size).map_err(|error| Diagnostic::invalid(format!("`{text}`: {}", error.message()))),
        }
    }

    /// Of scalars or vectors. `first` gives what is not stated.
    pub fn given(&self, first: impl FnOnce() -> Result<Option<Outline>>) -> Result<Given> {
        let Some(element) = Element::parse(self.type_name) else {
            return Ok(Given {
                contents: Some(Source::open(Path::new(self.text))?.contents()?),
                settled: OnceCell::new(),
            });
        };
        let first = if self.size.is_empty() { first()? } else { None };
        let size = || self.size(first.as_ref().map(|first| first.size));
        let allocation = match (self.file.map(Source::open).transpose()?, &first) {
            (Some(file), _) if self.size.is_empty() && !file.is_raw() => file.contents()?.stated(element, None),
            (Some(file), _) => file.fill(element, size()?),
            (None, Some(first)) => first.zeroed(element),
            (None, None) => Allocation::zeroed(element, size()?),
        };
        allocation.map(Given::from)
    }
}

/// An allocation, or a file that takes the type of the first parameter which it is given to.
pub struct Given {
    contents: Option<Contents>,
    settled: OnceCell<Allocation>,
}

impl From<Allocation> for Given {
    fn from(allocation: Allocation) -> Given {
        Given { contents: None, settled: allocation.into() }
    }
}

impl Given {
    pub fn is_settled(&self) -> bool {
        self.settled.get().is_some()
    }

    fn as_if(&self, wanted: Wanted) -> Result<Allocation> {
        match (self.settled.get(), &self.contents) {
            (Some(allocation), _) => Ok(allocation.clone()),
            (None, contents) => contents.as_ref().expect("it is a file").allocation(wanted),
        }
    }

    /// Only the first call has a choice.
    pub fn settle(&self, wanted: Wanted) -> Result<Allocation> {
        self.as_if(wanted).map(|allocation| self.settled.get_or_init(|| allocation).clone())
    }

    /// Leaves the choice open.
    pub fn as_it_is(&self) -> Result<Allocation> {
        self.as_if(Wanted::Itself)
    }

    pub fn contents(&self) -> Option<&Contents> {
        self.contents.as_ref()
    }

    /// Those of the file that it came from.
    pub fn channels(&self) -> Option<u32> {
        self.contents.as_ref().map(Contents::own_channels)
    }
}
