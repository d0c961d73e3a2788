#' Plot populations
#'
#' `autoplot()` from ggplot2 takes the same `type`, except `"gate"`.
#'
#' @param x The result of [find_populations()].
#' @param type What to draw:
#'   * `"shares"`: each bag's share of each population against its outcome, on a square-root scale;
#'   * `"effects"`: each effect with its interval;
#'   * `"profile"`: a heat map of where each population lies on each feature, with a dot on those of its rule;
#'   * `"gate"`: the points of `data` on the features of one rule, with its thresholds;
#'   * `"types"`: the effect of each cell type's share.
#' @param which The positions of the populations to draw. The default is the first for a gate, the first 6 for shares,
#'   and otherwise the first 20.
#' @param data For a gate, the bags to draw.
#' @param ... Graphical parameters.
#' @return `x`, invisibly.
#' @examples
#' cells <- data.frame(id = rep(1:20, each = 300),
#'                     CD3 = rnorm(6000), CD4 = rnorm(6000), CD8 = rnorm(6000))
#' status <- setNames(rep(c("healthy", "ill"), 10), 1:20)
#' rare <- status[cells$id] == "ill" & runif(6000) < 0.05
#' cells[rare, c("CD3", "CD8")] <- cells[rare, c("CD3", "CD8")] + 4
#'
#' found <- find_populations(as_bags(cells, bag = "id"), status)
#' plot(found)
#' plot(found, "gate", data = cells)
#' plot(found, "profile")
#' @export
plot.distkern_populations <- function(x, type = c("shares", "effects", "profile", "gate", "types"), which = NULL,
                                      data = NULL, ...) {
  type <- match.arg(type)
  found <- findings_to_draw(x, type, which)
  if (nrow(found) == 0L) {
    graphics::plot.new()
    graphics::text(0.5, 0.5, nothing_found)
    return(invisible(x))
  }
  switch(type, shares = draw_shares(x, found, ...), profile = draw_profile(x, found, ...),
         gate = draw_gate(x, found[1L, ], data, ...), draw_effects(x, found, ...))
  invisible(x)
}

nothing_found <- "No population differs with the outcome"

# The chosen rows of the table, with their `position` in it and a `label` that fits beside a plot.
findings_to_draw <- function(x, type, which) {
  if (type %in% c("profile", "gate") && is.null(x$profile)) {
    fail("items have no ", type, "; draw their \"shares\" or \"effects\"")
  }
  found <- as.data.frame(x, what = if (type == "types") "types" else "populations")
  # A script that asks for the first population should run on where there is none.
  if (nrow(found) == 0L) which <- NULL
  which <- which %||% seq_len(min(nrow(found), switch(type, gate = 1L, shares = 6L, 20L)))
  if (!is.numeric(which) || !all(which %in% seq_len(nrow(found)))) {
    fail("`which` must be positions from 1 to ", nrow(found))
  }
  # The end of a taxon's name says most.
  label <- if (is.null(x$profile)) sub("^.{4,}(.{42})$", "...\\1", found[[1L]]) else found[[1L]]
  label <- sub("^([^&]*&[^&]*) &", "\\1\n&", label)
  long <- grepl(if (type == "shares") "[^\n]{33}" else "[^\n]{48}", label)
  label[long] <- gsub(" & ", "\n& ", label[long], fixed = TRUE)
  cbind(found, position = seq_len(nrow(found)), label = make.unique(label))[which, ]
}

# One panel for each of `count` plots, until the calling function returns. A caller's own layout is filled, not reset.
local_panels <- function(count, ..., frame = parent.frame()) {
  divided <- count > 1L && all(graphics::par("mfrow") == 1L)
  before <- graphics::par(c(if (divided) list(mfrow = rev(grDevices::n2mfrow(count))), list(...)))
  do.call(on.exit, list(bquote(graphics::par(.(before))), add = TRUE), envir = frame)
}

# The lines of margin that labels take, up to half the width of the device.
margin_for <- function(labels, size) {
  min(max(graphics::strwidth(labels, "inches", cex = size)), graphics::par("din")[1L] / 2) / graphics::par("csi") + 1.5
}

draw_shares <- function(x, found, ...) {
  shares <- shares_table(x)
  local_panels(nrow(found), mar = c(4, 4.5, 2 + max(lengths(strsplit(found$label, "\n"))) * 1.3, 1))
  for (row in seq_len(nrow(found))) {
    own <- shares[shares$population == found$population[row], ]
    by_class <- !is.numeric(own$outcome)
    classes <- factor(if (by_class) own$outcome else rep(1L, nrow(own)))
    # The golden ratio spreads the bags sideways without using the random numbers.
    across <- if (by_class) as.integer(classes) + 0.5 * ((seq_along(classes) * 0.618) %% 1 - 0.5) else own$outcome
    plot_with(list(
      x = across, y = sqrt(own$share), pch = 19, col = class_colours(nlevels(classes))[classes], yaxt = "n",
      xaxt = if (by_class) "n" else "s", xlim = if (by_class) c(0.5, nlevels(classes) + 0.5),
      xlab = if (by_class) "" else found$contrast[row], ylab = "Share of the bag (%)", main = found$label[row],
      cex.main = min(1, 0.95 * graphics::par("pin")[1L] / graphics::strwidth(found$label[row], "inches", font = 2L))
    ), ...)
    ticks <- pretty(own$share, min.n = 2L)
    ticks <- c(ticks, if (ticks[1L] == 0) ticks[2L] / 5)
    graphics::axis(2L, sqrt(abs(ticks)), 100 * abs(ticks), las = 1L)
    graphics::mtext(paste0(direction_text(x, found[row, ]), ", p = ", signif(found$p_adjusted[row], 2L)), cex = 0.7)
    if (by_class) {
      places <- seq_len(nlevels(classes))
      medians <- sqrt(tapply(own$share, classes, stats::median))
      graphics::axis(1L, places, levels(classes))
      graphics::segments(places - 0.35, medians, places + 0.35, medians, lwd = 2)
    }
  }
}

