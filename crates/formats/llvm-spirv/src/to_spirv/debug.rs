//! Debug information. What the formats cannot say becomes `DebugInfoNone`.

use rustc_hash::FxHashMap;

use super::function::Body;
use super::*;
use crate::DebugFormat;
use crate::debug_table::*;

const MAX_DEPTH: u32 = 2000;

#[derive(Default)]
pub struct State {
    /// The id of the imported set; 0 if the module has no debug information.
    set: u32,
    unit: Option<Md>,
    ids: SecondaryMap<Md, u32>,
    /// The function or variable that a node describes.
    owners: FxHashMap<Md, GlobalId>,
    /// The members that are yet to be written, each with the composite that has named it, and their ids.
    members: Vec<(Md, Md)>,
    promised: FxHashMap<Md, u32>,
    /// The composite of each member, whose own scope may be another.
    parents: FxHashMap<Md, Md>,
    /// How many nodes wait for their operands.
    open: u32,
    depth: u32,
    scope: Option<(Md, Option<Md>)>,
    line: Option<(u32, u32, u32)>,
}

impl<'a> Writer<'a> {
    fn format(&self) -> DebugFormat {
        self.options.debug_format
    }

    fn debug_instruction(&mut self, section: Section, id: u32, opcode: DebugOp, operands: &[u32]) -> u32 {
        let void = self.ty(Type::VOID);
        self.out.emit(section, Spv::ExtInst, &[void, id, self.debug.set, opcode as u32], operands);
        id
    }

    /// Written once for equal operands.
    fn shared_debug(&mut self, opcode: DebugOp, operands: &[u32]) -> u32 {
        let void = self.ty(Type::VOID);
        self.out.unique(Section::Debug, Spv::ExtInst, void, &[&[self.debug.set, opcode as u32], operands].concat())
    }

    fn nothing(&mut self) -> u32 {
        self.shared_debug(DebugOp::DebugInfoNone, &[])
    }

    fn debug_number(&mut self, value: u64) -> u32 {
        if self.format().is_non_semantic() { self.word(value as u32) } else { value as u32 }
    }

