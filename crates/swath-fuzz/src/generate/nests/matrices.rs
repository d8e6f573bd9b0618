//! Nests of up to four loops over arrays of up to three axes.
//!
//! ```text
//! for i in 0..n {
//!     let mut s = 0;
//!     for j in i + 1..n { s += x[i * n + j] * a[j]; b[j * (m + 3) + d] -= x[j * n + i]; }
//!     a[i] = s;
//! }
//! ```
//!
//! Each counter stays below a size, and indexes only axes of that size. A tame choice keeps a nest like one of linear
//! algebra, which can be reordered. A wild one reads what another statement writes, or shifts a subscript. With few of
//! those, a nest lies just inside or just outside what a pass may do.

use super::Writer;
use super::inputs::{Array, Axis, Draw};
use super::storage::Storage;
use crate::sketch;

const MAX_ARRAYS: usize = 8;
/// The most that `taps`, the size of a window, can be.
pub const MAX_TAPS: i64 = 4;

/// It lies in `margin..size - margin`.
#[derive(Clone)]
pub struct Counter {
    pub name: String,
    pub size: String,
    pub margin: i64,
}

/// What a statement can use.
#[derive(Clone, Default)]
struct Place {
    counters: Vec<Counter>,
    /// Variables of the elements' type.
    scalars: Vec<String>,
    /// The sizes of the loops at each depth. Sibling loops take the same as a rule, so that they can be fused.
    sizes: Vec<String>,
    /// Elements that statements before this one have written, as they spelled them.
    written: Vec<String>,
}

/// An element, by the place of its array and its subscripts.
struct Element {
    array: usize,
    subscripts: Vec<String>,
}

impl Writer {
    pub(super) fn nests(&mut self) -> String {
        self.number("n", Draw::Size);
        let (depth, is_square) = (self.base.pick(&[2, 2, 2, 3, 3, 3, 4]), self.base.chance(40));
        let sizes = (0..depth).map(|level| if is_square && level < 3 { "n".into() } else { self.size() }).collect();
        let mut place = Place { sizes, ..Place::default() };
        let count = self.base.pick(&[1, 1, 1, 2, 2, 3]);
        (0..count).map(|_| self.item_with_loop(&mut place)).collect()
    }

    pub(super) fn size(&mut self) -> String {
        match self.base.rng.u8(..12) {
            0 => self.base.pick(&["2", "3", "4", "5", "8", "16", "17", "20", "33"]).into(),
            1 => self.number("taps", Draw::Between(0, MAX_TAPS)),
            _ => {
                let name = self.base.pick(&["n", "m", "l"]);
                self.number(name, Draw::Size)
            }
        }
    }

    /// The statements of one loop's body.
    fn block(&mut self, place: &mut Place) -> String {
        let is_innermost = place.counters.len() == place.sizes.len();
        let count = self.base.pick(&[1, 1, 1, 2, 2, 3]);
        let sure_loop = self.base.rng.usize(..count);
        let item = |k: usize| match self.base.rng.u8(..3) {
            _ if !is_innermost && k == sure_loop => self.item_with_loop(place),
            0 if !is_innermost => self.item_with_loop(place),
            _ => self.statement(place),
        };
        (0..count).map(item).collect()
    }

    fn item_with_loop(&mut self, place: &mut Place) -> String {
        let text = match self.base.rng.u8(..20) {
            0..6 if !place.counters.is_empty() => self.accumulation(place),
            6 | 7 if !place.counters.is_empty() && !self.is_regrouped => self.row_loop(place),
            8 if !self.is_regrouped => self.induction(place),
            9 if self.is_wild() => format!("if {} {{\n{}}}", self.condition(place), self.any_loop(place, Self::block)),
            _ => self.any_loop(place, Self::block),
        };
        sketch::statement(&text)
    }

