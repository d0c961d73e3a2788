//! Sorts points by the arithmetic that they need, and packs them into panels.
//!
//! The rounding error of a pair's exponent grows with the points' distance from the centre. But a pair
//! only matters when its points are close to each other, so the nearer of the two decides the form.

use std::ops::Range;

use super::Precision;
use super::panels::{Line, PANEL, Panels, PointPanel, Real};
use crate::bags::{Bags, ROWS_PER_TASK, median};
use crate::kernel::Kernel;
use crate::runtime::{Job, Result, memory};

/// Sums over features restart after this many, which keeps their rounding error from growing with dim.
pub(super) const FEATURES_PER_SUM: usize = 32;
/// Beyond this many features even restarted f32 sums could break the contract.
const MOST_NARROW_FEATURES: usize = 2048;
/// The largest |x|² at which rounding x itself to f32 moves a kernel value by under 1e-6.
const DIFFERENCE_REACH: f64 = 800.0;
/// In f32, remote points are clamped here. They only meet near points there, at a kernel value of 0.
const LARGEST_NARROW_COORDINATE: f64 = 1e15;
const CENTRE_SAMPLE: usize = 127;

/// How a tile computes its exponents, from cheapest to safest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Form {
    /// x·y − |x|²/2 − |y|²/2 in f32.
    Dot,
    /// −|x − y|²/2 in f32.
    Difference,
    /// The same in f64, on halves of the original coordinates, which are exact and cannot overflow.
    Wide,
}

pub(super) const FORMS: [Form; 3] = [Form::Dot, Form::Difference, Form::Wide];

/// The coordinates of the f32 panels, scale · (x − centre), in which the narrowest kernel is 2^(−r²/2).
#[derive(Clone)]
pub(super) struct Frame {
    centre: Vec<f64>,
    pub(super) scale: f64,
    /// The largest |x|² for the dot form, or `None` if nothing is computed in f32.
    dot_reach: Option<f64>,
}

impl Frame {
    pub(super) fn new(bags: &Bags, kernels: &[Kernel], precision: Precision) -> Self {
        let (points, dim) = (bags.point_count(), bags.dim());
        let count = points.min(CENTRE_SAMPLE);
        let chosen = (0..count).map(|rank| (2 * rank + 1) * points / (2 * count));
        let sample: Vec<usize> = chosen.map(|point| bags.row(bags.bag_of(point), point).stored).collect();
        // A median, so that outliers cannot drag the centre away from the other points.
        let middle =
            |feature| median(&mut sample.iter().map(|&row| bags.value(row, feature)).collect::<Vec<_>>());
        // The worst error of the dot form is about this many roundings at the size of |x|².
        let roundings =
            1.0 + dim.min(FEATURES_PER_SUM) as f64 / 4.0 + ((dim - 1) / FEATURES_PER_SUM) as f64 / 2.0;
        let dot_reach = match precision {
            Precision::Auto => Some(48.0 / roundings),
            Precision::Fast => Some(DIFFERENCE_REACH),
            Precision::Double => None,
        };
        Self {
            centre: (0..dim).map(middle).collect(),
            scale: kernels.iter().map(Kernel::scale).fold(0.0, f64::max),
            dot_reach: dot_reach.filter(|_| dim <= MOST_NARROW_FEATURES),
        }
    }

    pub(super) fn dim(&self) -> usize {
        self.centre.len()
    }

    /// What turns the narrowest kernel's exponent into that of `kernel`.
    pub(super) fn exponent_factor(&self, kernel: &Kernel) -> f64 {
        (kernel.scale() / self.scale).powi(2)
    }

    fn squared_radius(&self, point: &[f64]) -> f64 {
        point.iter().zip(&self.centre).map(|(value, centre)| ((value - centre) * self.scale).powi(2)).sum()
    }

    fn form(&self, squared_radius: f64) -> Form {
        match self.dot_reach {
            Some(reach) if squared_radius <= reach => Form::Dot,
            Some(_) if squared_radius <= DIFFERENCE_REACH => Form::Difference,
            _ => Form::Wide,
        }
    }
}

/// Neighbouring lanes of a panel that belong to one bag.
#[derive(Clone, Debug)]
pub(super) struct Run {
    /// Indexes [`Packed::segments`].
    pub(super) segment: usize,
    pub(super) lanes: Range<usize>,
}

#[derive(Clone, Debug)]
pub(super) struct PanelLayout {
    pub(super) form: Form,
    pub(super) len: usize,
    runs: Range<usize>,
}

/// Bags as panels: first all points of the dot form, bag after bag, then those of each safer form.
/// Small bags share panels. Points of weight zero are left out.
pub(super) struct Packed {
    pub(super) frame: Frame,
    pub(super) bag_count: usize,
    pub(super) layout: Vec<PanelLayout>,
    /// The bag of each segment, which is the points that share a bag and a form.
    pub(super) segments: Vec<usize>,
    /// The point in each lane of each panel.
    pub(super) points: Vec<usize>,
    /// The root mean square of the points' distances from the centre, each capped at 1.
    pub(super) typical_radius: f64,
    runs: Vec<Run>,
    /// Every panel, unless nothing is computed in f32.
    narrow: Panels<f32>,
    /// The panels of the wide form, which are the last.
    wide: Panels<f64>,
    first_wide: usize,
}

