//! The module's block of metadata.

use super::*;
use crate::tables::debug::{self, Form, Schema};

fn has_node_as_size(schema: &Schema, node: &DebugNode) -> bool {
    node.fields.iter().any(|(name, field)| {
        matches!(field, Field::Md(_)) && schema.spec(name).is_some_and(|spec| matches!(spec.form, Form::Size))
    })
}

/// Some numbers in debug nodes are written as references to constants. This makes those constants.
pub(super) fn numbers_to_nodes(module: &mut Module, dialect: Dialect) {
    for handle in module.metadata.handles() {
        let Some((schema, node)) =
            module.metadata.as_debug(handle).and_then(|node| Some((debug::by_kind(node.kind)?, node)))
        else {
            continue;
        };
        let sizes = has_node_as_size(schema, node);
        let is_reference = |name: &str| match schema.spec(name).map(|spec| spec.form) {
            Some(Form::Bound(_)) => dialect > Dialect::V7 || name == "count",
            form => sizes && matches!(form, Some(Form::Size)),
        };
        if !node.fields.iter().any(|(name, _)| is_reference(name)) {
            continue;
        }
        let mut node = node.clone();
        for (_, field) in node.fields.iter_mut().filter(|(name, _)| is_reference(name)) {
            if let Field::Int(value) = *field {
                let constant = Metadata::Value(module.int(Type::I64, value as i64));
                let is_generic = schema.kind == "DIGenericSubrange";
                *field = Field::Md(module.metadata.intern(if is_generic {
                    Metadata::Expression(vec![0x11, value])
                } else {
                    constant
                }));
            }
        }
        module.metadata.replace(handle, Metadata::Debug(node));
    }
}

/// The version bits of the first word, and the fields that follow it.
fn layout(schema: &Schema, node: &DebugNode, dialect: Dialect) -> (u64, &'static str) {
    let bit = |name| node.int(name).unwrap_or(0) << 1;
    let sizes = u64::from(has_node_as_size(schema, node));
    match (schema.kind, dialect) {
        ("DISubprogram", Dialect::V7) => (
            2,
            "scope name linkageName file line type isLocal isDefinition scopeLine containingType virtuality \
             virtualIndex flags isOptimized unit templateParams declaration retainedNodes thisAdjustment thrownTypes",
        ),
        ("DIGlobalVariable", Dialect::V7) => {
            (2, "scope name linkageName file line type isLocal isDefinition - declaration align")
        }
        ("DISubrange", Dialect::V7) => (2, "count"),
        ("DIEnumerator", Dialect::V7) => (bit("isUnsigned"), schema.record),
        ("DITemplateValueParameter", Dialect::V7) => (0, "tag name type value"),
        ("DIModule", Dialect::V7) => (0, "scope name configMacros includePath -"),
        ("DISubprogram", _) => (6, schema.record),
        ("DIGlobalVariable" | "DISubrange", _) => (4, schema.record),
        ("DIEnumerator", _) => (4 | bit("isUnsigned"), schema.record),
        ("DICompositeType", _) => (2 | sizes << 2, schema.record),
        ("DILocalVariable" | "DISubroutineType", _) => (2, schema.record),
        ("DINamespace", _) => (bit("exportSymbols"), schema.record),
        ("DILabel", Dialect::V22) => (bit("isArtificial"), schema.record),
        _ => (sizes << 1, schema.record),
    }
}

/// The older way to keep a sign in the lowest bit.
fn rotate_sign(value: u64) -> u64 {
    (value << 1) ^ ((value as i64) >> 63) as u64
}

