//! AAPCS with floats in VFP registers.
//!
//! Its places have 32 bits and are not filled in order, so the words stay a plain list, which each call rearranges.

use crate::Scalar;
use smallvec::SmallVec;

pub const IS_KNOWN: bool = true;
pub const GENERAL: usize = 0;
pub const FLOAT: usize = 0;

/// A call's places are `s0` to `s15`, `r0` to `r3`, and the stack.
const SINGLES: usize = 16;
const REGISTERS: usize = SINGLES + 4;

pub struct Caller {
    /// For each word, its first place, and whether it takes two.
    moves: Box<[(usize, bool)]>,
    /// An even number.
    stack_places: usize,
}

impl Caller {
    pub fn new(parameters: impl Iterator<Item = Scalar>) -> Caller {
        let (mut free_singles, mut general, mut stack) = (u16::MAX, SINGLES, REGISTERS);
        let place = |scalar: Scalar| {
            let count = scalar.bytes().div_ceil(4);
            let register = if scalar.elem().is_float() {
                let mask = (1 << count) - 1;
                let first = (0..SINGLES).step_by(count).find(|first| free_singles >> first & mask == mask);
                // Once a float is on the stack, no later one fills a gap.
                free_singles &= first.map_or(0, |first| !(mask << first));
                first
            } else {
                general = general.next_multiple_of(count) + count;
                (general <= REGISTERS).then(|| general - count)
            };
            let first = register.unwrap_or_else(|| {
                stack = stack.next_multiple_of(count) + count;
                stack - count
            });
            (first, count == 2)
        };
        let moves = parameters.map(place).collect();
        Caller { moves, stack_places: (stack - REGISTERS).next_multiple_of(2) }
    }

    /// # Safety
    /// As for `Layout::call`.
    pub unsafe fn call(&self, entry: *const u8, words: *mut u64, _stack_words: usize) -> u32 {
        let mut places = SmallVec::<[u32; 128]>::from_elem(0, REGISTERS + self.stack_places);
        for (index, &(first, is_wide)) in self.moves.iter().enumerate() {
            // SAFETY: by this function's contract there is a word for each parameter.
            let word = unsafe { words.add(index).read() };
            places[first] = word as u32;
            if is_wide {
                places[first + 1] = (word >> 32) as u32;
            }
        }
        let status: u32;
        // SAFETY: by this function's contract. The stack stays aligned by an even number of pushes, and is restored
        // from r4, which the callee preserves.
        unsafe {
            std::arch::asm!(
                "mov r4, sp",
                "vldmia r0!, {{d0-d7}}",
                "2: cmp r1, #0",
                "beq 3f",
                "add r2, r0, r1, lsl #2",
                "ldr r2, [r2, #12]",
                "push {{r2}}",
                "sub r1, r1, #1",
                "b 2b",
                "3: ldm r0, {{r0-r3}}",
                "blx r12",
                "mov sp, r4",
                inout("r0") places.as_ptr() => status, in("r1") self.stack_places, in("r12") entry, out("r4") _,
                clobber_abi("C"),
            );
        }
        status
    }
}
