//! The module, and questions that span its tables.

use std::ops::{Index, IndexMut};

use cranelift_entity::{EntityRef, PrimaryMap};
use lanewise_base::Place;
use rustc_hash::FxHashMap;

use crate::*;

/// Where something stood in the file that the module was read from. All zero if that is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// 0 for input that has no lines; then `column` is a word's offset.
    pub line: u32,
    pub column: u32,
}

impl Origin {
    pub fn word(offset: u32) -> Origin {
        Origin { line: 0, column: offset }
    }

    pub fn place(self) -> Place {
        match (self.line, self.column) {
            (0, 0) => Place::default(),
            (0, offset) => Place::word(offset.into()),
            (line, column) => Place::text(line, column),
        }
    }
}

/// A position that debug information names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceLine<'a> {
    pub directory: &'a str,
    pub file: &'a str,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub source_filename: Text,
    pub triple: Text,
    /// As written; [`Module::layout`] parses it.
    pub data_layout: Text,
    pub assembly: Text,
    /// Whether pointer types know their pointees. Either all do or none does.
    pub typed_pointers: bool,
    /// The text left out the type of a `load` or `getelementptr`, as only LLVM 3.6 and older did.
    pub has_implicit_types: bool,
    pub types: Types,
    pub constants: Constants,
    pub attributes: Attributes,
    pub metadata: MetadataTable,
    pub comdats: PrimaryMap<ComdatId, Comdat>,
    /// The globals that are in the module, in order.
    pub order: Vec<GlobalId>,
    /// The scopes after `singlethread` and the system's.
    named_scopes: Vec<Text>,
    globals: PrimaryMap<GlobalId, Global>,
    by_name: FxHashMap<Text, GlobalId>,
}

impl Index<GlobalId> for Module {
    type Output = Global;

    #[inline]
    fn index(&self, id: GlobalId) -> &Global {
        &self.globals[id]
    }
}

impl IndexMut<GlobalId> for Module {
    #[inline]
    fn index_mut(&mut self, id: GlobalId) -> &mut Global {
        &mut self.globals[id]
    }
}

impl Module {
    pub fn layout(&self) -> lanewise_base::Result<DataLayout> {
        DataLayout::parse(self.data_layout.as_str())
    }

    pub fn globals(&self) -> impl Iterator<Item = (GlobalId, &Global)> {
        self.order.iter().map(|&id| (id, &self.globals[id]))
    }

    /// Declarations too.
    pub fn functions(&self) -> impl Iterator<Item = (GlobalId, &Function)> {
        self.globals().filter_map(|(id, global)| Some((id, global.as_function()?)))
    }

    pub fn find(&self, name: &str) -> Option<GlobalId> {
        self.find_bytes(name.as_bytes())
    }

    pub fn find_bytes(&self, name: &[u8]) -> Option<GlobalId> {
        self.by_name.get(name).copied()
    }

    /// Adds an external global at the end. A name that is taken gets a suffix.
    pub fn add_global(&mut self, name: impl Into<Text>, value_type: Type, space: u32, kind: GlobalKind) -> GlobalId {
        let pointer = self.pointer_to(value_type, space);
        let address = self.constants.intern(pointer, Constant::Global(self.globals.next_key()));
        let id = self.globals.push(Global {
            name: Text::default(),
            kind,
            value_type,
            address_space: space,
            address,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            dll_storage: DllStorage::None,
            thread_local: ThreadLocal::None,
            unnamed_address: UnnamedAddress::None,
            dso_local: false,
            align: Align::NONE,
            section: Text::default(),
            partition: Text::default(),
            comdat: None,
            attachments: Attachments::default(),
            origin: Origin::default(),
        });
        self.order.push(id);
        self.rename(id, name.into());
        id
    }

    /// Adds a declaration of the function type `signature`.
    pub fn add_function(&mut self, name: impl Into<Text>, signature: Type) -> GlobalId {
        let types = self.types.signature(signature).map_or(&[][..], |signature| &signature.parameters);
        let parameters = types.iter().map(|&ty| Parameter { ty, name: Text::default() }).collect();
        let function = Function { parameters, ..Function::default() };
        self.add_global(name, signature, 0, GlobalKind::Function(Box::new(function)))
    }

    /// A name that is taken gets a suffix.
    pub fn rename(&mut self, id: GlobalId, wanted: Text) {
        self.by_name.remove(&self.globals[id].name);
        let mut name = wanted.clone();
        let mut suffix = id.index();
        while !name.is_empty() && *self.by_name.entry(name.clone()).or_insert(id) != id {
            name = wanted.with_suffix(format_args!(".{suffix}"));
            suffix += 1;
        }
        self.globals[id].name = name;
    }

