//! Runs kernels from the module that `compile --target vulkan` ships, as any host of that module would.
//!
//! That interface cannot express every launch. Where the shader would not do exactly what the script means, nothing is
//! run here, and the kernel's entry takes over as on any other device.

use std::collections::HashMap;
use std::sync::Arc;

use lanewise_base::{Diagnostic, Result};
use lanewise_driver::ScriptModule;
use lanewise_renderscript::abi::{Call, Field};
use lanewise_rs_entries::Script;
use lanewise_rsov::Needs;
use lanewise_vulkan::script_binding::{FIRST_ALLOCATION, FIRST_INPUT, OUTPUT, SIZES, VARIABLES};
use lanewise_vulkan::{EntryPoint, Place};

use super::{Descriptor, Objects, words_of, write_words};
use crate::Buffer;
use crate::vulkan::{Bound, Dispatch, Gpu, Pipeline, Region};

/// Every device allows groups of these sizes.
const ROW_GROUP: [u32; 3] = [128, 1, 1];
const PICTURE_GROUP: [u32; 3] = [16, 4, 1];
/// An allocation's entry among the sizes: a word that is not used, its element's size, and its three sizes.
const SIZE_WORDS: usize = 5;

pub struct ShippedModule {
    gpu: Arc<Gpu>,
    module: ScriptModule,
    /// By entry point and size of groups.
    pipelines: HashMap<(usize, [u32; 3]), Arc<Pipeline>>,
}

/// A launch that has been checked against its kernel.
pub struct Launch<'a> {
    pub script: &'a Script,
    pub kernel: &'a str,
    pub state: &'a Buffer,
    pub objects: &'a Objects,
    /// The start of the call block.
    pub header: &'a [u32],
    pub size: [u32; 3],
}

/// A launch that is ready to run.
pub struct Prepared<'a> {
    entry: &'a EntryPoint,
    dispatch: Dispatch,
    /// Each variable that the kernel may write: its place in the module's block, and in the script's state.
    written: Vec<(Buffer, Buffer)>,
}

fn cannot(why: impl Into<String>) -> Diagnostic {
    Diagnostic::unsupported(why.into())
}

/// The descriptor that the shader derives from an allocation's four numbers.
fn implied(descriptor: &Descriptor) -> Option<Descriptor> {
    let plain =
        Descriptor::default().with(Field::ElementBytes, descriptor[Field::ElementBytes]).sized(descriptor.dims())?;
    Some(plain.in_nv21().with(Field::Bytes, plain[Field::Bytes]))
}

impl Launch<'_> {
    fn word(&self, word: Call, index: usize) -> u32 {
        self.header[word as usize + index]
    }

    fn check_range(&self, needs: &Needs) -> Result<()> {
        if (0..3).any(|axis| self.size[axis] != self.word(Call::Dims, axis).max(1)) {
            return Err(cannot("the launch leaves out some cells"));
        }
        if needs.axes.iter().any(|&axis| self.word(Call::Dims, axis) == 0) {
            return Err(cannot("the kernel asks for the size of an axis that its allocations lack"));
        }
        Ok(())
    }

    fn allocation(&self, handle: u32) -> Result<(Descriptor, Buffer)> {
        let object = self.objects.get(handle).filter(|object| object.descriptor[Field::DimX] > 0);
        let found = object.and_then(|object| Some((object.descriptor, object.data.clone()?)));
        found.ok_or_else(|| cannot("an allocation is not set"))
    }

    fn cells(&self, handle: u32, cell_bytes: u32) -> Result<Buffer> {
        let (descriptor, data) = self.allocation(handle)?;
        if descriptor[Field::ElementBytes] != cell_bytes {
            return Err(cannot("an allocation's cells are not of the size that the kernel declares"));
        }
        Ok(data)
    }

    /// Binds the allocations that the kernel uses, and their sizes. `names` are those of their variables.
    fn bind_allocations(&self, names: &[String], needs: &Needs, buffers: &mut [Bound]) -> Result<()> {
        let sizes = Buffer::zeroed(4 * SIZE_WORDS * names.len())?;
        for (index, name) in names.iter().enumerate().filter(|(index, _)| needs.allocations.contains(index)) {
            let handle = self.script.offset_of(name).map_or(0, |offset| words_of(self.state, offset as usize, 1)[0]);
            let (descriptor, data) = self.allocation(handle)?;
            let is_implied = |field: usize| implied(&descriptor).is_some_and(|own| own.0[field] == descriptor.0[field]);
            if needs.fields.iter().any(|&(allocation, field)| allocation == index && !is_implied(field)) {
                return Err(cannot(format!("the layout of `{name}` does not follow from its sizes")));
            }
            let [x, y, z] = descriptor.dims();
            write_words(&sizes, 4 * SIZE_WORDS * index, &[0, descriptor[Field::ElementBytes], x, y, z]);
            buffers[FIRST_ALLOCATION as usize + index].buffer = data;
        }
        buffers[SIZES as usize].buffer = sizes;
        Ok(())
    }

    /// Each variable's place in `block`, and in the script's state.
    fn variables(&self, entry: &EntryPoint, block: &Buffer) -> Vec<(Buffer, Buffer)> {
        let places = |(name, place): &(String, Place)| {
            let &Place::Value { offset, size } = place else { return None };
            let in_state = self.state.slice(self.script.offset_of(name)? as usize, size as usize)?;
            Some((block.slice(offset as usize, size as usize)?, in_state))
        };
        entry.named.iter().filter_map(places).collect()
    }
}

