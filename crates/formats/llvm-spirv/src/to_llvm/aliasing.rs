//! `SPV_INTEL_memory_access_aliasing` as LLVM's scopes of aliasing.

use super::*;

/// The attachment that each decoration, and each bit of a memory access, stands for.
pub(super) const ALIAS_LISTS: [(&str, Decoration, MemoryAccess); 2] = [
    ("alias.scope", Decoration::AliasScopeINTEL, MemoryAccess::ALIAS_SCOPE_INTEL_MASK),
    ("noalias", Decoration::NoAliasINTEL, MemoryAccess::NO_ALIAS_INTEL_MASK),
];

impl Reader<'_> {
    pub(super) fn attach_alias_list(&mut self, inst: Inst, name: &str, list: u32) -> Result<()> {
        let node = self.alias_node(list, Spv::AliasScopeListDeclINTEL)?;
        let kind = self.module.metadata.kind(name);
        self.function[inst].attachments.set(kind, node);
        Ok(())
    }

    /// A domain or a scope is told from others by naming itself.
    fn alias_node(&mut self, id: u32, opcode: Spv) -> Result<Md> {
        let declaration = self.definition(id)?;
        if declaration.opcode != opcode {
            return invalid(format_args!("the id {id} is no Op{}", opcode.name()));
        }
        if let Some(&known) = self.alias_nodes.get(&id) {
            return Ok(known);
        }
        let node = if opcode == Spv::AliasScopeListDeclINTEL {
            let scopes = declaration.operands.iter().map(|&scope| self.alias_node(scope, Spv::AliasScopeDeclINTEL));
            let scopes = scopes.collect::<Result<Vec<Md>>>()?;
            self.module.metadata.tuple(scopes)
        } else {
            let node = self.module.metadata.reserve();
            let mut elements = vec![Some(node)];
            if opcode == Spv::AliasScopeDeclINTEL {
                elements.push(Some(self.alias_node(declaration.operands[0], Spv::AliasDomainDeclINTEL)?));
            }
            self.module.metadata.replace(node, Metadata::Tuple { distinct: true, elements });
            node
        };
        self.alias_nodes.insert(id, node);
        Ok(node)
    }
}
