//! Named arrays and texts in a safetensors file, whose last four bytes are a CRC-32 of all before them.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use half::{bf16, f16};
use ndarray::Array2;
use safetensors::tensor::{Dtype, SafeTensors, TensorView};
use serde::{Deserialize, Serialize};

use crate::runtime::{Error, Result, ensure, error, memory};

const FORMAT_VERSION: u32 = 2;
const HEADER_KEY: &str = "distkern";
/// All texts, as JSON. They are an array, since the header of a safetensors file has a limit on its size.
const TEXTS: &str = "texts";
/// As the only array of unsigned bytes, it is stored last.
const CHECKSUM: &str = "checksum";

const _: () = assert!(cfg!(target_endian = "little"), "safetensors stores little-endian values");

#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
    kind: String,
    /// Version 1 has its texts here.
    #[serde(default, skip_serializing)]
    texts: Texts,
}

type Texts = BTreeMap<String, Vec<String>>;

struct Array<'a> {
    dtype: Dtype,
    shape: Vec<usize>,
    bytes: Cow<'a, [u8]>,
}

/// The one field that every version's header has.
#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

pub(crate) trait Stored: bytemuck::Pod {
    const DTYPE: Dtype;

    fn is_sound(self) -> bool;
}

macro_rules! stored {
    ($($type:ty => $dtype:ident, $sound:expr);+) => {$(
        impl Stored for $type {
            const DTYPE: Dtype = Dtype::$dtype;

            fn is_sound(self) -> bool {
                $sound(self)
            }
        }
    )+};
}

stored!(
    f64 => F64, f64::is_finite;
    f32 => F32, f32::is_finite;
    f16 => F16, f16::is_finite;
    bf16 => BF16, bf16::is_finite;
    u64 => U64, |index| usize::try_from(index).is_ok()
);

/// Every array is a matrix; a list is one column.
#[derive(Default)]
pub(crate) struct Writer {
    arrays: BTreeMap<String, Array<'static>>,
    texts: Texts,
}

impl Writer {
    pub(crate) fn matrix<T: Stored>(&mut self, name: String, columns: usize, values: &[T]) -> Result<()> {
        let mut bytes = memory::reserved(size_of_val(values), "the saved form")?;
        bytes.extend_from_slice(bytemuck::cast_slice(values));
        let shape = vec![values.len() / columns, columns];
        self.arrays.insert(name, Array { dtype: T::DTYPE, shape, bytes: bytes.into() });
        Ok(())
    }

    pub(crate) fn array<T: Stored>(&mut self, name: String, matrix: &Array2<T>) -> Result<()> {
        self.matrix(name, matrix.ncols(), memory::flat(matrix))
    }

    pub(crate) fn flag(&mut self, name: String, flag: bool) {
        self.text(name, if flag { "yes" } else { "no" });
    }

    pub(crate) fn list(&mut self, name: String, values: &[f64]) -> Result<()> {
        self.matrix(name, 1, values)
    }

    pub(crate) fn indices(&mut self, name: String, indices: impl IntoIterator<Item = usize>) -> Result<()> {
        self.matrix(name, 1, &indices.into_iter().map(|index| index as u64).collect::<Vec<u64>>())
    }

    pub(crate) fn numbers<const N: usize>(&mut self, at: &str, entries: [(&str, f64); N]) -> Result<()> {
        entries.into_iter().try_for_each(|(name, value)| self.list(format!("{at}{name}"), &[value]))
    }

    pub(crate) fn text(&mut self, name: String, text: &str) {
        self.texts.insert(name, vec![text.to_owned()]);
    }

    pub(crate) fn names(&mut self, name: String, names: Option<&[String]>) {
        self.texts.extend(names.map(|names| (name, names.to_vec())));
    }

