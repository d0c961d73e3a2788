//! Bags whose points are in a [`Source`]. They know their sizes, names and weights, and a few numbers about each bag.
//! All else must first load them, and should do so one batch at a time.

use std::sync::{Arc, OnceLock};

use super::batches::VALUES_PER_BATCH;
use super::build::{Layout, cleaned};
use super::copying::all_finite;
use super::grouping::check_name_count;
use super::source::{Lender, Origin, Reader, Slot, Source};
use super::trend::Trend;
use super::{Bags, Grouping, Naming, Points, Values, build, for_values, mention};
use crate::runtime::{Job, Options, Result, Settings, Workers, ensure, error, memory, vectorised};

#[derive(Clone, Debug)]
pub(super) struct External {
    source: Arc<Source>,
    /// The source's column for each feature.
    columns: Arc<[usize]>,
    /// For each of the source's bags, under these features.
    digests: Arc<[OnceLock<Digest>]>,
}

/// What every model asks of each bag, kept so that no bag is read for that alone.
#[derive(Debug)]
pub(super) struct Digest {
    pub(super) moments: [Vec<f64>; 2],
    pub(super) fingerprint: u64,
}

impl External {
    fn new(source: Arc<Source>, columns: Arc<[usize]>) -> Self {
        Self { digests: source.checksums.iter().map(|_| OnceLock::new()).collect(), source, columns }
    }

    pub(super) fn select(&self, features: &[usize]) -> Self {
        Self::new(self.source.clone(), features.iter().map(|&feature| self.columns[feature]).collect())
    }

    /// In the bag that begins at the entry `start`.
    pub(super) fn trend(&self, start: usize, feature: usize) -> Option<Trend> {
        self.source.trend(self.source.outline.bag_of(start), self.columns[feature])
    }
}

/// Bags that borrow the rows of the lender's matrices, taken as one stacked matrix. Points that have to be rewritten,
/// for their missing values or their text, are copied instead.
pub(crate) fn borrow(
    job: &Job,
    lender: Box<dyn Lender>,
    grouping: Grouping,
    weights: Option<&[f64]>,
    settings: Settings,
) -> Result<Bags> {
    fn blocks(lender: &dyn Lender) -> Vec<Points<'_>> {
        (0..lender.count()).map(|index| lender.matrix(index)).collect()
    }
    let outline = Layout::new(job, &blocks(&*lender), grouping, settings)?.into_outline(weights)?;
    let origin = Origin::Lender(lender, outline.caller_rows.clone());
    let (bags, mut is_finite) = (Bags::with_source(job, outline, origin), true);
    let external = bags.external.as_ref().expect("it was just given");
    bags.for_each_batch(job, usize::MAX, |first, batch| {
        let check = |bag: usize| {
            // Small bags are loaded whole by each call, which then has no use for digests.
            if bags.is_large() {
                external.digests[first + bag].get_or_init(|| batch.digest(bag));
            }
            batch.is_finite(bag)
        };
        is_finite &= !batch.map_bags(job, check)?.contains(&false);
        Ok(())
    })?;
    match &external.source.origin {
        Origin::Lender(lender, _) if !is_finite || settings.is_set("text_features") => {
            build(job, &blocks(&**lender), grouping, weights, settings)
        }
        _ => cleaned(job, bags, true, false, settings),
    }
}

/// Bags from a reader, which gives each of them once here.
pub(crate) fn from_reader(
    job: &Job,
    count: usize,
    read: impl Fn(usize, &mut Slot) + Send + Sync + 'static,
    settings: Settings,
) -> Result<Bags> {
    ensure!(count > 0, Argument, "a reader needs at least one bag");
    ensure!(
        !settings.is_set("text_features") && settings.choice("missing") == "error",
        Option,
        "a reader gives numbers, none of them missing, so it uses neither \"text_features\" nor \"missing\""
    );
    memory::probe::<u8>(count, size_of::<Digest>(), "the list of bags")?;
    let names = settings.texts("bag_names");
    check_name_count(names, count)?;
    let features = settings.texts("feature_names").map(<[String]>::to_vec);
    let mut reader = Reader { read: Box::new(read), names: names.map(Arc::from), pattern: None, features };
    let (mut offsets, mut trends, mut notes) = (vec![0], Vec::new(), Vec::new());
    for bag in 0..count {
        let found = job.nth_part(bag, count, || reader.first_read(job, bag, count))?;
        if !found.is_finite(0) {
            return Err(found.first_bad_value(job, &mention(job, names, bag)));
        }
        offsets.push(offsets[bag] + found.point_count());
        trends.push((0..found.dim).filter_map(|feature| Some((feature, found.trend(0, feature)?))).collect());
        notes.push((found.checksum(0), found.digest(0)));
        reader.pattern.get_or_insert_with(|| found.outline(&[0, 1]));
    }
    let pattern = reader.pattern.as_ref().expect("a bag was read");
    let outline = Bags { names: reader.names.clone(), ..pattern.outline(&offsets) };
    let bags = Bags::with_source(job, outline, Origin::Reader(Box::new(reader), trends));
    let external = bags.external.as_ref().expect("it was just given");
    for (bag, (checksum, digest)) in notes.into_iter().enumerate() {
        external.source.checksums[bag].get_or_init(|| checksum);
        external.digests[bag].get_or_init(|| digest);
    }
    cleaned(job, bags, true, true, settings)
}

