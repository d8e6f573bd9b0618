//! Each kind of vectorized loop gives what the interpreter gives, at lengths on both sides of every width.

use crate::{is_full_run, targets};
use swath::{Arg, ErrorKind, Function, Kernel, Module, Options, Scalar, Target, Type, Value, Values};

const SAMPLED_LENGTHS: [usize; 15] = [0, 1, 3, 7, 8, 9, 16, 31, 32, 37, 64, 71, 129, 257, 600];

/// Each slice ends at a guard page, and has this many bytes before it, which no kernel may change.
const MARGIN: usize = 256;
const UNTOUCHED: u8 = 0xa5;

struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        self.0 ^ self.0 >> 29
    }

    /// Small numbers repeat, which makes ties, and float sums of them are exact in any order.
    fn lane(&mut self, scalar: Scalar) -> u64 {
        let (choice, small) = (self.next() % 16, (self.next() % 19) as i64 - 9);
        let float = [f64::NAN, -0.0].get(choice as usize).copied().unwrap_or(small as f64);
        match scalar {
            Scalar::F32 => (float as f32).to_bits().into(),
            Scalar::F64 => float.to_bits(),
            _ if choice < 8 => small as u64,
            _ if choice == 8 => 1 << (8 * scalar.bytes() - 1),
            _ => self.next(),
        }
    }
}

/// The results and all slices as text, in which every NaN is the same. `short` is a parameter, and the length
/// that it gets instead.
fn outcome(
    kernel: &Kernel,
    memory: &mut [&mut [u8]],
    length: usize,
    short: Option<(usize, usize)>,
) -> Result<String, ErrorKind> {
    let mut random = Random(length as u64);
    let types: Vec<Type> = kernel.signature().parameters().iter().map(|parameter| parameter.ty()).collect();
    let mut buffers = Vec::new();
    for (place, (ty, bytes)) in types.iter().zip(memory).enumerate() {
        let (size, count) =
            (ty.element().bytes(), short.filter(|short| short.0 == place).map_or(length, |short| short.1));
        let count = if matches!(ty, Type::Scalar(_)) { 1 } else { count };
        let start = bytes.len() - count * size;
        bytes[start - MARGIN..start].fill(UNTOUCHED);
        for lane in bytes[start..][..count * size].chunks_mut(size) {
            lane.copy_from_slice(&random.lane(ty.element()).to_le_bytes()[..size]);
        }
        buffers.push((bytes, start..start + count * size));
    }
    let value = |scalar, bytes: &[u8]| {
        Value::from_bits(scalar, bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    };
    let mut args: Vec<Arg> = Vec::new();
    for (&ty, (bytes, range)) in types.iter().zip(&mut buffers) {
        args.push(match ty {
            Type::Scalar(scalar) => value(scalar, &bytes[range.clone()]).into(),
            _ => Arg::from_bytes_mut(ty.element(), &mut bytes[range.clone()]).unwrap(),
        });
    }
    let results = kernel.call::<Values>(&mut args[..]).map_err(|error| error.kind());
    for (bytes, range) in &buffers {
        let margin = &bytes[range.start - MARGIN..range.start];
        assert!(margin == [UNTOUCHED; MARGIN], "a write before a slice of {length} on {}", kernel.target());
    }
    let mut values = results?.to_vec();
    for (ty, (bytes, range)) in types.iter().zip(&buffers) {
        values.extend(bytes[range.clone()].chunks(ty.element().bytes()).map(|lane| value(ty.element(), lane)));
    }
    Ok(format!("{values:?}"))
}

/// ARMv7 must refuse to vectorize a loop of `f64`, which then runs as it is.
fn compile(function: &Function, target: Target) -> Kernel {
    function.clone().target(target).compile().unwrap_or_else(|error| {
        assert!(target.satisfies("armv7").unwrap() && error.to_string().contains("no `f64` lanes"), "{error}");
        function.clone().options(Options::new().target(target).skip_pass("vectorize").unwrap()).compile().unwrap()
    })
}

#[test]
fn every_kind_of_loop_agrees_with_the_interpreter() {
    let module = Module::parse(include_str!("../../../../tests/loops/kinds.swath")).unwrap();
    let lengths: Vec<usize> = if is_full_run() { (0..=600).collect() } else { SAMPLED_LENGTHS.into() };
    let mut memory = Vec::new();
    for function in module.functions() {
        let kernels: Vec<Kernel> = targets().map(|target| compile(&function, target)).collect();
        let parameters = kernels[0].signature().parameters().len();
        memory.resize_with(parameters.max(memory.len()), crate::guarded::memory);
        let mut answers = 0;
        // A check that is wrong by one shows only where a slice lacks exactly one element, and a tail
        // that overshoots only where the slice ends in the last vector.
        let ends = [(150, 75), (96, 95), (99, 97), (3, 1)];
        let shortened = (0..parameters).flat_map(|place| ends.map(|(length, short)| (length, Some((place, short)))));
        for (length, short) in lengths.iter().map(|&length| (length, None)).chain(shortened) {
            // Of several possible traps, any may be reported.
            let want = outcome(&kernels[0], &mut memory, length, short).ok();
            answers += usize::from(want.is_some());
            for kernel in &kernels[1..] {
                let (name, target) = (function.name(), kernel.target());
                assert_eq!(
                    outcome(kernel, &mut memory, length, short).ok(),
                    want,
                    "`{name}` on {target}, length {length}, short {short:?}"
                );
            }
        }
        assert!(answers > lengths.len() / 2, "`{}` mostly traps, so it shows little", function.name());
    }
}
