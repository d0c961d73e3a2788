#' Bags from Bioconductor and Seurat objects
#'
#' [as_bags()] takes a `SingleCellExperiment` or any other `SummarizedExperiment` with a cell in each column, a `Seurat`
#' object, and a `flowSet`. [count_bags()] takes a `phyloseq` object.
#'
#' The bags keep the object's metadata that describes whole bags, and `bag_table()` gives it. A call that takes labels
#' then also takes the name of one of its columns, and finds `groups`, `covariates` and `adjust` there.
#'
#' `predict()` reads a new object as the training object was read. A reduction must be in the same space, so project the
#' new cells on the training cells' components: a new principal component analysis has other axes.
#'
#' @param x The object. For `bag_table()`, bags that were made from one.
#' @param bag The name of the column of the metadata that has each cell's bag, or a vector of ids. For a `flowSet` it is
#'   optional, and names a column of its `pData()` with a different id for each file.
#' @param features The names of the rows of the assay, of the columns of the reduction, or of the channels to use. A
#'   sparse assay of over 1,000 rows needs them, since bags are dense. Without them, those that never vary within a
#'   bag are left out with a warning, as a table's columns are.
#' @param assay The name of an assay. An experiment's default is `logcounts`, `exprs` or else its first, and a Seurat
#'   object's is its default assay.
#' @param reduction Instead of an assay, the name of a reduction, such as `"PCA"`.
#' @param layer The part of a Seurat assay: `"data"`, `"counts"` or `"scale.data"`.
#' @param metadata The names of columns of the cells' metadata to use as features too, such as the cell type.
#' @param weights The cells' weights: the name of a column of their metadata, or a vector.
#' @param ... Settings, as for [as_bags()].
#' @return Bags. `bag_table()` gives a data frame with a row for each, named by bag.
#' @examples
#' if (requireNamespace("SummarizedExperiment", quietly = TRUE)) {
#'   cells <- SummarizedExperiment::SummarizedExperiment(list(exprs = t(ChickWeight[1:2])),
#'                                                       colData = ChickWeight[3:4])
#'   x <- as_bags(cells, bag = "Chick", features = c("weight", "Time"))
#'   head(bag_table(x))
#'   fit_model(x, "Diet")
#' }
#' @name containers
NULL

most_dense_rows <- 1000L

# lintr does not see the generic of these methods, which is in another file.
# nolint start: object_name_linter.

#' @rdname containers
#' @export
as_bags.SummarizedExperiment <- function(x, bag, features = NULL, assay = NULL, reduction = NULL, metadata = NULL,
                                         weights = NULL, ...) {
  assays <- SummarizedExperiment::assayNames(x)
  points <- if (is_reduced(assay, reduction)) {
    reductions <- if (inherits(x, "SingleCellExperiment")) SingleCellExperiment::reducedDimNames(x)
    find_columns(reduction, reductions, "the experiment", "reduction")
    reduced_points(SingleCellExperiment::reducedDim(x, reduction), reduction, features)
  } else {
    assay <- assay %||% if (length(assays) > 0L) c(intersect(c("logcounts", "exprs"), assays), assays)[1L]
    find_columns(assay, assays, "the experiment", "assay")
    assay_points(SummarizedExperiment::assay(x, assay %||% 1L), features)
  }
  reading <- list(features = features, assay = assay, reduction = reduction, metadata = metadata)
  cell_bags(points, plain_table(SummarizedExperiment::colData(x)), bag, weights, reading, list(...))
}

#' @rdname containers
#' @export
as_bags.Seurat <- function(x, bag, features = NULL, assay = NULL, reduction = NULL, metadata = NULL, weights = NULL,
                           layer = "data", ...) {
  points <- if (is_reduced(assay, reduction)) {
    find_columns(reduction, SeuratObject::Reductions(x), "the Seurat object", "reduction")
    reduced_points(SeuratObject::Embeddings(x[[reduction]]), reduction, features)
  } else {
    assay <- assay %||% SeuratObject::DefaultAssay(x)
    find_columns(assay, SeuratObject::Assays(x), "the Seurat object", "assay")
    # The second argument has another name in each version of Seurat.
    assay_points(SeuratObject::GetAssayData(x[[assay]], layer), features)
  }
  cells <- x[[]]
  if (!identical(rownames(points), rownames(cells))) {
    points <- points[find_columns(rownames(cells), rownames(points), "that assay or reduction", "cell"), , drop = FALSE]
  }
  reading <- list(features = features, assay = assay, reduction = reduction, metadata = metadata, layer = layer)
  cell_bags(points, cells, bag, weights, reading, list(...))
}

