//! Whether patterns cover every value.
//!
//! Each alternative of a pattern is a box: a range for each integer that it tests. The search cuts one integer's range
//! at the boxes' edges and goes on in each piece, until a piece lies inside a box or outside all of them.

use super::Checker;
use crate::Scalar;
use crate::diagnostic::{Result, mistake};
use crate::source::Span;
use crate::tree::{Child, Kind, Pattern, PatternKind};
use crate::types::Ty;

/// Bounds the boxes of one pattern and the steps of one search, both of which can grow exponentially.
const MAX_WORK: usize = 1 << 20;

/// Beyond every integer of up to 64 bits. No box reaches farther.
const FAR: i128 = 1 << 64;

pub(super) struct Coverage {
    ty: Ty,
    span: Span,
    what: &'static str,
    /// The integers that are tested: the parts that lead to each, and its type.
    columns: Vec<(Vec<usize>, Ty)>,
    boxes: Vec<Vec<Test>>,
}

#[derive(Clone, Copy)]
struct Test {
    column: usize,
    least: i128,
    greatest: i128,
}

impl<'a> Checker<'_, 'a> {
    pub(super) fn coverage(&self, ty: Ty, span: Span, what: &'static str) -> Coverage {
        Coverage { ty, span, what, columns: Vec::new(), boxes: Vec::new() }
    }

    /// Adds `pattern` if it `counts`. Returns whether it matches `lane`, if that is given.
    pub(super) fn cover(
        &mut self,
        coverage: &mut Coverage,
        pattern: &Pattern<'a>,
        counts: bool,
        lane: Option<u64>,
    ) -> Result<Option<bool>> {
        let boxes = self.boxes(coverage, pattern, &mut Vec::new())?;
        let matches = lane.map(|lane| {
            let value = self.number_of(lane, pattern.ty);
            boxes.iter().any(|tests| tests.iter().all(|test| (test.least..=test.greatest).contains(&value)))
        });
        if counts {
            coverage.boxes.extend(boxes);
        }
        Ok(matches)
    }

    fn boxes(
        &mut self,
        coverage: &mut Coverage,
        pattern: &Pattern<'a>,
        path: &mut Vec<usize>,
    ) -> Result<Vec<Vec<Test>>> {
        let (least, greatest) = match &pattern.kind {
            PatternKind::Wildcard | PatternKind::Bind(_, None) => return Ok(vec![Vec::new()]),
            PatternKind::Bind(_, Some(inner)) => return self.boxes(coverage, inner, path),
            PatternKind::Or(alternatives) => {
                let each: Result<Vec<_>> = alternatives.iter().map(|it| self.boxes(coverage, it, path)).collect();
                return Ok(each?.concat());
            }
            PatternKind::Parts(parts) => {
                let mut product = vec![Vec::new()];
                for (index, part) in parts {
                    path.push(*index);
                    let own = self.boxes(coverage, part, path)?;
                    path.pop();
                    if product.len() * own.len() * (product[0].len() + 1) > MAX_WORK {
                        return Err(mistake(pattern.span, "this pattern has too many alternatives"));
                    }
                    product =
                        product.iter().flat_map(|old| own.iter().map(move |new| [&old[..], new].concat())).collect();
                }
                return Ok(product);
            }
            // Only an arm that does not test it covers a wide integer.
            _ if self.types().is_wide(pattern.ty) => (0, 0),
            PatternKind::Equal(constant) => self.edge(constant).map(|value| (value, value))?,
            PatternKind::Range { start, end, inclusive } => {
                let least = start.as_ref().map_or(Ok(-FAR), |start| self.edge(start))?;
                let end = end.as_ref().map(|end| self.edge(end)).transpose()?;
                (least, end.map_or(FAR, |end| end - i128::from(!inclusive)))
            }
        };
        if least > greatest {
            return Err(mistake(pattern.span, "this range is empty"));
        }
        let column = coverage.columns.iter().position(|(own, _)| own == path).unwrap_or_else(|| {
            coverage.columns.push((path.clone(), pattern.ty));
            coverage.columns.len() - 1
        });
        Ok(vec![vec![Test { column, least, greatest }]])
    }

    fn edge(&mut self, constant: &Child<'a>) -> Result<i128> {
        if let Kind::Number(number) = constant.kind
            && let Some((magnitude, negative)) = number.integer()
        {
            let magnitude = magnitude.min(FAR as u128) as i128;
            return Ok(if negative { -magnitude } else { magnitude });
        }
        let lane = self.session.fold(constant, &[])?.unwrap_or_default();
        Ok(self.number_of(lane, constant.ty))
    }

    fn number_of(&self, lane: u64, ty: Ty) -> i128 {
        match self.types().scalar(ty) {
            Some(scalar) if scalar.is_signed() => scalar.elem(self.session.shape).signed(lane).into(),
            _ => lane.into(),
        }
    }

    pub(super) fn check_coverage(&self, coverage: Coverage) -> Result<()> {
        let Coverage { ty, span, what, columns, boxes } = coverage;
        let scalars: Vec<Scalar> = columns.iter().filter_map(|&(_, ty)| self.types().scalar(ty)).collect();
        let bounds = scalars.iter().map(|scalar| scalar.bounds(self.session.shape));
        let bounds: Vec<(i128, i128)> =
            bounds.map(|(least, greatest)| (least, greatest.min(FAR as u128 + 1) as i128)).collect();
        let mut search = Search { bounds: &bounds, witness: Vec::new(), work: 0 };
        if !search.finds_gap(boxes.iter().map(Vec::as_slice).collect()) {
            return Ok(());
        }
        let show = |(scalar, value): (&Scalar, &i128)| {
            if *scalar == Scalar::Bool { (*value != 0).to_string() } else { value.to_string() }
        };
        let values: Vec<String> = scalars.iter().zip(&search.witness).map(show).collect();
        let message = match &values[..] {
            _ if search.work > MAX_WORK => format!("{what} is too intricate to tell whether it covers every value"),
            _ if let Some(wide) = scalars.iter().find(|scalar| scalar.is_wide()) => {
                format!("{what} needs a case for any `{wide}`")
            }
            [value] if self.types().scalar(ty).is_some() => {
                format!("{what} is not exhaustive: `{value}` is not covered")
            }
            [] => format!("{what} is not exhaustive: no value of `{}` is covered", self.show(ty)),
            _ => format!("{what} is not exhaustive: the parts that it tests may be {}", values.join(", ")),
        };
        let help = if what == "this pattern" {
            "a name here may be that of a constant; to test a value, use `match`"
        } else {
            "add an arm `_ => ...`"
        };
        Err(mistake(span, message).help(help))
    }
}

