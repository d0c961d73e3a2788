//! The entries of each saved part. Reading checks all that later code relies on.

use half::{bf16, f16};
use ndarray::Array2;
use safetensors::tensor::Dtype;

use super::Part;
use super::container::{Reader, Stored, Writer, malformed};
use crate::bags::{Bags, Element, Naming, Transform, Values, for_values};
use crate::encoder::Encoder;
use crate::kernel::Kernel;
use crate::learner::Expansion;
use crate::model::Model;
use crate::model::selection::{Choice, Learner};
use crate::model::set_kernel::{SetKernel, View};
use crate::model::target::Target;
use crate::runtime::Result;
use crate::runtime::memory::flat;

fn require(holds: bool, name: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(malformed(name)) }
}

fn write_matrix<T: Stored>(writer: &mut Writer, name: String, matrix: &Array2<T>) -> Result<()> {
    writer.matrix(name, matrix.ncols(), flat(matrix))
}

fn write_kernels(writer: &mut Writer, at: &str, kernels: &[Kernel]) {
    writer.names(format!("{at}kernels"), Some(&kernels.iter().map(Kernel::to_string).collect::<Vec<_>>()));
}

fn read_kernels(reader: &Reader, at: &str, count: std::ops::RangeInclusive<usize>) -> Result<Vec<Kernel>> {
    let name = format!("{at}kernels");
    let texts = reader
        .names(&name, None)?
        .filter(|texts| count.contains(&texts.len()))
        .ok_or_else(|| malformed(&name))?;
    texts
        .iter()
        .map(|text| text.parse().ok().filter(Kernel::is_fitted).ok_or_else(|| malformed(&name)))
        .collect()
}

impl Part for Bags {
    const KIND: &str = "bags";

    fn write_part(&self, writer: &mut Writer, at: &str) -> Result<()> {
        let values = self.copy_values(&(0..self.dim()).collect::<Vec<usize>>())?;
        for_values!(&values, values => writer.matrix(format!("{at}points"), self.dim(), values))?;
        writer.indices(format!("{at}offsets"), self.offsets().iter().copied())?;
        if let Some(weights) = self.point_weights()? {
            writer.list(format!("{at}weights"), &weights)?;
        }
        if let Some(rows) = self.caller_rows() {
            writer.indices(format!("{at}caller_rows"), rows.iter().copied())?;
        }
        writer.names(format!("{at}names"), self.names());
        writer.names(format!("{at}features"), self.feature_names());
        writer.text(format!("{at}grouping"), if self.is_grouped_by_id() { "id" } else { "position" });
        Ok(())
    }

    fn read_part(reader: &Reader, at: &str) -> Result<Self> {
        fn points<T: Element + Stored>(reader: &Reader, name: &str) -> Result<((usize, usize), Values)> {
            let matrix = reader.matrix::<T>(name, None, None)?;
            Ok((matrix.dim(), T::into_values(matrix.into_raw_vec_and_offset().0)))
        }
        let name = format!("{at}points");
        let ((rows, dim), values) = match reader.dtype(&name) {
            Some(Dtype::F32) => points::<f32>(reader, &name),
            Some(Dtype::F16) => points::<f16>(reader, &name),
            Some(Dtype::BF16) => points::<bf16>(reader, &name),
            _ => points::<f64>(reader, &name),
        }?;
        let name = format!("{at}offsets");
        let offsets = reader.indices(&name, None, rows + 1)?;
        require(
            matches!(offsets[..], [0, .., end] if end == rows) && offsets.is_sorted_by(|a, b| a < b),
            &name,
        )?;

        let name = format!("{at}weights");
        let weights = reader.has(&name).then(|| reader.list(&name, Some(rows))).transpose()?;
        let normalised = |bag: &[f64]| {
            bag.iter().all(|&weight| weight >= 0.0) && (bag.iter().sum::<f64>() - 1.0).abs() < 1e-6
        };
        require(
            weights.iter().all(|all| offsets.windows(2).all(|ends| normalised(&all[ends[0]..ends[1]]))),
            &name,
        )?;

        let name = format!("{at}caller_rows");
        let naming = Naming {
            names: reader.names(&format!("{at}names"), Some(offsets.len() - 1))?,
            features: reader.names(&format!("{at}features"), Some(dim))?,
            grouped_by_id: reader.text(&format!("{at}grouping"))? == "id",
            caller_rows: reader.has(&name).then(|| reader.indices(&name, Some(rows), rows)).transpose()?,
        };
        Ok(Self::assemble(values, dim, &offsets, weights, naming))
    }
}

fn write_transform(writer: &mut Writer, at: &str, transform: &Transform) -> Result<()> {
    writer.text(format!("{at}transform"), transform.name());
    match transform {
        Transform::None => Ok(()),
        Transform::Standardise(moments) => writer.matrix(format!("{at}moments"), 2, moments.as_flattened()),
        Transform::Rank(features) => {
            writer.indices(format!("{at}knot_counts"), features.iter().map(Vec::len))?;
            writer.matrix(format!("{at}knots"), 2, features.concat().as_flattened())
        }
    }
}

fn read_transform(reader: &Reader, at: &str, dim: usize) -> Result<Transform> {
    let name = format!("{at}transform");
    let transform = match reader.text(&name)? {
        "none" => Transform::None,
        "standardise" => Transform::Standardise(reader.pairs(&format!("{at}moments"))?),
        "rank" => {
            let knots = reader.pairs(&format!("{at}knots"))?;
            let mut rest = &knots[..];
            let counts = reader.indices(&format!("{at}knot_counts"), Some(dim), usize::MAX)?;
            Transform::Rank(
                counts.iter().map_while(|&count| Some(rest.split_off(..count)?.to_vec())).collect(),
            )
        }
        _ => return Err(malformed(&name)),
    };
    require(transform.fits(dim), &name).map(|()| transform)
}

impl Part for Encoder {
    const KIND: &str = "encoder";

    fn write_part(&self, writer: &mut Writer, at: &str) -> Result<()> {
        for (index, layer) in self.layers.iter().enumerate() {
            write_matrix(writer, format!("{at}layer{index}"), layer)?;
        }
        writer.names(format!("{at}features"), self.features.as_deref());
        write_transform(writer, at, &self.transform)?;
        write_kernels(writer, at, std::slice::from_ref(&self.kernel));
        writer.matrix(format!("{at}history"), 2, self.history.as_flattened())
    }

    fn read_part(reader: &Reader, at: &str) -> Result<Self> {
        let first = format!("{at}layer0");
        let mut layers = vec![reader.matrix::<f32>(&first, None, None)?];
        require(layers[0].nrows() > 1, &first)?;
        for name in (1..).map(|index| format!("{at}layer{index}")).take_while(|name| reader.has(name)) {
            layers.push(reader.matrix(&name, Some(layers[layers.len() - 1].ncols() + 1), None)?);
        }
        let dim = layers[0].nrows() - 1;
        Ok(Self {
            features: reader.names(&format!("{at}features"), Some(dim))?,
            transform: read_transform(reader, at, dim)?,
            layers,
            kernel: read_kernels(reader, at, 1..=1)?.remove(0),
            history: reader.pairs(&format!("{at}history"))?,
        })
    }
}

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
