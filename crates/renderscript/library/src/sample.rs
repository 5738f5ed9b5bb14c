//! `rsSample`, for allocations of bytes.

use lanewise_kir::{Flags, Op, Type};
use lanewise_library::Num;
use lanewise_renderscript::abi::Field;

use crate::levels::Level;
use crate::{Machine, Results, Use};

const NEAREST: u32 = 0;
const LINEAR_MIP_LINEAR: u32 = 2;
const WRAP: u32 = 3;
const LINEAR_MIP_NEAREST: u32 = 5;
const MIRRORED_REPEAT: u32 = 6;
const KIND_ALPHA: u32 = 8;

/// The two cells around a place from 0 to 1, and the second one's share.
fn neighbours<'a>(place: Num<'a>, size: Num<'a>, wrap: Num<'a>, is_nearest: Num<'a>) -> ([Num<'a>; 2], Num<'a>) {
    let position = place * size.to(Type::F32) - is_nearest.select(place.like(0.0), 0.5);
    let first = position.floor().cast(Op::FToSSat, Type::I32);
    let wrapped = |index: Num<'a>| {
        let period = wrap.eq(WRAP).select(size, size * 2);
        let within = (index.binary(Op::SRem, period) + period).binary(Op::SRem, period);
        (wrap.eq(WRAP) | wrap.eq(MIRRORED_REPEAT)).select(within.min(size * 2 - 1 - within), index.clamp(0, size - 1))
    };
    ([wrapped(first), wrapped(first + 1)], (position - position.floor()).unless(is_nearest, 0.0))
}

/// The four channels within one level.
fn sample_level<'a>(m: Machine<'a>, call: &Use<'_, 'a>, level: Level<'a>, filter: Num<'a>) -> [Num<'a>; 4] {
    let picture = call.firsts[0];
    let sampler = call.firsts[1];
    let [(columns, across), (rows, down)] =
        [(0, level.width, Field::WrapS), (1, level.rows, Field::WrapT)].map(|(axis, size, wrap)| {
            let place = call.args[2].get(axis).copied().unwrap_or(m.site.float(Type::F32, 0.0));
            neighbours(place, size.umax(1), m.field(sampler, wrap), filter.eq(NEAREST))
        });
    let count = m.field(picture, Field::VectorSize);
    let is_alpha = m.field(picture, Field::DataKind).eq(KIND_ALPHA);
    [0, 1, 2, 3].map(|index: u32| {
        // One or two bytes are a grey level, with an alpha after it.
        let byte = count.ult(3).select(if index == 3 { count - 1 } else { m.int(0) }, m.int(index).umin(count - 1));
        let stored = |x: Num<'a>, y: Num<'a>| {
            let cell = level.offset + y * level.row_bytes + x * m.field(picture, Field::ElementBytes);
            m.pointer(picture, cell + byte).load(Type::I8, Flags::NONE).resize(Type::I32, false).to(Type::F32)
        };
        let value = mix(rows.map(|y| mix(columns.map(|x| stored(x, y)), across)), down) * (1.0 / 255.0);
        if index == 3 { value.unless((count & 1).ne(0) & !is_alpha, 1.0) } else { value.unless(is_alpha, 0.0) }
    })
}

fn mix<'a>([a, b]: [Num<'a>; 2], share: Num<'a>) -> Num<'a> {
    a + (b - a) * share
}

pub(super) fn lower<'a>(m: Machine<'a>, call: &Use<'_, 'a>) -> Results<'a> {
    (call.name == "rsSample" && matches!(call.shape, "oof" | "ooff" | "oof2" | "oof2f")).then_some(())?;
    let picture = call.firsts[0];
    let magnification = m.field(call.firsts[1], Field::Magnification);
    let Some(&detail) = call.firsts.get(3) else {
        return Some(sample_level(m, call, m.first_level(picture), magnification).into());
    };
    let filter = detail.gt(0.0).select(m.field(call.firsts[1], Field::Minification), magnification);
    let detail = detail.min((m.level_count(picture) - 1).to(Type::F32));
    let nearest = (detail + 0.5).floor();
    let chosen = filter.eq(LINEAR_MIP_LINEAR).select(detail, filter.eq(LINEAR_MIP_NEAREST).select(nearest, 0.0));
    let finer = chosen.floor().cast(Op::FToSSat, Type::I32);
    let share = chosen - chosen.floor();
    let at_level = |number| sample_level(m, call, m.level(picture, number, m.int(0)), filter);
    let first = at_level(finer);
    let mixed = share.gt(0.0).then(first, || {
        let second = at_level(finer + 1);
        std::array::from_fn(|channel| mix([first[channel], second[channel]], share))
    });
    Some(mixed.into())
}
