set.seed(1)
tissue <- data.frame(id = rep(paste0("p", 1:20), 300), CD3 = rnorm(6000), CD4 = rnorm(6000), CD8 = rnorm(6000))
illness <- stats::setNames(rep(c("healthy", "ill"), 10), paste0("p", 1:20))
is_rare <- unname(illness[tissue$id] == "ill" & runif(6000) < 0.05)
tissue[is_rare, c("CD3", "CD8")] <- tissue[is_rare, c("CD3", "CD8")] + 5
tissue_bags <- as_bags(tissue, bag = "id")
gated <- find_populations(tissue_bags, illness, types = factor(ifelse(is_rare, "rare", "other")), permutations = 99)
nothing <- find_populations(as_bags(tissue[!is_rare, ], bag = "id"), illness, permutations = 99, alpha = 0.01)

test_that("a planted population is gated by a rule that R can evaluate", {
  found <- as.data.frame(gated)
  expect_equal(found[c("direction", "contrast", "type")],
               data.frame(direction = "higher", contrast = "ill", type = "rare"))
  expect_true(found$lower < 0.05 && found$upper > 0.05 && found$p_adjusted <= 0.02)
  assigned <- predict(gated, tissue_bags)
  expect_identical(levels(assigned), found$population)
  expect_identical(!is.na(assigned), eval(str2lang(found$population), tissue))
  expect_gt(2 * sum(!is.na(assigned) & is_rare) / sum(!is.na(assigned), is_rare), 0.9)
  expect_identical(predict(gated, tissue[4:1]), assigned)
  expect_equal(gated$shares[, 1L], c(tapply(!is.na(assigned), tissue$id, mean))[names(tissue_bags)])
  expect_equal(predict(gated, tissue, type = "shares"), gated$shares)
  expect_equal(gated$profile[1L, ], apply(tissue[!is.na(assigned), -1L], 2L, median))
  expect_identical(as.data.frame(gated, what = "types")$type[1L], "rare")
  expect_output(print(gated), "higher in ill by")
  expect_error(find_populations(tissue_bags, illness, types = c("a", "b")), "2 types for 6000 points")
})

test_that("a subset takes its types by bag, and never by position", {
  types <- ifelse(is_rare, "rare", "other")
  kept <- sort(names(tissue_bags))[-1L]
  part <- find_populations(tissue_bags[kept], illness, types = split(types, tissue$id), permutations = 19)
  expect_equal(part$type_shares, gated$type_shares[kept, ])
  expect_error(find_populations(tissue_bags[names(tissue_bags)], illness, types = types), "bag by bag")
  expect_error(find_populations(tissue_bags, illness, types = unname(split(types, tissue$id))), "named by bag")
  expect_error(find_populations(tissue_bags, illness, types = split(types, tissue$id)[-1L]), "p1")
})

test_that("unnamed bags keep their numbers when one is left out", {
  cells <- unname(split(tissue[-1L], tissue$id)[names(illness)])
  found <- suppressWarnings(find_populations(cells, replace(unname(illness), 3L, NA), permutations = 99))
  expect_identical(unique(as.data.frame(found, what = "shares")$bag), as.character(c(1:2, 4:20)))
})

test_that("a gate warns of a level that it has never seen", {
  typed <- data.frame(tissue[c("id", "CD4")], type = ifelse(is_rare, "T", "B"))
  found <- find_populations(as_bags(typed, bag = "id"), illness, permutations = 99)
  expect_no_warning(predict(found, typed))
  expect_warning(predict(found, transform(typed, type = tolower(type))), "type=t")
})

test_that("populations survive saveRDS and a file", {
  file <- tempfile()
  on.exit(unlink(file))
  saveRDS(gated, file)
  expect_identical(predict(readRDS(file), tissue), predict(gated, tissue))
  loaded <- load_populations(save_populations(gated, file))
  expect_identical(predict(loaded, tissue_bags), predict(gated, tissue))
  expect_identical(as.data.frame(loaded), as.data.frame(gated))
  expect_error(plot(loaded), "hold no shares")
})

test_that("finding nothing gives empty results of the usual form", {
  expect_identical(as.data.frame(nothing), as.data.frame(gated)[0L, 1:9])
  expect_true(all(is.na(predict(nothing, tissue))))
  expect_identical(dim(predict(nothing, tissue, type = "shares")), c(20L, 0L))
  expect_identical(nrow(as.data.frame(nothing, what = "shares")), 0L)
  expect_output(print(nothing), "No population")
})

