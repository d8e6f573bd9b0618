//! Loops over the slices, built from the patterns that the vectorizer knows.

use super::{Counter, Generator, Habit, Ty};
use crate::case::{PARALLEL, VECTORIZE};
use crate::{sketch, values};
use swath::Scalar;

/// What the patterns in a loop need around it.
#[derive(Default)]
struct Surroundings {
    before: String,
    /// Values to observe after the loop.
    results: Vec<(String, Ty)>,
}

impl Generator {
    pub(super) fn plain_loop(&mut self) -> String {
        let mut text = String::new();
        if self.has(Habit::Offsets) && self.chance(25) {
            text.extend(self.sub_slice().map(|part| sketch::statement(&part)));
        }
        if self.has(Habit::Gathers) && self.chance(25) {
            text += &sketch::statement(&self.array());
        }
        let mut around = Surroundings::default();
        let mut generate = |this: &mut Generator| this.long_loop(|this| this.patterns(&mut around, 2, 4));
        let is_nested = self.chance(10);
        let nest = if is_nested { self.short_loop(|this| sketch::statement(&generate(this))) } else { generate(self) };
        text += &(around.before + &sketch::statement(&nest));
        text.extend(around.results.iter().map(|(value, ty)| self.observation(value, *ty)));
        text
    }

    /// A loop whose counter stays below `n`.
    pub(super) fn long_loop(&mut self, body: impl FnOnce(&mut Generator) -> String) -> String {
        let (i, label) = (self.name("i"), self.name("'l"));
        let exact = self.find(|scope| &scope.slices, |slice| slice.length.stride == 1 && slice.length.extra == 0);
        let end = exact.filter(|_| self.chance(70)).map_or("n".into(), |slice| format!("{}.len()", slice.name));
        let least = if self.has(Habit::Offsets) { self.pick(&[0, 0, 0, 1, 1, 2, 3, 4, 8, 16, 33]) } else { 0 };
        let (step, counter) = (self.pick(&[2, 2, 3, 4]), self.pick(&["i32", "u32", "i64", "u16"]));
        let head = match self.rng.u8(..24) {
            0..3 => format!("{label}: for {i} in ({least}..{end}).rev() {{\n"),
            3 => format!("{label}: for {i} in ({least}..{end}).step_by({step}) {{\n"),
            4 => format!("{label}: for {i} in {}..={end} {{\nlet {i} = {i} - 1;\n", least + 1),
            5 => format!("{label}: for {i} in {least}..{end} as {counter} {{\nlet {i} = {i} as usize;\n"),
            6 => format!("{label}: for {i} in {least} + $u % 9..{end} {{\n"),
            7 => format!("{label}: for {i} in {least}..min({end}, {}) {{\n", self.rng.usize(..70)),
            8 => format!(
                "let mut {i}_next = {least}usize;\n{label}: while {i}_next < {end} {{\nlet {i} = {i}_next;\n{i}_next += 1;\n"
            ),
            _ => format!("{label}: for {i} in {least}..{end} {{\n"),
        };
        let is_for = head.starts_with(&label);
        let is_parallel = is_for && self.has(Habit::Parallel);
        let mut attribute = if is_parallel { sketch::optional(PARALLEL) + "\n" } else { String::new() };
        if is_for {
            attribute += &self.demand();
        }
        let head = attribute + &self.fill(&head, Scalar::Usize.into(), 0);
        self.scoped(|this| {
            this.declare(&i, Scalar::Usize.into(), false);
            this.scope.counters.push(Counter { name: i, least, below: None });
            this.scope.loops.push(label);
            format!("{head}{}}}", body(this))
        })
    }

    /// At times `#[vectorize]`, which makes vectors of a loop that the cost model would leave scalar.
    pub(super) fn demand(&mut self) -> String {
        if self.has(Habit::Vectorize) && self.chance(70) { sketch::optional(VECTORIZE) + "\n" } else { String::new() }
    }

    fn patterns(&mut self, around: &mut Surroundings, depth: u32, most: usize) -> String {
        let count = self.rng.usize(1..=most).min(self.rng.usize(1..=most + 1));
        (0..count).map(|_| sketch::statement(&self.pattern(around, depth))).collect()
    }

