//! `Array`s, records and complex numbers. Each function is also compiled from the source that it prints as.

use swath::Scalar::{F64, I32};
use swath::builder::{Builder, Ty};
use swath::{Function, Module, Result};

const RECORDS: &str = "#[repr(C)] struct Sample { level: f64, count: i32 }";

fn both_ways(b: Builder) -> Result<[Function; 2]> {
    let parsed = Module::parse(&format!("{RECORDS}\n{b}"))?.function("f")?;
    Ok([b.finish()?, parsed])
}

#[test]
fn views_of_an_allocated_array() -> Result<()> {
    let mut b = Builder::new("f")?;
    let xs = b.parameter("xs", Ty::slice(I32))?;
    b.result(I32)?;
    let given = b.view_of_slice(xs, (2usize, 3usize))?;
    let transposed = b.permuted_axes(given, &[1, 0])?;
    let own = b.zeros(I32, (3usize, 2usize))?;
    let reversed = b.slice_axis(own, 0, 0usize, 3usize, -1)?;
    b.call("array::assign", (reversed, transposed))?;
    let row = b.index_axis(own, 0, 1usize)?;
    b.write(row, 0usize, 9)?;
    let (flat, mut digits) = (b.as_slice(own)?, b.constant(0)?);
    for k in 0..6usize {
        let (shifted, digit) = (b.mul(digits, 10)?, b.read(flat, k)?);
        digits = b.add(shifted, digit)?;
    }
    b.ret(digits)?;
    for function in both_ways(b)? {
        assert_eq!(function.compile()?.call::<i32>(&[1, 2, 3, 4, 5, 6])?, 369_514);
    }
    Ok(())
}

#[test]
fn records_and_complex_numbers() -> Result<()> {
    let module = Module::parse(RECORDS)?;
    let mut b = Builder::extend(&module, "f")?;
    let x = b.parameter("x", F64)?;
    b.result(F64)?;
    let z = b.structure(Ty::complex(F64), (x, 2.0))?;
    let square = b.mul(z, z)?;
    let shifted = b.add(square, 0.5)?;
    let samples = b.zeros(Ty::named("Sample"), [4usize])?;
    let (sample, re) = (b.element_mut(samples, 2usize)?, b.field(shifted, 0)?);
    b.set_field(sample, 0, re)?;
    b.set_field(sample, 1, 7)?;
    let copy = b.read(samples, 2usize)?;
    assert_eq!(b.type_of(copy)?, Ty::named("Sample"));
    let level = b.field(copy, 0)?;
    b.ret(level)?;
    for function in both_ways(b)? {
        assert_eq!(function.compile()?.call::<f64>(3.0)?, 5.5);
    }
    Ok(())
}

#[test]
fn mistakes_are_reported_at_once() -> Result<()> {
    let mut b = Builder::new("f")?;
    let a = b.parameter("a", Ty::view(F64, 2))?;
    let place = b.tuple((0usize, 0usize))?;
    for (outcome, expected) in [
        (b.read(a, 0usize).map(drop), "expected `(usize, usize)`"),
        (b.write(a, place, 1.0), "not mutable"),
        (b.extent(a, 2).map(drop), "has no axis 2"),
        (b.permuted_axes(a, &[0, 0]).map(drop), "each of 2 axes once"),
        (b.slice_axis(a, 0, 0usize, 1usize, 0.5).map(drop), "expected an integer"),
        (b.zeros(Ty::tuple([F64, F64]), [1usize]).map(drop), "no layout in memory"),
        (b.parameter("p", Ty::named("Missing")).map(drop), "cannot declare"),
    ] {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    Ok(())
}
