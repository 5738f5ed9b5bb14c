//! Metadata.

use super::*;
use crate::tables::debug::{self, Form, Spec};
use crate::tables::dwarf;

impl Printer<'_> {
    /// Numbers `root` and what it reaches, parents first.
    pub(super) fn number_nodes(&mut self, root: Md) {
        let mut pending = vec![root];
        while let Some(handle) = pending.pop() {
            let node = &self.module.metadata[handle];
            if node.is_node() && !matches!(node, Metadata::Expression(_)) && self.nodes.numbers[handle].is_none() {
                self.nodes.number(handle);
                let first_child = pending.len();
                node.for_each_child(|child| pending.push(child));
                pending[first_child..].reverse();
            }
        }
    }

    fn metadata_name(&mut self, name: &Text) -> &mut Self {
        let (first, rest) = name.as_bytes().split_at(name.as_bytes().len().min(1));
        self.put("!").escaped(first, |byte| is_name_byte(byte) && !byte.is_ascii_digit()).escaped(rest, is_name_byte)
    }

    pub(super) fn attachments(&mut self, attachments: &Attachments, separator: &str) -> &mut Self {
        let kinds = self.module.metadata.kinds();
        for &(kind, node) in &attachments.0 {
            self.put(separator).metadata_name(&kinds[kind]).put(" ").metadata(node);
        }
        self
    }

    /// A reference to `handle`.
    pub(super) fn metadata(&mut self, handle: Md) -> &mut Self {
        match &self.module.metadata[handle] {
            Metadata::String(text) => self.put("!").quoted(text.as_bytes()),
            Metadata::Value(constant) => self.typed((*constant).into()),
            Metadata::Expression(elements) => self.expression(elements),
            _ => {
                if self.nodes.numbers[handle].is_none() {
                    self.number_nodes(handle);
                }
                let number = self.nodes.number(handle);
                self.put("!").number(number)
            }
        }
    }

    fn elements(&mut self, elements: &[Option<Md>]) -> &mut Self {
        let element = |printer: &mut Self, element: &Option<Md>| match *element {
            Some(node) => _ = printer.metadata(node),
            None => _ = printer.put("null"),
        };
        self.put("{").separated(elements, element).put("}")
    }

    fn named_constant(&mut self, names: &dwarf::Names, value: u64) -> &mut Self {
        match names.name(value) {
            Some(name) => self.put(names.prefix).put(name),
            None => self.number(value),
        }
    }

    fn expression(&mut self, mut elements: &[u64]) -> &mut Self {
        self.put("!DIExpression(");
        while let Some((&operation, rest)) = elements.split_first() {
            let operands;
            (operands, elements) = rest.split_at(debug::operand_count(operation).min(rest.len()));
            self.named_constant(&dwarf::OPERATIONS, operation);
            for (index, &operand) in operands.iter().enumerate() {
                match (operation, index) {
                    (0x1001, 1) => self.put(", ").named_constant(&dwarf::ENCODINGS, operand),
                    _ => self.put(", ").number(operand),
                };
            }
            self.put_if(!elements.is_empty(), ", ");
        }
        self.put(")")
    }

    pub(super) fn groups_and_metadata(&mut self) {
        let table = &self.module.metadata;
        self.put_if(!self.groups.is_empty(), "\n");
        for (number, text) in std::mem::take(&mut self.groups).into_iter().enumerate() {
            self.put("attributes #").number(number as u64).put(" = {").out.extend(text);
            self.put(" }\n");
        }
        self.put_if(!table.named.is_empty(), "\n");
        for (name, nodes) in &table.named {
            self.metadata_name(name)
                .put(" = !{")
                .separated(nodes, |printer, &node| _ = printer.metadata(node))
                .put("}\n");
        }
        self.put_if(!self.nodes.order.is_empty(), "\n");
        for (number, handle) in (0u32..).zip(self.nodes.order.clone()) {
            self.put("!").number(number).put(" = ").put_if(table[handle].is_distinct(), "distinct ");
            match &table[handle] {
                Metadata::Tuple { elements, .. } => self.put("!").elements(elements),
                Metadata::Location(location) => self.location(location),
                Metadata::Debug(node) => self.debug_node(node),
                _ => self,
            };
            self.put("\n");
        }
    }

    fn location(&mut self, location: &Location) -> &mut Self {
        self.put("!DILocation(line: ").number(location.line);
        if location.column != 0 {
            self.put(", column: ").number(location.column);
        }
        self.put(", scope: ").metadata(location.scope);
        if let Some(caller) = location.inlined_at {
            self.put(", inlinedAt: ").metadata(caller);
        }
        self.put_if(location.implicit_code && self.dialect > Dialect::V7, ", isImplicitCode: true");
        if location.atom_group != 0 && self.dialect == Dialect::V22 {
            self.put(", atomGroup: ").number(location.atom_group).put(", atomRank: ").number(location.atom_rank);
        }
        self.put(")")
    }

    fn debug_node(&mut self, node: &DebugNode) -> &mut Self {
        let Some(schema) = debug::by_kind(node.kind) else { return self };
        let old = (self.dialect == Dialect::V7).then(|| crate::dialect::debug_node_for_7(node));
        let node = old.as_ref().unwrap_or(node);
        let release = self.dialect as u8;
        let shown = schema.fields.iter().filter_map(|spec| {
            let field = node.get(spec.name);
            let is_default = match field {
                Some(Field::Int(value)) => *value == spec.default && !spec.optional,
                Some(Field::List(nodes)) => nodes.is_empty(),
                Some(Field::Md(_)) => false,
                None => spec.default == 0 || spec.optional,
            };
            let exists = spec.since <= release || (spec.since == u8::MAX && field.is_some());
            (exists && (spec.always || !is_default)).then_some((spec, field))
        });
        self.put("!").put(node.kind).put("(");
        self.separated(shown, |printer, (spec, field)| _ = printer.put(spec.name).put(": ").field(node, spec, field));
        self.put(")")
    }

    fn field(&mut self, node: &DebugNode, spec: &Spec, field: Option<&Field>) -> &mut Self {
        let value = match (field, spec.form) {
            (Some(Field::List(nodes)), _) => return self.elements(nodes),
            (Some(&Field::Md(handle)), form) => {
                return match (&self.module.metadata[handle], form) {
                    (Metadata::String(text), Form::Str) => self.quoted(text.as_bytes()),
                    (Metadata::Value(constant), Form::Wide) => self.constant(*constant),
                    _ => self.metadata(handle),
                };
            }
            (None, Form::Str) => return self.put("\"\""),
            (None, Form::Node) => return self.put("null"),
            (None, _) => 0,
            (Some(&Field::Int(value)), _) => value,
        };
        match spec.form {
            Form::Bool => self.put(if value == 0 { "false" } else { "true" }),
            Form::Wide if node.int("isUnsigned") == Some(1) => self.number(value),
            Form::Signed(_) | Form::Bound(_) | Form::Wide => self.signed(value as i64),
            // Old releases lack the names of recent languages and conventions, but take any number.
            Form::Named(names, _) if self.dialect < Dialect::V22 && names.prefix == "DW_LANG_" && value > 0x25 => {
                self.number(value)
            }
            Form::Named(names, _) if self.dialect < Dialect::V22 && names.prefix == "DW_CC_" && value > 0xbf => {
                self.number(value)
            }
            Form::Named(names, _) => self.named_constant(names, value),
            Form::FlagSet(names) => {
                let mut rest = value;
                let mut separator = "";
                // The names of these flags differ between releases.
                let unstable = if self.dialect < Dialect::V22 { 0x4000_0010 } else { 0 }
                    | if self.dialect == Dialect::V7 { 0xfd00_8000 } else { 0 };
                for &(name, bits) in names.entries() {
                    let retired = names.prefix == "DIFlag" && bits & (unstable | 1 << 21) != 0;
                    if bits != 0 && rest & bits == bits && !retired {
                        self.put(std::mem::replace(&mut separator, " | ")).put(names.prefix).put(name);
                        rest &= !bits;
                    }
                }
                if rest != 0 || value == 0 { self.put(separator).number(rest) } else { self }
            }
            _ => self.number(value),
        }
    }
}
