//! Simulated cytometry and sequencing, in which every donor has their own mixture.

use distkern::ndarray::Array2;
use distkern::{Bags, Context, Counts, ItemSpace, Options};

use crate::common::{Cloud, Random};

pub const MARKERS: [&str; 6] = ["CD3", "CD4", "CD8", "CD19", "CD25", "CD56"];
/// Each type's usual share, and the markers that it has. The last type is absent unless a donor is given it.
pub const TYPES: [(&str, f64, &[usize]); 6] = [
    ("helper", 0.3, &[0, 1]),
    ("killer", 0.2, &[0, 2]),
    ("B", 0.15, &[3]),
    ("NK", 0.1, &[5, 2]),
    ("other", 0.25, &[4]),
    ("rare", 0.0, &[0, 1, 4]),
];
pub const B: usize = 2;
pub const RARE: usize = 5;
pub const ITEMS: usize = 200;

#[derive(Clone, Copy)]
pub struct Donor {
    pub size: usize,
    /// The share of the rare type.
    pub rare: f64,
    /// The factor on the B cells, or on item 5.
    pub boost: f64,
    /// Added to each marker's logarithm, and the factor on its noise.
    pub shifts: [f64; 6],
    pub noise: [f64; 6],
}

pub fn donors(sizes: impl IntoIterator<Item = usize>) -> Vec<Donor> {
    sizes
        .into_iter()
        .map(|size| Donor { size, rare: 0.0, boost: 1.0, shifts: [0.0; 6], noise: [1.0; 6] })
        .collect()
}

fn draw(random: &mut Random, cumulated: &[f64]) -> usize {
    let drawn = random.uniform() * cumulated[cumulated.len() - 1];
    cumulated.partition_point(|&total| total <= drawn)
}

fn cumulate(weights: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let add = |total: &mut f64, weight| {
        *total += weight;
        Some(*total)
    };
    weights.into_iter().scan(0.0, add).collect()
}

/// Log-normal intensities, and each cell's type.
pub fn cells(random: &mut Random, donors: &[Donor]) -> (Cloud, Vec<usize>) {
    let (mut values, mut types) = (Vec::new(), Vec::new());
    for donor in donors {
        let mut shares = TYPES.map(|(_, share, _)| share * (0.25 * random.normal()).exp());
        shares[B] *= donor.boost;
        shares[RARE] = donor.rare * shares.iter().sum::<f64>();
        let (cumulated, shifts) =
            (cumulate(shares), donor.shifts.map(|shift| shift + 0.08 * random.normal()));
        for _ in 0..donor.size {
            let kind = draw(random, &cumulated);
            let level = |marker: usize| 3.0 * f64::from(TYPES[kind].2.contains(&marker)) + shifts[marker];
            values.extend(
                (0..6).map(|marker| (level(marker) + 0.5 * donor.noise[marker] * random.normal()).exp()),
            );
            types.push(kind);
        }
    }
    let sizes: Vec<usize> = donors.iter().map(|donor| donor.size).collect();
    (Cloud::new(Array2::from_shape_vec((types.len(), 6), values).unwrap(), &sizes), types)
}

pub fn named(context: &Context, cloud: &Cloud) -> Bags {
    let names = distkern::Value::Texts(MARKERS.map(String::from).to_vec());
    cloud.bags_with(context, &Options::new().with("feature_names", names).unwrap())
}

/// Reads of items whose usual shares fall as one over their rank. The rare type is the last item.
pub fn reads(context: &Context, random: &mut Random, donors: &[Donor]) -> Bags {
    let mut counts = Array2::<f64>::zeros((donors.len(), ITEMS));
    for (mut counts, donor) in counts.rows_mut().into_iter().zip(donors) {
        let mut shares: Vec<f64> =
            (1..=ITEMS).map(|rank| (0.5 * random.normal()).exp() / rank as f64).collect();
        shares[5] *= donor.boost;
        shares[ITEMS - 1] = donor.rare * shares.iter().sum::<f64>();
        let cumulated = cumulate(shares);
        (0..donor.size).for_each(|_| counts[draw(random, &cumulated)] += 1.0);
    }
    context.count_bags(Counts::Dense((&counts).into()), ItemSpace::Identity, &Options::new()).unwrap()
}

/// The F1 of the population that best matches a type, given each cell's population.
pub fn best_f1(assigned: &Array2<f64>, types: &[usize], kind: usize) -> f64 {
    let f1 = |population: usize| {
        let pairs =
            || assigned.iter().zip(types).map(|(&own, &truth)| (own == population as f64, truth == kind));
        let both = pairs().filter(|&(found, truth)| found && truth).count() as f64;
        2.0 * both / pairs().map(|(found, truth)| f64::from(found) + f64::from(truth)).sum::<f64>()
    };
    (0..10).map(f1).fold(0.0, f64::max)
}
