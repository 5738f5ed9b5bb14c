//! The text form, out.

use std::fmt::{self, Display, Formatter};

use crate::{Cfg, Collective, Edge, Flags, Function, Inst, Module, Op, Terminator, Value, ValueDef, float_value};

fn list<T>(
    f: &mut Formatter<'_>,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut Formatter<'_>, T) -> fmt::Result,
) -> fmt::Result {
    for (index, item) in items.into_iter().enumerate() {
        f.write_str(if index > 0 { ", " } else { "" })?;
        write(f, item)?;
    }
    Ok(())
}

/// A name with every byte that could end a word written as `\XX`.
fn name(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        f.write_str("@")?;
        text.bytes().try_for_each(|byte| match byte.is_ascii_alphanumeric() || b"_.$".contains(&byte) {
            true => write!(f, "{}", byte as char),
            false => write!(f, "\\{byte:02x}"),
        })
    })
}

struct Printer<'a> {
    func: &'a Function,
    /// Without it, functions and globals go by their numbers.
    module: Option<&'a Module>,
}

impl Printer<'_> {
    fn value(&self, f: &mut Formatter<'_>, value: Value) -> fmt::Result {
        let ty = self.func.ty(value);
        match self.func.def(value) {
            ValueDef::Undef => write!(f, "undef:{ty}"),
            ValueDef::Const(bits) if ty.is_float() => match float_value(ty, bits) {
                number if number.is_nan() => write!(f, "{bits:#x}:{ty}"),
                number => write!(f, "{number:?}:{ty}"),
            },
            ValueDef::Const(bits) if ty.is_bool() => write!(f, "{bits}:{ty}"),
            ValueDef::Const(bits) => write!(f, "{}:{ty}", ty.signed(bits)),
            _ => write!(f, "{value}"),
        }
    }

    fn values(&self, f: &mut Formatter<'_>, values: &[Value]) -> fmt::Result {
        list(f, values, |f, &value| self.value(f, value))
    }

    fn definitions(&self, f: &mut Formatter<'_>, values: impl IntoIterator<Item = Value>) -> fmt::Result {
        list(f, values, |f, value| write!(f, "{value}: {}", self.func.ty(value)))
    }

    fn edge(&self, f: &mut Formatter<'_>, edge: &Edge) -> fmt::Result {
        write!(f, "{}", edge.block)?;
        if edge.args.is_empty() {
            return Ok(());
        }
        f.write_str("(")?;
        self.values(f, &edge.args)?;
        f.write_str(")")
    }

    fn op(&self, f: &mut Formatter<'_>, op: Op) -> fmt::Result {
        match (op, self.module) {
            (Op::Icmp(condition), _) => write!(f, "icmp {}", condition.name()),
            (Op::Fcmp(condition), _) => write!(f, "fcmp {}", condition.name()),
            (Op::Math(function), _) => write!(f, "math {}", function.name()),
            (Op::Query(query, dimension), _) => write!(f, "{} {dimension}", query.name()),
            (Op::SlotAddr(slot), _) => write!(f, "slot_addr {slot}"),
            (Op::GlobalAddr(id), Some(module)) => write!(f, "global_addr {}", name(&module.globals[id].name)),
            (Op::GlobalAddr(id), None) => write!(f, "global_addr @{id}"),
            (Op::Call(id), Some(module)) => write!(f, "call {}", name(&module.functions[id].name)),
            (Op::Call(id), None) => write!(f, "call @{id}"),
            (Op::Load(align), _) => write!(f, "load {}", align.bytes()),
            (Op::Store(align), _) => write!(f, "store {}", align.bytes()),
            (Op::MemCopy(align), _) => write!(f, "memcopy {}", align.bytes()),
            (Op::MemMove(align), _) => write!(f, "memmove {}", align.bytes()),
            (Op::MemSet(align), _) => write!(f, "memset {}", align.bytes()),
            (Op::Atomic(op, order, scope), _) => write!(f, "atomic {} {} {}", op.name(), order.name(), scope.name()),
            (Op::Fence(order, scope), _) => write!(f, "fence {} {}", order.name(), scope.name()),
            (Op::Collective(kind, width), _) => match kind {
                Collective::Barrier => write!(f, "subgroup_barrier {width}"),
                Collective::Ballot => write!(f, "ballot {width}"),
                Collective::Shuffle => write!(f, "subgroup_shuffle {width}"),
                Collective::Combine(by, extent) => write!(f, "combine {} {} {width}", by.name(), extent.name()),
            },
            (Op::InSpace(space), _) => write!(f, "in_space {}", space.name()),
            (Op::Intrinsic(symbol, effects), _) => {
                write!(f, "intrinsic {} {}", name(&self.func.symbols[symbol]), effects.name())
            }
            (Op::Lanes(table), _) => write!(f, "lanes {:?}", self.func.tables[table]),
            (Op::Shuffle(table), _) => write!(f, "shuffle {:?}", self.func.tables[table]),
            (Op::Gather(scale), _) => write!(f, "gather {scale}"),
            _ => f.write_str(op.plain_name().expect("the rest have no payload")),
        }
    }

    fn inst(&self, f: &mut Formatter<'_>, inst: Inst) -> fmt::Result {
        let data = &self.func.insts[inst];
        self.definitions(f, data.results())?;
        f.write_str(if data.results().len() > 0 { " = " } else { "" })?;
        self.op(f, data.op)?;
        for (_, text) in Flags::NAMED.iter().filter(|(flag, _)| data.flags.has(*flag)) {
            write!(f, " +{text}")?;
        }
        f.write_str(if data.args.is_empty() { "" } else { " " })?;
        self.values(f, &data.args)
    }

    fn terminator(&self, f: &mut Formatter<'_>, terminator: &Terminator) -> fmt::Result {
        f.write_str(match terminator {
            Terminator::Jump(_) => "jump ",
            Terminator::Branch(..) => "branch ",
            Terminator::Return(values) if values.is_empty() => "return",
            Terminator::Return(_) => "return ",
            Terminator::Unreachable => "unreachable",
        })?;
        self.values(f, terminator.operands())?;
        f.write_str(if matches!(terminator, Terminator::Branch(..)) { ", " } else { "" })?;
        list(f, terminator.edges(), |f, edge| self.edge(f, edge))
    }
}

