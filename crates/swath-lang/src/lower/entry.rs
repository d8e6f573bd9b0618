//! The function that the host calls: its generics and function values bound, and only scalars and slices in its IR.

use super::Lowerer;
use super::call::Passed;
use super::layout::Leaf;
use super::place::{Part, Place};
use crate::check::{Checker, Instance};
use crate::diagnostic::{Mistake, Result, Severity, mistake};
use crate::names::{self, Named, Resolver};
use crate::program::parameter_name;
use crate::source::Span;
use crate::substitute::Original;
use crate::types::{Head, Holds, Ty};
use crate::unit::{Def, Namespace};
use crate::{Access, Lowered, Request, Scalar, Signature, Slot};
use swath_ir::{Flags, FuncId, Values};

/// A function that the host has named, and the type that it is used at.
#[derive(Clone)]
pub(super) enum Bound<'a> {
    Instance(Instance<'a>),
    Builtin(crate::builtin::Builtin, Ty),
}

/// What a request gives a function-typed parameter, unless it leaves that open.
type Given<'a> = Option<(Bound<'a>, Flags)>;

/// An entry point whose callees may still wait their turn.
pub(super) struct Opened<'a> {
    pub function: FuncId,
    pub signature: Signature,
    pub instance: Instance<'a>,
    pub ty: Ty,
}

pub(crate) fn usage(message: String) -> Box<Mistake> {
    mistake(Span::NONE, message).severity(Severity::Usage)
}

pub(crate) fn unbound(entry: &str, name: &str) -> Box<Mistake> {
    let help = format!("bind it to a function or a built-in: `{name}=NAME`");
    usage(format!("`{entry}` needs a function for its parameter `{name}`")).help(help)
}

pub(crate) fn unbindable(name: &str, value: &str, mut error: Box<Mistake>) -> Box<Mistake> {
    error.message = format!("cannot bind `{name}` to `{value}`: {}", error.message);
    error.severity(Severity::Usage)
}

