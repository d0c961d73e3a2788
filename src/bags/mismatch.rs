//! Errors for bags whose columns do not agree. They blame the bag that is unlike most, wherever it stands.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;

use crate::runtime::{Result, ensure, error, listing};

/// Checks the column names of tables that are to become bags. Each comes with the words by which an error refers
/// to it, such as `bag 3`. All must have the `wanted` columns or, if there are none, the same columns in any order.
pub fn check_columns(tables: &[(&str, &[&str])], wanted: &[&str]) -> Result<()> {
    if !wanted.is_empty() {
        return tables.iter().try_for_each(|&(owner, present)| {
            let absent = without(wanted, present);
            let own =
                if present.is_empty() { String::new() } else { format!("; there are {}", listing(present)) };
            ensure!(
                absent.is_empty(),
                Data,
                "these columns are missing from {owner}: {}{own}{}",
                listing(&absent),
                stray_spaces(&absent, present)
            );
            Ok(())
        });
    }
    let sets: Vec<BTreeSet<&str>> = tables.iter().map(|(_, names)| names.iter().copied().collect()).collect();
    let Some(vote) = Vote::among(&sets) else { return Ok(()) };
    let ((owner, own), (_, usual)) = (tables[vote.odd], tables[vote.usual]);
    let (absent, extra) = (without(usual, own), without(own, usual));
    let fault = match (absent.is_empty(), extra.is_empty()) {
        (false, true) => format!("lacks {}", listing(&absent)),
        (true, false) => format!("also has {}", listing(&extra)),
        _ => format!("has {} in place of {}", listing(&extra), listing(&absent)),
    };
    Err(error!(
        Data,
        "the columns of {owner} differ from those of {}: it {fault}{}{}",
        vote.majority(|table| tables[table].0.to_owned()),
        stray_spaces(&absent, &extra),
        vote.remark()
    ))
}

/// Checks that all bags have one number of features. `owner` says how the error refers to each.
pub(super) fn check_widths(widths: &[usize], owner: impl Fn(usize) -> String) -> Result<()> {
    let Some(vote) = Vote::among(widths) else { return Ok(()) };
    let (own, usual) = (widths[vote.odd], widths[vote.usual]);
    Err(error!(
        Data,
        "{} has {own} {}, but {} {} {usual}{}",
        owner(vote.odd),
        if own == 1 { "feature" } else { "features" },
        vote.majority(&owner),
        if vote.agreeing == 1 { "has" } else { "have" },
        vote.remark()
    ))
}

/// The end of an error about `absent` names, if one of them is `present` but for its spaces.
pub(super) fn stray_spaces(absent: &[impl AsRef<str>], present: &[impl AsRef<str>]) -> String {
    // A byte order mark, which spreadsheets put before a file's first name, is as hard to see as a space.
    let bare = |name: &str| name.replace(|letter: char| letter.is_whitespace() || letter == '\u{feff}', "");
    let by_bare: HashMap<String, &str> =
        present.iter().map(|name| (bare(name.as_ref()), name.as_ref())).collect();
    let pair = absent.iter().find_map(|name| Some((by_bare.get(&bare(name.as_ref()))?, name.as_ref())));
    pair.map_or_else(String::new, |(own, name)| format!("; {own:?} and {name:?} differ only by stray spaces"))
}

fn without<'a>(names: &[&'a str], others: &[&str]) -> Vec<&'a str> {
    let others: HashSet<&str> = others.iter().copied().collect();
    names.iter().copied().filter(|name| !others.contains(name)).collect()
}

/// Which of some values that should be equal is the commonest, with ties going to the earliest.
struct Vote {
    /// The first positions that hold that value, and another.
    usual: usize,
    odd: usize,
    agreeing: usize,
    dissenting: usize,
}

impl Vote {
    fn among<T: Eq + Hash>(values: &[T]) -> Option<Self> {
        if values.iter().all(|value| *value == values[0]) {
            return None;
        }
        let mut counts: HashMap<&T, usize> = HashMap::new();
        values.iter().for_each(|value| *counts.entry(value).or_default() += 1);
        let usual = (0..values.len()).min_by_key(|&position| Reverse(counts[&values[position]]))?;
        let odd = values.iter().position(|value| *value != values[usual])?;
        let agreeing = counts[&values[usual]];
        Some(Self { usual, odd, agreeing, dissenting: values.len() - agreeing })
    }

    fn majority(&self, owner: impl Fn(usize) -> String) -> String {
        if self.agreeing == 1 { owner(self.usual) } else { format!("{} other bags", self.agreeing) }
    }

    fn remark(&self) -> String {
        match self.dissenting - 1 {
            0 => String::new(),
            1 => "; one more bag differs too".to_owned(),
            more => format!("; {more} more bags differ too"),
        }
    }
}
