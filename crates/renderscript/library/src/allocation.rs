//! The elements of allocations. Out of range, a read gives zero and a write does nothing.

use lanewise_builtins::Scalar;
use lanewise_kir::{Flags, Heat, Type};
use lanewise_library::Num;
use lanewise_renderscript::abi::Field;

use crate::levels::Level;
use crate::{Machine, Primitive, Results, Use, letter, load, store, type_of_scalar};

impl<'a> Machine<'a> {
    /// The row of a position's y and z, among those of all slices.
    fn row(self, handle: Num<'a>, position: &[Num<'a>]) -> Num<'a> {
        match *position {
            [_, y, z] => z * self.field(handle, Field::DimY).umax(self.field(handle, Field::SliceRows)).umax(1) + y,
            [_, y] => y,
            _ => self.int(0),
        }
    }

    /// The offset of a cell of `bytes`.
    pub fn cell_offset(self, handle: Num<'a>, position: &[Num<'a>], bytes: Num<'a>) -> Num<'a> {
        self.row(handle, position) * self.field(handle, Field::RowBytes) + position[0] * bytes
    }

    /// Runs `access` on the address if `is_inside`. Gives its values there, and `zeros` elsewhere.
    fn guarded(
        self,
        (handle, offset, is_inside): (Num<'a>, Num<'a>, Num<'a>),
        zeros: &[Num<'a>],
        access: impl FnOnce(Num<'a>) -> Vec<Num<'a>>,
    ) -> Vec<Num<'a>> {
        let values = |nums: &[Num]| nums.iter().map(|num| num.value).collect::<Vec<_>>();
        let types = zeros.iter().map(|zero| zero.ty()).collect::<Vec<_>>();
        let is_write = self.int(zeros.is_empty().into());
        let (join, results) = self.site.with(|b| {
            let inside = b.func.add_block();
            let outside = b.func.add_block();
            let (join, results) = b.new_block(&types);
            b.branch(is_inside.value, inside, outside);
            b.block = outside;
            b.func.blocks[outside].heat = Heat::FailedCheck;
            Primitive::Fault.emit(b, &[handle.value, is_write.value], None);
            b.jump(join, &values(zeros));
            b.block = inside;
            (join, results)
        });
        let found = values(&access(self.inside(handle, offset)));
        self.site.with(|b| {
            b.jump(join, &found);
            b.block = join;
        });
        self.site.nums(&results)
    }

    /// A pixel's V for 0, and its U for 1. Each layout has a read of its own, so that neighbours' samples are a known
    /// distance apart.
    fn chroma(self, handle: Num<'a>, [x, y]: [Num<'a>; 2], which: usize) -> Num<'a> {
        let field = |field| self.field(handle, field);
        let planes = [Field::PlaneV, Field::PlaneU].map(field);
        let row = (y >> 1) * field(Field::ChromaRowBytes);
        let is_inside = x.ult(field(Field::DimX)) & y.ult(field(Field::Rows));
        let read = |offset, count| self.read_cell((handle, row + offset, is_inside), Type::I8, count);
        let are_paired = field(Field::ChromaStep).eq(2) & planes[1].eq(planes[0] + 1);
        let ([paired, planar], (join, results)) = self.site.with(|b| {
            let arms = [(); 2].map(|()| b.func.add_block());
            b.branch(are_paired.value, arms[0], arms[1]);
            (arms, b.new_block(&[Type::I8]))
        });
        let arm = |block, sample: &dyn Fn() -> Num<'a>| {
            self.site.with(|b| b.block = block);
            let value = sample().value;
            self.site.with(|b| b.jump(join, &[value]));
        };
        arm(paired, &|| read(planes[0] + (x & !1u32), 2)[which]);
        arm(planar, &|| read(planes[which] + (x >> 1), 1)[0]);
        self.site.with(|b| b.block = join);
        self.site.num(results[0])
    }

    /// The place of `span` cells of `bytes` each. As on Android, the last coordinate may run on through the axes after it.
    fn place(self, handle: Num<'a>, position: &[Num<'a>], bytes: u32, span: u32) -> (Num<'a>, Num<'a>, Num<'a>) {
        let cells =
            self.field(handle, if position.len() == 1 { Field::Bytes } else { Field::RowBytes }) >> bytes.ilog2();
        let fits_row = position[0].ult(cells.binary(lanewise_kir::Op::USubSat, span - 1));
        let rows = || self.field(handle, Field::Rows);
        let is_inside = match *position {
            [_, y] => fits_row & y.ult(rows()),
            [_, y, z] => {
                let [height, depth] = [Field::DimY, Field::DimZ].map(|axis| self.field(handle, axis).umax(1));
                fits_row & y.ult(height) & z.ult(depth)
            }
            _ => fits_row,
        };
        (handle, self.cell_offset(handle, position, self.int(bytes)), is_inside)
    }

    fn read_cell(self, place: (Num<'a>, Num<'a>, Num<'a>), ty: Type, count: usize) -> Vec<Num<'a>> {
        self.guarded(place, &vec![self.site.constant(ty, 0); count], |address| load(address, ty, count))
    }

    fn any_cell(self, handle: Num<'a>, position: &[Num<'a>]) -> Num<'a> {
        self.pointer(handle, self.cell_offset(handle, position, self.field(handle, Field::ElementBytes)))
    }

    pub fn copy_bytes(self, to: Num<'a>, from: Num<'a>, count: Num<'a>) {
        self.for_each(count, |index| to.offset(index).store(from.offset(index).load(Type::I8, Flags::NONE)));
    }

    /// What lies outside either level is left out.
    fn copy_rectangle(self, to: Corner<'a>, from: Corner<'a>, width: Num<'a>, height: Num<'a>) {
        let left = |all: Num<'a>, start: Num<'a>| all.binary(lanewise_kir::Op::USubSat, start);
        let width = width.umin(left(to.level.width, to.x)).umin(left(from.level.width, from.x));
        let height = height.umin(left(to.level.rows, to.y)).umin(left(from.level.rows, from.y));
        let cell_bytes = |corner: Corner<'a>| self.field(corner.handle, Field::ElementBytes);
        self.for_each(height, |row| {
            let [target, source] = [to, from].map(|corner| {
                let start = corner.level.offset + (corner.y + row) * corner.level.row_bytes;
                self.pointer(corner.handle, start + corner.x * cell_bytes(corner))
            });
            self.copy_bytes(target, source, width * cell_bytes(to));
        });
    }
}

