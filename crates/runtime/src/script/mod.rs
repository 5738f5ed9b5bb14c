//! A running script: the host's side of `lanewise_renderscript::abi`.
//!
//! Kernels run on the script's device. On a GPU, `init`, invokables and the end of a reduction run on the CPU.
//! On Vulkan, a kernel runs from the module that `compile` ships wherever that can express the launch.

mod cells;
mod log;
mod objects;
mod shipped;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use lanewise_base::{Diagnostic, Result, Trace};
use lanewise_driver::BuildOptions;
use lanewise_kir::Grid;
use lanewise_llvm as llvm;
use lanewise_renderscript::abi::{self, Call, DESCRIPTOR_BYTES, FRAME_HANDLE, REDUCTION_LANES, Request, STATE_HANDLE};
use lanewise_renderscript::{KernelSignature, ObjectKind, TypeKind};
use lanewise_rs_entries::{Entry, Holder, Linkage, Part, Script};

use crate::{Binding, Buffer, Device, Executable, Link, open_device};
pub use cells::Cells;
use cells::Needs;
pub use log::Event;
pub use objects::{Descriptor, Object, Objects};
use shipped::ShippedModule;

/// A reduction has a row of accumulators for every so many cells per byte of one, so that combining them costs little.
const CELLS_PER_ACCUMULATOR_BYTE: u64 = 256;
const MAX_ACCUMULATOR_ROWS: u64 = 64;
const HEADER_WORDS: usize = Call::Arguments as usize;

/// Which code ran a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Route {
    /// The module that `compile --target vulkan` ships.
    ShippedModule,
    /// The kernel's entry, and why not that module.
    Entry(String),
}

struct Loaded {
    entry: Entry,
    device: Arc<dyn Device>,
    /// Compiled when it is first needed.
    executable: OnceLock<Result<Box<dyn Executable>>>,
}

impl Loaded {
    fn executable(&self) -> Result<&dyn Executable> {
        let compiled = self.executable.get_or_init(|| crate::on_large_stack(|| self.device.load(&self.entry.kernel)));
        compiled.as_deref().map_err(Clone::clone)
    }
}

pub struct Instance {
    pub script: Arc<Script>,
    /// Or why the device has none.
    shipped: Result<ShippedModule>,
    /// For parts with many work-items, and for the others.
    devices: [Arc<dyn Device>; 2],
    loaded: HashMap<Part, Arc<Loaded>>,
    /// The script's variables, where its reflection says.
    pub state: Buffer,
    pub objects: Objects,
    /// The `rs_script` that stands for this script.
    pub own_handle: u32,
    /// What the script has said so far.
    pub events: Vec<Event>,
    /// One with no room, and one for the parts that use it.
    logs: [Buffer; 2],
    calls: u32,
    began: Instant,
}

