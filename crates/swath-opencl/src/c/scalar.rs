//! One lane of each lanewise operation, as an expression that names each operand once.

use super::body::Body;
use super::expr::{Expr, signed_name, type_name};
use swath_ir::{Class, Elem, Flags, Op, Op::*, Rule};

/// A lanewise operation from `from` lanes to `to` lanes.
#[derive(Clone, Copy)]
pub struct Lanewise {
    pub op: Op,
    pub from: Elem,
    pub to: Elem,
    pub flags: Flags,
    /// The lane of the second operand, if that is a constant.
    pub constant: Option<u64>,
}

impl Body<'_, '_> {
    pub fn lanewise(&mut self, operation: Lanewise, args: &[Expr]) -> Expr {
        let Lanewise { op, from, to, .. } = operation;
        match op.rule() {
            Rule::Choose => Expr::loose(format!("{} ? {} : {}", args[0], args[1], args[2])).narrowed(to),
            Rule::Convert(Class::Float, Class::Float) | Rule::Same(Class::Float, _) | Rule::Test(Class::Float, _)
                if op.takes_flags() =>
            {
                let args: Vec<Expr> = args.iter().map(|arg| self.flushed(arg.clone(), from)).collect();
                let result = self.float(operation, &args);
                self.flushed(result, to)
            }
            Rule::Same(Class::Float, _) | Rule::Test(Class::Float, _) => self.float(operation, args),
            Rule::Convert(..) => self.conversion(operation, &args[0]),
            _ => self.integer(operation, args),
        }
    }

    /// OpenCL has no flush mode that a program can rely on, so `#[flush_denormals]` is spelled out.
    pub fn flushed(&mut self, lane: Expr, elem: Elem) -> Expr {
        if self.writer.flush && elem.is_float() {
            call(&self.writer.source.flush_function(elem), &[lane])
        } else {
            lane
        }
    }

    fn float(&mut self, operation: Lanewise, args: &[Expr]) -> Expr {
        let Lanewise { op, from, to, flags, .. } = operation;
        let source = &mut *self.writer.source;
        if matches!(op, FDiv | Sqrt) && from == Elem::F32 && !flags.has(Flags::AFN) {
            if !source.has_rounding {
                return call(&source.function(op, from, to), args);
            }
            source.needs_rounding = true;
        }
        let is_plain = flags.has(Flags::NSZ) && (flags.has(Flags::NNAN) || matches!(op, FMinNum | FMaxNum));
        let name = match op {
            FAdd | FSub | FMul | FDiv | FEq | FNe | FLt | FLe => return infix(op, &args[0], &args[1]),
            FNeg => return Expr::loose(format!("-{}", args[0])),
            FloatToFloat => return args[0].cast(to),
            FMin | FMinNum if is_plain => "fmin",
            FMax | FMaxNum if is_plain => "fmax",
            FMin | FMax | FMinNum | FMaxNum => &source.function(op, from, to),
            FAbs => "fabs",
            MulAdd => "fma",
            RoundEven => "rint",
            IsNan => "isnan",
            IsFinite => "isfinite",
            _ => op.name(),
        };
        call(name, args)
    }

    fn conversion(&mut self, Lanewise { op, from, to, .. }: Lanewise, lane: &Expr) -> Expr {
        match op {
            ExtendS if from == Elem::Bool => Expr::loose(format!("-{}", lane.cast(to))).narrowed(to),
            ExtendS | SToFloat => lane.signed(from).cast(to),
            // Drivers disagree on what `convert_int_sat` makes of a NaN.
            FloatToS | FloatToU | HalfToFloat | FloatToHalf => {
                call(&self.writer.source.function(op, from, to), std::slice::from_ref(lane))
            }
            _ => lane.cast(to),
        }
    }

