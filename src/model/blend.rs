//! The candidate kernels between points form a grid, of transforms by bandwidths. A blend averages some of them.

use ndarray::{Array1, Array2};

use crate::runtime::{Result, memory};

/// A candidate's place in the grid.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub(super) view: usize,
    pub(super) kernel: usize,
}

/// One row or all, and one column or all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Blend {
    pub(super) view: Option<usize>,
    pub(super) kernel: Option<usize>,
}

impl Blend {
    pub(super) const ALL: Self = Self { view: None, kernel: None };

    pub(super) fn views<T: Clone>(self, all: &[T]) -> Vec<T> {
        self.view.map_or_else(|| all.to_vec(), |view| vec![all[view].clone()])
    }

    pub(super) fn kernels<T: Clone>(self, all: &[T]) -> Vec<T> {
        self.kernel.map_or_else(|| all.to_vec(), |kernel| vec![all[kernel].clone()])
    }

    pub(super) fn contains(self, cell: Cell) -> bool {
        self.view.is_none_or(|view| view == cell.view)
            && self.kernel.is_none_or(|kernel| kernel == cell.kernel)
    }

    /// What the weights of its candidates are multiplied by, to make up for the others.
    pub(super) fn gain(self, views: usize, kernels: usize) -> f64 {
        (self.view.map_or(1, |_| views) * self.kernel.map_or(1, |_| kernels)) as f64
    }
}

/// A weighted Gram of the reference bags.
pub(super) struct Summand {
    pub(super) gram: Array2<f64>,
    /// What to remove from each self term.
    pub(super) biases: Array1<f64>,
}

impl Summand {
    fn add(&mut self, other: &Self) {
        self.gram += &other.gram;
        self.biases += &other.biases;
    }
}

/// The candidates' Grams: apart if a blend is to be chosen, and else summed as they come.
pub(super) struct Grid {
    apart: bool,
    summands: Vec<(Cell, Summand)>,
}

impl Grid {
    pub(super) fn new(apart: bool) -> Self {
        Self { apart, summands: Vec::new() }
    }

    /// The grid of a method that has no candidates and no size bias.
    pub(super) fn only(gram: Array2<f64>) -> Self {
        let summand = Summand { biases: Array1::zeros(gram.nrows()), gram };
        Self { apart: false, summands: vec![(Cell { view: 0, kernel: 0 }, summand)] }
    }

    pub(super) fn push(&mut self, cell: Cell, summand: Summand) {
        match self.summands.first_mut() {
            Some((_, total)) if !self.apart => total.add(&summand),
            _ => self.summands.push((cell, summand)),
        }
    }

    /// The numbers of views and of kernels to choose from.
    pub(super) fn shape(&self) -> (usize, usize) {
        self.summands.last().map_or((0, 0), |(cell, _)| (cell.view + 1, cell.kernel + 1))
    }

    /// A number for each of some reference bags that comes from its data, and not from its place in the list.
    pub(super) fn keys(&self, bags: &[usize]) -> Vec<f64> {
        let gram = &self.summands[0].1.gram;
        bags.iter().map(|&bag| bags.iter().map(|&other| gram[(bag, other)]).sum()).collect()
    }

    /// A blend's Gram among some of the reference bags.
    pub(super) fn blended(&self, blend: Blend, bags: &[usize]) -> Result<Summand> {
        let (views, kernels) = self.shape();
        let gain = blend.gain(views, kernels);
        let mut gram = memory::matrix::<f64>(bags.len(), bags.len(), "the Gram matrix")?;
        let mut biases = Array1::zeros(bags.len());
        for (_, summand) in self.summands.iter().filter(|(cell, _)| blend.contains(*cell)) {
            for ((mut row, bias), &bag) in gram.rows_mut().into_iter().zip(&mut biases).zip(bags) {
                let source = summand.gram.row(bag);
                row.iter_mut().zip(bags).for_each(|(total, &other)| *total += gain * source[other]);
                *bias += gain * summand.biases[bag];
            }
        }
        Ok(Summand { gram, biases })
    }
}
