//! Markdown tables of estimates, marked where they break a promise.

use crate::replicates::Estimate;

pub const LEGEND: &str =
    "Figures are means ± standard errors. **!** is over two standard errors on the unsafe side of nominal.";

pub fn heading(title: &str, columns: &[&str]) {
    println!("\n### {title}\n\n| {} |\n| --- |{}", columns.join(" | "), " ---: |".repeat(columns.len() - 1));
}

pub fn row(design: &str, cells: &[String]) {
    println!("| {design} | {} |", cells.join(" | "));
}

fn marked(text: String, is_unsafe: bool) -> String {
    if is_unsafe { format!("**{text} !**") } else { text }
}

impl Estimate {
    fn text(self, factor: f64, digits: usize, unit: &str) -> String {
        let (mean, error) = (factor * self.mean, factor * self.error);
        if self.count > 1 {
            format!("{mean:.digits$} ± {error:.digits$}{unit}")
        } else {
            format!("{mean:.digits$}{unit}")
        }
    }

    pub fn plain(self) -> String {
        self.text(1.0, 3, "")
    }

    pub fn percent(self) -> String {
        self.text(100.0, 1, "%")
    }

    pub fn runs(self) -> String {
        self.count.to_string()
    }

    pub fn at_most(self, nominal: f64) -> String {
        marked(self.plain(), self.mean - nominal > 2.0 * self.error)
    }

    pub fn near(self, nominal: f64) -> String {
        marked(self.plain(), (self.mean - nominal).abs() > 2.0 * self.error)
    }

    /// Of a test at 5%.
    pub fn rejections(self) -> String {
        marked(self.percent(), self.mean - 0.05 > 2.0 * self.error)
    }

    /// Of a 90% interval.
    pub fn coverage(self) -> String {
        marked(self.percent(), 0.9 - self.mean > 2.0 * self.error)
    }
}
