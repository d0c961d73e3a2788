# A fit draws its inner folds, and these tests compare fits.
fit_model <- function(...) distkern::fit_model(..., seed = 0)
model <- fit_model(bags, status)
probabilities <- predict(model, bags, type = "prob")

test_that("new bags are classified and regressed", {
  expect_identical(predict(fit_model(bags[1:8], status), bags[9:12]), status[9:12])
  expect_equal(predict(fit_model(bags[1:8], score), bags[9:12]), score[9:12], tolerance = 0.4)
  expect_identical(dimnames(probabilities), list(names(bags), levels(status)))
  expect_equal(predict(model, bags[3], type = "prob"), probabilities[3, , drop = FALSE], tolerance = 1e-4)
})

test_that("labels are joined by id, in whatever form they come", {
  same <- function(other) expect_equal(predict(other, bags, type = "prob"), probabilities)
  same(fit_model(bags, rev(status)))
  same(fit_model(bags, tapply(cells$status, cells$id, unique)))
  same(fit_model(bags, patients[12:1, 1:2]))
  same(fit_model(bags, cells, outcome = "status"))
  same(fit_model(bags, data.frame(who = patients$id, y = patients$status)[12:1, ], bag = "who"))
  same(fit_model(bags, data.frame(y = patients$status, row.names = patients$id)[12:1, , drop = FALSE]))
  same(fit_model(matrices, patients$status))
  same(fit_model(status ~ a + b, cells, "id"))
  expect_error(fit_model(bags, patients$status), "needs its bag's id")
  expect_error(fit_model(bags, patients[-2, 1:2]), paste0("no label: \"", patients$id[2]))
  expect_error(fit_model(bags, patients), "`outcome = `")
  expect_error(fit_model(matrices, patients[12:1, ], outcome = "status"), "`bag = `")
  expect_warning(fit_model(bags, replace(status, "p03", NA)), "label is missing: \"p03\"")
})

test_that("labels join ids that are numbers, dates or latin1 text", {
  codes <- match(cells$id, patients$id)
  accented <- paste0("\u00e9", 1:12)
  for (ids in list(1e5 * 1:12, 1e15 + 1:12, 1:12 / 3, as.Date("2020-01-01") + 1:12, accented)) {
    x <- as_bags(data.frame(id = ids[codes], cells[c("a", "b")]), "id")
    table <- data.frame(id = if (is.character(ids)) iconv(ids, "UTF-8", "latin1") else ids, y = patients$status)
    expect_identical(unname(fitted(fit_model(x, table[12:1, ]))), unname(status))
  }
})

test_that("predictions come back in the caller's own labels", {
  reordered <- factor(status, c("unused", "control", "case"), ordered = TRUE)
  other <- fit_model(bags, reordered)
  expect_identical(predict(other, bags), reordered)
  expect_equal(predict(other, bags, type = "prob"), probabilities[, 2:1])
  flags <- stats::setNames(status == "case", names(status))
  expect_identical(predict(fit_model(bags, flags), bags), flags)
  expect_identical(colnames(fitted(fit_model(bags, flags), type = "prob")), c("FALSE", "TRUE"))
  expect_identical(predict(fit_model(bags, flags + 0L), bags), flags + 0)
  expect_identical(predict(fit_model(bags, flags + 9, task = "classify"), bags), flags + 9)
  backwards <- fit_model(status ~ a + b, cells[rev(seq_len(nrow(cells))), ], "id")
  expect_equal(predict(backwards, bags, type = "prob"), probabilities, tolerance = 1e-3)
})

test_that("features are matched by name", {
  expect_equal(predict(model, rev(cells), type = "prob"), probabilities)
  expect_equal(predict(model, split(rev(cells), cells$id), type = "prob")[names(bags), ], probabilities)
  expect_equal(predict(model, as.matrix(cells[c("b", "a")]), bag = cells$id, type = "prob"), probabilities)
  expect_error(predict(model, cells[c("id", "a")]), "\"b\"")
  expect_error(predict(model, as_bags(cells, "id", "a")), "\"b\"")
})

test_that("formulas choose and transform features", {
  features <- function(formula, data = cells, ...) summary(fit_model(formula, data, "id", ...))$features
  expect_warning(expect_identical(features(status ~ .), c("a", "b")), "\"score\"")
  expect_identical(features(status ~ . - score - b), "a")
  expect_identical(features(status ~ . + score), c("a", "b", "score"))
  expect_identical(features(log(score) ~ ., groups = "status"), c("a", "b"))
  expect_identical(features(status ~ a * I(b > 0)), c("a", "I(b > 0)", "a:I(b > 0)"))
  odd <- stats::setNames(cells[1:4], c("id", "CD4 (A)", "1st", "the status"))
  expect_identical(features(`the status` ~ ., odd), c("CD4 (A)", "1st"))
  expect_identical(predict(fit_model(`the status` ~ ., odd, "id"), odd[3:1]), status)

  scaled <- fit_model(score ~ scale(a) + poly(b, 2), cells, "id")
  expect_equal(predict(scaled, cells[cells$id == "p04", 1:3]), fitted(scaled)["p04"], tolerance = 1e-4)
  expect_equal(predict(scaled, split(cells, cells$id))[names(bags)], fitted(scaled), tolerance = 1e-4)
  b <- cells$b
  expect_error(predict(scaled, cells[1:2]), "missing from the new data: \"b\"")
})

