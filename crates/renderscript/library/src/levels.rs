//! Mipmaps and cube maps. The levels of a face follow each other with no padding, and then those of the next face.

use lanewise_kir::Type;
use lanewise_library::Num;
use lanewise_renderscript::abi::Field;

use crate::Machine;

pub const FACES: u32 = 6;

/// One level of one face.
#[derive(Clone, Copy)]
pub struct Level<'a> {
    /// Of its first cell.
    pub offset: Num<'a>,
    pub width: Num<'a>,
    /// In all slices together. It is 0 if there is no such level or face.
    pub rows: Num<'a>,
    pub row_bytes: Num<'a>,
}

pub fn level_count<'a>(size: [Num<'a>; 3], has_mipmaps: Num<'a>) -> Num<'a> {
    let largest = size[0] | size[1] | size[2] | 1;
    (largest.like(32) - largest.clz()).unless(has_mipmaps.eq(0), 1)
}

fn halved<'a>(size: [Num<'a>; 3], level: Num<'a>) -> [Num<'a>; 3] {
    size.map(|length| (length >> level).umax(1))
}

/// The cells of one face in all levels before this one, as an `i64`.
pub fn cells_before<'a>(size: [Num<'a>; 3], level: Num<'a>) -> Num<'a> {
    let none = level.site.constant(Type::I64, 0);
    let [cells, _] = level.site.repeat([none, level.like(0)], |[cells, earlier]| {
        let [x, y, z] = halved(size, earlier).map(|length| length.resize(Type::I64, false));
        let next = earlier + 1;
        (next.ult(level), [cells + earlier.ult(level).select(x * y * z, none), next])
    });
    cells
}

impl<'a> Machine<'a> {
    fn size(self, handle: Num<'a>) -> [Num<'a>; 3] {
        [Field::DimX, Field::DimY, Field::DimZ].map(|axis| self.field(handle, axis))
    }

    pub(crate) fn level_count(self, handle: Num<'a>) -> Num<'a> {
        level_count(self.size(handle), self.field(handle, Field::HasMipmaps))
    }

    pub(crate) fn first_level(self, handle: Num<'a>) -> Level<'a> {
        let [width, rows, row_bytes] = [Field::DimX, Field::Rows, Field::RowBytes].map(|x| self.field(handle, x));
        Level { offset: self.int(0), width, rows, row_bytes }
    }

    pub(crate) fn level(self, handle: Num<'a>, level: Num<'a>, face: Num<'a>) -> Level<'a> {
        let first = self.first_level(handle);
        let usual = [first.offset, first.width, first.rows, first.row_bytes];
        let [offset, width, rows, row_bytes] = (level | face).ne(0).then(usual, || {
            let size = self.size(handle);
            let count = self.level_count(handle);
            let faces = self.int(FACES).unless(self.field(handle, Field::HasFaces).eq(0), 1);
            let exists = level.ult(count) & face.ult(faces);
            let level = level.umin(count - 1);
            let [whole_face, earlier] = [count, level].map(|end| cells_before(size, end).resize(Type::I32, false));
            let [width, height, depth] = halved(size, level);
            let cell_bytes = self.field(handle, Field::ElementBytes);
            [(face * whole_face + earlier) * cell_bytes, width, exists.select(height * depth, 0), width * cell_bytes]
        });
        Level { offset, width, rows, row_bytes }
    }
}
