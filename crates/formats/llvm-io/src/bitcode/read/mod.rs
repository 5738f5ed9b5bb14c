//! Reads bitcode of any era. A record's layout follows from its code, its length and its flags.
//!
//! Methods give `None` for a malformed record; the error then names the byte at which reading stopped.

mod attributes;
mod constants;
mod function;
mod metadata;

use lanewise_base::{Diagnostic, Place, Result};
use lanewise_llvm::*;
use rustc_hash::FxHashMap;

use super::block;
use super::stream::{Cursor, Entry, Scope};
use crate::verify::{is_element, is_lane};

/// Lets a record be taken apart from the front.
struct Words<'r>(&'r [u64]);

impl Words<'_> {
    fn next(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }

    fn or_zero(&mut self) -> u64 {
        self.next().unwrap_or(0)
    }

    fn counted_text(&mut self) -> Option<Text> {
        let length = self.next()? as usize;
        self.0.split_off(..length).map(text)
    }
}

fn text(words: &[u64]) -> Text {
    words.iter().map(|&word| word as u8).collect()
}

fn align(word: u64) -> Option<Align> {
    (word <= 33).then_some(Align(word as u8))
}

/// The part of a global that names a constant which comes later.
enum Link {
    Initializer,
    Target,
    Prologue,
    Prefix,
    Personality,
}

#[derive(Clone, Copy)]
enum MetadataSlot {
    Node(Md),
    Local(LocalMd),
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    strings: &'a [u8],
    module: Module,
    layout: DataLayout,
    /// What went wrong, where more is known than that a record is malformed.
    problem: Option<Diagnostic>,
    version: u64,
    types: Vec<Type>,
    awaited_types: FxHashMap<u64, Type>,
    values: Vec<Value>,
    awaited_values: FxHashMap<u32, Inst>,
    metadata: Vec<MetadataSlot>,
    awaited_metadata: FxHashMap<u64, Md>,
    kinds: FxHashMap<u64, MdKind>,
    attribute_groups: FxHashMap<u64, (u64, AttributeSet)>,
    attribute_lists: Vec<AttributesId>,
    sections: Vec<Text>,
    collectors: Vec<Text>,
    comdats: Vec<ComdatId>,
    bundle_tags: Vec<Text>,
    sync_scopes: Vec<SyncScope>,
    links: Vec<(GlobalId, Link, u64)>,
    implicit_comdats: Vec<GlobalId>,
    bodies: std::collections::VecDeque<GlobalId>,
    function: Function,
}

pub fn read(file: &[u8]) -> Result<Module> {
    let bytes = super::wrapper::unwrap(file).filter(|bytes| bytes.starts_with(b"BC\xc0\xde"));
    let bytes = &bytes.ok_or_else(|| Diagnostic::invalid("the wrapper holds no bitcode").at(Place::byte(8)))?[4..];
    let mut reader = Reader {
        cursor: Cursor::new(bytes),
        strings: string_table(bytes).unwrap_or_default(),
        module: Module::default(),
        layout: DataLayout::default(),
        problem: None,
        version: 0,
        types: Vec::new(),
        awaited_types: FxHashMap::default(),
        values: Vec::new(),
        awaited_values: FxHashMap::default(),
        metadata: Vec::new(),
        awaited_metadata: FxHashMap::default(),
        kinds: FxHashMap::default(),
        attribute_groups: FxHashMap::default(),
        attribute_lists: Vec::new(),
        sections: Vec::new(),
        collectors: Vec::new(),
        comdats: Vec::new(),
        bundle_tags: Vec::new(),
        sync_scopes: Vec::new(),
        links: Vec::new(),
        implicit_comdats: Vec::new(),
        bodies: Default::default(),
        function: Function::default(),
    };
    if reader.file().is_some() {
        return Ok(reader.module);
    }
    let offset = bytes.as_ptr().addr() - file.as_ptr().addr() + reader.cursor.byte().min(bytes.len());
    let cause = if reader.cursor.bits_left() < 32 { "the bitcode is cut short" } else { "malformed bitcode" };
    Err(reader.problem.unwrap_or_else(|| Diagnostic::invalid(cause)).at(Place::byte(offset as u64)))
}

/// It follows the module, whose records point into it.
fn string_table(bytes: &[u8]) -> Option<&[u8]> {
    let mut cursor = Cursor::new(bytes);
    let mut record = Vec::new();
    loop {
        let Entry::Block(mut scope) = cursor.next(&mut Scope::top(), &mut record)? else { return None };
        if scope.id == block::STRINGS {
            return cursor.next(&mut scope, &mut record).map(|_| cursor.blob);
        }
        cursor.skip(scope);
    }
}

