use super::kernels;
use crate::{check_error, function};
use swath::{Array, ErrorKind, Module, Value, Values, View};

/// Numbers beside the powers of two where a word, or half a word, ends, and random ones of every length.
fn pairs() -> [Vec<u128>; 2] {
    let beside = |power: u32| [(1u128 << power) - 1, 1 << power, (1 << power) + 1];
    let edges = [0, 32, 63, 64, 96, 127].into_iter().flat_map(beside).flat_map(|x| [x, x.wrapping_neg()]);
    let (edges, mut rng): (Vec<u128>, _) = (edges.collect(), fastrand::Rng::with_seed(1));
    let mut random = || (rng.i128(..) >> rng.u32(..128)) as u128;
    let random: Vec<(u128, u128)> =
        (0..if crate::is_full_run() { 50_000 } else { 500 }).map(|_| (random(), random())).collect();
    let all = edges.iter().flat_map(|&a| edges.iter().map(move |&b| (a, b))).chain(random);
    <[_; 2]>::from(all.unzip::<_, _, Vec<_>, Vec<_>>())
}

/// Each expression of `a`, `b` and `T` means the same in both languages.
macro_rules! check {
    ($ty:ty, $a:ident $b:ident: $($expression:expr,)*) => {{
        type T = $ty;
        let texts = [$(stringify!($expression)),*];
        let body: String = texts.iter().enumerate().map(|(k, text)| format!("row[{k}] = ({text}) as T;\n")).collect();
        let source = format!(
            "fn f<T>(out: &mut [T], xs: &[T], ys: &[T]) {{
                for (row, (&a, &b)) in out.chunks_exact_mut({}).zip(xs.iter().zip(ys)) {{ {body} }}
            }}",
            texts.len()
        );
        let [xs, ys] = pairs().map(|all| all.into_iter().map(|x| x as T).collect::<Vec<T>>());
        for kernel in kernels(&function(&source).bind("T", stringify!($ty)).unwrap()) {
            let mut out: Vec<T> = vec![0; texts.len() * xs.len()];
            kernel.call::<()>((&mut out, &xs, &ys)).unwrap();
            for (row, (&$a, &$b)) in out.chunks(texts.len()).zip(xs.iter().zip(&ys)) {
                for ((found, wanted), text) in row.iter().zip([$(($expression) as T),*]).zip(texts) {
                    assert!(*found == wanted, "`{text}` of {} and {} is {found}, not {wanted}, by {kernel:?}", $a, $b);
                }
            }
        }
    }};
}

#[test]
#[allow(clippy::unnecessary_cast)]
fn each_operation_gives_what_rust_does() {
    macro_rules! all {
        ($ty:ty) => {
            check! { $ty, a b:
                a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_neg(), a & b | a ^ !b,
                a.wrapping_div(if b == 0 { 10 } else { b }), a.wrapping_rem(if b == 0 { 10 } else { b }),
                a / 10, a % 1_000_000_000_000_000_000, a / 100_000_000_000_000_000_000, a / 1024,
                a.overflowing_add(b).1, a.overflowing_sub(b).1, a.overflowing_mul(b).1, a.overflowing_mul(b).0,
                a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b), a.abs_diff(b),
                a < b, a <= b, a == b, a.min(b), a.max(b), if a > b { 1 } else { a },
                a.wrapping_shl(b as u32), a.wrapping_shr(b as u32), a.rotate_left(b as u32), a.rotate_right(b as u32),
                a.count_ones(), a.leading_zeros(), a.trailing_zeros(), a.swap_bytes(), a.reverse_bits(),
                (a as i64 as T).wrapping_mul(b as i64 as T), (a as u64 as T).wrapping_mul(b as u64 as T),
                (a as f32).to_bits(), (a as f64).to_bits(), a as f64 * 1.5, a as f32 / b as f32, a as i8,
            }
        };
    }
    all!(i128);
    all!(u128);
}

