//! An array whose element type is known only at run time.

use std::fmt;

use half::{bf16, f16};

use super::number::{Misfit, Number, Primitive};

macro_rules! element_types {
    ($($variant:ident $primitive:ident,)*) => {
        /// The type of an array's elements.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Element {
            $($variant,)*
        }

        impl fmt::Display for Element {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(match self {
                    $(Element::$variant => stringify!($primitive),)*
                })
            }
        }

        /// The elements of one slice.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Array {
            $($variant(Vec<$primitive>),)*
        }

        impl Array {
            /// An empty array.
            pub fn new(element: Element) -> Array {
                match element {
                    $(Element::$variant => Array::$variant(Vec::new()),)*
                }
            }

            pub fn element(&self) -> Element {
                match self {
                    $(Array::$variant(_) => Element::$variant,)*
                }
            }
        }
    };
}

element_types! {
    Bool bool,
    I8 i8, I16 i16, I32 i32, I64 i64, I128 i128,
    U8 u8, U16 u16, U32 u32, U64 u64, U128 u128,
    F16 f16, Bf16 bf16, F32 f32, F64 f64,
}

/// Evaluates `$body` with `$elements` bound to the vector inside an [`Array`], whatever its type.
macro_rules! with_elements {
    ($array:expr, $elements:pat => $body:expr) => {
        match $array {
            $crate::data::Array::Bool($elements) => $body,
            $crate::data::Array::I8($elements) => $body,
            $crate::data::Array::I16($elements) => $body,
            $crate::data::Array::I32($elements) => $body,
            $crate::data::Array::I64($elements) => $body,
            $crate::data::Array::I128($elements) => $body,
            $crate::data::Array::U8($elements) => $body,
            $crate::data::Array::U16($elements) => $body,
            $crate::data::Array::U32($elements) => $body,
            $crate::data::Array::U64($elements) => $body,
            $crate::data::Array::U128($elements) => $body,
            $crate::data::Array::F16($elements) => $body,
            $crate::data::Array::Bf16($elements) => $body,
            $crate::data::Array::F32($elements) => $body,
            $crate::data::Array::F64($elements) => $body,
        }
    };
}
pub(crate) use with_elements;

impl Array {
    pub fn len(&self) -> usize {
        with_elements!(self, elements => elements.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The shortest text that [`Array::push_text`] reads back to the element at `index`.
    pub fn text(&self, index: usize) -> String {
        with_elements!(self, elements => swath::Value::from(elements[index]).to_string().to_lowercase())
    }

    /// Appends the value of a literal such as `3`, `-2.5e3`, `0xff`, `nan` or `true`.
    pub fn push_text(&mut self, text: &str) -> Result<(), String> {
        let element = self.element();
        with_elements!(self, elements => Primitive::from_text(text).map(|value| elements.push(value)))
            .map_err(|misfit| misfit.describe(text, element))
    }

    /// Appends to an array of `i64`, which becomes `f64` at the first value that needs it. NaN is an error.
    pub fn push_widening(&mut self, text: &str) -> Result<(), String> {
        if self.element() == Element::I64 && self.push_text(text).is_ok() {
            return Ok(());
        }
        if text.parse().is_ok_and(f64::is_nan) {
            return Err(Misfit::NotANumber.describe(text, Element::F64));
        }
        *self = std::mem::replace(self, Array::new(Element::F64)).convert(Element::F64)?;
        self.push_text(text)
    }

    /// The same values as `bool`, `i64` or `f64`. Integers too large for `i64` make it float.
    pub fn widen(self) -> Result<Array, String> {
        let element = match &self {
            Array::Bool(_) => Element::Bool,
            Array::F16(_) | Array::Bf16(_) | Array::F32(_) | Array::F64(_) => Element::F64,
            Array::U64(elements) if elements.iter().any(|&element| i64::try_from(element).is_err()) => Element::F64,
            _ => Element::I64,
        };
        self.convert(element)
    }

    /// The same values as another type. Floats round to nearest; any other change of a value is an error.
    pub fn convert(self, element: Element) -> Result<Array, String> {
        if self.element() == element {
            return Ok(self);
        }
        let mut converted = Array::new(element);
        for index in 0..self.len() {
            let number: Number = with_elements!(&self, elements => elements[index].to_number());
            with_elements!(&mut converted, elements => Primitive::from_number(number).map(|value| elements.push(value)))
                .map_err(|misfit| format!("at index {index}, {}", misfit.describe(&self.text(index), element)))?;
        }
        Ok(converted)
    }
}
