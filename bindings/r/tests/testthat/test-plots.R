test_that("every plot draws quietly, takes graphical parameters and restores the device's", {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  model <- fit_model(bags, status)
  map <- map_bags(bags, distances = TRUE)
  three <- stats::setNames(letters[1:3][rep(1:3, 4)], names(bags))
  plots <- list(
    function(...) plot(map, ...),
    function(...) plot(map, labels = score, axes = 2:1, ...),
    function(...) plot_distances(map, labels = status, ...),
    function(...) plot_distances(distances(unname(matrices[1:2])), ...),
    function(...) plot(cross_validate(bags, status, folds = 3, repeats = 2), ...),
    function(...) plot(cross_validate(bags, three, folds = 2), ...),
    function(...) plot(cross_validate(bags, cbind(score, score^2), folds = three == "a"), ...),
    function(...) plot(bags, scores = explain(model, bags)[, "case"], ...),
    function(...) plot(bags, features = "b", scores = rep(1, 180), most = 50, ...),
    function(...) plot(feature_importance(model, bags), ...),
    function(...) plot(fit_encoder(bags, steps = 3, diagnostics_every = 0), ...),
    function(...) plot(fit_encoder(bags, steps = 3), which = "norms", ...),
    function(...) plot(diagnostics(bags), ...)
  )
  before <- graphics::par(c("mar", "mfrow", "pty"))
  for (draw in plots) {
    expect_silent(draw(main = "title", xlab = "mine"))
    expect_equal(graphics::par(names(before)), before)
  }
  drawn <- plot_distances(map)
  expect_length(rle(as.character(status[drawn]))$lengths, 2)
  expect_error(plot(map, labels = unname(status)), "needs names")
  expect_error(plot(map, labels = status[-1]), names(status)[1])
  expect_error(plot(bags, scores = explain(model, bags)), "one column")
  expect_error(plot_distances(map_bags(bags)), "distances = TRUE")
})

test_that("labels reach their own bags, and the ROC curve encloses the AUC", {
  expect_identical(labels_for(rev(status), names(bags), 12), status)
  curve <- native("roc_curve", scores = c(0.9, 0.5, 0.5, 0.1, NA), positive = c(TRUE, TRUE, FALSE, FALSE, TRUE))$value
  expect_equal(cbind(curve$false_positive_rate, curve$true_positive_rate), cbind(c(0, 0, 0.5, 1), c(0, 0.5, 1, 1)))
})

test_that("figures say the level of their intervals", {
  model <- fit_model(bags, status)
  roc <- validation_figure(cross_validate(bags, status, folds = 2, level = 0.8), NULL, 2L)
  expect_match(levels(roc$data$colour), "(80%: ", fixed = TRUE)
  expect_match(calibration_figure(assess(model, bags, status), NULL)$ylab, "90% interval")
  expect_match(importance_title(feature_importance(model, bags)), "90% interval")
})

test_that("labels that would overlap are moved apart", {
  expect_equal(spread_down(c(6.1, 9, 6.3, 6.2), 0.5), c(5.3, 9, 6.3, 5.8))
})

test_that("bags without a label are grey", {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  map <- map_bags(bags, distances = TRUE)
  for (labels in list(replace(status, 3, NA), replace(score, 3, NaN), score * NA, score > NA)) {
    expect_silent(plot(map, labels))
    expect_silent(plot_distances(map, labels))
    expect_identical(colour_key(labels)$of == missing_colour, unname(is.na(labels)))
    drawn <- ggplot2::layer_data(ggplot2::autoplot(map, labels = labels))
    expect_identical(drawn$colour == missing_colour, unname(is.na(labels)))
  }
})