    fn any_loop(&mut self, outer: &Place, body: impl FnOnce(&mut Self, &mut Place) -> String) -> String {
        let (mut place, depth) = (outer.clone(), outer.counters.len());
        if self.base.chance(15) {
            let other = self.base.rng.usize(depth..place.sizes.len());
            place.sizes.swap(depth, other);
        }
        let (name, size) = (self.base.name(["i", "j", "k", "h"][depth]), place.sizes[depth].clone());
        let (low, high, margin) = self.range(&size, &outer.counters);
        let head = self.head(&name, &low, &high, depth == 0);
        place.counters.push(Counter { name, size, margin });
        self.model.paths.push(place.counters.iter().map(|counter| counter.size.clone()).collect());
        format!("{head}{}}}\n", body(self, &mut place))
    }

    /// The two ends of a range below `size`, which may depend on one of the `outer` counters, and its margin.
    pub(super) fn range(&mut self, size: &str, outer: &[Counter]) -> (String, String, i64) {
        let partner = self.base.rng.choice(outer.iter().filter(|counter| counter.size == size).collect::<Vec<_>>());
        match (self.base.rng.u8(..20), partner.map(|partner| &partner.name)) {
            (0 | 1, Some(i)) => ("0".into(), i.clone(), 0),
            (2, Some(i)) => ("0".into(), format!("{i} + 1"), 0),
            (3, Some(i)) => (i.clone(), size.into(), 0),
            (4 | 5, Some(i)) => (format!("{i} + 1"), size.into(), 0),
            (6, Some(i)) => self.base.pick(&[
                ("0".into(), format!("{size} - {i}"), 0),
                (i.clone(), format!("min({i} + 9, {size})"), 0),
                (format!("max({i}, 2) - 2"), format!("{i} + 1"), 0),
            ]),
            (16..20, _) => ("1".into(), self.less_one(size), 1),
            _ => ("0".into(), size.into(), 0),
        }
    }

    /// `size - 1`, which must not wrap, or a loop with no access in it would never end.
    pub(super) fn less_one(&mut self, size: &str) -> String {
        let guard = format!("if {size} == 0 {{\nreturn false;\n}}\n");
        if size.parse::<u8>().is_err() && !self.prologue.contains(&guard) {
            self.prologue += &guard;
        }
        format!("{size} - 1")
    }

    /// A loop that gathers a result in a variable, which is then stored.
    fn accumulation(&mut self, place: &mut Place) -> String {
        let (s, target) = (self.base.name("s"), self.target(place));
        let first = if self.base.chance(30) { target.clone() } else { self.constant() };
        let gather = |this: &mut Self, place: &mut Place| {
            let update = this.update(&s, place);
            if this.is_wild() && !this.is_regrouped {
                place.scalars.push(s.clone());
                return update + &this.statement(place);
            }
            update
        };
        let inner = self.any_loop(place, |this, place| match place.counters.len() < place.sizes.len() {
            true if this.base.chance(60) => this.any_loop(place, gather),
            _ => gather(this, place),
        });
        let store = match self.base.rng.u8(..4) {
            0 if !self.is_regrouped => format!("{target} = {};", self.combined(&s, &target)),
            1 if first != target => format!("{target} += {s};"),
            _ => format!("{target} = {s};"),
        };
        place.scalars.extend((!self.is_regrouped).then(|| s.clone()));
        place.written.push(target);
        format!("let mut {s} = {first};\n{}{}", sketch::statement(&inner), sketch::statement(&store))
    }

