//! Windows can walk a stack that has kernels on it.

#![allow(unsafe_code)]

use crate::{host::with_host, kernels};
use std::sync::Mutex;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn RtlCaptureStackBackTrace(skipped: u32, most: u32, frames: *mut usize, hash: *mut u32) -> u16;
    fn RtlLookupFunctionEntry(address: usize, base: *mut usize, history: *mut u8) -> *const u8;
}

/// The innermost comes first.
fn return_addresses() -> Vec<usize> {
    let mut frames = [0; 200];
    // SAFETY: there is room for that many.
    let count = unsafe { RtlCaptureStackBackTrace(0, frames.len() as u32, frames.as_mut_ptr(), std::ptr::null_mut()) };
    frames[..count.into()].to_vec()
}

fn is_registered(address: usize) -> bool {
    // SAFETY: it only writes the base.
    !unsafe { RtlLookupFunctionEntry(address, &mut 0, std::ptr::null_mut()) }.is_null()
}

#[test]
fn a_backtrace_from_a_host_function_passes_through_the_kernel() {
    static SEEN: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    let source = "extern fn g();
        #[inline(never)] fn inner(x: f64, k: usize) -> f64 { let mut a = [x; 300]; g(); a[k] += 1.0; a[k / 2] }
        fn f(x: f64, a: usize, b: usize, c: usize, d: usize) -> f64 { inner(x, a + b) * x + (c + d) as f64 }";
    let outer = return_addresses().split_off(2);
    assert!(outer.len() > 3);
    for kernel in kernels(&with_host(source, || *SEEN.lock().unwrap() = return_addresses())) {
        let Some(entry) = kernel.as_ptr() else { continue };
        assert_eq!(kernel.call::<f64>((2.0, 1usize, 2usize, 3usize, 4usize)).unwrap(), 11.0);
        let (seen, code) = (SEEN.lock().unwrap().clone(), entry.addr()..entry.addr() + kernel.code().len());
        let inside: Vec<usize> = seen.iter().copied().filter(|address| code.contains(address)).collect();
        assert!(inside.len() == 2 && seen.ends_with(&outer), "{seen:x?} {outer:x?} {code:x?}");
        assert!(is_registered(inside[0]));
        drop(kernel);
        assert!(!is_registered(inside[0]));
    }
}
