//! Calls. A Python function is inlined, with a frame of its own, whether it is the user's or one of `_jit/routines.py`.

use super::super::capture::Place;
use super::super::syntax::{self, Function, Name, ParameterKind};
use super::super::{Dispatcher, Options};
use super::join::Join;
use super::loops::OpenLoop;
use super::value::{Arguments, Closure, Object, Value};
use super::{Compiler, Result, Site, Stop, raise, refuse};
use pyo3::exceptions::{PyAttributeError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use std::rc::Rc;
use swath::builder::{Flags, Loop};

/// How often a function may be inside itself. That is enough for one that recurses on constants, such as a rank.
const DEEPEST_RECURSION: usize = 6;

pub struct Frame<'py> {
    pub id: Site,
    /// What the sites of its nodes derive from.
    pub site: Site,
    pub function: Rc<Function<'py>>,
    /// The function, or for an inner one the outermost around it, and its code object.
    pub python: Object<'py>,
    pub code: Object<'py>,
    /// The frame in which an inner function was defined.
    pub parent: Option<usize>,
    pub is_routine: bool,
    pub options: Options,
    pub called_at: Option<usize>,
    pub locals: Vec<Option<Value<'py>>>,
    pub loops: Vec<OpenLoop<'py>>,
    /// The variables that the iterations of an open `prange` share. Their sums may be regrouped.
    pub shared_totals: Vec<Name>,
    exit: Exit<'py>,
}

