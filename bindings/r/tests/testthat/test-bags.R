test_that("every form of input gives the same bags", {
  points <- as.matrix(cells[c("a", "b")])
  expect_identical(names(bags), patients$id)
  expect_equal(as.list(bags), matrices, ignore_attr = "dimnames")
  expect_equal(as.matrix(bags), points)
  expect_same_bags(as_bags(matrices))
  expect_same_bags(as_bags(points, bag = cells$id))
  expect_same_bags(as_bags(do.call(rbind, matrices), sizes = sapply(matrices, nrow)))
  expect_same_bags(as_bags(by(cells[c("a", "b")], factor(cells$id, patients$id), identity)))
  expect_same_bags(as_bags(I(points), bag = factor(cells$id, c("unused", rev(patients$id)))))
  frames <- lapply(matrices, as.data.frame)
  frames[[2]] <- frames[[2]][2:1]
  frames[[3]] <- matrices[[3]][, 2:1]
  expect_same_bags(as_bags(frames))
})

test_that("tibbles, data.tables and odd column names work", {
  skip_if_not_installed("tibble")
  skip_if_not_installed("data.table")
  table <- stats::setNames(cells[1:3], c("patient id (`new`)", "a", "b"))
  expect_same_bags(as_bags(tibble::as_tibble(table), "patient id (`new`)"))
  expect_same_bags(as_bags(data.table::as.data.table(table), "patient id (`new`)"))
  expect_same_bags(as_bags(lapply(matrices, data.table::as.data.table)))
})

test_that("integer, logical and matrix columns are features", {
  table <- data.frame(id = c(1, 1, 2), count = c(3L, 4L, 5L), flag = c(TRUE, FALSE, TRUE))
  table$pc <- matrix(1:6, 3)
  expected <- cbind(count = 3:5, flag = c(1, 0, 1), pc.1 = 1:3, pc.2 = 4:6)
  expect_identical(as.matrix(as_bags(table, "id")), expected)
  expect_identical(as.matrix(as_bags(table, "id", features = c("pc.2", "flag"))), expected[, c(4, 2)])
})

test_that("one row, one column and one bag work", {
  expect_identical(as_bags(data.frame(id = "x", a = 2), "id")[["x"]], cbind(a = 2))
  expect_identical(as_bags(list(1:3, 4))[[2]], matrix(4))
  expect_identical(as_bags(c(1, 2, 3), bag = c("u", "v", "u"))$u, matrix(c(1, 3)))
  expect_equal(gram(list(matrix(1:3, 1)), kernel = unit), matrix(1))
})

test_that("ids of any type name the bags", {
  named <- function(ids) names(as_bags(seq_along(ids), bag = ids))
  expect_identical(named(c(1e5, 0.5, 1e5, 123456789012345)), c("100000", "0.5", "123456789012345"))
  expect_identical(named(as.Date("2020-03-01") + c(1, 0, 1)), c("2020-03-02", "2020-03-01"))
  expect_identical(named(c(TRUE, FALSE)), c("TRUE", "FALSE"))
  expect_identical(named(c("Zo\u00eb", iconv("Zo\u00eb", "UTF-8", "latin1"), "\u60a3")), c("Zo\u00eb", "\u60a3"))
  expect_identical(named(c("NA", "007", "7")), c("NA", "007", "7"))
  expect_error(named(as.Date("2020-03-01") + c(0, 0.5)), "different bag ids print as")
  for (ids in list(c("a", NA), factor(c("a", NA)), c(1L, NA), as.Date(c("2020-03-01", NA)))) {
    expect_error(named(ids), "bag id of row 2 is missing", class = "distkern_data_error")
  }
})

test_that("integer64 keeps its value, even before bit64 is loaded", {
  skip_if_not_installed("bit64")
  ids <- c("9007199254740992", "9007199254740993")
  table <- data.frame(id = bit64::as.integer64(ids), count = bit64::as.integer64(c(5, -7)))
  found <- in_new_process(function(table) as.list(distkern::as_bags(table, "id")), table)
  expect_identical(found, stats::setNames(list(cbind(count = 5), cbind(count = -7)), ids))
})

test_that("columns that describe the whole bag are features only when named", {
  for (make in list(function() as_bags(cells, "id"), function() as_bags(split(cells[-1], cells$id)))) {
    expect_warning(expect_warning(x <- make(), "\"status\""), "\"score\"", class = "distkern_warning")
    expect_same_bags(x[names(bags)])
  }
  expect_identical(colnames(as.matrix(as_bags(cells, "id", c("score", "a")))), c("score", "a"))
})

