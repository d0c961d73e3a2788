# Formulas: which columns of a long data frame become features, when fitting and when predicting.

term_labels <- function(formula, ...) {
  attr(stats::terms(formula, ...), "term.labels")
}

feature_terms <- function(labels, env) {
  if (length(labels) == 0L) {
    fail("the formula has no features", kind = "data")
  }
  stats::terms(stats::reformulate(labels, env = env), keep.order = TRUE)
}

# Terms that are just columns need no environment, and saving theirs would save all the caller's data too.
terms_to_keep <- function(frame, data) {
  terms <- attr(frame, "terms")
  if (all(all.names(attr(terms, "variables"))[-1L] %in% all.vars(terms)) && all(all.vars(terms) %in% names(data))) {
    environment(terms) <- baseenv()
  }
  terms
}

# The model frame's terms remember what functions such as scale() and poly() learnt from the training rows.
feature_frame <- function(terms, data) {
  needed <- columns_of(data, intersect(all.vars(terms), names(data)))
  needed <- lapply(needed, function(column) if (inherits(column, "integer64")) as_numbers(column) else column)
  stats::model.frame(terms, needed, na.action = stats::na.pass)
}

# A column for each term. An interaction is a product.
term_columns <- function(frame) {
  factors <- attr(attr(frame, "terms"), "factors")
  variables <- lapply(seq_len(ncol(factors)), function(term) .subset(frame, factors[, term] > 0L))
  multiply <- function(columns) {
    if (length(columns) == 1L) {
      return(columns[[1L]])
    }
    check_numeric(columns)
    Reduce(`*`, columns, 1)
  }
  names <- vapply(variables, function(columns) paste(names(columns), collapse = ":"), "")
  stats::setNames(lapply(variables, multiply), names)
}

# The formula's terms, less those which only `.` brought in and which describe the whole bag.
chosen_labels <- function(formula, data, ids, excluded, settings) {
  if (!is.null(attr(stats::terms(formula, allowDotAsName = TRUE), "offset"))) {
    fail("the formula cannot have an offset()")
  }
  named <- term_labels(formula, allowDotAsName = TRUE)
  if (!"." %in% all.vars(formula[[3L]])) {
    return(named)
  }
  # What the formula subtracts stays on offer, since terms() warns of subtracting what is not there.
  excluded <- setdiff(c(excluded, all.vars(formula[[2L]])), all.vars(formula[[3L]]))
  offered <- columns_of(data, setdiff(names(data), excluded))
  labels <- if (length(offered) > 0L) term_labels(formula, data = offered)
  implied <- setdiff(labels, named)
  if (length(implied) == 0L) {
    return(labels)
  }
  columns <- term_columns(feature_frame(feature_terms(implied, environment(formula)), data))
  arguments <- c(alist(as_frame(columns, nrow(data)), bag = factor(ids, unique(ids))), settings)
  # The bags that the fit then makes will tell of the missing values.
  bags <- withCallingHandlers(do.call(as_bags, arguments), distkern_warning = function(warning) {
    if (grepl("missing values of", conditionMessage(warning), fixed = TRUE)) invokeRestart("muffleWarning")
  })
  kept <- c(fact(bags, "features"), fact(bags, "categories"))
  is_kept <- function(term) any(feature_names(columns[term]) %in% kept)
  setdiff(labels, implied[!vapply(seq_along(columns), is_kept, NA)])
}

frame_table <- function(frame) {
  as_frame(term_columns(frame), nrow(frame))
}

formula_bags <- function(table, ids, weights, source) {
  table_bags(table, names(table), ids, weights, as.list(source[["settings"]]), source)
}

# The features of a fitted formula, computed from new rows.
formula_table <- function(data, source) {
  data <- as.data.frame(data)
  # Otherwise model.frame() would take a missing column from the formula's environment.
  find_columns(source[["columns"]], names(data), "the new data")
  frame_table(feature_frame(source[["terms"]], data))
}
