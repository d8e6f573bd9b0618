//! What assertions and `dbg!` say. `swath_ir::format_message` describes the texts.

use super::ndarray::View;
use super::place::Place;
use super::{Flow, Lowerer};
use crate::builtin::Builtin;
use crate::diagnostic::Result;
use crate::source::Span;
use crate::syntax::ast::{ItemKind, Operator};
use crate::syntax::format::one_line;
use crate::tree::{Assertion, Kind, Node, Piece};
use crate::types::{Head, Ty, Tys};
use crate::{Extern, HostType, Scalar};
use swath_ir::{Cause, Demand, Elem, Hints, MAX_DETAILS, Op, PRINT, Table, TrapKind, Type, Value, Values};

impl<'a> Lowerer<'_, 'a> {
    pub(super) fn assertion(&mut self, Assertion { condition, message }: &Assertion<'a>, span: Span) -> Flow<()> {
        let holds = condition.as_ref().map(|condition| self.single(condition)).transpose()?;
        let is_harmless = |piece: &Piece<'a>| !matches!(piece, Piece::Value(node, _) if !self.is_harmless(node));
        let trap = |lowerer: &mut Self| {
            let (cause, details) = lowerer.cause(message, span)?;
            lowerer.b.trap_with(cause, &details);
            Ok(Values::new())
        };
        match holds {
            None => drop(trap(self)?),
            // The passes know a `check` best, but its details are worked out whether or not it fails.
            Some(holds) if message.iter().all(is_harmless) => {
                let (cause, details) = self.cause(message, span)?;
                self.b.check_with(holds, cause, &details);
            }
            Some(holds) => {
                let fails = self.b.not(holds);
                self.b.begin_if_hinted(fails, Hints { cold: true, ..Hints::default() });
                self.region(trap)?;
                self.b.end(&[]);
            }
        }
        Ok(())
    }

    /// Whether working out `node` takes little, changes nothing and cannot trap.
    fn is_harmless(&self, node: &Node<'a>) -> bool {
        match &node.kind {
            Kind::Number(_) | Kind::Lane(_) | Kind::Const(_) | Kind::Local(_) => true,
            Kind::Field(inner, _) | Kind::Deref(inner) => self.is_harmless(inner),
            Kind::Builtin(Builtin::Len | Builtin::Cast, operands) => operands.iter().all(|it| self.is_harmless(it)),
            Kind::Chain(first, links) => {
                let is_sum = |operator| matches!(operator, Operator::Builtin(Builtin::Add | Builtin::Sub));
                self.is_harmless(first)
                    && links.iter().all(|link| is_sum(link.operator) && self.is_harmless(&link.operand))
            }
            _ => false,
        }
    }

    /// A trap has room for a few scalars. Any other argument is shown as its source.
    fn cause(&mut self, message: &[Piece<'a>], span: Span) -> Flow<(Cause, Values)> {
        let (mut text, mut details) = (String::new(), Values::new());
        for piece in message {
            match piece {
                Piece::Text(words) => text += &escaped(words),
                Piece::Value(node, options) => {
                    let shown = match self.types().scalar(node.ty) {
                        Some(scalar) => Some((self.value(node)?, scalar)),
                        None => None,
                    };
                    match shown.filter(|(values, _)| details.len() + values.len() <= MAX_DETAILS) {
                        Some((values, scalar)) => {
                            let (placeholder, bits) = self.placeholder(&values, scalar, options);
                            text += &placeholder;
                            details.extend(bits);
                        }
                        None => text += &escaped(&format!("<{}>", one_line(self.source_text(node.span)))),
                    }
                }
            }
        }
        self.at(span);
        if text.is_empty() {
            return Ok((TrapKind::AssertionFailed.into(), details));
        }
        let table = self.module.add_table(Table { elem: Elem::I8, bytes: text.trim_start().as_bytes().into() });
        Ok((Cause::assertion(table), details))
    }

    fn source_text(&self, span: Span) -> &'a str {
        let unit = self.session.program.units.iter().find(|unit| unit.file.holds(span.pos()));
        unit.map_or("", |unit| unit.file.text(span))
    }

    /// How a text names the scalar with the leaves `values`, and its bits.
    fn placeholder(&mut self, values: &[Value], scalar: Scalar, options: &str) -> (String, Values) {
        if scalar.is_half() {
            let widened = self.widen_half(values[0], scalar);
            return self.placeholder(&[widened], Scalar::F32, options);
        }
        let ty = self.b.ty(values[0]);
        let (name, bits) = match scalar {
            Scalar::Bool => ("bool".into(), values.into()),
            _ if scalar.is_float() => {
                let bits = self.b.bitcast(values[0], Type::scalar(Elem::int(ty.bits())));
                (format!("f{}", ty.bits()), [bits][..].into())
            }
            _ => (
                format!("{}{}", if scalar.is_signed() { 'i' } else { 'u' }, ty.bits() as usize * values.len()),
                values.into(),
            ),
        };
        (format!("{{{name}:{options}}}"), bits)
    }

    /// `dbg!(value)`, whose argument is written as `text`.
    pub(super) fn debug(&mut self, value: Option<&Node<'a>>, text: &str, span: Span) -> Flow<Values> {
        let values = value.map_or(Ok(Values::new()), |node| self.value(node))?;
        self.at(span);
        let location = self.session.program.locate(span.pos()).map(|location| format!("[{location}]"));
        self.print(&escaped(&location.unwrap_or_default()))?;
        if let Some(node) = value {
            self.print(&escaped(&format!(" {text} = ")))?;
            let place = self.hold(values.clone(), node.ty, false, span)?;
            self.show(&place, node.ty, span)?;
        }
        self.print("\n")?;
        Ok(values)
    }

    /// Prints what is at `place`, as Rust's `{:?}` does.
    fn show(&mut self, place: &Place, ty: Ty, span: Span) -> Result<()> {
        if let Some(scalar) = self.types().scalar(ty) {
            let values = self.view(place, ty, span)?;
            let (placeholder, bits) = self.placeholder(&values, scalar, "?");
            for value in bits {
                let word = self.b.resize(value, Elem::I64, false);
                self.print_word(false, word)?;
            }
            return self.print(&placeholder);
        }
        match self.types().head(ty) {
            Head::Reference { .. } => self.show(place, self.types().inner(ty), span),
            Head::Tuple => self.show_fields(
                place,
                ty,
                ["(", if self.types().fields(ty).len() == 1 { ",)" } else { ")" }],
                &[],
                span,
            ),
            Head::Struct(def) if let ItemKind::Struct { fields, .. } = &def.item.kind => {
                let names: Vec<&str> = fields.iter().filter_map(|field| Some(def.text(field.0?))).collect();
                self.print(def.name())?;
                let brackets = match (fields.len(), names.len()) {
                    (0, _) => ["", ""],
                    (_, 0) => ["(", ")"],
                    _ => [" {{ ", " }}"],
                };
                self.show_fields(place, ty, brackets, &names, span)
            }
            Head::Slice { .. } | Head::Array | Head::Vector => {
                let count = match self.types().head(ty) {
                    Head::Slice { .. } => {
                        let slice = self.view(place, ty, span)?[0];
                        self.element_count(slice, ty)
                    }
                    _ => self.b.usize(self.types().length(ty)),
                };
                self.show_list(count, &|lowerer, index| {
                    let element = lowerer.element(place, ty, index, span)?;
                    lowerer.show(&element, lowerer.types().inner(ty), span)
                })
            }
            Head::NdArray(_) => {
                let leaves = self.view(place, ty, span)?;
                let view = self.view_of(&leaves, ty);
                self.show_view(&view, span)
            }
            _ => self.print(&escaped(&self.types().show(ty))),
        }
    }

    fn show_fields(&mut self, place: &Place, ty: Ty, brackets: [&str; 2], names: &[&str], span: Span) -> Result<()> {
        self.print(brackets[0])?;
        for (index, field) in Tys::from(self.types().fields(ty)).into_iter().enumerate() {
            let name = names.get(index).map(|name| format!("{name}: ")).unwrap_or_default();
            self.print(&format!("{}{name}", if index > 0 { ", " } else { "" }))?;
            self.show(&place[self.field_leaves(ty, index)].into(), field, span)?;
        }
        self.print(brackets[1])
    }

    fn show_view(&mut self, view: &View, span: Span) -> Result<()> {
        self.show_list(view.axes[0].extent, &|lowerer, index| {
            let part = lowerer.along(view, 0, index, span)?;
            if view.axes.len() == 1 {
                return lowerer.show(&part, view.elem, span);
            }
            let leaves: Values = part.iter().map(|&part| lowerer.get(part, lowerer.leaf(Ty::USIZE))).collect();
            lowerer.show_view(&View::from_leaves(&leaves, view.elem), span)
        })
    }

    fn show_list(&mut self, count: Value, show_item: &dyn Fn(&mut Self, Value) -> Result<()>) -> Result<()> {
        self.print("[")?;
        let range = [self.b.usize(0), count, self.b.usize(1)];
        let index = self.b.begin_for(range, &[], &[], Hints { vectorize: Demand::Never, ..Hints::default() }).1[0];
        let is_later = self.b.binary_imm(Op::Ne, index, 0);
        self.b.begin_if(is_later);
        self.print(", ")?;
        self.b.end(&[]);
        show_item(self, index)?;
        self.b.end(&[]);
        self.print("]")
    }

    fn print(&mut self, text: &str) -> Result<()> {
        text.as_bytes().chunks(8).try_for_each(|bytes| {
            let word = self.b.constant(Type::I64, bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)));
            self.print_word(true, word)
        })
    }

    fn print_word(&mut self, is_text: bool, word: Value) -> Result<()> {
        if self.externs.iter().all(|known| known.name != PRINT) {
            let pos = self.b.pos;
            let mut declared = self.build(PRINT.into(), Span::at(pos), |lowerer| {
                [Type::BOOL, Type::I64].into_iter().for_each(|ty| _ = lowerer.b.param(ty));
                lowerer.b.set_result_types(Vec::new());
                Ok(())
            })?;
            declared.attributes.external = true;
            let parameters = [Scalar::Bool, Scalar::U64].map(HostType::Scalar).into();
            let function = self.module.add_function(declared);
            self.externs.push(Extern { name: PRINT.into(), function, parameters, result: None });
        }
        let id = self.externs.iter().find(|known| known.name == PRINT).expect("it has been declared").function;
        let (function, is_text) = (self.named(id, false), self.b.bool(is_text));
        self.b.call(function, &[is_text, word], 1, &[]);
        Ok(())
    }
}

/// So that no brace in it starts a placeholder.
fn escaped(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}
