# R's part in run.sh.
library(distkern)

arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[2])
read_cells <- function(file) read.table(file, header = TRUE, encoding = "UTF-8")

if (arguments[1] == "fit") {
  train <- read_cells("../train.txt")
  encoder <- fit_encoder(as_bags(train, bag = "bag", features = c("CD4", "CD8", "CD19")), seed = 3)
  set.seed(1)
  classifier <- fit_model(status ~ CD4 + CD8 + CD19, train, bag = "bag", encoder = encoder)
  regression <- fit_model(age ~ CD4 + CD8 + CD19, train, bag = "bag")
  save_model(classifier, "classifier")
  save_model(regression, "regression")
} else {
  classifier <- load_model("classifier")
  regression <- load_model("regression")
}

test <- read_cells("../test.txt")
classes <- as.character(predict(classifier, test, bag = "bag"))
chances <- predict(classifier, test, bag = "bag", type = "prob")[, "malade"]
ages <- predict(regression, test, bag = "bag")
writeLines(sprintf("%s %.17g %.17g", classes, chances, ages), useBytes = TRUE)
