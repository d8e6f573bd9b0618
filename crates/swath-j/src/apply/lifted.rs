//! What verbs do with the nouns of [`super::lift`]. An argument that is not lifted is the same for all cells.

use super::idioms;
use super::lift::{Cut, Lifted, SMALL_CELL};
use super::rank::frame_rank;
use crate::array::{Source, agree, count_atoms, join};
use crate::fuse::{Noun, give_up};
use crate::structural::totals::{self, Parts};
use crate::structural::{arrange, rows, select};
use crate::verb::{ALL, Form, Ranks, Verb};
use crate::vocabulary::{Meaning, verb as primitive};
use crate::{Array, Interpreter, Result, Type};

/// These only move atoms, to places that depend on the shapes alone.
const MOVING_MONADS: [&str; 9] = ["|.", "|:", ",", ",.", ",:", "{.", "{:", "}.", "}:"];
const JOINING_DYADS: [&str; 3] = [",", ",.", ",:"];
/// These move the atoms of `y`, to places that `x` decides.
const MOVING_DYADS: [&str; 7] = ["{", "{.", "}.", "|.", "|:", "$", "#"];

impl Interpreter {
    /// There is no result for a verb that only passes its arguments on to others.
    #[inline(never)]
    pub(super) fn lifted(&mut self, verb: &Verb, x: Option<&Noun>, y: &Noun) -> Result<Option<Noun>> {
        use Form::{Amend, At, Fill, Inner, Insert, Key, Prefix, Rank, Suffix};
        let is_scalar = match verb {
            Verb::Primitive(primitive) if x.is_none() => matches!(primitive.monad, Meaning::Scalar(_)),
            _ => verb.scalar_dyad().is_some(),
        };
        let result = match (verb.form(), x, y.lifted()) {
            (None, ..) if verb.is("[") || verb.is("]") => return Ok(None),
            (None, ..) if is_scalar => self.on_atoms(verb, x, y),
            (Some(At(u, v)), ..) if idioms::is_exact(u, v) => {
                // Only then has each cell been exact.
                let result = self.on_atoms(verb, x, y).and_then(|result| self.computed(result))?;
                if result.ty() == Type::Integer || v.is("%") { Ok(result) } else { Err(give_up()) }
            }
            (None, None, Some(Lifted { cut: Cut::Items | Cut::Windows(_), shape, .. })) if verb.is("$") => {
                arrange::list_of(shape).map(Noun::from)
            }
            (None, Some(x), _) if verb.is("-:") && x.shape() == y.shape() && x.count() > 0 => {
                self.fold_equalities("*.", x, y)
            }
            (None, Some(x), Some(_)) if verb.is("e.") && x.rank() == 0 && y.rank() == 1 && y.count() > 0 => {
                self.fold_equalities("+.", x, y)
            }
            (None, None, Some(y)) if verb.is("#") => self.tallies(y),
            (Some(Insert(u)), None, Some(y))
                if y.noun.count() > 0 && self.as_primitive(u, y.shape.len() == 1)?.is_some() =>
            {
                self.totals(u, y)
            }
            (Some(Rank(u, ranks)), ..) if x.is_none() || !idioms::is_float_dot_product(u, [ranks[1], ranks[2]]) => {
                self.in_finer_cells(u, *ranks, x, y)
            }
            (Some(Insert(u)), Some(_), _) => self.in_finer_cells(u, [ALL, u.ranks()[1], ALL], x, y),
            (Some(Inner(u, v)), Some(x), _) if x.rank() <= 1 && v.scalar_dyad().is_some() => {
                self.dyad(v, x.clone(), y.clone()).and_then(|pairs| self.monad(u, pairs))
            }
            (
                None
                | Some(
                    Rank(..)
                    | Insert(_)
                    | Prefix(_)
                    | Suffix(_)
                    | Key(_)
                    | Amend(_)
                    | Inner(..)
                    | Form::Cut(..)
                    | Fill(..),
                ),
                ..,
            ) => self.structural(verb, x, y).map(Lifted::items),
            _ => return Ok(None),
        };
        result.map(Some)
    }

