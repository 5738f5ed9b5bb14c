//! OpenCL kernels, with clspv's bindings and its reflection instructions.
//!
//! Buffers and images take bindings from 0 in the order of the arguments. The values follow the launch's own numbers
//! in the push constants, or go in a storage buffer at the next binding if they do not fit.

use std::collections::BTreeSet;

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{
    ArgumentKind, Builder, Cfg, Function, Interface, Module, Op, Param, Query, Space, Type, Value, Values,
};
use lanewise_opt::{replace_params, rewrite};
use spirv::{BuiltIn, Decoration, StorageClass};

use crate::body::{Unit, prepare, write_function};
use crate::images::{Binder, Descriptor, LiteralSamplers};
use crate::memory::repack;
use crate::objects::{Root, Storage, address_of};
use crate::primitive::{Primitive, Primitives, Typed};
use crate::writer::{Id, Writer, text};
use crate::{EntryPoint, Features, ImageUse, LaunchValue, Options, Place, Shader, WORK_DIM_SPEC_ID};

/// What every Vulkan device has.
const PUSH_CONSTANT_BYTES: u32 = 128;
const FIRST_LOCAL_SPEC_ID: u32 = 3;
const FIRST_ADDRESS_SPEC_ID: u32 = 1000;
const REFLECTION_EXTENSION: &str = "SPV_KHR_non_semantic_info";
const REFLECTION_SET: &str = "NonSemantic.ClspvReflection.5";

/// Numbers of instructions in the reflection set.
mod reflect {
    pub const KERNEL: u32 = 1;
    pub const ARGUMENT_INFO: u32 = 2;
    pub const STORAGE_BUFFER: u32 = 3;
    pub const POD_STORAGE_BUFFER: u32 = 5;
    pub const POD_PUSH_CONSTANT: u32 = 7;
    pub const SAMPLED_IMAGE: u32 = 8;
    pub const STORAGE_IMAGE: u32 = 9;
    pub const SAMPLER: u32 = 10;
    pub const WORKGROUP: u32 = 11;
    pub const WORKGROUP_SIZE: u32 = 12;
    pub const WORK_DIM: u32 = 14;
    /// In the order of `LaunchValue`.
    pub const LAUNCH_VALUES: [u32; 5] = [15, 17, 18, 19, 20];
    pub const LITERAL_SAMPLER: u32 = 23;
    pub const REQUIRED_WORKGROUP_SIZE: u32 = 24;
}

fn builtin_of(query: Query) -> Option<BuiltIn> {
    Some(match query {
        Query::GlobalId => BuiltIn::GlobalInvocationId,
        Query::LocalId => BuiltIn::LocalInvocationId,
        Query::GroupId => BuiltIn::WorkgroupId,
        _ => return None,
    })
}

/// The number from the host that a query needs.
fn launch_value(query: Query) -> Option<LaunchValue> {
    Some(match query {
        Query::GlobalId => LaunchValue::RegionOffset,
        Query::GroupId => LaunchValue::RegionGroupOffset,
        Query::GlobalSize => LaunchValue::GlobalSize,
        Query::NumGroups => LaunchValue::NumGroups,
        Query::GlobalOffset => LaunchValue::GlobalOffset,
        _ => return None,
    })
}

