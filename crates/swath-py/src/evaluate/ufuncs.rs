//! Which function of Swath's is which of NumPy's, for each type.

use crate::dtype::Dtype;
use rustc_hash::FxHashSet;
use std::{io, path::Path, sync::LazyLock};
use swath::Module;

pub const COMPARISONS: [(&str, &str); 6] = [
    ("equal", "eq"),
    ("not_equal", "ne"),
    ("less", "lt"),
    ("less_equal", "le"),
    ("greater", "gt"),
    ("greater_equal", "ge"),
];

/// The built-ins that have other names in NumPy.
const RENAMED: [(&str, &str); 23] = [
    ("subtract", "sub"),
    ("multiply", "mul"),
    ("divide", "div"),
    ("fmod", "rem"),
    ("power", "pow"),
    ("negative", "neg"),
    ("minimum", "min"),
    ("maximum", "max"),
    ("bitwise_and", "and"),
    ("bitwise_or", "or"),
    ("bitwise_xor", "xor"),
    ("invert", "not"),
    ("where", "select"),
    ("rint", "round_ties_even"),
    ("isnan", "is_nan"),
    ("isfinite", "is_finite"),
    ("expm1", "exp_m1"),
    ("log", "ln"),
    ("log1p", "ln_1p"),
    ("arcsin", "asin"),
    ("arccos", "acos"),
    ("arctan", "atan"),
    ("arctan2", "atan2"),
];

/// The functions in `ufuncs/`.
pub fn library() -> swath::Result<&'static Module> {
    static LIBRARY: LazyLock<swath::Result<Module>> = LazyLock::new(|| parse(include_str!("../../ufuncs/numpy.swath")));
    LIBRARY.as_ref().map_err(Clone::clone)
}

/// A module whose `mod`s are files in `ufuncs/`.
pub fn parse(source: &str) -> swath::Result<Module> {
    let load = |path: &Path| match path.to_str() {
        Some("complex.swath") => Ok(include_str!("../../ufuncs/complex.swath").to_owned()),
        Some("float.swath") => Ok(include_str!("../../ufuncs/float.swath").to_owned()),
        Some("half.swath") => Ok(include_str!("../../ufuncs/half.swath").to_owned()),
        Some("integer.swath") => Ok(include_str!("../../ufuncs/integer.swath").to_owned()),
        _ => Err(io::ErrorKind::NotFound.into()),
    };
    Module::parse_with("numpy.swath", source, load)
}

/// The function that does `ufunc` on operands of type `dtype`.
pub fn function(ufunc: &str, dtype: Dtype) -> String {
    static DEFINED: LazyLock<FxHashSet<String>> =
        LazyLock::new(|| library().iter().flat_map(|it| it.functions()).map(|it| it.name().to_owned()).collect());
    let files: &[&str] = match (dtype, ufunc) {
        (Dtype::Bool, "add" | "maximum") => return "or".into(),
        (Dtype::Bool, "multiply" | "minimum") => return "and".into(),
        (Dtype::Bool, _) => &[],
        (Dtype::F16, _) => &["half", "float"],
        (_, "where") if dtype.is_complex() => return "complex::choose".into(),
        (_, "abs") if dtype.is_complex() => return "complex::magnitude".into(),
        _ if dtype.is_complex() => &["complex"],
        _ if dtype.is_float() => &["float"],
        _ => &["integer"],
    };
    let mut paths = files.iter().map(|file| format!("{file}::{ufunc}"));
    paths.find(|path| DEFINED.contains(path)).unwrap_or_else(|| {
        RENAMED.iter().chain(&COMPARISONS).find(|(name, _)| *name == ufunc).map_or(ufunc, |(_, own)| own).into()
    })
}