    fn node(&self, handle: Option<Md>) -> Option<&'a DebugNode> {
        self.module.metadata.as_debug(handle?)
    }

    fn text(&self, node: &DebugNode, field: &str) -> &'a str {
        node.md(field).and_then(|text| self.module.metadata.as_str(text)).unwrap_or("")
    }

    fn list(&self, node: &DebugNode, field: &str) -> &'a [Option<Md>] {
        node.md(field).map_or(&[], |list| self.module.metadata.elements(list))
    }

    pub(super) fn debug_units(&mut self) {
        let module = self.module;
        let units = module.metadata.named("llvm.dbg.cu");
        let Some(&unit) = units.first().filter(|&&unit| module.metadata.as_debug(unit).is_some()) else { return };
        if self.format().is_non_semantic() {
            if self.options.allows("SPV_KHR_non_semantic_info") {
                self.out.extension("SPV_KHR_non_semantic_info")
            } else {
                self.out.version(6)
            }
        }
        let name = table::right(&SETS, self.format()).unwrap_or_default();
        self.debug.set = self.out.import(name);
        self.debug.unit = Some(unit);
        let described = module.globals().flat_map(|(id, global)| {
            global.attachments.0.iter().filter(|(kind, _)| *kind == MdKind::DBG).map(move |(_, node)| (*node, id))
        });
        let described: Vec<(Md, GlobalId)> = described
            .map(|(node, id)| (self.node(Some(node)).and_then(|pair| pair.md("var")).unwrap_or(node), id))
            .collect();
        self.debug.owners = described.iter().copied().collect();
        for &unit in units {
            self.debug_id(Some(unit));
            let Some(node) = self.node(Some(unit)) else { continue };
            for field in ["enums", "retainedTypes", "globals", "imports"] {
                for &member in self.list(node, field) {
                    self.debug_id(member);
                }
            }
            if self.format() != DebugFormat::Shader200
                && self.options.minor_limit() >= 1
                && !self.has(Quirk::OmitsProducer)
            {
                self.out.emit(
                    Section::Processes,
                    Spv::ModuleProcessed,
                    &words_of(&[], format!("{PRODUCER}{}", self.text(node, "producer")).as_bytes()),
                    &[],
                );
            }
        }
        for (handle, _) in described {
            self.debug_id(Some(handle));
            let Some(node) = self.node(Some(handle)) else { continue };
            for &kept in self.list(node, "retainedNodes") {
                self.debug_id(kept);
            }
        }
    }

    fn debug_id(&mut self, handle: Option<Md>) -> u32 {
        let Some(handle) = handle else { return self.nothing() };
        let handle = if self.has(Quirk::LooseDebugInfo) { handle } else { self.validated(handle) };
        if self.debug.ids[handle] != 0 {
            return self.debug.ids[handle];
        }
        if self.debug.depth == MAX_DEPTH {
            return self
                .out
                .refuse(Diagnostic::limit(format!("debug information is nested more than {MAX_DEPTH} deep")));
        }
        self.debug.depth += 1;
        self.debug.ids[handle] = match &self.module.metadata[handle] {
            Metadata::Location(location) => {
                let mut operands = vec![self.debug_number(location.line.into())];
                if self.format() == DebugFormat::Shader200 {
                    operands.push(self.word(location.column));
                }
                operands.push(self.debug_id(Some(location.scope)));
                if location.inlined_at.is_some() {
                    operands.push(self.debug_id(location.inlined_at));
                }
                let id = self.out.id();
                self.debug_instruction(Section::Debug, id, DebugOp::DebugInlinedAt, &operands)
            }
            Metadata::Debug(node) if node.kind == "DIFile" => self.source_file(node),
            Metadata::Debug(node) if node.kind == "DIGlobalVariableExpression" => self.debug_id(node.md("var")),
            Metadata::Debug(node) => self.debug_node(handle, node),
            _ => self.nothing(),
        };
        self.debug.depth -= 1;
        self.debug.ids[handle]
    }

    fn path(&mut self, file: Option<&DebugNode>) -> u32 {
        let (directory, name) =
            file.map_or(("", ""), |file| (self.text(file, "directory"), self.text(file, "filename")));
        self.out.string(std::path::Path::new(directory).join(name).as_os_str().as_encoded_bytes())
    }

    /// A source is demanded even where no file is known.
    fn source_of(&mut self, file: Option<Md>) -> u32 {
        if file.is_some() {
            return self.debug_id(file);
        }
        let empty = self.path(None);
        self.shared_debug(DebugOp::DebugSource, &[empty])
    }

    fn source_file(&mut self, file: &DebugNode) -> u32 {
        let mut operands = vec![self.path(Some(file))];
        // A checksum stands in the place of the text, whose lines the validator counts.
        let kind = file.int("checksumkind").filter(|_| self.has(Quirk::LooseDebugInfo));
        let checksum = kind.and_then(|kind| CHECKSUMS.get((kind as usize).checked_sub(1)?));
        match checksum {
            Some(prefix) => {
                operands.push(self.out.string(format!("{prefix}{}", self.text(file, "checksum")).as_bytes()))
            }
            None if self.format().is_non_semantic() && file.md("source").is_some() => {
                return self.source_with_text(operands[0], self.text(file, "source"));
            }
            None => {}
        }
        self.shared_debug(DebugOp::DebugSource, &operands)
    }

    /// A text that is too long for one string goes on in further instructions.
    fn source_with_text(&mut self, path: u32, text: &str) -> u32 {
        const LONGEST_STRING: usize = (lanewise_spirv::writer::MAX_INSTRUCTION_WORDS - 2) * 4 - 1;
        let (first, mut rest) = text.split_at(text.floor_char_boundary(LONGEST_STRING));
        let operands = [path, self.out.string(first.as_bytes())];
        if rest.is_empty() {
            return self.shared_debug(DebugOp::DebugSource, &operands);
        }
        let source = self.out.id();
        self.debug_instruction(Section::Debug, source, DebugOp::DebugSource, &operands);
        while !rest.is_empty() {
            let (piece, later) = rest.split_at(rest.floor_char_boundary(LONGEST_STRING));
            let [id, piece] = [self.out.id(), self.out.string(piece.as_bytes())];
            self.debug_instruction(Section::Debug, id, DebugOp::DebugSourceContinued, &[piece]);
            rest = later;
        }
        source
    }

    /// What `spirv-val` takes in place of a node: it knows no discriminators, and typedefs only of basic types.
    fn validated(&self, mut handle: Md) -> Md {
        let is_basic = |ty: Option<Md>| self.node(ty).is_some_and(|ty| ty.kind == "DIBasicType");
        for _ in 0..MAX_DEPTH {
            let next = self.node(Some(handle)).and_then(|node| match node.kind {
                "DILexicalBlockFile" => node.md("scope"),
                _ if node.int("tag") == Some(tag::TYPEDEF) && !is_basic(node.md("baseType")) => node.md("baseType"),
                _ => None,
            });
            let Some(next) = next else { break };
            handle = next;
        }
        handle
    }

    /// Stands for `void` and for types that cannot be said, where a type is demanded.
    fn unknown_type(&mut self) -> u32 {
        let operands = [self.out.string(b"void"), self.integer(Type::I64, 0), self.debug_number(0)];
        self.shared_debug(DebugOp::DebugTypeBasic, &operands)
    }

    fn debug_flags(&self, node: &DebugNode) -> u64 {
        let own = node.int("flags").unwrap_or(0);
        let special = node.int("spFlags").unwrap_or(0);
        let mut flags = FLAGS.iter().filter(|(bit, _)| own & bit != 0).map(|(_, bit)| bit).sum::<u64>()
            | special & (LOCAL | DEFINITION);
        let extras = [
            (special & OPTIMIZED.0 != 0, OPTIMIZED.1),
            (node.int("isLocal") == Some(1), LOCAL),
            (node.int("isDefinition") == Some(1), DEFINITION),
            (node.int("tag") == Some(tag::REFERENCE), LVALUE_REFERENCE),
            (node.int("tag") == Some(tag::RVALUE_REFERENCE), RVALUE_REFERENCE),
        ];
        for (_, bit) in extras.into_iter().filter(|(is_set, _)| *is_set) {
            flags |= bit;
        }
        // The OpenCL format has no flag for bit fields.
        if self.has(Quirk::LooseDebugInfo) { flags } else { flags & ((1 << 17) - 1) }
    }

    fn debug_node(&mut self, handle: Md, node: &'a DebugNode) -> u32 {
        let fits = |row: &&Row| {
            let is_chosen = match row.instruction {
                DebugOp::DebugTypeArray => {
                    node.int("flags").unwrap_or(0) & VECTOR_FLAG == 0
                        || (!self.has(Quirk::LooseDebugInfo) && self.counts(node).any(|count| count > Some(4)))
                }
                DebugOp::DebugFunctionDeclaration => node.int("spFlags").unwrap_or(0) & DEFINITION == 0,
                _ => true,
            };
            is_chosen
                && row.kind == node.kind
                && (row.tags.is_empty() || node.int("tag").is_some_and(|tag| row.tags.contains(&tag)))
        };
        let Some(row) = ROWS.iter().find(fits) else { return self.nothing() };
        if !self.has(Quirk::LooseDebugInfo) {
            let is_counted = self.counts(node).next().is_some()
                && self.counts(node).all(|count| count.is_some_and(|count| count as i64 > 0));
            let is_sayable = is_counted || row.instruction != DebugOp::DebugTypeArray;
            return if is_sayable { self.ordered_node(handle, node, row) } else { self.nothing() };
        }
        let id = self.out.id();
        let parameters = self.list(node, "templateParams");
        let template = (!parameters.is_empty()).then(|| self.out.id());
        // Nodes may be reached from their own operands.
        self.debug.ids[handle] = template.unwrap_or(id);
        let operands = self.debug_operands(handle, node, row);
        self.debug_instruction(Section::Debug, id, row.instruction, &operands);
        let Some(template) = template else { return id };
        let operands: Vec<u32> =
            [id].into_iter().chain(parameters.iter().map(|&parameter| self.debug_id(parameter))).collect();
        self.debug_instruction(Section::Debug, template, DebugOp::DebugTypeTemplate, &operands)
    }

    fn debug_operands(&mut self, handle: Md, node: &'a DebugNode, row: &Row) -> Vec<u32> {
        let mut operands = Vec::new();
        for (sign, field, is_optional) in row.operands(self.format()) {
            if !(is_optional && node.get(field).is_none()) {
                self.debug_operand(handle, node, row, (sign, field), &mut operands);
            }
        }
        operands
    }

    /// The length of each dimension of an array, where it is a number.
    fn counts(&self, array: &DebugNode) -> impl Iterator<Item = Option<u64>> {
        self.list(array, "elements").iter().map(|&range| self.node(range)?.int("count"))
    }

    /// Writes a node after all that it names. Only a composite may name what follows it, its members, so those wait
    /// until the outermost node is written. Templates are left out, as no member may have one as its parent.
    fn ordered_node(&mut self, handle: Md, node: &'a DebugNode, row: &Row) -> u32 {
        // What leads back to the node by another way gets nothing.
        self.debug.ids[handle] = self.nothing();
        self.debug.open += 1;
        let operands = self.debug_operands(handle, node, row);
        let id = self.debug.promised.remove(&handle).unwrap_or_else(|| self.out.id());
        self.debug.ids[handle] = self.debug_instruction(Section::Debug, id, row.instruction, &operands);
        self.debug.open -= 1;
        while self.debug.open == 0
            && let Some((member, composite)) = self.debug.members.pop()
        {
            self.debug.open += 1;
            self.debug.parents.insert(member, composite);
            self.debug_id(Some(member));
            self.debug.open -= 1;
        }
        id
    }

    /// The id that a member of a composite has or will have. The declarations of functions cannot be listed.
    fn promised_member(&mut self, member: Md, composite: Md) -> Option<u32> {
        let node = self.node(Some(member))?;
        matches!(node.int("tag"), Some(tag::MEMBER | tag::VARIABLE | tag::INHERITANCE)).then_some(())?;
        if self.debug.ids[member] != 0 && self.debug.ids[member] != self.nothing() {
            return Some(self.debug.ids[member]);
        }
        self.debug.members.push((member, composite));
        Some(*self.debug.promised.entry(member).or_insert_with(|| self.out.id()))
    }

    /// A type's id, where `DebugInfoNone` will not do.
    fn demanded_type(&mut self, ty: Option<Md>) -> u32 {
        let id = self.debug_id(ty);
        if id == self.nothing() { self.unknown_type() } else { id }
    }

    fn debug_constant(&mut self, node: &DebugNode, field: &str) -> u32 {
        let module = self.module;
        let wide = if self.format() == DebugFormat::Shader100 { Type::I32 } else { Type::I64 };
        match node.get(field) {
            Some(&Field::Int(value)) => self.integer(if value > u32::MAX.into() { Type::I64 } else { wide }, value),
            Some(&Field::Md(value)) => match module.metadata.as_const(value) {
                Some(constant)
                    if matches!(module.constants[constant], Constant::Int(_) | Constant::Float(_) | Constant::Zero) =>
                {
                    self.constant(constant)
                }
                _ => self.debug_id(Some(value)),
            },
            _ if matches!(field, "size" | "offset" | "exportSymbols") => self.integer(wide, 0),
            _ => self.nothing(),
        }
    }

    fn debug_operand(
        &mut self,
        handle: Md,
        node: &'a DebugNode,
        row: &Row,
        operand: (u8, &str),
        operands: &mut Vec<u32>,
    ) {
        let module = self.module;
        let field = operand.1;
        let is_strict = !self.has(Quirk::LooseDebugInfo);
        let members = self.list(node, "elements").iter().filter_map(|&member| module.metadata.as_debug(member?));
        let word = match operand {
            (b'"', _) => self.out.string(self.text(node, field).as_bytes()),
            (b'@', "scope") if self.debug.parents.contains_key(&handle) => {
                self.debug_id(Some(self.debug.parents[&handle]))
            }
            (b'@', "type") if is_strict && node.kind == "DISubprogram" && node.md(field).is_none() => {
                let operands = [self.debug_number(0), self.ty(Type::VOID)];
                self.shared_debug(DebugOp::DebugTypeFunction, &operands)
            }
            (b'@', "scope") => self.debug_id(
                node.md(field)
                    .filter(|&scope| {
                        self.node(Some(scope)).is_some_and(|scope| !matches!(scope.kind, "DIFile" | "DIModule"))
                    })
                    .or(self.debug.unit),
            ),
            (b'@', "file") => self.source_of(node.md(field)),
            (b'@', "baseType") if is_strict && row.instruction == DebugOp::DebugTypeVector => {
                let mut bases = std::iter::successors(node.md(field), |&ty| self.node(Some(ty))?.md("baseType"));
                let lane = bases.by_ref().take(MAX_DEPTH as usize).last();
                self.demanded_type(lane)
            }
            (b'@', "baseType" | "type") if is_strict && row.instruction != DebugOp::DebugTypeEnum => {
                self.demanded_type(node.md(field))
            }
            (b'@', _) => self.debug_id(node.md(field)),
            (b'*', "elements") if is_strict => {
                return operands.extend(
                    self.list(node, field).iter().flatten().filter_map(|&member| self.promised_member(member, handle)),
                );
            }
            (b'#', "tag") => {
                self.debug_number(row.tags.iter().position(|&tag| Some(tag) == node.int("tag")).unwrap_or(0) as u64)
            }
            (b'#', _) => self.debug_number(node.int(field).unwrap_or(0)),
            (b'=', _) => self.debug_constant(node, field),
            (b'*', _) => {
                let list = self.list(node, field);
                if field == "types" && list.is_empty() {
                    operands.push(self.ty(Type::VOID));
                }
                let id = |(index, &member): (usize, &Option<Md>)| match member {
                    None if index == 0 => self.ty(Type::VOID),
                    _ if is_strict => self.demanded_type(member),
                    _ => self.debug_id(member),
                };
                return operands.extend(list.iter().enumerate().map(id));
            }
            (_, "bounds") => return self.array_bounds(&members.collect::<Vec<_>>(), operands),
            (_, "enumerators") => {
                for member in members {
                    operands.extend([
                        self.integer(Type::I64, member.int("value").unwrap_or(0)),
                        self.out.string(self.text(member, "name").as_bytes()),
                    ]);
                }
                return;
            }
            (_, "owner") => match self.debug.owners.get(&handle) {
                Some(&owner) => self.global(owner),
                None => self.nothing(),
            },
            _ => {
                let language = node.int("language").unwrap_or(0);
                let more = table::right(&MORE_LANGUAGES, language).filter(|_| self.format() == DebugFormat::Shader200);
                let dwarf = || module.constants.as_int(module.metadata.as_const(module.flag("Dwarf Version")?)?);
                self.debug_number(match field {
                    "version" => 0x10000,
                    "dwarf" => dwarf().unwrap_or(0),
                    "language" => more.or(table::right(&LANGUAGES, language)).unwrap_or(0).into(),
                    "encoding" => ENCODINGS
                        .iter()
                        .position(|&known| Some(known) == node.int(field))
                        .filter(|&index| index < 8 || self.format() == DebugFormat::Shader200)
                        .unwrap_or(0) as u64,
                    "space" => node
                        .int("dwarfAddressSpace")
                        .and_then(|space| table::right(&table::STORAGE, space as u32))
                        .or(is_strict.then_some(StorageClass::Function))
                        .map_or(u32::MAX, |class| class as u32)
                        .into(),
                    "lanes" => members.filter_map(|range| range.int("count")).next().unwrap_or(0),
                    _ => self.debug_flags(node),
                })
            }
        };
        operands.push(word);
    }
    /// The count of each dimension. In the OpenCL format, lower bounds may follow; they are marked by being of 32 bits.
    fn array_bounds(&mut self, ranges: &[&DebugNode], operands: &mut Vec<u32>) {
        if ranges.is_empty() {
            return operands.push(self.nothing());
        }
        for range in ranges {
            operands.push(self.debug_constant(range, "count"));
        }
        let lower_bounds = ranges.iter().map(|range| range.int("lowerBound").unwrap_or(0));
        if !self.format().is_non_semantic()
            && self.has(Quirk::LooseDebugInfo)
            && lower_bounds.clone().any(|bound| bound != 0)
        {
            operands.extend(lower_bounds.map(|bound| self.word(bound as u32)));
        }
    }

    /// `None` if the format lacks one of its operations.
    fn debug_expression(&mut self, mut elements: &[u64]) -> Option<u32> {
        let allows_extra = self.options.allows_extra_operations || self.format() == DebugFormat::Shader200;
        let mut operations = Vec::new();
        while let Some(&code) = elements.split_off_first() {
            let (number, count) =
                spirv_operation(code).filter(|&(number, _)| number < LISTED_OPERATIONS || allows_extra)?;
            let words = [&[number], elements.split_off(..count)?].concat();
            let fits = |word: u64| {
                if code == SIGNED_CONSTANT { i32::try_from(word as i64).is_ok() } else { u32::try_from(word).is_ok() }
            };
            words.iter().all(|&word| fits(word)).then_some(())?;
            let words: Vec<u32> = words.into_iter().map(|word| self.debug_number(word)).collect();
            operations.push(self.shared_debug(DebugOp::DebugOperation, &words));
        }
        Some(self.shared_debug(DebugOp::DebugExpression, &operations))
    }
}

