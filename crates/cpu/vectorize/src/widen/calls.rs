//! Calls a function once for each register of the gang. [`crate::calls`] then makes such calls real.

use lanewise_kir::{Builder, InstData, Op, Type, Value, Values};
use lanewise_opt::Shape;

use super::{Wide, Widener};

impl Widener<'_, '_> {
    pub(super) fn call(&mut self, data: &InstData) {
        let types: Vec<Type> = data.results().map(|result| self.wide_type(result)).collect();
        let mut results = vec![Values::new(); types.len()];
        for (chunk, mask) in self.gang.mask.clone().into_iter().enumerate() {
            let mut args = Values::from_slice(&[mask]);
            data.args.iter().for_each(|&arg| args.extend(self.argument(arg, chunk)));
            let call = |b: &mut Builder| b.emit(data.op, data.flags, &args, &types);
            // A callee may take some lane to be on, which is sure only of the gang as a whole.
            let returned = if self.chunk_count() == 1 || self.b.func.as_const(mask) == Some(1) {
                call(self.b)
            } else {
                let is_needed = self.b.op(Op::AnyLane, &[mask]);
                let unset: Values = types.iter().map(|&ty| self.b.func.undef(ty)).collect();
                self.b.if_then(is_needed, &unset, call)
            };
            results.iter_mut().zip(returned).for_each(|(chunks, value)| chunks.push(value));
        }
        data.results().zip(results).for_each(|(result, chunks)| self.values[result] = Wide::varying(chunks));
    }

    /// The lanes, or the first lane of a linear value; and then that value's step.
    fn argument(&mut self, value: Value, chunk: usize) -> [Value; 2] {
        let shape = self.shapes.of(value);
        if shape == Shape::Varying || shape.is_guess() {
            return [self.chunks(value)[chunk], self.b.i64(0)];
        }
        let step = shape.step().unwrap_or(0);
        let first = self.first(value);
        let skipped = self.b.i32(chunk as i32 * i32::from(self.lanes()));
        [crate::calls::lane_of_linear(self.b, first, step, skipped), self.b.i64(step)]
    }
}
