//! From a script to a kernel for each of its parts, called as `lanewise_renderscript::abi` says.
//!
//! [`Script::new`] lowers the script and wraps each part. The driver then inlines a wrapper and takes it through
//! [`prepare`], the optimiser, [`split_pointers`], [`allow_suspension`], [`log_faults`] and [`link`].
//! Internal to Lanewise: no stable interface.
#![forbid(unsafe_code)]

mod arrays;
mod faults;
mod link;
mod prepare;
mod split;
mod state;
mod suspend;
mod wrap;

use lanewise_base::{Diagnostic, Result, Trace};
use lanewise_kernel::{Bounds, Kernel, Optimization};
use lanewise_kir::{self as kir, ArgumentKind, FuncId, Function, Interface, Param, Space, Type};
use lanewise_llvm as llvm;
use lanewise_lower::{Root, TypeShapes};
use lanewise_renderscript::abi::Call;
use lanewise_renderscript::{Exports, Reflection};
use lanewise_rs_library::Host;
use rustc_hash::FxHashMap;

pub use faults::{FaultSite, log_faults};
pub use link::{Links, choices, link};
pub use prepare::{Manner, prepare};
pub use split::split_pointers;
use state::State;
pub use suspend::allow_suspension;
use wrap::{Callee, Callees, Passing};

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
    pub fault_sites: Vec<FaultSite>,
}

pub struct Script {
    pub reflection: Reflection,
    /// Holds the script's functions and the wrappers of its parts.
    pub module: kir::Module,
    state: State,
    wrappers: Vec<(Part, FuncId)>,
    bounds: Bounds,
    optimization: Optimization,
}

/// The end of a call block that is being laid out.
pub struct Frame(u32);

impl Frame {
    pub fn bytes(&self) -> u32 {
        self.0
    }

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

/// How the wrappers must call the lowered function `id`, which was `source` in the module.
fn callee(
    module: &llvm::Module,
    source: &llvm::Function,
    lowered: (FuncId, &Function),
    shapes: &TypeShapes,
    reflection: &Reflection,
) -> Result<Callee> {
    let (id, func) = lowered;
    let attributes = &module.attributes[source.attributes];
    let mut types = func.params().iter().map(|&param| func.ty(param));
    let mut parameters = Vec::new();
    for (index, parameter) in source.parameters.iter().enumerate() {
        let parts = types.by_ref().take(shapes.part_count(parameter.ty)?).collect();
        let is_copy = !reflection.has_exact_types || attributes.parameter(index).has("byval");
        let is_indirect = is_copy && module.types.is_pointer(parameter.ty);
        parameters.push(if is_indirect { Passing::AddressOfCopy } else { Passing::Parts(parts) });
    }
    Ok(Callee { id, parameters })
}

impl Script {
    /// Whether a module came from a script, by way of this compiler or the SDK's.
    pub fn is_in(module: &llvm::Module) -> bool {
        Exports::are_in(module)
    }

