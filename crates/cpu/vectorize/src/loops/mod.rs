//! Builds the function that [`crate::abi`] describes: the loops over a box of work-items or groups, with the pieces in
//! them.
//!
//! Needs the pieces and the layout of their memory. Leaves wide `kir` that asks for no id and no size. Inside this
//! module, dimension 0 is the one that lanes run along.

mod group;
mod rounds;
mod row;

use lanewise_base::Result;
use lanewise_kir::{Align, Builder, Flags, Function, IntCond, Op, Query, Space, Type, Value, Values};
use lanewise_opt::Structured;

use crate::barriers::{Piece, Pieces};
use crate::own_loops::{self, Company, OwnLoop};
use crate::place::{Binding, Layout};
use crate::{Assumptions, Remark, Target, Vectorized, abi, axis, piece};
use group::Group;
use row::Row;

struct Loops<'a> {
    layout: &'a Layout,
    target: Target,
    assumed: &'a Assumptions,
    launch: Value,
    /// The answers that hold for the whole launch.
    constants: Vec<((Query, u8), Value)>,
    /// Without groups, every row is a whole number of gangs.
    has_whole_gangs: bool,
    /// What every piece takes first.
    params: Values,
    /// The most work-items that any code so far runs together.
    widest_gang: u32,
    remarks: Vec<Remark>,
}

/// The function's three parameters, and how to read them.
#[derive(Clone, Copy)]
struct Entry {
    launch: Value,
    range: Value,
    scratch: Value,
    lane_axis: u8,
}

struct Prepared {
    code: Structured,
    /// If there are any, each work-item runs alone.
    own_loops: Vec<OwnLoop>,
}

impl Prepared {
    fn of(piece: &Piece, layout: &Layout, target: Target, assumed: &Assumptions) -> Result<Prepared> {
        let code = piece::structured(&piece.func)?;
        let is_alone = layout.local_size.map_or(assumed.has_short_rows, |size| size[0] == 1);
        let company = if is_alone { Company::Alone } else { Company::InGangs };
        let own_loops = own_loops::plan(&code, company, target, assumed);
        let code = if own_loops.is_empty() { piece::arrange(code, target, assumed)? } else { code };
        Ok(Prepared { code, own_loops })
    }
}

/// How the caller gives out the work.
pub struct Boxes {
    /// The size of a group, if boxes count groups. The pieces may have no more need of them.
    pub unit: Option<[u32; 3]>,
    pub lane_axis: u8,
}

pub fn emit(
    kernel: &Function,
    pieces: Pieces,
    layout: &Layout,
    Boxes { unit, lane_axis }: Boxes,
    target: Target,
    assumed: &Assumptions,
) -> Result<Vectorized> {
    let prepare = |piece: &Piece| Prepared::of(piece, layout, target, assumed);
    let codes: Vec<Prepared> = pieces.all.iter().map(prepare).collect::<Result<_>>()?;

    let words = Type::ptr64(Space::Constant);
    let mut func = Function::new(&kernel.name, &[words, words, Type::ptr64(Space::Private)], &[]);
    let [launch, range, scratch] = func.params().try_into().expect("it has three parameters");
    let entry = Entry { launch, range, scratch, lane_axis };
    let b = &mut Builder::new(&mut func, Function::ENTRY);
    let constants = entry.constants(b);
    let params = entry.params(b, layout, &codes[0].code.func);
    let has_whole_gangs = unit.is_none() && assumed.whole_gangs[usize::from(lane_axis)];
    let mut loops = Loops {
        layout,
        target,
        assumed,
        launch,
        constants,
        has_whole_gangs,
        params,
        widest_gang: 1,
        remarks: Vec::new(),
    };

    let scale = unit.filter(|_| layout.local_size.is_none()).unwrap_or([1; 3]);
    let first = entry.corner(b, 0, scale);
    let end = entry.corner(b, 3, scale);
    let offset = [0, 1, 2].map(|d| entry.answer(b, Query::GlobalOffset, d).expect("the launch has its offset"));
    for_each(b, first[2], end[2], &[], |b, z| {
        for_each(b, first[1], end[1], &[], |b, y| {
            let Some(size) = layout.local_size else {
                let row = Row { origin: offset, group: [b.i64(0); 3], start: [first[0], y, z], end: end[0] };
                return loops.piece(b, &codes[0], row, &[]);
            };
            for_each(b, first[0], end[0], &[], |b, x| {
                loops.group(b, &pieces, &codes, Group { id: [x, y, z], offset, size });
                Values::new()
            })
        })
    });
    b.ret(&[]);

    Ok(Vectorized {
        func,
        callees: Default::default(),
        by_group: unit.is_some(),
        lane_axis,
        scratch_bytes: layout.scratch_bytes,
        gang: loops.widest_gang,
        remarks: loops.remarks,
    })
}

