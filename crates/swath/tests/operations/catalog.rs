//! Each built-in that takes or makes vectors, as an expression.

use swath::Scalar::{self, *};

pub const NUMBERS: [Scalar; 10] = [I8, U8, I16, U16, I32, U32, I64, U64, F32, F64];

/// A built-in applied to `VARIABLES`. `T` is the element and `N` the lane count.
#[derive(Clone)]
pub struct Entry {
    pub name: String,
    pub expression: String,
    pub gives: Gives,
    pub takes: fn(Scalar, usize) -> bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Gives {
    Vector,
    /// A vector of other numbers or with other lanes, which this expression of `r` turns into `vec<T, N>`.
    Other(&'static str),
    /// A vector from memory.
    Loaded,
    /// Nothing: it writes `ys`.
    Stored,
}

use Gives::*;

const MASK: Gives = Other("select(r, c, x)");
const SCALAR: Gives = Other("splat::<N>(r as T)");
const TRUTH: Gives = Other("if r { a } else { b }");
const CHECKED: Gives = Other("select(r.1, !r.0, r.0)");
const PAIR: Gives = Other("select(m, r.0, r.1)");

/// The parameters and variables that expressions use. `places` are indexes into `xs` and `ys`.
pub const PARAMETERS: &str = "out: &mut [T], ys: &mut [T], bitmap: &mut [u8], xs: &[T], others: &[T], indexes: &[u32]";
const VARIABLES: [(&str, &str); 9] = [
    ("a", "load::<N>(xs, i)"),
    ("b", "load::<N>(others, i)"),
    ("c", "load::<N>(xs, i / 2 + 1)"),
    ("places", "load::<N>(indexes, i)"),
    ("k", "indexes[i] as usize % (N + 1)"),
    ("m", "c < b"),
    ("x", "others[i + 1]"),
    ("d", "select(b == 0, 1, b)"),
    ("counts", "places as T::Unsigned"),
];

/// One line that defines the variables that `code` needs.
pub fn prologue(code: &str) -> String {
    VARIABLES.iter().rfold(String::new(), |later, (name, value)| {
        let is_used =
            [code, &later].iter().any(|text| text.split(|c: char| !c.is_alphanumeric()).any(|word| word == *name));
        if is_used { format!("let {name} = {value}; {later}") } else { later }
    })
}

/// The groups of built-ins, by title.
pub fn groups() -> Vec<(&'static str, Vec<Entry>)> {
    let any: fn(Scalar, usize) -> bool = |_, _| true;
    let integers: fn(Scalar, usize) -> bool = |scalar, _| !scalar.is_float();
    let floats: fn(Scalar, usize) -> bool = |scalar, _| scalar.is_float();
    let signed: fn(Scalar, usize) -> bool = |scalar, _| scalar.is_float() || scalar.is_signed();
    let several: fn(Scalar, usize) -> bool = |_, lanes| lanes > 1;
    let entry = |name: &str, expression: &str, gives, takes| Entry {
        name: name.into(),
        expression: expression.into(),
        gives,
        takes,
    };
    let calls = |names: &str, operands: &str, gives, takes| -> Vec<Entry> {
        names.split(' ').map(|name| entry(name, &format!("{name}({operands})"), gives, takes)).collect()
    };
    let arithmetic = [
        calls("add sub mul min max", "a, b", Vector, any),
        calls("div", "a, d", Vector, any),
        vec![entry("div by a constant", "a / 7", Vector, any)],
        calls("rem", "a, d", Vector, integers),
        calls("neg abs", "a", Vector, signed),
        vec![entry("clamp", "clamp(a, 1, 100)", Vector, any)],
        calls("eq ne lt le gt ge", "a, b", MASK, any),
        calls("select", "m, a, c", Vector, any),
    ];
    let on_integers = [
        calls("and or xor shl shr rotate_left rotate_right", "a, b", Vector, integers),
        ["shl", "shr"]
            .map(|name| entry(&format!("{name} by a scalar"), &format!("{name}(a, x)"), Vector, integers))
            .into(),
        ["shl", "shr"]
            .map(|name| entry(&format!("{name} by a constant"), &format!("{name}(a, 3)"), Vector, integers))
            .into(),
        calls("saturating_add saturating_sub mul_high avg_round pext pdep", "a, b", Vector, integers),
        calls("abs_diff", "a, b", Other("r as T"), integers),
        calls("overflowing_add overflowing_sub overflowing_mul", "a, b", CHECKED, integers),
        calls("not count_ones leading_zeros trailing_zeros swap_bytes reverse_bits", "a", Vector, integers),
    ];
    let on_floats = [
        calls("sqrt floor ceil trunc round round_ties_even", "a", Vector, floats),
        calls("mul_add", "a, b, c", Vector, floats),
        calls("copysign min_num max_num", "a, b", Vector, floats),
        calls("is_nan is_finite", "a", MASK, floats),
    ];
    let memory = vec![
        entry("load", "load::<N>(xs, k)", Loaded, any),
        entry("load_or", "load_or::<N>(xs, xs.len() - k, x)", Loaded, any),
        entry("load_masked", "load_masked::<N>(xs, k, m, x)", Loaded, any),
        entry("gather", "gather(xs, places)", Loaded, any),
        entry("store", "store(ys, k, a)", Stored, any),
        entry("store_partial", "store_partial(ys, ys.len() - k, a)", Stored, any),
        entry("store_masked", "store_masked(ys, i, a, m)", Stored, any),
        entry("store_compressed", "store_compressed(ys, i + k, b, m)", Stored, any),
        entry("scatter", "scatter(ys, places, c)", Stored, any),
        entry("load_bits", "load_bits::<N>(bitmap, k)", MASK, any),
        entry("store_bits", "store_bits(bitmap, i + k, m)", Other("a"), any),
    ];
    let across = vec![
        entry("splat", "splat::<N>(x)", Vector, any),
        entry("iota", "iota::<T, N>()", Vector, any),
        entry("v[constant]", "a[N / 4]", SCALAR, any),
        entry("v[k]", "a[k % N]", SCALAR, any),
        entry("v[k] = x", "{ let mut v = a; v[k % N] = x; v }", Vector, any),
        entry("reduce", "reduce(a, add)", SCALAR, any),
        entry("scan", "scan(a, max)", Vector, any),
        entry("permute", "permute(a, counts)", Vector, any),
        entry("reverse", "reverse(a)", Vector, any),
        entry("slide", "slide(a, b, k)", Vector, any),
        entry("slide by a constant", "slide(a, b, 1)", Vector, any),
        entry("interleave", "interleave(a, b)", PAIR, any),
        entry("deinterleave", "deinterleave(a, b)", PAIR, any),
        entry("concat, low, high", "concat(high(a), low(b))", Vector, several),
        entry("compress", "compress(a, m)", Vector, any),
        entry("expand", "expand(a, m)", Vector, any),
    ];
    let masks = [
        calls("any all", "m", TRUTH, any),
        calls("count_true first_true", "m", SCALAR, any),
        calls("to_bitmask", "m", Other("select(from_bitmask::<N>(r / 3), a, b)"), any),
        vec![entry("from_bitmask", "select(from_bitmask::<N>(k as u64 * 0x0123_4567_89ab_cdef), a, b)", Vector, any)],
        vec![entry("first_n", "select(first_n::<N>(k), a, b)", Vector, any)],
    ];
    // Reversing keeps the two casts from folding into one.
    let back = Other("reverse(r) as T");
    let casts = NUMBERS.map(|to| entry(&format!("as {to}"), &format!("a as {to}"), back, any));
    let saturating = NUMBERS[..8]
        .iter()
        .map(|to| entry(&format!("saturating_cast::<{to}>"), &format!("saturating_cast::<{to}>(a)"), back, integers));
    vec![
        ("Any number", arithmetic.concat()),
        ("Integers", on_integers.concat()),
        ("Floats", on_floats.concat()),
        ("Casts", casts.into_iter().chain(saturating).collect()),
        ("Memory", memory),
        ("Across lanes", across),
        ("Masks", masks.concat()),
    ]
}

pub fn entries(scalar: Scalar, lanes: usize) -> Vec<Entry> {
    groups().into_iter().flat_map(|(_, entries)| entries).filter(|entry| (entry.takes)(scalar, lanes)).collect()
}

impl Entry {
    /// The result `r` as a `vec<T, N>`.
    pub fn vector(&self) -> &'static str {
        match self.gives {
            Vector | Loaded => "r",
            Other(expression) => expression,
            Stored => "load::<N>(ys, i)",
        }
    }
}
