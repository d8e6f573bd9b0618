//! Single loops, whose bodies are put together from the patterns in `patterns.txt`. That file explains its notation.

use super::Writer;
use super::inputs::{Array, Axis, Draw};
use crate::sketch;
use swath::{Scalar, Type};

const PATTERNS: &str = include_str!("patterns.txt");
/// How many values a kernel can keep in `kept` and in `places`.
const SLOTS: usize = 16;

impl Writer {
    pub(super) fn single_loops(&mut self) -> String {
        self.declare_vocabulary();
        let count = self.base.pick(&[1, 1, 1, 2]);
        (0..count).map(|_| sketch::statement(&self.single_loop())).collect()
    }

    /// The parameters that the patterns name. Those that a kernel does not use are left out.
    fn declare_vocabulary(&mut self) {
        let size = || "n".to_owned();
        let numbers = [
            ("n", Draw::Size),
            ("k", Draw::Below(size())),
            ("q", Draw::Below(size())),
            ("d", Draw::Between(0, 8)),
            ("e", Draw::Between(0, 8)),
            ("s", Draw::Step),
            ("t", Draw::Between(-2, 2)),
            ("far", Draw::Far),
            ("mask", Draw::Mask(size())),
            ("u", Draw::Element),
        ];
        numbers.into_iter().for_each(|(name, draw)| _ = self.number(name, draw));
        let axis = |size: &str, pad| Axis { size: size.into(), pad, stride: None };
        let (exact, padded, wide) = (vec![axis("n", 0)], vec![axis("n", 8)], vec![axis("n", 2), axis("4", 0)]);
        let (reads, writes, slots) = (self.slice_type(false), self.slice_type(true), vec![axis(&SLOTS.to_string(), 0)]);
        let arrays = [
            ("a", writes, &padded),
            ("b", writes, &padded),
            ("c", writes, &exact),
            ("z", writes, &wide),
            ("x", reads, &exact),
            ("y", reads, &padded),
            ("w", reads, &wide),
            ("ring", writes, &vec![axis("256", 0)]),
            ("kept", writes, &slots),
            ("places", Type::SliceMut(Scalar::I64), &slots),
        ];
        let array = |(name, ty, axes): (&str, Type, &Vec<Axis>)| Array {
            name: name.into(),
            ty,
            axes: axes.clone(),
            origin: None,
            storage: Default::default(),
        };
        self.model.arrays.extend(arrays.map(array));
    }

    fn single_loop(&mut self) -> String {
        let all: Vec<&str> = PATTERNS.split("\n\n").filter(|pattern| pattern.contains("---")).collect();
        let count = self.base.pick(&[1, 1, 1, 1, 2, 2, 3]);
        let chosen: Vec<&str> = (0..count).map(|_| self.base.pick(&all)).collect();
        let looks_back = chosen.iter().any(|pattern| pattern.contains("$back"));
        let low = if looks_back { self.base.pick(&[1, 1, 2, 3, 4, 5, 8]) } else { self.base.pick(&[0, 0, 0, 0, 1, 3]) };
        let mut parts = [const { String::new() }; 3];
        for pattern in chosen {
            let code = code_of(pattern).replace('#', &self.base.name(""));
            let text = self.expanded(&code, low);
            parts.iter_mut().zip(text.split("---\n")).for_each(|(part, text)| part.extend(text.lines().map(marked)));
        }
        let [before, body, after] = parts;
        let (low, high) = match self.base.rng.u8(..12) {
            0 => (low.to_string(), "k"),
            1 => (format!("k + {}", low.max(1)), "n"),
            2 if self.index == Scalar::Usize => (low.to_string(), self.base.pick(&["x.len()", "c.len()"])),
            _ => (low.to_string(), "n"),
        };
        let inner = format!("{}{body}}}\n", self.head("i", &low, high, true));
        match self.base.rng.u8(..12) {
            0 => format!("{before}for k in 0..min(n, 40) {{\n{inner}}}\n{after}"),
            1 => format!("for k in 0..min(n, 40) {{\n{before}{inner}{after}}}"),
            _ => format!("{{\n{before}{inner}{after}}}"),
        }
    }

    /// Makes each choice, the innermost first, and then replaces each `$word`. The counter is at least `low`.
    pub(super) fn expanded(&mut self, pattern: &str, low: usize) -> String {
        let mut text = pattern.to_owned();
        while let Some((before, rest)) = text.rsplit_once('‹') {
            let (choices, after) = rest.split_once('›').expect("each choice in the patterns ends");
            text = format!("{before}{}{after}", self.base.pick(&choices.split('·').collect::<Vec<_>>()));
        }
        while let Some((before, rest)) = text.rsplit_once('$') {
            let (word, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(rest.len()));
            text = format!("{before}{}{after}", self.word(word, low));
        }
        text
    }

    fn word(&mut self, word: &str, low: usize) -> String {
        match word {
            "T" => self.element.to_string(),
            "I" => self.index.to_string(),
            "S" => if self.index.bytes() == self.element.bytes() { "i64" } else { "i32" }.into(),
            "back" => self.base.rng.usize(1..=low).to_string(),
            "ahead" => self.base.pick(&[0, 1, 1, 1, 2, 3, 4, 8]).to_string(),
            "slot" => self.base.rng.usize(..SLOTS).to_string(),
            "constant" => self.constant(),
            "order" => self.base.pick(&["<", ">", "<=", ">="]).into(),
            "op" if self.is_regrouped => "+".into(),
            "times" => self.base.pick(if self.is_regrouped { &["*"] } else { &["*", "*", "+", "-"] }).into(),
            "op" => self
                .base
                .pick(if self.element.is_float() { &["+", "+", "-", "*"] } else { &["+", "+", "-", "^"] })
                .into(),
            "value" if self.base.chance(30) => {
                let other = self.base.pick(&["y[i]", "u", "y[i + 1]"]);
                self.combined("x[i]", other)
            }
            "value" => self.base.pick(&["x[i]", "x[i]", "y[i]", "u", "(i as $T)"]).into(),
            "test" => {
                let tests =
                    ["x[i] $order u", "x[i] $order y[i]", "!(x[i] $order y[i])", "y[i] > $constant", "i % 3 != 1"];
                self.base.pick(&tests).into()
            }
            _ => unreachable!("the patterns have no ${word}"),
        }
    }
}

pub fn code_of(pattern: &str) -> String {
    pattern.lines().filter(|line| !line.starts_with("//")).map(|line| format!("{line}\n")).collect()
}

/// A whole statement on one line is a piece that the shrinker may take out.
pub fn marked(line: &str) -> String {
    let is_whole = line.ends_with([';', '}']) && !line.starts_with('}');
    if is_whole { sketch::statement(line) } else { format!("{line}\n") }
}