    /// A scalar verb leaves the cells where they lie.
    fn on_atoms(&mut self, verb: &Verb, x: Option<&Noun>, y: &Noun) -> Result<Noun> {
        let arguments = || x.into_iter().chain([y]);
        let cuts = || arguments().filter_map(Noun::lifted).map(|lifted| &lifted.cut);
        let cut = cuts().find(|cut| !matches!(cut, Cut::Items)).unwrap_or(&Cut::Items).clone();
        let mut aligned = |noun: &Noun| match (noun.lifted(), &cut) {
            (None, _) => Ok((noun.rank() == 0).then(|| noun.clone())),
            (Some(Lifted { cut: Cut::Items, noun: atoms, shape }), Cut::Groups(groups)) if shape.is_empty() => {
                select::from(&groups.of_item, &self.force(atoms.clone())?).map(|atoms| Some(atoms.into()))
            }
            (Some(own), _) => {
                Ok((matches!(own.cut, Cut::Items) == matches!(cut, Cut::Items)).then(|| own.noun.clone()))
            }
        };
        match (x.map(&mut aligned).transpose()?, aligned(y)?) {
            (x @ (None | Some(Some(_))), Some(y)) => Ok(Lifted::noun(cut, self.apply(verb, x.flatten(), y)?)),
            _ if verb.form().is_some() => Err(give_up()),
            _ => {
                let x = x.ok_or_else(give_up)?;
                let [left, right] = [self.as_items(x)?, self.as_items(y)?];
                let ranks = [x.rank() as i64, y.rank() as i64];
                self.ranked_dyad(verb, ranks, left.unwrap_or(x.clone()), right.unwrap_or(y.clone())).map(Lifted::items)
            }
        }
    }

    /// `fold/ , x = y`
    fn fold_equalities(&mut self, fold: &str, x: &Noun, y: &Noun) -> Result<Noun> {
        let equalities = self.dyad(&primitive("="), x.clone(), y.clone())?;
        let list = self.monad(&primitive(","), equalities)?;
        self.monad(&Verb::derive(Form::Insert(primitive(fold)))?, list)
    }

    /// `#`
    fn tallies(&mut self, y: &Lifted) -> Result<Noun> {
        let (count, shape) = (y.tally() as i64, [y.tally()]);
        let tallies = match &y.cut {
            Cut::Items | Cut::Windows(_) => return Ok(Noun::atom(y.shape.first().map_or(1, |&tally| tally as i64))),
            Cut::Prefixes => Array::collect(&shape, 1..count + 1)?,
            Cut::Suffixes => Array::collect(&shape, (1..count + 1).rev())?,
            Cut::Groups(groups) => {
                let mut tallies = Array::zeros(Type::Integer, &shape)?;
                let places = tallies.elements_mut::<i64>();
                groups.of_item.elements::<i64>().iter().for_each(|&group| places[group as usize] += 1);
                tallies
            }
        };
        Ok(Lifted::items(tallies.into()))
    }

    /// `u/`, for a scalar primitive.
    fn totals(&mut self, u: &Verb, y: &Lifted) -> Result<Noun> {
        let totals = match &y.cut {
            Cut::Items => return self.insert(u, y.noun.clone(), 1).map(Lifted::items),
            Cut::Windows(length) => self.force(y.noun.clone()).and_then(|y| self.insert_in_windows(u, *length, &y))?,
            Cut::Prefixes | Cut::Suffixes => self.scan(u, &y.noun, 0, matches!(y.cut, Cut::Suffixes))?,
            Cut::Groups(groups) => {
                let verb = self.as_primitive(u, y.shape.len() == 1)?.ok_or_else(give_up)?;
                totals::of(verb, Parts::Groups(groups.count, groups.of_item.elements()), &self.force(y.noun.clone())?)?
            }
        };
        totals.map(|totals| Lifted::items(totals.into())).ok_or_else(give_up)
    }

    /// `u"ranks`: the cells of all cells are lifted together.
    fn in_finer_cells(&mut self, u: &Verb, ranks: Ranks, x: Option<&Noun>, y: &Noun) -> Result<Noun> {
        let own_frame = |noun: &Noun, rank: i64| join(&noun.shape()[..frame_rank(noun.rank(), rank)], &[]);
        let y_frame = own_frame(y, if x.is_some() { ranks[2] } else { ranks[0] });
        let x_frame = x.map(|x| own_frame(x, ranks[1])).unwrap_or_default();
        let frame = agree(&x_frame, &y_frame)?;
        if frame.is_empty() {
            return self.apply(u, x.cloned(), y.clone());
        }
        // The cells can then stay where they lie.
        let is_plain = x.into_iter().chain([y]).all(|noun| noun.lifted().is_some() || noun.rank() == 0);
        if ranks == [0; 3] && is_plain && self.is_scalar(u, 1 + u8::from(x.is_some())) {
            return self.apply(u, x.cloned(), y.clone());
        }
        let count = x.into_iter().chain([y]).find_map(Noun::lifted).map_or(0, Lifted::tally);
        let (finer, each) = (count_atoms(&join(&[count], frame))?, frame.iter().product::<usize>());
        let mut refined = |noun: &Noun, own: usize| match self.as_items(noun)? {
            _ if finer == 0 => Err(give_up()),
            Some(items) => self.cells(&items, 1 + own, finer, 0..finer),
            None if own == 0 => Ok(noun.clone()),
            // Many copies would cost more than a call for each cell.
            None if each > SMALL_CELL => Err(give_up()),
            None => {
                let copies = arrange::repeated(&self.force(noun.clone())?, count)?;
                self.cells(&copies.into(), 1 + own, finer, 0..finer)
            }
        };
        let (x, y) = (x.map(|x| refined(x, x_frame.len())).transpose()?, refined(y, y_frame.len())?);
        let result = self.apply(u, x, y)?;
        let items = match self.as_items(&result)? {
            Some(items) => items,
            None => arrange::repeated(&self.force(result)?, finer)?.into(),
        };
        let shape = join(&join(&[count], frame), &items.shape()[1..]);
        count_atoms(&shape)?;
        self.reshaped(items, &shape).map(Lifted::items)
    }

