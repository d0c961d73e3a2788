#' How good is the model?
#'
#' Estimates how well [fit_model()], with the same arguments, would predict new bags. Each fold is an ordinary
#' fit to the other folds: transforms, bandwidths, the search and any encoder are fitted afresh. A formula's
#' terms are computed once, from all rows.
#'
#' Simpler models are validated on the same folds: one of the bags' means, one of their quantiles and one of their
#' clusters (or of their abundances, for counts), and one of the covariates alone, if there are any. If the means do
#' as well as the model, the distributions add nothing. If the covariates do, the points add nothing.
#'
#' Identical bags stay in one fold, with a warning.
#'
#' @inheritParams fit_model
#' @param x Bags, a list that [as_bags()] takes, or a kernel matrix.
#' @param encoder An encoder from [fit_encoder()], whose settings train a new one in each fold.
#' @param folds The number of folds, which are stratified by class. Or the fold that tests each bag, given like
#'   `groups`. A matrix, or the names of several columns, gives a round for each. Logical values give one split
#'   that tests the `TRUE` bags.
#' @param ... The settings of [fit_model()], and `repeats`, `level` for the intervals, `permutations` for a
#'   p-value, `baselines = FALSE` to skip the simpler models, and `share = TRUE` to fit the views just once.
#' @return A list of class `distkern_validation`:
#'   * `measures`: a data frame of accuracy, balanced accuracy and AUC, of each outcome's RMSE, or of concordance,
#'     with intervals and the same for the bags' means. AUC and concordance compare bags within their fold, or by
#'     `ranks` if a fold has none to compare.
#'   * `baselines`: an array of the simpler models by measure by `estimate`, `lower` and `upper`. `differences` has
#'     that shape too, and holds the model's measure minus the simpler one's, with a paired interval.
#'   * `p_value` and `distinct_shuffles`, if `permutations` was set.
#'   * `predictions`: held-out probabilities, values or risks, bags by classes or outcomes by rounds. `NA` for a
#'     bag that no fold tests.
#'   * `ranks`: except in a regression, where each bag falls among its fold's training bags, from 0 to 1, in the shape
#'     of `predictions`. Unlike probabilities, ranks can be compared between folds.
#'   * `observed`, and the `fold` that tested each bag in each round.
#'   * The other entries of the library's report, such as the `confusion` table of a classifier.
#'
#'   Printing compares the simpler models by AUC, RMSE or concordance. `summary()` adds their other measures, and the
#'   confusion table or the errors. See also its [plots][distkern-plots] and [tables][distkern-tables].
#' @examples
#' set.seed(1)
#' result <- cross_validate(Diet ~ weight + Time, ChickWeight, bag = "Chick", folds = 3)
#' summary(result)
#' plot(result)
#'
#' x <- as_bags(ChickWeight, bag = "Chick", features = c("weight", "Time"))
#' chicks <- data.frame(Chick = 1:50, first_diet = 1:50 <= 20, half = 1:2)
#' cross_validate(x, chicks, folds = "half", permutations = 19)
#' @export
cross_validate <- function(x, ...) {
  UseMethod("cross_validate")
}

#' @rdname cross_validate
#' @export
cross_validate.default <- function(x, y, encoder = NULL, groups = NULL, ..., folds = NULL, bag_weights = NULL,
                                   covariates = NULL, adjust = NULL, bag = NULL, outcome = NULL) {
  extras <- list(groups = groups, bag_weights = bag_weights, folds = given_folds(folds))
  validate_problem(problem_from_bags(x, y, encoder, extras, list(...), covariates, bag, outcome, adjust), folds)
}

#' @rdname cross_validate
#' @export
cross_validate.formula <- function(formula, data, bag, encoder = NULL, groups = NULL, weights = NULL, ...,
                                   folds = NULL, bag_weights = NULL, covariates = NULL, adjust = NULL) {
  extras <- list(groups = groups, bag_weights = bag_weights, folds = given_folds(folds))
  problem <- problem_from_formula(formula, data, bag, weights, encoder, extras, list(...), covariates, adjust)
  validate_problem(problem, folds)
}

given_folds <- function(folds) {
  if (is.list(folds)) {
    fail("`folds` must be a number, or the fold of each bag as a vector, a matrix or a column's name; not a list")
  }
  if (!is.numeric(folds) || length(folds) != 1L) folds
}

validate_problem <- function(problem, folds) {
  if (is.null(given_folds(folds))) {
    problem$settings[["folds"]] <- folds
  }
  info <- solve_problem("cross_validate", problem)
  y <- problem$labels$values
  result <- list(info = info, levels = levels(y), ordered = is.ordered(y))
  result <- c(list(
    measures = measures_in(info), p_value = info[["p_value"]],
    observed = observed(result), fold = without_axis_names(t(nan_as_na(info$fold)))
  ), lapply(info[names(info) %in% c("predictions", "ranks")], by_round, result), result)
  structure(c(result, info[setdiff(names(info), names(result))]), class = "distkern_validation")
}

