//! Memory between two pages that cannot be touched, so that an access past a slice at either end of it faults.

#![allow(unsafe_code)]

/// A whole number of pages of any size.
const BYTES: usize = 1 << 16;

/// It is never freed.
pub fn memory() -> &'static mut [u8] {
    let mut all = std::mem::ManuallyDrop::new(region::alloc(3 * BYTES, region::Protection::READ_WRITE).unwrap());
    // SAFETY: the mapping is new and is never freed, and only its accessible middle is handed out.
    unsafe {
        let middle = all.as_mut_ptr::<u8>().add(BYTES);
        for guard in [middle.sub(BYTES), middle.add(BYTES)] {
            region::protect(guard, BYTES, region::Protection::NONE).unwrap();
        }
        std::slice::from_raw_parts_mut(middle, BYTES)
    }
}
