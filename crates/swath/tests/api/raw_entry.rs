//! `Kernel::as_ptr` checks what a caller in C can get wrong.

#![allow(unsafe_code)]

use crate::{check_error, function, kernels};
use swath::{Arg, ErrorKind, Kernel, Object, Trap};

/// # Safety
/// `F` is a pointer to a function of the kernel's C signature.
unsafe fn entry<F>(kernel: &Kernel) -> Option<F> {
    // SAFETY: by this function's contract.
    kernel.as_ptr().map(|pointer| unsafe { std::mem::transmute_copy(&pointer) })
}

fn outcome(kernel: &Kernel, status: u32) -> swath::Result<()> {
    kernel.trap(status).map_or(Ok(()), Err)
}

#[test]
fn overlapping_slices_trap_before_anything_is_written() {
    let source = "fn f(out: &mut [u32], xs: &[u32]) { #[parallel] for i in 0..out.len() { out[i] = xs[i] + 1; } }";
    for kernel in kernels(&function(source)) {
        // SAFETY: that is its signature.
        let Some(f) = (unsafe { entry::<extern "C" fn(*mut u32, usize, *const u32, usize) -> u32>(&kernel) }) else {
            continue;
        };
        let mut all = [0u32; 80];
        let mut call = |out: usize, xs: usize| {
            let start = all.as_mut_ptr();
            outcome(&kernel, f(start.wrapping_add(out), 40, start.wrapping_add(xs), 40))
        };
        for (out, xs) in [(0, 0), (1, 0), (0, 39), (40, 1)] {
            check_error(call(out, xs), ErrorKind::Trap(Trap::OverlappingSlices), "kernel.swath:1:");
        }
        call(40, 0).unwrap();
        assert_eq!(all, std::array::from_fn(|i| u32::from(i >= 40)));
    }
}

#[test]
fn a_small_stack_traps_and_a_large_one_gets_the_budget() {
    let recursive = "fn f(n: usize) -> usize { if n == 0 { 0 } else { (f(n - 1) ^ n) * 3 } }";
    // Wine gives a thread at least 1 MiB.
    let large = "fn f(n: usize) -> usize { let mut big = [1u8; 1_000_000]; big[n] = 7; big[n / 2] as usize }";
    for kernel in [recursive, large].into_iter().flat_map(|source| kernels(&function(source)).collect::<Vec<_>>()) {
        // SAFETY: that is its signature.
        let Some(f) = (unsafe { entry::<extern "C" fn(usize, &mut usize) -> u32>(&kernel) }) else { continue };
        let on_thread = |bytes: usize| {
            let mut result = 0;
            let call = || outcome(&kernel, f(50_000, &mut result));
            std::thread::scope(|scope| {
                std::thread::Builder::new().stack_size(bytes).spawn_scoped(scope, call).unwrap().join().unwrap()
            })?;
            Ok(result)
        };
        check_error(on_thread(64 << 10), ErrorKind::Trap(Trap::StackExhausted), "kernel.swath:1:");
        assert_eq!(on_thread(8 << 20).unwrap(), kernel.call::<usize>(50_000usize).unwrap());
    }
}

#[test]
fn too_many_slices_for_c_to_check_are_no_obstacle_to_rust() {
    let parameters: String = (0..500).map(|k| format!("x{k}: &mut [u8], ")).collect();
    let f = function(&format!("fn f({parameters}) {{ x499[0] = 7; }}"));
    let (kernel, mut slices) = (f.compile().unwrap(), [[0u8]; 500]);
    kernel.call::<()>(&mut slices.iter_mut().map(|slice| Arg::from(&mut slice[..])).collect::<Vec<_>>()[..]).unwrap();
    assert_eq!((kernel.as_ptr(), slices[499]), (None, [7]));
    check_error(Object::new().add("f", &f.target("avx2".parse().unwrap())), ErrorKind::Usage, "100000 pairs");
}

#[test]
fn an_object_replaces_the_c_librarys_functions_only_on_request() {
    let (f, mut object) = (function("fn f() {}").target("avx2".parse().unwrap()), Object::new());
    for symbol in ["cbrt", "sinf", "malloc", "select", "stdout", "__stack_chk_fail"] {
        check_error(object.add(symbol, &f), ErrorKind::Usage, "add_replacing");
        object.add_replacing(symbol, &f).unwrap();
    }
    ["cbr", "dot", "_hidden"].into_iter().for_each(|symbol| object.add(symbol, &f).unwrap());
}
