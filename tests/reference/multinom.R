# nnet::multinom's fits, run to a tight tolerance.
set.seed(2)
n <- 150
x <- round(cbind(a = rnorm(n), b = 5 + 3 * rnorm(n), c = rbinom(n, 1, 0.4)), 2)
noisy <- cbind(0, x[, 1], 0.2 * x[, 2] - 1, x[, 3] - x[, 1]) + matrix(rlogis(4 * n), n)
d <- data.frame(x, y = factor(letters[max.col(noisy, "first")]), w = sample(1:4, n, TRUE))

answer <- function(formula, weighted) {
  d$w <- if (weighted) d$w else 1
  fit <- do.call(nnet::multinom, list(
    formula, d, weights = d$w, reltol = 1e-16, abstol = 0, maxit = 5000, trace = FALSE, Hess = TRUE
  ))
  list(
    tidy = as.list(broom::tidy(fit, conf.int = TRUE)), edf = fit$edf, deviance = fit$deviance,
    AIC = fit$AIC, probabilities = unname(fitted(fit)[1:10, ])
  )
}
jsonlite::write_json(
  list(
    x = unname(x), y = as.integer(d$y) - 1, weights = d$w,
    plain = answer(y ~ a + b + c, FALSE), weighted = answer(y ~ a + b + c, TRUE),
    no_intercept = answer(y ~ 0 + a + b + c, FALSE)
  ),
  "tests/reference/multinom.json", digits = I(10), auto_unbox = TRUE
)
