//! `rsSample`, for allocations of bytes. It reads the first level of detail, which is the only one.

use lanewise_kir::{Flags, Op, Type};
use lanewise_library::Num;
use lanewise_renderscript::abi::Field;

use crate::{Machine, Results, Use};

const NEAREST: u32 = 0;
const WRAP: u32 = 3;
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

pub(super) fn lower<'a>(m: Machine<'a>, call: &Use<'_, 'a>) -> Results<'a> {
    (call.name == "rsSample" && matches!(call.shape, "oof" | "ooff" | "oof2" | "oof2f")).then_some(())?;
    let picture = call.firsts[0];
    let sampler = call.firsts[1];
    let zero = m.site.float(Type::F32, 0.0);
    let is_shrunk = call.firsts.get(3).unwrap_or(&zero).gt(0.0);
    let filter = is_shrunk.select(m.field(sampler, Field::Minification), m.field(sampler, Field::Magnification));
    let [(columns, across), (rows, down)] =
        [(0, Field::DimX, Field::WrapS), (1, Field::DimY, Field::WrapT)].map(|(axis, size, wrap)| {
            let place = call.args[2].get(axis).copied().unwrap_or(zero);
            neighbours(place, m.field(picture, size).umax(1), m.field(sampler, wrap), filter.eq(NEAREST))
        });
    let count = m.field(picture, Field::VectorSize);
    let is_alpha = m.field(picture, Field::DataKind).eq(KIND_ALPHA);
    let channel = |index: u32| {
        // One or two bytes are a grey level, with an alpha after it.
        let byte = count.ult(3).select(if index == 3 { count - 1 } else { m.int(0) }, m.int(index).umin(count - 1));
        let level = |x, y| {
            let cell = m.cell_offset(picture, &[x, y], m.field(picture, Field::ElementBytes));
            m.pointer(picture, cell + byte).load(Type::I8, Flags::NONE).resize(Type::I32, false).to(Type::F32)
        };
        let mix = |[a, b]: [Num<'a>; 2], share| a + (b - a) * share;
        let value = mix(rows.map(|y| mix(columns.map(|x| level(x, y)), across)), down) * (1.0 / 255.0);
        if index == 3 { value.unless((count & 1).ne(0) & !is_alpha, 1.0) } else { value.unless(is_alpha, 0.0) }
    };
    Some((0..4).map(channel).collect())
}