# An array of rounds by bags by columns, as bags by columns by rounds.
by_round <- function(values, result) {
  values <- aperm(nan_as_na(values), c(2L, 3L, 1L))
  `dimnames<-`(values, list(fact(result, "names"), column_names(result), NULL))[, column_order(result), , drop = FALSE]
}

nan_as_na <- function(values) {
  replace(values, is.nan(values), NA)
}

is_measure <- function(entry) {
  length(dim(entry)) < 3L && identical(colnames(rbind(entry)), c("estimate", "lower", "upper"))
}

# A row for each measure in the report, or for each of its outcomes.
measures_in <- function(info) {
  rows <- function(name) {
    own <- rbind(info[[name]])
    rownames(own) <- if (nrow(own) == 1L) name else paste(name, rownames(own) %||% seq_len(nrow(own)))
    cbind(own, rbind(info[[paste0("baseline_", name)]] %||% (NA * own)))
  }
  table <- do.call(rbind, lapply(grep("^baseline", names(Filter(is_measure, info)), value = TRUE, invert = TRUE), rows))
  colnames(table)[4:6] <- c("baseline", "baseline_lower", "baseline_upper")
  data.frame(table, row.names = make.unique(rownames(table)))
}

# The positions of the measures that models are compared by.
main_measures <- function(measures) {
  grep(if ("concordance" %in% measures) "^concordance" else "^(auc|rmse)", measures)
}

# A matrix of estimates and the ends of their intervals, as text. In a regression, each row has the decimal places
# that give its `scale` enough digits.
with_intervals <- function(result, values, title, digits, scale = values[, 1L]) {
  places <- if (is_regression(result)) pmax(0, digits - ceiling(log10(scale + (scale == 0)))) else digits
  text <- array(sprintf("%.*f", places, values), dim(values))
  matrix(c(text[, 1L], paste(text[, 2L], "to", text[, 3L])), ncol = 2L,
         dimnames = list(rownames(values), c(title, paste0(100 * result$level, "% interval"))))
}

#' @export
print.distkern_validation <- function(x, digits = 3L, ...) {
  tested <- sum(!is.na(x$fold[, 1L]))
  cat("Cross-validation of a ", kind_of_model(x), " on ", counted(x$bags, "bag"),
      ": ", counted(x$rounds, "round"), " of ", counted(max(x$fold, na.rm = TRUE), "fold"),
      if (tested < x$bags) paste(", which tests", tested), "\n\n", sep = "")
  print(with_intervals(x, as.matrix(x$measures[1:3]), "model", digits), quote = FALSE, right = TRUE)
  for (main in main_measures(colnames(x[["baselines"]]))) {
    cat("\nSimpler models on the same folds. A difference", if (is_regression(x)) "below" else "above",
        "0 is the model's gain:\n")
    part <- function(name, title) {
      with_intervals(x, asplit(x[[name]], 2L)[[main]], title, digits, x$measures$estimate[main])
    }
    shown <- cbind(part("baselines", colnames(x$baselines)[main]), part("differences", "difference"))
    print(`rownames<-`(shown, paste(rownames(shown), "only")), quote = FALSE, right = TRUE)
  }
  cat_left_out(x)
  cat_names("Adjusted for", fact(x, "confounders"))
  if (!is.null(x$p_value)) {
    cat("\np-value ", format(x$p_value, digits = digits), ", from ", counted(fact(x, "permutations"), "permutation"),
        " of the labels\n", sep = "")
  }
  invisible(x)
}

#' @rdname cross_validate
#' @param object The result of `cross_validate()`.
#' @export
summary.distkern_validation <- function(object, ...) {
  object$held_out <- if (is_classifier(object)) {
    classes <- id_text(sort(class_values(object)))
    counts <- object$confusion[column_order(object), column_order(object)]
    as.table(array(as.integer(counts), dim(counts), list(observed = classes, predicted = classes)))
  } else if (is_regression(object)) {
    errors <- c(object$observed) - object$predictions
    t(apply(errors, 2L, function(error) summary(error[!is.na(error)])))
  }
  class(object) <- c("distkern_validation_summary", class(object))
  object
}

#' @export
print.distkern_validation_summary <- function(x, digits = 3L, ...) { # nolint: object_length_linter.
  NextMethod()
  title <- paste0("Held-out ", if (is_classifier(x)) "classes" else "errors", if (x$rounds > 1L) ", over all rounds")
  cat_table(title, drop(x[["held_out"]]), digits)
  cat_tables(Filter(Negate(is_measure), x$info[names(x$info) != "confusion"]), digits)
  invisible(x)
}
