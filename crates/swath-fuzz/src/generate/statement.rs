//! Statements of any shape, for the scalar optimizer, the back end, and the vectorizer's refusals.

use super::{Callee, Counter, Generator, Habit, Ty};
use crate::{sketch, values};
use swath::Scalar;

impl Generator {
    /// Up to `most` statements, whose blocks nest `depth` deep.
    pub(super) fn statements(&mut self, depth: u32, most: usize) -> String {
        (0..self.rng.usize(1..=most)).map(|_| sketch::statement(&self.statement(depth))).collect()
    }

    pub(super) fn block(&mut self, depth: u32) -> String {
        self.scoped(|this| {
            let (variables, slices) = (this.scope.variables.len(), this.scope.slices.len());
            let text = this.statements(depth, 3);
            let is_observed = this.scope.is_entry && this.chance(60);
            if is_observed { text + &this.observations(variables) + &this.array_observations(slices) } else { text }
        })
    }

    fn statement(&mut self, depth: u32) -> String {
        if self.has(Habit::Rust) {
            return self.rust_statement(depth);
        }
        let found = match self.rng.u8(..24) {
            0..6 => self.assignment(),
            6..10 if depth > 0 => Some(self.branch(depth - 1)),
            10..14 if depth > 0 => Some(self.any_loop(depth - 1)),
            14 | 15 if self.has(Habit::Exits) => self.exit(),
            16 if self.has(Habit::Traps) => Some(self.fill("assert!($c || $c);", Scalar::Bool.into(), 1)),
            17 => Some(self.aggregate()),
            18 if self.scope.is_entry => Some(self.array()),
            19 if self.scope.is_entry => self.sub_slice(),
            20 if self.has(Habit::Calls) => Some(self.closure()),
            21 if self.has(Habit::Calls) && self.scope.is_entry => self.procedure_call(),
            22 => self.swap(),
            23 if self.has(Habit::Calls) => self.exchange(),
            _ => None,
        };
        found.or_else(|| self.rng.bool().then(|| self.assignment())?).unwrap_or_else(|| {
            let ty = self.element().into();
            self.binding(ty, true)
        })
    }

    pub(super) fn binding(&mut self, ty: Ty, is_mutable: bool) -> String {
        let depth = self.rng.u32(1..=3);
        let (name, value) = (self.name("v"), self.expression(ty, depth));
        self.declare(&name, ty, is_mutable);
        format!("let {}{name}: {ty} = {value};", if is_mutable { "mut " } else { "" })
    }

    pub(super) fn assignment(&mut self) -> Option<String> {
        let variable = self.find(|scope| &scope.variables, |variable| variable.is_mutable).map(|v| (v.name, v.ty));
        let (place, ty) = if self.chance(35) { self.element_place().or(variable) } else { variable }?;
        Some(self.assignment_to(&place, ty))
    }

    pub(super) fn assignment_to(&mut self, place: &str, ty: Ty) -> String {
        let operators: &[&str] = match ty.scalar {
            Scalar::Bool => &["", "", "&", "|", "^"],
            scalar if scalar.is_float() => &["", "", "", "+", "-", "*"],
            _ => &["", "", "", "", "+", "+", "-", "*", "&", "|", "^"],
        };
        let depth = self.rng.u32(0..=3);
        format!("{place} {}= {};", self.pick(operators), self.expression(ty, depth))
    }

    pub(super) fn swap(&mut self) -> Option<String> {
        let a = self.find(|scope| &scope.variables, |a| a.is_mutable)?;
        let b = self.find(|scope| &scope.variables, |b| b.is_mutable && b.ty == a.ty && b.name != a.name)?;
        Some(format!("({0}, {1}) = ({1}, {0});", a.name, b.name))
    }

    pub(super) fn branch(&mut self, depth: u32) -> String {
        let template = self.pick(&[
            "if $c {\n@}",
            "if $c {\n@} else {\n@}",
            "if $c {\n@} else if $c {\n@} else {\n@}",
            "match $j {\n0 => {\n@}\n1 | 3 | 127 => {\n@}\n4..=9 => {\n@}\n_ => {\n@}\n}",
            "match $j & 7 {\n0 => {\n@}\n1 => {\n@}\n2 => {\n@}\n3 => {\n@}\n5 => {\n@}\n_ => {}\n}",
        ]);
        self.with_blocks(template, |this| this.block(depth))
    }