struct Search<'b> {
    bounds: &'b [(i128, i128)],
    /// A value for each column that has been cut.
    witness: Vec<i128>,
    work: usize,
}

impl Search<'_> {
    /// Whether some value that begins with `witness` lies outside all `boxes`, each of which holds that beginning.
    fn finds_gap(&mut self, boxes: Vec<&[Test]>) -> bool {
        let column = self.witness.len();
        if boxes.iter().any(|tests| tests.iter().all(|test| test.column < column)) {
            return false;
        }
        if boxes.is_empty() || self.work > MAX_WORK {
            return true;
        }
        let (least, greatest) = self.bounds[column];
        let tests = boxes.iter().copied().flatten().filter(|test| test.column == column);
        // The lowest value of a gap is the least of its type, or lies just past a box.
        let mut starts: Vec<i128> =
            tests.map(|test| test.greatest + 1).chain([least]).filter(|&it| it <= greatest).collect();
        starts.sort_unstable_by_key(|&start| (start < 0, start));
        starts.dedup();
        starts.into_iter().any(|value| {
            self.work += boxes.len().div_ceil(64);
            let holds = |test: &Test| test.column != column || (test.least..=test.greatest).contains(&value);
            self.witness.push(value);
            let found = self.finds_gap(boxes.iter().copied().filter(|tests| tests.iter().all(holds)).collect());
            self.witness.truncate(if found { usize::MAX } else { column });
            found
        })
    }
}
