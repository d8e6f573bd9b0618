//! The 128-bit kernels of `numbers.swath` in Rust, with Swath's C calling convention. An overflow returns 1.

/// An address and a number of 64-bit words. In registers, it is passed as its two fields would be.
#[repr(C)]
pub struct Words(*mut u64, usize);

macro_rules! entries {
    ($(fn $name:ident($($slice:ident: [$elem:ty]),*) $(-> ($low:ident, $high:ident))? { $body:expr })*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name($($slice: Words,)* $($low: &mut u64, $high: &mut u64)?) -> i32 {
            // SAFETY: the benchmark passes valid slices that do not overlap.
            $(let $slice: &mut [$elem] =
                unsafe { std::slice::from_raw_parts_mut($slice.0.cast(), $slice.1 * 8 / size_of::<$elem>()) };)*
            let Some(_result) = $body else { return 1 };
            $((*$low, *$high) = (_result as u64, (_result >> 64) as u64);)?
            0
        }
    )*};
}

entries! {
    fn checked_sum(xs: [i128]) -> (low, high) {
        xs.iter().try_fold(0i128, |sum, &x| sum.checked_add(x))
    }

    fn checked_dot(xs: [i128], ys: [i128]) -> (low, high) {
        xs.iter().zip(ys).try_fold(0i128, |sum, (x, y)| sum.checked_add(x.checked_mul(*y)?))
    }

    fn widening_sum(xs: [i64]) -> (low, high) {
        Some(xs.iter().map(|&x| i128::from(x)).sum::<i128>())
    }

    fn greatest(xs: [i128]) -> (low, high) {
        Some(xs.iter().copied().fold(i128::MIN, i128::max))
    }

    fn checked_division(out: [i128], xs: [i128], ys: [i128]) {
        out.iter_mut().zip(xs.iter().zip(ys)).try_for_each(|(out, (x, y))| Some(*out = x.checked_div(*y)?))
    }

    fn rescale(out: [i128], xs: [i128]) {
        Some(out.iter_mut().zip(xs).for_each(|(out, x)| *out = *x / 10_000))
    }
}
