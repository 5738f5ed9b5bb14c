//! Brings loads together within a block, so that their latencies overlap, and pairs LDS loads.
//!
//! A load moves up to the previous one, with the instructions that make its address, unless that address needs a result
//! still in flight. A cluster is limited by the registers that its results take.

use lanewise_gcn_isa::{Feature, Format, Inst, Op, Operand};
use rustc_hash::FxHashSet;

use crate::Target;
use crate::hardware::Hardware;
use crate::mir::{Arg, Code, File, Node, Role};

/// How far back a load looks for company, in instructions.
const WINDOW: usize = 48;
const CLUSTER_VGPRS: u32 = 8;
const CLUSTER_SGPRS: u32 = 32;

pub fn schedule(code: &mut Code, target: &Target) {
    for index in 0..code.blocks.len() {
        let mut nodes = std::mem::take(&mut code.blocks[index].nodes);
        if nodes.iter().filter(|node| node.role == Role::Load).nth(1).is_some() {
            if !target.isa.has(Hardware::LdsChecksBase) {
                nodes = pair_lds_loads(code, nodes, target);
            }
            cluster_loads(code, &mut nodes, |node| node.format() == Format::Smem, CLUSTER_SGPRS);
            cluster_loads(code, &mut nodes, |node| node.format() != Format::Smem, CLUSTER_VGPRS);
            if target.replays_accesses() {
                nodes = protect_clauses(nodes);
            }
        }
        code.blocks[index].nodes = nodes;
    }
}

fn is_obstacle(code: &Code, node: &Node) -> bool {
    let constrained = |temp: u32| code.temps[temp as usize].mutable || code.temps[temp as usize].pinned.is_some();
    // A dead carry is pinned only to keep the short encoding.
    let results = node.dst.iter().take(1).filter_map(|result| result.reg());
    !matches!(node.role, Role::Pure | Role::Copy | Role::Load)
        || results.chain(node.uses()).any(|reg| constrained(reg.temp))
}

fn cluster_loads(code: &Code, nodes: &mut [Node], is_candidate: impl Fn(&Node) -> bool, budget: u32) {
    // The end of the current cluster, the temporaries that it loads, and their size.
    let mut end = None;
    let mut in_flight = FxHashSet::default();
    let mut registers = 0;
    let mut wanted = FxHashSet::default();
    for index in 0..nodes.len() {
        if is_obstacle(code, &nodes[index]) {
            end = None;
            continue;
        }
        if nodes[index].role != Role::Load || !is_candidate(&nodes[index]) {
            continue;
        }
        let Some(result) = nodes[index].defs().next() else { continue };
        registers += u32::from(result.dwords);
        let mut joined = None;
        if let Some(end) = end.filter(|&end| index - end <= WINDOW && registers <= budget) {
            wanted.clear();
            let mut moves = vec![false; index + 1 - end];
            for at in (end..=index).rev() {
                let glued = at < index && moves[at + 1 - end] && nodes[at + 1].follows_previous();
                if at == index || glued || nodes[at].defs().any(|reg| wanted.contains(&reg.temp)) {
                    moves[at - end] = true;
                    wanted.extend(nodes[at].uses().map(|reg| reg.temp));
                }
            }
            let splits_pair =
                (end + 1..=index).any(|at| nodes[at].follows_previous() && moves[at - end] != moves[at - 1 - end]);
            if !splits_pair && !wanted.iter().any(|temp| in_flight.contains(temp)) {
                let mut place = end;
                for at in (end..=index).filter(|at| moves[at - end]) {
                    nodes[place..=at].rotate_right(1);
                    place += 1;
                }
                joined = Some(place);
            }
        }
        if joined.is_none() {
            in_flight.clear();
            registers = result.dwords.into();
        }
        in_flight.insert(result.temp);
        end = joined.or(Some(index + 1));
    }
}

