//! A parsed expression.

use super::scope::Scope;
use crate::{foreign, lock, python::imports};
use lru::LruCache;
use pyo3::{prelude::*, types::PyDict, types::PyString};
use rustc_hash::FxBuildHasher;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};

const MOST_EXPRESSIONS: NonZeroUsize = NonZeroUsize::new(512).unwrap();

/// What `_syntax.py` has made of a text.
pub struct Expression {
    /// Each comes after its operands, and the last is the result. A variable has only one.
    pub nodes: Vec<Node>,
    pub reduction: Option<Reduction>,
    /// The same, as Python has it.
    parsed: Py<PyAny>,
    /// It stands for the expression in the keys of kernels.
    pub serial: u64,
}

pub enum Node {
    Variable(Py<PyString>),
    /// A Python number.
    Constant(Py<PyAny>),
    /// A reduction within a larger expression, which is evaluated first.
    Reduced(Box<Expression>),
    /// NumPy's function `name`. An operator has Python's too, for when all its operands are Python numbers.
    Apply {
        name: String,
        operands: Vec<usize>,
        fold: Option<Py<PyAny>>,
    },
}

pub struct Reduction {
    /// `add`, `multiply`, `minimum` or `maximum`.
    pub ufunc: String,
    pub axis: Option<isize>,
}

impl Expression {
    pub fn parse(py: Python<'_>, text: &str) -> PyResult<Arc<Expression>> {
        static PARSED: LazyLock<Mutex<LruCache<String, Arc<Expression>, FxBuildHasher>>> =
            LazyLock::new(|| Mutex::new(LruCache::with_hasher(MOST_EXPRESSIONS, FxBuildHasher)));
        if let Some(expression) = lock(&PARSED).get(text) {
            return Ok(expression.clone());
        }
        let expression = Arc::new(Expression::read(&imports(py).syntax.bind(py).call_method1("parse", (text,))?)?);
        let _evicted = lock(&PARSED).push(text.to_owned(), expression.clone());
        Ok(expression)
    }

    fn read(parsed: &Bound<'_, PyAny>) -> PyResult<Expression> {
        static READ: AtomicU64 = AtomicU64::new(0);
        type Row<'py> = (String, Vec<usize>, Bound<'py, PyAny>);
        let (rows, ufunc, axis): (Vec<Row>, Option<String>, Option<isize>) = parsed.extract()?;
        let node = |(name, operands, value): Row| {
            Ok(match name.as_str() {
                "variable" => Node::Variable(value.cast_into()?.unbind()),
                "constant" => Node::Constant(value.unbind()),
                "reduction" => Node::Reduced(Box::new(Expression::read(&value)?)),
                _ => Node::Apply { name, operands, fold: (!value.is_none()).then(|| value.unbind()) },
            })
        };
        Ok(Expression {
            nodes: rows.into_iter().map(node).collect::<PyResult<_>>()?,
            reduction: ufunc.map(|ufunc| Reduction { ufunc, axis }),
            parsed: parsed.clone().unbind(),
            serial: READ.fetch_add(1, Relaxed),
        })
    }

    /// Refuses it if it would mean something else to the libraries that its variables come from.
    #[cold]
    pub fn check_foreign(&self, scope: &Scope<'_>) -> PyResult<()> {
        let values = PyDict::new(scope.py());
        self.find_variables(scope, &values)?;
        foreign::call(scope.py(), "check_expression", (&self.parsed, values)).map(drop)
    }

    fn find_variables<'py>(&self, scope: &Scope<'py>, values: &Bound<'py, PyDict>) -> PyResult<()> {
        self.nodes.iter().try_for_each(|node| match node {
            Node::Variable(name) => values.set_item(name, scope.get(name.bind(scope.py()))?),
            Node::Reduced(inner) => inner.find_variables(scope, values),
            Node::Constant(_) | Node::Apply { .. } => Ok(()),
        })
    }
}
