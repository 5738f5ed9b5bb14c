//! `UserSemantic` as LLVM's annotations, without the file and line that SPIR-V does not keep.

use super::*;

fn metadata_variable(module: &mut Module, name: &str, value: Const, linkage: Linkage) -> GlobalId {
    let is_constant = linkage == Linkage::Private;
    let variable = GlobalKind::Variable(Variable { initializer: Some(value), is_constant, ..Variable::default() });
    let id = module.add_global(name, module.constants.ty(value), 0, variable);
    module[id].linkage = linkage;
    module[id].section = "llvm.metadata".into();
    module[id].unnamed_address = if is_constant { UnnamedAddress::Global } else { Default::default() };
    id
}

fn as_bytes(module: &mut Module, id: GlobalId) -> Const {
    let cast = if module[id].address_space == space::PRIVATE { CastOp::Bitcast } else { CastOp::AddrSpaceCast };
    let bytes = module.pointer_to(Type::I8, space::PRIVATE);
    module.expression(Op::Cast(cast), Flags::NONE, bytes, &[module[id].address])
}

/// The text, the file, the line and the arguments.
fn description(module: &mut Module, text: &[u8]) -> [Const; 4] {
    let ty = module.types.array(Type::I8, text.len() as u64 + 1);
    let bytes = module.pointer_to(Type::I8, space::PRIVATE);
    let text = module.constants.intern(ty, Constant::Bytes([text, &[0]].concat().into()));
    let text = metadata_variable(module, "", text, Linkage::Private);
    [as_bytes(module, text), module.poison(bytes), module.poison(Type::I32), module.poison(bytes)]
}

impl Reader<'_> {
    pub(super) fn note_annotations(&mut self, id: u32, global: GlobalId) {
        let texts: Vec<_> =
            self.decorated(id, Decoration::UserSemantic).map(|words| (global, string(words).0)).collect();
        self.annotations.extend(texts);
    }

    /// `llvm.global.annotations`
    pub(super) fn annotation_list(&mut self) {
        if self.annotations.is_empty() || !self.has(Quirk::ReadsAnnotations) {
            return;
        }
        let module = &mut self.module;
        let bytes = module.pointer_to(Type::I8, space::PRIVATE);
        let entry_type = module.types.tuple(vec![bytes, bytes, bytes, Type::I32, bytes], false);
        let entry = |(global, text): &(GlobalId, Vec<u8>)| {
            let fields = [&[as_bytes(module, *global)][..], &description(module, text)].concat();
            module.aggregate(entry_type, fields)
        };
        let entries: Vec<Const> = self.annotations.iter().map(entry).collect();
        let ty = module.types.array(entry_type, entries.len() as u64);
        let list = module.aggregate(ty, entries);
        metadata_variable(module, "llvm.global.annotations", list, Linkage::Appending);
    }

    /// Marks a function's variable whose id is `id`.
    pub(super) fn annotate_variable(&mut self, variable: Value, id: u32) {
        let stated = self.decorated(id, Decoration::UserSemantic).filter(|_| self.has(Quirk::ReadsAnnotations));
        for text in &stated.map(|words| string(words).0).collect::<Vec<_>>() {
            let rest = description(&mut self.module, text).map(Value::Const);
            self.intrinsic("var.annotation", 0..2, Type::VOID, &[&[variable][..], &rest].concat());
        }
    }

    /// Marks the annotated members of a variable whose address has the type with the id `pointer`.
    pub(super) fn annotate_members(&mut self, variable: Value, held: Type, pointer: u32) {
        let structure = self.binary.definition(pointer).and_then(|pointer| pointer.operands.get(1));
        let members =
            structure.and_then(|id| self.member_annotations.get(id)).filter(|_| self.has(Quirk::ReadsAnnotations));
        for (member, text) in members.cloned().unwrap_or_default() {
            let indices = [self.word(0), self.word(member)];
            let address = self.b().gep(held, variable, &indices);
            let rest = description(&mut self.module, &text).map(Value::Const);
            self.intrinsic("ptr.annotation", 0..2, self.type_of(address), &[&[address][..], &rest].concat());
        }
    }
}
