//! The buffers of the encoder's layers and of its loss.

use std::cell::{Cell, OnceCell};
use std::ops::Range;
use std::sync::Arc;

use ndarray::Array2;

use super::arguments::{AddTranspose, Factor, SymmetricWindow};
use super::driver::Driver;
use super::handles::Address;
use super::memory::Memory;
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
        let ((rows, cols), bytes) = (values.dim(), values.len() * size_of::<f32>());
        let place = if !driver.has_room_for(bytes)? {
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

/// A row-major f64 matrix, at the start of its memory.
pub(crate) struct Wide {
    pub(super) values: Memory<f64>,
    pub(super) rows: usize,
    pub(super) cols: usize,
    /// The same on the host, if it came there along with something else.
    pub(super) copy: OnceCell<Array2<f64>>,
    pub(super) announced: Cell<bool>,
}

impl Wide {
    pub(super) fn of(values: Memory<f64>, rows: usize, cols: usize) -> Self {
        assert!(rows * cols <= values.len());
        Self { values, rows, cols, copy: OnceCell::new(), announced: Cell::new(false) }
    }

    /// With any contents.
    pub(super) fn new(driver: &Arc<Driver>, rows: usize, cols: usize) -> Result<Self> {
        Ok(Self::of(Memory::new(driver, rows.saturating_mul(cols), BAGS_BY_BAGS)?, rows, cols))
    }

    /// M ← M + Mᵀ.
    pub(super) fn add_transpose(&mut self, driver: &Driver) -> Result<()> {
        assert_eq!(self.rows, self.cols);
        let arguments = AddTranspose { matrix: self.values.at(0), size: self.rows as i64 };
        // SAFETY: the matrix is square.
        unsafe { driver.launch_each("add_transpose", self.rows * self.cols, arguments) }
    }

    /// These rows and columns of M + Mᵀ, in units of twice M's `largest` magnitude.
    pub(super) fn symmetric_window(
        &self,
        driver: &Arc<Driver>,
        [rows, columns]: [Range<usize>; 2],
        largest: &Memory<f64>,
    ) -> Result<Self> {
        assert!(self.rows == self.cols && rows.end.max(columns.end) <= self.rows);
        let output = Self::new(driver, rows.len(), columns.len())?;
        let arguments = SymmetricWindow {
            matrix: self.values.at(0),
            output: output.values.at(0),
            largest: largest.at(0),
            size: self.rows as i64,
            first_row: rows.start as i64,
            first_column: columns.start as i64,
            rows: rows.len() as i64,
            columns: columns.len() as i64,
        };
        // SAFETY: the window was checked, and the output has its shape.
        unsafe { driver.launch_each("symmetric_window", output.values.len(), arguments) }?;
        Ok(output)
    }
}