    /// Bounds are always checked. Unless `bounds` says to report a fault, it reads zero or writes nothing.
    pub fn new(module: &llvm::Module, file: &str, bounds: Bounds, optimization: Optimization) -> Result<Script> {
        if !Script::is_in(module) {
            return Err(Diagnostic::invalid("this is not a script: it has no `#rs_export` metadata"));
        }
        let exports = Exports::read(module)?;
        let mut reflection = Reflection::read(module, &exports)?;
        let lowering = Host::Lanewise.lowering(file);
        let found = |name: &str| module.find(name).expect("reflection has looked it up");
        let names = called_names(&exports, &reflection);
        let variables = reflection.variables.iter().map(|variable| Root::Variable(0, found(&variable.name)));
        let roots: Vec<Root> = variables.chain(names.iter().map(|name| Root::Function(0, found(name)))).collect();
        let lowered = Trace::get().timed("lower", || lanewise_lower::lower(&[module], &roots, &lowering))?;

        let shapes = TypeShapes::new(module, &lowering)?;
        let mut callees = Callees::default();
        for (name, &id) in names.into_iter().zip(&lowered.functions) {
            let source = module[found(name)].as_function().expect("it was lowered");
            let lowered = (id, &lowered.module.functions[id]);
            callees.insert(name.to_owned(), callee(module, source, lowered, &shapes, &reflection)?);
        }

        let module = lowered.module;
        let (state, first_contents) = State::new(&module, reflection.pointer_bytes)?;
        reflection.state = first_contents;
        let offsets: FxHashMap<&str, u32> =
            module.globals.iter().map(|(id, global)| (global.name.as_str(), state.offsets[id])).collect();
        for variable in &mut reflection.variables {
            variable.offset = offsets[variable.name.as_str()];
        }

        let pointer = pointer_type(&reflection);
        let mut script = Script { reflection, module, state, wrappers: Vec::new(), bounds, optimization };
        for part in script.parts() {
            let wrapper = wrap::wrap(part, &script.reflection, &script.module, &callees, pointer)?;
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

    /// Where a variable lies in the state block, exported or not. One that nothing reaches has no place.
    pub fn offset_of(&self, name: &str) -> Option<u32> {
        self.module.globals.iter().find(|(_, global)| global.name == name).map(|(id, _)| self.state.offsets[id])
    }

    /// What the script's author calls a part.
    pub fn name_of(&self, part: Part) -> &str {
        wrap::function_of(part, &self.reflection)
    }

    /// The function that takes a part's arguments from the call block, and calls it.
    pub fn wrapper(&self, part: Part) -> FuncId {
        self.wrappers.iter().find(|known| known.0 == part).expect("the script has this part").1
    }

    /// Gives an error the place of a part's definition.
    pub fn located(&self, part: Part, error: Diagnostic) -> Diagnostic {
        error.at(self.module.place(self.module.functions[self.wrapper(part)].span))
    }

    pub fn manner(&self, part: Part) -> Manner {
        Manner {
            pointer: pointer_type(&self.reflection),
            is_parallel: part.is_parallel(),
            is_relaxed: self.reflection.is_relaxed,
            reports_faults: self.bounds == Bounds::Report,
        }
    }

    /// A part's call block, up to the end of its arguments.
    pub fn frame(&self, part: Part) -> Result<Frame> {
        let mut frame = Frame(Call::Arguments.offset() as u32);
        if let Part::Invoke(index) = part {
            let parameters = self.reflection.invokables[index].parameters.iter();
            let end = parameters.map(|x| u64::from(x.offset) + u64::from(x.ty.bytes)).max();
            frame.reserve(end.unwrap_or(0), 1)?;
        }
        Ok(frame)
    }

    /// Gives a linked function the interface of a kernel whose arguments are all buffers.
    pub fn kernel_of(&self, func: Function) -> Kernel {
        const BLOCKS: [&str; 4] = ["state", "objects", "call", "log"];
        let argument = |index: usize| kir::Argument {
            name: BLOCKS.get(index).map_or_else(|| format!("data{}", index - BLOCKS.len()), |&name| name.into()),
            type_name: "uint*".into(),
            base_type_name: "uint*".into(),
            qualifiers: String::new(),
            kind: ArgumentKind::Global,
            size: 8,
            align: 8,
        };
        let name = func.name.clone();
        let count = func.params().len();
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
        Kernel::new(module, interface, self.optimization)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCRIPT: &str = r#"
target datalayout = "e-p:32:32-i64:64-v128:64:128-n32-S64"
target triple = "armv7-none-linux-gnueabi"
%struct.rs_allocation = type { i32* }
@flag = global i8 5, align 1
@table = common global %struct.rs_allocation zeroinitializer, align 4
@step = global i32 7, align 4
define void @init() { ret void }
define i32 @add(i32 %in, i32 %x) {
  %step = load i32, i32* @step
  %sum = add i32 %in, %step
  ret i32 %sum
}
!\23rs_export_var = !{!0, !1, !2}
!\23rs_export_foreach_name = !{!3, !4}
!\23rs_export_foreach = !{!5, !6}
!0 = !{!"flag", !"3"}
!1 = !{!"table", !"20"}
!2 = !{!"step", !"5"}
!3 = !{!"root"}
!4 = !{!"add"}
!5 = !{!"0"}
!6 = !{!"43"}
"#;

    fn script(text: &str) -> Result<Script> {
        Script::new(&lanewise_llvm_io::read(text.as_bytes())?, "test.ll", Bounds::Zero, Optimization::Full)
    }

    #[test]
    fn a_script_has_its_parts_and_the_first_values_of_its_variables() {
        let script = script(SCRIPT).unwrap();
        assert_eq!(script.parts(), [Part::Init, Part::Kernel(0)]);
        assert_eq!(script.name_of(Part::Kernel(0)), "add");
        let Reflection { variables, state, .. } = &script.reflection;
        let first_bytes: Vec<u8> = variables.iter().map(|variable| state[variable.offset as usize]).collect();
        assert_eq!(first_bytes, [5, 0, 7]);
    }

    #[test]
    fn a_module_without_exports_is_no_script() {
        assert!(script("define void @init() { ret void }").err().unwrap().message().contains("not a script"));
    }

    #[test]
    fn a_call_block_is_aligned_and_bounded() {
        let mut frame = Frame(4);
        assert_eq!(frame.reserve(1, 16).unwrap(), 16);
        assert_eq!(frame.bytes(), 20);
        assert!(frame.reserve(MAX_CALL_BYTES, 1).is_err());
    }
}
