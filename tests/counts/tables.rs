//! The table encoder, and models on count bags.

use distkern::ndarray::{Array2, Axis, s};
use distkern::{Bags, Context, Encoder, ErrorKind, ItemSpace, Kernel, Labels, Model, Options, Persist};

use crate::common::{Random, assert_refused, context, context_with_threads, gap};
use crate::options;
use crate::support::{between_rows, counts, dense, gram, named, weights, word};

/// Bag i draws nine words in ten from topic i % 3, which is a third of the items.
fn topics(random: &mut Random, bags: usize, items: usize) -> Array2<f64> {
    let mut counts = Array2::zeros((bags, items));
    for (bag, _) in (0..bags).flat_map(|bag| (0..30).map(move |draw| (bag, draw))) {
        let topic = if random.uniform() < 0.9 { bag % 3 } else { random.whole(0..3) };
        counts[(bag, 3 * random.whole(0..items / 3) + topic)] += 1.0;
    }
    counts
}

fn topic_labels(bags: usize) -> Labels {
    Labels::texts((0..bags).map(|bag| ["a", "b", "c"][bag % 3]))
}

fn accuracy(context: &Context, model: &Model, bags: &Bags) -> f64 {
    let classes = context.predict(model, bags, &Options::new()).unwrap();
    classes.iter().enumerate().filter(|&(bag, &class)| class == (bag % 3) as f64).count() as f64
        / bags.len() as f64
}

fn table(encoder: &Encoder) -> Array2<f64> {
    encoder.items().unwrap().to_points().unwrap()
}

#[test]
fn a_table_finds_topics_so_that_few_labels_suffice() {
    let (context, mut random) = (context(), Random::new(1));
    for (items, exact) in [(150, true), (1200, false)] {
        let bags = dense(&context, &topics(&mut random, 300, items), ItemSpace::Identity);
        let encoder = context.fit_encoder(&bags, &options!(steps = 200)).unwrap();
        assert_eq!(encoder.describe().numbers("batch_points").unwrap().is_empty(), exact);
        let labelled = context.subset(&bags, &[0, 1, 2, 3, 4, 5]).unwrap();
        let model = context.fit_model(&labelled, &topic_labels(6), Some(&encoder), &options!()).unwrap();
        let loaded = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
        let unseen = dense(&context, &topics(&mut random, 90, items), ItemSpace::Identity);
        assert!(accuracy(&context, &loaded, &unseen) > 0.95);
    }
}

#[test]
fn models_fit_count_bags_of_every_kind() {
    let (context, mut random) = (context(), Random::new(2));
    let (training, unseen) = (topics(&mut random, 30, 24), topics(&mut random, 30, 24));
    let places = Array2::from_shape_fn((24, 2), |(item, _)| (item % 3) as f64 + 0.1 * random.normal());
    let matrix = between_rows(&places, |squared, _| (-squared).exp());
    for space in
        [ItemSpace::Identity, ItemSpace::Coordinates((&places).into()), ItemSpace::Kernel((&matrix).into())]
    {
        let model = context
            .fit_model(&dense(&context, &training, space), &topic_labels(30), None, &options!())
            .unwrap();
        let loaded = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
        assert_eq!(accuracy(&context, &loaded, &dense(&context, &unseen, space)), 1.0);
    }
    let placed = dense(&context, &training, ItemSpace::Coordinates((&places).into()));
    let network = context.fit_encoder(&placed, &options!(encoder = "network", steps = 5)).unwrap();
    assert_eq!(context.encode(&network, &placed, &options!()).unwrap().item_count(), Some(24));
    assert_refused(network.items(), ErrorKind::Argument, &["only a table"]);
}