impl Entry {
    /// `None` for an id, which is not the same for the whole launch.
    fn answer(self, b: &mut Builder, query: Query, d: u8) -> Option<Value> {
        let outer = if query == Query::WorkDim { d } else { axis::swapped(d, self.lane_axis) };
        Some(load_word(b, self.launch, abi::word_of(query, outer)?, Type::I64))
    }

    fn constants(self, b: &mut Builder) -> Vec<((Query, u8), Value)> {
        let questions = Query::ALL.iter().flat_map(|&query| [0, 1, 2].map(|d| (query, d)));
        questions.filter_map(|(query, d)| Some(((query, d), self.answer(b, query, d)?))).collect()
    }

    /// The values of a piece's first parameters.
    fn params(self, b: &mut Builder, layout: &Layout, piece: &Function) -> Values {
        let value = |(&binding, &param): (&Binding, &Value)| {
            let ty = piece.ty(param);
            let offset = match binding {
                Binding::Word(word) => return load_word(b, self.launch, word, ty),
                Binding::ScratchAtWord(word) => load_word(b, self.launch, word, Type::I64),
                Binding::Scratch(offset) => b.i64(offset as i64),
            };
            let base = b.bitcast(self.scratch, ty);
            b.ptr_add(base, offset)
        };
        layout.bindings.iter().zip(piece.params()).map(value).collect()
    }

    /// The corner of the box whose three words start at `first_word`.
    fn corner(self, b: &mut Builder, first_word: usize, scale: [u32; 3]) -> [Value; 3] {
        [0, 1, 2].map(|d| usize::from(axis::swapped(d, self.lane_axis))).map(|outer| {
            let place = load_word(b, self.range, first_word + outer, Type::I64);
            b.mul_const(place, scale[outer].into())
        })
    }
}

fn load_word(b: &mut Builder, words: Value, index: usize, ty: Type) -> Value {
    let address = b.ptr_add_const(words, 8 * index as i64);
    let stored = if ty.is_bool() { Type::I8 } else { ty };
    let value = b.load_many(stored, 1, address, Align::of(8), Flags::INVARIANT)[0];
    b.cast(Op::Trunc, value, ty)
}

/// An `undef` for each of a piece's results.
fn unset_results(b: &mut Builder, code: &Structured) -> Values {
    code.func.result_types.iter().map(|&ty| b.func.undef(ty)).collect()
}

/// A loop from `first` up to `end`, which is greater. Gives what the last round gave, which has the types of `unset`.
fn for_each(
    b: &mut Builder,
    first: Value,
    end: Value,
    unset: &[Value],
    body: impl FnOnce(&mut Builder, Value) -> Values,
) -> Values {
    let values = b.do_while(&[&[first], unset].concat(), |b, current| {
        let mut results = body(b, current[0]);
        let next = b.add_const(current[0], 1);
        results.insert(0, next);
        let has_one_round = b.func.as_const(end) == Some(1);
        let again = if has_one_round { b.bool(false) } else { b.icmp(IntCond::Ult, next, end) };
        (again, results)
    });
    Values::from_slice(&values[1..])
}
