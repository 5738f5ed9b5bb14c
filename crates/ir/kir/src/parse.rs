//! The text form, in. One line holds one item, `;` starts a comment, and a value is defined above its uses.

use lanewise_base::{Diagnostic, Place, Result, Span};
use rustc_hash::FxHashMap;

use crate::{
    Align, AtomicOp, Block, Collective, Combiner, Edge, Effects, EntityRef, Extent, Flags, FloatCond, FuncId, Function,
    Global, GlobalId, Heat, IntCond, MathFn, Module, Op, Ordering, ParamAttributes, Query, Relocation, Scope, Slot,
    Space, Terminator, Type, Value, Values, float_bits,
};

/// Reads a module and verifies it.
pub fn parse(text: &str) -> Result<Module> {
    let lines: Vec<Line> = text.lines().zip(1..).map(Line::new).filter(|line| !line.words.is_empty()).collect();
    let declared = |keywords: &[&str]| {
        let heads = lines.iter().filter(|line| keywords.contains(&line.words[0]));
        heads.filter_map(|line| line.words.get(1).copied()).zip(0..).collect()
    };
    let names = Names { globals: declared(&["global"]), functions: declared(&["kernel", "func"]) };
    let mut module = Module::default();
    let mut lines = lines.into_iter();
    while let Some(mut line) = lines.next() {
        if line.eat("global") {
            module.globals.push(global(&mut line, &names)?);
        } else {
            module.functions.push(FunctionParser::parse(line, &mut lines, &names)?);
        }
    }
    crate::verify(&module).map_err(Diagnostic::invalid)?;
    Ok(module)
}

struct Names<'a> {
    globals: FxHashMap<&'a str, usize>,
    functions: FxHashMap<&'a str, usize>,
}

struct Line<'a> {
    words: Vec<&'a str>,
    next: usize,
    number: u32,
}

impl<'a> Line<'a> {
    fn new((text, number): (&'a str, u32)) -> Self {
        const MARKS: [char; 8] = ['(', ')', '[', ']', ',', ':', '=', '{'];
        let pieces = text.split(';').take(1).flat_map(str::split_whitespace).flat_map(|x| x.split_inclusive(MARKS));
        let words = pieces.flat_map(|piece| <[_; 2]>::from(piece.split_at(piece.trim_end_matches(MARKS).len())));
        Line { words: words.filter(|word| !word.is_empty()).collect(), next: 0, number }
    }

    fn peek(&self) -> &'a str {
        self.words.get(self.next).copied().unwrap_or("")
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.peek() == word;
        self.next += usize::from(found);
        found
    }

    fn take<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        let word = self.peek();
        self.next += 1;
        let error = || Diagnostic::invalid(format!("expected {what}, not `{word}`")).at(Place::text(self.number, 0));
        read(word).ok_or_else(error)
    }

    fn expect(&mut self, word: &str) -> Result<()> {
        self.take(if word.is_empty() { "the line's end" } else { word }, |found| (found == word).then_some(()))
    }

    fn number<T: std::str::FromStr>(&mut self) -> Result<T> {
        self.take("a number", |word| word.parse().ok())
    }

    fn align(&mut self) -> Result<Align> {
        self.number().map(Align::of)
    }

    fn size_and_align(&mut self) -> Result<(u64, Align)> {
        self.expect("size")?;
        let size = self.number()?;
        self.expect("align")?;
        Ok((size, self.align()?))
    }

    fn ty(&mut self) -> Result<Type> {
        self.take("a type", Type::from_name)
    }

    fn name(&mut self) -> Result<String> {
        self.take("a name", |word| {
            let mut parts = word.strip_prefix('@')?.split('\\');
            let mut bytes = parts.next()?.as_bytes().to_vec();
            for part in parts {
                bytes.extend(hex(part.get(..2)?)?.into_iter().chain(part[2..].bytes()));
            }
            String::from_utf8(bytes).ok()
        })
    }

    /// Items between commas, up to and including `end`.
    fn list<T>(&mut self, end: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn definition(&mut self) -> Result<(&'a str, Type)> {
        let name = self.take("a value", |word| word.starts_with('%').then_some(word))?;
        self.expect(":")?;
        Ok((name, self.ty()?))
    }
}

fn hex(text: &str) -> Option<Vec<u8>> {
    (0..text.len()).step_by(2).map(|at| u8::from_str_radix(text.get(at..at + 2)?, 16).ok()).collect()
}

