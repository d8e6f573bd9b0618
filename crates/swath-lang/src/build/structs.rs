//! Structs: making them, and their fields, also behind references and in slices.

use super::{Builder, Definition, Operand, Outcome, Type, Value};
use crate::diagnostic::Result;
use crate::syntax::ast::{ExprKind, Struct};
use crate::types::{Head, Ty, field_names};

impl Builder<'_> {
    /// A value of the struct `written`, from its fields in order.
    pub fn structure(&mut self, written: Type, fields: &[Operand<'_>]) -> Outcome<Value> {
        let ty = self.import(&written)?;
        let Head::Struct(def) = self.session.types.head(ty) else {
            return Err(self.refusal(format!("`{written}` is no struct")));
        };
        let wanted = self.session.types.fields(ty).to_vec();
        if wanted.len() != fields.len() {
            return Err(self.refusal(format!("`{written}` has {} fields, not {}", wanted.len(), fields.len())));
        }
        fields.iter().zip(wanted).try_for_each(|(&field, wanted)| self.require(self.ty(field)?, wanted))?;
        let name = if let Type::Other(name) = &written { name } else { def.name() };
        Ok(self.define(Definition::of(ty), |builder| {
            let path = builder.record.path(name.split("::"), &[]);
            let fields = field_names(def).zip(fields).enumerate().map(|(index, (name, &field))| {
                builder.record.word(if index == 0 { " { " } else { ", " });
                let name = builder.record.word(&name);
                builder.record.word(": ");
                (name, builder.operand(field))
            });
            let fields: Vec<_> = fields.collect();
            builder.record.word(if fields.is_empty() { " {}" } else { " }" });
            ExprKind::Struct(Box::new(Struct { path, fields, base: None }))
        }))
    }

    /// A field of a tuple or struct, by its place.
    pub fn field(&mut self, base: Operand<'_>, index: usize) -> Outcome<Value> {
        let (name, ty) = self.find_field(base, index)?;
        Ok(self.define(Definition::of(ty), |builder| builder.dotted(base, &name)))
    }

    pub fn set_field(&mut self, base: Operand<'_>, index: usize, operand: Operand<'_>) -> Outcome<()> {
        let (name, ty) = self.find_field(base, index)?;
        self.require_mutable(base)?;
        self.require(self.ty(operand)?, ty)?;
        self.assign(|builder| builder.dotted(base, &name), operand);
        Ok(())
    }

    /// `&mut base[index]`
    pub fn borrow_element(&mut self, base: Operand<'_>, index: Operand<'_>) -> Outcome<Value> {
        let elem = self.element(base, index)?;
        self.require_mutable(base)?;
        let ty = self.session.types.make(Head::Reference { mutable: true }, &[elem]);
        Ok(self.define(Definition::of(ty), |builder| {
            builder.record.word("&mut ");
            let place = builder.expr(|builder| builder.indexed(base, |builder| builder.operand(index)));
            ExprKind::Borrow { place: Box::new(place), mutable: true }
        }))
    }

    fn find_field(&self, base: Operand<'_>, index: usize) -> Result<(String, Ty)> {
        let (mut whole, types) = (self.ty(base)?, &self.session.types);
        if let Head::Reference { .. } = types.head(whole) {
            whole = types.inner(whole);
        }
        let name = match types.head(whole) {
            Head::Tuple if index < types.fields(whole).len() => Some(index.to_string()),
            Head::Struct(def) => field_names(def).nth(index),
            _ => None,
        };
        let name = name.ok_or_else(|| self.refuse(format!("`{}` has no field {index}", self.show(whole))))?;
        Ok((name, types.fields(whole)[index]))
    }

    fn dotted(&mut self, base: Operand<'_>, name: &str) -> ExprKind {
        let base = Box::new(self.operand(base));
        self.record.word(".");
        ExprKind::Field(base, self.record.word(name))
    }
}
