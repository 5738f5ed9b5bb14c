//! Gives a kernel with images or samplers a copy for each choice of their formats and modes.

use std::sync::{Arc, Mutex, PoisonError};

use lanewise_base::Result;
use lanewise_kernel::{ImageFact, Kernel};
use lanewise_kir::{ArgumentKind, Grid, ImageHeader, Param};
use lanewise_native::Processor;

use super::Loaded;
use crate::{Binding, Executable};

/// Further choices share one copy, which reads the format as it runs.
const MAX_COPIES: usize = 32;

type Facts = Vec<ImageFact>;

pub struct ByImageFormats {
    kernel: Kernel,
    processor: Processor,
    copies: Mutex<Vec<(Facts, Arc<Loaded>)>>,
}

impl ByImageFormats {
    pub fn suits(kernel: &Kernel) -> bool {
        let mut kinds = kernel.interface.arguments.iter().map(|argument| argument.kind);
        kinds.any(|kind| matches!(kind, ArgumentKind::Image { .. } | ArgumentKind::Sampler))
    }

    pub fn new(kernel: Kernel, processor: Processor) -> ByImageFormats {
        ByImageFormats { kernel, processor, copies: Mutex::default() }
    }

    fn facts(&self, params: &[Binding]) -> Facts {
        let interface = &self.kernel.interface;
        let fact = |(param, binding): (usize, &Binding)| {
            let (Param::Pointer { argument } | Param::Field { argument, .. }) = interface.params[param] else {
                return None;
            };
            match (interface.arguments[argument].kind, binding) {
                (ArgumentKind::Sampler, &Binding::Bits(bits)) => Some(ImageFact::Sampler { param, bits }),
                (ArgumentKind::Image { .. }, Binding::Buffer(image)) => {
                    Some(ImageFact::format(param, &image.slice(0, ImageHeader::BYTES)?.to_vec()))
                }
                _ => None,
            }
        };
        params.iter().enumerate().filter_map(fact).collect()
    }

    fn copy_for(&self, mut facts: Facts) -> Result<Arc<Loaded>> {
        let mut copies = self.copies.lock().unwrap_or_else(PoisonError::into_inner);
        // The general copy is the last, and assumes nothing.
        if let Some((_, copy)) = copies.iter().find(|(known, _)| *known == facts || known.is_empty()) {
            return Ok(copy.clone());
        }
        if copies.len() == MAX_COPIES {
            facts.clear();
        }
        let copy = Arc::new(crate::on_large_stack(|| Loaded::new(self.kernel.knowing(&facts), self.processor))?);
        copies.push((facts, copy.clone()));
        Ok(copy)
    }
}

impl Executable for ByImageFormats {
    fn launch(&self, grid: &Grid, params: &[Binding]) -> Result<()> {
        self.copy_for(self.facts(params))?.launch(grid, params)
    }
}
