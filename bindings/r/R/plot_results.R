#' Plots of models, validations and tests
#'
#' `plot()` draws with base graphics, and `ggplot2::autoplot()` returns the same figure as a ggplot.
#'
#' | result | figure |
#' | --- | --- |
#' | [fit_model()] | Each training bag, as predicted by a fit that left it out. |
#' | [cross_validate()] | ROC curves of the model and of the simpler models, or predicted against observed values. |
#' | [assess()] | The calibration curve. With `which = "predictions"`, the figure of a cross-validation. |
#' | [test_groups()], [test_bags()] | The statistic among those of the shuffles. |
#'
#' Predictions of survival are drawn as the Kaplan-Meier curves of bags at low and at high predicted risk.
#' `autoplot()` also takes a [map][map_bags] and the result of [feature_importance()].
#'
#' @param x,object The result.
#' @param positive The class, or the yes/no label, to draw against the rest. The default is the second of two classes.
#'   Without it, more classes get a curve each, and the simpler models are not drawn.
#' @param risk_groups The number of equal groups that bags are put in, by their predicted risk.
#' @param which For an assessment, `"calibration"` or `"predictions"`.
#' @param labels,axes,most As for the `plot()` of a map or of importance.
#' @param ... For `plot()`, graphical parameters.
#' @return `plot()` returns `x` invisibly, and `autoplot()` a ggplot.
#' @examples
#' result <- cross_validate(Diet ~ weight + Time, ChickWeight, bag = "Chick", folds = 3)
#' plot(result)
#' plot(result, positive = "3")
#' @name distkern-plots
NULL

#' @rdname distkern-plots
#' @export
plot.distkern_model <- function(x, ..., risk_groups = 2L) {
  draw_figure(model_figure(x, risk_groups), ...)
  invisible(x)
}

#' @rdname distkern-plots
#' @export
plot.distkern_validation <- function(x, ..., positive = NULL, risk_groups = 2L) {
  draw_figure(validation_figure(x, positive, risk_groups), ...)
  invisible(x)
}

#' @rdname distkern-plots
#' @export
plot.distkern_assessment <- function(x, ..., which = c("calibration", "predictions"), positive = NULL,
                                     risk_groups = 2L) {
  draw_figure(assessment_figure(x, match.arg(which), positive, risk_groups), ...)
  invisible(x)
}

#' @rdname distkern-plots
#' @export
plot.distkern_test <- function(x, ...) {
  plot_with(list(x = x$null, breaks = 30L, xlim = range(x$null, x$statistic), main = "", col = "grey80",
                 border = "white", xlab = names(x$statistic), ylab = "shuffles"), ..., using = graphics::hist)
  graphics::abline(v = x$statistic, lwd = 2, col = class_colours(1L))
  margin_legend(paste("observed, p =", signif(x$p.value, 2L)), class_colours(1L), pch = NA, lwd = 2)
  invisible(x)
}

model_figure <- function(model, risk_groups) {
  # This comes first, since it says why a model from a file cannot be drawn.
  predicted <- fitted(model, held_out = TRUE)
  if (fact(model, "task") == "survival") {
    return(survival_figure(predicted, observed(model), risk_groups))
  }
  if (is_regression(model)) {
    return(regression_figure(predicted, observed(model), "predicted when held out"))
  }
  errors <- residuals(model, held_out = TRUE)
  if (is_classifier(model)) {
    return(strip_figure(factor(observed(model)), 1 - apply(errors, 1L, max), "observed class"))
  }
  answers <- paste(output_titles(errors)[col(errors)], c("no", "yes")[1 + observed(model)])
  strip_figure(factor(answers), 1 - abs(c(errors)), "observed answer")
}

strip_figure <- function(classes, chances, title) {
  # The golden ratio spreads the bags of a class evenly, without drawing from the caller's random numbers.
  across <- as.integer(classes) + 0.5 * ((seq_along(classes) * 0.618034) %% 1 - 0.5)
  new_figure(data.frame(x = across, y = chances, colour = classes), title, "its probability when held out", "point",
             xlim = c(0.5, nlevels(classes) + 0.5), ylim = 0:1, ticks = levels(classes))
}

output_titles <- function(values) {
  colnames(values) %||% paste("outcome", seq_len(ncol(values)))
}

regression_figure <- function(predicted, observed, title) {
  panel <- if (NCOL(observed) == 1L) "" else output_titles(observed)[col(observed)]
  new_figure(data.frame(x = c(observed), y = c(predicted), panel = panel), "observed", title, "point", diagonal = TRUE)
}

