//! Attributes. None is ignored, except those with which Rust code talks to its own tools.

use super::ast::{Expr, ExprKind, Function, LoopHead, Path, Substitute};
use super::expression::Structs;
use super::{Parser, Token, literal};
use crate::diagnostic::{Mistake, Result, mistake};
use crate::source::Span;
use crate::{Argument, Attribute};
use swath_ir::{Condition, Demand, Flags, Intrinsic};
use swath_target::native_from_name;

const ON_FUNCTIONS: [&str; 8] =
    ["inline", "identity", "associative", "commutative", "flush_denormals", "substitute", "test", "expect"];
const ON_LOOPS: [&str; 3] = ["vectorize", "unroll", "parallel"];
const FOR_RUST: [&str; 6] = ["allow", "derive", "doc", "must_use", "no_mangle", "rustfmt"];

pub(super) struct RawAttribute {
    name: Span,
    /// The expression or path that `identity` and `substitute` begin with.
    operand: Option<Expr>,
    arguments: Vec<RawArgument>,
}

struct RawArgument {
    key: Option<Span>,
    value: Span,
    /// The content, if the value is a string.
    string: Option<String>,
}

impl<'a> Parser<'a> {
    #[inline]
    pub(super) fn attributes(&mut self) -> Result<Vec<RawAttribute>> {
        if self.at(Token::Hash) { self.outer_attributes() } else { Ok(Vec::new()) }
    }

    fn outer_attributes(&mut self) -> Result<Vec<RawAttribute>> {
        let mut attributes = Vec::new();
        while self.eat(Token::Hash) {
            attributes.extend(self.attribute()?);
        }
        Ok(attributes)
    }

    /// The `#![...]` at the start of a block or file.
    pub(super) fn inner_attributes(&mut self) -> Result<Vec<RawAttribute>> {
        let (is_file, mut attributes) = (self.next == 0, Vec::new());
        while self.at(Token::Hash) && self.peek_second() == Token::Bang {
            self.bump();
            self.bump();
            attributes.extend(self.attribute()?);
        }
        if is_file {
            self.refuse_attributes(&attributes)?;
        }
        Ok(attributes)
    }

    fn attribute(&mut self) -> Result<Option<RawAttribute>> {
        self.expect(Token::OpenBracket)?;
        let name = self.name("an attribute's name")?;
        if FOR_RUST.contains(&self.file.text(name)) {
            while !matches!(self.peek(), Token::CloseBracket | Token::End) {
                self.bump();
            }
            return self.expect(Token::CloseBracket).map(|_| None);
        }
        let mut attribute = RawAttribute { name, operand: None, arguments: Vec::new() };
        if self.eat(Token::OpenParen) {
            if matches!(self.file.text(name), "identity" | "substitute") {
                attribute.operand = Some(self.expression(Structs::Allowed)?);
                if !self.at(Token::CloseParen) {
                    self.expect(Token::Comma)?;
                }
            }
            attribute.arguments = self.list(Token::CloseParen, Self::attribute_argument)?.into();
        }
        self.expect(Token::CloseBracket)?;
        Ok(Some(attribute))
    }

    fn attribute_argument(&mut self) -> Result<RawArgument> {
        let mut key = None;
        if self.peek_second() == Token::Equal {
            key = Some(self.name("a name")?);
            self.bump();
        }
        let string = match self.peek() {
            Token::Str => Some(literal::string(self.text(), self.span())?),
            Token::Name | Token::Number | Token::True | Token::False => None,
            _ => return Err(self.expected("a word, a number or a string")),
        };
        Ok(RawArgument { key, value: self.bump(), string })
    }

    pub(super) fn refuse_attributes(&self, attributes: &[RawAttribute]) -> Result<()> {
        attributes.first().map_or(Ok(()), |attribute| Err(self.misplaced(attribute)))
    }

