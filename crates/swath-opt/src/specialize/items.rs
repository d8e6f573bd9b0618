//! What an input value has become, and how that splits into a part known now and values passed at run time.

use smallvec::SmallVec;
use std::rc::Rc;
use swath_ir::{Builder, Extent, Flags, FuncId, Module, Op, TableId, Type, Value, Values};

#[derive(Clone)]
pub enum Item {
    Lanes(Value),
    Slice(Slice),
    Function(Closure),
}

pub type Items = SmallVec<[Item; 4]>;

/// Of a slice of slices: a table of `usize` with the address and the length of each, and the length of that table.
#[derive(Clone, Copy)]
pub struct Slice {
    pub pointer: Value,
    pub len: Value,
}

#[derive(Clone)]
pub struct Closure {
    pub function: FuncId,
    pub flags: Flags,
    /// Substitutes do not apply.
    pub original: bool,
    pub captures: Option<Rc<[Item]>>,
    /// How many levels of function values lie in its captures.
    pub depth: u32,
}

impl Closure {
    pub fn new(function: FuncId, flags: Flags, original: bool, captures: Option<Rc<[Item]>>) -> Closure {
        let depth = |item: &Item| if let Item::Function(inner) = item { inner.depth + 1 } else { 0 };
        let depth = captures.iter().flat_map(|captures| captures.iter()).map(depth).max().unwrap_or(0);
        Closure { function, flags, original, captures, depth }
    }

    pub fn captures(&self) -> &[Item] {
        self.captures.as_deref().unwrap_or_default()
    }
}

/// Items in prefix order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Passed(Type),
    /// A `usize` that is passed, and is an `Extent::Stride`.
    Stride,
    Constant(Type, u64),
    /// The address of a table.
    Table(TableId),
    /// Its pointer and its length follow.
    Slice,
    /// Its captures follow.
    Closure {
        function: FuncId,
        flags: Flags,
        original: bool,
        captures: u32,
    },
}

impl Part {
    pub fn is_constant(self) -> bool {
        matches!(self, Part::Constant(..) | Part::Table(_))
    }
}

/// Names one specialized version of a function.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    pub function: FuncId,
    /// What its instructions gain.
    pub flags: Flags,
    pub parts: Vec<Part>,
    pub setting: Setting,
}

/// Where some code runs.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Setting {
    /// In the entry's copy for unlikely arguments, whose loops stay as they are written.
    pub is_unlikely: bool,
    /// Inside a `#[parallel]` loop: how many loops of the function being built are open there.
    pub parallel_depth: Option<u32>,
}

/// What the pointer of a slice of the type `ty` is.
pub fn pointer_type(ty: Type, usize: Type) -> Type {
    Type::pointer(if ty.is_rows() { usize.elem() } else { ty.elem() }, ty.is_mutable())
}

/// The parts of a value of the type `ty` that is not a function, and of which nothing is known.
pub fn unknown_parts(ty: Type, usize: Type) -> SmallVec<[Part; 3]> {
    match ty.is_slice() {
        true => [Part::Slice, Part::Passed(pointer_type(ty, usize)), Part::Passed(usize)].into(),
        false => [Part::Passed(ty)].into_iter().collect(),
    }
}

/// The types of the values that are passed for `parts`.
pub fn passed_types(parts: &[Part]) -> impl Iterator<Item = Type> {
    parts.iter().filter_map(|part| if let &Part::Passed(ty) = part { Some(ty) } else { None })
}

/// Items taken apart. There is a value for each part that is passed or constant.
#[derive(Default)]
pub struct Split {
    pub parts: Vec<Part>,
    values: SmallVec<[(Value, Type); 8]>,
}

impl Split {
    /// Adds an item that is passed as `ty`.
    pub fn push(&mut self, b: &Builder, input: &Module, item: &Item, ty: Type) {
        match item {
            Item::Lanes(value) => self.push_value(b, *value, b.ty(*value).with_lanes(ty.lanes())),
            Item::Slice(slice) => {
                self.parts.push(Part::Slice);
                self.push_value(b, slice.pointer, pointer_type(ty, b.func().usize));
                self.push_value(b, slice.len, b.ty(slice.len));
            }
            Item::Function(closure) => {
                let (&Closure { function, flags, original, .. }, captures) = (closure, closure.captures());
                // Flags matter only to a built-in, or to the choice of a substitute.
                let has_substitutes = input.substitutes_of(function).next().is_some();
                let flags = if has_substitutes { flags } else { input[function].attributes.inherited(flags) };
                self.parts.push(Part::Closure { function, flags, original, captures: captures.len() as u32 });
                captures
                    .iter()
                    .zip(input[function].param_types())
                    .for_each(|(capture, ty)| self.push(b, input, capture, ty));
            }
        }
    }

