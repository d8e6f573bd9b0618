//! The function around the body: its name, parameters, result and attributes, and its way into a program.

use super::operand::Local;
use super::record::Record;
use super::{Builder, Operand, Outcome, Type, Value};
use crate::diagnostic::Result;
use crate::names::{Resolver, Segment};
use crate::origin::Origin;
use crate::source::{File, MAX_SOURCE_BYTES, Span};
use crate::syntax::ast::{self, Item, ItemKind};
use crate::types::{Holds, Ty, Tys};
use crate::unit::{Namespace, Unit};
use crate::{Program, Scalar};
use rustc_hash::FxHashSet;
use std::{fmt, sync::Arc};
use swath_ir::{Attributes, Demand};

/// It can grow until the end, so it is recorded after the body.
pub(super) struct Header {
    pub name: String,
    origin: Origin,
    pub parameters: Vec<Parameter>,
    names: FxHashSet<String>,
    result: Option<(Type, Ty)>,
    attributes: Attributes,
    identity: Option<(Scalar, u128)>,
    /// The function has called itself, so its signature must stay.
    pub is_settled: bool,
    pub has_returned: bool,
}

pub(super) struct Parameter {
    pub name: String,
    written: Type,
    ty: Ty,
}

impl Builder<'_> {
    pub fn parameter(&mut self, name: &str, written: Type) -> Outcome<Value> {
        self.require_identifier(name)?;
        if self.header.is_settled {
            return Err(self.refusal("the function has called itself, so it can take no more parameters".into()));
        }
        let ty = self.import(&written)?;
        if !self.header.names.insert(name.to_owned()) {
            return Err(self.refusal(format!("there is a parameter `{name}` already")));
        }
        let parameter = Some(self.header.parameters.len() as u32);
        self.header.parameters.push(Parameter { name: name.to_owned(), written, ty });
        Ok(self.add_local(Local { ty, mutable: false, depth: 0, scope: 0, parameter }))
    }

    pub fn result(&mut self, written: Type) -> Outcome<()> {
        if self.header.result.is_some() || self.header.is_settled || self.header.has_returned {
            let message = "the result is declared once, before the function returns or calls itself";
            return Err(self.refuse(message).help("a tuple holds several values").into());
        }
        let ty = self.import(&written)?;
        if self.session.types.holds(ty, Holds::REFERENCE) {
            return Err(self.refuse("a reference cannot be returned").help("return the value itself").into());
        }
        self.header.result = Some((written, ty));
        Ok(())
    }

    pub fn attributes(&mut self) -> &mut Attributes {
        &mut self.header.attributes
    }

    /// `#[identity]`
    pub fn identity(&mut self, scalar: Scalar, bits: u128) {
        self.header.identity = Some((scalar, bits));
    }

    /// The name of the function.
    pub fn function_name(&self) -> &str {
        &self.header.name
    }

    /// The program with the function in it. The builder is of no more use after a success.
    pub fn finish(&mut self) -> Outcome<Program> {
        if !self.outer.is_empty() {
            let begun = self.origins.find(self.scope.start.start - self.record.start).map(|place| place.to_string());
            let message = format!("the {} begun at {} has not ended", self.scope.noun(), begun.unwrap_or_default());
            return Err(self.refusal(message));
        }
        self.require_result(self.header.result_type())?;
        self.require_operator()?;
        self.origins.set(self.record.text.len() as u32, &self.header.origin);
        self.record.word("\n");
        let body = Some(self.scope.block(&mut self.record));
        self.record.word("\n");
        let (name, function) = self.header.write(&mut self.record);
        if self.record.start as usize - 1 + self.record.text.len() > MAX_SOURCE_BYTES {
            return Err(self.refusal("the function is too large: the limit is that of 16 MiB of source".into()));
        }
        let kind = ItemKind::Function(Box::new(ast::Function { body, ..function }));
        let item = Item { name, scope: None, owner: None, generics: Vec::new(), kind };
        let (text, origins) = (std::mem::take(&mut self.record.text), std::mem::take(&mut self.origins));
        let file = File::built(self.header.name.clone(), text, self.record.start, origins);
        let mut unit = Unit::new(Arc::new(file), vec![item], String::new(), false)?;

        let mut program = self.session.program.clone();
        unit.extends = Some(std::mem::replace(&mut program.root, self.session.program.units.len()));
        program.units.push(Arc::new(unit));
        Ok(program)
    }

    pub(super) fn own_type(&mut self) -> Ty {
        let parameters: Tys = self.header.parameters.iter().map(|parameter| parameter.ty).collect();
        self.session.types.function(&parameters, self.header.result_type())
    }

    fn require_operator(&mut self) -> Result<()> {
        let (Header { attributes, identity, parameters, .. }, result) = (&self.header, self.header.result_type());
        let is_operator = parameters.iter().map(|parameter| parameter.ty).eq([result, result]);
        if !is_operator && (attributes.associative || attributes.commutative || identity.is_some()) {
            return Err(self.refuse("only a `fn(T, T) -> T` has an identity, or is associative or commutative"));
        }
        match *identity {
            Some((scalar, bits)) => {
                self.require(self.ty(Operand::Constant(scalar, bits))?, self.session.types.lanes(result).0)
            }
            None => Ok(()),
        }
    }

    pub(super) fn require_new_name(&self, name: &str) -> Result<()> {
        self.require_identifier(name)?;
        if self.session.program.stored.is_some() {
            return Err(self
                .refuse("a builder extends source, not bitcode")
                .help("build first, and then write bitcode"));
        }
        let (program, segment) = (self.session.program, Segment { text: name, span: Span::NONE });
        match Resolver::quiet(program).declared(program.root(), segment, Span::NONE, Namespace::Values)? {
            Some(_) => Err(self.refuse(format!("the module has a `{name}` already"))),
            None => Ok(()),
        }
    }

    /// Names go into C headers and OpenCL C, so they are no freer than in source.
    fn require_identifier(&self, name: &str) -> Result<()> {
        let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        // The builder's own values are called `_1`, `_2` and so on.
        let is_number = name.strip_prefix('_').unwrap_or(name).bytes().next().is_none_or(|byte| byte.is_ascii_digit());
        if !is_word || is_number || matches!(name, "self" | "Self") {
            let error = self.refuse(format!("{name:?} cannot be a name"));
            return Err(error.help(
                "a name has ASCII letters, digits and `_`, and starts with neither a digit nor `_` and a digit",
            ));
        }
        Ok(())
    }
}

