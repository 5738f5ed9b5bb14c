//! From a script to a kernel for each of its parts, called as `lanewise_renderscript::abi` says.
//!
//! A part is wrapped (`wrap`), inlined, given a phone's arithmetic (`prepare`) and optimised. Then its pointers become
//! handles and offsets, with bounds checks (`split`); it learns to wait for the host (`suspend`); and the handles are
//! tied to the blocks that the host passes (`link`).

mod arrays;
mod link;
mod prepare;
pub(crate) mod source;
mod split;
mod state;
mod suspend;
mod wrap;

use lanewise_base::{Diagnostic, Result, Span, Trace};
use lanewise_kir::{self as kir, ArgumentKind, FuncId, Function, Interface, Op, Param, Query, Space, Type, Values};
use lanewise_llvm as llvm;
use lanewise_lower::script::{Machine, Primitive};
use lanewise_lower::{Numbering, Options, Root, TypeShapes};
use lanewise_opt as opt;
use lanewise_renderscript::abi::{Call, Record};
use lanewise_renderscript::{Exports, Reflection};

use crate::{Bounds, BuildOptions, Input, Kernel};
pub use link::Links;
pub(crate) use link::choices;
pub(crate) use prepare::{Manner, prepare};
use state::State;
use wrap::{Callee, Callees};

const MAX_CALL_BYTES: u64 = 512 << 20;

/// The number is an index into a list of the [`Reflection`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Init,
    Invoke(usize),
    Kernel(usize),
    /// The first half of a reduction.
    Accumulate(usize),
    Finish(usize),
}

impl Part {
    /// It has more than one work-item.
    pub fn is_parallel(self) -> bool {
        matches!(self, Part::Kernel(_) | Part::Accumulate(_))
    }
}

/// How code reaches the data of allocations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// Through the addresses in their descriptors. An entry has just four parameters.
    Table,
    /// Through further parameters, wherever it is plain which variable holds the handle.
    Direct,
}

/// A handle that is the `u32` at `offset` in the state or the call block, shifted right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Holder {
    pub in_state: bool,
    pub offset: u32,
    pub shift: u32,
}

pub struct Entry {
    pub kernel: Kernel,
    /// The size of its call block.
    pub call_bytes: u32,
    pub links: Links,
    /// What may fail, in words: arrays of variable length, and with [`Bounds::Report`] each access.
    accesses: Vec<(Span, String)>,
}

pub struct Script {
    pub reflection: Reflection,
    module: kir::Module,
    state: State,
    wrappers: Vec<(Part, FuncId)>,
    options: BuildOptions,
}

/// The end of a call block that is being laid out.
struct Frame(u32);

impl Frame {
    fn reserve(&mut self, bytes: u64, align: u64) -> Result<u32> {
        let start = u64::from(self.0).next_multiple_of(align.max(4));
        if start + bytes > MAX_CALL_BYTES {
            return Err(Diagnostic::limit("the arguments and local variables take over 512 MiB"));
        }
        self.0 = (start + bytes).next_multiple_of(4) as u32;
        Ok(start as u32)
    }
}

fn pointer_type(reflection: &Reflection) -> Type {
    if reflection.pointer_bytes == 4 { Type::ptr32(Space::Generic) } else { Type::ptr64(Space::Generic) }
}

/// The functions that the host reaches.
fn called_names<'a>(exports: &'a Exports, reflection: &'a Reflection) -> Vec<&'a str> {
    let kernels = reflection.kernels.iter().map(|kernel| &kernel.name);
    let reductions = exports.reductions.iter().flat_map(|parts| {
        [&parts.initializer, &parts.combiner, &parts.out_converter]
            .into_iter()
            .flatten()
            .chain([&parts.accumulator.name])
    });
    let names = exports.invokables.iter().chain(kernels).chain(reductions).map(String::as_str);
    names.chain(reflection.has_init.then_some("init")).collect()
}

impl Script {
    /// What holds of every launch of an entry with [`Linkage::Table`].
    pub const ASSUMPTIONS: lanewise_vectorize::Assumptions = lanewise_vectorize::Assumptions {
        local_size: None,
        small_objects: true,
        distinct_buffers: true,
        exceeds_cache: false,
        long_axes: [true, false, false],
    };

    /// Whether an input is a script's source, by its name.
    pub fn is_source(input: &Input) -> bool {
        input.has_extension(&["rs", "rscript", "fs"])
    }

    /// Whether a module came from a script, by way of this compiler or the SDK's.
    pub fn is_in(module: &llvm::Module) -> bool {
        Exports::are_in(module)
    }

