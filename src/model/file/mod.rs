//! Saving and loading. `docs/file-format.md` describes the bytes.

mod bags;
mod comparison;
mod container;
mod covariates;
mod encoder;
mod landmarks;
mod model;
mod pieces;
mod representation;

use std::io::Write;
use std::path::Path;

use container::{Reader, Writer};

use crate::runtime::{Result, error};

/// Bags, an encoder, landmarks or a model, saved as safetensors with a format version and a checksum.
pub trait Persist: Sized {
    /// The saved form.
    fn to_bytes(&self) -> Result<Vec<u8>>;

    /// Reads what [`Self::to_bytes`] or [`Self::save`] wrote.
    fn from_bytes(bytes: &[u8]) -> Result<Self>;

    /// Writes the file whole or not at all: after a failure, an earlier file is intact.
    fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        write_atomically(path, &self.to_bytes()?)
            .map_err(|cause| error!(Io, "cannot save to {}: {cause}", path.display()))
    }

    /// Reads a file.
    fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes =
            read_regular(path).map_err(|cause| error!(Io, "cannot read {}: {cause}", path.display()))?;
        Self::from_bytes(&bytes)
            .map_err(|cause| crate::Error { message: format!("{}: {cause}", path.display()), ..cause })
    }
}

/// Something with a place in a file, alone or inside another part. Its entries' names begin with `at`.
trait Part: Sized {
    const KIND: &str;

    fn write_part(&self, writer: &mut Writer, at: &str) -> Result<()>;
    fn read_part(reader: &Reader, at: &str) -> Result<Self>;
}

macro_rules! persist {
    ($($type:ty),+) => {$(
        impl Persist for $type {
            fn to_bytes(&self) -> Result<Vec<u8>> {
                let mut writer = Writer::default();
                self.write_part(&mut writer, "")?;
                writer.finish(Self::KIND)
            }

            fn from_bytes(bytes: &[u8]) -> Result<Self> {
                Self::read_part(&Reader::open(bytes, Self::KIND)?, "")
            }
        }
    )+};
}

persist!(crate::Bags, crate::Comparison, crate::Encoder, crate::Landmarks, crate::Model);

/// A device or a pipe could block or never end, and must not be replaced by a file.
fn regular(metadata: std::fs::Metadata) -> std::io::Result<std::fs::Metadata> {
    if metadata.is_file() { Ok(metadata) } else { Err(std::io::Error::other("it is not a regular file")) }
}

fn read_regular(path: &Path) -> std::io::Result<Vec<u8>> {
    regular(std::fs::metadata(path)?)?;
    std::fs::read(path)
}

fn write_atomically(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    // Resolving a link replaces the file that it points to, and leaves the link.
    let path = std::fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let earlier = std::fs::metadata(&path).ok().map(regular).transpose()?;
    let create = |temporary: &Path| std::fs::File::create_new(temporary);
    let mut file =
        tempfile::Builder::new().prefix(".distkern").make_in(path.parent().unwrap_or(&path), create)?;
    if let Some(earlier) = earlier {
        file.as_file().set_permissions(earlier.permissions())?;
    }
    file.as_file_mut().write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(&path).map(drop).map_err(|failure| failure.error)
}
