library(testthat)
library(distkern)

test_check("distkern")
