//! Drops what nothing uses. Selection emits every value, and patterns then look past some of them.

use lanewise_gcn_isa::{Feature, Isa, Op, Operand};

use crate::mir::{Arg, Code, Node, Role, Units};

pub fn remove_dead_code(code: &mut Code, isa: Isa) {
    let units = Units::new(code);
    let nodes: Vec<&Node> = code.nodes().collect();
    // The definitions of each unit, as linked lists of (node, next).
    const END: u32 = u32::MAX;
    let mut first_definition = vec![END; units.count()];
    let mut definitions = Vec::with_capacity(units.count());
    let mut work = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        for unit in node.defs().flat_map(|reg| units.of(reg)) {
            definitions.push((index, std::mem::replace(&mut first_definition[unit], definitions.len() as u32)));
        }
        if matches!(node.role, Role::Effect | Role::Marker | Role::Call) {
            work.push(index);
        }
    }
    let mut needed = vec![false; nodes.len()];
    let mut used = vec![false; units.count()];
    while let Some(index) = work.pop() {
        if std::mem::replace(&mut needed[index], true) {
            continue;
        }
        work.extend(nodes[index].follows_previous().then(|| index - 1));
        for unit in nodes[index].uses().flat_map(|reg| units.of(reg)) {
            used[unit] = true;
            let mut link = std::mem::replace(&mut first_definition[unit], END);
            while let Some(&(definition, next)) = definitions.get(link as usize) {
                work.push(definition);
                link = next;
            }
        }
    }
    let mut needed = needed.into_iter();
    for block in &mut code.blocks {
        block.nodes.retain(|_| needed.next() == Some(true));
        for node in &mut block.nodes {
            let carry = node.dst.get(1).and_then(|carry| carry.reg());
            if node.role == Role::Pure && carry.is_some_and(|carry| !used[units.of(carry).start]) {
                drop_carry(node, isa);
            }
        }
    }
}

fn drop_carry(node: &mut Node, isa: Isa) {
    match node.inst.op {
        Op::v_add_co_u32 | Op::v_sub_co_u32 if isa.has(Feature::AddWithoutCarry) => {
            node.inst.op = if node.inst.op == Op::v_add_co_u32 { Op::v_add_u32 } else { Op::v_sub_u32 };
            node.dst.pop();
        }
        // The short form of an addition with carry needs VCC.
        Op::v_addc_co_u32 | Op::v_subb_co_u32 => {}
        _ if isa.has(Feature::NullRegister) => {
            node.dst[1] = Arg::Fixed(Operand::new(Operand::NULL, node.dst[1].dwords()))
        }
        _ => {}
    }
}
