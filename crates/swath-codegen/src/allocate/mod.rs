//! Register allocation, by regalloc2.

use crate::machine::{Body, Class, Exit, Home, Instruction, Kind, Reg, RegSet, Role, members};
use regalloc2 as ra;

/// What a target has to offer.
pub struct Registers {
    /// For each `Class`.
    pub of_class: [RegSet; 3],
    pub callee_saved: RegSet,
}

/// What allocation adds to a body, besides its physical registers and homes.
#[derive(Default)]
pub struct Allocation {
    /// In the order of execution.
    pub moves: Vec<Move>,
    /// The registers that the function itself may change.
    pub used: RegSet,
    pub slot_bytes: u64,
    pub slot_alignment: u32,
}

/// A copy, where a virtual register stands for its home. At most one side is virtual.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    /// See `Body::points`.
    pub point: u32,
    pub to: Reg,
    pub from: Reg,
    pub kind: Kind,
    /// The two physical registers trade values.
    pub is_swap: bool,
}

#[derive(Default)]
pub struct Allocator {
    context: ra::Ctx,
    input: Input,
    allocation: Allocation,
}

#[derive(Default)]
struct Input {
    blocks: Vec<(ra::InstRange, [Vec<ra::Block>; 2], [Vec<ra::VReg>; 2])>,
    /// Each instruction's operands, clobbers, point, and the constant that it makes.
    insts: Vec<(std::ops::Range<usize>, RegSet, u32, Option<Reg>)>,
    exits: Vec<Option<bool>>,
    operands: Vec<ra::Operand>,
    reg_count: usize,
    vector_bytes: u8,
}

const CLASSES: [ra::RegClass; 3] = [ra::RegClass::Int, ra::RegClass::Float, ra::RegClass::Vector];
const FIRST: [u32; 3] = [0, 32, 16];

fn preg(reg: Reg) -> ra::PReg {
    let class = [0, 2, 1, 1][reg.index() / 16];
    ra::PReg::new((reg.0 - FIRST[class]) as usize, CLASSES[class])
}

impl Input {
    fn push(&mut self, operands: &[ra::Operand], clobbers: RegSet, point: u32, constant: Option<Reg>) {
        self.insts.push((self.operands.len()..self.operands.len() + operands.len(), clobbers, point, constant));
        self.operands.extend_from_slice(operands);
        self.exits.push(None);
    }

    fn vreg(&mut self, reg: Reg, kinds: &[Kind], homes: &[Home], point: u32) -> ra::VReg {
        let class = CLASSES[kinds[reg.index()].class as usize];
        if !homes[reg.index()].is_constant() {
            return ra::VReg::new(reg.index(), class);
        }
        let fresh = ra::VReg::new(self.reg_count, class);
        self.reg_count += 1;
        self.push(&[ra::Operand::reg_def(fresh)], 0, point, Some(reg));
        fresh
    }
}

