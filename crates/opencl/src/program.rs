//! Programs: source, binaries, building, compiling and linking.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex};

use lanewise_base::{Diagnostic, Log, decode_text};
use lanewise_c::{Keep, Source, compile_opencl_c};
use lanewise_driver::BuildOptions;
use lanewise_input::{Format, read_ir};
use lanewise_llvm::Module;
use lanewise_llvm_io::Form;
use lanewise_runtime as runtime;
use lanewise_spirv::Misfit;
use opencl_sys::*;
use rustc_hash::FxBuildHasher;

use crate::binary::Binary;
use crate::context::Context;
use crate::device::{self, Device};
use crate::ffi::{HostPointer, In, Info, Out, Result, answer, caught, created, lock, require, status};
use crate::object::{Handle, Kind, Object, Ref};

type Notify = Option<extern "C" fn(Handle<Program>, HostPointer)>;

enum Origin {
    Source(Vec<u8>),
    /// The module as it was given, and with the host's values for its specialisation constants.
    Spirv(Vec<u8>, Mutex<Vec<u32>>),
    Binary(Binary),
    Link,
}

pub struct Program {
    pub context: Ref<Context>,
    origin: Origin,
    build: Mutex<Build>,
}

struct Build {
    status: cl_build_status,
    options: String,
    log: String,
    binary: Option<Binary>,
    /// Each kernel object holds a reference too, which forbids another build.
    executable: Option<Arc<runtime::Program>>,
}

impl Kind for Program {
    const INVALID: cl_int = CL_INVALID_PROGRAM;
}

const LINK_OPTIONS: [&str; 2] = ["-create-library", "-enable-link-options"];

impl Program {
    fn new(context: Ref<Context>, origin: Origin) -> Program {
        let binary = if let Origin::Binary(binary) = &origin { Some(binary.clone()) } else { None };
        let build =
            Build { status: CL_BUILD_NONE, options: String::new(), log: String::new(), binary, executable: None };
        Program { context, origin, build: Mutex::new(build) }
    }

    pub fn executable(&self) -> Result<Arc<runtime::Program>> {
        let mut build = lock(&self.build);
        // Some programs take an executable binary to be built already.
        let is_ready =
            |binary: &&Binary| binary.kind == CL_PROGRAM_BINARY_TYPE_EXECUTABLE && build.executable.is_none();
        if let Some(binary) = build.binary.as_ref().filter(is_ready) {
            let link = || self.link(Unit::stored(&binary.modules), &parse_options(&binary.options)?);
            build.executable = runtime::on_large_stack(link).ok();
        }
        build.executable.clone().ok_or(CL_INVALID_PROGRAM_EXECUTABLE)
    }

    /// OpenCL gives information about arguments only if the build asked for it.
    pub fn describes_arguments(&self) -> bool {
        lock(&self.build).binary.as_ref().is_some_and(|binary| binary.options.contains("-cl-kernel-arg-info"))
    }

    fn units(
        &self,
        options: &BuildOptions,
        headers: &[(String, Vec<u8>)],
        log: &mut Log,
    ) -> lanewise_base::Result<Vec<Unit>> {
        Ok(match &self.origin {
            Origin::Source(text) => {
                let module = compile_opencl_c(&Source { headers, ..Source::text(text) }, &options.source, log)?;
                vec![Unit::Parsed(module.into())]
            }
            Origin::Spirv(_, specialized) => vec![Unit::Stored(lanewise_spirv::to_bytes(&lock(specialized)).into())],
            Origin::Binary(binary) => Unit::stored(&binary.modules),
            Origin::Link => return Err(Diagnostic::invalid("a linked program cannot be built again")),
        })
    }

    /// Runs one build, compilation or link, and records its outcome. `failures` are the step's codes for bad options
    /// and for a bad program.
    fn step(
        &self,
        given_options: String,
        kind: cl_program_binary_type,
        stored_options: String,
        failures: [cl_int; 2],
        units: impl FnOnce(&BuildOptions, &mut Log) -> lanewise_base::Result<Vec<Unit>> + Send,
    ) -> Result<()> {
        let mut build = lock(&self.build);
        let has_kernels = build.executable.as_ref().is_some_and(|executable| Arc::strong_count(executable) > 1);
        require(!has_kernels && build.status != CL_BUILD_IN_PROGRESS, CL_INVALID_OPERATION)?;
        build.status = CL_BUILD_IN_PROGRESS;
        drop(build);

        let mut log = Log::default();
        let outcome = caught(|| {
            let mut options = parse_options(&stored_options).map_err(|error| logged(&mut log, &error, failures[0]))?;
            let is_executable = kind == CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
            // Nothing can be linked to an executable, so its other functions would never be called.
            options.source.keep = if is_executable { Keep::Kernels } else { Keep::External };
            let built = runtime::on_large_stack(|| {
                let mut units = units(&options, &mut log)?;
                let modules = units.iter_mut().map(Unit::bytes).collect::<lanewise_base::Result<_>>()?;
                let executable = is_executable.then(|| self.link(units, &options));
                Ok((Binary { kind, options: stored_options, modules }, executable.transpose()?))
            });
            built.map_err(|error| logged(&mut log, &error, failures[1]))
        });
        let result = outcome.as_ref().map(drop).map_err(|&code| code);
        let status = if result.is_ok() { CL_BUILD_SUCCESS } else { CL_BUILD_ERROR };
        let (binary, executable) = outcome.ok().unzip();
        *lock(&self.build) =
            Build { status, options: given_options, log: log.text, binary, executable: executable.flatten() };
        result
    }

