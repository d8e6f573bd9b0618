//! Expressions that work on scalars and vectors alike, written as templates whose holes `fill` explains.

use super::{Generator, Habit, Ty};
use crate::{sketch, values};
use swath::Scalar;

const NUMBERS: &[&str] = &[
    "($x + $x)",
    "($x + $x)",
    "($x - $x)",
    "($x * $x)",
    "($x + $k)",
    "($k - $x)",
    "($x * $k)",
    "($s * $x + $x)",
    "min($x, $x)",
    "max($x, $x)",
    "max($x, $k)",
    "select($m, $x, $x)",
    "($a as $T)",
    "($a as $T)",
    "clamp($x, $r)",
];
/// `#` is `f16` or `bf16`.
const HALVES: &[&str] = &[
    "($a as # as $T)",
    "($x as # as $T)",
    "($x as f16 as bf16 as $T)",
    "(bitcast::<#>($i as u16) as $T)",
    "(bitcast::<#>($i as u16) as $T * bitcast::<#>($i as u16) as $T)",
    "(max($a as #, -($x as #)) as $T)",
    "(select(($x as #) < ($a as #), $x, $x))",
];
const SIGNED: &[&str] = &["(-$x)", "abs($x)", "abs($x - $x)"];
const INTEGERS: &[&str] = &[
    "($x & $x)",
    "($x & $k)",
    "($x | $x)",
    "($x ^ $x)",
    "(!$x)",
    "($x << $h)",
    "($x >> $h)",
    "($x >> $h)",
    "($m as $T)",
    // Idioms that have a form in narrower lanes.
    "((($x as $W) + ($x as $W) + 1 >> 1) as $T)",
    "((($x as $W) * ($x as $W) >> $h) as $T)",
    "(min(($x as $W) + ($x as $W), $T::MAX as $W) as $T)",
    "(clamp(($x as $W) - ($x as $W), $T::MIN as $W, $T::MAX as $W) as $T)",
    "(($a as $W) as $T)",
    "(($x as $V) as $T)",
];
const RARE_INTEGERS: &[&str] = &[
    "($x << $i)",
    "($x >> $i)",
    "($x << $s)",
    "rotate_left($x, $i)",
    "rotate_right($x, $h)",
    "saturating_add($x, $x)",
    "saturating_sub($x, $x)",
    "saturating_cast::<$T>($i)",
    "mul_high($x, $x)",
    "(abs_diff($x, $x) as $T)",
    "avg_round($x, $x)",
    "count_ones($x)",
    "leading_zeros($x)",
    "trailing_zeros($x)",
    "swap_bytes($x)",
    "reverse_bits($x)",
    "pext($x, $x)",
    "pdep($x, $x)",
    "overflowing_mul($x, $x).0",
    "($x & !$x)",
    "($v & ($v - 1))",
    "($v ^ ($v - 1))",
    "($v & (0 - $v))",
    "($v << $h | $v >> $h)",
];
/// The methods of Rust's that the library writes in terms of the built-ins.
const INTEGER_METHODS: &[&str] = &[
    "$x.pow($u as u32 % 6)",
    "$x.saturating_mul($x)",
    "$x.count_zeros()",
    "$x.leading_ones()",
    "$x.trailing_ones()",
    "$x.wrapping_neg()",
    "(($x.unsigned_abs()) as $T)",
    "($x.is_power_of_two() as $T)",
    "(($x as u8).to_ascii_uppercase() as $T)",
    "(($x as u8).is_ascii_digit() as $T)",
    "(($x as u32 | 1).ilog2() as $T)",
];
const FLOAT_METHODS: &[&str] = &["$x.recip()", "$x.fract()", "$x.signum()", "$x.to_degrees()", "$x.powi(3)"];
const DIVISIONS: &[&str] =
    &["($x / $d)", "($x / $d)", "($x % $d)", "($x % $d)", "$x.div_euclid($d)", "$x.rem_euclid($d)"];
