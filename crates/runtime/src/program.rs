//! Programs, kernels and launches, in the terms of the source.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use lanewise_base::{Diagnostic, Result};
use lanewise_driver::{self as driver, BuildOptions};
use lanewise_kir::{ArgumentKind, Grid, Interface, PRINT_BUFFER_BYTES, Param, Space};
use lanewise_llvm as llvm;

use crate::device::Loaded;
use crate::hidden::{self, ProgramVariables};
use crate::vulkan::Running;
use crate::{Binding, Buffer, Device, Executable, print};

pub struct Program {
    kernels: Vec<Arc<Kernel>>,
    variables: Option<Arc<ProgramVariables>>,
}

type Compiled = OnceLock<Result<Arc<dyn Executable>>>;

/// Compiled for its device when it is first launched, since programs often hold many more kernels than they run.
pub struct Kernel {
    device: Arc<dyn Device>,
    source: lanewise_kernel::Kernel,
    variables: Option<Arc<ProgramVariables>>,
    executable: Compiled,
    /// For ranges that are no multiple of their groups. `None` if the kernel takes no such range.
    for_short_groups: Option<Compiled>,
}

#[derive(Clone, Debug)]
pub enum Argument {
    /// A scalar, vector, struct or sampler.
    Bytes(Vec<u8>),
    /// A buffer or an image; `None` is a null pointer.
    Buffer(Option<Buffer>),
    /// A pointer to anywhere in the host's memory, for a device that shares its addresses.
    Address(u64),
    /// This many bytes of local memory.
    Local(u64),
}

/// The work-items to run. Unused dimensions have size 1 and offset 0.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    pub dimensions: u32,
    pub size: [u64; 3],
    pub offset: [u64; 3],
    /// `None` leaves the size of work-groups to the kernel's attribute, or else to the device.
    pub group: Option<[u64; 3]>,
}

/// A launch that has been checked and compiled, and that holds its arguments.
pub struct Launch {
    kernel: Arc<Kernel>,
    executable: Arc<dyn Executable>,
    grid: Grid,
    params: Vec<Binding>,
}

/// A launch whose results later launches and the host will see. Its errors and what it printed come with its end.
pub struct Started {
    launch: Launch,
    running: Result<Option<Running>>,
}

impl Program {
    /// Links the modules. `file` is what messages call them where they have no debug information.
    pub fn new(
        device: Arc<dyn Device>,
        modules: &[llvm::Module],
        file: &str,
        options: &BuildOptions,
    ) -> Result<Program> {
        if modules.iter().any(lanewise_rs_entries::Script::is_in) {
            return Err(Diagnostic::unsupported("RenderScript as a program of kernels").help("use `lanewise run`"));
        }
        if let [module] = modules
            && let Some(loaded) = device.load_native(module, file, options)?
        {
            let ready = |Loaded { source, executable }| {
                Kernel::new(device.clone(), source).inspect(|kernel| _ = kernel.executable.set(Ok(executable)))
            };
            return Ok(Program { kernels: loaded.into_iter().map(ready).collect::<Result<_>>()?, variables: None });
        }
        let modules: Vec<_> = modules.iter().collect();
        let sources = driver::kernels_for(&modules, file, options, device.abilities())?;
        let variables = ProgramVariables::new(&sources, &*device)?.map(Arc::new);
        let takes_short_groups = options.source.standard >= 200 && !options.promises_whole_groups;
        let kernel = |source| {
            let for_short_groups = takes_short_groups.then(OnceLock::new);
            let variables = variables.clone();
            Arc::new(Kernel {
                device: device.clone(),
                source,
                variables,
                executable: OnceLock::new(),
                for_short_groups,
            })
        };
        Ok(Program { kernels: sources.into_iter().map(kernel).collect(), variables })
    }

    /// The bytes of the variables that keep their values between launches.
    pub fn variables_size(&self) -> usize {
        self.variables.as_ref().map_or(0, |variables| variables.size())
    }

