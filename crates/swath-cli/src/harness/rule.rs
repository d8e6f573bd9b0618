//! The arguments of `#[test]` and `#[expect]`.

use crate::usage::{Assignment, assignment};
use regex_lite::Regex;
use std::{fmt, ops::RangeInclusive};
use swath::{Attribute, Options, Target, Trap};

pub struct Rule {
    pub demand: Demand,
    /// The features that a target must have and lack.
    pub when: String,
    /// The targets to use instead of the usual ones.
    pub targets: Vec<Target>,
    /// `bind` as written, and read.
    pub bind: (String, Vec<Assignment>),
}

pub enum Demand {
    /// A call ends in this trap, or in none.
    Runs(Option<Trap>),
    Shows(Expectation),
}

pub struct Expectation {
    /// `asm`, `ir`, `explain` or the name of a pass.
    pub stage: String,
    pub pattern: Regex,
    pub count: RangeInclusive<usize>,
    pub in_loop: bool,
}

/// The arguments that have not been taken yet.
struct Arguments<'a>(Vec<(Option<&'a str>, &'a str)>);

impl Rule {
    pub fn read(attribute: &Attribute) -> Result<Rule, String> {
        let mut arguments = Arguments(attribute.arguments.iter().map(|(k, v)| (k.as_deref(), v.as_str())).collect());
        let (demand, own_keys) = match attribute.name.as_str() {
            "test" => {
                let trap = arguments.take(Some("trap")).map(str::parse::<Trap>).transpose();
                (Demand::Runs(trap.map_err(|error| error.to_string())?), "trap")
            }
            _ => (Demand::Shows(Expectation::read(&mut arguments)?), "count, at_least, at_most, in_loop"),
        };
        let mut text = |key| arguments.take(Some(key)).unwrap_or_default();
        let (when, targets, bind) = (text("when"), text("target"), text("bind"));
        if let Some((key, value)) = arguments.0.first() {
            let choices = format!("{own_keys}, when, target and bind");
            return Err(format!("`{}` is unknown or repeated; the choices are {choices}", key.unwrap_or(value)));
        }
        let targets = targets.split_whitespace().map(str::parse).collect::<Result<Vec<Target>, _>>();
        let constants = bind.split_whitespace().map(|text| assignment(text).map_err(|e| format!("`{text}`: {e}")));
        let rule = Rule {
            demand,
            when: when.to_owned(),
            targets: targets.map_err(|error| error.to_string())?,
            bind: (bind.to_owned(), constants.collect::<Result<_, _>>()?),
        };
        Target::native().satisfies(when).map_err(|error| error.to_string())?;
        let candidates = if rule.targets.is_empty() {
            Target::all().chain([Target::opencl()]).collect()
        } else {
            rule.targets.clone()
        };
        if !candidates.iter().any(|&target| rule.applies_to(target)) {
            let names: Vec<String> = candidates.iter().map(Target::to_string).collect();
            return Err(format!("the rule applies to no target: none of {} can meet it", names.join(", ")));
        }
        Ok(rule)
    }

    pub fn applies_to(&self, target: Target) -> bool {
        // What is expected of a CPU's code says nothing about OpenCL C.
        let lacks_code = target.is_interpreter() || (target == Target::opencl() && !self.names_opencl());
        target.satisfies(&self.when).unwrap_or(false) && !(matches!(self.demand, Demand::Shows(_)) && lacks_code)
    }

    pub fn names_opencl(&self) -> bool {
        self.targets.contains(&Target::opencl()) || self.when.split(',').any(|word| word.trim() == "opencl")
    }
}

impl Expectation {
    fn read(arguments: &mut Arguments<'_>) -> Result<Expectation, String> {
        let (Some(stage), Some(pattern)) = (arguments.take(None), arguments.take(None)) else {
            return Err("write it as #[expect(asm, \"pattern\", count = 1)]".into());
        };
        let stages: Vec<&str> = ["asm", "ir", "explain", "input"].into_iter().chain(Options::passes()).collect();
        if !stages.contains(&stage) && Options::optional_passes().all(|pass| pass != stage) {
            return Err(format!("unknown pass `{stage}`; the choices are {}", stages.join(", ")));
        }
        let in_loop = arguments.0.iter().position(|&argument| argument == (None, "in_loop"));
        let in_loop = in_loop.map(|index| arguments.0.remove(index)).is_some();
        let mut number = |key| {
            let read = |text: &str| text.parse().map_err(|_| format!("`{key}` takes a whole number, not `{text}`"));
            arguments.take(Some(key)).map(read).transpose()
        };
        let count = match (number("count")?, number("at_least")?, number("at_most")?) {
            (Some(count), None, None) => count..=count,
            (Some(_), ..) => return Err("`count` cannot stand beside `at_least` or `at_most`".into()),
            (None, None, None) => 1..=usize::MAX,
            (None, least, most) => least.unwrap_or(0)..=most.unwrap_or(usize::MAX),
        };
        if count.is_empty() {
            return Err("`at_least` is more than `at_most`".into());
        }
        let pattern =
            Regex::new(pattern).map_err(|error| format!("`{pattern}` is not a regular expression: {error}"))?;
        Ok(Expectation { stage: stage.to_owned(), pattern, count, in_loop })
    }
}

/// Such as ``at least 1 of `vpadd` in asm``.
impl fmt::Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (*self.count.start(), *self.count.end()) {
            (least, most) if least == most => write!(f, "exactly {least}"),
            (least, usize::MAX) => write!(f, "at least {least}"),
            (0, most) => write!(f, "at most {most}"),
            (least, most) => write!(f, "{least} to {most}"),
        }?;
        let place = if self.in_loop { "the innermost loops of " } else { "" };
        write!(f, " of `{}` in {place}{}", self.pattern, self.stage)
    }
}

impl<'a> Arguments<'a> {
    /// The first with this key, or the first without one.
    fn take(&mut self, key: Option<&str>) -> Option<&'a str> {
        self.0.iter().position(|(given, _)| *given == key).map(|index| self.0.remove(index).1)
    }
}