const GENERICS: &[&str] = &["halved($x)", "tallied($x, $x, $x)"];
const HIGHER_ORDER: &[&str] = &["twice", "out_of_line", "flipped", "thrice"];
const FLOATS: &[&str] = &["($x / $x)", "($x / $k)", "sqrt($x)", "($i as $T)"];
const RARE_FLOATS: &[&str] = &[
    "mul_add($x, $x, $x)",
    "mul_add(-$x, $x, -$x)",
    "floor($x)",
    "ceil($x)",
    "trunc($x)",
    "round($x)",
    "round_ties_even($x)",
    "copysign($x, unless_nan($x))",
    "min_num($x, $x)",
    "max_num($x, $x)",
];
const MATH: &[&str] = &[
    "exp($x)",
    "exp2($x)",
    "exp_m1($x)",
    "ln($x)",
    "log2($x)",
    "log10($x)",
    "ln_1p($x)",
    "pow($x, $x)",
    "sin($x)",
    "cos($x)",
    "tan($x)",
    "asin($x)",
    "acos($x)",
    "atan($x)",
    "atan2(unless_nan($x), $x)",
    "sinh($x)",
    "cosh($x)",
    "tanh($x)",
    "erf($x)",
    "cbrt($x)",
    "hypot($x, $x)",
    "($x % $x)",
    "quick_exp($x)",
    "quick_ln($x)",
];
const MASKS: &[&str] = &["($x & $x)", "($x | $x)", "($x ^ $x)", "(!$x)", "($x == $x)", "select($x, $x, $x)"];
const BRANCHES: &[&str] = &[
    "(if $c { $x } else { $x })",
    "(if $c { $x } else { $x })",
    "(if $c { $x } else if $c { $x } else { $x })",
    "(match ($j & 7) { 0 => $x, 1 | 4 => $x, 5..=6 => $x, _ => $x })",
    "(match $j { 0 => $k, 1 => $k, 2 => $k, 3 => $k, 4 => $k, 6 => $k, 100..=127 => $k, _ => $k } + $x)",
];
const CONDITIONS: &[&str] = &["($x && $x)", "($x || $x)", "(if $x { $x } else { $x })"];

impl Generator {
    pub(super) fn expression(&mut self, ty: Ty, depth: u32) -> String {
        let text = if depth == 0 || self.chance(12) { self.leaf(ty) } else { self.compound(ty, depth - 1) };
        sketch::expression(&ty.splat(&values::literal(values::small(ty.scalar, 0))), &text)
    }

    /// Replaces the holes of a template, which are relative to `ty`. Inner expressions nest `depth` deep.
    pub(super) fn fill(&mut self, template: &str, ty: Ty, depth: u32) -> String {
        let mut parts = template.split('$');
        let (mut text, mut repeated) = (parts.next().unwrap_or_default().to_owned(), None);
        let (scalar, lanes) = (ty.scalar, ty.lanes.unwrap_or(1));
        for part in parts {
            let (hole, rest) = part.split_at(1);
            let (number, integer) = (self.number(), self.integer());
            text += &match hole {
                "x" => self.expression(ty, depth),
                // The same leaf each time.
                "v" => repeated.get_or_insert_with(|| self.leaf(ty)).clone(),
                "m" => self.expression(ty.of(Scalar::Bool), depth.max(1)),
                "a" => self.expression(ty.of(number), depth),
                "i" => self.expression(ty.of(integer), depth),
                // Scalars, even beside vectors.
                "s" => self.expression(scalar.into(), depth.min(1)),
                "c" => self.expression(Scalar::Bool.into(), depth.max(1)),
                "j" => self.expression(integer.into(), depth.min(1)),
                "u" => format!("({} as usize)", self.expression(integer.into(), depth.min(1))),
                // Constants: any, one of the first four, a shift count, a lane, and the two ends of a range.
                "e" => self.rng.u8(..4).to_string(),
                "k" => self.constant(scalar),
                "h" => self.rng.u32(..=values::bits_of(scalar)).to_string(),
                "l" => self.rng.usize(..lanes).to_string(),
                "r" => self.ends(scalar),
                "d" => self.divisor(ty, depth),
                "N" => lanes.to_string(),
                // Types: this one, a wider one and a narrower one.
                "T" => scalar.to_string(),
                "W" => wider(scalar).into(),
                "V" => self.pick(&["u8", "i8", "u16", "i16", "u32", "i32"]).into(),
                _ => unreachable!("`{template}` has an unknown hole"),
            };
            text += rest;
        }
        text
    }

