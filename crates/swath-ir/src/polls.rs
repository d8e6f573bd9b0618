//! Adds the `poll`s with which a call can be stopped. It works on legal IR, in place, so no pass has to know of them.
//!
//! No path may do much more than [`QUIET_WORK`] without meeting one. A loop that is known to do less gets none. An outer
//! loop, a `loop` and one in cold code poll in each iteration. Any other `for` is cut into chunks, so that its body stays as it is:
//!
//! ```text
//! for i in start..end { body }          (from, far) = (start, start + SPAN)
//!                                       loop {
//!                                           stop = min(far, end)
//!                                           for i in from..stop { body }
//!                                           if stop == end { break }
//!                                           poll; (from, far) = (stop, stop + SPAN)      // cold
//!                                       }
//! ```
//!
//! A function polls at its start if it is recursive, or if its calls add up to much work.

use crate::{Effect, Flags, FuncId, Function, Hints, List, Module, Node, Op, Pos, Type, Value, Values};

/// In instructions. That is about 10 µs, and 10 ms if every few of them miss the caches or fault.
const QUIET_WORK: u64 = 1 << 17;
/// From this many instructions on, a poll in each iteration costs less than the start of a chunk would.
const LARGE_BODY: u64 = 400;
/// How many times `QUIET_WORK` the loops and calls of a function may add up to before it polls itself.
const QUIET_CALLS: u64 = 16;
/// What a `brief` loop is taken to run.
const BRIEF_TRIPS: u64 = 16;

impl Module {
    /// Makes all that function 0 reaches poll.
    pub fn add_polls(&mut self) {
        // For each function, once it is done: the most work that a call of it does without polling.
        let mut quiet: Vec<Option<u64>> = vec![None; self.functions.len()];
        let (mut is_seen, mut is_recursive) = (vec![false; quiet.len()], vec![false; quiet.len()]);
        let mut stack = vec![(0, callees(&self.functions, 0))];
        is_seen[0] = true;
        while let Some((index, waiting)) = stack.last_mut() {
            if let Some(FuncId(callee)) = waiting.pop() {
                let callee = callee as usize;
                if !std::mem::replace(&mut is_seen[callee], true) {
                    stack.push((callee, callees(&self.functions, callee)));
                } else if quiet[callee].is_none() {
                    is_recursive[callee] = true;
                }
                continue;
            }
            quiet[*index] = Some(add_to(&mut self.functions[*index], &quiet, is_recursive[*index]));
            stack.pop();
        }
    }
}

fn callees(functions: &[Function], index: usize) -> Vec<FuncId> {
    let function = &functions[index];
    function.direct_calls().into_iter().map(|call| function[call].function()).collect()
}

/// Returns the most work that a call does without polling.
fn add_to(func: &mut Function, quiet: &[Option<u64>], is_recursive: bool) -> u64 {
    if func.attributes.external {
        return QUIET_WORK;
    }
    let (body, pos) = (func.body, func.pos);
    let mut poller = Poller { func, quiet, new: Vec::new(), pos, is_cold: false, polls: 0 };
    let (mut body, mut work) = poller.region(body);
    if is_recursive || work > QUIET_CALLS * QUIET_WORK {
        poller.pos = pos;
        (body, work) = (poller.with_poll(body), QUIET_WORK);
    }
    func.body = body;
    work
}

struct Poller<'a> {
    func: &'a mut Function,
    quiet: &'a [Option<u64>],
    /// The instructions that have been made for a region.
    new: Vec<Value>,
    pos: Pos,
    /// Whether it is in code that seldom runs. There chunks are not worth their time to compile.
    is_cold: bool,
    /// How many loops have been made to poll so far.
    polls: usize,
}

