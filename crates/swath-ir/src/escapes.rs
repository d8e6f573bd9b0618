//! Finds a slice of a local array that outlives the array's region.
//!
//! ```text
//! fn trimmed(xs: &[u8]) -> &[u8] { let mut rest = xs; while ... { rest = &rest[1..]; } rest }      fine: it views `xs`
//! fn broken() -> &[u8] { let local = [0; 4]; trimmed(&local) }                                     it may view `local`
//! ```
//!
//! From each local, deepest first, it follows all that may come to view the local. Then no jump may carry such a value out
//! of the local's region. An owned slice views no local, wherever it comes from.

use crate::{Effect, Function, Op, Type, Value};

impl Function {
    /// The operands whose memory the slice or function `value` may view, unless it comes by a jump.
    pub fn viewed_by(&self, value: Value) -> &[Value] {
        match self.op(value) {
            _ if !may_view(self.ty(value)) => &[],
            Op::SubSlice | Op::Retype | Op::Row => &self.args(value)[..1],
            Op::Closure => self.args(value),
            Op::Result if self.op(self[value].owner()) == Op::Call => self.args(self[value].owner()),
            _ => &[],
        }
    }

    /// A `break`, `continue` or `return` of well-typed input IR that may carry a local out of its region.
    pub fn escaping_local(&self) -> Option<Value> {
        let mut flows =
            Flows { func: self, open: Vec::new(), edges: Vec::new(), locals: Vec::new(), carried: Vec::new() };
        flows.region(self.body());
        let Flows { mut edges, mut locals, carried, .. } = flows;
        if locals.is_empty() || carried.is_empty() {
            return None;
        }
        edges.sort_unstable();
        locals.sort_unstable();
        // For each value: the depth of the deepest local that it may view.
        let mut depths = vec![0; self.value_count()];
        for &(depth, local) in locals.iter().rev() {
            let mut reached = vec![local];
            while let Some(value) = reached.pop() {
                if depths[value.index()] == 0 {
                    depths[value.index()] = depth;
                    let own = &edges[edges.partition_point(|edge| edge.0 < value)..];
                    reached.extend(own.iter().take_while(|edge| edge.0 == value).map(|edge| edge.1));
                }
            }
        }
        carried.iter().find(|it| depths[it.value.index()] > it.depth).map(|it| it.jump)
    }
}

fn may_view(ty: Type) -> bool {
    ty == Type::FUNC || (ty.is_slice() && !ty.is_owned())
}

struct Flows<'a> {
    func: &'a Function,
    /// The constructs around the region, from the outermost. The function's body has a depth of 1.
    open: Vec<Value>,
    /// The second value may view what the first does.
    edges: Vec<(Value, Value)>,
    /// Each with the depth of its region.
    locals: Vec<(usize, Value)>,
    carried: Vec<Carried>,
}

/// `jump` carries `value` to a region of this depth.
struct Carried {
    jump: Value,
    value: Value,
    depth: usize,
}

impl Flows<'_> {
    fn region(&mut self, region: &[Value]) {
        let func = self.func;
        for &value in region {
            match func.op(value) {
                Op::Local | Op::LocalCopy => self.locals.push((self.open.len() + 1, value)),
                Op::Call => func.results(value).iter().for_each(|&result| self.derive(result)),
                Op::Break | Op::Continue | Op::Return => self.jump(value),
                op if op.effect() == Effect::Nests => {
                    let (params, first) = func.carried(value);
                    self.pass(first, params);
                    if op == Op::For {
                        self.pass(params, func.results(value));
                    }
                    self.open.push(value);
                    func.regions(value).for_each(|inner| self.region(inner));
                    self.open.pop();
                }
                _ => self.derive(value),
            }
        }
    }

    fn derive(&mut self, value: Value) {
        let sources = self.func.viewed_by(value).iter().filter(|&&source| may_view(self.func.ty(source)));
        self.edges.extend(sources.map(|&source| (source, value)));
    }

    fn pass(&mut self, from: &[Value], to: &[Value]) {
        let pairs = from.iter().copied().zip(to.iter().copied());
        self.edges.extend(pairs.filter(|pair| may_view(self.func.ty(pair.0))));
    }

    fn jump(&mut self, jump: Value) {
        let (func, label, args) = (self.func, self.func[jump].label(), self.func.args(jump));
        let mut depth = 0;
        if func.op(jump) != Op::Return {
            depth = self.open.iter().rposition(|&open| open == label).map_or(0, |index| index + 1);
            self.pass(args, if func.op(jump) == Op::Break { func.results(label) } else { func.carried(label).0 });
        }
        let views = args.iter().filter(|&&value| may_view(func.ty(value)));
        self.carried.extend(views.map(|&value| Carried { jump, value, depth }));
    }
}
