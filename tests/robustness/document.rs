//! A saved file as plain entries, read and written as docs/file-format.md describes it.

use std::collections::{BTreeMap, HashMap};

use safetensors::tensor::{Dtype, SafeTensors, TensorView};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub version: u64,
    pub kind: String,
    #[serde(default)]
    pub texts: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub dtype: Dtype,
    pub shape: Vec<usize>,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    pub header: Header,
    /// All but the checksum and the texts.
    pub arrays: BTreeMap<String, Array>,
}

impl Document {
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let (_, metadata) = SafeTensors::read_metadata(bytes).ok()?;
        let mut header: Header = serde_json::from_str(metadata.metadata().as_ref()?.get("distkern")?).ok()?;
        let array = |(name, view): (String, TensorView)| {
            (name, Array { dtype: view.dtype(), shape: view.shape().to_vec(), bytes: view.data().to_vec() })
        };
        let mut arrays: BTreeMap<String, Array> =
            SafeTensors::deserialize(bytes).ok()?.tensors().into_iter().map(array).collect();
        arrays.remove("checksum");
        if let Some(texts) = arrays.remove("texts") {
            header.texts = serde_json::from_slice(&texts.bytes).ok()?;
        }
        Some(Self { header, arrays })
    }

    /// `None` if an array's bytes do not fit its shape.
    pub fn write(&self) -> Option<Vec<u8>> {
        let checksum = Array { dtype: Dtype::U8, shape: vec![4], bytes: vec![0; 4] };
        let bytes = serde_json::to_vec(&self.header.texts).ok()?;
        let texts = Array { dtype: Dtype::I8, shape: vec![bytes.len()], bytes };
        let texts = (self.header.version > 1).then_some(("texts", &texts));
        let header = if texts.is_some() {
            &Header { texts: BTreeMap::new(), ..self.header.clone() }
        } else {
            &self.header
        };
        let arrays = self.arrays.iter().map(|(name, array)| (name.as_str(), array));
        let views = arrays.chain(texts).chain([("checksum", &checksum)]).map(|(name, array)| {
            Some((name, TensorView::new(array.dtype, array.shape.clone(), &array.bytes).ok()?))
        });
        let metadata = HashMap::from([("distkern".to_owned(), serde_json::to_string(header).ok()?)]);
        safetensors::serialize(views.collect::<Option<Vec<_>>>()?, Some(metadata)).ok().map(with_checksum)
    }
}

pub fn with_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    if let Some((content, checksum)) = bytes.split_last_chunk_mut() {
        *checksum = crc32fast::hash(content).to_le_bytes();
    }
    bytes
}
