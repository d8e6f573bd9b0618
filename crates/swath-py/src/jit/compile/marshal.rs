//! Values that go to Python and come from there: the function's result, and calls of NumPy.
//!
//! NumPy is called on small examples first, to learn the type of its result, and whether it writes or views its argument.

use super::super::bridge::{Expected, PythonCall};
use super::super::element::Element;
use super::super::outputs::{Template, make_items};
use super::super::variant::Returned;
use super::array::{Array, Buffer, is_argument};
use super::int::ANY;
use super::list::ItemType;
use super::value::{Arguments, Object, Value};
use super::{Compiler, Result, Stop, refuse, warn_of_serial_loop};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use std::rc::Rc;
use swath::Scalar;
use swath::builder::{Operand, Ty, Val};

/// What a `Template` is filled in from.
#[derive(Default)]
pub struct Outgoing {
    words: Vec<Val>,
    buffers: Vec<Rc<Buffer>>,
    /// The type of each buffer's slice.
    stored: Vec<Scalar>,
}

impl Outgoing {
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }
}

impl<'py> Compiler<'_, '_, 'py> {
    pub(super) fn template(&mut self, value: &Value<'py>, out: &mut Outgoing) -> Result<Template> {
        let mut all = |values: &mut dyn Iterator<Item = &Value<'py>>| {
            values.map(|it| self.template(it, out)).collect::<Result<_>>()
        };
        Ok(match value {
            Value::Object(object) => Template::Constant(object.clone().unbind()),
            Value::Items(items) => Template::Items(items.class.clone().unbind(), all(&mut items.values.iter())?),
            Value::Deferred(call) => {
                let names = call.1.keywords.iter().map(|keyword| keyword.0.clone()).collect();
                Template::Call(call.0.clone().unbind(), all(&mut call.1.all())?, names)
            }
            _ if let Some(constant) = value.as_constant(self.py) => Template::Constant(constant.unbind()),
            _ if let Some(ty) = value.number_type() => {
                let val = self.convert(value, ty.element)?;
                for part in if ty.element.is_complex { self.parts(val)?.to_vec() } else { vec![val] } {
                    let bits = if ty.element.part.is_float() { self.b.call("to_bits", [part])? } else { part };
                    out.words.push(self.b.cast(bits, Scalar::U64)?);
                }
                Template::Number(ty)
            }
            Value::List(list) => self.list_template(list, out)?,
            _ if value.is_array() => self.array(value).and_then(|array| self.array_template(&array, out))?,
            _ => {
                return refuse(
                    format!("this {} cannot leave the compiled function", value.describe()),
                    "make a list of it",
                );
            }
        })
    }

    fn array_template(&mut self, array: &Array, out: &mut Outgoing) -> Result<Template> {
        for int in
            [&array.buffer.tag, &array.offset].into_iter().chain(array.axes.iter().flat_map(|it| [&it.len, &it.stride]))
        {
            let val = self.emit(int)?;
            out.words.push(self.b.cast(val, Scalar::U64)?);
        }
        let buffer = out.buffers.iter().position(|known| Rc::ptr_eq(known, &array.buffer)).unwrap_or(out.buffers.len());
        if buffer == out.buffers.len() {
            out.buffers.push(array.buffer.clone());
            out.stored.push(array.element.stored());
        }
        Ok(Template::Array { element: array.element, rank: array.axes.len(), buffer })
    }

    /// The number whose `u64`s `word` gives.
    pub(super) fn number_of_words(
        &mut self,
        element: Element,
        mut word: impl FnMut(&mut Self) -> Result<Val>,
    ) -> Result<Val> {
        let mut part = |this: &mut Self| {
            let (word, scalar) = (word(this)?, element.part.scalar());
            Ok::<_, Stop>(match scalar {
                Scalar::Bool => this.b.ne(word, 0u64)?,
                Scalar::F32 | Scalar::F64 => {
                    let bits = this.b.cast(word, if scalar == Scalar::F32 { Scalar::U32 } else { Scalar::U64 })?;
                    this.b.call_with("std::bitcast", &[scalar.into()], [bits])?
                }
                _ => this.b.cast(word, scalar)?,
            })
        };
        let first = part(self)?;
        if element.is_complex {
            part(self).and_then(|second| self.complex(element, [first, second]))
        } else {
            Ok(first)
        }
    }

    /// Returns from the kernel. Each `return` has a template of its own, so their types need not agree.
    pub(super) fn return_to_python(&mut self, value: &Value<'py>) -> Result<()> {
        if let Value::MaybeNone(is_some, value) = value {
            let (value, none) = (&**value, &self.none());
            self.evaluate_risky()?;
            return self.either(*is_some, |this, is_some| this.return_to_python(if is_some { value } else { none }));
        }
        let mut out = Outgoing::default();
        let template = self.template(value, &mut out)?;
        self.evaluate_risky()?;
        let (known, mut slots, mut owners) =
            (self.s.lessons.result.clone(), Vec::new(), Vec::<(usize, Operand)>::new());
        for (buffer, &stored) in out.buffers.iter().zip(&out.stored) {
            if buffer.origins.iter().all(|&origin| is_argument(origin)) {
                slots.push(None);
                continue;
            }
            let types = &mut self.s.lessons.result.1;
            let slot = (0..types.len())
                .find(|&slot| types[slot] == stored && !slots.contains(&Some(slot)))
                .unwrap_or(types.len());
            types.extend((slot == types.len()).then_some(stored));
            slots.push(Some(slot));
            owners.push((
                slot,
                buffer
                    .owner
                    .map_or_else(|| self.b.call("copied", [buffer.slice]).map(Operand::from), |it| Ok(it.into()))?,
            ));
        }
        self.s.lessons.result.0 = known.0.max(out.words.len());
        self.s.is_stale |= self.s.has_result_type && known != self.s.lessons.result;
        self.s.notes.results.push(Returned { template, slots });
        self.leave_kernel(self.s.notes.results.len() - 1, &out.words, &owners)
    }

    /// Fills up what this `return` lacks.
    pub(super) fn leave_kernel(&mut self, which: usize, words: &[Val], owners: &[(usize, Operand)]) -> Result<()> {
        let (count, stored) = self.s.lessons.result.clone();
        if !std::mem::replace(&mut self.s.has_result_type, true) {
            let arrays = stored.iter().map(|&stored| Ty::owned(stored, 1));
            self.b.result(Ty::tuple(std::iter::repeat_n(Ty::from(Scalar::U64), 1 + count).chain(arrays)))?;
            self.s.notes.returns_arrays = !stored.is_empty();
        }
        if self.s.is_stale {
            return Ok(());
        }
        let mut fields = vec![Operand::from(which as u64)];
        fields.extend((0..count).map(|place| words.get(place).map_or(0u64.into(), |&word| Operand::from(word))));
        for (slot, stored) in stored.into_iter().enumerate() {
            let owner = owners.iter().find(|owner| owner.0 == slot).map(|owner| owner.1);
            fields.push(owner.map_or_else(|| self.b.zeros(stored, [0usize]).map(Operand::from), Ok)?);
        }
        Ok(self.b.tuple(fields).and_then(|result| self.b.ret(result))?)
    }

    /// Has Python make the call at run time.
    pub(super) fn call_python(&mut self, function: &Object<'py>, arguments: Arguments<'py>) -> Result<Value<'py>> {
        let name: String = self.helper("name_of")?.call1((function,))?.extract()?;
        let (examples, keywords) =
            (arguments.positional.iter().map(|it| self.example(it)).collect::<Result<Vec<_>>>()?, PyDict::new(self.py));
        for (keyword, value) in &arguments.keywords {
            keywords.set_item(keyword, self.example(value)?)?;
        }
        let probed = self.helper("probe")?.call1((function, PyTuple::new(self.py, examples)?, keywords));
        let (example, writes, views): (Object, bool, bool) = match probed {
            Ok(probed) => probed.extract()?,
            Err(failure) => return refuse(format!("`{name}` fails on examples of these arguments ({failure})"), CURE),
        };
        let Some(result) = Expected::of(&example) else {
            return refuse(
                format!("`{name}` gives a `{}`, which cannot be compiled", crate::error::type_name(&example)),
                CURE,
            );
        };
        let target = arguments
            .keywords
            .iter()
            .find(|it| it.0 == "out")
            .map(|it| &it.1)
            .or(arguments.all().find(|it| it.is_array()))
            .cloned();
        let value = self.send_call(name, function, arguments.clone(), target.as_ref().filter(|_| writes), result)?;
        match target {
            Some(target) if writes && views => return Ok(target),
            _ if views => {
                for array in arguments
                    .all()
                    .chain([&value])
                    .flat_map(|it| it.as_items().unwrap_or(std::slice::from_ref(it)))
                    .filter(|it| it.is_array())
                {
                    let array = self.array(array)?;
                    self.s.snapshots.extend(&array.buffer.origins);
                }
            }
            _ => {}
        }
        Ok(value)
    }

    pub(super) fn send_call(
        &mut self,
        name: String,
        function: &Object<'py>,
        arguments: Arguments<'py>,
        written: Option<&Value<'py>>,
        result: Expected,
    ) -> Result<Value<'py>> {
        let written = written.map(|written| self.array(written)).transpose()?;
        let may_write = written.as_ref().map(|written| self.prepare_write(written)).transpose()? == Some(true);
        let mut out = Outgoing::default();
        let template = self.template(&Value::Deferred(Rc::new((function.clone(), arguments))), &mut out)?;
        out.words.iter().try_for_each(|&word| self.b.call("send", [word]).map(drop))?;
        for (buffer, stored) in out.buffers.iter().zip(out.stored) {
            let is_mutable = may_write && written.as_ref().is_some_and(|written| Rc::ptr_eq(&written.buffer, buffer));
            self.b.call(format!("lend{}_{stored}", if is_mutable { "_mut" } else { "" }).as_str(), [buffer.slice])?;
        }
        let pool = self.pool()?;
        self.b.call("call_python", (self.s.calls.len(), pool))?;
        self.remark(format!("`{name}` is called in Python"));
        let (value, mut arrays) = (self.receive(&result)?, Vec::new());
        collect_arrays(&value, &mut arrays);
        for array in arrays {
            self.b.call(format!("fetch_{}", array.element.stored()).as_str(), [array.buffer.slice])?;
        }
        self.s.calls.push(PythonCall { template, result, name });
        Ok(value)
    }

    /// Comes ahead of each call that reaches Python, and gives the pool of draws that it takes.
    pub(super) fn pool(&mut self) -> Result<Val> {
        if self.s.is_in_parallel_loop && !std::mem::replace(&mut self.s.lessons.is_serial, true) {
            let cause =
                format!("it draws random numbers, or calls Python\n :{}:1", self.s.line.map_or(0, |line| line + 1));
            warn_of_serial_loop(self.py, &self.s.notes, &cause).map_err(Stop::Fatal)?;
            self.s.is_stale = true;
        }
        let place = self.s.notes.empties.iter().position(Option::is_none).unwrap_or(self.s.empties.len());
        if place == self.s.empties.len() {
            self.s.empties.push(self.b.parameter("pool", Ty::slice_of(Scalar::U64, true))?);
            self.s.notes.empties.push(None);
        }
        Ok(self.s.empties[place])
    }

    /// Its arrays have yet to be filled.
    fn receive(&mut self, expected: &Expected) -> Result<Value<'py>> {
        let word = |this: &mut Self| Ok(this.b.call("receive", ())?);
        Ok(match expected {
            Expected::Nothing => self.none(),
            &Expected::Number(ty) if ty == Element::INT.weak() => {
                Value::Int(word(self).and_then(|it| self.read_int(it, ANY))?)
            }
            &Expected::Number(ty) => Value::number(ty, self.number_of_words(ty.element, word)?),
            &Expected::Array(element, rank) => {
                let extent = |_| self.number_of_words(Element::INT, word).map(|len| self.extent(len));
                let shape = (0..rank).map(extent).collect::<Result<Vec<_>>>()?;
                self.allocate(element, &shape)?.into()
            }
            Expected::Items(class, items) => Value::items(
                class.bind(self.py).clone(),
                items.iter().map(|item| self.receive(item)).collect::<Result<_>>()?,
            ),
        })
    }

    /// What `probe` of `_jit` makes examples from.
    fn example(&mut self, value: &Value<'py>) -> Result<Object<'py>> {
        let (py, unknown) = (self.py, self.helper("Unknown")?);
        Ok(match value {
            _ if let Some(constant) = value.as_constant(py) => constant,
            Value::Items(items) => {
                make_items(&items.class, items.values.iter().map(|it| self.example(it)).collect::<Result<_>>()?)?
            }
            _ if let Some(ty) = value.number_type() => self.example_item(&ItemType::Number(ty))?,
            Value::List(list) => {
                let item = list.item.as_ref().map(|item| self.example_item(item)).transpose()?;
                pyo3::types::PyList::new(py, item.iter().flat_map(|item| [item; 3]).collect::<Vec<_>>())?.into_any()
            }
            _ if value.is_array() => {
                let formula = self.formula(value)?;
                unknown.call1((
                    formula.element.descr(py),
                    formula.shape.iter().map(|len| len.as_constant()).collect::<Vec<_>>(),
                ))?
            }
            _ => return refuse(format!("this {} cannot be passed to NumPy", value.describe()), CURE),
        })
    }

    fn example_item(&self, item: &ItemType<'py>) -> Result<Object<'py>> {
        let (py, unknown) = (self.py, self.helper("Unknown")?);
        Ok(match item {
            ItemType::Number(ty) => unknown.call1((ty.object(py, &[0, 0])?.get_type(), py.None()))?,
            ItemType::Array(element, rank) => unknown.call1((element.descr(py), vec![None::<i64>; *rank]))?,
            ItemType::Tuple(class, parts) => {
                make_items(&class.0, parts.iter().map(|part| self.example_item(part)).collect::<Result<_>>()?)?
            }
        })
    }
}

const CURE: &str = "call it outside the compiled function";

fn collect_arrays<'v>(value: &'v Value, arrays: &mut Vec<&'v Array>) {
    match value {
        Value::Array(array) => arrays.push(array),
        Value::Items(items) => items.values.iter().for_each(|item| collect_arrays(item, arrays)),
        _ => {}
    }
}