    fn misplaced(&self, attribute: &RawAttribute) -> Box<Mistake> {
        let name = self.file.text(attribute.name);
        let place = match name {
            "fp" => "a function, a block or a statement",
            "repr" => "a struct",
            _ if ON_FUNCTIONS.contains(&name) => "a function with a body",
            _ if ON_LOOPS.contains(&name) => "a `for` loop",
            _ => {
                let known = ON_FUNCTIONS.into_iter().chain(ON_LOOPS).chain(["fp", "repr"]);
                return mistake(attribute.name, format!("unknown attribute `{name}`")).suggest(name, known);
            }
        };
        mistake(attribute.name, format!("`#[{name}]` belongs on {place}"))
    }

    #[inline]
    pub(super) fn attributed(&self, expr: Expr, attributes: Vec<RawAttribute>) -> Result<Expr> {
        if attributes.is_empty() { Ok(expr) } else { self.apply_to_expression(expr, &attributes) }
    }

    fn apply_to_expression(&self, mut expr: Expr, attributes: &[RawAttribute]) -> Result<Expr> {
        let mut permissions = None;
        for attribute in attributes {
            let hints = match &mut expr.kind {
                ExprKind::Loop(found) if matches!(found.head, LoopHead::For(..)) => Some(&mut found.hints),
                _ => None,
            };
            match (self.file.text(attribute.name), hints) {
                ("fp", _) => permissions = Some(self.permissions(attribute, permissions.unwrap_or_default())?),
                ("vectorize", Some(hints)) => hints.vectorize = self.demand(attribute, Demand::Always)?,
                ("unroll", Some(hints)) => hints.unroll = self.switch(attribute)?,
                ("parallel", Some(hints)) => hints.parallel = self.switch(attribute)?,
                _ => return Err(self.misplaced(attribute)),
            }
        }
        let Some((flags, strict)) = permissions else { return Ok(expr) };
        Ok(Expr { span: expr.span, kind: ExprKind::Flagged { flags, strict, inner: Box::new(expr) } })
    }

    pub(super) fn apply_to_function(&self, function: &mut Function, mut attribute: RawAttribute) -> Result<()> {
        let attributes = &mut function.attributes;
        match self.file.text(attribute.name) {
            _ if attributes.external => return Err(self.misplaced(&attribute)),
            "fp" => function.flags = self.permissions(&attribute, (function.flags, false))?.0,
            "inline" => attributes.inline = self.demand(&attribute, Demand::Auto)?,
            "associative" => attributes.associative = self.switch(&attribute)?,
            "commutative" => attributes.commutative = self.switch(&attribute)?,
            "flush_denormals" => attributes.flush_denormals = self.switch(&attribute)?,
            "intrinsic" if self.is_library => attributes.intrinsic = Some(self.intrinsic(&attribute)?),
            "identity" => {
                self.switch(&attribute)?;
                let missing = || mistake(attribute.name, "`#[identity]` needs a value, as in `#[identity(0)]`");
                function.identity = Some(attribute.operand.take().ok_or_else(missing)?);
            }
            "substitute" => match attribute.operand.take().map(|operand| operand.kind) {
                Some(ExprKind::Path(original)) => function.substitutes.push(self.substitute(original, &attribute)?),
                _ => {
                    let error = mistake(attribute.name, "`#[substitute]` begins with the name of the original");
                    return Err(error.help("write `#[substitute(original, when = \"avx2\")]`"));
                }
            },
            "test" | "expect" => function.tests.push(self.published(attribute)),
            _ => return Err(self.misplaced(&attribute)),
        }
        Ok(())
    }

    /// Whether a struct with these attributes is `#[repr(C)]`.
    pub(super) fn has_c_layout(&self, attributes: &[RawAttribute]) -> Result<bool> {
        for attribute in attributes {
            match (self.file.text(attribute.name), &attribute.arguments[..]) {
                ("repr", [RawArgument { key: None, value, .. }]) if self.file.text(*value) == "C" => {}
                ("repr", _) => return Err(mistake(attribute.name, "the only `#[repr]` is `#[repr(C)]`")),
                _ => return Err(self.misplaced(attribute)),
            }
        }
        Ok(!attributes.is_empty())
    }

