//! Builds the entry twice where the host expects some arguments to have certain values, as a last stride of 1.
//!
//! ```text
//! if stride == 1 { the body, with 1 for `stride` } else { the body, with its loops as they are written }
//! ```
//!
//! No pass works on the loops of the second copy, so it adds little to the time that compiling takes.

use super::Specializer;
use super::items::{Item, Items};
use super::walk::Walk;
use crate::{Outcome, Topic};
use swath_ir::{Binding, Builder, Flags, Function, Hints, Op, Pos};

impl Specializer<'_, '_> {
    pub(super) fn build_entry(&mut self, b: &mut Builder, source: &Function, params: Items, pos: Pos) -> Outcome {
        let walk = || Walk::new(source, Flags::NONE, 1, pos);
        let (mut likely, mut differs) = (params.clone(), None);
        for (item, binding) in likely.iter_mut().zip(self.context.bindings) {
            if let (Item::Lanes(passed), &Binding::Likely(lane)) = (item, binding) {
                let expected = b.constant(b.ty(*passed), lane);
                let test = b.binary(Op::Ne, *passed, expected);
                differs = Some(differs.map_or(test, |earlier| b.binary(Op::Or, earlier, test)));
                *passed = expected;
            }
        }
        let Some(differs) = differs else { return walk().run(self, b, params) };
        self.context.log.remark(Topic::Array, pos, || {
            "a view whose last stride is not 1, or that has a negative one, runs a scalar copy: declare its strides \
             to have it optimized"
                .into()
        });
        b.begin_if_hinted(differs, Hints { cold: true, ..Hints::default() });
        // All that there is to say of this copy is said of the other.
        let remarks = self.context.log.remarks.take();
        self.setting.is_unlikely = true;
        let built = walk().run(self, b, params);
        (self.setting.is_unlikely, self.context.log.remarks) = (false, remarks);
        built?;
        b.begin_else(&[]);
        b.end(&[]);
        walk().run(self, b, likely)
    }
}
