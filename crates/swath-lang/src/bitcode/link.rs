//! Puts one kernel together from bitcode: the definitions for its target, and the library's parts of this compiler.

use super::{Body, Definition, Entry, Export, Extern, Instance, Stored, Variants};
use crate::diagnostic::{Mistake, Result, mistake};
use crate::lower::{Lowerer, library_name, unbindable, unbound, usage};
use crate::names::{self, Resolver};
use crate::session::Session;
use crate::source::Span;
use crate::{HostType, Lowered, Program, Request, Signature, Slot};
use rustc_hash::FxHashMap;
use swath_ir::{Builder, Elem, FuncId, Function, Pos, Substitute, TableId, Type};
use swath_target::Shape;

impl Stored {
    /// Gives what lowering the source would.
    pub fn link(&self, program: &Program, request: &Request<'_>) -> Result<Lowered> {
        let (_, export) = self.export(request.entry).ok_or_else(|| program.no_function(request.entry))?;
        let variant = self.archive.variants.iter().position(|variant| variant.serves(request.target));
        let variant: Variants = 1
            << variant.ok_or_else(|| {
                let error = mistake(Span::NONE, format!("the bitcode has no code for the target {}", request.target));
                error.help("build it again from its source")
            })?;
        let (instance, shape) = (export.instance(request.generics)?, request.target.shape());
        let entries = if request.original { &instance.originals } else { &instance.entries };
        let (symbol, mut signature) = match entries.iter().find(|(variants, _)| variants & variant != 0) {
            Some((_, Entry::Ready { symbol, parameters, result })) => {
                (*symbol, export.signature(parameters, result, shape)?)
            }
            Some((_, Entry::Failed { pos, message })) => return Err(mistake(Span::at(*pos), message)),
            None => return Err(damaged(export, "has no entry for this target")),
        };

        let mut session = Session::new(program, request.target)?;
        let mut linker = Linker {
            stored: self,
            program,
            variant,
            shape,
            lowerer: Lowerer::new(&mut session),
            functions: FxHashMap::default(),
            tables: FxHashMap::default(),
            waiting: Vec::new(),
            externs: Vec::new(),
        };
        let entry = linker.function(symbol)?;
        linker.bind(&mut signature, request)?;
        while let Some((id, definition)) = linker.waiting.pop() {
            linker.define(id, definition)?;
        }
        let module = linker.lowerer.linked()?;

        // The host trusts the signature, and nothing checks a call from there.
        let function = &module[entry];
        let is_own = !function.attributes.external && function.attributes.intrinsic.is_none();
        let fits = signature.slot_types(shape).eq(function.param_types())
            && signature.result_types(shape).eq(function.result_types.clone());
        if !is_own || !fits || module.substitutes_of(entry).next().is_some() {
            return Err(damaged(export, "does not have the signature that it declares"));
        }
        Ok(Lowered { module, entry, signature, externs: linker.externs })
    }
}

impl Export {
    /// The one that has these generic arguments.
    pub(super) fn instance(&self, given: &[(&str, &str)]) -> Result<&Instance> {
        let name = &self.name;
        let place = |&(generic, value): &(&str, &str)| match self.generics.iter().position(|own| own == generic) {
            Some(index) => Ok((index, value.to_owned())),
            None => Err(usage(format!("`{name}` has no generic `{generic}`"))),
        };
        let given: Vec<(usize, String)> = given.iter().map(place).collect::<Result<_>>()?;
        let fits = |instance: &&Instance| given.iter().all(|(index, value)| instance.arguments[*index] == *value);
        let mut fitting = self.instances.iter().filter(fits);
        let problem = match (fitting.next(), fitting.next()) {
            (Some(only), None) => return Ok(only),
            (Some(_), Some(_)) => format!("`{name}` is generic, and nothing says which instance is meant"),
            (None, _) => {
                format!("the bitcode does not have `{name}` for these generics, which are bound when it is written")
            }
        };
        let show = |instance: &Instance| {
            let bound = self.generics.iter().zip(&instance.arguments).map(|(name, value)| format!("{name}={value}"));
            format!("`{}`", bound.collect::<Vec<_>>().join(" "))
        };
        let known: Vec<String> = self.instances.iter().take(20).map(show).collect();
        Err(usage(problem).help(format!("it has {}", known.join(", "))))
    }

    fn signature(&self, types: &[HostType], result: &HostType, shape: swath_target::Shape) -> Result<Signature> {
        let names = self.parameters.iter().map(|parameter| parameter.name.clone());
        let signature = Signature::of(names.zip(types.iter().cloned()), result.clone(), shape).ok();
        signature.filter(|_| types.len() == self.parameters.len()).ok_or_else(|| damaged(self, "has wrong types"))
    }
}

