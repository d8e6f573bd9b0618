//! Help for a name that the library lacks.
//!
//! Among the user's names, the one that is spelled most alike is nearly always the one meant. Among the names of
//! mathematics it is nearly always another function: `log` and `log2`, `asinh` and `asin`, `SQRT_3` and `SQRT_2`.
//! Whoever takes such a hint gets a program that compiles and is wrong. So what other languages call a function comes
//! from a table, and spelling counts only where it shows a slip of the fingers.

use crate::builtin::{Builtin, Typing};
use crate::diagnostic::Mistake;

/// Names from C, NumPy and Rust, and what to write for each.
const ELSEWHERE: &[(&[&str], &str)] = &[
    (&["log", "logf"], "the natural logarithm is `ln`; for another base, write `ln(x) / ln(base)`"),
    (&["log1p"], "did you mean `ln_1p`?"),
    (&["exp10"], "write `pow(10.0, x)`"),
    (&["power"], "did you mean `pow`?"),
    (&["rsqrt"], "write `1.0 / sqrt(x)`"),
    (&["arcsin"], "did you mean `asin`?"),
    (&["arccos"], "did you mean `acos`?"),
    (&["arctan"], "did you mean `atan`?"),
    (&["arctan2"], "did you mean `atan2`?"),
    (&["asinh", "acosh", "atanh", "arcsinh", "arccosh", "arctanh"], "Swath has no inverse hyperbolic functions"),
    (&["fabs", "absolute"], "did you mean `abs`?"),
    (&["fma"], "did you mean `mul_add`?"),
    (&["fmod"], "write `a % b`"),
    (&["fmin", "nanmin"], "`min_num` skips a NaN"),
    (&["fmax", "nanmax"], "`max_num` skips a NaN"),
    (&["minimum"], "did you mean `min`?"),
    (&["maximum"], "did you mean `max`?"),
    (&["clip"], "did you mean `clamp`?"),
    (&["rint", "nearbyint"], "did you mean `round_ties_even`?"),
    (&["isinf"], "did you mean `is_infinite`?"),
    (&["signbit"], "did you mean `is_sign_negative`?"),
    (&["to_ne_bytes"], "every target is little-endian: write `to_le_bytes`"),
    (&["from_ne_bytes"], "every target is little-endian: write `from_le_bytes`"),
    (
        &["checked_add", "checked_sub", "checked_mul", "checked_div"],
        "there is no `Option`: `strict_add` and its kin trap on overflow, and `overflowing_add` and its kin report it",
    ),
    (&["cmp", "memcmp", "partial_cmp"], "`compare(a, b)` orders slices, and `<` orders anything"),
    (&["memmem", "memchr", "strstr"], "did you mean `find`?"),
    (&["try_into"], "`xs.try_into().unwrap()` turns a slice into an array; for numbers, write `as`"),
    (&["popcount", "popcnt"], "did you mean `count_ones`?"),
    (&["clz"], "did you mean `leading_zeros`?"),
    (&["ctz"], "did you mean `trailing_zeros`?"),
];

/// Adds help for `name`, which is none of the library's `candidates`.
pub(crate) fn for_standard<'a>(
    error: Box<Mistake>,
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Box<Mistake> {
    match advice(name) {
        Some(advice) => error.help(advice),
        None => error.suggest(name, candidates.into_iter().filter(|candidate| is_slip(name, candidate))),
    }
}

/// Offers one of the user's own names in place of the library's, unless `name` is known from other languages.
pub(crate) fn for_own<'a>(
    error: Box<Mistake>,
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Box<Mistake> {
    if advice(name).is_some() && error.help.is_some() { error } else { error.suggest(name, candidates) }
}

fn advice(name: &str) -> Option<&'static str> {
    ELSEWHERE.iter().find(|(names, _)| names.contains(&name)).map(|(_, advice)| *advice)
}

/// Whether `name` is `meant` with a slip that makes no other function's name.
fn is_slip(name: &str, meant: &str) -> bool {
    // Case, underscores and a doubled letter never matter, and neither does the order of two neighbours.
    let letters = |word: &str| {
        let mut letters: Vec<u8> = word.to_ascii_lowercase().bytes().filter(|&byte| byte != b'_').collect();
        letters.dedup_by(|a, b| a == b && a.is_ascii_alphabetic());
        letters
    };
    let (written, wanted) = (letters(name), letters(meant));
    let same_start = written.iter().zip(&wanted).take_while(|(a, b)| a == b).count();
    let (written, wanted) = (&written[same_start..], &wanted[same_start..]);
    match (written, wanted) {
        ([], []) => true,
        ([a, b, rest @ ..], [c, d, other @ ..]) if (a, b, rest) == (d, c, other) => {
            a.is_ascii_alphabetic() && b.is_ascii_alphabetic()
        }
        _ if is_mathematics(meant) => false,
        // One letter too many, too few, or wrong.
        _ => {
            let (after, after_wanted) = (written.get(1..), wanted.get(1..));
            after == Some(wanted) || Some(written) == after_wanted || after == after_wanted
        }
    }
}

/// Whether one letter more or less is likely to name something else, as with `sin` and `exp_m1`.
fn is_mathematics(name: &str) -> bool {
    let moves_lanes = Builtin::from_name(name).is_some_and(|builtin| matches!(builtin.typing(), Typing::Shaped(..)));
    let function = name.rsplit('_').next().filter(|last| matches!(Builtin::from_name(last), Some(Builtin::Math(_))));
    name.contains(|letter: char| letter.is_ascii_digit()) || function.is_some() || (name.len() <= 5 && !moves_lanes)
}

#[cfg(test)]
mod tests {
    use crate::{Program, Source};
    use swath_target::Target;

    fn message(expression: &str) -> String {
        let source = Source { name: "main".into(), text: format!("fn f() {{ {expression}; }}") };
        Program::parse(source, &mut |_, _| Err(String::new())).unwrap().check(&Target::native())[0].to_string()
    }

    #[test]
    fn a_function_that_the_library_lacks_is_not_taken_for_another() {
        let names = "erfc erfi sinc sinpi cot sec csc coth sech exp3 exp2_m1 log3 logb log2_1p ilog ilog10 isqrt sqr \
                     cube sign mean argmax cummax nansum gamma lgamma ldexp mul_sub div_floor saturating_div \
                     saturating_abs overflowing_shl is_normal is_ascii_hexdigit round_up f32::SQRT_3 f64::LN_3 \
                     f64::FRAC_PI_5 f64::MAX_10_EXP f64::LOG2_3 opencl::native_sinh";
        for name in names.split_whitespace() {
            let message = message(name);
            assert!(!message.contains("help"), "{message}");
        }
    }
}
