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
    pub reg: Reg,
    /// For a construct, where its `break`s go.
    pub exit: BlockId,
    /// For a construct that gives only a condition, where its `break`s go if that holds, and if not.
    pub fork: Option<[BlockId; 2]>,
    /// For a loop, where its `continue`s go.
    pub latch: BlockId,
}

pub fn gather(function: &Function, facts: &mut Vec<Fact>) {
    let (exit, latch) = (BlockId(0), BlockId(0));
    facts.clear();
    let blank = Fact {
        uses: 0,
        first_user: Value::NONE,
        last_user: Value(0),
        epoch: 0,
        loop_depth: 0,
        depth: 0,
        is_wanted: false,
        reg: Reg::NONE,
        exit,
        fork: None,
        latch,
    };
    facts.resize(function.value_count(), blank);
    visit(function, function.body(), [0; 2], &mut 0, facts);
}

fn visit(function: &Function, region: &[Value], [depth, loop_depth]: [u16; 2], epoch: &mut u32, facts: &mut [Fact]) {
    *epoch += 1;
    for &value in region {
        let op = function.op(value);
        let fact = &mut facts[value.index()];
        (fact.epoch, fact.depth, fact.loop_depth) = (*epoch, depth, loop_depth);
        for arg in function.args(value) {
            let fact = &mut facts[arg.index()];
            if fact.uses == 0 {
                fact.first_user = value;
            }
            (fact.uses, fact.last_user) = (fact.uses + 1, value);
            if function.ty(*arg) == Type::BOOL && matches!(function.op(*arg).rule(), Rule::Test(..)) {
                function.args(*arg).iter().for_each(|tested| facts[tested.index()].last_user = value);
            }
        }
        match op.effect() {
            Effect::Writes | Effect::Calls => *epoch += 1,
            Effect::Nests => {
                let depths = [depth.saturating_add(1), loop_depth + u16::from(matches!(op, Op::Loop | Op::For))];
                function.regions(value).for_each(|inner| visit(function, inner, depths, epoch, facts));
                *epoch += 1;
            }
            _ if op == Op::Continue => facts[function[value].label().index()].uses += 1,
            _ => {}
        }
    }
}
