//! Writes LLVM text, laid out and numbered as `llvm-dis` does it.

mod attributes;
mod instructions;
mod metadata;
mod values;

use std::io::Write;

use cranelift_entity::SecondaryMap;
use lanewise_llvm::*;
use rustc_hash::FxHashMap;

use crate::Dialect;
use crate::numbering::Numbering;
use crate::parse::lexer::is_name_byte;
use crate::tables::{CODE_MODELS, CONVENTIONS, SANITIZERS};

struct Printer<'a> {
    module: &'a Module,
    dialect: Dialect,
    out: Vec<u8>,
    program_space: u32,
    /// Pointees may have been inferred, and a message should not show what its reader never wrote.
    hides_pointees: bool,
    /// Whether every call of `llvm.dbg.*` has the location that a debug record needs.
    records_are_placed: bool,
    structs: Numbering<Type>,
    unnamed_structs: Numbering<Type>,
    unnamed_globals: Numbering<GlobalId>,
    nodes: Numbering<Md>,
    groups: Vec<Vec<u8>>,
    group_by_text: FxHashMap<Vec<u8>, u32>,
    group_of_list: SecondaryMap<AttributesId, Option<u32>>,
    function: &'a Function,
    inst_numbers: SecondaryMap<Inst, u32>,
    block_numbers: SecondaryMap<Block, u32>,
    argument_numbers: Vec<u32>,
}

/// The module as it is, in the syntax of `dialect`.
pub fn print(module: &Module, dialect: Dialect) -> Vec<u8> {
    let empty = Function::default();
    let mut printer = Printer::new(module, dialect, &empty);
    let is_unplaced = |call: &Instruction| {
        call.location.is_none()
            && module.callee(call).is_some_and(|callee| module[callee].name.starts_with("llvm.dbg."))
    };
    printer.records_are_placed = module.globals().any(|(_, global)| global.name.starts_with("llvm.dbg."))
        && !module.functions().flat_map(|(_, function)| function.instructions()).any(|(_, call)| is_unplaced(call));
    printer.number_ahead();
    printer.globals();
    printer.groups_and_metadata();
    // The head lists the struct types that the rest has used.
    let mut text = std::mem::take(&mut printer.out);
    printer.head();
    text.splice(0..0, printer.out);
    text
}

/// A type as text, cut short for use in a message.
pub fn type_name(module: &Module, ty: Type) -> String {
    let empty = Function::default();
    let mut printer = Printer::new(module, Dialect::V22, &empty);
    printer.ty(ty);
    format!("{:.200}", String::from_utf8_lossy(&printer.out))
}

/// An instruction as text, for a message.
pub fn instruction_text(module: &Module, function: &Function, instruction: &Instruction) -> String {
    let mut printer = Printer::new(module, Dialect::V22, function);
    printer.hides_pointees = true;
    printer.enter(function);
    printer.instruction(instruction);
    format!("{:.300}", String::from_utf8_lossy(&printer.out))
}

/// A variable's definition as text, for a message.
pub fn variable_text(module: &Module, id: GlobalId) -> String {
    let empty = Function::default();
    let mut printer = Printer::new(module, Dialect::V22, &empty);
    printer.hides_pointees = true;
    module[id].as_variable().into_iter().for_each(|variable| printer.variable(id, &module[id], variable));
    format!("{:.300}", String::from_utf8_lossy(&printer.out).trim_end())
}