fn words_of(buffer: &Buffer, offset: usize, count: usize) -> Vec<u32> {
    let bytes = buffer.slice(offset, 4 * count).expect("the block has these words").to_vec();
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

fn write_words(buffer: &Buffer, offset: usize, words: &[u32]) {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    buffer.slice(offset, bytes.len()).expect("the block has these words").write(&bytes);
}

impl Instance {
    /// Each exported `rs_script` starts as the script itself. `init` has not run yet. Messages call the module `file`.
    pub fn new(device: Arc<dyn Device>, module: &llvm::Module, file: &str, options: &BuildOptions) -> Result<Instance> {
        let script = Arc::new(crate::on_large_stack(|| lanewise_driver::lower_script(module, file, options))?);
        let shipped = match device.gpu() {
            Some(gpu) => {
                let compile =
                    || lanewise_driver::compile_script_for_vulkan(module, file, options.optimization, gpu.driver());
                crate::on_large_stack(compile).and_then(|module| ShippedModule::new(gpu, module))
            }
            None => Err(Diagnostic::unsupported("the device is not Vulkan")),
        };
        let (state, mut objects) = (Buffer::from_bytes(&script.reflection.state)?, Objects::new());
        objects.set(STATE_HANDLE, Some(Objects::block(&state)));
        let own_handle = objects.add(Descriptor::of_kind(ObjectKind::Script), None)?;
        let scripts = script
            .reflection
            .variables
            .iter()
            .filter(|x| x.ty.kind == TypeKind::Object(ObjectKind::Script) && x.ty.bytes >= 4);
        scripts.for_each(|variable| write_words(&state, variable.offset as usize, &[own_handle]));
        let host =
            if device.info().is_gpu { open_device("cpu").or_else(|_| open_device("interp"))? } else { device.clone() };
        let (logs, (loaded, events)) = ([log::new_log(0)?, log::new_log(log::LOG_BYTES)?], Default::default());
        Ok(Instance {
            script,
            shipped,
            devices: [device, host],
            loaded,
            state,
            objects,
            own_handle,
            events,
            logs,
            calls: 0,
            began: Instant::now(),
        })
    }

    /// Whether a part that has run computes with floats.
    pub fn has_used_floats(&self) -> bool {
        let mut functions = self.loaded.values().map(|loaded| loaded.entry.kernel.function());
        functions.any(|func| func.values().any(|value| func.ty(value).is_float()))
    }

    pub fn init(&mut self) -> Result<()> {
        if self.script.reflection.has_init { self.run_alone(Part::Init, &[], &[]) } else { Ok(()) }
    }

    /// `arguments` are laid out as the invokable's parameters say.
    pub fn invoke(&mut self, index: usize, arguments: &[u8]) -> Result<()> {
        self.run_alone(Part::Invoke(index), &[], arguments)
    }

    pub fn launch(&mut self, index: usize, cells: &Cells) -> Result<Route> {
        let (script, part, mut header) = (self.script.clone(), Part::Kernel(index), [0; HEADER_WORDS]);
        let kernel = &script.reflection.kernels[index];
        let is_old_style = !kernel.signature.has(KernelSignature::BY_VALUE);
        let needs = Needs { name: &kernel.name, inputs: &kernel.inputs, output: kernel.output.as_ref(), is_old_style };
        let size = cells.check(&needs, &self.objects, &mut header).map_err(|error| script.located(part, error))?;
        if size.contains(&0) {
            return Ok(Route::Entry("the launch has no cell".into()));
        }
        let route = self.run_many(part, &header, size)?;
        if Trace::get().prints("route") {
            match &route {
                Route::ShippedModule => eprintln!("; `{}` ran from the shipped module", kernel.name),
                Route::Entry(why) => eprintln!("; `{}` ran from its entry: {why}", kernel.name),
            }
        }
        Ok(route)
    }

    /// Gives the result's bytes. How the cells are shared out depends on their number alone, so every device and every
    /// run adds floats in the same order.
    pub fn reduce(&mut self, index: usize, cells: &Cells) -> Result<Buffer> {
        let (script, part, mut header) = (self.script.clone(), Part::Accumulate(index), [0; HEADER_WORDS]);
        let reduce = &script.reflection.reductions[index];
        let needs = Needs { name: &reduce.name, inputs: &reduce.inputs, output: None, is_old_style: false };
        let size = cells.check(&needs, &self.objects, &mut header).map_err(|error| script.located(part, error))?;
        let each = u64::from(reduce.parts.accumulator_size.max(1));
        let rows = (size.iter().product::<u64>() / (each * CELLS_PER_ACCUMULATOR_BYTE)).clamp(1, MAX_ACCUMULATOR_ROWS);
        let count = rows * u64::from(REDUCTION_LANES);
        if size.contains(&0) || count * each > abi::MAX_ALLOCATION_BYTES.into() {
            let error =
                Diagnostic::invalid(format!("`{}` has no cell to reduce, or accumulators of over 64 MiB", reduce.name));
            return Err(script.located(part, error));
        }
        let blocks = [Buffer::zeroed((count * each) as usize)?, Buffer::zeroed(reduce.result.bytes as usize)?];
        let handles = blocks.each_ref().map(|block| self.objects.add_block(block));
        header[Call::Accumulators as usize] = handles[0];
        header[Call::AccumulatorCount as usize] = count as u32;
        header[Call::Output as usize] = handles[1];
        let outcome = self.run_many(part, &header, [REDUCTION_LANES.into(), rows, 1]);
        let outcome = outcome.and_then(|_| self.run_alone(Part::Finish(index), &header, &[]));
        handles.into_iter().for_each(|handle| self.objects.set(handle, None));
        outcome.map(|()| blocks[1].clone())
    }

    fn load(&mut self, part: Part) -> Result<Arc<Loaded>> {
        if let Some(loaded) = self.loaded.get(&part) {
            return Ok(loaded.clone());
        }
        let (script, device) = (&self.script, &self.devices[usize::from(!part.is_parallel())]);
        let linkage = if part.is_parallel() { Linkage::Direct } else { Linkage::Table };
        let entry = crate::on_large_stack(|| lanewise_driver::script_entry(script, part, linkage))?;
        let loaded = Arc::new(Loaded { entry, device: device.clone(), executable: OnceLock::new() });
        Ok(self.loaded.entry(part).or_insert(loaded).clone())
    }

    fn new_call(&mut self, entry: &Entry, header: &[u32]) -> Result<Buffer> {
        let call = Buffer::zeroed(entry.call_bytes as usize)?;
        self.calls = self.calls.wrapping_add(1);
        write_words(&call, 0, header);
        write_words(&call, Call::Seed.offset(), &[self.calls]);
        Ok(call)
    }

    fn handle_in(&self, holder: Holder, call: &Buffer) -> u32 {
        let block = if holder.in_state { &self.state } else { call };
        (words_of(block, holder.offset as usize, 1)[0] as i32 >> holder.shift.min(31)) as u32
    }

    fn run_many(&mut self, part: Part, header: &[u32], size: [u64; 3]) -> Result<Route> {
        let loaded = self.load(part)?;
        let call = self.new_call(&loaded.entry, header)?;
        for &holder in loaded.entry.links.required.iter().filter(|holder| holder.in_state) {
            let holds = |x: &&lanewise_renderscript::Variable| holder.offset.wrapping_sub(x.offset) < x.ty.bytes;
            if let Some(variable) =
                self.script.reflection.variables.iter().find(holds).filter(|_| self.handle_in(holder, &call) == 0)
            {
                let fault = format!("`{}` uses `{}`, which is not set", self.script.name_of(part), variable.name);
                return Err(self.script.located(part, Diagnostic::invalid(fault)));
            }
        }
        let outcome = self.try_shipped(part, &loaded.entry, header, size).and_then(|route| match route {
            Route::ShippedModule => Ok(route),
            Route::Entry(_) => self.run(&loaded, &call, size).map(|()| route),
        });
        outcome.map_err(|error| self.script.located(part, error))
    }

    /// Runs the launch from the shipped module, or says why it is left to the entry.
    fn try_shipped(&mut self, part: Part, entry: &Entry, header: &[u32], size: [u64; 3]) -> Result<Route> {
        let module = match &mut self.shipped {
            Err(error) => return Ok(Route::Entry(error.message().into())),
            Ok(_) if !matches!(part, Part::Kernel(_)) => return Ok(Route::Entry("it is a reduction".into())),
            Ok(_) if entry.links.uses_log => return Ok(Route::Entry("it prints, or reports faults".into())),
            Ok(module) => module,
        };
        let launch = shipped::Launch {
            script: &self.script,
            kernel: self.script.name_of(part),
            state: &self.state,
            objects: &self.objects,
            header,
            size: size.map(|length| length as u32),
        };
        crate::in_default_float_mode(|| match module.prepare(&launch) {
            Ok(prepared) => prepared.run(launch.kernel).map(|()| Route::ShippedModule),
            Err(error) => Ok(Route::Entry(error.message().into())),
        })
    }

    fn run_alone(&mut self, part: Part, header: &[u32], arguments: &[u8]) -> Result<()> {
        let loaded = self.load(part)?;
        let call = self.new_call(&loaded.entry, header)?;
        call.slice(Call::Arguments.offset(), arguments.len()).inspect(|room| room.write(arguments));
        self.objects.set(FRAME_HANDLE, Some(Objects::block(&call)));
        let mut outcome = Ok(true);
        while matches!(outcome, Ok(true)) {
            outcome = self.run(&loaded, &call, [1; 3]).and_then(|()| self.serve(&call));
        }
        self.objects.set(FRAME_HANDLE, Some(Object::default()));
        outcome.map(drop).map_err(|error| self.script.located(part, error))
    }

    /// Does what an entry has asked for, and says whether it wants to go on.
    fn serve(&mut self, call: &Buffer) -> Result<bool> {
        let header = words_of(call, 0, HEADER_WORDS);
        let word = |word: Call| header[word as usize];
        if word(Call::Request) == Request::Create as u32 {
            let handle =
                self.objects.create(Descriptor(std::array::from_fn(|index| header[Call::Descriptor as usize + index])));
            write_words(call, Call::Answer.offset(), &[handle]);
        } else if word(Call::Request) == Request::Launch as u32 {
            let is_own = [0, self.own_handle].contains(&word(Call::Script));
            let index =
                self.script.reflection.kernels.iter().position(|kernel| is_own && kernel.slot == word(Call::Slot));
            let unknown = || Diagnostic::invalid("`rsForEach` names a kernel that this script does not have");
            self.launch(index.ok_or_else(unknown)?, &Cells::requested(&header))?;
        }
        Ok(word(Call::Request) != Request::None as u32)
    }

    fn run(&mut self, loaded: &Loaded, call: &Buffer, size: [u64; 3]) -> Result<()> {
        crate::in_default_float_mode(|| self.execute(loaded, call, size))
    }

    fn execute(&mut self, loaded: &Loaded, call: &Buffer, size: [u64; 3]) -> Result<()> {
        let (links, mut table) = (&loaded.entry.links, vec![Descriptor::default().0; self.objects.count()]);
        self.objects.iter().for_each(|(handle, object)| table[handle as usize] = object.descriptor.0);
        let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs());
        let times = [self.began.elapsed().as_nanos() as u64, now].map(|time| [time as u32, (time >> 32) as u32]);
        write_words(call, Call::Uptime.offset(), times.as_flattened());
        write_words(call, Call::ObjectCount.offset(), &[table.len() as u32]);
        let descriptors = Buffer::zeroed(table.len() * DESCRIPTOR_BYTES)?;
        write_words(&descriptors, 0, table.as_flattened());

        let log = &self.logs[usize::from(links.uses_log)];
        let mut params: Vec<Binding> =
            [&self.state, &descriptors, call, log].map(|block| Binding::Buffer(block.clone())).into();
        for &holder in &links.direct {
            let data = self.objects.get(self.handle_in(holder, call)).and_then(|object| object.data.clone());
            params.push(Binding::Buffer(data.map_or_else(|| Buffer::zeroed(4), Ok)?));
        }
        let executable = loaded.executable()?;
        let grid = Grid { dimensions: 3, global_size: size, local_size: executable.choose_group(size), offset: [0; 3] };
        if links.uses_addresses {
            let link = |(handle, object): (u32, &Object)| {
                Some(Link {
                    place: descriptors.slice(handle as usize * DESCRIPTOR_BYTES, 8)?,
                    target: object.data.clone()?,
                })
            };
            executable.launch_linked(&grid, &params, &self.objects.iter().filter_map(link).collect::<Vec<_>>())?;
        } else {
            executable.launch(&grid, &params)?;
        }
        if links.uses_log { log::drain(log, &loaded.entry, &self.objects, &mut self.events) } else { Ok(()) }
    }
}