    pub(crate) fn finish(mut self, kind: &str) -> Result<Vec<u8>> {
        fn failure(cause: impl std::fmt::Display) -> Error {
            error!(Format, "cannot write the saved form: {cause}")
        }
        let texts = serde_json::to_vec(&self.texts).map_err(failure)?;
        for (name, dtype, bytes) in [(TEXTS, Dtype::I8, texts), (CHECKSUM, Dtype::U8, vec![0; 4])] {
            self.arrays
                .insert(name.to_owned(), Array { dtype, shape: vec![bytes.len()], bytes: bytes.into() });
        }
        let header = Header { version: FORMAT_VERSION, kind: kind.to_owned(), texts: Texts::new() };
        let metadata =
            HashMap::from([(HEADER_KEY.to_owned(), serde_json::to_string(&header).map_err(failure)?)]);
        let views = (self.arrays.iter())
            .map(|(name, Array { dtype, shape, bytes })| {
                TensorView::new(*dtype, shape.clone(), bytes).map(|view| (name, view))
            })
            .collect::<Result<Vec<_>, _>>()
            .map_err(failure)?;
        memory::probe::<u8>(self.arrays.values().map(|array| array.bytes.len()).sum(), 1, "the saved form")?;
        let mut bytes = safetensors::serialize(views, Some(metadata)).map_err(failure)?;
        let (content, checksum) = bytes.split_last_chunk_mut().expect("the checksum was just added");
        *checksum = crc32fast::hash(content).to_le_bytes();
        Ok(bytes)
    }
}

pub(crate) struct Reader<'a> {
    pub(crate) version: u32,
    arrays: BTreeMap<String, Array<'a>>,
    texts: Texts,
}

pub(crate) fn require(holds: bool, name: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(malformed(name)) }
}

/// For a file whose checksum is right but whose content is not.
pub(crate) fn malformed(name: &str) -> Error {
    error!(Format, "the saved entry \"{name}\" is missing or malformed")
}

impl<'a> Reader<'a> {
    pub(crate) fn open(bytes: &'a [u8], kind: &str) -> Result<Self> {
        fn damaged(cause: impl std::fmt::Display) -> Error {
            error!(Format, "the data is cut short, damaged, or was not saved by distkern ({cause})")
        }
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
        let header = metadata.metadata().as_ref().and_then(|entries| entries.get(HEADER_KEY));
        let header = header.ok_or_else(|| damaged("it has no distkern header"))?;
        let Versioned { version } = serde_json::from_str(header).map_err(damaged)?;
        ensure!(
            version <= FORMAT_VERSION,
            Format,
            "the data has format version {version}, but this distkern reads up to {FORMAT_VERSION}; use a newer one"
        );
        let intact = bytes
            .split_last_chunk()
            .is_some_and(|(content, sum)| crc32fast::hash(content).to_le_bytes() == *sum);
        ensure!(intact, Format, "the data is damaged: its checksum does not match");
        let header: Header = serde_json::from_str(header).map_err(damaged)?;
        ensure!(header.kind == kind, Format, "the data is of kind \"{}\", not \"{kind}\"", header.kind);
        let array = |(name, view): (String, TensorView<'a>)| {
            (name, Array { dtype: view.dtype(), shape: view.shape().to_vec(), bytes: view.data().into() })
        };
        let mut arrays: BTreeMap<String, Array> =
            SafeTensors::deserialize(bytes).map_err(damaged)?.tensors().into_iter().map(array).collect();
        let texts = arrays.remove(TEXTS).map(|texts| serde_json::from_slice(&texts.bytes));
        Ok(Self { version, arrays, texts: texts.transpose().map_err(damaged)?.unwrap_or(header.texts) })
    }

    /// For a migration: gives every entry a new name.
    pub(crate) fn rename(&mut self, new_name: impl Fn(&str) -> String) {
        fn renamed<T>(entries: &mut BTreeMap<String, T>, new_name: &dyn Fn(&str) -> String) {
            *entries =
                std::mem::take(entries).into_iter().map(|(name, entry)| (new_name(&name), entry)).collect();
        }
        renamed(&mut self.arrays, &new_name);
        renamed(&mut self.texts, &new_name);
    }

    /// For a migration: adds entries, or replaces them.
    pub(crate) fn amend(&mut self, writer: Writer) {
        self.arrays.extend(writer.arrays);
        self.texts.extend(writer.texts);
    }

    pub(crate) fn dtype(&self, name: &str) -> Option<Dtype> {
        self.arrays.get(name).map(|array| array.dtype)
    }

