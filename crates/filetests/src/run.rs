//! Carries out a file's steps on one device, and compares the buffers with what the file expects.

use std::sync::{Arc, OnceLock};

use lanewise_driver::BuildOptions;
use lanewise_input::Input;
use lanewise_rs_entries::Script;
use lanewise_runtime::script::Instance;
use lanewise_runtime::{Buffer, Device, Range, on_large_stack, open_device};

use crate::data::{Data, Expected, Given};
use crate::directives::{Action, Step};
use crate::{Outcome, TestFile, kernels, scripts};

/// A file that is loaded on a device.
pub trait Session {
    fn kernel_names(&self) -> Vec<String>;

    /// `range` is given for [`Action::Run`]. There is a buffer for each [`Given::Buffer`].
    fn perform(&mut self, action: &Action, name: &str, range: Option<&Range>, arguments: &[Bound]) -> Outcome;
}

/// An argument, and its memory if it is a buffer.
pub struct Bound {
    pub data: Data,
    pub buffer: Option<Buffer>,
}

/// A buffer that something is expected of.
struct Observed {
    what: String,
    data: Data,
    buffer: Buffer,
}

enum Source {
    Kir(lanewise_kir::Module),
    Kernels(lanewise_llvm::Module),
    Script(lanewise_llvm::Module),
}

/// What the runs of one file on all devices share.
pub struct Runs {
    file: TestFile,
    source: OnceLock<Result<Source, String>>,
    interpreted: OnceLock<Result<Vec<Vec<u8>>, String>>,
}

impl Runs {
    pub fn new(file: TestFile) -> Runs {
        Runs { file, source: OnceLock::new(), interpreted: OnceLock::new() }
    }

    pub fn file(&self) -> &TestFile {
        &self.file
    }

    pub fn check(&self, name: &str, device: &Arc<dyn Device>) -> Outcome {
        let observed = self.observe(device);
        if let Some((_, message)) = self.file.refusals.iter().find(|(start, _)| start == "*" || name.starts_with(start))
        {
            let error = observed.err().ok_or("the device was expected to refuse the file")?;
            return if error.to_string().contains(message) { Ok(()) } else { Err(error) };
        }
        let observed = observed?;
        if observed.is_empty() {
            return Err("no buffer has `->` and an expected result".into());
        }
        for (index, Observed { what, data, buffer }) in observed.iter().enumerate() {
            let right = match (&data.expected, &data.given) {
                (Expected::Numbers(numbers), _) => numbers,
                (_, Given::Buffer(given)) if *given == self.interpreted()?[index] => {
                    return Err(format!("{what}: the interpreter leaves it as it was").into());
                }
                _ => &self.interpreted()?[index],
            };
            data.compare(&buffer.to_vec(), right).map_err(|error| format!("{what}: {error}"))?;
        }
        Ok(())
    }

    fn interpreted(&self) -> Outcome<&[Vec<u8>]> {
        let interpret = || -> Outcome<_> {
            Ok(self.observe(&open_device("interp")?)?.iter().map(|observed| observed.buffer.to_vec()).collect())
        };
        Ok(self
            .interpreted
            .get_or_init(|| interpret().map_err(|error| error.to_string()))
            .as_ref()
            .map_err(Clone::clone)?)
    }

    fn load(&self, options: &BuildOptions) -> lanewise_base::Result<Source> {
        if self.file.has_extension("kir") {
            return lanewise_kir::parse(&self.file.source).map(Source::Kir);
        }
        let input = Input::read(&self.file.path)?;
        let mut log = lanewise_base::Log::default();
        let module = input.load(&options.source, &mut log).map_err(|error| error.help(log.text))?;
        match Script::is_in(&module) {
            true => Ok(Source::Script(module)),
            false => Ok(Source::Kernels(module)),
        }
    }

    fn open(&self, device: Arc<dyn Device>) -> Outcome<Box<dyn Session>> {
        let options = BuildOptions::parse(&self.file.options)?;
        let source =
            self.source.get_or_init(|| on_large_stack(|| self.load(&options)).map_err(|error| error.to_string()));
        Ok(match source.as_ref().map_err(Clone::clone)? {
            Source::Kir(module) => Box::new(kernels::Kernels::of_kir(device, module, &options)?),
            Source::Kernels(module) => Box::new(kernels::Kernels::of_llvm(device, module, &options)?),
            Source::Script(module) => {
                let file = self.file.path.display().to_string();
                Box::new(scripts::Running::new(Instance::new(device, module, &file, &options)?)?)
            }
        })
    }

    /// The buffers are as the last step has left them, so that one may be set first and written later.
    fn observe(&self, device: &Arc<dyn Device>) -> Outcome<Vec<Observed>> {
        let mut session = self.open(device.clone())?;
        let mut observed = Vec::new();
        for step in &self.file.steps {
            let names = if step.name == "*" { session.kernel_names() } else { vec![step.name.clone()] };
            let ranges = match &step.action {
                Action::Run(ranges) => ranges.iter().map(Some).collect(),
                Action::Invoke | Action::Set => vec![None],
            };
            for name in &names {
                for &range in &ranges {
                    observed.extend(perform(&mut *session, step, name, range)?);
                }
            }
        }
        Ok(observed)
    }
}

fn perform(session: &mut dyn Session, step: &Step, name: &str, range: Option<&Range>) -> Outcome<Vec<Observed>> {
    let over = range.map_or(String::new(), |range| format!(" over {:?}", &range.size[..range.dimensions as usize]));
    let place = format!("line {}, `{name}`{over}", step.line);
    let bind = |text: &String| -> Outcome<Bound> {
        let data = Data::parse(text, range.map_or(1, |range| range.size[0]))?;
        let buffer = if let Given::Buffer(bytes) = &data.given { Some(Buffer::from_bytes(bytes)?) } else { None };
        Ok(Bound { data, buffer })
    };
    let located = |error| format!("{place}: {error}");
    let arguments: Vec<Bound> = step.arguments.iter().map(bind).collect::<Outcome<_>>().map_err(located)?;
    session.perform(&step.action, name, range, &arguments).map_err(located)?;
    let observed = |(index, Bound { data, buffer })| {
        let buffer = buffer.filter(|_| !matches!(data.expected, Expected::Anything))?;
        Some(Observed { what: format!("{place}, argument {index}"), data, buffer })
    };
    Ok(arguments.into_iter().enumerate().filter_map(observed).collect())
}
