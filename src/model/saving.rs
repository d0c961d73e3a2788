//! The entries of a saved model. Each view and each outcome writes its own.

use std::sync::{Arc, OnceLock};

use ndarray::Array2;

use super::kernel::{Columns, Term};
use super::novelty::Novelty;
use super::predictor::{Contribution, Head, Predictor};
use super::representation::{Inputs, Panel, Representation, Source};
use super::specification::Choice;
use super::{Model, Record, migration};
use crate::adjust::covariates::Coding;
use crate::encoder::Encoder;
use crate::kernel::Kernel;
use crate::learner::{self, Expansion};
use crate::outcome::{self, LeftOut};
use crate::persist::{Part, Reader, Writer, malformed, require};
use crate::runtime::Result;
use crate::view::{self, Shape};

impl Inputs {
    fn write(&self, writer: &mut Writer, at: &str) -> Result<()> {
        let Self { features, dim, encoder, size_cap, seed } = self;
        writer.names(format!("{at}features"), features.as_deref());
        writer.indices(format!("{at}dim"), [*dim])?;
        writer.numbers(at, [("seed", *seed as f64)])?;
        encoder.iter().try_for_each(|encoder| encoder.write_part(writer, &format!("{at}encoder.")))?;
        size_cap.iter().try_for_each(|&cap| writer.numbers(at, [("size_cap", cap)]))
    }

    fn read(reader: &Reader, at: &str) -> Result<Self> {
        let [dim_name, cap_name, seed_name] = ["dim", "size_cap", "seed"].map(|name| format!("{at}{name}"));
        let dim = reader.index(&dim_name, usize::MAX)?;
        let read_encoder = |_: &str| Encoder::read_part(reader, &format!("{at}encoder.")).map(Arc::new);
        let encoder = reader.optional(&format!("{at}encoder.layer0"), read_encoder)?;
        require(encoder.iter().all(|encoder| encoder.dim() == dim), &dim_name)?;
        let size_cap = reader.optional(&cap_name, |name| reader.number(name))?;
        require(size_cap.iter().all(|&cap| cap >= 1.0), &cap_name)?;
        let features = reader.names(&format!("{at}features"), Some(dim))?;
        Ok(Self { features, dim, encoder, size_cap, seed: reader.number(&seed_name)? as u64 })
    }
}

impl Representation {
    fn write(&self, writer: &mut Writer) -> Result<()> {
        self.inputs.write(writer, "")?;
        for (index, Panel { name, inputs }) in self.panels.iter().enumerate() {
            writer.text(format!("panel{index}.name"), name);
            inputs.write(writer, &format!("panel{index}."))?;
        }
        writer.names(
            "views".into(),
            Some(&self.sources.iter().map(|own| own.choice.kind.name.to_owned()).collect::<Vec<_>>()),
        );
        for (index, Source { choice, panel, thinned, view }) in self.sources.iter().enumerate() {
            writer.flag(format!("view{index}.encoded"), choice.encoded);
            writer.flag(format!("view{index}.thinned"), *thinned);
            if !self.panels.is_empty() {
                writer.indices(format!("view{index}.panel"), [*panel])?;
            }
            view.write(writer, &format!("view{index}."))?;
        }
        self.codings
            .iter()
            .enumerate()
            .try_for_each(|(index, coding)| coding.write(writer, &format!("coding{index}.")))
    }

