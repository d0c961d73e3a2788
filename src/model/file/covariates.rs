//! The entries of the covariates of saved bags.

use super::container::{Reader, Writer};
use crate::bags::{Bags, Column, Covariate};
use crate::runtime::Result;

pub(super) fn write(writer: &mut Writer, at: &str, bags: &Bags) -> Result<()> {
    let names: Vec<String> = bags.covariates().iter().map(|covariate| covariate.name.clone()).collect();
    writer.names(format!("{at}covariates"), Some(&names));
    for (index, covariate) in bags.covariates().iter().enumerate() {
        match &covariate.values {
            Column::Numbers(numbers) => writer.list(format!("{at}covariate{index}"), numbers)?,
            Column::Texts(texts) => writer.names(format!("{at}covariate{index}"), Some(texts)),
        }
    }
    Ok(())
}

/// `bags` with their saved covariates.
pub(super) fn read(reader: &Reader, at: &str, mut bags: Bags) -> Result<Bags> {
    for (index, name) in reader.names(&format!("{at}covariates"), None)?.into_iter().flatten().enumerate() {
        let entry = format!("{at}covariate{index}");
        let count = Some(bags.len());
        let values = match reader.names(&entry, count)? {
            Some(texts) => Column::Texts(texts),
            None => Column::Numbers(reader.list(&entry, count)?),
        };
        bags = bags.with_covariate(Covariate { name, values });
    }
    Ok(bags)
}
