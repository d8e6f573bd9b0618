//! `?`

use crate::Interpreter;
use crate::array::{Array, memory, to_length};
use crate::error::{Result, ensure};
use crate::fuse::Noun;
use rustc_hash::FxHashMap;

/// `? y`: an integer below each atom, or for 0 a float between 0 and 1.
pub fn roll(j: &mut Interpreter, y: Noun) -> Result<Noun> {
    j.refuse_side_effect()?;
    let y = j.force(y)?.to_integers()?;
    let (bounds, random) = (y.elements::<i64>(), &mut j.random);
    let (least, most) = bounds.iter().fold((1, 0), |(least, most), &bound| (bound.min(least), bound.max(most)));
    ensure!(least >= 0, Domain, "`?` takes no negative number");
    let result = match (least, most) {
        (0, _) => {
            // The middle of one of 2^52 steps is neither 0 nor 1.
            let float = |&bound: &i64| match bound {
                0 => ((random.u64(..) >> 12) as f64 + 0.5) * f64::EPSILON,
                _ => random.i64(0..bound) as f64,
            };
            Array::collect(y.shape(), bounds.iter().map(float))
        }
        (_, 2) => Array::collect(y.shape(), bounds.iter().map(|&bound| random.u8(..bound as u8))),
        _ => Array::collect(y.shape(), bounds.iter().map(|&bound| random.i64(0..bound))),
    };
    result.map(Noun::from)
}

/// `x ? y`: `x` different integers below `y`.
pub fn deal(j: &mut Interpreter, x: Noun, y: Noun) -> Result<Noun> {
    j.refuse_side_effect()?;
    j.array_dyad([0, 0], x, y, |j, x, y| {
        let (count, bound): (i64, i64) = (x.to_integers()?.elements()[0], y.to_integers()?.elements()[0]);
        ensure!((0..=bound).contains(&count), Domain, "{} numbers cannot be dealt from {}", x.atom(0), y.atom(0));
        let (shape, picks) = ([to_length(count as u64)], (0..count).map(|at| (at, j.random.i64(at..bound))));
        // Both are the first steps of a shuffle. A large deck is known only by the cards that have moved.
        if bound / 8 <= count {
            let mut deck = Array::collect(&[to_length(bound as u64)], 0i64..)?;
            let cards = deck.elements_mut::<i64>();
            picks.for_each(|(at, pick)| cards.swap(at as usize, pick as usize));
            return Ok(deck.view(0, &shape));
        }
        memory::claim(shape[0].saturating_mul(48))?;
        let mut moved = FxHashMap::default();
        let card = |(at, pick): (i64, i64)| {
            let top = moved.remove(&at).unwrap_or(at);
            if pick == at { top } else { moved.insert(pick, top).unwrap_or(pick) }
        };
        Array::collect(&shape, picks.map(card))
    })
}
