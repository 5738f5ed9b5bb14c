//! RenderScript.

mod values;

use std::fmt;

use lanewise_base::{Diagnostic, Log};
use lanewise_kernel::Bounds;
use lanewise_renderscript::{DataType, Variable};
use lanewise_runtime::{self as runtime, script::Cells, script::Instance};

use crate::library::buffer::read_all;
use crate::library::element::Layout;
use crate::library::error::warnings_in;
use crate::library::{invalid, padded};
use crate::{Argument, Device, Element, Error, Options, Result, Source, Warning};
use values::{Lent, check_value};

/// An instance of a RenderScript script, with its own variables. Every call runs to its end.
///
/// ```
/// use lanewise::{Allocation, Device, Options, Script, Source, arguments};
///
/// let source = "#pragma version(1)
/// #pragma rs java_package_name(example)
/// int gain = 1;
/// uchar4 RS_KERNEL brighten(uchar4 in) { in.rgb *= (uchar)gain; return in; }
/// #pragma rs reduce(red) accumulator(addRed) combiner(add)
/// static void addRed(int *sum, uchar4 in) { *sum += in.r; }
/// static void add(int *sum, const int *other) { *sum += *other; }";
/// let mut script = Script::new(&Device::open_default()?, &Source::new("photo.rs", source), &Options::new())?;
/// let picture = Allocation::from_slice([2, 1], &[[1u8, 2, 3, 255], [10, 20, 30, 255]])?;
/// script.set("gain", 3)?;
/// script.launch("brighten", arguments![&picture, &picture])?;
/// assert_eq!(picture.to_vec()?, [[3, 6, 9, 255], [30, 60, 90, 255]]);
/// assert_eq!(script.reduce::<i32>("red", arguments![&picture])?, 33);
/// # Ok::<(), lanewise::Error>(())
/// ```
pub struct Script {
    name: String,
    instance: Instance,
    lent: Lent,
    log: Log,
}

/// Something that a script has told its host.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// The line of an `rsDebug`.
    Debug(String),
    /// From `rsSendToClient`.
    Message {
        /// Its first argument.
        id: i32,
        /// The bytes that came with it.
        data: Vec<u8>,
    },
    /// One call said over 4 MiB, and the rest is lost.
    Lost,
}

fn index_of<'a>(noun: &str, name: &str, known: impl Iterator<Item = &'a String> + Clone) -> Result<usize> {
    let unknown = || Error(Diagnostic::unknown(noun, name, known.clone().map(String::as_str)));
    known.clone().position(|other| other == name).ok_or_else(unknown)
}

impl Script {
    /// Builds source code or the SDK's bitcode, and runs its `init`.
    pub fn new(device: &Device, source: &Source, options: &Options) -> Result<Script> {
        let options = options.resolve(Bounds::Zero)?;
        let name = source.0.name();
        let mut log = Log::default();
        let module = runtime::on_large_stack(|| source.0.load(&options.source, &mut log)).map_err(Error)?;
        if !lanewise_rs_entries::Script::is_in(&module) {
            return Err(Error(Diagnostic::invalid("this is no RenderScript").in_file(&name).help("use a `Program`")));
        }
        let mut instance = Instance::new(device.0.clone(), &module, &name, &options).map_err(Error)?;
        instance.init().map_err(Error)?;
        Ok(Script { name, instance, lent: Lent::default(), log })
    }

    /// The warnings about source code, as a compiler shows them.
    pub fn warnings(&self) -> &str {
        &self.log.text
    }