    /// A loop over a row that is taken as a sub-slice first.
    fn row_loop(&mut self, place: &mut Place) -> String {
        let (row, mut binding) = (self.base.name("row"), String::new());
        let inner = self.any_loop(place, |this, inner| {
            let counter = inner.counters[inner.counters.len() - 1].clone();
            let (axes, is_mutable) = ([this.base.pick(&place.counters), counter.clone()], this.base.chance(60));
            let mut element = this.element(&axes, is_mutable, place);
            let array = this.model.arrays[element.array].clone();
            if array.axes.len() != 2 || array.axes[1].size != counter.size || array.axes[1].stride.is_some() {
                return this.block(inner);
            }
            element.subscripts = vec![this.subscript(&array.axes[0], None, place), "0".into()];
            let (name, i) = (&array.name, &element.subscripts[0]);
            let (mutable, suffix) = if array.is_mutable() { ("mut ", "_mut") } else { ("", "") };
            let start = index_of(&array, &element.subscripts);
            let end =
                if this.base.rng.bool() { format!("{start} + {}", extent(&array.axes[1])) } else { String::new() };
            binding = match array.storage {
                Storage::Slice => format!("let {row} = &{mutable}{name}[{start}..{end}];\n"),
                Storage::Rows => format!("let {row} = &{mutable}{name}[{i}][..];\n"),
                Storage::View { .. } => format!("let {row} = {name}.row{suffix}(({i}) as usize);\n"),
                Storage::Records(_) => return this.block(inner),
            };
            let own = format!("{row}[{}]", this.subscript(&array.axes[1], Some(&counter), inner));
            let update = if array.is_mutable() { this.update(&own, inner) } else { String::new() };
            inner.written.extend([own.clone(), own]);
            update + &this.block(inner)
        });
        binding + &inner
    }

    /// A nest that writes at a position which it counts up itself.
    fn induction(&mut self, place: &mut Place) -> String {
        let (at, name) = (self.base.name("at"), self.base.name("packed"));
        let store = |this: &mut Self, inner: &mut Place| {
            let own = &inner.counters[place.counters.len()..];
            let axes = own.iter().map(|counter| Axis { size: counter.size.clone(), pad: 0, stride: None }).collect();
            this.model.arrays.push(Array {
                name: name.clone(),
                ty: this.slice_type(true),
                axes,
                origin: None,
                storage: Storage::Slice,
            });
            format!("{}{at} += 1;\n", this.update(&format!("{name}[{at}]"), inner))
        };
        let nest = self.any_loop(place, |this, inner| match inner.counters.len() < inner.sizes.len() {
            true => this.any_loop(inner, store),
            false => store(this, inner),
        });
        format!("let mut {at}: {} = 0;\n{nest}", self.index)
    }

    fn statement(&mut self, place: &mut Place) -> String {
        if !self.is_regrouped && self.base.chance(8) {
            let (name, value) = (self.base.name("v"), self.value(place));
            place.scalars.push(name.clone());
            return sketch::statement(&format!("let mut {name} = {value};")) + &self.statement(place);
        }
        let scalar = self.base.rng.choice(&place.scalars).cloned().filter(|_| self.is_wild());
        let target = scalar.unwrap_or_else(|| self.target(place));
        let mut update = self.update(&target, place);
        if let Some((slice, index)) = target.strip_suffix(']').and_then(|element| element.split_once('['))
            && !index.contains(['[', ']'])
            && self.base.chance(5)
        {
            update = sketch::statement(&format!("prefetch({slice}, ({index}) as usize + 64);")) + &update;
        }
        place.written.push(target);
        if !self.is_wild() || self.base.chance(50) {
            return update;
        }
        let condition = self.condition(place);
        sketch::statement(&match self.base.rng.u8(..12) {
            0 | 1 => format!("if {condition} {{\ncontinue;\n}}\n{update}"),
            2 => format!("{update}if {condition} {{\n{};\n}}", self.base.pick(&["break", "break", "return false"])),
            3 => {
                format!("assert!({} != {});\n{update}", self.base.pick(&place.counters).name, self.base.rng.u8(10..60))
            }
            _ => format!("if {condition} {{\n{update}}}"),
        })
    }

    fn update(&mut self, target: &str, place: &Place) -> String {
        let value = self.value(place);
        sketch::statement(&match self.base.rng.u8(..10) {
            0..2 => format!("{target} = {value};"),
            _ if self.is_regrouped => format!("{target} += {value};"),
            2..6 => format!("{target} {}= {value};", self.base.pick(&["+", "+", "+", "-", "*"])),
            _ => format!("{target} = {};", self.combined(target, &value)),
        })
    }

    fn value(&mut self, place: &Place) -> String {
        let mut value = self.operand(place);
        for _ in 0..if self.is_regrouped { self.base.rng.u8(..2) } else { self.base.pick(&[0, 1, 1, 1, 2, 3]) } {
            let other = self.operand(place);
            let is_product = self.is_regrouped || self.base.chance(40);
            let both = if is_product { format!("({value} * {other})") } else { self.combined(&value, &other) };
            value = sketch::expression(&format!("1{}", self.element), &both);
        }
        value
    }