impl<'a> Lowerer<'_, 'a> {
    pub fn entry(mut self, request: &Request<'_>) -> Result<Lowered> {
        let Opened { function: entry, signature, .. } = self.open(request)?;
        self.finish()?;
        let (module, externs) = self.into_parts();
        Ok(Lowered { module, entry, signature, externs })
    }

    pub fn extern_signature(mut self, def: Def<'a>) -> Result<Signature> {
        let instance = Instance::plain(def);
        let ty = self.session.instance_type(&instance)?;
        // Lowering refuses the types that an `extern fn` cannot have.
        self.instance(instance, Span::NONE).and_then(|_| self.run_jobs())?;
        self.signature(def, ty, Vec::new())
    }

    pub(super) fn open(&mut self, request: &Request<'_>) -> Result<Opened<'a>> {
        let def = self.session.program.find_entry(request.entry)?;
        let span = def.item.name;
        let (instance, functions) = self.bind_request(def, request)?;
        let ty =
            self.session.instance_type(&instance).map_err(|error| self.session.blame(error, &instance, Span::NONE))?;
        let mut entry = if request.original {
            self.original_of(&instance, ty)?
        } else {
            self.instance(instance.clone(), Span::NONE)?
        };
        let mut slots = Vec::new();
        for function in functions {
            slots.push(match function {
                Some((bound, flags)) => Slot::Function(self.bound_function(bound, span)?, flags),
                None => Slot::UNBOUND,
            });
        }
        self.run_jobs()?;

        let signature = self.signature(def, ty, slots)?;
        let is_substituted = self.module.substitutes_of(entry).next().is_some();
        let slot_types = signature.slot_types(self.session.shape);
        let fits = slot_types.eq(self.module[entry].param_types());
        if is_substituted || request.original || !fits {
            entry = self.wrapper(entry, ty, &signature, request.original, span)?;
        }
        Ok(Opened { function: entry, signature, instance, ty })
    }

    /// The instance that `request` asks for, and what it gives each function-typed parameter.
    fn bind_request(&mut self, def: Def<'a>, request: &Request<'_>) -> Result<(Instance<'a>, Vec<Given<'a>>)> {
        if def.item.generics.is_empty() && request.generics.is_empty() && request.functions.is_empty() {
            let ty = self.session.instance_type(&Instance::plain(def))?;
            if !self.types().parts(ty).iter().any(|&part| self.types().holds(part, Holds::FUNCTION)) {
                return Ok((Instance::plain(def), Vec::new()));
            }
        }
        self.bind_template(def, request)
    }

    /// `bind_request` where there is something to infer or to look up.
    #[inline(never)]
    fn bind_template(&mut self, def: Def<'a>, request: &Request<'_>) -> Result<(Instance<'a>, Vec<Given<'a>>)> {
        let (entry, span) = (request.entry, def.item.name);
        let mut checker = Checker::new(self.session, Instance::plain(def));
        let mut instance = checker.instantiate(def, &[], span)?;
        for &(name, value) in request.generics {
            let known = || instance.generics().map(|(name, ..)| name);
            let found = instance.generics().position(|(own, ..)| own == name);
            let index =
                found.ok_or_else(|| usage(format!("`{entry}` has no generic `{name}`")).suggest(name, known()))?;
            let ty = generic_value(&mut checker, def, def.item.generics[index].constant, value)
                .map_err(|wanted| usage(format!("`{name}` must be {wanted}, not `{value}`")))?;
            checker.session.types.unify(instance.arguments[index], ty);
            instance.arguments[index] = ty;
        }
        let ty = checker.signature(&instance)?;
        let names =
            def.function().into_iter().flat_map(|it| &it.parameters).map(|(pattern, _)| parameter_name(def, pattern));
        let parameters = names.zip(checker.session.types.signature(ty).0);
        let wanted: Vec<(&str, Ty)> =
            parameters.filter(|&(_, ty)| checker.session.types.head(ty) == Head::Function).collect();
        if let Some((name, ..)) = request.functions.iter().find(|(name, ..)| wanted.iter().all(|(own, _)| own != name))
        {
            return Err(usage(format!("`{entry}` has no function-typed parameter `{name}`")));
        }
        let mut functions = Vec::new();
        for (name, ty) in wanted {
            functions.push(match request.functions.iter().find(|(own, ..)| *own == name) {
                Some(&(_, value, flags)) => Some((
                    named_function(&mut checker, value, ty).map_err(|error| unbindable(name, value, error))?,
                    flags,
                )),
                None if request.is_open => None,
                None => return Err(unbound(entry, name)),
            });
        }
        checker.solve_all()?;
        if let Some((name, generic, _)) = instance.generics().find(|&(.., ty)| !checker.session.types.is_complete(ty)) {
            let help = format!("bind it, as in `{name}={}`", if generic.constant.is_some() { "8" } else { "f32" });
            return Err(usage(format!("`{entry}` is generic, and nothing says what `{name}` is")).help(help));
        }
        checker.finish().map_err(|error| self.session.blame(error, &instance, Span::NONE))?;
        instance.arguments.iter_mut().for_each(|argument| *argument = self.session.types.resolve(*argument));
        Ok((instance, functions))
    }

    pub(super) fn bound_function(&mut self, bound: Bound<'a>, span: Span) -> Result<FuncId> {
        match bound {
            Bound::Instance(instance) => self.instance(instance, Span::NONE),
            Bound::Builtin(builtin, ty) => self.stand_in(builtin, ty, span),
        }
    }

    /// The original of the substitute `instance`.
    fn original_of(&mut self, instance: &Instance<'a>, ty: Ty) -> Result<FuncId> {
        let rule = self.session.substitutes.iter().find(|rule| rule.replacement == instance.def);
        let bound = match rule.map(|rule| rule.original) {
            Some(Original::Builtin(builtin)) => Some(Bound::Builtin(builtin, ty)),
            Some(Original::Function(def)) => {
                self.session.instance_of_type(def, ty, &instance.arguments).map(Bound::Instance)
            }
            None => None,
        };
        let bound = bound.ok_or_else(|| usage(format!("`{}` substitutes nothing", instance.name(self.types()))))?;
        self.bound_function(bound, instance.def.item.name)
    }

    fn signature(&self, def: Def<'a>, ty: Ty, functions: Vec<Slot>) -> Result<Signature> {
        let (types, result) = self.types().signature(ty);
        let written = def.function().into_iter().flat_map(|function| &function.parameters);
        let declared = written
            .zip(types)
            .map(|((pattern, _), ty)| (parameter_name(def, pattern).to_owned(), self.types().publish(ty)));
        let mut signature = Signature::of(declared, self.types().publish(result), self.session.shape)
            .map_err(|reason| usage(format!("the host cannot call `{}`: it {reason}", def.name())))?;
        let open = signature.slots.iter_mut().filter(|slot| **slot == Slot::UNBOUND);
        open.zip(functions).for_each(|(slot, function)| *slot = function);
        Ok(signature)
    }

    /// A function with the slots of `signature` that calls `inner`.
    #[inline(never)]
    fn wrapper(
        &mut self,
        inner: FuncId,
        ty: Ty,
        signature: &Signature,
        is_original: bool,
        span: Span,
    ) -> Result<FuncId> {
        let (parameters, result) = self.types().signature(ty);
        let mut function = self.build(self.module[inner].name.clone(), span, |lowerer| {
            let params: Values = signature.slot_types(lowerer.session.shape).map(|ty| lowerer.b.param(ty)).collect();
            let start = lowerer.b.usize(0);
            let mut parts = params.iter().zip(&signature.slots).map(|(&param, slot)| match slot {
                Slot::Slice { length: Some(_), .. } => {
                    Part::Memory { slice: param, offset: Some(start), changes: true }
                }
                _ => Part::Value(param),
            });
            let mut passed = Vec::new();
            for (argument, &parameter) in parameters.iter().enumerate() {
                let (access, leaves) = (lowerer.access(parameter), lowerer.leaves(parameter, span)?);
                let target = (access != Access::Owned).then(|| lowerer.types().inner(parameter));
                let place: Place = match target.filter(|&target| lowerer.types().is_record(target)) {
                    Some(record) if let Some(Part::Memory { slice, .. }) = parts.next() => {
                        lowerer.spread_out(slice, start, true, record, span)?
                    }
                    _ => lowerer.place_of_slots(&leaves, &mut parts),
                };
                passed.extend(leaves.into_iter().zip(place).map(|(leaf, part)| Passed {
                    part,
                    leaf,
                    access,
                    argument,
                }));
            }
            let callee = lowerer.named(inner, is_original);
            let values = lowerer.invoke(callee, &passed, 1, result, span)?;
            if signature.result_slots.is_empty() {
                lowerer.b.set_result_types(values.iter().map(|&value| lowerer.b.ty(value)).collect());
                lowerer.b.ret(&values);
            } else {
                let place = lowerer.place_of_slots(&lowerer.leaves(result, span)?, &mut parts);
                lowerer.write(&place, &values, result, span)?;
            }
            Ok(())
        })?;
        function.attributes.flush_denormals = self.module[inner].attributes.flush_denormals;
        Ok(self.module.add_function(function))
    }

    /// Each leaf takes the next of `slots`, but the two words of a wide integer in memory share one.
    fn place_of_slots(&mut self, leaves: &[Leaf], slots: &mut impl Iterator<Item = Part>) -> Place {
        let mut place = Place::new();
        while let Some(leaf) = leaves.get(place.len())
            && let Some(part) = slots.next()
        {
            place.push(part);
            if let (true, Part::Memory { slice, changes, .. }) = (leaf.scalar.is_wide(), part) {
                place.push(Part::Memory { slice, offset: Some(self.b.usize(1)), changes });
            }
        }
        place
    }
}

