//! A function on its way to becoming a kernel.

use crate::binding::{Kind, function_and_flags};
use crate::{Arguments, Binding, Error, Kernel, Location, Module, Options, Result, Signature, Strides, Target};
use crate::{bitcode, pipeline, runtime::stack};
use swath_lang::{Declaration, DeclaredParameter};

/// A function of a [`Module`], with its bindings and options: everything that decides the code.
///
/// ```
/// let module = swath::Module::parse(
///     "fn scale<T>(xs: &mut [T], by: T) { for i in 0..xs.len() { xs[i] *= by; } }",
/// )?;
/// let triple = module.function("scale")?.bind("T", "u16")?.bind("by", 3)?.compile()?;
/// let mut xs = [1u16, 2, 3];
/// triple.call::<()>(&mut xs)?;
/// assert_eq!(xs, [3, 6, 9]);
/// # Ok::<(), swath::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    pub(crate) module: Module,
    pub(crate) name: String,
    /// If `name` is a substitute and this stands for its original: the original's name.
    pub(crate) original: Option<String>,
    /// Sorted by name, so that the order of binding does not matter to a cache.
    pub(crate) bindings: Vec<(String, Binding)>,
    /// What is known of the views that are passed, also sorted by name.
    pub(crate) strides: Vec<(String, Strides)>,
    pub(crate) options: Options,
}

/// A `#[test]` or `#[expect]` attribute, as written. Only a test harness gives its arguments a meaning.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attribute {
    /// The word after `#[`.
    pub name: String,
    /// Each `value` or `key = value`. A string is given without its quotes and escapes.
    pub arguments: Vec<(Option<String>, String)>,
    /// Where it stands.
    pub location: Option<Location>,
}

impl Function {
    /// With what was bound when its bitcode was written.
    pub(crate) fn new(module: &Module, name: String) -> Function {
        let bindings = bitcode::presets(module, &name).expect("reading has tried them");
        Function {
            module: module.clone(),
            name,
            original: None,
            bindings,
            strides: Vec::new(),
            options: Options::new(),
        }
    }

    pub(crate) fn replaced(self, original: String) -> Function {
        Function { original: Some(original), ..self }
    }

    /// Compiles it, without a cache.
    ///
    /// # Errors
    ///
    /// [`Compile`](crate::ErrorKind::Compile) if the function, or one that it reaches, is wrong or passes a limit.
    /// [`Usage`](crate::ErrorKind::Usage) if a binding or a host function is missing or does not fit.
    /// [`Unavailable`](crate::ErrorKind::Unavailable) if this machine cannot run the target.
    pub fn compile(&self) -> Result<Kernel> {
        stack::with_room(|| pipeline::kernel(self, &mut swath_opt::Log::default()))
    }

    /// Finds the errors that compiling would, but needs neither host functions nor a CPU that can run the target.
    pub fn check(&self) -> Result<()> {
        self.checked().map(drop)
    }