    /// Whether `u` on arrays is `u` on each atom.
    pub(super) fn is_scalar(&mut self, u: &Verb, valence: u8) -> bool {
        self.trace(u, valence, false).is_some_and(|verb| verb.uses_all_arguments())
    }

    /// The list of the results of any other verb.
    fn structural(&mut self, verb: &Verb, x: Option<&Noun>, y: &Noun) -> Result<Noun> {
        let (spelling, is_x_lifted) = (verb.spelling(), x.is_some_and(|x| x.lifted().is_some()));
        if let Some(Lifted { cut, noun, .. }) = y.lifted().filter(|_| x.is_none()) {
            match (spelling, cut) {
                ("{:", Cut::Prefixes) | ("{.", Cut::Suffixes) => return Ok(noun.clone()),
                ("{.", Cut::Groups(groups)) => {
                    let mut next = 0;
                    let is_first = |&(_, &group): &(usize, &i64)| (group == next).then(|| next += 1).is_some();
                    let firsts = groups.of_item.elements().iter().enumerate().filter(is_first).map(|(index, _)| index);
                    return self.force(noun.clone())?.gather(&[groups.count], firsts).map(Noun::from);
                }
                (",", Cut::Items) => return self.reshaped(noun.clone(), &[noun.shape()[0], y.count()]),
                _ => {}
            }
        }
        let (moves, joins) = match x {
            None => (MOVING_MONADS.contains(&spelling), false),
            Some(_) => (
                MOVING_DYADS.contains(&spelling) && !is_x_lifted,
                JOINING_DYADS.contains(&spelling) || matches!(verb.form(), Some(Form::Amend(_))),
            ),
        };
        if (moves || joins) && x.filter(|_| joins).map_or(0, Noun::count) + y.count() <= SMALL_CELL {
            let bond = x.filter(|_| moves).map(|x| Verb::derive(Form::BondLeft(self.force(x.clone())?, verb.clone())));
            return self.rearranged(bond.transpose()?.as_ref().unwrap_or(verb), x.filter(|_| joins), y);
        }
        let (left, right) = (x.map(|x| self.as_items(x)).transpose()?.flatten(), self.as_items(y)?);
        // These deal with a frame by themselves.
        let is_framed = match (spelling, verb.form(), x, &left, &right) {
            ("#.", _, None, ..) => y.rank() > 0,
            ("#.", _, Some(x), None, _) => x.rank() <= 1 && y.rank() > 0,
            ("#:", _, Some(x), None, _) => x.rank() <= 1,
            // Only for an atom does it keep to integers.
            ("p.", _, Some(x), None, _) => x.rank() <= 1 && (y.rank() > 0 || y.ty() != Type::Integer),
            ("i." | "i:" | "I.", _, Some(x), None, _) => y.rank() + 1 >= x.rank(),
            ("p:", _, Some(x), None, _) => x.rank() == 0 && self.force(x.clone())?.atom(0).to_f64().abs() <= 1.0,
            ("p:", _, None, ..) | ("{", _, Some(_), _, None) => true,
            ("e.", _, Some(x), _, None) => x.rank() + 1 >= y.rank(),
            (_, Some(Form::Prefix(u) | Form::Suffix(u)), None, _, Some(items)) if y.rank() > 0 && y.shape()[0] > 1 => {
                if let Some(Form::Insert(u)) = self.resolve(u)?.form()
                    && self.as_primitive(u, y.rank() == 1)?.is_some()
                    && let Some(totals) = self.scan(u, items, 1, matches!(verb.form(), Some(Form::Suffix(_))))?
                {
                    return Ok(totals.into());
                }
                false
            }
            _ => false,
        };
        if is_framed {
            return self.apply(verb, left.or(x.cloned()), right.unwrap_or(y.clone()));
        }
        if x.is_none_or(|x| x.count() > 0)
            && y.count() > 0
            && let Some(result) = self.on_rows(spelling, x.map(|x| left.as_ref().ok_or(x)), right.as_ref().ok_or(y))?
        {
            return Ok(result);
        }
        self.one_by_one(verb, x.map(|x| (x, left)), (y, right))
    }