    fn operand(&mut self, place: &Place) -> String {
        let text = match self.base.rng.u8(..20) {
            0 => self.number("u", Draw::Element),
            1 if !self.is_regrouped => format!("({} as {})", self.base.pick(&place.counters).name, self.element),
            2..7 if !place.scalars.is_empty() => self.base.pick(&place.scalars),
            7..11 if !place.written.is_empty() && !self.is_regrouped => self.base.pick(&place.written),
            _ => {
                let is_written = !self.is_regrouped && (self.is_wild() || self.is_wild());
                let axes = self.axes(place, false);
                let element = self.element(&axes, is_written, place);
                self.spelled(&element)
            }
        };
        sketch::expression(&format!("1{}", self.element), &text)
    }

    fn condition(&mut self, place: &Place) -> String {
        let relation = self.base.pick(&["<", ">", "==", "!=", ">="]);
        match (self.base.rng.u8(..3), &place.counters[..]) {
            (_, []) => format!("n {relation} 5"),
            (0, [.., i, j]) => format!("{} {relation} {}", i.name, j.name),
            (1, all) => format!("{} {relation} {}", self.base.pick(all).name, self.base.rng.u8(..4)),
            _ => format!("{} {relation} {}", self.operand(place), self.operand(place)),
        }
    }

    fn target(&mut self, place: &Place) -> String {
        let axes = self.axes(place, true);
        let element = self.element(&axes, true, place);
        self.spelled(&element)
    }

    /// Some of the counters, to index an array with: mostly all but one, and mostly in their own order.
    fn axes(&mut self, place: &Place, is_target: bool) -> Vec<Counter> {
        let mut axes = place.counters.clone();
        let most = match axes.len() {
            2 => self.base.pick(&[1, 2, 2]),
            _ => self.base.pick(&[if is_target { 2 } else { 1 }, 2, 2, 2, 3]),
        };
        while axes.len() > most {
            axes.remove(self.base.rng.usize(..axes.len()));
        }
        if self.base.chance(30) {
            self.base.rng.shuffle(&mut axes);
        }
        axes
    }

    /// An element of an old or a new array that `counters` can index.
    fn element(&mut self, counters: &[Counter], is_mutable: bool, place: &Place) -> Element {
        let is_alike = |array: &Array| array.axes.iter().map(|axis| &axis.size).eq(counters.iter().map(|c| &c.size));
        let arrays = &self.model.arrays;
        let usable = || (0..arrays.len()).filter(|&k| arrays[k].is_mutable() == is_mutable);
        let (alike, any): (Vec<usize>, Vec<usize>) =
            (usable().filter(|&k| is_alike(&arrays[k])).collect(), usable().collect());
        let is_full = arrays.len() >= MAX_ARRAYS;
        let array = match (self.base.rng.choice(alike), self.base.rng.choice(any)) {
            (Some(alike), _) if is_full || self.base.chance(if is_mutable { 50 + self.wildness } else { 50 }) => alike,
            (_, Some(any)) if is_full || (is_mutable && self.is_wild()) => any,
            _ => {
                let name = self.base.name(if is_mutable { "a" } else { "x" });
                let mut pad = || self.base.pick(&[0, 0, 0, 0, 1, 3, 8]);
                let axes = counters
                    .iter()
                    .map(|counter| Axis { size: counter.size.clone(), pad: pad(), stride: None })
                    .collect();
                self.array(name, axes, is_mutable)
            }
        };
        let axes = self.model.arrays[array].axes.clone();
        let subscripts =
            axes.iter().enumerate().map(|(k, axis)| self.subscript(axis, counters.get(k), place)).collect();
        Element { array, subscripts }
    }

