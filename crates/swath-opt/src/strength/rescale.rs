//! A counter that is only ever multiplied by one constant counts in that product instead, as in a loop over records.
//!
//! ```text
//! for k in 0..n / 2 {                               for t in (0..n / 2 * 2).step_by(2) {
//!     use(words[2 * k], words[2 * k + 1]);    =>        use(words[t], words[t + 1]);
//! }                                                 }
//! ```

use crate::Outcome;
use crate::copier::{Copier, Hook};
use swath_ir::{Builder, Function, Op::*, Value};

/// x86 scales an index by up to this many bytes in an address.
const MOST_SCALE: u64 = 8;

/// An innermost loop that steps by 1, and the only use of its counter.
pub struct Scaled {
    label: Value,
    product: Value,
    factor: u64,
}

impl Scaled {
    pub fn find(source: &Function, label: Value) -> Option<Scaled> {
        let range = (source.op(label) == For).then(|| source.for_loop(label))?;
        if source.constant(range.step) != Some(1) || source.node(label).hints.cold {
            return None;
        }
        let mut product = None;
        let has_obstacle = source.contains(range.body, &mut |value| {
            let uses_counter = source.args(value).contains(&range.counter);
            matches!(source.op(value), For | Loop) || (uses_counter && product.replace(value).is_some())
        });
        let product = product.filter(|&product| !has_obstacle && source.ty(product).is_scalar())?;
        let factor = match source.op(product) {
            Mul => source.constant(source.arg(product, 1))?,
            Shl => 1 << (source.constant(source.arg(product, 1))? % u64::from(source.ty(product).bits())),
            _ => return None,
        };
        let is_free = |access: Value| {
            let scale = u64::from(source.ty(source.arg(access, 0)).elem().bytes()).saturating_mul(factor);
            scale.is_power_of_two() && scale <= MOST_SCALE
        };
        let mut is_costly = |value: Value| {
            matches!(source.op(value), Read | Write) && source.arg(value, 1) == product && !is_free(value)
        };
        let most = source.ty(product).elem().ones() / factor.max(1);
        let cannot_wrap = |bound: Value| source.range(bound).bounds(false).1 <= most.into();
        let gains = factor > 1 && source.contains(range.body, &mut is_costly);
        (gains && cannot_wrap(range.start) && cannot_wrap(range.end)).then_some(Scaled { label, product, factor })
    }
}

pub struct Rescaler(pub Vec<Scaled>);

impl Hook for Rescaler {
    fn rewrite(&mut self, copier: &mut Copier, b: &mut Builder, value: Value) -> Outcome<bool> {
        let Ok(index) = self.0.binary_search_by_key(&value, |found| found.label) else { return Ok(false) };
        let (found, mut operands) = (&mut self.0[index], copier.operands(value));
        copier.locate(b, value);
        [operands.start, operands.end, operands.step] = operands.range().map(|it| b.binary_imm(Mul, it, found.factor));
        let results = copier.for_loop(b, value, &operands, found)?;
        copier.set_all(copier.source.results(value), &results);
        Ok(true)
    }
}

/// In the loop's body, the new counter is the product.
impl Hook for Scaled {
    fn rewrite(&mut self, copier: &mut Copier, _: &mut Builder, value: Value) -> Outcome<bool> {
        if value == self.product {
            copier.set(value, copier.get(copier.source.arg(value, 0)));
        }
        Ok(value == self.product)
    }
}
