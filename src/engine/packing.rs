//! Sorts points by the arithmetic that they need, and packs them into panels.

use std::ops::Range;

use bytemuck::Zeroable;

use super::frame::{FORMS, Form, Frame};
use super::lines::{Line, Real};
use super::panels::{PANEL, PANELS_PER_TASK, Panels, PointPanel};
use crate::bags::{Bags, Row, Transform, VALUES_PER_BLOCK};
use crate::runtime::{Job, Result, memory, vectorised};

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
    /// No point is farther from the centre than this, if it is below 1.
    pub(super) radius_bound: f64,
    runs: Vec<Run>,
    /// Every panel, unless nothing is computed in f32.
    narrow: Panels<f32>,
    /// The panels of the wide form, which are the last.
    wide: Panels<f64>,
    first_wide: usize,
}

/// What is measured of 64 consecutive points.
#[derive(Clone, Copy, Zeroable)]
struct Survey {
    /// For each form, a bit for each point that has weight and needs that form.
    members: [u64; FORMS.len()],
    /// The sum of the squared radii, each capped at 1.
    capped_squares: f64,
}

impl Survey {
    #[inline(always)]
    fn new(bags: &Bags, frame: &Frame, rows: &mut impl Iterator<Item = Row>) -> Self {
        let (mut stored, mut weighty, mut len) = ([0; PANEL], 0, 0);
        for (stored, row) in stored.iter_mut().zip(rows) {
            *stored = row.stored;
            weighty |= u64::from(row.weight > 0.0) << len;
            len += 1;
        }
        let mut radii = frame.squared_radii(bags, &stored[..len]);
        if frame.dot_extent.is_some() {
            bags.for_each_feature::<PANEL>(&stored[..len], |feature, values| {
                let place = frame.coordinate_map(feature);
                for (radius, &value) in radii.iter_mut().zip(values) {
                    *radius = frame.radius_for_form(*radius, place(value).abs());
                }
            });
        }
        let mut survey = Self::zeroed();
        for (members, form) in survey.members.iter_mut().zip(FORMS) {
            for (lane, &radius) in radii.iter().enumerate() {
                *members |= u64::from(frame.form(radius) == form) << lane;
            }
            *members &= weighty;
        }
        survey.capped_squares = radii[..len].iter().map(|radius| radius.min(1.0)).sum();
        survey
    }
}

/// The runs of consecutive points, among `points`, that need form number `form`.
fn runs_of_form(
    surveys: &[Survey],
    form: usize,
    mut points: Range<usize>,
) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        while !points.is_empty() {
            let ahead = surveys[points.start / PANEL].members[form] >> (points.start % PANEL);
            if ahead == 0 {
                points.start = (points.start / PANEL + 1) * PANEL;
                continue;
            }
            let first = points.start + ahead.trailing_zeros() as usize;
            points.start = first + (ahead >> ahead.trailing_zeros()).trailing_ones() as usize;
            return Some(first..points.start.min(points.end));
        }
        None
    })
}

impl Packed {
    pub(super) fn new(job: &Job, bags: &Bags, frame: &Frame) -> Result<Self> {
        let (points, offsets) = (bags.point_count(), bags.offsets());
        let shape = (points.div_ceil(PANEL), 1);
        let surveys = job.filled(
            shape,
            PANELS_PER_TASK,
            "the packed points",
            || (),
            |(), first, surveys| {
                let mut rows = bags.rows_in(first * PANEL..points);
                vectorised!(_simd => for survey in surveys {
                    *survey = Survey::new(bags, frame, &mut rows);
                });
            },
        )?;
        let mut packed = Self::empty(frame, bags.len(), points)?;
        let capped_squares: f64 = surveys.iter().map(|survey| survey.capped_squares).sum();
        (packed.typical_radius, packed.radius_bound) =
            ((capped_squares / points as f64).sqrt(), capped_squares.sqrt());
        for (index, form) in FORMS.into_iter().enumerate() {
            if surveys.iter().any(|survey| survey.members[index] != 0) {
                job.poll()?;
                packed.lay_out(form, |bag| runs_of_form(&surveys, index, offsets[bag]..offsets[bag + 1]));
            }
        }

        let count = packed.layout.len();
        packed.first_wide = packed.layout.partition_point(|panel| panel.form < Form::Wide);
        if frame.is_narrow() {
            packed.narrow = packed.fill(job, bags, 0..count, |feature| frame.coordinate_map(feature))?;
        }
        packed.wide = packed.fill(job, bags, packed.first_wide..count, |_| |value| 0.5 * value)?;
        Ok(packed)
    }

