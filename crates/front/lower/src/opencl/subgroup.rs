//! The functions of sub-groups: OpenCL C's, those of the `cl_khr_subgroup_*` extensions, and Intel's.

use lanewise_kir::{Collective, Combiner, Extent, Flags, MAX_SUBGROUP_WIDTH, Op, Query, Type};
use lanewise_library::{Num, Site};

use super::work_item::{items_in_group, query};
use super::{Args, scalars};
use crate::Call;

/// The work-item's own. Its numbers are `i32`s.
#[derive(Clone, Copy)]
pub struct Subgroup<'a>(pub Site<'a>);

/// A reduction or a scan, by a name such as `scan_inclusive_add`.
pub struct Combination {
    pub by: Combiner,
    pub extent: Extent,
    /// Its operands are truths: any number but zero is true.
    is_logical: bool,
}

impl Combination {
    pub fn named(name: &str, call: &Call, ty: Type) -> Option<Combination> {
        let extents =
            [("reduce_", Extent::All), ("scan_inclusive_", Extent::Inclusive), ("scan_exclusive_", Extent::Exclusive)];
        let (name, extent) = extents.into_iter().find_map(|(word, extent)| Some((name.strip_prefix(word)?, extent)))?;
        let operation = name.trim_start_matches("bitwise_").trim_start_matches("logical_");
        let prefix = match operation {
            _ if ty.is_float() => "f",
            _ if !ty.is_int() || ty.is_bool() => return None,
            "min" | "max" if call.is_signed(0)? => "s",
            "min" | "max" => "u",
            _ => "",
        };
        let by = Combiner::from_name(&format!("{prefix}{operation}"))?;
        Some(Combination { by, extent, is_logical: name.starts_with("logical_") })
    }

    /// For the operands, and for the result, since the identity of `and` has every bit.
    pub fn normal<'a>(&self, value: Num<'a>) -> Num<'a> {
        if self.is_logical { value.ne(0).to(value.ty()) } else { value }
    }
}

