//! Copies straight code for one row after another, and spares each row the accesses that the rows before it have made.
//!
//! ```text
//! y[j] += a[8 * i + j];      let t = y[j] + a[8 * i + j];
//!                            y[j] = t + a[8 * i + j + 8];      with the first row's pointer
//! ```

use crate::Outcome;
use crate::analysis::Affine;
use crate::copier::{Copier, Hook, emit_like};
use smallvec::SmallVec;
use swath_ir::{Builder, Effect, Op, Type, Value, Values};

pub struct Row<'v> {
    values: &'v [Value],
    /// The counter of the jammed loop, as it was.
    counter: Value,
    /// Whether this row may write, if that is not certain.
    pub active: Option<Value>,
    /// The accesses whose rows lie a constant apart.
    firsts: Vec<First>,
    /// Writes that wait, since the next row may overwrite them: each with its new pointer, index and value.
    held: SmallVec<[[Value; 3]; 2]>,
}

/// An access as the first row makes it.
struct First {
    access: Value,
    /// The new pointer and index.
    place: [Value; 2],
    counter: Value,
    /// The new values of the address's other atoms.
    others: Values,
}

impl<'v> Row<'v> {
    pub fn new(values: &'v [Value], counter: Value) -> Self {
        Row { values, counter, active: None, firsts: Vec::new(), held: SmallVec::new() }
    }

    /// The new pointer and index of `access`. Where rows lie a constant apart, all use the first one's, and so need no
    /// registers of their own.
    fn place(&mut self, copier: &Copier, b: &mut Builder, access: Value) -> [Value; 2] {
        let (source, counter) = (copier.source, copier.get(self.counter));
        let (place, address) = ([0, 1].map(|k| copier.get(source.arg(access, k))), Affine::address(source, access));
        let Some(stride) = address.constant_stride(self.counter).filter(|&stride| stride != 0) else { return place };
        let others = address.atoms().filter(|&atom| atom != self.counter).map(|atom| copier.get(atom)).collect();
        let Some(first) = self.firsts.iter().find(|first| first.access == access) else {
            self.firsts.push(First { access, place, counter, others });
            return place;
        };
        match Affine::of(b.func(), counter).minus(&Affine::of(b.func(), first.counter)) {
            Some(rows) if others == first.others => {
                [first.place[0], b.binary_imm(Op::Add, first.place[1], rows.wrapping_mul(stride) as u64)]
            }
            _ => place,
        }
    }

    pub fn flush(&mut self, b: &mut Builder) {
        self.held.drain(..).for_each(|write| _ = b.emit(Op::Write, Type::VOID, &write, 0));
    }
}

impl Hook for Row<'_> {
    fn rewrite(&mut self, copier: &mut Copier, b: &mut Builder, value: Value) -> Outcome<bool> {
        let (source, op) = (copier.source, copier.source.op(value));
        let mut args = copier.get_all(source.args(value));
        if let (Op::Write, Some(active)) = (op, self.active) {
            b.begin_if(active);
            b.emit(op, Type::VOID, &args, 0);
            b.end(&[]);
            return Ok(true);
        } else if !matches!(op, Op::Read | Op::Write) || !self.values.contains(&value) {
            if !matches!(op.effect(), Effect::Pure | Effect::Guarded | Effect::Traps) {
                self.flush(b);
            }
            return Ok(false);
        }
        let ty = source.ty(if op == Op::Read { value } else { source.arg(value, 2) });
        if ty == source.ty(source.arg(value, 0)).lane() {
            args[..2].copy_from_slice(&self.place(copier, b, value));
        }
        // Each row of `y[j] += ...` gets the element from the row before, and only the last one writes it.
        let rival = self.held.iter().position(|held| b.func().root(held[0]).interferes(b.func().root(args[0])));
        match rival.filter(|&k| self.held[k][..2] == args[..2] && b.ty(self.held[k][2]) == ty) {
            Some(k) if op == Op::Read => copier.set(value, self.held[k][2]),
            Some(k) => self.held[k][2] = args[2],
            None => {
                if rival.is_some() {
                    self.flush(b);
                }
                match op {
                    Op::Write => self.held.push([args[0], args[1], args[2]]),
                    _ => copier.set(value, emit_like(b, source, value, ty, &args)),
                }
            }
        }
        Ok(true)
    }
}
