//! Arrays of any rank, and the records that arrays and slices can hold.

mod dynamic;
pub(crate) mod geometry;
mod item;
mod item_type;
#[cfg(feature = "ndarray")]
mod ndarray;
mod owned;
mod rows;
mod view;

pub(crate) use dynamic::tidy_bools;
pub use geometry::Strides;
pub use item::{Complex, Item, Record};
pub(crate) use item_type::Accepted;
pub use item_type::{Field, ItemType};
pub use owned::{Array, DynamicArray};
pub use view::{View, ViewMut};
