//! A Python function's syntax tree, read from the nodes of Python's `ast` module.
//!
//! What the compiler does not take becomes an `Unsupported` node, which is refused only if it is reached. A comprehension
//! becomes a nested function that appends to a list.

use super::liveness;
use pyo3::prelude::*;
use pyo3::types::PyString;
use std::{cell::Cell, rc::Rc};

/// A place in `Function::names`.
pub type Name = usize;
type Node<'py> = Bound<'py, PyAny>;

#[derive(Default)]
pub struct Function<'py> {
    pub name: String,
    pub parameters: Vec<Parameter<'py>>,
    pub body: Vec<Statement<'py>>,
    /// All that it mentions, and whether it assigns each.
    pub names: Vec<(String, bool)>,
    /// Those that a nested function reads, at any time.
    pub captured: Vec<Name>,
}

pub struct Parameter<'py> {
    pub name: Name,
    pub kind: ParameterKind,
    pub default: Option<Expr<'py>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ParameterKind {
    Positional,
    /// `*args`
    Rest,
    KeywordOnly,
}

pub struct Statement<'py> {
    pub kind: StatementKind<'py>,
    pub line: u32,
    pub id: u32,
    /// Of an `if` or a loop: what it assigns, and of those what is read after its paths have joined.
    pub assigned: Vec<Name>,
    pub joined: Vec<Name>,
}

pub enum StatementKind<'py> {
    Expr(Expr<'py>),
    Assign(Vec<Expr<'py>>, Expr<'py>),
    /// With NumPy's name for the operator.
    Modify(Expr<'py>, &'static str, Expr<'py>),
    If(Expr<'py>, [Vec<Statement<'py>>; 2]),
    /// The body, and the `else`.
    Loop(LoopHead<'py>, [Vec<Statement<'py>>; 2]),
    Return(Expr<'py>),
    Raise(Expr<'py>),
    Break,
    Continue,
}

pub enum LoopHead<'py> {
    For(Expr<'py>, Expr<'py>),
    While(Expr<'py>),
}

pub struct Expr<'py> {
    pub kind: Kind<'py>,
    pub id: u32,
}

type Child<'py> = Box<Expr<'py>>;

