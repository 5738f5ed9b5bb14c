//! The steps of a file of kernels.

use std::sync::Arc;

use lanewise_base::Result;
use lanewise_driver::{self as driver, BuildOptions};
use lanewise_kir::{self as kir, ArgumentKind, FuncId, Function, Interface, Param, Space, Type};
use lanewise_runtime::{Argument, Device, Kernel, Program, Range, on_large_stack};

use crate::Outcome;
use crate::data::Given;
use crate::directives::Action;
use crate::run::{Bound, Session};

pub struct Kernels(Vec<Arc<Kernel>>);

impl Kernels {
    pub fn of_llvm(device: Arc<dyn Device>, module: &lanewise_llvm::Module, options: &BuildOptions) -> Result<Kernels> {
        let program = on_large_stack(|| Program::new(device, std::slice::from_ref(module), "", options))?;
        Ok(Kernels(program.kernels().to_vec()))
    }

    pub fn of_kir(device: Arc<dyn Device>, module: &kir::Module, options: &BuildOptions) -> Result<Kernels> {
        let load =
            |(id, func)| Kernel::new(device.clone(), driver::kernel_from_kir(module, interface(id, func), options)?);
        module.functions.iter().filter(|(_, func)| func.is_kernel).map(load).collect::<Result<_>>().map(Kernels)
    }
}

/// One argument for each parameter.
fn interface(function: FuncId, func: &Function) -> Interface {
    let types: Vec<Type> = func.params().iter().map(|&param| func.ty(param)).collect();
    let argument = |(index, ty): (usize, &Type)| kir::Argument {
        name: index.to_string(),
        type_name: String::new(),
        base_type_name: String::new(),
        qualifiers: String::new(),
        kind: match ty.space() {
            None => ArgumentKind::Value,
            Some(Space::Local) => ArgumentKind::Local,
            Some(Space::Constant) => ArgumentKind::Constant,
            Some(_) => ArgumentKind::Global,
        },
        size: ty.bytes().into(),
        align: ty.bytes().into(),
    };
    let param = |(argument, ty): (usize, &Type)| match ty.is_ptr() {
        true => Param::Pointer { argument },
        false => Param::Field { argument, offset: 0 },
    };
    Interface {
        name: func.name.clone(),
        function,
        arguments: types.iter().enumerate().map(argument).collect(),
        params: types.iter().enumerate().map(param).collect(),
        required_group: None,
        attributes: String::new(),
        print_formats: Vec::new(),
    }
}

impl Session for Kernels {
    fn kernel_names(&self) -> Vec<String> {
        self.0.iter().map(|kernel| kernel.name().to_owned()).collect()
    }

    fn perform(&mut self, _: &Action, name: &str, range: Option<&Range>, arguments: &[Bound]) -> Outcome {
        let range = range.ok_or("only a script has variables and invokables")?;
        let kernel = self.0.iter().find(|kernel| kernel.name() == name).ok_or("there is no such kernel")?;
        let argument = |bound: &Bound| match &bound.data.given {
            Given::Value(bytes) => Argument::Bytes(bytes.clone()),
            Given::Buffer(_) | Given::Null => Argument::Buffer(bound.buffer.clone()),
            Given::Local(bytes) => Argument::Local(*bytes),
        };
        let arguments: Vec<Argument> = arguments.iter().map(argument).collect();
        Ok(kernel.bind(range, &arguments)?.run(&mut Vec::new())?)
    }
}
