//! Accesses to slices and arrays. They stay in range, unless the kernel has the habit of trapping.

use super::{Generator, Habit, Slice, Ty};
use crate::case::Length;
use crate::sketch;
use swath::Scalar;

impl Generator {
    /// A value of type `ty` from memory.
    pub(super) fn read(&mut self, ty: Ty) -> Option<String> {
        let slice = self.find(|scope| &scope.slices, |slice| slice.element == ty.scalar)?;
        if ty.lanes.is_some() {
            return self.vector_load(&slice, ty);
        }
        Some(format!("{}[{}]", slice.name, self.index(&slice)?))
    }

    /// An element to assign to, and its type.
    pub(super) fn element_place(&mut self) -> Option<(String, Ty)> {
        let slice = self.find(|scope| &scope.slices, |slice| slice.is_mutable)?;
        Some((format!("{}[{}]", slice.name, self.index(&slice)?), slice.element.into()))
    }

    pub(super) fn prefetch(&mut self) -> Option<String> {
        let slice = self.find(|scope| &scope.slices, |_| true)?;
        Some(format!("prefetch({}, {} + {});", slice.name, self.index(&slice)?, self.pick(&[0, 1, 999])))
    }

    fn index(&mut self, slice: &Slice) -> Option<String> {
        let Length { stride, extra } = slice.length;
        let counter = self.find(|scope| &scope.counters, |c| c.below.map_or(stride > 0, |below| below <= extra));
        let is_long = counter.as_ref().is_some_and(|counter| counter.below.is_none());
        if self.has(Habit::Traps) && self.chance(5) {
            return Some(self.fill("$u", Scalar::Usize.into(), 0));
        }
        if (extra > 0 || is_long) && self.has(Habit::Gathers) && self.chance(if counter.is_some() { 25 } else { 70 }) {
            return Some(self.computed_index(slice, Scalar::Usize.into()));
        }
        let Some(counter) = counter else { return (extra > 0).then(|| self.rng.usize(..extra).to_string()) };
        let (i, name) = (&counter.name, &slice.name);
        if !self.has(Habit::Offsets) {
            return Some(counter.name);
        }
        let step = if !is_long || self.chance(25) { 1 } else { stride };
        let room = counter.below.map_or(step - 1 + extra, |below| extra - below);
        let scaled = if step == 1 { i.clone() } else { self.pick(&[format!("{step} * {i}"), format!("{i} * {step}")]) };
        let inner = self.find(|scope| &scope.counters, |c| c.below.is_some_and(|below| below <= room + 1));
        Some(match (self.rng.u8(..12), inner) {
            (0..5, Some(inner)) => format!("{scaled} + {}", inner.name),
            (0..3, _) => format!("{scaled} + {}", self.rng.usize(..=room)),
            (3..5, _) => format!("{scaled} + {}", self.rng.usize(..=room.min(step))),
            (5..8, _) if counter.least > 0 => format!("{i} - {}", self.rng.usize(1..=counter.least)),
            (8, _) if self.rng.bool() => format!("{name}.len() - 1 - {scaled}"),
            (8, _) if is_long => format!("n - 1 - {i}"),
            (9, _) if self.chance(30) => self.pick(&[format!("{i} / 2"), format!("min({i} + 1, {name}.len() - 1)")]),
            _ => scaled,
        })
    }

    /// An index, or a vector of them, that depends on data. The slice is not empty.
    pub(super) fn computed_index(&mut self, slice: &Slice, ty: Ty) -> String {
        let (name, extra, source) = (&slice.name, slice.length.extra, ty.of(self.integer()));
        let value = self.expression(source, 0);
        let index = ty.scalar;
        match self.rng.u8(..4) {
            0..3 if extra >= 256 && !(index.is_signed() && index.bytes() == 1) => format!("{value} as u8 as {index}"),
            0..3 if extra > 1 => format!("({value} as {index}) & {}", (1 << extra.min(128).ilog2()) - 1),
            _ if index != Scalar::Usize => format!("({value} as {index}) & 0"),
            0 => format!("({value} as usize) % {name}.len()"),
            _ => format!("min({value} as usize, {name}.len() - 1)"),
        }
    }

    /// Declares a part of a slice, which aliases it.
    pub(super) fn sub_slice(&mut self) -> Option<String> {
        let whole = self.find(|scope| &scope.slices, |_| true)?;
        let (name, is_mutable) = (self.name("part"), whole.is_mutable && self.chance(70));
        let Length { stride, extra } = whole.length;
        let most = self.pick(&[4, 40]);
        let start = self.rng.usize(..=extra.min(most));
        let kept = self.rng.usize(..=extra - start);
        let (range, length) = match self.rng.u8(..4) {
            0 => (format!("{start}..{}", start + kept), Length { stride: 0, extra: kept }),
            1 if stride > 0 => (format!("{start}..n + {}", start + kept), Length { stride: 1, extra: kept }),
            2 => (
                self.fill(&format!("$u % {}..", start + 1), whole.element.into(), 0),
                Length { stride, extra: extra - start },
            ),
            _ => (format!("{start}.."), Length { stride, extra: extra - start }),
        };
        let text = format!("let {name} = &{}{}[{range}];", if is_mutable { "mut " } else { "" }, whole.name);
        self.scope.slices.push(Slice { name, element: whole.element, is_mutable, length });
        Some(text)
    }

    /// Declares an array: filled, listed, or copied from another.
    pub(super) fn array(&mut self) -> String {
        let (name, element) = (self.name("array"), self.element());
        let other =
            self.find(|scope| &scope.slices, |slice| slice.name.starts_with("array")).filter(|_| self.chance(30));
        let (element, count, value) = match other {
            Some(other) => (other.element, other.length.extra, other.name),
            None if self.rng.bool() => {
                let count = self.pick(&[1, 3, 4, 8, 16, 37, 64, 256]);
                (element, count, self.fill(&format!("[$x; {count}]"), element.into(), 1))
            }
            None => {
                let count = self.rng.usize(1..=8);
                (element, count, self.fill(&format!("[{}]", vec!["$x"; count].join(", ")), element.into(), 1))
            }
        };
        let text = format!("let mut {name} = {value};");
        self.scope.slices.push(Slice { name, element, is_mutable: true, length: Length { stride: 0, extra: count } });
        text
    }

    /// Makes the content of the arrays from the `first` slice on part of the outcome.
    pub(super) fn array_observations(&mut self, first: usize) -> String {
        let arrays = self.scope.slices[first..].iter().filter(|slice| slice.name.starts_with("array"));
        let observe = |array: &Slice| match array.length.extra {
            _ if self.has(Habit::Rust) => {
                format!("for x in {} {{\n{}\n}}", array.name, super::rust::observation(0, "x", array.element))
            }
            // Constant indexes let a short array live in registers.
            count @ ..=8 => (0..count).map(|k| format!("seen[{k}] += word({}[{k}]);\n", array.name)).collect(),
            _ => format!("seen[0] += digest_slice(&{});", array.name),
        };
        arrays.map(|array| sketch::statement(&observe(array))).collect()
    }
}
