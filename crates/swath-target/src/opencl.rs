//! The built-in functions of OpenCL C that a `native` can name. The IR's text spells them with `cl_` in front.

/// Sets an `imm` apart from those of the CPUs' instructions.
const FIRST: u64 = 1 << 32;

const NAMES: &str = "\
    acos asin atan atan2 cbrt cos cosh erf exp exp10 exp2 expm1 fmax fmin fmod hypot log log10 log1p log2 mad pow powr \
    rsqrt sin sinh tan tanh native_cos native_divide native_exp native_exp10 native_exp2 native_log native_log10 \
    native_log2 native_powr native_recip native_rsqrt native_sin native_sqrt native_tan";

/// The C function that the `imm` of a `native` names.
pub fn builtin_name(imm: u64) -> Option<&'static str> {
    NAMES.split(' ').nth(usize::try_from(imm.checked_sub(FIRST)?).ok()?)
}

pub(crate) fn builtin_from_text(text: &str) -> Option<u64> {
    let name = text.strip_prefix("cl_")?;
    NAMES.split(' ').position(|known| known == name).map(|index| FIRST + index as u64)
}
