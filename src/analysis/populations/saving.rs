//! The entries of saved populations.

use super::rule::{Condition, Rule};
use super::seeds::MOST_MARKERS;
use super::{Cohort, Definition, Finding, Gates, Items, Populations, Types};
use crate::outcome::LeftOut;
use crate::persist::{Part, Reader, Writer, malformed, require};
use crate::runtime::{Result, memory};

fn required_names(reader: &Reader, name: &str, len: Option<usize>) -> Result<Vec<String>> {
    reader.names(name, len)?.ok_or_else(|| malformed(name))
}

fn write_findings(writer: &mut Writer, at: &str, findings: &[Finding]) -> Result<()> {
    let row = |&Finding { share, effect: [effect, lower, upper], statistic, p_value, .. }| {
        [share, effect, lower, upper, statistic, p_value]
    };
    writer.indices(format!("{at}contrasts"), findings.iter().map(|finding| finding.target))?;
    writer.matrix(format!("{at}findings"), 6, &findings.iter().flat_map(row).collect::<Vec<f64>>())
}

fn read_findings(reader: &Reader, at: &str, targets: usize) -> Result<Vec<Finding>> {
    let targets = reader.indices(&format!("{at}contrasts"), None, targets)?;
    let rows = reader.matrix::<f64>(&format!("{at}findings"), Some(targets.len()), Some(6))?;
    let finding = |(&[share, effect, lower, upper, statistic, p_value], target): (&[f64; 6], usize)| {
        Finding { target, share, effect: [effect, lower, upper], statistic, p_value }
    };
    Ok(memory::flat(&rows).as_chunks().0.iter().zip(targets).map(finding).collect())
}

impl Gates {
    fn write(&self, writer: &mut Writer, at: &str) -> Result<()> {
        writer.names(format!("{at}features"), self.features.as_deref());
        writer.indices(format!("{at}first_position"), [self.first_position])?;
        writer.list(format!("{at}overall_medians"), &self.overall)?;
        writer.array(format!("{at}medians"), &self.medians)?;
        writer.array(format!("{at}percentiles"), &self.percentiles)?;
        for (index, Rule(conditions)) in self.rules.iter().enumerate() {
            let (at, each) = (format!("{at}rule{index}."), || conditions.iter());
            writer.indices(format!("{at}features"), each().map(|condition| condition.feature))?;
            writer
                .indices(format!("{at}indicators"), each().map(|condition| condition.is_indicator.into()))?;
            // Files hold finite numbers, so the largest stands for no limit.
            let limits = each().flat_map(|own| [own.above.max(f64::MIN), own.up_to.min(f64::MAX)]);
            writer.matrix(format!("{at}limits"), 2, &limits.collect::<Vec<f64>>())?;
        }
        Ok(())
    }

    fn read(reader: &Reader, at: &str, count: usize) -> Result<Self> {
        let overall = reader.list(&format!("{at}overall_medians"), None)?;
        let table = |name: &str| reader.matrix(&format!("{at}{name}"), Some(count), Some(overall.len()));
        let rule = |index: usize| {
            let at = format!("{at}rule{index}.");
            let features = reader.indices(&format!("{at}features"), None, overall.len())?;
            let indicators = reader.indices(&format!("{at}indicators"), Some(features.len()), 2)?;
            let name = format!("{at}limits");
            let limits = reader.pairs(&name)?;
            require(limits.len() == features.len() && (1..=MOST_MARKERS).contains(&limits.len()), &name)?;
            let open = |limit: f64, end: f64| if limit == f64::MAX.copysign(end) { end } else { limit };
            let condition = |index: usize| Condition {
                feature: features[index],
                above: open(limits[index][0], f64::NEG_INFINITY),
                up_to: open(limits[index][1], f64::INFINITY),
                is_indicator: indicators[index] == 1,
            };
            Ok(Rule((0..features.len()).map(condition).collect()))
        };
        Ok(Self {
            features: reader.names(&format!("{at}features"), Some(overall.len()))?,
            first_position: reader.index(&format!("{at}first_position"), 2)?,
            rules: (0..count).map(rule).collect::<Result<_>>()?,
            medians: table("medians")?,
            percentiles: table("percentiles")?,
            overall,
        })
    }
}

impl Items {
    fn write(&self, writer: &mut Writer, at: &str) -> Result<()> {
        writer.names(format!("{at}item_names"), self.names.as_deref());
        writer.indices(format!("{at}first_position"), [self.first_position])?;
        writer.indices(format!("{at}item_count"), [self.count])?;
        writer.indices(format!("{at}items"), self.positions.iter().copied())
    }