test_that("a level of a categorical column is a gate, also in bags that lack it", {
  typed <- data.frame(id = tissue$id, CD4 = tissue$CD4, kind = ifelse(is_rare, "rare", sample(c("a", "b"), 6000, TRUE)))
  found <- find_populations(as_bags(typed, bag = "id"), illness, permutations = 99)
  expect_identical(as.data.frame(found)$population[1L], "kind=rare")
  expect_identical(as.integer(predict(found, typed)) %in% 1L, is_rare)
  expect_false(any(as.integer(predict(found, typed[!is_rare, ])) %in% 1L))
})

test_that("survival, ordered classes, missing labels and `adjust` are taken", {
  ill <- illness == "ill"
  patients <- data.frame(id = names(illness), time = ifelse(ill, 1, 30) + 1:20,
                         site = ifelse(ill != (1:20 < 3), "a", "b"),
                         grade = ordered(ifelse(ill, "worst", c("best", "best", "middling", "middling"))))
  times <- `rownames<-`(survival::Surv(patients$time, rep(1, 20)), patients$id)
  expect_output(print(find_populations(tissue_bags, times, permutations = 99)), "higher with risk")
  patients$grade[1L] <- NA
  expect_warning(graded <- find_populations(tissue_bags, patients, outcome = "grade", permutations = 99), "p1")
  expect_identical(levels(as.data.frame(graded, what = "shares")$outcome), levels(patients$grade))
  moved <- as_bags(transform(tissue[!is_rare, ], CD4 = CD4 + id %in% patients$id[patients$site == "a"]), bag = "id")
  expect_gt(nrow(as.data.frame(find_populations(moved, illness, permutations = 99))), 0L)
  adjusted <- suppressWarnings(find_populations(moved, illness, adjust = patients[c("id", "site")], permutations = 99))
  expect_output(print(adjusted), "No population differs with the outcome, adjusted for site")
})

test_that("count bags give named items", {
  counts <- matrix(rpois(600, rep(3 * 1:30, each = 20)), 20, dimnames = list(names(illness), paste0("taxon", 1:30)))
  counts[illness == "ill", "taxon7"] <- rpois(10, 60)
  found <- find_populations(count_bags(counts), illness, alpha = 0.01)
  expect_identical(as.data.frame(found)$population, "taxon7")
  expect_equal(predict(found, count_bags(counts[, 30:1]), type = "shares")[, 1L], counts[, 7L] / rowSums(counts))
  expect_error(plot(found, "profile"), "items have no profile")
})

spoiled <- transform(tissue[!is_rare, ], CD4 = CD4 - (id == "p7"))
checked <- outliers(as_bags(spoiled, bag = "id"))

test_that("a bad bag is flagged with its reason", {
  expect_identical(checked[checked$flagged, c("bag", "reason")],
                   data.frame(bag = "p7", reason = "CD4 low", row.names = 7L))
  expect_lt(attr(checked, "shifts")["p7", "CD4"], -5)
  expect_output(print(checked), "1 of 20 bags is flagged\np7: .*CD4 low")
})

test_that("populations and outliers have plots and tidy forms", {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  by_dose <- find_populations(tissue_bags, (illness == "ill") + stats::setNames(runif(20) / 2, names(illness)),
                              permutations = 19)
  before <- graphics::par(c("mar", "mfrow"))
  for (type in c("shares", "effects", "profile", "gate", "types")) {
    expect_silent(plot(gated, type, data = tissue, main = "title"))
    expect_equal(graphics::par(names(before)), before)
  }
  for (result in list(by_dose, nothing, checked)) expect_silent(plot(result))

  skip_if_not_installed("ggplot2")
  for (type in c("shares", "effects", "profile", "types")) expect_silent(print(ggplot2::autoplot(gated, type)))
  for (result in list(by_dose, nothing, checked)) expect_silent(print(ggplot2::autoplot(result)))
  expect_identical(generics::tidy(gated)$conf.low, as.data.frame(gated)$lower)
  expect_identical(generics::glance(gated)$populations, 1)
  expect_identical(generics::tidy(checked)$adj.p.value, checked$p_adjusted)
  expect_identical(generics::glance(checked)$flagged, 1L)
})

test_that("a study's figure keeps its layout, whatever was found", {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  graphics::par(mfrow = c(2, 3))
  plot(nothing, "gate", which = 1, data = tissue)
  plot(nothing, "shares", which = 1)
  plot(gated, "shares", which = c(1, 1))
  expect_equal(graphics::par("mfg"), c(2, 1, 2, 3))
  expect_error(plot(gated, which = 9), "positions from 1")
  expect_match(effect_label(gated, as.data.frame(gated)), "95% interval")
})
