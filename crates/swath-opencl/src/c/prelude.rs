//! Small C functions for the operations that OpenCL lacks, or defines otherwise than Swath does.

use super::Source;
use super::expr::{Expr, signed_name, type_name};
use swath_ir::{Elem, Op, Op::*, Rule};

/// Both take `float`s apart, compute two bits more than fit, and let `sw_round` do the rest.
const ROUND: &str = "\
// The float nearest to mantissa * 2^exponent, where mantissa has over 25 bits and an odd one stands for an inexact one.
static float sw_round(ulong mantissa, int exponent, uint sign) {
    int dropped = max(40 - (int)clz(mantissa), -149 - exponent);
    if (dropped > 62) return as_float(sign);
    ulong rounded = (mantissa + (1ul << (dropped - 1)) - 1 + (mantissa >> dropped & 1)) >> dropped;
    return as_float((uint)min(((ulong)(exponent + dropped + 149) << 23) + rounded, 0x7f800000ul) | sign);
}

// The mantissa of a positive finite float, with bit 23 set.
static ulong sw_unpack(uint bits, int *exponent) {
    uint shift = bits < 0x800000u ? clz(bits) - 8 : 0;
    *exponent = (int)max(bits >> 23, 1u) - 150 - (int)shift;
    return (bits << shift & 0x7fffffu) | 0x800000u;
}";

const DIVIDE: &str = "\
uint x = as_uint(a) & 0x7fffffffu, y = as_uint(b) & 0x7fffffffu, sign = (as_uint(a) ^ as_uint(b)) & 0x80000000u;
if (isnan(a) || isnan(b) || (x == y && (x == 0 || isinf(a)))) return NAN;
if (isinf(a) || y == 0) return as_float(0x7f800000u | sign);
if (isinf(b) || x == 0) return as_float(sign);
int above, below;
ulong dividend = sw_unpack(x, &above) << 32, divisor = sw_unpack(y, &below);
return sw_round(dividend / divisor | (dividend % divisor != 0), above - below - 32, sign);";

const SQUARE_ROOT: &str = "\
if (as_uint(a) << 1 == 0 || as_uint(a) == 0x7f800000u) return a;
if (as_uint(a) > 0x7f800000u) return NAN;
int exponent;
ulong square = sw_unpack(as_uint(a), &exponent) << 32;
square <<= exponent & 1;
ulong root = 0;
for (ulong bit = 1ul << 28; bit != 0; bit >>= 1) root |= (root | bit) * (root | bit) <= square ? bit : 0;
return sw_round(root | (root * root != square), (exponent - (exponent & 1) - 32) / 2, 0);";

/// The statements of `op(a, b)`. `$T` is the operands' type, `$S` the signed and `$U` the unsigned integer of their
/// size, `$R` the result's type, and `$LAST` the number of their highest bit.
fn statements(op: Op, elem: Elem) -> &'static str {
    match op {
        // These avoid NVIDIA's faulty 16-bit negation, as a subtraction does.
        Abs if elem == Elem::I16 => "return mul24((int)as_short(a), as_short(a) >> 15 | 1);",
        AbsDiffS if elem == Elem::I16 => "int gap = as_short(a) - as_short(b);\nreturn mul24(gap, gap >> 31 | 1);",
        DivS if elem == Elem::I16 => "return as_short(b) == -1 ? mul24((uint)a, 0xffffu) : as_short(a) / as_short(b);",
        DivS => "return as_$S(b) == -1 ? 0 - a : as_$S(a) / as_$S(b);",
        RemS => "return as_$S(b) == -1 ? 0 : as_$S(a) % as_$S(b);",
        RotateLeft => "return a << (b & $LAST) | a >> (-b & $LAST);",
        RotateRight => "return a >> (b & $LAST) | a << (-b & $LAST);",
        Abs => "return as_$S(a) < 0 ? 0 - a : a;",
        AbsDiffS => "return as_$S(a) < as_$S(b) ? b - a : a - b;",
        TrailingZeros => "return popcount(($T)(~a & (a - 1)));",
        SwapBytes => "$T r = 0;\nfor (uint k = 0; k < $LAST; k += 8) r = r << 8 | (a >> k & 0xff);\nreturn r;",
        ReverseBits => "$T r = 0;\nfor (uint k = 0; k <= $LAST; k++) r = r << 1 | (a >> k & 1);\nreturn r;",
        Pext => "$T r = 0;\nfor ($T bit = 1; b != 0; b &= b - 1, bit <<= 1) r |= a & b & -b ? bit : 0;\nreturn r;",
        Pdep => "$T r = 0;\nfor (; b != 0; b &= b - 1, a >>= 1) r |= a & 1 ? b & -b : 0;\nreturn r;",
        AddOverflowsU => "return ($T)(a + b) < a;",
        AddOverflowsS => "$T sum = a + b;\nreturn ((sum ^ a) & (sum ^ b)) >> $LAST;",
        SubOverflowsS => "$T difference = a - b;\nreturn ((a ^ b) & (a ^ difference)) >> $LAST;",
        MulOverflowsU => "return mul_hi(a, b) != 0;",
        MulOverflowsS => "return mul_hi(as_$S(a), as_$S(b)) != as_$S(($T)((ulong)a * b)) >> $LAST;",
        // Of equal numbers only zeros differ, by their signs.
        FMin => "return a == b ? as_$T(as_$U(a) | as_$U(b)) : a < b || isnan(a) ? a : b;",
        FMax => "return a == b ? as_$T(as_$U(a) & as_$U(b)) : a > b || isnan(a) ? a : b;",
        FMinNum => "return a == b ? as_$T(as_$U(a) | as_$U(b)) : a < b || isnan(b) ? a : b;",
        FMaxNum => "return a == b ? as_$T(as_$U(a) & as_$U(b)) : a > b || isnan(b) ? a : b;",
        FloatToS => "return isnan(a) ? 0 : a >= $BOUND ? $MAX : a <= -$BOUND ? ~$MAX : ($R)($SIGNED)a;",
        FloatToU => "return a >= $BOUND ? $MAX : a >= 1 ? ($R)a : 0;",
        // These two need no extension, unlike arithmetic on `half`.
        HalfToFloat => "return vload_half(0, (const half *)&a);",
        FloatToHalf => "ushort r;\nvstore_half_rte(a, 0, (half *)&r);\nreturn r;",
        FDiv => DIVIDE,
        Sqrt => SQUARE_ROOT,
        _ => unreachable!("`{}` needs no function", op.name()),
    }
}

