//! The entries of a saved encoder.

use super::Part;
use super::container::{Reader, Writer};
use super::pieces::{read_kernels, read_transform, require, write_kernels, write_matrix, write_transform};
use crate::encoder::Encoder;
use crate::runtime::Result;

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