#[test]
fn scalars_take_two_words_among_other_arguments() {
    let source = "fn f(k: u8, a: i128, x: f32, total: &mut u128, b: [i128; 2]) -> (f32, i128, u8, u128) {
        *total += 1;
        (x, a - b[1], k, *total)
    }";
    for kernel in kernels(&function(source)) {
        let (mut total, b) = ([u64::MAX.into()], [0, 1i128 << 100]);
        let results = kernel.call::<(f32, i128, u8, u128)>((7u8, -1i128, 0.5f32, &mut total, &b)).unwrap();
        assert_eq!((results, total), ((0.5, -1 - b[1], 7, 1 << 64), [1u128 << 64]));
        let values = kernel.call::<Values>((7u8, i128::MAX, 0.5f32, &mut total, &b)).unwrap();
        assert_eq!(values[1..3], [Value::I128(i128::MAX - b[1]), Value::U8(7)]);
        check_error(
            kernel.call::<Values>((7u8, 1i64, 0.5f32, &mut total, &b)),
            ErrorKind::Usage,
            "`a` was given a `i64`",
        );
    }
}

#[test]
fn an_index_is_checked_in_elements() {
    for kernel in crate::kernels(&function("fn f(xs: &[i128], i: usize) -> i128 { xs[i] + xs.len() as i128 }")) {
        assert_eq!(kernel.call::<i128>((&[5i128, i128::MIN], 1usize)).unwrap(), i128::MIN + 2);
        let error = kernel.call::<i128>((&[5i128, 6], 2usize)).unwrap_err();
        assert!(error.to_string().contains("the length is 2"), "{error}");
    }
}

#[test]
fn both_words_are_bound_and_kept_in_bitcode() {
    let module = Module::parse("fn f(a: i128, xs: &[u128], i: usize) -> i128 { a + xs[i] as i128 }").unwrap();
    let table = [1, 3u128 << 64];
    let bound = |a: i128| module.function("f").unwrap().bind("a", a).unwrap().bind("xs", &table).unwrap();
    let cache = swath::Cache::default();
    for a in [-1, u64::MAX.into()] {
        let library = Module::from_bitcode("f.swbc", &module.to_bitcode_with([&bound(a)]).unwrap()).unwrap();
        for kernel in [cache.compile(&bound(a)).unwrap(), library.function("f").unwrap().compile().unwrap()] {
            assert_eq!(kernel.call::<i128>(1usize).unwrap(), a + (3 << 64));
        }
    }
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Entry {
    weight: swath::f16,
    cents: i128,
    id: u32,
}
swath::record!(Entry { weight, cents, id });

#[test]
fn records_arrays_and_rows_hold_them() {
    let source = "#[repr(C)] struct Entry { weight: f16, cents: i128, id: u32 }
    fn f(entries: &mut [Entry], rates: &Array<i128, 2>, rows: &[&[u128]]) -> (Array<i128, 1>, i128) {
        let mut all = Array::zeros([entries.len()]);
        for (i, entry) in entries.iter_mut().enumerate() {
            entry.cents *= rates[[i, 1]] + entry.weight as i128 + entry.id as i128;
            all[[i]] = entry.cents + 1;
        }
        (all, rows[1][rows[1].len() - 1] as i128)
    }";
    let entry = |cents| Entry { weight: swath::f16::ONE, cents, id: 2 };
    let (rates, rows) = ([0, 1i128 << 70, 0, -4], [vec![], vec![5u128, 7 << 64]]);
    for kernel in crate::kernels(&function(source)) {
        let (mut entries, rates) = ([entry(2), entry(1 << 80)], View::new(&rates, [2, 2]).unwrap());
        let (all, last) = kernel.call::<(Array<i128, 1>, i128)>((&mut entries, rates, &rows)).unwrap();
        assert_eq!(entries, [entry((1 << 71) + 6), entry(-1 << 80)]);
        assert_eq!((&all[..], last), (&[(1 << 71) + 7, (-1 << 80) + 1][..], 7 << 64));
    }
}