impl Writer<'_> {
    /// Numbers `root` and what it reaches, children first where no cycle forbids it.
    pub(super) fn number_nodes(&mut self, root: Md) {
        if self.open_nodes[root] {
            return;
        }
        let mut pending = vec![(root, false)];
        while let Some((handle, is_finished)) = pending.pop() {
            let node = &self.module.metadata[handle];
            if is_finished {
                self.nodes.number(handle);
            } else if !std::mem::replace(&mut self.open_nodes[handle], true) {
                pending.push((handle, true));
                node.for_each_child(|child| pending.push((child, false)));
                if let Metadata::Value(constant) = node {
                    self.constant(*constant);
                }
            }
        }
    }

    pub(super) fn node(&self, node: Md) -> u64 {
        self.nodes.numbers[node].expect("all metadata in use has been numbered").into()
    }

    pub(super) fn node_or_null(&self, node: Option<Md>) -> u64 {
        node.map_or(0, |node| self.node(node) + 1)
    }

    pub(super) fn attachments(&self, first: Option<u64>, attachments: &Attachments) -> Vec<u64> {
        let pairs = attachments.0.iter().flat_map(|&(kind, node)| [kind.as_u32().into(), self.node(node)]);
        first.into_iter().chain(pairs).collect()
    }

    /// The words that end both records for a location.
    pub(super) fn location_tail(&self, location: &Location, record: &mut Vec<u64>) {
        record.push(self.node_or_null(location.inlined_at));
        record.extend((self.dialect > Dialect::V7).then_some(u64::from(location.implicit_code)));
        if self.dialect == Dialect::V22 && location.atom_group != 0 {
            record.extend([location.atom_group, location.atom_rank.into()]);
        }
    }

    pub(super) fn metadata_table(&mut self) {
        let module = self.module;
        self.sink.define_bytes(0);
        for index in 0..self.nodes.order.len() {
            let (code, record) = match &module.metadata[self.nodes.order[index]] {
                Metadata::String(text) => {
                    self.sink.bytes_record(1, &[], text.as_bytes());
                    continue;
                }
                Metadata::Value(constant) => {
                    (2, vec![self.ty(module.constants.ty(*constant)), self.constant(*constant)])
                }
                Metadata::Tuple { distinct, elements } => (
                    if *distinct { 5 } else { 3 },
                    elements.iter().map(|&element| self.node_or_null(element)).collect(),
                ),
                Metadata::Location(location) => {
                    let mut record = vec![
                        location.distinct.into(),
                        location.line.into(),
                        location.column.into(),
                        self.node(location.scope),
                    ];
                    self.location_tail(location, &mut record);
                    (7, record)
                }
                Metadata::Expression(elements) => (29, [&[3 << 1], &elements[..]].concat()),
                Metadata::Debug(node) if self.dialect == Dialect::V7 => {
                    self.debug_record(&crate::dialect::debug_node_for_7(node))
                }
                Metadata::Debug(node) => self.debug_record(node),
            };
            self.sink.record(code, &record);
        }
        for (name, nodes) in &module.metadata.named {
            self.sink.bytes_record(4, &[], name.as_bytes());
            self.sink.record(10, &nodes.iter().map(|&node| self.node(node)).collect::<Vec<_>>());
        }
        for (_, global) in module.globals().filter(|(_, global)| !global.attachments.0.is_empty()) {
            if global.as_function().is_none_or(Function::is_declaration) {
                let number = self.constant(global.address);
                self.sink.record(36, &self.attachments(Some(number), &global.attachments));
            }
        }
    }

    /// The width and the words of a field that may be wide.
    fn wide_field(&self, node: &DebugNode, name: &str) -> (u64, Vec<u64>) {
        match node.md(name).and_then(|value| self.module.metadata.as_const(value)) {
            Some(constant) => {
                let bits = self.module.types.int_bits(self.module.constants.ty(constant)).unwrap_or(64);
                (bits.into(), self.integer_words(constant))
            }
            None => (64, vec![encode_signed(node.int(name).unwrap_or(0) as i64)]),
        }
    }

    fn debug_record(&self, node: &DebugNode) -> (u32, Vec<u64>) {
        let schema = debug::by_kind(node.kind).expect("every debug node has a schema");
        let (version, names) = layout(schema, node, self.dialect);
        let mut record = vec![version | u64::from(node.distinct)];
        for name in names.split_whitespace() {
            let is_newer =
                schema.spec(name).is_some_and(|spec| (self.dialect as u8 + 1..u8::MAX).contains(&spec.since));
            record.push(match (name, node.get(name)) {
                ("nameTableKind", _) if is_newer => node.int("gnuPubnames").unwrap_or(0),
                _ if is_newer => break,
                ("source", None) => break,
                ("dwarfAddressSpace", Some(Field::Int(space))) => space + 1,
                ("enumKind", None) => u32::MAX.into(),
                ("coroSuspendIdx", None) => u64::MAX,
                ("language", None) => node.int("sourceLanguageName").map_or(0, |name| 1 << 63 | name),
                (_, Some(Field::Int(value))) => *value,
                _ => self.node_or_null(node.md(name)),
            });
        }
        match (schema.kind, self.dialect) {
            ("DISubrange", Dialect::V7) => record.push(rotate_sign(node.int("lowerBound").unwrap_or(0))),
            ("DIEnumerator", Dialect::V7) => record[1] = rotate_sign(node.int("value").unwrap_or(0)),
            ("DIEnumerator", _) => {
                let (bits, words) = self.wide_field(node, "value");
                record[1] = bits;
                record.extend(words);
            }
            // LLVM 22 reads the annotations only if the word for pointer authentication follows.
            ("DIDerivedType", Dialect::V22) => record.push(0),
            ("DIFixedPointType", _) => {
                for (bits, words) in ["numerator", "denominator"].map(|name| self.wide_field(node, name)) {
                    record.extend([(words.len() as u64) << 32 | bits].into_iter().chain(words));
                }
            }
            _ => {}
        }
        if let Some(Field::List(operands)) = node.get("operands") {
            record.extend(operands.iter().map(|&operand| self.node_or_null(operand)));
        }
        (schema.code, record)
    }
}
