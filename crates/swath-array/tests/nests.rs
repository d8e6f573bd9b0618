//! Random views, folded in every way, against plain Rust.

use fastrand::Rng;
use swath::builder::{Builder, Ty, Val};
use swath::{Kernel, Result, Scalar, Threads};
use swath_array::*;

/// `a - b`, folded by a polynomial hash, which shows any change of order, or by a sum.
struct Difference {
    slices: [Val; 3],
    is_hash: bool,
    leading: usize,
}

impl Body for Difference {
    fn element(&mut self, b: &mut Builder, at: &Indexes) -> Result<Val> {
        let (x, y) = (b.read(self.slices[1], at.views[0])?, b.read(self.slices[2], at.views[1])?);
        b.sub(x, y)
    }

    fn store(&mut self, b: &mut Builder, index: Val, value: Val) -> Result<()> {
        b.write(self.slices[0], index, value)
    }
}

impl Fold for Difference {
    fn identity(&mut self, b: &mut Builder) -> Result<Val> {
        let element = b.type_of(self.slices[0])?.element().unwrap();
        b.number(element, 0)
    }

    fn combine(&mut self, b: &mut Builder, total: Val, element: Val) -> Result<Val> {
        let total = if self.is_hash { b.mul(total, 3i64)? } else { total };
        b.add(total, element)
    }

    fn leading(&self) -> usize {
        self.leading
    }

    fn start(&mut self, b: &mut Builder, elements: &[Val]) -> Result<Val> {
        elements[1..].iter().try_fold(elements[0], |total, &element| self.combine(b, total, element))
    }
}

fn compile(plan: &Plan, work: Work, element: Scalar, leading: usize) -> Result<Kernel> {
    let mut b = Builder::new("difference")?;
    let out = b.parameter("out", Ty::slice_mut(element))?;
    let slices = [out, b.parameter("x", Ty::slice(element))?, b.parameter("y", Ty::slice(element))?];
    let (loops, mut body) = (plan.declare(&mut b)?, Difference { slices, is_hash: is_strict(work), leading });
    if work == Work::Map {
        loops.map(&mut b, &mut body)?
    } else {
        loops.fold(&mut b, &mut body)?
    };
    b.finish()?.compile()
}

fn is_strict(work: Work) -> bool {
    !matches!(work, Work::Fold(_, Order::Regrouped | Order::Dealt))
}

/// A view that can be broadcast to `shape`, and the length of its slice.
fn random_view(rng: &mut Rng, shape: &[usize]) -> (View, usize) {
    let (mut order, is_plain): (Vec<usize>, _) = ((0..shape.len()).collect(), rng.bool());
    if !is_plain {
        rng.shuffle(&mut order);
    }
    let (mut axes, mut size) = (vec![(1, 0); shape.len()], 1);
    for &axis in order.iter().rev() {
        let step = if is_plain { 1 } else { rng.choice([1, 1, 1, -1, 2, -3, 0]).unwrap() };
        if step != 0 {
            axes[axis] = (shape[axis], step * size as isize);
            size *= shape[axis].max(1) * step.unsigned_abs();
        }
    }
    (View::new(axes), size)
}

/// The result of `work` in `order`, element by element.
fn expected(shape: &[usize], order: &[usize], work: Work, element: impl Fn(&[usize]) -> i64) -> Vec<i64> {
    let (folded, direction, is_scan) = match work {
        Work::Map => (0, Order::Forward, false),
        Work::Fold(axes, order) => (axes, order, false),
        Work::Scan(axis, order) => (1 << axis, order, true),
    };
    let kept = || order.iter().filter(|&&axis| folded >> axis & 1 == 0);
    let count: usize = shape.iter().product();
    let (mut totals, mut running) = (vec![0i64; kept().map(|&axis| shape[axis]).product()], vec![0; count]);
    let mut position = vec![0; shape.len()];
    for step in 0..count {
        let flat = if direction == Order::Backward { count - 1 - step } else { step };
        order.iter().rev().fold(flat, |rest, &axis| (position[axis] = rest % shape[axis], rest / shape[axis]).1);
        let total = &mut totals[kept().fold(0, |cell, &axis| cell * shape[axis] + position[axis])];
        *total = total.wrapping_mul(if is_strict(work) { 3 } else { 1 }).wrapping_add(element(&position));
        running[flat] = *total;
    }
    if is_scan { running } else { totals }
}

