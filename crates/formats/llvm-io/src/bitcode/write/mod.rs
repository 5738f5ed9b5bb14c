//! Writes bitcode. All constants and metadata are at the level of the module, parts before wholes.
//!
//! Types and attributes are numbered as they are met, so their tables are written last and put in front.

mod constants;
mod function;
mod metadata;
mod tables;

use cranelift_entity::SecondaryMap;
use lanewise_llvm::*;

use super::stream::Sink;
use super::{block, encode_signed};
use crate::Dialect;
use crate::numbering::Numbering;

struct Writer<'a> {
    module: &'a Module,
    dialect: Dialect,
    layout: DataLayout,
    sink: Sink,
    strings: Vec<u8>,
    types: Numbering<Type>,
    /// Named structs that only pointers have mentioned so far.
    awaited_structs: Vec<Type>,
    attributes: Numbering<AttributesId>,
    /// Globals, then other constants.
    constants: Numbering<Const>,
    nodes: Numbering<Md>,
    open_nodes: SecondaryMap<Md, bool>,
    bundle_tags: Vec<&'a Text>,
}

/// The module as it is, in the records of `dialect`.
pub fn write(module: &mut Module, dialect: Dialect) -> Vec<u8> {
    metadata::numbers_to_nodes(module, dialect);
    let mut writer = Writer {
        module,
        dialect,
        layout: module.layout().unwrap_or_default(),
        sink: Sink::default(),
        strings: Vec::new(),
        types: Numbering::new(),
        awaited_structs: Vec::new(),
        attributes: Numbering::new(),
        constants: Numbering::new(),
        nodes: Numbering::new(),
        open_nodes: SecondaryMap::new(),
        bundle_tags: Vec::new(),
    };
    writer.number_values();
    writer.contents();
    let contents = std::mem::take(&mut writer.sink);
    writer.attribute_tables();
    let attributes = std::mem::take(&mut writer.sink);

    writer.sink.bytes.extend(b"BC\xc0\xde");
    writer.top_block(block::IDENTIFICATION, |writer| {
        writer.sink.text_record(1, &[], format!("Lanewise for LLVM {}", dialect as u8).as_bytes());
        writer.sink.record(2, &[0]); // EPOCH
    });
    writer.top_block(block::MODULE, |writer| {
        writer.sink.record(1, &[2]); // VERSION
        writer.type_table();
        writer.sink.append(attributes);
        writer.sink.append(contents);
    });
    writer.top_block(block::STRINGS, |writer| writer.sink.blob_record(&writer.strings));
    writer.sink.bytes
}

/// The index of `text` in `table`, counted from 1; 0 for the empty text.
fn intern<'a>(table: &mut Vec<&'a Text>, text: &'a Text) -> u64 {
    if text.is_empty() {
        return 0;
    }
    let index = table.iter().rposition(|known| *known == text).unwrap_or_else(|| {
        table.push(text);
        table.len() - 1
    });
    index as u64 + 1
}

impl<'a> Writer<'a> {
    fn block(&mut self, id: u32, contents: impl FnOnce(&mut Self)) {
        let start = self.sink.open(id);
        contents(self);
        self.sink.close(start);
    }

    fn top_block(&mut self, id: u32, contents: impl FnOnce(&mut Self)) {
        self.sink.at_top = true;
        self.block(id, contents);
    }

    fn number_values(&mut self) {
        let module = self.module;
        module.globals().for_each(|(_, global)| _ = self.constants.number(global.address));
        module.metadata.named.iter().flat_map(|(_, nodes)| nodes).for_each(|&node| self.number_nodes(node));
        for (_, global) in module.globals() {
            global.attachments.0.iter().for_each(|&(_, node)| self.number_nodes(node));
            global.constants().for_each(|constant| _ = self.constant(constant));
            let Some(function) = global.as_function() else { continue };
            for (_, instruction) in function.instructions() {
                for &operand in &instruction.operands {
                    match operand {
                        Value::Const(constant) => _ = self.constant(constant),
                        Value::Metadata(node) => self.number_nodes(node),
                        Value::LocalMetadata(local) => {
                            let values = function.local_metadata[local].values.iter();
                            values
                                .filter_map(|value| value.as_const())
                                .for_each(|constant| _ = self.constant(constant));
                        }
                        _ => {}
                    }
                }
                instruction.attachments.0.iter().for_each(|&(_, node)| self.number_nodes(node));
                if let Some(location) = instruction.location {
                    module.metadata[location].for_each_child(|child| self.number_nodes(child));
                }
                for (tag, _) in instruction.op.as_call().into_iter().flat_map(|call| &call.bundles) {
                    self.bundle_tags.extend((!self.bundle_tags.contains(&tag)).then_some(tag));
                }
            }
        }
    }

