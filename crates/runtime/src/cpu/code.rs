//! A kernel's machine code, from the compiler or from the cache.

use std::time::{Duration, Instant};

use borsh::{BorshDeserialize, BorshSerialize};
use lanewise_base::{Result, Trace};
use lanewise_kernel::Kernel;
use lanewise_native::Processor;
use lanewise_vectorize::Assumptions;

use crate::cache::{Cache, Key};

/// Writing the entries would add several percent to a shorter compilation.
const WORTH_KEEPING: Duration = Duration::from_millis(5);

/// What a launch must know of the optimised kernel to say what holds for it.
#[derive(Clone, Copy)]
pub struct Traits {
    pub uses_groups: bool,
    pub finds_pointers: bool,
    /// See [`lanewise_vectorize::stride_params`].
    pub stride_params: u32,
}

/// How to call the code. See [`lanewise_native::CpuCode`].
pub struct Calling {
    pub frame_bytes: u64,
    pub scratch_bytes: u64,
    pub by_group: bool,
    pub lane_axis: u8,
    pub gang: u32,
}

/// The fields of [`Calling`] in their order, and the code.
type Entry = (u64, u64, bool, u8, u32, Vec<u8>);

pub struct Compiler {
    kernel: Kernel,
    /// `None` while the kernel is not optimised, which it never is if the cache has all its code.
    optimizer_time: Option<Duration>,
    processor: Processor,
    /// The key is that of the traits, and a part of each copy's.
    cache: Option<(&'static Cache, Key)>,
    traits: Traits,
}

fn stored<T: BorshDeserialize>(cache: &Cache, key: Key) -> Option<T> {
    borsh::from_slice(&cache.get(key)?).ok()
}

fn store(cache: &Cache, key: Key, entry: &impl BorshSerialize) {
    cache.put(key, &borsh::to_vec(entry).expect("a vector takes any bytes"));
}

/// The launch passes the globals of the kernel as it was, so they keep their numbers.
fn optimize(kernel: &mut Kernel) -> Duration {
    let began = Instant::now();
    lanewise_driver::optimize_in_place(kernel);
    began.elapsed()
}

impl Compiler {
    /// The key comes from the kernel as it is lowered, so no header or option that shaped it can be overlooked.
    pub fn new(mut kernel: Kernel, processor: Processor) -> Compiler {
        let keyed = |cache: &'static Cache| (cache, Trace::get().timed("key", || cache.key((processor, &kernel))));
        let cache = Cache::of_user().map(keyed);
        let mut optimizer_time = None;
        let (uses_groups, finds_pointers, stride_params) =
            cache.and_then(|(cache, key)| stored(cache, key)).unwrap_or_else(|| {
                optimizer_time = Some(optimize(&mut kernel));
                (
                    lanewise_vectorize::uses_groups(kernel.function(), &kernel.module),
                    kernel.finds_pointers(),
                    lanewise_vectorize::stride_params(kernel.function()),
                )
            });
        Compiler {
            kernel,
            optimizer_time,
            processor,
            cache,
            traits: Traits { uses_groups, finds_pointers, stride_params },
        }
    }

    pub fn traits(&self) -> Traits {
        self.traits
    }

    /// Needs the large stack.
    pub fn code(&mut self, assumed: &Assumptions) -> Result<(Calling, Vec<u8>)> {
        let kept = self.cache.and_then(|(cache, key)| stored(cache, cache.key((key, assumed))));
        let (frame_bytes, scratch_bytes, by_group, lane_axis, gang, bytes) =
            kept.map_or_else(|| self.compile(assumed), Ok)?;
        Ok((Calling { frame_bytes, scratch_bytes, by_group, lane_axis, gang }, bytes))
    }

    fn compile(&mut self, assumed: &Assumptions) -> Result<Entry> {
        let optimizer_time = *self.optimizer_time.get_or_insert_with(|| optimize(&mut self.kernel));
        let began = Instant::now();
        let code = lanewise_driver::compile_for_cpu(&self.kernel, self.processor, assumed)?;
        let entry = (code.frame_bytes, code.scratch_bytes, code.by_group, code.lane_axis, code.gang, code.bytes);
        if let Some((cache, key)) = self.cache.filter(|_| optimizer_time + began.elapsed() >= WORTH_KEEPING) {
            store(cache, cache.key((key, assumed)), &entry);
            store(cache, key, &(self.traits.uses_groups, self.traits.finds_pointers, self.traits.stride_params));
        }
        Ok(entry)
    }
}