test_that("weights act as repeated points", {
  expected <- gram(list(u = c(0, 0, 1), v = 2), kernel = unit)
  table <- data.frame(id = c("u", "v", "u"), a = c(0, 2, 1), w = c(2L, 5L, 1L))
  expect_equal(gram(as_bags(table, "id", weights = "w"), kernel = unit), expected, tolerance = 1e-6)
  expect_equal(gram(as_bags(split(table[-1], table$id), weights = "w"), kernel = unit), expected, tolerance = 1e-6)
  listed <- as_bags(list(u = 0:1, v = 2), weights = list(v = 1, u = 2:1))
  expect_equal(gram(listed, kernel = unit), expected, tolerance = 1e-6)
  expect_error(as_bags(list(u = 0:1, v = 2), weights = list(1, 2:1)), "bag \"u\" has 1 weights for 2 rows")
  expect_error(as_bags(table, "id", "a", weights = c(1, -1, 1)), "weight at bag \"v\", row 2")
})

test_that("bad input is named", {
  table <- cells[1:3]
  expect_error(as_bags(table), "needs the column of its bag ids")
  expect_error(as_bags(table, "ID"), "missing from the data: \"ID\"")
  expect_error(as_bags(table, 1:2), "2 values for 180 rows")
  expect_error(as_bags(table[0, ], "id"), "no rows")
  expect_error(as_bags(table["id"], "id"), "no features")
  expect_error(as_bags(cbind(table, a = 1), "id"), "repeated in the data: \"a\"")
  expect_error(as_bags(cbind(table, day = Sys.Date() + 1:2), "id"), "are not: \"day\"")
  expect_error(as_bags(as.matrix(table), bag = table$id), "not character matrix")
  expect_error(as_bags(list(u = cbind(a = 1, b = 2), v = cbind(a = 1))), "columns of bag \"v\" .* it lacks \"b\"")
  expect_error(as_bags(list(diag(2), diag(3))), "bag 2 has 3 features")
  expect_error(as_bags(list(diag(2), matrix(0, 0, 2))), "bag 2 is empty")
  expect_error(as_bags(list(1, NULL)), "bag 2 must be")
  expect_error(as_bags(list()), "no bags")
  expect_error(as_bags(diag(3), sizes = c(1, 1)), "add up to 2")
  table$b[7] <- NA
  expect_error(as_bags(table, "id"), paste0("bag \"", table$id[7], "\", row 7, column \"b\" is missing"))
})

test_that("bags index like a list, and cannot be changed", {
  expect_length(bags, 12)
  expect_identical(names(bags[-(1:10)]), patients$id[11:12])
  expect_identical(names(bags[factor(c("p09", "p02"))]), c("p09", "p02"))
  expect_identical(names(bags[status == "case"]), names(status)[status == "case"])
  expect_identical(names(rev(head(bags, 2))), patients$id[2:1])
  expect_identical(sapply(split(bags, status), length), c(case = 6L, control = 6L))
  expect_equal(sapply(bags, colMeans), sapply(matrices, colMeans))
  expect_identical(summary(bags), data.frame(bag = patients$id, points = 15))
  expect_output(print(bags), "12 bags of 15 points, with 2 features")
  expect_output(str(list(bags)), "12 bags")
  expect_error(for (bag in bags) NULL, "invalid for")
  expect_error(bags[13], "beyond the 12 bags")
  expect_error(bags["p99"], "\"p99\"")
  expect_error(bags[0], "at least one bag")
  expect_error(names(bags) <- 1:12, "cannot be changed")
  expect_error(bags[[1]] <- 1, "cannot be changed")
})

test_that("a logical index is a mask", {
  expect_identical(names(bags[1:3][c(FALSE, TRUE, TRUE)]), patients$id[2:3])
  expect_identical(names(bags[1:4][c(FALSE, TRUE)]), patients$id[c(2, 4)])
  expect_error(bags[1:2][c(TRUE, NA)], "is NA")
  expect_error(bags[1:2][c(TRUE, FALSE, TRUE)], "beyond the 2 bags")
  expect_error(bags[FALSE], "at least one bag")
})

test_that("text is left out if it describes the whole bag, and refused if it is ids", {
  table <- data.frame(cells[1:3], site = factor(cells$status), note = NA_character_)
  expect_warning(x <- as_bags(table, "id"), "not numbers.*\"site\", \"note\"")
  expect_same_bags(x)
  table <- data.frame(cells[1:3], note = paste("cell", 1:180))
  expect_error(as_bags(table, "id"), "\"note\" looks like ids", class = "distkern_data_error")
  expect_error(as_bags(split(table[-1], table$id)), "\"note\" looks like ids", class = "distkern_data_error")
  expect_error(as_bags(cells[c("id", "status")], "id"), "no features")
})
