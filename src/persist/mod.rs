//! Saving and loading. `docs/file-format.md` describes the bytes.

mod container;

use std::io::Write;
use std::path::Path;

pub(crate) use container::{Reader, Stored, Writer, malformed, require};

use crate::runtime::{Error, Result, error};

/// Bags, an encoder, landmarks or a model, saved as safetensors with a format version and a checksum.
pub trait Persist: Sized {
    /// The saved form, from which the object comes back whole.
    fn to_bytes(&self) -> Result<Vec<u8>>;

    /// Reads what [`Self::to_bytes`] or [`Self::save`] wrote.
    fn from_bytes(bytes: &[u8]) -> Result<Self>;

    /// Writes the file whole or not at all: after a failure, an earlier file is intact. Files are for sharing, so
    /// a model's file leaves out the ids, labels and fitted values of its training bags.
    fn save(&self, path: impl AsRef<Path>) -> Result<()>;

    /// Reads a file.
    fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes =
            read_regular(path).map_err(|cause| error!(Io, "cannot read {}: {cause}", path.display()))?;
        Self::from_bytes(&bytes)
            .map_err(|cause| Error { message: format!("{}: {cause}", path.display()), ..cause })
    }
}

/// Something with a place in a file, alone or inside another part. Its entries' names begin with `at`.
pub(crate) trait Part: Sized {
    const KIND: &str;

    fn write_part(&self, writer: &mut Writer, at: &str) -> Result<()>;
    fn read_part(reader: &Reader, at: &str) -> Result<Self>;

    /// Writes what a file leaves out, and only the form in memory has.
    fn write_private(&self, _: &mut Writer) -> Result<()> {
        Ok(())
    }

    /// Rewrites the entries of an earlier format version as those of the present one.
    fn migrate(_: &mut Reader) -> Result<()> {
        Ok(())
    }
}

impl<T: Part> Persist for T {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut writer = Writer::default();
        self.write_part(&mut writer, "")?;
        self.write_private(&mut writer)?;
        writer.finish(Self::KIND)
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader::open(bytes, Self::KIND)?;
        Self::migrate(&mut reader)?;
        Self::read_part(&reader, "")
    }

    fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, mut writer) = (path.as_ref(), Writer::default());
        self.write_part(&mut writer, "")?;
        write_atomically(path, &writer.finish(Self::KIND)?)
            .map_err(|cause| error!(Io, "cannot save to {}: {cause}", path.display()))
    }
}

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
