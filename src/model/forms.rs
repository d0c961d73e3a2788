//! The forms in which views see bags: whole or thinned, plain or encoded, and for a large cohort in outline.

use std::cell::RefCell;
use std::collections::HashMap;

use super::representation::Inputs;
use crate::adjust::size;
use crate::bags::Bags;
use crate::engine::Engine;
use crate::runtime::Result;
use crate::view::Input;

/// Some bags in each of the forms that views see, made on first use.
pub(super) struct Forms<'a> {
    inputs: &'a Inputs,
    bags: &'a Bags,
    in_outline: bool,
    /// By whether they are thinned, and whether they are encoded.
    made: [[Option<Input>; 2]; 2],
}

impl<'a> Forms<'a> {
    pub(super) fn new(inputs: &'a Inputs, bags: &'a Bags) -> Self {
        Self { inputs, bags, in_outline: false, made: Default::default() }
    }

    /// Each form takes a pass over the bags, except the whole and plain one if its `sample` is known.
    pub(super) fn in_outline(inputs: &'a Inputs, bags: &'a Bags, sample: Option<Bags>) -> Self {
        let plain = sample.map(|sample| Input::outline(bags.offsets(), sample, inputs.seed));
        Self { inputs, bags, in_outline: true, made: [[plain, None], [None, None]] }
    }

    pub(super) fn get(&mut self, engine: Engine, thinned: bool, encoded: bool) -> Result<&Input> {
        let place = [thinned, encoded].map(usize::from);
        if self.made[place[0]][place[1]].is_none() {
            let input = if self.in_outline {
                self.outline(engine, thinned, encoded)
            } else {
                self.whole(engine, thinned, encoded)
            };
            self.made[place[0]][place[1]] = Some(input?);
        }
        Ok(self.made[place[0]][place[1]].as_ref().expect("it was just made"))
    }

    fn whole(&mut self, engine: Engine, thinned: bool, encoded: bool) -> Result<Input> {
        let Inputs { encoder, size_cap, seed, .. } = self.inputs;
        let bags = match (encoder, size_cap) {
            (Some(encoder), _) if encoded => {
                let plain = &self.get(engine, thinned, false)?.bags;
                engine.job.part(0.0, 0.0, || encoder.encode(engine, plain))?
            }
            (_, Some(cap)) if thinned => size::thin(engine.job, self.bags, *cap, *seed)?,
            _ => self.bags.clone(),
        };
        Ok(Input::new(bags, *seed))
    }

    fn outline(&self, engine: Engine, thinned: bool, encoded: bool) -> Result<Input> {
        let (inputs, bags, job) = (self.inputs, self.bags, engine.job);
        let dim = inputs.encoder.as_ref().filter(|_| encoded).map_or(bags.dim(), |encoder| encoder.outputs());
        let most_points = bags.sizes().map(|size| size.min(Input::sample_size(dim))).sum();
        if !(thinned || encoded || bags.is_external()) && most_points == bags.point_count() {
            return Ok(Input::outline(bags.offsets(), bags.clone(), inputs.seed));
        }
        let mut offsets = vec![0];
        let sample = bags.map_batches(job, most_points, |batch| {
            let input = Forms::new(inputs, batch).whole(engine, thinned, encoded)?;
            input.bags.sizes().for_each(|size| offsets.push(offsets[offsets.len() - 1] + size));
            input.sample(job).cloned()
        })?;
        Ok(Input::outline(&offsets, sample, inputs.seed))
    }
}

/// The sample of every bag of a large cohort, for each panel. All folds and baselines of a validation share it.
#[derive(Default)]
pub(crate) struct Samples(RefCell<HashMap<usize, Bags>>);

impl Samples {
    pub(super) fn of(&self, engine: Engine, panel: usize, inputs: &Inputs, bags: &Bags) -> Result<Bags> {
        if let Some(known) = self.0.borrow().get(&panel) {
            return Ok(known.clone());
        }
        let sample =
            Forms::in_outline(inputs, bags, None).outline(engine, false, false)?.sample(engine.job)?.clone();
        self.0.borrow_mut().insert(panel, sample.clone());
        Ok(sample)
    }
}
