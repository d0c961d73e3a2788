//! Reads the bags of a folder, and `labels.csv`.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use csv::{ReaderBuilder, StringRecord, Trim};
use distkern::ndarray::Array2;
use distkern::{Bags, Context, Counts, Grouping, Ids, ItemSpace, Labels, Options};

use crate::Result;

pub struct Dataset {
    pub bags: Bags,
    /// Each bag's label, as written.
    pub label_texts: Vec<String>,
    /// Images are labelled with classes, even when those are written as numbers.
    images: bool,
    /// For each round, the bags that each fold tests.
    pub rounds: Vec<Vec<Vec<usize>>>,
    /// Small sets of training bags, each to be the only labelled ones.
    pub few: Vec<Vec<usize>>,
}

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

    fn column(&self, name: &str) -> Result<usize> {
        self.header.iter().position(|known| known.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let (path, found) = (self.path.display(), self.header.iter().take(5).collect::<Vec<_>>());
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
        let images = folder.join("images.u8").exists();
        let bags = if folder.join("counts.csv").exists() {
            read_counts(context, &Table::read(folder.join("counts.csv"))?)?
        } else if images {
            read_images(context, &folder.join("images.u8"), table.rows.len())?
        } else {
            read_bags(context, &Table::read(folder.join("points.csv"))?)?
        };
        let rows = rows_by_bag(&table, bags.names().unwrap_or_default())?;
        let label = table.column("label")?;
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
        let label_texts = rows.iter().map(|row| as_class(&row[label])).collect();
        let rounds = read_rounds(&table, &rows)?;
        Ok(Self { bags, label_texts, images, few: read_few(&table, &rows, &rounds)?, rounds })
    }

    /// The labels of all bags, with their ids.
    pub fn labels(&self) -> Result<Labels> {
        let numbers: Option<Vec<f64>> =
            self.label_texts.iter().map(|text| text.parse().ok().filter(|_| !self.images)).collect();
        let labels =
            numbers.map_or_else(|| Labels::texts(&self.label_texts), |numbers| Labels::numbers(&numbers));
        Ok(labels.with_ids(self.bags.names().unwrap_or_default())?)
    }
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
    let options = Options::new()
        .with(
            "feature_names",
            features.iter().map(|&column| table.header[column].to_owned()).collect::<Vec<_>>(),
        )?
        .with("bag_level_features", "drop")?
        .on_warning(|message| eprintln!("warning: {message}"));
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

fn read_few(table: &Table, rows: &[&StringRecord], rounds: &[Vec<Vec<usize>>]) -> Result<Vec<Vec<usize>>> {
    let Ok(column) = table.column("few") else { return Ok(Vec::new()) };
    let mut sets: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (bag, row) in
        rows.iter().enumerate().filter(|(_, row)| &row[column] != "0" && !is_missing(&row[column]))
    {
        if rounds.iter().flatten().any(|tested| tested.contains(&bag)) {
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

fn read_rounds(table: &Table, rows: &[&StringRecord]) -> Result<Vec<Vec<Vec<usize>>>> {
    let bags_by_value = |column: usize, allowed: fn(&str) -> bool| {
        let mut bags: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (bag, row) in rows.iter().enumerate() {
            let value = row[column].to_lowercase();
            if !allowed(&value) {
                return Err(
                    table.fault(row, &format!("{:?} is not a valid {}", &row[column], &table.header[column]))
                );
            }
            bags.entry(value).or_default().push(bag);
        }
        Ok(bags)
    };
    let fold_columns =
        (0..table.header.len()).filter(|&column| table.header[column].to_lowercase().starts_with("fold"));
    let folds =
        |column| Ok(bags_by_value(column, |fold| fold.parse::<u32>().is_ok())?.into_values().collect());
    let rounds = fold_columns.map(folds).collect::<Result<Vec<_>>>()?;
    if !rounds.is_empty() {
        return Ok(rounds);
    }
    let split = table
        .column("split")
        .map_err(|_| format!("{}: there is no column \"fold1\" or \"split\"", table.path.display()))?;
    let tested = bags_by_value(split, |side| side == "train" || side == "test")?.remove("test");
    Ok(vec![vec![tested.ok_or("no bag has the split \"test\"")?]])
}
