//! Debug information, by the rows of `debug_table`.
//!
//! A node is made when it is first asked for, and its handle is reserved before its operands are read, as they may lead
//! back to it. The lists that only LLVM keeps, such as a unit's globals, are filled in at the end.

use super::function::Outcome;
use super::*;
use crate::DebugFormat;
use crate::debug_table::*;

const MAX_DEPTH: u32 = 2000;

#[derive(Default)]
pub struct State {
    /// The imported set's id, and its format.
    set: Option<(u32, DebugFormat)>,
    unit: Option<Md>,
    nodes: FxHashMap<u32, Option<Md>>,
    /// The composite of each member, and the template around each target.
    parents: FxHashMap<u32, u32>,
    templates: FxHashMap<u32, u32>,
    /// The description of each function.
    subprograms: FxHashMap<u32, u32>,
    depth: u32,
    subprogram: Option<Md>,
    scope: Option<(Md, Option<Md>)>,
    line: (u32, u32),
    /// For calls, which need a location in a function that has a description.
    pub fallback: Option<Md>,
}

/// An instruction that is not known describes nothing.
fn opcode_of(number: u32) -> DebugOp {
    DebugOp::from_u32(number).unwrap_or(DebugOp::DebugInfoNone)
}

impl<'a> Reader<'a> {
    fn format(&self) -> DebugFormat {
        self.debug.set.map_or(DebugFormat::OpenCl100, |(_, format)| format)
    }

