//! A rough estimate of a work-item's time, in cycles, for choosing between ways to run it.

use std::ops::Add;

use lanewise_kir::{Function, InstData, Op};
use lanewise_opt::{Node, Shape, Shapes, Structured, components, first_block, last_block};

use crate::Target;
use crate::grouping::is_far;
use crate::widen::transposes;

/// A scalar instruction shares its cycle with two others.
const SCALAR: f32 = 1.0 / 3.0;
/// For each lane, whether it is on or not.
const SCATTERED: f32 = 1.5;
/// Most functions that are not inlined are long.
const INSTRUCTIONS_OF_A_CALL: f32 = 300.0;
/// Registers with fewer lanes issue two instructions a cycle.
const MIN_LANES_A_CYCLE: u8 = 8;
pub const ROUNDS_OF_A_LOOP: f32 = 8.0;
/// How much longer a gang stays in a divergent loop than its average lane does.
const WAITING: f32 = 2.0;

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub alone: f32,
    pub in_gang: f32,
}

impl Add for Cost {
    type Output = Cost;

    fn add(self, other: Cost) -> Cost {
        Cost { alone: self.alone + other.alone, in_gang: self.in_gang + other.in_gang }
    }
}

pub fn of_work_item(code: &Structured, shapes: &Shapes, target: Target) -> Cost {
    of_nodes(&code.func, &code.body, shapes, target)
}

fn of_inst(func: &Function, data: &InstData, shapes: &Shapes, target: Target) -> Cost {
    let lanes = f32::from(target.lanes.max(MIN_LANES_A_CYCLE));
    if !matches!(data.op, Op::Load(_) | Op::Store(_)) {
        let count = if matches!(data.op, Op::Call(_)) { INSTRUCTIONS_OF_A_CALL } else { 1.0 };
        return Cost { alone: count * SCALAR, in_gang: count / lanes };
    }
    let (ty, count) = components(func, data);
    let in_gang = match is_far(func, shapes, data) {
        true if transposes(target, data, ty, count) => SCATTERED + count as f32 * (count as f32).log2() / lanes,
        true => count as f32 * SCATTERED,
        false => count as f32 / lanes,
    };
    Cost { alone: SCALAR * count as f32, in_gang }
}

pub fn of_nodes(func: &Function, nodes: &[Node], shapes: &Shapes, target: Target) -> Cost {
    let of_node = |node: &Node| match node {
        Node::Block(block) => {
            func.insts_in(&[*block]).map(|data| of_inst(func, data, shapes, target)).fold(Cost::default(), Cost::add)
        }
        Node::If(arms) => {
            let likely = arms.iter().filter(|arm| !func.blocks[first_block(arm)].is_cold());
            likely.map(|arm| of_nodes(func, arm, shapes, target)).fold(Cost::default(), Cost::add)
        }
        Node::Loop(body) => {
            let Cost { alone, in_gang } = of_nodes(func, body, shapes, target);
            let parts =
                func.blocks[last_block(body)].terminator.operands().iter().any(|&x| shapes.of(x) == Shape::Varying);
            Cost {
                alone: alone * ROUNDS_OF_A_LOOP,
                in_gang: in_gang * ROUNDS_OF_A_LOOP * if parts { WAITING } else { 1.0 },
            }
        }
    };
    nodes.iter().map(of_node).fold(Cost::default(), Cost::add)
}
