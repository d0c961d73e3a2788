use std::fmt::Display;

/// The class of a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A null pointer, a wrong shape, or arguments that do not belong together.
    Argument,
    /// An unknown option, one that the call does not use, or a bad value.
    Option,
    /// Points, weights, ids or labels that cannot be used.
    Data,
    /// The work needs more memory than there is, or exceeds a stated limit.
    Memory,
    /// The progress callback asked to stop.
    Cancelled,
    /// A file could not be read or written.
    Io,
    /// Saved bytes are damaged, of another kind, or from a newer version.
    Format,
    /// The requested device or instruction set is missing or failed.
    Device,
    /// A factorisation failed, or training diverged.
    Numerical,
    /// A bug in distkern.
    Internal,
}

/// A failure, with a message that names its cause.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub(crate) kind: ErrorKind,
    pub(crate) message: String,
}

impl Error {
    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

/// The result of any fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! error {
    ($kind:ident, $($format:tt)+) => {
        $crate::runtime::Error { kind: $crate::runtime::ErrorKind::$kind, message: format!($($format)+) }
    };
}

macro_rules! ensure {
    ($condition:expr, $kind:ident, $($format:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($crate::runtime::error!($kind, $($format)+));
        }
    }};
}

pub(crate) use {ensure, error};

/// Quotes the first few items for a message and counts the rest.
pub(crate) fn listing<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 8;
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(SHOWN).map(|item| format!("\"{item}\"")).collect();
    match items.count() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}
