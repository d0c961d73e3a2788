//! The entries of a model's representation.

use ndarray::Array2;

use super::Part;
use super::container::{Reader, Writer, malformed};
use super::pieces::{read_kernels, read_transform, require, write_kernels, write_matrix, write_transform};
use crate::bags::Bags;
use crate::encoder::Encoder;
use crate::gram::comparison::Comparison;
use crate::model::covariates::Coding;
use crate::model::distance_kernel::DistanceKernel;
use crate::model::geometry::Marks;
use crate::model::landmark_kernel::LandmarkKernel;
use crate::model::representation::{Representation, Similarity};
use crate::model::set_kernel::{SetKernel, View};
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
        Ok(())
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
        Ok(Self {
            views: reader.numbered(&format!("{at}view"), "weights").map(view).collect::<Result<_>>()?,
            debiased: reader.choice(&format!("{at}estimator"), &["debiased", "plain"])? == "debiased",
            training,
        })
    }
}

impl Part for DistanceKernel {
    const KIND: &str = "distance kernel";

    fn write_part(&self, writer: &mut Writer, at: &str) -> Result<()> {
        self.references.write_part(writer, &format!("{at}training."))?;
        self.comparison.write_part(writer, &format!("{at}comparison."))?;
        write_transform(writer, at, &self.transform)
    }

    fn read_part(reader: &Reader, at: &str) -> Result<Self> {
        let references = Bags::read_part(reader, &format!("{at}training."))?;
        let comparison = Comparison::read_part(reader, &format!("{at}comparison."))?;
        require(comparison.dim == references.dim(), &format!("{at}comparison.dim"))?;
        Ok(Self { transform: read_transform(reader, at, references.dim())?, comparison, references })
    }
}

fn read_coding(reader: &Reader, at: String) -> Result<Coding> {
    let moments = reader.pairs(&format!("{at}moments"))?;
    let levels = reader.names(&format!("{at}levels"), Some(moments.len()))?;
    require(levels.as_ref().map_or(moments.len() == 1, |levels| levels.is_sorted()), &at)?;
    Ok(Coding { name: reader.text(&format!("{at}name"))?.to_owned(), levels, moments })
}

impl Part for Representation {
    const KIND: &str = "representation";

    fn write_part(&self, writer: &mut Writer, at: &str) -> Result<()> {
        if let Some(encoder) = &self.encoder {
            encoder.write_part(writer, &format!("{at}encoder."))?;
        }
        writer.text(format!("{at}encoded"), if self.encoder.is_some() { "yes" } else { "no" });
        let similarity = match &self.similarity {
            Similarity::Sets(set_kernel) => set_kernel.write_part(writer, at).map(|()| "kernel")?,
            Similarity::Distances(kernel) => kernel.write_part(writer, at).map(|()| "distances")?,
            Similarity::Landmarks(kernel) => kernel.write_part(writer, at).map(|()| "landmarks")?,
            Similarity::Precomputed => "precomputed",
        };
        writer.text(format!("{at}similarity"), similarity);
        for (index, coding) in self.codings.iter().enumerate() {
            writer.text(format!("{at}coding{index}.name"), &coding.name);
            writer.names(format!("{at}coding{index}.levels"), coding.levels.as_deref());
            writer.matrix(format!("{at}coding{index}.moments"), 2, coding.moments.as_flattened())?;
        }
        if !self.codings.is_empty() {
            write_matrix(writer, format!("{at}coded_covariates"), &self.references.covariates)?;
        }
        writer.names(format!("{at}features"), self.features.as_deref());
        writer.indices(format!("{at}dim"), [self.dim])?;
        writer.list(format!("{at}self_terms"), &self.references.self_terms)
    }

    fn read_part(reader: &Reader, at: &str) -> Result<Self> {
        let self_terms = reader.list(&format!("{at}self_terms"), None)?;
        let count = self_terms.len();
        let dim = reader.indices(&format!("{at}dim"), Some(1), usize::MAX)?[0];
        let encoded = reader.choice(&format!("{at}encoded"), &["yes", "no"])? == "yes";
        let encoder = encoded.then(|| Encoder::read_part(reader, &format!("{at}encoder."))).transpose()?;
        require(encoder.iter().all(|encoder| encoder.dim() == dim), &format!("{at}dim"))?;
        let name = format!("{at}similarity");
        let inner_dim = encoder.as_ref().map_or(dim, Encoder::outputs);
        let similarity = match reader.text(&name)? {
            "kernel" => Similarity::Sets(SetKernel::read_part(reader, at)?),
            "distances" => Similarity::Distances(DistanceKernel::read_part(reader, at)?.into()),
            "landmarks" => Similarity::Landmarks(LandmarkKernel::read_part(reader, at)?),
            "precomputed" => Similarity::Precomputed,
            _ => return Err(malformed(&name)),
        };
        let shape = match &similarity {
            Similarity::Sets(set_kernel) => (set_kernel.training.len(), set_kernel.training.dim()),
            Similarity::Distances(kernel) => (kernel.references.len(), kernel.references.dim()),
            Similarity::Landmarks(kernel) => {
                (kernel.references.nrows(), kernel.views[0].landmarks.points.dim())
            }
            Similarity::Precomputed => (dim, dim),
        };
        require(count > 0 && shape == (count, inner_dim), &name)?;

        let name = format!("{at}coded_covariates");
        let (mut codings, mut covariates) = (Vec::new(), Array2::zeros((count, 0)));
        if reader.has(&name) {
            codings = reader
                .numbered(&format!("{at}coding"), "moments")
                .map(|at| read_coding(reader, at))
                .collect::<Result<_>>()?;
            covariates = reader.matrix(
                &name,
                Some(count),
                Some(codings.iter().map(|coding: &Coding| coding.moments.len()).sum()),
            )?;
        }
        let features = reader.names(&format!("{at}features"), Some(dim))?;
        Ok(Self { encoder, similarity, codings, references: Marks { self_terms, covariates }, features, dim })
    }
}
