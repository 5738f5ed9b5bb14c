//! RenderScript kernels, in the layout of Android's RenderScript on Vulkan (RSoV).
//!
//! Kernel `K` stays a function, which the entry point `entry_K` calls for one cell. In set 0, binding 0 holds the
//! script's variables, 1 the allocations' sizes, 2 the output and 3 to 10 the inputs. Beyond RSoV, 11 holds the user
//! data, and the allocations and bound pointers follow from 12.

use lanewise_base::Result;
use lanewise_kir::{
    Builder, EntityRef, Flags, FuncId, Function, GlobalId, IntCond, Module, Op, Query, Space, Type, Value, Values,
};
use lanewise_opt::{replace_params, rewrite, split_offset};
use spirv::{BuiltIn, Capability, Decoration, StorageClass};

use crate::body::{Unit, prepare, write_function};
use crate::kernels::WordBlock;
use crate::objects::{Root, Storage};
use crate::primitive::{Primitive, Primitives, Typed};
use crate::writer::{Id, Writer};
use crate::{Driver, EntryPoint, LaunchValue, Options, Place, Shader, SpecialValues};

/// The intrinsic (allocation's number, field) that gives an element's size, or the size in x, y or z.
pub const ALLOCATION_SIZE: &str = "allocation_size";

const CLASS: StorageClass = StorageClass::Uniform;
const DEFAULT_GROUP: [u32; 3] = [16, 4, 1];

/// The numbers of the bindings.
pub mod script_binding {
    pub const VARIABLES: u32 = 0;
    pub const SIZES: u32 = 1;
    pub const OUTPUT: u32 = 2;
    pub const FIRST_INPUT: u32 = 3;
    pub const USER_DATA: u32 = 11;
    pub const FIRST_ALLOCATION: u32 = 12;
}
use script_binding::{FIRST_ALLOCATION, FIRST_INPUT, OUTPUT, SIZES, USER_DATA, VARIABLES};

/// A scalar or a vector. `f16` goes as `i16`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CellType {
    pub scalar: Type,
    pub count: u32,
}

/// A variable of the script.
pub struct Member {
    pub global: GlobalId,
    pub offset: u32,
    /// `None` for an array or a struct.
    pub ty: Option<CellType>,
}

#[derive(Clone, Copy, Debug)]
pub enum Cell {
    Value(CellType),
    /// A pointer to this many bytes.
    Pointer(u32),
}

#[derive(Clone, Copy, Debug)]
pub enum ScriptParam {
    Input(Cell),
    /// A pointer to this many bytes.
    Output(u32),
    UserData,
    Coordinate(u8),
    /// Gets zeros, as the kernel asks the launch for its sizes with `global_size`.
    Context,
}

pub struct ScriptKernel {
    /// Inlined and optimised. A value has as many parameters as components, and after `params` comes a pointer to
    /// each allocation's data.
    pub func: Function,
    pub params: Vec<ScriptParam>,
    pub returns: Option<CellType>,
}

pub struct Script {
    /// Holds the globals.
    pub module: Module,
    pub members: Vec<Member>,
    pub variable_bytes: u32,
    /// The offsets of the exported variables, in the order of their slots; -1 for an allocation.
    pub exported_offsets: Vec<i64>,
    /// The variables that hold an allocation or a bound pointer.
    pub allocations: Vec<String>,
    pub kernels: Vec<ScriptKernel>,
}

/// Who launches the shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScriptInterface {
    /// Android's driver, which dispatches one group for each cell and enables no float controls.
    Rsov,
    /// A host that pushes the launch's size. The work-items beyond that do nothing.
    Sized,
}

