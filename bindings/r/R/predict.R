#' Use a model
#'
#' Predictions for new bags and for the training bags. Features are matched by name, so new data may have
#' its columns in any order, and others besides.
#'
#' `fitted()`, `residuals()`, `summary()` and `plot()` describe the fit to the training bags, which flatters
#' the model: judge it on bags that it has not seen.
#'
#' @param object,x A model from [fit_model()].
#' @param newdata Bags, or anything that [as_bags()] takes. A data frame is read as the training data was.
#'   Without it, `predict()` is `fitted()`.
#' @param ... Settings. For a classifier, `type = "prob"` or `type = "score"` gives a value for each class.
#'   For a regression, `type = "interval"` gives the columns `fit`, `lwr` and `upr`. `type = "novelty"` says how
#'   far each bag is from the training bags. `fitted()` also takes `held_out = TRUE`. For `plot()`, graphical
#'   parameters.
#' @param bag,weights As in [as_bags()], if they differ from those of the training data.
#' @return A vector named by bag: numbers, or classes in the type of the labels (a factor for text). For
#'   several outcomes, probabilities or scores, a matrix with a row for each bag.
#'
#'   A classifier's residuals are a matrix: 1 for the observed class and 0 for the others, less the
#'   probabilities.
#' @examples
#' model <- fit_model(Diet ~ weight + Time, ChickWeight[ChickWeight$Chick != 50, ], bag = "Chick")
#' predict(model, ChickWeight[ChickWeight$Chick == 50, ])
#' head(fitted(model, type = "prob"))
#' head(residuals(model))
#' summary(model)
#' plot(model)
#' @export
predict.distkern_model <- function(object, newdata = NULL, ..., bag = NULL, weights = NULL) {
  if (is.null(newdata)) {
    return(fitted(object, ...))
  }
  x <- new_bags_for(object, newdata, bag, weights)
  predictions("predict", object, x, list(...), x = bags_handle(x))
}

#' @rdname predict.distkern_model
#' @export
fitted.distkern_model <- function(object, ...) {
  predictions("model_fitted", object, object, list(...))
}

# `rows` is the bags that are predicted, or the model for its training bags.
predictions <- function(name, model, rows, settings, ...) {
  handle <- handle_of(model, "model")
  width <- native("prediction_width", model = handle, .settings = settings)$value
  shapes <- list(value = c(fact(rows, "bags"), width))
  values <- native(name, model = handle, shapes = shapes, ..., .settings = settings)$value
  switch(as.character(settings[["type"]] %||% "response"),
    novelty = stats::setNames(values[, 1L], fact(rows, "names")),
    interval = structure(values, dimnames = list(fact(rows, "names"), interval_names(model))),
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

present <- function(values, model, rows) {
  names <- fact(rows, "names")
  if (ncol(values) == 1L) {
    return(stats::setNames(if (is_classifier(model)) class_values(model)[values + 1] else values[, 1L], names))
  }
  if (!is_classifier(model)) {
    return(structure(values, dimnames = list(names, fact(model, "output_names"))))
  }
  classes <- class_values(model)
  dimnames(values) <- list(names, id_text(classes))
  values[, order(classes), drop = FALSE]
}

observed <- function(model) {
  present(matrix(fact(model, "observed"), nrow = fact(model, "bags"), byrow = TRUE), model, model)
}

#' @rdname predict.distkern_model
#' @export
residuals.distkern_model <- function(object, ...) {
  if (!is_classifier(object)) {
    return(observed(object) - fitted(object, ...))
  }
  probabilities <- fitted(object, type = "prob")
  -probabilities + outer(id_text(observed(object)), colnames(probabilities), "==")
}

#' @export
print.distkern_model <- function(x, ...) {
  cat(if (is_classifier(x)) "Classifier" else "Regression", " (", fact(x, "learner"), ") fitted to ",
      counted(fact(x, "bags"), "bag"), " with ", counted(fact(x, "points"), "point"), " and ",
      counted(fact(x, "dim"), "feature"), if (fact(x, "encoder") == 1) ", through an encoder", "\n", sep = "")
  cat_names("Features", fact(x, "features"))
  cat_names("Classes", if (is_classifier(x)) id_text(sort(class_values(x))))
  cat_names("Outcomes", fact(x, "output_names"))
  invisible(x)
}

confusion <- function(model) {
  classes <- sort(class_values(model))
  table(observed = factor(observed(model), classes), fitted = factor(fitted(model), classes))
}

#' @rdname predict.distkern_model
#' @export
summary.distkern_model <- function(object, ...) {
  new_summary(
    object,
    shown_elsewhere = c(
      "task", "learner", "classes", "label_type", "observed", "outputs", "output_names", "bags", "points", "dim",
      "features", "names", "encoder"
    ),
    training = if (is_classifier(object)) confusion(object) else summary(residuals(object))
  )
}

# A summary holds the whole report, so whatever the library adds to it is printed too.
new_summary <- function(object, shown_elsewhere, training = NULL) {
  structure(
    c(object[["info"]], list(training = training)),
    heading = utils::capture.output(print(object)),
    listed = setdiff(names(object[["info"]]), shown_elsewhere),
    class = "distkern_summary"
  )
}

#' @export
print.distkern_summary <- function(x, digits = 3L, ...) {
  listed <- attr(x, "listed")
  text <- function(values) toString(if (is.numeric(values)) signif(values, digits) else values, width = 90L)
  writeLines(c(attr(x, "heading"), "", paste(format(listed), vapply(x[listed], text, ""))))
  if (!is.null(x[["training"]])) {
    cat(if (x[["task"]] == "classify") "\nClasses" else "\nResiduals", "of the training bags:\n")
    print(x[["training"]], digits = digits)
  }
  invisible(x)
}

#' @rdname predict.distkern_model
#' @export
plot.distkern_model <- function(x, ...) {
  if (is_classifier(x)) {
    by_class <- split(1 - apply(residuals(x), 1L, max), observed(x), drop = TRUE)
    plot_with(
      list(x = by_class, vertical = TRUE, pch = 1, ylim = c(0, 1), xlab = "observed class",
           ylab = "its fitted probability"),
      ..., using = graphics::stripchart
    )
  } else {
    values <- as.matrix(fitted(x))
    plot_with(list(x = c(values), y = c(observed(x)), col = c(col(values)), xlab = "fitted", ylab = "observed"), ...)
    graphics::abline(0, 1, lty = 2L)
  }
  invisible(x)
}
