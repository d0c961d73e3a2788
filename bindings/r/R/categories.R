# Columns that are not numbers reach the library as positions in one list of texts. It makes their features.

# Of the columns `among`, those that are not numbers in some table, and those that the caller calls `categorical`.
text_columns <- function(tables, among, categorical) {
  is_text <- function(column) !is_number(column) && NCOL(column) == 1L
  found <- lapply(tables, function(table) names(table)[vapply(table, is_text, NA)])
  union(intersect(among, unlist(found)), categorical)
}

# A column as a factor. The library takes empty text for missing, as read.csv() leaves it.
as_category <- function(column) {
  if (!is.factor(column)) {
    column <- if (is.list(column)) as.character(column) else id_text(column, "values of a column")
  }
  factor(column, setdiff(if (is.factor(column)) levels(column) else unique(column), c(NA, "")))
}

# Some data frames with codes in their text columns, the settings that explain those, and the columns that may only
# describe whole bags, such as dates.
with_codes <- function(tables, among, settings) {
  text <- text_columns(tables, among, settings[["text_features"]])
  if (length(text) == 0L) {
    return(list(tables = tables, settings = settings))
  }
  columns <- lapply(tables, function(table) .subset(table, intersect(text, names(table))))
  categories <- lapply(columns, lapply, as_category)
  levels <- unique(unlist(lapply(categories, lapply, levels), use.names = FALSE))
  recode <- function(table, categories) {
    for (name in names(categories)) {
      table[[name]] <- (match(levels(categories[[name]]), levels) - 1)[as.integer(categories[[name]])]
    }
    table
  }
  is_other <- function(column) !is.factor(column) && !is.character(column) && !is_number(column)
  others <- setdiff(names(Filter(is_other, columns[[1L]])), settings[["text_features"]])
  settings[c("text_features", "text_levels")] <- list(text, as.character(levels))
  list(tables = Map(recode, tables, categories), settings = settings, others = others)
}

check_categories <- function(x, coded) {
  others <- intersect(coded$others, fact(x, "categories"))
  if (length(others) > 0L) {
    fail("features must be numbers, logical, factors or text, but these columns are not: ", listing(others),
         "; recode them, or name the features to use", kind = "data")
  }
  x
}

# The `columns` whose levels are among a fit's `features`, which are named column=level.
categories_among <- function(features, columns) {
  levels <- setdiff(features[grepl("=", features, fixed = TRUE)], columns)
  Filter(function(column) any(startsWith(levels, paste0(column, "="))), if (length(levels) > 0L) columns)
}

# The features, with each of those `categories` in the place of its levels.
without_levels <- function(features, categories) {
  for (category in categories) features[startsWith(features, paste0(category, "="))] <- category
  unique(features)
}