impl<'a> Subgroup<'a> {
    pub fn id(self) -> Num<'a> {
        query(self.0, Query::SubgroupId, 0, Type::I32)
    }

    pub fn lane(self) -> Num<'a> {
        query(self.0, Query::SubgroupLane, 0, Type::I32)
    }

    fn width(self) -> Num<'a> {
        query(self.0, Query::SubgroupWidth, 0, Type::I32)
    }

    /// A group's last may be short.
    pub fn size(self) -> Num<'a> {
        (items_in_group(self.0, Query::LocalSize) - self.id() * self.width()).umin(self.width())
    }

    /// How many a group of that size has.
    pub fn count(self, size: Query) -> Num<'a> {
        (items_in_group(self.0, size) + self.width() - 1).binary(Op::UDiv, self.width())
    }

    fn together(self, kind: Collective, width: u8, args: &[Num<'a>], results: &[Type]) -> Vec<Num<'a>> {
        let args: Vec<_> = args.iter().map(|arg| arg.value).collect();
        self.0.nums(&self.0.with(|b| b.emit(Op::Collective(kind, width), Flags::NONE, &args, results)))
    }

    pub fn barrier(self) {
        self.together(Collective::Barrier, MAX_SUBGROUP_WIDTH, &[], &[]);
    }

    fn ballot(self, vote: Num<'a>) -> Num<'a> {
        self.together(Collective::Ballot, MAX_SUBGROUP_WIDTH, &[vote], &[Type::I64])[0]
    }

    /// Of those that are here.
    fn first_lane(self) -> Num<'a> {
        self.ballot(self.0.constant(Type::I1, 1)).unary(Op::Ctz).to(Type::I32)
    }

    pub fn combine(self, value: Num<'a>, by: Combiner, extent: Extent) -> Num<'a> {
        self.together(Collective::Combine(by, extent), MAX_SUBGROUP_WIDTH, &[value], &[value.ty()])[0]
    }

    fn shuffle(self, value: Num<'a>, lane: Num<'a>) -> Num<'a> {
        let word = |bits: Num<'a>| {
            let operands = [bits, lane].map(|operand| operand.resize(Type::I32, false));
            self.together(Collective::Shuffle, MAX_SUBGROUP_WIDTH, &operands, &[Type::I32])[0].resize(bits.ty(), false)
        };
        let bits = value.bits();
        let moved = if bits.ty() == Type::I64 { word(bits) | word(bits >> 32) << 32 } else { word(bits) };
        moved.bitcast(value.ty())
    }

    fn shuffle_all(self, values: &[Num<'a>], lane: Num<'a>) -> Vec<Num<'a>> {
        values.iter().map(|&value| self.shuffle(value, lane)).collect()
    }

    /// Reads `lane` of `own`, or if that is outside the sub-group, of its continuation `other`.
    fn shuffle_two(self, own: &[Num<'a>], other: &[Num<'a>], lane: Num<'a>) -> Option<Vec<Num<'a>>> {
        let is_own = lane.ult(self.width());
        let choose = |(&own, &other): (&Num<'a>, &Num<'a>)| {
            (own.ty() == other.ty()).then(|| is_own.select(self.shuffle(own, lane), self.shuffle(other, lane)))
        };
        own.iter().zip(other).map(choose).collect()
    }

    /// An `i64` with the bits of the lanes below `end`, which may be 64.
    fn lanes_below(self, end: Num<'a>) -> Num<'a> {
        let one = self.0.constant(Type::I64, 1);
        ((one << end.resize(Type::I64, false)) - 1).unless(end.uge(64), -1)
    }

    fn as_uint4(self, lanes: Num<'a>) -> Vec<Num<'a>> {
        vec![lanes.to(Type::I32), (lanes >> 32).to(Type::I32), self.0.i32(0), self.0.i32(0)]
    }

    /// The address of this lane's `index`th element of a block, in which the lanes' elements alternate.
    fn in_block(self, block: Num<'a>, index: usize, ty: Type) -> Num<'a> {
        block.offset((self.width() * index as i32 + self.lane()) * ty.bytes())
    }
}

pub fn lower<'a>(site: Site<'a>, call: &Call, args: &Args<'a>) -> Option<Vec<Num<'a>>> {
    let subgroup = Subgroup(site);
    if let Some(name) = call.name.strip_prefix("get_").filter(|_| args.is_empty()) {
        return ask(subgroup, name, call);
    }
    let name = call.name.trim_start_matches("intel_").strip_prefix("sub_group_")?;
    if name.starts_with("block_") {
        return block_access(subgroup, name, call, args);
    }
    let name = name.trim_start_matches("non_uniform_");
    move_values(subgroup, name, args)
        .or_else(|| read_ballot(subgroup, name, args))
        .or_else(|| vote(subgroup, name, args))
        .or_else(|| combine(subgroup, name, call, args))
}

fn ask<'a>(subgroup: Subgroup<'a>, name: &str, call: &Call) -> Option<Vec<Num<'a>>> {
    if let Some(relation) = name.strip_prefix("sub_group_").and_then(|name| name.strip_suffix("_mask")) {
        let below = subgroup.lanes_below(subgroup.lane());
        let through = subgroup.lanes_below(subgroup.lane() + 1);
        let all = subgroup.lanes_below(subgroup.width());
        let masks =
            [("eq", through ^ below), ("ge", all ^ below), ("gt", all ^ through), ("le", through), ("lt", below)];
        return masks.into_iter().find(|mask| mask.0 == relation).map(|mask| subgroup.as_uint4(mask.1));
    }
    let answer = match name {
        "sub_group_id" => subgroup.id(),
        "sub_group_local_id" => subgroup.lane(),
        "sub_group_size" => subgroup.size(),
        "max_sub_group_size" => subgroup.width(),
        "num_sub_groups" => subgroup.count(Query::LocalSize),
        "enqueued_num_sub_groups" => subgroup.count(Query::EnqueuedLocalSize),
        _ => return None,
    };
    Some(vec![answer.resize(call.results.first().copied().filter(|ty| ty.is_int())?, false)])
}

fn word<'a>(arg: &[Num<'a>]) -> Option<Num<'a>> {
    matches!(arg, [only] if only.ty().is_int()).then(|| arg[0].resize(Type::I32, false))
}

fn move_values<'a>(subgroup: Subgroup<'a>, name: &str, args: &Args<'a>) -> Option<Vec<Num<'a>>> {
    let own = || subgroup.lane();
    let source = match (name, args) {
        ("shuffle_down", [current, next, by]) => return subgroup.shuffle_two(current, next, own() + word(by)?),
        ("shuffle_up", [previous, current, by]) => return subgroup.shuffle_two(current, previous, own() - word(by)?),
        ("broadcast_first", [_]) => subgroup.first_lane(),
        ("broadcast" | "shuffle", [_, lane]) => word(lane)?,
        ("shuffle_xor", [_, bits]) => own() ^ word(bits)?,
        ("shuffle_up", [_, by]) => own() - word(by)?,
        ("shuffle_down" | "rotate", [_, by]) => own() + word(by)?,
        ("clustered_rotate", [_, by, cluster]) => {
            let within = word(cluster)? - 1;
            own() & !within | (own() + word(by)?) & within
        }
        _ => return None,
    };
    Some(subgroup.shuffle_all(&args[0], source))
}