    /// The transformed points, all in the difference form, which saves two of the three times that [`Self::new`] would have
    /// them turned. `None` if some point is too remote for that form.
    pub(super) fn transformed(
        job: &Job,
        bags: &Bags,
        transform: &Transform,
        frame: &Frame,
    ) -> Result<Option<Self>> {
        let (dim, points, offsets) = (bags.dim(), bags.point_count(), bags.offsets());
        let (mut packed, height) =
            (Self::empty(frame, bags.len(), points)?, dim + PointPanel::<f32>::EXTRA_LINES);
        packed.lay_out(Form::Difference, |bag| std::iter::once(offsets[bag]..offsets[bag + 1]));
        packed.first_wide = packed.layout.len();
        packed.narrow = Panels::zeros(packed.first_wide, height)?;
        job.for_each(packed.narrow.groups_mut(VALUES_PER_BLOCK / PANEL).enumerate(), |(group, lines)| {
            let first = group * VALUES_PER_BLOCK;
            let rows: Vec<Row> = bags.rows_in(first..points.min(first + VALUES_PER_BLOCK)).collect();
            transform.for_each_feature(
                bags,
                &rows.iter().map(|row| row.stored).collect::<Vec<_>>(),
                |feature, values| {
                    let place = frame.coordinate_map(feature);
                    vectorised!(_simd => for (panel, values) in values.chunks(PANEL).enumerate() {
                        for (out, &value) in lines[panel * height + feature].0.iter_mut().zip(values) {
                            *out = place(value) as f32;
                        }
                    });
                },
            );
            for (lines, rows) in lines.chunks_mut(height).zip(rows.chunks(PANEL)) {
                lines[dim] = vectorised!(_simd => half_norms(&lines[..dim]));
                lines[dim + 1].0.iter_mut().zip(rows).for_each(|(weight, row)| *weight = row.weight as f32);
            }
        })?;
        let mut half_norms = (0..packed.first_wide).flat_map(|panel| packed.narrow(panel).half_norms.0);
        let is_near = half_norms.all(|half_norm| frame.form(-2.0 * f64::from(half_norm)) < Form::Wide);
        drop(half_norms);
        Ok(is_near.then_some(packed))
    }

    /// The layout alone, for points within `radius` that a back end holds and packs itself, in their own order.
    pub(super) fn without_values(frame: &Frame, radius: f64, offsets: &[usize]) -> Result<Self> {
        let mut packed = Self::empty(frame, offsets.len() - 1, offsets[offsets.len() - 1])?;
        packed.radius_bound = radius;
        packed.lay_out(frame.form(frame.radius_for_form(radius * radius, radius)), |bag| {
            std::iter::once(offsets[bag]..offsets[bag + 1])
        });
        Ok(packed)
    }

    fn empty(frame: &Frame, bag_count: usize, point_count: usize) -> Result<Self> {
        let most_panels = point_count / PANEL + FORMS.len();
        Ok(Self {
            frame: frame.clone(),
            bag_count,
            layout: memory::reserved(most_panels, "the packed points")?,
            segments: Vec::new(),
            points: memory::reserved(most_panels * PANEL, "the packed points")?,
            typical_radius: 1.0,
            radius_bound: 1.0,
            runs: memory::reserved(most_panels + bag_count, "the packed points")?,
            narrow: Panels::zeros(0, 1)?,
            wide: Panels::zeros(0, 1)?,
            first_wide: 0,
        })
    }

