//! The built-in functions of OpenCL C. Each part answers `None` for a name that is not its own, and for types that
//! the name does not take.

mod atomic;
mod componentwise;
mod image;
mod memory_model;
mod print;
mod rocm_print;
mod subgroup;
mod vector;
mod work_group;
mod work_item;

use lanewise_base::Result;
use lanewise_builtins::Builtin;
use lanewise_kir::{Flags, Values};
use lanewise_library::{Num, Site, build};

use crate::Call;
use crate::function::Lowering;

/// Each argument's components.
type Args<'a> = [Vec<Num<'a>>];

impl Lowering<'_, '_> {
    pub fn opencl(&mut self, call: &Call) -> Result<Option<Values>> {
        if call.symbol == "printf" {
            return match self.program.options.rocm_printing {
                Some(printing) => self.print_for_rocm(call, printing).map(Some),
                None => self.print(call).map(Some),
            };
        }
        // No built-in takes an empty struct, or one of mixed types.
        let is_vector =
            |arg: &Values| arg.first().is_some_and(|&first| arg.iter().all(|&x| self.b.ty(x) == self.b.ty(first)));
        if !call.args.iter().all(is_vector) {
            return Ok(None);
        }
        let in_pointers = self.unit.layout.pointer_bits(0);
        let images = self.program.options.images;
        Ok(match Builtin::from_name(call.name) {
            Builtin::Convert(conversion) => self.formula(call, |_, args| vector::convert(call, conversion, args)),
            Builtin::VectorLoad(access) => self.vector_load(call, access),
            Builtin::VectorStore(access) => self.vector_store(call, access),
            Builtin::Native(name) => {
                self.formula(call, |_, args| componentwise::lower(call, name, Flags::NATIVE | Flags::RELAXED, args))
            }
            Builtin::HalfPrecision(name) => {
                self.formula(call, |_, args| componentwise::lower(call, name, Flags::RELAXED, args))
            }
            Builtin::Atomic(name) => self.formula(call, |site, args| atomic::lower(site, call, name, args)),
            Builtin::Plain("shuffle" | "shuffle2") => self.shuffle(call),
            Builtin::Plain(name) if let Some(name) = name.strip_prefix("work_group_").filter(|&x| x != "barrier") => {
                self.work_group_function(name, call)
            }
            Builtin::Plain(name) => self.formula(call, |site, args| {
                (work_item::lower(site, call, in_pointers, args))
                    .or_else(|| memory_model::lower(site, call, args))
                    .or_else(|| image::lower(call, args, images))
                    .or_else(|| subgroup::lower(site, call, args))
                    .or_else(|| vector::geometric(name, args))
                    .or_else(|| componentwise::lower(call, name, Flags::NONE, args))
            }),
        })
    }

    fn formula(
        &mut self,
        call: &Call,
        job: impl for<'a> FnOnce(Site<'a>, &Args<'a>) -> Option<Vec<Num<'a>>>,
    ) -> Option<Values> {
        build(&mut self.b, |site| {
            let args: Vec<Vec<Num>> = call.args.iter().map(|arg| site.nums(arg)).collect();
            Some(job(site, &args)?.iter().map(|result| result.value).collect())
        })
    }
}

/// The arguments, if each is one scalar.
fn scalars<'a>(args: &Args<'a>) -> Option<Vec<Num<'a>>> {
    args.iter().map(|arg| (arg.len() == 1).then(|| arg[0])).collect()
}
