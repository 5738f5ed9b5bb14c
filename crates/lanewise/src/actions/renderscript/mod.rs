//! Carries out the actions on a script, as an app would through its `ScriptC_` class.

mod objects;
mod values;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use lanewise_base::{Diagnostic, Result};
use lanewise_builtins::Scalar;
use lanewise_renderscript::{DataType, Member, ObjectKind, Reflection, TypeKind, abi};

use lanewise_runtime::Buffer;
use lanewise_runtime::script::{Cells, Event, Instance};

use super::allocation::{Allocation, Element, Form, Outline, Size, kir_type};
use super::contents::Wanted;
use super::options::{Action, Launch};
use super::{Outcome, arguments, files};

struct Session<'a> {
    reflection: &'a Reflection,
    instance: Instance,
    /// What `--alloc` has named.
    names: BTreeMap<String, u32>,
    /// Each allocation of the command line, by the words that made it.
    made: Vec<(String, u32)>,
    waiting: BTreeMap<String, objects::Waiting>,
    forms: BTreeMap<u32, Form>,
    first: Option<Outline>,
    outcome: Outcome,
}

/// What the script says goes to `printed`, even if it fails.
pub fn execute(actions: Vec<Action>, instance: Instance, printed: &mut Vec<u8>) -> Result<Outcome> {
    let script = instance.script.clone();
    let mut session = Session {
        reflection: &script.reflection,
        instance,
        names: BTreeMap::new(),
        made: Vec::new(),
        waiting: BTreeMap::new(),
        forms: BTreeMap::new(),
        first: None,
        outcome: Outcome::default(),
    };
    let result = session.instance.init().and_then(|()| actions.into_iter().try_for_each(|action| session.act(action)));
    for event in &session.instance.events {
        _ = match event {
            Event::Debug(line) => writeln!(printed, "{line}"),
            Event::Message { id, data } => {
                let bytes: String = data.iter().map(|byte| format!(" {byte:02x}")).collect();
                writeln!(printed, "message {id}{}{bytes}", if data.is_empty() { "" } else { ":" })
            }
            Event::Lost => writeln!(printed, "(the script said more at once than its log holds; the rest is lost)"),
        };
    }
    result.and_then(|()| session.finish())
}

fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Session<'_> {
    fn act(&mut self, action: Action) -> Result<()> {
        match action {
            Action::Set(name, text) => self.set(&name, &text),
            Action::Alloc(name, text) => self.name(name, &text),
            Action::Invoke(name, text) => self.invoke(&name, &text),
            Action::Launch(launch) => self.launch(&launch),
            Action::Save(name, path) => {
                let array = self.array_named(&name)?;
                // A file gets what its allocation held when it was asked for.
                array.buffer.fetch()?;
                self.save(
                    path,
                    Allocation { buffer: array.buffer.with_bytes(|bytes| Buffer::from_bytes(bytes))?, ..array },
                )
            }
        }
    }

    fn array_named(&self, name: &str) -> Result<Allocation> {
        if let Some(waiting) = self.waiting.get(name) {
            return waiting.given.as_it_is();
        }
        match self.named(name)? {
            Some(handle) => self.array(handle),
            None => values::find(self.reflection, name)
                .and_then(|(place, _)| values::as_array(&place.ty, &self.value_at(&place))),
        }
    }

    fn finish(mut self) -> Result<Outcome> {
        for (name, handle) in &self.made {
            self.outcome.written.push((name.clone(), self.array(*handle)?));
        }
        for variable in &self.reflection.variables {
            let place = Member { name: variable.name.clone(), offset: variable.offset, ty: variable.ty.clone() };
            let array = match self.named(&variable.name) {
                Ok(Some(handle)) if self.made.iter().all(|made| made.1 != handle) => self.array(handle).ok(),
                Ok(None) => values::as_array(&place.ty, &self.value_at(&place)).ok(),
                _ => None,
            };
            self.outcome.written.extend(array.map(|array| (place.name, array)));
        }
        Ok(Outcome { uses_floats: self.instance.has_used_floats(), ..self.outcome })
    }

    fn save(&mut self, path: PathBuf, array: Allocation) -> Result<()> {
        files::check_fits(&path, &array).map(|()| self.outcome.files.push((path, array)))
    }

    fn bytes_at(&self, place: &Member) -> Buffer {
        self.instance.state.slice(place.offset as usize, place.ty.bytes as usize).expect("variables lie in the state")
    }

    fn value_at(&self, place: &Member) -> Vec<u8> {
        self.bytes_at(place).to_vec()
    }

    /// The bits of one scalar, object or pointer of the variable or the parameter `name`. `owner` is the variable
    /// again, or the invokable.
    fn leaf(&mut self, ty: &DataType, word: &str, owner: &str, name: &str) -> Result<u64> {
        match &ty.kind {
            TypeKind::Object(_) | TypeKind::Pointer(_) if word == "null" => Ok(0),
            &TypeKind::Object(kind) => {
                let cells = self.reflection.cell_types.get(&(owner.into(), name.into())).and_then(values::element_of);
                self.object(kind, word, cells.map_or(Wanted::Anything, Wanted::Cells)).map(u64::from)
            }
            TypeKind::Pointer(pointee) => {
                let wanted = match self.wanted_by(pointee) {
                    Wanted::Cells(Element { scalar, components: 1, .. }) => Wanted::Scalars { scalar, step: None },
                    Wanted::Cells(vector) => Wanted::Vectors(vector),
                    other => other,
                };
                let handle = self.allocation(word, wanted)?;
                // A pointer to scalars may walk over the components of vectors.
                let whole = objects::element_in(&self.descriptor(handle)).map(|x| (x.scalar, x.components));
                let is_component = |&(scalar, _): &(Scalar, u32)| pointee.kind == TypeKind::Number(scalar, 1);
                if self.reflection.has_exact_types && whole.filter(is_component).is_none() {
                    self.check_element(handle, pointee, word, name)?;
                }
                abi::pointer_bits(ty.bytes, handle, 0)
                    .ok_or_else(|| Diagnostic::limit("there are too many allocations"))
            }
            &TypeKind::Number(scalar, _) => {
                let is_known = self.reflection.has_exact_types || scalar == Scalar::Bool;
                let bits = arguments::number(word, kir_type(scalar), is_known.then(|| scalar.is_signed()));
                bits.ok_or_else(|| Diagnostic::invalid(format!("`{name}`: `{word}` is no `{}`", scalar.name())))
            }
            _ => unreachable!("no other type is a leaf"),
        }
    }

    /// Lays out values from words between commas. An `rs_script` takes no word, since there is only one script.
    fn fill(&mut self, name: &str, members: &[Member], text: &str, bytes: &mut [u8]) -> Result<()> {
        let mut leaves = Vec::new();
        for member in members {
            values::for_each_leaf(&member.ty, member.offset, &mut |offset, ty| {
                leaves.push((offset as usize, ty.clone(), &member.name));
                Ok(())
            })?;
        }
        let is_script = |ty: &DataType| ty.kind == TypeKind::Object(ObjectKind::Script);
        let words: Vec<&str> = text.split(',').map(str::trim).filter(|_| !text.is_empty()).collect();
        let wanted = leaves.iter().filter(|leaf| !is_script(&leaf.1)).count();
        // The name of one file may have commas in it.
        let takes_file = wanted == 1 && leaves.iter().all(|leaf| !matches!(leaf.1.kind, TypeKind::Number(..)));
        let words = if takes_file && !text.is_empty() { vec![text] } else { words };
        if words.len() != wanted {
            let types: Vec<String> = members.iter().map(|member| format!("{} {}", member.ty, member.name)).collect();
            let fault = format!("`{name}` takes {}, not {}", plural(wanted, "value"), words.len());
            return Err(Diagnostic::invalid(fault).help(format!("it is declared with ({})", types.join(", "))));
        }
        let mut words = words.into_iter();
        for (offset, ty, member) in leaves {
            let word = if is_script(&ty) { "" } else { words.next().unwrap_or_default() };
            let bits = self.leaf(&ty, word, name, member)?.to_le_bytes().into_iter().chain(std::iter::repeat(0));
            bytes[offset..][..ty.bytes as usize].iter_mut().zip(bits).for_each(|(byte, new)| *byte = new);
        }
        Ok(())
    }

    fn set(&mut self, name: &str, text: &str) -> Result<()> {
        let (place, is_const) = values::find(self.reflection, name)?;
        if is_const {
            return Err(Diagnostic::invalid(format!("`{name}` is constant")));
        }
        let mut bytes = self.value_at(&place);
        self.fill(name, &[Member { offset: 0, ..place.clone() }], text, &mut bytes)?;
        self.bytes_at(&place).write(&bytes);
        Ok(())
    }

    fn invoke(&mut self, name: &str, text: &str) -> Result<()> {
        let invokables = &self.reflection.invokables;
        let unknown = || Diagnostic::unknown("invokable", name, invokables.iter().map(|x| x.name.as_str()));
        let index = invokables.iter().position(|invokable| invokable.name == name).ok_or_else(unknown)?;
        let parameters = &invokables[index].parameters;
        let mut bytes = vec![0; parameters.iter().map(|x| x.offset as usize + x.ty.bytes as usize).max().unwrap_or(0)];
        self.fill(name, parameters, text, &mut bytes)?;
        self.instance.invoke(index, &bytes)
    }

    /// An index among the kernels followed by the reductions.
    fn choose(&self, launch: &Launch) -> Result<usize> {
        let Reflection { kernels, reductions, .. } = self.reflection;
        let names: Vec<&str> =
            kernels.iter().map(|x| &x.name).chain(reductions.iter().map(|x| &x.name)).map(String::as_str).collect();
        match (&launch.kernel, names.len()) {
            (Some(name), _) => names
                .iter()
                .position(|known| known == name)
                .ok_or_else(|| Diagnostic::unknown("kernel", name, names.clone())),
            (None, 1) => Ok(0),
            (None, 0) => {
                Err(Diagnostic::invalid("the script has no kernel").help("call its functions with `--invoke`"))
            }
            (None, _) => Err(Diagnostic::invalid("choose a kernel with `--launch`")
                .help(format!("the kernels are: {}", names.join(", ")))),
        }
    }

    /// Makes the inputs and finds the range. Also gives the size that the allocations have.
    fn cells(
        &mut self,
        launch: &Launch,
        name: &str,
        types: &[DataType],
        output: Option<(&str, u32)>,
    ) -> Result<(Cells, Size)> {
        if launch.inputs.len() != types.len() {
            let fault = format!("`{name}` takes {}, not {}", plural(types.len(), "input"), launch.inputs.len());
            return Err(Diagnostic::invalid(fault).help("give `--in` once for each"));
        }
        let mut given = Vec::new();
        for (text, ty) in launch.inputs.iter().zip(types) {
            given.push((text.as_str(), self.allocation(text, self.wanted_by(ty))?));
            self.check_element(given[given.len() - 1].1, ty, text, name)?;
        }
        let inputs = given.iter().map(|input| input.1).collect();
        let sizes: Vec<(&str, Size)> =
            given.into_iter().chain(output).map(|(text, x)| (text, objects::size_of(&self.descriptor(x)))).collect();
        if let Some((text, size)) = sizes.iter().find(|other| other.1.axes != sizes[0].1.axes) {
            return Err(Diagnostic::invalid(format!("`{text}` is {size}, but `{}` is {}", sizes[0].0, sizes[0].1)));
        }
        let start = launch.from.unwrap_or_default();
        let reach = launch.size.map(|size| Size {
            axes: [0, 1, 2].map(|axis| size.axes[axis].saturating_add(start[axis].into())),
            ..size
        });
        let whole = sizes.first().map(|first| first.1).or(reach).or(self.first_size());
        let whole = whole
            .ok_or_else(|| Diagnostic::invalid(format!("`{name}` needs `--size`, or an input to take it from")))?;
        let reach = reach.unwrap_or(whole);
        if (0..3).any(|axis| {
            reach.axes[axis] > whole.axes[axis].min(i32::MAX as u64) || u64::from(start[axis]) >= reach.axes[axis]
        }) {
            return Err(Diagnostic::invalid(format!("`--size` and `--from` choose cells of `{name}` outside {whole}")));
        }
        let end = objects::dims_of(Size { dimensions: whole.dimensions, ..reach });
        Ok((Cells { inputs, output: output.map_or(0, |output| output.1), start, end, user_data: [0; 2] }, whole))
    }

    fn launch(&mut self, launch: &Launch) -> Result<()> {
        let index = self.choose(launch)?;
        if launch.group.is_some() || launch.outputs.len() > 1 {
            return Err(Diagnostic::invalid("a script's kernel takes no `--group`, and `--out` at most once"));
        }
        let Some(kernel) = self.reflection.kernels.get(index) else {
            return self.reduce(launch, index - self.reflection.kernels.len());
        };
        let (name, text) = (&kernel.name, launch.outputs.first());
        let wanted = kernel.output.as_ref().map_or(Wanted::Anything, |ty| self.wanted_by(ty));
        let existing = text.map(|text| self.used(text, wanted)).transpose()?.flatten();
        let (mut cells, size) = self.cells(launch, name, &kernel.inputs, text.map(String::as_str).zip(existing))?;
        match (&kernel.output, text, existing) {
            (Some(ty), Some(text), Some(handle)) => self.check_element(handle, ty, text, name)?,
            (Some(ty), Some(text), None) => {
                let ty = self.output_type(ty, &cells, Path::new(text))?;
                let input = cells.inputs.first().map(|&input| self.array(input)).transpose()?;
                let model = input.map(|input| input.outline()).or(self.first.clone());
                cells.output = self.zeroed(text, &ty, size, model)?;
                self.save(text.into(), self.array(cells.output)?)?;
            }
            (Some(ty), None, _) => {
                return Err(
                    Diagnostic::invalid(format!("`{name}` gives a `{ty}`")).help("add `--out FILE` or `--out NAME`")
                );
            }
            (None, Some(text), _) => {
                return Err(Diagnostic::invalid(format!("`--out {text}`: `{name}` has no output")));
            }
            (None, None, _) => {}
        }
        if let Some(text) = &launch.user_data {
            let unwanted = || Diagnostic::invalid(format!("`--user {text}`: `{name}` takes no user data"));
            cells.user_data[1] = self.user_data(kernel.user_data.as_ref().ok_or_else(unwanted)?, text)?;
        }
        (0..launch.repeat.unwrap_or(1)).try_for_each(|_| self.instance.launch(index, &cells).map(drop))
    }

    /// A `void *` points to an allocation.
    fn user_data(&mut self, ty: &DataType, text: &str) -> Result<u32> {
        if ty.bytes == 0 {
            return self.allocation(text, Wanted::Anything);
        }
        let mut bytes = vec![0; ty.bytes as usize];
        self.fill("--user", &[Member { name: "--user".into(), offset: 0, ty: ty.clone() }], text, &mut bytes)?;
        Ok(self.instance.objects.add_block(&Buffer::from_bytes(&bytes)?))
    }

    /// Where the script does not say exactly, the file or the input does.
    fn output_type(&self, declared: &DataType, cells: &Cells, path: &Path) -> Result<DataType> {
        if self.reflection.has_exact_types && declared.bytes > 0 {
            return Ok(declared.clone());
        }
        let pixel =
            (files::is_picture(path) && matches!(declared.bytes, 0 | 4)).then(|| DataType::number(Scalar::UChar, 4));
        let input = cells.inputs.first().and_then(|&handle| objects::element_in(&self.descriptor(handle)));
        let unknown = || Diagnostic::invalid("the type of the output is not known").help("make it with `--alloc`");
        let own = (declared.bytes > 0).then(|| declared.clone());
        pixel.or(own).or(input.map(|x| DataType::number(x.scalar, x.components))).ok_or_else(unknown)
    }

    fn reduce(&mut self, launch: &Launch, index: usize) -> Result<()> {
        let reduce = &self.reflection.reductions[index];
        let (cells, _) = self.cells(launch, &reduce.name, &reduce.inputs, None)?;
        let no_output = || {
            Diagnostic::invalid(format!("`{}` gives a `{}`", reduce.name, reduce.result))
                .help("add `--out FILE` or `--out NAME`")
        };
        let text = launch.outputs.first().ok_or_else(no_output)?;
        let mut result = Buffer::zeroed(reduce.result.bytes as usize)?;
        for _ in 0..launch.repeat.unwrap_or(1) {
            result = self.instance.reduce(index, &cells)?;
        }
        let Some(handle) = self.used(text, Wanted::Itself)? else {
            let array = values::as_array(&reduce.result, &result.to_vec())?;
            self.outcome.written.push((text.clone(), array.clone()));
            return self.save(text.into(), array);
        };
        let room = self.array(handle)?.buffer;
        if room.len() != result.len() {
            let fault = format!(
                "`{}` gives a `{}` of {} bytes, but `{text}` has {}",
                reduce.name,
                reduce.result,
                result.len(),
                room.len()
            );
            return Err(Diagnostic::invalid(fault));
        }
        room.copy_from(&result);
        Ok(())
    }
}
