//! Finds the arguments of a call whose spans overlap. A slice of slices may have millions, so many are sorted first.

use crate::array::Span;
use pyo3::PyResult;

/// Up to this many, comparing all pairs is quicker.
const FEW: usize = 16;

/// Calls `clash` for each pair of `all` whose spans overlap, and of which one is written to. `lent` gives those two facts.
#[inline]
pub fn for_each_clash<T>(
    all: &[T],
    lent: impl Fn(&T) -> (&Span, bool),
    clash: impl Fn(&T, &T) -> PyResult<()>,
) -> PyResult<()> {
    let check = |a: &T, b: &T| match (lent(a), lent(b)) {
        ((first, is_written), (second, is_also)) if (is_written || is_also) && first.overlaps(second) => clash(a, b),
        _ => Ok(()),
    };
    if all.len() <= FEW {
        return (0..all.len()).try_for_each(|later| all[..later].iter().try_for_each(|it| check(it, &all[later])));
    }
    let mut sorted: Vec<&T> = all.iter().collect();
    sorted.sort_by_key(|each| lent(each).0.start());
    // The earlier ones that may not have ended yet.
    let (mut written, mut read) = (Vec::<&T>::new(), Vec::<&T>::new());
    for next in sorted {
        let (span, is_written) = lent(next);
        for open in [&mut written].into_iter().chain(is_written.then_some(&mut read)) {
            open.retain(|earlier| lent(earlier).0.end() > span.start());
            open.iter().try_for_each(|earlier| check(earlier, next))?;
        }
        if is_written { &mut written } else { &mut read }.push(next);
    }
    Ok(())
}