    fn pattern(&mut self, around: &mut Surroundings, depth: u32) -> String {
        let found = match self.rng.u8(..32) {
            0..6 => Some(self.reduction(around)),
            6 | 7 => self.widening_sum(around),
            8 if depth == 2 => self.exact_float_sum(around),
            9 | 10 => Some(self.best_so_far(around)),
            11..15 if self.has(Habit::Parallel) => None,
            11 | 12 => Some(self.carried(around)),
            13 | 14 if depth == 2 => self.filter(around),
            15..18 if self.has(Habit::Exits) => Some(self.search(around)),
            18..22 if depth > 0 && self.has(Habit::Branches) => {
                let template = self.pick(&["if $c {\n@}", "if $c {\n@}", "if $c {\n@} else {\n@}"]);
                Some(self.with_blocks(template, |this| this.scoped(|this| this.patterns(around, depth - 1, 2))))
            }
            22 | 23 if depth > 0 => Some(self.inner_loop(around)),
            24 if self.has(Habit::Offsets) => self.interleaved_stores(),
            25 if self.has(Habit::Traps) => {
                let ty = self.element().into();
                let message = if self.rng.bool() { self.fill(", \"{}\", $x", ty, 0) } else { String::new() };
                Some(format!("assert!(!({}){message});", self.seldom()))
            }
            28 if !self.has(Habit::Rust) => {
                self.prefetch().map(|hint| hint + "\n" + &sketch::statement(&self.pattern(around, depth)))
            }
            26 => {
                let ty = self.element().into();
                Some(self.binding(ty, false) + "\n" + &sketch::statement(&self.pattern(around, depth)))
            }
            27 if depth > 0 => Some(self.escape(around)),
            _ => None,
        };
        found.or_else(|| self.map()).unwrap_or_else(|| self.reduction(around))
    }

    fn map(&mut self) -> Option<String> {
        let (place, ty) = self.element_place()?;
        Some(self.assignment_to(&place, ty))
    }

    /// Declares a variable before the loop that other patterns do not see.
    fn accumulator(&mut self, around: &mut Surroundings, scalar: Scalar) -> String {
        let name = self.name("acc");
        let start = if self.rng.bool() { self.constant(scalar) } else { values::literal(values::small(scalar, 0)) };
        around.before += &sketch::statement(&format!("let mut {name} = {start};"));
        around.results.push((name.clone(), scalar.into()));
        name
    }

    /// A reduction, or a scan if its running value is used.
    fn reduction(&mut self, around: &mut Surroundings) -> String {
        let scalar = self.element();
        let (acc, operator, depth) = (self.accumulator(around, scalar), self.operator(scalar), self.rng.u32(..3));
        let forms: &[&str] = match self.rng.u8(..6) {
            0..3 => &["@ = #(@, $x);", "@ = #($x, @);", "@ = #(#(@, $x), $x);", "@ = if $c { #(@, $x) } else { @ };"],
            _ if scalar == Scalar::Bool => &["@ = @ && $x;", "@ = @ || $x;", "if $c {\n@ = true;\n}"],
            3 => &["if $v > @ {\n@ = $v;\n}", "@ = if @ < $v { @ } else { $v };", "if $c {\n@ = $x;\n}", "@ = $x;"],
            _ => &["@ += $x;", "@ -= $x;", "@ += $k;", "if $c {\n@ += 1;\n}", "@ = @ + $x - $x;", "@ = @ * $k + $x;"],
        };
        let form = self.pick(forms).replace('@', &acc).replace('#', &operator);
        let update = self.fill(&form, scalar.into(), depth);
        let scan = if self.chance(25) { self.stored_anywhere(&acc, scalar) } else { String::new() };
        if self.chance(30) { scan + &update } else { update + "\n" + &scan }
    }

    /// A statement that writes `value`, or something made of it, to a slice.
    fn stored(&mut self, value: &str, scalar: Scalar) -> Option<String> {
        let (place, ty) = self.element_place()?;
        let value = match (scalar, ty.scalar) {
            (from, to) if from == to => value.to_owned(),
            (Scalar::Bool, to) => format!("{value} as u8 as {to}"),
            (_, Scalar::Bool) => format!("{value} > 1"),
            (_, to) => format!("{value} as {to}"),
        };
        let suffix =
            if ty.scalar != Scalar::Bool && self.chance(30) { self.fill(" - $x", ty, 1) } else { String::new() };
        Some(sketch::statement(&format!("{place} = {value}{suffix};")))
    }

    /// The same, at times under a branch that all lanes take alike, or in an inner loop.
    fn stored_anywhere(&mut self, value: &str, scalar: Scalar) -> String {
        let store = self.stored(value, scalar).unwrap_or_default();
        match self.rng.u8(..8) {
            0 => sketch::statement(&format!("if n % 3 != 0 {{\n{store}}}")),
            1 => sketch::statement(&self.short_loop(|_| store)),
            _ => store,
        }
    }

