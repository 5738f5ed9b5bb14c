//! Metadata blocks.

use super::*;
use crate::tables::debug::{self, Form, Schema};

/// The fields of a record after its first word, where they differ from the newest layout.
fn layout(schema: &Schema, record: &[u64]) -> &'static str {
    const OLD_SUBPROGRAM: [&str; 3] = [
        "scope name linkageName file line type isLocal isDefinition scopeLine containingType virtuality virtualIndex \
         flags isOptimized unit templateParams declaration retainedNodes thisAdjustment thrownTypes",
        "scope name linkageName file line type isLocal isDefinition scopeLine containingType virtuality virtualIndex \
         flags isOptimized function templateParams declaration retainedNodes",
        "scope name linkageName file line type isLocal isDefinition scopeLine containingType virtuality virtualIndex \
         flags isOptimized templateParams declaration retainedNodes",
    ];
    match (schema.kind, record[0] >> 1, record.len()) {
        ("DISubprogram", 1, _) => OLD_SUBPROGRAM[0],
        ("DISubprogram", 0, 19..) => OLD_SUBPROGRAM[1],
        ("DISubprogram", 0, _) => OLD_SUBPROGRAM[2],
        ("DISubrange", 0, _) => "",
        ("DISubrange", 1, _) => "count",
        ("DINamespace", _, 5) => "scope - name",
        ("DITemplateValueParameter", _, 5) => "tag name type value",
        ("DIGlobalVariable", 0 | 1, _) => {
            "scope name linkageName file line type isLocal isDefinition variable declaration align"
        }
        ("DILocalVariable", 0, 9..) => "- scope name file line type arg flags",
        ("DIModule", _, ..8) => "scope name configMacros includePath apinotes",
        ("DIStringType", _, 8) => "tag name stringLength stringLengthExpression size align encoding",
        _ => schema.record,
    }
}

/// Brings a `!DIExpression` of an older version to version 3.
fn expression(version: u64, words: &[u64]) -> Vec<u64> {
    const DEREF: u64 = 0x06;
    const FRAGMENT: u64 = 0x1000;
    let mut elements = words.to_vec();
    let last_three = elements.len().checked_sub(3);
    if let Some(at) = last_three.filter(|&at| version == 0 && elements[at] == 0x9d) {
        elements[at] = FRAGMENT;
    }
    if version <= 1 && elements.first() == Some(&DEREF) {
        let end = last_three.filter(|&at| elements[at] == FRAGMENT).unwrap_or(elements.len());
        elements[..end].rotate_left(1);
    }
    if version > 2 {
        return elements;
    }
    let mut rest = &elements[..];
    let mut upgraded = Vec::new();
    loop {
        let (replacement, length): (&[u64], _) = match *rest {
            [] => return upgraded,
            [0x22, offset, ..] => (&[0x23, offset], 2),
            [0x1c, offset, ..] => (&[0x10, offset, 0x1c], 2),
            [0x10, _, ..] => (&rest[..2], 2),
            [FRAGMENT, _, _, ..] => (&rest[..3], 3),
            _ => (&rest[..1], 1),
        };
        upgraded.extend_from_slice(replacement);
        rest = &rest[length..];
    }
}