    /// Needs the large stack.
    fn link(&self, units: Vec<Unit>, options: &BuildOptions) -> lanewise_base::Result<Arc<runtime::Program>> {
        let mut options = options.clone();
        // SPIR-V has no `-cl-std`, and its groups need not divide the range.
        if units.iter().all(|unit| matches!(unit, Unit::Stored(bytes) if Format::of(bytes) == Format::Spirv)) {
            options.source.standard = 300;
        }
        if let Origin::Source(text) = &self.origin {
            options.text_hash = FxBuildHasher.hash_one(text);
        }
        let modules = units.into_iter().map(Unit::into_module).collect::<lanewise_base::Result<Vec<_>>>()?;
        runtime::Program::new(self.context.device.0.clone(), &modules, "<binary>", &options).map(Arc::new)
    }
}

/// One module of a program.
enum Unit {
    /// LLVM IR or SPIR-V.
    Stored(Arc<[u8]>),
    Parsed(Box<Module>),
}

impl Unit {
    fn stored(modules: &[Arc<[u8]>]) -> Vec<Unit> {
        modules.iter().cloned().map(Unit::Stored).collect()
    }

    /// As a program binary holds it.
    fn bytes(&mut self) -> lanewise_base::Result<Arc<[u8]>> {
        match self {
            Unit::Stored(bytes) => Ok(bytes.clone()),
            Unit::Parsed(module) => lanewise_llvm_io::write(module, Form::Bitcode, None).map(Arc::from),
        }
    }

    fn into_module(self) -> lanewise_base::Result<Module> {
        match self {
            Unit::Stored(bytes) => read_ir(&bytes),
            Unit::Parsed(module) => Ok(*module),
        }
    }
}

/// `LANEWISE_BUILD_OPTIONS` adds to the options of a program that cannot be changed.
fn parse_options(given: &str) -> lanewise_base::Result<BuildOptions> {
    BuildOptions::parse(&format!("{given} {}", std::env::var("LANEWISE_BUILD_OPTIONS").unwrap_or_default()))
}

fn logged(log: &mut Log, error: &Diagnostic, code: cl_int) -> cl_int {
    log.text += &format!("{error}\n");
    code
}

/// Checks what every build call takes, runs the build, and tells the callback when it is over.
fn notifying(
    program: Handle<Program>,
    notify: Notify,
    user_data: HostPointer,
    job: impl FnOnce() -> Result<()>,
) -> Result<()> {
    require(notify.is_some() || user_data.is_null(), CL_INVALID_VALUE)?;
    let result = job();
    notify.inspect(|notify| notify(program, user_data));
    result
}

pub extern "C" fn create_with_source(
    context: Handle<Context>,
    count: cl_uint,
    strings: In<In<u8>>,
    lengths: In<usize>,
    code: Out<cl_int>,
) -> Handle<Program> {
    created(code, || {
        let context = context.get()?;
        let strings = strings.list(count, CL_INVALID_VALUE)?;
        require(count > 0 && !strings.iter().any(In::is_null), CL_INVALID_VALUE)?;
        let mut text = Vec::new();
        for (index, string) in strings.iter().enumerate() {
            match lengths.at(index) {
                None | Some(0) => text.extend(string.c_bytes()),
                // Some programs count the closing zero.
                Some(length) => {
                    text.extend(decode_text(&string.first(length)).into_iter().take_while(|&byte| byte != 0))
                }
            }
        }
        Ok(Handle::create(Program::new(context, Origin::Source(text))))
    })
}

pub extern "C" fn create_with_il(
    context: Handle<Context>,
    il: In<u8>,
    size: usize,
    code: Out<cl_int>,
) -> Handle<Program> {
    created(code, || {
        let context = context.get()?;
        let module = il.first(size);
        require(Format::of(&module) == Format::Spirv, CL_INVALID_VALUE)?;
        let words = lanewise_spirv::from_bytes(&module).or(Err(CL_INVALID_VALUE))?;
        Ok(Handle::create(Program::new(context, Origin::Spirv(module, words.into()))))
    })
}