#[test]
fn the_first_step_follows_the_gradient_of_a_naive_loss() {
    let (context, mut random) = (context(), Random::new(3));
    let counts = counts(&mut random, 6, 10, 0.5);
    let (bags, weights) = (dense(&context, &counts, ItemSpace::Identity), weights(&counts));
    type Formula = fn(f64, f64) -> f64;
    let formulas: [(&str, Formula); 2] = [
        ("gaussian(1) + cauchy(1)", |squared, _| (-0.5 * squared).exp() + 1.0 / (1.0 + squared)),
        ("laplacian(1) + polynomial(2, 1)", |squared, t| (-squared.sqrt()).exp() + (t + 1.0).powi(2)),
    ];
    for ((kernel, formula), points) in formulas.into_iter().flat_map(|case| [(case, None), (case, Some(10))])
    {
        let loss = |table: &Array2<f64>| {
            let lengths = table.map_axis(Axis(1), |row| row.dot(&row).sqrt()).insert_axis(Axis(1));
            let gram = weights.dot(&between_rows(&(table / &lengths), formula)).dot(&weights.t());
            let outer =
                |((i, j), product): (_, &f64)| 1.0 / (1.0 + gram[(i, i)] + gram[(j, j)] - 2.0 * product);
            gram.indexed_iter().map(|entry| (outer(entry) / 6.0).powi(2)).sum::<f64>().ln()
        };
        let mut options = options!(
            kernel = kernel,
            outer = "cauchy(1)",
            logdet = 0,
            outputs = 3,
            steps = 0,
            learning_rate = 1e-3
        );
        points.into_iter().for_each(|points| options.set("batch_points", points).unwrap());
        let before = context.fit_encoder(&bags, &options).unwrap();
        let after = context.resume_encoder(&before, &bags, &options!(steps = 1)).unwrap();
        let start = table(&before);
        assert!((after.describe().numbers("loss").unwrap()[0] - loss(&start)).abs() < 1e-5);

        // Adam's first step is the rate times the sign of each slope.
        let mut expected = Array2::from_shape_fn(start.dim(), |index| {
            let mut moved = start.clone();
            moved[index] += 1e-6;
            start[index] - 1e-3 * (loss(&moved) - loss(&start)).signum()
        });
        expected.rows_mut().into_iter().for_each(|mut row| row /= row.dot(&row).sqrt());
        assert!(gap(&table(&after), &expected) < 2e-5, "{kernel}, {points:?}");
    }
}

#[test]
fn a_step_moves_only_the_rows_that_it_used() {
    let (context, mut random) = (context(), Random::new(4));
    let bags = dense(&context, &counts(&mut random, 20, 60, 0.5), ItemSpace::Identity);
    let before = context.fit_encoder(&bags, &options!(steps = 30, batch_bags = 3, batch_points = 2)).unwrap();
    let after = context.resume_encoder(&before, &bags, &options!(steps = 31)).unwrap();
    let moved = (table(&after) - table(&before)).rows().into_iter().filter(|row| row.dot(row) > 0.0).count();
    assert!((1..=6).contains(&moved), "{moved}");
    assert!(table(&after).rows().into_iter().all(|row| (row.dot(&row) - 1.0).abs() < 1e-6));
}

#[test]
fn the_polynomial_trains_as_exact_sums_do_on_any_number_of_threads() {
    let counts = topics(&mut Random::new(8), 70, 300);
    let losses = |threads: i32, mut options: Options| {
        let context = context_with_threads(threads);
        options.set("steps", 20).unwrap();
        let encoder = context.fit_encoder(&dense(&context, &counts, ItemSpace::Identity), &options).unwrap();
        encoder.describe().numbers("loss").unwrap().to_vec()
    };
    for options in [options!(batch_points = 15), options!(batch_points = 40, batch_bags = 9, outputs = 19)] {
        let (found, exact) =
            (losses(1, options.clone()), losses(1, options.clone().with("precision", "double").unwrap()));
        assert!(
            found.iter().zip(&exact).all(|(found, exact)| (found - exact).abs() < 5e-3),
            "{found:?} {exact:?}"
        );
        assert_eq!(found, losses(3, options));
    }
}

