# Answers for the lm and glm engines. Run from the repository root.
set.seed(11)
n <- 40
d <- data.frame(a = round(rnorm(n), 2), b = round(runif(n, 1, 5), 2), g = rep(c("p", "q", "r"), length.out = n))
d$twice <- 2 * d$a - d$b
d$far <- 1e6 + d$a
d$farther <- 1e8 + d$a
d$w <- sample(1:4, n, TRUE)
d$time <- round(runif(n, 1, 3), 1)
d$y <- round(1 + d$a - d$b / 2 + rnorm(n), 2)
d$y[5] <- d$y[5] + 6
d$yes <- rbinom(n, 1, plogis(d$a / 2 - 0.3))
d$count <- rpois(n, d$time * exp(0.8 + d$a / 4))
d$trials <- sample(4:12, n, TRUE)
d$wins <- rbinom(n, d$trials, plogis(d$a / 3 - 0.8))
d$size <- round(rgamma(n, 8, 8 / exp(1 + d$a / 6)), 2)
cluster <- rep(1:8, each = 5)

# The textbook sandwiches, on rows scaled by the roots of the working weights.
sandwiches <- function(fit, cluster) {
  w <- if (is.null(fit$weights)) 1 else fit$weights
  x <- model.matrix(fit)[, !is.na(coef(fit)), drop = FALSE] * sqrt(w)
  e <- fit$residuals * sqrt(w)
  q <- qr(x, tol = 1e-11)
  basis <- qr.Q(q)
  back <- backsolve(qr.R(q), diag(ncol(x)))
  errors <- function(scores, factor = 1) sqrt(factor * colSums((scores %*% t(back))^2))
  h <- rowSums(basis^2)
  n <- nrow(x); k <- ncol(x); m <- length(unique(cluster))
  corrected <- function(power) do.call(rbind, lapply(split(seq_len(n), cluster), function(i) {
    part <- basis[i, , drop = FALSE]
    s <- eigen(diag(length(i)) - tcrossprod(part), symmetric = TRUE)
    t(crossprod(part, s$vectors %*% (crossprod(s$vectors, e[i]) / s$values^power)))
  }))
  sums <- rowsum(basis * e, cluster)
  list(
    rows = list(HC0 = errors(basis * e), HC1 = errors(basis * e, n / (n - k)),
                HC2 = errors(basis * e / sqrt(1 - h)), HC3 = errors(basis * e / (1 - h))),
    clusters = list(HC0 = errors(sums, m / (m - 1)), HC1 = errors(sums, m / (m - 1) * (n - 1) / (n - k)),
                    HC2 = errors(corrected(0.5)), HC3 = errors(corrected(1)))
  )
}

# confint() interpolates a coarse profile. This finds the same limits by root-finding.
exact_profile <- function(fit, rough) {
  x <- model.matrix(fit)[, !is.na(coef(fit)), drop = FALSE]
  beta <- na.omit(coef(fit))
  rough <- matrix(rough, ncol = 2)[!is.na(coef(fit)), , drop = FALSE]
  target <- deviance(fit) + summary(fit)$dispersion * qchisq(0.9, 1)
  base <- if (is.null(fit$offset)) 0 else fit$offset
  sapply(1:2, function(side) sapply(seq_along(beta), function(j) {
    gap <- function(b) glm.fit(x[, -j, drop = FALSE], fit$y, fit$prior.weights, etastart = fit$linear.predictors,
      offset = base + b * x[, j], family = family(fit), control = list(epsilon = 1e-13, maxit = 200))$deviance - target
    uniroot(gap, beta[j] + (rough[j, side] - beta[j]) * c(0.97, 1.03), tol = 1e-12)$root
  }))
}