    fn push_value(&mut self, b: &Builder, value: Value, ty: Type) {
        let inst = &b.func()[value];
        self.parts.push(match inst.op {
            Op::Const => Part::Constant(ty, inst.imm),
            Op::Address => Part::Table(TableId(inst.imm as u32)),
            Op::Param if ty.is_scalar() && b.func().extent(value, 0) == Some(Extent::Stride) => Part::Stride,
            _ => Part::Passed(ty),
        });
        self.values.push((value, ty));
    }

    /// Has each constant passed at run time unless `keep`, which is given its place, says otherwise.
    pub fn pass_constants(&mut self, keep: impl Fn(usize, Part) -> bool) {
        let with_values =
            self.parts.iter_mut().enumerate().filter(|(_, part)| !matches!(part, Part::Slice | Part::Closure { .. }));
        for ((index, part), &(_, ty)) in with_values.zip(&self.values) {
            if !keep(index, *part) {
                *part = Part::Passed(ty);
            }
        }
    }

    pub fn mutable_pointers(&self) -> impl Iterator<Item = Value> {
        self.values.iter().filter(|(_, ty)| ty.is_pointer() && ty.is_mutable()).map(|&(value, _)| value)
    }

    /// The values that are passed at run time.
    pub fn passed(&self) -> Values {
        let with_values = self.parts.iter().filter(|part| !matches!(part, Part::Slice | Part::Closure { .. }));
        with_values.zip(&self.values).filter(|(part, _)| !part.is_constant()).map(|(_, &(value, _))| value).collect()
    }
}

/// Whether two lists of parts hold the same function values.
pub fn have_same_functions(a: &[Part], b: &[Part]) -> bool {
    let is_function = |part: &&Part| matches!(part, Part::Closure { .. });
    a.iter().filter(is_function).eq(b.iter().filter(is_function))
}

/// Puts items together again. `next` gives each value that is passed.
pub fn assemble(
    b: &mut Builder,
    input: &Module,
    mut parts: &[Part],
    next: &mut dyn FnMut(&mut Builder, Type) -> Value,
) -> Items {
    std::iter::from_fn(|| assemble_one(b, input, &mut parts, next)).collect()
}

fn assemble_one(
    b: &mut Builder,
    input: &Module,
    parts: &mut &[Part],
    next: &mut dyn FnMut(&mut Builder, Type) -> Value,
) -> Option<Item> {
    Some(match *parts.split_off_first()? {
        Part::Passed(ty) => Item::Lanes(next(b, ty)),
        Part::Stride => Item::Lanes(next(b, b.func().usize)),
        Part::Constant(ty, lane) => Item::Lanes(b.constant(ty, lane)),
        Part::Table(table) => {
            Item::Lanes(b.emit(Op::Address, Type::pointer(input[table].elem, false), &[], table.0.into()))
        }
        Part::Slice => match (assemble_one(b, input, parts, next)?, assemble_one(b, input, parts, next)?) {
            (Item::Lanes(pointer), Item::Lanes(len)) => Item::Slice(Slice { pointer, len }),
            _ => return None,
        },
        Part::Closure { function, flags, original, captures } => {
            let captures =
                (captures > 0).then(|| (0..captures).filter_map(|_| assemble_one(b, input, parts, next)).collect());
            Item::Function(Closure::new(function, flags, original, captures))
        }
    })
}

/// How many elements lie behind each parameter of a function that is specialized for `parts`.
pub fn extents(parts: &[Part]) -> Vec<Option<Extent>> {
    let mut extents = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        if let Part::Passed(ty) = part {
            extents.push(ty.is_pointer().then(|| match parts[index + 1] {
                Part::Constant(_, count) => Extent::Count(count),
                _ => Extent::NextParam,
            }));
        } else if *part == Part::Stride {
            extents.push(Some(Extent::Stride));
        }
    }
    extents
}

/// What the specializer knows of arguments, for a remark.
pub fn describe(input: &Module, parts: &[Part]) -> String {
    let mut words = Vec::new();
    for (index, &part) in parts.iter().enumerate() {
        let is_length = index >= 2 && parts[index - 2] == Part::Slice;
        match part {
            Part::Closure { function, flags, .. } if flags.is_empty() => {
                words.push(format!("`{}`", input[function].name))
            }
            Part::Closure { function, flags, .. } => words.push(format!("`{}` with {flags}", input[function].name)),
            Part::Constant(_, count) if is_length && matches!(parts[index - 1], Part::Table(_)) => {
                words.push(format!("a table of {count}"))
            }
            Part::Constant(_, count) if is_length => words.push(format!("a length of {count}")),
            Part::Constant(ty, lane) if ty.is_bool() => words.push((lane != 0).to_string()),
            Part::Constant(ty, lane) if ty.is_int() => words.push(ty.elem().signed(lane).to_string()),
            Part::Constant(ty, lane) if ty.lane_bits() == 32 => {
                words.push(format!("{:?}", ty.elem().float(lane) as f32))
            }
            Part::Constant(ty, lane) => words.push(format!("{:?}", ty.elem().float(lane))),
            _ => {}
        }
    }
    words.join(", ")
}
