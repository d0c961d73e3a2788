//! Categorical columns, such as cell type. Each becomes a 0/1 feature for each of its levels, named `column=level`.

use std::collections::{BTreeMap, HashMap, HashSet};

use foldhash::fast::RandomState;

use super::{Bags, Element, features, for_values};
use crate::runtime::{Job, Result, Settings, ensure, error, listing, memory};

/// The distinct texts of a column, sorted, and the place among them of each code's text.
struct Levels<'a> {
    names: Vec<&'a String>,
    places: HashMap<u64, usize, RandomState>,
}

impl Levels<'_> {
    fn place(&self, code: f64) -> Option<usize> {
        self.places.get(&(code + 0.0).to_bits()).copied()
    }
}

/// The text that a code stands for, if there is one.
fn text_of(code: f64, texts: &[String]) -> Option<&String> {
    texts.get(code as usize).filter(|text| code >= 0.0 && code.fract() == 0.0 && !text.is_empty())
}

fn is_level_of(feature: &str, column: &str) -> bool {
    feature.strip_prefix(column).is_some_and(|rest| rest.starts_with('='))
}

impl Bags {
    fn name_of(&self, column: usize) -> &String {
        &self.feature_names().expect("text columns have names")[column]
    }

    fn levels<'a>(&self, column: usize, texts: &'a [String]) -> Result<Levels<'a>> {
        let codes = self.rows().map(|row| self.value(row.stored, column) + 0.0).filter(|code| !code.is_nan());
        let mut by_text: BTreeMap<&String, Vec<u64>> = BTreeMap::new();
        for bits in codes.map(f64::to_bits).collect::<HashSet<u64, RandomState>>() {
            let (code, name) = (f64::from_bits(bits), self.name_of(column));
            let text = text_of(code, texts).ok_or_else(|| {
                error!(
                    Data,
                    "the column \"{name}\" has the code {code}, for which \"text_levels\" has no text"
                )
            })?;
            by_text.entry(text).or_default().push(bits);
        }
        let places =
            by_text.values().zip(0..).flat_map(|(codes, place)| codes.iter().map(move |&code| (code, place)));
        Ok(Levels { places: places.collect(), names: by_text.into_keys().collect() })
    }

    /// Whether the levels name points, or parts of one bag, and so cannot say what bags have in common.
    fn are_ids(&self, column: usize, levels: &Levels) -> bool {
        // For each level: its points, its bags, and the last of those.
        let mut tallies = vec![(0, 0, None); levels.names.len()];
        for bag in 0..self.len() {
            for place in self.rows_of(bag).filter_map(|row| levels.place(self.value(row.stored, column))) {
                let (points, bags, last) = &mut tallies[place];
                *points += 1;
                *bags += usize::from(last.replace(bag) != Some(bag));
            }
        }
        let counts = || tallies.iter().map(|&(points, bags, _)| (points, bags));
        let confined: usize = counts().filter(|&(_, bags)| bags == 1).map(|(points, _)| points).sum();
        counts().all(|(points, bags)| points == bags) || (self.len() > 2 && 2 * confined > self.point_count())
    }

    /// Whether most of the bags that would have several levels by chance have just one, as with a label that has a slip
    /// in one row, or a batch that one patient had two of.
    fn nearly_describes_bags(&self, column: usize, levels: &Levels) -> bool {
        let mut shares = vec![0.0_f64; levels.names.len()];
        let places = |bag| self.known_values(bag, column).filter_map(|code| levels.place(code));
        (0..self.len()).flat_map(places).for_each(|place| shares[place] += 1.0);
        let total: f64 = shares.iter().sum();
        let mixes_by_chance = |bag| {
            let size = places(bag).count().max(1) as f64;
            1.0 - shares.iter().map(|count| (count / total).powf(size)).sum::<f64>()
        };
        let mixed = (0..self.len()).filter(|&bag| places(bag).min() != places(bag).max()).count();
        2.0 * (mixed as f64) < (0..self.len()).map(mixes_by_chance).sum()
    }

    /// Refuses text that is no set of categories. A column that the caller asks to keep has the benefit of the doubt.
    fn check_levels(&self, job: &Job, column: usize, levels: &Levels, settings: Settings) -> Result<()> {
        let (name, count, most) = (self.name_of(column), levels.names.len(), settings.count("max_levels"));
        let number = |text: &&String| text.trim().replacen(',', ".", 1).parse::<f64>().ok();
        let numbers: Vec<f64> =
            levels.names.iter().filter_map(number).filter(|own| own.is_finite()).collect();
        let (are_numbers, examples) = (2 * numbers.len() > count, listing(&levels.names));
        if are_numbers && (count > most || numbers.iter().any(|number| number.fract() != 0.0)) {
            let others: Vec<_> = levels.names.iter().filter(|text| number(text).is_none()).collect();
            let cause =
                if others.is_empty() { String::new() } else { format!(", beside {}", listing(others)) };
            return Err(error!(
                Data,
                "the column \"{name}\" holds numbers as text{cause}; convert it to numbers, or name the features to use"
            ));
        }
        ensure!(
            count <= most,
            Data,
            "the column \"{name}\" has {count} different texts, such as {examples}; name the features to leave it out, or raise \"max_levels\" if they are categories"
        );
        if settings.choice("bag_level_features") == "keep" {
            return Ok(());
        }
        ensure!(
            !self.are_ids(column, levels),
            Data,
            "the text column \"{name}\" looks like ids, such as {examples}; name the features to use, with it or without"
        );
        ensure!(
            !self.nearly_describes_bags(column, levels),
            Data,
            "the text column \"{name}\" has just one value in most bags, like a label or a site; name the features to use, with it or without"
        );
        if are_numbers {
            job.warn(&format!(
                "the column \"{name}\" holds whole numbers as text, which were taken as {count} categories; convert it if they are amounts, or name the features"
            ));
        }
        Ok(())
    }

    /// Checks the text `columns` before any value is left out or filled in.
    pub(super) fn check_categories(&self, job: &Job, columns: &[usize], settings: Settings) -> Result<()> {
        let texts = settings.texts("text_levels").unwrap_or_default();
        let check = |&column| self.check_levels(job, column, &self.levels(column, texts)?, settings);
        columns.iter().try_for_each(check)
    }

    /// Puts indicators in the place of each of the columns named `categories`, which hold positions in `texts`.
    pub(super) fn with_indicators(self, categories: &[String], texts: &[String]) -> Result<Self> {
        let mut categories = categories.to_vec();
        categories.retain(|name| self.feature_names().is_some_and(|names| names.contains(name)));
        if categories.is_empty() {
            return Ok(self);
        }
        let (mut names, mut columns) = (Vec::new(), Vec::new());
        for column in 0..self.dim {
            let name = self.name_of(column);
            let levels = categories.contains(name).then(|| self.levels(column, texts)).transpose()?;
            let first = names.len();
            match &levels {
                Some(levels) => names.extend(levels.names.iter().map(|level| format!("{name}={level}"))),
                None => names.push(name.clone()),
            }
            columns.push((first, levels));
        }
        let names = features::check_names(&names, names.len())?;
        let bags = self.rewritten(names, |point, out| {
            for (&value, (first, levels)) in point.iter().zip(&columns) {
                match levels {
                    Some(levels) => out[first + levels.place(value).expect("none is missing")] = 1.0,
                    None => out[*first] = value,
                }
            }
        })?;
        Ok(Self { categories: categories.into(), ..bags })
    }

    /// The same bags, in their own element type, with features that `write` puts into a row of zeros.
    fn rewritten(&self, names: Vec<String>, write: impl Fn(&[f64], &mut [f64])) -> Result<Self> {
        fn like<T: Element>(_: &[T], rows: usize, dim: usize) -> Result<Vec<T>> {
            memory::zeros(rows, dim, "the points")
        }
        let (dim, mut point, mut wide) = (names.len(), vec![0.0; self.dim], vec![0.0; names.len()]);
        let values = for_values!(self.values(), values => {
            let mut copy = like(values, self.point_count(), dim)?;
            for (out, row) in copy.chunks_mut(dim).zip(self.rows()) {
                self.read(row.stored, &mut point);
                wide.fill(0.0);
                write(&point, &mut wide);
                out.iter_mut().zip(&wide).for_each(|(out, &value)| *out = Element::narrow(value));
            }
            Element::into_values(copy)
        });
        self.with_values(values, dim, Some(names.into()))
    }

    /// The features that stand for the levels of one categorical column.
    fn indicators(&self, category: &str) -> impl Iterator<Item = (usize, &String)> {
        let names = self.feature_names().unwrap_or_default().iter().enumerate();
        names.filter(move |(_, name)| is_level_of(name, category))
    }

    /// The categorical columns that both these bags and the `known` features have.
    fn shared_categories(&self, known: &[String]) -> impl Iterator<Item = &String> {
        let is_shared = |category: &&String| {
            self.indicators(category).next().is_some() && known.iter().any(|name| is_level_of(name, category))
        };
        self.categories.iter().filter(move |category| is_shared(category))
    }

    /// The levels that occur in these bags, of columns whose `known` levels they are not among.
    pub(crate) fn unknown_levels(&self, known: Option<&[String]>) -> Vec<&String> {
        let known = known.unwrap_or_default();
        let occurs =
            |column| self.rows().any(|row| row.weight > 0.0 && self.value(row.stored, column) != 0.0);
        let own = self.shared_categories(known).flat_map(|category| self.indicators(category));
        own.filter(|&(column, name)| !known.contains(name) && occurs(column)).map(|(_, name)| name).collect()
    }

    /// These bags with just the `known` levels of their categorical columns. A point of another level has none of them.
    pub(crate) fn with_levels(&self, known: Option<&[String]>) -> Result<Self> {
        let (known, own) = (known.unwrap_or_default(), self.feature_names().unwrap_or_default());
        let shared: Vec<&String> = self.shared_categories(known).collect();
        let is_level = |name: &&String| shared.iter().any(|category| is_level_of(name, category));
        let absent = known.iter().filter(is_level).filter(|name| !own.contains(name));
        let kept: Vec<usize> = (0..own.len())
            .filter(|&column| !is_level(&&own[column]) || known.contains(&own[column]))
            .collect();
        let names: Vec<String> = kept.iter().map(|&column| &own[column]).chain(absent).cloned().collect();
        if names == own {
            return Ok(self.clone());
        }
        self.rewritten(names, |point, out| {
            out.iter_mut().zip(&kept).for_each(|(out, &own)| *out = point[own])
        })
    }

    /// Refuses a categorical column that describes whole bags, as their label or site does, unless no feature does more.
    pub(crate) fn check_categories_vary(&self) -> Result<()> {
        let steady = |column: usize| self.bag_level_values(column);
        for category in self.categories.iter() {
            let values: Option<Vec<Vec<f64>>> =
                self.indicators(category).map(|(column, _)| steady(column)).collect();
            let differs =
                values.iter().flatten().any(|values| values.contains(&0.0) && values.contains(&1.0));
            ensure!(
                !differs || (0..self.dim).all(|column| steady(column).is_some()),
                Data,
                "the categorical column \"{category}\" never varies within a bag, like a label or a site; leave it out of the features, or give it as a covariate"
            );
        }
        Ok(())
    }
}
