//! The System V x86-64 calling convention, for a signature that is known only at run time.
//!
//! A call is described by an array of words: the six general argument registers, the eight float ones, the arguments on
//! the stack, and the results. The interpreter reads the same array.

use crate::{Signature, Type};

const GENERAL: usize = 6;
const REGISTERS: usize = GENERAL + 8;

/// Where the parts of one kernel's calls go.
pub struct Layout {
    /// The word for each C parameter: scalars, slices' addresses and lengths, and then the results' addresses.
    pub places: Box<[u32]>,
    /// The words that receive the results. They are the last.
    pub results: std::ops::Range<usize>,
}

impl Layout {
    pub fn new(signature: &Signature) -> Layout {
        let (mut general, mut float, mut stack) = (0..GENERAL, GENERAL..REGISTERS, REGISTERS..);
        let parameters = signature.parameters().iter().flat_map(|parameter| {
            let is_float = matches!(parameter.ty(), Type::Scalar(scalar) if scalar.is_float());
            std::iter::repeat_n(is_float, 1 + usize::from(parameter.ty().is_slice() && parameter.length().is_none()))
        });
        let place = |is_float| if is_float { float.next() } else { general.next() }.or_else(|| stack.next());
        let places = parameters.chain(signature.results().iter().map(|_| false)).filter_map(place);
        let places = places.map(|place| place as u32).collect();
        Layout { places, results: stack.start..stack.start + signature.results().len() }
    }

    /// # Safety
    /// `entry` is a function with this layout that returns 32 bits, and is safe to call with the arguments in `words`.
    #[inline(always)]
    #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
    pub unsafe fn call(&self, entry: *const u8, words: *mut u64) -> u32 {
        let mut status = entry.expose_provenance();
        // SAFETY: by this function's contract. The stack is aligned on entry to an `asm!` block, stays so by padding an
        // odd number of words, and is restored from r12, which the callee preserves.
        unsafe {
            let (general, float) =
                (|k: usize| words.add(k).read(), |k: usize| f64::from_bits(words.add(GENERAL + k).read()));
            std::arch::asm!(
                "mov r12, rsp",
                "test r11, r11",
                "jz 3f",
                "test r11, 1",
                "jz 2f",
                "push r11",
                "2: push qword ptr [r10 + 8 * r11 - 8]",
                "dec r11",
                "jnz 2b",
                "3: call rax",
                "mov rsp, r12",
                inout("rax") status,
                in("r10") words.add(REGISTERS), in("r11") self.results.start - REGISTERS, out("r12") _,
                in("rdi") general(0), in("rsi") general(1), in("rdx") general(2),
                in("rcx") general(3), in("r8") general(4), in("r9") general(5),
                in("xmm0") float(0), in("xmm1") float(1), in("xmm2") float(2), in("xmm3") float(3),
                in("xmm4") float(4), in("xmm5") float(5), in("xmm6") float(6), in("xmm7") float(7),
                clobber_abi("sysv64"),
            );
        }
        status as u32
    }

    /// # Safety
    /// It is never reached, since no code can be loaded here.
    #[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
    pub unsafe fn call(&self, _entry: *const u8, _words: *mut u64) -> u32 {
        unreachable!()
    }
}