    /// Appends panels for each bag's `members`, which are runs of consecutive points.
    fn lay_out<I: Iterator<Item = Range<usize>>>(&mut self, form: Form, members: impl Fn(usize) -> I) {
        for bag in 0..self.bag_count {
            let mut position = self.points.len();
            members(bag).for_each(|stretch| self.points.extend(stretch));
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

    /// Packs `panels`, with each coordinate given by `place(feature)(value)`.
    fn fill<T: Real, F: Fn(f64) -> f64>(
        &self,
        job: &Job,
        bags: &Bags,
        panels: Range<usize>,
        place: impl Fn(usize) -> F + Sync,
    ) -> Result<Panels<T>> {
        let (dim, weights) = (bags.dim(), bags.dim() + 1);
        Panels::filled(job, panels.len(), dim + PointPanel::<T>::EXTRA_LINES, |index, lines| {
            let (panel, mut stored) = (panels.start + index, [0; PANEL]);
            let len = self.layout[panel].len;
            let points = &self.points[panel * PANEL..][..PANEL];
            for run in self.runs(panel) {
                let locate = bags.locator(self.segments[run.segment]);
                for lane in run.lanes.clone() {
                    let row = locate(points[lane]);
                    (stored[lane], lines[weights].0[lane]) = (row.stored, T::round_from(row.weight));
                }
            }
            vectorised!(_simd => {
                bags.for_each_feature::<PANEL>(&stored[..len], #[inline(always)] |feature, values| {
                    let place = place(feature);
                    for (out, &value) in lines[feature].0.iter_mut().zip(&values[..len]) {
                        *out = T::round_from(place(value));
                    }
                });
                if self.frame.radial {
                    lines[dim] = half_norms(&lines[..dim]);
                }
            });
        })
    }

    pub(super) fn has_wide_panels(&self) -> bool {
        self.first_wide < self.layout.len()
    }

    pub(super) fn runs(&self, panel: usize) -> &[Run] {
        &self.runs[self.layout[panel].runs.clone()]
    }

    /// The segments that consecutive panels touch.
    pub(super) fn segments_of(&self, panels: Range<usize>) -> Range<usize> {
        let runs = self.layout[panels.start].runs.start..self.layout[panels.end - 1].runs.end;
        self.runs[runs.start].segment..self.runs[runs.end - 1].segment + 1
    }

    /// The lines of consecutive panels, or none if nothing is computed in f32.
    pub(super) fn narrow_lines(&self, panels: Range<usize>) -> Option<&[Line<f32>]> {
        self.frame.is_narrow().then(|| self.narrow.lines(panels))
    }

    pub(super) fn wide_lines(&self, panels: Range<usize>) -> &[Line<f64>] {
        self.wide.lines(panels.start - self.first_wide..panels.end - self.first_wide)
    }

    pub(super) fn narrow(&self, panel: usize) -> PointPanel<'_, f32> {
        PointPanel::new(self.narrow.panel(panel), self.layout[panel].len)
    }

    pub(super) fn wide(&self, panel: usize) -> PointPanel<'_, f64> {
        PointPanel::new(self.wide.panel(panel - self.first_wide), self.layout[panel].len)
    }
}

/// −|x|²/2 of the rounded coordinates, so that the dot form is the distance between the rounded points.
#[inline(always)]
fn half_norms<T: Real>(coordinates: &[Line<T>]) -> Line<T> {
    let mut sums = [0.0; PANEL];
    for line in coordinates {
        for (sum, &value) in sums.iter_mut().zip(&line.0) {
            *sum += value.into() * value.into();
        }
    }
    Line(sums.map(|sum| T::round_from(-0.5 * sum)))
}
