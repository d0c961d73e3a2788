//! Points that stay outside the library: in the caller's memory, or wherever a reader finds them.

use std::sync::{Arc, OnceLock};

use super::copying::{copy_rows_from, copy_whole, gather, rows_per_block};
use super::mismatch::{check_columns, check_widths};
use super::trend::Trend;
use super::{Bags, Element, Naming, Points, Stack, Values, features, for_points, for_values, mention};
use crate::runtime::{Error, Job, Result, ensure, error};

/// When two bags have different columns, this many more are read to tell which of the two is at fault.
const WITNESSES: usize = 8;

/// The owner of matrices that bags borrow. It is dropped with the last bags that use them.
pub trait Lender: Send + Sync {
    /// The number of matrices.
    fn count(&self) -> usize;

    /// One of them, which must be the same each time.
    fn matrix(&self, index: usize) -> Points<'_>;
}

/// Takes the points of one bag from a reader.
pub struct Slot<'a> {
    job: &'a Job<'a>,
    bag: Option<Result<Bags>>,
}

impl Slot<'_> {
    /// Copies the points. Columns that have `names` are matched by them to those of the first bag.
    pub fn fill<'p>(&mut self, points: impl Into<Points<'p>>, names: Option<&[String]>) {
        let points = points.into();
        let (rows, dim) = points.shape();
        let copy = || {
            ensure!(rows > 0, Data, "it has no points");
            ensure!(dim > 0, Data, "it has no features");
            let features = names.map(|names| features::check_names(names, dim)).transpose()?;
            let naming = Naming { features, ..Naming::default() };
            Ok(Bags::assemble(copy_whole(self.job, points)?, dim, &[0, rows], None, naming))
        };
        self.bag = Some(copy());
    }

    /// Says why the bag cannot be read.
    pub fn fail(&mut self, message: &str) {
        self.refuse(error!(Io, "{message}"));
    }

    pub(crate) fn refuse(&mut self, cause: Error) {
        self.bag = Some(Err(cause));
    }
}

/// Puts the bag at a zero-based position into the slot.
type Read = dyn Fn(usize, &mut Slot) + Send + Sync;

pub(super) struct Reader {
    pub(super) read: Box<Read>,
    pub(super) names: Option<Arc<[String]>>,
    /// A bag with the features and the element type that all must have, once one has been read.
    pub(super) pattern: Option<Bags>,
    /// The option `feature_names`.
    pub(super) features: Option<Vec<String>>,
}

impl Reader {
    pub(super) fn bag(&self, job: &Job, bag: usize) -> Result<Bags> {
        self.conformed(self.as_given(job, bag)?).map_err(|cause| self.failure(job, bag, cause))
    }

    /// [`Self::bag`] while the `count` bags are being made, when the first may yet prove to be the odd one.
    pub(super) fn first_read(&self, job: &Job, bag: usize, count: usize) -> Result<Bags> {
        let found = self.as_given(job, bag)?;
        if let (Some(first), None) = (&self.pattern, &self.features) {
            let mut seen = vec![(0, first.clone()), (bag, found.outline(&[0, 1]))];
            if self.compare_columns(job, &seen).is_err() {
                for other in (1..count).filter(|&other| other != bag).take(WITNESSES) {
                    job.poll()?;
                    seen.extend(self.as_given(job, other).map(|own| (other, own.outline(&[0, 1]))));
                }
                self.compare_columns(job, &seen)?;
            }
        }
        self.conformed(found).map_err(|cause| self.failure(job, bag, cause))
    }

    fn compare_columns(&self, job: &Job, seen: &[(usize, Bags)]) -> Result<()> {
        let owner = |place: usize| format!("bag {}", mention(job, self.names.as_deref(), seen[place].0));
        let named = seen.iter().enumerate().map(|(place, (_, bag))| {
            Some((owner(place), bag.feature_names()?.iter().map(String::as_str).collect::<Vec<_>>()))
        });
        match named.collect::<Option<Vec<_>>>() {
            Some(named) => check_columns(
                &named.iter().map(|(owner, names)| (&**owner, &**names)).collect::<Vec<_>>(),
                &[],
            ),
            None => check_widths(&seen.iter().map(|(_, bag)| bag.dim).collect::<Vec<_>>(), owner),
        }
    }

    fn as_given(&self, job: &Job, bag: usize) -> Result<Bags> {
        job.poll()?;
        let mut slot = Slot { job, bag: None };
        (self.read)(bag, &mut slot);
        let found = slot.bag.unwrap_or_else(|| Err(error!(Io, "the reader gave no points")));
        found.map_err(|cause| self.failure(job, bag, cause))
    }

    fn failure(&self, job: &Job, bag: usize, cause: Error) -> Error {
        let bag = mention(job, self.names.as_deref(), bag);
        Error { message: format!("cannot read bag {bag}: {}", cause.message), ..cause }
    }

    fn conformed(&self, bag: Bags) -> Result<Bags> {
        if let Some(first) = &self.pattern {
            let [own, usual] = [&bag, first].map(|bags| bags.values.type_name());
            ensure!(own == usual, Data, "its element type is {own}, but that of the first bag is {usual}");
            let owner = if self.features.is_some() { "\"feature_names\"" } else { "the other bags" };
            return bag.matched(first.feature_names(), first.dim, owner);
        }
        let Some(names) = &self.features else { return Ok(bag) };
        let features = Some(features::check_names(names, names.len())?.into());
        Ok(Bags { features, ..bag.matched(Some(names), names.len(), "\"feature_names\"")? })
    }
}

