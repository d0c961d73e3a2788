//! Reads the bags of a folder, and `labels.csv`.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use csv::{ReaderBuilder, StringRecord, Trim};
use distkern::ndarray::Array2;
use distkern::{Bags, Context, Counts, Grouping, Ids, ItemSpace, Labels, Options};

use crate::Result;

pub struct Dataset {
    pub bags: Bags,
    /// Each bag's label, as written.
    pub label_texts: Vec<String>,
    /// Whether the labels are classes. Numbers are classes if they label images, or are all 0 or 1.
    pub has_classes: bool,
    /// Each bag's group, such as its patient, if there is such a column.
    pub groups: Option<Vec<String>>,
    /// Each bag's fold, with a column for each round. `None` if there is a split.
    pub folds: Option<Array2<f64>>,
    /// The bags that the split, or the first fold, trains on.
    pub training: Vec<usize>,
    /// All other bags.
    pub tested: Vec<usize>,
    /// Small sets of training bags, each to be the only labelled ones.
    pub few: Vec<Vec<usize>>,
}

/// The error for a folder whose bags have no label to predict.
#[derive(Debug, thiserror::Error)]
#[error("labels.csv has no column \"label\"")]
pub struct Unlabelled;

struct Table {
    path: PathBuf,
    header: StringRecord,
    rows: Vec<StringRecord>,
}

impl Table {
    fn read(path: PathBuf) -> Result<Self> {
        let in_file = |cause: csv::Error| format!("{}: {cause}", path.display());
        let mut reader =
            ReaderBuilder::new().trim(Trim::All).flexible(true).from_path(&path).map_err(in_file)?;
        let header = reader.headers().map_err(in_file)?.clone();
        let mut rows: Vec<StringRecord> = reader.records().collect::<csv::Result<_>>().map_err(in_file)?;
        rows.retain(|row| row.iter().any(|field| !field.is_empty()));
        let table = Self { path, header, rows };
        table.column("bag")?;
        match table.rows.iter().find(|row| row.len() != table.header.len()) {
            Some(row) => {
                Err(table
                    .fault(row, &format!("{} fields under a header of {}", row.len(), table.header.len())))
            }
            None => Ok(table),
        }
    }

    fn fault(&self, row: &StringRecord, what: &str) -> Box<dyn std::error::Error> {
        format!("{}, line {}: {what}", self.path.display(), row.position().map_or(0, csv::Position::line))
            .into()
    }

    fn invalid(&self, row: &StringRecord, column: usize) -> Box<dyn std::error::Error> {
        self.fault(row, &format!("{:?} is not a valid {}", &row[column], &self.header[column]))
    }

    fn column(&self, name: &str) -> Result<usize> {
        self.header.iter().position(|known| known.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let path = self.path.display();
            let found = self.header.iter().take(5).collect::<Vec<_>>();
            format!("{path}: the first line must name a column \"{name}\", with commas between names; it begins {found:?}").into()
        })
    }
}

/// How R, NumPy and spreadsheets write a missing value.
fn is_missing(text: &str) -> bool {
    ["", "na", "nan", "n/a", "#n/a", "null"].contains(&text.to_lowercase().as_str())
}

impl Dataset {
    pub fn read(context: &Context, folder: &Path) -> Result<Self> {
        let table = Table::read(folder.join("labels.csv"))?;
        let label = table.column("label").map_err(|_| Unlabelled)?;
        let images = folder.join("images.u8").exists();
        let bags = if folder.join("counts.csv").exists() {
            read_counts(context, &Table::read(folder.join("counts.csv"))?)?
        } else if images {
            read_images(context, &folder.join("images.u8"), table.rows.len())?
        } else {
            read_bags(context, &Table::read(folder.join("points.csv"))?)?
        };
        let rows = rows_by_bag(&table, bags.names().unwrap_or_default())?;
        let is_number = |row: &StringRecord| row[label].parse::<f64>().is_ok();
        for row in &rows {
            if is_missing(&row[label]) {
                return Err(table.fault(row, "the label is missing"));
            }
            if is_number(row) != is_number(rows[0]) {
                return Err(table.fault(
                    row,
                    &format!("labels mix numbers and text: {:?} and {:?}", &rows[0][label], &row[label]),
                ));
            }
        }
        let as_class =
            |text: &str| text.parse::<f64>().map_or_else(|_| text.to_owned(), |number| number.to_string());
        let label_texts: Vec<String> = rows.iter().map(|row| as_class(&row[label])).collect();
        let has_classes =
            images || !is_number(rows[0]) || label_texts.iter().all(|text| text == "0" || text == "1");
        let groups = read_groups(&table, &rows)?;
        let folds = read_folds(&table, &rows)?;
        let is_tested = match &folds {
            Some(folds) => folds.column(0).iter().map(|&fold| fold == folds[(0, 0)]).collect(),
            None => read_split(&table, &rows)?,
        };
        let few = read_few(&table, &rows, |bag| folds.is_some() || is_tested[bag])?;
        let (tested, training) = (0..bags.len()).partition(|&bag| is_tested[bag]);
        Ok(Self { bags, label_texts, has_classes, groups, folds, training, tested, few })
    }