struct Linker<'s, 'a> {
    stored: &'a Stored,
    program: &'a Program,
    variant: Variants,
    shape: Shape,
    /// Holds the module, and lowers what comes from the library.
    lowerer: Lowerer<'s, 'a>,
    functions: FxHashMap<FuncId, FuncId>,
    tables: FxHashMap<TableId, TableId>,
    /// The functions that have been named, and are still to be filled in.
    waiting: Vec<(FuncId, &'a Definition)>,
    externs: Vec<crate::Extern>,
}

impl<'a> Linker<'_, 'a> {
    /// The function that `symbol` will be.
    fn function(&mut self, symbol: FuncId) -> Result<FuncId> {
        if let Some(&known) = self.functions.get(&symbol) {
            return Ok(known);
        }
        let definitions = self.stored.archive.symbols.get(symbol.0 as usize).map_or(&[][..], Vec::as_slice);
        let definition = definitions.iter().find(|definition| definition.variants & self.variant != 0);
        let missing = || mistake(Span::NONE, "the bitcode is damaged: a function has no definition for this target");
        let definition = definition.ok_or_else(missing)?;
        let id = match &definition.body {
            Body::Intrinsic(intrinsic) => self.lowerer.intrinsic(intrinsic)?,
            _ => {
                let blank = self.blank("", Pos::NONE);
                self.lowerer.module().add_function(blank)
            }
        };
        self.functions.insert(symbol, id);
        self.waiting.push((id, definition));
        Ok(id)
    }

    fn define(&mut self, id: FuncId, definition: &'a Definition) -> Result<()> {
        for replacement in &definition.substitutes {
            let super::Replacement { symbol, when, library, pos } = *replacement;
            let substitute = Substitute { original: id, replacement: self.function(symbol)?, when, library, pos };
            self.lowerer.module().substitutes.push(substitute);
        }
        let function = match &definition.body {
            Body::Intrinsic(_) => return Ok(()),
            Body::Extern(external) => self.external(id, external),
            Body::Code(stored) => {
                stored.named_functions().try_for_each(|symbol| self.function(symbol).map(drop))?;
                let (mut function, module) = (Function::clone(stored), self.lowerer.module());
                function.usize = Type::scalar(Elem::int(self.shape.usize_bits));
                function.rename_functions(|symbol| self.functions[&symbol]);
                function.rename_tables(|table| {
                    let content = &self.stored.archive.tables[table.0 as usize];
                    *self.tables.entry(table).or_insert_with(|| module.add_table(content.clone()))
                });
                function
            }
        };
        self.lowerer.module().functions[id.0 as usize] = function;
        Ok(())
    }

    /// Its IR follows from the declaration, so the two cannot disagree.
    fn external(&mut self, function: FuncId, external: &Extern) -> Function {
        let (Extern { name, pos, parameters, result }, shape) = (external.clone(), self.shape);
        let mut b = Builder::plain(self.blank(&name, pos));
        for parameter in &parameters {
            b.param(match *parameter {
                HostType::Scalar(scalar) => Type::scalar(scalar.elem(shape)),
                HostType::Slice { elem, mutable } => Type::slice(elem.elem(shape), mutable),
                _ => unreachable!("reading has checked the types"),
            });
        }
        b.set_result_types(result.map(|scalar| Type::scalar(scalar.elem(shape))).into_iter().collect());
        self.externs.push(crate::Extern { name, function, parameters, result });
        let mut built = b.finish();
        built.attributes.external = true;
        built
    }

    fn blank(&self, name: &str, pos: Pos) -> Function {
        Function::new(name.into(), pos, Elem::int(self.shape.usize_bits))
    }

    /// Gives each function-typed parameter its function.
    fn bind(&mut self, signature: &mut Signature, request: &Request<'_>) -> Result<()> {
        let wanted = || signature.parameters.iter().filter(|it| matches!(it.ty, HostType::Function { .. }));
        if let Some((name, ..)) = request.functions.iter().find(|(name, ..)| wanted().all(|it| it.name != *name)) {
            return Err(usage(format!("`{}` has no function-typed parameter `{name}`", request.entry)));
        }
        for parameter in wanted() {
            signature.slots[parameter.slots.start] = match request.functions.iter().find(|it| it.0 == parameter.name) {
                Some(&(name, value, flags)) => {
                    let function = self.choose(value, &parameter.ty).map_err(|error| unbindable(name, value, error))?;
                    Slot::Function(function, flags)
                }
                None if request.is_open => continue,
                None => return Err(unbound(request.entry, &parameter.name)),
            };
        }
        Ok(())
    }

    /// The function called `name`, at the type `ty`.
    fn choose(&mut self, name: &str, ty: &HostType) -> Result<FuncId> {
        let (names, name) =
            (&self.stored.archive.names, name.trim_start_matches("crate::").trim_start_matches("self::"));
        let is_own = names.own.iter().any(|own| own == name);
        let mut known_as = Some(name.to_owned());
        if !is_own {
            let found = Resolver::new(self.program).function(self.program.root(), &names::split(name));
            known_as = library_name(found.map_err(|error| error.suggest(name, names.own.iter().map(String::as_str)))?);
        }
        let mut choices = names.choices.iter().filter(|choice| choice.variants & self.variant != 0);
        match choices.find(|choice| Some(&choice.name) == known_as.as_ref() && choice.ty == *ty) {
            Some(choice) => self.function(choice.symbol),
            None if is_own => Err(mistake(Span::NONE, format!("it cannot be a `{ty}`"))),
            None => self.lowerer.library_value(name, ty),
        }
    }
}

fn damaged(export: &Export, problem: &str) -> Box<Mistake> {
    mistake(Span::NONE, format!("the bitcode is damaged: `{}` {problem}", export.name))
}
