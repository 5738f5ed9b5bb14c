//! The second round: an instruction on odd vectors becomes instructions on their lanes, which may be odd integers.

use super::*;

impl Splitter<'_, '_, '_> {
    pub(super) fn split_vector(&mut self, op: &Op, ty: Type, operands: &[Value]) -> Option<Vec<Value>> {
        let (lane, count) = self.round.shape(&mut self.r.b.module.types, ty);
        let whole_bytes = |bits: i64| (bits % 8 == 0).then_some(bits as u64 / 8);
        Some(match op {
            Op::Load(access) => {
                let Some(size) = whole_bytes(self.r.lane_bits(ty)) else {
                    let integer = self.packed(ty);
                    let bits = self.load_at(operands[0], 0, integer, access.align);
                    return self.regroup_bits(bits, ty);
                };
                let load = |index: u32| self.load_at(operands[0], u64::from(index) * size, lane, access.align);
                (0..count).map(load).collect()
            }
            Op::Store(access) => {
                let stored = self.r.b.type_of(operands[0]);
                let (size, parts) = match whole_bytes(self.r.lane_bits(stored)) {
                    Some(size) => (size, self.parts(operands[0])?),
                    None => {
                        let integer = self.packed(stored);
                        (0, self.regroup_bits(operands[0], integer)?)
                    }
                };
                for (index, value) in (0..).zip(parts) {
                    self.store_at(operands[1], index * size, value, access.align);
                }
                Vec::new()
            }
            Op::ShuffleVector => {
                let lanes = [self.parts(operands[0])?, self.parts(operands[1])?].concat();
                let unset = self.r.b.module.undef(lane).into();
                self.r
                    .b
                    .module
                    .shuffle_mask(operands[2].as_const()?)
                    .into_iter()
                    .map(|pick| pick.map_or(unset, |pick| lanes[pick as usize]))
                    .collect()
            }
            Op::ExtractElement | Op::InsertElement => {
                let mut lanes = self.parts(operands[0])?;
                let index = operands[operands.len() - 1];
                let mut choose = |at: usize, chosen: Value, otherwise: Value| match self.r.b.module.as_int(index) {
                    Some(known) => [otherwise, chosen][usize::from(known == at as u64)],
                    None => {
                        let is_here = self.r.b.compare_with(Eq, index, at as i64);
                        self.r.b.select(is_here, chosen, otherwise)
                    }
                };
                if *op == Op::ExtractElement {
                    return Some(vec![
                        lanes.iter().enumerate().skip(1).fold(lanes[0], |found, (at, &lane)| choose(at, lane, found)),
                    ]);
                }
                for (at, lane) in lanes.iter_mut().enumerate() {
                    *lane = choose(at, operands[1], *lane);
                }
                lanes
            }
            Op::Cast(CastOp::Bitcast) if !self.r.types().is_pointer(lane) => self.regroup_bits(operands[0], ty)?,
            Op::Call(_) => self.vector_intrinsic(ty, &operands[1..])?,
            Op::Binary(_)
            | Op::Cast(_)
            | Op::ICmp(_)
            | Op::FCmp(_)
            | Op::Select
            | Op::FNeg
            | Op::GetElementPtr { .. } => {
                let inputs: Vec<Vec<Value>> = operands.iter().map(|&value| self.parts(value)).collect::<Option<_>>()?;
                let apply = |index: usize| {
                    self.r.b.typed(
                        op.clone(),
                        lane,
                        &inputs.iter().map(|lanes| lanes[index % lanes.len()]).collect::<Vec<_>>(),
                    )
                };
                (0..count as usize).map(apply).collect()
            }
            _ => return None,
        })
    }

    /// Lanes that are no whole bytes lie in memory as the bits of this integer.
    fn packed(&mut self, vector: Type) -> Type {
        let bits = self.r.layout.bits(self.r.types(), vector);
        self.r.b.module.types.int(bits as u32)
    }

    /// The lanes of `vector` as a `ty`. Each gathers its bits from the lanes that overlap it.
    fn regroup_bits(&mut self, vector: Value, ty: Type) -> Option<Vec<Value>> {
        let (lane, count) = self.round.shape(&mut self.r.b.module.types, ty);
        let from = self.r.lane_bits(self.r.b.type_of(vector));
        let to = self.r.lane_bits(ty);
        let lanes = self.parts(vector)?;
        let b = &mut *self.r.b;
        let [from_int, to_int, wide] = [from, to, from.max(to)].map(|bits| b.module.types.int(bits as u32));
        let lanes: Vec<Value> = lanes.into_iter().map(|value| b.cast(CastOp::Bitcast, value, from_int)).collect();
        let gather = |index: i64| {
            let piece = |source: i64| {
                let value = b.resize(lanes[source as usize], wide, false);
                let distance = source * from - index * to;
                let value = if distance == 0 {
                    value
                } else {
                    b.binary_with(if distance > 0 { Shl } else { LShr }, value, distance.abs())
                };
                b.resize(value, to_int, false)
            };
            let pieces: Vec<Value> = (index * to / from..=(index * to + to - 1) / from).map(piece).collect();
            let bits = pieces[1..].iter().fold(pieces[0], |all, &piece| b.binary(Or, all, piece));
            b.cast(CastOp::Bitcast, bits, lane)
        };
        Some((0..count.into()).map(gather).collect())
    }

    /// A reduction, or the same intrinsic on each lane.
    fn vector_intrinsic(&mut self, ty: Type, operands: &[Value]) -> Option<Vec<Value>> {
        let (lane, count) = self.round.shape(&mut self.r.b.module.types, ty);
        let name = self.r.b.module.callee_name(&self.r.old)?.strip_prefix("llvm.")?.to_owned();
        let arguments: Vec<Vec<Value>> = operands.iter().map(|&value| self.parts(value)).collect::<Option<_>>()?;
        if let Some(operation) = name.strip_prefix("vector.reduce.") {
            let start = (arguments.len() == 2).then(|| arguments[0][0]);
            return Some(vec![self.r.reduce(operation.split('.').next()?, start, arguments.last()?.clone())?]);
        }
        let stem = intrinsic_family(&name);
        let call = |index: usize| {
            self.r.b.intrinsic(
                stem,
                &[lane],
                lane,
                &arguments.iter().map(|lanes| lanes[index % lanes.len()]).collect::<Vec<_>>(),
            )
        };
        Some((0..count as usize).map(call).collect())
    }
}
