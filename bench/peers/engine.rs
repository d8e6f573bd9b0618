//! `engine.swath` in Rust, function for function. All is safe Rust but the C entries and the prefetch.

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

const AHEAD: usize = 16;

/// Gives each function Swath's C calling convention.
macro_rules! entries {
    ($(fn $name:ident($($slice:ident: &[$elem:ty]),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name($($slice: Slice<$elem>,)* result: &mut u64) -> i32 {
            // SAFETY: the benchmark passes valid slices.
            $(let $slice = unsafe { std::slice::from_raw_parts($slice.0, $slice.1) };)*
            *result = $body;
            0
        }
    )*};
}

/// In registers, it is passed as its two fields would be.
#[repr(C)]
pub struct Slice<T>(*const T, usize);

fn home(key: u64, slots: usize) -> usize {
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize & (slots - 1)
}

fn look_up(table: &[u64], key: u64) -> u64 {
    let slots = table.len() / 2;
    let mut slot = home(key, slots);
    while table[2 * slot] != key && table[2 * slot] != 0 {
        slot = (slot + 1) & (slots - 1);
    }
    table[2 * slot + 1]
}

fn total(text: &[u8], offsets: &[u32], f: impl Fn(&[u8]) -> u64) -> u64 {
    offsets.windows(2).map(|ends| f(&text[ends[0] as usize..ends[1] as usize])).sum()
}

/// Only `str` has a search.
fn ascii(bytes: &[u8]) -> &str {
    // SAFETY: the benchmark's strings are ASCII.
    unsafe { std::str::from_utf8_unchecked(bytes) }
}

entries! {
    fn probe(table: &[u64], keys: &[u64]) {
        let mut sum = 0;
        for i in 0..keys.len() {
            if let Some(&later) = keys.get(i + AHEAD) {
                // SAFETY: a prefetch reads nothing.
                unsafe { _mm_prefetch(table.as_ptr().wrapping_add(2 * home(later, table.len() / 2)).cast(), _MM_HINT_T0) };
            }
            sum += look_up(table, keys[i]);
        }
        sum
    }

    fn probe_without_prefetch(table: &[u64], keys: &[u64]) {
        keys.iter().map(|&key| look_up(table, key)).sum()
    }

    fn prefixes(text: &[u8], offsets: &[u32], pattern: &[u8]) {
        total(text, offsets, |string| string.starts_with(pattern).into())
    }

    fn fixed_suffixes(text: &[u8], offsets: &[u32], _pattern: &[u8]) {
        total(text, offsets, |string| string.ends_with(b"brass").into())
    }

    fn searches(text: &[u8], offsets: &[u32], pattern: &[u8]) {
        total(text, offsets, |string| ascii(string).contains(ascii(pattern)).into())
    }

    fn comparisons(text: &[u8], offsets: &[u32], pattern: &[u8]) {
        total(text, offsets, |string| (string < pattern).into())
    }

    fn numbers(text: &[u8], offsets: &[u32], _pattern: &[u8]) {
        total(text, offsets, |string| u32::from_be_bytes(string[1..5].try_into().unwrap()).into())
    }
}