impl Reader<'_> {
    pub(super) fn node(&mut self, number: u64) -> Option<Md> {
        match self.metadata.get(number as usize) {
            Some(MetadataSlot::Node(node)) => Some(*node),
            Some(MetadataSlot::Local(_)) => None,
            None => Some(*self.awaited_metadata.entry(number).or_insert_with(|| self.module.metadata.reserve())),
        }
    }

    /// Counts from 1; 0 is null.
    pub(super) fn node_or_null(&mut self, number: u64) -> Option<Option<Md>> {
        number.checked_sub(1).map_or(Some(None), |number| self.node(number).map(Some))
    }

    pub(super) fn metadata_operand(&mut self, number: u64) -> Option<Value> {
        Some(match *self.metadata.get(number as usize)? {
            MetadataSlot::Node(node) => Value::Metadata(node),
            MetadataSlot::Local(local) => Value::LocalMetadata(local),
        })
    }

    /// `value` as the operand `metadata T value`.
    pub(super) fn wrap(&mut self, value: Value) -> Option<Value> {
        Some(match value {
            Value::Const(constant) => Value::Metadata(self.module.metadata.value(constant)),
            Value::Metadata(_) | Value::LocalMetadata(_) => return None,
            _ => Value::LocalMetadata(
                self.function.local_metadata.push(LocalMetadata { is_list: false, values: vec![value] }),
            ),
        })
    }

    fn define(&mut self, node: Metadata) {
        let handle = match self.awaited_metadata.remove(&(self.metadata.len() as u64)) {
            Some(handle) => {
                self.module.metadata.replace(handle, node);
                handle
            }
            None => self.module.metadata.intern(node),
        };
        self.metadata.push(MetadataSlot::Node(handle));
    }

    fn define_local(&mut self, is_list: bool, values: Vec<Value>) -> Option<()> {
        (!self.function.is_declaration()).then_some(())?;
        self.metadata.push(MetadataSlot::Local(self.function.local_metadata.push(LocalMetadata { is_list, values })));
        Some(())
    }

    pub(super) fn attachments(&mut self, pairs: &[u64]) -> Option<Vec<(MdKind, Md)>> {
        let mut attachments = Vec::new();
        for pair in pairs.chunks_exact(2) {
            // Up to 3.5 an attachment could be local to the function; LLVM drops it.
            if let Value::Metadata(node) = self.metadata_operand(pair[1])? {
                self.module.metadata[node].is_node().then_some(())?;
                attachments.push((*self.kinds.get(&pair[0])?, node));
            }
        }
        Some(attachments)
    }

    pub(super) fn metadata_block(&mut self, scope: Scope) -> Option<()> {
        let mut name = Text::default();
        self.records(scope, |reader, code, record| {
            let node = match (code, record) {
                (1, _) => Metadata::String(text(record)),
                (35, &[count, offset]) => {
                    let (lengths, mut characters) = reader.cursor.blob.split_at_checked(offset as usize)?;
                    let mut lengths = Cursor::new(lengths);
                    for _ in 0..count {
                        reader.define(Metadata::String(characters.split_off(..lengths.variable(6)? as usize)?.into()));
                    }
                    return Some(());
                }
                // VALUE, and OLD_FN_NODE of one value
                (2 | 9, &[ty, number]) if ![Type::VOID, Type::METADATA].contains(&reader.ty(ty)?) => {
                    match reader.value_by_number(number as u32, reader.ty(ty))? {
                        Value::Const(constant) => Metadata::Value(constant),
                        local => return reader.define_local(false, vec![local]),
                    }
                }
                (9, _) => Metadata::Tuple { distinct: false, elements: Vec::new() },
                (3 | 5, _) => {
                    let elements = record.iter().map(|&number| reader.node_or_null(number)).collect::<Option<_>>()?;
                    Metadata::Tuple { distinct: code == 5, elements }
                }
                // OLD_NODE: pairs of a type and a value
                (8, _) => {
                    let element = |pair: &[u64]| match reader.ty(pair[0])? {
                        Type::VOID => Some(None),
                        Type::METADATA => reader.node(pair[1]).map(Some),
                        _ => Some(Some(reader.module.metadata.value(reader.values.get(pair[1] as usize)?.as_const()?))),
                    };
                    Metadata::Tuple {
                        distinct: false,
                        elements: record.chunks_exact(2).map(element).collect::<Option<_>>()?,
                    }
                }
                (4, _) => {
                    name = text(record);
                    return Some(());
                }
                (10, _) => {
                    let nodes = record.iter().map(|&number| reader.node(number)).collect::<Option<Vec<_>>>()?;
                    reader.module.metadata.named_mut(std::mem::take(&mut name)).extend(nodes);
                    return Some(());
                }
                (6, [number, name @ ..]) => {
                    reader.kinds.insert(*number, reader.module.metadata.kind(text(name)));
                    return Some(());
                }
                (36, [global, pairs @ ..]) => {
                    let id = reader.module.global_behind(reader.values.get(*global as usize)?.as_const()?)?;
                    reader.module[id].attachments.0 = reader.attachments(pairs)?;
                    return Some(());
                }
                (38 | 39, _) => return Some(()), // an index for lazy loading
                (46, _) => {
                    let value = |&number: &u64| match reader.metadata_operand(number)? {
                        Value::LocalMetadata(local) => reader.function.local_metadata[local].values.first().copied(),
                        other => reader.module.metadata.as_const(other.as_metadata()?).map(Value::Const),
                    };
                    let values = record.iter().map(value).collect::<Option<_>>()?;
                    return reader.define_local(true, values);
                }
                (7, &[distinct, line, column, scope, ref rest @ ..]) => {
                    let scope = reader.node(scope)?;
                    Metadata::Location(Location {
                        distinct: distinct & 1 == 1,
                        ..reader.location(line, column, scope, rest)?
                    })
                }
                (29, [first, rest @ ..]) => Metadata::Expression(expression(first >> 1, rest)),
                (_, [_, ..]) => reader.debug_node(debug::by_code(code)?, record)?,
                _ => return None,
            };
            reader.define(node);
            Some(())
        })
    }

    pub(super) fn location(&mut self, line: u64, column: u64, scope: Md, rest: &[u64]) -> Option<Location> {
        let words = &mut Words(rest);
        let plain = Location::new(line as u32, column as u32, scope, self.node_or_null(words.next()?)?);
        Some(Location {
            implicit_code: words.or_zero() != 0,
            atom_group: words.or_zero(),
            atom_rank: words.or_zero() as u8,
            ..plain
        })
    }

    /// A reference to a constant, as the plain number that text would give.
    fn number_or_node(&self, node: Md) -> Field {
        let number = match &self.module.metadata[node] {
            Metadata::Value(constant) => self.module.as_signed((*constant).into()).map(|value| value as u64),
            Metadata::Expression(elements) if elements.len() == 2 && elements[0] == 0x11 => Some(elements[1]),
            _ => None,
        };
        number.map_or(Field::Md(node), Field::Int)
    }

    fn wide_field(&mut self, bits: u64, words: &[u64], is_unsigned: bool) -> Option<Field> {
        let ty = self.module.types.int(u32::try_from(bits.max(1)).ok().filter(|&bits| bits < 1 << 24)?);
        let constant = self.integer(ty, words);
        let small = if is_unsigned {
            self.module.as_int(constant.into())
        } else {
            self.module.as_signed(constant.into()).map(|value| value as u64)
        };
        Some(match small.filter(|&value| bits <= 64 || is_unsigned || value as i64 >= 0) {
            Some(value) => Field::Int(value),
            None => Field::Md(self.module.metadata.value(constant)),
        })
    }

    fn debug_node(&mut self, schema: &'static Schema, record: &[u64]) -> Option<Metadata> {
        let first = record[0];
        let mut node = DebugNode { kind: schema.kind, distinct: first & 1 == 1, fields: Vec::new() };
        let sizes_are_nodes = first & if schema.kind == "DICompositeType" { 4 } else { 2 } != 0;
        for (name, &word) in layout(schema, record).split(' ').zip(&record[1..]) {
            let Some(spec) = schema.spec(name) else { continue };
            let field = match (spec.form, name) {
                (Form::Node | Form::Str, _) => self.node_or_null(word)?.map(Field::Md),
                (Form::Size, _) if !sizes_are_nodes => Some(Field::Int(word)),
                (Form::Size | Form::Bound(_), _) => self.node_or_null(word)?.map(|node| self.number_or_node(node)),
                (_, "dwarfAddressSpace") => word.checked_sub(1).map(Field::Int),
                (_, "enumKind" | "coroSuspendIdx") => (word < u32::MAX.into()).then_some(Field::Int(word)),
                (_, "language") if word >> 63 == 1 => {
                    node.fields.push(("sourceLanguageName", Field::Int(word & 0xffff)));
                    None
                }
                (Form::Signed(_), _) => Some(Field::Int(word as i32 as u64)),
                _ => Some(Field::Int(word)),
            };
            if spec.non_null && field.is_none() {
                return None;
            }
            node.fields.extend(field.map(|field| (spec.name, field)));
        }
        let bit = |index: u32| Field::Int(first >> index & 1);
        match (schema.kind, record) {
            ("DISubrange", &[0..=3, count, lower]) => {
                node.fields.extend((first < 2).then_some(("count", Field::Int(count))));
                node.set("lowerBound", Field::Int((lower >> 1) ^ (lower & 1).wrapping_neg()));
            }
            ("DIEnumerator", &[_, value, _, ref words @ ..]) => {
                let old = Field::Int((value >> 1) ^ (value & 1).wrapping_neg());
                node.set("value", if first & 4 == 0 { old } else { self.wide_field(value, words, first & 2 != 0)? });
                node.set("isUnsigned", bit(1));
            }
            ("DIFixedPointType", _) => {
                let words = &mut Words(record.get(9..)?);
                for name in ["numerator", "denominator"] {
                    let shape = words.next()?;
                    node.set(
                        name,
                        self.wide_field(shape & 0xffff_ffff, words.0.split_off(..(shape >> 32) as usize)?, false)?,
                    );
                }
            }
            ("GenericDINode", _) => {
                let operands = record.iter().skip(4).map(|&number| self.node_or_null(number)).collect::<Option<_>>()?;
                node.set("operands", Field::List(operands));
            }
            ("DINamespace", _) => node.set("exportSymbols", bit(1)),
            ("DIImportedEntity", _) if record.len() < 7 => node.set("line", Field::Int(0)),
            ("DILabel", _) => node.set("isArtificial", bit(1)),
            ("DICompileUnit", _) if record.len() <= 16 => node.set("splitDebugInlining", Field::Int(1)),
            ("DIGlobalVariable", _) if first < 2 => {
                node.distinct |= first >> 1 == 0 && node.md("variable").is_some();
                if let Some(expression) = node.md("variable").filter(|&link| self.module.metadata[link].is_node()) {
                    node.take("variable");
                    node.set("expr", Field::Md(expression));
                }
            }
            _ => {}
        }
        Some(crate::upgrade::debug_node(schema, node))
    }

    /// Up to 3.8, a composite type with an identifier was referred to by that string.
    pub(super) fn resolve_type_names(&mut self) {
        let table = &mut self.module.metadata;
        if self.version == 2 {
            return;
        }
        let named = table.handles().filter_map(|handle| Some((table.as_debug(handle)?.md("identifier")?, handle)));
        let named: FxHashMap<Md, Md> = named.collect();
        let resolve = |link: &mut Md| *link = named.get(link).copied().unwrap_or(*link);
        for handle in table.handles().filter(|_| !named.is_empty()) {
            let Some(mut node) = table.as_debug(handle).cloned() else { continue };
            for (name, field) in &mut node.fields {
                match (*name, field) {
                    ("types" | "retainedTypes", &mut Field::Md(list)) => {
                        let mut elements = table.elements(list).to_vec();
                        elements.iter_mut().flatten().for_each(resolve);
                        table.replace(list, Metadata::Tuple { distinct: false, elements });
                    }
                    (
                        "scope" | "baseType" | "type" | "containingType" | "vtableHolder" | "entity" | "extraData",
                        Field::Md(link),
                    ) => {
                        resolve(link);
                    }
                    _ => {}
                }
            }
            table.replace(handle, Metadata::Debug(node));
        }
    }
}
