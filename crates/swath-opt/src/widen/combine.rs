//! Combines partial results: of lanes, of accumulators, or of the chunks of a parallel loop.

use super::{interleaved, iota};
use crate::analysis::recurrences::{Combiner, Extremum, Key};
use swath_ir::{Builder, Elem, Flags, Function, Op, Type, Value, Values};

impl Combiner {
    pub fn identity(self, b: &mut Builder, functions: &[Function], ty: Type) -> Value {
        let lane = match self {
            Combiner::Op(op, _) => op.identity(ty.elem()),
            Combiner::Call(id) => functions[id.0 as usize].attributes.identity,
        };
        b.constant(ty, lane.unwrap_or_default())
    }

    pub fn apply(self, b: &mut Builder, functions: &[Function], x: Value, y: Value) -> Value {
        match self {
            Combiner::Op(op, flags) => {
                b.flags = flags;
                b.binary(op, x, y)
            }
            Combiner::Call(id) => {
                let results =
                    crate::widen::call(b, functions, &functions[id.0 as usize], &[x, y], b.ty(x).lanes(), None);
                results[0]
            }
        }
    }

    /// Combines the halves of `vector` until `lanes` are left.
    pub fn fold(self, b: &mut Builder, functions: &[Function], mut vector: Value, lanes: u32) -> Value {
        while b.ty(vector).lanes() > lanes {
            let (ty, half) = (b.ty(vector), b.ty(vector).lanes() / 2);
            vector = match self {
                Combiner::Op(Op::Or, _) if lanes == 1 && ty.is_bool() => b.emit(Op::Any, Type::BOOL, &[vector], 0),
                Combiner::Op(Op::And, _) if lanes == 1 && ty.is_bool() => b.emit(Op::All, Type::BOOL, &[vector], 0),
                Combiner::Op(_, _) if lanes == 1 && ty.is_bool() => {
                    let count = b.emit(Op::CountTrue, b.func().usize, &[vector], 0);
                    let parity = b.binary_imm(Op::And, count, 1);
                    b.binary_imm(Op::Ne, parity, 0)
                }
                Combiner::Op(op, flags) if lanes == 1 => {
                    b.flags = flags;
                    b.emit(Op::ReduceBy, ty.lane(), &[vector], op as u64)
                }
                _ => {
                    let [low, high] = [0, half].map(|first| b.shuffle(vector, vector, first..first + half));
                    self.apply(b, functions, low, high)
                }
            };
        }
        vector
    }

    /// One lane for the total of each of `vectors`, of which there are as many as a square has on its side. That takes
    /// half the instructions that folding each one does.
    pub fn fold_together(self, b: &mut Builder, functions: &[Function], mut vectors: Values) -> Value {
        let side = vectors.len() as u32;
        while let half @ 1.. = vectors.len() / 2 {
            let merge = |k: usize| {
                let [low, high] = interleaved(b, [vectors[k], vectors[k + half]], side);
                self.apply(b, functions, low, high)
            };
            vectors = (0..half).map(merge).collect();
        }
        self.fold(b, functions, vectors[0], side)
    }
}

impl Key {
    /// Whether `new` is strictly better than `old`.
    pub fn beats(self, b: &mut Builder, new: Value, old: Value) -> Value {
        let below = match self.best {
            Op::MinS | Op::MaxS => Op::LtS,
            Op::MinU | Op::MaxU => Op::LtU,
            _ => Op::FLt,
        };
        if matches!(self.best, Op::MinS | Op::MinU | Op::FMin) {
            b.binary(below, new, old)
        } else {
            b.binary(below, old, new)
        }
    }

    /// The best of `keys`, with either sign if it is a zero.
    pub fn best_of(self, b: &mut Builder, mut keys: Value) -> Value {
        // A NaN is never beaten and never beats, so either no lane holds one or all do, and any lane will serve.
        b.flags = self.flags;
        while b.ty(keys).is_vector() && b.ty(keys).is_float() {
            let half = b.ty(keys).lanes() / 2;
            let [low, high] = [0, half].map(|first| b.shuffle(keys, keys, first..first + half));
            let wins = self.beats(b, low, high);
            keys = b.select(wins, low, high);
        }
        b.emit(Op::ReduceBy, b.ty(keys).lane(), &[keys], self.best as u64)
    }
}

impl Extremum {
    /// The lanes in which times are kept: as wide as the key, so that its mask fits them.
    pub fn time_elem(&self, types: impl Fn(usize) -> Type) -> Elem {
        Elem::int(self.key.map_or(32, |key| types(key.place).lane_bits().max(32)))
    }

    /// From the keys with their best, and each lane's time (one more than its vector's distance, or 0 for never): whether any lane was
    /// updated, the lane that wins, and the distance of its iteration.
    pub fn winner(&self, b: &mut Builder, keys: Option<(Value, Value)>, times: Value, step: u64) -> [Value; 3] {
        let (ty, usize) = (b.ty(times), b.func().usize);
        let mut eligible = b.binary_imm(Op::Ne, times, 0);
        let any = b.emit(Op::Any, Type::BOOL, &[eligible], 0);
        if let Some((keys, best)) = keys {
            let best = b.splat(best, ty.lanes());
            b.flags = self.key.map_or(Flags::NONE, |key| key.flags);
            let is_best = b.binary(if b.ty(keys).is_float() { Op::FEq } else { Op::Eq }, keys, best);
            eligible = b.binary(Op::And, eligible, is_best);
        }
        let pick = if self.key.is_some_and(|key| key.is_strict) { Op::MinU } else { Op::MaxU };
        let (offsets, never) =
            (iota(b, ty.elem(), ty.lanes(), step as i64), b.constant(ty, pick.identity(ty.elem()).unwrap_or_default()));
        let exact = b.binary(Op::Add, times, offsets);
        let exact = b.select(eligible, exact, never);
        let time = b.emit(Op::ReduceBy, ty.lane(), &[exact], pick as u64);
        let everywhere = b.splat(time, ty.lanes());
        let wins = b.binary(Op::Eq, exact, everywhere);
        let lane = b.emit(Op::FirstTrue, usize, &[wins], 0);
        let time = b.resize(time, usize.elem(), false);
        [any, b.binary_imm(Op::And, lane, u64::from(ty.lanes()) - 1), b.binary_imm(Op::Sub, time, 1)]
    }
}
