//! What populations say of themselves. `docs/c-abi.md` lists the entries.

use super::rule::Condition;
use super::{Definition, Finding, Gates, Populations};
use crate::runtime::{Dimension, Report};

/// The names of the entries that make a table of findings.
type Columns = [&'static str; 7];
const POPULATIONS: Columns =
    ["population", "contrast", "direction", "share", "effect", "statistic", "p_adjusted"];
const TYPES: Columns = [
    "type",
    "type_contrast",
    "type_direction",
    "type_share",
    "type_effect",
    "type_statistic",
    "type_p_adjusted",
];

impl Gates {
    fn feature_names(&self) -> Vec<String> {
        let unnamed =
            || (0..self.overall.len()).map(|feature| format!("x{}", feature + self.first_position)).collect();
        self.features.clone().unwrap_or_else(unnamed)
    }

    fn describe(&self, report: &mut Report, populations: &Dimension) {
        report.add_count("dim", self.overall.len());
        report.add_names("features", self.features.as_deref());
        let shape = [populations.clone(), Dimension::labelled("feature", self.feature_names())];
        let mut limits = |name, open: f64, limit: fn(&Condition) -> f64| {
            let rows = self.rules.iter().flat_map(|rule| {
                let on = |feature| {
                    rule.0.iter().find(|condition| condition.feature == feature).map_or(open, limit)
                };
                (0..self.overall.len()).map(on).collect::<Vec<f64>>()
            });
            report.add_array(name, &shape, rows);
        };
        limits("above", f64::NEG_INFINITY, |condition| condition.above);
        limits("up_to", f64::INFINITY, |condition| condition.up_to);
        report.add_array("medians", &shape, self.medians.iter().copied());
        report.add_array("percentiles", &shape, self.percentiles.iter().copied());
        report.add_array("overall_medians", &shape[1..], self.overall.iter().copied());
    }
}

impl Populations {
    /// Each population's rule, or the name of its item.
    fn names(&self) -> Vec<String> {
        match &self.definition {
            Definition::Gates(gates) => {
                let features = gates.feature_names();
                gates.rules.iter().map(|rule| rule.text(&features)).collect()
            }
            Definition::Items(items) => {
                let unnamed = |item: usize| format!("item {}", item + items.first_position);
                let name = |&item: &usize| {
                    items.names.as_ref().map_or_else(|| unnamed(item), |names| names[item].clone())
                };
                items.positions.iter().map(name).collect()
            }
        }
    }

    /// Adds a table, and gives the axis of its rows.
    fn tabulate(
        &self,
        report: &mut Report,
        columns: Columns,
        names: &[String],
        findings: &[Finding],
    ) -> Dimension {
        let [name, contrast, direction, share, effect, statistic, p_value] = columns;
        let (rows, each) = (Dimension::labelled(name, names), || findings.iter());
        report.add_texts(name, names);
        report.add_texts(contrast, each().map(|finding| &self.targets[finding.target]));
        report.add_texts(
            direction,
            each().map(|finding| if finding.effect[0] < 0.0 { "lower" } else { "higher" }),
        );
        report.add_numbers(share, each().map(|finding| finding.share));
        report.add_array(
            effect,
            &[rows.clone(), Dimension::statistic()],
            each().flat_map(|finding| finding.effect),
        );
        report.add_numbers(statistic, each().map(|finding| finding.statistic));
        report.add_numbers(p_value, each().map(|finding| finding.p_value));
        rows
    }

    /// Each population's rule, effect, p-value and profile, and its share of each bag.
    pub fn describe(&self) -> Report {
        let mut report = Report::default();
        report.add_count("populations", self.count());
        let populations = self.tabulate(&mut report, POPULATIONS, &self.names(), &self.findings);
        report.add_numbers("p_value", [self.p_value]);
        report.add_count("permutations", self.permutations);
        report.add_numbers("alpha", [self.alpha]);
        report.add_numbers("level", [self.level]);
        report.add_count("has_classes", self.has_classes.into());
        report.add_texts("covariates", &self.covariates);
        if let Some(cap) = self.size_cap {
            report.add_numbers("size_cap", [cap]);
        }
        match &self.definition {
            Definition::Gates(gates) => gates.describe(&mut report, &populations),
            Definition::Items(items) => {
                report.add_count("items", items.count);
                report.add_numbers("item", items.positions.iter().map(|&item| item as f64));
            }
        }
        let types = self.types.as_ref().map(|types| {
            let axis = self.tabulate(&mut report, TYPES, &types.names, &types.findings);
            report.add_array(
                "composition",
                &[populations.clone(), axis.clone()],
                types.composition.iter().copied(),
            );
            axis
        });
        let Some(cohort) = &self.cohort else { return report };
        let bags = Dimension::new("bag", cohort.targets.nrows(), cohort.names.as_deref());
        report.add_count("bags", bags.len);
        report.add_names("names", cohort.names.as_deref());
        cohort.left_out.describe(&mut report);
        report.add_names("bag_classes", cohort.classes.as_deref());
        let shape = [bags.clone(), Dimension::labelled("contrast", &self.targets)];
        report.add_array("targets", &shape, cohort.targets.iter().copied());
        let mut add_shares = |name, columns: Dimension, shares: &[Vec<f64>]| {
            let rows = (0..bags.len).flat_map(|bag| shares.iter().map(move |shares| shares[bag]));
            report.add_array(name, &[bags.clone(), columns], rows);
        };
        add_shares("shares", populations, &cohort.shares);
        types.into_iter().for_each(|types| add_shares("type_shares", types, &cohort.type_shares));
        report
    }
}
