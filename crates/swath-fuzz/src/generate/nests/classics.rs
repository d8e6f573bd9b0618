//! Nests from the templates in `classics.txt`, which are what a scheduler is made for. A wild choice shifts a subscript,
//! or reads what is written.

use super::Writer;
use super::inputs::{Axis, Draw};
use super::matrices::{Counter, MAX_TAPS};
use super::patterns::{code_of, marked};

const CLASSICS: &str = include_str!("classics.txt");
const COUNTERS: [&str; 5] = ["i", "j", "k", "h", "t"];

impl Writer {
    pub(super) fn classics(&mut self) -> String {
        self.number("n", Draw::Size);
        let is_square = self.base.chance(45);
        let mut sizes: Vec<String> = (0..3).map(|_| if is_square { "n".into() } else { self.size() }).collect();
        if self.base.chance(12) {
            sizes.fill_with(|| self.base.pick(&["5", "6", "8", "8", "10", "12", "14", "16"]).into());
        }
        sizes.push(self.size());
        sizes.push(if self.base.rng.bool() { "3".into() } else { self.number("taps", Draw::Between(0, MAX_TAPS)) });
        let is_fit = |text: &&str| text.contains("\nfor") && (!self.is_regrouped || text.starts_with("// Sums"));
        let all: Vec<&str> = CLASSICS.split("\n\n").filter(is_fit).collect();
        let mut text = String::new();
        for _ in 0..if self.is_regrouped { 1 } else { self.base.pick(&[1, 1, 1, 2]) } {
            let template = code_of(self.base.pick(&all)).replace('#', &self.base.name(""));
            text += &self.expanded(&template, 0);
        }
        let pad = if text.contains(" + t") || (self.wildness > 0 && self.base.chance(30)) { MAX_TAPS - 1 } else { 0 };
        self.number("u", Draw::Element);
        let (mut counters, mut blocks) = (Vec::new(), Vec::new());
        let line = |line: &str| match line.strip_prefix("for ") {
            Some(words) => {
                blocks.push(counters.len());
                self.loops(words, &sizes, &mut counters)
            }
            None if line == "}" => "}\n".repeat(counters.drain(blocks.pop().unwrap_or(0)..).count()),
            None => marked(&self.with_indexes(line, &sizes, pad)),
        };
        text.lines().map(line).collect()
    }

    /// The heads for `for i j inside {`, whose counters are added to `counters`.
    fn loops(&mut self, words: &str, sizes: &[String], counters: &mut Vec<Counter>) -> String {
        let mut places: Vec<usize> = words.split(' ').filter_map(place_of).collect();
        self.base.rng.shuffle(&mut places);
        if let &[row, column] = &places[..]
            && !words.contains("inside")
            && self.base.chance(12)
        {
            return self.flat_loop([row, column].map(|place| (COUNTERS[place], &sizes[place])), counters);
        }
        let head = |place: usize| {
            let (name, size) = (COUNTERS[place], &sizes[place]);
            let (low, high, margin) = match words.contains("inside") {
                true => ("1".into(), self.less_one(size), 1),
                false if self.base.rng.bool() => self.range(size, counters),
                false => ("0".into(), size.clone(), 0),
            };
            let head = match words.contains("down") {
                true => format!("for {name} in ({low}..{high}).rev() {{\n"),
                false => self.head(name, &low, &high, counters.is_empty()),
            };
            counters.push(Counter { name: name.into(), size: size.clone(), margin });
            self.model.paths.push(counters.iter().map(|counter| counter.size.clone()).collect());
            head
        };
        places.into_iter().map(head).collect()
    }

    /// One loop that divides its counter into the two `axes`, and may stop within its last row.
    fn flat_loop(&mut self, axes: [(&str, &String); 2], counters: &mut Vec<Counter>) -> String {
        let ([(i, rows), (j, columns)], p) = (axes, self.base.name("p"));
        counters.extend(axes.map(|(name, size)| Counter { name: name.into(), size: size.clone(), margin: 0 }));
        self.model.paths.push(counters.iter().map(|counter| counter.size.clone()).collect());
        let end = self.base.pick(&["R * C", "R * C", "max(R * C, 3) - 3"]).replace('R', rows).replace('C', columns);
        let column = self.base.pick(&["P % C", "P - P / C * C"]).replace('P', &p).replace('C', columns);
        format!("for {p} in 0{}..{end} {{\n{{\nlet ({i}, {j}) = ({p} / {columns}, {column});\n", self.index)
    }

    /// Turns each `C[i, j]` into an element of the array that has this letter and these sizes.
    fn with_indexes(&mut self, line: &str, sizes: &[String], pad: i64) -> String {
        let Some((before, rest)) = line.split_once('[') else { return line.into() };
        let (subscripts, after) = rest.split_once(']').expect("each subscript in the templates ends");
        let (before, mut letter) = before.split_at(before.len() - 1);
        if letter >= "X" && !self.is_regrouped && self.is_wild() && self.base.rng.bool() {
            letter = self.base.pick(&["A", "C"]);
        }
        // A subscript of 0 stands for one along `j`.
        let size_of = |subscript: &str| sizes[place_of(&subscript[..1]).unwrap_or(1)].clone();
        let axes: Vec<Axis> =
            subscripts.split(", ").map(|one| Axis { size: size_of(one), pad, stride: None }).collect();
        let name = axes.iter().fold(letter.to_lowercase(), |name, axis| format!("{name}_{}", axis.size));
        let known = self.model.arrays.iter().position(|array| array.name == name);
        let array = known.unwrap_or_else(|| self.array(name, axes, letter < "X"));
        let shift = |subscript: &str| match pad > 0 && !subscript.contains(" + t") && self.is_wild() {
            true if self.base.rng.bool() => format!("{subscript} + {}", self.base.rng.i64(1..=pad)),
            true => format!("{subscript} + {}", self.number("ahead", Draw::Between(0, pad))),
            false => subscript.into(),
        };
        let (subscripts, array) =
            (subscripts.split(", ").map(shift).collect::<Vec<_>>(), self.model.arrays[array].clone());
        let element = self.element_at(&array, &subscripts);
        format!("{before}{element}{}", self.with_indexes(after, sizes, pad))
    }
}

fn place_of(counter: &str) -> Option<usize> {
    COUNTERS.iter().position(|&known| known == counter)
}
