//! Masked, compressed and indexed accesses, with their inactive lanes over unmapped pages.

use crate::guarded::PAGE;
use crate::harness::{Kernel, Matrix, types};
use crate::movement::masks;
use swath_ir::{Elem, Op, Type, Value};

/// Places for a vector, each with a mask whose active lanes lie inside the page.
fn places(k: &mut Kernel, ty: Type) -> Vec<(Value, Value)> {
    let (end, lanes) = (k.b.usize((PAGE as u32 / ty.elem().bytes()).into()), k.b.usize(ty.lanes().into()));
    let (all, count) = (masks(k, ty), k.counter(ty.lanes() + 2));
    let (prefix, inside) = (k.b.emit(Op::FirstN, ty.mask(), &[count], 0), k.b.binary(Op::MinU, count, lanes));
    let (at_end, before_start, suffix) = (k.b.binary(Op::Sub, end, inside), k.b.neg(inside), k.b.not(prefix));
    let mut places = vec![(at_end, prefix), (before_start, suffix), (at_end, k.b.binary(Op::And, prefix, all[0]))];
    places.extend(all.into_iter().map(|mask| (inside, mask)));
    let few: Vec<u64> = (0..ty.lanes()).map(|lane| u64::from(lane < ty.lanes() * 3 / 4)).collect();
    places.push((k.b.binary_imm(Op::Sub, end, few.iter().sum()), k.b.lanes(Elem::Bool, &few)));
    places
}

/// Keeps the first and the last vector of the page, before a later write can hide a mistake.
fn keep_memory(k: &mut Kernel, ty: Type) {
    for index in [0, PAGE as u32 / ty.elem().bytes() - ty.lanes()] {
        let args = [k.memory, k.b.usize(index.into())];
        k.keep(Op::Read, ty, &args, 0);
    }
}

#[test]
fn masked_accesses() {
    Matrix::run(3, |matrix| {
        for ty in types(&Elem::ALL) {
            matrix.case("read_masked", ty, |k| {
                let fills = [k.input(ty, 0), k.b.constant(ty, 0)];
                for ((index, mask), fill) in places(k, ty).into_iter().flat_map(|place| fills.map(|fill| (place, fill)))
                {
                    k.keep(Op::ReadMasked, ty, &[k.memory, index, mask, fill], 0);
                }
            });
            matrix.case("write_masked", ty, |k| {
                for (number, (index, mask)) in places(k, ty).into_iter().enumerate() {
                    let (value, is_inside) = (k.input(ty, number % 3), (3..8).contains(&number) && number % 2 == 1);
                    k.b.emit(Op::WriteMasked, Type::VOID, &[k.memory, index, value, mask], is_inside.into());
                    keep_memory(k, ty);
                }
            });
        }
    });
}

#[test]
fn compressed_writes() {
    Matrix::run(3, |matrix| {
        for ty in types(&Elem::ALL) {
            matrix.case("write_compressed", ty, |k| {
                let (end, start) = (k.b.usize((PAGE as u32 / ty.elem().bytes()).into()), k.b.usize(0));
                for (number, mask) in masks(k, ty).into_iter().enumerate() {
                    let (value, count) =
                        (k.input(ty, number % 3), k.b.emit(Op::CountTrue, k.b.func().usize, &[mask], 0));
                    for index in [k.b.binary(Op::Sub, end, count), start] {
                        k.b.emit(Op::WriteCompressed, Type::VOID, &[k.memory, index, value, mask], 0);
                    }
                    keep_memory(k, ty);
                    let (other, last) =
                        (k.input(ty, (number + 1) % 3), k.b.binary_imm(Op::Sub, end, ty.lanes().into()));
                    k.b.emit(Op::WriteCompressed, Type::VOID, &[k.memory, last, other, mask], 1);
                    keep_memory(k, ty);
                }
            });
        }
    });
}

#[test]
fn gathers_and_scatters() {
    Matrix::run(6, |matrix| {
        for (ty, elem) in types(&Elem::ALL).flat_map(|ty| [(ty, Elem::I32), (ty, Elem::I64)]) {
            matrix.case(&format!("gather and scatter by {}", elem.name()), ty, |k| {
                let (numbers, value) = (k.input(ty.with_elem(elem), 2), k.input(ty, 1));
                let inside = k.b.binary_imm(Op::And, numbers, (PAGE as u32 / ty.elem().bytes() - 1).into());
                let outside = k.b.constant(ty.with_elem(elem), (PAGE as u32 / ty.elem().bytes()).into());
                let (bytes, all) = (k.input(ty.with_elem(Elem::I8), 0), k.b.constant(ty.mask(), 1));
                let small = k.b.convert(Op::ExtendU, bytes, elem);
                k.keep(Op::ReadEach, ty, &[k.memory, small, all, value], 0);
                for mask in masks(k, ty) {
                    let indexes = k.b.select(mask, inside, outside);
                    k.keep(Op::ReadEach, ty, &[k.memory, indexes, mask, value], 0);
                    k.b.emit(Op::WriteEach, Type::VOID, &[k.memory, indexes, value, mask], 0);
                    keep_memory(k, ty);
                }
            });
        }
    });
}
