//! Items: functions, constants, structs, aliases, modules and imports.

use super::ast::{Function, Generic, Impl, Item, ItemKind, Path, Pattern, PatternKind, Type, TypeKind};
use super::attribute::RawAttribute;
use super::expression::Structs;
use super::{Parser, Token};
use crate::diagnostic::{Result, mistake};
use crate::source::Span;
use std::sync::Arc;

impl Parser<'_> {
    pub(super) fn starts_item(&self) -> bool {
        use Token::*;
        matches!(self.peek(), Pub | Fn | Const | Static | Struct | Type | Use | Mod | Extern | Impl | Enum | Trait)
    }

    /// Adds the next item, or all those of an `impl`, `extern` or `use`.
    pub(super) fn item(&mut self, attributes: Vec<RawAttribute>) -> Result<()> {
        if self.eat(Token::Pub) && self.eat(Token::OpenParen) {
            self.list(Token::CloseParen, |parser| parser.name("`crate` or `super`"))?;
        }
        if self.at(Token::Const) && self.peek_second() == Token::Fn {
            self.bump();
        }
        let keyword = self.peek();
        match keyword {
            Token::Fn => return self.function(attributes, false),
            Token::Extern => return self.externs(attributes),
            Token::Struct => return self.structure(&attributes),
            _ if !self.starts_item() => return Err(self.expected("an item, such as `fn`, `const` or `struct`")),
            _ => self.refuse_attributes(&attributes)?,
        }
        let start = self.bump();
        match keyword {
            Token::Const | Token::Static => self.constant(),
            Token::Type => {
                let (name, generics) = self.generic_name()?;
                self.expect(Token::Equal)?;
                let kind = ItemKind::Alias(self.ty()?);
                self.add(name, generics, kind);
                self.semicolon()
            }
            Token::Mod => {
                let name = self.name("the module's name")?;
                if self.at(Token::OpenBrace) {
                    let help = format!("write `mod {0};` and move the items to `{0}.swath`", self.file.text(name));
                    return Err(mistake(self.span(), "a module is a file of its own").help(help));
                }
                self.add(name, Vec::new(), ItemKind::Module);
                self.semicolon()
            }
            Token::Use => self.import(Vec::new()).and_then(|()| self.semicolon()),
            Token::Impl => self.implementation(),
            Token::Enum => Err(mistake(start, "there is no `enum`").help("use integer constants and `match` on them")),
            Token::Trait => Err(mistake(start, "there is no `trait`").help("pass a function, or use a generic")),
            _ => Err(mistake(start, "`pub` stands twice")),
        }
    }

    fn add(&mut self, name: Span, generics: Vec<Generic>, kind: ItemKind) {
        self.items.push(Item { name, scope: None, owner: None, generics, kind });
    }

    fn generic_name(&mut self) -> Result<(Span, Vec<Generic>)> {
        let (name, mut generics) = (self.name("a name")?, Vec::new());
        self.generics(&mut generics)?;
        Ok((name, generics))
    }

    fn function(&mut self, attributes: Vec<RawAttribute>, is_extern: bool) -> Result<()> {
        self.expect(Token::Fn)?;
        let (name, generics) = self.generic_name()?;
        self.expect(Token::OpenParen)?;
        let parameters = self.list(Token::CloseParen, Self::parameter)?;
        let mut function = Box::new(Function { parameters, result: self.result_type()?, ..Function::default() });
        if self.at(Token::Where) {
            return Err(mistake(self.span(), "generics take no bounds").help("remove the `where` clause"));
        }
        if is_extern {
            if let Some(generic) = generics.first() {
                return Err(mistake(generic.name, "an `extern fn` cannot be generic"));
            }
            function.attributes.external = true;
            self.semicolon().map_err(|error| error.help("an `extern fn` has no body: the host supplies it"))?;
        } else {
            function.body = Some(self.block()?);
        }
        attributes.into_iter().try_for_each(|attribute| self.apply_to_function(&mut function, attribute))?;
        self.add(name, generics, ItemKind::Function(function));
        Ok(())
    }

    fn parameter(&mut self) -> Result<(Pattern, Type)> {
        let pattern = self.single_pattern()?;
        if self.file.text(self.previous) != "self" || self.at(Token::Colon) {
            self.expect(Token::Colon)?;
            return Ok((pattern, self.ty()?));
        }
        // The type of `self` is the path `self`, which in a type means `Self`.
        let (span, written) = (pattern.span, self.file.text(pattern.span));
        let own = Type { kind: TypeKind::Path(Path::bare(self.previous)), span };
        Ok(match pattern.kind {
            PatternKind::Reference(inner) => {
                let kind = TypeKind::Reference { target: Box::new(own), mutable: written.contains("mut") };
                (*inner, Type { kind, span })
            }
            kind => (Pattern { kind, span }, own),
        })
    }

    fn externs(&mut self, attributes: Vec<RawAttribute>) -> Result<()> {
        self.bump();
        self.eat(Token::Str);
        if !self.eat(Token::OpenBrace) {
            return self.function(attributes, true);
        }
        self.refuse_attributes(&attributes)?;
        while !self.eat(Token::CloseBrace) {
            let attributes = self.attributes()?;
            self.eat(Token::Pub);
            self.function(attributes, true)?;
        }
        Ok(())
    }

    fn constant(&mut self) -> Result<()> {
        if self.at(Token::Mut) {
            return Err(mistake(self.span(), "there are no mutable globals").help("pass a `&mut` parameter"));
        }
        let name = if self.at(Token::Underscore) { self.bump() } else { self.name("the constant's name")? };
        self.expect(Token::Colon).map_err(|error| error.help("a constant needs a type: `const N: usize = 4;`"))?;
        let ty = self.ty()?;
        self.expect(Token::Equal)?;
        let kind = ItemKind::Const(ty, self.expression(Structs::Allowed)?);
        self.add(name, Vec::new(), kind);
        self.semicolon()
    }

    fn structure(&mut self, attributes: &[RawAttribute]) -> Result<()> {
        let is_record = self.has_c_layout(attributes)?;
        self.bump();
        let (name, generics) = self.generic_name()?;
        let has_names = self.eat(Token::OpenBrace);
        let mut fields: Box<[_]> = Box::default();
        if has_names || self.eat(Token::OpenParen) {
            fields = self.list(if has_names { Token::CloseBrace } else { Token::CloseParen }, |parser| {
                let attributes = parser.attributes()?;
                parser.refuse_attributes(&attributes)?;
                parser.eat(Token::Pub);
                let name = if has_names { Some(parser.name("a field's name")?) } else { None };
                if has_names {
                    parser.expect(Token::Colon)?;
                }
                Ok((name, parser.ty()?))
            })?;
        }
        let mut names: Vec<Span> = fields.iter().filter_map(|(name, _)| *name).collect();
        names.sort_by_key(|&name| self.file.text(name));
        if let Some(pair) = names.windows(2).find(|pair| self.file.text(pair[0]) == self.file.text(pair[1])) {
            let message = format!("the field `{}` is declared twice", self.file.text(pair[1]));
            return Err(mistake(pair[1], message).note(pair[0], "first declared here"));
        }
        self.add(name, generics, ItemKind::Struct { fields, is_record });
        if has_names { Ok(()) } else { self.semicolon() }
    }

    /// One tree of a `use`, below the segments `path`.
    fn import(&mut self, mut path: Vec<Span>) -> Result<()> {
        loop {
            if self.eat(Token::OpenBrace) {
                return self.list(Token::CloseBrace, |parser| parser.nested(|it| it.import(path.clone()))).map(drop);
            }
            if !path.is_empty() && self.eat(Token::Star) {
                self.add(self.previous, Vec::new(), ItemKind::UseAll(path));
                return Ok(());
            }
            let last = self.name("a name")?;
            path.push(last);
            self.reach(path.len() as u32)?;
            if !self.eat(Token::ColonColon) {
                let name = if self.eat(Token::As) { self.name("a name")? } else { last };
                self.add(name, Vec::new(), ItemKind::Use(path));
                return Ok(());
            }
        }
    }

    fn implementation(&mut self) -> Result<()> {
        let mut generics = Vec::new();
        self.generics(&mut generics)?;
        let ty = self.ty()?;
        let name = match &ty.kind {
            _ if self.at(Token::For) => return Err(mistake(ty.span, "there is no `trait` to implement")),
            TypeKind::Path(path) if path.prefix().is_empty() => path.name,
            _ => return Err(mistake(ty.span, "an `impl` belongs to a struct of the same file")),
        };
        let owner = Arc::new(Impl { name, ty, generic_count: generics.len() });
        self.expect(Token::OpenBrace)?;
        while !self.eat(Token::CloseBrace) {
            let (attributes, start, first) = (self.attributes()?, self.span(), self.items.len());
            self.nested(|parser| parser.item(attributes))?;
            for item in self.items[first..].iter_mut().filter(|item| item.scope.is_none()) {
                match item.kind {
                    ItemKind::Function(_) if item.owner.is_none() => drop(item.generics.splice(..0, generics.clone())),
                    ItemKind::Const(..) if item.owner.is_none() && generics.is_empty() => {}
                    _ => return Err(mistake(start, "an `impl` holds functions, and constants unless it is generic")),
                }
                item.owner = Some(owner.clone());
            }
        }
        Ok(())
    }
}
