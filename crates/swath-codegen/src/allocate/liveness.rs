//! Where each value is used, and so where it is live.
//!
//! There are no live sets, whose size would be the product of blocks and values. A value is live at a point if it has a
//! use among the points that can follow, and those are a few ranges, because edges lead forward. For the edge that does
//! not, a value that a loop uses and does not define gets one more use, at the loop's latch.

use super::Registers;
use crate::machine::{Body, Exit, Instruction, Reg, RegSet, Role, Span};
use smallvec::SmallVec;

/// In place of the point of a use that does not exist.
pub const NEVER: u32 = u32::MAX;
/// More ranges would tell apart more deeply nested branches. With fewer, some dead values pass for live.
const MAX_RANGES: usize = 4;

#[derive(Clone, Copy)]
pub struct Operand {
    pub reg: Reg,
    pub role: Role,
    pub allowed: RegSet,
}

impl Operand {
    pub fn fixed(&self) -> Option<Reg> {
        self.allowed.is_power_of_two().then(|| Reg(self.allowed.trailing_zeros()))
    }
}

#[derive(Clone, Copy)]
pub struct Life {
    /// The first point at which it exists; 0 for a constant.
    pub start: u32,
    /// Its last use.
    pub end: u32,
    /// In `Liveness::uses`.
    uses: Span,
    /// The value that would best have the same register: a block's parameter, or a result that overwrites it.
    pub partner: Reg,
    /// The register that its first fixed use wants.
    pub wish: Reg,
    /// The registers that suit all its other uses.
    pub suitable: RegSet,
}

/// What happens at a point.
#[derive(Clone, Copy, Default)]
pub struct Point {
    /// In `Liveness::operands`. Those of an exit are its arguments.
    pub operands: Span,
    pub block: u32,
    /// The first call from here on that is not cold.
    pub next_call: u32,
    pub clobbers: RegSet,
    /// The registers that it destroys or demands.
    pub claimed: RegSet,
}

#[derive(Default)]
pub struct Liveness {
    pub operands: Vec<Operand>,
    pub points: Vec<Point>,
    pub lives: Vec<Life>,
    /// For each point, how many values of each class live there, counting each from its start to its end.
    pub pressure: Vec<[i32; 3]>,
    /// What the calls that are not cold destroy.
    pub call_clobbers: RegSet,
    /// What the other instructions claim.
    pub claimed: RegSet,
    /// For each class, the size of its widest value.
    pub widest: [u8; 3],
    uses: Vec<u32>,
    /// Each use as a value and a point, in the order of points.
    found: Vec<(Reg, u32)>,
    /// For each block, the points that can follow its start, in order.
    reach: Vec<SmallVec<[Span; MAX_RANGES]>>,
    /// For each value, the last loop that was found to need it.
    needed_by: Vec<u32>,
}

impl Liveness {
    pub fn compute<I: Instruction>(&mut self, body: &mut Body<I>, registers: &Registers) {
        self.operands.clear();
        self.points.clear();
        self.lives.clear();
        let life = Life { start: 0, end: 0, uses: Span::default(), partner: Reg::NONE, wish: Reg::NONE, suitable: !0 };
        self.lives.resize(body.kinds.len(), life);
        self.widest = [8; 3];
        for kind in &body.kinds[Reg::PHYSICAL_COUNT..] {
            self.widest[kind.class as usize] = self.widest[kind.class as usize].max(kind.bytes);
        }
        self.gather(body, registers);
        self.find_calls(body);
        self.list_uses(body);
        self.find_reach(body);
        self.find_pressure(body);
    }

    pub fn life(&self, value: Reg) -> &Life {
        &self.lives[value.index()]
    }

    pub fn operands_at(&self, point: u32) -> &[Operand] {
        &self.operands[self.points[point as usize].operands.range()]
    }

    /// The uses of `value` at `point` or later, on any path or none.
    pub fn uses_from(&self, value: Reg, point: u32) -> &[u32] {
        let uses = &self.uses[self.life(value).uses.range()];
        &uses[uses.partition_point(|&found| found < point)..]
    }

    /// The first use of `value` at `point` or later that can follow the start of `block`.
    pub fn next_use(&self, value: Reg, point: u32, block: usize) -> u32 {
        if self.life(value).end < point {
            return NEVER;
        }
        let mut uses = self.uses_from(value, point);
        for range in &self.reach[block] {
            if uses.first().is_some_and(|&first| first < range.start) {
                uses = &uses[uses.partition_point(|&found| found < range.start)..];
            }
            match uses.first() {
                Some(&first) if first < range.end => return first,
                Some(_) => {}
                None => break,
            }
        }
        NEVER
    }

    /// Whether a call is likely to run while `value`, which is live at `point`, is still needed.
    pub fn crosses_call(&self, value: Reg, point: u32) -> bool {
        self.points.get(point as usize).is_some_and(|here| here.next_call < self.life(value).end)
    }