fn global(line: &mut Line, names: &Names) -> Result<Global> {
    let name = line.name()?;
    let space = line.take("an address space", Space::from_name)?;
    let (size, align) = line.size_and_align()?;
    let mut global = Global::new(name, space, size, align);
    global.read_only = line.eat("readonly");
    global.external = line.eat("external");
    if line.eat("=") {
        global.data = line.take("bytes", hex)?;
    }
    while line.eat(",") {
        let offset = line.number()?;
        let ty = line.ty()?;
        let target = GlobalId::new(*line.take("a global", |word| names.globals.get(word))?);
        global.relocations.push(Relocation { offset, ty, target, addend: line.number()? });
    }
    line.expect("")?;
    Ok(global)
}

struct FunctionParser<'a, 'n> {
    func: Function,
    names: &'n Names<'a>,
    values: FxHashMap<&'a str, Value>,
    blocks: FxHashMap<&'a str, Block>,
}

impl<'a, 'n> FunctionParser<'a, 'n> {
    fn parse(mut head: Line<'a>, body: impl Iterator<Item = Line<'a>>, names: &'n Names<'a>) -> Result<Function> {
        let is_kernel = head.eat("kernel") || head.expect("func").map(|()| false)?;
        let mut func = Function::new(head.name()?, &[], &[]);
        func.is_kernel = is_kernel;
        let mut parser = FunctionParser { func, names, values: FxHashMap::default(), blocks: FxHashMap::default() };
        head.expect("(")?;
        parser.func.param_attributes = parser.params(&mut head, Function::ENTRY)?;
        parser.func.no_inline = head.eat("noinline");
        parser.func.external = head.words.last() != Some(&"{");
        head.eat("->");
        parser.func.result_types = head.list(if parser.func.external { "" } else { "{" }, Line::ty)?;
        if parser.func.external {
            return Ok(parser.func);
        }
        let mut block = Function::ENTRY;
        for mut line in body.take_while(|line| line.words[0] != "}") {
            if line.peek() == Slot::new(parser.func.slots.len()).to_string() {
                line.next += 1;
                let (size, align) = line.size_and_align()?;
                parser.func.add_slot(size, align);
            } else if !line.peek().starts_with('%') && matches!(line.words.get(1), Some(&(":" | "("))) {
                block = parser.block(&mut line)?;
                if line.eat("(") {
                    parser.params(&mut line, block)?;
                }
                line.expect(":")?;
                parser.func.blocks[block].heat =
                    Heat::ALL.iter().copied().find(|heat| line.eat(heat.name())).unwrap_or_default();
            } else {
                parser.statement(&mut line, block)?;
            }
            line.expect("")?;
        }
        Ok(parser.func)
    }

    fn params(&mut self, line: &mut Line<'a>, block: Block) -> Result<Vec<ParamAttributes>> {
        line.list(")", |line| {
            let (name, ty) = line.definition()?;
            self.values.insert(name, self.func.add_param(block, ty));
            Ok(ParamAttributes { no_alias: line.eat("noalias"), read_only: line.eat("readonly") })
        })
    }

    /// The first label is the entry.
    fn block(&mut self, line: &mut Line<'a>) -> Result<Block> {
        let label = line.take("a label", |word| word.starts_with(char::is_alphabetic).then_some(word))?;
        let is_first = self.blocks.is_empty();
        Ok(*self.blocks.entry(label).or_insert_with(|| if is_first { Function::ENTRY } else { self.func.add_block() }))
    }

    fn value(&mut self, line: &mut Line<'a>) -> Result<Value> {
        if line.peek().starts_with('%') {
            return line.take("a value that is defined", |word| self.values.get(word).copied());
        }
        let ty = line.words.get(line.next + 2).and_then(|word| Type::from_name(word));
        let value = line.take("a value", |word| {
            let bits = match word.strip_prefix("0x") {
                _ if word == "undef" => return Some(self.func.undef(ty?)),
                Some(digits) => u64::from_str_radix(digits, 16).ok()?,
                None if ty?.is_float() => float_bits(ty?, word.parse().ok()?),
                None => word.parse::<i128>().ok()? as u64,
            };
            Some(self.func.constant(ty?, bits))
        })?;
        line.next += 2;
        Ok(value)
    }

    fn values(&mut self, line: &mut Line<'a>, end: &str) -> Result<Values> {
        line.list(end, |line| self.value(line)).map(Values::from_vec)
    }

