//! Carries out the actions.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use lanewise_base::{Diagnostic, Result};
use lanewise_builtins::Scalar;
use lanewise_kernel::Usage;
use lanewise_kir::{self as kir, ArgumentKind};
use lanewise_runtime::{Argument, Buffer, Kernel, Program, Range};

use super::allocation::{Allocation, Element, Form, Outline, Size};
use super::contents::{Wanted, is_word};
use super::given::{Description, Given};
use super::options::{Action, Launch};
use super::{Actions, arguments, files};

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
    allocations: BTreeMap<String, Rc<Given>>,
    first: Option<Rc<Given>>,
    outcome: Outcome,
}

/// What the kernels print goes to `printed`, even if one fails.
pub fn execute(actions: &Actions, program: &Program, printed: &mut Vec<u8>) -> Result<Outcome> {
    let (values, allocations) = Default::default();
    let mut session = Session { program, printed, values, allocations, first: None, outcome: Outcome::default() };
    for action in actions.actions_on_kernels()? {
        match action {
            Action::Set(name, value) => session.set(name, value)?,
            Action::Alloc(name, value) => session.name(name, &value)?,
            Action::Invoke(..) | Action::Launch(Launch { from: Some(_), .. } | Launch { user_data: Some(_), .. }) => {
                return Err(Diagnostic::invalid("`--invoke`, `--from` and `--user` apply only to RenderScript"));
            }
            Action::Launch(launch) => session.launch(&launch)?,
            Action::Save(name, path) => {
                let unknown = || Diagnostic::invalid(format!("`--save {name}=...`: there is no allocation `{name}`"));
                let allocation = session.allocations.get(&name).ok_or_else(unknown)?.as_it_is()?;
                files::check_fits(&path, &allocation)?;
                session.outcome.files.push((path, allocation));
            }
        }
    }
    Ok(session.outcome)
}

fn takes_allocation(argument: &kir::Argument) -> bool {
    matches!(argument.kind, ArgumentKind::Global | ArgumentKind::Constant | ArgumentKind::Image { .. })
}

/// The element of an output file's allocation. `model` is the allocation that it takes after.
fn output_element(wanted: Wanted, usage: &Usage, path: &Path, model: &Outline) -> Option<Element> {
    let is_picture = files::is_picture(path);
    let depth = model.form.depth.unwrap_or(Scalar::UChar);
    Some(match wanted {
        Wanted::Scalars { scalar, step } => {
            let has_words = model.element == Element::PIXEL || scalar == Scalar::UInt && depth == Scalar::UChar;
            match () {
                _ if is_picture && is_word(Element::new(scalar, 1)) && has_words => Element::PIXEL,
                _ if is_picture || model.element.components > 1 => Element::unpadded(scalar, step.unwrap_or(1)),
                _ => Element::new(scalar, 1),
            }
        }
        Wanted::Cells(element) | Wanted::Vectors(element) => element,
        Wanted::Bytes(bytes @ 1..=3) if is_picture && depth == Scalar::UChar => Element::unpadded(depth, bytes as u32),
        Wanted::Bytes(bytes @ (2 | 6)) if is_picture && depth == Scalar::UShort => {
            Element::unpadded(depth, bytes as u32 / 2)
        }
        Wanted::Bytes(4) if is_picture => Element::PIXEL,
        _ if is_picture => Element::new(depth, 4),
        Wanted::Image if usage.uses_floats => Element::new(Scalar::Float, 4),
        Wanted::Image => Element::new(if model.element.scalar.is_signed() { Scalar::Int } else { Scalar::UInt }, 4),
        Wanted::Anything | Wanted::Bytes(_) | Wanted::Itself => return None,
    })
}

/// What a launch's outputs take after.
fn model_of(source: Option<&Given>, range: Option<Size>) -> Result<Option<Outline>> {
    let Some(source) = source else { return Ok(range.map(Outline::of_size)) };
    let own = source.as_it_is()?.outline();
    // A range that is just the input's cells in fewer dimensions leaves the output the input's shape.
    Ok(Some(match range.filter(|&range| range != own.size.folded(range.dimensions)) {
        Some(size) => Outline { size, form: Form { shape: None, ..own.form }, ..own },
        None => own,
    }))
}