#' @rdname containers
#' @export
as_bags.flowSet <- function(x, bag = NULL, features = NULL, ...) {
  files <- Biobase::sampleNames(x)
  table <- Biobase::pData(x)
  ids <- if (is.null(bag)) files else id_text(per_row(bag, table, "bag"))
  if (anyNA(ids) || anyDuplicated(ids)) {
    fail("each file needs an id of its own, unlike ", listing(files[is.na(ids) | duplicated(ids)]),
         "; for several files from one patient, leave out `bag` and give the patient as `groups`", kind = "data")
  }
  frames <- stats::setNames(lapply(files, function(file) Biobase::exprs(x[[file]])), ids)
  bags <- do.call(as_bags, c(alist(frames, features = features), like_a_table(list(...), features)))
  reading <- list(features = fact(bags, "features"))
  with_source(bags, list(bag = column_name(bag), table = as_frame(table, ids), reading = reading))
}

# nolint end

#' @rdname containers
#' @export
bag_table <- function(x) {
  handle_of(x, "bags", "x")
  table <- source_of(x)[["table"]]
  if (is.null(table)) {
    fail("these bags have no table, since they were not made from an object that has metadata")
  }
  rows_named(table, names(x))
}

# Whether labels are left out or are the names of columns of the bags' own table, and not a class for each bag.
names_columns <- function(y, x) {
  columns <- names(source_of(x)[["table"]])
  !is.null(columns) && (is.null(y) || is.character(y) && is.null(names(y)) && (length(y) == 1L || all(y %in% columns)))
}

is_container <- function(x) {
  isS4(x) && any(vapply(c("SummarizedExperiment", "Seurat", "flowSet"), inherits, NA, x = x))
}

is_reduced <- function(assay, reduction) {
  if (!is.null(c(assay, reduction)) && !is_string(c(assay, reduction))) {
    fail("give the name of one `assay` or of one `reduction`")
  }
  !is.null(reduction)
}

reduced_points <- function(points, name, features) {
  points <- as.matrix(points)
  colnames(points) <- colnames(points) %||% paste0(name, seq_len(ncol(points)))
  as_points(points, check_features(features), paste("the reduction", listing(name)))
}

# Only the chosen rows become dense.
assay_points <- function(assay, features) {
  if (!is.null(check_features(features))) {
    assay <- assay[find_columns(features, rownames(assay), "the assay", "feature"), , drop = FALSE]
  } else if (!is.matrix(assay) && nrow(assay) > most_dense_rows) {
    fail("all ", with_commas(nrow(assay)), " rows of the assay would take ", signif(8e-9 * prod(dim(assay)), 2L),
         " GB as dense points; name the `features` to use, or a `reduction`", kind = "memory")
  }
  if (inherits(assay, "sparseMatrix")) as.matrix(Matrix::t(assay)) else t(as.matrix(assay))
}

like_a_table <- function(settings, features) {
  if (is.null(features)) for_all_columns(settings, "drop") else settings
}

# `cells` is the metadata of the rows of `points`. `reading` has the arguments that new data will be read with.
cell_bags <- function(points, cells, bag, weights, reading, settings) {
  if (missing(bag) || is.null(bag)) {
    fail("name the column of the metadata that has each cell's bag, with `bag = `, one of ", listing(names(cells)))
  }
  ids <- id_text(per_row(bag, cells, "bag"))
  # Columns without names could not be found again in new data.
  if (!is.null(colnames(points))) {
    settings <- like_a_table(settings, reading$features)
  }
  if (length(reading$metadata) > 0L) {
    colnames(points) <- colnames(points) %||% paste("feature", seq_len(ncol(points)))
    points <- as_frame(c(as.data.frame(points), columns_of(cells, reading$metadata, "the metadata")), nrow(cells))
  }
  features <- if (!is.null(c(reading$features, reading$metadata))) colnames(points)
  bags <- do.call(as_bags, c(
    list(quote(points), bag = quote(ids), features = features, weights = per_row(weights, cells, "weights")), settings
  ))
  source <- list(bag = column_name(bag), weights = column_name(weights), reading = reading)
  with_source(bags, c(source, list(table = bag_level_table(cells, ids))))
}

# The columns that never vary within a bag, with a row for each.
bag_level_table <- function(cells, ids) {
  first <- match(ids, ids)
  at <- function(column, rows) {
    if (length(dim(column)) < 2L) unname(column[rows]) else `rownames<-`(column[rows, , drop = FALSE], NULL)
  }
  is_steady <- function(column) length(dim(column)) <= 2L && identical(at(column, seq_along(ids)), at(column, first))
  rows <- unique(first)
  as_frame(lapply(Filter(is_steady, lapply(cells, with_methods)), at, rows), ids[rows])
}

phyloseq_bags <- function(object, ...) {
  counts <- methods::as(phyloseq::otu_table(object), "matrix")
  bags <- count_bags(if (phyloseq::taxa_are_rows(object)) t(counts) else counts, ...)
  samples <- if (inherits(object, "phyloseq")) phyloseq::sample_data(object, errorIfNULL = FALSE)
  with_source(bags, list(table = if (!is.null(samples)) methods::as(samples, "data.frame")))
}