    /// A sum in wider lanes than its terms, as the dot-product and absolute-difference instructions give it.
    fn widening_sum(&mut self, around: &mut Surroundings) -> Option<String> {
        use Scalar::*;
        let narrow = Some(self.number()).filter(|&scalar| values::is_integer(scalar))?;
        let wide = self.pick(&[I16, U16, I32, I32, U32, U32, I64, U64, Usize]);
        let term = self.pick(&[
            "$x as @",
            "$x as @ * $x as @",
            "$x as @ * $i as @",
            "($x as i32 * $x as i32) as @",
            "abs_diff($x, $x) as @",
            "abs($x as i32 - $x as i32) as @",
            "{ let d = $x as @ - $x as @; d * d }",
            "$m as @",
            "count_ones($x) as @",
        ]);
        let term = self.fill(&term.replace('@', wide.name()), narrow.into(), 0);
        Some(format!("{} += {term};", self.accumulator(around, wide)))
    }

    /// A sum that may be regrouped and fused. Its terms are such small integers that every order is exact.
    fn exact_float_sum(&mut self, around: &mut Surroundings) -> Option<String> {
        let scalar = Some(self.number()).filter(|scalar| scalar.is_float())?;
        let (acc, flags) = (self.name("acc"), self.pick(&["reassoc", "reassoc, contract", "contract", "fast"]));
        around.before += &sketch::statement(&format!("let mut {acc}: {scalar} = {};", self.rng.i8(..)));
        around.results.push((format!("({acc} as i32)"), Scalar::I32.into()));
        let update = self.pick(&["@ += a;", "@ += a * b;", "@ -= a * b;", "@ = a + @ - b;", "if a < b { @ += b; }"]);
        let factors = self.fill("let (a, b) = (($a as i8 >> 2) as $T, ($a as i8 >> 2) as $T);", scalar.into(), 0);
        Some(format!("{{\n{factors}\n#[fp({flags})]\n{{\n{}\n}}\n}}", update.replace('@', &acc)))
    }

    /// An argmin or an argmax.
    fn best_so_far(&mut self, around: &mut Surroundings) -> String {
        let (scalar, other) = (self.number(), self.number());
        let counter = self.find(|scope| &scope.counters, |counter| counter.below.is_none());
        let (payload, kind) = match (counter, self.rng.u8(..5)) {
            (Some(counter), 0..3) => (counter.name, Scalar::Usize),
            (Some(counter), 3) => (format!("{} as {other}", counter.name), other),
            _ => (self.expression(other.into(), 1), other),
        };
        let (best, at, x) = (self.accumulator(around, scalar), self.accumulator(around, kind), self.name("v"));
        let (value, relation) = (self.expression(scalar.into(), 1), self.pick(&["<", "<=", ">", ">="]));
        let also = if self.chance(15) { self.fill("$c && ", scalar.into(), 1) } else { String::new() };
        format!("let {x} = {value};\nif {also}{x} {relation} {best} {{\n{best} = {x};\n{at} = {payload};\n}}")
    }

    /// A value from one or two iterations before, or a second counter.
    fn carried(&mut self, around: &mut Surroundings) -> String {
        let scalar = self.number();
        let (last, older) = (self.accumulator(around, scalar), self.accumulator(around, scalar));
        let (value, x) = (self.expression(scalar.into(), 1), self.name("v"));
        let (used, update) = match self.rng.u8(..4) {
            0 => (older.clone(), format!("{older} = {last};\n{last} = {x};")),
            1 => (last.clone(), format!("{last} += {};", self.constant(scalar))),
            _ => (last.clone(), format!("{last} = {x};")),
        };
        // The new value may be made only after the old one is used.
        let (is_late, made) = (self.chance(35), format!("let {x} = {value};\n"));
        let usage = self.scoped(|this| {
            this.declare(&used, scalar.into(), false);
            let stored = if is_late { used.clone() } else { format!("({x} - {used})") };
            this.stored_anywhere(&stored, scalar) + &this.patterns(around, 0, 1)
        });
        if is_late { format!("{usage}{made}{update}") } else { format!("{made}{usage}{update}") }
    }

