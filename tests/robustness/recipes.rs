//! How the committed fixtures are made: one small object of each kind that can be saved.

use distkern::ndarray::Array2;
use distkern::{Bags, Context, Counts, Encoder, Grouping, ItemSpace, Kernel, Labels, Options, Persist, half};

use crate::common::{Cloud, Random, names};
use crate::options;

const BAGS: usize = 6;
const ITEMS: [&str; 4] = ["ant", "bee", "蝶", "d,\"e\""];

/// Each fixture's name and bytes. Those named `bags-input-…` are what the others are tried on.
pub fn fixtures(context: &Context) -> Vec<(String, Vec<u8>)> {
    let mut maker = Maker { context, made: Vec::new() };
    let (training, inputs) = (Data::new(context, 1), Data::new(context, 2));
    for (name, bags) in [
        ("points", &inputs.points),
        ("panels", &inputs.panels),
        ("counts", &inputs.counts),
        ("counts-coordinates", &inputs.placed_counts),
        ("counts-kernel", &inputs.kernel_counts),
    ] {
        maker.add(&format!("bags-input-{name}"), &context.subset(bags, &[0, 3]).unwrap());
    }
    maker.add("bags-input-kernel-rows", &kernel_rows(context, &inputs.points, &training.points));
    maker.bags();
    maker.comparisons_and_landmarks(&training);
    maker.models(&training);
    maker.populations();
    maker.made
}

struct Data {
    /// Named, weighted, and with a number and a text as covariates.
    points: Bags,
    plain: Bags,
    /// Of two sizes.
    uneven: Bags,
    counts: Bags,
    placed_counts: Bags,
    kernel_counts: Bags,
    /// One has a categorical column and a value that was filled in, and the other has counts.
    panels: Bags,
}

impl Data {
    fn new(context: &Context, seed: u64) -> Self {
        let mut random = Random::new(seed);
        let mut cloud = random.cloud(&[3, 4, 3, 2, 3, 4], 2).map(|bag, _, _, value| value + (bag % 3) as f64);
        let plain = cloud.bags(context);
        cloud.weights = Some((0..cloud.points.nrows()).map(|_| 0.5 + random.uniform()).collect());
        let naming = options!(
            feature_names = names(&["größe", "CD4"]),
            bag_names = (0..BAGS).map(|bag| format!("p{seed}{bag}")).collect::<Vec<_>>()
        );
        let ages: Vec<f64> = (0..BAGS).map(|_| 40.0 + 10.0 * random.normal()).collect();
        let sites = Labels::texts((0..BAGS).map(|bag| ["north", "south"][bag / 3]));
        let points = context.with_covariate(&cloud.bags_with(context, &naming), "site", &sites).unwrap();
        let points = context.with_covariate(&points, "age", &Labels::numbers(&ages)).unwrap();

        let table = Array2::from_shape_fn((BAGS, ITEMS.len()), |(bag, item)| {
            (random.whole(0..3) + 4 * usize::from(item == bag % 3)) as f64
        });
        let coordinates = Random::new(0).matrix(ITEMS.len(), 2);
        let kernel = coordinates.dot(&coordinates.t()) + Array2::<f64>::eye(ITEMS.len());
        let count = |space| {
            let options = options!(item_names = names(&ITEMS));
            context.count_bags(Counts::Dense((&table).into()), space, &options).unwrap()
        };
        let typed = Random::new(seed).cloud(&[4; BAGS], 2).map(|_, row, column, value| match (row, column) {
            (0, 0) => f64::NAN,
            (_, 0) => value,
            _ => f64::from(row % 3 == 0),
        });
        let (features, levels) = (names(&["size", "type"]), names(&["B", "T"]));
        let reading = options!(
            feature_names = features,
            text_features = "type",
            text_levels = levels,
            missing = "impute"
        );
        let panels =
            [("cells", &typed.bags_with(context, &reading)), ("counts", &count(ItemSpace::Identity))];
        Self {
            panels: context.bags_from_panels(&panels, &Options::new()).unwrap(),
            points,
            plain,
            uneven: Random::new(seed).cloud(&[2, 4].repeat(5), 2).bags(context),
            counts: count(ItemSpace::Identity),
            placed_counts: count(ItemSpace::Coordinates((&coordinates).into())),
            kernel_counts: count(ItemSpace::Kernel((&kernel).into())),
        }
    }
}