    /// The labels of all bags, with their ids and groups.
    pub fn labels(&self) -> Result<Labels> {
        let ids = self.bags.names().unwrap_or_default();
        let labels = if self.has_classes {
            Labels::texts(&self.label_texts)
        } else {
            Labels::numbers(&self.values()?)
        };
        let labels = labels.with_ids(ids)?;
        Ok(match &self.groups {
            Some(groups) => labels.with_groups(Labels::texts(groups).with_ids(ids)?)?,
            None => labels,
        })
    }

    /// The labels as numbers.
    pub fn values(&self) -> Result<Vec<f64>> {
        let value =
            |text: &String| text.parse().map_err(|_| format!("the label {text:?} is not a number").into());
        self.label_texts.iter().map(value).collect()
    }

    /// The bags that each fold of the first round tests. A split has one fold.
    pub fn first_round(&self) -> Vec<Vec<usize>> {
        self.folds.as_ref().map_or_else(|| vec![self.tested.clone()], |folds| bags_by_fold(folds.column(0)))
    }
}

/// The bags of each fold, from the fold of each bag.
pub fn bags_by_fold<'a>(folds: impl IntoIterator<Item = &'a f64>) -> Vec<Vec<usize>> {
    let mut bags: BTreeMap<i64, Vec<usize>> = BTreeMap::new();
    for (bag, &fold) in folds.into_iter().enumerate() {
        bags.entry(fold as i64).or_default().push(bag);
    }
    bags.into_values().collect()
}

/// Options that print each distinct warning once, however many fits repeat it.
pub fn with_warnings() -> Options {
    let printed = Mutex::new(HashSet::new());
    Options::new().on_warning(move |message| {
        if printed.lock().is_ok_and(|mut printed| printed.insert(message.to_owned())) {
            eprintln!("warning: {message}");
        }
    })
}

fn read_bags(context: &Context, table: &Table) -> Result<Bags> {
    let bag = table.column("bag")?;
    // A column with no name is the row numbers that R and pandas write, or a spreadsheet's padding.
    let features: Vec<usize> =
        (0..table.header.len()).filter(|&column| column != bag && !table.header[column].is_empty()).collect();
    let mut points = Array2::<f64>::zeros((table.rows.len(), features.len()));
    for (row, mut point) in table.rows.iter().zip(points.rows_mut()) {
        for (value, &column) in point.iter_mut().zip(&features) {
            let not_a_number = || {
                table.fault(
                    row,
                    &format!("{:?} in column {:?} is not a number", &row[column], &table.header[column]),
                )
            };
            *value = row[column].parse().map_err(|_| not_a_number())?;
        }
    }
    let ids: Vec<&str> = table.rows.iter().map(|row| &row[bag]).collect();
    let names: Vec<String> = features.iter().map(|&column| table.header[column].to_owned()).collect();
    let options = with_warnings().with("feature_names", names)?.with("bag_level_features", "drop")?;
    Ok(context.bags(&points, Grouping::TextIds(&ids), None, &options)?)
}

fn read_counts(context: &Context, table: &Table) -> Result<Bags> {
    let texts = |name| -> Result<Vec<&str>> {
        table.column(name).map(|column| table.rows.iter().map(|row| &row[column]).collect())
    };
    let column = table.column("count")?;
    let count = |row: &StringRecord| {
        row[column].parse().map_err(|_| table.fault(row, &format!("{:?} is not a count", &row[column])))
    };
    let counts = table.rows.iter().map(count).collect::<Result<Vec<f64>>>()?;
    let counts = Counts::Ids {
        bags: Ids::Texts(&texts("bag")?),
        items: Ids::Texts(&texts("item")?),
        counts: Some(&counts),
    };
    Ok(context.count_bags(counts, ItemSpace::Identity, &Options::new())?)
}