    /// Takes globals out of the module. Nothing may use those any more.
    pub fn retain_globals(&mut self, mut keep: impl FnMut(GlobalId, &Global) -> bool) {
        self.order.retain(|&id| {
            let kept = keep(id, &self.globals[id]);
            if !kept {
                self.by_name.remove(&std::mem::take(&mut self.globals[id].name));
            }
            kept
        });
    }

    /// Lends out the function `id` along with the module, in which it is empty meanwhile.
    pub fn edit<T>(&mut self, id: GlobalId, change: impl FnOnce(&mut Module, &mut Function) -> T) -> T {
        let mut function = self[id].as_function_mut().map(std::mem::take).unwrap_or_default();
        let result = change(self, &mut function);
        if let Some(place) = self[id].as_function_mut() {
            *place = function;
        }
        result
    }

    /// A typed or an opaque pointer, as the module has them.
    pub fn pointer_to(&mut self, pointee: Type, space: u32) -> Type {
        self.types.pointer(self.typed_pointers.then_some(pointee), space)
    }

    #[inline]
    pub fn type_of(&self, function: &Function, value: Value) -> Type {
        match value {
            Value::Inst(inst) => function.insts[inst].ty,
            Value::Argument(index) => function.parameters[index as usize].ty,
            Value::Const(constant) => self.constants.ty(constant),
            Value::Block(_) => Type::LABEL,
            Value::Metadata(_) | Value::LocalMetadata(_) => Type::METADATA,
        }
    }

    /// An integer, or a vector of equal ones, cut or sign-extended to its type.
    pub fn int(&mut self, ty: Type, value: i64) -> Const {
        let scalar = self.constants.int_from_words(&self.types, self.types.scalar(ty), &[value as u64], value < 0);
        self.splat(ty, scalar)
    }

    /// The vector of type `ty` with `scalar` in each lane; `scalar` itself if `ty` is no vector.
    pub fn splat(&mut self, ty: Type, scalar: Const) -> Const {
        match self.types[ty] {
            TypeKind::Vector { .. } if self.constants.is_zero(scalar) => self.zero(ty),
            TypeKind::Vector { scalable: true, .. } => self.constants.intern(ty, Constant::Splat(scalar)),
            TypeKind::Vector { count, .. } => self.aggregate(ty, vec![scalar; count as usize]),
            _ => scalar,
        }
    }

    pub fn aggregate(&mut self, ty: Type, elements: Vec<Const>) -> Const {
        self.constants.aggregate(&self.types, ty, elements)
    }

    pub fn zero(&mut self, ty: Type) -> Const {
        match self.types[ty] {
            TypeKind::Int(_) => self.constants.int_from_words(&self.types, ty, &[], false),
            TypeKind::Float(_) => self.constants.intern(ty, Constant::Float(0)),
            _ => self.constants.intern(ty, Constant::Zero),
        }
    }

    pub fn undef(&mut self, ty: Type) -> Const {
        self.constants.intern(ty, Constant::Undef)
    }

    pub fn poison(&mut self, ty: Type) -> Const {
        self.constants.intern(ty, Constant::Poison)
    }

