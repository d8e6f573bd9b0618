//! What the uses of each value want, found before the walk reaches them.

use swath_ir::{Elem, Function, Op, Rule, Value};

#[derive(Clone, Copy, Default)]
pub struct Demand {
    /// For a mask: the lanes that it should suit. For a `read`: the widest lanes that a conversion makes of it.
    pub elem: Option<Elem>,
    /// For a mask: the lanes that it compresses.
    pub compresses: Option<Elem>,
    /// Whether anything but a shuffle uses it.
    pub is_needed: bool,
}

pub fn analyze(func: &Function) -> Vec<Demand> {
    let mut analysis = Analysis { func, demands: vec![Demand::default(); func.value_count()] };
    analysis.region(func.body());
    analysis.demands
}

struct Analysis<'a> {
    func: &'a Function,
    demands: Vec<Demand>,
}

impl Analysis<'_> {
    fn region(&mut self, region: &[Value]) {
        region.iter().for_each(|&value| self.visit(value));
    }

    fn visit(&mut self, value: Value) {
        let (func, op, args) = (self.func, self.func.op(value), self.func.args(value));
        if op != Op::Shuffle {
            args.iter().for_each(|arg| self.demands[arg.index()].is_needed = true);
        }
        match op {
            Op::Block | Op::If => func.regions(value).for_each(|region| self.region(region)),
            Op::Loop | Op::For => {
                // What the loop itself makes counts for more than the first values.
                self.region(func.region(value, 0));
                let (params, first) = func.carried(value);
                self.offer(params, first);
                if op == Op::For {
                    let pairs = func.results(value).iter().zip(params);
                    pairs.for_each(|(result, &param)| self.demands[result.index()].elem = self.elem(param));
                }
            }
            Op::Continue => self.offer(func.carried(func[value].label()).0, args),
            Op::Break => self.offer(func.results(func[value].label()), args),
            _ if self.is_mask(value) => {
                let compared = args.first().map(|&arg| func.ty(arg)).filter(|ty| ty.is_vector() && !ty.is_bool());
                let inherited = || args.iter().filter(|&&arg| self.is_mask(arg)).find_map(|&arg| self.elem(arg));
                self.demands[value.index()].elem = compared.map(|ty| ty.elem()).or_else(inherited);
            }
            Op::Select => self.want(args[0], value),
            Op::ReadMasked | Op::ReadEach => self.want(args[2], value),
            Op::WriteMasked | Op::WriteEach => self.want(args[3], args[2]),
            Op::WriteCompressed => {
                self.demands[args[3].index()].compresses = Some(func.ty(args[2]).elem());
                self.want(args[3], args[2]);
            }
            _ if matches!(op.rule(), Rule::Convert(..)) && func.ty(value).is_vector() => {
                let (to, widest) = (func.ty(value).elem(), self.elem(args[0]).unwrap_or(func.ty(args[0]).elem()));
                if func.op(args[0]) == Op::Read && to.bits() > widest.bits() {
                    self.demands[args[0].index()].elem = Some(to);
                }
                self.want(args[0], value);
            }
            _ => {}
        }
    }

    fn elem(&self, value: Value) -> Option<Elem> {
        self.demands[value.index()].elem
    }

    fn is_mask(&self, value: Value) -> bool {
        self.func.ty(value).is_bool() && self.func.ty(value).is_vector()
    }

    /// Gives parameters or results that are masks the width of the first value that reaches them with one.
    fn offer(&mut self, receivers: &[Value], values: &[Value]) {
        for (&receiver, &value) in receivers.iter().zip(values) {
            if self.is_mask(receiver) {
                self.demands[receiver.index()].elem = self.elem(receiver).or(self.elem(value));
            }
        }
    }

    /// Records that `mask` chooses between lanes of `data`. The width of a result is settled by now.
    fn want(&mut self, mask: Value, data: Value) {
        let is_open = !matches!(self.func.op(mask), Op::Param | Op::Result) || self.elem(mask).is_none();
        let is_of_for = self.func.op(mask) == Op::Result && self.func.op(self.func[mask].owner()) == Op::For;
        if self.is_mask(mask) && is_open && !is_of_for {
            // In memory a `bool` is a byte.
            let ty = self.func.ty(data);
            self.demands[mask.index()].elem = Some(if ty.is_bool() { Elem::I8 } else { ty.elem() });
        }
    }
}
