//! The steps of a RenderScript file.

use std::sync::Arc;

use lanewise_renderscript::abi::Field;
use lanewise_rs_entries::Script;
use lanewise_runtime::Range;
use lanewise_runtime::script::{Cells, Descriptor, Instance};

use crate::Outcome;
use crate::data::Given;
use crate::directives::Action;
use crate::run::{Bound, Session};

pub struct Running {
    script: Arc<Script>,
    instance: Instance,
}

impl Running {
    pub fn new(mut instance: Instance) -> Outcome<Running> {
        instance.init()?;
        Ok(Running { script: instance.script.clone(), instance })
    }

    /// The handle of an allocation whose cells have `dims`, and between them all of the argument's bytes.
    fn allocation(&mut self, argument: &Bound, dims: [u32; 3]) -> Outcome<u32> {
        let buffer = argument.buffer.clone().ok_or("expected a buffer")?;
        let cells: u32 = dims.iter().map(|&length| length.max(1)).product();
        let descriptor = Descriptor::default().with(Field::ElementBytes, buffer.len() as u32 / cells);
        Ok(self.instance.objects.add(descriptor.sized(dims).ok_or("the allocation is too large")?, Some(buffer))?)
    }

    /// A buffer becomes an allocation of one dimension, with a number in each cell.
    fn bytes(&mut self, argument: &Bound) -> Outcome<Vec<u8>> {
        match &argument.data.given {
            Given::Value(bytes) => Ok(bytes.clone()),
            _ => Ok(self.allocation(argument, [argument.data.count(), 0, 0])?.to_le_bytes().into()),
        }
    }

    fn set(&mut self, name: &str, argument: &Bound) -> Outcome {
        let bytes = self.bytes(argument)?;
        let variables = &self.script.reflection.variables;
        let variable = variables.iter().find(|variable| variable.name == name).ok_or("there is no such variable")?;
        let place = self.instance.state.slice(variable.offset as usize, variable.ty.bytes as usize);
        place.ok_or("the variable is outside the state")?.write(&bytes);
        Ok(())
    }

    fn invoke(&mut self, name: &str, arguments: &[Bound]) -> Outcome {
        let script = self.script.clone();
        let invokables = &script.reflection.invokables;
        let index = invokables.iter().position(|known| known.name == name).ok_or("there is no such invokable")?;
        let mut packed = Vec::new();
        for (parameter, argument) in invokables[index].parameters.iter().zip(arguments) {
            packed.resize(parameter.offset as usize, 0);
            packed.extend(self.bytes(argument)?);
        }
        Ok(self.instance.invoke(index, &packed)?)
    }

    /// The arguments are the inputs, and then any output or result.
    fn launch(&mut self, name: &str, range: &Range, arguments: &[Bound]) -> Outcome {
        let script = self.script.clone();
        let dims = [0, 1, 2].map(|axis| if axis < range.dimensions { range.size[axis as usize] as u32 } else { 0 });
        let mut cells_of = |input_count: usize| -> Outcome<Cells> {
            let inputs = arguments.iter().take(input_count).map(|input| self.allocation(input, dims));
            Ok(Cells { inputs: inputs.collect::<Outcome<_>>()?, ..Cells::default() })
        };
        if let Some(index) = script.reflection.reductions.iter().position(|known| known.name == name) {
            let cells = cells_of(script.reflection.reductions[index].inputs.len())?;
            let place = arguments.last().and_then(|last| last.buffer.as_ref()).ok_or("expected a buffer")?;
            place.write(&self.instance.reduce(index, &cells)?.to_vec());
            return Ok(());
        }
        let kernels = &script.reflection.kernels;
        let index = kernels.iter().position(|known| known.name == name).ok_or("there is no such kernel")?;
        let mut cells = cells_of(kernels[index].inputs.len())?;
        if let Some(output) = arguments.get(cells.inputs.len()) {
            cells.output = self.allocation(output, dims)?;
        }
        self.instance.launch(index, &cells)?;
        Ok(())
    }
}

impl Session for Running {
    fn kernel_names(&self) -> Vec<String> {
        self.script.reflection.kernels.iter().map(|kernel| kernel.name.clone()).collect()
    }

    fn perform(&mut self, action: &Action, name: &str, range: Option<&Range>, arguments: &[Bound]) -> Outcome {
        match (action, range, arguments) {
            (Action::Run(_), Some(range), _) => self.launch(name, range, arguments),
            (Action::Set, _, [value]) => self.set(name, value),
            (Action::Invoke, ..) => self.invoke(name, arguments),
            _ => Err("`set:` takes one value".into()),
        }
    }
}
