//! The entries of a saved encoder, with all that resuming its training needs.

use std::sync::Arc;

use ndarray::Array2;

use crate::bags::{Items, Transform};
use crate::encoder::{Encoder, History, Snapshot};
use crate::gram::diagnostics::{Spectrum, Spread};
use crate::kernel::Kernel;
use crate::persist::{Part, Reader, Writer, malformed, require};
use crate::runtime::{Call, Options, Result, Value};

const MOMENTS: [&str; 2] = ["mean", "square"];

impl Part for Encoder {
    const KIND: &str = "encoder";

    fn write_part(&self, writer: &mut Writer, at: &str) -> Result<()> {
        for (index, (layer, moments)) in self.layers.iter().zip(&self.moments).enumerate() {
            writer.array(format!("{at}layer{index}"), layer)?;
            for (name, moment) in MOMENTS.iter().zip(moments) {
                writer.array(format!("{at}{name}{index}"), moment)?;
            }
        }
        writer.names(format!("{at}features"), self.features.as_deref());
        writer.names(format!("{at}item_names"), self.items.as_ref().and_then(|items| items.names.as_deref()));
        self.transform.write(writer, at)?;
        Kernel::write_all(writer, at, std::slice::from_ref(&self.kernel));
        write_options(writer, at, &self.options)?;
        write_history(writer, at, &self.history)
    }

    fn read_part(reader: &Reader, at: &str) -> Result<Self> {
        let options = read_options(reader, at)?;
        let first = format!("{at}layer0");
        let kind = options.settings(Call::FitEncoder)?.choice("encoder");
        require(kind != "auto", &format!("{at}option.encoder"))?;
        let is_table = kind == "table";
        let mut layers = vec![reader.matrix::<f32>(&first, None, None)?];
        let rows = layers[0].nrows();
        for name in (1..).map(|index| format!("{at}layer{index}")).take_while(|name| reader.has(name)) {
            layers.push(reader.matrix(&name, Some(layers[layers.len() - 1].ncols() + 1), None)?);
        }
        require(if is_table { rows > 0 && layers.len() == 1 } else { rows > 1 }, &first)?;
        let moments = |(index, layer): (usize, &Array2<f32>)| {
            let read =
                |name| reader.matrix(&format!("{at}{name}{index}"), Some(layer.nrows()), Some(layer.ncols()));
            Ok([read(MOMENTS[0])?, read(MOMENTS[1])?])
        };
        let dim = if is_table { 0 } else { rows - 1 };
        let names = reader.names(&format!("{at}item_names"), Some(rows))?;
        Ok(Self {
            features: reader.names(&format!("{at}features"), Some(dim))?,
            items: is_table.then(|| Arc::new(Items { count: rows, names, kernel: None })),
            transform: Transform::read(reader, at, dim)?,
            moments: layers.iter().enumerate().map(moments).collect::<Result<_>>()?,
            layers,
            kernel: Kernel::read_all(reader, at, 1..=1)?.remove(0),
            options,
            history: read_history(reader, at)?,
        })
    }
}

fn write_options(writer: &mut Writer, at: &str, options: &Options) -> Result<()> {
    let names: Vec<String> = options.entries().map(|(name, _)| name.to_owned()).collect();
    writer.names(format!("{at}options"), Some(&names));
    for (name, value) in options.entries() {
        match value {
            Value::Numbers(numbers) => writer.list(format!("{at}option.{name}"), numbers)?,
            Value::Texts(texts) => writer.names(format!("{at}option.{name}"), Some(texts)),
        }
    }
    Ok(())
}

fn read_options(reader: &Reader, at: &str) -> Result<Options> {
    let (list, mut options) = (format!("{at}options"), Options::new());
    for name in reader.names(&list, None)?.ok_or_else(|| malformed(&list))? {
        let entry = format!("{at}option.{name}");
        let value = match reader.names(&entry, None)? {
            Some(texts) => Value::Texts(texts),
            None => Value::Numbers(reader.list(&entry, None)?),
        };
        options.set(&name, value).map_err(|_| malformed(&entry))?;
    }
    require(options.settings(Call::FitEncoder).is_ok(), &list).map(|()| options)
}

fn write_history(writer: &mut Writer, at: &str, history: &History) -> Result<()> {
    let spreads = history.snapshots.iter().map(|snapshot| snapshot.spread);
    let norms: Vec<f64> =
        spreads.flat_map(|spread| [spread.mean_squared_norm, spread.mixture_squared_norm]).collect();
    let (spectra, width) = history.spectra();
    writer.matrix(format!("{at}history"), 2, history.steps.as_flattened())?;
    writer
        .indices(format!("{at}diagnostic_steps"), history.snapshots.iter().map(|snapshot| snapshot.step))?;
    writer.matrix(format!("{at}norms"), 2, &norms)?;
    writer.matrix(format!("{at}spectra"), width, &spectra)
}

fn read_history(reader: &Reader, at: &str) -> Result<History> {
    let steps = reader.pairs(&format!("{at}history"))?;
    let norms = reader.pairs(&format!("{at}norms"))?;
    let taken_at = reader.indices(&format!("{at}diagnostic_steps"), Some(norms.len()), steps.len())?;
    let spectra = reader.matrix::<f64>(&format!("{at}spectra"), Some(norms.len()), None)?;
    let snapshots = taken_at.into_iter().zip(norms).zip(spectra.rows()).map(
        |((step, [mean_squared_norm, mixture_squared_norm]), spectrum)| Snapshot {
            step,
            spread: Spread { mean_squared_norm, mixture_squared_norm },
            spectrum: Spectrum(spectrum.to_vec()),
        },
    );
    Ok(History { snapshots: snapshots.collect(), steps })
}
