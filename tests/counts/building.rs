//! Every way of holding counts gives the same bags, and bad ones are named.

use distkern::ndarray::{Array2, array};
use distkern::{Bags, Counts, ErrorKind, Ids, ItemSpace, Kernel, Options, Persist};

use crate::common::{Random, assert_refused, context, context_with_threads, gap, names};
use crate::options;
use crate::support::{between_rows, counts, dense, gram, weights, word};

#[test]
fn every_layout_gives_the_same_bags() {
    let (context, mut random) = (context(), Random::new(1));
    let (counts, places) = (counts(&mut random, 7, 12, 0.4), random.matrix(12, 2));
    let (space, kernel) = (ItemSpace::Coordinates((&places).into()), Kernel::gaussian(1.0).unwrap());
    let expected = gram(&context, &kernel, &dense(&context, &counts, space), None);
    let check = |counts: Counts, options: &Options| {
        let bags = context.count_bags(counts, space, options).unwrap();
        assert_eq!(gram(&context, &kernel, &bags, None), expected);
    };

    // One entry for each occurrence, with the items falling.
    let mut entries: Vec<(usize, usize)> = counts
        .indexed_iter()
        .flat_map(|(index, &count)| std::iter::repeat_n(index, count as usize))
        .collect();
    entries.sort_by_key(|&(bag, item)| (bag, 12 - item));
    let offsets =
        |of: &[usize], lines| (0..=lines).map(|line| of.partition_point(|&at| at < line)).collect::<Vec<_>>();
    let (bags, items): (Vec<usize>, Vec<usize>) = entries.iter().copied().unzip();
    check(
        Counts::ByBag { item_count: 12, offsets: &offsets(&bags, 7), items: &items, counts: None },
        &options!(),
    );
    check(Counts::Triplets { shape: (7, 12), bags: &bags, items: &items, counts: None }, &options!());

    let (bag_ids, words): (Vec<f64>, Vec<String>) =
        entries.iter().map(|&(bag, item)| (1e5 - bag as f64, word(item))).unzip();
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let item_names = options!(item_names = (0..12).map(word).collect::<Vec<_>>());
    check(Counts::Ids { bags: Ids::Numbers(&bag_ids), items: Ids::Texts(&words), counts: None }, &item_names);

    entries.sort_by_key(|&(_, item)| item);
    let (bags, items): (Vec<usize>, Vec<usize>) = entries.iter().copied().unzip();
    let halves = vec![0.5; bags.len()];
    check(
        Counts::ByItem { bag_count: 7, offsets: &offsets(&items, 12), bags: &bags, counts: Some(&halves) },
        &options!(),
    );
}

#[test]
fn a_long_table_names_its_bags_and_items() {
    let table = Counts::Ids {
        bags: Ids::Texts(&["b", "a", "b", "a"]),
        items: Ids::Texts(&["oak", "elm", "ash", "elm"]),
        counts: Some(&[1.0, 2.0, 3.0, 1.0]),
    };
    let bags = context().count_bags(table, ItemSpace::Identity, &options!()).unwrap();
    assert_eq!(bags.names().unwrap(), names(&["b", "a"]));
    assert_eq!(bags.item_names().unwrap(), names(&["ash", "elm", "oak"]));
    assert_eq!(gram(&context(), &Kernel::linear(), &bags, None), array![[0.625, 0.0], [0.0, 1.0]]);
    assert_refused(bags.to_points(), ErrorKind::Argument, &["no item coordinates"]);

    let places = Array2::<f64>::eye(3);
    let with_places =
        |options| context().count_bags(table, ItemSpace::Coordinates((&places).into()), &options);
    assert_refused(with_places(options!()), ErrorKind::Option, &["item_names"]);
    assert_refused(
        with_places(options!(item_names = names(&["ash", "elm", "yew"]))),
        ErrorKind::Data,
        &["oak"],
    );
}

#[test]
fn large_matrices_give_the_same_entries_on_any_number_of_threads() {
    let mut counts = counts(&mut Random::new(4), 37, 21_001, 0.1);
    counts.columns_mut().into_iter().step_by(3).for_each(|mut column| column.fill(0.0));
    let expected: Vec<f64> = weights(&counts)
        .indexed_iter()
        .filter(|entry| *entry.1 > 0.0)
        .flat_map(|((_, item), &weight)| [item as f64, weight])
        .collect();
    let turned = counts.t().as_standard_layout().into_owned();
    // Rows of `matrix`, compressed with a few of their zeros.
    let compress = |matrix: &Array2<f64>| {
        let (mut offsets, mut positions, mut values) = (vec![0], Vec::new(), Vec::new());
        for row in matrix.rows() {
            let kept = row.iter().enumerate().filter(|&(at, &count)| count > 0.0 || at % 50 == 40);
            for (at, &count) in kept {
                positions.push(at);
                values.push(count);
            }
            offsets.push(positions.len());
        }
        (offsets, positions, values)
    };
    let (rows, mut columns) = (compress(&counts), compress(&turned));
    fn by_item((offsets, bags, counts): &(Vec<usize>, Vec<usize>, Vec<f64>)) -> Counts<'_> {
        Counts::ByItem { bag_count: 37, offsets, bags, counts: Some(counts) }
    }
    let build =
        |threads, counts| context_with_threads(threads).count_bags(counts, ItemSpace::Identity, &options!());
    let by_bag =
        Counts::ByBag { item_count: 21_001, offsets: &rows.0, items: &rows.1, counts: Some(&rows.2) };
    for layout in
        [Counts::Dense((&counts).into()), Counts::Dense(turned.t().into()), by_bag, by_item(&columns)]
    {
        for threads in [1, 3] {
            assert!(build(threads, layout).unwrap().to_entries().unwrap().iter().eq(&expected));
        }
    }
    let last = columns.2.len() - 1;
    columns.2[last] = -1.0;
    let item = format!("item {}", columns.0.partition_point(|&start| start <= last) - 1);
    let refused = context_with_threads(3).count_bags(by_item(&columns), ItemSpace::Identity, &options!());
    assert_refused(refused, ErrorKind::Data, &[&item]);
}