impl ShippedModule {
    /// Fails if the device cannot run the module.
    pub fn new(gpu: &Arc<Gpu>, module: ScriptModule) -> Result<ShippedModule> {
        gpu.require_all(&module.shader)?;
        if !gpu.has_scalar_layout && module.shader.entry_points.iter().any(|entry| entry.value_buffer.is_some()) {
            return Err(cannot(format!("the script has variables, and {} lacks scalarBlockLayout", gpu.name())));
        }
        Ok(ShippedModule { gpu: gpu.clone(), module, pipelines: HashMap::new() })
    }

    fn pipeline(&mut self, index: usize, group: [u32; 3], bindings: usize) -> Result<Arc<Pipeline>> {
        if let Some(known) = self.pipelines.get(&(index, group)) {
            return Ok(known.clone());
        }
        let shader = &self.module.shader;
        let constants: Vec<_> = (0..3).zip(group).map(|(id, size)| (id, 4, size.into())).collect();
        let pipeline = Pipeline::new(&self.gpu, &shader.words, &shader.entry_points[index].name, &constants, bindings)?;
        Ok(self.pipelines.entry((index, group)).or_insert(Arc::new(pipeline)).clone())
    }

    /// Changes nothing that the script can see. The error says why the module cannot serve this launch.
    pub fn prepare(&mut self, launch: &Launch) -> Result<Prepared<'_>> {
        let ScriptModule { shader, needs, allocations } = &self.module;
        let is_own = |entry: &EntryPoint| entry.name.strip_prefix("entry_") == Some(launch.kernel);
        let index = shader.entry_points.iter().position(is_own).ok_or_else(|| cannot("the module lacks the kernel"))?;
        let entry = &shader.entry_points[index];
        let needs = &needs[index];
        if let Some(obstacle) = needs.obstacle {
            return Err(cannot(obstacle));
        }
        launch.check_range(needs)?;
        let group = if launch.size[1] == 1 { ROW_GROUP } else { PICTURE_GROUP };
        let groups = [0, 1, 2].map(|axis| launch.size[axis].div_ceil(group[axis]));
        if (0..3).any(|axis| groups[axis] > self.gpu.properties.limits.max_compute_work_group_count[axis]) {
            return Err(cannot("the launch has more groups than one dispatch may"));
        }

        let unused = |_| Ok(Bound::new(Buffer::zeroed(0)?, false));
        let mut buffers: Vec<Bound> =
            (0..FIRST_ALLOCATION as usize + allocations.len()).map(unused).collect::<Result<_>>()?;
        for (input, &bytes) in needs.input_bytes.iter().enumerate() {
            buffers[FIRST_INPUT as usize + input].buffer = launch.cells(launch.word(Call::Inputs, input), bytes)?;
        }
        if let Some(bytes) = needs.output_bytes {
            buffers[OUTPUT as usize].buffer = launch.cells(launch.word(Call::Output, 0), bytes)?;
        }
        launch.bind_allocations(allocations, needs, &mut buffers)?;
        for (_, place) in &entry.named {
            if let &Place::Buffer { binding, is_written, .. } = place {
                buffers[binding as usize].is_written = is_written;
            }
        }
        let block = Buffer::zeroed(entry.value_buffer.map_or(0, |(_, bytes)| bytes as usize))?;
        let variables = launch.variables(entry, &block);
        variables.iter().for_each(|(in_block, in_state)| in_block.copy_from(in_state));
        buffers[VARIABLES as usize] = Bound::private(block, needs.writes_variables);
        let written = if needs.writes_variables { variables } else { Vec::new() };
        if entry.watches_loops {
            buffers.push(Bound::loop_watch()?);
        }

        let pipeline = self.pipeline(index, group, buffers.len())?;
        let regions = vec![Region { groups, pushed: launch.size.map(u32::to_le_bytes).concat() }];
        let entry = &self.module.shader.entry_points[index];
        Ok(Prepared { entry, dispatch: Dispatch { pipeline, buffers, regions }, written })
    }
}

impl Prepared<'_> {
    /// Messages call the kernel `name`.
    pub fn run(self, name: &str) -> Result<()> {
        self.dispatch.run()?;
        self.written.iter().for_each(|(in_block, in_state)| in_state.copy_from(in_block));
        self.dispatch.check_loops(self.entry, name)
    }
}
