#' Several panels for each patient
#'
#' `join_panels()` joins bags that describe the same patients with different features, such as the tubes of a flow
#' cytometry panel, or those and a table of counts. [fit_model()], [cross_validate()], `predict()`, [test_groups()],
#' [map_bags()] and [feature_importance()] use all the panels. Other calls, such as [gram()] and [explain()], take one,
#' which `panel()` picks.
#'
#' Bags are matched by name, and come in the order of the first panel. If no panel names its bags, they are matched by
#' position.
#'
#' @param ... Named panels, each from [as_bags()] or [count_bags()], or one named list of them.
#' @param missing What to do about a bag that some panel lacks: `"error"`, or `"drop_bags"` to leave it out with a
#'   warning.
#' @param x Bags from `join_panels()`.
#' @param name The name of one of their panels.
#' @return Bags, which share their points with the panels.
#' @examples
#' x <- join_panels(
#'   sepals = as_bags(iris, bag = "Species", features = c("Sepal.Length", "Sepal.Width")),
#'   petals = as_bags(iris, bag = "Species", features = c("Petal.Length", "Petal.Width"))
#' )
#' x
#' gram(panel(x, "petals"))
#' @export
join_panels <- function(..., missing = "error") {
  panels <- list(...)
  if (length(panels) == 1L && is.null(names(panels)) && is_plain_list(panels[[1L]])) {
    panels <- panels[[1L]]
  }
  if (is.null(names(panels))) {
    fail("each panel needs a name, as in join_panels(t_cells = x, b_cells = y)")
  }
  handles <- Map(handle_of, panels, "bags", names(panels))
  settings <- list(missing = missing)
  handle <- native("bags_from_panels", panels = handles, names = names(panels), .settings = settings)$value
  sources <- lapply(panels, source_of)
  table <- joined_tables(lapply(sources, `[[`, "table"), describe("bags", handle)[["names"]])
  source <- list(bag = unname(unlist(lapply(sources, `[[`, "bag")))[1L], table = table)
  new_object("bags", handle, source = source, owns_points = FALSE)
}

#' @rdname join_panels
#' @export
panel <- function(x, name) {
  if (!is_string(name)) {
    fail("`name` must be the name of one panel")
  }
  handle <- native("bags_panel", x = handle_of(x, "bags", "x"), name = name)$value
  new_object("bags", handle, source = source_of(x), owns_points = FALSE)
}

panels_of <- function(x) {
  sapply(fact(x, "panels"), panel, x = x, simplify = FALSE)
}

# A column on which the panels disagree, such as each tube's batch, is kept for each as "panel: column".
joined_tables <- function(tables, ids) {
  tables <- lapply(Filter(Negate(is.null), tables), rows_named, ids)
  versions <- function(name) {
    found <- Filter(Negate(is.null), lapply(tables, `[[`, name))
    if (length(unique(lapply(found, as.character))) == 1L) {
      return(stats::setNames(found[1L], name))
    }
    stats::setNames(found, paste0(names(found), ": ", name))
  }
  if (length(tables) > 0L) {
    as_frame(do.call(c, lapply(unique(unlist(lapply(tables, names))), versions)), ids)
  }
}
