//! The arguments of the loops, by the names of their parameters.

use anyhow::{Context, Result, bail};
use fastrand::Rng;
use swath::{Scalar, Signature, Type};

use super::Suite;
use crate::workload::Arguments;

/// Which floats the arrays hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Signs {
    /// As in the suites, they make branches predictable.
    AsTimed,
    /// Those with random signs, and each changed a little, so that a check takes every branch.
    Random,
}

/// Adds an argument for each parameter of the loop called `name`, and a place for its result.
pub fn add_arguments(to: &mut Arguments, suite: Suite, name: &str, signature: &Signature, signs: Signs) -> Result<()> {
    let (sizes, mut rng) = (sizes(suite, name), Rng::with_seed(1));
    for parameter in signature.parameters() {
        let size = size_of(&sizes, parameter.name())?;
        let elements = |rng: &mut Rng| -> Vec<f64> {
            let is_scrambled = signs == Signs::Random && parameter.ty().element().is_float();
            let draw = |index| {
                let random = rng.f64();
                let sign = if rng.bool() { 1.0 } else { -1.0 };
                element(name, parameter.name(), index, random)
                    * if is_scrambled { sign * (1.0 - random / 1e3) } else { 1.0 }
            };
            (0..size as usize).map(draw).collect()
        };
        match parameter.ty() {
            Type::Scalar(Scalar::F32) => to.float(size as f32),
            Type::Scalar(Scalar::F64) => to.double(size),
            Type::Scalar(_) => to.integer(size as i32),
            ty => {
                let (elements, is_updated) = (elements(&mut rng).into_iter(), matches!(ty, Type::SliceMut(_)));
                match ty.element() {
                    Scalar::F32 => to.given(is_updated, elements.map(|x| x as f32)),
                    Scalar::F64 => to.given(is_updated, elements),
                    Scalar::I32 => to.given(is_updated, elements.map(|x| x as i32)),
                    _ => bail!("there are no data for `{parameter}`"),
                }
            }
        };
    }
    if !signature.results().is_empty() {
        to.result::<f32>();
    }
    Ok(())
}

/// The value of a scalar, or the length of an array. In `n=4 A=n*n`, that of `A` is 16.
pub fn size_of(sizes: &str, name: &str) -> Result<f64> {
    Ok(factors(sizes, name)?.iter().product())
}

/// The shape of an array: 4 and 4 for `A` above.
pub fn factors(sizes: &str, name: &str) -> Result<Vec<f64>> {
    let product = sizes.split(' ').find_map(|word| word.strip_prefix(name)?.strip_prefix('='));
    let factors = product.with_context(|| format!("`{name}` has no size"))?.split('*');
    factors.map(|factor| factor.parse().or_else(|_| size_of(sizes, factor))).collect()
}

pub fn sizes(suite: Suite, name: &str) -> String {
    match suite {
        // A loop's data fit the second-level cache.
        Suite::Tsvc => "n=4000 m=128 first=1 step=1 half=2000 row=64 p=1 q=2 \
            a=n b=n c=n d=n e=n x=n ip=n icase=n aa=m*m bb=m*m cc=m*m flat=m*m"
            .into(),
        Suite::Polybench => format!("{} alpha=1.5 beta=1.2", polybench_sizes(name)),
        Suite::Nests => nest_sizes(name).into(),
    }
}

/// PolyBench's medium sizes, with fewer time steps or a smaller `n` where a call would take over 20 ms.
fn polybench_sizes(name: &str) -> &'static str {
    match name {
        "correlation" => "m=240 n=260 X=n*m R=m*m mean=m dev=m",
        "covariance" => "m=240 n=260 X=n*m R=m*m mean=m",
        "gemm" => "ni=200 nj=220 nk=240 C=ni*nj A=ni*nk B=nk*nj",
        "gemver" => "n=400 A=n*n u1=n v1=n u2=n v2=n w=n x=n y=n z=n",
        "gesummv" => "n=250 A=n*n B=n*n t=n x=n y=n",
        "symm" => "m=200 n=240 C=m*n A=m*m B=m*n",
        "syr2k" => "m=200 n=240 C=n*n A=n*m B=n*m",
        "syrk" => "m=200 n=240 C=n*n A=n*m",
        "trmm" => "m=200 n=240 A=m*m B=m*n",
        "mm2" => "ni=180 nj=190 nk=210 nl=220 E=ni*nj A=ni*nk B=nk*nj C=nj*nl D=ni*nl",
        "mm3" => "ni=180 nj=190 nk=200 nl=210 nm=220 E=ni*nj A=ni*nk B=nk*nj F=nj*nl C=nj*nm D=nm*nl G=ni*nl",
        "atax" => "m=390 n=410 A=m*n x=n y=n t=m",
        "bicg" => "m=390 n=410 A=n*m s=m q=n p=m r=n",
        "doitgen" => "nr=50 nq=40 np=60 A=nr*nq*np C=np*np s=np",
        "mvt" => "n=400 x1=n x2=n y1=n y2=n A=n*n",
        "cholesky" => "n=400 A=n*n",
        "durbin" => "n=400 r=n y=n z=n",
        "gramschmidt" => "m=240 n=200 A=m*n R=n*n Q=m*n",
        "lu" => "n=300 A=n*n",
        "ludcmp" => "n=300 A=n*n b=n x=n y=n",
        "trisolv" => "n=400 L=n*n x=n b=n",
        "deriche" => "alpha=0.25 w=720 h=480 X=w*h Y=w*h P=w*h Q=w*h",
        "floyd_warshall" => "n=180 D=n*n",
        "nussinov" => "n=300 seq=n S=n*n",
        "adi" => "steps=10 n=200 U=n*n V=n*n P=n*n Q=n*n",
        "fdtd_2d" => "steps=40 nx=200 ny=240 EX=nx*ny EY=nx*ny HZ=nx*ny source=steps",
        "heat_3d" => "steps=20 n=40 A=n*n*n B=n*n*n",
        "jacobi_1d" => "steps=500 n=400 A=n B=n",
        "jacobi_2d" => "steps=40 n=250 A=n*n B=n*n",
        "seidel_2d" => "steps=5 n=400 A=n*n",
        _ => "",
    }
}