pub(super) enum Origin {
    /// With the caller's row of each point, if the rows of one matrix were grouped by id.
    Lender(Box<dyn Lender>, Option<Arc<Vec<usize>>>),
    /// With each bag's features that have a trend, by rising feature.
    Reader(Box<Reader>, Vec<Vec<(usize, Trend)>>),
}

pub(super) struct Source {
    pub(super) origin: Origin,
    /// All its bags, with none of their points.
    pub(super) outline: Bags,
    /// Of each bag, when it was first read.
    pub(super) checksums: Vec<OnceLock<u32>>,
    pub(super) index_base: usize,
}

impl std::fmt::Debug for Source {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(self.name())
    }
}

impl Source {
    pub(super) fn name(&self) -> &'static str {
        if self.is_reader() { "reader" } else { "borrowed" }
    }

    pub(super) fn is_reader(&self) -> bool {
        matches!(self.origin, Origin::Reader(..))
    }

    /// A copy of these bags' points, which are as they were when the bags were made.
    pub(super) fn load(&self, job: &Job, bags: &[usize], spare: Option<Values>) -> Result<Bags> {
        let wanted = self.outline.subset(job, bags)?;
        let changed = |bag: usize| {
            let (bag, rule) = (
                mention(job, self.outline.names(), bag),
                match self.origin {
                    Origin::Lender(..) => "points that are borrowed must stay as they are",
                    Origin::Reader(..) => "a reader must give the same points, in the same order, each time",
                },
            );
            error!(Data, "bag {bag} has changed since the bags were made; {rule}")
        };
        let loaded = match &self.origin {
            Origin::Lender(lender, rows) => {
                let rows = rows.as_deref().map(Vec::as_slice);
                let values = for_values!(spare.unwrap_or_else(|| wanted.values.emptied()), spare => {
                    Element::into_values(self.copy(job, spare, &**lender, rows, &wanted)?)
                });
                Bags::assemble(values, wanted.dim, wanted.offsets(), None, Naming::default())
            }
            Origin::Reader(reader, _) => {
                let mut stack = Stack::new(wanted.point_count(), spare);
                for &bag in bags {
                    let found = reader.bag(job, bag)?;
                    if found.point_count() != self.outline.size(bag) {
                        return Err(changed(bag));
                    }
                    stack.push(&found)?;
                }
                stack.into_bags()
            }
        };
        let checksums = loaded.map_bags(job, |bag| loaded.checksum(bag))?;
        match bags.iter().zip(checksums).find(|&(&bag, sum)| *self.checksums[bag].get_or_init(|| sum) != sum)
        {
            Some((&bag, _)) => Err(changed(bag)),
            None => Ok(loaded),
        }
    }

    /// The matrix that holds a point, and its row there unless the rows were grouped by id.
    fn place<'a>(&self, lender: &'a dyn Lender, point: usize) -> (Points<'a>, usize) {
        let block = if lender.count() > 1 { self.outline.bag_of(point) } else { 0 };
        (lender.matrix(block), point - self.outline.offsets[block])
    }

    fn copy<T: Element>(
        &self,
        job: &Job,
        spare: Vec<T>,
        lender: &dyn Lender,
        caller_rows: Option<&[usize]>,
        wanted: &Bags,
    ) -> Result<Vec<T>> {
        let dim = wanted.dim;
        let fill = |(): &mut (), mut point: usize, mut out: &mut [T]| {
            while !out.is_empty() {
                let bag = wanted.bag_of(point);
                let len = out.len().min((wanted.offsets[bag + 1] - point) * dim);
                let run = out.split_off_mut(..len).expect("the length is at most that of the rest");
                let (matrix, row) = self.place(lender, wanted.row(bag, point).stored);
                let view = T::view_of(&matrix).expect("the matrices have one element type");
                match caller_rows {
                    Some(rows) => gather(view, &rows[row..], run),
                    None => copy_rows_from(view, row, run),
                }
                point += len / dim;
            }
        };
        job.refilled(spare, (wanted.point_count(), dim), rows_per_block(dim), "the points", || (), fill)
    }

    pub(super) fn trend(&self, bag: usize, feature: usize) -> Option<Trend> {
        match &self.origin {
            Origin::Lender(lender, caller_rows) => {
                let (matrix, first) = self.place(&**lender, self.outline.offsets[bag]);
                let rows = (first..first + self.outline.size(bag))
                    .map(|row| caller_rows.as_ref().map_or(row, |rows| rows[row]));
                for_points!(matrix, view => Trend::of(|| rows.clone().map(|row| view[(row, feature)].widen())))
            }
            Origin::Reader(_, trends) => {
                let place = trends[bag].binary_search_by_key(&feature, |&(feature, _)| feature);
                place.ok().map(|place| trends[bag][place].1)
            }
        }
    }
}

impl Bags {
    pub(super) fn checksum(&self, bag: usize) -> u32 {
        for_values!(self.values(), values => crc32fast::hash(bytemuck::cast_slice(self.run_of(values, bag))))
    }
}
