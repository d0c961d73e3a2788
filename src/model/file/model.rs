//! The entries of a saved model.

use super::Part;
use super::container::{Reader, Writer, malformed};
use super::pieces::{read_kernels, require, write_kernels, write_matrix};
use crate::model::Model;
use crate::model::geometry::Outer;
use crate::model::predictor::{Head, Predictor};
use crate::model::representation::Representation;
use crate::model::search::Learner;
use crate::model::target::Target;
use crate::runtime::Result;

fn write_target(writer: &mut Writer, at: &str, target: &Target) -> Result<()> {
    match target {
        Target::Classes { label_type, names, observed } => {
            writer.text(format!("{at}label_type"), label_type);
            writer.names(format!("{at}classes"), Some(names));
            writer.indices(format!("{at}observed"), observed.iter().copied())
        }
        Target::Values { names, observed } => {
            writer.names(format!("{at}output_names"), names.as_deref());
            write_matrix(writer, format!("{at}observed"), observed)
        }
    }
}

fn read_target(reader: &Reader, at: &str, (bags, outputs): (usize, usize)) -> Result<Target> {
    let observed = format!("{at}observed");
    Ok(match reader.names(&format!("{at}classes"), Some(outputs.max(2)))? {
        Some(names) => Target::Classes {
            label_type: reader.choice(&format!("{at}label_type"), &["number", "text", "logical"])?.to_owned(),
            observed: reader.indices(&observed, Some(bags), names.len())?,
            names,
        },
        None => Target::Values {
            names: reader.names(&format!("{at}output_names"), Some(outputs))?,
            observed: reader.matrix(&observed, Some(bags), Some(outputs))?,
        },
    })
}

fn write_predictor(writer: &mut Writer, at: &str, predictor: &Predictor) -> Result<()> {
    writer.text(format!("{at}learner"), predictor.learner.name());
    for (index, Head { outer, parameter, coefficients }) in predictor.heads.iter().enumerate() {
        let at = format!("{at}head{index}.");
        write_kernels(writer, &at, std::slice::from_ref(&outer.kernel));
        writer.numbers(
            &at,
            [("covariate_weight", outer.covariate_weight), ("floor", outer.floor), ("parameter", *parameter)],
        )?;
        write_matrix(writer, format!("{at}coefficients"), coefficients)?;
    }
    if let Some(weights) = &predictor.normaliser {
        writer.list(format!("{at}normaliser"), weights)?;
    }
    writer.list(format!("{at}intercepts"), &predictor.intercepts.to_vec())?;
    write_matrix(writer, format!("{at}held_out"), &predictor.held_out)?;
    writer.numbers(
        at,
        [
            ("selection_loss", predictor.loss),
            ("sharpness", predictor.sharpness),
            ("repaired", predictor.repaired),
        ],
    )
}

fn read_predictor(
    reader: &Reader,
    at: &str,
    references: usize,
    (bags, outputs): (usize, usize),
) -> Result<Predictor> {
    let head = |at: String| {
        let [covariate_weight, floor, parameter] =
            reader.numbers(&at, ["covariate_weight", "floor", "parameter"])?;
        Ok(Head {
            outer: Outer { kernel: read_kernels(reader, &at, 1..=1)?.remove(0), covariate_weight, floor },
            parameter,
            coefficients: reader.matrix(&format!("{at}coefficients"), Some(references), Some(outputs))?,
        })
    };
    let name = format!("{at}learner");
    let learner = Learner::named(reader.text(&name)?).ok_or_else(|| malformed(&name))?;
    let [loss, sharpness, repaired] = reader.numbers(at, ["selection_loss", "sharpness", "repaired"])?;
    Ok(Predictor {
        learner,
        heads: reader.numbered(&format!("{at}head"), "coefficients").map(head).collect::<Result<_>>()?,
        intercepts: reader.list(&format!("{at}intercepts"), Some(outputs))?.into(),
        normaliser: (learner == Learner::Smoother)
            .then(|| reader.list(&format!("{at}normaliser"), Some(references)))
            .transpose()?,
        held_out: reader.matrix(&format!("{at}held_out"), Some(bags), Some(outputs))?,
        loss,
        sharpness,
        repaired,
    })
}

impl Part for Model {
    const KIND: &str = "model";

    fn write_part(&self, writer: &mut Writer, at: &str) -> Result<()> {
        self.representation.write_part(writer, at)?;
        write_predictor(writer, at, &self.predictor)?;
        write_target(writer, at, &self.target)?;
        write_matrix(writer, format!("{at}training_scores"), &self.training_scores)?;
        writer.names(format!("{at}names"), self.names.as_deref());
        writer.numbers(at, [("novelty_scale", self.novelty_scale), ("point_count", self.points as f64)])
    }

    fn read_part(reader: &Reader, at: &str) -> Result<Self> {
        let representation = Representation::read_part(reader, at)?;
        let name = format!("{at}training_scores");
        let training_scores = reader.matrix(&name, None, None)?;
        let shape = training_scores.dim();
        let [novelty_scale, points] = reader.numbers(at, ["novelty_scale", "point_count"])?;
        require(shape.0 > 0, &name)?;
        Ok(Self {
            predictor: read_predictor(reader, at, representation.reference_count(), shape)?,
            target: read_target(reader, at, shape)?,
            names: reader.names(&format!("{at}names"), Some(shape.0))?,
            representation,
            training_scores,
            novelty_scale,
            points: points as usize,
        })
    }
}