/// Each kernel is optimised, has its math expanded, and is alone in its module with the globals that it uses.
pub fn compile_kernels(kernels: &[(&Module, &Interface)], options: Options) -> Result<Shader> {
    if kernels.is_empty() {
        return Err(Diagnostic::invalid("there is no kernel, and a Vulkan module needs an entry point"));
    }
    let mut queries = BTreeSet::new();
    for (module, interface) in kernels {
        let func = &module.functions[interface.function];
        let query = |op| if let Op::Query(query, _) = op { Some(query) } else { None };
        queries.extend(func.insts_in(&Cfg::new(func).order).filter_map(|data| query(data.op)));
    }
    let needed: BTreeSet<LaunchValue> = queries.iter().copied().filter_map(launch_value).collect();
    let launch_values: Vec<(LaunchValue, u32)> = needed.into_iter().zip((0..).step_by(16)).collect();
    let prepared = |(module, interface): &(&Module, &Interface)| {
        let mut func = module.functions[interface.function].clone();
        prepare(&mut func);
        func
    };
    let functions: Vec<Function> = kernels.iter().map(prepared).collect();
    let mut w = Writer::new(options);
    let mut shader = Kernels {
        literal_samplers: LiteralSamplers::declare(&mut w, functions.iter()),
        w,
        launch_values,
        next_local: FIRST_LOCAL_SPEC_ID,
        next_address: FIRST_ADDRESS_SPEC_ID,
    };
    let is_specialised = kernels.iter().any(|(_, interface)| interface.required_group.is_none());
    if is_specialised {
        shader.w.specialise_group_size([1; 3]);
    }
    let compile = |(&(module, interface), func): (&(&Module, &Interface), Function)| {
        let place = module.place(func.span);
        shader.kernel(func, module, interface).map_err(|error| error.at(place))
    };
    let compiled: Vec<(Id, EntryPoint)> = kernels.iter().zip(functions).map(compile).collect::<Result<_>>()?;

    shader.w.extensions.insert(REFLECTION_EXTENSION);
    let literal_samplers = shader.literal_samplers.bits();
    for (&bits, binding) in literal_samplers.iter().zip(0..) {
        shader.reflect(reflect::LITERAL_SAMPLER, &[], &[0, binding, bits], None);
    }
    for (value, offset) in shader.launch_values.clone() {
        shader.reflect(reflect::LAUNCH_VALUES[value as usize], &[], &[offset, 12], None);
    }
    if is_specialised {
        shader.reflect(reflect::WORKGROUP_SIZE, &[], &[0, 1, 2], None);
    }
    if queries.contains(&Query::WorkDim) {
        shader.reflect(reflect::WORK_DIM, &[], &[WORK_DIM_SPEC_ID], None);
    }
    kernels
        .iter()
        .zip(&compiled)
        .for_each(|((_, interface), (id, entry))| shader.reflect_kernel(*id, interface, entry));
    let capabilities = shader.w.capabilities.iter().copied().collect();
    let entry_points = compiled.into_iter().map(|x| x.1).collect();
    let preserved_widths = shader.w.preserved_widths.iter().copied().collect();
    Ok(Shader {
        words: shader.w.finish()?,
        capabilities,
        preserved_widths,
        launch_values: shader.launch_values,
        literal_samplers,
        entry_points,
    })
}

/// The module for a driver that does not know non-semantic instructions.
pub fn without_reflection(words: &[u32]) -> Vec<u32> {
    let mut kept = words[..5].to_vec();
    let mut rest = &words[5..];
    let mut set = None;
    while let Some(&first) = rest.first() {
        let inst = rest.split_off(..(first >> 16) as usize).unwrap_or_default();
        let is = |op| first & 0xffff == op as u32;
        if is(spirv::Op::ExtInstImport) && inst[2..] == text(REFLECTION_SET) {
            set = Some(inst[1]);
        } else if !(is(spirv::Op::Extension) && inst[1..] == text(REFLECTION_EXTENSION)
            || is(spirv::Op::ExtInst) && Some(inst[3]) == set)
        {
            kept.extend(inst);
        }
    }
    kept
}

struct Kernels {
    w: Writer,
    launch_values: Vec<(LaunchValue, u32)>,
    literal_samplers: LiteralSamplers,
    next_local: u32,
    next_address: u32,
}

/// A block that is one array of words.
#[derive(Clone, Copy)]
pub struct WordBlock(Typed);

impl WordBlock {
    pub fn push_constants(w: &mut Writer, bytes: u32) -> WordBlock {
        let uint = w.uint_type();
        let array = w.laid_out_array(uint, Some((bytes / 4).max(1)), 4);
        let block = w.laid_out_struct(&[(array, 0)]);
        w.decorate(block, Decoration::Block, &[]);
        let class = StorageClass::PushConstant;
        WordBlock(Typed { variable: w.variable(class, block, None), class, scalar: Type::I32, count: 1 })
    }

    fn buffer(w: &mut Writer, binding: u32) -> WordBlock {
        let uint = w.uint_type();
        let class = StorageClass::StorageBuffer;
        WordBlock(Typed { variable: w.array_buffer(class, uint, 4, binding), class, scalar: Type::I32, count: 1 })
    }

