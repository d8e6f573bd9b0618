//! C's types, constants and expressions.

use std::fmt;
use swath_ir::Elem;

/// A scalar expression of exactly its value's type, or an array of them. It prints ready to be an operand.
#[derive(Clone, PartialEq)]
pub struct Expr {
    pub text: String,
    form: Form,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// A name, a call or a cast: it binds tighter than any binary operator.
    Tight,
    Loose,
    Array,
}

impl Expr {
    pub fn tight(text: impl Into<String>) -> Expr {
        Expr { text: text.into(), form: Form::Tight }
    }

    pub fn loose(text: String) -> Expr {
        Expr { text, form: Form::Loose }
    }

    /// A variable with this many lanes.
    pub fn variable(name: String, lanes: u32) -> Expr {
        Expr { text: name, form: if lanes > 1 { Form::Array } else { Form::Tight } }
    }

    pub fn is_array(&self) -> bool {
        self.form == Form::Array
    }

    /// A scalar stands for itself in every lane.
    pub fn lane(&self, index: &str) -> Expr {
        if self.is_array() { Expr::tight(format!("{}[{index}]", self.text)) } else { self.clone() }
    }

    pub fn constant(elem: Elem, lane: u64) -> Expr {
        let digits = if lane < 1 << 20 { lane.to_string() } else { format!("{lane:#x}") };
        let text = match elem {
            Elem::Bool => (lane != 0).to_string(),
            Elem::I8 | Elem::I16 => format!("({}){lane}", type_name(elem)),
            Elem::I32 => format!("{digits}u"),
            Elem::I64 => format!("{digits}ul"),
            _ if elem.float(lane).is_nan() => {
                format!("as_{}({})", type_name(elem), Expr::constant(Elem::int(elem.bits()), lane))
            }
            _ if elem.float(lane).is_infinite() => {
                let sign = if lane & elem.sign_bit() == 0 { "" } else { "-" };
                format!("{sign}{}", if elem == Elem::F32 { "INFINITY" } else { "(double)INFINITY" })
            }
            Elem::F32 => format!("{:?}f", f32::from_bits(lane as u32)),
            Elem::F64 => format!("{:?}", f64::from_bits(lane)),
        };
        if text.starts_with('-') { Expr::loose(text) } else { Expr::tight(text) }
    }

    /// This integer of type `elem`, read as signed.
    pub fn signed(&self, elem: Elem) -> Expr {
        Expr::tight(format!("as_{}({})", signed_name(elem), self.text))
    }

    pub fn cast(&self, elem: Elem) -> Expr {
        Expr::tight(format!("({}){self}", type_name(elem)))
    }

    /// The bits of this lane, as an unsigned integer.
    pub fn to_bits(&self, elem: Elem) -> Expr {
        if elem.is_float() {
            Expr::tight(format!("as_{}({})", type_name(Elem::int(elem.bits())), self.text))
        } else {
            self.clone()
        }
    }

    /// The lane that the low bits of this unsigned integer hold.
    pub fn bits_as(&self, elem: Elem) -> Expr {
        match elem {
            Elem::F32 | Elem::F64 => {
                Expr::tight(format!("as_{}({})", type_name(elem), self.cast(Elem::int(elem.bits()))))
            }
            _ => self.cast(elem),
        }
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.form == Form::Loose { write!(f, "({})", self.text) } else { f.write_str(&self.text) }
    }
}

pub fn type_name(elem: Elem) -> &'static str {
    ["bool", "uchar", "ushort", "uint", "ulong", "float", "double"][elem as usize]
}

pub fn signed_name(elem: Elem) -> &'static str {
    type_name(elem).trim_start_matches('u')
}

/// The type in memory and in a kernel's parameters, where OpenCL allows no `bool`.
pub fn stored_name(elem: Elem) -> &'static str {
    type_name(if elem == Elem::Bool { Elem::I8 } else { elem })
}
