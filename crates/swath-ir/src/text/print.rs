//! Prints IR. Values are numbered in the order in which they appear, so equal code gives equal text.

use crate::{Cause, Demand, Elem, FuncId, Function, Hints, Inst, MathFn, Module, Op, Pos, Reason, Value};
use std::fmt::{self, Write};
use swath_target::Feature;

/// One line of a module's text.
#[derive(Clone, Debug)]
pub struct Line {
    pub text: String,
    /// The source position, if the line is an instruction.
    pub instruction: Option<Pos>,
    pub in_innermost_loop: bool,
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines().iter().try_for_each(|line| writeln!(f, "{}", line.text))
    }
}

impl Module {
    pub fn lines(&self) -> Vec<Line> {
        let names = self.unique_names();
        let name = |id: FuncId| &names[id.0 as usize];
        let mut lines = Vec::new();
        for (index, func) in self.functions.iter().enumerate() {
            let numbers = vec![None; func.value_count()];
            Printer { func, names: &names, numbers, values: 0, labels: 0, lines: &mut lines }.function(&names[index]);
        }
        let tables = self.tables.iter().map(|table| {
            let lanes = (0..table.count()).filter_map(|index| table.get(index));
            format!("table {} {}", table.elem.name(), lane_list(table.elem, lanes))
        });
        let substitutes = self.substitutes.iter().map(|substitute| {
            let origin = if substitute.library { " library" } else { "" };
            format!(
                "substitute {} by {} when \"{}\"{origin}",
                name(substitute.original),
                name(substitute.replacement),
                substitute.when
            )
        });
        let math = self.math.iter().map(|(key, body)| {
            format!(
                "math {} {} {} {}",
                key.function.name(),
                key.elem.name(),
                if key.quick { "quick" } else { "precise" },
                name(*body)
            )
        });
        lines.extend(tables.chain(substitutes).chain(math).map(plain));
        lines
    }

    /// How the text spells each function. One that repeats an earlier name gets its index too.
    fn unique_names(&self) -> Vec<String> {
        let mut seen = rustc_hash::FxHashSet::default();
        let spell = |(index, func): (usize, &Function)| {
            let name =
                if seen.insert(func.name.clone()) { func.name.to_string() } else { format!("{}#{index}", func.name) };
            let is_word = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.#".contains(c));
            if is_word { format!("@{name}") } else { format!("@\"{}\"", name.replace(['"', '\n'], "'")) }
        };
        self.functions.iter().enumerate().map(spell).collect()
    }
}

impl Function {
    /// One instruction, with its values as the arena numbers them.
    pub fn display_inst(&self, value: Value) -> String {
        let typed = |&arg: &Value| {
            format!("{arg:?}: {}", self.insts.get(arg.index()).map_or(crate::Type::VOID, |inst| inst.ty))
        };
        let args: Vec<String> = self.args(value).iter().map(typed).collect();
        format!("{} = {} {}", typed(&value), self.op(value).name(), args.join(", "))
    }
}

fn plain(text: String) -> Line {
    Line { text, instruction: None, in_innermost_loop: false }
}

fn lane(elem: Elem, lane: u64) -> String {
    match elem {
        Elem::Bool => lane.to_string(),
        _ if elem.is_int() => elem.signed(lane).to_string(),
        _ if elem.float(lane).is_nan() => format!("{lane:#x}"),
        Elem::F32 => format!("{:?}", elem.float(lane) as f32),
        _ => format!("{:?}", elem.float(lane)),
    }
}

fn lane_list(elem: Elem, lanes: impl Iterator<Item = u64>) -> String {
    format!("<{}>", lanes.map(|each| lane(elem, each)).collect::<Vec<_>>().join(" "))
}

fn words(list: &[(bool, &str)]) -> String {
    list.iter().filter(|(holds, _)| *holds).map(|(_, word)| format!(" {word}")).collect()
}

struct Printer<'a> {
    func: &'a Function,
    names: &'a [String],
    numbers: Vec<Option<u32>>,
    values: u32,
    labels: u32,
    lines: &'a mut Vec<Line>,
}

