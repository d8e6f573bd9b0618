//! A function with a body.
//!
//! Values are numbered as they appear: the parameters, and then each instruction, followed by its loop parameters, the
//! content of its regions, and its results. An operand is a distance back, so it cannot name what does not exist.

use super::{Codec, Reader, Result, Writer};
use crate::{
    Attributes, Cause, Effect, Elem, Flags, Function, Hints, Inst, List, MathFn, Node, Op, Pos, Type, Value, Values,
};
use swath_target::Feature;

/// What is read has a 64-bit `usize`, until its user says otherwise.
impl Codec for Function {
    fn write(&self, writer: &mut Writer<'_>) {
        writer.bytes(self.name.as_bytes()).put(&self.pos).put(&self.attributes).put(&self.result_types);
        let mut encoder = Encoder { func: self, numbers: vec![0; self.value_count()], next: 0 };
        encoder.bound(writer, self.params());
        encoder.region(writer, self.body());
    }

    fn read(reader: &mut Reader<'_>) -> Result<Function> {
        let mut func = Function::new(reader.text()?.into(), reader.get()?, Elem::I64);
        (func.attributes, func.result_types) = (reader.get()?, reader.get()?);
        func.params = func.read_bound(reader, Op::Param, Value::NONE)?;
        func.body = func.read_region(reader)?;
        Ok(func)
    }
}

struct Encoder<'a> {
    func: &'a Function,
    numbers: Vec<u32>,
    next: u32,
}

impl Encoder<'_> {
    fn define(&mut self, value: Value) {
        self.numbers[value.index()] = self.next;
        self.next += 1;
    }

    fn operand(&self, writer: &mut Writer<'_>, value: Value) {
        writer.put(&(self.next - 1 - self.numbers[value.index()]));
    }

    fn bound(&mut self, writer: &mut Writer<'_>, values: &[Value]) {
        writer.list(values.iter(), |writer, &value| {
            writer.put(&self.func.ty(value));
            self.define(value);
        });
    }

    fn region(&mut self, writer: &mut Writer<'_>, region: &[Value]) {
        writer.list(region.iter(), |writer, &value| self.instruction(writer, value));
    }

    fn instruction(&mut self, writer: &mut Writer<'_>, value: Value) {
        let (func, inst) = (self.func, &self.func[value]);
        writer.put(&inst.op).put(&inst.pos).put(&inst.ty);
        if inst.op.takes_flags() {
            writer.put(&inst.flags);
        }
        writer.list(func.args(value).iter(), |writer, &arg| self.operand(writer, arg));
        match inst.op {
            Op::Const | Op::Table | Op::Local | Op::LocalCopy | Op::Copy | Op::Gather | Op::Scatter | Op::Retype => {
                _ = writer.number(inst.imm)
            }
            Op::Lanes | Op::Shuffle => func.lane_list(value).iter().for_each(|lane| lane.write(writer)),
            Op::Math => _ = writer.bytes(MathFn::ALL[inst.imm as usize].name().as_bytes()),
            Op::HasFeature => _ = writer.bytes(Feature::ALL[inst.imm as usize].name().as_bytes()),
            Op::Check | Op::Trap => inst.cause().write(writer),
            Op::Closure => (inst.function(), inst.imm & Inst::ORIGINAL != 0).write(writer),
            Op::Call => inst.lanes().write(writer),
            Op::Break | Op::Continue => self.operand(writer, inst.label()),
            Op::If => func.node(value).hints.cold.write(writer),
            Op::For => {
                let Hints { vectorize, unroll, parallel, .. } = func.node(value).hints;
                writer.put(&vectorize).put(&unroll).put(&parallel);
            }
            _ => {}
        }
        self.define(value);
        if matches!(inst.op, Op::Loop | Op::For) {
            self.bound(writer, func.loop_params(value));
        }
        func.regions(value).for_each(|region| self.region(writer, region));
        if inst.op.has_node() {
            self.bound(writer, func.results(value));
        }
    }
}

impl Function {
    fn read_bound(&mut self, reader: &mut Reader<'_>, op: Op, owner: Value) -> Result<List> {
        let pos = if owner == Value::NONE { self.pos } else { self[owner].pos };
        let mut places = u64::from(owner.0) << 32..;
        let values: Values = reader.list(|reader| {
            reader.charge(size_of::<Inst>())?;
            Ok(self.add(op, reader.get()?, &[], places.next().unwrap_or_default(), Flags::NONE, pos))
        })?;
        Ok(self.add_list(&values))
    }

