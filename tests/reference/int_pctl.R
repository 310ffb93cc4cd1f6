# Percentile intervals of coefficients from rsample, for tests/inference/test_percentile.py.
suppressPackageStartupMessages(library(tidymodels))

intervals <- function(data, fit, times) {
  set.seed(27)
  samples <- bootstraps(data, times = times, apparent = TRUE)
  samples$found <- lapply(samples$splits, function(split) tidy(fit(analysis(split))))
  suppressWarnings(int_pctl(samples, found, alpha = 0.1))
}

data <- swiss[c("Fertility", "Education", "Catholic", "Agriculture")]
data$high <- as.integer(data$Fertility > 70)
answers <- list(
  data = data,
  lm = intervals(data, function(rows) lm(Fertility ~ Education + scale(Catholic), rows), 200),
  glm = intervals(data, function(rows) glm(high ~ Agriculture, binomial, rows), 100)
)
jsonlite::write_json(answers, "tests/reference/int_pctl.json", dataframe = "columns", digits = NA)