impl<'a> Printer<'a> {
    fn new(module: &'a Module, dialect: Dialect, function: &'a Function) -> Printer<'a> {
        Printer {
            module,
            dialect,
            out: Vec::new(),
            program_space: module.layout().map_or(0, |layout| layout.program_space),
            hides_pointees: false,
            records_are_placed: false,
            structs: Numbering::new(),
            unnamed_structs: Numbering::new(),
            unnamed_globals: Numbering::new(),
            nodes: Numbering::new(),
            groups: Vec::new(),
            group_by_text: FxHashMap::default(),
            group_of_list: SecondaryMap::new(),
            function,
            inst_numbers: SecondaryMap::new(),
            block_numbers: SecondaryMap::new(),
            argument_numbers: Vec::new(),
        }
    }

    fn put(&mut self, text: &str) -> &mut Self {
        self.out.extend_from_slice(text.as_bytes());
        self
    }

    fn put_if(&mut self, condition: bool, text: &str) -> &mut Self {
        if condition { self.put(text) } else { self }
    }

    /// A keyword and a space, or nothing for the empty keyword.
    fn word(&mut self, keyword: &str) -> &mut Self {
        self.put(keyword).put_if(!keyword.is_empty(), " ")
    }

    fn format(&mut self, arguments: std::fmt::Arguments) -> &mut Self {
        self.out.write_fmt(arguments).expect("a vector takes any bytes");
        self
    }

    fn number(&mut self, value: impl Into<u64>) -> &mut Self {
        let mut value = value.into();
        let mut digits = [0; 20];
        let mut at = 20;
        while value != 0 || at == 20 {
            at -= 1;
            digits[at] = b'0' + (value % 10) as u8;
            value /= 10;
        }
        self.out.extend_from_slice(&digits[at..]);
        self
    }

    fn signed(&mut self, value: i64) -> &mut Self {
        self.put_if(value < 0, "-").number(value.unsigned_abs())
    }

    fn escaped(&mut self, bytes: &[u8], plain: impl Fn(u8) -> bool) -> &mut Self {
        const HEX: &[u8; 16] = b"0123456789ABCDEF";
        for &byte in bytes {
            match plain(byte) {
                true => self.out.push(byte),
                false => self.out.extend([b'\\', HEX[usize::from(byte >> 4)], HEX[usize::from(byte & 15)]]),
            }
        }
        self
    }

    fn quoted(&mut self, bytes: &[u8]) -> &mut Self {
        self.put("\"").escaped(bytes, |byte| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\').put("\"")
    }

    fn name(&mut self, name: &Text) -> &mut Self {
        let bytes = name.as_bytes();
        if bytes.first().is_none_or(u8::is_ascii_digit) || !bytes.iter().all(|&byte| is_name_byte(byte) && byte != b'$')
        {
            return self.quoted(bytes);
        }
        self.out.extend_from_slice(bytes);
        self
    }

    fn separated<T>(&mut self, items: impl IntoIterator<Item = T>, mut each: impl FnMut(&mut Self, T)) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            self.put_if(index > 0, ", ");
            each(self, item);
        }
        self
    }

    /// Variables, aliases, ifuncs, then functions.
    fn globals_by_kind(&self) -> [Vec<(GlobalId, &'a Global)>; 4] {
        let mut kinds = [const { Vec::new() }; 4];
        for (id, global) in self.module.globals() {
            let index = match global.kind {
                GlobalKind::Variable(_) => 0,
                GlobalKind::Alias(_) => 1,
                GlobalKind::IFunc(_) => 2,
                GlobalKind::Function(_) if self.record_kind(id).is_some() => continue,
                GlobalKind::Function(_) => 3,
            };
            kinds[index].push((id, global));
        }
        kinds
    }

    fn number_ahead(&mut self) {
        for (id, global) in self.globals_by_kind().into_iter().flatten() {
            if global.name.is_empty() {
                self.unnamed_globals.number(id);
            }
            match &global.kind {
                GlobalKind::Variable(variable) => {
                    global.attachments.0.iter().for_each(|&(_, node)| self.number_nodes(node));
                    self.group(variable.attributes);
                }
                GlobalKind::Function(function) => drop(self.group(function.attributes)),
                _ => {}
            }
        }
        self.module.metadata.named.iter().flat_map(|(_, nodes)| nodes).for_each(|&node| self.number_nodes(node));
    }

    fn head(&mut self) {
        let module = self.module;
        let lines = [
            ("source_filename = ", &module.source_filename),
            ("target datalayout = ", &module.data_layout),
            ("target triple = ", &module.triple),
        ];
        for (start, text) in lines.into_iter().filter(|(_, text)| !text.is_empty()) {
            self.put(start).quoted(text.as_bytes()).put("\n");
        }
        self.put_if(!module.assembly.is_empty(), "\n");
        for line in module.assembly.as_bytes().split_inclusive(|&byte| byte == b'\n') {
            self.put("module asm ").quoted(line.strip_suffix(b"\n").unwrap_or(line)).put("\n");
        }
        // A struct is followed by those that it alone has brought in.
        let mut definitions = Vec::new();
        let mut pending: Vec<Type> = self.structs.order.iter().rev().copied().collect();
        let start = self.out.len();
        while let Some(ty) = pending.pop() {
            let known = self.structs.order.len();
            self.ty(ty).put(" = type ").struct_body(ty).put("\n");
            definitions.push((self.unnamed_structs.numbers[ty].unwrap_or(u32::MAX), self.out.split_off(start)));
            pending.extend(self.structs.order[known..].iter().rev());
        }
        definitions.sort_by_key(|(number, _)| *number);
        self.put_if(!definitions.is_empty(), "\n");
        self.out.extend(definitions.into_iter().flat_map(|(_, line)| line));
        let mut comdats = Numbering::new();
        module.globals().filter_map(|(_, global)| global.comdat).for_each(|comdat| _ = comdats.number(comdat));
        for comdat in comdats.order.into_iter().map(|id| &module.comdats[id]) {
            let old = self.dialect == Dialect::V7 && comdat.kind == ComdatKind::NoDeduplicate;
            self.put("\n$").name(&comdat.name).put(" = comdat ");
            self.put(if old { "noduplicates" } else { comdat.kind.keyword() }).put("\n");
        }
    }

    fn globals(&mut self) {
        for globals in self.globals_by_kind() {
            for (index, (id, global)) in globals.into_iter().enumerate() {
                self.put_if(index == 0 || global.as_function().is_some(), "\n");
                match &global.kind {
                    GlobalKind::Variable(variable) => self.variable(id, global, variable),
                    GlobalKind::Function(function) => self.function(id, global, function),
                    GlobalKind::Alias(target) => self.alias(id, global, "alias ", *target),
                    GlobalKind::IFunc(target) => self.alias(id, global, "ifunc ", *target),
                }
            }
        }
    }

    fn linkage(&mut self, global: &Global) -> &mut Self {
        if global.linkage != Linkage::External {
            self.word(global.linkage.keyword());
        }
        self.put_if(global.dso_local && !global.is_implicitly_dso_local(), "dso_local ");
        if global.visibility != Visibility::Default {
            self.word(global.visibility.keyword());
        }
        self.word(global.dll_storage.keyword());
        match global.thread_local {
            ThreadLocal::None => self,
            ThreadLocal::GeneralDynamic => self.put("thread_local "),
            model => self.put("thread_local(").put(model.keyword()).put(") "),
        }
    }

    fn placement(&mut self, global: &Global, separator: &str) -> &mut Self {
        for (keyword, text) in [("section ", &global.section), ("partition ", &global.partition)] {
            if !text.is_empty() {
                self.put(separator).put(keyword).quoted(text.as_bytes());
            }
        }
        if let Some(comdat) = global.comdat.map(|id| &self.module.comdats[id]) {
            self.put(separator).put("comdat");
            if comdat.name != global.name {
                self.put("($").name(&comdat.name).put(")");
            }
        }
        match global.align.bytes() {
            Some(bytes) => self.put(separator).put("align ").number(bytes),
            None => self,
        }
    }

    fn variable(&mut self, id: GlobalId, global: &Global, variable: &Variable) {
        self.global_name(id).put(" = ");
        self.put_if(variable.initializer.is_none() && global.linkage == Linkage::External, "external ");
        self.linkage(global).word(global.unnamed_address.keyword());
        if global.address_space != 0 {
            self.put("addrspace(").number(global.address_space).put(") ");
        }
        self.put_if(variable.externally_initialized, "externally_initialized ");
        self.put(if variable.is_constant { "constant " } else { "global " }).ty(global.value_type);
        if let Some(initializer) = variable.initializer {
            self.put(" ").constant(initializer);
        }
        self.placement(global, ", ");
        if let Some(model) = CODE_MODELS.get(usize::from(variable.code_model)).filter(|model| !model.is_empty()) {
            self.put(", code_model ").quoted(model.as_bytes());
        }
        for (_, keyword) in SANITIZERS.iter().enumerate().filter(|(bit, _)| variable.sanitizers >> bit & 1 == 1) {
            self.put(", ").put(keyword);
        }
        self.attachments(&global.attachments, ", ").group_reference(variable.attributes).put("\n");
    }

    fn alias(&mut self, id: GlobalId, global: &Global, keyword: &str, target: Const) {
        self.global_name(id).put(" = ").linkage(global).word(global.unnamed_address.keyword());
        self.put(keyword).ty(global.value_type).put(", ");
        if !matches!(self.module.constants[target], Constant::Expr { .. }) {
            self.ty(self.module.constants.ty(target)).put(" ");
        }
        self.constant(target).placement(global, ", ").attachments(&global.attachments, ", ").put("\n");
    }

    fn convention(&mut self, convention: CallingConvention) -> &mut Self {
        // Some keywords came and went; the number is always understood.
        let everywhere = |number| matches!(number, 8..=10 | 13..=17 | 64..=78 | 80 | 83..=96);
        let named = everywhere(convention.0) || (self.dialect == Dialect::V22 && !matches!(convention.0, 12 | 81 | 82));
        match CONVENTIONS.iter().find(|(_, number)| named && *number == convention.0) {
            _ if convention == CallingConvention::C => self,
            Some((keyword, _)) => self.word(keyword),
            None => self.put("cc").number(convention.0).put(" "),
        }
    }

    fn code_space(&mut self, space: u32) -> &mut Self {
        if space != 0 || self.program_space != 0 { self.put(" addrspace(").number(space).put(")") } else { self }
    }

    fn function(&mut self, id: GlobalId, global: &Global, function: &'a Function) {
        let Some(signature) = self.module.types.signature(global.value_type) else { return };
        let attributes = &self.module.attributes[function.attributes];
        let is_definition = !function.is_declaration();
        self.enter(function);
        self.function_attributes_comment(&attributes.function);
        if is_definition {
            self.put("define ");
        } else {
            self.put("declare").attachments(&global.attachments, " ").put(" ");
        }
        self.linkage(global).convention(function.convention).result_attributes(&attributes.result);
        self.ty(signature.result).put(" ").global_name(id).put("(");
        self.separated(function.parameters.iter().enumerate(), |printer, (index, parameter)| {
            printer.ty(parameter.ty).attribute_set(attributes.parameter(index), false);
            if is_definition && (printer.dialect > Dialect::V7 || !parameter.name.is_empty()) {
                printer.put(" ").value(Value::Argument(index as u32));
            }
        });
        self.put_if(signature.variadic, if function.parameters.is_empty() { "..." } else { ", ..." }).put(")");
        self.put_if(global.unnamed_address != UnnamedAddress::None, " ").put(global.unnamed_address.keyword());
        self.code_space(global.address_space).group_reference(function.attributes).placement(global, " ");
        if !function.collector.is_empty() {
            self.put(" gc ").quoted(function.collector.as_bytes());
        }
        let extras =
            [(" prefix ", function.prefix), (" prologue ", function.prologue), (" personality ", function.personality)];
        for (keyword, constant) in extras {
            if let Some(constant) = constant {
                self.put(keyword).typed(constant.into());
            }
        }
        if is_definition {
            self.attachments(&global.attachments, " ").put(" {").body();
            self.put("}");
        }
        self.put("\n");
    }
}