    fn contents(&mut self) {
        let module = self.module;
        let texts =
            [(2, &module.triple), (3, &module.data_layout), (4, &module.assembly), (16, &module.source_filename)];
        for (code, text) in texts.into_iter().filter(|(_, text)| !text.is_empty()) {
            self.sink.text_record(code, &[], text.as_bytes());
        }
        let mut sections = Vec::new();
        let mut collectors = Vec::new();
        let mut comdats = Numbering::new();
        let mut records = Vec::new();
        for (_, global) in module.globals() {
            let section = intern(&mut sections, &global.section);
            let collector = global.as_function().map_or(0, |function| intern(&mut collectors, &function.collector));
            let comdat = global.comdat.map_or(0, |comdat| u64::from(comdats.number(comdat)) + 1);
            records.push(self.global(global, section, collector, comdat));
        }
        sections.iter().for_each(|section| self.sink.text_record(5, &[], section.as_bytes()));
        collectors.iter().for_each(|collector| self.sink.text_record(11, &[], collector.as_bytes()));
        for comdat in comdats.order.into_iter().map(|id| &module.comdats[id]) {
            let [offset, size] = self.string(&comdat.name);
            self.sink.record(12, &[offset, size, comdat.kind as u64]);
        }
        records.iter().for_each(|(code, record)| self.sink.record(*code, record));
        self.block(block::CONSTANTS, Self::constant_table);
        self.block(block::METADATA_KINDS, |writer| {
            let kinds = (0..).zip(module.metadata.kinds().values());
            kinds.for_each(|(number, name)| writer.sink.text_record(6, &[number], name.as_bytes()));
        });
        self.block(block::METADATA, Self::metadata_table);
        self.block(block::BUNDLE_TAGS, |writer| {
            writer.bundle_tags.iter().for_each(|tag| writer.sink.text_record(1, &[], tag.as_bytes()));
        });
        self.block(block::SYNC_SCOPES, |writer| {
            module.sync_scopes().for_each(|name| writer.sink.text_record(1, &[], name))
        });
        for (id, function) in module.functions().filter(|(_, function)| !function.is_declaration()) {
            self.block(block::FUNCTION, |writer| writer.function(&module[id], function));
        }
    }

    fn string(&mut self, text: &Text) -> [u64; 2] {
        let offset = self.strings.len() as u64;
        self.strings.extend_from_slice(text.as_bytes());
        [offset, text.as_bytes().len() as u64]
    }

    fn global(&mut self, global: &Global, section: u64, collector: u64, comdat: u64) -> (u32, Vec<u64>) {
        let name = self.string(&global.name);
        let partition = self.string(&global.partition);
        let ty = self.ty(global.value_type);
        let linkage = global.linkage as u64;
        let visibility = global.visibility as u64;
        let storage = global.dll_storage as u64;
        let thread_local = global.thread_local as u64;
        let unnamed = global.unnamed_address as u64;
        let dso_local = u64::from(global.dso_local || global.is_implicitly_dso_local());
        let space = u64::from(global.address_space);
        let align = u64::from(global.align.0);
        let optional =
            |writer: &mut Self, constant: Option<Const>| constant.map_or(0, |constant| writer.constant(constant) + 1);
        let (code, middle, end): (_, &[u64], &[u64]) = match &global.kind {
            GlobalKind::Variable(variable) => {
                let flags = space << 2 | 2 | u64::from(variable.is_constant);
                let initializer = optional(self, variable.initializer);
                let external = variable.externally_initialized.into();
                let attributes = self.attribute_list(variable.attributes);
                #[rustfmt::skip]
                let fields = [
                    flags, initializer, linkage, align, section, visibility, thread_local, unnamed, external, storage,
                    comdat, attributes, dso_local,
                ];
                (7, &{ fields }, &[variable.sanitizers.into(), variable.code_model.into()])
            }
            GlobalKind::Function(function) => {
                let convention = function.convention.0.into();
                let attributes = self.attribute_list(function.attributes);
                let [prologue, prefix, personality] =
                    [function.prologue, function.prefix, function.personality].map(|constant| optional(self, constant));
                #[rustfmt::skip]
                let fields = [
                    convention, function.is_declaration().into(), linkage, attributes, align, section, visibility,
                    collector, unnamed, prologue, storage, comdat, prefix, personality, dso_local, space,
                ];
                (8, &{ fields }, &[])
            }
            GlobalKind::Alias(target) => (
                14,
                &[space, self.constant(*target), linkage, visibility, storage, thread_local, unnamed, dso_local],
                &[],
            ),
            GlobalKind::IFunc(target) => (18, &[space, self.constant(*target), linkage, visibility, dso_local], &[]),
        };
        // Readers learn the kind of pointers from the table of types, so it has at least the globals'.
        self.ty(self.module.constants.ty(global.address));
        let record = [&name[..], &[ty], middle, &partition, end].concat();
        (code, record)
    }
}