impl Reader<'_> {
    fn refuse<T>(&mut self, problem: Diagnostic) -> Option<T> {
        self.problem = Some(problem);
        None
    }

    fn file(&mut self) -> Option<()> {
        loop {
            match self.cursor.next(&mut Scope::top(), &mut Vec::new())? {
                Entry::Block(scope) if scope.id == block::MODULE => return self.module(scope),
                Entry::Block(scope) if scope.id == block::INFO => self.records(scope, |_, _, _| Some(()))?,
                Entry::Block(scope) => self.cursor.skip(scope),
                _ => return None,
            }
        }
    }

    /// Reads a block whose inner blocks do not matter.
    fn records(&mut self, mut scope: Scope, mut each: impl FnMut(&mut Self, u32, &[u64]) -> Option<()>) -> Option<()> {
        let mut record = Vec::new();
        loop {
            match self.cursor.next(&mut scope, &mut record)? {
                Entry::End => return Some(()),
                Entry::Block(inner) => self.cursor.skip(inner),
                Entry::Record(code) => each(self, code, &record)?,
            }
        }
    }

    fn module(&mut self, mut scope: Scope) -> Option<()> {
        let mut record = Vec::new();
        loop {
            match self.cursor.next(&mut scope, &mut record)? {
                Entry::End => return self.finish(),
                Entry::Record(code) => self.module_record(code, &record)?,
                Entry::Block(inner) => match inner.id {
                    block::INFO => self.records(inner, |_, _, _| Some(()))?,
                    block::TYPES => self.type_table(inner)?,
                    block::ATTRIBUTE_GROUPS => {
                        self.records(inner, |reader, _, record| reader.attribute_group(record))?
                    }
                    block::ATTRIBUTE_LISTS => self.records(inner, Self::attribute_list)?,
                    block::CONSTANTS => self.constants(inner)?,
                    block::METADATA | block::METADATA_KINDS => self.metadata_block(inner)?,
                    block::SYMBOLS => self.symbols(inner)?,
                    block::FUNCTION => self.function_block(inner)?,
                    block::BUNDLE_TAGS => self.records(inner, |reader, _, record| {
                        reader.bundle_tags.push(text(record));
                        Some(())
                    })?,
                    block::SYNC_SCOPES => self.records(inner, |reader, _, record| {
                        reader.module.sync_scope(text(record).as_bytes()).map(|scope| reader.sync_scopes.push(scope))
                    })?,
                    _ => self.cursor.skip(inner),
                },
            }
        }
    }

    fn finish(&mut self) -> Option<()> {
        for (id, link, value) in std::mem::take(&mut self.links) {
            let constant = self.values.get(value as usize)?.as_const()?;
            let fits = self.module.constants.ty(constant) == self.module[id].value_type;
            match (&mut self.module[id].kind, link) {
                (GlobalKind::Variable(variable), Link::Initializer) if fits => variable.initializer = Some(constant),
                (GlobalKind::Alias(target) | GlobalKind::IFunc(target), Link::Target) => *target = constant,
                (GlobalKind::Function(function), Link::Prologue) => function.prologue = Some(constant),
                (GlobalKind::Function(function), Link::Prefix) => function.prefix = Some(constant),
                (GlobalKind::Function(function), Link::Personality) => function.personality = Some(constant),
                _ => return None,
            }
        }
        let module = &mut self.module;
        if !["apple", "darwin", "macos"].iter().any(|system| module.triple.as_str().contains(system)) {
            for &id in &self.implicit_comdats {
                if !module[id].name.is_empty() && !module[id].is_declaration() {
                    module[id].comdat =
                        Some(module.comdats.push(Comdat { name: module[id].name.clone(), kind: ComdatKind::Any }));
                }
            }
        }
        let exists = |constant| match module.constants[constant] {
            Constant::BlockAddress(id, block) => {
                module[id].as_function().is_some_and(|owner| owner.blocks.is_valid(block))
            }
            _ => true,
        };
        (self.bodies.is_empty() && self.awaited_metadata.is_empty() && module.constants.handles().all(exists))
            .then_some(())?;
        self.resolve_type_names();
        Some(())
    }

    fn ty(&self, index: u64) -> Option<Type> {
        self.types.get(index as usize).copied()
    }

    /// Only a named struct can be used ahead of its record.
    fn part(&mut self, index: u64) -> Type {
        let declare = || self.module.types.declare_struct(Text::default());
        self.types
            .get(index as usize)
            .copied()
            .unwrap_or_else(|| *self.awaited_types.entry(index).or_insert_with(declare))
    }

    fn parts(&mut self, indices: &[u64], is_valid: fn(&Types, Type) -> bool) -> Option<Vec<Type>> {
        indices.iter().map(|&index| Some(self.part(index)).filter(|&ty| is_valid(&self.module.types, ty))).collect()
    }

    fn type_table(&mut self, scope: Scope) -> Option<()> {
        let mut name = Text::default();
        let mut has_opaque = false;
        self.records(scope, |reader, code, record| {
            let space = |word: u64| (word < 1 << 24).then_some(word as u32);
            let kind = match (code, record) {
                (1, _) => return Some(()), // NUMENTRY
                (19, _) => {
                    name = text(record);
                    return Some(());
                }
                // OPAQUE, STRUCT_NAMED
                (6, _) | (20, [_, ..]) => {
                    let ty = reader.part(reader.types.len() as u64);
                    reader.module.types.name_struct(ty, std::mem::take(&mut name));
                    if code == 20 {
                        let fields = reader.parts(&record[1..], is_element)?;
                        reader.module.types.define_struct(ty, fields, record[0] != 0);
                    }
                    reader.awaited_types.remove(&(reader.types.len() as u64));
                    reader.types.push(ty);
                    return Some(());
                }
                (2, _) => TypeKind::Void,
                (5, _) => TypeKind::Label,
                (16, _) => TypeKind::Metadata,
                (17, _) => TypeKind::X86Mmx,
                (22, _) => TypeKind::Token,
                (24, _) => TypeKind::X86Amx,
                (7, &[bits @ 1..0x100_0000]) => TypeKind::Int(bits as u32),
                (8, &[pointee, ref rest @ ..]) => {
                    reader.module.typed_pointers = true;
                    TypeKind::Pointer { space: space(Words(rest).or_zero())?, pointee: Some(reader.part(pointee)) }
                }
                (25, &[word]) => {
                    has_opaque = true;
                    TypeKind::Pointer { space: space(word)?, pointee: None }
                }
                (9, &[variadic, _, result, ref parameters @ ..]) | (21, &[variadic, result, ref parameters @ ..]) => {
                    let parameters = reader.parts(parameters, |_, ty| ty != Type::VOID)?;
                    TypeKind::Function(Signature { result: reader.part(result), parameters, variadic: variadic != 0 })
                }
                (11, &[count, element]) => TypeKind::Array { element: reader.parts(&[element], is_element)?[0], count },
                (12, &[count @ 1..=0xffff_ffff, element, ref rest @ ..]) => {
                    let element = reader.parts(&[element], is_lane)?[0];
                    TypeKind::Vector { element, count: count as u32, scalable: Words(rest).or_zero() != 0 }
                }
                (18, &[packed, ref fields @ ..]) => {
                    let fields = reader.parts(fields, is_element)?;
                    TypeKind::Struct(StructType { name: None, fields, packed: packed != 0, opaque: false })
                }
                (26, &[count, ref rest @ ..]) => {
                    let (types, integers) = rest.split_at_checked(count as usize)?;
                    let integers = integers.iter().map(|&word| word as u32).collect();
                    TypeKind::Target {
                        name: std::mem::take(&mut name),
                        types: reader.parts(types, |_, _| true)?,
                        integers,
                    }
                }
                _ => TypeKind::Float(FloatKind::from_code(code.into())?),
            };
            reader.types.push(reader.module.types.intern(kind));
            Some(())
        })?;
        if has_opaque && self.module.typed_pointers {
            return self.refuse(Diagnostic::unsupported("bitcode with both typed and opaque pointers"));
        }
        match crate::limits::check_types(&self.module) {
            Ok(()) => self.awaited_types.is_empty().then_some(()),
            Err((_, problem)) => self.refuse(problem),
        }
    }

    fn table_text(&self, words: &mut Words) -> Option<Text> {
        let offset = words.or_zero() as usize;
        let size = words.or_zero() as usize;
        Some(self.strings.get(offset..)?.get(..size)?.into())
    }

    fn module_record(&mut self, code: u32, record: &[u64]) -> Option<()> {
        let words = &mut Words(record);
        match code {
            1 => self.version = words.next().filter(|&version| version <= 2)?,
            2 => self.module.triple = text(record),
            3 => {
                self.module.data_layout = text(record);
                self.layout = self.module.layout().map_or_else(|problem| self.refuse(problem), Some)?;
            }
            4 => self.module.assembly = text(record),
            5 => self.sections.push(text(record)),
            11 => self.collectors.push(text(record)),
            16 => self.module.source_filename = text(record),
            // COMDAT, GLOBALVAR, FUNCTION, ALIAS_OLD, ALIAS, IFUNC
            12 | 7 | 8 | 9 | 14 | 18 => {
                let name = if self.version == 2 { self.table_text(words) } else { Some(Text::default()) };
                let Some(name) = name else {
                    return self.refuse(Diagnostic::invalid("a name is not in the string table"));
                };
                let id = match code {
                    12 => {
                        let kind = ComdatKind::from_code(words.next()?)?;
                        let name = if self.version == 2 { name } else { words.counted_text()? };
                        self.comdats.push(self.module.comdats.push(Comdat { name, kind }));
                        return Some(());
                    }
                    7 => self.variable(name, words)?,
                    8 => self.function_header(name, words)?,
                    _ => self.alias(code, name, words)?,
                };
                let global = &mut self.module[id];
                if global.linkage.is_local() {
                    global.visibility = Visibility::Default;
                    global.dll_storage = DllStorage::None;
                }
                self.values.push(global.address.into());
            }
            _ => {}
        }
        Some(())
    }

    /// The type that a global holds and its address space, from the type of its address.
    fn behind_pointer(&self, pointer: Type) -> Option<(Type, u32)> {
        self.module.types.pointee(pointer).zip(self.module.types.address_space(pointer))
    }

    fn add_global(&mut self, name: Text, (ty, space): (Type, u32), linkage: u64, kind: GlobalKind) -> GlobalId {
        let id = self.module.add_global(name, ty, space, kind);
        let global = &mut self.module[id];
        global.linkage = match linkage {
            1 => Linkage::Weak,
            4 => Linkage::LinkOnce,
            10 => Linkage::WeakOdr,
            11 => Linkage::LinkOnceOdr,
            13 | 14 => Linkage::Private,
            _ => Linkage::from_code(linkage).unwrap_or_default(),
        };
        // Before 3.5 these were linkages.
        global.dll_storage = DllStorage::from_code(linkage.wrapping_sub(4)).unwrap_or_default();
        id
    }

    /// An index into `table` that counts from 1, where 0 stands for none.
    fn optional<T: Clone>(table: &[T], index: u64) -> Option<Option<T>> {
        index.checked_sub(1).map_or(Some(None), |index| table.get(index as usize).cloned().map(Some))
    }

    fn link(&mut self, id: GlobalId, link: Link, value_plus_one: u64) {
        self.links.extend(value_plus_one.checked_sub(1).map(|value| (id, link, value)));
    }

    /// Alignment, section and visibility.
    fn placement(&mut self, id: GlobalId, words: &mut Words) -> Option<()> {
        let global = &mut self.module[id];
        global.align = align(words.next()?)?;
        global.section = Self::optional(&self.sections, words.next()?)?.unwrap_or_default();
        global.visibility = Visibility::from_code(words.or_zero())?;
        Some(())
    }

    fn storage_and_comdat(&mut self, id: GlobalId, linkage: u64, words: &mut Words) -> Option<()> {
        if let Some(storage) = words.next() {
            self.module[id].dll_storage = DllStorage::from_code(storage)?;
        }
        match words.next() {
            Some(comdat) => self.module[id].comdat = Self::optional(&self.comdats, comdat)?,
            None if matches!(linkage, 1 | 4 | 10 | 11) => self.implicit_comdats.push(id),
            None => {}
        }
        Some(())
    }

    fn variable(&mut self, name: Text, words: &mut Words) -> Option<GlobalId> {
        let ty = self.ty(words.next()?)?;
        let flags = words.next()?;
        let initializer = words.next()?;
        let linkage = words.next()?;
        let held = if flags & 2 == 0 { self.behind_pointer(ty)? } else { (ty, (flags >> 2) as u32 & 0xff_ffff) };
        let id = self.add_global(name, held, linkage, GlobalKind::Variable(Variable::default()));
        self.link(id, Link::Initializer, initializer);
        self.placement(id, words)?;
        self.module[id].thread_local = ThreadLocal::from_code(words.or_zero())?;
        self.module[id].unnamed_address = UnnamedAddress::from_code(words.or_zero())?;
        let externally_initialized = words.or_zero() != 0;
        self.storage_and_comdat(id, linkage, words)?;
        let attributes = Self::optional(&self.attribute_lists, words.or_zero())?.unwrap_or_default();
        self.module[id].dso_local = words.or_zero() != 0;
        self.module[id].partition = self.table_text(words).unwrap_or_default();
        let is_constant = flags & 1 != 0;
        let sanitizers = words.or_zero() as u8;
        let code_model = words.or_zero() as u8;
        let variable =
            Variable { initializer: None, is_constant, externally_initialized, attributes, sanitizers, code_model };
        self.module[id].kind = GlobalKind::Variable(variable);
        Some(id)
    }

    fn function_header(&mut self, name: Text, words: &mut Words) -> Option<GlobalId> {
        let space = words.0.get(16).map_or(self.layout.program_space, |&space| space as u32 & 0xff_ffff);
        let ty = self.ty(words.next()?)?;
        let ty = self.module.types.pointee(ty).unwrap_or(ty);
        let parameter_types = self.module.types.signature(ty)?.parameters.clone();
        let convention = words.next()? as u16;
        let is_declaration = words.next()? != 0;
        let linkage = words.next()?;
        let attributes = self.typed_attributes(words.next()?, |_, index| parameter_types.get(index).copied())?;
        let parameters = parameter_types.into_iter().map(|ty| Parameter { ty, name: Text::default() }).collect();
        let function =
            Function { convention: CallingConvention(convention), attributes, parameters, ..Function::default() };
        let id = self.add_global(name, (ty, space), linkage, GlobalKind::Function(Box::new(function)));
        self.placement(id, words)?;
        self.module[id].as_function_mut()?.collector =
            Self::optional(&self.collectors, words.or_zero())?.unwrap_or_default();
        self.module[id].unnamed_address = UnnamedAddress::from_code(words.or_zero())?;
        self.link(id, Link::Prologue, words.or_zero());
        self.storage_and_comdat(id, linkage, words)?;
        self.link(id, Link::Prefix, words.or_zero());
        self.link(id, Link::Personality, words.or_zero());
        self.module[id].dso_local = words.or_zero() != 0;
        words.next();
        self.module[id].partition = self.table_text(words).unwrap_or_default();
        self.bodies.extend((!is_declaration).then_some(id));
        Some(id)
    }

    fn alias(&mut self, code: u32, name: Text, words: &mut Words) -> Option<GlobalId> {
        let ty = self.ty(words.next()?)?;
        let held = if code == 9 { self.behind_pointer(ty)? } else { (ty, words.next()? as u32 & 0xff_ffff) };
        let target = words.next()?;
        let linkage = words.next()?;
        let unset = self.module.undef(Type::I8);
        let id = self.add_global(
            name,
            held,
            linkage,
            if code == 18 { GlobalKind::IFunc(unset) } else { GlobalKind::Alias(unset) },
        );
        self.links.push((id, Link::Target, target));
        let global = &mut self.module[id];
        global.visibility = Visibility::from_code(words.or_zero())?;
        if code != 18 {
            global.dll_storage = words.next().map_or(Some(global.dll_storage), DllStorage::from_code)?;
            global.thread_local = ThreadLocal::from_code(words.or_zero())?;
            global.unnamed_address = UnnamedAddress::from_code(words.or_zero())?;
        }
        global.dso_local = words.or_zero() != 0;
        self.module[id].partition = self.table_text(words).unwrap_or_default();
        Some(id)
    }

    fn symbols(&mut self, scope: Scope) -> Option<()> {
        self.records(scope, |reader, code, record| {
            let name = text(record.get(if code == 3 { 2 } else { 1 }..)?);
            let value = match code {
                2 => Value::Block(*reader.function.layout.get(record[0] as usize)?),
                1 | 3 if !name.is_empty() => *reader.values.get(record[0] as usize)?,
                _ => return Some(()),
            };
            match value {
                Value::Inst(inst) => reader.function[inst].name = name,
                Value::Block(block) => reader.function.blocks[block].name = name,
                Value::Argument(index) => reader.function.parameters[index as usize].name = name,
                _ => reader.module.rename(reader.module.global_behind(value.as_const()?)?, name),
            }
            Some(())
        })
    }
}