#[test]
fn unseen_items_are_left_out() {
    let (context, mut random) = (context(), Random::new(5));
    let (mut training, mut new) = (counts(&mut random, 12, 20, 0.6), counts(&mut random, 4, 20, 0.6));
    training.column_mut(14).fill(0.0);
    new.slice_mut(s![3, ..14]).fill(0.0);
    let (known, all): (Vec<usize>, Vec<usize>) = ((0..15).collect(), (0..20).rev().collect());
    let encoder = context
        .fit_encoder(&named(&context, &training, &known, ItemSpace::Identity), &options!(steps = 10))
        .unwrap();
    let items = encoder.items().unwrap();
    assert_eq!(items.names().unwrap(), known.iter().copied().map(word).collect::<Vec<_>>());
    assert!(table(&encoder).row(14).iter().all(|&value| value == 0.0));

    // The last bag holds nothing that is known, and lies at the centre, as the unseen item 14 does.
    let mut kept = new.slice(s![.., ..15]).to_owned();
    kept.column_mut(14).assign(&distkern::ndarray::array![0.0, 0.0, 0.0, 1.0]);
    let expected =
        weights(&kept).dot(&gram(&context, encoder.kernel(), &items, None)).dot(&weights(&kept).t());
    let encoded =
        context.encode(&encoder, &named(&context, &new, &all, ItemSpace::Identity), &options!()).unwrap();
    assert!(gap(&gram(&context, encoder.kernel(), &encoded, None), &expected) < 4e-6);

    let unnamed = dense(&context, &new, ItemSpace::Identity);
    assert_refused(context.encode(&encoder, &unnamed, &options!()), ErrorKind::Data, &["20 items", "15"]);
    assert_refused(context.encode(&encoder, &items, &options!()), ErrorKind::Argument, &["count bags"]);
    assert_refused(context.fit_encoder(&unnamed, &options!(hidden = 4)), ErrorKind::Option, &["hidden"]);
    assert_refused(
        context.fit_encoder(&unnamed, &options!(encoder = "network")),
        ErrorKind::Argument,
        &["coordinates"],
    );
    assert_refused(
        context.gram(&Kernel::linear(), &unnamed, Some(&items), &options!()),
        ErrorKind::Argument,
        &["coordinates"],
    );
}

#[test]
fn item_scores_point_to_topics_and_average_to_the_bag_score() {
    let (context, mut random) = (context(), Random::new(6));
    let (mut training, new) = (topics(&mut random, 45, 24), topics(&mut random, 9, 24));
    training.column_mut(4).fill(0.0);
    let (known, all): (Vec<usize>, Vec<usize>) = ((0..21).collect(), (0..24).rev().collect());
    let training = named(&context, &training, &known, ItemSpace::Identity);
    let (new, labels) = (named(&context, &new, &all, ItemSpace::Identity), topic_labels(45));
    let encoder = context.fit_encoder(&training, &options!(steps = 100)).unwrap();
    for encoder in [None, Some(&encoder)] {
        let model = context.fit_model(&training, &labels, encoder, &options!(outer = "linear")).unwrap();
        let (scores, entries) =
            (context.explain(&model, &new, &options!()).unwrap(), new.to_entries().unwrap());
        let owners = new.sizes().enumerate().flat_map(|(bag, size)| std::iter::repeat_n(bag, size));
        let mut means = Array2::zeros((9, 3));
        for ((bag, entry), scores) in owners.zip(entries.rows()).zip(scores.rows()) {
            means.row_mut(bag).scaled_add(entry[1], &scores);
            let item = all[entry[0] as usize];
            assert!(
                item == 4 || item > 20 || scores.iter().all(|&score| score <= scores[item % 3]),
                "{item}"
            );
        }
        let options = Options::new().with("type", "score").unwrap();
        assert!(gap(&means, &context.predict(&model, &new, &options).unwrap()) < 1e-4);

        let report = context.feature_importance(&model, &training, &options!()).unwrap();
        assert_eq!(report.texts("features"), training.item_names());
        let importance = report.numbers("importance").unwrap();
        assert!((0..21).all(|item| (importance[item] > 0.0) == (item != 4)));

        let report = context.cross_validate(&training, &labels, encoder, &options!(folds = 3)).unwrap();
        assert!(
            report.numbers("accuracy").unwrap()[0] > 0.95
                && report.numbers("baseline_accuracy").unwrap()[0] > 0.95
        );
    }
    let pair = context.subset(&training, &[0, 1]).unwrap();
    assert_refused(context.test_bags(&pair, None, &options!()), ErrorKind::Argument, &["not count bags"]);
}

#[test]
fn a_table_ignores_the_order_of_named_items() {
    let (context, counts) = (context(), counts(&mut Random::new(7), 12, 20, 0.6));
    let (rising, falling): (Vec<usize>, Vec<usize>) = ((0..20).collect(), (0..20).rev().collect());
    for options in [options!(steps = 5), options!(steps = 5, batch_points = 4)] {
        let fit = |items| {
            table(
                &context
                    .fit_encoder(&named(&context, &counts, items, ItemSpace::Identity), &options)
                    .unwrap(),
            )
        };
        assert_eq!(fit(&rising), fit(&falling).select(Axis(0), &falling));
    }
}