    /// The same, one by one.
    pub fn warning_list(&self) -> Vec<Warning<'_>> {
        warnings_in(&self.log)
    }

    /// The names of its mapping kernels.
    pub fn kernels(&self) -> Vec<&str> {
        self.instance.script.reflection.kernels.iter().map(|kernel| kernel.name.as_str()).collect()
    }

    fn variable(&self, name: &str) -> Result<(Variable, runtime::Buffer)> {
        let variables = &self.instance.script.reflection.variables;
        let variable = &variables[index_of("exported variable", name, variables.iter().map(|x| &x.name))?];
        let place = self.instance.state.slice(variable.offset as usize, variable.ty.bytes as usize);
        Ok((variable.clone(), place.expect("variables lie in the state")))
    }

    /// Sets a variable to a value, an [`Allocation`](crate::Allocation) or a [`Sampler`](crate::Sampler). An allocation
    /// also binds a pointer. A `bool` is a `u8`.
    pub fn set<'a>(&mut self, name: &str, value: impl Into<Argument<'a>>) -> Result<()> {
        let (variable, place) = self.variable(name)?;
        if variable.is_const {
            return Err(invalid(format!("`{name}` is constant")));
        }
        self.lent.drop_unused(&mut self.instance);
        place.write(&self.lent.encode(&mut self.instance, name, &variable.ty, &value.into().0)?);
        Ok(())
    }

    /// A variable's value.
    pub fn get<T: Element>(&self, name: &str) -> Result<T> {
        let (variable, place) = self.variable(name)?;
        check_value(&self.instance, name, &variable.ty, Layout::of::<T>())?;
        Ok(read_all(&place)?[0])
    }

    /// Calls an invokable.
    pub fn invoke(&mut self, name: &str, arguments: &[Argument]) -> Result<()> {
        let script = self.instance.script.clone();
        let invokables = &script.reflection.invokables;
        let index = index_of("invokable", name, invokables.iter().map(|x| &x.name))?;
        let parameters = &invokables[index].parameters;
        if parameters.len() != arguments.len() {
            return Err(invalid(format!("`{name}` takes {} arguments, not {}", parameters.len(), arguments.len())));
        }
        self.lent.drop_unused(&mut self.instance);
        let mut bytes = Vec::new();
        for (parameter, given) in parameters.iter().zip(arguments) {
            bytes.resize(parameter.offset as usize, 0);
            bytes.extend(self.lent.encode(&mut self.instance, &parameter.name, &parameter.ty, &given.0)?);
        }
        self.run(|instance| instance.invoke(index, &bytes))
    }

    /// Runs a mapping kernel on every cell. `allocations` are its inputs, and then its output if it has one. A kernel
    /// with neither takes one for its size.
    pub fn launch(&mut self, kernel: &str, allocations: &[Argument]) -> Result<()> {
        self.map(kernel, allocations, Cells::default())
    }

    /// The same, on the cells from `range.start` up to `range.end`. A kernel with no input or output needs no allocation.
    pub fn launch_part<const N: usize>(
        &mut self,
        kernel: &str,
        range: std::ops::Range<[usize; N]>,
        allocations: &[Argument],
    ) -> Result<()> {
        if (0..N).any(|axis| range.start[axis] >= range.end[axis] || range.end[axis] > i32::MAX as usize) {
            return Err(invalid(format!("{range:?} holds no cells, or ends beyond 2^31")));
        }
        let narrow = |corner: [usize; N]| Ok(padded(&corner, 0)?.map(|place| place as u32));
        self.map(
            kernel,
            allocations,
            Cells { start: narrow(range.start)?, end: narrow(range.end)?, ..Cells::default() },
        )
    }

    fn map(&mut self, name: &str, allocations: &[Argument], mut cells: Cells) -> Result<()> {
        let script = self.instance.script.clone();
        let index = index_of("kernel", name, script.reflection.kernels.iter().map(|x| &x.name))?;
        let kernel = &script.reflection.kernels[index];
        let mut types: Vec<DataType> = kernel.inputs.iter().chain(&kernel.output).cloned().collect();
        if types.is_empty() && allocations.len() == 1 {
            types.push(DataType::VOID);
        }
        cells.inputs = self.lend(name, &types, allocations)?;
        if kernel.output.is_some() {
            cells.output = cells.inputs.pop().expect("there is a handle for each type");
        }
        self.run(|instance| instance.launch(index, &cells).map(drop))
    }

    /// Runs a reduction over its inputs, and gives the result.
    pub fn reduce<T: Element>(&mut self, name: &str, inputs: &[Argument]) -> Result<T> {
        let script = self.instance.script.clone();
        let index = index_of("reduction", name, script.reflection.reductions.iter().map(|x| &x.name))?;
        let reduction = &script.reflection.reductions[index];
        check_value(&self.instance, name, &reduction.result, Layout::of::<T>())?;
        let cells = Cells { inputs: self.lend(name, &reduction.inputs, inputs)?, ..Cells::default() };
        let result = self.run(|instance| instance.reduce(index, &cells))?;
        Ok(read_all(&result)?[0])
    }

    /// What the script has said since this was last called.
    pub fn take_events(&mut self) -> Vec<Event> {
        let public = |event| match event {
            runtime::script::Event::Debug(line) => Event::Debug(line),
            runtime::script::Event::Message { id, data } => Event::Message { id, data },
            runtime::script::Event::Lost => Event::Lost,
        };
        self.instance.events.drain(..).map(public).collect()
    }

    /// The handles of the allocations, which the kernel `name` takes as cells of these types.
    fn lend(&mut self, name: &str, types: &[DataType], allocations: &[Argument]) -> Result<Vec<u32>> {
        if types.len() != allocations.len() {
            return Err(invalid(format!("`{name}` takes {} allocations, not {}", types.len(), allocations.len())));
        }
        self.lent.drop_unused(&mut self.instance);
        types
            .iter()
            .zip(allocations)
            .map(|(ty, given)| self.lent.cells(&mut self.instance, name, ty, &given.0))
            .collect()
    }

    fn run<T>(&mut self, job: impl FnOnce(&mut Instance) -> lanewise_base::Result<T>) -> Result<T> {
        let _in_use = self.lent.lock();
        job(&mut self.instance).map_err(|error| Error(error.in_file(&self.name)))
    }
}

impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Script").field(&self.name).finish()
    }
}