impl Body<'_, '_> {
    fn debug_statement(&mut self, opcode: DebugOp, operands: &[u32]) {
        let id = self.w.out.id();
        self.w.debug_instruction(Section::Functions, id, opcode, operands);
    }

    pub(super) fn start_block(&mut self) {
        self.w.debug.scope = None;
        self.w.debug.line = None;
    }

    pub(super) fn start_function(&mut self) {
        if let Some(subprogram) = self.w.module[self.id]
            .attachments
            .get(MdKind::DBG)
            .filter(|_| self.w.debug.set != 0 && self.w.format().is_non_semantic())
        {
            let operands = [self.w.debug_id(Some(subprogram)), self.w.global(self.id)];
            self.debug_statement(DebugOp::DebugFunctionDefinition, &operands);
        }
    }

    /// Says where the next instruction comes from, if that has changed.
    pub(super) fn locate(&mut self, instruction: &Instruction) {
        if self.w.debug.set == 0 {
            return;
        }
        let Some(location) = instruction.location.and_then(|node| self.w.module.metadata.as_location(node)) else {
            if self.w.debug.scope.take().is_some() {
                self.debug_statement(DebugOp::DebugNoScope, &[]);
            }
            return;
        };
        let scope = (location.scope, location.inlined_at);
        if self.w.debug.scope.replace(scope) != Some(scope) {
            let operands: Vec<u32> =
                [Some(scope.0), scope.1].into_iter().flatten().map(|node| self.w.debug_id(Some(node))).collect();
            self.debug_statement(DebugOp::DebugScope, &operands);
        }
        let file = self.w.node(Some(location.scope)).and_then(|scope| scope.md("file"));
        let line = (self.w.path(self.w.node(file)), location.line, location.column);
        if self.w.debug.line.replace(line) == Some(line) {
            return;
        }
        if self.w.format().is_non_semantic() {
            let operands = [
                self.w.source_of(file),
                self.w.word(line.1),
                self.w.word(line.1),
                self.w.word(line.2),
                self.w.word(line.2 + 1),
            ];
            self.debug_statement(DebugOp::DebugLine, &operands);
        } else {
            self.emit(Spv::Line, &[line.0, line.1, line.2]);
        }
    }

