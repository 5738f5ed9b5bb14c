//! Carries out the actions.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lanewise_base::{Diagnostic, Result};
use lanewise_builtins::Scalar;
use lanewise_compiler::Usage;
use lanewise_kir::{self as kir, ArgumentKind};
use lanewise_runtime::{Argument, Buffer, Kernel, Program, Range};

use super::actions::{Action, Launch};
use super::allocation::{Allocation, Description, Element, Size};
use super::{Script, arguments, files};

/// Nothing has been written yet, so that a failure leaves no file.
#[derive(Default)]
pub struct Outcome {
    pub files: Vec<(PathBuf, Allocation)>,
    /// Each allocation that a kernel may have written, with the name of a parameter that it was given to.
    pub written: Vec<(String, Allocation)>,
    pub uses_floats: bool,
}

struct Session<'a> {
    program: &'a Program,
    printed: &'a mut Vec<u8>,
    /// What `--set` gave to parameters that are not buffers.
    values: BTreeMap<String, String>,
    allocations: BTreeMap<String, Allocation>,
    first_size: Option<Size>,
    outcome: Outcome,
}

/// What the kernels print goes to `printed`, even if one fails.
pub fn execute(script: &Script, program: &Program, printed: &mut Vec<u8>) -> Result<Outcome> {
    let (values, allocations) = Default::default();
    let mut session = Session { program, printed, values, allocations, first_size: None, outcome: Outcome::default() };
    for action in script.actions_on_kernels()? {
        match action {
            Action::Set(name, value) => session.set(name, value)?,
            Action::Alloc(name, value) => session.name(name, &value)?,
            Action::Invoke(..) | Action::Launch(Launch { from: Some(_), .. } | Launch { user_data: Some(_), .. }) => {
                return Err(Diagnostic::invalid("`--invoke`, `--from` and `--user` apply only to RenderScript"));
            }
            Action::Launch(launch) => session.launch(&launch)?,
            Action::Save(name, path) => {
                let unknown = || Diagnostic::invalid(format!("`--save {name}=...`: there is no allocation `{name}`"));
                let allocation = session.allocations.get(&name).ok_or_else(unknown)?.clone();
                files::check_fits(&path, allocation.element, allocation.size)?;
                session.outcome.files.push((path, allocation));
            }
        }
    }
    Ok(session.outcome)
}

fn takes_allocation(argument: &kir::Argument) -> bool {
    matches!(argument.kind, ArgumentKind::Global | ArgumentKind::Constant | ArgumentKind::Image { .. })
}

/// The element of an output file's allocation.
fn output_element(argument: &kir::Argument, path: &Path) -> Result<Element> {
    let (is_png, is_image) = (files::has_extension(path, "png"), matches!(argument.kind, ArgumentKind::Image { .. }));
    match arguments::pointee(argument) {
        Some(Element { scalar: Scalar::UInt, components: 1 }) | None if is_png => Ok(Element::PIXEL),
        Some(element) => Ok(element),
        None if is_image => Ok(Element { scalar: Scalar::Float, components: 4 }),
        None => Err(Diagnostic::invalid(format!("`{}` points to neither scalars nor vectors", argument.name))
            .help(format!("use `--set {0}=TYPE:SIZE` and `--save {0}=FILE`", argument.name))),
    }
}