    /// Declares an array, at times with strides of its own, and returns its place.
    pub(super) fn array(&mut self, name: String, mut axes: Vec<Axis>, is_mutable: bool) -> usize {
        let (is_strided, rank) = (self.base.chance(20), axes.len());
        for (k, axis) in axes.iter_mut().enumerate() {
            let has_stride = is_strided && (k + 1 < rank || self.base.chance(30));
            axis.stride = has_stride.then(|| self.number(&format!("{name}_stride{k}"), Draw::Layout));
        }
        let origin = (is_strided && self.base.rng.bool()).then(|| self.number(&format!("{name}_origin"), Draw::Layout));
        let mut array = Array { name, ty: self.slice_type(is_mutable), axes, origin, storage: Storage::Slice };
        self.store(&mut array);
        self.model.arrays.push(array);
        self.model.arrays.len() - 1
    }

    /// A subscript within `axis`, made from `wanted` if that fits.
    fn subscript(&mut self, axis: &Axis, wanted: Option<&Counter>, place: &Place) -> String {
        let (size, pad) = (&axis.size, axis.pad);
        let fitting: Vec<&Counter> = place.counters.iter().filter(|counter| counter.size == *size).collect();
        let wanted = wanted.filter(|counter| counter.size == *size && !(self.is_wild() && self.base.rng.bool()));
        let Some(Counter { name: i, margin, .. }) = wanted.or(self.base.rng.choice(fitting)) else {
            return self.number(&format!("below_{size}"), Draw::Below(size.clone()));
        };
        let is_window = |counter: &&Counter| {
            counter.size.parse().unwrap_or(if counter.size == "taps" { MAX_TAPS } else { 99 }) <= pad + 1
        };
        if let Some(tap) = place.counters.iter().rfind(is_window).filter(|tap| tap.name != *i && self.base.chance(60)) {
            return format!("{i} + {}", tap.name);
        } else if !(self.is_wild() || (margin + pad > 0 && self.base.chance(35))) {
            return i.clone();
        }
        match (self.base.rng.u8(..14), self.base.rng.i64(-margin..=margin + pad)) {
            (0, _) => format!("{size} - 1 - {i}"),
            (1, _) => self.number(&format!("below_{size}"), Draw::Below(size.clone())),
            (2, _) => self.base.pick(&[
                "0".into(),
                format!("{size} - 1"),
                format!("{i} / 2"),
                format!("min({i} + 1, {size} - 1)"),
            ]),
            (3 | 4, _) => format!("{i} + {}", self.number(&format!("ahead{pad}"), Draw::Between(0, pad))),
            (5, _) => {
                let far = self.number("far", Draw::Far);
                format!("{i} + {} - far", self.number(&format!("far{pad}"), Draw::Beside(far, pad)))
            }
            (_, 0) => i.clone(),
            (_, shift @ ..0) => format!("{i} - {}", -shift),
            (_, shift) => format!("{i} + {shift}"),
        }
    }

    fn spelled(&mut self, element: &Element) -> String {
        self.element_at(&self.model.arrays[element.array].clone(), &element.subscripts)
    }
}

pub fn extent(axis: &Axis) -> String {
    if axis.pad == 0 { axis.size.clone() } else { format!("({} + {})", axis.size, axis.pad) }
}

/// `(i * m + j) * l + k` for a dense array, and a sum of products for one with strides.
pub fn index_of(array: &Array, subscripts: &[String]) -> String {
    let times = |x: &str, y: &str| if x.contains(' ') { format!("({x}) * {y}") } else { format!("{x} * {y}") };
    let pairs = array.axes.iter().zip(subscripts);
    let index = if array.axes.iter().any(|axis| axis.stride.is_some()) {
        let term = |(axis, subscript): (&Axis, &String)| {
            axis.stride.as_ref().map_or(subscript.clone(), |stride| times(subscript, stride))
        };
        pairs.map(term).collect::<Vec<_>>().join(" + ")
    } else {
        pairs.skip(1).fold(subscripts[0].clone(), |outer, (axis, subscript)| {
            format!("{} + {subscript}", times(&outer, &extent(axis)))
        })
    };
    array.origin.as_ref().map_or(index.clone(), |origin| format!("{origin} + {index}"))
}
