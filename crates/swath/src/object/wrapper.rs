//! Machine code takes records, views, rows and 128-bit integers in parts. The header has a function that takes them as C has them.
//!
//! ```c
//! // fn count(points: &[Point]) -> usize, where a `Point` is three `f32`s
//! int32_t count_flat(const float *points, size_t points_len, size_t *result);
//! static inline int32_t count(const struct Point *points, size_t points_len, size_t *result) {
//!     return count_flat((const float *)points, points_len * (sizeof *points / sizeof(float)), result);
//! }
//! ```

use super::c_types::{Definitions, c_type};
use super::names::Names;
use crate::{Parameter, Signature, Type};

/// What the symbol of a wrapped function ends with.
pub(super) const SUFFIX: &str = "_flat";

/// Does for C what `flatten` does for a view.
pub(super) const SPAN: &str = "\
#ifndef SWATH_SPAN
#define SWATH_SPAN
/* How many elements a view spans, and in `offset` how many of them lie before its first. `steps` gets its strides. */
static inline size_t swath_span(size_t rank, const size_t *shape, const ptrdiff_t *strides, ptrdiff_t *steps, size_t *offset) {
    size_t count = 1, span = 1;
    *offset = 0;
    while (rank--) {
        steps[rank] = shape[rank] < 2 ? 1 : strides ? strides[rank] : (ptrdiff_t)count;
        size_t reach = (shape[rank] - 1) * (size_t)(steps[rank] < 0 ? -steps[rank] : steps[rank]);
        if (steps[rank] < 0) *offset += reach;
        span += reach;
        count *= shape[rank];
    }
    return count ? span : (*offset = 0);
}
#endif
";

/// A pointer to one record, or to a fixed number, is passed as it is.
pub(super) fn is_needed(signature: &Signature) -> bool {
    let mut all = signature.parameters().iter().chain(signature.results());
    all.any(|parameter| !parameter.is_flat() && parameter.length().is_none())
}

/// A function as C sees it.
#[derive(Default)]
pub(super) struct Prototype {
    pub parameters: Vec<String>,
    /// The statements, and then the arguments, of a call of the flat function.
    pub statements: String,
    pub arguments: Vec<String>,
}

impl Prototype {
    /// `own` has the names that no parameter may hide, and `global` all of the header's.
    pub fn new(signature: &Signature, mut own: Names, definitions: &mut Definitions, global: &mut Names) -> Prototype {
        let mut prototype = Prototype::default();
        for parameter in signature.parameters() {
            let name = own.fresh(parameter.name());
            prototype.parameters.push(definitions.parameter(parameter, &name, global));
            prototype.pass(parameter, name, &mut own);
        }
        for result in signature.results() {
            let name = own.fresh(result.name());
            prototype.parameters.push(definitions.parameter(result, &format!("*{name}"), global));
            prototype.arguments.push(if result.is_flat() {
                name
            } else {
                format!("&{name}->low, (uint64_t *)&{name}->high")
            });
        }
        prototype
    }

    /// Adds what follows the pointer `name`, and the flat arguments.
    fn pass(&mut self, parameter: &Parameter, name: String, own: &mut Names) {
        let (ty, word) = (parameter.ty(), c_type(parameter.word));
        let mut part = |suffix: &str| own.fresh(&format!("{}_{suffix}", parameter.name()));
        let (cast, words) = match ty {
            Type::Rows(_) | Type::RowsMut(_) => (String::new(), " * 2".to_owned()),
            Type::Scalar(wide) if wide.is_wide() => {
                return self.arguments.push(format!("{name}.low, (uint64_t){name}.high"));
            }
            _ if parameter.item().as_scalar() == Some(parameter.word) => Default::default(),
            _ => {
                let constant = if ty.is_mutable() { "" } else { "const " };
                (format!("({constant}{word} *)"), format!(" * (sizeof *{name} / sizeof({word}))"))
            }
        };
        let Some(rank) = ty.rank() else {
            self.arguments.push(format!("{cast}{name}"));
            if ty.is_slice() && parameter.length().is_none() {
                let len = part("len");
                self.parameters.push(format!("size_t {len}"));
                self.arguments.push(format!("{len}{words}"));
            }
            return;
        };
        let [shape, strides, steps, offset, len] = ["shape", "strides", "steps", "offset", "len"].map(part);
        self.parameters.extend([format!("const size_t *{shape}"), format!("const ptrdiff_t *{strides}")]);
        self.statements += &format!("    ptrdiff_t {steps}[{}];\n", rank.max(1));
        self.statements +=
            &format!("    size_t {offset}, {len} = swath_span({rank}, {shape}, {strides}, {steps}, &{offset});\n");
        let known_axis = parameter.strides.and_then(|strides| strides.contiguous_axis);
        let misfits = known_axis.map(|axis| format!("{len} && {steps}[{axis}] != 1"));
        for misfit in misfits.into_iter().chain((!parameter.passes_offset()).then(|| offset.clone())) {
            self.statements += &format!("    if ({misfit}) return SWATH_ASSERTION_FAILED;\n");
        }
        self.arguments.extend([format!("{cast}({name} - {offset})"), format!("{len}{words}")]);
        self.arguments.extend(parameter.passes_offset().then_some(offset));
        self.arguments.extend((0..rank).map(|axis| format!("{shape}[{axis}]")));
        self.arguments.extend(parameter.passed_strides().map(|axis| format!("{steps}[{axis}]")));
    }
}