impl Poller<'_> {
    /// Returns the region with its polls, and the most work that it does without polling.
    fn region(&mut self, mut region: List) -> (List, u64) {
        let (mut work, mut place) = (0u64, 0);
        while let Some(&value) = self.func.list(region).get(place) {
            let own = match self.func.op(value) {
                Op::Invoke => self.quiet[self.func[value].function().0 as usize].unwrap_or(QUIET_WORK),
                Op::Loop | Op::For => self.any_loop(value),
                op if op.effect() == Effect::Nests => {
                    (0..self.func.regions(value).count()).map(|side| self.inner(value, side)).max().unwrap_or(0)
                }
                _ => 1,
            };
            if !self.new.is_empty() {
                let (old, new) = (self.func.list(region), std::mem::take(&mut self.new));
                region = self.func.add_list(&[&old[..place], &new, &old[place + 1..]].concat());
                place += new.len() - 1;
            }
            (work, place) = (work.saturating_add(own), place + 1);
        }
        (region, work)
    }

    fn inner(&mut self, construct: Value, side: usize) -> u64 {
        // A brief stage of vectors can be a good part of a short row's work.
        let (was_cold, Hints { cold, brief, .. }) = (self.is_cold, self.func.node(construct).hints);
        self.is_cold |= side == 0 && cold && !brief;
        let (region, work) = self.region(self.func.node(construct).regions[side]);
        self.is_cold = was_cold;
        self.func.node_mut(construct).regions[side] = region;
        work
    }

    /// Returns the loop's quiet work. If it is to be replaced, `new` has what stands for it.
    fn any_loop(&mut self, label: Value) -> u64 {
        let (polls_before, body) = (self.polls, self.inner(label, 0));
        let total = most_trips(self.func, label).saturating_mul(body);
        if total <= QUIET_WORK {
            return total;
        }
        self.pos = self.func[label].pos;
        let is_hot_for = self.func.op(label) == Op::For && !self.func.node(label).hints.cold && !self.is_cold;
        let is_small = body < LARGE_BODY && self.polls == polls_before;
        self.polls += 1;
        if is_hot_for && is_small && self.func.ty(self.func.arg(label, 0)).lane_bits() >= 32 {
            self.cut_into_chunks(label, (QUIET_WORK / body).next_power_of_two() / 2);
            return QUIET_WORK;
        }
        self.func.node_mut(label).regions[0] = self.with_poll(self.func.node(label).regions[0]);
        body
    }

    fn with_poll(&mut self, region: List) -> List {
        let poll = self.func.add(Op::Poll, Type::VOID, &[], 0, Flags::NONE, self.pos);
        self.func.add_list(&[&[poll], self.func.list(region)].concat())
    }

    /// Each chunk of the `for` loop `inner` has `trips` iterations, which is a power of two.
    fn cut_into_chunks(&mut self, inner: Value, trips: u64) {
        let (args, results) = (Values::from_slice(self.func.args(inner)), self.func.node(inner).results);
        let ([start, end, step], inits) = ([args[0], args[1], args[2]], &args[3..]);
        let span = self.span(step, trips);
        let first_far = self.advanced(start, span, end);
        let first: Values = [start, first_far].iter().chain(inits).copied().collect();
        let outer = self.construct(Op::Loop, &first);
        let before = std::mem::take(&mut self.new);

        // The new loop takes over the results of the old one, and its `break`s.
        self.func.node_mut(outer).results = results;
        let owned = Values::from_slice(self.func.list(results));
        for (position, result) in (0..).zip(&owned) {
            self.func.insts[result.index()].imm = u64::from(outer.0) << 32 | position;
        }
        let mut breaks = Values::new();
        self.func.walk(self.func.region(inner, 0), &mut |jump| {
            breaks.extend((self.func.op(jump) == Op::Break && self.func[jump].label() == inner).then_some(jump));
        });
        breaks.iter().for_each(|jump| self.func.insts[jump.index()].imm = outer.0.into());
        let (params, reached) = (self.bound(Op::Param, outer, &first), self.bound(Op::Result, inner, &owned));
        self.func.node_mut(outer).params = self.func.add_list(&params);
        self.func.node_mut(inner).results = self.func.add_list(&reached);

        let stop = self.add(Op::MinU, self.func.ty(end), &[params[1], end], 0);
        self.func.set_args(inner, &[&[params[0], stop, step], &params[2..]].concat());
        self.new.push(inner);
        let goes_on = self.add(Op::LtU, Type::BOOL, &[stop, end], 0);
        let choice = self.construct(Op::If, &[goes_on]);
        self.add(Op::Unreachable, Type::VOID, &[], 0);
        self.func.node_mut(outer).regions[0] = self.take_region();

        self.add(Op::Poll, Type::VOID, &[], 0);
        let far = self.advanced(stop, span, end);
        self.add(Op::Continue, Type::VOID, &[&[stop, far], &reached[..]].concat(), outer.0.into());
        self.func.node_mut(choice).regions[0] = self.take_region();
        self.add(Op::Break, Type::VOID, &reached, outer.0.into());
        self.func.node_mut(choice).regions[1] = self.take_region();
        self.new = before;
    }

    /// How far the counter goes in `trips` iterations, or in one if the product might not fit.
    fn span(&mut self, step: Value, trips: u64) -> Value {
        let ty = self.func.ty(step);
        let limit = ty.elem().ones() / trips;
        if let Some(constant) = self.func.constant(step) {
            return if constant < limit { self.add(Op::Const, ty, &[], constant * trips) } else { step };
        }
        let [limit, shift] = [limit, trips.ilog2().into()].map(|number| self.add(Op::Const, ty, &[], number));
        let (product, fits) =
            (self.add(Op::Shl, ty, &[step, shift], 0), self.add(Op::LtU, Type::BOOL, &[step, limit], 0));
        self.add(Op::Select, ty, &[fits, product, step], 0)
    }

    /// `from + span`, or `end` if that would wrap.
    fn advanced(&mut self, from: Value, span: Value, end: Value) -> Value {
        let ty = self.func.ty(from);
        let most = self.func.range(from).max().checked_add(self.func.range(span).max());
        let most = most.filter(|&most| most <= ty.elem().ones());
        if let Some(sum) = most.filter(|_| self.func.is_constant(from) && self.func.is_constant(span)) {
            return self.add(Op::Const, ty, &[], sum);
        }
        let sum = self.add(Op::Add, ty, &[from, span], 0);
        if most.is_some() {
            return sum;
        }
        let wraps = self.add(Op::LtU, Type::BOOL, &[sum, from], 0);
        self.add(Op::Select, ty, &[wraps, end, sum], 0)
    }

    fn add(&mut self, op: Op, ty: Type, args: &[Value], imm: u64) -> Value {
        self.new.push(self.func.add(op, ty, args, imm, Flags::NONE, self.pos));
        self.new[self.new.len() - 1]
    }

    /// A loop that seldom repeats, or an `if` that is seldom taken.
    fn construct(&mut self, op: Op, args: &[Value]) -> Value {
        self.func.nodes.push(Node { hints: Hints { cold: true, ..Hints::default() }, ..Node::default() });
        self.add(op, Type::VOID, args, self.func.nodes.len() as u64 - 1)
    }

    /// Parameters or results of `owner`, with the types of `like`.
    fn bound(&mut self, op: Op, owner: Value, like: &[Value]) -> Values {
        let add = |(position, &other): (u64, &Value)| {
            self.func.add(op, self.func.ty(other), &[], u64::from(owner.0) << 32 | position, Flags::NONE, self.pos)
        };
        (0..).zip(like).map(add).collect()
    }

    fn take_region(&mut self) -> List {
        self.func.add_list(&std::mem::take(&mut self.new))
    }
}

/// At most how often the body of a loop starts.
fn most_trips(func: &Function, label: Value) -> u64 {
    if func.op(label) == Op::Loop {
        return u64::MAX;
    } else if func.node(label).hints.brief {
        return BRIEF_TRIPS;
    }
    let [start, end, step] = func.for_loop(label).range();
    let length = match func.matches(end, Op::Add) {
        Some([base, length] | [length, base]) if base == start => func.range(length).max(),
        // What is left after `end` has been rounded down.
        _ if let Some([whole, mask]) = func.matches(start, Op::And)
            && let Some(mask) = func.constant(mask).filter(|_| whole == end) =>
        {
            !mask & func.ty(end).elem().ones()
        }
        _ => func.range(end).max().saturating_sub(func.range(start).bounds(false).0 as u64),
    };
    length.div_ceil((func.range(step).bounds(false).0 as u64).max(1))
}
