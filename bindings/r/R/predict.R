#' Use a model
#'
#' Predictions for new bags and for the training bags. Features are matched by name, so new data may have
#' its columns in any order, and others besides.
#'
#' `fitted()`, `residuals()` and `summary()` describe the fit to the training bags, which flatters the model:
#' judge it with [cross_validate()]. `summary()` also says what each view contributed, and which settings were
#' chosen. `fitted()`, `residuals()` and its [plot][distkern-plots] are errors for a model from [load_model()], since a
#' file holds no labels.
#'
#' `predict()` warns about bags that lie far outside the training data, and names them and their features.
#'
#' @param object A model from [fit_model()].
#' @param newdata Bags, or anything that [as_bags()] takes. A data frame is read as the training data was.
#'   Without it or `data`, `predict()` is `fitted()`.
#' @param ... Settings. For a classifier, `type = "prob"` or `type = "score"` gives a value for each class,
#'   and `type = "class"` is the default. Scores are log probabilities, up to a constant for each bag.
#'   For a regression, `type = "interval"` gives the columns `fit`, `lwr` and `upr`, at `level`.
#'   For a survival model, `type = "risk"` is the default: the hazard relative to an average training bag, as for
#'   `coxph()`. `type = "score"` or `"lp"` is its logarithm, and `type = "survival"` is the chance of outlasting each
#'   of `times`, which is `NA` beyond the training bags' follow-up.
#'   `type = "novelty"` says how far each bag is from the training bags, or a feature or covariate beyond its
#'   training range; distrust predictions well above 1.
#'   `missing` and `max_levels` say how to read new data, as in [as_bags()].
#'   `fitted()` and `residuals()` take `held_out = TRUE`, to predict each bag by a fit that left it out.
#' @param bag,weights As in [as_bags()], if they differ from those of the training data.
#' @param covariates For a model with covariates, a table that has them, if the new data does not. As in
#'   [fit_model()], it may instead name them as columns of `data`.
#' @param data A table that has the model's covariates for these bags. If no other new data is given, it is a table
#'   of points, as with a formula.
#' @return A vector named by bag: numbers, or classes in the type of the labels (a factor for text). For
#'   several outcomes, probabilities, scores or survival curves, a matrix with a row for each bag.
#'
#'   A classifier's residuals are a matrix: 1 for the observed class and 0 for the others, less the
#'   probabilities. A survival model's are its martingale residuals, with every bag weighed equally.
#' @examples
#' model <- fit_model(Diet ~ weight + Time, ChickWeight[ChickWeight$Chick != 50, ], bag = "Chick")
#' predict(model, ChickWeight[ChickWeight$Chick == 50, ])
#' head(fitted(model, type = "prob"))
#' head(residuals(model, held_out = TRUE))
#' predict(model, ChickWeight[ChickWeight$Chick == 50, ], type = "novelty")
#' summary(model)
#' plot(model)
#' @export
predict.distkern_model <- function(object, newdata = NULL, ..., bag = NULL, weights = NULL, covariates = NULL,
                                   data = NULL) {
  if (is.null(newdata) && is.null(data)) {
    return(fitted(object, ...))
  }
  x <- model_bags(object, newdata, bag, weights, covariates, data, list(...))
  predictions("predict", object, x, without_reading(list(...)), x = bags_handle(x))
}

#' @rdname predict.distkern_model
#' @export
fitted.distkern_model <- function(object, ...) {
  predictions("model_fitted", object, object, list(...))
}

# `rows` is the bags that are predicted, or the model for its training bags.
predictions <- function(name, model, rows, settings, ...) {
  handle <- handle_of(model, "model")
  if (identical(settings[["type"]], "class") && fact(model, "task") %in% c("classify", "multilabel")) {
    settings[["type"]] <- "response"
  } else if (identical(settings[["type"]], "lp")) {
    settings[["type"]] <- "score"
  }
  width <- native("prediction_width", model = handle, .settings = settings)$value
  shapes <- list(value = c(fact(rows, "bags"), width))
  values <- native(name, model = handle, shapes = shapes, ..., .settings = settings)$value
  switch(as.character(settings[["type"]] %||% "response"),
    novelty = stats::setNames(values[, 1L], fact(rows, "names")),
    interval = structure(values, dimnames = list(fact(rows, "names"), interval_names(model))),
    survival = structure(nan_as_na(values), dimnames = list(
      fact(rows, "names"), if (is.numeric(settings[["times"]])) settings[["times"]] else fact(model, "times")
    )),
    response = present(if (fact(model, "task") == "multilabel") values == 1 else values, model, rows),
    present(values, model, rows)
  )
}

interval_names <- function(model) {
  ends <- c("fit", "lwr", "upr")
  if (fact(model, "outputs") == 1) {
    return(ends)
  }
  paste(rep(fact(model, "output_names") %||% seq_len(fact(model, "outputs")), each = 3L), ends, sep = ".")
}

is_classifier <- function(model) {
  fact(model, "task") == "classify"
}

is_regression <- function(model) {
  fact(model, "task") == "regress"
}

kind_of_model <- function(model) {
  switch(fact(model, "task"),
    classify = if (is.null(fact(model, "ordered"))) "classifier" else "classifier of ordered classes",
    regress = "regression", multilabel = "classifier of yes/no labels", survival = "survival model"
  )
}

present <- function(values, model, rows) {
  names <- fact(rows, "names")
  if (ncol(values) == 1L) {
    return(stats::setNames(if (is_classifier(model)) class_values(model)[values + 1] else values[, 1L], names))
  }
  by_column(values, model, names)
}

by_column <- function(values, model, names = NULL) {
  dimnames(values) <- list(names, column_names(model))
  values[, column_order(model), drop = FALSE]
}

column_names <- function(model) {
  if (is_classifier(model)) id_text(class_values(model)) else fact(model, "output_names")
}

# Classes come in the order of the caller's levels.
column_order <- function(model) {
  if (is_classifier(model)) order(class_values(model)) else TRUE
}

observed <- function(model) {
  values <- fact(model, "observed")
  if (fact(model, "task") == "survival") {
    return(structure(values, dimnames = list(fact(model, "names"), c("time", "event"))))
  }
  present(values, model, model)
}

#' @rdname predict.distkern_model
#' @export
residuals.distkern_model <- function(object, ...) {
  if (fact(object, "task") == "survival") {
    known <- data.frame(observed(object), score = fitted(object, ..., type = "score"))
    cox <- survival::coxph(survival::Surv(time, event) ~ offset(score), known, timefix = FALSE)
    return(stats::setNames(stats::residuals(cox), fact(object, "names")))
  }
  if (!is_classifier(object)) {
    return(-fitted(object, ..., type = if (!is_regression(object)) "prob") + observed(object))
  }
  probabilities <- fitted(object, type = "prob", ...)
  -probabilities + outer(id_text(observed(object)), colnames(probabilities), "==")
}