#[test]
fn random_nests_give_what_plain_loops_do() {
    #[rustfmt::skip]
    let large: [&[usize]; 9] = [
        &[70_001], &[301, 257], &[3, 30_011], &[30_011, 3], &[41, 9, 211], &[17, 5003], &[2, 20, 1500], &[2, 9000, 11],
        &[3, 17, 5, 300],
    ];
    let cases = std::env::var("SWATH_CASES").map_or(100, |count| count.parse().unwrap());
    for seed in 0..cases {
        let rng = &mut Rng::with_seed(seed);
        let small = (0..rng.usize(..5)).map(|_| rng.choice([0, 1, 2, 2, 3, 5, 5, 9, 9, 17, 33]).unwrap()).collect();
        let shape: Vec<usize> = if seed % 2 == 0 { rng.choice(large).unwrap().to_vec() } else { small };
        let (rank, [(x_view, x_len), (y_view, y_len)]) = (shape.len(), [(); 2].map(|()| random_view(rng, &shape)));
        let [x, y] = [x_len, y_len].map(|len| (0..len).map(|_| rng.i64(-99..99)).collect::<Vec<_>>());
        let views = [x_view, y_view];
        let order = if rng.bool() { memory_order(rank, views.iter()) } else { (0..rank).collect() };
        let direction = rng.choice([Order::Forward, Order::Backward]).unwrap();
        let work = match rng.u8(..5) {
            0 if rank > 0 => Work::Scan(rng.usize(..rank), direction),
            1 if rank > 0 => Work::Fold(rng.u64(..1 << rank), direction),
            2 | 3 => Work::Fold(rng.u64(..1 << rank), rng.choice([Order::Regrouped, Order::Dealt]).unwrap()),
            _ => Work::Map,
        };
        let leading = match work {
            Work::Scan(axis, _) => rng.usize(..=shape[axis].min(2)),
            Work::Fold(axes, _) if is_strict(work) && axes.is_power_of_two() => shape[axes.ilog2() as usize].min(2),
            _ => 0,
        };
        let index = |view: &View, position: &[usize]| {
            (0..rank).fold(view.offset as isize, |at, axis| at + position[axis] as isize * view.stride(rank, axis))
        };
        let want =
            expected(&shape, &order, work, |at| x[index(&views[0], at) as usize] - y[index(&views[1], at) as usize]);

        let (nest, mut got) = (Nest::new(&shape, &order, &views, work, 4), vec![-1; want.len()]);
        let context = format!("seed {seed}: {work:?} of {shape:?} in {order:?}, {views:?}");
        let kernel =
            compile(&nest.plan, work, Scalar::I64, leading).unwrap_or_else(|error| panic!("{context}\n{error}"));
        Threads::new(3).run(|| kernel.call::<()>((&mut got, &x, &y, &nest.sizes[..]))).expect(&context);
        assert!(got == want, "{context}");
    }
}

#[test]
fn a_sum_of_floats_has_the_documented_bits_on_any_number_of_threads() {
    for (length, width) in [(100, 1), (400_003, 1), (50_000, 9), (300, 1000), (40, 9000)] {
        let mut rng = Rng::with_seed(1);
        let x: Vec<f64> = (0..length * width).map(|_| rng.f64()).collect();
        let dealt = |items: &[f64]| {
            let mut totals: Vec<f64> = (0..PARTIALS).map(|at| items.iter().skip(at).step_by(PARTIALS).sum()).collect();
            while let half @ 1.. = totals.len() / 2 {
                totals = (0..half).map(|at| totals[at] + totals[at + half]).collect();
            }
            totals[0]
        };
        let total = |column: usize| {
            let items: Vec<f64> = x.iter().skip(column).step_by(width).copied().collect();
            let blocks = items.chunks(block_length(length, width));
            blocks.map(|block| if width == 1 { dealt(block) } else { block.iter().sum() }).sum()
        };
        let (want, work): (Vec<f64>, _) = ((0..width).map(total).collect(), Work::Fold(1, Order::Dealt));
        let nest = Nest::new(&[length, width], &[0, 1], &[View::dense(&[length, width]), View::dense(&[])], work, 1);
        let kernel = compile(&nest.plan, work, Scalar::F64, 0).unwrap();
        for threads in [1, 2, 5] {
            let mut got = vec![0.0; width];
            Threads::new(threads).run(|| kernel.call::<()>((&mut got, &x, &[0.0], &nest.sizes[..]))).unwrap();
            assert!(got == want, "{length} by {width} on {threads}");
        }
    }
}

#[test]
fn one_plan_serves_shapes_that_merge_alike() {
    let plan = |shape: &[usize]| {
        let order: Shape = (0..shape.len()).collect();
        Nest::new(shape, &order, &[View::dense(shape)], Work::Map, 1).plan
    };
    let mut cache = Cache::<u32>::default();
    for shape in [&[100][..], &[7, 1, 30], &[2, 3, 4, 5]] {
        *cache.entry(&("negate", plan(shape))) += 1;
    }
    assert_eq!(*cache.entry(&("negate", plan(&[9]))), 3);
    assert_eq!(*cache.entry(&("negat", plan(&[9]))), 0);
    assert_eq!(*cache.entry(&("negate", plan(&[1_000_000]))), 0);
}

#[test]
fn overlap_tells_in_place_from_shifted() {
    let (list, matrix) = (View::dense(&[9]), View::dense(&[3, 3]));
    let (backward, transposed) = (list.clone().reversed(0), View::new([(3, 1), (3, 3)]));
    let at = |view, address| Placed { view, address, bytes: 8 };
    assert_eq!(at(&list, 800).overlap(at(&list, 800)), Overlap::Same);
    assert_eq!(at(&list, 800).overlap(at(&list, 808)), Overlap::Partial);
    assert_eq!(at(&list, 800).overlap(at(&list, 872)), Overlap::Apart);
    assert_eq!(at(&list, 800).overlap(at(&backward, 872)), Overlap::Partial);
    assert_eq!(at(&matrix, 800).overlap(at(&transposed, 800)), Overlap::Partial);
}
