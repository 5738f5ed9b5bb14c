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

    fn source_file(&mut self, file: &DebugNode) -> u32 {
        let mut operands = vec![self.path(Some(file))];
        let checksum = file.int("checksumkind").and_then(|kind| CHECKSUMS.get((kind as usize).checked_sub(1)?));
        match checksum {
            Some(prefix) => {
                operands.push(self.out.string(format!("{prefix}{}", self.text(file, "checksum")).as_bytes()))
            }
            None if self.format().is_non_semantic() => {
                operands.extend(file.md("source").map(|_| self.out.string(self.text(file, "source").as_bytes())))
            }
            None => {}
        }
        self.shared_debug(DebugOp::DebugSource, &operands)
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
        flags
    }

    fn debug_node(&mut self, handle: Md, node: &'a DebugNode) -> u32 {
        let fits = |row: &&Row| {
            let is_chosen = match row.instruction {
                DebugOp::DebugTypeArray => node.int("flags").unwrap_or(0) & VECTOR_FLAG == 0,
                DebugOp::DebugFunctionDeclaration => node.int("spFlags").unwrap_or(0) & DEFINITION == 0,
                _ => true,
            };
            is_chosen
                && row.kind == node.kind
                && (row.tags.is_empty() || node.int("tag").is_some_and(|tag| row.tags.contains(&tag)))
        };
        let Some(row) = ROWS.iter().find(fits) else { return self.nothing() };
        let id = self.out.id();
        let parameters = self.list(node, "templateParams");
        let template = (!parameters.is_empty()).then(|| self.out.id());
        // Nodes may be reached from their own operands.
        self.debug.ids[handle] = template.unwrap_or(id);
        let mut operands = Vec::new();
        for (sign, field, is_optional) in row.operands(self.format()) {
            if !(is_optional && node.get(field).is_none()) {
                self.debug_operand(handle, node, row, (sign, field), &mut operands);
            }
        }
        self.debug_instruction(Section::Debug, id, row.instruction, &operands);
        let Some(template) = template else { return id };
        let operands: Vec<u32> =
            [id].into_iter().chain(parameters.iter().map(|&parameter| self.debug_id(parameter))).collect();
        self.debug_instruction(Section::Debug, template, DebugOp::DebugTypeTemplate, &operands)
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
        let members = self.list(node, "elements").iter().filter_map(|&member| module.metadata.as_debug(member?));
        let word = match operand {
            (b'"', _) => self.out.string(self.text(node, field).as_bytes()),
            (b'@', "scope") => self.debug_id(
                node.md(field)
                    .filter(|&scope| {
                        self.node(Some(scope)).is_some_and(|scope| !matches!(scope.kind, "DIFile" | "DIModule"))
                    })
                    .or(self.debug.unit),
            ),
            (b'@', "file") if node.md(field).is_none() => {
                let empty = self.path(None);
                self.shared_debug(DebugOp::DebugSource, &[empty])
            }
            (b'@', _) => self.debug_id(node.md(field)),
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
                let id = |(index, &member): (usize, &Option<Md>)| {
                    if member.is_none() && index == 0 { self.ty(Type::VOID) } else { self.debug_id(member) }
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
        if !self.format().is_non_semantic() && lower_bounds.clone().any(|bound| bound != 0) {
            operands.extend(lower_bounds.map(|bound| self.word(bound as u32)));
        }
    }

    /// `None` if the format lacks one of its operations.
    fn debug_expression(&mut self, mut elements: &[u64]) -> Option<u32> {
        let mut operations = Vec::new();
        while let Some(&code) = elements.split_off_first() {
            let number = OPERATIONS.iter().position(|(known, _)| *known == code)?;
            let words = [&[number as u64], elements.split_off(..OPERATIONS[number].1)?].concat();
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
                self.w.debug_id(file),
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
            Value::LocalMetadata(local) => {
                Some(&self.function.local_metadata[local]).filter(|local| !local.is_list).map(|local| local.values[0])
            }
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
        // A variable whose place cannot be told has an undefined value from here on.
        let (value, expression) = match value.filter(is_written).zip(self.w.debug_expression(elements)) {
            Some((value, expression)) => (self.value(value), expression),
            None => {
                let ty = self.w.ty(Type::I32);
                let unknown = if name.contains("declare") {
                    self.w.nothing()
                } else {
                    self.w.out.unique(Section::Globals, Spv::Undef, ty, &[])
                };
                (unknown, self.w.shared_debug(DebugOp::DebugExpression, &[]))
            }
        };
        let variable = self.w.debug_id(Some(variable));
        self.locate(call);
        self.debug_statement(
            if name.contains("declare") { DebugOp::DebugDeclare } else { DebugOp::DebugValue },
            &[variable, value, expression],
        );
    }
}