    fn gather<I: Instruction>(&mut self, body: &mut Body<I>, registers: &Registers) {
        let Liveness { operands, points, lives, .. } = self;
        for (index, block) in body.blocks.iter().enumerate() {
            for param in &body.lists[block.params.range()] {
                lives[param.index()].start = points.len() as u32;
            }
            for inst in &mut body.insts[block.insts.range()] {
                let (first, clobbers) = (operands.len(), inst.clobbers());
                let mut claimed = clobbers;
                inst.operands(&mut |&mut reg, role, allowed| {
                    let allowed = allowed & registers.of_class[body.kinds[reg.index()].class as usize];
                    let (operand, life) = (Operand { reg, role, allowed }, &mut lives[reg.index()]);
                    claimed |= operand.fixed().map_or(0, Reg::bit);
                    match operand.fixed() {
                        _ if role.is_def() => life.start = points.len() as u32 + 1,
                        Some(fixed) if !life.wish.is_some() => life.wish = fixed,
                        Some(_) => {}
                        None => life.suitable &= allowed,
                    }
                    operands.push(operand);
                });
                if let [inputs @ .., result] = &operands[first..]
                    && let Some(tied) = inputs.iter().find(|input| input.role.is_tied())
                {
                    lives[tied.reg.index()].partner = result.reg;
                }
                let operands = Span::new(first, operands.len());
                points.push(Point { operands, block: index as u32, next_call: NEVER, clobbers, claimed });
            }
            // Allocation keeps its answers in step with the instructions' operands, so arguments are added last.
            points.push(Point { block: index as u32, next_call: NEVER, ..Point::default() });
        }
        for (index, block) in body.blocks.iter().enumerate() {
            let Exit::Jump(to, args) = block.exit else { continue };
            let first = operands.len();
            for (&reg, &param) in body.list(args).iter().zip(body.list(body.blocks[to.index()].params)) {
                operands.push(Operand { reg, role: Role::UseOrMemory(0), allowed: !0 });
                let Life { start, partner, .. } = lives[reg.index()];
                // A partner that starts earlier is a loop's parameter, which matters most.
                if !partner.is_some() || lives[partner.index()].start > start {
                    lives[reg.index()].partner = param;
                }
            }
            points[body.points(index).end as usize - 1].operands = Span::new(first, operands.len());
        }
    }

    fn find_calls<I>(&mut self, body: &Body<I>) {
        const MOST_FOR_ONE_INSTRUCTION: u32 = 2;
        let mut next_call = NEVER;
        (self.call_clobbers, self.claimed) = (0, 0);
        for (index, point) in self.points.iter_mut().enumerate().rev() {
            if point.clobbers.count_ones() <= MOST_FOR_ONE_INSTRUCTION {
                self.claimed |= if index == 0 { 0 } else { point.claimed };
            } else if !body.blocks[point.block as usize].cold {
                next_call = index as u32;
                self.call_clobbers |= point.claimed;
            }
            point.next_call = next_call;
        }
    }

    fn list_uses<I>(&mut self, body: &Body<I>) {
        let Liveness { operands, points, lives, uses, found, needed_by, .. } = self;
        found.clear();
        needed_by.clear();
        needed_by.resize(lives.len(), NEVER);
        // The loops that the walk is in: each one's number, first point, and first place in `found`.
        let mut open = SmallVec::<[(usize, u32, usize); 8]>::new();
        let mut next_loop = 0;
        for index in 0..body.blocks.len() {
            let span = body.points(index);
            if body.loops.get(next_loop).is_some_and(|found| found.head.index() == index) {
                open.push((next_loop, span.start, found.len()));
                next_loop += 1;
            }
            for point in span.start..span.end {
                let inputs =
                    operands[points[point as usize].operands.range()].iter().filter(|operand| !operand.role.is_def());
                found.extend(inputs.map(|operand| (operand.reg, point)));
            }
            if let Some(&(id, start, first)) = open.last().filter(|&&(id, ..)| body.loops[id].latch.index() == index) {
                for place in first..found.len() {
                    let value = found[place].0;
                    if lives[value.index()].start < start
                        && std::mem::replace(&mut needed_by[value.index()], id as u32) != id as u32
                    {
                        found.push((value, span.end - 1));
                    }
                }
                open.pop();
            }
        }
        found.iter().for_each(|(value, _)| lives[value.index()].uses.end += 1);
        let mut total = 0;
        for life in lives.iter_mut() {
            (life.uses, total) = (Span { start: total, end: total }, total + life.uses.end);
        }
        uses.clear();
        uses.resize(found.len(), 0);
        for &(value, point) in found.iter() {
            let life = &mut lives[value.index()];
            (uses[life.uses.end as usize], life.end) = (point, point);
            life.uses.end += 1;
        }
    }

    fn find_reach<I>(&mut self, body: &Body<I>) {
        self.reach.clear();
        self.reach.resize(body.blocks.len(), SmallVec::new());
        let mut ranges = SmallVec::<[Span; 16]>::new();
        for index in (0..body.blocks.len()).rev() {
            ranges.clear();
            ranges.push(body.points(index));
            // Whatever can follow the loop can follow its latch.
            let first = match body.blocks[index].exit {
                Exit::Jump(head, _) if head.index() <= index => head.index(),
                _ => index,
            };
            for to in (first..=index).flat_map(|from| body.successors(from)).filter(|to| to.index() > index) {
                ranges.extend_from_slice(&self.reach[to.index()]);
            }
            ranges.sort_unstable_by_key(|range| range.start);
            let merged = &mut self.reach[index];
            for &range in &ranges {
                let is_full = merged.len() == MAX_RANGES;
                match merged.last_mut() {
                    Some(last) if is_full || range.start <= last.end => last.end = last.end.max(range.end),
                    _ => merged.push(range),
                }
            }
        }
    }

    fn find_pressure<I>(&mut self, body: &Body<I>) {
        self.pressure.clear();
        if body.loops.is_empty() {
            return;
        }
        self.pressure.resize(self.points.len() + 1, [0; 3]);
        for (life, kind) in self.lives.iter().zip(&body.kinds).filter(|(life, _)| life.start > 0) {
            self.pressure[life.start as usize][kind.class as usize] += 1;
            self.pressure[life.end.max(life.start) as usize + 1][kind.class as usize] -= 1;
        }
        for point in 1..self.pressure.len() {
            self.pressure[point] = [0, 1, 2].map(|class| self.pressure[point - 1][class] + self.pressure[point][class]);
        }
    }
}