#[test]
fn items_go_by_position_only_where_that_is_safe() {
    let context = context();
    let long = |items: Ids| {
        let table = Counts::Ids { bags: Ids::Numbers(&[0.0; 11]), items, counts: Some(&ELEVEN) };
        context.count_bags(table, ItemSpace::Identity, &options!()).unwrap()
    };
    const ELEVEN: [f64; 11] = [11.0, 10.0, 9.0, 8.0, 7.0, 6.0, 5.0, 4.0, 3.0, 2.0, 1.0];
    let wide =
        dense(&context, &Array2::from_shape_fn((1, 11), |(_, item)| item as f64 + 1.0), ItemSpace::Identity);
    let linear = Kernel::linear();
    let numbered = long(Ids::Numbers(&ELEVEN));
    assert!(
        gap(&gram(&context, &linear, &wide, Some(&numbered)), &gram(&context, &linear, &wide, None)) < 1e-12
    );
    let words = long(Ids::Texts(&["k", "j", "i", "h", "g", "f", "e", "d", "c", "b", "a"]));
    for (a, b) in [(&wide, &words), (&words, &wide)] {
        assert_refused(context.gram(&linear, a, Some(b), &options!()), ErrorKind::Data, &["could misalign"]);
    }
}

#[test]
fn bad_counts_are_named() {
    let build =
        |counts| context().count_bags(counts, ItemSpace::Identity, &options!(bag_names = names(&["x", "y"])));
    let matrices = [-1.0, f64::NAN, f64::INFINITY, 0.0].map(|count| array![[1.0, 2.0], [0.0, count]]);
    for matrix in &matrices[..3] {
        assert_refused(build(Counts::Dense(matrix.into())), ErrorKind::Data, &["bag \"y\", item 1"]);
    }
    assert_refused(build(Counts::Dense((&matrices[3]).into())), ErrorKind::Data, &["bag \"y\" is empty"]);
    let outside = Counts::Triplets { shape: (2, 2), bags: &[0, 1], items: &[0, 2], counts: None };
    assert_refused(build(outside), ErrorKind::Argument, &["no item 2 among 2"]);
    let falling = Counts::ByBag { item_count: 2, offsets: &[0, 3, 2], items: &[0, 1], counts: None };
    assert_refused(build(falling), ErrorKind::Argument, &["offsets"]);
    let unnamed =
        Counts::Ids { bags: Ids::Numbers(&[1.0, 2.0]), items: Ids::Texts(&["a", ""]), counts: None };
    let result = context().count_bags(unnamed, ItemSpace::Identity, &options!());
    assert_refused(result, ErrorKind::Data, &["item id of row 1"]);
}

#[test]
fn an_item_kernel_is_checked() {
    let mut random = Random::new(2);
    let (counts, places) = (counts(&mut random, 3, 300, 0.1), random.matrix(300, 2));
    let build = |kernel: &Array2<f64>| {
        context().count_bags(Counts::Dense((&counts).into()), ItemSpace::Kernel(kernel.into()), &options!())
    };
    // Singular, and rounded to single precision.
    let mut kernel = between_rows(&places, |squared, _| f64::from((-squared).exp() as f32));
    build(&kernel).unwrap();
    assert_refused(build(&Array2::eye(299)), ErrorKind::Argument, &["299 x 299", "300 items"]);
    assert_refused(
        build(&between_rows(&places, |squared, _| squared.sqrt())),
        ErrorKind::Data,
        &["indefinite"],
    );
    kernel[(290, 290)] = 0.5;
    assert_refused(build(&kernel), ErrorKind::Data, &["indefinite", "item 290"]);
    kernel[(5, 4)] += 0.01;
    assert_refused(build(&kernel), ErrorKind::Data, &["not symmetric", "5 and 4"]);
}

#[test]
fn subsets_are_saved_and_loaded() {
    let (context, mut random) = (context(), Random::new(3));
    let (counts, places) = (counts(&mut random, 6, 9, 0.5), random.matrix(9, 2));
    let matrix = between_rows(&places, |_, product| product);
    for space in
        [ItemSpace::Identity, ItemSpace::Coordinates((&places).into()), ItemSpace::Kernel((&matrix).into())]
    {
        let all = dense(&context, &counts, space);
        let some = context.subset(&all, &[4, 1, 1]).unwrap();
        let loaded = Bags::from_bytes(&some.to_bytes().unwrap()).unwrap();
        assert_eq!(loaded.describe(), some.describe());
        let (kernel, options) =
            (context.fit_kernel(&all, &options!()).unwrap(), options!(debiased = 1, squared = 1));
        let distances = |bags| context.distances(&kernel, bags, Some(&all), &options).unwrap().value;
        assert!(
            gap(&distances(&loaded), &distances(&all).select(distkern::ndarray::Axis(0), &[4, 1, 1])) < 1e-5
        );
    }
}

#[test]
fn bags_report_their_memory() {
    let (context, options) = (context(), options!());
    let points = Array2::<f32>::ones((10, 3));
    let bytes = |bags: &Bags| bags.describe().numbers("bytes").unwrap()[0];
    let grouping = distkern::Grouping::Offsets(&[0, 4, 10]);
    let bags = context.bags(&points, grouping, Some(&[1.0; 10]), &options).unwrap();
    assert_eq!([bytes(&bags), bytes(&context.subset(&bags, &[0]).unwrap())], [200.0, 80.0]);
}