/// A precomputed kernel, as bags of one row each.
fn kernel_rows(context: &Context, a: &Bags, b: &Bags) -> Bags {
    let gram = context.gram(&Kernel::gaussian(1.0).unwrap(), a, Some(b), &options!(precision = "double"));
    Cloud::new(gram.unwrap().value, &vec![1; a.len()]).bags(context)
}

struct Maker<'a> {
    context: &'a Context,
    made: Vec<(String, Vec<u8>)>,
}

impl Maker<'_> {
    fn add(&mut self, name: &str, object: &impl Persist) {
        self.made.push((name.to_owned(), object.to_bytes().unwrap()));
    }

    fn bags(&mut self) {
        let (context, points, defaults) = (self.context, Random::new(3).matrix(5, 2), Options::new());
        let (ids, offsets) =
            (Grouping::TextIds(&["b", "患者", "b", "c", "患者"]), Grouping::Offsets(&[0, 1, 5]));
        let narrow = points.mapv(|value| value as f32);
        self.add("bags-f32-by-id", &context.bags(&narrow, ids, None, &defaults).unwrap());
        let narrow = points.mapv(half::f16::from_f64);
        self.add("bags-f16", &context.bags(&narrow, offsets, None, &defaults).unwrap());
        let narrow = points.mapv(half::bf16::from_f64);
        self.add("bags-bf16", &context.bags(&narrow, offsets, None, &defaults).unwrap());
    }

    fn comparisons_and_landmarks(&mut self, data: &Data) {
        for (method, options) in comparisons() {
            let comparison = self.context.fit_comparison(&data.points, method, &options).unwrap();
            self.add(&format!("comparison-{method}"), &comparison);
        }
        let kernel = "0.5*gaussian(1 2) + matern32(1.5)".parse().unwrap();
        let landmarks = self.context.fit_landmarks(&kernel, &data.points, &options!(landmarks = 4));
        self.add("landmarks", &landmarks.unwrap());
    }

    fn populations(&mut self) {
        let (context, mut random) = (self.context, Random::new(5));
        let labels = Labels::flags((0..12).map(|bag| bag % 2 == 1));
        let cloud = random
            .cloud(&[60; 12], 2)
            .map(|bag, row, _, value| value + if bag % 2 == 1 && row % 3 == 0 { 4.0 } else { 0.0 });
        let points = cloud.bags_with(context, &options!(feature_names = names(&["größe", "CD4"])));
        let types: Vec<&str> = (0..720).map(|point| ["T", "B", "B"][point % 3]).collect();
        let table = Array2::from_shape_fn((12, ITEMS.len()), |(bag, item)| {
            (random.whole(20..30) * if item == 2 { 1 + 4 * (bag % 2) } else { 1 }) as f64
        });
        let naming = options!(item_names = names(&ITEMS));
        let counts =
            context.count_bags(Counts::Dense((&table).into()), ItemSpace::Identity, &naming).unwrap();
        for (name, bags, types) in [("gates", &points, Some(&types[..])), ("items", &counts, None)] {
            let found = context.find_populations(bags, &labels, types, &options!(permutations = 99)).unwrap();
            assert!(found.count() > 0);
            self.add(&format!("populations-{name}"), &found);
        }
    }

    fn encoder(&mut self, name: &str, bags: &Bags, options: Options) -> Encoder {
        let brief = options.with("steps", 3).and_then(|options| options.with("outputs", 3)).unwrap();
        let encoder = self.context.fit_encoder(bags, &brief).unwrap();
        self.add(&format!("encoder-{name}"), &encoder);
        encoder
    }

    fn models(&mut self, data: &Data) {
        let network = self.encoder("network", &data.points, options!(hidden = vec![4.0, 3.0], logdet = 0.01));
        let linear = options!(hidden = Vec::<f64>::new(), transform = "standardise", objective = "variance");
        self.encoder("linear", &data.plain, linear);
        let table = self.encoder("table", &data.counts, options!(diagnostics_every = 0));

        let texts = Labels::texts((0..BAGS).map(|bag| ["a", "b", "ç"][bag % 3]));
        let flags = Labels::flags((0..BAGS).map(|bag| bag % 3 > 0));
        let binary = Labels::numbers(&[0.0, 1.0, 1.0, 0.0, 1.0, 1.0]);
        let values = Labels::numbers(&[0.1, 1.2, 1.9, -0.2, 0.8, 2.3]);
        let trend = Array2::from_shape_fn((BAGS, 1), |(bag, _)| (bag % 3) as f64);
        let outputs = Random::new(4).matrix(BAGS, 2) * 0.3 + &trend;
        let outputs = Labels::matrix(outputs.view()).with_output_names(["first", "second"]).unwrap();
        let rows = kernel_rows(self.context, &data.points, &data.points);
        let sum = "laplacian(1) + 0.1*polynomial(2, 1) + student(2, 1.5)";
        let mixing = vec![1.0, 0.5, -0.5, 1.0];

        let batches = Labels::flags((0..BAGS).map(|bag| bag < 3));
        let adjusted = self.context.with_confounder(&data.plain, "batch", &batches).unwrap();

        let mut fit = |name: &str, bags: &Bags, labels: &Labels, encoder: Option<&Encoder>, options| {
            let model = self.context.fit_model(bags, labels, encoder, &options);
            self.add(&format!("model-{name}"), &model.unwrap_or_else(|error| panic!("{name}: {error}")));
        };
        let (points, plain) = (&data.points, &data.plain);
        fit("panels", &data.panels, &flags, None, Options::new());
        fit("svm-covariates", points, &texts, None, options!(learner = "svm"));
        fit("default", points, &values, None, Options::new());
        let by_size = Labels::flags(data.uneven.sizes().map(|size| size > 2));
        let spells =
            Array2::from_shape_fn((BAGS, 2), |(bag, column)| [1 + bag % 3, (bag % 5).min(1)][column] as f64);
        fit("survival-adjusted", &adjusted, &Labels::survival(spells.view()), None, Options::new());
        fit("ordinal", plain, &texts.clone().with_order(["ç", "b", "a"]).unwrap(), None, Options::new());
        let answers = Array2::from_shape_fn((BAGS, 2), |(bag, label)| f64::from(bag % 3 == label));
        fit("multilabel", plain, &Labels::matrix(answers.view()), None, Options::new());
        fit("thinned", &data.uneven, &by_size, None, options!(bandwidth = 1));
        fit("ridge-asinh", plain, &values, None, options!(transform = "asinh", kernel = "matern52"));
        fit(
            "ridge-classes",
            plain,
            &binary,
            None,
            options!(learner = "ridge", kernel = sum, debiased = false),
        );
        fit("smoother", plain, &flags, None, options!(learner = "smoother", transform = "rank"));
        fit("diagonal", plain, &outputs, None, options!(operator = "diagonal", bandwidth = 1));
        let combined = options!(
            operator = "combined",
            operator_matrix = mixing,
            outer = "cauchy(1)",
            debiased = false,
            bandwidth = 1
        );
        fit("combined", plain, &outputs, None, combined);
        fit("landmark-points", points, &flags, None, options!(landmarks = 4));
        fit("landmark-bags", plain, &values, None, options!(landmark_bags = 4, kernel = "energy"));
        fit("precomputed", &rows, &values, None, options!(method = "precomputed"));
        fit("network", points, &flags, Some(&network), Options::new());
        fit("table", &data.counts, &texts, Some(&table), Options::new());
        fit("counts", &data.counts, &flags, None, Options::new());
        fit("counts-coordinates", &data.placed_counts, &values, None, Options::new());
        fit("counts-kernel", &data.kernel_counts, &texts, None, Options::new());
        // A blend may leave out any view but its first, so each is also here alone.
        fit("quantiles", plain, &values, None, options!(views = "quantiles"));
        fit("clusters", plain, &flags, None, options!(views = "clusters"));
        fit("abundances", &data.counts, &texts, None, options!(views = "abundances"));
        for (method, options) in comparisons() {
            fit(method, plain, &values, None, options.with("method", method).unwrap());
        }

        // A file from `save` lacks the record of the training bags.
        let (model, folder) =
            (self.context.fit_model(points, &texts, None, &Options::new()), tempfile::tempdir().unwrap());
        model.unwrap().save(folder.path().join("model")).unwrap();
        self.made.push(("model-shared".to_owned(), std::fs::read(folder.path().join("model")).unwrap()));
    }
}

fn comparisons() -> [(&'static str, Options); 5] {
    [
        ("sliced_wasserstein1", options!(directions = 3)),
        ("sliced_wasserstein2", options!(directions = 3)),
        ("fisher", options!(components = 2)),
        ("density", Options::new()),
        ("hausdorff", Options::new()),
    ]
}
