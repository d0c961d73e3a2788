#' Which points drive a prediction?
#'
#' Scores each point by the linear model of the points that best follows the model's scores. Each bag's points are
#' then shifted, so that their weighted mean is the bag's own score at average covariates. Under a linear outer
#' kernel, a point's score is exactly that of a bag of only that point.
#'
#' @param model A model from [fit_model()], with the default views or the `method` `"kernel"`.
#' @param x Bags, or anything that [predict()][predict.distkern_model] takes.
#' @param ... Settings: `precision`, and `missing` as in [as_bags()].
#' @inheritParams predict.distkern_model
#' @return A matrix with a column for each class or outcome, or a vector for one outcome. Its rows are those of
#'   the data frame or matrix that the points came in. For a list or a subset they run bag after bag, as in
#'   `as.matrix(x)`; for count bags they are those of [count_entries()].
#' @examples
#' chicks <- transform(as.data.frame(ChickWeight), first_diet = Diet == 1)
#' model <- fit_model(first_diet ~ weight + Time, chicks, bag = "Chick")
#' chicks$score <- explain(model, chicks)[, "TRUE"]
#' head(chicks[order(-chicks$score), ])
#' plot(as_bags(chicks, bag = "Chick", features = c("Time", "weight")), scores = chicks$score)
#' @export
explain <- function(model, x = NULL, ..., bag = NULL, weights = NULL, covariates = NULL, data = NULL) {
  x <- model_bags(model, x, bag, weights, covariates, data, list(...))
  settings <- without_reading(list(...))
  width <- if (is_classifier(model)) length(fact(model, "classes")) else fact(model, "outputs")
  shapes <- list(value = c(fact(x, "points"), width))
  scores <- native("explain", model = model$handle, x = bags_handle(x), shapes = shapes, .settings = settings)$value
  if (width == 1) scores[, 1L] else by_column(scores, model)
}

# dplyr has a generic of this name, which hides ours if it is attached later.
#' @rawNamespace S3method(dplyr::explain, distkern_model, explain_through_dplyr)
explain_through_dplyr <- function(x, ...) {
  explain(x, ...)
}

#' Which features drive the predictions?
#'
#' Shuffles one feature at a time among the points of a sample of the bags, and gives how much of the spread of the
#' model's scores is lost. Features that carry the same information share the credit. Covariates are shuffled among
#' the bags. For count bags whose items the model sees, it is the root mean square change in the scores when an item
#' is left out.
#'
#' @inheritParams explain
#' @param model A model from [fit_model()].
#' @param x Bags, or anything that [predict()][predict.distkern_model] takes. For `plot()`, the result.
#' @param ... Settings: `level`; `sample_bags`, which narrows the intervals; and `sample_points`, which a rare
#'   population needs raised. For `plot()`, graphical parameters.
#' @return A data frame of class `distkern_importance`, with the `name`, `kind` and `importance` of each feature,
#'   item or covariate, the most important first. `lower` and `upper` are the ends of its interval, which allows
#'   for the choice of bags but not for refitting the model.
#' @examples
#' model <- fit_model(Diet ~ weight + Time, ChickWeight, bag = "Chick")
#' importance <- feature_importance(model, ChickWeight)
#' importance
#' plot(importance)
#' @export
feature_importance <- function(model, x = NULL, ..., bag = NULL, weights = NULL, covariates = NULL, data = NULL) {
  x <- model_bags(model, x, bag, weights, covariates, data, list(...))
  settings <- with_seed(without_reading(list(...)))
  report <- native("feature_importance", model = model$handle, x = bags_handle(x), .settings = settings)$value
  values <- unname(report[c("importance", "covariate_importance")])
  kind <- if (is.null(fact(x, "items")) || length(values[[1L]]) == fact(x, "dim")) "feature" else "item"
  found <- data.frame(
    name = c(report[["features"]] %||% paste(kind, seq_along(values[[1L]])), report[["covariates"]]),
    kind = rep(c(kind, "covariate"), lengths(values)), importance = unlist(values),
    `rownames<-`(rbind(report$importance_interval, report$covariate_importance_interval), NULL)[, -1L, drop = FALSE]
  )
  found <- `rownames<-`(found[order(-found$importance), ], NULL)
  structure(found, level = report$level, class = c("distkern_importance", "data.frame"))
}
