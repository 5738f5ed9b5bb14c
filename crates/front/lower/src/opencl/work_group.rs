//! The functions that a whole work-group computes together.
//!
//! Each sub-group leaves its own result in a cell of local memory, and one work-item runs through the cells. That takes two
//! barriers, which also keep one call's use of the cells apart from the next one's.

use lanewise_kir::{self as kir, Align, Combiner, Extent, Flags, Op, Query, Space, Type, Values};
use lanewise_library::{Num, Site};

use super::scalars;
use super::subgroup::{Combination, Subgroup};
use super::work_item::{linear, query};
use crate::Call;
use crate::function::Lowering;

/// A sub-group may be one work-item, and no device has larger groups.
const MAX_SUBGROUPS: u64 = 1024;

/// One for each sub-group, and one for the whole group.
#[derive(Clone, Copy)]
struct Cells<'a> {
    start: Num<'a>,
    ty: Type,
}

impl<'a> Cells<'a> {
    fn of_subgroup(self, id: Num<'a>) -> Num<'a> {
        self.start.offset(id * self.ty.bytes())
    }

    fn of_group(self) -> Num<'a> {
        self.of_subgroup(self.start.site.i32(MAX_SUBGROUPS as i32))
    }

    fn read(self, cell: Num<'a>) -> Num<'a> {
        cell.load(self.ty, Flags::NONE)
    }
}

impl Lowering<'_, '_> {
    /// `name` is what follows `work_group_`.
    pub(super) fn work_group_function(&mut self, name: &str, call: &Call) -> Option<Values> {
        let ty = self.b.ty(*call.args.first()?.first()?);
        (!ty.is_bool()).then_some(())?;
        let bytes = u64::from(ty.bytes());
        let module = &mut self.out.module;
        let variable = *self.out.group_cells.entry(bytes).or_insert_with(|| {
            let name = format!("work_group_cells.{bytes}");
            module.globals.push(kir::Global::new(name, Space::Local, (MAX_SUBGROUPS + 1) * bytes, Align::of(bytes)))
        });
        self.formula(call, |site, args| {
            let start = site.make(|b| b.pure(Op::GlobalAddr(variable), Flags::NONE, &[], Type::ptr64(Space::Local)));
            let cells = Cells { start, ty };
            let ids = scalars(&args[1..]).filter(|ids| ids.len() <= 3 && ids.iter().all(|id| id.ty().is_int()))?;
            let one = |value| match name {
                "broadcast" => Some(broadcast(cells, value, &ids)),
                "all" | "any" if ty.is_int() => {
                    let by = if name == "all" { Combiner::And } else { Combiner::Or };
                    Some(combine(cells, Num::ne(value, 0).to(ty), by, Extent::All))
                }
                _ => {
                    let combination = Combination::named(name, call, ty)?;
                    let combined = combine(cells, combination.normal(value), combination.by, combination.extent);
                    Some(combination.normal(combined))
                }
            };
            args[0].iter().copied().map(one).collect()
        })
    }
}

fn barrier(site: Site) {
    site.with(|b| b.inst(Op::Barrier, Flags::NONE, &[], &[]));
}

fn broadcast<'a>(cells: Cells<'a>, value: Num<'a>, ids: &[Num<'a>]) -> Num<'a> {
    let site = value.site;
    let of = |kind| move |dimension| query(site, kind, dimension, Type::I32);
    let given = |dimension: u8| ids.get(usize::from(dimension)).map_or(site.i32(0), |id| id.resize(Type::I32, false));
    let is_source = linear(of(Query::LocalId), of(Query::LocalSize)).eq(linear(given, of(Query::LocalSize)));
    barrier(site);
    is_source.guard(|| cells.of_group().store(value));
    barrier(site);
    cells.read(cells.of_group())
}

fn combine<'a>(cells: Cells<'a>, value: Num<'a>, by: Combiner, extent: Extent) -> Num<'a> {
    let site = value.site;
    let subgroup = Subgroup(site);
    let within = subgroup.combine(value, by, extent);
    let through = if extent == Extent::Exclusive { within.binary(by.op(), value) } else { within };
    // Other lanes may still be reading what the last call left in the cell.
    subgroup.barrier();
    subgroup.lane().eq(subgroup.size() - 1).guard(|| cells.of_subgroup(subgroup.id()).store(through));
    barrier(site);
    (subgroup.id().eq(0) & subgroup.lane().eq(0)).guard(|| {
        let identity = site.constant(cells.ty, by.identity(cells.ty));
        let [_, total] = site.repeat([site.i32(0), identity], |[id, before]| {
            let cell = cells.of_subgroup(id);
            let through = before.binary(by.op(), cells.read(cell));
            if extent != Extent::All {
                cell.store(before);
            }
            ((id + 1).ult(subgroup.count(Query::LocalSize)), [id + 1, through])
        });
        cells.of_group().store(total);
    });
    barrier(site);
    match extent {
        Extent::All => cells.read(cells.of_group()),
        _ => cells.read(cells.of_subgroup(subgroup.id())).binary(by.op(), within),
    }
}
