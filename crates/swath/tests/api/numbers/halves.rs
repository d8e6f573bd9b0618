use super::kernels;
use crate::function;
use swath::{Element, Scalar, Value, bf16, f16};

const CAST: &str = "fn f<T, U>(out: &mut [U], xs: &[T]) { for i in 0..xs.len() { out[i] = xs[i] as U; } }";

/// `xs as U` gives the bits of `wanted`, or a NaN where that does.
fn check<T: Element, U: Element>(xs: &[T], wanted: impl Fn(T) -> U) {
    let bits = |x: U| {
        let value: Value = x.into();
        (!matches!(value.convert(Scalar::F64), Some(Value::F64(x)) if x.is_nan())).then(|| value.to_bits())
    };
    for kernel in kernels(&function(CAST).bind("T", T::SCALAR).unwrap().bind("U", U::SCALAR).unwrap()) {
        let mut out = vec![wanted(xs[0]); xs.len()];
        kernel.call::<()>((&mut out, xs)).unwrap();
        for (&x, found) in xs.iter().zip(out) {
            assert_eq!(bits(found), bits(wanted(x)), "{} as {} by {kernel:?}", x.into(), U::SCALAR);
        }
    }
}

/// Every pattern of 16 bits in a full run, and else those at the ends of each binade, with a few from its middle.
fn patterns() -> impl Iterator<Item = u16> {
    (0..=u16::MAX).filter(|bits| crate::is_full_run() || bits.wrapping_add(1) % 128 < 3 || bits % 61 == 0)
}

#[test]
fn widening_is_exact() {
    check(&patterns().map(f16::from_bits).collect::<Vec<_>>(), f16::to_f32);
    check(&patterns().map(bf16::from_bits).collect::<Vec<_>>(), bf16::to_f64);
}

#[test]
fn an_f32_is_rounded_to_nearest_even() {
    // Each number of the type, the middle between it and the next, and the neighbours of those.
    let around = |low: f32, high: f32| {
        let middle = low + (high - low) / 2.0;
        [low, low.next_up(), middle.next_down(), middle, middle.next_up()]
    };
    let far = [65519.99, 65520.0, 1e30, f32::MAX, 1e-45, f32::from_bits(0x7f80_0001), f32::from_bits(0xffff_ffff)];
    let inputs = |value: fn(u16) -> f32| {
        patterns().flat_map(|bits| around(value(bits), value(bits.wrapping_add(1)))).chain(far).collect::<Vec<f32>>()
    };
    check(&inputs(|bits| f16::from_bits(bits).to_f32()), f16::from_f32);
    check(&inputs(|bits| bf16::from_bits(bits).to_f32()), bf16::from_f32);
}

/// The `half` crate drops an `f64`'s last bits first, so here the answers follow from how the inputs are made.
#[test]
fn wider_numbers_are_rounded_only_once() {
    let middle = |bits: u16| f16::from_bits(bits).to_f64().midpoint(f16::from_bits(bits + 1).to_f64());
    let middles: Vec<f64> = patterns().filter(|&bits| bits < f16::MAX.to_bits()).map(middle).collect();
    let above: Vec<f64> = middles.iter().map(|middle| middle.next_up()).collect();
    check(&above, |x| f16::from_f32((x as f32).next_up()));
    let below: Vec<f64> = middles.iter().map(|middle| -middle.next_down()).collect();
    check(&below, |x| f16::from_f32((x as f32).next_up()));

    let above: Vec<i64> = (9..63).map(|power| (1 << power) + (1 << (power - 8)) + 1).collect();
    check(&above, |x| bf16::from_f32((129u128 << (x.ilog2() - 7)) as f32));
}

#[test]
fn halves_are_passed_returned_and_bound() {
    let pick = function("fn f(x: f32, a: f16, b: bf16) -> (bf16, f32, f16) { (b, x + a as f32, max(a, b as f16)) }");
    let (a, b) = (f16::from_f32(0.1), bf16::from_f32(-3.0));
    for kernel in kernels(&pick) {
        assert_eq!(kernel.call::<(bf16, f32, f16)>((1f32, a, b)).unwrap(), (b, 1.0 + a.to_f32(), a));
    }
    let bound = pick.bind("a", 0.1).unwrap().compile().unwrap();
    assert_eq!(bound.call::<(bf16, f32, f16)>((0f32, b)).unwrap(), (b, a.to_f32(), a));
}