/// Image i, counted from 1, is the bag named i, and its pixels are items.
fn read_images(context: &Context, path: &Path, images: usize) -> Result<Bags> {
    let bytes = std::fs::read(path).map_err(|cause| format!("{}: {cause}", path.display()))?;
    let uneven =
        format!("{}: {} bytes do not divide among {images} labelled images", path.display(), bytes.len());
    let shape = (images, bytes.len() / images.max(1));
    let pixels = Array2::from_shape_vec(shape, bytes).map_err(|_| uneven)?.mapv(f32::from);
    let names =
        Options::new().with("bag_names", (1..=images).map(|image| image.to_string()).collect::<Vec<_>>())?;
    Ok(context.count_bags(Counts::Dense((&pixels).into()), ItemSpace::Identity, &names)?)
}

fn read_groups(table: &Table, rows: &[&StringRecord]) -> Result<Option<Vec<String>>> {
    let Ok(column) = table.column("group") else { return Ok(None) };
    match rows.iter().find(|row| is_missing(&row[column])) {
        Some(row) => Err(table.fault(row, "the group is missing")),
        None => Ok(Some(rows.iter().map(|row| row[column].to_owned()).collect())),
    }
}

fn read_few(
    table: &Table,
    rows: &[&StringRecord],
    is_tested: impl Fn(usize) -> bool,
) -> Result<Vec<Vec<usize>>> {
    let Ok(column) = table.column("few") else { return Ok(Vec::new()) };
    let mut sets: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    let names_a_set = |text: &str| text.parse() != Ok(0.0) && !is_missing(text);
    for (bag, row) in rows.iter().enumerate().filter(|(_, row)| names_a_set(&row[column])) {
        if is_tested(bag) {
            return Err(table.fault(row, "a bag in a \"few\" set must not be tested"));
        }
        sets.entry(&row[column]).or_default().push(bag);
    }
    Ok(sets.into_values().collect())
}

fn rows_by_bag<'a>(table: &'a Table, names: &[String]) -> Result<Vec<&'a StringRecord>> {
    let (bag, mut row_of) = (table.column("bag")?, HashMap::new());
    for row in &table.rows {
        if row_of.insert(&row[bag], row).is_some() {
            return Err(table.fault(row, &format!("bag {:?} is listed twice", &row[bag])));
        }
    }
    let unlabelled = |name| format!("{}: bag {name:?} has no label", table.path.display());
    let rows = names
        .iter()
        .map(|name| row_of.remove(name.as_str()).ok_or_else(|| unlabelled(name).into()))
        .collect::<Result<_>>()?;
    match table.rows.iter().find(|row| row_of.contains_key(&row[bag])) {
        Some(row) => Err(table.fault(row, &format!("bag {:?} has no points", &row[bag]))),
        None => Ok(rows),
    }
}

/// Each bag's fold in each round, if there are such columns.
fn read_folds(table: &Table, rows: &[&StringRecord]) -> Result<Option<Array2<f64>>> {
    let is_fold = |&column: &usize| table.header[column].to_lowercase().starts_with("fold");
    let columns: Vec<usize> = (0..table.header.len()).filter(is_fold).collect();
    let mut folds = Array2::zeros((rows.len(), columns.len()));
    for ((bag, round), fold) in folds.indexed_iter_mut() {
        let (row, column) = (rows[bag], columns[round]);
        let whole = row[column].parse().ok().filter(|number: &f64| number.fract() == 0.0);
        *fold = whole.ok_or_else(|| table.invalid(row, column))?;
    }
    Ok((!columns.is_empty()).then_some(folds))
}

/// Whether each bag is tested.
fn read_split(table: &Table, rows: &[&StringRecord]) -> Result<Vec<bool>> {
    let column = table
        .column("split")
        .map_err(|_| format!("{}: there is no column \"fold1\" or \"split\"", table.path.display()))?;
    let is_tested = |row: &&StringRecord| match row[column].to_lowercase().as_str() {
        "train" => Ok(false),
        "test" => Ok(true),
        _ => Err(table.invalid(row, column)),
    };
    let is_tested = rows.iter().map(is_tested).collect::<Result<Vec<bool>>>()?;
    Ok(Some(is_tested).filter(|flags| flags.contains(&true)).ok_or("no bag has the split \"test\"")?)
}