impl Printer<'_> {
    fn function(&mut self, name: &str) {
        let (func, attributes) = (self.func, &self.func.attributes);
        let mut text = format!("fn {name}({})", self.define(func.params()));
        for (index, ty) in func.result_types.iter().enumerate() {
            _ = write!(text, "{} {ty}", if index == 0 { " ->" } else { "," });
        }
        text += &words(&[
            (func.usize == crate::Type::I32, "usize32"),
            (attributes.inline == Demand::Always, "inline_always"),
            (attributes.inline == Demand::Never, "inline_never"),
            (attributes.associative, "associative"),
            (attributes.commutative, "commutative"),
            (attributes.flush_denormals, "flush_denormals"),
            (attributes.external, "external"),
            (attributes.builtin, "builtin"),
            (attributes.library, "library"),
            (attributes.launches, "launches"),
        ]);
        if let Some(identity) = attributes.identity {
            _ = write!(text, " identity {identity:#x}");
        }
        if let Some(intrinsic) = attributes.intrinsic {
            _ = write!(
                text,
                " intrinsic \"{}\"{}",
                intrinsic.requires,
                words(&[(intrinsic.approximate, "approximate")])
            );
            text.extend(intrinsic.native.map(|native| format!(" native {native:#x}")));
        }
        self.lines.push(plain(text + " {"));
        self.region(func.body(), 1, false);
        self.lines.push(plain("}".into()));
    }

    fn region(&mut self, region: &[Value], depth: usize, in_innermost_loop: bool) {
        let (func, indent) = (self.func, "  ".repeat(depth));
        let is_loop = |value: Value| matches!(func.op(value), Op::Loop | Op::For);
        for &value in region {
            let text = format!("{indent}{}", self.instruction(value));
            self.lines.push(Line { text, instruction: Some(func[value].pos), in_innermost_loop });
            let count = func.regions(value).count();
            for (index, inner) in func.regions(value).enumerate() {
                let is_innermost = is_loop(value) && !func.contains(inner, &mut { is_loop });
                self.region(inner, depth + 1, in_innermost_loop || is_innermost);
                self.lines.push(plain(format!("{indent}{}", if index + 1 < count { "} else {" } else { "}" })));
            }
        }
    }

    fn instruction(&mut self, value: Value) -> String {
        let (func, inst) = (self.func, &self.func[value]);
        let own = [value];
        let results =
            if inst.op.has_node() { func.results(value) } else { &own[..usize::from(inst.ty != crate::Type::VOID)] };
        let mut text = if results.is_empty() { String::new() } else { self.define(results) + " = " };
        text += inst.op.name();
        if !inst.flags.is_empty() {
            _ = write!(text, " [{}]", inst.flags);
        }
        let operands: Vec<String> = func.args(value).iter().map(|&arg| self.name('v', arg)).collect();
        for part in [self.immediate(value), operands.join(", ")] {
            text.extend((!part.is_empty()).then(|| format!(" {part}")));
        }
        if func.regions(value).next().is_some() { text + " {" } else { text }
    }

    fn immediate(&mut self, value: Value) -> String {
        let (func, inst) = (self.func, &self.func[value]);
        let function = || &self.names[inst.function().0 as usize];
        match inst.op {
            Op::Const => lane(inst.ty.elem(), inst.imm),
            Op::Lanes => lane_list(inst.ty.elem(), func.lane_list(value).iter().copied()),
            Op::Shuffle => lane_list(Elem::I32, func.lane_list(value).iter().copied()),
            Op::Math => MathFn::ALL[inst.imm as usize].name().into(),
            Op::HasFeature => Feature::ALL[inst.imm as usize].name().into(),
            Op::ReduceBy | Op::ScanBy => inst.combiner().name().into(),
            Op::Check | Op::Trap => Cause::from_imm(inst.imm).map_or_else(|| format!("#{}", inst.imm), cause),
            Op::Closure => format!("{}{}", function(), words(&[(inst.imm & Inst::ORIGINAL != 0, "original")])),
            Op::Invoke | Op::Lift => function().clone(),
            Op::Call if inst.lanes() == 1 => String::new(),
            Op::Call => format!("#{}", inst.lanes()),
            Op::Break | Op::Continue => format!("'{}", self.name('a', inst.label())),
            Op::Block | Op::If | Op::Loop | Op::For => {
                self.numbers[value.index()] = Some(self.labels);
                self.labels += 1;
                let params = self.define(func.loop_params(value));
                let params = if params.is_empty() { params } else { format!(" ({params})") };
                format!("'{}{}{params}", self.name('a', value), hint_words(func.node(value).hints))
            }
            Op::Native => swath_target::native_name(inst.imm),
            _ if inst.imm == 0 => String::new(),
            _ => format!("#{}", inst.imm),
        }
    }

    fn define(&mut self, values: &[Value]) -> String {
        let mut define = |&value: &Value| {
            self.numbers[value.index()] = Some(self.values);
            self.values += 1;
            format!("v{}: {}", self.values - 1, self.func.ty(value))
        };
        values.iter().map(&mut define).collect::<Vec<_>>().join(", ")
    }

    fn name(&self, prefix: char, value: Value) -> String {
        match self.numbers.get(value.index()).copied().flatten() {
            Some(number) => format!("{prefix}{number}"),
            None => format!("undefined{}", value.0),
        }
    }
}

fn hint_words(hints: Hints) -> String {
    words(&[
        (hints.vectorize == Demand::Always, "vectorize"),
        (hints.vectorize == Demand::Never, "scalar"),
        (hints.unroll, "unroll"),
        (hints.parallel, "parallel"),
        (hints.nonempty, "nonempty"),
        (hints.cold, "cold"),
        (hints.brief, "brief"),
        (hints.tuned, "tuned"),
        (hints.fallback, "fallback"),
        (hints.independent, "independent"),
        (hints.reads_freely, "reads_freely"),
        (hints.jam > 0, &format!("jam {} {}", hints.jam, hints.lag)),
    ])
}

/// Such as `out_of_range index`, or with a width and a stride `out_of_range index #8 stride #16`.
fn cause(Cause { kind, reason, stride }: Cause) -> String {
    let ((number, field), mut text) = (reason.parts(), kind.message().replace(' ', "_"));
    text += &words(&[(number != 0, Reason::NAMES[usize::from(number)])]);
    text.extend((field != 0 && reason != Reason::INDEX).then(|| format!(" #{field}")));
    text.extend((stride != 0).then(|| format!(" stride #{stride}")));
    text
}
