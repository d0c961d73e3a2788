//! The entries of a saved model.

use super::Part;
use super::container::{Reader, Writer, malformed};
use super::pieces::{read_kernels, read_transform, require, write_kernels, write_matrix, write_transform};
use crate::bags::Bags;
use crate::encoder::Encoder;
use crate::learner::Expansion;
use crate::model::Model;
use crate::model::selection::{Choice, Learner};
use crate::model::set_kernel::{SetKernel, View};
use crate::model::target::Target;
use crate::runtime::Result;

impl Part for SetKernel {
    const KIND: &str = "set kernel";

    fn write_part(&self, writer: &mut Writer, at: &str) -> Result<()> {
        self.training.write_part(writer, &format!("{at}training."))?;
        for (index, view) in self.views.iter().enumerate() {
            let at = format!("{at}view{index}.");
            write_transform(writer, &at, &view.transform)?;
            write_kernels(writer, &at, &view.kernels);
            writer.list(format!("{at}weights"), &view.weights)?;
        }
        writer.text(format!("{at}estimator"), if self.debiased { "debiased" } else { "plain" });
        writer.list(format!("{at}self_terms"), &self.self_terms)?;
        writer.list(format!("{at}largest_bias"), &[self.largest_bias])
    }

    fn read_part(reader: &Reader, at: &str) -> Result<Self> {
        let training = Bags::read_part(reader, &format!("{at}training."))?;
        let view = |at: String| {
            let kernels = read_kernels(reader, &at, 1..=64)?;
            let weights = reader.list(&format!("{at}weights"), Some(kernels.len()))?;
            Ok(View {
                transform: read_transform(reader, &at, training.dim())?,
                kernels,
                weights,
                points: Default::default(),
            })
        };
        let count = (1..).take_while(|index| reader.has(&format!("{at}view{index}.weights"))).count() + 1;
        Ok(Self {
            views: (0..count).map(|index| view(format!("{at}view{index}."))).collect::<Result<_>>()?,
            debiased: reader.text(&format!("{at}estimator"))? == "debiased",
            self_terms: reader.list(&format!("{at}self_terms"), Some(training.len()))?,
            largest_bias: reader.number(&format!("{at}largest_bias"))?,
            training,
        })
    }
}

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
            label_type: reader.text(&format!("{at}label_type"))?.to_owned(),
            observed: reader.indices(&observed, Some(bags), names.len())?,
            names,
        },
        None => Target::Values {
            names: reader.names(&format!("{at}output_names"), Some(outputs))?,
            observed: reader.matrix(&observed, Some(bags), Some(outputs))?,
        },
    })
}

impl Part for Model {
    const KIND: &str = "model";

    fn write_part(&self, writer: &mut Writer, at: &str) -> Result<()> {
        if let Some(encoder) = &self.encoder {
            encoder.write_part(writer, &format!("{at}encoder."))?;
        }
        self.set_kernel.write_part(writer, at)?;
        let Choice { learner, ref outer, parameter, loss, sharpness } = self.choice;
        writer.text(format!("{at}learner"), learner.name());
        write_kernels(writer, &format!("{at}outer."), outer.as_slice());
        for (name, value) in [("parameter", parameter), ("selection_loss", loss), ("sharpness", sharpness)] {
            writer.list(format!("{at}{name}"), &[value])?;
        }
        write_matrix(writer, format!("{at}coefficients"), &self.expansion.coefficients)?;
        writer.list(format!("{at}intercepts"), &self.expansion.intercepts.to_vec())?;
        write_matrix(writer, format!("{at}training_scores"), &self.training_scores)?;
        write_target(writer, at, &self.target)
    }

    fn read_part(reader: &Reader, at: &str) -> Result<Self> {
        let set_kernel = SetKernel::read_part(reader, at)?;
        let name = format!("{at}encoder.");
        let encoder =
            reader.has(&format!("{name}layer0")).then(|| Encoder::read_part(reader, &name)).transpose()?;
        require(encoder.iter().all(|encoder| encoder.outputs() == set_kernel.training.dim()), &name)?;

        let name = format!("{at}learner");
        let learner = reader.text(&name)?;
        let choice = Choice {
            learner: [Learner::Ridge, Learner::Svm]
                .into_iter()
                .find(|known| known.name() == learner)
                .ok_or_else(|| malformed(&name))?,
            outer: read_kernels(reader, &format!("{at}outer."), 0..=1)?.pop(),
            parameter: reader.number(&format!("{at}parameter"))?,
            loss: reader.number(&format!("{at}selection_loss"))?,
            sharpness: reader.number(&format!("{at}sharpness"))?,
        };
        let coefficients =
            reader.matrix(&format!("{at}coefficients"), Some(set_kernel.training.len()), None)?;
        let (bags, outputs) = coefficients.dim();
        Ok(Self {
            encoder,
            set_kernel,
            choice,
            expansion: Expansion {
                coefficients,
                intercepts: reader.list(&format!("{at}intercepts"), Some(outputs))?.into(),
            },
            target: read_target(reader, at, (bags, outputs))?,
            training_scores: reader.matrix(&format!("{at}training_scores"), Some(bags), Some(outputs))?,
        })
    }
}