impl Packed {
    pub(super) fn new(job: &Job, bags: &Bags, frame: &Frame) -> Result<Self> {
        let radii = bags.map_points(job, 1, |point, radius| radius[0] = frame.squared_radius(point))?;
        let most_panels = radii.len() / PANEL + FORMS.len();
        let mut packed = Self {
            frame: frame.clone(),
            bag_count: bags.len(),
            layout: memory::reserved(most_panels, "the packed points")?,
            segments: Vec::new(),
            points: memory::reserved(most_panels * PANEL, "the packed points")?,
            typical_radius: (radii.iter().map(|radius| radius.min(1.0)).sum::<f64>() / radii.len() as f64)
                .sqrt(),
            runs: memory::reserved(most_panels + bags.len(), "the packed points")?,
            narrow: Panels::zeros(0, 1)?,
            wide: Panels::zeros(0, 1)?,
            first_wide: 0,
        };
        let safest =
            frame.form(radii.iter().fold(0.0, |most, &radius| if radius > most { radius } else { most }));
        for form in FORMS.into_iter().filter(|&form| frame.form(0.0) <= form && form <= safest) {
            job.poll()?;
            packed.lay_out(bags, form, |point| frame.form(radii[point]) == form);
        }
        drop(radii);

        let count = packed.layout.len();
        packed.first_wide = packed.layout.partition_point(|panel| panel.form < Form::Wide);
        if frame.dot_reach.is_some() {
            packed.narrow = packed.fill(job, bags, 0..count, |value, centre| {
                ((value - centre) * frame.scale).clamp(-LARGEST_NARROW_COORDINATE, LARGEST_NARROW_COORDINATE)
            })?;
        }
        packed.wide = packed.fill(job, bags, packed.first_wide..count, |value, _| 0.5 * value)?;
        Ok(packed)
    }

    /// Appends panels for the points that `has_form` selects.
    fn lay_out(&mut self, bags: &Bags, form: Form, has_form: impl Fn(usize) -> bool) {
        for bag in 0..bags.len() {
            let mut position = self.points.len();
            let members = bags.rows_of(bag).filter(|row| row.weight > 0.0 && has_form(row.point));
            self.points.extend(members.map(|row| row.point));
            if position < self.points.len() {
                self.segments.push(bag);
            }
            while position < self.points.len() {
                let start = position % PANEL;
                let end = PANEL.min(start + self.points.len() - position);
                if start == 0 {
                    self.layout.push(PanelLayout { form, len: 0, runs: self.runs.len()..self.runs.len() });
                }
                self.runs.push(Run { segment: self.segments.len() - 1, lanes: start..end });
                let panel = &mut self.layout[position / PANEL];
                (panel.len, panel.runs.end) = (end, self.runs.len());
                position += end - start;
            }
        }
        self.points.resize(self.layout.len() * PANEL, 0);
    }

    /// Packs `panels`, with each coordinate given by `place(value, centre)`.
    fn fill<T: Real>(
        &self,
        job: &Job,
        bags: &Bags,
        panels: Range<usize>,
        place: impl Fn(f64, f64) -> f64 + Sync,
    ) -> Result<Panels<T>> {
        const PANELS_PER_TASK: usize = ROWS_PER_TASK / PANEL;
        let dim = bags.dim();
        let height = dim + PointPanel::<T>::EXTRA_LINES;
        let mut filled = Panels::zeros(panels.len(), height)?;
        job.for_each(
            filled.groups_mut(PANELS_PER_TASK).enumerate(),
            |(task, group): (_, &mut [Line<T>])| {
                let mut point = vec![0.0; dim];
                for (lines, panel) in group.chunks_mut(height).zip(panels.start + task * PANELS_PER_TASK..) {
                    for run in self.runs(panel) {
                        for lane in run.lanes.clone() {
                            let row = bags.row(self.segments[run.segment], self.points[panel * PANEL + lane]);
                            bags.read(row.stored, &mut point);
                            for ((line, &value), &centre) in
                                lines.iter_mut().zip(&point).zip(&self.frame.centre)
                            {
                                line.0[lane] = T::round_from(place(value, centre));
                            }
                            lines[dim + 1].0[lane] = T::round_from(row.weight);
                        }
                    }
                    lines[dim] = half_norms(&lines[..dim]);
                }
            },
        )?;
        Ok(filled)
    }

    pub(super) fn runs(&self, panel: usize) -> &[Run] {
        &self.runs[self.layout[panel].runs.clone()]
    }

    /// The segments that consecutive panels touch.
    pub(super) fn segments_of(&self, panels: Range<usize>) -> Range<usize> {
        let runs = self.layout[panels.start].runs.start..self.layout[panels.end - 1].runs.end;
        self.runs[runs.start].segment..self.runs[runs.end - 1].segment + 1
    }

    pub(super) fn narrow(&self, panel: usize) -> PointPanel<'_, f32> {
        PointPanel::new(self.narrow.panel(panel), self.layout[panel].len)
    }

    pub(super) fn wide(&self, panel: usize) -> PointPanel<'_, f64> {
        PointPanel::new(self.wide.panel(panel - self.first_wide), self.layout[panel].len)
    }
}

/// −|x|²/2 of the rounded coordinates, so that the dot form is the distance between the rounded points.
fn half_norms<T: Real>(coordinates: &[Line<T>]) -> Line<T> {
    let mut sums = [0.0; PANEL];
    for line in coordinates {
        for (sum, &value) in sums.iter_mut().zip(&line.0) {
            *sum += value.into() * value.into();
        }
    }
    Line(sums.map(|sum| T::round_from(-0.5 * sum)))
}
