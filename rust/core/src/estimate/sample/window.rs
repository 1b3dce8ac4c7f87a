//! The part of an image that a mask leaves worth probing.

use std::ops::Range;

use ndarray::{ArrayView1, ArrayView2, s};

use super::Mask;
use super::probe::Position;
use crate::pixels::Image;

/// A mask's bounding box is only cut out if the image is so many times as large.
const LEAST_SAVING: usize = 4;

/// A rectangle of an image.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    start: Position,
    end: Position,
}

impl Window {
    /// The bounding box of a small `mask`, and otherwise all of `image`.
    pub fn of(image: Image<'_>, mask: Mask<'_>) -> Self {
        let (rows, columns, _) = image.dim();
        let is_small = |Self { start, end }: &Self| {
            LEAST_SAVING * (end.0 - start.0) * (end.1 - start.1) <= image.area()
        };
        let whole = Self { start: (0, 0), end: (rows, columns) };
        mask.map(Self::around).filter(is_small).unwrap_or(whole)
    }

    fn around(mask: ArrayView2<'_, bool>) -> Self {
        // A fold does not stop early, so it vectorises.
        let any = |run: ArrayView1<'_, bool>| run.fold(0, |any, &x| any | u8::from(x)) != 0;
        let is_used = |&row: &usize| any(mask.row(row));
        let Some(top) = (0..mask.nrows()).find(is_used) else {
            return Self { start: (0, 0), end: (0, 0) };
        };
        let bottom = (top..mask.nrows()).rfind(is_used).unwrap_or(top) + 1;
        let (mut left, mut right) = (mask.ncols(), 0);
        for row in mask.slice(s![top..bottom, ..]).rows() {
            if left > 0 && any(row.slice(s![..left])) {
                left = (0..left).find(|&column| row[column]).unwrap_or(left);
            }
            if right < row.len() && any(row.slice(s![right..])) {
                right = (right..row.len()).rfind(|&column| row[column]).unwrap_or(right) + 1;
            }
        }
        Self { start: (top, left), end: (bottom, right) }
    }

    /// This part of an image and its mask.
    pub fn cut<'a, 'm>(self, image: Image<'a>, mask: Mask<'m>) -> (Image<'a>, Mask<'m>) {
        let (rows, columns) = (self.start.0..self.end.0, self.start.1..self.end.1);
        let mask = mask.map(|mask| mask.slice_move(s![rows.clone(), columns.clone()]));
        (image.crop(rows, columns), mask)
    }

    /// Which row of the window a `row` of the image is, if any, and the window's columns.
    pub fn locate(self, row: usize) -> Option<(usize, Range<usize>)> {
        (self.start.0..self.end.0)
            .contains(&row)
            .then(|| (row - self.start.0, self.start.1..self.end.1))
    }
}