    fn read(reader: &Reader, references: usize) -> Result<Self> {
        let inputs = Inputs::read(reader, "")?;
        let panel = |at: String| {
            Ok(Panel {
                name: reader.text(&format!("{at}name"))?.to_owned(),
                inputs: Inputs::read(reader, &at)?,
            })
        };
        let panels = reader.numbered("panel", "dim").filter(|_| reader.has("panel0.dim"));
        let panels: Vec<Panel> = panels.map(panel).collect::<Result<_>>()?;
        let total = panels.iter().fold(0, |total, panel| panel.inputs.dim.saturating_add(total));
        require(panels.is_empty() || total == inputs.dim, "dim")?;
        let source = |(index, name): (usize, String)| {
            let (at, kind) = (format!("view{index}."), view::named(&name).ok_or_else(|| malformed("views"))?);
            let encoded = reader.flag(&format!("{at}encoded"))?;
            let panel =
                if panels.is_empty() { 0 } else { reader.index(&format!("{at}panel"), panels.len())? };
            let Inputs { dim, encoder, .. } = panels.get(panel).map_or(&inputs, |panel| &panel.inputs);
            let dim = if encoded {
                encoder.as_ref().ok_or_else(|| malformed("encoder.layer0"))?.outputs()
            } else {
                *dim
            };
            let view = (kind.read)(reader, &at, Shape { references, dim })?;
            Ok(Source {
                choice: Choice { kind, encoded },
                panel,
                thinned: reader.flag(&format!("{at}thinned"))?,
                view,
            })
        };
        let sources: Vec<Source> = reader
            .names("views", None)?
            .into_iter()
            .flatten()
            .enumerate()
            .map(source)
            .collect::<Result<_>>()?;
        require(
            sources.len() == 1 || (sources.len() > 1 && sources.iter().all(|own| !own.choice.kind.is_given)),
            "views",
        )?;
        let mut used: Vec<usize> = sources.iter().map(|source| source.panel).collect();
        used.dedup();
        let is_given = sources[0].choice.kind.is_given;
        require(panels.is_empty() || (used.into_iter().eq(0..panels.len()) && !is_given), "views")?;
        let codings = reader.numbered("coding", "moments").filter(|_| reader.has("coded_covariates"));
        let codings = codings.map(|at| Coding::read(reader, &at)).collect::<Result<_>>()?;
        Ok(Self { inputs, panels, sources, codings })
    }
}

impl Term {
    fn write(&self, writer: &mut Writer, at: &str) -> Result<()> {
        writer.indices(format!("{at}view"), [self.source])?;
        writer.list(format!("{at}weights"), &self.weights)?;
        Kernel::write_all(writer, at, std::slice::from_ref(&self.outer));
        self.floor.iter().try_for_each(|&floor| writer.numbers(at, [("floor", floor)]))?;
        writer.numbers(
            at,
            [("covariate_weight", self.covariate_weight), ("unit", self.unit), ("share", self.share)],
        )
    }

    fn read(reader: &Reader, at: &str, sources: usize) -> Result<Self> {
        let [covariate_weight, unit, share] = reader.numbers(at, ["covariate_weight", "unit", "share"])?;
        Ok(Self {
            source: reader.index(&format!("{at}view"), sources)?,
            weights: reader.list(&format!("{at}weights"), None)?,
            outer: Kernel::read_all(reader, at, 1..=1)?.remove(0),
            floor: reader.optional(&format!("{at}floor"), |name| reader.number(name))?,
            covariate_weight,
            unit,
            share,
        })
    }
}

impl Predictor {
    fn write(&self, writer: &mut Writer) -> Result<()> {
        writer.text("learner".into(), self.learner.name());
        for (index, Head { terms, parameter, expansion }) in self.heads.iter().enumerate() {
            let at = format!("head{index}.");
            terms
                .iter()
                .enumerate()
                .try_for_each(|(index, term)| term.write(writer, &format!("{at}term{index}.")))?;
            writer.numbers(&at, [("parameter", *parameter)])?;
            writer.array(format!("{at}coefficients"), &expansion.coefficients)?;
            writer.list(format!("{at}intercepts"), &expansion.intercepts.to_vec())?;
            expansion
                .normaliser
                .iter()
                .try_for_each(|weights| writer.list(format!("{at}normaliser"), weights))?;
        }
        if self.columns.covariates.ncols() > 0 {
            writer.array("coded_covariates".into(), &self.columns.covariates)?;
        }
        writer.names(
            "contributors".into(),
            Some(&self.contributions.iter().map(|own| own.view.clone()).collect::<Vec<_>>()),
        );
        writer.matrix(
            "contributions".into(),
            2,
            &self.contributions.iter().flat_map(|own| [own.weight, own.loss]).collect::<Vec<_>>(),
        )?;
        writer.numbers("", [("selection_loss", self.loss), ("repaired", self.repaired)])
    }

