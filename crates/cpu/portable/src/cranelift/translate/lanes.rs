//! Moves values between lanes, and between lanes and scalars.

use cranelift_codegen::ir::{self, Endianness, InstBuilder, MemFlagsData, types};
use lanewise_kir::{InstData, Op, Type};
use smallvec::smallvec;

use super::{Parts, Translator, part_count, part_type};
use crate::LANES;

impl Translator<'_> {
    pub(super) fn across_lanes(&mut self, data: &InstData, ty: Type) -> Parts {
        let x = self.one(data.args[0]);
        match data.op {
            Op::MaskBits => smallvec![self.ins().vhigh_bits(types::I32, x)],
            Op::AnyLane => smallvec![self.ins().vany_true(x)],
            Op::Shuffle(table) => {
                let sources = self.all(&data.args);
                self.shuffle(&sources, &self.func.tables[table], ty)
            }
            Op::Permute => {
                let lanes = self.one(data.args[1]);
                smallvec![self.permute(x, lanes)]
            }
            _ => {
                let word = if ty.bits() < 32 { self.ins().uextend(types::I32, x) } else { x };
                let lane = if ty.is_bool() { self.ins().ineg(word) } else { word };
                smallvec![self.ins().splat(part_type(ty), lane); part_count(ty)]
            }
        }
    }

    fn shuffle(&mut self, sources: &[ir::Value], table: &[u64], ty: Type) -> Parts {
        if part_count(ty) == 1 {
            let words = std::array::from_fn(|lane| table[lane] as u8);
            return smallvec![self.shuffle_words(sources[0], sources[1], words, part_type(ty))];
        }
        let part = |pair: &[u64]| {
            let [(x, low), (y, high)] = [pair[0], pair[1]].map(|lane| (sources[lane as usize / 2], lane as u8 % 2 * 2));
            self.shuffle_words(x, y, [low, low + 1, high + 4, high + 5], part_type(ty))
        };
        table.chunks(2).map(part).collect()
    }

    /// There is only a look-up of bytes, so each lane's number becomes those of its four bytes.
    fn permute(&mut self, values: ir::Value, lanes: ir::Value) -> ir::Value {
        let [last, spread, places] = [3, 0x0404_0404, 0x0302_0100].map(|word: i64| {
            let word = self.ins().iconst(types::I32, word);
            self.ins().splat(types::I32X4, word)
        });
        let lanes = self.ins().band(lanes, last);
        let firsts = self.ins().imul(lanes, spread);
        let bytes = self.ins().iadd(firsts, places);
        let [values, bytes] = [values, bytes].map(|words| self.reinterpret(words, types::I8X16));
        let picked = self.ins().swizzle(values, bytes);
        self.reinterpret(picked, types::I32X4)
    }

    /// Picks four of the 32-bit words of `x` followed by `y`.
    pub(super) fn shuffle_words(&mut self, x: ir::Value, y: ir::Value, words: [u8; 4], ty: ir::Type) -> ir::Value {
        let words = words.map(|word| if x == y { word % 4 } else { word });
        let bytes: Vec<u8> = words.into_iter().flat_map(|word| 4 * word..4 * word + 4).collect();
        let table = self.cursor.func.dfg.immediates.push(bytes.into());
        let first = self.reinterpret(x, types::I8X16);
        let second = if x == y { first } else { self.reinterpret(y, types::I8X16) };
        let picked = self.ins().shuffle(first, second, table);
        self.reinterpret(picked, ty)
    }

    pub(super) fn reinterpret(&mut self, value: ir::Value, ty: ir::Type) -> ir::Value {
        let flags = MemFlagsData::new().with_endianness(Endianness::Little);
        if self.type_of(value) == ty { value } else { self.ins().bitcast(ty, flags, value) }
    }

    /// The low half of each 64-bit lane.
    pub(super) fn low_words(&mut self, parts: &[ir::Value]) -> ir::Value {
        self.shuffle_words(parts[0], parts[1], [0, 2, 4, 6], types::I32X4)
    }

    pub(super) fn keep_low_bits(&mut self, words: ir::Value, ty: Type) -> ir::Value {
        let mask = self.constant(types::I32X4, ty.mask());
        self.ins().band(words, mask)
    }

    /// One for each part of a value of type `ty`.
    pub(super) fn mask_for(&mut self, mask: ir::Value, ty: Type) -> Parts {
        if part_count(ty) == 1 {
            return smallvec![mask];
        }
        [[0, 0, 1, 1], [2, 2, 3, 3]]
            .into_iter()
            .map(|words| self.shuffle_words(mask, mask, words, types::I64X2))
            .collect()
    }

    pub(super) fn lane(&mut self, parts: &[ir::Value], lane: u8) -> ir::Value {
        let per_part = LANES / parts.len() as u8;
        self.ins().extractlane(parts[usize::from(lane / per_part)], lane % per_part)
    }

    /// A lane that `make` does not give is zero.
    pub(super) fn assemble(&mut self, ty: Type, mut make: impl FnMut(&mut Self, u8) -> Option<ir::Value>) -> Parts {
        let per_part = LANES / part_count(ty) as u8;
        let part = |first: u8| {
            (0..per_part).fold(self.constant(part_type(ty), 0), |vector, lane| match make(self, first + lane) {
                Some(value) => self.ins().insertlane(vector, value, lane),
                None => vector,
            })
        };
        (0..LANES).step_by(per_part.into()).map(part).collect()
    }

    pub(super) fn lane_by_lane(
        &mut self,
        args: &[Parts],
        ty: Type,
        scalar: impl Fn(&mut Self, &[ir::Value]) -> Option<ir::Value>,
    ) -> Option<Parts> {
        let one = |lane| {
            let args: Parts = args.iter().map(|arg| self.lane(arg, lane)).collect();
            scalar(self, &args)
        };
        let results: Vec<ir::Value> = (0..LANES).map(one).collect::<Option<_>>()?;
        Some(self.assemble(ty, |_, lane| Some(results[usize::from(lane)])))
    }
}