pub fn compile_script(script: &Script, interface: ScriptInterface, driver: Driver) -> Result<Shader> {
    let special_values = match interface {
        ScriptInterface::Rsov => SpecialValues::DriversChoice,
        ScriptInterface::Sized => SpecialValues::Preserved,
    };
    let mut w = Writer::new(Options { features: crate::Features::INT64, special_values, driver });
    w.string(&format!(
        ".rsov.ExportedVars:{}",
        script.exported_offsets.iter().map(|at| format!("{at};")).collect::<String>()
    ));
    w.string(&format!(".rsov.GlobalSize:{}", script.variable_bytes));
    let variables = (!script.members.is_empty()).then(|| declare_variables(&mut w, script));
    let sizes = (!script.allocations.is_empty()).then(|| declare_sizes(&mut w));
    let pushed = (interface == ScriptInterface::Sized).then(|| {
        w.specialise_group_size(DEFAULT_GROUP);
        WordBlock::push_constants(&mut w, 12)
    });
    let mut writer = ScriptWriter { w, script, variables, sizes, pushed };
    let entry_point =
        |kernel: &ScriptKernel| writer.kernel(kernel).map_err(|error| error.at(script.module.place(kernel.func.span)));
    let entry_points = script.kernels.iter().map(entry_point).collect::<Result<_>>()?;
    let (launch_values, capabilities) =
        (Vec::from_iter(pushed.map(|_| (LaunchValue::GlobalSize, 0))), writer.w.capabilities.iter().copied().collect());
    let preserved_widths = writer.w.preserved_widths.iter().copied().collect();
    let words = writer.w.finish()?;
    Ok(Shader { words, capabilities, preserved_widths, launch_values, literal_samplers: Vec::new(), entry_points })
}

impl CellType {
    fn stored(self) -> Type {
        if self.scalar == Type::F16 { Type::I16 } else { self.scalar }
    }

    pub fn bytes(self) -> u32 {
        self.scalar.bytes() * self.count.next_power_of_two()
    }

    fn declare(self, w: &mut Writer) -> Id {
        let storage = match self.scalar.bits() {
            8 => Some((Capability::UniformAndStorageBuffer8BitAccess, "SPV_KHR_8bit_storage")),
            16 => Some((Capability::StorageBuffer16BitAccess, "SPV_KHR_16bit_storage")),
            _ => None,
        };
        w.capabilities.extend(storage.map(|needs| needs.0));
        w.extensions.extend(storage.map(|needs| needs.1));
        let scalar = w.exact_type(self.stored());
        if self.count == 1 { scalar } else { w.ty(spirv::Op::TypeVector, &[scalar, self.count]) }
    }

    fn place(self, variable: Id) -> Typed {
        Typed { variable, class: CLASS, scalar: self.stored(), count: self.count }
    }

    fn read(self, b: &mut Builder, primitives: &mut Primitives, variable: Id, indices: &[Value]) -> Values {
        primitives.emit(b, Primitive::Read(self.place(variable)), indices, &vec![self.scalar; self.count as usize])
    }

    fn buffer(self, w: &mut Writer, binding: u32) -> Id {
        let element = self.declare(w);
        let variable = w.array_buffer(CLASS, element, self.bytes(), binding);
        // One allocation may be the input, the output and a variable's too.
        w.decorate(variable, Decoration::Aliased, &[]);
        variable
    }
}

fn declare_variables(w: &mut Writer, script: &Script) -> Id {
    let member = |member: &Member| {
        let size = script.module.globals[member.global].size as u32;
        let scalar = if (size | member.offset).is_multiple_of(4) { Type::I32 } else { Type::I8 };
        let element = member.ty.unwrap_or(CellType { scalar, count: 1 }).declare(w);
        let length = Some((size / scalar.bytes()).max(1));
        (if member.ty.is_some() { element } else { w.laid_out_array(element, length, scalar.bytes()) }, member.offset)
    };
    let members: Vec<(Id, u32)> = script.members.iter().map(member).collect();
    let block = w.laid_out_struct(&members);
    let variable = w.buffer(CLASS, block, VARIABLES);
    w.decorate(variable, Decoration::Aliased, &[]);
    w.name(block, "struct.__GPUBuffer");
    w.name(variable, "__GPUBlock");
    variable
}

/// RSoV leaves the first word of each entry unused.
fn declare_sizes(w: &mut Writer) -> Id {
    let uint = w.uint_type();
    let entry = w.laid_out_struct(&[4, 8, 12, 16].map(|offset| (uint, offset)));
    w.array_buffer(CLASS, entry, 20, SIZES)
}

fn storage(binding: u32, start: u32) -> Storage {
    Storage::Buffer { binding, start, class: CLASS, may_alias: true }
}

struct ScriptWriter<'a> {
    w: Writer,
    script: &'a Script,
    variables: Option<Id>,
    sizes: Option<Id>,
    pushed: Option<WordBlock>,
}