fn nest_sizes(name: &str) -> &'static str {
    match name {
        "conv2d" => "h=128 w=128 r=5 X=h*w K=r*r Y=h*w",
        "conv_layer" => "co=16 ci=8 h=32 w=32 r=3 X=ci*h*w K=co*ci*r*r Y=co*h*w bias=co",
        "conv1d_taps_outer" => "n=8000 taps=31 x=8031 h=taps y=n",
        "distances" => "n=200 m=150 d=48 A=n*d B=m*d D=n*m",
        "manhattan" => "n=150 d=64 A=n*d D=n*n",
        "nearest_centre" => "n=2000 m=16 d=12 P=n*d C=m*d best=n",
        "column_variance" => "n=500 m=120 X=n*m v=m",
        "column_scale" => "n=400 m=100 X=n*m lo=m hi=m",
        "column_cumsum" => "n=300 m=90 X=n*m Y=n*m",
        "small_batches" => "count=500 n=6 A=count*n*n B=count*n*n C=count*n*n",
        "dense_layer" => "count=64 n=128 m=96 X=count*n W=m*n bias=m Y=count*m",
        "min_plus" => "n=120 A=n*n B=n*n C=n*n",
        "edit_distance" => "n=300 m=280 a=n b=m D=n*m",
        "time_warping" => "n=250 m=240 a=n b=m D=n*m",
        "knapsack" => "n=60 m=2000 iw=n v=n D=n*m",
        "viterbi" => "steps=100 n=32 V=steps*n T0=n*n E=steps*n",
        "summed_area" => "n=300 m=320 X=n*m S=n*m",
        "matrix_vector" => "n=300 m=200 A=n*m x=m y=n",
        "transpose" => "n=256 m=384 A=n*m B=m*n",
        "autocorrelation" => "n=4000 lags=64 x=n r=lags",
        "smooth_channels" => "ch=8 n=4000 alpha=0.25 X=ch*n Y=ch*n",
        "gram" => "n=300 m=64 X=n*m G=m*m",
        "row_softmax" => "n=128 m=200 X=n*m Y=n*m",
        "box_rows" => "h=200 w=200 r=9 X=h*w Y=h*w",
        _ => "",
    }
}

/// The element at `index` of an array, given a `random` number from 0 to 1.
///
/// Most lie between 0.5 and 1. The others steer a branch, keep repeated calls among the normal floats, or give a solver
/// a matrix that needs no pivoting.
fn element(name: &str, array: &str, index: usize, random: f64) -> f64 {
    let on_diagonal = |columns: usize, value: f64| if index / columns == index % columns { value } else { 0.0 };
    let (position, is_last) = (index as f64, f64::from(index == 3999));
    match (name, array) {
        // A permutation, and a choice among four cases.
        (_, "ip") => (index - index % 5 + [4, 2, 0, 3, 1][index % 5]) as f64,
        (_, "icase") | ("nussinov", "seq") => ((index + 1) % 4 + usize::from(array == "icase")) as f64,

        ("s116", "a") | ("s222", "e") | ("s241", _) => 1.0,
        ("s212", "c") | ("s261", "d") | ("s312", "a") | ("vtv", "b") => 1.0 + random / 1e3,
        ("vtvtv", "b") => 2.0 + random / 1e3,
        ("vtvtv", "c") => 0.5,
        ("s232", "aa") | ("s2710", "a") | ("s1281", "c" | "d") | ("s482", "c") => random / 2.0,
        ("s232", "bb") => random / 5.0,
        ("s278" | "s279", "c" | "d") | ("s281", "c") => random / 9.0,
        ("s115", "aa") | ("s118", "bb") | ("s321" | "s322", "b" | "c") => random / 1e3,
        ("s253", "b") => random / 1e5,
        ("s272", "e") | ("s2712", "a") => 1.0 + random,

        ("s161", "b") => [1.0, -1.0][index % 2],
        ("s278" | "s279", "a") => [-1.0, 1.0][index / 2000],
        ("s441", "d") => [-1.0, 0.0, 1.0][index / 1334],
        ("s314" | "s316", "a") => 1.0 / (position + 1.0),
        ("s315", "a") => 7.0 * position % 4000.0,
        ("s3110", "aa") => 1.0 / (position % 128.0 + 1.0) + 2.0 * f64::from(index == 128 * 128 - 1),
        ("s331", "a") => random - is_last,
        ("s332", "a") => random + is_last,

        ("cholesky", "A") | ("trisolv", "L") => random + on_diagonal(400, 400.0),
        ("lu" | "ludcmp", "A") => random + on_diagonal(300, 300.0),
        ("gramschmidt", "A") => random + on_diagonal(200, 9.0),
        ("durbin", "r") => random / 400.0,
        ("floyd_warshall", "D") | ("min_plus", _) | ("knapsack", "v") => 1.0 + 999.0 * random,
        ("knapsack", "iw") => 1.0 + 50.0 * random,
        ("edit_distance", _) => 4.0 * random,
        ("nussinov", "S") => 0.0,
        _ => 0.5 + random / 2.0,
    }
}