    pub(super) fn fill_one(&mut self, templates: &[&str], ty: Ty, depth: u32) -> String {
        let template = self.pick(templates);
        self.fill(template, ty, depth)
    }

    pub(super) fn constant(&mut self, scalar: Scalar) -> String {
        values::literal(values::any(&mut self.rng, scalar))
    }

    fn leaf(&mut self, ty: Ty) -> String {
        let found = match self.rng.u8(..10) {
            0..4 => self.read(ty),
            4..9 => self.find(|scope| &scope.variables, |variable| variable.ty == ty).map(|variable| variable.name),
            _ => return self.fill(&ty.splat("$k"), ty, 0),
        };
        found.or_else(|| self.read(ty)).unwrap_or_else(|| self.converted_leaf(ty))
    }

    fn converted_leaf(&mut self, ty: Ty) -> String {
        let other = ty.of(self.number());
        let variable = self.find(|scope| &scope.variables, |v| v.ty.lanes == ty.lanes && v.ty.scalar != Scalar::Bool);
        let (text, from) = match (self.read(other).filter(|_| self.rng.bool()), variable) {
            (Some(read), _) => (read, other),
            (None, Some(variable)) => (variable.name, variable.ty),
            (None, None) if ty.lanes.is_some() => (self.fresh_vector(other), other),
            (None, None) => return self.constant(ty.scalar),
        };
        match ty.scalar {
            Scalar::Bool => format!("({text} > {})", self.constant(from.scalar)),
            scalar => format!("({text} as {scalar})"),
        }
    }

    fn compound(&mut self, ty: Ty, depth: u32) -> String {
        if self.has(Habit::Rust) {
            return self.rust_compound(ty, depth);
        }
        let (is_float, is_rare) = (ty.scalar.is_float(), self.has(Habit::RareOperations));
        let special = match self.rng.u8(..10) {
            0..2 if self.has(Habit::Calls) || self.has(Habit::Substitutes) => {
                self.call(ty, depth).or_else(|| self.generic_call(ty, depth))
            }
            6..8 if self.has(Habit::Intrinsics) => self.intrinsic(ty, depth),
            2..6 if self.has(Habit::Vectors) && self.scope.is_entry => self.across_lanes(ty, depth),
            _ => None,
        };
        if let Some(text) = special {
            return text;
        }
        if ty.scalar == Scalar::Bool {
            return self.test(ty, depth);
        }
        if self.has(Habit::Halves) && self.chance(25) {
            let template = self.pick(HALVES).replace('#', self.pick(&["f16", "bf16"]));
            return self.fill(&template, ty, depth);
        }
        let templates = match self.rng.u8(..20) {
            0..2 if self.has(Habit::Branches) => BRANCHES,
            2..5 if self.has(Habit::Division) && !is_float => DIVISIONS,
            2..5 if self.has(Habit::Math) && is_float => {
                self.is_portable = false;
                MATH
            }
            5..9 if is_rare && is_float => RARE_FLOATS,
            5..9 if is_rare => RARE_INTEGERS,
            15 if is_rare && is_float => FLOAT_METHODS,
            15 if is_rare => INTEGER_METHODS,
            9 if is_rare => return self.reinterpretation(ty, depth),
            10 if is_float || ty.scalar.is_signed() => SIGNED,
            11..13 if is_float => FLOATS,
            11..15 if !is_float => INTEGERS,
            _ => NUMBERS,
        };
        self.fill_one(templates, ty, depth)
    }

