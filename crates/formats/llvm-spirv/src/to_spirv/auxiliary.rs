//! `NonSemantic.AuxData`: the attributes and metadata of globals, for a reader that makes LLVM IR again.

use super::*;

impl Writer<'_> {
    pub(super) fn auxiliary_data(&mut self) {
        const EXTENSION: &str = "SPV_KHR_non_semantic_info";
        match (self.options.minor_limit(), self.options.setting(EXTENSION)) {
            (6.., _) => self.out.version(6),
            (_, Some(false)) => self.out.extension(EXTENSION),
            _ => self.out.implied_extension(EXTENSION),
        }
        let module = self.module;
        let set = self.out.import("NonSemantic.AuxData");
        let mut written: Vec<_> = module.globals().filter(|(id, _)| self.globals[*id] != 0).collect();
        written.sort_by_key(|(id, _)| self.globals[*id]);
        for (id, global) in written {
            let (for_metadata, for_attribute, attributes) = match &global.kind {
                GlobalKind::Function(function) => {
                    (auxiliary_op::FUNCTION_METADATA, auxiliary_op::FUNCTION_ATTRIBUTE, function.attributes)
                }
                GlobalKind::Variable(variable) => {
                    (auxiliary_op::VARIABLE_METADATA, auxiliary_op::VARIABLE_ATTRIBUTE, variable.attributes)
                }
                _ => continue,
            };
            let mut records = Vec::new();
            for attribute in &module.attributes[attributes].function.0 {
                let texts = match attribute {
                    Attribute::Flag(name) => vec![name.as_bytes()],
                    Attribute::String(key, value) => {
                        [key, value].into_iter().filter(|text| !text.is_empty()).map(Text::as_bytes).collect()
                    }
                    _ => continue,
                };
                records
                    .push((for_attribute, texts.into_iter().map(|text| self.out.string(text)).collect::<Vec<u32>>()));
            }
            for &(kind, node) in global.attachments.0.iter().filter(|(kind, _)| *kind != MdKind::DBG) {
                let name = self.out.string(module.metadata.kinds()[kind].as_bytes());
                let operand = |element: &Option<Md>| match &module.metadata[(*element)?] {
                    Metadata::String(text) => Some(self.out.string(text.as_bytes())),
                    &Metadata::Value(constant) => module.constants.as_int(constant).map(|_| self.constant(constant)),
                    _ => None,
                };
                let operands: Option<Vec<u32>> = module.metadata.elements(node).iter().map(operand).collect();
                records.extend(operands.map(|operands| (for_metadata, [vec![name], operands].concat())));
            }
            for (instruction, operands) in records {
                let head = [self.ty(Type::VOID), self.out.id(), set, instruction, self.globals[id]];
                self.out.emit(Section::Debug, Spv::ExtInst, &head, &operands);
            }
        }
    }
}
