//! What one read, write or call does to memory.
//!
//! | instruction | its accesses |
//! | --- | --- |
//! | `a[i] = x` | a write through `a` at the index `i`, which reaches one element |
//! | `load::<8>(a, i)` | a read that reaches eight |
//! | `f(&mut a[..n], b)`, not inlined | a write that reaches `n` elements of `a`, and a read of all of `b` |

use super::affine::Affine;
use swath_ir::{Effect, Extent, Function, Op, Retyped, Value};

#[derive(Clone, Copy)]
pub struct Access {
    /// A read, a write or a call.
    pub value: Value,
    pub pointer: Value,
    pub index: Option<Value>,
    pub reach: Reach,
    pub lanes: u32,
    pub mask: Option<Value>,
    pub writes: bool,
    /// The innermost loop around it, as an index into its nest's loops.
    pub level: usize,
    /// Some iteration of that loop may pass it by.
    pub is_conditional: bool,
}

/// How many elements an access reaches, from its index on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reach {
    Fixed(u64),
    Counted(Value),
    /// Each lane has an index of its own.
    Indexed,
    Unknown,
}

impl Access {
    /// Adds the accesses that `value` makes: one for a read or write, and one for each slice that a call is given.
    pub fn collect(source: &Function, functions: &[Function], value: Value, at: (usize, bool), all: &mut Vec<Access>) {
        let (op, args, (level, is_conditional)) = (source.op(value), source.args(value), at);
        let whole = |pointer, reach, writes| Access {
            value,
            pointer,
            index: None,
            reach,
            lanes: 1,
            mask: None,
            writes,
            level,
            is_conditional,
        };
        if op == Op::Invoke {
            let callee = &functions[source[value].function().0 as usize];
            for (k, ty) in callee.param_types().enumerate().filter(|(_, ty)| ty.is_pointer()) {
                let reach = match callee.extents.get(k).copied().flatten() {
                    Some(Extent::Count(count)) => Reach::Fixed(count),
                    Some(Extent::NextParam) => Reach::Counted(args[k + 1]),
                    _ => Reach::Unknown,
                };
                all.push(whole(args[k], reach, ty.is_mutable()));
            }
            return;
        }
        let (pointer, writes) = (args[0], op.effect() == Effect::Writes);
        let data = source.ty(data_of(source, value));
        let mask = args.get(2 + usize::from(writes)).copied().filter(|&mask| !source.is_constant(mask));
        let elements = data.lanes() * data.elem().bytes() / source.ty(pointer).elem().bytes();
        let reach = match op {
            Op::ReadEach | Op::WriteEach => Reach::Indexed,
            _ => Reach::Fixed(elements.into()),
        };
        all.push(Access { index: Some(args[1]), lanes: data.lanes(), mask, ..whole(pointer, reach, writes) });
    }

    /// Whether it reads or writes one element, as that element's own type.
    pub fn is_plain(&self, source: &Function) -> bool {
        matches!(source.op(self.value), Op::Read | Op::Write)
            && source.ty(data_of(source, self.value)) == source.ty(self.pointer).lane()
    }

    /// Whether the two may reach the same object, which something writes.
    pub fn shares_object(&self, other: &Access, source: &Function) -> bool {
        source.root(self.pointer).interferes(source.root(other.pointer))
    }
}

/// The value that a read gives, or that a write stores.
pub fn data_of(source: &Function, access: Value) -> Value {
    if source.op(access).effect() == Effect::Writes { source.arg(access, 2) } else { access }
}

pub fn has_writes(source: &Function, region: &[Value]) -> bool {
    source.contains(region, &mut |value| source.op(value).effect() == Effect::Writes)
}

/// Whether `value` is a write or a call that may change the object behind `pointer`.
pub fn may_write(source: &Function, value: Value, pointer: Value) -> bool {
    let reaches = |&arg: &Value| source.ty(arg).is_pointer() && source.root(arg).interferes(source.root(pointer));
    matches!(source.op(value).effect(), Effect::Writes | Effect::Calls) && source.args(value).iter().any(reaches)
}

/// The parameter that holds the length of `base`, if that is a slice which the function is given.
pub fn length_param(source: &Function, base: Value) -> Option<Value> {
    (source.extent(base, 0) == Some(Extent::NextParam)).then(|| source.params()[source[base].position() + 1])
}

/// Whether the length of the object behind `pointer` is known.
pub fn has_extent(source: &Function, pointer: Value) -> bool {
    let base = source.base(pointer);
    match source.matches(base, Op::Retype) {
        Some([whole]) => source[base].imm != Retyped::Frozen as u64 && has_extent(source, whole),
        None => matches!(source.op(base), Op::Alloca | Op::Allocate | Op::Address) || source.extent(base, 0).is_some(),
    }
}

/// The length of the slice or local array at `base`.
pub fn length_of(source: &Function, base: Value) -> Option<Affine> {
    match source.extent(base, 0) {
        _ if source.op(base) == Op::Alloca => Some(i128::from(source[base].imm).into()),
        _ if let Some([count]) = source.matches(base, Op::Allocate) => {
            Some(source.constant(count).map_or_else(|| Affine::atom(count), |count| i128::from(count).into()))
        }
        _ if let Some([whole]) = source.matches(base, Op::Retype) => Some(
            length_of(source, whole).filter(|_| has_extent(source, base))? * i128::from(parts_of_a_word(source, base)),
        ),
        Some(Extent::Count(count)) => Some(i128::from(count).into()),
        _ => length_param(source, base).map(Affine::atom),
    }
}

/// How many elements of the `retype` there are for each of its operand.
pub fn parts_of_a_word(source: &Function, retype: Value) -> u64 {
    (source.ty(source.arg(retype, 0)).elem().bytes() / source.ty(retype).elem().bytes()).into()
}

/// The size of all local arrays in `region`.
pub fn array_bytes(source: &Function, region: &[Value]) -> u64 {
    let mut bytes = 0;
    source.walk(region, &mut |value| {
        if source.op(value) == Op::Alloca {
            bytes += source[value].imm * u64::from(source.ty(value).elem().bytes());
        }
    });
    bytes
}
