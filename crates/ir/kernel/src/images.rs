//! Writes the formats of a launch's images, and its samplers, into a kernel. The code that serves every format then
//! folds to that of one.

use lanewise_kir::{Flags, ImageHeader, Op, Type, Values};
use lanewise_opt as opt;

use crate::Kernel;

/// `param` counts the function's parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ImageFact {
    /// The words of the image's header that do not depend on its size, each with its offset in bytes.
    Format {
        param: usize,
        words: Vec<(i64, u32)>,
    },
    Sampler {
        param: usize,
        bits: u64,
    },
}

impl ImageFact {
    pub fn format(param: usize, header: &[u8]) -> ImageFact {
        let word = |index: usize| (4 * index as i64, u32::from_le_bytes(header.as_chunks().0[index]));
        ImageFact::Format { param, words: ImageHeader::words_of_format().map(word).collect() }
    }
}

impl Kernel {
    /// A copy for the launches of which the facts hold.
    pub fn knowing(&self, facts: &[ImageFact]) -> Kernel {
        self.changed(|func, _| {
            opt::replace_params(func, |b, index, value| {
                facts.iter().find_map(|fact| match *fact {
                    ImageFact::Sampler { param, bits } if param == index => Some(b.constant(b.ty(value), bits)),
                    _ => None,
                })
            });
            // Images come to their uses through variables.
            opt::prepare(func);
            let params = func.params().to_vec();
            opt::rewrite(func, |b, data| {
                let is_word = matches!(data.op, Op::Load(_)) && data.results().map(|x| b.ty(x)).eq([Type::I32]);
                let pointer = *data.args.first().filter(|_| is_word && data.flags.has(Flags::INVARIANT))?;
                let (mut image, offset) = opt::split_offset(b.func, pointer);
                while let Some([inner]) = b.func.made_by(image, Op::SpaceCast) {
                    image = inner;
                }
                let (_, word) = facts.iter().find_map(|fact| match fact {
                    ImageFact::Format { param, words } if params[*param] == image => {
                        words.iter().find(|word| word.0 == offset)
                    }
                    _ => None,
                })?;
                Some(Values::from_slice(&[b.constant(Type::I32, (*word).into())]))
            });
        })
    }
}