    /// What `read` makes of the array `name`, if there is one.
    pub(crate) fn optional<T>(&self, name: &str, read: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
        self.has(name).then(|| read(name)).transpose()
    }

    pub(crate) fn flag(&self, name: &str) -> Result<bool> {
        Ok(self.choice(name, &["yes", "no"])? == "yes")
    }

    /// One index below `bound`.
    pub(crate) fn index(&self, name: &str, bound: usize) -> Result<usize> {
        Ok(self.indices(name, Some(1), bound)?[0])
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.dtype(name).is_some()
    }

    /// A matrix of finite values with at least one column. `None` accepts any size.
    pub(crate) fn matrix<T: Stored>(
        &self,
        name: &str,
        rows: Option<usize>,
        columns: Option<usize>,
    ) -> Result<Array2<T>> {
        let view = self.arrays.get(name).ok_or_else(|| malformed(name))?;
        let &[height, width] = &view.shape[..] else { return Err(malformed(name)) };
        let expected =
            rows.is_none_or(|rows| rows == height) && columns.is_none_or(|columns| columns == width);
        if view.dtype != T::DTYPE || width == 0 || !expected {
            return Err(malformed(name));
        }
        let mut matrix = memory::matrix::<T>(height, width, "the saved values")?;
        bytemuck::cast_slice_mut(memory::flat_mut(&mut matrix)).copy_from_slice(&view.bytes);
        if matrix.iter().all(|value| value.is_sound()) { Ok(matrix) } else { Err(malformed(name)) }
    }

    pub(crate) fn list(&self, name: &str, len: Option<usize>) -> Result<Vec<f64>> {
        Ok(self.matrix(name, len, Some(1))?.into_raw_vec_and_offset().0)
    }

    pub(crate) fn number(&self, name: &str) -> Result<f64> {
        Ok(self.list(name, Some(1))?[0])
    }

    pub(crate) fn numbers<const N: usize>(&self, at: &str, names: [&str; N]) -> Result<[f64; N]> {
        let mut numbers = [0.0; N];
        for (number, name) in numbers.iter_mut().zip(names) {
            *number = self.number(&format!("{at}{name}"))?;
        }
        Ok(numbers)
    }

    /// `stem0.`, `stem1.` and so on, as far as they have the array `entry`. The first is always given.
    pub(crate) fn numbered(&self, stem: &str, entry: &str) -> impl Iterator<Item = String> + use<> {
        let prefixes = (0..).map(|index| (index, format!("{stem}{index}.")));
        let present = prefixes.take_while(|(index, at)| *index == 0 || self.has(&format!("{at}{entry}")));
        present.map(|(_, at)| at).collect::<Vec<String>>().into_iter()
    }

    pub(crate) fn pairs(&self, name: &str) -> Result<Vec<[f64; 2]>> {
        Ok(memory::flat(&self.matrix(name, None, Some(2))?).as_chunks().0.to_vec())
    }

    /// Indices below `bound`.
    pub(crate) fn indices(&self, name: &str, len: Option<usize>, bound: usize) -> Result<Vec<usize>> {
        let indices: Vec<usize> =
            self.matrix::<u64>(name, len, Some(1))?.iter().map(|&index| index as usize).collect();
        if indices.iter().all(|&index| index < bound) { Ok(indices) } else { Err(malformed(name)) }
    }

    pub(crate) fn text(&self, name: &str) -> Result<&str> {
        match self.texts.get(name).map(Vec::as_slice) {
            Some([text]) => Ok(text),
            _ => Err(malformed(name)),
        }
    }

    /// A text that must be one of `choices`.
    pub(crate) fn choice(&self, name: &str, choices: &[&str]) -> Result<&str> {
        self.text(name).ok().filter(|text| choices.contains(text)).ok_or_else(|| malformed(name))
    }

    /// Names that may be absent, but otherwise number `len`.
    pub(crate) fn names(&self, name: &str, len: Option<usize>) -> Result<Option<Vec<String>>> {
        match self.texts.get(name) {
            Some(names) if len.is_some_and(|len| len != names.len()) => Err(malformed(name)),
            names => Ok(names.cloned()),
        }
    }
}
