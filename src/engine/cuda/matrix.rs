//! The buffers of the network's layers.

use std::ops::Range;
use std::sync::Arc;

use ndarray::Array2;

use super::arguments::Factor;
use super::driver::Driver;
use super::memory::{Address, Memory};
use crate::runtime::{Result, error, memory};

pub(super) const LAYER: &str = "a layer of the network";

/// A row-major matrix.
#[derive(Default)]
pub(crate) struct Matrix {
    place: Place,
    pub(super) rows: usize,
    pub(super) cols: usize,
}

#[derive(Default)]
enum Place {
    #[default]
    Nowhere,
    /// The memory may be longer than the matrix needs.
    Device(Memory<f32>),
    /// It would have left too little room to work in, so it can only give rows to batches.
    Host(Array2<f32>),
}

impl Matrix {
    pub(super) fn new(driver: &Arc<Driver>, values: Array2<f32>) -> Result<Self> {
        /// Asking how much memory is free takes longer than uploading this much.
        const SMALL: usize = 1 << 20;
        let ((rows, cols), bytes) = (values.dim(), values.len() * size_of::<f32>());
        let place = if bytes > SMALL && bytes > driver.free_bytes()? / 2 {
            Place::Host(values)
        } else {
            Place::Device(Memory::upload(driver, memory::flat(&values), LAYER)?)
        };
        Ok(Self { place, rows, cols })
    }

    /// Makes room on the device for this shape, with any contents.
    pub(super) fn reshape(&mut self, driver: &Arc<Driver>, rows: usize, cols: usize) -> Result<()> {
        if !matches!(&self.place, Place::Device(memory) if memory.len() >= rows * cols) {
            *self = Self::default();
            self.place = Place::Device(Memory::new(driver, rows * cols, LAYER)?);
        }
        (self.rows, self.cols) = (rows, cols);
        Ok(())
    }

    pub(super) fn left_on_host(&self) -> Option<&Array2<f32>> {
        if let Place::Host(values) = &self.place { Some(values) } else { None }
    }

    pub(super) fn memory(&self) -> Result<&Memory<f32>> {
        match &self.place {
            Place::Device(memory) => Ok(memory),
            Place::Host(_) => {
                Err(error!(Memory, "not enough GPU memory for {LAYER} ({} x {})", self.rows, self.cols))
            }
            Place::Nowhere => Err(error!(Internal, "a matrix was read before it was written")),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.rows * self.cols
    }

    pub(super) fn row(&self, row: usize) -> Result<Address> {
        Ok(self.memory()?.at(row * self.cols))
    }

    /// These rows, as a factor that is summed along each row.
    pub(super) fn by_rows(&self, rows: Range<usize>) -> Result<Factor> {
        Ok(Factor {
            values: self.row(rows.start)?,
            outer_stride: self.cols as i64,
            inner_stride: 1,
            outer_count: rows.len() as i32,
            ones_at_outer: -1,
            ones_at_inner: -1,
        })
    }

    /// The rows from `first` on, as a factor that is summed down each column.
    pub(super) fn by_columns(&self, first: usize) -> Result<Factor> {
        let (inner_stride, outer_count) = (self.cols as i64, self.cols as i32);
        Ok(Factor { outer_stride: 1, inner_stride, outer_count, ..self.by_rows(first..first)? })
    }
}
