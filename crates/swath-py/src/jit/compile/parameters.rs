//! The kernel's parameters, and the values that the key describes.

use super::super::Options;
use super::super::capture::Place;
use super::super::element::Element;
use super::super::inputs::{Extent, Input, Inputs, IntClass, LARGEST_EXTENT, Layout, SMALL};
use super::array::{Array, Axis, Buffer, READ_ONLY};
use super::int::{ANY, Int, SIZE};
use super::value::{Object, Value};
use super::{Compiler, Result, Site};
use std::rc::Rc;
use std::slice;
use swath::Scalar;
use swath::builder::{Ty, Val};

struct Reader<'a, 'py> {
    key: slice::Iter<'a, Input>,
    words: std::vec::IntoIter<Val>,
    objects: slice::Iter<'a, Object<'py>>,
    slices: Vec<Val>,
    /// Each is made for its first array.
    buffers: Vec<Option<Rc<Buffer>>>,
    /// Whether one array alone lies in each.
    is_single: Vec<bool>,
    extents: Vec<Int>,
}

impl Reader<'_, '_> {
    fn word(&mut self) -> Val {
        self.words.next().expect("the key describes the words")
    }
}

impl<'py> Compiler<'_, '_, 'py> {
    pub(super) fn entry(
        &mut self,
        function: &Object<'py>,
        options: Options,
        inputs: &Inputs<'py>,
        captures: &[Place],
    ) -> Result<()> {
        self.at(None);
        let words = (0..inputs.words.len()).map(|number| self.b.parameter(&format!("word{number}"), Scalar::U64));
        let words: Vec<Val> = words.collect::<swath::Result<_>>()?;
        let slices = inputs.buffers.iter().enumerate().map(|(number, buffer)| {
            let is_written = self.s.lessons.written.contains(&(number as Site));
            self.b.parameter(&format!("buffer{number}"), Ty::slice_of(buffer.stored, is_written))
        });
        let count = |buffer: usize| inputs.arrays.iter().filter(|given| given.buffer == buffer).count();
        let mut reader = Reader {
            slices: slices.collect::<swath::Result<_>>()?,
            key: inputs.key.iter(),
            words: words.into_iter(),
            objects: inputs.objects.iter(),
            buffers: vec![None; inputs.buffers.len()],
            is_single: (0..inputs.buffers.len()).map(|buffer| count(buffer) == 1).collect(),
            extents: Vec::new(),
        };
        let mut values = Vec::new();
        while reader.key.len() > 0 {
            values.push(self.input(&mut reader)?);
        }
        self.s.sizes.extend(reader.extents.into_iter().chain([0.into()]));
        let captured = values.split_off(values.len() - captures.len());
        self.s.captured = captures.iter().map(|place| place.clone_ref(self.py)).zip(captured).collect();
        self.run_entry(function, options, values)
    }

    fn input(&mut self, reader: &mut Reader<'_, 'py>) -> Result<Value<'py>> {
        let mut object = || reader.objects.next().expect("the key describes the objects").clone();
        Ok(match *reader.key.next().expect("the key is whole") {
            Input::Object(_) => Value::of(object()),
            Input::Int(class) => {
                let range = match class {
                    IntClass::Small => [0, SMALL.into()],
                    IntClass::SmallNegative => [(-SMALL).into(), -1],
                    IntClass::Any => ANY,
                };
                let int = self.read_int(reader.word(), range)?;
                Value::Int(self.s.sizes.push_mut(int).clone())
            }
            Input::Number(ty) => Value::number(ty, self.number_of_words(ty.element, |_| Ok(reader.word()))?),
            Input::Tuple { len, .. } => {
                Value::items(object(), (0..len).map(|_| self.input(reader)).collect::<Result<_>>()?)
            }
            Input::List(ty) => {
                let elements = self.input(reader).and_then(|elements| self.array(&elements))?;
                self.given_list(ty, &elements)?
            }
            Input::Array { element, rank, layout, buffer, has_offset, is_writable } => {
                let mut array = self.given_array(reader, element, (rank.into(), layout), buffer.into(), has_offset)?;
                if !is_writable {
                    Rc::make_mut(&mut array.buffer).origins.insert(READ_ONLY);
                }
                array.into()
            }
            Input::Extent(_) => unreachable!("an extent follows its array"),
        })
    }

    fn given_array(
        &mut self,
        reader: &mut Reader<'_, 'py>,
        element: Element,
        (rank, layout): (usize, Layout),
        buffer: usize,
        has_offset: bool,
    ) -> Result<Array> {
        let slice = reader.slices[buffer];
        let is_whole = rank == 1 && layout == Layout::C && reader.is_single[buffer] && !element.is_complex;
        let mut shape = Vec::new();
        for _ in 0..rank {
            shape.push(match reader.key.next() {
                Some(&Input::Extent(Extent::Is(len))) => i64::from(len).into(),
                Some(&Input::Extent(Extent::Same(number))) => reader.extents[usize::from(number)].clone(),
                _ => {
                    // The optimizer decides more of a slice's checks if loops run to its own length.
                    let len = if is_whole { self.b.len(slice).inspect(|_| _ = reader.word())? } else { reader.word() };
                    reader.extents.push_mut(self.read_int(len, [2, LARGEST_EXTENT.into()])?).clone()
                }
            });
        }
        let offset = if has_offset { self.read_int(reader.word(), [0, SIZE])? } else { 0.into() };
        let axes = match layout {
            Layout::C => self.dense(element, &shape)?,
            Layout::Fortran => {
                self.dense(element, &shape.iter().rev().cloned().collect::<Vec<_>>())?.into_iter().rev().collect()
            }
            Layout::Strided(unit, repeated) => {
                let axis = |(number, len): (usize, &Int)| {
                    let stride = match reader.word() {
                        _ if unit == Some(number as u8) => (element.width() as i64).into(),
                        _ if number < 8 && repeated >> number & 1 == 1 => 0.into(),
                        word => self.read_int(word, [-SIZE, SIZE])?,
                    };
                    Ok(Axis { len: len.clone(), stride })
                };
                shape.iter().enumerate().map(axis).collect::<Result<_>>()?
            }
        };
        let (tag, len) = (Int::from(buffer as i64), is_whole.then(|| shape[0].clone()));
        let new = || Rc::new(Buffer { slice, owner: None, origins: [buffer as Site].into(), tag, len });
        Ok(Array { element, buffer: reader.buffers[buffer].get_or_insert_with(new).clone(), offset, axes })
    }
}