    pub fn read(self, b: &mut Builder, primitives: &mut Primitives, offset: u32, ty: Type) -> Value {
        let unit = if offset.is_multiple_of(4) && ty.bits() >= 32 { Type::I32 } else { Type::I8 };
        let part = |at: u32| {
            let indices = [b.i32(0), b.i32((at / 4) as i32)];
            let word = primitives.word(b, Primitive::Read(self.0), &indices);
            let shifted = b.lshr_const(word, u64::from(at % 4 * 8));
            b.cast(Op::Trunc, shifted, unit)
        };
        let parts: Values = (offset..offset + ty.bytes()).step_by(unit.bytes() as usize).map(part).collect();
        repack(b, &parts, ty)[0]
    }
}

/// The kind of the image or sampler that a parameter stands for, if those are Vulkan's own.
fn descriptor_kind(interface: &Interface, param: Param, features: Features) -> Option<ArgumentKind> {
    let (Param::Field { argument, .. } | Param::Pointer { argument }) = param else { return None };
    let kind = interface.arguments[argument].kind;
    (features.contains(Features::IMAGES) && matches!(kind, ArgumentKind::Image { .. } | ArgumentKind::Sampler))
        .then_some(kind)
}

/// The offset of each argument that is a value, then of each size, and where they end.
fn lay_out_values(
    interface: &Interface,
    func: &Function,
    features: Features,
    start: u32,
) -> (Vec<u32>, Vec<Option<u32>>, u32) {
    let mut end = u64::from(start);
    let mut reserve = |size: u64, align: u64| {
        end = end.next_multiple_of(align.max(1)) + size;
        (end - size) as u32
    };
    let of_argument = |argument: &lanewise_kir::Argument| match argument.kind {
        ArgumentKind::Value => reserve(argument.size, argument.align),
        ArgumentKind::Sampler if !features.contains(Features::IMAGES) => reserve(4, 4),
        _ => 0,
    };
    let arguments: Vec<u32> = interface.arguments.iter().map(of_argument).collect();
    let of_param = |(param, &value): (&Param, &Value)| match *param {
        _ if descriptor_kind(interface, *param, features).is_some() => None,
        Param::Field { argument, offset } => Some(arguments[argument] + offset as u32),
        Param::Size { .. } => Some(reserve(func.ty(value).bytes().into(), 8)),
        _ => None,
    };
    let params = interface.params.iter().zip(func.params()).map(of_param).collect();
    (arguments, params, end.next_multiple_of(4) as u32)
}

