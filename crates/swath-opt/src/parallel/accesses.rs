//! Finds the accesses of a `#[parallel]` loop that other iterations could see, and has them proved apart.
//!
//! ```text
//! #[parallel] for i in 0..n { out[i] = xs[i] + xs[i + 1]; }      only `out` is written, and `out[i]` is proved apart
//! #[parallel] for i in 1..n { out[i] = out[i - 1]; }             a `Conflict`, which is a compile error
//! ```

use crate::analysis::proof::{Evidence, Proof};
use crate::analysis::{Access, Affine, Nest, Reach, Survey};
use rustc_hash::FxHashMap;
use swath_ir::{Error, Function, Op, Value, Values};

/// Pairs are proved one by one, so this many accesses to one slice are the most that stay quick.
const MAX_ACCESSES: usize = 160;

pub enum Conflict {
    /// A write, and an access that another iteration may make to the same element.
    Pair([Access; 2]),
    TooMany(Access),
}

/// Adds all of the loop's accesses to `proof`. Returns the bases that are apart only because of a branch, check or mask.
pub fn separate(proof: &mut Proof, survey: &Survey, functions: &[Function], label: Value) -> Result<Values, Conflict> {
    let source = survey.source;
    let mut groups: Vec<(Value, Vec<Access>)> = Vec::new();
    let (mut group_of, mut alike) = (FxHashMap::default(), FxHashMap::<_, Value>::default());
    for access in Nest::new(source, functions, label).accesses {
        let access = with_packed_count(survey, access);
        let key = (access.pointer, access.index, access.reach, access.mask, access.writes);
        if alike.get(&key).is_some_and(|&earlier| survey.is_no_better_known(earlier, access.value)) {
            continue;
        }
        alike.insert(key, access.value);
        let base = source.base(access.pointer);
        let index = *group_of.entry(base).or_insert_with(|| {
            groups.push((base, Vec::new()));
            groups.len() - 1
        });
        groups[index].1.push(access);
    }
    let shared = |base: Value| survey.objects(base).into_iter().filter(|&object| !survey.is_inside(object, label));
    let objects: Vec<Values> = groups.iter().map(|(base, _)| shared(*base).collect()).collect();

    let mut guarded = Values::new();
    for (index, (base, accesses)) in groups.iter().enumerate().filter(|(index, _)| !objects[*index].is_empty()) {
        let Some(&write) = accesses.iter().find(|access| access.writes) else { continue };
        let rivals = || (0..groups.len()).filter(|&other| source.root(*base).interferes(source.root(groups[other].0)));
        if is_own_row(survey, *base, label) && rivals().eq([index]) {
            continue;
        }
        let meets = |other: &usize| {
            (*other != index || survey.is_inside(*base, label))
                && source.root(*base).interferes(source.root(groups[*other].0))
                && objects[*other].iter().any(|object| objects[index].contains(object))
        };
        if let Some(other) = (0..groups.len()).find(meets) {
            return Err(Conflict::Pair([write, groups[other].1[0]]));
        } else if accesses.len() > MAX_ACCESSES {
            return Err(Conflict::TooMany(write));
        } else if proof.separate(accesses, Evidence::Counters).is_err() {
            let guarded_proof = proof.separate(accesses, Evidence::Guards);
            guarded_proof
                .or_else(|pair| proof.separate(accesses, Evidence::SubSlices).or(Err(Conflict::Pair(pair))))?;
            guarded.push(*base);
        }
    }
    Ok(guarded)
}

/// Whether `base` is a row of a slice of slices, and another one in each iteration.
fn is_own_row(survey: &Survey, base: Value, label: Value) -> bool {
    let (source, counter) = (survey.source, survey.source.for_loop(label).counter);
    let Some([address, _]) = source.matches(base, Op::AtAddress) else { return false };
    let place = (source.op(address) == Op::Read).then(|| Affine::address(source, address));
    // A row's index has been checked, so twice it has not wrapped.
    place.is_some_and(|place| {
        source.ty(counter) == source.usize
            && place.constant_stride(counter).is_some_and(|stride| stride.abs() == 2)
            && place.atoms().all(|atom| atom == counter || !survey.is_inside(atom, label))
    })
}

/// A compressed write reaches as many elements as its mask has active lanes.
fn with_packed_count(survey: &Survey, access: Access) -> Access {
    let source = survey.source;
    let Some([.., mask]) = source.matches::<4>(access.value, Op::WriteCompressed) else { return access };
    // The check ahead of it has counted the mask, unless that check was needless and the count is gone.
    let mut earlier = (0..access.value.0).rev().take(64).map(Value).filter(|&value| survey.uses.is_live(value));
    let count = earlier.find(|&count| source.matches(count, Op::CountTrue) == Some([mask]));
    Access { reach: count.map_or(access.reach, Reach::Counted), mask: None, ..access }
}

impl Conflict {
    pub fn error(&self, source: &Function, functions: &[Function], label: Value) -> Box<Error> {
        let does = |access: &Access| {
            let verb = if access.writes { "write" } else { "read" };
            match source.op(access.value) {
                Op::Invoke => {
                    let callee = &functions[source[access.value].function().0 as usize];
                    format!("lets `{}` {verb}", callee.name)
                }
                _ => format!("{verb}s"),
            }
        };
        let (error, help) = match self {
            Conflict::TooMany(write) => {
                let message = format!(
                    "a `#[parallel]` loop has more than {MAX_ACCESSES} different accesses to this slice, which is the limit"
                );
                let cure = "pass the iteration's own part of the slice to an `#[inline(never)]` function";
                (Error::new(source[write.value].pos, message), cure)
            }
            Conflict::Pair([write, other]) => {
                let message = format!(
                    "iterations of a `#[parallel]` loop may overlap: one {} an element here that another {}",
                    does(write),
                    does(other)
                );
                let place = if write.value == other.value { "here too" } else { "here" };
                let cure = if other.writes {
                    "give each iteration elements of its own, as in `out[i]` or `&mut out[r * cols..(r + 1) * cols]`; an `assert!` ahead of the loop can say how sizes relate"
                } else {
                    "read from one slice and write to another"
                };
                let note = format!("another iteration {} it {place}", does(other));
                (Error::new(source[write.value].pos, message).note(source[other.value].pos, note), cure)
            }
        };
        error.note(source[label].pos, "in this loop").help(help)
    }
}
