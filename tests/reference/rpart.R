# rpart's trees for both modes, at several values of cp, minsplit and maxdepth.
library(rpart)
set.seed(1)
draw <- function(n) {
  data <- data.frame(
    a = round(rnorm(n), 5), b = round(runif(n, 0, 10), 5), c = round(rexp(n), 5),
    d = sample(18:60, n, replace = TRUE)
  )
  signal <- data$a + (data$b > 6) * data$c + (data$d - 40) / 20
  data$value <- round(signal + rnorm(n, sd = 0.7), 4)
  data$two <- factor(ifelse(signal + rnorm(n, sd = 0.7) > 0.3, "yes", "no"))
  data$three <- cut(signal + rnorm(n, sd = 0.5), c(-Inf, -0.4, 0.9, Inf), c("low", "mid", "top"))
  data$w <- round(runif(n, 0.2, 3), 3)
  data
}
train <- draw(400)
new <- draw(40)

answer <- function(outcome, cp, min_n, depth = 30, weighted = FALSE) {
  fit <- rpart(
    reformulate(c("a", "b", "c", "d"), outcome), train,
    weights = if (weighted) w,
    cp = cp, minsplit = min_n, maxdepth = depth, xval = 0, maxcompete = 0, maxsurrogate = 0
  )
  list(
    outcome = outcome, weighted = weighted,
    args = list(cost_complexity = cp, min_n = min_n, tree_depth = depth),
    leaves = sum(fit$frame$var == "<leaf>"),
    cp_table = unname(fit$cptable),
    splits = data.frame(
      column = rownames(fit$splits), n = fit$splits[, "count"], cut = fit$splits[, "index"],
      row.names = NULL
    ),
    importance = as.list(fit$variable.importance),
    predictions = unname(predict(fit, new))
  )
}

cases <- list()
for (outcome in c("value", "two", "three")) {
  for (min_n in c(10, 20, 41)) {
    for (cp in c(0, 0.004, 0.01, 0.05)) cases <- c(cases, list(answer(outcome, cp, min_n)))
  }
  cases <- c(cases, list(answer(outcome, 0.001, 20, depth = 3)))
  cases <- c(cases, list(answer(outcome, 0.01, 20, weighted = TRUE)))
}
jsonlite::write_json(
  list(train = train, new = new, cases = cases), "tests/reference/rpart.json",
  dataframe = "columns", auto_unbox = TRUE, digits = I(13)
)