effect_label <- function(x, found) {
  against <- if (length(unique(found$contrast)) == 1L) found$contrast[1L] else "the contrast"
  paste0(if (fact(x, "has_classes") == 1) "Extra share in " else "Change in share with ", against,
         "\n(percentage points, ", percent(fact(x, "level")), " interval)")
}

# With several contrasts, each row names its own.
effect_rows <- function(found) {
  if (length(unique(found$contrast)) == 1L) found$label else paste0(found$label, " [", found$contrast, "]")
}

draw_effects <- function(x, found, ...) {
  rows <- rev(seq_len(nrow(found)))
  colours <- class_colours(2L)[1L + (found$effect > 0)]
  local_panels(1L, mar = c(4.5, margin_for(effect_rows(found), 0.8), 2.5, 1))
  plot_with(list(
    x = 100 * found$effect, y = rows, xlim = 100 * range(0, found$lower, found$upper), ylim = c(0.5, max(rows) + 0.5),
    pch = ifelse(found$p_adjusted <= fact(x, "alpha"), 19, 1), col = colours, yaxt = "n", ylab = "",
    xlab = effect_label(x, found), cex.lab = 0.9
  ), ...)
  graphics::abline(v = 0, lty = 3L)
  graphics::segments(100 * found$lower, rows, 100 * found$upper, rows, col = colours)
  graphics::axis(2L, rows, effect_rows(found), las = 1L, cex.axis = 0.8)
}

# A row for each population and feature. Of many features, those of the rules and those that stand out most are kept.
profile_table <- function(x, found, most = 40L) {
  of <- function(name) fact(x, name)[found$position, , drop = FALSE]
  gated <- is.finite(of("above")) | is.finite(of("up_to"))
  kept <- sort(utils::head(order(-apply(abs(of("percentiles") - 0.5) + gated, 2L, max)), most))
  table <- expand.grid(population = factor(found$label, rev(found$label)), feature = colnames(gated)[kept])
  cbind(table, percentile = 100 * as.vector(of("percentiles")[, kept]), gated = as.vector(gated[, kept]))
}

draw_profile <- function(x, found, ...) {
  cells <- profile_table(x, found)
  key <- colour_key(c(-50, 50, cells$percentile - 50), signed = TRUE)
  across <- as.integer(cells$feature)
  up <- as.integer(cells$population)
  local_panels(1L, mar = c(margin_for(levels(cells$feature), 0.8), margin_for(found$label, 0.8), 4, 1))
  plot_with(list(
    x = NA, xlim = c(0.5, max(across) + 0.5), ylim = c(0.5, max(up) + 0.5), xaxs = "i", yaxs = "i", axes = FALSE,
    xlab = "", ylab = ""
  ), ...)
  graphics::rect(across - 0.5, up - 0.5, across + 0.5, up + 0.5, col = key$of[-(1:2)], border = "white")
  graphics::points(across[cells$gated], up[cells$gated], pch = 21, bg = "white")
  graphics::mtext(levels(cells$feature), 1L, 0.5, at = seq_len(max(across)), las = 2L, cex = min(0.8, 24 / max(across)))
  graphics::mtext(levels(cells$population), 2L, 0.5, at = seq_len(max(up)), las = 1L, cex = 0.8)
  margin_legend(seq(0, 100, 25), key$shades[seq(1L, 101L, 25L)], pch = 15, title = "Percentile")
}

# Skewed values are drawn on cytometry's asinh scale.
axis_scale <- function(values) {
  spread <- stats::quantile(values, c(0.001, 0.25, 0.5, 0.75, 0.999), names = FALSE)
  cofactor <- stats::median(abs(values[values != 0])) / 2
  if (is.na(cofactor) || spread[5L] - spread[3L] <= 3 * (spread[3L] - spread[1L]) || spread[5L] <= 1.25) {
    return(list(of = identity, ticks = pretty(values)))
  }
  powers <- 10^seq(floor(log10(cofactor)) + 1, max(floor(log10(cofactor)) + 1, ceiling(log10(max(abs(values))))))
  list(of = function(values) asinh(values / cofactor), ticks = c(-rev(powers), 0, powers))
}