impl Kernels {
    /// `func` has been through `prepare`.
    fn kernel(&mut self, mut func: Function, module: &Module, interface: &Interface) -> Result<(Id, EntryPoint)> {
        let mut unit = Unit::default();
        let features = self.w.options.features;
        let launch_bytes = 16 * self.launch_values.len() as u32;
        let lay_out = |start| lay_out_values(interface, &func, features, start);
        let fits = lay_out(launch_bytes).2 <= PUSH_CONSTANT_BYTES;
        let (argument_offsets, offsets, end) = lay_out(if fits { launch_bytes } else { 0 });
        let mut objects = Vec::new();
        let mut descriptors = Vec::new();
        let mut next_binding = 0;
        for (index, &param) in func.params().iter().enumerate() {
            if let Some(kind) = descriptor_kind(interface, interface.params[index], features) {
                descriptors.push(Descriptor::new(param, kind, next_binding));
                next_binding += 1;
                objects.push(None);
                continue;
            }
            let space = func.ty(param).space().filter(|_| offsets[index].is_none());
            let is_users = matches!(interface.params[index], Param::Pointer { .. });
            let may_alias = is_users && !func.param_attributes.get(index).is_some_and(|x| x.no_alias);
            objects.push(space.map(|space| self.add_argument(&mut unit, param, space, may_alias, &mut next_binding)));
        }
        unit.free_binding = next_binding + u32::from(!fits);
        if features.contains(Features::IMAGES) {
            let literals = &self.literal_samplers;
            Binder { w: &mut self.w, primitives: &mut unit.primitives, descriptors: &mut descriptors, literals }
                .bind(&mut func, module)?;
        }
        unit.objects.add_variables(&func, module)?;
        let push_constant_bytes = if fits { end } else { launch_bytes };
        let pushed = WordBlock::push_constants(&mut self.w, push_constant_bytes);
        let values = if fits { pushed } else { WordBlock::buffer(&mut self.w, next_binding) };
        self.answer_queries(&mut func, &mut unit.primitives, pushed, interface.required_group);
        replace_params(&mut func, |b, index, param| {
            Some(values.read(b, &mut unit.primitives, offsets[index]?, b.ty(param)))
        });

        let types: Vec<Type> = func.params().iter().map(|&param| func.ty(param)).collect();
        let id = write_function(&mut self.w, func, module, &mut unit, true)?;
        let group_size = interface.required_group.filter(|_| self.w.group_size.is_none());
        self.w.entry_point(id, &interface.name, group_size);
        let mut descriptors = descriptors.iter().map(Descriptor::place);
        let place = |((object, offset), ty): ((&Option<usize>, &Option<u32>), Type)| {
            if object.is_none()
                && offset.is_none()
                && let Some(place) = descriptors.next()
            {
                return place;
            }
            let Some((index, object)) = object.map(|index| (index, &unit.objects.all[index])) else {
                return Place::Value { offset: offset.unwrap_or(0), size: ty.bytes() };
            };
            let address = object
                .address_spec_id
                .filter(|_| object.address_is_used)
                .map(|id| (id, ty.bytes(), address_of(index, ty)));
            match object.storage {
                Storage::Buffer { binding, .. } => Place::Buffer { binding, is_written: object.is_written, address },
                Storage::LocalArgument { spec_id } => Place::Local { spec_id, element_size: object.word.bytes() },
                _ => unreachable!("an argument is a buffer or local memory"),
            }
        };
        let params: Vec<Place> = objects.iter().zip(&offsets).zip(types).map(place).collect();
        let local_size =
            |storage: &Storage| if let Storage::Local { bytes } = *storage { bytes.next_multiple_of(4) } else { 0 };
        let entry = EntryPoint {
            name: interface.name.clone(),
            group_size,
            push_constant_bytes,
            value_buffer: (!fits).then_some((next_binding, end)),
            watches_loops: unit.loop_watch.is_some(),
            local_bytes: unit.objects.all.iter().map(|object| local_size(&object.storage)).sum(),
            named: name_places(interface, &argument_offsets, &params),
            params,
        };
        Ok((id, entry))
    }

    fn add_argument(
        &mut self,
        unit: &mut Unit,
        param: Value,
        space: Space,
        may_alias: bool,
        next_binding: &mut u32,
    ) -> usize {
        let take = |counter: &mut u32| std::mem::replace(counter, *counter + 1);
        if space == Space::Local {
            self.next_local += u32::from(self.next_local == WORK_DIM_SPEC_ID) << 24;
            return unit.objects.add(
                Root::Param(param),
                space,
                Storage::LocalArgument { spec_id: take(&mut self.next_local) },
            );
        }
        let storage =
            Storage::Buffer { binding: take(next_binding), start: 0, class: StorageClass::StorageBuffer, may_alias };
        let index = unit.objects.add(Root::Param(param), space, storage);
        unit.objects.all[index].address_spec_id = Some(take(&mut self.next_address));
        index
    }

    fn answer_queries(
        &mut self,
        func: &mut Function,
        primitives: &mut Primitives,
        pushed: WordBlock,
        required: Option<[u32; 3]>,
    ) {
        rewrite(func, |b, data| {
            let Op::Query(query, axis) = data.op else { return None };
            let builtin = builtin_of(query);
            let d = usize::from(axis);
            let constant = match (query, self.w.group_size) {
                (Query::LocalSize, Some(sizes)) => Some(sizes[d]),
                (Query::WorkDim, _) => Some(self.w.spec_constant(WORK_DIM_SPEC_ID, Type::I32, 3)),
                _ => None,
            };
            let mut answer = match (builtin, constant) {
                (Some(builtin), _) => primitives.builtin(b, builtin)[d],
                (_, Some(id)) => primitives.word(b, Primitive::Constant(id), &[]),
                _ => b.i32(required.filter(|_| query == Query::LocalSize).map_or(0, |sizes| sizes[d] as i32)),
            };
            if let Some(&(_, offset)) = self.launch_values.iter().find(|known| Some(known.0) == launch_value(query)) {
                let given = pushed.read(b, primitives, offset + 4 * u32::from(axis), Type::I32);
                answer = b.add(answer, given);
            }
            Some(Values::from_slice(&[b.cast(Op::Zext, answer, b.ty(data.result()))]))
        });
    }