    fn read(reader: &Reader, at: &str, found: usize) -> Result<Self> {
        let count = reader.index(&format!("{at}item_count"), usize::MAX)?;
        Ok(Self {
            count,
            names: reader.names(&format!("{at}item_names"), Some(count))?,
            first_position: reader.index(&format!("{at}first_position"), 2)?,
            positions: reader.indices(&format!("{at}items"), Some(found), count)?,
        })
    }
}

impl Cohort {
    fn read(reader: &Reader, targets: usize, populations: usize, types: usize) -> Result<Self> {
        let targets = reader.matrix::<f64>("cohort.targets", None, Some(targets))?;
        let bags = Some(targets.nrows());
        let lists = |name: &str, count: usize| -> Result<Vec<Vec<f64>>> {
            Ok(reader
                .matrix::<f64>(name, Some(count), bags)?
                .rows()
                .into_iter()
                .map(|row| row.to_vec())
                .collect())
        };
        Ok(Self {
            names: reader.names("cohort.names", bags)?,
            left_out: LeftOut {
                positions: reader.list("cohort.left_out", None)?,
                names: reader.names("cohort.left_out_names", None)?,
            },
            classes: reader.names("cohort.classes", bags)?,
            shares: lists("cohort.shares", populations)?,
            type_shares: lists("cohort.type_shares", types)?,
            targets,
        })
    }
}

impl Part for Populations {
    const KIND: &str = "populations";

    fn write_part(&self, writer: &mut Writer, at: &str) -> Result<()> {
        match &self.definition {
            Definition::Gates(gates) => gates.write(writer, at)?,
            Definition::Items(items) => items.write(writer, at)?,
        }
        write_findings(writer, at, &self.findings)?;
        if let Some(types) = &self.types {
            writer.names(format!("{at}types.names"), Some(&types.names));
            write_findings(writer, &format!("{at}types."), &types.findings)?;
            writer.array(format!("{at}types.composition"), &types.composition)?;
        }
        writer.names(format!("{at}targets"), Some(&self.targets));
        writer.flag(format!("{at}has_classes"), self.has_classes);
        writer.names(format!("{at}covariates"), Some(&self.covariates));
        writer.indices(format!("{at}permutations"), [self.permutations])?;
        if let Some(cap) = self.size_cap {
            writer.numbers(at, [("size_cap", cap)])?;
        }
        writer.numbers(at, [("p_value", self.p_value), ("alpha", self.alpha), ("level", self.level)])
    }

    fn write_private(&self, writer: &mut Writer) -> Result<()> {
        let Some(Cohort { names, left_out, classes, targets, shares, type_shares }) = &self.cohort else {
            return Ok(());
        };
        writer.names("cohort.names".into(), names.as_deref());
        writer.list("cohort.left_out".into(), &left_out.positions)?;
        writer.names("cohort.left_out_names".into(), left_out.names.as_deref());
        writer.names("cohort.classes".into(), classes.as_deref());
        writer.array("cohort.targets".into(), &memory::copy(targets)?)?;
        writer.matrix("cohort.shares".into(), targets.nrows(), &shares.concat())?;
        writer.matrix("cohort.type_shares".into(), targets.nrows(), &type_shares.concat())
    }

    fn read_part(reader: &Reader, at: &str) -> Result<Self> {
        let targets = required_names(reader, &format!("{at}targets"), None)?;
        let findings = read_findings(reader, at, targets.len())?;
        let types = reader.optional(&format!("{at}types.composition"), |name| {
            let own = read_findings(reader, &format!("{at}types."), targets.len())?;
            Ok(Types {
                names: required_names(reader, &format!("{at}types.names"), Some(own.len()))?,
                composition: reader.matrix(name, Some(findings.len()), Some(own.len()))?,
                findings: own,
            })
        })?;
        let type_count = types.as_ref().map_or(0, |types| types.names.len());
        let [p_value, alpha, level] = reader.numbers(at, ["p_value", "alpha", "level"])?;
        Ok(Self {
            definition: if reader.has(&format!("{at}items")) {
                Definition::Items(Items::read(reader, at, findings.len())?)
            } else {
                Definition::Gates(Gates::read(reader, at, findings.len())?)
            },
            cohort: reader.optional("cohort.targets", |_| {
                Cohort::read(reader, targets.len(), findings.len(), type_count)
            })?,
            has_classes: reader.flag(&format!("{at}has_classes"))?,
            covariates: required_names(reader, &format!("{at}covariates"), None)?,
            permutations: reader.index(&format!("{at}permutations"), usize::MAX)?,
            size_cap: reader.optional(&format!("{at}size_cap"), |name| reader.number(name))?,
            findings,
            types,
            targets,
            p_value,
            alpha,
            level,
        })
    }
}
