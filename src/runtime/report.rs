use ndarray::Array2;

/// The value of an option or of a report's entry.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// Numbers; a matrix is stored row after row.
    Numbers(Vec<f64>),
    /// Pieces of text.
    Texts(Vec<String>),
}

/// Named facts about a call or a handle, in a fixed order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    entries: Vec<(&'static str, Value)>,
    shapes: Vec<(&'static str, Vec<Dimension>)>,
}

/// One axis of a report's entry.
#[derive(Clone, Debug, PartialEq)]
pub struct Dimension {
    /// What runs along it, such as `bag` or `class`.
    pub name: &'static str,
    /// The number of positions.
    pub len: usize,
    /// A name for each position, if they have names.
    pub labels: Option<Vec<String>>,
}

impl Dimension {
    pub(crate) fn new(name: &'static str, len: usize, labels: Option<&[String]>) -> Self {
        Self { name, len, labels: labels.map(<[String]>::to_vec) }
    }

    pub(crate) fn labelled<T: ToString>(name: &'static str, labels: impl IntoIterator<Item = T>) -> Self {
        let labels: Vec<String> = labels.into_iter().map(|label| label.to_string()).collect();
        Self { name, len: labels.len(), labels: Some(labels) }
    }

    /// The last axis of a measure, by which the bindings know one.
    pub(crate) fn statistic() -> Self {
        Self::labelled("statistic", ["estimate", "lower", "upper"])
    }
}

/// A result, with a report of how it was computed.
#[derive(Clone, Debug)]
pub struct Reported<T = Array2<f64>> {
    /// The result.
    pub value: T,
    /// What was done.
    pub report: Report,
}

impl Report {
    /// Every entry.
    pub fn entries(&self) -> &[(&'static str, Value)] {
        &self.entries
    }

    /// The numbers under `name`, if it holds numbers.
    pub fn numbers(&self, name: &str) -> Option<&[f64]> {
        match self.get(name)? {
            Value::Numbers(numbers) => Some(numbers),
            Value::Texts(_) => None,
        }
    }

    /// The text under `name`, if it holds text.
    pub fn texts(&self, name: &str) -> Option<&[String]> {
        match self.get(name)? {
            Value::Texts(texts) => Some(texts),
            Value::Numbers(_) => None,
        }
    }

    /// The axes of the entry `name`, of which the last runs fastest. A single value or a plain list has none.
    pub fn shape(&self, name: &str) -> &[Dimension] {
        self.shapes.iter().find(|(key, _)| *key == name).map_or(&[], |(_, shape)| shape)
    }

    fn get(&self, name: &str) -> Option<&Value> {
        self.entries.iter().find(|(key, _)| *key == name).map(|(_, value)| value)
    }

    pub(crate) fn add_numbers(&mut self, name: &'static str, numbers: impl IntoIterator<Item = f64>) {
        self.entries.push((name, Value::Numbers(numbers.into_iter().collect())));
    }

    /// Adds numbers that fill `shape`, row after row. Its axes need names that differ.
    pub(crate) fn add_array(
        &mut self,
        name: &'static str,
        shape: &[Dimension],
        numbers: impl IntoIterator<Item = f64>,
    ) {
        self.add_numbers(name, numbers);
        // C callers index by the shape.
        let size = shape.iter().map(|dimension| dimension.len).product();
        assert_eq!(self.numbers(name).map(<[f64]>::len), Some(size), "\"{name}\" must fill its shape");
        self.shapes.push((name, shape.to_vec()));
    }

    pub(crate) fn remove(&mut self, name: &str) {
        self.entries.retain(|(key, _)| *key != name);
        self.shapes.retain(|(key, _)| *key != name);
    }

    pub(crate) fn add_count(&mut self, name: &'static str, count: usize) {
        self.add_numbers(name, [count as f64]);
    }

    pub(crate) fn add_texts<T: ToString>(&mut self, name: &'static str, texts: impl IntoIterator<Item = T>) {
        self.entries.push((name, Value::Texts(texts.into_iter().map(|text| text.to_string()).collect())));
    }

    /// Adds the entry only when there are names.
    pub(crate) fn add_names(&mut self, name: &'static str, names: Option<&[String]>) {
        if let Some(names) = names {
            self.add_texts(name, names);
        }
    }
}