    fn read_region(&mut self, reader: &mut Reader<'_>) -> Result<List> {
        let values: Vec<Value> = reader.nested(|reader| reader.list(|reader| self.read_instruction(reader)))?;
        Ok(self.add_list(&values))
    }

    fn read_operand(&self, reader: &mut Reader<'_>) -> Result<Value> {
        let count = self.value_count() as u64;
        reader.below(count, "the distance to an operand").map(|distance| Value((count - 1 - distance) as u32))
    }

    fn read_instruction(&mut self, reader: &mut Reader<'_>) -> Result<Value> {
        let (mut op, pos, ty): (Op, Pos, Type) = (reader.get()?, reader.get()?, reader.get()?);
        let flags = if op.takes_flags() { reader.get()? } else { Flags::NONE };
        let args: Values = reader.list(|reader| self.read_operand(reader))?;
        let (node, mut hints) = (self.nodes.len() as u64, Hints::default());
        let imm = match op {
            Op::Const | Op::Table | Op::Local | Op::LocalCopy | Op::Copy | Op::Gather | Op::Scatter | Op::Retype => {
                reader.get()?
            }
            Op::Lanes | Op::Shuffle => {
                reader.charge(size_of::<u64>() * ty.lanes() as usize)?;
                let first = self.lane_pool.len() as u64;
                (0..ty.lanes()).try_for_each(|_| reader.get().map(|lane| self.lane_pool.push(lane)))?;
                first
            }
            Op::Math => MathFn::from_name(reader.text()?).ok_or("a math function is not known")? as u64,
            Op::HasFeature => Feature::from_name(reader.text()?).map(|feature| feature as u64).unwrap_or_else(|| {
                // No target here has it.
                op = Op::Const;
                0
            }),
            Op::Check | Op::Trap => reader.get::<Cause>()?.imm(),
            Op::Closure => Inst::function_imm(reader.get()?) | if reader.get()? { Inst::ORIGINAL } else { 0 },
            Op::Call => u64::from(reader.get::<u32>()?) << 32 | node,
            Op::Break | Op::Continue => self.read_operand(reader)?.0.into(),
            Op::If => {
                hints.cold = reader.get()?;
                node
            }
            Op::For => {
                (hints.vectorize, hints.unroll, hints.parallel) = (reader.get()?, reader.get()?, reader.get()?);
                node
            }
            _ if op.effect() == Effect::Nests => node,
            _ => 0,
        };
        reader.charge(size_of::<Inst>() + if op.has_node() { size_of::<Node>() } else { 0 })?;
        let value = self.add(op, ty, &args, imm, flags, pos);
        if op.has_node() {
            self.nodes.push(Node { hints, ..Node::default() });
            self.read_node(reader, value)?;
        }
        Ok(value)
    }

    fn read_node(&mut self, reader: &mut Reader<'_>, owner: Value) -> Result<()> {
        if matches!(self.op(owner), Op::Loop | Op::For) {
            self.node_mut(owner).params = self.read_bound(reader, Op::Param, owner)?;
        }
        for side in 0..self.regions(owner).count() {
            self.node_mut(owner).regions[side] = self.read_region(reader)?;
        }
        self.node_mut(owner).results = self.read_bound(reader, Op::Result, owner)?;
        Ok(())
    }
}

/// A function with a body is neither the host's nor an intrinsic.
impl Codec for Attributes {
    fn write(&self, writer: &mut Writer<'_>) {
        let switches = [self.associative, self.commutative, self.flush_denormals, self.builtin, self.library];
        let bits = switches.iter().enumerate().map(|(bit, &is_on)| u64::from(is_on) << bit).sum();
        writer.put(&self.inline).put(&self.identity).number(bits);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Attributes> {
        let (inline, identity, bits) = (reader.get()?, reader.get()?, reader.below(1 << 5, "a set of attributes")?);
        let [associative, commutative, flush_denormals, builtin, library] = std::array::from_fn(|k| bits >> k & 1 != 0);
        Ok(Attributes {
            inline,
            identity,
            associative,
            commutative,
            flush_denormals,
            builtin,
            library,
            ..Attributes::default()
        })
    }
}
