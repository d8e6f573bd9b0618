//! Machine code gives the interpreter's answers. One kernel holds every built-in of a type and lane count.

use crate::catalog::{self, NUMBERS, PARAMETERS};
use crate::sample;
use swath::{Arg, Function, Module, Scalar, Target, Value};

const EDGES: usize = 12;
/// Room for every pair of edge values, and whole vectors of any size.
const COUNT: usize = 192;
/// Some operands are read at an offset.
const LENGTH: usize = COUNT + 128;

fn edges(scalar: Scalar) -> [u64; EDGES] {
    let floats =
        [0.0, -0.0, 1.0, -2.5, 0.49999997, 255.5, 1e-40, 4294967296.0, -1e19, f64::MAX, -f64::INFINITY, f64::NAN];
    let sign = 1 << (8 * scalar.bytes() - 1);
    match scalar {
        Scalar::F32 => floats.map(|number| (number as f32).to_bits().into()),
        Scalar::F64 => floats.map(f64::to_bits),
        _ => [0, 1, 7, 100, 128, 255, sign - 1, sign, sign + 1, 0x0123_4567_89ab_cdef, !6, !0],
    }
}

/// The bytes of a slice, aligned for any element.
#[derive(Clone)]
struct Buffer(Scalar, Vec<u64>);

impl Buffer {
    fn new(scalar: Scalar, length: usize, lane: impl Fn(usize) -> u64) -> Buffer {
        let bytes: Vec<u8> = (0..length).flat_map(|k| lane(k).to_le_bytes().into_iter().take(scalar.bytes())).collect();
        Buffer(scalar, bytemuck::pod_collect_to_vec(&bytes))
    }

    fn shared(&self) -> Arg<'_> {
        Arg::from_bytes(self.0, bytemuck::cast_slice(&self.1)).unwrap()
    }

    fn mutable(&mut self) -> Arg<'_> {
        Arg::from_bytes_mut(self.0, bytemuck::cast_slice_mut(&mut self.1)).unwrap()
    }

    /// The elements as text, in which all NaNs look alike.
    fn elements(&self) -> impl Iterator<Item = String> {
        let lane = |bytes: &[u8]| bytes.iter().rev().fold(0, |lane, &byte| lane << 8 | u64::from(byte));
        let lanes = bytemuck::cast_slice(&self.1).chunks(self.0.bytes()).map(lane);
        lanes.map(|lane| format!("{:?}", Value::from_bits(self.0, lane)))
    }
}

/// Runs the kernel, and returns `out`, `ys` and `bitmap`.
fn run(function: Function, scalar: Scalar, results: usize) -> [Buffer; 3] {
    let edges = edges(scalar);
    let xs = Buffer::new(scalar, LENGTH, |k| edges[k % EDGES]);
    let others = Buffer::new(scalar, LENGTH, |k| edges[k / EDGES % EDGES]);
    let indexes = Buffer::new(Scalar::U32, LENGTH, |k| (k * k * 7 + k / 3) as u64 % LENGTH as u64);
    let bitmap = Buffer::new(Scalar::U8, LENGTH, |k| k as u64 * 73);
    let mut written = [Buffer::new(scalar, results * COUNT, |_| 0), xs.clone(), bitmap];
    let mut args: Vec<Arg> = written.iter_mut().map(Buffer::mutable).collect();
    args.extend([xs.shared(), others.shared(), indexes.shared()]);
    function.compile().and_then(|kernel| kernel.call::<()>(&mut args[..])).unwrap_or_else(|error| panic!("{error}"));
    written
}

fn check(scalar: Scalar, lanes: usize, targets: impl IntoIterator<Item = Target>) {
    let mut entries = catalog::entries(scalar, lanes);
    // The sign of a NaN is unspecified, so it must not be copied.
    entries.iter_mut().for_each(|entry| {
        entry.expression = entry.expression.replace("copysign(a, b)", "copysign(a, max_num(b, -1.0))")
    });
    let statements = entries.iter().enumerate().map(|(index, entry)| {
        format!("{{ let r = {}; store(out, {} + i, {}); }}\n", entry.expression, index * COUNT, entry.vector())
    });
    let body: String = statements.collect();
    let source = format!(
        "fn everything<T, const N: usize>({PARAMETERS}) {{ for i in (0..{COUNT}).step_by(N) {{ {}\n{body} }} }}",
        catalog::prologue(&body)
    );
    let function =
        Module::parse(&source).and_then(|module| module.function("everything")?.bind("T", scalar)?.bind("N", lanes));
    let function = function.unwrap_or_else(|error| panic!("{error}"));
    let wanted = run(function.clone().target(Target::native().interpreted()), scalar, entries.len());
    for target in targets {
        if let Err(reason) = target.check_executable() {
            eprintln!("skipped: {reason}");
            continue;
        }
        let found = run(function.clone().target(target), scalar, entries.len());
        for (slice, (wanted, found)) in wanted.iter().zip(&found).enumerate().filter(|(_, (a, b))| a.1 != b.1) {
            for (index, (wanted, found)) in wanted.elements().zip(found.elements()).enumerate() {
                let name = [&entries[index / COUNT].name[..], "the stores", "store_bits"][slice];
                assert_eq!(found, wanted, "{name} of {lanes} x {scalar} on {target}, at {}", index % COUNT);
            }
        }
    }
}

#[test]
fn every_built_in_agrees_with_the_interpreter() {
    // `tools/cross` names an emulator, which is slow.
    let step = if std::env::var_os("SWATH_RUNNER").is_some() { 44 } else { 8 };
    sample(shapes(), step).for_each(|(scalar, lanes)| check(scalar, lanes, Target::all()));
}

#[test]
#[cfg(all(feature = "opencl", target_arch = "x86_64"))]
fn every_built_in_agrees_with_the_interpreter_on_a_device() {
    if let Err(reason) = Target::opencl().check_executable() {
        assert!(std::env::var_os("CI").is_none(), "{reason}");
        return eprintln!("skipped: {reason}");
    }
    sample(shapes(), 8).for_each(|(scalar, lanes)| check(scalar, lanes, [Target::opencl()]));
}

fn shapes() -> impl Iterator<Item = (Scalar, usize)> {
    NUMBERS.into_iter().flat_map(|scalar| (0..=6).map(move |power| (scalar, 1 << power)))
}