    fn edge(&mut self, line: &mut Line<'a>) -> Result<Edge> {
        line.eat(",");
        let block = self.block(line)?;
        Ok(Edge { block, args: if line.eat("(") { self.values(line, ")")? } else { Values::new() } })
    }

    fn statement(&mut self, line: &mut Line<'a>, block: Block) -> Result<()> {
        self.func.blocks[block].terminator = if line.eat("jump") {
            Terminator::Jump(self.edge(line)?)
        } else if line.eat("branch") {
            Terminator::Branch(self.value(line)?, [self.edge(line)?, self.edge(line)?])
        } else if line.eat("return") {
            Terminator::Return(self.values(line, "")?)
        } else if line.eat("unreachable") {
            Terminator::Unreachable
        } else {
            return self.instruction(line, block);
        };
        Ok(())
    }

    fn instruction(&mut self, line: &mut Line<'a>, block: Block) -> Result<()> {
        let results = if line.peek().starts_with('%') { line.list("=", Line::definition)? } else { Vec::new() };
        let op = self.op(line)?;
        let mut flags = Flags::NONE;
        while line.peek().starts_with('+') {
            flags |= line.take("a flag", |word| Flags::NAMED.iter().find(|flag| flag.1 == &word[1..]))?.0;
        }
        let args = self.values(line, "")?;
        let types = results.iter().map(|result| result.1).collect::<Vec<_>>();
        let inst = self.func.add_inst(op, flags, &args, &types, Span { line: line.number, ..Span::UNKNOWN });
        self.func.blocks[block].insts.push(inst);
        self.values.extend(results.iter().map(|result| result.0).zip(self.func.insts[inst].results()));
        Ok(())
    }

    fn op(&mut self, line: &mut Line<'a>) -> Result<Op> {
        let name = line.take("an operation", Some)?;
        let ordering = |line: &mut Line| line.take("an ordering", Ordering::from_name);
        let scope = |line: &mut Line| line.take("a scope", Scope::from_name);
        let mut table = |line: &mut Line| {
            line.expect("[")?;
            line.list("]", Line::number).map(|lanes| self.func.table(lanes))
        };
        Ok(match name {
            "icmp" => Op::Icmp(line.take("a condition", IntCond::from_name)?),
            "fcmp" => Op::Fcmp(line.take("a condition", FloatCond::from_name)?),
            "math" => Op::Math(line.take("a function", MathFn::from_name)?),
            "slot_addr" => Op::SlotAddr(Slot::new(line.take("a slot", |x| x.strip_prefix("slot")?.parse().ok())?)),
            "global_addr" => Op::GlobalAddr(GlobalId::new(*line.take("a global", |x| self.names.globals.get(x))?)),
            "call" => Op::Call(FuncId::new(*line.take("a function", |x| self.names.functions.get(x))?)),
            "load" => Op::Load(line.align()?),
            "store" => Op::Store(line.align()?),
            "memcopy" => Op::MemCopy(line.align()?),
            "memmove" => Op::MemMove(line.align()?),
            "memset" => Op::MemSet(line.align()?),
            "atomic" => Op::Atomic(line.take("an operation", AtomicOp::from_name)?, ordering(line)?, scope(line)?),
            "fence" => Op::Fence(ordering(line)?, scope(line)?),
            "subgroup_barrier" => Op::Collective(Collective::Barrier, line.number()?),
            "ballot" => Op::Collective(Collective::Ballot, line.number()?),
            "subgroup_shuffle" => Op::Collective(Collective::Shuffle, line.number()?),
            "combine" => {
                let combiner = line.take("an operation", Combiner::from_name)?;
                let extent = line.take("an extent", Extent::from_name)?;
                Op::Collective(Collective::Combine(combiner, extent), line.number()?)
            }
            "in_space" => Op::InSpace(line.take("an address space", Space::from_name)?),
            "lanes" => Op::Lanes(table(line)?),
            "shuffle" => Op::Shuffle(table(line)?),
            "gather" => Op::Gather(line.number()?),
            "intrinsic" => self.func.intrinsic(&line.name()?, line.take("effects", Effects::from_name)?),
            _ => match Query::from_name(name) {
                Some(query) => Op::Query(query, line.number()?),
                None => {
                    line.next -= 1;
                    *line.take("an operation", |_| Op::PLAIN.iter().find(|op| op.plain_name() == Some(name)))?
                }
            },
        })
    }
}