    /// Fills a template, and puts a block in place of each `@`.
    pub(super) fn with_blocks(&mut self, template: &str, mut block: impl FnMut(&mut Generator) -> String) -> String {
        let filled = self.fill(template, Scalar::Bool.into(), 1);
        let mut parts = filled.split('@');
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |text, part| text + &block(self) + part)
    }

    pub(super) fn exit(&mut self) -> Option<String> {
        let label = self.find(|scope| &scope.loops, |_| true).filter(|_| self.chance(75));
        let jump = match label {
            Some(label) if self.chance(30) => format!("{} {label}", self.pick(&["break", "continue"])),
            Some(_) => self.pick(&["break", "continue"]).to_owned(),
            None => format!("return {}", self.expression(self.scope.result?.into(), 1)),
        };
        Some(format!("if {} {{\n{jump};\n}}", self.seldom()))
    }

    /// A condition that mostly fails, so that a loop gets somewhere before it ends.
    pub(super) fn seldom(&mut self) -> String {
        let ty = self.number().into();
        self.fill_one(&["$x == $k", "$x == $x", "$c", "$c && $c", "$c && $c && $c"], ty, 0)
    }

    fn any_loop(&mut self, depth: u32) -> String {
        let is_outermost = self.scope.loops.is_empty() && self.scope.is_entry;
        if is_outermost && self.chance(40) {
            return self.long_loop(|this| this.statements(depth.min(1), 3));
        }
        self.short_loop(|this| this.block(depth))
    }

    /// A loop of any kind that runs a few times.
    pub(super) fn short_loop(&mut self, body: impl FnOnce(&mut Generator) -> String) -> String {
        let (k, label, below) = (self.name("k"), self.name("'l"), self.pick(&[1, 2, 3, 3, 4, 4, 5, 8]));
        let (kind, scalar) = (self.rng.u8(..10), self.integer());
        // No range counts in 128 bits.
        let scalar = if kind < 7 && values::is_wide(scalar) { Scalar::I64 } else { scalar };
        let variant =
            self.pick(&["@", "@", "(@).rev()", "(@).step_by(2)", "(@).step_by(3).rev()", "(@).rev().step_by(2)"]);
        let range = |range: &str| format!("{label}: for {k} in {} {{\n", variant.replace('@', range));
        let template = match kind {
            0 => sketch::optional("#[unroll]\n") + &range(&format!("0usize..{below}")),
            1 | 2 => range(&format!("0usize..{below}")),
            3 => range(&format!("0..$u % {}", below + 1)),
            4 => range(&format!("$u % 4..={}", below - 1)),
            // Counters of every type, and ranges that touch its limits.
            5 => range(self.pick(&[
                "$T::MAX - ($x & 7)..=$T::MAX",
                "$T::MIN..$T::MIN + ($x & 7)",
                "($x & 7) - 2..$x & 7",
            ]))
            .replace("($x & 7) - 2", if scalar.is_signed() { "($x & 7) - 4" } else { "$x & 3" }),
            6 => format!("{label}: for {k} in ($T::MAX - 20..$T::MAX).step_by(3 + $u % 200) {{\n"),
            7 => format!("let mut {k}: $T = 0;\n{label}: while {k} < {below} && $c {{\n{k} += 1;\n"),
            8 => format!("let mut {k} = $x & 0x55;\n{label}: while {k} != 0 {{\n{k} &= {k} - 1;\n"),
            _ => format!("let mut {k} = $x & 15;\n{label}: loop {{\nif {k} == 0 {{\nbreak;\n}}\n{k} >>= 1;\n"),
        };
        let head = self.fill(&template, scalar.into(), 1);
        self.scoped(|this| {
            this.declare(&k, if kind < 5 { Scalar::Usize } else { scalar }.into(), false);
            this.scope.counters.extend((kind < 5).then_some(Counter { name: k, least: 0, below: Some(below) }));
            this.scope.loops.push(label);
            format!("{head}{}}}", body(this))
        })
    }

    /// Declares a tuple or a struct, whose fields then serve as variables.
    pub(super) fn aggregate(&mut self) -> String {
        let (name, types) = (self.name("t"), [self.element(), self.element()]);
        let [a, b] = types.map(|scalar| self.expression(scalar.into(), 1));
        let (value, fields) = if self.rng.bool() {
            (format!("({a}, {b})"), ["0", "1"])
        } else {
            let (pair, [first, second]) = (self.name("Pair"), types);
            self.items += &sketch::statement(&format!("struct {pair} {{ a: {first}, b: {second} }}"));
            (format!("{pair} {{ a: {a}, b: {b} }}"), ["a", "b"])
        };
        let value =
            if self.has(Habit::Calls) { format!("{}({value})", sketch::optional("through_call")) } else { value };
        for (field, scalar) in fields.iter().zip(types) {
            self.declare(&format!("{name}.{field}"), scalar.into(), true);
        }
        format!("let mut {name} = {value};")
    }

    fn closure(&mut self) -> String {
        let (name, scalar) = (self.name("closure"), self.number());
        let closure = self.closure_of(scalar, 2);
        self.scope.callees.push(Callee { name: name.clone(), parameters: vec![scalar; 2], result: scalar });
        format!("let {name} = {closure};")
    }

    /// A closure of two `scalar`s, whose body nests `depth` deep.
    pub(super) fn closure_of(&mut self, scalar: Scalar, depth: u32) -> String {
        let (a, b) = (self.name("a"), self.name("b"));
        let body = self.scoped(|this| {
            // A call traps if a captured slice overlaps one that is written, and a scalar function holds no vectors.
            this.scope.slices.retain(|slice| slice.name.starts_with("xs"));
            this.scope.variables.retain(|variable| variable.ty.lanes.is_none());
            this.scope.is_entry = false;
            [&a, &b].into_iter().for_each(|name| this.declare(name, scalar.into(), false));
            this.expression(scalar.into(), depth)
        });
        format!("|{a}: {scalar}, {b}: {scalar}| {body}")
    }

    /// Passes a variable by reference.
    fn exchange(&mut self) -> Option<String> {
        let variable = self.find(|scope| &scope.variables, |v| v.is_mutable && v.ty.lanes.is_none())?;
        let (name, value) = (self.name("v"), self.expression(variable.ty, 1));
        self.declare(&name, variable.ty, false);
        Some(format!("let {name} = {value};\nlet {name} = exchange(&mut {}, {name});", variable.name))
    }

    fn procedure_call(&mut self) -> Option<String> {
        let out = self.find(|scope| &scope.slices, |slice| slice.is_mutable && slice.element != Scalar::Bool)?;
        let may_overlap = self.has(Habit::Traps);
        let fits = |slice: &super::Slice| slice.element == out.element && (may_overlap || slice.name.starts_with("xs"));
        let source = self.find(|scope| &scope.slices, fits).filter(|_| self.scope.loops.is_empty());
        let (operator, ty) = (self.operator(out.element), out.element.into());
        Some(match source {
            Some(source) => format!("combine(&mut {}[..], &{}[..], {operator});", out.name, source.name),
            None => self.fill(&format!("descend(&mut {}[..], $u % 5, $x, {operator});", out.name), ty, 1),
        })
    }

    /// A function value of two `scalar`s.
    pub(super) fn operator(&mut self, scalar: Scalar) -> String {
        let callee = self.find(|scope| &scope.callees, |c| c.result == scalar && c.parameters == [scalar; 2]);
        let built_in: &[&str] = match scalar {
            Scalar::Bool => &["and", "or", "xor"],
            _ if values::is_integer(scalar) => &["add", "add", "mul", "min", "max", "and", "or", "xor", "sub", "blend"],
            _ => &["add", "mul", "min", "max", "min_num", "max_num", "sub"],
        };
        callee.filter(|_| self.chance(30)).map_or_else(|| self.pick(built_in).to_owned(), |callee| callee.name)
    }
}