impl Header {
    pub fn new(name: &str, origin: Origin) -> Header {
        Header {
            name: name.to_owned(),
            origin,
            parameters: Vec::new(),
            names: FxHashSet::default(),
            result: None,
            attributes: Attributes::default(),
            identity: None,
            is_settled: false,
            has_returned: false,
        }
    }

    pub fn result_type(&self) -> Ty {
        self.result.as_ref().map_or(Ty::UNIT, |&(_, ty)| ty)
    }

    /// Returns the name, and the function without its body.
    fn write(&self, record: &mut Record) -> (Span, ast::Function) {
        let attributes = self.attributes.clone();
        for (attribute, is_wanted) in [
            ("#[inline(always)]\n", attributes.inline == Demand::Always),
            ("#[inline(never)]\n", attributes.inline == Demand::Never),
            ("#[associative]\n", attributes.associative),
            ("#[commutative]\n", attributes.commutative),
            ("#[flush_denormals]\n", attributes.flush_denormals),
        ] {
            record.word(if is_wanted { attribute } else { "" });
        }
        let identity = self.identity.map(|(scalar, bits)| {
            record.word("#[identity(");
            let identity = record.expr(|record| record.constant(scalar, bits));
            record.word(")]\n");
            identity
        });
        record.word("fn ");
        let name = record.word(&self.name);
        let parameters = record.list(["(", ")"], &self.parameters, |record, parameter| {
            let name = record.word(&parameter.name);
            record.parameter(name, &parameter.written)
        });
        let result = self.result.as_ref().map(|(written, _)| {
            record.word(" -> ");
            record.ty(written)
        });
        (name, ast::Function { parameters, result, attributes, identity, ..ast::Function::default() })
    }
}

/// Prints what has been built so far, as source.
impl fmt::Display for Builder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut header = Record::new(0);
        self.header.write(&mut header);
        write!(f, "{} {}\n{}", header.text, self.record.text, "}".repeat(1 + self.outer.len()))
    }
}