    pub fn kernels(&self) -> &[Arc<Kernel>] {
        &self.kernels
    }

    pub fn kernel(&self, name: &str) -> Result<&Arc<Kernel>> {
        let unknown = || Diagnostic::unknown("kernel", name, self.kernels.iter().map(|kernel| kernel.name()));
        self.kernels.iter().find(|kernel| kernel.name() == name).ok_or_else(unknown)
    }

    /// A sentence for a message.
    pub fn list_kernels(&self) -> String {
        let names: Vec<&str> = self.kernels.iter().map(|kernel| kernel.name()).collect();
        if names.is_empty() {
            "the program has no kernel".into()
        } else {
            format!("the kernels are: {}", names.join(", "))
        }
    }
}

/// What a launch must give for it, as a message says that.
pub fn wanted_for(declared: &lanewise_kir::Argument) -> String {
    match declared.kind {
        ArgumentKind::Value => format!("a value of {} bytes", declared.size),
        ArgumentKind::Sampler => "a sampler".into(),
        ArgumentKind::Global | ArgumentKind::Constant => "a buffer".into(),
        ArgumentKind::Image { .. } => "an image".into(),
        ArgumentKind::Local => "a size of local memory".into(),
    }
}

fn spelled(sizes: &[u64]) -> String {
    sizes.iter().map(u64::to_string).collect::<Vec<_>>().join("x")
}

impl Kernel {
    /// One that is a program by itself.
    pub fn new(device: Arc<dyn Device>, source: lanewise_kernel::Kernel) -> Result<Arc<Kernel>> {
        let variables = ProgramVariables::new(std::slice::from_ref(&source), &*device)?.map(Arc::new);
        Ok(Arc::new(Kernel { device, source, variables, executable: OnceLock::new(), for_short_groups: None }))
    }

    pub fn subgroup_width(&self) -> u32 {
        self.source.function().subgroup_width.unwrap_or(self.device.info().subgroup_width.into())
    }

    pub fn name(&self) -> &str {
        &self.source.interface.name
    }

    pub fn interface(&self) -> &Interface {
        &self.source.interface
    }

    pub fn source(&self) -> &lanewise_kernel::Kernel {
        &self.source
    }

    /// Gives an error the place of the kernel's definition.
    pub fn located(&self, error: Diagnostic) -> Diagnostic {
        error.at(self.source.module.place(self.source.function().span))
    }

    /// Bytes of `local` variables, without the arguments.
    pub fn local_memory(&self) -> u64 {
        self.source
            .module
            .globals
            .values()
            .filter(|global| global.space == Space::Local)
            .map(|global| global.size)
            .sum()
    }

    /// Bytes of private variables for each work-item, before any has moved to registers.
    pub fn private_memory(&self) -> u64 {
        self.source.function().slots.values().map(|slot| slot.size).sum()
    }

    /// Fails if the size of work-groups that `range` asks for does not suit the range, the kernel or the device.
    pub fn fixed_group(&self, range: &Range) -> Result<Option<[u64; 3]>> {
        let required = self.interface().required_group.map(|sizes| sizes.map(u64::from));
        let Some(group) = range.group.or(required) else { return Ok(None) };
        let limit = self.device.info().max_group_size as u64;
        let shown = range.dimensions as usize;
        let fits = |axis: usize| self.for_short_groups.is_some() || range.size[axis].is_multiple_of(group[axis]);
        let fault = if let Some(required) = required.filter(|&required| required != group) {
            format!("`{}` requires groups of {}", self.name(), spelled(&required))
        } else if (0..3).any(|axis| group[axis] == 0 || !fits(axis)) {
            format!("groups of {} do not divide {}", spelled(&group[..shown]), spelled(&range.size[..shown]))
        } else if group.into_iter().fold(1, u64::saturating_mul) > limit {
            format!("groups of {} have more than the device's {limit} work-items", spelled(&group[..shown]))
        } else {
            return Ok(Some(group));
        };
        Err(self.located(Diagnostic::invalid(fault)))
    }