    /// Each argument is the list of its cells, or as `Err` the cell that all share.
    fn on_rows(
        &mut self,
        spelling: &str,
        x: Option<Result<&Noun, &Noun>>,
        y: Result<&Noun, &Noun>,
    ) -> Result<Option<Noun>> {
        let mut force = |noun: &Noun| self.force(noun.clone());
        let result = match (spelling, x, y) {
            ("/:" | "\\:", None, Ok(y)) if y.rank() == 2 => rows::grade(&force(y)?, spelling == "\\:"),
            ("/:" | "\\:", Some(Ok(x)), Ok(y)) if y.rank() == 2 && x.rank() > 1 => {
                rows::from(&rows::grade(&force(y)?, spelling == "\\:")?, &force(x)?)
            }
            ("{", Some(Ok(x)), Ok(y)) if y.rank() > 1 => rows::from(&force(x)?, &force(y)?),
            ("i.", Some(Ok(x)), Ok(atoms)) if x.rank() == 2 && atoms.rank() == 1 => {
                rows::index_of(&force(x)?, &force(atoms)?)
            }
            ("i.", Some(Ok(x)), Err(atom)) if x.rank() == 2 && atom.rank() == 0 => {
                rows::index_of(&force(x)?, &force(atom)?)
            }
            _ => return Ok(None),
        };
        result.map(|result| Some(result.into()))
    }

    /// Each argument comes with the list of its cells, if it is lifted. All results must be alike.
    fn one_by_one(&mut self, verb: &Verb, x: Option<(&Noun, Option<Noun>)>, y: (&Noun, Option<Noun>)) -> Result<Noun> {
        let mut computed = |(noun, items): (&Noun, Option<Noun>)| -> Result<(bool, Array)> {
            Ok((items.is_some(), self.force(items.unwrap_or(noun.clone()))?))
        };
        let (x, y) = (x.map(&mut computed).transpose()?, computed(y)?);
        let count = x.iter().chain([&y]).find(|(is_lifted, _)| *is_lifted).map_or(0, |(_, items)| items.tally());
        let mut first: Option<Array> = None;
        let results = self.collect(&[count], |j, index| {
            let cell = |(is_lifted, array): &(bool, Array)| {
                if *is_lifted { array.item(index.unwrap_or(0)) } else { array.clone() }
            };
            let result = j.array_of(verb, x.as_ref().map(cell), cell(&y))?;
            let first = first.get_or_insert_with(|| result.clone());
            if first.shape().iter().eq(result.shape()) && first.ty() == result.ty() {
                Ok(result)
            } else {
                Err(give_up())
            }
        });
        results.map(Noun::from)
    }

    /// Applies a verb that only moves atoms to their numbers, which tells where each atom of a result comes from.
    /// `|."1` of rows of three gives `3 2 1`, and `4&{."1` gives `1 2 3 0`, with 0 for a fill.
    pub(super) fn rearranged(&mut self, verb: &Verb, x: Option<&Noun>, y: &Noun) -> Result<Noun> {
        let (mut sources, mut numbers, mut count) = (Vec::new(), Vec::new(), 0);
        for noun in [y].into_iter().chain(x) {
            let first = 1 + sources.iter().map(|source: &Source| source.size as i64).sum::<i64>();
            numbers.push(Array::collect(noun.shape(), first..)?);
            let (array, stride) = match noun.lifted() {
                None => (self.force(noun.clone())?, 0),
                Some(lifted @ Lifted { cut: Cut::Items | Cut::Windows(_), .. }) => {
                    let array = self.force(lifted.noun.clone())?;
                    count = lifted.tally();
                    (array.clone(), array.item_size())
                }
                Some(_) => return Err(give_up()),
            };
            sources.push(Source { array, stride, size: noun.count() });
        }
        let pattern = self.array_of(verb, numbers.get(1).cloned(), numbers[0].clone())?.to_integers()?;
        Array::interleave(count, &pattern, &sources).map(Noun::from)
    }
}