impl Bags {
    fn with_source(job: &Job, outline: Self, origin: Origin) -> Self {
        let checksums = (0..outline.len()).map(|_| OnceLock::new()).collect();
        let source = Source { origin, outline: outline.clone(), checksums, index_base: job.position(0) };
        Self { external: Some(External::new(Arc::new(source), (0..outline.dim).collect())), ..outline }
    }

    /// Bags with these features and this element type, which have the sizes of `offsets` but hold no points.
    pub(crate) fn outline(&self, offsets: &[usize]) -> Self {
        let naming = Naming { features: self.feature_names().map(<[String]>::to_vec), ..Naming::default() };
        Self::assemble(self.values.emptied(), self.dim, offsets, None, naming)
    }

    fn is_finite(&self, bag: usize) -> bool {
        for_values!(self.values(), values => vectorised!(_simd => all_finite(self.run_of(values, bag))))
    }

    /// The refusal of one `bag` that is not finite.
    fn first_bad_value(&self, job: &Job, bag: &str) -> crate::Error {
        let place = for_values!(self.values(), values => values.iter().position(|value| !value.is_finite()));
        let (row, feature) = place.map_or((0, 0), |place| (place / self.dim, place % self.dim));
        let fault = if self.value(row, feature).is_nan() {
            "missing (NaN or NA); have the reader leave out such points"
        } else {
            "infinite"
        };
        let (row, column) = (job.position(row), mention(job, self.feature_names(), feature));
        error!(Data, "the value at bag {bag}, row {row}, column {column} is {fault}")
    }

    /// Where the points are: `owned`, `borrowed` or `reader`.
    pub(super) fn storage(&self) -> &'static str {
        self.external.as_ref().map_or("owned", |external| external.source.name())
    }

    /// Whether any points have to be loaded.
    pub(crate) fn is_external(&self) -> bool {
        self.external.is_some() || self.panels.iter().any(Self::is_external)
    }

    pub(crate) fn has_reader(&self) -> bool {
        self.external.as_ref().is_some_and(|external| external.source.is_reader())
            || self.panels.iter().any(Self::has_reader)
    }

    fn source_bags(&self, external: &External) -> Vec<usize> {
        self.starts.iter().map(|&start| external.source.outline.bag_of(start)).collect()
    }

    /// The same bags with their points at hand, however many those are.
    pub(crate) fn loaded(&self, job: &Job) -> Result<Self> {
        self.loaded_into(job, None)
    }

    /// [`Self::loaded`], in the memory of values that were loaded before.
    pub(super) fn loaded_into(&self, job: &Job, spare: Option<Values>) -> Result<Self> {
        let Some(external) = &self.external else {
            return if self.is_external() {
                self.map_parts(|part| part.loaded(job))
            } else {
                Ok(self.clone())
            };
        };
        let found = external.source.load(job, &self.source_bags(external), spare)?;
        let Self { values, starts, .. } = found.select_features(&external.columns)?;
        Ok(Self {
            values,
            starts,
            external: None,
            weights: self.point_weights()?.map(Arc::new),
            ..self.clone()
        })
    }

    /// [`Self::loaded`] for `what`, which needs all the points at once. A reader may have more than memory holds.
    pub(crate) fn held_for(&self, job: &Job, what: &str) -> Result<Self> {
        if let Some(part) = self.parts().find(|part| part.has_reader() && part.is_large()) {
            return Err(error!(
                Memory,
                "{what} needs all the points at once, so it takes at most {VALUES_PER_BATCH} values from a reader, not {}; \
                 take a subset of the bags, or make them in memory",
                part.point_count() * part.dim
            ));
        }
        self.loaded(job)
    }

    pub(crate) fn held(&self, job: &Job) -> Result<Self> {
        self.held_for(job, "this call")
    }

    /// [`Self::held_for`], in a call that has no context.
    pub(super) fn held_alone(&self, what: &str) -> Result<Self> {
        let Some(external) = &self.external else { return Ok(self.clone()) };
        self.held_for(&Job::new(&Workers::new(1), &Options::new(), external.source.index_base, "bags"), what)
    }

    fn digest(&self, bag: usize) -> Digest {
        Digest { moments: self.moments_of(bag), fingerprint: self.fingerprint_of(bag) }
    }

    /// Each bag's digest, if the points are in a source.
    pub(super) fn digests(&self, job: &Job) -> Result<Option<Vec<&Digest>>> {
        let Some(external) = &self.external else { return Ok(None) };
        let places: Vec<_> =
            self.source_bags(external).into_iter().map(|bag| &external.digests[bag]).collect();
        let lacking: Vec<usize> = (0..self.len()).filter(|&bag| places[bag].get().is_none()).collect();
        if !lacking.is_empty() {
            let note = |first: usize, batch: &Self| {
                batch.map_bags(job, |bag| _ = places[lacking[first + bag]].set(batch.digest(bag))).map(drop)
            };
            job.part(0.0, 0.0, || self.subset(job, &lacking)?.for_each_batch(job, usize::MAX, note))?;
        }
        Ok(places.into_iter().map(OnceLock::get).collect())
    }
}
