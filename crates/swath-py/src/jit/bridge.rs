//! Lets compiled code call Python, which is how it reaches the rest of NumPy.
//!
//! ```text
//! y = np.sort(x)      send(tag); send(offset); send(n); send(1); lend_f64(x); call_python(0)
//!                     let n = receive(); let y = Array::zeros(n); fetch_f64(y)
//! ```
//!
//! NumPy sees the kernel's own memory. What it returns is copied.

#![allow(unsafe_code)]

use super::element::{Element, NumberType};
use super::outputs::{Maker, Memory, Template};
use super::random::{Kind, Locked, POOL_WORDS};
use crate::array::{self, Array};
use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::{Arc, LazyLock};
use std::{fmt::Write, ptr};
use swath::{Module, Scalar, Type};

pub struct PythonCall {
    pub template: Template,
    pub result: Expected,
    /// For a message.
    pub name: String,
}

impl PythonCall {
    fn generator(&self) -> &Py<PyAny> {
        let Template::Constant(generator) = &self.template else { unreachable!("a draw names its generator") };
        generator
    }
}

/// The type that a call had on examples, for which the code after it is compiled.
pub enum Expected {
    /// The result is not used, or is `None`.
    Nothing,
    Number(NumberType),
    Array(Element, usize),
    Items(Py<PyAny>, Vec<Expected>),
}

/// What passes between one running kernel and Python.
#[derive(Default)]
struct Exchange {
    calls: Arc<[PythonCall]>,
    words: VecDeque<u64>,
    /// Addresses, and whether they may be written.
    lent: Vec<(usize, bool)>,
    /// Each with its address.
    results: VecDeque<(Py<PyUntypedArray>, usize)>,
    raised: Option<PyErr>,
    generator: Option<Box<Locked>>,
    /// Since Python has last been called, or a generator has been released.
    draws: u32,
}

thread_local! {
    /// That of the innermost call.
    static EXCHANGE: RefCell<Exchange> = RefCell::default();
}

const STORED: [Scalar; 10] = {
    use Scalar::*;
    [I8, I16, I32, I64, U8, U16, U32, U64, F32, F64]
};

/// What compiled functions can call: NumPy's ufuncs, `jit.swath`, and the functions of this bridge.
pub fn library() -> swath::Result<&'static Module> {
    static LIBRARY: LazyLock<swath::Result<Module>> = LazyLock::new(define);
    LIBRARY.as_ref().map_err(Clone::clone)
}

fn define() -> swath::Result<Module> {
    let mut source = include_str!("../../ufuncs/jit.swath").to_owned();
    for ty in STORED {
        let declared = write!(source, "extern fn lend_{ty}(xs: &[{ty}]); extern fn lend_mut_{ty}(xs: &mut [{ty}]);");
        declared
            .and_then(|()| writeln!(source, "extern fn fetch_{ty}(xs: &mut [{ty}]);"))
            .expect("a `String` takes any text");
    }
    let mut module = crate::evaluate::ufuncs::parse(&source)?;
    module.define("send", |word: u64| EXCHANGE.with_borrow_mut(|it| it.words.push_back(word)))?;
    module.define("receive", || EXCHANGE.with_borrow_mut(|it| it.words.pop_front().unwrap_or_default()))?;
    module.define("call_python", |index: usize, pool: &mut [u64]| {
        Python::attach(|py| call_python(py, index, pool).map_err(remember))
    })?;
    module.define("refill", refill)?;
    module.define("draw_up_to", |source: usize, most: u64, pool: &mut [u64]| {
        draw(source, Kind::Integer, pool, |it, _| Ok(it.up_to(most)))
    })?;
    for ty in STORED {
        for (name, slice) in [("lend", Type::Slice(ty)), ("lend_mut", Type::SliceMut(ty))] {
            module.define_raw(&format!("{name}_{ty}"), &[slice], None, move |words| {
                EXCHANGE.with_borrow_mut(|it| it.lent.push((words[0] as usize, slice.is_mutable())));
                Ok(0)
            })?;
        }
        module.define_raw(&format!("fetch_{ty}"), &[Type::SliceMut(ty)], None, move |words| {
            let (_array, from) = EXCHANGE.with_borrow_mut(|it| it.results.pop_front()).ok_or("there is no result")?;
            let (from, to) =
                (ptr::with_exposed_provenance::<u8>(from), ptr::with_exposed_provenance_mut(words[0] as usize));
            // SAFETY: the array is contiguous, and the code has allocated the slice for the shape that it received.
            unsafe { ptr::copy_nonoverlapping(from, to, words[1] as usize * ty.bytes()) };
            Ok(0)
        })?;
    }
    Ok(module)
}

/// Runs a kernel that may make `calls`, with a pool of draws. It also returns the exception of a call that has failed.
pub fn serve<T>(py: Python<'_>, calls: &Arc<[PythonCall]>, run: impl FnOnce(&mut [u64]) -> T) -> (T, Option<PyErr>) {
    let (outer, pool) =
        (EXCHANGE.replace(Exchange { calls: calls.clone(), ..Exchange::default() }), &mut [0; POOL_WORDS]);
    let outcome = run(pool);
    let released = release_generator(py, pool);
    (outcome, EXCHANGE.replace(outer).raised.or(released.err()))
}

fn remember(exception: PyErr) -> &'static str {
    // Its frames could hold views of memory that is about to be freed.
    Python::attach(|py| exception.set_traceback(py, None));
    EXCHANGE.with_borrow_mut(|it| it.raised = Some(exception));
    "Python has raised an exception"
}