/// Reads the host's text for a generic, or says what it should be.
fn generic_value<'a>(
    checker: &mut Checker<'_, 'a>,
    entry: Def<'a>,
    constant: Option<Scalar>,
    text: &str,
) -> std::result::Result<Ty, String> {
    let (program, shape) = (checker.session.program, checker.session.shape);
    let Some(scalar) = constant else {
        let found = match Resolver::quiet(program).resolve(entry.unit, &names::split(text), Namespace::Types) {
            Ok((Named::Scalar(scalar), [])) => Some(Ty::scalar(scalar)),
            Ok((Named::Item(def), [])) => checker.item_type(def, &[], &Instance::plain(def), Span::NONE).ok(),
            _ => None,
        };
        return found.ok_or_else(|| "a type, such as `f32`".to_owned());
    };
    let (least, greatest) = scalar.bounds(shape);
    let number = if scalar == Scalar::Bool { text.parse::<bool>().ok().map(i128::from) } else { text.parse().ok() };
    let number =
        number.filter(|number| (least..=greatest as i128).contains(number)).ok_or_else(|| format!("a `{scalar}`"))?;
    Ok(checker.session.types.constant(number as u64 & scalar.elem(shape).ones()))
}

/// The function or built-in `name`, at the type `wanted`.
pub(super) fn named_function<'a>(checker: &mut Checker<'_, 'a>, name: &str, wanted: Ty) -> Result<Bound<'a>> {
    let program = checker.session.program;
    let (bound, ty) = match Resolver::new(program).function(program.root(), &names::split(name))? {
        Original::Builtin(builtin) => {
            checker.builtin_type(builtin, wanted, Span::NONE).map(|ty| (Bound::Builtin(builtin, ty), ty))?
        }
        Original::Function(def) => {
            let instance = checker.instantiate(def, &[], Span::NONE)?;
            let ty = checker.signature(&instance)?;
            (Bound::Instance(instance), ty)
        }
    };
    checker.equate(wanted, ty, Span::NONE).map(|()| bound)
}
