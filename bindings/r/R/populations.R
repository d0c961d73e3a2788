#' Which cells differ with the outcome?
#'
#' Finds populations of points whose share of a bag goes with the outcome. Each is a gate on one to four features, in
#' the data's own units. For count bags, each is an item. The p-values and intervals allow for the whole search, which
#' is repeated for every shuffle of the labels, so noise gives a finding in about 5% of cohorts.
#'
#' A point belongs to the first population whose rule it meets. A population's `effect` is its typical share in the
#' class named by `contrast` minus that in the other bags. For a number, ordered classes or survival, it is the change
#' in the share over one standard deviation of the number, the rank or the risk.
#' `lower` and `upper` are the ends of its interval.
#'
#' @inheritParams test_bags
#' @param x Bags, count bags, or a list that [as_bags()] takes. For the methods, the result.
#' @param types Each point's cell type, in the order of the rows that the bags were made from. For a subset of the
#'   bags, give a list with a vector for each bag, such as `split(cells$type, cells$id)`. It is joined by name.
#' @param ... Settings: `alpha`, the highest p-value to report; the `level` of the intervals; the most `populations` to
#'   report; and `permutations`.
#' @return An object of class `distkern_populations`. `as.data.frame()` and `tidy()` give a row for each population,
#'   best first, and no rows if nothing was found. `glance()` gives one row for the whole search. The object also holds:
#'   * `shares`: each population's share of each bag;
#'   * `profile`: each population's median of each feature, with a last row for all points;
#'   * `percentiles`: where each population's values lie among those of all points, on average, from 0 to 1;
#'   * given `types`, `type_shares`: each type's share of each bag; and `composition`: each type's share of each
#'     population.
#' @seealso [predict.distkern_populations()], [plot.distkern_populations()]
#' @examples
#' cells <- data.frame(id = rep(1:20, each = 300),
#'                     CD3 = rnorm(6000), CD4 = rnorm(6000), CD8 = rnorm(6000))
#' status <- setNames(rep(c("healthy", "ill"), 10), 1:20)
#' rare <- status[cells$id] == "ill" & runif(6000) < 0.05
#' cells[rare, c("CD3", "CD8")] <- cells[rare, c("CD3", "CD8")] + 4
#'
#' x <- as_bags(cells, bag = "id")
#' found <- find_populations(x, status)
#' found
#' as.data.frame(found)
#' table(predict(found, x), rare, useNA = "ifany")
#' @export
find_populations <- function(x, y, groups = NULL, types = NULL, ..., adjust = NULL, covariates = NULL, bag = NULL,
                             outcome = NULL) {
  problem <- problem_from_bags(x, y, NULL, list(groups = groups), list(...), covariates, bag, outcome, adjust)
  if (is_plain_list(types)) {
    types <- types_by_bag(types, problem$x)
    problem$settings[["types_by_bag"]] <- TRUE
  }
  if (!is.null(types) && (!is.atomic(types) || NCOL(types) != 1L)) {
    fail("`types` must be a vector or factor with each point's type, such as cells$type")
  }
  handle <- with_labels(problem$labels, extras = problem$extras, function(labels) {
    native("find_populations", x = bags_handle(problem$x), labels = labels,
           types = if (!is.null(types)) as.character(types), .settings = with_seed(problem$settings))$value
  })
  new_populations(new_object("populations", handle, source = source_of(problem$x), owns_points = FALSE))
}

types_by_bag <- function(types, x) {
  if (!is.null(names(types)) && !is.null(names(x)) && !anyDuplicated(names(x))) {
    types <- types[names(x)]
  } else if (fact(x, "grouped_by_id") == 1 || length(types) != length(x)) {
    fail("a list of `types` needs a vector for each bag, named by bag if the bags have ids", kind = "data")
  }
  odd <- which(lengths(types) != fact(x, "sizes"))
  if (length(odd) > 0L) {
    fail("`types` needs a type for each point of these bags: ", listing(names(x)[odd] %||% odd), kind = "data")
  }
  unlist(lapply(types, as.character), use.names = FALSE)
}

