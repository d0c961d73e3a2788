//! Saved files that are wrong behind a right checksum: how to make them, and how to try them.

use distkern::ndarray::Array2;
use distkern::{Bags, Context, Grouping, Kernel, Labels, Options, half};
use safetensors::tensor::Dtype;

use crate::capped::with_memory_cap;
use crate::common::{Random, context_with_threads};
use crate::document::{Array, Document, with_checksum};
use crate::options;
use crate::saved::{Inputs, Saved, files, inputs, tolerated, versions};
use crate::scripts::{NUMBERS, kernel_text, pick};

const INDICES: [u64; 12] = [0, 1, 2, 3, 5, 64, 1 << 20, 1 << 31, (1 << 32) - 1, 1 << 32, 1 << 62, u64::MAX];

pub struct Forger {
    context: Context,
    inputs: Inputs,
    pub originals: Vec<Vec<u8>>,
    donors: Vec<Document>,
    /// Sound objects, for forged bags to be given to.
    sound: Vec<Saved>,
}

impl Forger {
    pub fn new() -> Self {
        let newest = files(versions().last().unwrap());
        let originals: Vec<Vec<u8>> = versions().flat_map(|version| files(version).into_values()).collect();
        let sound = ["encoder-table", "landmarks", "model-svm-covariates", "model-counts", "model-table"];
        Self {
            context: context_with_threads(1),
            inputs: inputs(&newest),
            donors: originals.iter().map(|bytes| Document::read(bytes).unwrap()).collect(),
            originals,
            sound: sound.iter().map(|&name| Saved::load(&newest[name]).unwrap()).collect(),
        }
    }

    /// A few changes to the entries. `None` if `bytes` or the result is not a safetensors file.
    pub fn forge(&self, bytes: &[u8], random: &mut Random) -> Option<Vec<u8>> {
        let mut document = Document::read(bytes)?;
        for _ in 0..*pick(random, &[1, 1, 1, 2, 2, 4]) {
            let donor = pick(random, &self.donors);
            match random.whole(0..10) {
                0..4 => change_array(some_entry(&mut document.arrays, random)?, random),
                4..7 => change_texts(some_entry(&mut document.header.texts, random)?, donor, random),
                7 => change_size_everywhere(&mut document, random),
                8 => move_entries(&mut document.arrays, &donor.arrays, random),
                _ => move_entries(&mut document.header.texts, &donor.header.texts, random),
            }
        }
        document.write()
    }

    /// Repairs the checksum, loads, and uses whatever loads. Returns whether it did.
    pub fn try_file(&self, bytes: &[u8]) -> bool {
        with_memory_cap(32, || {
            let Some(object) = tolerated(Saved::load(&with_checksum(bytes.to_vec()))) else { return false };
            Saved::load(&object.to_bytes().unwrap()).expect("what loads can be saved and loaded again");
            let mut inputs = self.inputs.clone();
            inputs.extend(self.bags_of_its_own_width(&object).map(|bags| ("own".to_owned(), bags)));
            object.answers(&self.context, &inputs);
            self.fit_with(&object, &inputs);
            true
        })
    }

    fn bags_of_its_own_width(&self, object: &Saved) -> Option<Bags> {
        let dim = object.describe().numbers("dim")?[0].min(64.0) as usize;
        let points = Array2::from_shape_fn((4, dim), |(row, column)| (row * row + column) as f64);
        self.context.bags(&points, Grouping::Offsets(&[0, 1, 4]), None, &Options::new()).ok()
    }

    fn fit_with(&self, object: &Saved, inputs: &Inputs) {
        let (context, defaults) = (&self.context, Options::new());
        let labels = |bags: &Bags| {
            let labels = Labels::numbers(&(0..bags.len()).map(|bag| 1.5 * bag as f64).collect::<Vec<_>>());
            bags.names().and_then(|names| labels.clone().with_ids(names).ok()).unwrap_or(labels)
        };
        let encoder = match object {
            Saved::Bags(bags) => {
                let (kernel, own) = (Kernel::gaussian(1.0).unwrap(), [("forged".to_owned(), bags.clone())]);
                self.sound.iter().for_each(|sound| drop(sound.answers(context, &own)));
                inputs.iter().for_each(|(_, other)| {
                    drop(tolerated(context.gram(&kernel, bags, Some(other), &defaults)))
                });
                tolerated(context.entropy_loss(&kernel, &kernel, bags, true, &defaults));
                tolerated(context.fit_model(bags, &labels(bags), None, &defaults));
                // A table has a row for each item, however few of them occur.
                drop(context.fit_encoder(bags, &options!(steps = 1, outputs = 2)));
                let pair = context.subset(bags, &[bags.len() - 1, 0]).unwrap();
                tolerated(context.test_bags(&pair, None, &options!(permutations = 1)));
                None
            }
            Saved::Encoder(encoder) => Some(encoder),
            Saved::Model(model) => {
                for (_, bags) in inputs {
                    tolerated(context.feature_importance(model, bags, &defaults));
                }
                model.encoder()
            }
            Saved::Comparison(_) | Saved::Landmarks(_) | Saved::Populations(_) => None,
        };
        let Some(encoder) = encoder else { return };
        let one_more = options!(steps = encoder.describe().numbers("steps").unwrap()[0] + 1.0);
        for (_, bags) in inputs {
            tolerated(context.resume_encoder(encoder, bags, &one_more)).map(|resumed| resumed.describe());
            tolerated(context.fit_model(bags, &labels(bags), Some(encoder), &defaults));
        }
    }
}

