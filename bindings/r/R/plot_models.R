#' @rdname predict.distkern_model
#' @export
plot.distkern_model <- function(x, ...) {
  if (is_classifier(x)) {
    chances <- 1 - apply(residuals(x, held_out = TRUE), 1L, max)
    classes <- factor(observed(x))
    # The golden ratio spreads the bags of a class evenly, without drawing from the caller's random numbers.
    across <- as.integer(classes) + 0.5 * ((seq_along(classes) * 0.618034) %% 1 - 0.5)
    plot_with(list(
      x = across, y = chances, xlim = c(0.5, nlevels(classes) + 0.5), ylim = c(0, 1), xaxt = "n", pch = 19,
      col = class_colours(nlevels(classes))[classes], xlab = "observed class", ylab = "its probability when held out"
    ), ...)
    graphics::axis(1L, seq_len(nlevels(classes)), levels(classes))
  } else {
    plot_against_observed(fitted(x, held_out = TRUE), observed(x), ...)
  }
  invisible(x)
}

#' @rdname cross_validate
#' @export
plot.distkern_validation <- function(x, ...) {
  if (is_classifier(x)) {
    plot_roc(x, ...)
  } else {
    plot_against_observed(rowMeans(x$predictions, na.rm = TRUE, dims = 2L), x$observed, ...)
  }
  invisible(x)
}

# Calls `draw` on each of `panels`, side by side if there are several.
in_panels <- function(panels, draw) {
  if (length(panels) > 1L) {
    across <- ceiling(sqrt(length(panels)))
    old <- graphics::par(mfrow = c(ceiling(length(panels) / across), across), mar = c(4.1, 4.6, 2.6, 1.1))
    on.exit(graphics::par(old))
  }
  for (panel in panels) draw(panel)
}

plot_against_observed <- function(predicted, observed, ...) {
  names <- if (NCOL(predicted) == 1L) "" else colnames(observed) %||% paste("outcome", seq_len(ncol(predicted)))
  draw <- function(outcome) {
    both <- list(y = as.matrix(predicted)[, outcome], x = as.matrix(observed)[, outcome])
    plot_with(c(both, list(
      xlim = range(both, finite = TRUE), ylim = range(both, finite = TRUE), pch = 19, col = class_colours(1L),
      xlab = trimws(paste("observed", names[outcome])), ylab = "predicted when held out"
    )), ...)
    graphics::abline(0, 1, lty = 2L, col = "grey50")
  }
  for (page in split(seq_along(names), (seq_along(names) - 1L) %/% 9L)) in_panels(page, draw)
}

# A curve for each round: of the second of two classes, or of each class against the rest. Folds train on different
# shares of the classes, so their ranks can be pooled and their probabilities cannot.
plot_roc <- function(x, ...) {
  classes <- colnames(x$ranks)
  shown <- if (length(classes) == 2L) 2L else seq_along(classes)
  colours <- class_colours(length(shown))
  plot_with(list(x = 0:1, y = 0:1, type = "l", lty = 2L, col = "grey50", xlab = "false positive rate",
                 ylab = "true positive rate"), ...)
  for (round in seq_len(x$rounds)) {
    for (index in seq_along(shown)) {
      positive <- id_text(x$observed) == classes[shown[index]]
      curve <- native("roc_curve", scores = x$ranks[, shown[index], round], positive = positive)$value
      graphics::lines(curve$false_positive_rate, curve$true_positive_rate, lwd = 2,
                      col = grDevices::adjustcolor(colours[index], max(0.2, 1 / sqrt(x$rounds))))
    }
  }
  entries <- if (length(shown) == 1L) paste(classes[2L], "against", classes[1L]) else classes
  margin_legend(entries, colours, pch = NA, lwd = 2)
  auc <- formatC(unlist(x$measures["auc", ]), 2L, format = "f")
  text <- paste0(c(if (length(shown) > 1L) "mean AUC " else "AUC ", "bag means "),
                 auc[c(1L, 4L)], " (", auc[c(2L, 5L)], " to ", auc[c(3L, 6L)], ")")
  graphics::text(1, 0, paste(text[!is.na(x$measures["auc", c(1L, 4L)])], collapse = "\n"), adj = c(1, 0), cex = 0.9)
}