    /// Adds the flags of an `#[fp]` to those before it. The `bool` says whether outer flags are dropped.
    fn permissions(&self, attribute: &RawAttribute, (mut flags, mut strict): (Flags, bool)) -> Result<(Flags, bool)> {
        if attribute.arguments.is_empty() {
            return Err(mistake(attribute.name, "`#[fp]` needs flags, as in `#[fp(reassoc, contract)]`"));
        }
        for argument in &attribute.arguments {
            let word = self.file.text(argument.key.unwrap_or(argument.value).to(argument.value));
            match Flags::from_name(word) {
                Some(named) => flags = flags | named,
                None if word == "strict" => strict = true,
                None => {
                    let known = Flags::NAMED.into_iter().map(|(name, _)| name).chain(["strict"]);
                    let choices = format!("the flags are {}", known.clone().collect::<Vec<_>>().join(", "));
                    let error = mistake(argument.value, format!("unknown floating-point flag `{word}`"));
                    return Err(error.help(choices).suggest(word, known));
                }
            }
        }
        Ok((flags, strict))
    }

    fn demand(&self, attribute: &RawAttribute, plain: Demand) -> Result<Demand> {
        match attribute.arguments[..] {
            [] => Ok(plain),
            [RawArgument { key: None, value, .. }] if self.file.text(value) == "always" => Ok(Demand::Always),
            [RawArgument { key: None, value, .. }] if self.file.text(value) == "never" => Ok(Demand::Never),
            _ => {
                let message = format!("`#[{}]` takes `always`, `never` or nothing", self.file.text(attribute.name));
                Err(mistake(attribute.arguments[0].value, message))
            }
        }
    }

    /// An attribute that only turns something on.
    fn switch(&self, attribute: &RawAttribute) -> Result<bool> {
        attribute.arguments.first().map_or(Ok(true), |extra| {
            Err(mistake(extra.value, format!("`#[{}]` does not take this argument", self.file.text(attribute.name))))
        })
    }

    fn key(&self, argument: &RawArgument) -> &'a str {
        self.file.text(argument.key.unwrap_or(argument.value))
    }

    fn condition(&self, argument: &RawArgument) -> Result<Condition> {
        let text = argument.string.as_ref().ok_or_else(|| mistake(argument.value, "features are written in quotes"))?;
        Condition::parse(text).map_err(|message| mistake(argument.value, message))
    }

    fn substitute(&self, original: Path, attribute: &RawAttribute) -> Result<Substitute> {
        let mut substitute = Substitute { original, when: Condition::default(), tolerance: 0 };
        for argument in &attribute.arguments {
            match self.key(argument) {
                "when" => substitute.when = substitute.when.and(self.condition(argument)?),
                "tolerance" => {
                    let ulps = self.file.text(argument.value).replace('_', "").parse();
                    substitute.tolerance =
                        ulps.map_err(|_| mistake(argument.value, "a tolerance is a whole number of ULPs"))?;
                }
                other => {
                    let error = mistake(argument.key.unwrap_or(argument.value), format!("unknown argument `{other}`"));
                    return Err(error.help("`#[substitute]` takes `when = \"...\"` and `tolerance = ULPS`"));
                }
            }
        }
        Ok(substitute)
    }

    fn intrinsic(&self, attribute: &RawAttribute) -> Result<Intrinsic> {
        let mut intrinsic = Intrinsic { requires: Default::default(), native: None, approximate: false };
        for argument in &attribute.arguments {
            match (self.key(argument), argument.string.as_deref().and_then(native_from_name)) {
                ("requires", _) => intrinsic.requires = self.condition(argument)?.present,
                ("native", Some(native)) => intrinsic.native = Some(native),
                ("approximate", _) => intrinsic.approximate = true,
                _ => return Err(mistake(argument.value, "unknown argument or instruction")),
            }
        }
        Ok(intrinsic)
    }

    fn published(&self, attribute: RawAttribute) -> Attribute {
        let owned = |span| self.file.text(span).to_owned();
        let arguments = attribute.arguments.into_iter().map(|argument| Argument {
            pos: argument.key.unwrap_or(argument.value).pos(),
            key: argument.key.map(owned),
            is_string: argument.string.is_some(),
            value: argument.string.unwrap_or_else(|| owned(argument.value)),
        });
        Attribute { pos: attribute.name.pos(), name: owned(attribute.name), arguments: arguments.collect() }
    }
}
