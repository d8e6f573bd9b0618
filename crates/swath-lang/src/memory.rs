//! How values lie in memory that the host shares: as C lays them out.
//!
//! ```text
//! #[repr(C)] struct Sample { time: f64, level: f32, channel: u8 }     offsets 0, 8 and 12; size 16; two words of `u64`
//! #[repr(C)] struct Point { x: f32, y: f32, z: f32 }                  offsets 0, 4 and 8; size 12; three words of `f32`
//! ```
//!
//! The IR has only slices of scalars, so a slice of such values is a slice of their *words*. Where all scalars have one
//! type, that is the word. Otherwise the value is *mixed*, and the word is an integer as wide as the widest of them.

use crate::{HostType, Scalar};
use swath_target::Shape;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// In bytes, with the padding at the end. It is never 0.
    pub size: u64,
    pub alignment: u64,
    pub word: Scalar,
    /// How many words it takes.
    pub words: u64,
    pub is_mixed: bool,
    /// Of each field of a struct, in bytes.
    pub offsets: Vec<u64>,
}

/// No larger value has a layout, so sums and products of sizes cannot wrap.
const MAX_BYTES: u64 = 64 << 20;

impl Layout {
    pub(crate) fn of_scalar(scalar: Scalar, shape: Shape) -> Layout {
        let (word, words) = if scalar.is_wide() { (Scalar::U64, 2) } else { (scalar, 1) };
        let size = scalar.bytes(shape).into();
        // Rust aligns an `i128` to 8 bytes on ARMv7, and to 16 on the 64-bit targets.
        let alignment = u64::min(size, (shape.usize_bits / 4).into());
        Layout { size, alignment, word, words, is_mixed: false, offsets: Vec::new() }
    }

    pub(crate) fn repeated(self, count: u64) -> Option<Layout> {
        let size = self.size.checked_mul(count).filter(|size| (1..=MAX_BYTES).contains(size))?;
        Some(Layout { size, words: self.words * count, offsets: Vec::new(), ..self })
    }

    pub(crate) fn of_struct(fields: impl Iterator<Item = Option<Layout>>, shape: Shape) -> Option<Layout> {
        let fields: Vec<Layout> = fields.collect::<Option<_>>()?;
        let (mut offsets, mut end) = (Vec::with_capacity(fields.len()), 0_u64);
        for field in &fields {
            offsets.push(end.next_multiple_of(field.alignment));
            end = end.next_multiple_of(field.alignment) + field.size;
        }
        let alignment = fields.iter().map(|field| field.alignment).max()?;
        let widest = fields.iter().map(|field| field.word).max_by_key(|word| word.elem(shape).bytes())?;
        let kind = |word: Scalar| (word.elem(shape), word.half());
        let is_mixed = fields.iter().any(|field| field.is_mixed || kind(field.word) != kind(widest));
        let word = if is_mixed { widest.with_sign(false) } else { fields[0].word };
        let size = Some(end.next_multiple_of(alignment)).filter(|&size| size <= MAX_BYTES)?;
        Some(Layout { size, alignment, word, words: size / u64::from(word.elem(shape).bytes()), is_mixed, offsets })
    }
}

impl HostType {
    /// Scalars have a layout, and so have `#[repr(C)]` structs and arrays of what has one, unless they are empty.
    pub fn layout(&self, shape: Shape) -> Option<Layout> {
        match self {
            HostType::Scalar(scalar) => Some(Layout::of_scalar(*scalar, shape)),
            HostType::Array(elem, length) => elem.layout(shape)?.repeated(*length),
            HostType::Record { fields, .. } => Layout::of_struct(fields.iter().map(|(_, ty)| ty.layout(shape)), shape),
            _ => None,
        }
    }
}
