//! The entries of saved bags and transforms.

use std::sync::Arc;

use half::{bf16, f16};
use safetensors::tensor::Dtype;

use crate::bags::ranks::Lines;
use crate::bags::{Bags, Column, Covariate, Element, Items, Naming, Tally, Transform, Values, for_values};
use crate::persist::{Part, Reader, Stored, Writer, malformed, require};
use crate::runtime::Result;

impl Part for Bags {
    const KIND: &str = "bags";

    fn write_part(&self, writer: &mut Writer, at: &str) -> Result<()> {
        for (index, panel) in self.panels.iter().enumerate() {
            panel.write_part(writer, &format!("{at}panel{index}."))?;
        }
        self.panel_name().into_iter().for_each(|name| writer.text(format!("{at}panel"), name));
        writer.names(format!("{at}categories"), Some(&*self.categories).filter(|names| !names.is_empty()));
        self.imputed.iter().try_for_each(|shares| writer.list(format!("{at}imputed"), shares))?;
        if let Some(tally) = self.tally() {
            write_tally(writer, at, self, tally)?;
        }
        if self.has_coordinates() {
            let stored = if self.tally().is_some() { self.item_points() } else { self.held_alone("saving")? };
            let values = stored.copy_values(&(0..self.dim()).collect::<Vec<usize>>())?;
            for_values!(&values, values => writer.matrix(format!("{at}points"), self.dim(), values))?;
        }
        writer.indices(format!("{at}offsets"), self.offsets().iter().copied())?;
        if let Some(weights) = self.point_weights()? {
            writer.list(format!("{at}weights"), &weights)?;
        }
        if let Some(rows) = self.caller_rows() {
            writer.indices(format!("{at}caller_rows"), rows.iter().copied())?;
        }
        if self.has_lost_row_order {
            writer.flag(format!("{at}lost_row_order"), true);
        }
        write_covariates(writer, at, self)?;
        writer.names(format!("{at}names"), self.names());
        writer.names(format!("{at}features"), self.feature_names());
        writer.text(format!("{at}grouping"), if self.is_grouped_by_id() { "id" } else { "position" });
        Ok(())
    }

    fn read_part(reader: &Reader, at: &str) -> Result<Self> {
        if !reader.has(&format!("{at}panel0.offsets")) {
            return Self::read_points(reader, at);
        }
        let panels =
            reader.numbered(&format!("{at}panel"), "offsets").map(|at| Self::read_points(reader, &at));
        let panels: Vec<Self> = panels.collect::<Result<_>>()?;
        let first = &panels[0];
        let fits = |panel: &Self| {
            panel.panel_name.is_some() && panel.len() == first.len() && panel.names == first.names
        };
        let are_sorted = panels.is_sorted_by(|low, high| low.panel_name < high.panel_name);
        require(panels.iter().all(fits) && are_sorted, &format!("{at}panel0.panel"))?;
        let grouped_by_id = reader.choice(&format!("{at}grouping"), &["id", "position"])? == "id";
        require(first.names.is_some() || !grouped_by_id, &format!("{at}names"))?;
        read_covariates(reader, at, Self { grouped_by_id, ..Self::of_panels(panels) })
    }
}

impl Bags {
    /// Bags without panels.
    fn read_points(reader: &Reader, at: &str) -> Result<Self> {
        fn points<T: Element + Stored>(reader: &Reader, name: &str) -> Result<((usize, usize), Values)> {
            let matrix = reader.matrix::<T>(name, None, None)?;
            Ok((matrix.dim(), T::into_values(matrix.into_raw_vec_and_offset().0)))
        }
        let name = format!("{at}points");
        let counted = reader.has(&format!("{at}entries"));
        let ((stored, dim), values) = match reader.dtype(&name) {
            None if counted => Ok(((0, 0), Values::F64(Vec::new()))),
            Some(Dtype::F32) => points::<f32>(reader, &name),
            Some(Dtype::F16) => points::<f16>(reader, &name),
            Some(Dtype::BF16) => points::<bf16>(reader, &name),
            _ => points::<f64>(reader, &name),
        }?;
        let entries =
            counted.then(|| reader.indices(&format!("{at}entries"), None, u32::MAX as usize)).transpose()?;
        let rows = entries.as_ref().map_or(stored, Vec::len);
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
            grouped_by_id: reader.choice(&format!("{at}grouping"), &["id", "position"])? == "id",
            caller_rows: reader.has(&name).then(|| reader.indices(&name, Some(rows), rows)).transpose()?,
        };
        require(naming.caller_rows.iter().all(|rows| are_distinct(rows)), &name)?;
        require(naming.names.is_some() || !naming.grouped_by_id, &format!("{at}names"))?;
        let mut bags = read_covariates(reader, at, Self::assemble(values, dim, &offsets, weights, naming))?;
        bags.has_lost_row_order = reader.flag(&format!("{at}lost_row_order")).unwrap_or(false);
        bags.panel_name = reader.names(&format!("{at}panel"), Some(1))?.map(|name| name[0].as_str().into());
        let imputed = reader.optional(&format!("{at}imputed"), |name| reader.list(name, Some(bags.len())))?;
        bags.imputed = imputed.map(Arc::from);
        bags.categories = reader.names(&format!("{at}categories"), None)?.unwrap_or_default().into();
        require(bags.categories.is_empty() || !counted, &format!("{at}categories"))?;
        let Some(entries) = entries else { return Ok(bags) };
        let distinct = offsets.windows(2).all(|ends| are_distinct(&entries[ends[0]..ends[1]]));
        require(distinct, &format!("{at}entries"))?;
        let tally = read_tally(reader, at, &entries, bags.len())?;
        let fits = dim == 0 || (stored == tally.items.count && tally.items.kernel.is_none());
        require(fits, &format!("{at}points")).map(|()| bags.with_tally(tally))
    }
}