    /// Packs chosen elements into a slice, or spreads those of one.
    fn filter(&mut self, around: &mut Surroundings) -> Option<String> {
        let slice = self.find(|scope| &scope.slices, |slice| slice.length.stride > 0)?;
        let (kept, ty) = (self.name("kept"), slice.element.into());
        let place = format!("{}[{kept}]", slice.name);
        let template = match self.rng.u8(..6) {
            _ if !slice.is_mutable => format!("if $c {{\n{}{kept} += 1;\n}}", self.stored(&place, slice.element)?),
            0 => format!("{place} = $x;\n{kept} += $c as usize;"),
            1 => format!("if $c {{\n{kept} += 1;\n{}[{kept} - 1] = $x;\n}}", slice.name),
            _ => format!("if $c {{\n{place} = $x;\n{kept} += 1;\n}}"),
        };
        around.before += &sketch::statement(&format!("let mut {kept} = {}usize;", slice.length.extra.min(2)));
        around.results.push((kept, Scalar::Usize.into()));
        Some(self.fill(&template, ty, 1))
    }

    fn search(&mut self, around: &mut Surroundings) -> String {
        let counter = self.find(|scope| &scope.counters, |_| true).filter(|_| self.rng.bool());
        if let Some(counter) = counter {
            let found = self.accumulator(around, Scalar::Usize);
            return format!("if {} {{\n{found} = {};\nbreak;\n}}", self.seldom(), counter.name);
        }
        self.exit().unwrap_or_default()
    }

    /// A loop inside each iteration, whose trip count may differ by lane.
    fn inner_loop(&mut self, around: &mut Surroundings) -> String {
        let scalar = self.number();
        let declaration = self.binding(scalar.into(), true);
        let name = self.scope.variables.last().map(|variable| variable.name.clone()).unwrap_or_default();
        let inner = self.short_loop(|this| {
            let more = match this.rng.u8(..6) {
                0 => this.patterns(around, 0, 1),
                1 if this.has(Habit::Exits) => sketch::statement(&this.exit().unwrap_or_default()),
                _ => String::new(),
            };
            more + &sketch::statement(&this.assignment_to(&name, scalar.into()))
        });
        let usage = self.stored(&name, scalar).unwrap_or_else(|| self.reduction(around));
        format!("{declaration}\n{}{usage}", sketch::statement(&inner))
    }

    /// Counts the steps until a value passes a test, up to a limit that all lanes share.
    fn escape(&mut self, around: &mut Surroundings) -> String {
        let (scalar, counter) = (self.number(), self.integer());
        let counter = if matches!(counter, Scalar::I128 | Scalar::U128) { Scalar::U64 } else { counter };
        let (declaration, n) = (self.binding(scalar.into(), true), self.name("n"));
        let x = self.scope.variables.last().map(|variable| variable.name.clone()).unwrap_or_default();
        let limit = format!("({} % 12) as {counter}", self.pick(&["n", "n", "7usize", "(n / 8)"]));
        let test = format!("{x} {} {}", self.pick(&["<", ">", "==", ">="]), self.expression(scalar.into(), 0));
        let head = self.pick(&[
            "while @ < # && !(?) {",
            "while !(?) && @ < # {",
            "loop {\nif @ >= # || ? {\nbreak;\n}",
            "loop {\nif @ >= # {\nbreak;\n}\nif ? {\nbreak;\n}",
            "for _ in 0..# {\nif ? {\nbreak;\n}",
        ]);
        let head = head.replace('@', &n).replace('#', &limit).replace('?', &test);
        let (start, step) = (self.rng.u8(..3), self.pick(&[1, 1, 1, 2]));
        let update = sketch::statement(&self.assignment_to(&x, scalar.into()));
        let late = if self.chance(30) {
            format!("if {test} {{\n{};\n}}\n", self.pick(&["break", "continue"]))
        } else {
            String::new()
        };
        let [count, value] = [(&n, counter), (&x, scalar)].map(|(name, scalar)| self.stored(name, scalar));
        let usage = count.unwrap_or_else(|| self.reduction(around)) + &value.unwrap_or_default();
        format!("{declaration}\nlet mut {n}: {counter} = {start};\n{head}\n{update}{n} += {step};\n{late}}}\n{usage}")
    }

    /// Writes each field of a record.
    fn interleaved_stores(&mut self) -> Option<String> {
        let slice = self.find(|scope| &scope.slices, |slice| slice.is_mutable && slice.length.stride > 1)?;
        let (i, stride) = (self.find(|scope| &scope.counters, |c| c.below.is_none())?.name, slice.length.stride);
        let mut fields: Vec<usize> = (0..stride).collect();
        if self.chance(30) {
            self.rng.shuffle(&mut fields);
        }
        let store = |field| sketch::statement(&format!("{}[{stride} * {i} + {field}] = $x;", slice.name));
        Some(self.fill(&fields.iter().map(store).collect::<String>(), slice.element.into(), 1))
    }
}
