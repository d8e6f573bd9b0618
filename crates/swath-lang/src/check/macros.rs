//! Assertions with their messages, `panic!` and its kin, and `dbg!`.

use super::Checker;
use super::flow::Flow;
use crate::builtin::Builtin;
use crate::diagnostic::{Mistake, Result, mistake};
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind, Operator};
use crate::syntax::format::{self, Fragment};
use crate::tree::{Assertion, Kind, Link, Node, Pattern, PatternKind, Piece};
use crate::types::{Class, Head, Ty};

/// The assertions may also start with `debug_`.
pub(super) const MACROS: [&str; 10] = [
    "assert",
    "assert_eq",
    "assert_ne",
    "panic",
    "unreachable",
    "todo",
    "unimplemented",
    "matches",
    "compile_error",
    "dbg",
];

pub(super) fn unknown_macro(name: &str, span: Span) -> Box<Mistake> {
    let error = mistake(span, format!("there is no macro `{name}!` of this form"));
    if name.contains("print") { error.help("`dbg!(x)` prints a value") } else { error.suggest(name, MACROS) }
}

impl<'a> Checker<'_, 'a> {
    pub(super) fn macro_call(&mut self, name: Span, arguments: &'a [Expr], span: Span) -> Result<Node<'a>> {
        let text = self.text(name);
        let (comparison, needed) = match text.strip_prefix("debug_").unwrap_or(text) {
            "assert" => (None, 1),
            "assert_eq" => (Some(Builtin::Eq), 2),
            "assert_ne" => (Some(Builtin::Ne), 2),
            "panic" | "unreachable" | "todo" | "unimplemented" => return self.panic(text, arguments, span),
            "dbg" => return self.debug(arguments, span),
            "compile_error" if let [Expr { kind: ExprKind::Str(message), .. }] = arguments => {
                return Err(mistake(span, message));
            }
            "s" => return Err(mistake(span, "`s![...]` can stand only in `slice` or `slice_mut` of an `Array`")),
            _ => return Err(unknown_macro(text, name)),
        };
        if arguments.len() < needed || arguments.get(needed).is_some_and(|next| !matches!(next.kind, ExprKind::Str(_)))
        {
            return Err(mistake(span, format!("`{text}!` takes {}", super::call::count(needed, "argument"))));
        }
        let (operands, written) = arguments.split_at(needed);
        let (mut statements, mut shown) = (Vec::new(), Vec::new());
        let condition = match comparison {
            Some(builtin) => self.comparison(builtin, operands, &mut statements, &mut shown, span)?,
            None => self.coerce(&operands[0], Ty::BOOL)?,
        };
        let mut message = self.message(written)?;
        // The names in the library, and those that the builder makes up, would tell the user nothing.
        let file = &self.instance.def.unit;
        if written.is_empty() && !file.is_library && file.file.origins.is_none() {
            let operands: Vec<String> =
                operands.iter().map(|operand| format::one_line(self.text(operand.span))).collect();
            message.push(Piece::Text(operands.join(if comparison == Some(Builtin::Ne) { " != " } else { " == " })));
        }
        message.append(&mut shown);
        let assertion = Assertion { condition: Some(condition), message: message.into() };
        statements.push(Node::new(Kind::Assert(Box::new(assertion)), Ty::UNIT, span));
        Ok(Node::new(Kind::Block(statements.into(), None), Ty::UNIT, span))
    }

    fn panic(&mut self, name: &str, written: &'a [Expr], span: Span) -> Result<Node<'a>> {
        let mut message = self.message(written)?;
        if written.is_empty() && name != "panic" {
            message.push(Piece::Text(format!("`{name}!` was reached")));
        }
        self.flow = Flow::UNREACHABLE;
        Ok(Node::new(Kind::Assert(Box::new(Assertion { condition: None, message: message.into() })), Ty::NEVER, span))
    }

    /// Whether two values are equal in all lanes, or differ in any. Scalars get variables from new `statements`, so that
    /// the end of the message, `shown`, can have them too.
    fn comparison(
        &mut self,
        builtin: Builtin,
        operands: &'a [Expr],
        statements: &mut Vec<Node<'a>>,
        shown: &mut Vec<Piece<'a>>,
        at: Span,
    ) -> Result<Node<'a>> {
        let hint = operands[0].is_untyped_number().then(|| self.session.types.variable(Class::NUMBER));
        let mut left = self.operand(&operands[0], hint)?;
        let mut right = self.operand(&operands[1], Some(left.ty))?;
        if let Some(function) = self.overload(builtin, &[left.ty, right.ty])? {
            return self.call_overload(function, vec![left, right], at);
        }
        let ty = self.operator(builtin, [(left.ty, left.span), (right.ty, right.span)], at)?;
        if [left.ty, right.ty].iter().all(|&ty| self.types().class(ty).is_within(Class::SCALAR)) {
            for (label, operand) in [(" (left: ", &mut left), (", right: ", &mut right)] {
                let (ty, span) = (operand.ty, operand.span);
                let id = self.declare(Span { end: span.start, ..span }, ty, false);
                let value = std::mem::replace(operand, Node::new(Kind::Local(id), ty, span));
                let pattern = Box::new(Pattern { kind: PatternKind::Bind(id, None), ty, span });
                statements.push(Node::new(Kind::Let(pattern, Some(Box::new(value))), Ty::UNIT, span));
                shown.extend([
                    Piece::Text(label.into()),
                    Piece::Value(Node::new(Kind::Local(id), ty, span), "?".into()),
                ]);
            }
            shown.push(Piece::Text(")".into()));
        }
        let link = Link { operator: Operator::Builtin(builtin), at, operand: right, ty };
        let compared = left.wrap(|left| Kind::Chain(left, [link].into()), ty);
        let across = if builtin == Builtin::Eq { Builtin::All } else { Builtin::Any };
        let is_mask = self.head(ty) == Head::Vector;
        Ok(if is_mask { Node::new(Kind::Builtin(across, [compared].into()), Ty::BOOL, at) } else { compared })
    }

    /// A format string and its arguments, or nothing.
    fn message(&mut self, written: &'a [Expr]) -> Result<Vec<Piece<'a>>> {
        let (text, span, arguments) = match written {
            [] => return Ok(Vec::new()),
            [Expr { kind: ExprKind::Str(text), span }, arguments @ ..] => (text, *span, arguments),
            [other, ..] => return Err(mistake(other.span, "a message starts with a text in quotes")),
        };
        // The arguments are worked out only on the way to the trap.
        let (flow, mut pieces, mut next) = (self.flow.clone(), Vec::new(), 0..);
        for fragment in format::fragments(text) {
            let (name, options) = match fragment {
                Fragment::Text(text) => {
                    pieces.push(Piece::Text(text.into()));
                    continue;
                }
                Fragment::Placeholder { name, options } => (name, options),
            };
            // A precision or a width that is an argument is passed over.
            options.contains('*').then(|| next.next());
            let options = if options.contains(['*', '$']) { "" } else { options };
            let found = match name.parse().ok().or_else(|| name.is_empty().then(|| next.next()).flatten()) {
                Some(place) => arguments.get(place).map(|argument| self.named_argument(argument).1),
                None => arguments.iter().map(|it| self.named_argument(it)).find(|it| it.0 == name).map(|it| it.1),
            };
            let argument =
                found.ok_or_else(|| mistake(span, format!("the message has no argument for `{{{name}}}`")))?;
            pieces.push(match &argument.kind {
                ExprKind::Str(text) => Piece::Text(text.clone()),
                _ => Piece::Value(self.operand(argument, None)?, options.into()),
            });
        }
        self.flow = flow;
        Ok(pieces)
    }

    /// The name and the value of `name = value`. Any other argument is its own name.
    fn named_argument(&self, argument: &'a Expr) -> (&'a str, &'a Expr) {
        match &argument.kind {
            ExprKind::Assign { target, operator: None, value, .. } => (self.text(target.span), value),
            _ => (self.text(argument.span), argument),
        }
    }

    /// As in Rust, it gives its argument, or a tuple of several.
    fn debug(&mut self, arguments: &'a [Expr], span: Span) -> Result<Node<'a>> {
        let mut nodes = Vec::new();
        for argument in arguments {
            let value = Box::new(self.expr(argument, None)?);
            let text = format::one_line(self.text(argument.span));
            nodes.push(Node { ty: value.ty, kind: Kind::Debug(Some(value), text.into()), span });
        }
        if nodes.len() <= 1 {
            return Ok(nodes.pop().unwrap_or_else(|| Node::new(Kind::Debug(None, "".into()), Ty::UNIT, span)));
        }
        let ty = self.make(Head::Tuple, &nodes.iter().map(|node| node.ty).collect::<Vec<_>>());
        Ok(Node::new(Kind::Record(nodes.into()), ty, span))
    }
}
