use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::option_table::{self, Call};
use super::{Result, Value, error};

/// Where a call stands.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// What it is doing.
    pub stage: &'static str,
    /// The share of the whole call that is done. It never falls.
    pub fraction: f64,
}

type ProgressCallback = dyn Fn(Progress) -> ControlFlow<()> + Send + Sync;
type WarningCallback = dyn Fn(&str) + Send + Sync;

/// Named settings and callbacks for a call. `docs/options.md` lists the names.
#[derive(Clone, Default)]
pub struct Options {
    values: BTreeMap<&'static str, Value>,
    pub(crate) progress: Option<Arc<ProgressCallback>>,
    pub(crate) warning: Option<Arc<WarningCallback>>,
}

impl std::fmt::Debug for Options {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.values.fmt(out)
    }
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets an option. An unknown name or a bad value is an error, and changes nothing.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) -> Result<()> {
        let value = value.into();
        self.values.insert(option_table::admit(name, &value)?, value);
        Ok(())
    }

    /// [`Self::set`] for chaining.
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Result<Self> {
        self.set(name, value).map(|()| self)
    }

    /// Calls `callback` on the calling thread, at the start and then about 20 times a second.
    /// `ControlFlow::Break` cancels the call.
    pub fn on_progress(
        mut self,
        callback: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Self {
        self.progress = Some(Arc::new(callback));
        self
    }

    /// Calls `callback` on the calling thread with each warning.
    pub fn on_warning(mut self, callback: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.warning = Some(Arc::new(callback));
        self
    }

    pub(crate) fn remove(&mut self, name: &str) {
        self.values.remove(name);
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        self.values.iter().map(|(&name, value)| (name, value))
    }

    /// Checks that `call` uses every option that is set, and fills in its defaults.
    pub(crate) fn settings(&self, call: Call) -> Result<Settings<'_>> {
        for (name, value) in &self.values {
            call.option(name)
                .ok_or_else(|| {
                    let home = if Call::Context.option(name).is_some() {
                        ", which belongs to the context"
                    } else {
                        ""
                    };
                    error!(
                        Option,
                        "{} does not use the option \"{name}\"{home}; {}",
                        call.name(),
                        call.usage()
                    )
                })?
                .check(value)?;
        }
        Ok(Settings { values: &self.values, call })
    }
}

/// Options that one call has accepted. Asking for a name or a type that its table lacks is a bug.
#[derive(Clone, Copy)]
pub(crate) struct Settings<'a> {
    values: &'a BTreeMap<&'static str, Value>,
    call: Call,
}

impl<'a> Settings<'a> {
    /// The options that were set, without callbacks.
    pub(crate) fn given(&self) -> Options {
        Options { values: self.values.clone(), ..Options::new() }
    }

    pub(crate) fn uses(&self, name: &str) -> bool {
        self.call.option(name).is_some()
    }

    /// Whether the caller chose a value other than `auto`.
    pub(crate) fn is_set(&self, name: &str) -> bool {
        self.values.get(name).is_some_and(|value| !option_table::is_auto(value))
    }

    /// Whether the caller chose a value that the option would not have had anyway.
    pub(crate) fn differs_from_default(&self, name: &str) -> bool {
        self.is_set(name) && self.texts(name).is_none_or(|texts| texts != [self.default(name)])
    }

    /// The caller's numbers, if the option is set.
    pub(crate) fn given_numbers(&self, name: &str) -> Option<Vec<f64>> {
        self.is_set(name).then(|| self.numbers(name)).flatten()
    }

    /// The caller's texts, if the option is set.
    pub(crate) fn given_texts(&self, name: &str) -> Option<&'a [String]> {
        self.texts(name).filter(|_| self.is_set(name))
    }

    fn default(&self, name: &str) -> &'static str {
        self.call.option(name).expect("the option is in the call's table").default
    }

    /// The numbers, or `None` for `auto`.
    pub(crate) fn numbers(&self, name: &str) -> Option<Vec<f64>> {
        match self.values.get(name) {
            Some(Value::Numbers(numbers)) => Some(numbers.clone()),
            _ => self.default(name).parse().ok().map(|number| vec![number]),
        }
    }

    pub(crate) fn number(&self, name: &str) -> f64 {
        self.numbers(name).expect("the option has a numeric default")[0]
    }

    pub(crate) fn count(&self, name: &str) -> usize {
        self.number(name) as usize
    }

    pub(crate) fn flag(&self, name: &str) -> bool {
        self.number(name) != 0.0
    }

    pub(crate) fn texts(&self, name: &str) -> Option<&'a [String]> {
        match self.values.get(name)? {
            Value::Texts(texts) => Some(texts),
            Value::Numbers(_) => None,
        }
    }

    pub(crate) fn choice(&self, name: &str) -> &'a str {
        self.texts(name).map_or_else(|| self.default(name), |texts| &texts[0])
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Numbers(vec![number])
    }
}

impl From<i32> for Value {
    fn from(number: i32) -> Self {
        f64::from(number).into()
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        f64::from(flag).into()
    }
}

impl From<Vec<f64>> for Value {
    fn from(numbers: Vec<f64>) -> Self {
        Self::Numbers(numbers)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Texts(vec![text.to_owned()])
    }
}

impl From<Vec<String>> for Value {
    fn from(texts: Vec<String>) -> Self {
        Self::Texts(texts)
    }
}