impl Session<'_> {
    fn first_outline(&self) -> Result<Option<Outline>> {
        self.first.as_ref().map(|first| Ok(first.as_it_is()?.outline())).transpose()
    }

    fn allocation(&mut self, text: &str) -> Result<Rc<Given>> {
        if let Some(named) = self.allocations.get(text) {
            return Ok(named.clone());
        }
        let given = Rc::new(Description::new(text).given(|| self.first_outline())?);
        self.first.get_or_insert_with(|| given.clone());
        Ok(given)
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
            self.name(name.clone(), &value)?;
            return self.settle_early(&name);
        }
        self.values.insert(name, value);
        Ok(())
    }

    /// Later allocations may take their size from this one, which depends on its type.
    fn settle_early(&self, name: &str) -> Result<()> {
        let given = &self.allocations[name];
        if given.is_settled() {
            return Ok(());
        }
        let wanted_by = |kernel: &Arc<Kernel>| {
            let index = kernel.interface().arguments.iter().position(|x| x.name == name && takes_allocation(x))?;
            Some(arguments::wanted(kernel, &kernel.source().usage(), index))
        };
        let mut wishes: Vec<Wanted> = self.program.kernels().iter().filter_map(wanted_by).collect();
        wishes.dedup();
        match wishes[..] {
            [only] => given.settle(only).map(drop),
            _ => Ok(()),
        }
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
        let declared = &kernel.interface().arguments;
        let usage = kernel.source().usage();
        let wanted = |index| arguments::wanted(kernel, &usage, index);
        let named = |(index, argument): (usize, &kir::Argument)| {
            let given = self.allocations.get(&argument.name).filter(|_| takes_allocation(argument));
            given.map(|given| given.settle(wanted(index))).transpose()
        };
        let mut bound: Vec<Option<Allocation>> = declared.iter().enumerate().map(named).collect::<Result<_>>()?;
        let open = |bound: &[Option<Allocation>], wanted: &dyn Fn(usize) -> bool| {
            (0..declared.len())
                .find(|&index| takes_allocation(&declared[index]) && bound[index].is_none() && wanted(index))
        };
        let no_room = |option: &str, text: &str| {
            Diagnostic::invalid(format!("`--{option} {text}`: `{}` has no buffer parameter left for it", kernel.name()))
        };

        let mut first_input = None;
        let mut in_place = Vec::new();
        for text in &launch.inputs {
            let index = open(&bound, &|index| !usage.writes[index]).or_else(|| open(&bound, &|_| true));
            let index = index.ok_or_else(|| no_room("in", text))?;
            let given = self.allocation(text)?;
            let input = given.settle(wanted(index))?;
            in_place.extend(usage.writes[index].then(|| input.clone()));
            bound[index] = Some(input);
            first_input.get_or_insert(given);
        }
        // Only now is it known which parameters are left, and a file that `--out` names must get its type.
        let named_output = launch.outputs.iter().position(|name| self.allocations.contains_key(name));
        let named_output = named_output.map(|position| (position, self.allocations[&launch.outputs[position]].clone()));
        if let Some((position, given)) = &named_output {
            let mut left = (0..declared.len()).filter(|&index| usage.writes[index] && bound[index].is_none());
            left.nth(*position).map(|index| given.settle(wanted(index))).transpose()?;
        }
        let source = first_input.or(named_output.map(|output| output.1)).or(self.first.clone());
        let model = model_of(source.as_deref(), launch.size)?.ok_or_else(|| {
            Diagnostic::invalid(format!("`{}` needs `--size`, or an input to take it from", kernel.name()))
        })?;

        let mut outputs = Vec::new();
        let mut in_place = in_place.into_iter();
        for text in &launch.outputs {
            let path = Path::new(text);
            match (open(&bound, &|index| usage.writes[index]), self.allocations.get(text)) {
                (Some(index), Some(existing)) => bound[index] = Some(existing.settle(wanted(index))?),
                (Some(index), None) => {
                    let name = &declared[index].name;
                    let element = output_element(wanted(index), &usage, path, &model).ok_or_else(|| {
                        Diagnostic::invalid(format!("`{name}` points to neither scalars nor vectors"))
                            .help(format!("use `--set {name}=TYPE:SIZE` and `--save {name}=FILE`"))
                    })?;
                    let output = bound[index].insert(model.zeroed(element)?).clone();
                    // A picture that is written as an array stays RGBA.
                    let keeps_channels =
                        wanted(index) == Wanted::Image && (files::is_picture(path) || model.form.depth.is_none());
                    let like = source.as_ref().and_then(|source| source.contents()).filter(|_| keeps_channels);
                    outputs.push((path, output, like));
                }
                (None, None) => outputs.push((path, in_place.next().ok_or_else(|| no_room("out", text))?, None)),
                (None, Some(_)) => return Err(no_room("out", text)),
            }
        }
        outputs.iter().try_for_each(|(path, output, _)| files::check_fits(path, output))?;
        // A kernel with one dimension would see only the first row of a picture.
        let size = launch.size.unwrap_or(model.size.folded(usage.dimensions));
        self.run(kernel, launch, &usage, size, &bound)?;
        for (path, output, like) in outputs {
            let output = match like {
                Some(file) => output.buffer.fetch().and_then(|()| file.narrowed(output))?,
                None => output,
            };
            self.outcome.files.push((path.to_owned(), output));
        }
        Ok(())
    }

    fn plain_argument(&self, kernel: &Kernel, index: usize) -> Result<Argument> {
        let declared = &kernel.interface().arguments[index];
        let name = &declared.name;
        let is_local = declared.kind == ArgumentKind::Local;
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
        let mut given = Vec::new();
        let mut images = Vec::new();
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
        let dimensions = size.dimensions.max(launch.group.map_or(1, |group| group.dimensions)) as u32;
        let range = Range { dimensions, size: size.axes, offset: [0; 3], group: launch.group.map(|group| group.axes) };
        let launches = (0..launch.repeat.unwrap_or(1)).map(|_| kernel.bind(&range, &given));
        lanewise_runtime::Launch::run_all(launches, self.printed)?;
        images.iter().for_each(|(allocation, pixels)| allocation.buffer.copy_from(pixels));
        self.outcome.uses_floats |= usage.uses_floats;
        Ok(())
    }
}