/// Where a copy starts.
#[derive(Clone, Copy)]
struct Corner<'a> {
    handle: Num<'a>,
    x: Num<'a>,
    y: Num<'a>,
    level: Level<'a>,
}

fn typed_access<'a>(m: Machine<'a>, call: &Use<'_, 'a>) -> Results<'a> {
    let (family, type_name) = call.name.split_once('_')?;
    let (scalar, count) =
        Scalar::with_components(type_name).filter(|&(scalar, count)| scalar != Scalar::Bool && count <= 4)?;
    let ty = type_of_scalar(scalar);
    let is_write = matches!(family, "rsSetElementAt" | "rsAllocationVStoreX");
    let (bytes, span) = match family {
        "rsGetElementAt" | "rsSetElementAt" => (ty.bytes() * count.next_power_of_two(), 1),
        "rsAllocationVLoadX" | "rsAllocationVStoreX" => (ty.bytes(), count),
        _ => return None,
    };
    let value = if is_write { format!("{}{}", letter(ty), &type_name[scalar.name().len()..]) } else { String::new() };
    matches!(call.shape.strip_prefix('o')?.strip_prefix(&value)?, "i" | "ii" | "iii").then_some(())?;
    let place = m.place(call.firsts[0], &call.firsts[1 + usize::from(is_write)..], bytes, span);
    if !is_write {
        return Some(m.read_cell(place, ty, count as usize));
    }
    Some(m.guarded(place, &[], |address| {
        store(address, &call.args[1]);
        Vec::new()
    }))
}

pub(super) fn lower<'a>(m: Machine<'a>, call: &Use<'_, 'a>) -> Results<'a> {
    match (call.name, call.shape, call.firsts) {
        ("rsGetElementAt", "oi" | "oii" | "oiii", [handle, position @ ..]) => {
            return Some(vec![m.any_cell(*handle, position)]);
        }
        ("rsSetElementAt", "opi" | "opii" | "opiii", [handle, source, position @ ..]) => {
            m.copy_bytes(m.any_cell(*handle, position), *source, m.field(*handle, Field::ElementBytes));
        }
        ("rsGetElementAtYuv_uchar_Y", "oii", &[handle, x, y]) => {
            return Some(m.read_cell(m.place(handle, &[x, y], 1, 1), Type::I8, 1));
        }
        ("rsGetElementAtYuv_uchar_U" | "rsGetElementAtYuv_uchar_V", "oii", &[handle, x, y]) => {
            return Some(vec![m.chroma(handle, [x, y], usize::from(call.name.ends_with('U')))]);
        }
        ("rsAllocationCopy1DRange", "oiiioii", &[to, to_x, to_level, count, from, from_x, from_level]) => {
            let corner = |handle, x, level| Corner { handle, x, y: m.int(0), level: m.level(handle, level, m.int(0)) };
            m.copy_rectangle(corner(to, to_x, to_level), corner(from, from_x, from_level), count, m.int(1));
        }
        ("rsAllocationCopy2DRange", "oiiiiiioiiii", args) => {
            let corner =
                |at: &[Num<'a>]| Corner { handle: at[0], x: at[1], y: at[2], level: m.level(at[0], at[3], at[4]) };
            m.copy_rectangle(corner(args), corner(&args[7..]), args[5], args[6]);
        }
        _ => return typed_access(m, call),
    }
    Some(Vec::new())
}