new_populations <- function(found) {
  for (name in intersect(c("shares", "percentiles", "type_shares", "composition"), names(found$info))) {
    found[[name]] <- without_axis_names(fact(found, name))
  }
  if (!is.null(fact(found, "medians"))) {
    found$profile <- rbind(without_axis_names(fact(found, "medians")), `all points` = fact(found, "overall_medians"))
  }
  found
}

#' @rdname find_populations
#' @param what `"populations"`; `"types"`, for the same test of each cell type's share; or `"shares"`, for a row for
#'   each population and bag.
#' @param row.names,optional Not used.
#' @export
as.data.frame.distkern_populations <- function(x, row.names = NULL, optional = FALSE, ..., # nolint: object_name_linter.
                                               what = c("populations", "types", "shares")) {
  what <- match.arg(what)
  if (what == "shares") {
    return(shares_table(x))
  }
  if (what == "types") {
    if (is.null(fact(x, "type"))) {
      fail("these populations were found without `types`")
    }
    types <- findings_table(x, "type", "type_")
    return(`rownames<-`(types[order(-types$statistic), ], NULL))
  }
  found <- findings_table(x, "population", "")
  if (!is.null(x$composition)) {
    commonest <- max.col(x$composition, "first")
    found$type <- fact(x, "type")[commonest]
    found$type_share <- x$composition[cbind(seq_along(commonest), commonest)]
  }
  found
}

findings_table <- function(x, key, prefix) {
  column <- function(name) fact(x, paste0(prefix, name))
  effect <- unname(column("effect"))
  table <- data.frame(
    key = fact(x, key), direction = column("direction"), contrast = column("contrast"), share = column("share"),
    effect = effect[, 1L], lower = effect[, 2L], upper = effect[, 3L], statistic = column("statistic"),
    p_adjusted = column("p_adjusted")
  )
  `names<-`(table, c(key, names(table)[-1L]))
}

# `outcome` is each bag's class, or its value of the population's own contrast.
shares_table <- function(x) {
  if (is.null(x$shares)) {
    fail("populations from a file hold no shares; use predict(found, x, type = \"shares\")")
  }
  left_out <- fact(x, "left_out")
  bags <- fact(x, "names") %||% as.character(setdiff(seq_len(nrow(x$shares) + length(left_out)), left_out))
  targets <- fact(x, "targets")[, match(fact(x, "contrast"), colnames(fact(x, "targets")))]
  classes <- fact(x, "bag_classes")
  if (!is.null(classes)) {
    # Ordered classes keep their order.
    rising <- if (fact(x, "has_classes") == 1) order(classes) else order(fact(x, "targets"))
    classes <- rep(factor(classes, unique(classes[rising])), ncol(x$shares))
  }
  data.frame(
    population = rep(fact(x, "population"), each = length(bags)), bag = rep(bags, ncol(x$shares)),
    outcome = classes %||% as.vector(targets), share = as.vector(x$shares)
  )
}

#' @export
print.distkern_populations <- function(x, ...) {
  found <- as.data.frame(x)
  noun <- if (is.null(fact(x, "items"))) "population" else "item"
  adjusted <- if (length(fact(x, "covariates")) > 0L) paste(", adjusted for", toString(fact(x, "covariates")))
  if (nrow(found) == 0L) {
    cat("No ", noun, " differs with the outcome", adjusted, " (the best has p = ", signif(fact(x, "p_value"), 2L),
        ")\n", sep = "")
  } else {
    cat(counted(nrow(found), noun), if (nrow(found) == 1L) " differs" else " differ", " with the outcome", adjusted,
        "\n", sep = "")
    cat_findings(x, found)
    if (nrow(found) > 1L && noun == "population") cat("A point is in the first population whose rule it meets\n")
  }
  if (!is.null(fact(x, "type"))) {
    types <- as.data.frame(x, what = "types")
    differ <- types[types$p_adjusted <= fact(x, "alpha"), ]
    cat("The shares of ", nrow(differ), " of ", counted(nrow(types), "type"), " differ\n", sep = "")
    cat_findings(x, differ)
  }
  if (!is.null(fact(x, "size_cap"))) {
    cat("Bag size goes with the outcome, so bags were compared at a size of ", with_commas(fact(x, "size_cap")), "\n",
        sep = "")
  }
  cat_left_out(x)
  invisible(x)
}