impl Display for Printer<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let func = self.func;
        write!(f, "{} {}(", if func.is_kernel { "kernel" } else { "func" }, name(&func.name))?;
        list(f, func.params().iter().zip(&func.param_attributes), |f, (&param, attributes)| {
            self.definitions(f, [param])?;
            f.write_str(if attributes.no_alias { " noalias" } else { "" })?;
            f.write_str(if attributes.read_only { " readonly" } else { "" })
        })?;
        f.write_str(if func.no_inline { ") noinline" } else { ")" })?;
        f.write_str(if func.result_types.is_empty() { "" } else { " -> " })?;
        list(f, &func.result_types, |f, ty| write!(f, "{ty}"))?;
        if func.external {
            return writeln!(f);
        }
        writeln!(f, " {{")?;
        for (slot, data) in &func.slots {
            writeln!(f, "  {slot} size {} align {}", data.size, data.align.bytes())?;
        }
        for block in Cfg::new(func).order {
            let data = &func.blocks[block];
            write!(f, "{block}")?;
            if block != Function::ENTRY && !data.params.is_empty() {
                f.write_str("(")?;
                self.definitions(f, data.params.iter().copied())?;
                f.write_str(")")?;
            }
            match data.is_cold() {
                true => write!(f, ": {}\n  ", data.heat.name())?,
                false => f.write_str(":\n  ")?,
            }
            for &inst in &data.insts {
                self.inst(f, inst)?;
                f.write_str("\n  ")?;
            }
            self.terminator(f, &data.terminator)?;
            writeln!(f)?;
        }
        writeln!(f, "}}")
    }
}

impl Function {
    pub fn display_inst(&self, inst: Inst) -> impl Display {
        fmt::from_fn(move |f| Printer { func: self, module: None }.inst(f, inst))
    }

    /// The operation's name and payload, for a message.
    pub fn display_op(&self, op: Op) -> impl Display {
        fmt::from_fn(move |f| Printer { func: self, module: None }.op(f, op))
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Printer { func: self, module: None }.fmt(f)
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for global in self.globals.values() {
            let space = global.space.name();
            let align = global.align.bytes();
            write!(f, "global {} {space} size {} align {align}", name(&global.name), global.size)?;
            f.write_str(if global.read_only { " readonly" } else { "" })?;
            f.write_str(if global.external { " external" } else { "" })?;
            f.write_str(if global.data.is_empty() { "" } else { " = " })?;
            global.data.iter().try_for_each(|byte| write!(f, "{byte:02x}"))?;
            for pointer in &global.relocations {
                let target = name(&self.globals[pointer.target].name);
                write!(f, ", {} {} {target} {}", pointer.offset, pointer.ty, pointer.addend)?;
            }
            writeln!(f)?;
        }
        self.functions.values().try_for_each(|func| Printer { func, module: Some(self) }.fmt(f))
    }
}