pub enum Kind<'py> {
    Constant(Node<'py>),
    /// With whether nothing reads this value of the variable again.
    Name(Name, Cell<bool>),
    /// NumPy's name for an operator, and its operands.
    Operator(&'static str, Vec<Expr<'py>>),
    Compare(Child<'py>, Vec<(&'static str, Expr<'py>)>),
    Not(Child<'py>),
    /// `and` if the flag is set, and otherwise `or`.
    Logic(bool, Child<'py>, Child<'py>),
    /// The condition comes first.
    Choice(Box<[Expr<'py>; 3]>),
    Call(Child<'py>, Vec<Expr<'py>>, Vec<(String, Expr<'py>)>),
    Attribute(Child<'py>, String),
    Subscript(Child<'py>, Child<'py>),
    Slice(Box<[Expr<'py>; 3]>),
    Tuple(Vec<Expr<'py>>),
    List(Vec<Expr<'py>>),
    Starred(Child<'py>),
    Function(Rc<Function<'py>>),
    /// A function that is called at once, and the outer names that it reads.
    Comprehension(Rc<Function<'py>>, Vec<Name>),
    Unsupported(&'static str),
}

const OPERATORS: [(&str, &str); 26] = [
    ("Add", "add"),
    ("Sub", "subtract"),
    ("Mult", "multiply"),
    ("MatMult", "matmul"),
    ("Div", "divide"),
    ("FloorDiv", "floor_divide"),
    ("Mod", "remainder"),
    ("Pow", "power"),
    ("LShift", "left_shift"),
    ("RShift", "right_shift"),
    ("BitOr", "bitwise_or"),
    ("BitXor", "bitwise_xor"),
    ("BitAnd", "bitwise_and"),
    ("Invert", "invert"),
    ("UAdd", "positive"),
    ("USub", "negative"),
    ("Eq", "equal"),
    ("NotEq", "not_equal"),
    ("Lt", "less"),
    ("LtE", "less_equal"),
    ("Gt", "greater"),
    ("GtE", "greater_equal"),
    ("Is", "is"),
    ("IsNot", "is not"),
    ("In", "in"),
    ("NotIn", "not in"),
];

/// `definition` is a `FunctionDef` or a `Lambda`, whose line numbers are `skipped` too small.
pub fn read<'py>(definition: &Node<'py>, skipped: u32) -> PyResult<Rc<Function<'py>>> {
    let mut reader = Reader { function: Function::default(), skipped, line: 0, next_id: 0, py: definition.py() };
    reader.definition(definition)?;
    Ok(reader.finish())
}

struct Reader<'py> {
    py: Python<'py>,
    function: Function<'py>,
    skipped: u32,
    line: u32,
    next_id: u32,
}

fn class(node: &Node<'_>) -> PyResult<String> {
    Ok(node.get_type().name()?.to_string())
}

fn children<'py>(node: &Node<'py>, field: &str) -> PyResult<Vec<Node<'py>>> {
    node.getattr(field)?.extract()
}

fn operator(node: &Node<'_>) -> PyResult<&'static str> {
    let class = class(node)?;
    Ok(OPERATORS.iter().find(|row| row.0 == class).map_or("not", |row| row.1))
}

impl<'py> Reader<'py> {
    fn finish(mut self) -> Rc<Function<'py>> {
        liveness::annotate(&mut self.function);
        Rc::new(self.function)
    }

    fn definition(&mut self, node: &Node<'py>) -> PyResult<()> {
        let arguments = node.getattr("args")?;
        let positional = [children(&arguments, "posonlyargs")?, children(&arguments, "args")?].concat();
        let mut defaults: Vec<_> = children(&arguments, "defaults")?.into_iter().map(Some).collect();
        defaults.splice(..0, vec![None; positional.len() - defaults.len()]);
        let rest: Option<Node> = arguments.getattr("vararg")?.extract()?;
        let named = children(&arguments, "kwonlyargs")?.into_iter().zip(children(&arguments, "kw_defaults")?);
        let all = (positional.into_iter().zip(defaults).map(|(it, default)| (it, ParameterKind::Positional, default)))
            .chain(rest.map(|it| (it, ParameterKind::Rest, None)))
            .chain(
                named.map(|(it, default)| (it, ParameterKind::KeywordOnly, Some(default).filter(|it| !it.is_none()))),
            );
        for (parameter, kind, default) in all {
            let name = self.name(&parameter.getattr("arg")?.extract::<String>()?, true);
            let default = default.map(|default| self.expr(&default)).transpose()?;
            self.function.parameters.push(Parameter { name, kind, default });
        }
        self.line = node.getattr("lineno")?.extract::<u32>()? + self.skipped;
        (self.function.name, self.function.body) = match class(node)?.as_str() {
            _ if !arguments.getattr("kwarg")?.is_none() => (String::new(), vec![self.refused("`**kwargs`")]),
            "Lambda" => {
                let result = self.child(node, "body")?;
                ("<lambda>".into(), vec![self.statement(StatementKind::Return(result))])
            }
            _ => (node.getattr("name")?.extract()?, self.block(node, "body")?),
        };
        Ok(())
    }

    fn name(&mut self, text: &str, is_assigned: bool) -> Name {
        let names = &mut self.function.names;
        let name = names.iter().position(|known| known.0 == text).unwrap_or(names.len());
        if name == names.len() {
            names.push((text.into(), false));
        }
        names[name].1 |= is_assigned;
        name
    }

    fn id(&mut self) -> u32 {
        self.next_id += 1;
        self.next_id
    }

    fn make(&mut self, kind: Kind<'py>) -> Expr<'py> {
        Expr { kind, id: self.id() }
    }

    fn variable(&mut self, text: &str, is_assigned: bool) -> Expr<'py> {
        let name = self.name(text, is_assigned);
        self.make(Kind::Name(name, Cell::new(false)))
    }

    fn statement(&mut self, kind: StatementKind<'py>) -> Statement<'py> {
        Statement { kind, line: self.line, id: self.id(), assigned: Vec::new(), joined: Vec::new() }
    }

    fn refused(&mut self, what: &'static str) -> Statement<'py> {
        let expr = self.make(Kind::Unsupported(what));
        self.statement(StatementKind::Expr(expr))
    }

    fn block(&mut self, node: &Node<'py>, field: &str) -> PyResult<Vec<Statement<'py>>> {
        children(node, field)?.iter().filter_map(|it| self.read_statement(it).transpose()).collect()
    }

    fn read_statement(&mut self, node: &Node<'py>) -> PyResult<Option<Statement<'py>>> {
        use StatementKind::*;
        let line = node.getattr("lineno")?.extract::<u32>()? + self.skipped;
        self.line = line;
        let blocks = |reader: &mut Self| Ok::<_, PyErr>([reader.block(node, "body")?, reader.block(node, "orelse")?]);
        let kind = match class(node)?.as_str() {
            "Pass" => return Ok(None),
            "AnnAssign" if node.getattr("value")?.is_none() => return Ok(None),
            "Expr" => Expr(self.child(node, "value")?),
            "Assign" => Assign(self.exprs(node, "targets")?, self.child(node, "value")?),
            "AnnAssign" => Assign(vec![self.child(node, "target")?], self.child(node, "value")?),
            "AugAssign" => {
                Modify(self.child(node, "target")?, operator(&node.getattr("op")?)?, self.child(node, "value")?)
            }
            "If" => If(self.child(node, "test")?, blocks(self)?),
            "For" => Loop(LoopHead::For(self.child(node, "target")?, self.child(node, "iter")?), blocks(self)?),
            "While" => Loop(LoopHead::While(self.child(node, "test")?), blocks(self)?),
            "Return" => Return(self.child(node, "value")?),
            "Raise" => Raise(self.child(node, "exc")?),
            "Assert" => {
                let (holds, class) = (self.child(node, "test")?, self.variable("AssertionError", false));
                let message = if node.getattr("msg")?.is_none() { vec![] } else { vec![self.child(node, "msg")?] };
                let error = self.make(Kind::Call(Box::new(class), message, Vec::new()));
                If(self.make(Kind::Not(Box::new(holds))), [vec![self.statement(Raise(error))], Vec::new()])
            }
            "Break" => Break,
            "Continue" => Continue,
            "FunctionDef" if children(node, "decorator_list")?.is_empty() => {
                Assign(vec![self.variable(&node.getattr("name")?.extract::<String>()?, true)], self.nested(node)?)
            }
            other => {
                return Ok(Some(self.refused(match other {
                    "Try" => "`try`",
                    "With" => "`with`",
                    "Global" | "Nonlocal" => "assigning to an outer variable",
                    "Import" | "ImportFrom" => "`import` inside a function",
                    "ClassDef" => "a class",
                    "FunctionDef" => "a decorator on an inner function",
                    "Delete" => "`del`",
                    "Match" => "`match`",
                    _ => "this statement",
                })));
            }
        };
        self.line = line;
        Ok(Some(self.statement(kind)))
    }

    /// A missing one is `None`.
    fn child(&mut self, node: &Node<'py>, field: &str) -> PyResult<Expr<'py>> {
        self.expr(&node.getattr(field)?)
    }

    fn boxed(&mut self, node: &Node<'py>, field: &str) -> PyResult<Child<'py>> {
        self.child(node, field).map(Box::new)
    }

    fn three(&mut self, node: &Node<'py>, [a, b, c]: [&str; 3]) -> PyResult<Box<[Expr<'py>; 3]>> {
        Ok(Box::new([self.child(node, a)?, self.child(node, b)?, self.child(node, c)?]))
    }

    fn exprs(&mut self, node: &Node<'py>, field: &str) -> PyResult<Vec<Expr<'py>>> {
        children(node, field)?.iter().map(|it| self.expr(it)).collect()
    }

    fn expr(&mut self, node: &Node<'py>) -> PyResult<Expr<'py>> {
        let kind = match class(node)?.as_str() {
            "NoneType" => Kind::Constant(node.clone()),
            "Constant" => Kind::Constant(node.getattr("value")?),
            "Name" => {
                let is_assigned = class(&node.getattr("ctx")?)? == "Store";
                return Ok(self.variable(node.getattr("id")?.cast::<PyString>()?.to_str()?, is_assigned));
            }
            "BinOp" => Kind::Operator(
                operator(&node.getattr("op")?)?,
                vec![self.child(node, "left")?, self.child(node, "right")?],
            ),
            "UnaryOp" => match operator(&node.getattr("op")?)? {
                "not" => Kind::Not(self.boxed(node, "operand")?),
                name => Kind::Operator(name, vec![self.child(node, "operand")?]),
            },
            "Compare" => {
                let tests: Vec<_> = children(node, "ops")?.iter().map(operator).collect::<PyResult<_>>()?;
                Kind::Compare(
                    self.boxed(node, "left")?,
                    tests.into_iter().zip(self.exprs(node, "comparators")?).collect(),
                )
            }
            "BoolOp" => {
                let (is_and, operands) = (class(&node.getattr("op")?)? == "And", self.exprs(node, "values")?);
                let joined = |right, left| self.make(Kind::Logic(is_and, Box::new(left), Box::new(right)));
                return Ok(operands.into_iter().rev().reduce(joined).expect("it has two operands"));
            }
            "IfExp" => Kind::Choice(self.three(node, ["test", "body", "orelse"])?),
            "Call" => self.call(node)?,
            "Attribute" => Kind::Attribute(self.boxed(node, "value")?, node.getattr("attr")?.extract()?),
            "Subscript" => Kind::Subscript(self.boxed(node, "value")?, self.boxed(node, "slice")?),
            "Slice" => Kind::Slice(self.three(node, ["lower", "upper", "step"])?),
            "Tuple" => Kind::Tuple(self.exprs(node, "elts")?),
            "List" => Kind::List(self.exprs(node, "elts")?),
            "Starred" => Kind::Starred(self.boxed(node, "value")?),
            "Lambda" => return self.nested(node),
            "ListComp" => self.comprehension(node, "list")?,
            "JoinedStr" => self.formatted(node)?,
            "Dict" | "DictComp" => Kind::Unsupported("a dict"),
            "Set" | "SetComp" => Kind::Unsupported("a set"),
            "Yield" | "YieldFrom" | "GeneratorExp" => Kind::Unsupported("a generator"),
            "NamedExpr" => Kind::Unsupported("`:=`"),
            _ => Kind::Unsupported("this expression"),
        };
        Ok(self.make(kind))
    }

    fn call(&mut self, node: &Node<'py>) -> PyResult<Kind<'py>> {
        let (callee, mut arguments, mut keywords) = (self.boxed(node, "func")?, Vec::new(), Vec::new());
        let written = children(node, "args")?;
        for argument in &written {
            let taker = if let (Kind::Name(name, _), 1) = (&callee.kind, written.len()) {
                &self.function.names[*name].0
            } else {
                ""
            };
            arguments.push(match class(argument)?.as_str() {
                "GeneratorExp" => self.comprehension(argument, &String::from(taker)).map(|kind| self.make(kind))?,
                _ => self.expr(argument)?,
            });
        }
        for keyword in children(node, "keywords")? {
            let Some(name) = keyword.getattr("arg")?.extract()? else { return Ok(Kind::Unsupported("`**` in a call")) };
            keywords.push((name, self.child(&keyword, "value")?));
        }
        Ok(Kind::Call(callee, arguments, keywords))
    }

    /// `f"{x:.2f} m"` is `"{0:{1}} m".format(x, ".2f")`.
    fn formatted(&mut self, node: &Node<'py>) -> PyResult<Kind<'py>> {
        let (mut template, mut values) = (String::new(), Vec::new());
        for part in children(node, "values")? {
            if class(&part)? == "Constant" {
                template += &part.getattr("value")?.extract::<String>()?.replace('{', "{{").replace('}', "}}");
                continue;
            }
            template += &format!("{{{}", values.len());
            values.push(self.child(&part, "value")?);
            if let Ok(conversion) = part.getattr("conversion")?.extract::<u8>() {
                template.extend(['!', conversion.into()]);
            }
            if !part.getattr("format_spec")?.is_none() {
                template += &format!(":{{{}}}", values.len());
                values.push(self.child(&part, "format_spec")?);
            }
            template += "}";
        }
        let format = self.make(Kind::Constant(PyString::new(self.py, &template).getattr("format")?));
        Ok(Kind::Call(Box::new(format), values, Vec::new()))
    }

    /// Reads a function inside this one, and also returns the names of this one that it reads.
    fn inner(&mut self, read: impl FnOnce(&mut Self) -> PyResult<()>) -> PyResult<(Rc<Function<'py>>, Vec<Name>)> {
        let mut reader = Reader { function: Function::default(), next_id: 0, ..*self };
        read(&mut reader)?;
        let function = reader.finish();
        let outer = function.names.iter().filter(|name| !name.1).map(|name| self.name(&name.0, false)).collect();
        Ok((function, outer))
    }

    fn nested(&mut self, node: &Node<'py>) -> PyResult<Expr<'py>> {
        let (function, outer) = self.inner(|reader| reader.definition(node))?;
        self.function.captured.extend(outer);
        Ok(self.make(Kind::Function(function)))
    }

    /// For `sum`, `any` and `all` as the `taker` there is no list, but a tuple of the one item that decides the result.
    fn comprehension(&mut self, node: &Node<'py>, taker: &str) -> PyResult<Kind<'py>> {
        const RESULT: &str = "the result";
        let constant = |number: i32| Kind::Constant(pyo3::types::PyInt::new(node.py(), number).into_any());
        let (function, outer) = self.inner(|reader| {
            let (total, element) = (reader.variable(RESULT, true), reader.child(node, "elt")?);
            let (start, step) = match taker {
                "sum" => {
                    let (target, sum) = (reader.variable(RESULT, true), Kind::Operator("add", vec![total, element]));
                    (constant(0), StatementKind::Assign(vec![target], reader.make(sum)))
                }
                "any" | "all" => {
                    let (decided, mut blocks) = (reader.make(constant((taker == "any").into())), [vec![], vec![]]);
                    let decided = StatementKind::Return(reader.make(Kind::Tuple(vec![decided])));
                    blocks[usize::from(taker == "all")].push(reader.statement(decided));
                    (constant((taker == "all").into()), StatementKind::If(element, blocks))
                }
                _ => {
                    let append = reader.make(Kind::Attribute(Box::new(total), "append".into()));
                    let call = Kind::Call(Box::new(append), vec![element], Vec::new());
                    (Kind::List(Vec::new()), StatementKind::Expr(reader.make(call)))
                }
            };
            let mut inside = reader.statement(step);
            for clause in children(node, "generators")?.iter().rev() {
                for test in reader.exprs(clause, "ifs")?.into_iter().rev() {
                    inside = reader.statement(StatementKind::If(test, [vec![inside], Vec::new()]));
                }
                let head = LoopHead::For(reader.child(clause, "target")?, reader.child(clause, "iter")?);
                inside = reader.statement(StatementKind::Loop(head, [vec![inside], Vec::new()]));
            }
            let mut result = reader.variable(RESULT, true);
            if !matches!(start, Kind::List(_)) {
                result = reader.make(Kind::Tuple(vec![result]));
            }
            let first = StatementKind::Assign(vec![reader.variable(RESULT, true)], reader.make(start));
            reader.function.body =
                vec![reader.statement(first), inside, reader.statement(StatementKind::Return(result))];
            reader.function.name = "<listcomp>".into();
            Ok(())
        })?;
        Ok(Kind::Comprehension(function, outer))
    }
}

impl<'py> Expr<'py> {
    /// Visits it, and then all that it holds.
    pub fn walk<'e>(&'e self, visit: &mut impl FnMut(&'e Expr<'py>)) {
        visit(self);
        let parts: Vec<&Expr> = match &self.kind {
            Kind::Operator(_, parts) | Kind::Tuple(parts) | Kind::List(parts) => parts.iter().collect(),
            Kind::Compare(first, rest) => [&**first].into_iter().chain(rest.iter().map(|it| &it.1)).collect(),
            Kind::Not(only) | Kind::Attribute(only, _) | Kind::Starred(only) => vec![only],
            Kind::Logic(_, left, right) | Kind::Subscript(left, right) => vec![left, right],
            Kind::Choice(parts) | Kind::Slice(parts) => parts.iter().collect(),
            Kind::Call(callee, arguments, keywords) => {
                [&**callee].into_iter().chain(arguments).chain(keywords.iter().map(|it| &it.1)).collect()
            }
            _ => Vec::new(),
        };
        parts.into_iter().for_each(|part| part.walk(visit));
    }
}