fn read_ballot<'a>(subgroup: Subgroup<'a>, name: &str, args: &Args<'a>) -> Option<Vec<Num<'a>>> {
    let (words, rest) = args.split_first().filter(|(words, _)| words.len() == 4 && words[0].ty() == Type::I32)?;
    let bits = words[0].resize(Type::I64, false) | words[1].resize(Type::I64, false) << 32;
    let below = |end| bits & subgroup.lanes_below(end);
    let bit = |lane: Num<'a>| bits >> lane.resize(Type::I64, false) & 1;
    let answer = match (name, rest) {
        ("inverse_ballot", []) => bit(subgroup.lane()),
        ("ballot_bit_extract", [lane]) => bit(word(lane)?),
        ("ballot_bit_count", []) => below(subgroup.width()).unary(Op::Popcount),
        ("ballot_inclusive_scan", []) => below(subgroup.lane() + 1).unary(Op::Popcount),
        ("ballot_exclusive_scan", []) => below(subgroup.lane()).unary(Op::Popcount),
        ("ballot_find_lsb", []) => below(subgroup.width()).unary(Op::Ctz),
        ("ballot_find_msb", []) => below(subgroup.width()).clz() ^ 63,
        _ => return None,
    };
    Some(vec![answer.to(Type::I32)])
}

fn vote<'a>(subgroup: Subgroup<'a>, name: &str, args: &Args<'a>) -> Option<Vec<Num<'a>>> {
    let is_unanimous = |vote: Num<'a>| subgroup.ballot(!vote).eq(0);
    let truth = match (name, args) {
        ("elect", []) => subgroup.first_lane().eq(subgroup.lane()),
        ("ballot", [vote]) => return Some(subgroup.as_uint4(subgroup.ballot(word(vote)?.ne(0)))),
        ("all", [vote]) => is_unanimous(word(vote)?.ne(0)),
        ("any", [vote]) => !is_unanimous(word(vote)?.eq(0)),
        ("all_equal", [values]) => {
            let firsts = subgroup.shuffle_all(values, subgroup.first_lane());
            is_unanimous(values.iter().zip(firsts).map(|(own, first)| own.eq(first)).reduce(|a, b| a & b)?)
        }
        _ => return None,
    };
    Some(vec![truth.to(Type::I32)])
}

fn combine<'a>(subgroup: Subgroup<'a>, name: &str, call: &Call, args: &Args<'a>) -> Option<Vec<Num<'a>>> {
    let (values, rest) = args.split_first()?;
    let combination = Combination::named(name.trim_start_matches("clustered_"), call, values[0].ty())?;
    let kind = Collective::Combine(combination.by, combination.extent);
    let in_clusters = |width: u8| -> Vec<Num> {
        let combined = |value: Num<'a>| subgroup.together(kind, width, &[combination.normal(value)], &[value.ty()])[0];
        values.iter().map(|&value| combination.normal(combined(value))).collect()
    };
    let [cluster] = rest else { return rest.is_empty().then(|| in_clusters(MAX_SUBGROUP_WIDTH)) };
    // The size is a constant, but in unoptimised code perhaps one that sits in a variable.
    let cluster = word(cluster)?;
    let widths = (0..=MAX_SUBGROUP_WIDTH.ilog2()).map(|power| 1 << power);
    let mut results = values.clone();
    for width in widths.filter(|&width: &u8| cluster.as_const().is_none_or(|known| known == width.into())) {
        for (result, combined) in results.iter_mut().zip(in_clusters(width)) {
            *result = result.unless(cluster.eq(i32::from(width)), combined);
        }
    }
    Some(results)
}

fn block_access<'a>(subgroup: Subgroup<'a>, name: &str, call: &Call, args: &Args<'a>) -> Option<Vec<Num<'a>>> {
    let block = scalars(args.get(..1)?)?[0];
    block.ty().is_ptr().then_some(())?;
    match &args[1..] {
        [] if name.starts_with("block_read") && !call.results.contains(&Type::I1) => {
            let read = |(index, &ty): (usize, &Type)| subgroup.in_block(block, index, ty).load(ty, Flags::NONE);
            Some(call.results.iter().enumerate().map(read).collect())
        }
        [values] if name.starts_with("block_write") && !values[0].ty().is_bool() => {
            for (index, value) in values.iter().enumerate() {
                subgroup.in_block(block, index, value.ty()).store(*value);
            }
            Some(Vec::new())
        }
        _ => None,
    }
}