pub extern "C" fn set_specialization_constant(
    program: Handle<Program>,
    id: cl_uint,
    size: usize,
    value: In<u8>,
) -> cl_int {
    status(|| {
        let program = program.get()?;
        let Origin::Spirv(_, specialized) = &program.origin else { return Err(CL_INVALID_PROGRAM) };
        require(!value.is_null() && size <= size_of::<u64>(), CL_INVALID_VALUE)?;
        lanewise_spirv::specialize(&mut lock(specialized), id, &value.first(size)).map_err(|misfit| match misfit {
            Misfit::UnknownId => CL_INVALID_SPEC_ID,
            Misfit::Size => CL_INVALID_VALUE,
        })
    })
}

/// Ours, or a bare module of LLVM bitcode or SPIR-V.
fn read_binary(bytes: Vec<u8>) -> Result<Binary> {
    if Format::of(&bytes) == Format::Text {
        return Binary::from_bytes(&bytes).ok_or(CL_INVALID_BINARY);
    }
    Ok(Binary { kind: CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, options: String::new(), modules: vec![bytes.into()] })
}

pub extern "C" fn create_with_binary(
    context: Handle<Context>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    lengths: In<usize>,
    binaries: In<In<u8>>,
    binary_status: Out<cl_int>,
    code: Out<cl_int>,
) -> Handle<Program> {
    created(code, || {
        let context = context.get()?;
        require(count > 0 && !lengths.is_null() && !binaries.is_null(), CL_INVALID_VALUE)?;
        device::check_list(count, devices)?;
        let given = binaries.first(count as usize).into_iter().zip(lengths.first(count as usize));
        let read = |(bytes, length): (In<u8>, usize)| {
            require(length > 0 && !bytes.is_null(), CL_INVALID_VALUE).and_then(|()| read_binary(bytes.first(length)))
        };
        let binaries: Vec<_> = given.map(read).collect();
        binary_status.set_all(binaries.iter().map(|binary| *binary.as_ref().err().unwrap_or(&CL_SUCCESS)));
        let binary = binaries.into_iter().collect::<Result<Vec<_>>>()?.swap_remove(0);
        Ok(Handle::create(Program::new(context, Origin::Binary(binary))))
    })
}

/// The device has no built-in kernels, so every name is unknown.
pub extern "C" fn create_with_built_in_kernels(
    context: Handle<Context>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    _names: In<u8>,
    code: Out<cl_int>,
) -> Handle<Program> {
    created(code, || context.get().and(device::check_list(count, devices)).and(Err(CL_INVALID_VALUE)))
}

pub extern "C" fn build(
    handle: Handle<Program>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    options: In<u8>,
    notify: Notify,
    user_data: HostPointer,
) -> cl_int {
    status(|| {
        let program = handle.get()?;
        let given = options.text();
        device::check_list(count, devices)?;
        let stored = match &program.origin {
            Origin::Binary(binary) if given.is_empty() => binary.options.clone(),
            Origin::Binary(binary) if binary.options != given => format!("{} {given}", binary.options),
            Origin::Link => return Err(CL_INVALID_OPERATION),
            _ => given.clone(),
        };
        notifying(handle, notify, user_data, || {
            let failures = [CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE];
            let units = |options: &BuildOptions, log: &mut Log| program.units(options, &[], log);
            program.step(given, CL_PROGRAM_BINARY_TYPE_EXECUTABLE, stored, failures, units)
        })
    })
}

pub extern "C" fn compile(
    handle: Handle<Program>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    options: In<u8>,
    header_count: cl_uint,
    headers: In<Handle<Program>>,
    header_names: In<In<u8>>,
    notify: Notify,
    user_data: HostPointer,
) -> cl_int {
    status(|| {
        let program = handle.get()?;
        device::check_list(count, devices)?;
        let names = header_names.list(header_count, CL_INVALID_VALUE)?;
        let header = |(header, name): (Handle<Program>, In<u8>)| match &header.get()?.origin {
            Origin::Source(text) => Ok((name.text(), text.clone())),
            _ => Err(CL_INVALID_OPERATION),
        };
        let headers = headers.list(header_count, CL_INVALID_VALUE)?.into_iter().zip(names).map(header);
        let headers = headers.collect::<Result<Vec<_>>>()?;
        require(matches!(program.origin, Origin::Source(_) | Origin::Spirv(..)), CL_INVALID_OPERATION)?;
        notifying(handle, notify, user_data, || {
            let failures = [CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE];
            let units = |options: &BuildOptions, log: &mut Log| program.units(options, &headers, log);
            program.step(options.text(), CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, options.text(), failures, units)
        })
    })
}

