//! Rules for operations that make, take apart or reinterpret vectors and masks.

use crate::{Builder, Op, Op::*, Type, Value};
use smallvec::SmallVec;

impl Builder<'_> {
    pub(super) fn fold_vector(&mut self, op: Op, ty: Type, args: &[Value], imm: u64) -> Option<Value> {
        let (func, &a) = (&self.func, args.first()?);
        let (from, rewrites) = (func.ty(a), !self.is_legal());
        let constant = |index: usize| func.constant(args[index]);
        let scalar = if from.is_scalar() { Some(a) } else { func.matches(a, Splat).map(|[x]| x) };
        Some(match op {
            Bitcast | Recast | Splat | Build | Extract | ReduceBy | Any | All if from == ty => a,
            ScanBy if ty.is_scalar() => a,
            Insert if ty.is_scalar() => args[2],
            Permute if from.is_scalar() && rewrites => self.splat(a, ty.lanes()),
            Slide if ty.is_scalar() && rewrites => {
                let stays = self.binary_imm(Eq, args[2], 0);
                self.select(stays, a, args[1])
            }
            Compress | Expand if ty.is_scalar() && rewrites => {
                let zero = self.constant(ty, 0);
                self.select(args[1], a, zero)
            }
            FromBits if ty == Type::BOOL && rewrites => {
                let bit = self.binary_imm(And, a, 1);
                self.binary_imm(Ne, bit, 0)
            }
            Bitcast => {
                let [x] = func.matches(a, Bitcast)?;
                (rewrites || func.ty(x) == ty || func.ty(x).is_vector() && from.is_vector())
                    .then(|| self.bitcast(x, ty))?
            }
            Build if rewrites && args.iter().all(|&arg| arg == a) => self.splat(a, ty.lanes()),
            Extract => match (func.op(a), constant(1)) {
                (Splat, _) => scalar.filter(|&x| func.ty(x) == ty)?,
                (Const, _) => self.constant(ty, func[a].imm),
                (Build, Some(k)) => *func.args(a).get(k as usize)?,
                (Insert, Some(k)) if func.constant(func.arg(a, 1)) == Some(k) => func.arg(a, 2),
                _ => return None,
            },
            Shuffle => return self.fold_shuffle(ty, a, args[1], imm),
            Permute if rewrites && func.is_constant(args[1]) => {
                let index = |k| func.constant_lane(args[1], k).map(|lane| (lane % u64::from(from.lanes())) as u32);
                let indexes: SmallVec<[u32; 64]> = (0..ty.lanes() as usize).filter_map(index).collect();
                self.shuffle(a, a, indexes)
            }
            Slide if rewrites => {
                let k = constant(2).filter(|&k| k <= ty.lanes().into())? as u32;
                self.shuffle(a, args[1], k..k + ty.lanes())
            }
            Compress | Expand if self.known(args[1])? => a,
            Any | All if rewrites => scalar?,
            CountTrue | ToBits if from == Type::BOOL => self.resize(a, ty.elem(), false),
            CountTrue if rewrites => {
                let [count] = func.matches(a, FirstN).filter(|&[count]| func.ty(count) == ty)?;
                self.binary_imm(MinU, count, from.lanes().into())
            }
            FirstTrue if from == Type::BOOL => {
                let missing = self.not(a);
                self.resize(missing, ty.elem(), false)
            }
            FirstN if self.bounds_here(a).0 >= ty.lanes().into() => self.constant(ty, u64::MAX),
            FirstN if ty == Type::BOOL => self.binary_imm(Ne, a, 0),
            _ => return None,
        })
    }

    fn fold_shuffle(&mut self, ty: Type, a: Value, b: Value, imm: u64) -> Option<Value> {
        let (func, count) = (&self.func, u64::from(self.ty(a).lanes()));
        let indexes = &func.lane_pool[imm as usize..][..ty.lanes() as usize];
        let only = match (indexes.iter().all(|&k| k < count), indexes.iter().all(|&k| k >= count)) {
            (_, true) => Some(b),
            (from_a, _) => (from_a || a == b).then_some(a),
        }?;
        let is_whole = ty == func.ty(a) && indexes.iter().zip(0..).all(|(&index, k)| index & (count - 1) == k);
        if is_whole || self.is_legal() {
            return is_whole.then_some(only);
        }
        let is_spelled_so = a == b && indexes.iter().all(|&k| k < count);
        if is_spelled_so && count > 1 && ty.is_vector() && !matches!(func.op(only), Splat | Shuffle) {
            return None;
        }
        let indexes: SmallVec<[u32; 64]> = indexes.iter().map(|&k| (k & (count - 1)) as u32).collect();
        Some(match func.op(only) {
            _ if count == 1 => self.splat(only, ty.lanes()),
            Splat => self.splat(func.arg(only, 0), ty.lanes()),
            Shuffle => {
                let composed: SmallVec<[u32; 64]> =
                    indexes.iter().map(|&k| func.lane_list(only)[k as usize] as u32).collect();
                self.shuffle(func.arg(only, 0), func.arg(only, 1), composed)
            }
            _ if ty.is_scalar() => self.extract(only, indexes[0]),
            // One source is spelled one way: twice, with indexes into the first.
            _ => self.shuffle(only, only, indexes),
        })
    }
}