    /// Sets a generic, or makes a parameter a compile-time constant that calls leave out. See [`Binding`].
    ///
    /// A number may have any type if its value fits the parameter. Binding a name again replaces its value.
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) if the function has no such name, or that takes another kind of value.
    /// Whether the value has the right type is found when the function is compiled.
    pub fn bind(mut self, name: &str, value: impl Into<Binding>) -> Result<Function> {
        let (declaration, value) = (self.declaration(), value.into());
        let refused = |wanted: &str| Error::usage(format!("`{name}` takes {wanted}, not {}", value.describe()));
        let value = if declaration.generics.contains(&name) {
            match &value.0 {
                Kind::Name(_) => value,
                Kind::Scalar(number) => number.0.to_string().as_str().into(),
                Kind::Slice(..) | Kind::Array(_) => return Err(refused("a type or a number")),
            }
        } else {
            match (&value.0, self.parameter(&declaration, name)?.is_function) {
                (Kind::Name(text), true) => function_and_flags(text).map(drop)?,
                (_, true) => return Err(refused("the name of a function")),
                _ => {}
            }
            value
        };
        match self.find(name) {
            Ok(index) => self.bindings[index].1 = value,
            Err(index) => self.bindings.insert(index, (name.to_owned(), value)),
        }
        Ok(self)
    }

    /// Sets the types and ranks that are not bound yet from the types of the arguments that a call will pass.
    pub fn infer(self, arguments: &impl Arguments) -> Result<Function> {
        let (declaration, mut found) = (self.declaration(), Vec::<(String, Binding)>::new());
        let mut parameters = self.passed(&declaration);
        arguments.visit_types(&mut |ty| {
            let Some(parameter) = parameters.next() else { return };
            found.extend(parameter.element_generic.map(|name| (name.to_owned(), ty.element().into())));
            let rank = written_rank(parameter).filter(|rank| declaration.generics.contains(rank));
            found.extend(rank.map(|name| (name.to_owned(), ty.rank().unwrap_or(1).into())));
        });
        drop(parameters);
        found.into_iter().try_fold(self, |function, (generic, value)| match function.binding(&generic) {
            Some(_) => Ok(function),
            None => function.bind(&generic, value),
        })
    }

    /// Compiles it for only such strides of the view `name`. A call with others is then an error.
    ///
    /// Without this, a kernel takes any strides: it has one copy of its code for views whose last stride is 1 and that
    /// have no negative one, and a slower copy for all others.
    ///
    /// ```
    /// let module = swath::Module::parse("fn corner(a: &Array<i32, 2>) -> i32 { a[[0, 1]] }")?;
    /// let column_major = swath::Strides { contiguous_axis: Some(0), may_be_negative: false };
    /// let corner = module.function("corner")?.strides("a", column_major)?.compile()?;
    /// let matrix = swath::View::new(&[1, 2, 3, 4, 5, 6], [2, 3])?;
    /// assert_eq!(corner.call::<i32>(matrix.t())?, 4);
    /// assert!(corner.call::<i32>(matrix).is_err());
    /// # Ok::<(), swath::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) if the function has no such parameter. Whether it is a view with that axis is
    /// found when the function is compiled.
    pub fn strides(mut self, name: &str, strides: Strides) -> Result<Function> {
        self.parameter(&self.declaration(), name)?;
        match self.strides.binary_search_by(|(view, _)| view.as_str().cmp(name)) {
            Ok(index) => self.strides[index].1 = strides,
            Err(index) => self.strides.insert(index, (name.to_owned(), strides)),
        }
        Ok(self)
    }

    /// Does [`Function::strides`] for each view among the arguments that a call will pass.
    pub fn infer_strides(self, arguments: &impl Arguments) -> Result<Function> {
        let (declaration, mut found) = (self.declaration(), Vec::new());
        let mut parameters = self.passed(&declaration);
        arguments.visit_strides(&mut |strides| {
            let view = parameters.next().filter(|parameter| written_rank(parameter).is_some());
            found.extend(view.map(|view| view.name.to_owned()).zip(strides));
        });
        drop(parameters);
        found.into_iter().try_fold(self, |function, (name, strides)| function.strides(&name, strides))
    }

    fn passed<'d, 'a>(&self, declaration: &'d Declaration<'a>) -> impl Iterator<Item = &'d DeclaredParameter<'a>> {
        declaration.parameters.iter().filter(|p| !p.is_function && self.binding(p.name).is_none())
    }

    /// The rank of `parameter` as the source has it, if it is a view: `2` for `&Array<T, 2>`, or the name of a generic.
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) if the function has no such parameter.
    pub fn declared_rank(&self, parameter: &str) -> Result<Option<&str>> {
        Ok(written_rank(&self.parameter(&self.declaration(), parameter)?))
    }

    /// The generic that is the type of `parameter` or of its elements, if one is: `T` for `x: T` and for `xs: &[T]`.
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) if the function has no such parameter.
    pub fn element_generic(&self, parameter: &str) -> Result<Option<&str>> {
        Ok(self.parameter(&self.declaration(), parameter)?.element_generic)
    }

    /// Replaces all options.
    #[must_use]
    pub fn options(self, options: Options) -> Function {
        Function { options, ..self }
    }

    /// Changes only the target among the options.
    #[must_use]
    pub fn target(self, target: Target) -> Function {
        Function { options: self.options.target(target), ..self }
    }

    /// Its path in the module.
    pub fn name(&self) -> &str {
        self.original.as_ref().unwrap_or(&self.name)
    }

    /// The module that it belongs to.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// Where it is declared.
    pub fn location(&self) -> Option<Location> {
        self.module.locate(self.declaration().pos)
    }

    /// The names of its parameters as declared, in order: bound and function-typed ones too.
    pub fn parameters(&self) -> impl Iterator<Item = &str> {
        self.declaration().parameters.into_iter().map(|parameter| parameter.name)
    }

    /// The names of its generics and then of its function-typed parameters: all that cannot be left to run time.
    pub fn template_parameters(&self) -> impl Iterator<Item = &str> {
        let Declaration { generics, parameters, .. } = self.declaration();
        generics.into_iter().chain(parameters.into_iter().filter(|p| p.is_function).map(|parameter| parameter.name))
    }

    /// Whether the generic or parameter `name` is bound. A function of bitcode may be so from the start.
    pub fn is_bound(&self, name: &str) -> bool {
        self.binding(name).is_some()
    }

    /// Whether any of [`Function::template_parameters`] is still unbound.
    pub fn needs_binding(&self) -> bool {
        self.template_parameters().any(|name| self.binding(name).is_none())
    }

    /// What its kernel will take and give. Its function-typed parameters need not be bound yet.
    ///
    /// # Errors
    ///
    /// Those of [`Function::check`] that concern names, types and bindings.
    pub fn signature(&self) -> Result<Signature> {
        stack::with_room(|| pipeline::signature(self))
    }

    /// Its `#[test]` and `#[expect]` attributes.
    pub fn attributes(&self) -> impl Iterator<Item = Attribute> {
        self.declaration().tests.iter().map(|attribute| Attribute {
            name: attribute.name.clone(),
            arguments: attribute.arguments.iter().map(|a| (a.key.clone(), a.value.clone())).collect(),
            location: self.module.locate(attribute.pos),
        })
    }

    /// Compiles without loading the code, and returns the input IR.
    pub(crate) fn checked(&self) -> Result<pipeline::Entry> {
        stack::with_room(|| pipeline::check(self, &mut swath_opt::Log::default()))
    }

    pub(crate) fn declaration(&self) -> Declaration<'_> {
        self.module.program().function(&self.name).expect("a `Function` is made only from a declaration")
    }

    pub(crate) fn binding(&self, name: &str) -> Option<&Binding> {
        self.find(name).ok().map(|index| &self.bindings[index].1)
    }

    fn find(&self, name: &str) -> Result<usize, usize> {
        self.bindings.binary_search_by(|(bound, _)| bound.as_str().cmp(name))
    }

    /// The parameter that `path` names, or names a field of.
    fn parameter<'d>(&self, declaration: &Declaration<'d>, path: &str) -> Result<DeclaredParameter<'d>> {
        let name = path.split('.').next().unwrap_or(path);
        declaration.parameters.iter().find(|parameter| parameter.name == name).cloned().ok_or_else(|| {
            let known = declaration.generics.iter().copied().chain(declaration.parameters.iter().map(|p| p.name));
            Error::unknown("parameter", name, known)
        })
    }
}

/// `N` for `&Array<T, N>`, and `2` for `ArrayView2<T>`. A view behind an alias has none, and so takes any strides.
fn written_rank<'a>(parameter: &DeclaredParameter<'a>) -> Option<&'a str> {
    let (name, arguments) = parameter.text.strip_suffix('>')?.split_once('<')?;
    let name = name.trim_start_matches('&').split_whitespace().last()?.strip_prefix("Array")?;
    match ["ViewMut", "View", "Ref"].iter().find_map(|kind| name.strip_prefix(kind)).unwrap_or(name) {
        "" => Some(arguments.rsplit_once(',')?.1.trim()),
        digits => digits.parse::<u8>().ok().map(|_| digits),
    }
}
