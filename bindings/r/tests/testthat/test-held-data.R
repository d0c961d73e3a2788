# Only the cell types tell cases from controls.
typed <- seeded(local({
  id <- rep(sprintf("p%02d", 1:16), 40)
  case <- id > "p08"
  type <- ifelse(stats::runif(640) < 0.1 + 0.6 * case, "T cell", sample(c("B", "NK"), 640, TRUE))
  data.frame(id, a = stats::rnorm(640), type, status = ifelse(case, "case", "control"))
}))
typed_status <- c(tapply(typed$status, typed$id, unique))
chances <- function(model, new) ignoring("far outside", predict(model, new, type = "prob"))

test_that("text and factors become the features that one would code by hand", {
  by_hand <- with(typed, cbind(a, `type=B` = type == "B", `type=NK` = type == "NK", `type=T cell` = type == "T cell"))
  expected <- as_bags(by_hand, bag = typed$id)
  expect_warning(x <- as_bags(typed, "id"), "never vary within a bag: \"status\"")
  expect_same_bags(x, expected)
  reordered <- transform(typed[1:3], type = factor(type, c("unused", "T cell", "NK", "B")))
  for (table in list(reordered, tibble::as_tibble(reordered), data.table::as.data.table(typed[1:3]))) {
    expect_same_bags(as_bags(table, "id"), expected)
  }
  own_levels <- lapply(split(typed[2:3], typed$id), transform, type = factor(type, unique(type)))
  expect_same_bags(as_bags(own_levels), expected)
})

test_that("new data may reorder, lack or add levels, for every kind of model", {
  plain <- fit_model(as_bags(typed, "id", features = c("a", "type")), typed_status, seed = 1)
  file <- tempfile()
  save_model(plain, file)
  expected <- chances(plain, typed)
  expect_identical(unname(expected[, "case"] > 0.5), as.vector(typed_status == "case"))
  only_t <- typed[typed$id == "p09" & typed$type == "T cell", ]
  for (model in list(plain, load_model(file), fit_model(status ~ ., typed, bag = "id", seed = 1))) {
    of <- function(new) chances(model, split(new[c("type", "a")], new$id))
    expect_equal(of(transform(typed, type = factor(type, c("T cell", "NK", "B")))), expected)
    expect_equal(of(only_t)[1, ], chances(plain, rbind(only_t, typed[typed$id == "p01", ]))[1, ], tolerance = 1e-5)
    expect_warning(of(transform(typed, type = replace(type, 1, "blast"))), "never seen .*\"type=blast\"")
  }
  expect_error(predict(plain, transform(typed, a = format(a))), "are not: \"a\"")
})

test_that("numbers are categories only when asked", {
  numbered <- transform(typed, type = match(type, unique(type)))
  model <- fit_model(as_bags(numbered, "id", c("a", "type"), text_features = "type"), typed_status)
  expect_identical(as.character(predict(model, numbered)), as.vector(typed_status))
  expect_error(as_bags(transform(typed[1:2], a = format(a)), "id"), "\"a\" holds numbers as text")
  expect_error(as_bags(cbind(typed[1:2], cell = paste0("c", 1:640)), "id"), "\"cell\" has 640 different texts")
  expect_error(fit_model(status ~ a + site, cbind(typed, site = substring(typed$id, 3)), "id"), "\"site\" never varies")
})

test_that("missing values follow the policy, in new data too", {
  holed <- transform(typed, a = replace(a, 3:5, NA), type = replace(type, 20:21, c(NA, "")))
  features <- c("a", "type")
  expect_error(as_bags(holed, "id", features), "row 3, column \"a\" is missing", class = "distkern_data_error")
  expect_warning(x <- as_bags(holed, "id", features, missing = "drop_points"), "left out 5 of 640 points")
  complete <- typed[-c(3:5, 20:21), ]
  expect_equal(as.matrix(x), as.matrix(as_bags(complete, "id", features)))
  models <- ignoring("left out 5", list(
    fit_model(x, typed_status), fit_model(status ~ ., holed, "id", missing = "drop_points")
  ))
  for (model in models) {
    expect_warning(found <- chances(model, holed), "left out 5 of 640 points")
    expect_equal(found[names(typed_status), ], chances(model, complete)[names(typed_status), ])
  }
  absent <- transform(typed[1:3], a = replace(a, id == "p04", NA))
  expect_error(as_bags(absent, "id", missing = "impute"), "\"a\" is missing altogether in these bags: \"p04\"")
})

test_that("panels are joined by id, and work in every call that can take them", {
  counts <- count_bags(typed[640:1, ], bag = "id", item = "type")
  marker <- as_bags(typed, "id", features = "a")
  x <- join_panels(marker = marker, types = counts)
  expect_output(print(x), "16 bags with 2 panels.*Panel types: 16 count bags")
  expect_identical(summary(x)$points.marker, rep(40, 16))
  expect_same_bags(panel(unserialize(serialize(x[3:4], NULL)), "marker"), marker[3:4])
  model <- fit_model(x, typed, outcome = "status")
  expect_identical(as.character(predict(model, x)), as.vector(typed_status))
  expect_output(print(summary(model)), "types: abundances")
  expect_identical(feature_importance(model, x)$name[1], "types: T cell")
  expect_identical(dim(explain(model, panel(x, "marker"))), c(640L, 2L))
  expect_output(print(cross_validate(x, typed_status, folds = 3, repeats = 1)), "abundances")
  expect_lt(test_groups(x, typed_status)$p.value, 0.01)
  expect_output(print(map_bags(x)), "16")
  for (call in list(gram, distances, as.matrix, as.list, plot, fit_encoder, function(x) explain(model, x))) {
    expect_error(call(x), "with panel\\(\\)")
  }
  expect_error(predict(model, typed), "join_panels")
  expect_error(join_panels(list(a = marker[-2], b = counts)), "\"a\" lacks the bags \"p02\"")
  expect_warning(expect_length(join_panels(a = marker[-2], b = counts, missing = "drop_bags"), 15), "left out 1 of 16")
  aged <- function(age) with_covariates(marker, data.frame(id = names(marker), age))
  expect_error(join_panels(a = aged(1:16), b = aged(2:17)), "\"age\" differs between the panels")
})
