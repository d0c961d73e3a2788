described <- transform(cells[c("id", "status")], type = rep(c("B", "T", "T"), 60), family = substring(cells$id, 3))
rownames(described) <- paste0("cell", 1:180)
markers <- `colnames<-`(t(as.matrix(cells[c("a", "b")])), rownames(described))

expect_like_the_table <- function(x, object, plain = bags, table = patients) {
  testthat::expect_identical(unname(lapply(x, unname)), unname(lapply(plain, unname)))
  testthat::expect_identical(names(bag_table(x)), c("id", "status", "family"))
  testthat::expect_identical(bag_table(x[3:2])$status, table$status[3:2])
  model <- fit_model(x, "status", groups = "family", seed = 1)
  expected <- fit_model(plain, described, outcome = "status", groups = "family", seed = 1)
  for (new in list(x, object)) {
    testthat::expect_equal(assess(model, new, outcome = "status")$measures, assess(model, x, "status")$measures)
  }
  testthat::expect_equal(predict(model, object, type = "prob"), predict(expected, plain, type = "prob"))
}

test_that("a SingleCellExperiment gives an assay or a reduction, and its patients' table", {
  sce <- SingleCellExperiment::SingleCellExperiment(
    list(counts = 0 * markers, logcounts = Matrix::Matrix(markers, sparse = TRUE)),
    colData = described, reducedDims = list(PCA = unname(t(markers)))
  )
  expect_like_the_table(as_bags(sce, "id"), sce)
  expect_like_the_table(as_bags(sce, "id", reduction = "PCA"), sce)
  x <- as_bags(sce, "id", features = "a", metadata = "type")
  expect_identical(colnames(x[[1]]), c("a", "type=B", "type=T"))
  model <- fit_model(x, outcome = "status")
  expect_identical(as.character(predict(model, sce)), patients$status)
  expect_null(model$source$table)
  sce$age <- as.numeric(described$family)
  aged <- as_bags(sce, "id")
  model <- fit_model(aged, "status", covariates = "age")
  expect_identical(predict(model, sce), predict(model, with_covariates(aged, bag_table(aged), "age")))
  expect_error(as_bags(sce), "one of \"id\"")
  expect_error(as_bags(sce, "id", reduction = "UMAP"), "missing from the experiment: \"UMAP\"; there are \"PCA\"")
  expect_error(as_bags(sce, "id", assay = "counts", reduction = "PCA"), "one `assay` or")
  expect_error(fit_model(x, "type"), "missing from the table of labels: \"type\"")
})

test_that("only the chosen rows of a sparse assay become dense", {
  genes <- Matrix::sparseMatrix(rep(1:2, 180), rep(1:180, each = 2), x = c(markers), dims = c(2e5, 180))
  rownames(genes) <- c("a", "b", paste0("g", 3:2e5))
  sce <- SingleCellExperiment::SingleCellExperiment(list(counts = genes), colData = described)
  before <- gc(reset = TRUE)["Vcells", "max used"]
  expect_same_bags(as_bags(sce, "id", features = c("a", "b")))
  expect_lt(gc()["Vcells", "max used"] - before, prod(dim(genes)) / 4)
  expect_error(as_bags(sce, "id"), "200,000 rows of the assay would take 0.29 GB", class = "distkern_memory_error")
})

test_that("a Seurat object gives an assay or a reduction, and its patients' table", {
  seurat <- SeuratObject::CreateSeuratObject(abs(markers), meta.data = described)
  seurat[["ADT"]] <- SeuratObject::CreateAssayObject(data = markers)
  components <- `colnames<-`(t(markers), c("PC_1", "PC_2"))
  seurat[["pca"]] <- SeuratObject::CreateDimReducObject(components, key = "PC_", assay = "RNA")
  seurat$orig.ident <- NULL
  seurat$nFeature_RNA <- NULL # nolint: object_name_linter.
  expect_like_the_table(as_bags(seurat, "id", assay = "ADT"), seurat)
  expect_like_the_table(as_bags(seurat, "id", reduction = "pca"), seurat)
  expect_equal(c(as.matrix(as_bags(seurat, "id", features = "b", layer = "counts"))), abs(cells$b))
  expect_error(as_bags(seurat, "id", assay = "SCT"), "missing from the Seurat object: \"SCT\"")
})