impl Allocator {
    pub fn allocate<I: Instruction>(&mut self, body: &mut Body<I>, registers: &Registers) -> &Allocation {
        let input = &mut self.input;
        let widest = body.kinds.iter().filter(|kind| kind.class == Class::Vector).map(|kind| kind.bytes).max();
        *input = Input { reg_count: body.kinds.len(), vector_bytes: widest.unwrap_or(8).max(16), ..Input::default() };
        let stays = |homes: &[Home], reg: Reg, role| {
            matches!((homes[reg.index()], role), (Home::Vector(_), Role::UseOrMemory(_) | Role::TiedOrMemory(_)))
        };
        let mut places = Vec::new();
        for index in 0..body.blocks.len() {
            let (block, first, points) = (body.blocks[index], input.insts.len(), body.points(index));
            for (inst, point) in body.insts[block.insts.range()].iter_mut().zip(points.start..) {
                let (mut operands, mut tied, mut clobbers) =
                    (smallvec::SmallVec::<[_; 8]>::new(), None, inst.clobbers());
                inst.operands(&mut |reg, role, allowed| {
                    if stays(&body.homes, *reg, role) {
                        return;
                    }
                    let vreg = input.vreg(*reg, &body.kinds, &body.homes, point);
                    let all = registers.of_class[vreg.class() as usize];
                    let is_late = all & !allowed != 0 && (all & allowed).count_ones() > 1 && vreg.class() == CLASSES[0];
                    let constraint = match tied {
                        _ if allowed.count_ones() == 1 => {
                            ra::OperandConstraint::FixedReg(preg(Reg(allowed.trailing_zeros())))
                        }
                        _ if (all & !allowed).count_ones() == 16 => ra::OperandConstraint::Limit(16),
                        Some(tied) if role == Role::Def => ra::OperandConstraint::Reuse(tied),
                        _ => ra::OperandConstraint::Reg,
                    };
                    if role == Role::Tied && tied.is_none() {
                        tied = Some(operands.len());
                    }
                    if role.is_def() && allowed.count_ones() == 1 {
                        clobbers &= !allowed;
                    }
                    let kind = if role.is_def() { ra::OperandKind::Def } else { ra::OperandKind::Use };
                    let is_late = role == Role::Def || (is_late && !role.is_def());
                    let pos = if is_late { ra::OperandPos::Late } else { ra::OperandPos::Early };
                    operands.push(ra::Operand::new(vreg, constraint, kind, pos));
                });
                places.push(input.insts.len());
                input.push(&operands, clobbers & registers.of_class.iter().fold(0, |all, set| all | set), point, None);
            }
            let mut list = |span| {
                body.list(span).iter().map(|&reg| input.vreg(reg, &body.kinds, &body.homes, points.end - 1)).collect()
            };
            let lists =
                [list(block.params), if let Exit::Jump(_, args) = block.exit { list(args) } else { Vec::new() }];
            input.push(&[], 0, points.end - 1, None);
            input.exits[input.insts.len() - 1] = Some(block.exit == Exit::Leave);
            let mut successors: Vec<_> = body.successors(index).iter().map(|to| ra::Block(to.0)).collect();
            successors.sort();
            successors.dedup();
            input.blocks.push((
                ra::InstRange::new(ra::Inst::new(first), ra::Inst::new(input.insts.len())),
                [successors, Vec::new()],
                lists,
            ));
        }
        for index in 0..input.blocks.len() {
            input.blocks[index].1[0]
                .clone()
                .into_iter()
                .for_each(|to| input.blocks[to.index()].1[1].push(ra::Block::new(index)));
        }
        let sets = |among: RegSet| registers.of_class.map(|set| members(set & among).map(preg).collect());
        let machine = ra::MachineEnv {
            preferred_regs_by_class: sets(!registers.callee_saved),
            non_preferred_regs_by_class: sets(registers.callee_saved),
            scratch_by_class: [None; 3],
            fixed_stack_slots: Vec::new(),
        };
        let output =
            ra::run_with_ctx(&*input, &machine, &Default::default(), &mut self.context).expect("operands can be met");

        let allocation = &mut self.allocation;
        *allocation =
            Allocation { slot_bytes: 8 * output.num_spillslots as u64, slot_alignment: 8, ..Allocation::default() };
        let physical = |found: ra::PReg| Reg(found.hw_enc() as u32 + FIRST[found.class() as usize]);
        let mut edits = output.edits.iter().peekable();
        for (index, &(_, clobbers, point, constant)) in input.insts.iter().enumerate() {
            let inst = ra::Inst::new(index);
            allocation.used |= clobbers;
            for is_after in [false, true] {
                let at = if is_after { ra::ProgPoint::after(inst) } else { ra::ProgPoint::before(inst) };
                while let Some((_, ra::Edit::Move { from, to })) = edits.next_if(|(found, _)| *found == at) {
                    let class = from.as_reg().or(to.as_reg()).map_or(0, |found| found.class() as usize);
                    let kind = [Kind::GENERAL, Kind::vector(input.vector_bytes.into()), Kind::MASK][class];
                    let [to, from] = [to, from].map(|place| match place.as_reg() {
                        Some(found) => physical(found),
                        None => body.add_reg(kind, Home::Slot(8 * place.index() as u32)),
                    });
                    if to.is_physical() {
                        allocation.used |= to.bit();
                    } else {
                        allocation.slot_alignment = allocation.slot_alignment.max(kind.bytes.into());
                    }
                    let point = point + u32::from(is_after && constant.is_none());
                    allocation.moves.push(Move { point, to, from, kind, is_swap: false });
                }
                if let (Some(from), false) = (constant, is_after) {
                    let to = output.inst_allocs(inst)[0].as_reg().map_or(Reg::NONE, physical);
                    allocation.moves.push(Move { point, to, from, kind: body.kinds[from.index()], is_swap: false });
                }
            }
            allocation.used |= output
                .inst_allocs(inst)
                .iter()
                .filter_map(|found| found.as_reg())
                .fold(0, |all, found| all | physical(found).bit());
        }
        for (inst, place) in body.insts.iter_mut().zip(places) {
            let mut found = output.inst_allocs(ra::Inst::new(place)).iter();
            inst.operands(&mut |reg, role, _| {
                if !stays(&body.homes, *reg, role) {
                    *reg = found.next().and_then(|found| found.as_reg()).map_or(Reg::NONE, physical);
                }
            });
        }
        allocation
    }
}

impl ra::Function for Input {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }
    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }
    fn entry_block(&self) -> ra::Block {
        ra::Block(0)
    }
    fn block_insns(&self, block: ra::Block) -> ra::InstRange {
        self.blocks[block.index()].0
    }
    fn block_succs(&self, block: ra::Block) -> &[ra::Block] {
        &self.blocks[block.index()].1[0]
    }
    fn block_preds(&self, block: ra::Block) -> &[ra::Block] {
        &self.blocks[block.index()].1[1]
    }
    fn block_params(&self, block: ra::Block) -> &[ra::VReg] {
        &self.blocks[block.index()].2[0]
    }
    fn is_ret(&self, inst: ra::Inst) -> bool {
        self.exits[inst.index()] == Some(true)
    }
    fn is_branch(&self, inst: ra::Inst) -> bool {
        self.exits[inst.index()] == Some(false)
    }
    fn branch_blockparams(&self, block: ra::Block, _: ra::Inst, _: usize) -> &[ra::VReg] {
        &self.blocks[block.index()].2[1]
    }
    fn inst_operands(&self, inst: ra::Inst) -> &[ra::Operand] {
        &self.operands[self.insts[inst.index()].0.clone()]
    }
    fn inst_clobbers(&self, inst: ra::Inst) -> ra::PRegSet {
        members(self.insts[inst.index()].1).map(preg).collect()
    }
    fn num_vregs(&self) -> usize {
        self.reg_count
    }
    fn spillslot_size(&self, class: ra::RegClass) -> usize {
        if class == CLASSES[1] { usize::from(self.vector_bytes / 8) } else { 1 }
    }
}