    pub(super) fn debug_call(&mut self, name: &str, call: &Instruction) {
        let module = self.w.module;
        let &[value, Value::Metadata(variable), Value::Metadata(expression), ..] = call.arguments() else { return };
        let Metadata::Expression(elements) = &module.metadata[expression] else { return };
        if self.w.debug.set == 0 {
            return;
        }
        let value = match value {
            Value::LocalMetadata(local) => Some(&self.function.local_metadata[local])
                .filter(|local| local.values.len() == 1)
                .map(|local| local.values[0]),
            _ => value.as_metadata().and_then(|node| module.metadata.as_const(node)).map(Value::Const),
        };
        let is_written = |&value: &Value| match value {
            Value::Const(constant) => {
                !matches!(module.constants[constant], Constant::Expr { .. } | Constant::WideInt(_))
                    && module.global_behind(constant).is_none_or(|id| module[id].as_variable().is_some())
            }
            Value::Inst(inst) => self.is_placed[inst],
            _ => true,
        };
        let opcode = if name.contains("declare") { DebugOp::DebugDeclare } else { DebugOp::DebugValue };
        let is_variable = |value: Value| match value {
            Value::Inst(inst) => {
                self.is_placed[inst]
                    && matches!(self.function[inst].op, Op::Alloca { .. })
                    && module.as_int(self.function[inst].operands[0]) == Some(1)
            }
            _ => matches!(value, Value::Argument(_)),
        };
        // Only a variable or a parameter can be declared. Another address gives the variable's value by way of a load.
        if opcode == DebugOp::DebugDeclare && !self.w.has(Quirk::LooseDebugInfo) && !value.is_some_and(is_variable) {
            return self.debug_value(
                DebugOp::DebugValue,
                call,
                value.filter(is_written),
                variable,
                &[&[DEREFERENCE], &elements[..]].concat(),
            );
        }
        self.debug_value(opcode, call, value.filter(is_written), variable, elements);
    }

    fn debug_value(
        &mut self,
        opcode: DebugOp,
        call: &Instruction,
        value: Option<Value>,
        variable: Md,
        elements: &[u64],
    ) {
        // A variable whose place cannot be told has an undefined value from here on.
        let (value, expression) = match value.zip(self.w.debug_expression(elements)) {
            Some((value, expression)) => (self.value(value), expression),
            None => {
                let ty = self.w.ty(Type::I32);
                let unknown = match opcode {
                    DebugOp::DebugDeclare if !self.w.has(Quirk::LooseDebugInfo) => return,
                    DebugOp::DebugDeclare => self.w.nothing(),
                    _ => self.w.out.unique(Section::Globals, Spv::Undef, ty, &[]),
                };
                (unknown, self.w.shared_debug(DebugOp::DebugExpression, &[]))
            }
        };
        let variable = self.w.debug_id(Some(variable));
        self.locate(call);
        self.debug_statement(opcode, &[variable, value, expression]);
    }
}