    /// Clang's warnings and errors go to `log`.
    pub fn load(input: &Input, options: &BuildOptions, log: &mut String) -> Result<Script> {
        Script::new(&input.load(options, log)?, &input.name(), options).map_err(|error| error.in_file(&input.name()))
    }

    /// Bounds are always checked. Unless the options say to report a fault, it reads zero or writes nothing.
    pub fn new(module: &llvm::Module, file: &str, options: &BuildOptions) -> Result<Script> {
        if !Script::is_in(module) {
            return Err(Diagnostic::invalid("this is not a script: it has no `#rs_export` metadata"));
        }
        let exports = Exports::read(module)?;
        let mut reflection = Reflection::read(module, &exports)?;
        let lowering = Options {
            numbering: Some(Numbering::Flat),
            is_script: true,
            has_variable_arrays: true,
            file,
            ..Options::default()
        };
        let found = |name: &str| module.find(name).expect("reflection has looked it up");
        let names = called_names(&exports, &reflection);
        let variables = reflection.variables.iter().map(|variable| Root::Variable(0, found(&variable.name)));
        let roots: Vec<Root> = variables.chain(names.iter().map(|name| Root::Function(0, found(name)))).collect();
        let lowered = Trace::get().timed("lower", || lanewise_lower::lower(&[module], &roots, &lowering))?;

        let (mut callees, shapes) = (Callees::default(), TypeShapes::new(module, &lowering)?);
        for (name, &id) in names.into_iter().zip(&lowered.functions) {
            let (function, func) =
                (module[found(name)].as_function().expect("it was lowered"), &lowered.module.functions[id]);
            let mut types = func.params().iter().map(|&param| func.ty(param));
            let describe = |(index, parameter): (usize, &llvm::Parameter)| {
                let is_copy =
                    !reflection.has_exact_types || module.attributes[function.attributes].parameter(index).has("byval");
                let parts = types.by_ref().take(shapes.part_count(parameter.ty)?).collect();
                Ok((parts, is_copy && module.types.is_pointer(parameter.ty)))
            };
            let parameters = function.parameters.iter().enumerate().map(describe).collect::<Result<_>>()?;
            callees.insert(name.to_owned(), Callee { id, parameters });
        }

        let (module, state);
        (module, (state, reflection.state)) = (&lowered.module, State::new(&lowered.module, reflection.pointer_bytes)?);
        let offsets: rustc_hash::FxHashMap<&str, u32> =
            module.globals.iter().map(|(id, x)| (x.name.as_str(), state.offsets[id])).collect();
        for variable in &mut reflection.variables {
            variable.offset = offsets[variable.name.as_str()];
        }
        let mut script =
            Script { reflection, module: lowered.module, state, wrappers: Vec::new(), options: options.clone() };
        for part in script.parts() {
            let wrapper =
                wrap::wrap(part, &script.reflection, &script.module, &callees, pointer_type(&script.reflection))?;
            script.wrappers.push((part, script.module.functions.push(wrapper)));
        }
        Ok(script)
    }

    pub fn parts(&self) -> Vec<Part> {
        let Reflection { has_init, invokables, kernels, reductions, .. } = &self.reflection;
        (has_init.then_some(Part::Init).into_iter())
            .chain((0..invokables.len()).map(Part::Invoke))
            .chain((0..kernels.len()).map(Part::Kernel))
            .chain((0..reductions.len()).flat_map(|index| [Part::Accumulate(index), Part::Finish(index)]))
            .collect()
    }

    /// What the script's author calls a part.
    pub fn name_of(&self, part: Part) -> &str {
        wrap::function_of(part, &self.reflection)
    }

    fn wrapper(&self, part: Part) -> FuncId {
        self.wrappers.iter().find(|known| known.0 == part).expect("the script has this part").1
    }

    /// Gives an error the place of a part's definition.
    pub fn located(&self, part: Part, error: Diagnostic) -> Diagnostic {
        error.at(self.module.place(self.module.functions[self.wrapper(part)].span))
    }

    pub fn entry(&self, part: Part, linkage: Linkage) -> Result<Entry> {
        self.build(part, linkage).map_err(|error| self.located(part, error))
    }