    fn check_arguments(&self, arguments: &[Argument]) -> Result<()> {
        let declared = &self.interface().arguments;
        let name = self.name();
        if declared.len() != arguments.len() {
            return Err(Diagnostic::invalid(format!(
                "`{name}` takes {} arguments, not {}",
                declared.len(),
                arguments.len()
            )));
        }
        // Bounds checks must know where a buffer starts and ends.
        let is_checked = |param: &Param| matches!(*param, Param::Size { argument } if declared[argument].kind != ArgumentKind::Local);
        let takes_addresses = self.device.info().shares_addresses && !self.interface().params.iter().any(is_checked);
        let mut local_memory = self.local_memory();
        for (declared, given) in declared.iter().zip(arguments) {
            let fits = match (declared.kind, given) {
                (ArgumentKind::Value, Argument::Bytes(bytes)) => bytes.len() as u64 == declared.size,
                (ArgumentKind::Sampler, Argument::Bytes(bytes)) => bytes.len() == 4,
                (ArgumentKind::Global | ArgumentKind::Constant, Argument::Buffer(_)) => true,
                (ArgumentKind::Global | ArgumentKind::Constant, Argument::Address(_)) => takes_addresses,
                (ArgumentKind::Image { .. }, Argument::Buffer(Some(_))) => true,
                (ArgumentKind::Local, &Argument::Local(size)) => {
                    local_memory = local_memory.saturating_add(size);
                    true
                }
                _ => false,
            };
            if !fits {
                let wanted = wanted_for(declared);
                return Err(Diagnostic::invalid(format!(
                    "the argument `{}` of `{name}` must be {wanted}",
                    declared.name
                )));
            }
        }
        let limit = self.device.info().local_memory;
        match local_memory <= limit {
            true => Ok(()),
            false => Err(Diagnostic::limit(format!(
                "`{name}` needs {local_memory} bytes of local memory, and the device has {limit}"
            ))),
        }
    }

    fn compiled(&self, compiled: &Compiled, load: hidden::Load) -> Result<Arc<dyn Executable>> {
        let load = || load(&*self.device, &self.source, self.variables.as_deref());
        compiled.get_or_init(|| crate::on_large_stack(load)).clone().map_err(|error| self.located(error))
    }

    /// Checks a launch, and compiles the kernel if this is its first.
    pub fn bind(self: &Arc<Self>, range: &Range, arguments: &[Argument]) -> Result<Launch> {
        self.check_arguments(arguments).map_err(|error| self.located(error))?;
        let group = self.fixed_group(range)?;
        let has_short_groups = group.is_some_and(|group| (0..3).any(|d| !range.size[d].is_multiple_of(group[d])));
        let executable = match self.for_short_groups.as_ref().filter(|_| has_short_groups) {
            Some(compiled) => self.compiled(compiled, hidden::load_for_short_groups)?,
            None => self.compiled(&self.executable, hidden::load)?,
        };
        let local_size = group.unwrap_or_else(|| executable.choose_group(range.size.map(|size| size.max(1))));
        let grid = Grid { dimensions: range.dimensions, global_size: range.size, local_size, offset: range.offset };

        let func = self.source.function();
        let bind = |(param, &value): (&Param, _)| {
            Ok(match *param {
                Param::PrintBuffer => Binding::Buffer(Buffer::zeroed(PRINT_BUFFER_BYTES)?),
                Param::FaultBuffer => Binding::Buffer(Buffer::zeroed(lanewise_kernel::FAULT_BUFFER_BYTES)?),
                Param::Field { argument, offset } => {
                    let (Argument::Bytes(bytes), mut bits) = (&arguments[argument], [0; 8]) else {
                        unreachable!("checked above")
                    };
                    let size = func.ty(value).bytes() as usize;
                    bits[..size].copy_from_slice(&bytes[offset as usize..][..size]);
                    Binding::Bits(u64::from_le_bytes(bits))
                }
                Param::Pointer { argument } => match &arguments[argument] {
                    Argument::Buffer(Some(buffer)) => Binding::Buffer(buffer.clone()),
                    &Argument::Local(size) => Binding::Local(size),
                    &Argument::Address(address) => Binding::Bits(address),
                    _ => Binding::Bits(0),
                },
                Param::Size { argument } => Binding::Bits(match &arguments[argument] {
                    Argument::Buffer(Some(buffer)) => buffer.len() as u64,
                    &Argument::Local(size) => size,
                    _ => 0,
                }),
            })
        };
        let params = self.interface().params.iter().zip(func.params()).map(bind).collect::<Result<_>>()?;
        Ok(Launch { kernel: self.clone(), executable, grid, params })
    }
}