impl ScriptWriter<'_> {
    fn launch_size(&self, b: &mut Builder, primitives: &mut Primitives, axis: u8) -> Value {
        match self.pushed {
            Some(pushed) => pushed.read(b, primitives, 4 * u32::from(axis), Type::I32),
            None => primitives.builtin(b, BuiltIn::NumWorkgroups)[usize::from(axis)],
        }
    }

    fn cell_number(&self, b: &mut Builder, primitives: &mut Primitives, position: &[Value]) -> Value {
        [1, 0].into_iter().fold(position[2], |outer, axis| {
            let size = self.launch_size(b, primitives, axis);
            let before = b.mul(outer, size);
            b.add(before, position[usize::from(axis)])
        })
    }

    fn kernel(&mut self, kernel: &ScriptKernel) -> Result<EntryPoint> {
        let (script, mut func, mut unit) = (self.script, kernel.func.clone(), Unit::default());
        unit.free_binding = FIRST_ALLOCATION + script.allocations.len() as u32;
        let mut named: Vec<(String, u32)> = Vec::new();
        for member in &script.members {
            unit.objects.add(
                Root::Address(Op::GlobalAddr(member.global)),
                Space::Generic,
                storage(VARIABLES, member.offset),
            );
        }
        let pointers = &func.params()[func.params().len() - script.allocations.len()..];
        for ((name, &param), binding) in script.allocations.iter().zip(pointers).zip(FIRST_ALLOCATION..) {
            unit.objects.add(Root::Param(param), Space::Generic, storage(binding, 0));
            named.push((name.clone(), binding));
        }
        let mut entry = Function::new(format!("entry_{}", func.name), &[], &[]);
        let mut entry_unit = Unit::default();
        let cells = self.bind_params(kernel, &mut func, &mut unit, &mut named);
        prepare(&mut func);
        unit.objects.add_variables(&func, &script.module)?;
        self.read_variables_and_sizes(&mut func, &mut unit.primitives);
        let output = kernel.returns.map(|ty| (ty, ty.buffer(&mut self.w, OUTPUT)));
        named.extend(output.map(|_| ("(output)".to_owned(), OUTPUT)));
        self.build_entry(&mut entry, &mut entry_unit.primitives, kernel, &cells, output);

        entry_unit.callee = Some(write_function(&mut self.w, func, &script.module, &mut unit, false)?);
        let name = entry.name.clone();
        let id = write_function(&mut self.w, entry, &script.module, &mut entry_unit, true)?;
        let group_size = self.pushed.is_none().then_some([1; 3]);
        self.w.entry_point(id, &name, group_size);

        let is_written = |binding| {
            let mut written = unit.objects.all.iter().filter(|object| object.is_written);
            binding == OUTPUT
                || written
                    .any(|object| matches!(object.storage, Storage::Buffer { binding: own, .. } if own == binding))
        };
        let buffers = named
            .into_iter()
            .map(|(name, binding)| (name, Place::Buffer { binding, is_written: is_written(binding), address: None }));
        let variables = script.members.iter().map(|member| {
            let global = &script.module.globals[member.global];
            (global.name.clone(), Place::Value { offset: member.offset, size: global.size as u32 })
        });
        Ok(EntryPoint {
            name,
            group_size,
            push_constant_bytes: self.pushed.map_or(0, |_| 12),
            value_buffer: self.variables.map(|_| (VARIABLES, script.variable_bytes)),
            watches_loops: unit.loop_watch.is_some(),
            local_bytes: 0,
            named: buffers.chain(variables).collect(),
            params: Vec::new(),
        })
    }

    /// Points each pointer parameter at its cell, and gives the variables of the inputs that are values.
    fn bind_params(
        &mut self,
        kernel: &ScriptKernel,
        func: &mut Function,
        unit: &mut Unit,
        named: &mut Vec<(String, u32)>,
    ) -> Vec<Id> {
        let mut params = func.params().iter().copied();
        let (mut inputs, mut cells, mut moved) = (FIRST_INPUT.., Vec::new(), Vec::new());
        for &param in &kernel.params {
            let (name, binding, size) = match param {
                ScriptParam::Input(cell) => {
                    let binding = inputs.next().expect("the range has no end");
                    (format!("(input {})", binding - FIRST_INPUT), binding, cell)
                }
                ScriptParam::Output(size) => ("(output)".to_owned(), OUTPUT, Cell::Pointer(size)),
                ScriptParam::UserData => ("(user data)".to_owned(), USER_DATA, Cell::Pointer(0)),
                ScriptParam::Coordinate(_) | ScriptParam::Context => {
                    moved.extend(params.next().filter(|&param| func.ty(param).is_ptr()).map(|param| (param, None)));
                    continue;
                }
            };
            named.push((name, binding));
            match size {
                Cell::Value(ty) => {
                    cells.push(ty.buffer(&mut self.w, binding));
                    params.nth(ty.count as usize - 1);
                }
                Cell::Pointer(size) => moved.extend(params.next().map(|param| {
                    unit.objects.add(Root::Param(param), Space::Generic, storage(binding, 0));
                    (param, Some(size))
                })),
            }
        }
        replace_params(func, |b, _, param| {
            let Some(size) = moved.iter().find(|known| known.0 == param)?.1 else {
                return Some(b.constant(b.ty(param), 0));
            };
            let position = unit.primitives.builtin(b, BuiltIn::GlobalInvocationId);
            let cell = self.cell_number(b, &mut unit.primitives, &position);
            let offset = b.mul_const(cell, size.into());
            Some(b.ptr_add(param, offset))
        });
        cells
    }

    /// A whole variable that the kernel does not change is read as its own type.
    fn read_variables_and_sizes(&self, func: &mut Function, primitives: &mut Primitives) {
        rewrite(func, |b, data| match data.op {
            Op::Query(Query::GlobalId, axis) => {
                Some(Values::from_slice(&[primitives.builtin(b, BuiltIn::GlobalInvocationId)[usize::from(axis)]]))
            }
            Op::Query(_, axis) => {
                let size = self.launch_size(b, primitives, axis);
                Some(Values::from_slice(&[b.cast(Op::Zext, size, b.ty(data.result()))]))
            }
            Op::Intrinsic(symbol, _) if b.func.symbols[symbol] == ALLOCATION_SIZE => {
                let indices = [b.i32(0), data.args[0], data.args[1]];
                Some(CellType { scalar: Type::I32, count: 1 }.read(b, primitives, self.sizes?, &indices))
            }
            Op::Load(_) if data.flags.has(Flags::INVARIANT) => {
                let (base, 0) = split_offset(b.func, data.args[0]) else { return None };
                let op = b.func.producer(base)?.op;
                let index = self.script.members.iter().position(|member| op == Op::GlobalAddr(member.global))?;
                let loaded = CellType { scalar: b.ty(data.result()), count: data.results().len() as u32 };
                let (variable, member) =
                    (self.variables.filter(|_| self.script.members[index].ty == Some(loaded))?, b.i32(index as i32));
                Some(loaded.read(b, primitives, variable, &[member]))
            }
            _ => None,
        });
    }

    fn build_entry(
        &self,
        entry: &mut Function,
        primitives: &mut Primitives,
        kernel: &ScriptKernel,
        cells: &[Id],
        output: Option<(CellType, Id)>,
    ) {
        let b = &mut Builder::new(entry, Function::ENTRY);
        let (position, mut is_inside) = (primitives.builtin(b, BuiltIn::GlobalInvocationId), b.bool(true));
        for axis in (0..3).filter(|_| self.pushed.is_some()) {
            let size = self.launch_size(b, primitives, axis);
            let is_below = b.icmp(IntCond::Ult, position[usize::from(axis)], size);
            is_inside = b.and(is_inside, is_below);
        }
        b.if_then(is_inside, &[], |b| {
            let (indices, mut cells, mut args) =
                ([b.i32(0), self.cell_number(b, primitives, &position)], cells.iter(), Values::new());
            for &param in &kernel.params {
                match param {
                    ScriptParam::Input(Cell::Value(ty)) => {
                        args.extend(ty.read(b, primitives, *cells.next().expect("each has one"), &indices))
                    }
                    ScriptParam::Coordinate(axis) => args.push(position[usize::from(axis)]),
                    _ => {}
                }
            }
            let results = b.emit(Op::Call(FuncId::new(0)), Flags::NONE, &args, &kernel.func.result_types);
            if let Some((ty, variable)) = output {
                primitives.emit(b, Primitive::Write(ty.place(variable)), &[&indices[..], &results].concat(), &[]);
            }
            Values::new()
        });
        b.ret(&[]);
    }
}