fn call_python(py: Python<'_>, index: usize, pool: &mut [u64]) -> PyResult<()> {
    release_generator(py, pool)?;
    let (calls, words, lent) = EXCHANGE.with_borrow_mut(|it| {
        it.draws = 0;
        (it.calls.clone(), Vec::from(std::mem::take(&mut it.words)), std::mem::take(&mut it.lent))
    });
    let memory = &mut |buffer: usize, _| {
        let (address, is_writable) = lent[buffer];
        Ok(Memory { address, is_writable, owner: None, arrays: Default::default() })
    };
    // SAFETY: the kernel waits, and has sent its arrays' own geometry. NumPy keeps no argument, and the result is copied.
    let result = unsafe { Maker { py, words: words.iter(), memory }.make(&calls[index].template) }?;
    let (mut words, mut arrays) = (VecDeque::new(), Vec::new());
    if !calls[index].result.take(&result, &mut words, &mut arrays)? {
        let name = &calls[index].name;
        return Err(PyTypeError::new_err(format!(
            "the type of the result of `{name}` depends on its arguments' values, and this time is that of {result:?}; \
             call it outside the compiled function"
        )));
    }
    let results = arrays.into_iter().map(|array| (array.clone().unbind(), array::address(&array))).collect();
    EXCHANGE.with_borrow_mut(|it| (it.words, it.results) = (words, results));
    Ok(())
}

impl Expected {
    pub fn of(example: &Bound<'_, PyAny>) -> Option<Expected> {
        if let Ok(array) = example.cast_exact::<PyUntypedArray>() {
            Some(Expected::Array(Element::of(&array.dtype())?, array.ndim()))
        } else if let Ok(items) = example.cast::<pyo3::types::PyTuple>() {
            let items = items.iter().map(|item| Expected::of(&item)).collect::<Option<_>>()?;
            Some(Expected::Items(example.get_type().into_any().unbind(), items))
        } else if example.is_none() {
            Some(Expected::Nothing)
        } else {
            NumberType::of(example).map(Expected::Number)
        }
    }

    /// Takes `result` apart, and says whether it has this type.
    fn take<'py>(
        &self,
        result: &Bound<'py, PyAny>,
        words: &mut VecDeque<u64>,
        arrays: &mut Vec<Array<'py>>,
    ) -> PyResult<bool> {
        match (self, Expected::of(result)) {
            (Expected::Nothing, _) => {}
            (&Expected::Number(ty), Some(Expected::Number(own))) if own == ty => {
                words.extend(ty.element.words(result)?)
            }
            (&Expected::Array(element, rank), Some(Expected::Array(own, axes))) if (own, axes) == (element, rank) => {
                let array: &Array = result.cast()?;
                words.extend(array.shape().iter().map(|&extent| extent as u64));
                let is_plain = array.is_c_contiguous() && array::is_addressable(array, element.part);
                arrays.push(if is_plain { array.clone() } else { array::copy_as(array, &element.descr(result.py()))? });
            }
            (Expected::Items(_, items), Some(Expected::Items(_, own))) if own.len() == items.len() => {
                for (index, item) in items.iter().enumerate() {
                    if !item.take(&result.get_item(index)?, words, arrays)? {
                        return Ok(false);
                    }
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}

/// Draws a float that `pool` lacks. `name` is twice the number of the source, and one more for a normal draw.
fn refill(name: usize, pool: &mut [u64]) -> Result<f64, &'static str> {
    // To copy the state of Python's own generator into one of NumPy's and back costs as much as this many calls of it.
    const FEW_DRAWS: u32 = 500;
    let (source, kind) = (name / 2, if name % 2 == 1 { Kind::Normal } else { Kind::Uniform });
    let few = EXCHANGE.with_borrow_mut(|it| {
        it.draws = it.draws.saturating_add(1);
        (it.draws < FEW_DRAWS && it.calls[source].name == "Random").then(|| it.calls.clone())
    });
    let Some(calls) = few else { return draw(source, kind, pool, |it, pool| it.draw(kind, name as u64, pool)) };
    let in_python = |py: Python<'_>| {
        release_generator(py, pool)?;
        calls[source].generator().call_method0(py, "random")?.extract(py)
    };
    Python::attach(in_python).map_err(remember)
}

/// The template of call number `source` is the generator.
#[inline]
fn draw<T>(
    source: usize,
    kind: Kind,
    pool: &mut [u64],
    make: impl FnOnce(&mut Locked, &mut [u64]) -> PyResult<T>,
) -> Result<T, &'static str> {
    let held = EXCHANGE.with_borrow_mut(|Exchange { calls, generator, .. }| {
        generator.take_if(|it| it.serves(calls[source].generator(), kind))
    });
    let mut locked =
        held.map_or_else(|| Python::attach(|py| lock_generator(py, source, kind, pool)), Ok).map_err(remember)?;
    let drawn = make(&mut locked, pool);
    EXCHANGE.with_borrow_mut(|it| it.generator = Some(locked));
    drawn.map_err(remember)
}

#[cold]
fn lock_generator(py: Python<'_>, source: usize, kind: Kind, pool: &mut [u64]) -> PyResult<Box<Locked>> {
    release_generator(py, pool)?;
    let calls = EXCHANGE.with_borrow(|it| it.calls.clone());
    Locked::new(calls[source].generator().bind(py), kind == Kind::Normal).map(Box::new)
}

fn release_generator(py: Python<'_>, pool: &mut [u64]) -> PyResult<()> {
    let locked = EXCHANGE.with_borrow_mut(|it| it.generator.take().inspect(|_| it.draws = 0));
    locked.map_or(Ok(()), |locked| locked.release(py, std::mem::take(&mut pool[0])))
}