pub extern "C" fn link(
    context: Handle<Context>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    options: In<u8>,
    input_count: cl_uint,
    inputs: In<Handle<Program>>,
    notify: Notify,
    user_data: HostPointer,
    code: Out<cl_int>,
) -> Handle<Program> {
    let mut linked = Handle::default();
    code.set(status(|| {
        let context = context.get()?;
        let given = options.text();
        device::check_list(count, devices)?;
        require(input_count > 0 && (notify.is_some() || user_data.is_null()), CL_INVALID_VALUE)?;
        let linkable = |input: Handle<Program>| {
            let binary = lock(&input.get()?.build).binary.clone();
            binary.filter(|binary| binary.kind != CL_PROGRAM_BINARY_TYPE_EXECUTABLE).ok_or(CL_INVALID_OPERATION)
        };
        let inputs =
            inputs.list(input_count, CL_INVALID_VALUE)?.into_iter().map(linkable).collect::<Result<Vec<_>>>()?;
        let (own, others): (Vec<_>, Vec<_>) = given.split_whitespace().partition(|word| LINK_OPTIONS.contains(word));
        let is_library = own.contains(&LINK_OPTIONS[0]);
        let is_valid = (is_library || own.is_empty()) && BuildOptions::parse(&others.join(" ")).is_ok();
        require(is_valid, CL_INVALID_LINKER_OPTIONS)?;

        let kind = if is_library { CL_PROGRAM_BINARY_TYPE_LIBRARY } else { CL_PROGRAM_BINARY_TYPE_EXECUTABLE };
        let stored = inputs.iter().map(|input| input.options.as_str()).chain(others).collect::<Vec<_>>().join(" ");
        let units = inputs.iter().flat_map(|input| Unit::stored(&input.modules)).collect();
        // A link that fails still gives a program, for the sake of its log.
        let program = Object::new(Program::new(context, Origin::Link));
        linked = program.retained();
        notifying(linked, notify, user_data, || {
            let failures = [CL_INVALID_LINKER_OPTIONS, CL_LINK_PROGRAM_FAILURE];
            program.step(given.clone(), kind, stored, failures, |_, _| Ok(units))
        })
    }));
    linked
}

pub extern "C" fn get_info(program: Handle<Program>, name: u32, room: usize, to: Out<u8>, size: Out<usize>) -> cl_int {
    answer(room, to, size, || {
        let program = program.get()?;
        let binary = || lock(&program.build).binary.as_ref().map(Binary::to_bytes).unwrap_or_default();
        Ok(match (name, &program.origin) {
            (CL_PROGRAM_REFERENCE_COUNT, _) => Info::of(program.reference_count()),
            (CL_PROGRAM_CONTEXT, _) => Info::of(program.context.handle()),
            (CL_PROGRAM_NUM_DEVICES, _) => Info::of(1u32),
            (CL_PROGRAM_DEVICES, _) => Info::of(program.context.device.handle()),
            (CL_PROGRAM_SOURCE, Origin::Source(text)) => Info::text(text),
            (CL_PROGRAM_SOURCE, _) => Info::text(""),
            (CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT, _) => Info::flag(false),
            (CL_PROGRAM_IL, Origin::Spirv(module, _)) => Info(module.clone()),
            (CL_PROGRAM_IL, _) => Info(Vec::new()),
            (CL_PROGRAM_BINARY_SIZES, _) => Info::of(binary().len()),
            (CL_PROGRAM_BINARIES, _) => {
                // The host passes a pointer to its own storage in the place of the answer, which stays as it is.
                require(to.is_null() || room >= size_of::<usize>(), CL_INVALID_VALUE)?;
                let storage = to.as_input::<Out<u8>>();
                storage.get().inspect(|storage| storage.set_all(binary()));
                Info::of(storage.cast::<usize>().get().unwrap_or_default())
            }
            (CL_PROGRAM_NUM_KERNELS, _) => Info::of(program.executable()?.kernels().len()),
            (CL_PROGRAM_KERNEL_NAMES, _) => {
                let executable = program.executable()?;
                Info::text(executable.kernels().iter().map(|kernel| kernel.name()).collect::<Vec<_>>().join(";"))
            }
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}

pub extern "C" fn get_build_info(
    program: Handle<Program>,
    device: Handle<Device>,
    name: u32,
    room: usize,
    to: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    answer(room, to, size, || {
        let program = program.get()?;
        device.get()?;
        let build = lock(&program.build);
        Ok(match name {
            CL_PROGRAM_BUILD_STATUS => Info::of(build.status),
            CL_PROGRAM_BUILD_OPTIONS => Info::text(&build.options),
            CL_PROGRAM_BUILD_LOG => Info::text(&build.log),
            CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
                Info::of(build.executable.as_ref().map_or(0, |executable| executable.variables_size()))
            }
            CL_PROGRAM_BINARY_TYPE => Info::of(build.binary.as_ref().map_or(CL_PROGRAM_BINARY_TYPE_NONE, |b| b.kind)),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}