impl Launch {
    fn own_buffer(&self, wanted: Param) -> Option<&Buffer> {
        match &self.params[self.kernel.interface().params.iter().position(|&param| param == wanted)?] {
            Binding::Buffer(buffer) => Some(buffer),
            _ => None,
        }
    }

    /// Runs the kernel to its end, and appends what it printed to `printed`. It is an error if some of that was lost.
    pub fn run(self, printed: &mut Vec<u8>) -> Result<()> {
        let loss = crate::in_default_float_mode(|| {
            let outcome = if self.is_empty() { Ok(()) } else { self.executable.launch(&self.grid, &self.params) };
            self.report(outcome, printed)
        })?;
        loss.map_or(Ok(()), Err)
    }

    /// Like `run` for each, without a wait between them. Some may have run after the one whose error this returns.
    pub fn run_all(launches: impl Iterator<Item = Result<Launch>>, printed: &mut Vec<u8>) -> Result<()> {
        let mut finish = |launch: Started| launch.finish(printed)?.map_or(Ok(()), Err);
        let mut started = VecDeque::new();
        for launch in launches {
            started.push_back(launch?.start());
            let ended = started.iter().take_while(|launch| launch.has_ended()).count();
            started.drain(..ended).try_for_each(&mut finish)?;
        }
        started.into_iter().try_for_each(finish)
    }

    pub fn start(self) -> Started {
        let start = || self.executable.start(&self.grid, &self.params);
        let running = if self.is_empty() { Ok(None) } else { crate::in_default_float_mode(start) };
        Started { launch: self, running }
    }

    fn is_empty(&self) -> bool {
        self.grid.global_size.contains(&0)
    }

    /// After the launch has ended with this outcome. Returns what was lost of the printed text.
    fn report(&self, outcome: Result<()>, printed: &mut Vec<u8>) -> Result<Option<Diagnostic>> {
        let mut loss = None;
        if let Some(buffer) = self.own_buffer(Param::PrintBuffer) {
            buffer.fetch()?;
            let output =
                buffer.with_bytes(|bytes| print::format_records(bytes, &self.kernel.interface().print_formats));
            printed.extend(output.text);
            loss = output.loss.map(|loss| self.kernel.located(loss));
        }
        let fault = self.own_buffer(Param::FaultBuffer).and_then(|buffer| self.kernel.source.fault(&buffer.to_vec()));
        fault.map_or(outcome, Err).map(|()| loss).map_err(|error| self.kernel.located(error))
    }
}

impl Started {
    fn has_ended(&self) -> bool {
        self.running.as_ref().ok().and_then(Option::as_ref).is_none_or(Running::has_ended)
    }

    /// Waits, and appends what the kernel printed to `printed`. Returns what was lost of that, which fails no launch in
    /// OpenCL.
    pub fn finish(self, printed: &mut Vec<u8>) -> Result<Option<Diagnostic>> {
        crate::in_default_float_mode(|| {
            let outcome = self.running.and_then(|running| running.map_or(Ok(()), Running::wait));
            self.launch.report(outcome, printed)
        })
    }
}
