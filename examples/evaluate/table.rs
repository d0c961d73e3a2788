//! The printed table: a row for each folder as it finishes, and then the means.

use std::time::Instant;

use crate::Result;
use crate::measures::Measures;

/// One method's measures, and the wall time that they took.
#[derive(Clone, Copy)]
pub struct Timed {
    pub measures: Measures,
    pub seconds: f64,
}

impl Timed {
    pub fn run(work: impl FnOnce() -> Result<Measures>) -> Result<Self> {
        let start = Instant::now();
        Ok(Self { measures: work()?, seconds: start.elapsed().as_secs_f64() })
    }

    /// The mean measures and the total time.
    pub fn combined(each: &[Self]) -> Self {
        let measures: Vec<Measures> = each.iter().map(|one| one.measures).collect();
        Self { measures: Measures::mean(&measures), seconds: each.iter().map(|one| one.seconds).sum() }
    }
}

pub struct Row {
    pub has_classes: bool,
    /// The results of the table's methods, in their order.
    pub results: Vec<Timed>,
}

pub struct Table {
    name_width: usize,
    /// Whether a last column gives the second method's AUC minus the first's.
    shows_gain: bool,
    folders: Vec<Row>,
}

impl Table {
    /// Prints the heading.
    pub fn begin(longest_name: usize, methods: &[&str], shows_gain: bool) -> Self {
        let name_width = longest_name.max("mean of 100".len());
        let cells: String = methods.iter().map(|method| format!(" | {method:<15}{:>7}", "seconds")).collect();
        let gain = if shows_gain { " |   gain" } else { "" };
        println!("{:name_width$}  {:13}{cells}{gain}", "folder", "measures");
        Self { name_width, shows_gain, folders: Vec::new() }
    }

    /// Prints a row that counts towards the means.
    pub fn add(&mut self, name: &str, row: Row) {
        self.print(name, &row);
        self.folders.push(row);
    }

    /// Prints a row that the means leave out.
    pub fn print(&self, name: &str, row: &Row) {
        self.print_line(name, if row.has_classes { "AUC, accuracy" } else { "R², RMSE" }, &row.results);
    }

    pub fn skip(&self, name: &str, reason: &str) {
        println!("{name:0$}  skipped: {reason}", self.name_width);
    }

    pub fn is_empty(&self) -> bool {
        self.folders.is_empty()
    }

    /// Prints the means over the folders of classes, over those of numbers, and over both kinds together.
    pub fn print_means(&self) {
        let (classes, numbers): (Vec<&Row>, Vec<&Row>) = self.folders.iter().partition(|row| row.has_classes);
        self.print_mean(&classes, "AUC, accuracy");
        self.print_mean(&numbers, "R²");
        if !classes.is_empty() && !numbers.is_empty() {
            self.print_mean(&[classes, numbers].concat(), "AUC or R²");
        }
    }

    fn print_mean(&self, rows: &[&Row], measures: &str) {
        let [first, _, ..] = rows else { return };
        let mean_of = |method: usize| {
            let mut mean = Timed::combined(&rows.iter().map(|row| row.results[method]).collect::<Vec<_>>());
            mean.seconds /= rows.len() as f64;
            // Each folder's RMSE is in its own unit.
            if rows.iter().any(|row| !row.has_classes) {
                mean.measures.accuracy_or_rmse = f64::NAN;
            }
            mean
        };
        let means: Vec<Timed> = (0..first.results.len()).map(mean_of).collect();
        self.print_line(&format!("mean of {}", rows.len()), measures, &means);
    }

    fn print_line(&self, name: &str, measures: &str, results: &[Timed]) {
        let mut line = format!("{name:0$}  {measures:13}", self.name_width);
        for Timed { measures, seconds } in results {
            let [first, second] = [measures.auc_or_r2, measures.accuracy_or_rmse].map(number);
            line += &format!(" | {first:<7} {second:<7}{seconds:>7.1}");
        }
        if self.shows_gain {
            line += &format!(" | {:+.3}", results[1].measures.auc_or_r2 - results[0].measures.auc_or_r2);
        }
        println!("{line}");
    }
}

fn number(value: f64) -> String {
    match value {
        _ if value.is_nan() => "-".to_owned(),
        0.0 | 0.1..100.0 | ..0.0 => format!("{value:.3}"),
        0.01..0.1 => format!("{value:.4}"),
        _ => format!("{value:.2e}"),
    }
}
