//! `fold` agrees with NumPy for every type, operator and length from 0 to 130, right beside an unmapped page.

#![allow(unsafe_code)]

use crate::{is_full_run, kernels};
use std::process::Command;
use swath::{Arg, Kernel, Module, Scalar, Value, Values};

/// A page that can be used, between two that cannot.
struct Guarded(&'static mut [u8]);

impl Guarded {
    fn new() -> Guarded {
        // SAFETY: the mapping is new and is never freed, and only its accessible page is handed out.
        unsafe {
            let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            let middle = libc::mmap(std::ptr::null_mut(), 3 * page, libc::PROT_NONE, kind, -1, 0).wrapping_add(page);
            assert_eq!(libc::mprotect(middle, page, libc::PROT_READ | libc::PROT_WRITE), 0);
            Guarded(std::slice::from_raw_parts_mut(middle.cast(), page))
        }
    }

    /// Copies of `bytes` at the page's end and at its start.
    fn place(&mut self, bytes: &[u8]) -> [&[u8]; 2] {
        let last = self.0.len() - bytes.len();
        self.0.fill(0x55);
        self.0[last..].copy_from_slice(bytes);
        self.0[..bytes.len()].copy_from_slice(bytes);
        [&self.0[last..], &self.0[..bytes.len()]]
    }
}

fn numpy_cases() -> Option<String> {
    let output = Command::new("python3").args(["-c", include_str!("fold_reference.py")]).output();
    match output {
        Ok(output) if output.status.success() => String::from_utf8(output.stdout).ok(),
        failure => {
            assert!(std::env::var_os("CI").is_none(), "python3 with NumPy is needed: {failure:?}");
            eprintln!("skipped: python3 with NumPy is needed");
            None
        }
    }
}

fn agrees(found: Value, wanted: Value, error: f64) -> bool {
    let (found, wanted) = match (found, wanted) {
        (Value::F32(found), Value::F32(wanted)) => (found.into(), wanted.into()),
        (Value::F64(found), Value::F64(wanted)) => (found, wanted),
        _ => return found == wanted,
    };
    found.to_bits() == wanted.to_bits() || (found - wanted).abs() < error || (found.is_nan() && wanted.is_nan())
}

#[test]
fn fold_agrees_with_numpy() {
    let Some(text) = numpy_cases() else { return };
    let fold = Module::parse(include_str!("../../../../examples/fold.swath")).unwrap().function("fold").unwrap();
    let cases: Vec<[&str; 5]> = text.lines().map(|line| Vec::from_iter(line.split(' ')).try_into().unwrap()).collect();
    let groups: Vec<_> = cases.chunk_by(|a, b| a[..2] == b[..2]).collect();
    assert_eq!(groups.len(), 8 * 7 + 2 * 4);
    let mut page = Guarded::new();
    for group in groups {
        let (scalar, operator): (Scalar, _) = (group[0][0].parse().unwrap(), group[0][1]);
        let compiled: Vec<Kernel> =
            kernels(&fold.clone().bind("T", scalar).unwrap().bind("op", operator).unwrap()).collect();
        for [_, _, hex, result, error] in group {
            let bytes: Vec<u8> =
                (0..hex.len()).step_by(2).map(|k| u8::from_str_radix(&hex[k..k + 2], 16).unwrap()).collect();
            let wanted = Value::from_bits(scalar, result.parse().unwrap());
            for (xs, kernel) in page.place(&bytes).into_iter().flat_map(|xs| compiled.iter().map(move |k| (xs, k))) {
                let length = xs.len() / scalar.bytes();
                // The interpreter is slow, and has no tails to get wrong.
                if kernel.target().is_interpreter() && !is_full_run() && length % 43 > 1 {
                    continue;
                }
                let found = kernel.call::<Values>(&mut [Arg::from_bytes(scalar, xs).unwrap()][..]).unwrap()[0];
                assert!(
                    agrees(found, wanted, error.parse().unwrap()),
                    "{operator} of {length}: {found}, not {wanted}; {kernel:?}"
                );
            }
        }
    }
}
