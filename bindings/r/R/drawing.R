# What the plots share: colours, legends, and joining labels to bags.

# The caller's graphical parameters win over the method's.
plot_with <- function(defaults, ..., using = graphics::plot) {
  do.call(function(x, ...) using(x, ...), utils::modifyList(defaults, list(...)))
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

# Okabe and Ito's colours, which stay distinct under colour blindness.
class_colours <- function(count) {
  if (count > 7L) {
    return(grDevices::hcl.colors(count, "Dark 3"))
  }
  unname(grDevices::palette.colors(8L)[c(6L, 7L, 4L, 2L, 8L, 3L, 1L)][seq_len(count)])
}

missing_colour <- "grey70"

# A colour for each value, and the legend's entries. Signed values get a scale that is grey at zero.
colour_key <- function(values, signed = FALSE) {
  known <- !is.na(if (is.factor(values)) as.character(values) else values)
  if (!all(known)) {
    key <- if (any(known)) colour_key(values[known], signed)
    return(list(of = replace(rep(missing_colour, length(values)), known, key$of), text = c(key$text, "missing"),
                colours = c(key$colours, missing_colour), shades = key$shades))
  }
  if (!is.numeric(values)) {
    values <- factor(values)
    colours <- class_colours(nlevels(values))
    return(list(of = colours[values], text = levels(values), colours = colours))
  }
  ends <- if (signed) c(-1, 1) * max(abs(values)) else range(values)
  shades <- if (signed) {
    grDevices::colorRampPalette(c("#053061", "#4393C3", "grey85", "#D6604D", "#67001F"))(101L)
  } else {
    grDevices::hcl.colors(101L)
  }
  shade <- function(values) shades[1 + round(100 * if (diff(ends) > 0) (values - ends[1L]) / diff(ends) else 0.5)]
  ticks <- pretty(ends)
  ticks <- if (diff(ends) > 0) ticks[ticks >= ends[1L] & ticks <= ends[2L]] else ends[1L]
  list(of = shade(values), text = format(ticks, trim = TRUE, digits = 3L), colours = shade(ticks), shades = shades)
}

# One row just outside the plot, where it can hide no data. It shrinks to fit; too many entries get none.
margin_legend <- function(text, colours, pch = 19, ..., title = NULL, row = 1L) {
  if (length(text) > 12L) {
    return(invisible())
  }
  if (!is.null(title)) {
    text <- c(title, text)
    colours <- c(NA, colours)
  }
  draw <- function(size, plot) {
    graphics::legend(
      graphics::grconvertX(0.5, "npc"), graphics::grconvertY(1, "npc"), text,
      col = colours, pch = pch, ..., pt.cex = 1.3 * size, cex = size, horiz = TRUE,
      text.width = graphics::strwidth(paste0(text, "  "), cex = size), xjust = 0.5, yjust = 0.6 * (1L - row),
      x.intersp = 0.7, bty = "n", xpd = NA, plot = plot
    )
  }
  draw(min(0.9, diff(graphics::par("usr")[1:2]) / draw(1, FALSE)$rect$w), TRUE)
}

# A label for each of `count` bags: by name if both sides have names.
labels_for <- function(labels, names, count, grouped_by_id = FALSE) {
  if (!is.atomic(labels) || NCOL(labels) != 1L) {
    fail("`labels` must be a vector or factor, such as setNames(patients$status, patients$id)")
  }
  if (!is.null(names(labels)) && !is.null(names)) {
    if (!all(names %in% names(labels))) {
      fail("these bags have no label: ", listing(setdiff(names, names(labels))), kind = "data")
    }
    labels <- labels[match(names, names(labels))]
  } else if (grouped_by_id) {
    fail("the bags were grouped by id, so `labels` needs names; by position they could misalign", kind = "data")
  } else if (length(labels) != count) {
    fail("there are ", length(labels), " labels for ", count, " bags", kind = "data")
  }
  if (any(is.infinite(labels))) {
    fail("some `labels` are infinite", kind = "data")
  }
  labels
}
