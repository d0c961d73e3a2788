//! The buffers of the encoder's layers and of its loss.

use std::ops::Range;
use std::sync::Arc;

use ndarray::Array2;

use super::arguments::{AddToWindow, Factor, SymmetricWindow, Window};
use super::driver::Driver;
use super::memory::{Address, Memory, address_of};
use crate::runtime::{Result, error, memory};

pub(super) const LAYER: &str = "a layer of the encoder";
pub(super) const BAGS_BY_BAGS: &str = "a matrix of the loss";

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
    /// A matrix that would leave the device too little room. Batches can only gather its rows.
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

/// A row-major f64 matrix, which fills its memory.
pub(crate) struct Wide {
    pub(super) values: Memory<f64>,
    pub(super) rows: usize,
    pub(super) cols: usize,
}

impl Wide {
    /// With any contents.
    pub(super) fn new(driver: &Arc<Driver>, rows: usize, cols: usize) -> Result<Self> {
        Ok(Self { values: Memory::new(driver, rows.saturating_mul(cols), BAGS_BY_BAGS)?, rows, cols })
    }

    fn window(&self, [rows, columns]: [Range<usize>; 2]) -> Window {
        assert!(self.rows == self.cols && rows.end.max(columns.end) <= self.rows);
        Window {
            matrix: self.values.at(0),
            size: self.rows as i64,
            first_row: rows.start as i64,
            first_column: columns.start as i64,
            rows: rows.len() as i64,
            columns: columns.len() as i64,
        }
    }

    /// Adds `weight` times matrix number `index` of `parts` to these rows and columns.
    pub(super) fn add_to_window(
        &mut self,
        driver: &Driver,
        ranges: [Range<usize>; 2],
        (parts, index): (&Memory<f64>, usize),
        weight: f64,
    ) -> Result<()> {
        let len = ranges[0].len() * ranges[1].len();
        assert!((index + 1) * len <= parts.len());
        let arguments = AddToWindow { window: self.window(ranges), values: parts.at(index * len), weight };
        // SAFETY: the window and the part were checked.
        unsafe { driver.launch_each("add_to_window", len, arguments) }
    }

    /// These rows and columns of M + Mᵀ. Given M's `largest` magnitude, the entries are in units of twice that.
    pub(super) fn symmetric_window(
        &self,
        driver: &Arc<Driver>,
        ranges: [Range<usize>; 2],
        largest: Option<&Memory<f64>>,
    ) -> Result<Self> {
        let output = Self::new(driver, ranges[0].len(), ranges[1].len())?;
        let arguments = SymmetricWindow {
            window: self.window(ranges),
            output: output.values.at(0),
            largest: address_of(largest),
        };
        // SAFETY: the window was checked, and the output has its shape.
        unsafe { driver.launch_each("symmetric_window", output.values.len(), arguments) }?;
        Ok(output)
    }
}
