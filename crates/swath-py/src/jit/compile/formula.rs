//! Array expressions that have not been evaluated. They fuse into the loop that needs them.
//!
//! ```text
//! t = a * b           a formula, which builds no code but the check of its shapes
//! c[:] = t + 1        one loop, and no array for `t`
//! ```
//!
//! A formula is evaluated into a new array if it is indexed, or read twice and not cheap, before a write to what it reads, and before a
//! branch or a loop.

use super::super::element::Element;
use super::arithmetic::comparison;
use super::array::Array;
use super::int::Int;
use super::ufunc::Signature;
use super::value::Value;
use super::{Compiler, Result, Site, Stop};
use pyo3::exceptions::PyValueError;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use swath::builder::Val;

/// A larger one is evaluated, which bounds the depth of a formula.
const MOST_NODES: usize = 200;

pub struct Lazy<'py> {
    pub element: Element,
    pub shape: Vec<Int>,
    pub scope: u32,
    /// A `Load` of its own array, once it has been evaluated.
    node: RefCell<Rc<Node<'py>>>,
    evaluated: RefCell<Option<Rc<Array>>>,
}

/// The formula of one element. The axes of its arrays line up at the right.
pub enum Node<'py> {
    Scalar(Value<'py>),
    Load(Rc<Array>),
    /// The position along the last axis, which has this length.
    Position(Int),
    Ufunc(Signature, Vec<Rc<Node<'py>>>),
    Cast(Element, Rc<Node<'py>>),
    /// The element of the array at these subscripts.
    Take(Rc<Array>, Vec<Rc<Node<'py>>>),
}

#[derive(Clone)]
pub struct Formula<'py> {
    pub node: Rc<Node<'py>>,
    pub element: Element,
    pub shape: Vec<Int>,
}

impl<'py> Node<'py> {
    /// Visits all nodes, with the operands of each in order before it.
    pub fn walk<'n>(&'n self, visit: &mut impl FnMut(&'n Node<'py>)) {
        match self {
            Node::Ufunc(_, operands) | Node::Take(_, operands) => {
                operands.iter().for_each(|operand| operand.walk(visit))
            }
            Node::Cast(_, operand) => operand.walk(visit),
            _ => {}
        }
        visit(self);
    }

    pub fn reads(&self, origins: &BTreeSet<Site>) -> bool {
        let mut reads = false;
        self.walk(&mut |node| {
            reads |=
                matches!(node, Node::Load(array) | Node::Take(array, _) if !array.buffer.origins.is_disjoint(origins))
        });
        reads
    }

    pub fn count(&self, test: impl Fn(&Node) -> bool) -> usize {
        let mut count = 0;
        self.walk(&mut |node| count += usize::from(test(node)));
        count
    }
}

impl<'py> Lazy<'py> {
    pub fn is(&self, node: &Node<'py>) -> bool {
        std::ptr::eq(&**self.node.borrow(), node)
    }

    /// Whether working it out again for each use costs less than writing it and reading it back.
    pub fn is_cheap(&self) -> bool {
        let is_simple = |name: &str| {
            comparison(name).is_some() || matches!(name, "add" | "subtract" | "multiply" | "negative" | "absolute")
        };
        let node = self.node.borrow();
        node.count(|_| true) <= 3
            && node.count(|it| matches!(it, Node::Ufunc(ufunc, _) if !is_simple(&ufunc.name))) == 0
            && node.count(|it| matches!(it, Node::Take(..))) == 0
    }

    pub fn is_pending(&self) -> bool {
        self.evaluated.borrow().is_none()
    }
}

impl<'py> Compiler<'_, '_, 'py> {
    /// Of an array, or of a number, which has no axes.
    pub(super) fn formula(&mut self, value: &Value<'py>) -> Result<Formula<'py>> {
        match value {
            Value::Lazy(lazy) => {
                Ok(Formula { node: lazy.node.borrow().clone(), element: lazy.element, shape: lazy.shape.clone() })
            }
            Value::Array(array) => {
                Ok(Formula { node: Rc::new(Node::Load(array.clone())), element: array.element, shape: array.shape() })
            }
            _ if let Some(ty) = value.number_type() => {
                Ok(Formula { node: Rc::new(Node::Scalar(value.clone())), element: ty.element, shape: Vec::new() })
            }
            _ => self.array(value).and_then(|array| self.formula(&Value::Array(array))),
        }
    }

    pub(super) fn lazy(&mut self, Formula { node, element, shape }: Formula<'py>) -> Result<Value<'py>> {
        let is_large = node.count(|_| true) > MOST_NODES;
        let may_raise = matches!(&*node, Node::Take(..))
            || matches!(&*node, Node::Ufunc(it, _) if it.name == "power" && it.output.is_integer());
        let lazy = Rc::new(Lazy {
            element,
            shape,
            scope: self.scope(),
            node: RefCell::new(node),
            evaluated: RefCell::default(),
        });
        self.s.pending.push(Rc::downgrade(&lazy));
        self.s.risky.extend(may_raise.then(|| lazy.clone()));
        if is_large { self.evaluate(&lazy).map(Value::Array) } else { Ok(Value::Lazy(lazy)) }
    }

    /// `np.asarray(value)`
    pub(super) fn array(&mut self, value: &Value<'py>) -> Result<Rc<Array>> {
        match value {
            Value::Array(array) => Ok(array.clone()),
            Value::Lazy(lazy) => self.evaluate(lazy),
            Value::List(list) => self.array_of_list(list).map(Rc::new),
            _ => self.array_of_items(value, None).map(Rc::new),
        }
    }

    /// The same value, with an array in the place of a formula.
    pub(super) fn settled(&mut self, value: Value<'py>) -> Result<Value<'py>> {
        if let Value::Lazy(lazy) = &value { self.evaluate(lazy).map(Value::Array) } else { Ok(value) }
    }

    fn evaluate(&mut self, lazy: &Rc<Lazy<'py>>) -> Result<Rc<Array>> {
        if let Some(array) = &*lazy.evaluated.borrow() {
            return Ok(array.clone());
        }
        let array = Rc::new(self.copy(&Value::Lazy(lazy.clone()), lazy.element)?);
        lazy.node.replace(Rc::new(Node::Load(array.clone())));
        Ok(lazy.evaluated.borrow_mut().insert(array).clone())
    }

    /// Evaluates the formulas that something still holds, and that pass `test`.
    pub(super) fn evaluate_pending(&mut self, test: impl Fn(&Node) -> bool) -> Result<()> {
        self.s.pending.retain(|lazy| lazy.upgrade().is_some_and(|lazy| lazy.is_pending()));
        let chosen: Vec<_> =
            self.s.pending.iter().filter_map(|lazy| lazy.upgrade()).filter(|lazy| test(&lazy.node.borrow())).collect();
        chosen.iter().try_for_each(|lazy| self.evaluate(lazy).map(drop))
    }

    /// Comes at the end of a path.
    pub(super) fn evaluate_risky(&mut self) -> Result<()> {
        std::mem::take(&mut self.s.risky).iter().try_for_each(|lazy| self.evaluate(lazy).map(drop))
    }

    /// A new array with the elements of `value`.
    pub(super) fn copy(&mut self, value: &Value<'py>, element: Element) -> Result<Array> {
        let formula = self.formula(value)?;
        let array = self.allocate(element, &formula.shape)?;
        self.map(&array, &formula).map(|()| array)
    }

    /// A ufunc on arrays and numbers.
    pub(super) fn elementwise(&mut self, name: &str, mut operands: Vec<Value<'py>>) -> Result<Value<'py>> {
        for operand in &mut operands {
            *operand = match &*operand {
                Value::Array(array) if array.axes.is_empty() => self.only_element(operand)?,
                Value::Items(_) | Value::List(_) => Value::Array(self.array(operand)?),
                _ => continue,
            };
        }
        if !operands.iter().any(Value::is_array) {
            return self.ufunc(name, &operands);
        }
        let signature = self.signature(name, &operands)?;
        // An `int` must fit even if no element is computed. Only `where` wraps it.
        for (operand, &input) in operands
            .iter_mut()
            .zip(&signature.inputs)
            .filter(|_| comparison(name).is_none() && !name.starts_with("logical"))
        {
            match operand {
                Value::Int(int) if name == "where" => *operand = Value::number(Element::INT.weak(), self.emit(int)?),
                Value::Int(_) => _ = self.convert(operand, input)?,
                _ => {}
            }
        }
        let (shape, nodes) = self.broadcast_all(&operands)?;
        self.lazy(Formula { element: signature.output, node: Rc::new(Node::Ufunc(signature, nodes)), shape })
    }

    /// The common shape, and a node for each.
    pub(super) fn broadcast_all(&mut self, operands: &[Value<'py>]) -> Result<(Vec<Int>, Vec<Rc<Node<'py>>>)> {
        let mut shape = Vec::new();
        for operand in operands {
            let own = self.formula(operand)?.shape;
            shape = self.broadcast(&shape, &own)?;
        }
        let long_axes = |shape: &[Int]| shape.iter().filter(|len| !len.is(1)).count();
        let node = |operand: &Value<'py>| {
            // It would be worked out again for each repetition.
            if let Value::Lazy(lazy) = operand
                && long_axes(&lazy.shape) < long_axes(&shape)
            {
                self.evaluate(lazy)?;
            }
            Ok(self.formula(operand)?.node)
        };
        let nodes = operands.iter().map(node).collect::<Result<_>>()?;
        Ok((shape, nodes))
    }

    fn broadcast(&mut self, a: &[Int], b: &[Int]) -> Result<Vec<Int>> {
        let (mut shape, shorter) = if a.len() >= b.len() { (a.to_vec(), b) } else { (b.to_vec(), a) };
        for (own, other) in shape.iter_mut().rev().zip(shorter.iter().rev()) {
            if own.is(1) || (self.may_be_one(own) && !self.may_be_one(other)) {
                self.require_stretches(own, other)?;
                *own = other.clone();
            } else if own == other || other.is(1) || !self.may_be_one(own) {
                self.require_stretches(other, own)?;
            } else {
                let (first, is_one) = (own.clone(), self.test("eq", own, &1.into())?);
                *own = self.shared("broadcast", [&first, other], |this, _| this.select_int(is_one, other, &first))?;
                self.require_stretches(other, own)?;
            }
        }
        Ok(shape)
    }

    pub(super) fn may_be_one(&self, len: &Int) -> bool {
        !len.is(0) && !self.is_less(&1.into(), len)
    }

    /// Requires that an axis of length `own` is `wanted` long, or can be repeated.
    pub(super) fn require_stretches(&mut self, own: &Int, wanted: &Int) -> Result<()> {
        if own == wanted || own.is(1) {
            return Ok(());
        }
        let mut fits = self.test("eq", own, wanted)?;
        if self.may_be_one(own) {
            fits = self.test("eq", own, &1.into()).and_then(|is_one| Ok(self.b.or(fits, is_one)?))?;
        }
        let (lens, message) = (
            [self.emit(own)?, self.emit(wanted)?],
            "operands could not be broadcast together: an axis has the lengths {} and {}",
        );
        self.raising(self.exception::<PyValueError>(None), |b| b.assert_with(fits, message, lens))?;
        self.assume_test(fits, true);
        Ok(())
    }

    /// Builds one element. `indexes` has one for each `Load` and `Position`, in the order of `Node::walk`.
    pub(super) fn element(&mut self, node: &Node<'py>, indexes: &mut std::slice::Iter<Val>) -> Result<Value<'py>> {
        self.s.risky.retain(|lazy| !lazy.is(node));
        let mut next = || indexes.next().copied().ok_or(Stop::Declined);
        match node {
            Node::Scalar(value) => Ok(value.clone()),
            Node::Load(array) => Ok(Value::number(array.element.strong(), self.load(array, next()?)?)),
            Node::Position(_) => Ok(Value::number(Element::INT.strong(), self.b.cast(next()?, swath::Scalar::I64)?)),
            Node::Cast(to, operand) => {
                let operand = self.element(operand, indexes)?;
                Ok(Value::number(to.strong(), self.convert(&operand, *to)?))
            }
            Node::Ufunc(_, operands) | Node::Take(_, operands) => {
                let operands: Vec<Value> =
                    operands.iter().map(|it| self.element(it, indexes)).collect::<Result<_>>()?;
                match node {
                    Node::Ufunc(signature, _) => {
                        Ok(Value::number(signature.output.strong(), self.apply(signature, &operands)?))
                    }
                    Node::Take(array, _) => self.read_element(array, &operands),
                    _ => unreachable!("it is one of the two"),
                }
            }
        }
    }
}