    fn integer(&mut self, Lanewise { op, from, to, constant, .. }: Lanewise, args: &[Expr]) -> Expr {
        let (a, b) = (&args[0], &args[args.len() - 1]);
        let signed = |side: usize| match constant.filter(|_| side == 1).map(|lane| from.signed(lane)) {
            Some(small @ -0xffff..=0xffff) => Expr::tight(format!("({}){small}", signed_name(from))),
            _ => args[side].signed(from),
        };
        let count = || match constant {
            Some(lane) => Expr::tight((lane % u64::from(from.bits())).to_string()),
            None => Expr::loose(format!("{b} & {}", from.bits() - 1)),
        };
        let on_signed = |name: &str| call(name, &[signed(0), signed(1)]).cast(to);
        match (op, constant) {
            (Xor, Some(1)) if from == Elem::Bool => Expr::tight(format!("!{a}")),
            (Add, Some(lane)) if from.signed(lane) < 0 && lane != from.sign_bit() => {
                infix(Sub, a, &Expr::constant(from, lane.wrapping_neg() & from.ones())).narrowed(to)
            }
            // NVIDIA's 16-bit negation makes +32768 of -32768. Its compiler could find one in any of these, but not
            // through `mul24`. That also keeps C from multiplying two `ushort`s as `int`s, which can overflow.
            (Sub, _) if from == Elem::I16 => infix(Add, a, &short_product(b, &Expr::tight("0xffff"))).narrowed(to),
            (Xor, Some(0xffff)) if from == Elem::I16 => infix(Add, &short_product(a, b), b).narrowed(to),
            (Mul, _) if from == Elem::I16 => short_product(a, b).narrowed(to),
            (Add | Sub | Mul | DivU | RemU | And | Or | Xor | Eq | Ne | LtU | LeU, _) => infix(op, a, b).narrowed(to),
            (SubOverflowsU, _) => infix(LtU, a, b),
            (LtS | LeS, _) => infix(op, &signed(0), &signed(1)),
            (Shl | ShrU, _) => infix(op, a, &count()).narrowed(to),
            (ShrS, _) => infix(op, &signed(0), &count()).cast(to),
            (MinU, _) => call("min", args),
            (MaxU, _) => call("max", args),
            (AddSatU, _) => call("add_sat", args),
            (SubSatU, _) => call("sub_sat", args),
            (MulHighU, _) => call("mul_hi", args),
            (AvgU, _) => call("rhadd", args),
            (AbsDiffU, _) => call("abs_diff", args),
            (CountOnes, _) => call("popcount", args),
            (LeadingZeros, _) => call("clz", args),
            (MinS, _) => on_signed("min"),
            (MaxS, _) => on_signed("max"),
            (AddSatS, _) => on_signed("add_sat"),
            (SubSatS, _) => on_signed("sub_sat"),
            (MulHighS, _) => on_signed("mul_hi"),
            (AvgS, _) => on_signed("rhadd"),
            _ => call(&self.writer.source.function(op, from, to), args),
        }
    }
}

impl Expr {
    /// Undoes C's promotion of a small integer to `int`.
    fn narrowed(self, elem: Elem) -> Expr {
        if matches!(elem, Elem::I8 | Elem::I16) { Expr::tight(format!("({}){self}", type_name(elem))) } else { self }
    }
}

fn short_product(a: &Expr, b: &Expr) -> Expr {
    call("mul24", &[a.cast(Elem::I32), b.cast(Elem::I32)])
}

pub fn call(name: &str, args: &[Expr]) -> Expr {
    Expr::tight(format!("{name}({})", args.iter().map(|arg| &arg.text[..]).collect::<Vec<_>>().join(", ")))
}

fn infix(op: Op, a: &Expr, b: &Expr) -> Expr {
    let symbol = match op {
        Add | FAdd => "+",
        Sub | FSub => "-",
        Mul | FMul => "*",
        DivU | FDiv => "/",
        RemU => "%",
        And => "&",
        Or => "|",
        Xor => "^",
        Shl => "<<",
        ShrU | ShrS => ">>",
        Eq | FEq => "==",
        Ne | FNe => "!=",
        LtU | LtS | FLt => "<",
        LeU | LeS | FLe => "<=",
        _ => unreachable!("C has no operator for `{}`", op.name()),
    };
    Expr::loose(format!("{a} {symbol} {b}"))
}
