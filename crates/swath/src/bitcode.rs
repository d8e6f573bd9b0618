//! Modules as bitcode, which lasts, and specializes later on any target.

use crate::binding::{Bits, Kind};
use crate::pipeline::Bound;
use crate::runtime::stack;
use crate::{Binding, Error, Function, Module, Result, Scalar, Value};
use std::collections::BTreeMap;
use swath_ir::{Elem, Table};
use swath_lang::{Preset, Program, Wanted};

impl Module {
    /// Reads and verifies bitcode that messages call `name`. What passes is as memory-safe as source.
    ///
    /// Its functions have the bindings that they were written with. Their function-typed parameters can be bound to
    /// built-ins and to the functions of the source that it was made from.
    ///
    /// # Errors
    ///
    /// [`Compile`](crate::ErrorKind::Compile) if the bytes are truncated, damaged, over 16 MiB, or of a newer version.
    ///
    /// # Examples
    ///
    /// ```
    /// let source = swath::Module::parse("fn twice(x: f32, op: fn(f32, f32) -> f32) -> f32 { op(x, x) }")?;
    /// let bytes = source.to_bitcode()?;
    ///
    /// let library = swath::Module::from_bitcode("lib.swbc", &bytes)?;
    /// let square = library.function("twice")?.bind("op", "mul")?.compile()?;
    /// assert_eq!(square.call::<f32>(3f32)?, 9.0);
    /// # Ok::<(), swath::Error>(())
    /// ```
    pub fn from_bitcode(name: &str, bytes: &[u8]) -> Result<Module> {
        let program = stack::with_room(|| Program::from_bitcode(name, bytes).map_err(Error::diagnosed))?;
        let module = Module::of(program);
        for declaration in module.program().functions() {
            let refused = |error| Error::damaged(format!("error: cannot read the bitcode {name}: {error}"));
            presets(&module, &declaration.name).map_err(refused)?;
        }
        Ok(module)
    }

    /// Whether `bytes` start as bitcode does, which no source can.
    pub fn is_bitcode(bytes: &[u8]) -> bool {
        Program::is_bitcode(bytes)
    }

    /// Bitcode for every target, with each function that has no generics.
    ///
    /// # Errors
    ///
    /// [`Compile`](crate::ErrorKind::Compile) if a function is wrong on every target, or the file would have over 16
    /// MiB.
    pub fn to_bitcode(&self) -> Result<Vec<u8>> {
        if let Some(bytes) = self.program().bitcode() {
            return Ok(bytes.to_vec());
        }
        let plain: Vec<Function> = self.functions().filter(|it| it.declaration().generics.is_empty()).collect();
        self.to_bitcode_with(&plain)
    }

    /// Bitcode for every target, with these functions of this module and what they are bound to.
    ///
    /// Generics must be bound. A generic function may stand here several times, with other generics each time.
    ///
    /// # Errors
    ///
    /// Those of [`Module::to_bitcode`], and [`Usage`](crate::ErrorKind::Usage) for a function of another module, an
    /// unbound generic, bound records or a bound view, or an instance that is given twice.
    pub fn to_bitcode_with<'a>(&self, functions: impl IntoIterator<Item = &'a Function>) -> Result<Vec<u8>> {
        let (functions, mut bound): (Vec<&Function>, _) = (functions.into_iter().collect(), Vec::new());
        for &function in &functions {
            if function.module != *self || function.original.is_some() {
                return Err(Error::usage(format!("`{}` is not a function of this module", function.name())));
            }
            let sorted = Bound::of(function)?;
            if !sorted.constants.is_empty() {
                // A constant that does not fit is found now, and not by the reader.
                function.signature()?;
            }
            bound.push(sorted);
        }
        let wanted = functions.iter().zip(&bound).map(|(function, bound)| {
            let parameters = function.bindings.iter().filter(|(name, _)| bound.generics.iter().all(|it| it.0 != name));
            let presets = parameters.map(|(name, binding)| Ok((name.clone(), preset(name, binding)?)));
            Ok(Wanted { request: bound.request(function), presets: presets.collect::<Result<_>>()? })
        });
        let wanted: Vec<Wanted> = wanted.collect::<Result<_>>()?;
        stack::with_room(|| self.program().to_bitcode(&wanted).map_err(Error::diagnosed))
    }
}

/// The bindings that the function `name` was written with, sorted by their names.
pub(crate) fn presets(module: &Module, name: &str) -> Result<Vec<(String, Binding)>> {
    let presets = module.program().presets(name);
    if presets.is_empty() {
        return Ok(Vec::new());
    }
    let bindings = presets.into_iter().map(|(name, preset)| Ok((name.to_owned(), binding(preset)?)));
    Ok(bindings.collect::<Result<BTreeMap<_, _>>>()?.into_iter().collect())
}

fn preset(name: &str, binding: &Binding) -> Result<Preset> {
    Ok(match binding.0 {
        Kind::Name(ref name) => Preset::Name(name.clone()),
        Kind::Scalar(Bits(value)) => Preset::Scalar(value.scalar().inner(), value.to_words()),
        Kind::Slice(element, ref table) => {
            let words = lanes(table).map(|lane| Value::from_bits(element, lane).to_word());
            Preset::Slice(element.inner(), Table::from_lanes(stored_elem(element), words))
        }
        Kind::Array(_) => {
            let cure = "bind it when the bitcode is read";
            return Err(Error::usage(format!(
                "bitcode cannot hold the records or the array bound to `{name}`; {cure}"
            )));
        }
    })
}

/// Undoes `preset`, which may have been done on a machine with a wider `usize`.
fn binding(preset: Preset) -> Result<Binding> {
    let fitted = |scalar: Scalar, word: u64| {
        let value = Value::from_bits(scalar, word);
        let fits = stored_elem(scalar) == scalar.elem() || value.to_word() == word;
        fits.then_some(value).ok_or_else(|| Error::usage(format!("{word:#x} does not fit this machine's `{scalar}`")))
    };
    match preset {
        Preset::Name(name) => Ok(Binding(Kind::Name(name))),
        Preset::Scalar(scalar, bits) if scalar.is_wide() => Ok(Value::from_wide_bits(Scalar::of(scalar), bits).into()),
        Preset::Scalar(scalar, bits) => fitted(Scalar::of(scalar), bits as u64).map(Binding::from),
        Preset::Slice(element, table) => match Scalar::of(element) {
            element if table.elem != stored_elem(element) => Err(Error::usage("a slice has elements of another type")),
            element if table.elem == element.elem() => Binding::from_bytes(element, &table.bytes),
            element => {
                let narrowed = lanes(&table).map(|word| Ok(fitted(element, word)?.to_bits()));
                let narrowed: Vec<u64> = narrowed.collect::<Result<_>>()?;
                Ok(Binding(Kind::Slice(element, Table::from_lanes(element.elem(), narrowed))))
            }
        },
    }
}

fn stored_elem(scalar: Scalar) -> Elem {
    if matches!(scalar, Scalar::Usize | Scalar::Isize) { Elem::I64 } else { scalar.elem() }
}

fn lanes(table: &Table) -> impl Iterator<Item = u64> {
    (0..).map_while(|index| table.get(index))
}