answer <- function(formula, family = NULL, kind = NULL, profile = TRUE) {
  rows <- if (identical(kind, "frequency")) rep(seq_len(n), d$w) else seq_len(n)
  first <- match(seq_len(n), rows)
  weights <- if (identical(kind, "precision")) d$w
  call <- list(formula, data = d[rows, ], weights = weights)
  fit <- if (is.null(family)) do.call(lm, call) else do.call(glm, c(call, list(family = family)))
  frame <- model.frame(formula, d)
  x <- model.matrix(formula, d)
  slopes <- attr(x, "assign") > 0
  y <- model.response(frame)
  new <- d[1:4, ]
  outliers <- car::outlierTest(fit)
  out <- list(
    family = family$family, link = family$link, kind = kind, intercept = !all(slopes),
    x = unname(x[, slopes, drop = FALSE]), names = I(colnames(x)[slopes]),
    terms = I(labels(terms(fit))[attr(x, "assign")[slopes]]), offset = model.offset(frame),
    y = if (is.matrix(y)) y[, 1] / rowSums(y) else y, trials = if (is.matrix(y)) rowSums(y),
    tidy = as.list(broom::tidy(fit)), glance = as.list(broom::glance(fit)),
    sandwich = sandwiches(fit, cluster[rows]),
    diagnostics = lapply(list(
      .fitted = predict(fit), .resid = residuals(fit), .std.resid = rstandard(fit),
      .stud.resid = rstudent(fit), .hat = hatvalues(fit), .cooksd = cooks.distance(fit)
    ), function(values) values[first[1:6]]),
    outlier = list(row = rows[match(names(outliers$rstudent)[1], rownames(d[rows, ]))] - 1,
                   rstudent = outliers$rstudent[[1]], p = outliers$p[[1]], bonferroni = outliers$bonf.p[[1]]),
    predicted = predict(fit, new, type = "response")
  )
  out$tidy <- lapply(out$tidy, I)
  if (out$intercept && !anyNA(coef(fit)) && length(labels(terms(fit))) > 1) out$vif <- unname(as.matrix(car::vif(fit)))
  if (is.null(family)) {
    out$limits <- unname(confint(fit, level = 0.9))
    out$conf_int <- unname(predict(fit, new, interval = "confidence", level = 0.9)[, -1])
    out$pred_int <- unname(predict(fit, new, interval = "prediction", level = 0.9)[, -1])
  } else {
    link <- predict(fit, new, se.fit = TRUE)
    critical <- if (family$family %in% c("binomial", "poisson")) qnorm(0.95) else qt(0.95, df.residual(fit))
    out$conf_int <- unname(t(apply(family$linkinv(link$fit + outer(link$se.fit, c(-1, 1) * critical)), 1, sort)))
    out$iterations <- fit$iter
    if (profile) {
      out$limits <- matrix(suppressMessages(confint(fit, level = 0.9)), ncol = 2)
      out$exact_limits <- matrix(exact_profile(fit, out$limits), ncol = 2)
    }
  }
  Filter(Negate(is.null), out)
}

cases <- suppressWarnings(list(
  lm = answer(y ~ a + b + g),
  lm_aliased = answer(y ~ a + b + twice + g),
  lm_far = answer(y ~ far + b),
  lm_too_far = answer(y ~ farther + b),
  lm_no_intercept = answer(y ~ 0 + a + b),
  lm_intercept_only = answer(y ~ 1),
  lm_offset = answer(y ~ a + offset(b)),
  lm_precision = answer(y ~ a + g, kind = "precision"),
  lm_frequency = answer(y ~ a + g, kind = "frequency"),
  gaussian = answer(y ~ a + b, gaussian(), "precision"),
  gaussian_log = answer(size ~ a + b, gaussian("log")),
  logit = answer(yes ~ a + b + g, binomial()),
  logit_aliased = answer(yes ~ a + b + twice + g, binomial()),
  logit_far = answer(yes ~ far + b, binomial(), profile = FALSE),
  logit_no_intercept = answer(yes ~ 0 + a + b, binomial()),
  logit_intercept_only = answer(yes ~ 1, binomial()),
  logit_precision = answer(yes ~ a + b, binomial(), "precision"),
  logit_frequency = answer(yes ~ a + b, binomial(), "frequency"),
  probit = answer(yes ~ a + b, binomial("probit")),
  cloglog = answer(yes ~ a + b, binomial("cloglog")),
  cauchit = answer(cbind(wins, trials - wins) ~ a + b, binomial("cauchit")),
  binomial_log = answer(cbind(wins, trials - wins) ~ a + b, binomial("log")),
  trials = answer(cbind(wins, trials - wins) ~ a + g, binomial()),
  trials_frequency = answer(cbind(wins, trials - wins) ~ a + b, binomial(), "frequency"),
  quasibinomial = answer(cbind(wins, trials - wins) ~ a + b, quasibinomial()),
  poisson = answer(count ~ a + g + offset(log(time)), poisson()),
  poisson_precision = answer(count ~ a + b, poisson(), "precision"),
  poisson_sqrt = answer(count ~ a + b, poisson("sqrt")),
  poisson_identity = answer(count ~ a + b, poisson("identity")),
  quasipoisson = answer(count ~ a + b, quasipoisson(), "frequency"),
  gamma = answer(size ~ a + b, Gamma()),
  gamma_log = answer(size ~ a + b, Gamma("log"), "precision"),
  inverse_gaussian = answer(size ~ a + b, inverse.gaussian())
))
jsonlite::write_json(list(weights = d$w, clusters = cluster, cases = cases), "tests/reference/lm_glm.json",
                     digits = I(15), auto_unbox = TRUE, na = "null")