draw_gate <- function(x, found, data, ..., most = 20000L) {
  if (is.null(data)) {
    fail("a gate is drawn on points: plot(found, \"gate\", data = x)")
  }
  bags <- new_bags_for(x, data)
  inside <- as.integer(stats::predict(x, bags)) %in% found$position
  spaced <- function(rows) rows[unique(round(seq(1, length(rows), length.out = min(length(rows), most))))]
  rows <- c(spaced(which(!inside)), spaced(which(inside)))
  points <- as.matrix(bags)[rows, , drop = FALSE]
  limits <- rbind(fact(x, "above")[found$position, ], fact(x, "up_to")[found$position, ])
  features <- colnames(x$profile)
  column <- function(feature) {
    values <- points[, if (is.null(fact(x, "features")) || is.null(colnames(points))) feature else features[feature]]
    # The points of an indicator would all lie on two spots.
    if (all(values %in% 0:1)) values + 0.5 * ((seq_along(values)^2 * sqrt(feature + 0.5)) %% 1 - 0.5) else values
  }
  gated <- which(colSums(is.finite(limits)) > 0L)
  # An odd one out is drawn against the first, or against the feature that next best sets the population apart.
  spare <- c(setdiff(order(-abs(x$percentiles[found$position, ] - 0.5)), gated), gated)[1L]
  pairs <- matrix(c(gated, if (length(gated) == 3L) gated[1L], if (length(gated) == 1L) spare), 2L)
  local_panels(ncol(pairs), mar = c(4.5, 4.5, 4.5, 1))
  for (pair in asplit(pairs, 2L)) {
    scales <- lapply(pair, function(feature) axis_scale(column(feature)))
    plot_with(list(
      x = scales[[1L]]$of(column(pair[1L])), y = scales[[2L]]$of(column(pair[2L])), pch = 16, cex = 0.4, xaxt = "n",
      yaxt = "n", col = ifelse(inside[rows], class_colours(2L)[2L], "#80808050"), xlab = features[pair[1L]],
      ylab = features[pair[2L]], main = found$label, cex.main = 0.8
    ), ...)
    for (side in 1:2) graphics::axis(side, scales[[side]]$of(scales[[side]]$ticks), scales[[side]]$ticks)
    within <- function(side) {
      ends <- graphics::par("usr")[2L * side - 1:0]
      pmin(pmax(scales[[side]]$of(limits[, pair[side]]), ends[1L]), ends[2L])
    }
    graphics::rect(within(1L)[1L], within(2L)[1L], within(1L)[2L], within(2L)[2L], lwd = 1.5)
  }
}

#' @rawNamespace S3method(ggplot2::autoplot, distkern_populations, autoplot_populations)
autoplot_populations <- function(object, type = c("shares", "effects", "profile", "types"), which = NULL, ...) {
  type <- match.arg(type)
  found <- findings_to_draw(object, type, which)
  if (nrow(found) == 0L) {
    return(ggplot2::ggplot() + ggplot2::annotate("text", 0, 0, label = nothing_found) + ggplot2::theme_void())
  }
  if (type == "profile") {
    cells <- profile_table(object, found)
    return(
      ggplot2::ggplot(cells, mapping(x = "feature", y = "population", fill = "percentile")) +
        ggplot2::geom_tile(colour = "white") +
        ggplot2::geom_point(data = cells[cells$gated, ], shape = 21, fill = "white") +
        ggplot2::scale_fill_gradientn(colours = colour_key(c(-1, 1), signed = TRUE)$shades, limits = c(0, 100)) +
        ggplot2::guides(x = ggplot2::guide_axis(angle = 90)) + ggplot2::labs(x = NULL, y = NULL, fill = "Percentile")
    )
  }
  if (type == "shares") {
    shares <- merge(shares_table(object), found[c("population", "label", "contrast")])
    shares$share <- 100 * shares$share
    shares$label <- factor(shares$label, found$label)
    by_class <- !is.numeric(shares$outcome)
    layers <- if (by_class) {
      list(ggplot2::geom_boxplot(outlier.shape = NA), ggplot2::geom_point(
        mapping(colour = "outcome"), position = ggplot2::position_jitter(0.2, 0, seed = 1L), show.legend = FALSE
      ), ggplot2::scale_colour_manual(values = class_colours(length(unique(shares$outcome)))))
    } else {
      ggplot2::geom_point()
    }
    return(
      ggplot2::ggplot(shares, mapping(x = "outcome", y = "share")) + layers + ggplot2::scale_y_sqrt() +
        ggplot2::facet_wrap("label", scales = "free") +
        ggplot2::labs(x = if (!by_class) toString(unique(found$contrast)), y = "Share of the bag (%)")
    )
  }
  found[c("effect", "lower", "upper")] <- 100 * found[c("effect", "lower", "upper")]
  found$label <- factor(effect_rows(found), rev(effect_rows(found)))
  ggplot2::ggplot(found, mapping(x = "effect", y = "label", xmin = "lower", xmax = "upper")) +
    ggplot2::geom_vline(xintercept = 0, linetype = 3L) + ggplot2::geom_pointrange() +
    ggplot2::labs(x = effect_label(object, found), y = NULL)
}
