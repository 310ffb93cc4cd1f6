# Where glm() stops on separated data. Run from the repository root.
set.seed(1)
normal <- function(n) data.frame(x = round(rnorm(n), 4), z = round(rnorm(n), 4))
sets <- list(
  halves = data.frame(x = 1:10, y = rep(0:1, each = 5)),
  tied = data.frame(x = c(1:5, 5:9), y = rep(0:1, each = 5)),
  one_column = transform(normal(60), y = +(x > 0)),
  two_columns = transform(normal(200), y = +(x + z > 0)),
  two_scores = transform(round(2 * normal(80)), y = +(x > z))
)
answer <- function(d) {
  fit <- suppressWarnings(glm(y ~ ., binomial, d))
  list(
    data = as.list(d), estimate = unname(coef(fit)), std.error = unname(sqrt(diag(vcov(fit)))),
    deviance = deviance(fit)
  )
}
jsonlite::write_json(lapply(sets, answer), "tests/reference/separation.json", digits = I(12), auto_unbox = TRUE)
