//! Reads the text form. It checks syntax and names; `verify` checks the rest.

use crate::{
    Cause, Condition, Demand, Effect, Elem, Flags, FuncId, Function, Inst, Intrinsic, List, MathFn, MathKey, Module,
    Node, Op, Pos, Reason, Substitute, Table, TrapKind, Type, Value,
};
use rustc_hash::FxHashMap;
use swath_target::Feature;

const MAX_NESTING: usize = 1024;

/// Reads a module. Each position in it is a line number, and an error starts with one.
pub fn parse(text: &str) -> Result<Module, String> {
    let lines: Vec<Vec<&str>> = text.lines().map(tokens).collect();
    let names = lines.iter().filter(|line| matches!(line[..], ["fn", _, "(", ..])).map(|line| line[1]);
    let functions = names.zip(0..).map(|(name, index)| (name, FuncId(index))).collect();
    let mut parser = Parser { lines: &lines, line: 0, rest: &[], functions, values: FxHashMap::default() };
    parser.module().map_err(|problem| format!("line {}: {problem}", parser.line))
}

fn tokens(line: &str) -> Vec<&str> {
    let (mut tokens, mut rest) = (Vec::new(), line.trim());
    while let Some(first) = rest.chars().next().filter(|&first| first != ';') {
        let quote = ["\"", "@\""].iter().find(|open| rest.starts_with(**open)).map(|open| open.len());
        let end = match quote {
            Some(open) => rest[open..].find('"').map_or(rest.len(), |close| open + close + 1),
            None if rest.starts_with("->") => 2,
            None if "()[]<>{},:=".contains(first) => 1,
            None => rest.find(|c: char| c.is_whitespace() || "()[]<>{},:=;".contains(c)).unwrap_or(rest.len()),
        };
        tokens.push(&rest[..end]);
        rest = rest[end..].trim_start();
    }
    tokens
}

struct Parser<'a> {
    lines: &'a [Vec<&'a str>],
    line: usize,
    rest: &'a [&'a str],
    functions: FxHashMap<&'a str, FuncId>,
    values: FxHashMap<&'a str, Value>,
}

type Parsed<T> = Result<T, String>;

impl<'a> Parser<'a> {
    fn module(&mut self) -> Parsed<Module> {
        let mut module = Module::default();
        while self.next_line()? {
            match self.word()? {
                "fn" => module.functions.push(self.function()?),
                "table" => {
                    let elem = self.ty()?.elem();
                    module.tables.push(Table::from_lanes(elem, self.lane_list(elem)?));
                }
                "substitute" => {
                    let (original, _, replacement, _) =
                        (self.function_id()?, self.expect("by")?, self.function_id()?, self.expect("when")?);
                    let (when, library) = (self.condition()?, self.eat("library"));
                    module.substitutes.push(Substitute { original, replacement, when, library, pos: self.pos() });
                }
                "math" => {
                    let (function, elem) = (self.named("math function", MathFn::from_name)?, self.ty()?.elem());
                    let quick = self.word()? == "quick";
                    module.math.push((MathKey { function, elem, quick }, self.function_id()?));
                }
                other => return Err(format!("expected an item, found `{other}`")),
            }
        }
        Ok(module)
    }

    fn function(&mut self) -> Parsed<Function> {
        let name = self.word()?.trim_start_matches('@').trim_matches('"');
        let name =
            name.rsplit_once('#').filter(|(_, index)| index.parse::<u32>().is_ok()).map_or(name, |(name, _)| name);
        let mut func = Function::new(name.into(), self.pos(), Elem::I64);
        self.values.clear();
        func.params = self.params(&mut func, Value::NONE)?;
        while self.eat("->") || self.eat(",") {
            func.result_types.push(self.ty()?);
        }
        let attributes = &mut func.attributes;
        while !self.eat("{") {
            match self.word()? {
                "usize32" => func.usize = Type::I32,
                "inline_always" => attributes.inline = Demand::Always,
                "inline_never" => attributes.inline = Demand::Never,
                "associative" => attributes.associative = true,
                "commutative" => attributes.commutative = true,
                "flush_denormals" => attributes.flush_denormals = true,
                "external" => attributes.external = true,
                "builtin" => attributes.builtin = true,
                "library" => attributes.library = true,
                "launches" => attributes.launches = true,
                "identity" => attributes.identity = Some(self.lane(Elem::I64)?),
                "intrinsic" => {
                    let (requires, approximate) = (self.condition()?.present, self.eat("approximate"));
                    let native = if self.eat("native") { Some(self.lane(Elem::I64)?) } else { None };
                    attributes.intrinsic = Some(Intrinsic { requires, native, approximate });
                }
                other => return Err(format!("unknown attribute `{other}`")),
            }
        }
        func.body = self.region(&mut func, 0)?;
        Ok(func)
    }