test_that("formulas refuse what would mislead", {
  expect_error(fit_model(b ~ a, cells, "id"), "varies within bag")
  expect_error(fit_model(score ~ a + status, cells, "id"), "\"status\" never varies within a bag")
  expect_error(fit_model(score ~ a + score, cells, "id"), "\"score\" is the outcome itself")
  expect_error(fit_model(score ~ a, transform(cells, a = replace(a, 5, NA)), "id"), "row 5, column \"a\"")
  expect_error(fit_model(score ~ 1, cells, "id"), "no features")
  expect_error(fit_model(score ~ ., cells[c("id", "score")], "id"), "no features")
  expect_error(fit_model(score ~ a, cells), "column of ids")
})

test_that("groups reach the fit, in every form", {
  message <- "at least two groups"
  expect_error(fit_model(bags, status, groups = rev(status)), message)
  expect_error(fit_model(bags, cbind(patients[1:2], site = patients$status), groups = "site"), message)
  expect_error(fit_model(status ~ a, cells, "id", groups = cells$status), message)
  expect_error(fit_model(matrices, patients$status, groups = Sys.Date() + (status == "case")), message)
  expect_identical(fitted(fit_model(bags, status, groups = stats::setNames(1:12 %% 5, names(bags)))), status)
  expect_error(fit_model(bags, status, groups = 1:12), "group needs its bag's id")
})

test_that("several outcomes, fitted values and residuals agree", {
  outcomes <- cbind(score, square = score^2)
  several <- fit_model(bags, outcomes[12:1, ])
  expect_equal(fitted(several) + residuals(several), outcomes)
  expect_equal(predict(several, bags), fitted(several), tolerance = 1e-4)
  expect_equal(fitted(fit_model(cbind(score, square = score^2) ~ a + b, cells, "id")), fitted(several))
  expect_equal(residuals(model)[, "case"], (status == "case") - fitted(model, type = "prob")[, "case"])
  expect_error(predict(several, bags, type = "prob"), "needs a classifier")
})

test_that("intervals and novelty come with names", {
  several <- fit_model(bags, cbind(score, square = score^2))
  ends <- predict(several, bags, type = "interval", level = 0.8)
  expect_equal(ends[, "square.fit"], predict(several, bags)[, "square"])
  expect_true(all(ends[, "square.lwr"] < ends[, "square.upr"]))
  novelty <- predict(model, list(known = matrices[[1]], far = matrices[[1]] + 50), type = "novelty")
  expect_gt(novelty[["far"]], novelty[["known"]])
})

test_that("encoders follow set.seed, and travel with their model", {
  train <- function(state, ...) {
    set.seed(state)
    fit_encoder(bags, steps = 5, hidden = c(8, 8), outputs = 3, ...)
  }
  encoded <- function(encoder) as.matrix(encode(encoder, bags))
  encoder <- train(1)
  expect_identical(encoded(encoder), encoded(train(1)))
  expect_false(identical(encoded(encoder), encoded(train(2))))
  expect_identical(encoded(train(1, seed = 7)), encoded(train(2, seed = 7)))
  expect_equal(rowSums(encoded(encoder)^2), rep(1, 180), tolerance = 1e-5)
  expect_identical(as.matrix(predict(encoder, rev(cells))), encoded(encoder))
  expect_identical(encoder_kernel(fit_encoder(bags, steps = 0, hidden = integer(), bandwidth = 2)),
                   gaussian_kernel(2))
  expect_identical(encoded(model_encoder(fit_model(bags, status, encoder))), encoded(encoder))
  expect_error(fit_model(bags, status, encoder = model), "`encoder` must be")
})

test_that("objects print, summarise and plot", {
  regression <- fit_model(bags, score)
  encoder <- fit_encoder(bags, steps = 3)
  expect_output(print(summary(fit_model(bags, status, select = FALSE))),
                "Classifier \\(ridge\\).*rank +gaussian.*Chosen.*outer.*penalty.*observed +case +control")
  expect_output(print(summary(fit_model(bags, status, learner = "svm"))), "Classifier \\(svm\\).*Chosen.*cost")
  expect_output(print(summary(regression)), "Regression \\(ridge\\).*Residuals")
  expect_output(print(summary(encoder)), "3 steps.*transform")
  expect_output(print(unit), "gaussian(bandwidth=1)", fixed = TRUE)
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  for (object in list(model, regression, encoder, bags, as_bags(list(1:3, 2)))) {
    expect_silent(plot(object, main = "title", xlab = "mine"))
  }
})

test_that("views are chosen by name, and the summary shows what each contributed", {
  expect_identical(summary(model)$views, c("kernel", "quantiles", "clusters"))
  two <- summary(fit_model(bags, status, views = c("kernel", "quantiles")))
  expect_identical(dimnames(two$contributions),
                   list(view = c("kernel", "quantiles"), contribution = c("weight", "loss")))
  expect_output(print(two), "Each view's weight.*weight +loss\\s+kernel +[0-9.]+ +[0-9.]+\\s+quantiles")
  expect_output(print(summary(fit_model(bags, status, views = "clusters"))), "Views: \"clusters\".*Chosen")
  expect_error(fit_model(bags, status, views = "means"), "no view \"means\"", class = "distkern_option_error")
})
