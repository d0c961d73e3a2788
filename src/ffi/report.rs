use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::ptr::null;

use super::guard::{c_text, dk_status, guard, required};
use super::pointers::text;
use crate::runtime::{Dimension, Report, Reported, Result, Value, error};

/// Named facts about a call or a handle. `docs/c-abi.md` lists the entries.
pub struct dk_report {
    entries: Vec<OwnedEntry>,
}

struct OwnedEntry {
    name: CString,
    value: OwnedValue,
    dimensions: Vec<dk_dimension>,
    /// What `dimensions` points into.
    _axes: Vec<(CString, Option<OwnedTexts>)>,
}

enum OwnedValue {
    Numbers(Vec<f64>),
    Texts(OwnedTexts),
}

struct OwnedTexts {
    pointers: Vec<*const c_char>,
    _storage: Vec<CString>,
}

impl OwnedTexts {
    fn new(texts: &[String]) -> Self {
        let storage: Vec<CString> = texts.iter().map(|text| c_text(text)).collect();
        Self { pointers: storage.iter().map(|text| text.as_ptr()).collect(), _storage: storage }
    }
}

/// One entry of a report: `count` numbers, or `count` texts. The other pointer is NULL.
/// Everything that it points to lives as long as the report.
#[repr(C)]
pub struct dk_entry {
    pub name: *const c_char,
    pub numbers: *const f64,
    pub texts: *const *const c_char,
    pub count: usize,
}

/// One axis of an entry: what runs along it, such as "bag", and how many positions it has. `labels` is NULL,
/// or has a text for each position.
#[repr(C)]
pub struct dk_dimension {
    pub name: *const c_char,
    pub len: usize,
    pub labels: *const *const c_char,
}

/// The `rank` axes of an entry, of which the last runs fastest. Their lengths multiply to the entry's count.
/// A single value or a plain list has rank 0. Everything that it points to lives as long as the report.
#[repr(C)]
pub struct dk_shape {
    pub dimensions: *const dk_dimension,
    pub rank: usize,
}

impl From<Report> for dk_report {
    fn from(report: Report) -> Self {
        let own = |(name, value): &(&str, Value)| OwnedEntry::new(name, value, report.shape(name));
        Self { entries: report.entries().iter().map(own).collect() }
    }
}

impl dk_report {
    fn find(&self, name: &str) -> Result<&OwnedEntry> {
        self.entries.iter().find(|entry| entry.name.as_bytes() == name.as_bytes()).ok_or_else(|| {
            let names: Vec<_> = self.entries.iter().map(|entry| entry.name.to_string_lossy()).collect();
            error!(Argument, "the report has no entry \"{name}\"; it has {}", names.join(", "))
        })
    }
}

impl OwnedEntry {
    fn new(name: &str, value: &Value, shape: &[Dimension]) -> Self {
        let value = match value {
            Value::Numbers(numbers) => OwnedValue::Numbers(numbers.clone()),
            Value::Texts(texts) => OwnedValue::Texts(OwnedTexts::new(texts)),
        };
        let axes: Vec<_> = shape
            .iter()
            .map(|axis| (c_text(axis.name), axis.labels.as_deref().map(OwnedTexts::new)))
            .collect();
        let dimensions = shape.iter().zip(&axes).map(|(axis, (name, labels))| dk_dimension {
            name: name.as_ptr(),
            len: axis.len,
            labels: labels.as_ref().map_or(null(), |labels| labels.pointers.as_ptr()),
        });
        Self { name: c_text(name), value, dimensions: dimensions.collect(), _axes: axes }
    }

    fn lend(&self) -> dk_entry {
        let (numbers, texts, count) = match &self.value {
            OwnedValue::Numbers(numbers) => (numbers.as_ptr(), null(), numbers.len()),
            OwnedValue::Texts(OwnedTexts { pointers, .. }) => (null(), pointers.as_ptr(), pointers.len()),
        };
        dk_entry { name: self.name.as_ptr(), numbers, texts, count }
    }
}

/// [`guard`] for a call with an optional report. `*report` is NULL after a failure.
pub(super) fn reporting(
    report: Option<&mut MaybeUninit<*mut dk_report>>,
    call: impl FnOnce() -> Result<Reported<()>>,
) -> dk_status {
    let slot = report.map(|slot| slot.write(std::ptr::null_mut()));
    guard(|| {
        let done = call()?;
        if let Some(slot) = slot {
            *slot = Box::into_raw(Box::new(done.report.into()));
        }
        Ok(())
    })
}

/// The number of entries; 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dk_report_count(report: Option<&dk_report>) -> usize {
    report.map_or(0, |report| report.entries.len())
}

/// The entry at a zero-based index.
#[unsafe(no_mangle)]
pub extern "C" fn dk_report_entry(
    report: Option<&dk_report>,
    index: usize,
    out: Option<&mut MaybeUninit<dk_entry>>,
) -> dk_status {
    guard(|| {
        let entries = &required(report, "report")?.entries;
        let entry = entries
            .get(index)
            .ok_or_else(|| error!(Argument, "there is no entry {index} among {}", entries.len()))?;
        required(out, "out")?.write(entry.lend());
        Ok(())
    })
}

/// The entry with this name. It is an error if there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_report_find(
    report: Option<&dk_report>,
    name: *const c_char,
    out: Option<&mut MaybeUninit<dk_entry>>,
) -> dk_status {
    guard(|| {
        // SAFETY: the header's rule for pointers.
        let entry = required(report, "report")?.find(unsafe { text(name, "name") }?)?;
        required(out, "out")?.write(entry.lend());
        Ok(())
    })
}

/// The shape of the entry with this name. It is an error if there is no such entry.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dk_report_shape(
    report: Option<&dk_report>,
    name: *const c_char,
    out: Option<&mut MaybeUninit<dk_shape>>,
) -> dk_status {
    guard(|| {
        // SAFETY: the header's rule for pointers.
        let axes = &required(report, "report")?.find(unsafe { text(name, "name") }?)?.dimensions;
        required(out, "out")?.write(dk_shape { dimensions: axes.as_ptr(), rank: axes.len() });
        Ok(())
    })
}

/// Frees a report.
#[unsafe(no_mangle)]
pub extern "C" fn dk_report_free(report: Option<Box<dk_report>>) {
    drop(report);
}