    fn region(&mut self, func: &mut Function, depth: usize) -> Parsed<List> {
        let mut insts = Vec::new();
        while self.next_line()? && depth < MAX_NESTING {
            if self.eat("}") {
                return Ok(func.add_list(&insts));
            }
            insts.push(self.instruction(func, depth)?);
        }
        Err("a region is not closed, or is nested too deep".into())
    }

    fn instruction(&mut self, func: &mut Function, depth: usize) -> Parsed<Value> {
        let results = self.typed_names()?;
        if !results.is_empty() {
            self.expect("=")?;
        }
        let op = self.named("operation", Op::from_name)?;
        let mut flags = Flags::NONE;
        if self.eat("[") {
            while !self.eat("]") {
                flags = flags | self.named("flag", Flags::from_name)?;
                self.eat(",");
            }
        }
        let ty = results.first().filter(|_| !op.has_node()).map_or(Type::VOID, |&(_, ty)| ty);
        let value = func.add(op, ty, &[], 0, flags, self.pos());
        func.insts[value.index()].imm = self.immediate(func, value)?;
        let mut args = Vec::new();
        while !matches!(self.rest, [] | ["{"]) {
            args.push(self.value()?);
            self.eat(",");
        }
        func.set_args(value, &args);
        for side in 0..func.regions(value).count() {
            if side == 1 {
                self.expect("else")?;
            }
            self.expect("{")?;
            func.node_mut(value).regions[side] = self.region(func, depth + 1)?;
        }
        if op.has_node() {
            func.node_mut(value).results = self.bind(func, Op::Result, value, &results);
        } else {
            self.values.extend(results.first().map(|&(name, _)| (name, value)));
        }
        Ok(value)
    }

    fn immediate(&mut self, func: &mut Function, value: Value) -> Parsed<u64> {
        let Inst { op, ty, .. } = func[value];
        let node = func.nodes.len() as u64;
        func.nodes.extend(op.has_node().then(Node::default));
        Ok(match op {
            Op::Const => self.lane(ty.elem())?,
            Op::Lanes | Op::Shuffle => {
                let lanes = self.lane_list(if op == Op::Lanes { ty.elem() } else { Elem::I32 })?;
                if lanes.len() != ty.lanes() as usize {
                    return Err(format!("{ty} needs {} lanes", ty.lanes()));
                }
                func.lane_pool.extend_from_slice(&lanes);
                (func.lane_pool.len() - lanes.len()) as u64
            }
            Op::Math => self.named("math function", MathFn::from_name)? as u64,
            Op::HasFeature => self.named("feature", Feature::from_name)? as u64,
            Op::ReduceBy | Op::ScanBy => {
                self.named("operation", |name| Op::from_name(name).filter(|op| op.is_lanewise()))? as u64
            }
            Op::Check | Op::Trap => self.cause()?.imm(),
            Op::Closure => {
                Inst::function_imm(self.function_id()?) | if self.eat("original") { Inst::ORIGINAL } else { 0 }
            }
            Op::Invoke | Op::Lift => Inst::function_imm(self.function_id()?) | node,
            Op::Call => self.number()?.unwrap_or(1) << 32 | node,
            Op::Break | Op::Continue => self.value()?.0.into(),
            Op::Native => self.named("instruction", swath_target::native_from_name)?,
            _ if op.effect() == Effect::Nests => {
                let label = self.word()?;
                self.values.insert(label, value);
                let hints = &mut func.nodes[node as usize].hints;
                hints.vectorize = if self.eat("vectorize") {
                    Demand::Always
                } else if self.eat("scalar") {
                    Demand::Never
                } else {
                    Demand::Auto
                };
                [
                    hints.unroll,
                    hints.parallel,
                    hints.nonempty,
                    hints.cold,
                    hints.brief,
                    hints.tuned,
                    hints.fallback,
                    hints.independent,
                    hints.reads_freely,
                ] = [
                    "unroll",
                    "parallel",
                    "nonempty",
                    "cold",
                    "brief",
                    "tuned",
                    "fallback",
                    "independent",
                    "reads_freely",
                ]
                .map(|hint| self.eat(hint));
                if self.eat("jam") {
                    hints.jam = self.number()?.unwrap_or(0) as u8;
                    hints.lag = self.number()?.unwrap_or(0) as u8;
                }
                if matches!(op, Op::Loop | Op::For) && self.rest.first() == Some(&"(") {
                    func.nodes[node as usize].params = self.params(func, value)?;
                }
                node
            }
            _ => self.number()?.unwrap_or(0),
        })
    }