enum Exit<'py> {
    Kernel,
    /// It returns outside all of its constructs, where this many are open.
    Direct(usize, Option<Value<'py>>),
    /// It stands in a loop that runs once, which each `return` leaves.
    Joined(Join<'py>, Loop),
}

impl<'py> Compiler<'_, '_, 'py> {
    pub(super) fn frame(&self) -> &Frame<'py> {
        self.s.frames.last().expect("a function is running")
    }

    pub(super) fn frame_mut(&mut self) -> &mut Frame<'py> {
        self.s.frames.last_mut().expect("a function is running")
    }

    pub(super) fn call(&mut self, callee: Value<'py>, mut arguments: Arguments<'py>) -> Result<Value<'py>> {
        match callee {
            Value::Object(function) => self.call_object(&function, arguments),
            Value::Closure(closure) => self.call_closure(&closure, arguments),
            Value::Method(method) => {
                let (receiver, name) = Rc::unwrap_or_clone(method);
                let is_list = matches!(receiver, Value::List(_) | Value::Items(_));
                let function = self.helper("method")?.call1((is_list, &name))?;
                if function.is_none() && self.class_of(&receiver).is_ok_and(|it| it.hasattr(&name).unwrap_or(false)) {
                    return refuse(format!("`{name}` of a {} is not supported", receiver.describe()), "write it out");
                } else if function.is_none() {
                    return raise::<PyAttributeError, _>(format!(
                        "'{}' object has no attribute '{name}'",
                        receiver.describe()
                    ));
                }
                arguments.positional.insert(0, receiver);
                match self.call_object(&function, arguments) {
                    Err(Stop::Declined) => {
                        refuse(format!("`{name}` is not supported with these arguments"), "leave some out")
                    }
                    called => called,
                }
            }
            _ => raise::<PyTypeError, _>(format!("'{}' object is not callable", callee.describe())),
        }
    }

    fn call_object(&mut self, function: &Object<'py>, mut arguments: Arguments<'py>) -> Result<Value<'py>> {
        if let Ok(dispatcher) = function.cast::<Dispatcher>() {
            return self.inline(dispatcher.get().py_func.bind(self.py), Some(dispatcher.get().options), arguments);
        }
        let (kind, detail, is_pure): (String, Object, bool) = self.helper("classify")?.call1((function,))?.extract()?;
        if is_pure && let Some(result) = self.fold(function, &arguments)? {
            return Ok(result);
        }
        let (site, before) = (self.fresh_site(), (self.s.frames.len(), self.s.opened));
        let compiled = match kind.as_str() {
            "function" => return self.inline(function, Some(self.frame().options), arguments),
            "deferred" => return Ok(Value::Deferred(Rc::new((function.clone(), arguments)))),
            "record" => return self.record(function, arguments),
            "refused" => {
                return refuse(
                    format!("{detail} cannot be called from a compiled function"),
                    "move the call to the caller",
                );
            }
            _ if self.s.lessons.declined.contains(&site) => Err(Stop::Declined),
            "routine" => self.inline(&detail, None, arguments.clone()),
            "bound" => {
                let mut arguments = arguments.clone();
                arguments.positional.insert(0, Value::Object(detail.get_item(1)?));
                self.inline(&detail.get_item(0)?, None, arguments)
            }
            "intrinsic" => {
                return self.intrinsic(&detail.extract::<String>()?, std::mem::take(&mut arguments.positional));
            }
            "numpy" => Err(Stop::Declined),
            _ => self.builtin(&kind, &detail, arguments.clone()),
        };
        if !matches!(compiled, Err(Stop::Declined))
            || (self.s.frames[before.0 - 1].is_routine && kind == "routine" && detail.is(function))
        {
            return compiled;
        } else if before.1 != self.s.opened {
            self.s.lessons.declined.insert(site);
            self.s.is_stale = true;
            return Err(Stop::Stale);
        }
        self.s.frames.truncate(before.0);
        self.call_python(function, arguments)
    }

    /// The result of a call whose arguments are all constants.
    fn fold(&mut self, function: &Object<'py>, arguments: &Arguments<'py>) -> Result<Option<Value<'py>>> {
        let Some(mut values) = arguments.all().map(|it| it.as_constant(self.py)).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let keywords = PyDict::new(self.py);
        for ((name, _), value) in arguments.keywords.iter().zip(values.split_off(arguments.positional.len())) {
            keywords.set_item(name, value)?;
        }
        let result = function.call(PyTuple::new(self.py, values)?, Some(&keywords))?;
        Ok((!self.helper("can_change")?.call1((&result,))?.is_truthy()?).then(|| Value::of(result)))
    }

    /// A named tuple.
    fn record(&mut self, class: &Object<'py>, arguments: Arguments<'py>) -> Result<Value<'py>> {
        let (mut values, fields): (_, Vec<String>) = (arguments.positional, class.getattr("_fields")?.extract()?);
        let mut keywords = arguments.keywords;
        for field in fields.iter().skip(values.len()) {
            let default = class.getattr("_field_defaults")?.get_item(field).ok().map(Value::of);
            values.extend(keywords.extract_if(.., |it| it.0 == *field).next().map(|it| it.1).or(default));
        }
        match values.len() == fields.len() && keywords.is_empty() {
            true => Ok(Value::items(class.clone(), values)),
            false => raise::<PyTypeError, _>(format!("the named tuple has the fields {}", fields.join(", "))),
        }
    }

    /// A function of `_jit/routines.py`.
    pub(super) fn call_routine(&mut self, name: &str, arguments: Vec<Value<'py>>) -> Result<Value<'py>> {
        let routine = self.helper("routines")?.getattr(name)?;
        self.inline(&routine, None, arguments.into())
    }

    /// A frame for `function`, whose locals have no values yet. A routine has no options of its own.
    fn frame_for(&mut self, python: &Object<'py>, options: Option<Options>, site: Site) -> Result<Frame<'py>> {
        let code = python.getattr("__code__")?;
        let function = match self.s.lessons.trees.get(&code.as_ptr().addr()) {
            Some(known) => known.clone(),
            None => {
                let (definition, skipped): (Object, u32) =
                    self.helper("parse")?.call1((python,)).map_err(Stop::Fatal)?.extract()?;
                self.s.lessons.trees.entry(code.as_ptr().addr()).or_insert(syntax::read(&definition, skipped)?).clone()
            }
        };
        Ok(Frame {
            id: site,
            site,
            locals: vec![None; function.names.len()],
            function,
            python: python.clone(),
            code,
            parent: None,
            is_routine: options.is_none(),
            options: options.unwrap_or_else(|| self.frame().options),
            called_at: self.s.line,
            loops: Vec::new(),
            shared_totals: Vec::new(),
            exit: Exit::Kernel,
        })
    }

    /// `values` has one for each parameter.
    pub(super) fn run_entry(&mut self, python: &Object<'py>, options: Options, values: Vec<Value<'py>>) -> Result<()> {
        let mut frame = self.frame_for(python, Some(options), 0)?;
        frame
            .function
            .parameters
            .iter()
            .zip(values)
            .for_each(|(parameter, value)| frame.locals[parameter.name] = Some(value));
        self.run(frame)?;
        // The builder cannot tell that no path gets here.
        self.leave_kernel(0, &[], &[])
    }

    fn inline(
        &mut self,
        python: &Object<'py>,
        options: Option<Options>,
        arguments: Arguments<'py>,
    ) -> Result<Value<'py>> {
        let site = self.fresh_site();
        let frame = self.frame_for(python, options, site)?;
        let written: Vec<Option<(Object, Option<usize>)>> =
            self.helper("defaults")?.call1((python,)).map_err(Stop::Fatal)?.extract()?;
        let mut default = |(object, place): (Object<'py>, Option<usize>)| {
            // An array is passed to the kernel, as a global one is.
            let all = place.map(|_| self.capture(Place::new(python, "__defaults__"))).transpose()?.flatten();
            Ok(all.zip(place).and_then(|(all, place)| all.as_items()?.get(place).cloned()).unwrap_or(Value::of(object)))
        };
        let defaults = written.into_iter().map(|it| it.map(&mut default).transpose()).collect::<Result<_>>()?;
        self.enter_frame(frame, defaults, arguments)
    }

    fn call_closure(&mut self, closure: &Closure<'py>, arguments: Arguments<'py>) -> Result<Value<'py>> {
        let Some(parent) = self.s.frames.iter().rposition(|frame| frame.id == closure.frame) else {
            return refuse("an inner function is called after the one around it has returned", "define it outside");
        };
        let (site, outer) = (self.fresh_site(), &self.s.frames[parent]);
        let (python, options) = (outer.python.clone(), (!outer.is_routine).then_some(outer.options));
        let (function, locals) = (closure.function.clone(), vec![None; closure.function.names.len()]);
        let frame = Frame { function, locals, parent: Some(parent), ..self.frame_for(&python, options, site)? };
        self.enter_frame(frame, closure.defaults.clone(), arguments)
    }

    fn enter_frame(
        &mut self,
        mut frame: Frame<'py>,
        defaults: Vec<Option<Value<'py>>>,
        arguments: Arguments<'py>,
    ) -> Result<Value<'py>> {
        let name = frame.function.name.clone();
        if self.s.frames.iter().filter(|outer| Rc::ptr_eq(&outer.function, &frame.function)).count()
            >= DEEPEST_RECURSION
        {
            return refuse(
                format!("`{name}` is recursive, which is not supported"),
                "write a loop, with a list for its stack",
            );
        }
        if let Err(mistake) = self.bind(&mut frame, defaults, arguments) {
            return if frame.is_routine {
                Err(Stop::Declined)
            } else {
                raise::<PyTypeError, _>(format!("{name}() {mistake}"))
            };
        }
        let (line, site) = (self.s.line, self.s.site);
        let exit = if self.s.lessons.early_returns.contains(&frame.id) {
            let join = self.open_join(frame.id, false, vec![None])?;
            self.b.begin_loop()?;
            frame.exit = Exit::Joined(join, self.b.innermost_loop()?);
            let exit = self.scoped(|this| this.run(frame))?;
            self.b.break_loop().and_then(|()| self.b.end())?;
            exit
        } else {
            frame.exit = Exit::Direct(self.s.scopes.len(), None);
            self.run(frame)?
        };
        self.at(line);
        self.s.site = site;
        let result = match exit {
            Exit::Joined(mut join, _) if join.is_reached => self.joined(&mut join)?.pop().flatten(),
            Exit::Direct(_, result) => result,
            _ => None,
        };
        self.s.is_reached = result.is_some();
        result.ok_or(Stop::Unreached).and_then(|result| self.usable(Some(result), &format!("the result of `{name}`")))
    }

    fn bind(
        &self,
        frame: &mut Frame<'py>,
        defaults: Vec<Option<Value<'py>>>,
        arguments: Arguments<'py>,
    ) -> std::result::Result<(), String> {
        let (mut positional, mut keywords) = (arguments.positional.into_iter(), arguments.keywords);
        for (parameter, default) in frame.function.parameters.iter().zip(defaults) {
            let name = &frame.function.names[parameter.name].0;
            let given = match parameter.kind {
                ParameterKind::Positional => positional.next(),
                ParameterKind::Rest => Some(self.tuple(positional.by_ref().collect())),
                ParameterKind::KeywordOnly => None,
            };
            let given = given.or_else(|| keywords.extract_if(.., |it| it.0 == *name).next().map(|it| it.1)).or(default);
            frame.locals[parameter.name] = Some(given.ok_or_else(|| format!("is missing the argument '{name}'"))?);
        }
        match (positional.next(), keywords.first()) {
            (Some(_), _) => Err("is given too many positional arguments".into()),
            (_, Some((name, _))) => Err(format!("got an unexpected or repeated keyword argument '{name}'")),
            _ => Ok(()),
        }
    }

    fn run(&mut self, frame: Frame<'py>) -> Result<Exit<'py>> {
        let loose = Flags::REASSOC | Flags::CONTRACT | Flags::ARCP | Flags::NSZ | Flags::AFN;
        let (function, outer) =
            (frame.function.clone(), self.b.set_flags(if frame.options.is_fast { loose } else { Flags::NONE }));
        self.s.frames.push(frame);
        let built = self.block(&function.body);
        if built.is_ok() && self.s.is_reached {
            self.recovering(|this| this.leave(this.none()))?;
        }
        self.b.set_flags(outer);
        built.map(|()| self.s.frames.pop().expect("it has been pushed").exit)
    }

    /// `return value`
    pub(super) fn leave(&mut self, value: Value<'py>) -> Result<()> {
        let (id, depth) = (self.frame().id, self.s.scopes.len());
        match std::mem::replace(&mut self.frame_mut().exit, Exit::Kernel) {
            Exit::Kernel => self.return_to_python(&value)?,
            Exit::Direct(own, _) if own == depth => self.frame_mut().exit = Exit::Direct(own, Some(value)),
            Exit::Direct(..) => {
                self.s.lessons.early_returns.insert(id);
                self.s.is_stale = true;
                return Err(Stop::Stale);
            }
            Exit::Joined(mut join, label) => {
                let arrived = self.arrive(&mut join, vec![Some(value)]);
                self.frame_mut().exit = Exit::Joined(join, label);
                arrived.and_then(|()| Ok(self.b.break_from(label)?))?;
            }
        }
        Err(Stop::Unreached)
    }
}