impl Source {
    /// The name of the function for `op`, which is defined on first use.
    pub(super) fn function(&mut self, op: Op, from: Elem, to: Elem) -> String {
        let (suffix, arity) = match op.rule() {
            Rule::Same(_, arity) | Rule::Test(_, arity) => (String::new(), arity),
            _ => (format!("_{}", to.name()), 1),
        };
        if matches!(op, FDiv | Sqrt) {
            self.require("sw_round".into(), |_| ROUND.into());
        }
        self.require(format!("sw_{}_{}{suffix}", op.name(), from.name()), |name| {
            let greatest = to.ones() >> u32::from(op == FloatToS);
            let bound = from.is_float().then(|| Expr::constant(from, from.float_lane(greatest as f64 + 1.0)).text);
            let (parameters, unsigned) = (["$T a", "$T a, $T b"][usize::from(arity - 1)], Elem::int(from.bits()));
            let text =
                format!("static $R {name}({parameters}) {{\n    {}\n}}", statements(op, from).replace('\n', "\n    "));
            let words = [
                ("$BOUND", &bound.unwrap_or_default()[..]),
                ("$MAX", &Expr::constant(Elem::int(to.bits()), greatest).text),
                ("$LAST", &(from.bits() - 1).to_string()),
                ("$SIGNED", signed_name(to)),
                ("$S", signed_name(unsigned)),
                ("$U", type_name(unsigned)),
                ("$T", type_name(from)),
                ("$R", type_name(to)),
            ];
            words.iter().fold(text, |text, (placeholder, word)| text.replace(placeholder, word))
        })
    }

    pub(super) fn flush_function(&mut self, elem: Elem) -> String {
        self.require(format!("sw_flush_{}", elem.name()), |name| {
            let (ty, bits) = (type_name(elem), Expr::tight("a").to_bits(elem));
            let [exponent, sign] = [elem.float_lane(f64::INFINITY), elem.sign_bit()];
            let [exponent, sign] = [exponent, sign].map(|mask| Expr::constant(Elem::int(elem.bits()), mask));
            format!("static {ty} {name}({ty} a) {{\n    return {bits} & {exponent} ? a : as_{ty}({bits} & {sign});\n}}")
        })
    }

    pub(super) fn trap_function(&mut self) -> String {
        self.require("sw_trap".into(), |name| {
            let statement = "atomic_cmpxchg((volatile __global uint *)state, 0u, number);";
            format!("static void {name}(__global ulong *state, uint number) {{\n    {statement}\n}}")
        })
    }

    pub(super) fn require(&mut self, name: String, definition: impl FnOnce(&str) -> String) -> String {
        if self.prelude.iter().all(|(known, _)| *known != name) {
            self.prelude.push((name.clone(), definition(&name)));
        }
        name
    }
}
