//! How soon one kernel is ready from source, from the builder and from bitcode.

use anyhow::{Result, ensure};
use swath::Scalar::F32;
use swath::builder::{Builder, For, Ty};
use swath::{Function, Module};

use crate::clock::timed;
use crate::table::{Table, figure};

/// The kernel is a polynomial over a slice, of each of these degrees.
const DEGREES: [u16; 3] = [2, 20, 2000];

pub fn race(rounds: usize) -> Result<Table> {
    let mut rows = Vec::new();
    for degree in DEGREES {
        let text = source(degree);
        let bitcode = Module::parse(&text)?.to_bitcode()?;
        let forms: [&dyn Fn() -> swath::Result<Function>; 3] =
            [&|| Module::parse(&text)?.function("f"), &|| build(degree), &|| {
                Module::from_bitcode("f.swbc", &bitcode)?.function("f")
            }];
        let code = |form: usize| -> Result<Vec<u8>> { Ok(forms[form]()?.compile()?.code().to_vec()) };
        ensure!(code(0)? == code(1)? && code(0)? == code(2)?, "the forms give different code");
        let mut best = [[f64::INFINITY; 2]; 3];
        for _ in 0..rounds * (1 + 200 / usize::from(degree)) {
            for (form, best) in forms.iter().zip(&mut best) {
                let (function, made) = timed(form);
                let (kernel, compiled) = timed(|| function.as_ref().map_err(Clone::clone)?.compile());
                kernel?;
                *best = [best[0].min(made), best[1].min(made + compiled)];
            }
        }
        rows.push((format!("degree {degree}"), best));
    }
    let caption = "Microseconds to a `Function`, and in all to callable code.";
    let mut table = Table::new(caption, ["polynomial"].into_iter().chain(rows.iter().map(|row| row.0.as_str())));
    for (stage, suffix) in ["", ", in all"].into_iter().enumerate() {
        for (form, name) in ["source", "builder", "bitcode"].into_iter().enumerate() {
            table.add_column(format!("{name}{suffix}"), rows.iter().map(|row| Some(figure(row.1[form][stage] * 1e6))));
        }
    }
    Ok(table)
}

fn source(degree: u16) -> String {
    let steps: String = (0..degree).map(|k| format!("        y = y * x + {k}.5;\n")).collect();
    format!(
        "fn f(out: &mut [f32], xs: &[f32]) {{\n    for i in 0..out.len() {{\n        let x = xs[i];\n        \
         let mut y = x;\n{steps}        out[i] = y;\n    }}\n}}\n"
    )
}

fn build(degree: u16) -> swath::Result<Function> {
    let mut b = Builder::new("f")?;
    let (out, xs) = (b.parameter("out", Ty::slice_mut(F32))?, b.parameter("xs", Ty::slice(F32))?);
    let length = b.len(out)?;
    let i = b.begin_for(For::range(0usize, length))?;
    let x = b.read(xs, i)?;
    let mut y = x;
    for k in 0..degree {
        let product = b.mul(y, x)?;
        y = b.add(product, f32::from(k) + 0.5)?;
    }
    b.write(out, i, y)?;
    b.end()?;
    b.finish()
}