    fn cause(&mut self) -> Parsed<Cause> {
        let is_named = |kind: &TrapKind, name: &str| kind.message().replace(' ', "_") == name;
        let kind = self.named("trap", |name| TrapKind::ALL.into_iter().find(|kind| is_named(kind, name)))?;
        let number = (1..Reason::NAMES.len()).find(|&number| self.eat(Reason::NAMES[number])).unwrap_or(0) as u8;
        let field = self.number()?.unwrap_or((number == Reason::INDEX.parts().0).into());
        let reason = Reason::from_parts(number, field as u32).ok_or("the reason cannot have this number")?;
        let stride =
            if self.eat("stride") { self.named("number", |text| text.strip_prefix('#')?.parse().ok())? } else { 0 };
        Ok(Cause { kind, reason, stride })
    }

    fn params(&mut self, func: &mut Function, owner: Value) -> Parsed<List> {
        let (_, names, _) = (self.expect("(")?, self.typed_names()?, self.expect(")")?);
        Ok(self.bind(func, Op::Param, owner, &names))
    }

    fn bind(&mut self, func: &mut Function, op: Op, owner: Value, names: &[(&'a str, Type)]) -> List {
        let pos = self.pos();
        let add = |(&(_, ty), position): (&(&str, Type), u64)| {
            func.add(op, ty, &[], u64::from(owner.0) << 32 | position, Flags::NONE, pos)
        };
        let values: Vec<Value> = names.iter().zip(0..).map(add).collect();
        self.values.extend(names.iter().map(|&(name, _)| name).zip(values.iter().copied()));
        func.add_list(&values)
    }

    fn typed_names(&mut self) -> Parsed<Vec<(&'a str, Type)>> {
        let mut names = Vec::new();
        while let [name, ":", rest @ ..] = self.rest {
            self.rest = rest;
            names.push((*name, self.ty()?));
            self.eat(",");
        }
        Ok(names)
    }

    fn lane(&mut self, elem: Elem) -> Parsed<u64> {
        self.named("number", |text| {
            let lane = match (text.strip_prefix("0x"), elem) {
                (Some(digits), _) => u64::from_str_radix(digits, 16).ok()?,
                (_, Elem::F32) => text.parse::<f32>().ok()?.to_bits().into(),
                (_, Elem::F64) => text.parse::<f64>().ok()?.to_bits(),
                _ => text.parse::<i128>().ok()? as u64,
            };
            Some(lane & elem.ones())
        })
    }

    fn lane_list(&mut self, elem: Elem) -> Parsed<Vec<u64>> {
        self.expect("<")?;
        std::iter::from_fn(|| (!self.eat(">")).then(|| self.lane(elem))).collect()
    }

    fn number(&mut self) -> Parsed<Option<u64>> {
        let is_next = self.rest.first().is_some_and(|word| word.starts_with('#'));
        is_next.then(|| self.named("number", |text| text[1..].parse().ok())).transpose()
    }

    fn condition(&mut self) -> Parsed<Condition> {
        Condition::parse(self.word()?.trim_matches('"'))
    }

    fn ty(&mut self) -> Parsed<Type> {
        self.named("type", Type::from_name)
    }

    fn value(&mut self) -> Parsed<Value> {
        let name = self.word()?;
        self.values.get(name).copied().ok_or_else(|| format!("`{name}` is not defined"))
    }

    fn function_id(&mut self) -> Parsed<FuncId> {
        let name = self.word()?;
        self.functions.get(name).copied().ok_or_else(|| format!("unknown function `{name}`"))
    }

    fn named<T>(&mut self, what: &str, find: impl FnOnce(&str) -> Option<T>) -> Parsed<T> {
        let word = self.word()?;
        find(word).ok_or_else(|| format!("unknown {what} `{word}`"))
    }

    fn word(&mut self) -> Parsed<&'a str> {
        let (word, rest) = self.rest.split_first().ok_or("the line ends too soon")?;
        self.rest = rest;
        Ok(word)
    }

    fn eat(&mut self, word: &str) -> bool {
        self.rest.first() == Some(&word) && self.word().is_ok()
    }

    fn expect(&mut self, word: &str) -> Parsed<()> {
        if self.eat(word) { Ok(()) } else { Err(format!("expected `{word}`")) }
    }

    /// Moves to the next line that has tokens, and says whether there is one.
    fn next_line(&mut self) -> Parsed<bool> {
        if let Some(extra) = self.rest.first() {
            return Err(format!("unexpected `{extra}`"));
        }
        while self.rest.is_empty() && self.line < self.lines.len() {
            (self.rest, self.line) = (&self.lines[self.line], self.line + 1);
        }
        Ok(!self.rest.is_empty())
    }

    fn pos(&self) -> Pos {
        Pos(self.line as u32)
    }
}