    fn build(&self, part: Part, linkage: Linkage) -> Result<Entry> {
        let (module, reflection) = (&self.module, &self.reflection);
        let manner = Manner {
            pointer: pointer_type(reflection),
            is_parallel: part.is_parallel(),
            is_relaxed: reflection.is_relaxed,
            reports_faults: self.options.bounds == Bounds::Report,
        };
        let mut frame = Frame(Call::Arguments.offset() as u32);
        if let Part::Invoke(index) = part {
            let ends =
                reflection.invokables[index].parameters.iter().map(|x| u64::from(x.offset) + u64::from(x.ty.bytes));
            frame.reserve(ends.max().unwrap_or(0), 1)?;
        }
        let mut func = Trace::get().timed("inline", || opt::inline_calls(module, self.wrapper(part)))?;
        prepare(&mut func, module, manner)?;
        opt::optimize(&mut func, module);
        split::split_pointers(&mut func, module, &self.state, manner, &mut frame)?;
        opt::run_pass("split", &mut func, |_| true);
        suspend::allow_suspension(&mut func, &mut frame)?;
        opt::run_pass("suspend", &mut func, |_| true);
        opt::simplify(&mut func);
        let accesses = self.log_faults(&mut func, part);
        let links = link::link(&mut func, linkage, frame.0);
        func.is_kernel = true;
        opt::run_pass("link", &mut func, |_| true);
        Ok(Entry { kernel: self.kernel_of(func), call_bytes: frame.0, links, accesses })
    }

    fn stray_access(&self, func: &Function, fault: &kir::InstData) -> String {
        let holder = link::holder_of(func, fault.args[0]).filter(|holder| holder.in_state);
        let offset = fault.args.get(2).and_then(|&start| func.as_const(start)).map(|start| start as u32);
        let object =
            offset.or(holder.map(|holder| holder.offset)).and_then(|at| self.state.variable_at(&self.module, at));
        let access = if func.as_const(fault.args[1]) == Some(0) { "a read" } else { "a write" };
        let bounds = object.map_or("out of bounds".into(), |name| format!("outside `{name}`"));
        format!("{access} is {bounds}")
    }

    fn log_faults(&self, func: &mut Function, part: Part) -> Vec<(Span, String)> {
        let mut accesses = Vec::new();
        opt::rewrite(func, |b, data| {
            let (record, text, details) = match Primitive::of(b.func, data)? {
                Primitive::Fault => (Record::Fault, self.stray_access(b.func, data), Vec::new()),
                Primitive::TooLong => {
                    let limit = b.func.as_const(data.args[0])? as u32;
                    let text = format!("an array of variable length is over its limit of {limit} bytes");
                    (Record::TooLong, text, vec![data.span.line, limit])
                }
                _ => return None,
            };
            let cell = if let Part::Kernel(_) = part { ", cell {cell}" } else { "" };
            accesses.push((data.span, format!("in `{}`{cell}: {text}", self.name_of(part))));
            lanewise_library::build(b, |site| {
                let m = Machine { site, pointer: split::ADDRESS };
                let id =
                    |axis| site.make(|b| b.pure(Op::Query(Query::GlobalId, axis), kir::Flags::NONE, &[], Type::I32));
                let [x, y, z] = [0, 1, 2].map(|axis| id(axis) + m.read(Call::Start, axis.into()));
                let mut words = vec![m.int(accesses.len() as u32 - 1), x, y, z];
                words.extend(details.iter().map(|&detail| m.int(detail)));
                m.log(record, &words, m.int(0), |_| {});
            });
            Some(Values::new())
        });
        accesses
    }

    fn kernel_of(&self, func: Function) -> Kernel {
        let argument = |index: usize| kir::Argument {
            name: ["state", "objects", "call", "log"]
                .get(index)
                .map_or_else(|| format!("data{}", index - 4), |&name| name.into()),
            type_name: "uint*".into(),
            base_type_name: "uint*".into(),
            qualifiers: String::new(),
            kind: ArgumentKind::Global,
            size: 8,
            align: 8,
        };
        let (name, count) = (func.name.clone(), func.params().len());
        let mut module = kir::Module { files: self.module.files.clone(), ..Default::default() };
        let interface = Interface {
            name,
            function: module.functions.push(func),
            arguments: (0..count).map(argument).collect(),
            params: (0..count).map(|argument| Param::Pointer { argument }).collect(),
            required_group: None,
            attributes: String::new(),
            print_formats: Vec::new(),
        };
        Kernel { module, interface, optimize: self.options.optimize, sites: Vec::new() }
    }
}

impl Entry {
    /// What the words of a [`Record::Fault`] or a [`Record::TooLong`] mean.
    pub fn fault(&self, words: &[u32]) -> Option<Diagnostic> {
        let &[number, x, y, z, ..] = words else { return None };
        let (span, text) = self.accesses.get(number as usize)?;
        Some(
            Diagnostic::invalid(text.replace("{cell}", &format!("({x}, {y}, {z})")))
                .at(self.kernel.module.place(*span)),
        )
    }
}
