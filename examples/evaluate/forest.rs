//! Runs `forest.py`, scikit-learn's random forest, on a folder.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::Result;
use crate::measures::Measures;
use crate::table::Timed;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/evaluate/forest.py");

pub fn run(python: &OsStr, folder: &Path, has_classes: bool) -> Result<Timed> {
    let output = Command::new(python)
        .args([SCRIPT, if has_classes { "classify" } else { "regress" }])
        .arg(folder)
        .stderr(Stdio::inherit())
        .output()
        .map_err(|cause| format!("cannot run {}: {cause}", python.display()))?;
    let printed = String::from_utf8_lossy(&output.stdout);
    match printed.split_whitespace().map(str::parse).collect::<Vec<_>>()[..] {
        [Ok(auc_or_r2), Ok(accuracy_or_rmse), Ok(seconds)] if output.status.success() => {
            Ok(Timed { measures: Measures { auc_or_r2, accuracy_or_rmse }, seconds })
        }
        _ => Err(format!("the forest failed ({})", output.status).into()),
    }
}
