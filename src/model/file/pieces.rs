//! Small pieces that several saved parts share. Reading checks all that later code relies on.

use ndarray::Array2;

use super::container::{Reader, Stored, Writer, malformed};
use crate::bags::Transform;
use crate::kernel::Kernel;
use crate::runtime::Result;
use crate::runtime::memory::flat;

pub(super) fn require(holds: bool, name: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(malformed(name)) }
}

pub(super) fn write_matrix<T: Stored>(writer: &mut Writer, name: String, matrix: &Array2<T>) -> Result<()> {
    writer.matrix(name, matrix.ncols(), flat(matrix))
}

pub(super) fn write_kernels(writer: &mut Writer, at: &str, kernels: &[Kernel]) {
    writer.names(format!("{at}kernels"), Some(&kernels.iter().map(Kernel::to_string).collect::<Vec<_>>()));
}

pub(super) fn read_kernels(
    reader: &Reader,
    at: &str,
    count: std::ops::RangeInclusive<usize>,
) -> Result<Vec<Kernel>> {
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

pub(super) fn write_transform(writer: &mut Writer, at: &str, transform: &Transform) -> Result<()> {
    writer.text(format!("{at}transform"), transform.name());
    match transform {
        Transform::None => Ok(()),
        Transform::Standardise(moments) => writer.matrix(format!("{at}moments"), 2, moments.as_flattened()),
        Transform::Asinh(cofactors, moments) => {
            writer.list(format!("{at}cofactors"), cofactors)?;
            writer.matrix(format!("{at}moments"), 2, moments.as_flattened())
        }
        Transform::Rank(features) => {
            writer.indices(format!("{at}knot_counts"), features.iter().map(Vec::len))?;
            writer.matrix(format!("{at}knots"), 2, features.concat().as_flattened())
        }
    }
}

pub(super) fn read_transform(reader: &Reader, at: &str, dim: usize) -> Result<Transform> {
    let name = format!("{at}transform");
    let transform = match reader.text(&name)? {
        "none" => Transform::None,
        "standardise" => Transform::Standardise(reader.pairs(&format!("{at}moments"))?),
        "asinh" => Transform::Asinh(
            reader.list(&format!("{at}cofactors"), None)?,
            reader.pairs(&format!("{at}moments"))?,
        ),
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