    fn reflect(&mut self, number: u32, ids: &[Id], numbers: &[u32], last: Option<Id>) -> Id {
        let void = self.w.ty(spirv::Op::TypeVoid, &[]);
        let set = self.w.import(REFLECTION_SET);
        let numbers: Vec<Id> = numbers.iter().map(|&number| self.w.uint(number)).collect();
        self.w.compute(spirv::Op::ExtInst, void, &[&[set, number], ids, &numbers, last.as_slice()].concat())
    }

    fn reflect_kernel(&mut self, function: Id, interface: &Interface, entry: &EntryPoint) {
        let name = self.w.string(&interface.name);
        let attributes = self.w.string(&interface.attributes);
        let kernel =
            self.reflect(reflect::KERNEL, &[function, name], &[interface.arguments.len() as u32, 0], Some(attributes));
        if let Some(sizes) = interface.required_group {
            self.reflect(reflect::REQUIRED_WORKGROUP_SIZE, &[kernel], &sizes, None);
        }
        let set = self.w.argument_set;
        for ((name, place), ordinal) in entry.named.iter().zip(0..interface.arguments.len() as u32) {
            let name = self.w.string(name);
            let info = Some(self.reflect(reflect::ARGUMENT_INFO, &[name], &[], None));
            let (number, numbers) = match (*place, entry.value_buffer) {
                (Place::Buffer { binding, .. }, _) => (reflect::STORAGE_BUFFER, vec![ordinal, set, binding]),
                (Place::Image { binding, usage: ImageUse::Sampled, .. }, _) => {
                    (reflect::SAMPLED_IMAGE, vec![ordinal, set, binding])
                }
                (Place::Image { binding, usage: ImageUse::Storage, .. }, _) => {
                    (reflect::STORAGE_IMAGE, vec![ordinal, set, binding])
                }
                (Place::Sampler { binding }, _) => (reflect::SAMPLER, vec![ordinal, set, binding]),
                (Place::Local { spec_id, element_size }, _) => {
                    (reflect::WORKGROUP, vec![ordinal, spec_id, element_size])
                }
                (Place::Value { offset, size }, None) => (reflect::POD_PUSH_CONSTANT, vec![ordinal, offset, size]),
                (Place::Value { offset, size }, Some((binding, _))) => {
                    (reflect::POD_STORAGE_BUFFER, vec![ordinal, set, binding, offset, size])
                }
            };
            self.reflect(number, &[kernel], &numbers, info);
        }
    }
}

/// The arguments in order, then the parameters that the compiler added.
fn name_places(interface: &Interface, argument_offsets: &[u32], params: &[Place]) -> Vec<(String, Place)> {
    let value = |(argument, &offset): (&lanewise_kir::Argument, &u32)| {
        let size = if argument.kind == ArgumentKind::Sampler { 4 } else { argument.size as u32 };
        (argument.name.clone(), Place::Value { offset, size })
    };
    let mut named: Vec<(String, Place)> = interface.arguments.iter().zip(argument_offsets).map(value).collect();
    for (param, &place) in interface.params.iter().zip(params) {
        match *param {
            Param::Field { argument, .. } if matches!(place, Place::Sampler { .. }) => named[argument].1 = place,
            Param::Field { .. } => {}
            Param::Pointer { argument } => named[argument].1 = place,
            Param::Size { argument } => named.push((format!("sizeof({})", interface.arguments[argument].name), place)),
            Param::PrintBuffer => named.push(("(printf)".into(), place)),
            Param::FaultBuffer => named.push(("(fault)".into(), place)),
        }
    }
    named
}
