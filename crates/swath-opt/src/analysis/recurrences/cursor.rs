//! Cursors: the counts of filters, which say where the next kept element is written.
//!
//! ```text
//! if keep { out[base + n] = x; n += 1; }          out[n] = x; n += keep as usize;
//! ```
//!
//! A cursor may be used only in the indexes of such writes and in their checks. A vector of iterations then packs the
//! kept lanes and writes them at once, as long as there is room for a whole vector.

use super::{Advance, Classifier, Kind};
use crate::analysis::{Affine, Role, Uniformity, index_parts, length_param};
use smallvec::SmallVec;
use swath_ir::{Op, Value, Values};

/// A cursor plus `offset` must stay below `bound`.
#[derive(PartialEq)]
pub struct Room {
    /// The cursor's place among the carried parameters.
    pub place: usize,
    pub offset: Affine,
    pub bound: Value,
}

impl Classifier<'_, '_> {
    pub(super) fn cursor(
        &self,
        k: usize,
        roles: &mut SmallVec<[(Value, Role); 4]>,
        rooms: &mut Vec<Room>,
    ) -> Option<Kind> {
        let (source, divergence, param, update) =
            (self.plan.source, &self.plan.divergence, self.param(k), self.sole_update(k)?);
        let [x, y] = source.matches(update.value, Op::Add)?;
        let added = if x == param { y } else { (y == param).then_some(x)? };
        let (advance, keep) = match source.matches(added, Op::ExtendU) {
            Some([keep]) if source.ty(keep).is_bool() && self.next(k) == Some(update.value) => {
                (Advance::When(keep), keep)
            }
            _ => (source.constant(added) == Some(1)).then_some((Advance::Jump(update.jump), Value::NONE))?,
        };
        let region = self.region_of(divergence.region(), update.jump)?;
        let is_fixed = |value: Value| divergence.of(value) == Uniformity::Invariant;
        // What `values` add up to beside the cursor, which may have been extended from a narrower counter.
        let offset = |values: &[Value]| {
            let is_extension =
                |atom: Value| matches!(source.op(atom), Op::ExtendS | Op::ExtendU) && source.arg(atom, 0) == param;
            let form = Affine::expanded(source, values, &mut |atom| is_extension(atom).then(|| Affine::atom(param)));
            Some(form - &Affine::atom(param)).filter(|rest| rest.atoms().all(is_fixed))
        };
        // The values that are made from the cursor, and how many of their uses are understood.
        let (mut derived, mut understood) = (Values::from_slice(&[param]), update.passes + 1);
        let (mut found, mut needed) = (SmallVec::<[_; 4]>::new(), Vec::new());
        for &value in region {
            let uses = source.args(value).iter().filter(|arg| derived.contains(arg)).count() as u32;
            match (source.op(value), source.args(value)) {
                _ if !found.is_empty() && divergence.flow(value).is_escaped => return None,
                _ if uses == 0 || (uses > 1 && source.op(value) != Op::Check) => continue,
                (Op::Write, &[.., data]) if !derived.contains(&data) => {
                    let (base, parts) = index_parts(source, value);
                    let (offset, length) = (offset(&parts).filter(|_| is_fixed(base))?, length_param(source, base));
                    needed.extend(length.map(|bound| Room { place: k, offset, bound }));
                    found.push((value, Role::Packed { keep, has_room: length.is_some() }));
                }
                (Op::Check, &[test, ..]) if derived.contains(&test) => {
                    let [index, bound] = source
                        .matches(test, Op::LtU)
                        .filter(|&[index, bound]| is_fixed(bound) && source.ty(index) == source.usize)?;
                    needed.push(Room { place: k, offset: offset(&[index])?, bound });
                    found.push((value, Role::Dropped));
                }
                (Op::Add | Op::Sub | Op::Offset | Op::ExtendS | Op::ExtendU | Op::LtU, _) => derived.push(value),
                _ => continue,
            }
            understood += uses;
        }
        if needed.is_empty() || derived.iter().map(|&value| self.uses.get(value)).sum::<u32>() != understood {
            return None;
        }
        roles.extend(found.into_iter().chain((keep == Value::NONE).then_some((update.jump, Role::Watched))));
        for room in needed {
            rooms.extend((!rooms.contains(&room)).then_some(room));
        }
        Some(Kind::Cursor { advance })
    }
}
