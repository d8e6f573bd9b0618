//! Operators and built-ins on `Complex` and `Array`, which are calls of the library.
//!
//! | written | called |
//! | --- | --- |
//! | `z * w`, `z * 2.0`, `2.0 * z` | `Complex::mul`, `Complex::mul_real`, `Complex::real_mul` |
//! | `exp(z)`, `-z` | `Complex::exp`, `Complex::neg` |
//! | `z += w` | `Complex::modify(&mut z, w, Complex::add)` |
//! | `a == b`, of `Array`s | `array::eq` |
//! | `a < b`, of slices | `strings::lt` |

use super::Checker;
use super::call::Argument;
use crate::builtin::Builtin;
use crate::diagnostic::{Result, mistake};
use crate::library;
use crate::source::Span;
use crate::substitute::Original;
use crate::syntax::ast::Expr;
use crate::tree::Node;
use crate::types::{Head, Ty};
use crate::unit::Def;

impl<'a> Checker<'_, 'a> {
    /// The struct, if `ty` is the library's `Complex`.
    #[inline]
    pub(super) fn complex(&self, ty: Ty) -> Option<Def<'a>> {
        match self.head(ty) {
            Head::Struct(def) if def.unit.is_library && def.name() == "Complex" => Some(def),
            _ => None,
        }
    }

    /// The hint for what follows an operator whose left side is of type `left`. The `2` of `z * 2` is a real number.
    #[inline]
    pub(super) fn operand_hint(&self, left: Ty, right: &Expr) -> Ty {
        if right.is_untyped_number() && self.complex(left).is_some() { self.types().inner(left) } else { left }
    }

    /// The library's function for `builtin` on operands of these types, if it has one.
    #[inline]
    pub(super) fn overload(&self, builtin: Builtin, operands: &[Ty]) -> Result<Option<Def<'a>>> {
        if matches!(builtin, Builtin::Lt | Builtin::Le | Builtin::Gt | Builtin::Ge)
            && matches!(self.head(operands[0]), Head::Slice { .. } | Head::Array)
        {
            return library::item("strings", builtin.name());
        }
        let may_have_one = operands.iter().any(|&ty| matches!(self.head(ty), Head::Struct(_) | Head::NdArray(_)));
        if may_have_one { self.find_overload(builtin.name(), operands) } else { Ok(None) }
    }

    fn find_overload(&self, name: &str, operands: &[Ty]) -> Result<Option<Def<'a>>> {
        if let Head::NdArray(_) = self.head(operands[0]) {
            return library::item("array", name);
        }
        let Some(complex) = operands.iter().find_map(|&ty| self.complex(ty)) else { return Ok(None) };
        Ok(match *operands {
            [left, _] if self.complex(left).is_none() => complex.member(&format!("real_{name}")),
            [_, right] if self.complex(right).is_none() => complex.member(&format!("{name}_real")),
            _ => complex.member(name),
        })
    }

    pub(super) fn call_overload(&mut self, function: Def<'a>, operands: Vec<Node<'a>>, span: Span) -> Result<Node<'a>> {
        self.call_def(function, operands.into_iter().map(Argument::Receiver).collect::<Vec<_>>().into(), span)
    }

    /// `target op= value`, for a complex target.
    pub(super) fn modify_complex(
        &mut self,
        target: Node<'a>,
        builtin: Builtin,
        value: Node<'a>,
        at: Span,
    ) -> Result<Node<'a>> {
        let functions = library::item("complex", "modify")?.zip(self.overload(builtin, &[target.ty, value.ty])?);
        let Some((modify, operator)) = functions else {
            return Err(mistake(at, format!("`{}` has no `{}`", self.show(target.ty), builtin.name())));
        };
        // As for numbers, the right side is worked out first.
        let arguments = vec![
            Argument::Checked(value),
            Argument::Receiver(target),
            Argument::Named(Original::Function(operator), at),
        ];
        self.call_def(modify, arguments.into(), at)
    }

    /// `==` compares the leaves of a value, and those of some values are not their elements.
    pub(super) fn require_comparable(&self, ty: Ty, at: Span) -> Result<()> {
        let types = self.types();
        let is_mixed = |elem: Ty| types.layout(elem, self.session.shape).is_none_or(|layout| layout.is_mixed);
        // A type can share its parts, and so have far more leaves than nodes.
        let (mut waiting, mut seen) = (vec![ty], rustc_hash::FxHashSet::default());
        while let Some(ty) = waiting.pop() {
            let is_refused = match self.head(ty) {
                Head::NdArray(_) => true,
                Head::Slice { .. } if matches!(self.head(types.inner(ty)), Head::Slice { .. }) => true,
                Head::Slice { .. } | Head::Array => {
                    let element = types.inner(ty);
                    types.is_record(element) && self.complex(element).is_none() && is_mixed(element)
                }
                _ => false,
            };
            if is_refused {
                let message = format!("`{}` cannot be compared as a whole here", self.show(ty));
                return Err(mistake(at, message).help("compare its elements"));
            }
            waiting.extend(types.parts(ty).iter().filter(|&&part| seen.insert(part)));
        }
        Ok(())
    }
}