survival_figure <- function(risks, ends, groups) {
  if (!is.numeric(groups) || length(groups) != 1L || !groups %in% 1:7) {
    fail("`risk_groups` must be a whole number from 1 to 7")
  }
  group <- ceiling(groups * rank(risks, na.last = "keep") / sum(!is.na(risks)))
  titles <- switch(groups, "all", c("low risk", "high risk"), c("low risk", "middle risk", "high risk"))
  curve <- function(index) {
    own <- ends[which(group == index), , drop = FALSE]
    fit <- survival::survfit(survival::Surv(own[, "time"], own[, "event"]) ~ 1)
    title <- paste0(titles[index] %||% paste("risk group", index), " (", counted(nrow(own), "bag"), ")")
    data.frame(x = c(0, fit$time), y = c(1, fit$surv), colour = title)
  }
  new_figure(do.call(rbind, lapply(sort(unique(group)), curve)), "time", "share without the event", "step", ylim = 0:1)
}

# The columns of the predictions to draw.
positive_columns <- function(result, positive) {
  names <- output_titles(result$predictions)
  if (is.null(positive)) {
    return(if (is_classifier(result) && length(names) == 2L) names[2L] else names)
  }
  names[find_columns(id_text(positive), names, "the result", what = "label")]
}

# `models` has an array of bags by columns by rounds for each.
roc_figure <- function(result, models, positive) {
  shown <- positive_columns(result, positive)
  curve <- function(model, column, round) {
    place <- match(column, output_titles(result$predictions))
    members <- if (is_classifier(result)) id_text(result$observed) == column else result$observed[, place] == 1
    found <- native("roc_curve", scores = models[[model]][, place, round], positive = members)$value
    data.frame(x = c(found$false_positive_rate), y = c(found$true_positive_rate), line = round,
               colour = if (length(shown) > 1L) column else names(models)[model])
  }
  drawn <- expand.grid(model = if (length(shown) > 1L) 1L else seq_along(models), column = shown,
                       round = seq_len(dim(models[[1L]])[3L]), stringsAsFactors = FALSE)
  title <- paste0("true positive rate", if (length(shown) == 1L) paste(" for", shown))
  new_figure(do.call(rbind, do.call(Map, c(curve, drawn))), "false positive rate", title, "line", TRUE, xlim = 0:1)
}

# Names the models, with their AUC where that is the area of the curve that is drawn.
with_areas <- function(models, areas, result) {
  if (is_classifier(result) && ncol(result$predictions) == 2L) {
    names(models) <- sprintf("%s, AUC %.2f (%s: %.2f to %.2f)", names(models), areas[, 1L], percent(result$level),
                             areas[, 2L], areas[, 3L])
  }
  models
}

# Folds train on different bags, so their ranks can be pooled, and their probabilities and risks cannot.
validation_figure <- function(result, positive, risk_groups) {
  if (is_regression(result)) {
    predicted <- rowMeans(result$predictions, na.rm = TRUE, dims = 2L)
    return(regression_figure(predicted, result$observed, "predicted when held out"))
  }
  if (result$task == "survival") {
    return(survival_figure(rowMeans(result$ranks, na.rm = TRUE), result$observed, risk_groups))
  }
  simpler <- if (!is.null(result[["baseline_ranks"]])) lapply(asplit(result$baseline_ranks, 1L), by_round, result)
  models <- c(list(model = result$ranks), stats::setNames(as.list(simpler), sprintf("%s only", names(simpler))))
  areas <- if (is_classifier(result)) rbind(unlist(result$measures["auc", 1:3]), result[["baselines"]][, "auc", ])
  roc_figure(result, with_areas(models, areas, result), positive)
}

assessment_figure <- function(result, which, positive, risk_groups) {
  if (which == "calibration") {
    return(calibration_figure(result, positive))
  }
  switch(result$task,
    regress = regression_figure(result$predictions, result$observed, "predicted"),
    survival = survival_figure(c(result$predictions), result$observed, risk_groups),
    roc_figure(result, with_areas(list(model = array(result$predictions, c(dim(result$predictions), 1L))),
                                  result$measures["auc", ], result), positive)
  )
}

calibration_figure <- function(result, positive) {
  bins <- result$calibration
  data <- data.frame(x = bins$predicted, y = bins$observed, bins[c("lower", "upper")], colour = bins$outcome)
  bars <- paste(", with", percent(result$level), "interval")
  if (is_regression(result)) {
    data$panel <- if (result$outputs > 1) bins$outcome
    return(new_figure(data[names(data) != "colour"], "predicted", paste0("mean observed", bars), "both", TRUE))
  }
  what <- if (result$task == "survival") paste("the event by time", format(result$horizon, digits = 4L))
  if (!is.null(positive) || is_classifier(result)) {
    shown <- positive_columns(result, positive)
    data <- data[data$colour %in% shown, ]
    what <- if (length(shown) == 1L) shown
  }
  new_figure(data, paste(c("predicted probability", what), collapse = " of "), paste0("observed share", bars),
             "both", TRUE, 0:1)
}
