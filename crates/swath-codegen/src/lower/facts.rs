//! What selection must know about each value before it starts, and what it notes as it goes.

use crate::machine::{BlockId, Reg};
use swath_ir::{Effect, Function, Op, Rule, Type, Value};

#[derive(Clone, Copy)]
pub struct Fact {
    /// How many operands name it. For a loop: how many `continue`s do.
    pub uses: u32,
    pub first_user: Value,
    /// The last instruction that uses it, or uses a comparison of it, since that is made where it is used.
    pub last_user: Value,
    /// Equal for two instructions of one region that no write, call or construct separates.
    pub epoch: u32,
    pub loop_depth: u16,
    /// How many constructs of any kind hold it.
    pub depth: u16,
    pub is_wanted: bool,
    /// Another value has been given its register.
    pub is_aliased: bool,
    pub reg: Reg,
    /// Whether it is a `read`, or pure and computed from reads alone.
    pub comes_from_memory: bool,
    /// For a construct, its place among the `Targets`, or 0 while it has none.
    pub targets: u32,
}

/// Where the jumps that name a construct go.
#[derive(Clone, Copy)]
pub struct Targets {
    /// Of its `break`s.
    pub exit: BlockId,
    /// For a construct that gives only a condition: of its `break`s if that holds, and if not.
    pub fork: Option<[BlockId; 2]>,
    /// For a loop, of its `continue`s.
    pub latch: BlockId,
}

/// Returns whether the function has arrays.
pub fn gather(function: &Function, facts: &mut Vec<Fact>) -> bool {
    let blank = Fact {
        uses: 0,
        first_user: Value::NONE,
        last_user: Value(0),
        epoch: 0,
        loop_depth: 0,
        depth: 0,
        is_wanted: false,
        is_aliased: false,
        reg: Reg::NONE,
        comes_from_memory: false,
        targets: 0,
    };
    facts.clear();
    facts.resize(function.value_count(), blank);
    visit(function, function.body(), [0; 2], &mut 0, facts)
}

fn visit(
    function: &Function,
    region: &[Value],
    [depth, loop_depth]: [u16; 2],
    epoch: &mut u32,
    facts: &mut [Fact],
) -> bool {
    let mut has_arrays = false;
    *epoch += 1;
    for &value in region {
        let (op, mut are_reads) = (function.op(value), true);
        for &arg in function.args(value) {
            let (fact, inst) = (&mut facts[arg.index()], &function[arg]);
            fact.first_user = if fact.uses == 0 { value } else { fact.first_user };
            (fact.uses, fact.last_user) = (fact.uses + 1, value);
            are_reads &= inst.op == Op::Read;
            if inst.ty == Type::BOOL && matches!(inst.op.rule(), Rule::Test(..)) {
                function.args(arg).iter().for_each(|tested| facts[tested.index()].last_user = value);
            }
        }
        let (fact, effect) = (&mut facts[value.index()], op.effect());
        (fact.epoch, fact.depth, fact.loop_depth) = (*epoch, depth, loop_depth);
        fact.comes_from_memory = op == Op::Read || (are_reads && effect == Effect::Pure);
        has_arrays |= op == Op::Alloca;
        match effect {
            Effect::Writes | Effect::Calls => *epoch += 1,
            Effect::Nests => {
                let depths = [depth.saturating_add(1), loop_depth + u16::from(matches!(op, Op::Loop | Op::For))];
                function.regions(value).for_each(|inner| has_arrays |= visit(function, inner, depths, epoch, facts));
                *epoch += 1;
            }
            _ if op == Op::Continue => facts[function[value].label().index()].uses += 1,
            _ => {}
        }
    }
    has_arrays
}
