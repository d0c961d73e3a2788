# The contestant that calls the R package, and R's own peers. ../features/__init__.py describes its requests and files.
library(distkern)

# The forms of a cohort that cases read. Each is made when it is first needed.
forms <- alist(
  classes = factor(outcomes > 0),
  table = data.frame(id = paste("bag", seq_len(count))[owners], points),
  shuffled = list2DF(lapply(table, `[`, shuffle)),
  matrices = lapply(unname(split(seq_along(owners), owners)), function(rows) points[rows, , drop = FALSE]),
  sparse = Matrix::sparseMatrix(owners, points[, 1L] + 1, x = points[, 2L]),
  dense = as.matrix(sparse),
  counted = count_bags(sparse),
  x = as_bags(points, sizes = sizes),
  first = x[1L],
  pair = x[1:2],
  quarter = x[seq_len(count %/% 4)],
  kernel = gaussian_kernel(5),
  encoder = fit_encoder(x, steps = 0),
  landmarks = fit_landmarks(x, kernel, 256),
  model = fit_model(x, classes, transform = "rank", bandwidth = 2, outer = "gaussian", landmarks = 0, learner = "svm"),
  model_file = saved(save_model, model, paste0(file, ".r")),
  rds_file = saved(function(object, path) saveRDS(object, path, compress = FALSE), points, paste0(file, ".rds"))
)

read_cohort <- function(file) {
  values <- readBin(file, "double", file.size(file) / 8)
  count <- values[1L]
  sizes <- values[2 + seq_len(count)]
  rest <- matrix(values[-seq_len(2 + 2 * count)], sum(sizes))
  it <- list2env(list(
    file = file, count = count, sizes = sizes, outcomes = values[2 + count + seq_len(count)],
    points = rest[, -ncol(rest)], shuffle = rest[, ncol(rest)] + 1, owners = rep(seq_len(count), sizes)
  ))
  for (name in names(forms)) {
    do.call(delayedAssign, list(name, forms[[name]], it, it))
  }
  it
}

saved <- function(save, object, path) {
  save(object, path)
  path
}

transformed <- function(x, kind) {
  encode(fit_encoder(x, steps = 0, hidden = numeric(), outputs = 2, transform = kind), x)
}

split_table <- function(table) {
  ids <- factor(table$id, unique(table$id))
  lapply(table[-1L], split, ids)
}

cases <- alist(
  table = as_bags(table, bag = "id"),
  peer_table = split_table(table),
  shuffled = as_bags(shuffled, bag = "id"),
  peer_shuffled = split_table(shuffled),
  matrices = as_bags(matrices),
  standardise = transformed(x, "standardise"),
  rank = transformed(x, "rank"),
  network = fit_encoder(x, steps = 20),
  encode = encode(encoder, x),
  landmarks = fit_landmarks(x, kernel, 256),
  embed = embed_bags(landmarks, x),
  gram = gram(x, kernel = kernel),
  sliced = distances(x, method = "sliced_wasserstein2"),
  hausdorff = distances(x, method = "hausdorff"),
  fisher = distances(x, method = "fisher"),
  classify = fit_model(x, classes, views = "kernel", landmarks = 0, learner = "svm"),
  regress = fit_model(x, outcomes, views = "kernel", landmarks = 0),
  validate = cross_validate(x, classes, views = "kernel", landmarks = 0, learner = "svm", folds = 3, baselines = FALSE),
  one = predict(model, first),
  many = predict(model, quarter),
  explain = explain(model, quarter),
  importance = feature_importance(model, x, sample_bags = 8, sample_points = 100),
  map = map_bags(x, landmarks = 0),
  groups = test_groups(x, classes, landmarks = 0),
  pair = test_bags(pair),
  save = save_model(model, model_file),
  load = load_model(model_file),
  peer_load = readRDS(rds_file),
  svm = fit_model(points, classes, method = "precomputed", learner = "svm"),
  ridge = fit_model(points, outcomes, method = "precomputed"),
  sparse = count_bags(sparse),
  dense = count_bags(dense),
  overlap = gram(counted),
  items = fit_encoder(counted, steps = 100, batch_points = 10)
)

# The median time of back-to-back runs.
burst <- function(work, it, seconds) {
  mget(all.vars(work), it, ifnotfound = list(NULL))
  now <- function() as.double(Sys.time())
  times <- numeric()
  deadline <- now() + seconds
  while (length(times) == 0L || now() < deadline) {
    start <- now()
    eval(work, it)
    times[length(times) + 1L] <- now() - start
  }
  median(times)
}

requests <- file("stdin", "r")
it <- NULL
while (length(line <- readLines(requests, 1L)) > 0L) {
  parts <- regmatches(line, regexec("^(\\S+) (\\S+) (.*)$", line))[[1L]]
  if (!identical(it$file, parts[4L])) {
    it <- read_cohort(parts[4L])
    gc()
  }
  work <- cases[[parts[2L]]]
  cat(if (is.null(work)) "inf" else burst(work, it, as.double(parts[3L])), "\n")
  flush(stdout())
}
