#' @export
print.distkern_model <- function(x, ...) {
  inputs <- if (fact(x, "method") == "precomputed") {
    "a precomputed kernel"
  } else {
    paste(counted(fact(x, "points"), "point"), if (fact(x, "dim") > 0) paste("and", counted(fact(x, "dim"), "feature")))
  }
  cat(sub("(.)", "\\U\\1", kind_of_model(x), perl = TRUE), " (", fact(x, "learner"), ") fitted to ",
      counted(fact(x, "bags"), "bag"), " with ", trimws(inputs), if (fact(x, "encoder") == 1) ", through an encoder",
      if (isTRUE(fact(x, "landmarks") > 0)) paste(", through", counted(fact(x, "landmarks"), "landmark")), "\n",
      sep = "")
  cat_names("Views", fact(x, "views"))
  cat_names("Features", if (fact(x, "method") != "precomputed") fact(x, "features"))
  cat_names("Covariates", fact(x, "covariates"))
  cat_names("Classes", if (is_classifier(x)) id_text(sort(class_values(x))))
  cat_names("Outcomes", fact(x, "output_names"))
  cat_names("Adjusted for", fact(x, "confounders"))
  cat_left_out(x)
  invisible(x)
}

cat_left_out <- function(x) {
  cat_names("Left out, with no label", fact(x, "left_out_names") %||% fact(x, "left_out"))
}

training_summary <- function(model) {
  if (!is_classifier(model)) {
    return(summary(residuals(model)))
  }
  classes <- sort(class_values(model))
  table(observed = factor(observed(model), classes), fitted = factor(fitted(model), classes))
}

#' @rdname predict.distkern_model
#' @export
summary.distkern_model <- function(object, ...) {
  by_kernel <- !is.null(fact(object, "kernel_weight"))
  new_summary(
    object,
    shown_elsewhere = c(
      "task", "classes", "label_type", "observed", "outputs", "output_names", "bags", "points", "dim", "features",
      "covariates", "names", "encoder", "views", "contributions", "confounders", "left_out", "left_out_names", "times",
      if (by_kernel) c("transform", "kernel", "bandwidth", "kernel_weight")
    ),
    kernels = if (by_kernel) data.frame(object$info[c("transform", "kernel")], weight = fact(object, "kernel_weight")),
    training = if (!is.null(fact(object, "observed"))) training_summary(object)
  )
}

# A summary holds the whole report, so whatever the library adds to it is printed too.
new_summary <- function(object, shown_elsewhere, ...) {
  structure(
    c(object[["info"]], list(...)),
    heading = utils::capture.output(print(object)),
    listed = setdiff(names(object[["info"]]), shown_elsewhere),
    class = "distkern_summary"
  )
}

#' @export
print.distkern_summary <- function(x, digits = 3L, ...) {
  writeLines(attr(x, "heading"))
  cat_table("Each view's weight, and its held-out loss alone, where 1 is guessing", x[["contributions"]], digits)
  kernels <- if (!is.null(x[["kernels"]])) replace(x$kernels, "kernel", rounded_text(x$kernels$kernel, digits))
  # The report describes only the first view in full.
  owner <- if (!is.null(x[["panels"]])) paste0(" of the panel ", listing(x[["panels"]][1L]))
  cat_table(paste0("Kernels between points", owner, ", which are summed"), kernels, digits, row.names = FALSE,
            right = FALSE)
  chosen <- paste0("\nChosen", if (!is.null(owner)) ", with the first view", owner, ":\n")
  cat(if (is.null(x[["task"]])) "\n" else chosen)
  cat_facts(x[attr(x, "listed")], digits)
  kind <- if (identical(x[["task"]], "classify")) "Classes" else "Residuals"
  cat_table(paste(kind, "of the training bags"), x[["training"]], digits)
  invisible(x)
}

cat_facts <- function(facts, digits) {
  text <- function(values) {
    if (is.numeric(values)) {
      values <- ifelse(values == trunc(values), values, signif(values, digits))
    }
    toString(rounded_text(if (is_kernel(values)) format(values) else as.character(values), digits), width = 90L)
  }
  listed <- facts[lengths(facts) > 0L & !vapply(facts, is_labelled, NA)]
  writeLines(paste("", format(names(listed)), vapply(listed, text, "")))
  cat_tables(facts, digits)
}

# Whether an entry of a report is a short one that has a label at every position of each axis.
is_labelled <- function(entry) {
  is.numeric(entry) && length(entry) <= 200L && all(lengths(dimnames(entry) %||% list(names(entry))) > 0L)
}

cat_tables <- function(facts, digits) {
  for (name in names(Filter(is_labelled, facts))) cat_table(name, facts[[name]], digits)
}

cat_table <- function(title, table, digits, ...) {
  if (!is.null(table)) {
    cat("\n", title, ":\n", sep = "")
    print(if (length(dim(table)) > 2L) stats::ftable(table) else table, digits = digits, ...)
  }
}

# A kernel's text has every digit of its bandwidth.
rounded_text <- function(text, digits) {
  found <- gregexpr("[0-9]+\\.[0-9]{5,}", text)
  regmatches(text, found) <- lapply(regmatches(text, found), function(number) signif(as.double(number), digits))
  text
}
