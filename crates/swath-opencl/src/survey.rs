//! Facts about each function, and the errors for calls that no device can make.

use swath_ir::{Effect, Error, FuncId, Function, Module, Op, Value};

#[derive(Clone, Default)]
pub struct Facts {
    pub can_trap: bool,
    /// The first `dbg!` that it reaches.
    pub print: Option<swath_ir::Pos>,
    /// Whether a `#[parallel]` loop runs in it, or in what it calls.
    pub launches: bool,
    /// For each value, how many operands it is.
    pub uses: Vec<u32>,
    /// For each value, whether it is written out inside its only user.
    pub is_inlined: Vec<bool>,
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Waiting,
    Open,
    Done,
}

pub fn survey(module: &Module) -> Result<Vec<Facts>, Box<Error>> {
    let count = module.functions.len();
    let mut facts = vec![Facts::default(); count];
    visit(module, FuncId(0), &mut facts, &mut vec![Progress::Waiting; count])?;
    Ok(facts)
}

fn visit(module: &Module, id: FuncId, all: &mut [Facts], progress: &mut [Progress]) -> Result<(), Box<Error>> {
    let (function, mut calls) = (&module[id], Vec::new());
    let mut facts =
        Facts { launches: function.attributes.launches, uses: vec![0; function.value_count()], ..Facts::default() };
    function.walk(function.body(), &mut |value| {
        function.args(value).iter().for_each(|arg| facts.uses[arg.index()] += 1);
        facts.can_trap |= matches!(function.op(value), Op::Check | Op::Trap);
        calls.extend((function.op(value) == Op::Invoke).then_some(value));
    });
    progress[id.0 as usize] = Progress::Open;
    for call in calls {
        let (callee, pos) = (function[call].function(), function[call].pos);
        let name = &module[callee].name;
        if &**name == swath_ir::PRINT {
            facts.print = facts.print.or(Some(pos));
            continue;
        } else if module[callee].attributes.external {
            let error = Error::new(pos, format!("`{name}` is a host function, which an OpenCL device cannot call"));
            return Err(error.help("write it in Swath, or call it beforehand and pass its result in"));
        }
        match progress[callee.0 as usize] {
            Progress::Open => {
                let error = Error::new(pos, format!("`{name}` is recursive, and an OpenCL device has no recursion"));
                return Err(error.help("write the recursion as a loop, with an array as its stack if it needs one"));
            }
            Progress::Waiting => visit(module, callee, all, progress)?,
            Progress::Done => {}
        }
        facts.can_trap |= all[callee.0 as usize].can_trap;
        facts.print = facts.print.or(all[callee.0 as usize].print);
        facts.launches |= all[callee.0 as usize].launches;
    }
    facts.is_inlined = vec![false; function.value_count()];
    mark_inlined(function, function.body(), &mut vec![Value::NONE; function.value_count()], &mut facts);
    (all[id.0 as usize], progress[id.0 as usize]) = (facts, Progress::Done);
    Ok(())
}

/// A pure scalar can move into its user if that stands in the same region and evaluates it once. `regions` names the
/// region of each value seen so far by its first instruction.
fn mark_inlined(function: &Function, region: &[Value], regions: &mut [Value], facts: &mut Facts) {
    for &user in region {
        regions[user.index()] = region[0];
        let (op, args) = (function.op(user), function.args(user));
        let takes_expressions = match op {
            Op::Check | Op::If | Op::Return => true,
            Op::Read | Op::Write => {
                !function.ty(user).is_vector() && args.iter().all(|&arg| !function.ty(arg).is_vector())
            }
            // With several operands, one's expression could read a variable that another has just been assigned to.
            Op::Break | Op::Continue => args.len() == 1,
            _ => op.is_lanewise() && function.ty(user).is_scalar(),
        };
        for &arg in args.iter().filter(|arg| takes_expressions && facts.uses[arg.index()] == 1) {
            let is_plain = function.op(arg).effect() == Effect::Pure && function.ty(arg).is_scalar();
            facts.is_inlined[arg.index()] = is_plain && regions[arg.index()] == region[0];
        }
        function.regions(user).for_each(|inner| mark_inlined(function, inner, regions, facts));
    }
}
