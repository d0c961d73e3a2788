//! A gate in the data's own units.

use super::grid::{Band, Grid, TOP};

/// Holds the points whose feature is over `above` and no more than `up_to`. One of those may be infinite.
#[derive(Clone, Copy, Debug)]
pub(super) struct Condition {
    pub(super) feature: usize,
    pub(super) above: f64,
    pub(super) up_to: f64,
    /// Whether the feature only took the values 0 and 1.
    pub(super) is_indicator: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Rule(pub(super) Vec<Condition>);

impl Rule {
    /// The markers come in the order of a gating strategy: the one that keeps the fewest points is first.
    pub(super) fn new(grid: &Grid, gate: &[Band]) -> Self {
        let kept = |band: &Band| {
            let below = &grid.markers[band.marker].below;
            below[(usize::from(band.high) + 1).min(below.len() - 1)] - below[usize::from(band.low)]
        };
        let mut gate = gate.to_vec();
        gate.sort_by(|first, second| kept(first).total_cmp(&kept(second)));
        let condition = |band: Band| {
            let marker = &grid.markers[band.marker];
            let threshold = |index: u8| marker.thresholds[usize::from(index)];
            Condition {
                feature: marker.feature,
                above: if band.low > 0 { threshold(band.low - 1) } else { f64::NEG_INFINITY },
                up_to: if band.high < TOP { threshold(band.high) } else { f64::INFINITY },
                is_indicator: marker.is_indicator,
            }
        };
        Self(gate.into_iter().map(condition).collect())
    }

    pub(super) fn holds(&self, value_of: impl Fn(usize) -> f64) -> bool {
        self.0.iter().all(|condition| {
            let value = value_of(condition.feature);
            value > condition.above && value <= condition.up_to
        })
    }

    /// Such as `CD3 > 2.5 & CD4 <= 0.8 & not doublet`. The numbers are exact.
    pub(super) fn text(&self, names: &[String]) -> String {
        let number = |number: f64| {
            if number == 0.0 || (1e-5..1e10).contains(&number.abs()) {
                number.to_string()
            } else {
                format!("{number:e}")
            }
        };
        let text = |&Condition { feature, above, up_to, is_indicator }: &Condition| {
            let name = &names[feature];
            match (above.is_finite(), up_to.is_finite()) {
                (true, false) if is_indicator => name.clone(),
                (false, true) if is_indicator => format!("not {name}"),
                (true, false) => format!("{name} > {}", number(above)),
                (false, _) => format!("{name} <= {}", number(up_to)),
                (true, true) => format!("{} < {name} <= {}", number(above), number(up_to)),
            }
        };
        self.0.iter().map(text).collect::<Vec<String>>().join(" & ")
    }
}