impl Session<'_> {
    fn allocation(&mut self, text: &str) -> Result<Allocation> {
        if let Some(named) = self.allocations.get(text) {
            return Ok(named.clone());
        }
        let allocation = Description::new(text).allocation(self.first_size)?;
        self.first_size.get_or_insert(allocation.size);
        Ok(allocation)
    }

    fn name(&mut self, name: String, text: &str) -> Result<()> {
        self.allocation(text).map(|allocation| _ = self.allocations.insert(name, allocation))
    }

    fn set(&mut self, name: String, value: String) -> Result<()> {
        let all = || self.program.kernels().iter().flat_map(|kernel| &kernel.interface().arguments);
        let Some(argument) = all().find(|argument| argument.name == name) else {
            let names: std::collections::BTreeSet<&str> = all().map(|argument| argument.name.as_str()).collect();
            let advice = format!("the parameters are: {}", Vec::from_iter(names).join(", "));
            return Err(
                Diagnostic::invalid(format!("`--set {name}={value}`: no kernel has a parameter `{name}`")).help(advice)
            );
        };
        // Two kernels may use one name for a buffer and for a number, so the value decides.
        let is_numeric = value.split(',').all(|word| word.trim().parse::<f64>().is_ok());
        let is_shared = all().any(|other| other.name == name && takes_allocation(other) != takes_allocation(argument));
        if if is_shared { !is_numeric } else { takes_allocation(argument) } {
            return self.name(name, &value);
        }
        self.values.insert(name, value);
        Ok(())
    }

    fn kernel(&self, launch: &Launch) -> Result<Arc<Kernel>> {
        match (&launch.kernel, self.program.kernels()) {
            (Some(name), _) => self.program.kernel(name).cloned(),
            (None, [only]) => Ok(only.clone()),
            (None, _) => Err(Diagnostic::invalid("choose a kernel with `--launch`").help(self.program.list_kernels())),
        }
    }

    fn launch(&mut self, launch: &Launch) -> Result<()> {
        let kernel = self.kernel(launch)?;
        self.launch_kernel(&kernel, launch).map_err(|error| kernel.located(error))
    }

    fn launch_kernel(&mut self, kernel: &Arc<Kernel>, launch: &Launch) -> Result<()> {
        let (declared, usage) = (&kernel.interface().arguments, kernel.source().usage());
        let named = |argument: &kir::Argument| {
            self.allocations.get(&argument.name).filter(|_| takes_allocation(argument)).cloned()
        };
        let mut bound: Vec<Option<Allocation>> = declared.iter().map(named).collect();
        let open = |bound: &[Option<Allocation>], wanted: &dyn Fn(usize) -> bool| {
            (0..declared.len())
                .find(|&index| takes_allocation(&declared[index]) && bound[index].is_none() && wanted(index))
        };
        let no_room = |option: &str, text: &str| {
            Diagnostic::invalid(format!("`--{option} {text}`: `{}` has no buffer parameter left for it", kernel.name()))
        };

        let (mut input_size, mut in_place) = (None, Vec::new());
        for text in &launch.inputs {
            let index = open(&bound, &|index| !usage.writes[index]).or_else(|| open(&bound, &|_| true));
            let (index, input) = (index.ok_or_else(|| no_room("in", text))?, self.allocation(text)?);
            input_size.get_or_insert(input.size);
            in_place.extend(usage.writes[index].then(|| input.clone()));
            bound[index] = Some(input);
        }
        let output_size = launch.outputs.iter().find_map(|name| Some(self.allocations.get(name)?.size));
        let size = launch.size.or(input_size).or(output_size).or(self.first_size);
        let size = size.ok_or_else(|| {
            Diagnostic::invalid(format!("`{}` needs `--size`, or an input to take it from", kernel.name()))
        })?;

        let (mut outputs, mut in_place) = (Vec::new(), in_place.into_iter());
        for text in &launch.outputs {
            let (path, index) = (Path::new(text), open(&bound, &|index| usage.writes[index]));
            match (index, self.allocations.get(text).cloned()) {
                (Some(index), Some(existing)) => bound[index] = Some(existing),
                (Some(index), None) => {
                    // A range that is just the input's cells in a row leaves the output the input's shape.
                    let shape = input_size
                        .filter(|input| size.dimensions == 1 && input.count() == size.count())
                        .unwrap_or(size);
                    let output = Allocation::zeroed(output_element(&declared[index], path)?, shape)?;
                    outputs.push((path, bound[index].insert(output).clone()));
                }
                (None, None) => outputs.push((path, in_place.next().ok_or_else(|| no_room("out", text))?)),
                (None, Some(_)) => return Err(no_room("out", text)),
            }
        }
        outputs.iter().try_for_each(|(path, output)| files::check_fits(path, output.element, output.size))?;
        self.run(kernel, launch, &usage, size, &bound)?;
        self.outcome.files.extend(outputs.into_iter().map(|(path, output)| (path.to_owned(), output)));
        Ok(())
    }

    fn plain_argument(&self, kernel: &Kernel, index: usize) -> Result<Argument> {
        let declared = &kernel.interface().arguments[index];
        let (name, is_local) = (&declared.name, declared.kind == ArgumentKind::Local);
        let Some(text) = self.values.get(name).filter(|_| !takes_allocation(declared)) else {
            let advice = match declared.kind {
                ArgumentKind::Value | ArgumentKind::Sampler => format!("add `--set {name}=VALUE`"),
                ArgumentKind::Local => format!("add `--set {name}=TYPE:COUNT`"),
                _ => format!("add `--in`, `--out` or `--set {name}=ALLOC`"),
            };
            return Err(
                Diagnostic::invalid(format!("the argument `{name}` of `{}` is missing", kernel.name())).help(advice)
            );
        };
        if !is_local {
            return arguments::value_bytes(kernel, index, text).map(Argument::Bytes);
        }
        let (element, count) = text.split_once(':').unwrap_or(("char", text));
        let bytes = Element::parse(element)
            .zip(Size::parse(count).ok())
            .map(|(one, size)| size.count().saturating_mul(one.bytes() as u64));
        bytes.map(Argument::Local).ok_or_else(|| {
            Diagnostic::invalid(format!("`--set {name}={text}`: expected TYPE:COUNT, or a number of bytes"))
        })
    }

    fn run(
        &mut self,
        kernel: &Arc<Kernel>,
        launch: &Launch,
        usage: &Usage,
        size: Size,
        bound: &[Option<Allocation>],
    ) -> Result<()> {
        let (mut given, mut images) = (Vec::new(), Vec::new());
        for (index, (declared, allocation)) in kernel.interface().arguments.iter().zip(bound).enumerate() {
            let Some(allocation) = allocation else {
                given.push(self.plain_argument(kernel, index)?);
                continue;
            };
            arguments::check_element(declared, allocation.element)?;
            // A file gets what its allocation held when it was asked for.
            for (_, saved) in self.outcome.files.iter_mut().filter(|_| usage.writes[index]) {
                if saved.buffer.overlaps(&allocation.buffer) {
                    saved.buffer = saved.buffer.with_bytes(|bytes| Buffer::from_bytes(bytes))?;
                }
            }
            let mut buffer = allocation.buffer.clone();
            if let ArgumentKind::Image { writable, .. } = declared.kind {
                let (whole, pixels) = arguments::staged_image(&declared.name, allocation)?;
                images.extend(writable.then_some((allocation, pixels)));
                buffer = whole;
            }
            given.push(Argument::Buffer(Some(buffer)));
            let is_new =
                self.outcome.written.iter().all(|(_, known)| known.buffer.address() != allocation.buffer.address());
            self.outcome
                .written
                .extend((usage.writes[index] && is_new).then(|| (declared.name.clone(), allocation.clone())));
        }
        // A kernel with one dimension would see only the first row of a picture.
        let size = if launch.size.is_none() && !usage.is_multidimensional { Size::new(&[size.count()])? } else { size };
        let dimensions = size.dimensions.max(launch.group.map_or(1, |group| group.dimensions)) as u32;
        let range = Range { dimensions, size: size.axes, offset: [0; 3], group: launch.group.map(|group| group.axes) };
        for _ in 0..launch.repeat.unwrap_or(1) {
            kernel.bind(&range, &given)?.run(self.printed)?;
        }
        images.iter().for_each(|(allocation, pixels)| allocation.buffer.copy_from(pixels));
        self.outcome.uses_floats |= usage.uses_floats;
        Ok(())
    }
}