#' @rdname feature_importance
#' @param most The most rows to draw.
#' @export
plot.distkern_importance <- function(x, most = 20L, ...) {
  shown <- x[rev(utils::head(order(-x$importance), most)), ]
  kinds <- colour_key(factor(shown$kind, unique(c(setdiff(x$kind, "covariate"), x$kind))))
  title <- if ("item" %in% x$kind) "change in the scores without it" else "spread of the scores lost by shuffling it"
  widest <- min(max(graphics::strwidth(shown$name, "inches")), graphics::par("fin")[1L] / 2)
  old <- graphics::par(mai = replace(graphics::par("mai"), 2L, widest + 0.4))
  on.exit(graphics::par(old))
  plot_with(list(x = shown$importance, names.arg = shown$name, horiz = TRUE, las = 1L, col = kinds$of, border = NA,
                 xlim = range(pretty(c(0, shown$importance))), xlab = title),
            ..., using = graphics::barplot)
  if (length(kinds$text) > 1L) {
    margin_legend(kinds$text, kinds$colours, pch = 15)
  }
  invisible(x)
}

#' @rdname training_history
#' @export
plot.distkern_encoder <- function(x, which = c("loss", "entropy", "variance", "spectrum"), ...) {
  history <- training_history(x)
  steps <- history$steps
  recorded <- history$diagnostics
  which <- match.arg(which, c("loss", "entropy", "variance", "norms", "spectrum"), several.ok = TRUE)
  if (nrow(recorded) == 0L) {
    which <- setdiff(which, c("variance", "norms", "spectrum"))
  }
  if (nrow(steps) == 0L || length(which) == 0L) {
    fail("there is nothing to plot: the encoder was trained for no steps, or with diagnostics_every = 0")
  }
  in_panels(which, function(panel) {
    switch(panel,
      loss = plot_curves(list(loss = steps[c("step", "loss")]), "loss", ...),
      entropy = plot_curves(list(
        "order 2" = steps[c("step", "entropy")], "von Neumann" = recorded[c("step", "von_neumann_entropy")]
      ), "entropy", ...),
      variance = plot_curves(list(recorded[c("step", "variance")]), "distributional variance", ...),
      norms = plot_curves(list(
        "mean over bags" = recorded[c("step", "mean_squared_norm")],
        "of their mixture" = recorded[c("step", "mixture_squared_norm")]
      ), "squared norm", ...),
      spectrum = {
        rows <- unique(round(seq(1, nrow(recorded), length.out = 3L)))
        plot_spectra(stats::setNames(asplit(history$spectrum, 1L)[rows], paste("step", recorded$step[rows])), ...)
      }
    )
  })
  invisible(x)
}

#' @rdname diagnostics
#' @export
plot.distkern_diagnostics <- function(x, ...) {
  plot_spectra(list(x$spectrum), ...)
  invisible(x)
}

# On a logarithmic axis, eigenvalues that are only rounding would squash the rest.
plot_spectra <- function(spectra, ...) {
  curves <- lapply(spectra, function(values) data.frame(rank = seq_along(values), c(values))[values > 1e-8, ])
  plot_curves(curves, "eigenvalue", ..., logarithmic = TRUE)
}

# `curves` is a list of data frames, each of x and y.
plot_curves <- function(curves, title, ..., logarithmic = FALSE) {
  curves <- curves[vapply(curves, nrow, 0L) > 0L]
  limits <- function(column) range(unlist(lapply(curves, `[[`, column)), finite = TRUE)
  colours <- class_colours(length(curves))
  plot_with(list(x = limits(1L), y = limits(2L), type = "n", log = if (logarithmic) "y" else "",
                 xlab = names(curves[[1L]])[1L], ylab = title), ...)
  for (index in seq_along(curves)) {
    graphics::lines(curves[[index]], type = if (nrow(curves[[index]]) > 40L) "l" else "o", pch = 20,
                    col = colours[index], lwd = 1.5)
  }
  if (length(curves) > 1L) {
    margin_legend(names(curves), colours, pch = NA, lwd = 2)
  }
}