fn are_distinct(indices: &[usize]) -> bool {
    let rising = |indices: &[usize]| indices.is_sorted_by(|low, high| low < high);
    rising(indices) || {
        let mut sorted = indices.to_vec();
        sorted.sort_unstable();
        rising(&sorted)
    }
}

fn write_tally(writer: &mut Writer, at: &str, bags: &Bags, tally: &Tally) -> Result<()> {
    writer.indices(format!("{at}entries"), bags.rows().map(|row| row.stored))?;
    writer.indices(format!("{at}item_count"), [tally.items.count])?;
    writer.names(format!("{at}item_names"), bags.item_names());
    if let Some(kernel) = &tally.items.kernel {
        writer.array(format!("{at}item_kernel"), kernel)?;
    }
    writer.list(format!("{at}draws"), &tally.draws)
}

fn read_tally(reader: &Reader, at: &str, entries: &[usize], bags: usize) -> Result<Tally> {
    let name = format!("{at}item_count");
    let count = reader.indices(&name, Some(1), u32::MAX as usize + 1)?[0];
    require(entries.iter().all(|&item| item < count), &name)?;
    let name = format!("{at}item_kernel");
    let items = Items {
        count,
        names: reader.names(&format!("{at}item_names"), Some(count))?,
        kernel: reader.has(&name).then(|| reader.matrix(&name, Some(count), Some(count))).transpose()?,
    };
    let entries = entries.iter().map(|&item| item as u32).collect();
    let name = format!("{at}draws");
    let draws = reader.list(&name, Some(bags))?;
    require(draws.iter().all(|&total| total >= 0.0 && total.fract() == 0.0), &name)?;
    Ok(Tally::new(Arc::new(items), entries, draws))
}

fn write_covariates(writer: &mut Writer, at: &str, bags: &Bags) -> Result<()> {
    let names: Vec<String> = bags.covariates().iter().map(|covariate| covariate.name.clone()).collect();
    writer.names(format!("{at}covariates"), Some(&names));
    for (index, covariate) in bags.covariates().iter().enumerate() {
        if covariate.is_confounder {
            writer.flag(format!("{at}confounder{index}"), true);
        }
        match &covariate.values {
            Column::Numbers(numbers) => writer.list(format!("{at}covariate{index}"), numbers)?,
            Column::Texts(texts) => writer.names(format!("{at}covariate{index}"), Some(texts)),
        }
    }
    Ok(())
}

/// `bags` with their saved covariates.
fn read_covariates(reader: &Reader, at: &str, mut bags: Bags) -> Result<Bags> {
    for (index, name) in reader.names(&format!("{at}covariates"), None)?.into_iter().flatten().enumerate() {
        let entry = format!("{at}covariate{index}");
        let count = Some(bags.len());
        let values = match reader.names(&entry, count)? {
            Some(texts) => Column::Texts(texts),
            None => Column::Numbers(reader.list(&entry, count)?),
        };
        let is_confounder = reader.flag(&format!("{at}confounder{index}")).unwrap_or(false);
        bags = bags.with_covariate(Covariate { name, values, is_confounder, is_numbered: false });
    }
    Ok(bags)
}

impl Transform {
    pub(crate) fn write(&self, writer: &mut Writer, at: &str) -> Result<()> {
        writer.text(format!("{at}transform"), self.name());
        match self {
            Self::None => Ok(()),
            Self::Standardise(moments) => writer.matrix(format!("{at}moments"), 2, moments.as_flattened()),
            Self::Asinh(cofactors, moments) => {
                writer.list(format!("{at}cofactors"), cofactors)?;
                writer.matrix(format!("{at}moments"), 2, moments.as_flattened())
            }
            Self::Rank(features) => {
                let knots: Vec<&[[f64; 2]]> = features.iter().map(Lines::knots).collect();
                writer.indices(format!("{at}knot_counts"), knots.iter().map(|own| own.len()))?;
                writer.matrix(format!("{at}knots"), 2, knots.concat().as_flattened())
            }
        }
    }

    pub(crate) fn read(reader: &Reader, at: &str, dim: usize) -> Result<Self> {
        let name = format!("{at}transform");
        let transform = match reader.text(&name)? {
            "none" => Self::None,
            "standardise" => Self::Standardise(reader.pairs(&format!("{at}moments"))?),
            "asinh" => Self::Asinh(
                reader.list(&format!("{at}cofactors"), None)?,
                reader.pairs(&format!("{at}moments"))?,
            ),
            "rank" => {
                let knots = reader.pairs(&format!("{at}knots"))?;
                let mut rest = &knots[..];
                let counts = reader.indices(&format!("{at}knot_counts"), Some(dim), usize::MAX)?;
                Self::Rank(
                    counts.iter().map_while(|&count| Lines::checked(rest.split_off(..count)?)).collect(),
                )
            }
            _ => return Err(malformed(&name)),
        };
        require(transform.fits(dim), &name).map(|()| transform)
    }
}
