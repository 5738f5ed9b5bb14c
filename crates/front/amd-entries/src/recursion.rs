//! Keeps recursive calls as calls. The back end inlines every function that has a body, so such a call goes to a
//! declaration of the same name, and the function is compiled on its own.

use lanewise_kir::{Cfg, FuncId, Function, Module, Op, SecondaryMap};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Visit {
    #[default]
    Due,
    OnPath,
    Done,
}

fn callees(func: &Function) -> Vec<FuncId> {
    let callee = |op| if let Op::Call(callee) = op { Some(callee) } else { None };
    func.insts_in(&Cfg::new(func).order).filter_map(|data| callee(data.op)).collect()
}

/// Functions of which every cycle of calls has one.
fn heads_of_cycles(module: &Module) -> Vec<FuncId> {
    let mut visits = SecondaryMap::<FuncId, Visit>::new();
    let mut heads = Vec::new();
    let mut path = vec![(None, module.functions.keys().rev().collect::<Vec<_>>())];
    while let Some((caller, rest)) = path.last_mut() {
        let Some(callee) = rest.pop() else {
            caller.iter().for_each(|&caller| visits[caller] = Visit::Done);
            path.pop();
            continue;
        };
        match visits[callee] {
            Visit::Due => {
                visits[callee] = Visit::OnPath;
                path.push((Some(callee), callees(&module.functions[callee])));
            }
            Visit::OnPath => heads.push(callee),
            Visit::Done => {}
        }
    }
    heads.sort();
    heads.dedup();
    heads
}

/// Gives the functions that must now be compiled on their own.
pub fn break_cycles(module: &mut Module) -> Vec<FuncId> {
    let mut heads = heads_of_cycles(module);
    // A call of a kernel stays the error that it is.
    heads.retain(|&head| !module.functions[head].is_kernel);
    let mut declarations = SecondaryMap::<FuncId, Option<FuncId>>::new();
    for &head in &heads {
        let mut declaration = module.functions[head].hollow_copy();
        declaration.external = true;
        declarations[head] = Some(module.functions.push(declaration));
    }
    for data in module.functions.values_mut().flat_map(|func| func.insts.values_mut()) {
        if let Op::Call(callee) = &mut data.op {
            *callee = declarations[*callee].unwrap_or(*callee);
        }
    }
    heads
}
