//! Joins the results for the cells of a frame into one array: of the widest type, and padded to the largest shape.

use super::{Array, Shape, count_atoms, join, memory};
use crate::Result;

pub struct Assembler {
    frame: Shape,
    cells: usize,
    /// A list with room for all results, which are written to it while they have the shape of the first.
    regular: Option<Array>,
    written: usize,
    /// The results from the first of another shape on.
    ragged: Vec<Array>,
}

impl Assembler {
    /// The frame must have at least one cell.
    pub fn new(frame: &[usize]) -> Result<Assembler> {
        let cells = count_atoms(frame)?;
        Ok(Assembler { frame: Shape::from_slice(frame), cells, regular: None, written: 0, ragged: Vec::new() })
    }

    pub fn push(&mut self, result: Array) -> Result<()> {
        let regular = match &mut self.regular {
            Some(regular) => regular,
            None => self.regular.insert(Array::blank(result.ty(), &join(&[self.cells], result.shape()))?),
        };
        if !self.ragged.is_empty() || !regular.item_shape().iter().eq(result.shape()) {
            memory::claim(2 * size_of::<Array>())?;
            self.ragged.try_reserve(1).map_err(|_| memory::refused(size_of_val(&*self.ragged)))?;
            self.ragged.push(result);
            return Ok(());
        }
        if result.ty() > regular.ty() {
            *regular = regular.to(result.ty())?;
        }
        let result = if result.ty() < regular.ty() { result.to(regular.ty())? } else { result };
        let bytes = result.bytes();
        regular.bytes_mut()[self.written * bytes.len()..][..bytes.len()].copy_from_slice(bytes);
        self.written += 1;
        Ok(())
    }

    pub fn finish(self) -> Result<Array> {
        let regular = self.regular.expect("the frame has a cell");
        if self.ragged.is_empty() {
            let shape = join(&self.frame, regular.item_shape());
            return count_atoms(&shape).map(|_| regular.view(0, &shape));
        }
        let first = regular.item(0);
        let results = || [&first].into_iter().chain(&self.ragged);
        let rank = results().map(Array::rank).max().unwrap_or(0);
        let mut cell = Shape::from_elem(0, rank);
        for result in results() {
            cell.iter_mut().zip(result.raised(rank).shape()).for_each(|(most, &length)| *most = length.max(*most));
        }
        let ty = results().filter(|result| result.count() > 0).map(Array::ty).max().unwrap_or(first.ty());
        let shape = join(&self.frame, &cell);
        count_atoms(&shape)?;
        let mut padded = Array::zeros(ty, &join(&[self.cells], &cell))?;
        padded.paste_at(&regular.view(0, &join(&[self.written], first.raised(rank).shape())), 0, 0)?;
        for (index, result) in self.ragged.iter().enumerate() {
            padded.paste_at(result, 0, self.written + index)?;
        }
        Ok(padded.view(0, &shape))
    }
}