type Entries<T> = std::collections::BTreeMap<String, T>;

fn some_entry<'a, T>(entries: &'a mut Entries<T>, random: &mut Random) -> Option<&'a mut T> {
    let index = random.whole(0..entries.len().max(1));
    entries.values_mut().nth(index)
}

/// Removes an entry, or takes one of the donor's, or all of them that begin alike.
fn move_entries<T: Clone>(entries: &mut Entries<T>, donor: &Entries<T>, random: &mut Random) {
    let removes = random.whole(0..3) == 0;
    let names: Vec<String> = if removes { &*entries } else { donor }.keys().cloned().collect();
    if names.is_empty() {
        return;
    }
    let name = pick(random, &names);
    let stem =
        *pick(random, &[name.as_str(), name.split('.').next().unwrap(), name.get(..4).unwrap_or(name)]);
    for name in names.iter().filter(|name| name.starts_with(stem)) {
        match removes {
            true => entries.remove(name),
            false => entries.insert(name.clone(), donor[name].clone()),
        };
    }
}

fn some_element(dtype: Dtype, random: &mut Random) -> Vec<u8> {
    let number = *pick(random, &NUMBERS);
    match dtype {
        Dtype::F64 => number.to_le_bytes().to_vec(),
        Dtype::F32 => (number as f32).to_le_bytes().to_vec(),
        Dtype::F16 => half::f16::from_f64(number).to_le_bytes().to_vec(),
        Dtype::BF16 => half::bf16::from_f64(number).to_le_bytes().to_vec(),
        _ => pick(random, &INDICES).to_le_bytes().to_vec(),
    }
}

/// Repeats or cuts the bytes to fit the shape.
fn refill(array: &mut Array) {
    let size = array.shape.iter().fold(array.dtype.bitsize() / 8, |size, &side| size.saturating_mul(side));
    array.bytes =
        array.bytes.iter().copied().cycle().chain(std::iter::repeat(0)).take(size.min(1 << 15)).collect();
}

fn change_array(array: &mut Array, random: &mut Random) {
    let (element, axis) = (some_element(array.dtype, random), random.whole(0..2));
    match random.whole(0..10) {
        0..4 => {
            let index = random.whole(0..(array.bytes.len() / element.len()).max(1));
            if let Some(place) = array.bytes.chunks_exact_mut(element.len()).nth(index) {
                place.copy_from_slice(&element);
            }
        }
        4 | 5 => array.bytes = element,
        6 => array.dtype = *pick(random, &[Dtype::F64, Dtype::F32, Dtype::F16, Dtype::BF16, Dtype::U64]),
        7 => {
            array.shape =
                pick(random, &[vec![0, 1], vec![0, 2], vec![0, 1 << 40], vec![1, 1], vec![2]]).clone()
        }
        _ => {
            if let Some(side) = array.shape.get_mut(axis) {
                *side = *pick(random, &[0, 1, side.saturating_sub(1), *side + 1]);
            }
        }
    }
    refill(array);
}

/// Changes one size to another in most entries at once, so that the file stays consistent more often.
fn change_size_everywhere(document: &mut Document, random: &mut Random) {
    let (from, to) = (random.whole(1..7), random.whole(0..8));
    for array in document.arrays.values_mut().filter(|_| random.whole(0..8) > 0) {
        array.shape.iter_mut().filter(|side| **side == from).for_each(|side| *side = to);
        if array.bytes == (from as u64).to_le_bytes() {
            array.bytes = (to as u64).to_le_bytes().to_vec();
        }
        refill(array);
    }
    for texts in document.header.texts.values_mut().filter(|texts| texts.len() == from && from > 1) {
        texts.resize(to, "more".to_owned());
    }
}

fn change_texts(texts: &mut Vec<String>, donor: &Document, random: &mut Random) {
    let words: Vec<&String> = donor.header.texts.values().flatten().collect();
    let word = match random.whole(0..8) {
        0 => String::new(),
        1 if !texts.is_empty() => pick(random, texts).clone(),
        _ if texts.first().is_some_and(|text| text.parse::<Kernel>().is_ok()) => kernel_text(random),
        _ => pick(random, &words).to_string(),
    };
    match random.whole(0..6) {
        0 => drop(texts.pop()),
        1 => texts.push(word),
        _ => {
            let index = random.whole(0..texts.len().max(1));
            if let Some(text) = texts.get_mut(index) {
                *text = word;
            }
        }
    }
}