    pub fn expression(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Const]) -> Const {
        self.constants.intern(ty, Constant::Expr { op, flags, operands: operands.into() })
    }

    /// An element of a constant array, vector or struct that is not an expression.
    pub fn constant_element(&mut self, constant: Const, index: u64) -> Option<Const> {
        let whole = self.constants.ty(constant);
        let ty = self.types.element(whole, index).filter(|_| Some(index) < self.types.element_count(whole))?;
        match &self.constants[constant] {
            Constant::Aggregate(elements) => elements.get(index as usize).copied(),
            Constant::Bytes(bytes) => Some(self.int(ty, bytes[index as usize].into())),
            Constant::Splat(lane) => Some(*lane),
            Constant::Zero => Some(self.zero(ty)),
            Constant::Undef => Some(self.undef(ty)),
            Constant::Poison => Some(self.poison(ty)),
            _ => None,
        }
    }

    /// The value of an integer constant, zero-extended.
    pub fn as_int(&self, value: Value) -> Option<u64> {
        self.constants.as_int(value.as_const()?)
    }

    /// The value of an integer constant, sign-extended.
    pub fn as_signed(&self, value: Value) -> Option<i64> {
        let unused = 64u32.saturating_sub(self.types.int_bits(self.constants.ty(value.as_const()?))?);
        Some(((self.as_int(value)? << unused) as i64) >> unused)
    }

    /// The lanes that a `shufflevector` picks with this mask operand; `None` for an undefined one.
    pub fn shuffle_mask(&self, mask: Const) -> Vec<Option<u32>> {
        let count = self.types.lanes(self.constants.ty(mask)).unwrap_or(0) as usize;
        match &self.constants[mask] {
            Constant::Aggregate(lanes) => lanes.iter().map(|&lane| Some(self.constants.as_int(lane)? as u32)).collect(),
            Constant::Zero => vec![Some(0); count],
            _ => vec![None; count],
        }
    }

    /// The global whose address `constant` is, perhaps under pointer casts.
    pub fn global_behind(&self, mut constant: Const) -> Option<GlobalId> {
        loop {
            match &self.constants[constant] {
                Constant::Global(id) => return Some(*id),
                Constant::Expr { op: Op::Cast(CastOp::Bitcast | CastOp::AddrSpaceCast), operands, .. } => {
                    constant = operands[0];
                }
                _ => return None,
            }
        }
    }

    /// The global that a call names, perhaps under pointer casts.
    #[inline]
    pub fn callee(&self, instruction: &Instruction) -> Option<GlobalId> {
        instruction.op.as_call()?;
        self.global_behind(instruction.operands[0].as_const()?)
    }

    pub fn callee_name(&self, instruction: &Instruction) -> Option<&str> {
        Some(self[self.callee(instruction)?].name.as_str())
    }

    /// A call of the function `callee`, in its calling convention.
    pub fn call(&self, callee: GlobalId, arguments: &[Value]) -> Instruction {
        let global = &self[callee];
        let call = Call {
            signature: global.value_type,
            attributes: AttributesId::default(),
            convention: global.as_function().map(|function| function.convention).unwrap_or_default(),
            tail: TailKind::None,
            argument_count: arguments.len() as u32,
            bundles: Vec::new(),
        };
        let result = self.types.signature(global.value_type).map_or(Type::VOID, |signature| signature.result);
        let operands = [global.address.into()].into_iter().chain(arguments.iter().copied());
        Instruction::new(Op::Call(Box::new(call)), result, operands)
    }

    /// `None` if the module has too many scopes.
    pub fn sync_scope(&mut self, name: &[u8]) -> Option<SyncScope> {
        let known = self.sync_scopes().position(|known| known == name);
        let index = u8::try_from(known.unwrap_or(self.named_scopes.len() + 2)).ok()?;
        if known.is_none() {
            self.named_scopes.push(name.into());
        }
        Some(SyncScope(index))
    }

    /// The names of the scopes, by index. The system's is empty.
    pub fn sync_scopes(&self) -> impl Iterator<Item = &[u8]> {
        [&b"singlethread"[..], b""].into_iter().chain(self.named_scopes.iter().map(Text::as_bytes))
    }

    pub fn sync_scope_name(&self, scope: SyncScope) -> &[u8] {
        self.sync_scopes().nth(scope.0.into()).unwrap_or_default()
    }

    /// The integer in element `index` of a metadata tuple.
    pub fn metadata_int(&self, tuple: Md, index: usize) -> Option<u64> {
        self.constants.as_int(self.metadata.as_const(self.metadata.element(tuple, index)?)?)
    }

    /// The string in element `index` of a metadata tuple.
    pub fn metadata_str(&self, tuple: Md, index: usize) -> Option<&str> {
        self.metadata.as_str(self.metadata.element(tuple, index)?)
    }

    /// The value of an entry of `!llvm.module.flags`.
    pub fn flag(&self, key: &str) -> Option<Md> {
        let flags = self.metadata.named("llvm.module.flags");
        self.metadata.element(*flags.iter().find(|&&flag| self.metadata_str(flag, 1) == Some(key))?, 2)
    }

    /// The position that a `!DILocation` names, or a node with `file:` and `line:`, such as a function's `!dbg`.
    pub fn source_line(&self, node: Md) -> Option<SourceLine<'_>> {
        let table = &self.metadata;
        let (scope, line, column) = match &table[node] {
            Metadata::Location(location) => (location.scope, location.line, location.column),
            Metadata::Debug(debug) => (node, debug.int("line")? as u32, 0),
            _ => return None,
        };
        let file = table.as_debug(table.as_debug(scope)?.md("file")?)?;
        let text = |name| file.md(name).and_then(|text| table.as_str(text)).unwrap_or("");
        Some(SourceLine { directory: text("directory"), file: text("filename"), line, column })
    }
}