    fn described<'w>(&self, instruction: &Words<'w>) -> Option<(DebugOp, &'w [u32])> {
        if !matches!(instruction.opcode, Spv::ExtInst | Spv::ExtInstWithForwardRefsKHR) {
            return None;
        }
        let &[set, number, ref operands @ ..] = instruction.operands else { return None };
        (self.debug.set?.0 == set && instruction.result_type != 0).then(|| (opcode_of(number), operands))
    }

    fn description(&self, id: u32) -> Option<(DebugOp, &'a [u32])> {
        self.described(&self.binary.definition(id)?)
    }

    fn debug_text(&self, id: u32) -> Vec<u8> {
        self.binary
            .definition(id)
            .filter(|own| own.opcode == Spv::String)
            .map(|own| string(own.operands).0)
            .unwrap_or_default()
    }

    fn debug_number(&mut self, word: u32) -> u64 {
        if self.format().is_non_semantic() {
            self.debug_constant(word).and_then(|constant| self.module.constants.as_int(constant)).unwrap_or(0)
        } else {
            word.into()
        }
    }

    fn debug_constant(&mut self, id: u32) -> Option<Const> {
        self.binary.definition(id).filter(|own| own.opcode.is_plain_constant()).and_then(|_| self.constant(id).ok())
    }

    fn new_node(&mut self, kind: &'static str, fields: Vec<(&'static str, Field)>) -> Md {
        self.module.metadata.intern(lanewise_llvm_io::normal_debug_node(DebugNode { kind, distinct: false, fields }))
    }

    fn list(&mut self, elements: Vec<Option<Md>>) -> Field {
        Field::Md(self.module.metadata.intern(Metadata::Tuple { distinct: false, elements }))
    }

    fn change(&mut self, handle: Md, field: &'static str, value: Field) {
        if let Some(mut node) = self.module.metadata.as_debug(handle).cloned() {
            node.set(field, value);
            self.module.metadata.replace(handle, lanewise_llvm_io::normal_debug_node(node));
        }
    }

    pub(super) fn debug_start(&mut self, head: &[Words]) -> Result<()> {
        let known =
            |own: &Words| Some((own.result, table::left(&SETS, self.binary.imports.get(&own.result)?.as_str())?));
        self.debug.set = head.iter().find_map(known);
        for instruction in self.binary.instructions.iter().filter(|_| self.debug.set.is_some()).collect::<Vec<_>>() {
            match self.described(instruction) {
                Some((DebugOp::DebugTypeComposite, operands)) => {
                    self.debug.parents.extend(operands.iter().skip(9).map(|&member| (member, instruction.result)))
                }
                Some((DebugOp::DebugTypeTemplate, &[target, ..])) => {
                    self.debug.templates.extend([(target, instruction.result)])
                }
                Some((DebugOp::DebugFunctionDefinition, &[subprogram, function])) => {
                    self.debug.subprograms.extend([(function, subprogram)])
                }
                Some((DebugOp::DebugFunction, operands)) if !self.format().is_non_semantic() => {
                    self.debug.subprograms.extend(operands.get(9).map(|&function| (function, instruction.result)))
                }
                _ => {}
            }
        }
        for instruction in head {
            if matches!(self.described(instruction), Some((DebugOp::DebugCompilationUnit, _)))
                && let Some(unit) = self.debug_node(instruction.result)?
            {
                self.debug.unit.get_or_insert(unit);
                self.module.metadata.named_mut("llvm.dbg.cu").push(unit);
            }
        }
        Ok(())
    }

    fn debug_node(&mut self, id: u32) -> Result<Option<Md>> {
        if let Some(&known) = self.debug.nodes.get(&id) {
            return Ok(known);
        }
        let Some((name, operands)) = self.description(id) else { return Ok(None) };
        if self.debug.depth == MAX_DEPTH {
            return Err(Diagnostic::limit(format!("debug information is nested more than {MAX_DEPTH} deep")));
        }
        self.debug.depth += 1;
        let node = match (name, operands) {
            (DebugOp::DebugSource, [path, text @ ..]) => Some(self.source_file(id, *path, text)),
            (DebugOp::DebugTypeTemplate, &[target, ..]) => self.debug_node(target)?,
            (DebugOp::DebugInlinedAt, [line, rest @ ..]) => {
                let (column, rest) =
                    rest.split_at(usize::from(self.format() == DebugFormat::Shader200).min(rest.len()));
                let line = self.debug_number(*line) as u32;
                let column = column.first().map_or(0, |&column| self.debug_number(column) as u32);
                let links = rest.iter().map(|&link| self.debug_node(link)).collect::<Result<Vec<_>>>()?;
                let location = |scope| Location {
                    distinct: true,
                    ..Location::new(line, column, scope, links.get(1).copied().flatten())
                };
                links
                    .first()
                    .copied()
                    .flatten()
                    .map(|scope| self.module.metadata.intern(Metadata::Location(location(scope))))
            }
            (DebugOp::DebugExpression, operations) => {
                let mut elements = Vec::new();
                for (_, words) in
                    operations.iter().filter_map(|&operation| self.description(operation)).collect::<Vec<_>>()
                {
                    let numbers: Vec<u64> = words.iter().map(|&word| self.debug_number(word)).collect();
                    let Some(code) = numbers.first().and_then(|&number| dwarf_operation(number)) else {
                        return Err(Diagnostic::unsupported("this debug operation"));
                    };
                    let extend = |&number: &u64| if code == SIGNED_CONSTANT { number as i32 as u64 } else { number };
                    elements.extend([code].into_iter().chain(numbers[1..].iter().map(extend)));
                }
                Some(self.module.metadata.intern(Metadata::Expression(elements)))
            }
            _ => self.row_node(id, name, operands)?,
        };
        self.debug.depth -= 1;
        Ok(*self.debug.nodes.entry(id).or_insert(node))
    }

    fn source_file(&mut self, id: u32, path: u32, texts: &[u32]) -> Md {
        let path = self.debug_text(path);
        let instructions = &self.binary.instructions;
        let offset = self.binary.definition(id).map_or(0, |own| own.offset);
        let following = instructions[instructions.partition_point(|own| own.offset <= offset)..].iter();
        let continued =
            following.map_while(|own| self.described(own).filter(|(name, _)| *name == DebugOp::DebugSourceContinued));
        let texts = texts.iter().take(1).chain(continued.flat_map(|(_, operands)| operands));
        let text: Vec<u8> = texts.flat_map(|&text| self.debug_text(text)).collect();
        let cut = path.iter().rposition(|&byte| byte == b'/');
        let (directory, name) = cut.map_or((&b"."[..], &path[..]), |cut| (&path[..cut.max(1)], &path[cut + 1..]));
        let checksum =
            (1..).zip(CHECKSUMS).find_map(|(kind, prefix)| Some((kind, text.strip_prefix(prefix.as_bytes())?)));
        let texts = [
            ("filename", name),
            ("directory", directory),
            checksum.map_or(("source", &text[..]), |(_, sum)| ("checksum", sum)),
        ];
        let fields = texts
            .into_iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(field, text)| (field, Field::Md(self.module.metadata.string(text))));
        let fields = fields.chain(checksum.map(|(kind, _)| ("checksumkind", Field::Int(kind)))).collect();
        self.new_node("DIFile", fields)
    }

    fn row_node(&mut self, id: u32, name: DebugOp, mut words: &[u32]) -> Result<Option<Md>> {
        let is_second = (name == DebugOp::DebugLexicalBlock && words.len() > 4)
            || (name == DebugOp::DebugTypeTemplateParameter
                && words.get(2).is_some_and(|&value| self.description(value).is_none()));
        let Some(row) = ROWS.iter().filter(|row| row.instruction == name).nth(is_second.into()) else {
            return Ok(None);
        };
        let handle = self.module.metadata.reserve();
        self.debug.nodes.insert(id, Some(handle));
        let distinct = matches!(row.kind, "DICompileUnit" | "DIGlobalVariable" | "DILexicalBlock")
            || matches!(name, DebugOp::DebugFunction | DebugOp::DebugTypeComposite);
        let mut node = DebugNode {
            kind: row.kind,
            distinct,
            fields: row.tags.first().map(|&tag| ("tag", Field::Int(tag))).into_iter().collect(),
        };
        for (sign, field, _) in row.operands(self.format()) {
            let Some(&word) = words.first() else { break };
            let value = match (sign, field) {
                (b'"', _) => Some(self.debug_text(word))
                    .filter(|text| !text.is_empty())
                    .map(|text| Field::Md(self.module.metadata.string(&text[..]))),
                (b'@', "file")
                    if self.description(word).is_some_and(|(_, source)| {
                        source.first().is_some_and(|&path| self.debug_text(path).is_empty())
                    }) && name != DebugOp::DebugCompilationUnit =>
                {
                    None
                }
                (b'@', _) => self.debug_node(word)?.map(Field::Md),
                (b'#', "tag") => row.tags.get(self.debug_number(word) as usize).map(|&tag| Field::Int(tag)),
                (b'#', _) => Some(Field::Int(self.debug_number(word))),
                (b'=', "value" | "extraData") => {
                    self.debug_constant(word).map(|constant| Field::Md(self.module.metadata.value(constant)))
                }
                (b'=', _) => self
                    .debug_constant(word)
                    .and_then(|constant| self.module.constants.as_int(constant))
                    .map(Field::Int),
                (b'*', _) => {
                    let mut elements =
                        words.iter().map(|&member| self.debug_node(member)).collect::<Result<Vec<_>>>()?;
                    elements.retain(|member| member.is_some() || field == "types");
                    Some(self.list(elements))
                }
                _ => self.special_operand(&mut node, field, words).map(|()| None)?,
            };
            if let Some(value) = value {
                node.set(field, value);
            }
            words = &words[1..];
        }
        self.complete(id, name, &mut node)?;
        self.module.metadata.replace(handle, lanewise_llvm_io::normal_debug_node(node));
        Ok(Some(handle))
    }

    /// The size of a type, through the nodes that only rename it.
    fn size_in_bits(&self, mut ty: Option<Md>) -> u64 {
        let chain = std::iter::from_fn(|| self.module.metadata.as_debug(ty?).inspect(|node| ty = node.md("baseType")));
        chain.take(64).find_map(|node| node.int("size")).unwrap_or(0)
    }

    fn special_operand(&mut self, node: &mut DebugNode, field: &str, words: &[u32]) -> Result<()> {
        let number = if matches!(field, "bounds" | "enumerators" | "owner") { 0 } else { self.debug_number(words[0]) };
        match field {
            "dwarf" if number != 0 && self.module.flag("Dwarf Version").is_none() => {
                self.module_flag(7, "Dwarf Version", number as u32)
            }
            "language" => node.set(
                "language",
                Field::Int(
                    table::left(&LANGUAGES, number as u32)
                        .or(table::left(&MORE_LANGUAGES, number as u32))
                        .unwrap_or(DEFAULT_LANGUAGE),
                ),
            ),
            "encoding" => node.fields.extend([
                ("encoding", Field::Int(ENCODINGS.get(number as usize).copied().unwrap_or(0))),
                (
                    "tag",
                    Field::Int(if number == 0 && node.int("size") <= Some(0) { tag::UNSPECIFIED } else { tag::BASE }),
                ),
            ]),
            "space" => node.fields.extend(
                table::address_space(number as u32).map(|space| ("dwarfAddressSpace", Field::Int(space.into()))),
            ),
            "flags" => {
                let flags = FLAGS.iter().filter(|(_, bit)| number & bit != 0).map(|(bit, _)| bit).sum();
                let special = number & (LOCAL | DEFINITION) | if number & OPTIMIZED.1 != 0 { OPTIMIZED.0 } else { 0 };
                match (node.kind, node.int("tag")) {
                    (_, Some(tag::POINTER)) if number & RVALUE_REFERENCE != 0 => {
                        node.set("tag", Field::Int(tag::RVALUE_REFERENCE))
                    }
                    (_, Some(tag::POINTER)) if number & LVALUE_REFERENCE != 0 => {
                        node.set("tag", Field::Int(tag::REFERENCE))
                    }
                    (_, Some(tag::POINTER)) => {}
                    ("DIGlobalVariable", _) => node.fields.extend([
                        ("isLocal", Field::Int((number & LOCAL != 0).into())),
                        ("isDefinition", Field::Int((number & DEFINITION != 0).into())),
                    ]),
                    _ => node.fields.extend([("flags", Field::Int(flags)), ("spFlags", Field::Int(special))]),
                }
            }
            "lanes" | "bounds" => self.array_ranges(node, field, number, words)?,
            "enumerators" => self.enumerators(node, words),
            _ => {}
        }
        Ok(())
    }

    /// The elements and the size of an array, or of a vector of `lanes` lanes.
    fn array_ranges(&mut self, node: &mut DebugNode, field: &str, lanes: u64, words: &[u32]) -> Result<()> {
        let is_lower = |reader: &mut Self, word: u32| {
            reader.debug_constant(word).is_some_and(|constant| reader.module.constants.ty(constant) == Type::I32)
        };
        let has_lower = field == "bounds"
            && !self.format().is_non_semantic()
            && words.len().is_multiple_of(2)
            && is_lower(self, words[words.len() - 1])
            && !is_lower(self, words[0]);
        let (counts, lowers) = words.split_at(if has_lower { words.len() / 2 } else { words.len() });
        let mut ranges = Vec::new();
        let mut size = self.size_in_bits(node.md("baseType"));
        for (index, &word) in counts.iter().enumerate() {
            let mut signed = |word| {
                self.debug_constant(word)
                    .and_then(|constant| self.module.as_signed(constant.into()))
                    .map(|value| value as u64)
            };
            let known = if field == "lanes" { Some(lanes) } else { signed(word) };
            let lower = lowers.get(index).and_then(|&word| signed(word));
            let count = if known.is_some() { known.map(Field::Int) } else { self.debug_node(word)?.map(Field::Md) };
            size = size.saturating_mul(
                known
                    .filter(|&count| count as i64 > 0)
                    .map_or(0, |count| if field == "lanes" && count == 3 { 4 } else { count }),
            );
            let fields = [("count", count.unwrap_or(Field::Int(u64::MAX)))]
                .into_iter()
                .chain(lower.map(|lower| ("lowerBound", Field::Int(lower))));
            ranges.push(Some(self.new_node("DISubrange", fields.collect())));
        }
        node.fields.extend([
            ("elements", self.list(ranges)),
            ("size", Field::Int(size)),
            ("flags", Field::Int(if field == "lanes" { VECTOR_FLAG } else { 0 })),
        ]);
        Ok(())
    }

    /// `words` has a value and a name for each.
    fn enumerators(&mut self, node: &mut DebugNode, words: &[u32]) {
        let base = node.md("baseType").and_then(|base| self.module.metadata.as_debug(base)?.int("encoding"));
        let enumerator = |pair: &[u32]| {
            let value = self.debug_constant(pair[0]).and_then(|constant| self.module.as_signed(constant.into()));
            let name = self.debug_text(pair[1]);
            let name = Field::Md(self.module.metadata.string(&name[..]));
            Some(self.new_node(
                "DIEnumerator",
                vec![
                    ("name", name),
                    ("value", Field::Int(value.unwrap_or(0) as u64)),
                    ("isUnsigned", Field::Int(base.is_some_and(|base| UNSIGNED_ENCODINGS.contains(&base)).into())),
                ],
            ))
        };
        let enumerators = words.chunks_exact(2).map(enumerator).collect();
        node.set("elements", self.list(enumerators));
    }

    /// Adds the fields that SPIR-V leaves to other instructions.
    fn complete(&mut self, id: u32, name: DebugOp, node: &mut DebugNode) -> Result<()> {
        if node.kind == "DIDerivedType" && node.md("scope").is_none() {
            node.fields.extend(
                self.debug
                    .parents
                    .get(&id)
                    .copied()
                    .map_or(Ok(None), |parent| self.debug_node(parent))?
                    .map(|parent| ("scope", Field::Md(parent))),
            );
        }
        if let Some((_, operands)) = self.debug.templates.get(&id).and_then(|&template| self.description(template)) {
            let parameters =
                operands[1..].iter().map(|&parameter| self.debug_node(parameter)).collect::<Result<Vec<_>>>()?;
            node.set("templateParams", self.list(parameters.into_iter().filter(Option::is_some).collect()));
        }
        // LLVM wants a type where SPIR-V may have none.
        let needed = match name {
            DebugOp::DebugGlobalVariable | DebugOp::DebugLocalVariable => Some("type"),
            DebugOp::DebugTypeArray
            | DebugOp::DebugTypeVector
            | DebugOp::DebugTypeMember
            | DebugOp::DebugTypeInheritance
            | DebugOp::DebugTypePtrToMember => Some("baseType"),
            _ => None,
        };
        if let Some(field) = needed.filter(|field| node.md(field).is_none()) {
            let name = Field::Md(self.module.metadata.string("SPIRV unknown type"));
            let unknown = self.new_node("DIBasicType", vec![("tag", Field::Int(tag::UNSPECIFIED)), ("name", name)]);
            node.set(field, Field::Md(unknown));
        }
        let units = self.module.metadata.named("llvm.dbg.cu");
        let unit = node.md("scope").filter(|scope| units.contains(scope));
        match name {
            DebugOp::DebugCompilationUnit => {
                let mut processes = self
                    .binary
                    .instructions
                    .iter()
                    .filter(|own| own.opcode == Spv::ModuleProcessed)
                    .map(|own| string(own.operands).0);
                let producer = processes
                    .find_map(|text| Some(text.strip_prefix(PRODUCER.as_bytes())?.to_vec()))
                    .unwrap_or(b"spirv".to_vec());
                node.fields.extend(
                    (node.md("producer").is_none() && !producer.is_empty())
                        .then(|| ("producer", Field::Md(self.module.metadata.string(&producer[..])))),
                );
                node.fields.extend([("emissionKind", Field::Int(1)), ("splitDebugInlining", Field::Int(1))]);
                if node.md("file").is_none() {
                    return invalid("a compilation unit needs a source");
                }
            }
            DebugOp::DebugFunction => {
                node.fields.extend(unit.or(self.debug.unit).map(|unit| ("unit", Field::Md(unit))));
                node.set("spFlags", Field::Int(node.int("spFlags").unwrap_or(0) | DEFINITION));
            }
            DebugOp::DebugTypePointer | DebugOp::DebugTypePtrToMember
                if !matches!(node.int("tag"), Some(tag::REFERENCE | tag::RVALUE_REFERENCE)) =>
            {
                node.set("size", Field::Int(if self.size_type == Type::I32 { 32 } else { 64 }))
            }
            DebugOp::DebugTypeMember if node.int("flags").unwrap_or(0) & BIT_FIELD_FLAG != 0 => {
                let offset = node.int("offset").unwrap_or(0);
                let storage = self.size_in_bits(node.md("baseType")).max(8);
                let start = self.module.int(Type::I64, (offset / storage * storage) as i64);
                node.set("extraData", Field::Md(self.module.metadata.value(start)));
            }
            _ => {}
        }
        // At the top level, types have no scope and functions have their file.
        if unit.is_some() && !matches!(node.kind, "DIGlobalVariable" | "DIImportedEntity") {
            node.take("scope");
            node.fields
                .extend(node.md("file").filter(|_| node.kind == "DISubprogram").map(|file| ("scope", Field::Md(file))));
        }
        Ok(())
    }

    fn module_flag(&mut self, behaviour: u32, key: &str, value: u32) {
        let nodes = [
            self.number_node(Type::I32, behaviour),
            self.module.metadata.string(key),
            self.number_node(Type::I32, value),
        ];
        let flag = self.module.metadata.tuple(nodes);
        self.module.metadata.named_mut("llvm.module.flags").push(flag);
    }

    /// Fills the lists of the unit and of the subprograms.
    pub(super) fn debug_finish(&mut self, head: &[Words]) -> Result<()> {
        let Some(unit) = self.debug.unit else { return Ok(()) };
        let mut lists: std::collections::BTreeMap<(Md, &'static str), Vec<Option<Md>>> = Default::default();
        for instruction in head {
            let Some((name, operands)) = self.described(instruction) else { continue };
            let Some(mut node) = self.debug_node(instruction.result)? else { continue };
            let field = |node: Md, name| self.module.metadata.as_debug(node)?.md(name);
            let is_subprogram =
                |&scope: &Md| self.module.metadata.as_debug(scope).is_some_and(|scope| scope.kind == "DISubprogram");
            let scopes = std::iter::successors(field(node, "scope"), |&scope| field(scope, "scope")).take(256);
            let units = self.module.metadata.named("llvm.dbg.cu");
            let subprogram = scopes.clone().find(is_subprogram);
            let own_unit = scopes.clone().find(|scope| units.contains(scope)).unwrap_or(unit);
            let key = match (name, subprogram) {
                (DebugOp::DebugImportedEntity, _) if field(node, "entity").is_none() => continue,
                (DebugOp::DebugLocalVariable | DebugOp::DebugImportedEntity, Some(subprogram)) => {
                    (subprogram, "retainedNodes")
                }
                (DebugOp::DebugImportedEntity, _) => (own_unit, "imports"),
                (DebugOp::DebugTypeEnum, None) => (own_unit, "enums"),
                (DebugOp::DebugGlobalVariable, _) => {
                    let empty = self.module.metadata.intern(Metadata::Expression(Vec::new()));
                    node = self.new_node(
                        "DIGlobalVariableExpression",
                        vec![("var", Field::Md(node)), ("expr", Field::Md(empty))],
                    );
                    if let Some(Meaning::Value(Value::Const(address))) =
                        operands.get(7).and_then(|&owner| self.meanings.get(owner as usize))
                        && let Some(owner) = self.module.global_behind(*address)
                    {
                        self.module[owner].attachments.0.push((MdKind::DBG, node));
                    }
                    (own_unit, "globals")
                }
                _ => continue,
            };
            lists.entry(key).or_default().push(Some(node));
        }
        for ((owner, field), members) in lists {
            let list = self.list(members);
            self.change(owner, field, list);
        }
        self.module_flag(2, "Debug Info Version", 3);
        Ok(())
    }

    pub(super) fn debug_enter(&mut self, global: GlobalId, id: u32) -> Result<()> {
        self.debug.subprogram =
            self.debug.subprograms.get(&id).copied().map_or(Ok(None), |subprogram| self.debug_node(subprogram))?;
        if let Some(subprogram) = self.debug.subprogram {
            self.module[global].attachments.set(MdKind::DBG, subprogram);
        }
        self.debug.fallback = self
            .debug
            .subprogram
            .map(|scope| self.module.metadata.intern(Metadata::Location(Location::new(0, 0, scope, None))));
        Ok(())
    }

    pub(super) fn debug_start_block(&mut self) {
        self.debug.scope = None;
        self.debug.line = (0, 0);
        self.location = None;
    }

    /// Follows an instruction that says where the next ones come from; says whether it is one.
    pub(super) fn debug_position(&mut self, instruction: &Words) -> Result<bool> {
        match (instruction.opcode, self.described(instruction)) {
            (Spv::Line, _) if instruction.operands.len() == 3 => {
                self.debug.line = (instruction.operands[1], instruction.operands[2])
            }
            (_, Some((DebugOp::DebugLine, &[_, line, _, column, _]))) => {
                self.debug.line = (self.debug_number(line) as u32, self.debug_number(column) as u32)
            }
            (Spv::NoLine, _) | (_, Some((DebugOp::DebugNoLine, _))) => self.debug.line = (0, 0),
            (_, Some((DebugOp::DebugScope, [scope, caller @ ..]))) => {
                let caller = caller.first().map_or(Ok(None), |&caller| self.debug_node(caller))?;
                self.debug.scope = self.debug_node(*scope)?.map(|scope| (scope, caller));
            }
            (_, Some((DebugOp::DebugNoScope, _))) => self.debug.scope = None,
            _ => return Ok(false),
        }
        let (line, column) = self.debug.line;
        let scope = self.debug.scope.filter(|_| self.debug.subprogram.is_some());
        self.location = scope.map(|(scope, caller)| {
            self.module.metadata.intern(Metadata::Location(Location::new(line, column, scope, caller)))
        });
        Ok(true)
    }

    /// An instruction of a set other than `OpenCL.std`.
    pub(super) fn debug_call(&mut self, instruction: &Words, set: &str) -> Outcome {
        let (name, variable, value, expression) = match self.described(instruction) {
            Some((name @ (DebugOp::DebugDeclare | DebugOp::DebugValue), &[variable, value, expression, ..])) => {
                (name, variable, value, expression)
            }
            Some(_) => return Ok(None),
            None if set.starts_with("NonSemantic.") => return Ok(None),
            None => return Err(Diagnostic::unsupported(format!("the instruction set `{set:.100}`"))),
        };
        let variable = self.debug_node(variable)?;
        let expression = self.debug_node(expression)?;
        let Some((variable, expression)) = variable.zip(expression).filter(|_| self.location.is_some()) else {
            return Ok(None);
        };
        let is_value = self.description(value).is_none()
            && !matches!(self.meanings.get(value as usize), Some(Meaning::Builtin(..) | Meaning::Sampled(..)));
        let pointer = self.module.pointer_to(Type::I8, space::PRIVATE);
        let is_list = match &self.module.metadata[expression] {
            Metadata::Expression(elements) => elements.starts_with(&[ARGUMENT]),
            _ => false,
        };
        let value = match if is_value { self.value(value)? } else { self.module.zero(pointer).into() } {
            Value::Const(constant) if !is_list => Value::Metadata(self.module.metadata.value(constant)),
            local => {
                Value::LocalMetadata(self.function.local_metadata.push(LocalMetadata { is_list, values: vec![local] }))
            }
        };
        self.intrinsic(
            if name == DebugOp::DebugValue { "dbg.value" } else { "dbg.declare" },
            0..0,
            Type::VOID,
            &[value, Value::Metadata(variable), Value::Metadata(expression)],
        );
        Ok(None)
    }
}
