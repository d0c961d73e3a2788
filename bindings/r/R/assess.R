#' Score a model on another cohort
#'
#' Measures a fitted model on bags that it has not seen, such as those of another hospital. Beside the measures of
#' [cross_validate()], it says whether the predictions mean what they say: the Brier score is the mean squared error
#' of the probabilities, and the calibration curve sets predictions beside what happened.
#'
#' @inheritParams fit_model
#' @inheritParams predict.distkern_model
#' @param model A model from [fit_model()] or [load_model()].
#' @param x Bags, or anything that [predict()][predict.distkern_model] takes.
#' @param y Their labels, given as to [fit_model()]. They need not have all the model's classes.
#' @param groups Each bag's group, such as its patient, given like `y` or as the name of its column. The intervals
#'   count each group once.
#' @param bag The name of the column of ids, if it differs from that of the training data.
#' @param ... Settings: `level` for the intervals, and for a survival model the `horizon`, which is the time by which
#'   the Brier score and the curve count events. Its default is the median time of these bags' events.
#' @return A list of class `distkern_assessment`:
#'   * `measures`: a data frame of the measures, with their intervals.
#'   * `calibration`: a data frame with a row for each class or outcome and each bin of bags with like predictions. It
#'     has their mean `predicted` value, what was `observed` with its interval, and the number of `bags`.
#'   * `predictions`, what was `observed`, and the other entries of the library's report.
#'
#'   See also its [plots][distkern-plots] and [tables][distkern-tables].
#' @examples
#' x <- as_bags(ChickWeight, bag = "Chick", features = c("weight", "Time"))
#' first_diet <- setNames(1:50 <= 20, 1:50)
#' model <- fit_model(x[seq(1, 50, 2)], first_diet)
#' result <- assess(model, x[seq(2, 50, 2)], first_diet)
#' result
#' plot(result)
#' @export
assess <- function(model, x, y, groups = NULL, ..., outcome = NULL, bag = NULL, weights = NULL, covariates = NULL) {
  y <- if (!missing(y)) plain_table(y)
  covariates <- plain_table(covariates)
  needed <- fact(model, "covariates")
  in_labels <- is.data.frame(y) && length(needed) > 0L && all(needed %in% names(y))
  reads_ids <- in_labels || is.data.frame(covariates) || !inherits(x, c("distkern_bags", "list"))
  x <- model_bags(model, x, if (reads_ids) bag, weights, covariates, if (in_labels) y)
  problem <- problem_from_bags(x, y, NULL, list(groups = groups), list(), if (in_labels) needed,
                               if (is.data.frame(y)) bag, outcome)
  # A table with no column to spare for ids goes with the labels.
  if (is.data.frame(covariates) && all(names(covariates) %in% needed)) {
    x <- attach_covariates(x, columns_beside_labels(covariates, "covariates", x, problem$rows), NULL)
  }
  problem$labels$values <- as_outputs_of(model, problem$labels)
  info <- with_labels(problem$labels, extras = problem$extras, function(labels) {
    native("assess", model = model$handle, x = bags_handle(x), labels = labels, .settings = list(...))$value
  })
  result <- list(info = info, levels = model[["levels"]], ordered = model[["ordered"]])
  result <- c(list(
    measures = measures_in(info)[1:3], calibration = calibration_table(info$calibration, result),
    predictions = by_column(info$predictions, result, info[["names"]]), observed = observed(result)
  ), result)
  structure(c(result, info[setdiff(names(info), names(result))]), class = "distkern_assessment")
}

# The library says which outputs are absent, if it gets even a single column as a named output.
as_outputs_of <- function(model, labels) {
  values <- labels$values
  if (length(fact(model, "output_names")) < 2L || !is_number(values) || NCOL(values) > 1L) {
    return(values)
  }
  matrix(as_numbers(values), dimnames = list(NULL, colnames(values) %||% labels$outcome))
}

# A row for each bin that has bags.
calibration_table <- function(curves, result) {
  names <- column_names(result) %||% dimnames(curves)[[1L]] %||% seq_len(nrow(curves))
  rows <- lapply(seq_along(names)[column_order(result)], function(column) {
    data.frame(outcome = as.character(names[column]), nan_as_na(curves[column, , ]))
  })
  table <- do.call(rbind, rows)
  `rownames<-`(table[table$bags > 0, ], NULL)
}

#' @export
print.distkern_assessment <- function(x, digits = 3L, ...) {
  cat("Assessment of a ", kind_of_model(x), " on ", counted(x$bags, "bag"), "\n\n", sep = "")
  print(with_intervals(x, as.matrix(x$measures), "model", digits), quote = FALSE, right = TRUE)
  if (!is.null(x[["horizon"]])) {
    cat("\nThe Brier score counts events by time ", format(x$horizon, digits = digits), "\n", sep = "")
  }
  cat_left_out(x)
  invisible(x)
}