    fn test(&mut self, ty: Ty, depth: u32) -> String {
        let (operands, relation) = (ty.of(self.number()), self.pick(&["==", "!=", "<", "<=", ">", ">="]));
        let is_rare = self.has(Habit::RareOperations);
        match self.rng.u8(..12) {
            0 => self.fill_one(MASKS, ty, depth),
            1 | 2 if ty.lanes.is_none() => self.fill_one(CONDITIONS, ty, depth),
            3 if operands.scalar.is_float() => self.fill_one(&["is_nan($x)", "is_finite($x)"], operands, depth),
            3 if is_rare => {
                let operation = self.pick(&["add", "sub", "mul"]);
                self.fill(&format!("overflowing_{operation}($x, $x).1"), operands, depth)
            }
            4 if !operands.scalar.is_float() => self.fill("($x & $k == 0)", operands, depth),
            5..8 => self.fill(&format!("($x {relation} $k)"), operands, depth),
            _ => self.fill(&format!("($x {relation} $x)"), operands, depth),
        }
    }

    /// A `bitcast`, which on a vector may change the lane count.
    fn reinterpretation(&mut self, ty: Ty, depth: u32) -> String {
        let bytes = ty.scalar.bytes() * ty.lanes.unwrap_or(1);
        let fits = |scalar: &Scalar| match ty.lanes {
            Some(lanes) if lanes > 1 => (2..=64).contains(&(bytes / scalar.bytes())),
            _ => scalar.bytes() == bytes,
        };
        let sources: Vec<Scalar> = super::NUMBERS
            .into_iter()
            .chain([Scalar::I128, Scalar::U128].into_iter().filter(|_| ty.lanes.is_none()))
            .filter(fits)
            .collect();
        let scalar = self.pick(&sources);
        let source = self.expression(Ty { scalar, lanes: ty.lanes.map(|_| bytes / scalar.bytes()) }, depth);
        let source = if scalar.is_float() { format!("unless_nan({source})") } else { source };
        format!("bitcast::<{}>({source})", ty.scalar)
    }

    fn divisor(&mut self, ty: Ty, depth: u32) -> String {
        let invariant = self.find(|scope| &scope.variables, |v| v.name.starts_with('p') && v.ty == ty.scalar.into());
        let divisor = match (self.rng.u8(..3), invariant) {
            (0, _) => self.fill("$x", ty, depth),
            (1, Some(parameter)) => parameter.name,
            _ => self.constant(ty.scalar),
        };
        if self.has(Habit::Traps) && self.chance(30) { divisor } else { format!("unless_zero({divisor})") }
    }

    fn ends(&mut self, scalar: Scalar) -> String {
        let (a, b) = (self.constant(scalar), self.constant(scalar));
        let skip = if scalar.is_float() { "_num" } else { "" };
        format!("min{skip}({a}, 1{scalar}), max{skip}({b}, 1{scalar})")
    }

    /// A call of a generic helper, which may get a built-in or a closure.
    fn generic_call(&mut self, ty: Ty, depth: u32) -> Option<String> {
        let operator = match self.rng.u8(..4) {
            _ if ty.scalar == Scalar::Bool => return None,
            0 => return Some(self.fill_one(GENERICS, ty, depth)),
            1 if depth > 0 => self.closure_of(ty.scalar, depth - 1),
            _ => self.operator(ty.scalar),
        };
        Some(format!("{}({operator}, {})", self.pick(HIGHER_ORDER), self.fill("$x, $x", ty, depth)))
    }

    fn call(&mut self, ty: Ty, depth: u32) -> Option<String> {
        let callee = self.find(|scope| &scope.callees, |callee| callee.result == ty.scalar)?;
        let mut arguments = Vec::new();
        for (index, &parameter) in callee.parameters.iter().enumerate() {
            let is_shared = index > 0 && self.chance(25);
            arguments.push(self.expression(if is_shared { parameter.into() } else { ty.of(parameter) }, depth));
        }
        let is_operator = callee.parameters == [ty.scalar; 2] && self.rng.bool();
        let start = if is_operator {
            format!("{}({}, ", self.pick(HIGHER_ORDER), callee.name)
        } else {
            format!("{}(", callee.name)
        };
        Some(format!("{start}{})", arguments.join(", ")))
    }
}

/// A type that holds the sum and the difference of two of `scalar`, where there is one.
fn wider(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::U8 | Scalar::I8 | Scalar::I16 | Scalar::U16 => "i32",
        Scalar::U64 | Scalar::Usize => "u64",
        Scalar::I128 => "i128",
        Scalar::U128 => "u128",
        _ => "i64",
    }
}