cat_findings <- function(x, found, most = 10L) {
  for (row in seq_len(min(nrow(found), most))) {
    own <- found[row, ]
    points <- signif(100 * unlist(own[c("effect", "lower", "upper")]), 2L)
    cat(format(row, width = 2L), ". ", own[[1L]],
        if (!is.null(own[["type_share"]])) paste0("  (", percent(own$type_share), " ", own$type, ")"),
        "\n    ", percent(own$share), " of a bag; ", direction_text(x, own), " by ", abs(points[[1L]]),
        " percentage points (", percent(fact(x, "level")), " interval ",
        paste(sort(points[-1L] * if (own$effect < 0) -1 else 1), collapse = " to "), "); p = ",
        signif(own$p_adjusted, 2L), "\n", sep = "")
  }
  if (nrow(found) > most) {
    cat("and ", nrow(found) - most, " more, which as.data.frame() lists\n", sep = "")
  }
}

direction_text <- function(x, found) {
  paste(found$direction, if (fact(x, "has_classes") == 1) "in" else "with", found$contrast)
}

#' @rawNamespace S3method(generics::tidy, distkern_populations, tidy_populations)
tidy_populations <- function(x, ...) {
  with_tidy_names(as.data.frame(x, ...))
}

#' @rawNamespace S3method(generics::glance, distkern_populations, glance_populations)
glance_populations <- function(x, ...) {
  data.frame(
    populations = fact(x, "populations"), p.value = fact(x, "p_value"), permutations = fact(x, "permutations"),
    nobs = fact(x, "bags") %||% NA_real_
  )
}

#' Gate new cells
#'
#' Applies the rules of [find_populations()] to any bags. A point belongs to the first population whose rule it meets.
#'
#' `save_populations()` writes a file that other languages can read. It holds no ids, labels or shares of the bags.
#' Within R, [saveRDS()] keeps everything.
#'
#' @param object The result of [find_populations()].
#' @param newdata Bags, a list that [as_bags()] takes, or a data frame like the one that the bags came from.
#' @param type `"population"` for each point's population, or `"shares"` for each population's share of each bag.
#' @param bag,weights As in [as_bags()], if they differ from those of the first bags.
#' @param file A path.
#' @param ... Not used.
#' @return A factor whose levels are the `population` column of `as.data.frame(object)`, with `NA` for a point in none.
#'   Its values follow the rows that the points came in, or run bag after bag for a subset. For count bags they follow
#'   [count_entries()]. For `"shares"`, a matrix with a row for each bag.
#' @examples
#' x <- as_bags(ChickWeight, bag = "Chick", features = c("weight", "Time"))
#' found <- find_populations(x, ChickWeight, outcome = "Diet")
#' table(predict(found, ChickWeight), useNA = "ifany")
#' head(predict(found, x, type = "shares"))
#' @export
predict.distkern_populations <- function(object, newdata, type = c("population", "shares"), ..., bag = NULL,
                                         weights = NULL) {
  if (missing(newdata)) {
    fail("give the bags to gate: predict(found, x)")
  }
  x <- new_bags_for(object, newdata, bag, weights)
  rules <- fact(object, "population")
  apply_rules <- function(name, shape) {
    native(name, populations = object$handle, x = bags_handle(x), shapes = list(value = as.double(shape)),
           .settings = list(...))$value
  }
  if (match.arg(type) == "shares") {
    return(`dimnames<-`(apply_rules("population_shares", c(length(x), length(rules))), list(names(x), rules)))
  }
  positions <- apply_rules("assign_populations", c(fact(x, "points"), 1))
  structure(as.integer(positions) + 1L, levels = rules, class = "factor")
}

#' @rdname predict.distkern_populations
#' @export
save_populations <- function(object, file) {
  save_object("populations", object, file)
}

#' @rdname predict.distkern_populations
#' @export
load_populations <- function(file) {
  new_populations(load_object("populations", file))
}