test_that("a phyloseq object gives its counts in either orientation, and its sample data", {
  counts <- unclass(table(cells$id, paste0("otu", findInterval(cells$a, c(0, 2, 4))), dnn = NULL))
  samples <- phyloseq::sample_data(data.frame(patients[-1], row.names = patients$id))
  for (table in list(phyloseq::otu_table(counts, FALSE), phyloseq::otu_table(t(counts), TRUE))) {
    x <- count_bags(phyloseq::phyloseq(table, samples))
    expect_identical(count_entries(x), count_entries(count_bags(counts)))
    expect_identical(count_entries(count_bags(table)), count_entries(x))
    expect_identical(as.character(predict(fit_model(x, "status"), x)), as.character(status[names(x)]))
  }
})

# flowCore is not in Debian. These classes have its slots, and the methods of it that the package calls.
test_that("a flowSet gives a bag for each file without its clock, and tubes join by patient", {
  where <- new.env()
  annotated <- class(Biobase::AnnotatedDataFrame())
  frame <- methods::setClass("flowFrame", list(exprs = "matrix"), where = where)
  set <- methods::setClass("flowSet", list(frames = "environment", phenoData = annotated), where = where)
  methods::setMethod("[[", "flowSet", function(x, i, j, ...) x@frames[[i]], where = where)
  methods::setMethod(Biobase::exprs, "flowFrame", function(object) object@exprs, where = where)
  methods::setMethod(Biobase::pData, "flowSet", function(object) Biobase::pData(object@phenoData), where = where)
  methods::setMethod(Biobase::sampleNames, "flowSet", function(object) rownames(object@phenoData), where = where)
  tube <- function(name, ...) {
    files <- paste0(patients$id, name, ".fcs")
    frames <- lapply(matrices, function(points) frame(exprs = cbind(points, Time = 1:15, ...)))
    table <- data.frame(patients[1:2], batch = name, row.names = files)
    set(frames = list2env(stats::setNames(frames, files)), phenoData = Biobase::AnnotatedDataFrame(table))
  }
  expect_warning(x <- as_bags(tube("T")), "look like a clock")
  expect_identical(unname(as.list(x)), unname(as.list(bags)))
  expect_identical(as.character(predict(fit_model(x, "status"), tube("B"))), patients$status)
  both <- join_panels(t = as_bags(tube("T"), "id", "a"), b = as_bags(tube("B"), "id", "b"))
  expect_named(bag_table(both), c("id", "status", "t: batch", "b: batch"))
  expect_lt(test_groups(both, "status")$p.value, 0.05)
  tagged <- tube("T", tag = 0)
  tagged@frames[[paste0(patients$id[1], "T.fcs")]]@exprs[, "tag"] <- 1
  expect_warning(x <- ignoring("clock", as_bags(tagged)), "never within one: \"tag\"")
  expect_identical(colnames(x[[1]]), c("a", "b"))
  expect_error(as_bags(tube("T"), "status"), "each file needs an id of its own")
})

test_that("survival times in the metadata are labels, also in a process that has not loaded survival", {
  sce <- SingleCellExperiment::SingleCellExperiment(list(logcounts = markers), colData = described)
  sce$followed <- survival::Surv(cells$score, cells$id > "p02")
  sce$of_cell <- survival::Surv(1:180)
  x <- as_bags(sce, "id")
  expect_named(bag_table(x), c("id", "status", "family", "followed"))
  expected <- fitted(fit_model(bags, `rownames<-`(survival::Surv(score, names(score) > "p02"), names(score)), seed = 1))
  expect_equal(in_new_process(function(x) stats::fitted(distkern::fit_model(x, "followed", seed = 1)), x), expected)
  expect_s3_class(bag_table(join_panels(a = x, b = x))$followed, "Surv")
})

test_that("a feature that never varies within a bag is left out as from a table, in new data too", {
  tagged <- rbind(markers, tag = cells$score)
  sce <- SingleCellExperiment::SingleCellExperiment(list(logcounts = tagged), colData = described)
  seurat <- SeuratObject::CreateSeuratObject(abs(tagged), meta.data = described)
  for (object in list(sce, seurat)) {
    for (metadata in list(NULL, "type")) {
      expect_warning(x <- as_bags(object, "id", metadata = metadata), "never within one: \"tag\"")
      expect_identical(colnames(x[[1]]), c("a", "b", if (!is.null(metadata)) c("type=B", "type=T")))
      model <- fit_model(x, "status")
      expect_equal(predict(model, object, type = "prob"), predict(model, x, type = "prob"))
    }
    expect_identical(colnames(as_bags(object, "id", features = c("a", "tag"))[[1]]), c("a", "tag"))
  }
})