/// The paired operation, the offset to add to the address first, and the two offset fields.
fn pairing(first: &Node, second: &Node) -> Option<(Op, i32, i32)> {
    let (plain, far, size) = match first.inst.op {
        Op::ds_read_b32 => (Op::ds_read2_b32, Op::ds_read2st64_b32, 4),
        Op::ds_read_b64 => (Op::ds_read2_b64, Op::ds_read2st64_b64, 8),
        _ => return None,
    };
    if (second.role, second.inst.op, &second.src) != (Role::Load, first.inst.op, &first.src) {
        return None;
    }
    let offsets = [first.inst.imm, second.inst.imm];
    let nearby = offsets[0].min(offsets[1]) & !(256 * size - 1);
    [(plain, 0, size), (far, 0, 64 * size), (plain, nearby, size)].into_iter().find_map(|(op, base, unit)| {
        let fits = offsets.iter().all(|offset| (offset - base) % unit == 0 && (offset - base) / unit < 256);
        fits.then(|| (op, base, ((offsets[0] - base) / unit) | ((offsets[1] - base) / unit) << 8))
    })
}

fn pair_lds_loads(code: &mut Code, mut nodes: Vec<Node>, target: &Target) -> Vec<Node> {
    let mut out = Vec::with_capacity(nodes.len());
    let mut rebased: Option<(Arg, i32, Arg)> = None;
    for index in 0..nodes.len() {
        let mut node = nodes[index].clone();
        let is_lds_load = node.role == Role::Load && node.format() == Format::Lds && !is_obstacle(code, &node);
        let later = (index + 1..nodes.len()).take(if is_lds_load { WINDOW } else { 0 });
        let mut reachable = later.take_while(|&at| !is_obstacle(code, &nodes[at]));
        let usable = |&(_, base, _): &(Op, i32, i32)| base == 0 || target.isa.has(Feature::AddWithoutCarry);
        let partner = reachable.find_map(|at| Some((at, pairing(&node, &nodes[at]).filter(usable)?)));
        let Some((at, (op, base, offsets))) = partner else {
            out.push(node);
            continue;
        };
        if base != 0 {
            let known = rebased.filter(|&(address, offset, _)| (address, offset) == (node.src[0], base));
            let address = known.map(|(.., sum)| sum).unwrap_or_else(|| {
                let sum = code.temp(File::Vector, 1);
                let add = Inst { literal: base as u32, ..Inst::new(Op::v_add_u32) };
                out.push(Node::new(
                    Role::Pure,
                    add,
                    &[sum],
                    &[Arg::Fixed(Operand::new(Operand::LITERAL, 1)), node.src[0]],
                ));
                sum
            });
            rebased = Some((node.src[0], base, address));
            node.src[0] = address;
        }
        let results = [node.dst[0], nodes[at].dst[0]];
        let both = code.temp(File::Vector, 2 * results[0].dwords());
        node.inst.op = op;
        node.inst.imm = offsets;
        node.dst[0] = both;
        out.push(node);
        let parts = results.iter().flat_map(|result| result.parts()).zip(both.parts());
        let mut copies: Vec<Node> = parts.map(|(to, from)| Node::copy(to, from)).collect();
        // The last copy takes the place of the second load.
        nodes[at] = copies.pop().expect("a result has a register");
        out.extend(copies);
    }
    out
}

/// With XNACK, a run of loads may be replayed from its start, so none may overwrite the address of another.
fn protect_clauses(nodes: Vec<Node>) -> Vec<Node> {
    let mut out = Vec::with_capacity(nodes.len());
    let kind =
        |node: &Node| (node.role == Role::Load && node.format() != Format::Lds).then(|| node.format() == Format::Smem);
    for run in nodes.chunk_by(|a, b| kind(a).is_some() && kind(a) == kind(b)).flat_map(|run| run.chunks(8)) {
        out.extend_from_slice(run);
        if run.len() > 1 {
            out.push(Node::marker(&[], &run.iter().flat_map(Node::uses).map(Arg::Reg).collect::<Vec<_>>()));
        }
    }
    out
}
