#' Make bags from counts
#'
#' A count bag says how often it holds each item, such as the words of a document or the species at a site.
#' Named items are matched by name in later calls. Without `coordinates` or an `item_kernel`, an item
#' resembles only itself.
#'
#' @param counts A bags by items matrix of counts, or of any weights that are not negative: dense, a sparse
#'   `Matrix`, slam's triplets such as a tm `DocumentTermMatrix`, a table or a data frame.
#'   With `bag` and `item`, a long data frame instead. A `phyloseq` object also brings its sample data: see
#'   [containers].
#' @param coordinates A matrix or data frame with a row for each item, to which any kernel between points
#'   applies. Its row names, if it has them, are matched to the items.
#' @param item_kernel Instead of `coordinates`, an items by items kernel matrix, matched in the same way.
#' @param bag,item,count The names of a long data frame's columns. Without `count`, each row counts 1. The
#'   bags are then named by their ids, so their labels need ids too. `bag` alone names the column of ids in a
#'   data frame that has a column for each item.
#' @param ... Settings.
#' @return Bags, of class `distkern_bags`. See [bags-methods].
#' @examples
#' counts <- rbind(first = c(cat = 2, dog = 1, oak = 0), second = c(0, 1, 3))
#' gram(count_bags(counts))
#' gram(count_bags(counts, coordinates = rbind(oak = 5, cat = 0, dog = 1)),
#'      kernel = gaussian_kernel(1))
#' count_bags(warpbreaks, bag = "wool", item = "tension", count = "breaks")
#' @export
count_bags <- function(counts, coordinates = NULL, item_kernel = NULL, ..., bag = NULL, item = NULL, count = NULL) {
  if (isS4(counts) && (inherits(counts, "phyloseq") || inherits(counts, "otu_table"))) {
    if (!is.null(c(bag, item, count))) {
      fail("a phyloseq object names its own samples and taxa, so it takes no `bag`, `item` or `count`")
    }
    return(phyloseq_bags(counts, coordinates, item_kernel, ...))
  }
  is_long <- !is.null(item %||% count)
  entries <- if (is_long) long_counts(counts, bag, item, count) else wide_counts(counts, bag)
  items <- entries$items %||% if (is_long) row_ids(coordinates %||% item_kernel)
  coordinates <- for_items(coordinates, items, "`coordinates`")
  item_kernel <- for_items(item_kernel, items, "`item_kernel`", square = TRUE)
  settings <- with_names(list(...), colnames(coordinates), entries$bags)
  settings[["item_names"]] <- settings[["item_names"]] %||% items
  do.call(new_bags, c(
    list(entries$constructor, settings, coordinates = coordinates, item_kernel = item_kernel),
    entries$arguments, list(source = list(bag = column_name(bag), counted = TRUE))
  ))
}

#' The entries of count bags
#'
#' Lists each bag's items and their weights. The scores from [explain()] have the same rows.
#'
#' @param x Bags from [count_bags()].
#' @return A data frame of `bag`, `item` and `weight`, bag after bag. Each bag's weights sum to 1. Bags and
#'   items without names are given by position.
#' @examples
#' count_entries(count_bags(warpbreaks, bag = "wool", item = "tension", count = "breaks"))
#' @export
count_entries <- function(x) {
  entries <- native("bags_entries", x = bags_handle(x), shapes = list(value = c(fact(x, "points"), 2)))$value
  items <- fact(x, "item_names") %||% seq_len(fact(x, "items"))
  bags <- names(x) %||% seq_along(x)
  data.frame(bag = rep(bags, fact(x, "sizes")), item = items[entries[, 1L] + 1], weight = entries[, 2L])
}

long_counts <- function(table, bag, item, count) {
  if (!is.data.frame(table) || is.null(bag) || is.null(item)) {
    fail("counts in long form need a data frame, and its columns `bag` and `item`")
  }
  list(constructor = "count_bags_from_ids", arguments = list(
    bags = id_text(per_row(bag, table, "bag")), items = id_text(per_row(item, table, "item"), "item ids"),
    counts = as_weights(per_row(count, table, "count"))
  ))
}

wide_counts <- function(counts, bag) {
  if (!is.null(bag)) {
    ids <- id_text(per_row(bag, counts, "bag"))
    if (anyDuplicated(ids)) {
      fail("the bag ids repeat, so these counts are in long form, and need their column `item` too", kind = "data")
    }
    columns <- if (is.data.frame(counts)) as_points(counts, setdiff(names(counts), column_name(bag)), "`counts`")
    return(utils::modifyList(wide_counts(columns %||% counts, NULL), list(bags = ids)))
  }
  if (inherits(counts, "simple_triplet_matrix")) {
    by_item <- order(counts$j)
    sizes <- tabulate(counts$j, counts$ncol)
    return(sparse_counts(counts$nrow, counts$i[by_item] - 1L, sizes, counts$v[by_item], counts$dimnames))
  }
  if (length(dim(counts)) != 2L) {
    fail("`counts` must have a row for each bag and a column for each item, not be ", type_text(counts))
  }
  if (looks_long(counts)) {
    fail(
      "`counts` looks like a long table: name its columns, as in bag = \"", names(counts)[1L], "\", item = \"",
      names(counts)[2L], "\", count = \"", names(counts)[3L], "\". If it has a column for each item, use as.matrix()",
      kind = "data"
    )
  }
  if (!isS4(counts) || !methods::is(counts, "sparseMatrix")) {
    dense <- as_points(counts, owner = "`counts`")
    return(list(
      constructor = "count_bags_dense", arguments = list(counts = dense),
      bags = row_ids(counts), items = colnames(dense)
    ))
  }
  sparse <- Reduce(methods::as, c("CsparseMatrix", "generalMatrix", "dMatrix"), counts)
  sparse_counts(nrow(sparse), sparse@i, diff(sparse@p), sparse@x, dimnames(sparse))
}

# Three columns of numbers: two of ids that repeat, but never as a pair, and one of counts with no zero.
looks_long <- function(counts) {
  if (!is.data.frame(counts) || ncol(counts) != 3L || !all(vapply(counts, is.numeric, NA))) {
    return(FALSE)
  }
  ids <- as.data.frame(counts)[1:2]
  is_id <- function(column) isTRUE(all(column == round(column))) && anyDuplicated(column) > 0L
  all(vapply(ids, is_id, NA)) && isTRUE(all(counts[[3L]] > 0)) && !anyDuplicated(ids)
}

# Compressed columns, whose positions count from 0.
sparse_counts <- function(rows, positions, sizes, counts, dimnames) {
  arguments <- list(rows = rows, positions = positions, sizes = sizes, counts = as.double(counts))
  list(constructor = "count_bags_sparse", arguments = arguments, bags = dimnames[[1L]], items = dimnames[[2L]])
}

# The rows of the items, in their order: by name if both sides have names.
for_items <- function(x, items, owner, square = FALSE) {
  if (is.null(x)) {
    return(NULL)
  }
  values <- as_points(x, owner = owner)
  ids <- row_ids(x) %||% if (square) colnames(values)
  if (is.null(ids) || is.null(items)) {
    return(values)
  }
  rows <- find_columns(items, ids, owner, what = "item")
  columns <- if (square) find_columns(items, colnames(values) %||% ids, owner, what = "item") else TRUE
  values[rows, columns, drop = FALSE]
}
