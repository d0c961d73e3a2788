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

    fn get(&self, name: &str) -> Option<&Value> {
        self.entries.iter().find(|(key, _)| *key == name).map(|(_, value)| value)
    }

    pub(crate) fn add_numbers(&mut self, name: &'static str, numbers: impl IntoIterator<Item = f64>) {
        self.entries.push((name, Value::Numbers(numbers.into_iter().collect())));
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