    fn read(
        reader: &Reader,
        representation: &Representation,
        (references, outputs): (usize, usize),
    ) -> Result<Self> {
        let head = |at: String| {
            let terms = reader
                .numbered(&format!("{at}term"), "view")
                .map(|at| Term::read(reader, &at, representation.sources.len()));
            let expansion = Expansion {
                coefficients: reader.matrix(&format!("{at}coefficients"), Some(references), Some(outputs))?,
                intercepts: reader.list(&format!("{at}intercepts"), Some(outputs))?.into(),
                normaliser: reader
                    .optional(&format!("{at}normaliser"), |name| reader.list(name, Some(references)))?,
            };
            Ok(Head {
                terms: terms.collect::<Result<_>>()?,
                parameter: reader.number(&format!("{at}parameter"))?,
                expansion,
            })
        };
        let width = representation.codings.iter().map(|coding| coding.moments.len()).sum();
        let covariates =
            reader.optional("coded_covariates", |name| reader.matrix(name, Some(references), Some(width)))?;
        let (values, [loss, repaired]) =
            (reader.pairs("contributions")?, reader.numbers("", ["selection_loss", "repaired"])?);
        let views = reader.names("contributors", Some(values.len()))?.into_iter().flatten();
        Ok(Self {
            learner: learner::named(reader.text("learner")?).ok_or_else(|| malformed("learner"))?,
            heads: reader.numbered("head", "coefficients").map(head).collect::<Result<_>>()?,
            columns: Columns {
                positions: (0..references).collect(),
                covariates: covariates.unwrap_or_else(|| Array2::zeros((references, 0))),
            },
            contributions: views
                .zip(values)
                .map(|(view, [weight, loss])| Contribution { view, weight, loss })
                .collect(),
            loss,
            repaired,
        })
    }
}

/// A model is never inside another part, so its entries have no prefix.
impl Part for Model {
    const KIND: &str = "model";

    fn write_part(&self, writer: &mut Writer, _: &str) -> Result<()> {
        self.representation.write(writer)?;
        self.predictor.write(writer)?;
        outcome::write(&*self.response, writer, "outcome.")?;
        writer.names("confounders".into(), Some(&self.confounders));
        self.novelty.ranges.iter().try_for_each(|ranges| writer.array("ranges".into(), ranges))?;
        writer.list("novelty_scale".into(), &self.novelty.scales)?;
        writer.numbers("", [("bag_count", self.bags as f64), ("point_count", self.points as f64)])
    }

    fn write_private(&self, writer: &mut Writer) -> Result<()> {
        let Some(Record { names, observed, scores, held_out, left_out }) = &self.record else {
            return Ok(());
        };
        writer.names("record.names".into(), names.as_deref());
        writer.list("record.left_out".into(), &left_out.positions)?;
        writer.names("record.left_out_names".into(), left_out.names.as_deref());
        let matrices = [("observed", observed), ("scores", scores), ("held_out", held_out)];
        matrices.into_iter().try_for_each(|(name, matrix)| writer.array(format!("record.{name}"), matrix))
    }

    fn migrate(reader: &mut Reader) -> Result<()> {
        if reader.version < 2 { migration::from_version_1(reader) } else { Ok(()) }
    }

    fn read_part(reader: &Reader, _: &str) -> Result<Self> {
        let (references, outputs) = reader.matrix::<f64>("head0.coefficients", None, None)?.dim();
        require(references > 0, "head0.coefficients")?;
        let (representation, response) =
            (Representation::read(reader, references)?, outcome::read(reader, "outcome.", outputs)?);
        let scales = reader.list("novelty_scale", Some(representation.leading_sources().count()))?;
        let [bags, points] = reader.numbers("", ["bag_count", "point_count"])?;
        let (bags, points) = (bags as usize, points as usize);
        let numbers = representation.codings.iter().filter(|coding| coding.levels.is_none()).count();
        let ranges = reader.optional("ranges", |name| {
            reader.matrix(name, Some(representation.inputs.dim.saturating_add(numbers)), Some(3))
        })?;
        require(ranges.is_none() || !representation.is_given(), "ranges")?;
        let record = reader.optional("record.observed", |name| {
            let (observed, scores) = (reader.matrix(name, Some(bags), None)?, |name| {
                reader.matrix(name, Some(bags), Some(outputs))
            });
            require(bags > 0 && response.admits(&observed), name)?;
            let names = reader.names("record.names", Some(bags))?;
            Ok(Record {
                names,
                observed,
                scores: scores("record.scores")?,
                held_out: scores("record.held_out")?,
                left_out: LeftOut {
                    positions: reader
                        .optional("record.left_out", |name| reader.list(name, None))?
                        .unwrap_or_default(),
                    names: reader.names("record.left_out_names", None)?,
                },
            })
        })?;
        let predictor = Predictor::read(reader, &representation, (references, outputs))?;
        Ok(Self {
            representation,
            predictor,
            response,
            novelty: Novelty { scales, ranges },
            bags,
            points,
            confounders: reader.names("confounders", None)?.unwrap_or_default(),
            record,
            point_model: OnceLock::new(),
        })
    }
}
