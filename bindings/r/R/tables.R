#' Results as tables
#'
#' `as.data.frame()` gives a result's main table. `tidy()`, from the generics or broom package, gives the same with
#' broom's names for intervals, and `glance()` gives one row.
#'
#' | result | `as.data.frame()` and `tidy()` have a row for | `glance()` has |
#' | --- | --- | --- |
#' | [fit_model()] | each view, with its weight and its held-out loss alone | the task, the learner and its loss |
#' | [cross_validate()] | each measure of the model, and of each simpler model | the measures |
#' | [assess()] | each measure | the measures |
#' | [test_groups()], [test_bags()] | each term, with its effect size | the statistic and the p-value |
#' | [map_bags()] | each bag, with its coordinates | what each axis explains |
#' | [feature_importance()] | each feature | the most important one |
#'
#' @examples
#' as.data.frame(cross_validate(Diet ~ weight + Time, ChickWeight, bag = "Chick", folds = 3))
#' @name distkern-tables
NULL

with_tidy_names <- function(table) {
  broom <- c(lower = "conf.low", upper = "conf.high", p_value = "p.value", p_adjusted = "adj.p.value",
             effect = "estimate")
  names(table) <- ifelse(names(table) %in% names(broom), broom[names(table)], names(table))
  table
}

# Those of `values` that are there.
one_row <- function(values) {
  data.frame(lapply(values[lengths(values) == 1L], unname), check.names = FALSE)
}

measures_row <- function(x, ...) {
  one_row(c(stats::setNames(as.list(x$measures$estimate), rownames(x$measures)), list(..., nobs = x$bags)))
}

# nolint start: object_name_linter, object_length_linter.

#' @export
as.data.frame.distkern_model <- function(x, ...) {
  views <- fact(x, "contributions") %||% matrix(c(1, NA), 1L, dimnames = list(fact(x, "method"), c("weight", "loss")))
  data.frame(view = rownames(views), views, row.names = NULL)
}

#' @exportS3Method generics::tidy
tidy.distkern_model <- function(x, ...) {
  with_tidy_names(as.data.frame(x))
}

#' @exportS3Method generics::glance
glance.distkern_model <- function(x, ...) {
  one_row(c(x$info[c("task", "learner", "penalty", "cost", "selection_loss", "points")], nobs = fact(x, "bags")))
}

#' @export
as.data.frame.distkern_validation <- function(x, ...) {
  rows <- function(model, values, differences) {
    colnames(differences) <- paste0("difference", c("", "_lower", "_upper"))
    data.frame(model = model, measure = rownames(x$measures), values, differences, row.names = NULL)
  }
  simpler <- lapply(rownames(x[["baselines"]]), function(name) {
    rows(name, rbind(x$baselines[name, , ]), rbind(x$differences[name, , ]))
  })
  do.call(rbind, c(list(rows("model", x$measures[1:3], matrix(NA_real_, 1L, 3L))), simpler))
}

#' @exportS3Method generics::tidy
tidy.distkern_validation <- function(x, ...) {
  with_tidy_names(as.data.frame(x))
}

#' @exportS3Method generics::glance
glance.distkern_validation <- function(x, ...) {
  measures_row(x, p.value = x$p_value, rounds = x$rounds)
}

#' @export
as.data.frame.distkern_assessment <- function(x, ...) {
  data.frame(measure = rownames(x$measures), x$measures, row.names = NULL)
}

#' @exportS3Method generics::tidy
tidy.distkern_assessment <- function(x, ...) {
  with_tidy_names(as.data.frame(x))
}

#' @exportS3Method generics::glance
glance.distkern_assessment <- function(x, ...) {
  measures_row(x, horizon = x[["horizon"]])
}

#' @export
as.data.frame.distkern_test <- function(x, ...) {
  terms <- x$terms %||% data.frame(row.names = "bags")
  tested <- ifelse(seq_len(nrow(terms)) == max(1L, nrow(terms) - 2L), 1, NA)
  data.frame(term = rownames(terms), terms, statistic = tested * unname(x$statistic), p_value = tested * x$p.value,
             row.names = NULL)
}

#' @exportS3Method generics::tidy
tidy.distkern_test <- function(x, ...) {
  with_tidy_names(as.data.frame(x))
}

#' @exportS3Method generics::glance
glance.distkern_test <- function(x, ...) {
  one_row(list(statistic = x$statistic, p.value = x$p.value, permutations = x$parameter,
               r_squared = x$terms$r_squared[nrow(x$terms) - 2L]))
}

#' @export
as.data.frame.distkern_map <- function(x, ...) {
  data.frame(bag = rownames(x$coordinates) %||% seq_len(nrow(x$coordinates)), x$coordinates, row.names = NULL)
}

#' @exportS3Method generics::tidy
tidy.distkern_map <- function(x, ...) {
  with_tidy_names(as.data.frame(x))
}

#' @exportS3Method generics::glance
glance.distkern_map <- function(x, ...) {
  one_row(c(as.list(x$explained), nobs = nrow(x$coordinates)))
}

#' @exportS3Method generics::tidy
tidy.distkern_importance <- function(x, ...) {
  with_tidy_names(as.data.frame(x))
}

#' @exportS3Method generics::glance
glance.distkern_importance <- function(x, ...) {
  with_tidy_names(as.data.frame(x)[which.max(x$importance), ])
}

# nolint end
