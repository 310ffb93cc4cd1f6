# lm() on many formulas, and the bases and labels that they use. Run it in a UTF-8 locale.
library(splines)
set.seed(20)
make <- function(n) {
  data.frame(
    y = round(rlnorm(n, 1, 0.5), 2), x = round(runif(n, 0.5, 9), 2), z = round(rnorm(n), 2),
    w = round(runif(n, 1, 3), 2), age = sample(18:80, n, TRUE), yield = round(rlnorm(n), 3),
    big = sample(50000:2000000000, n), cyl = sample(c(4L, 6L, 10L), n, TRUE),
    g = sample(c("b", "A", "c"), n, TRUE), h = sample(c("no", "yes"), n, TRUE),
    k = sample(c("p", "q"), n, TRUE), dose = sample(c("low", "mid", "high"), n, TRUE),
    flag = runif(n) < 0.5, gap = ifelse(runif(n) < 0.2, NA, round(rnorm(n, 5), 2)),
    holes = sample(c("u", "v", "t", NA), n, TRUE), `hair Hg` = round(rlnorm(n), 2),
    `1B` = sample(c("l", "r"), n, TRUE), a.b = round(rnorm(n), 2),
    "gr\u00f6\u00dfe" = round(rnorm(n, 170, 9)), check.names = FALSE
  )
}
train <- make(90)
new <- make(8)
new$x[1:2] <- c(0.1, 11)
new$gap[3] <- NA
new$z <- pmin(pmax(new$z, -1), 1)
train$dose <- factor(train$dose, c("low", "mid", "high"))
new$dose <- factor(new$dose, levels(train$dose))

formulas <- readLines(textConnection(r"---(y ~ x
y ~ 1
y ~ x + z + g
y ~ dose + flag
y ~ 0 + x
y ~ x - 1
y ~ -1 + g + h
y ~ x + g + h + 0
y ~ 0 + flag + g
y ~ x - 1 + 1
y ~ x - 0
y ~ x * z
y ~ x * g
y ~ g * x
y ~ g * dose
y ~ g * h * x
y ~ g * h * k
y ~ x:z + x
y ~ z:x + x + z
y ~ x:g
y ~ g:h
y ~ g:h - 1
y ~ x:g - 1
y ~ x:g + h - 1
y ~ x:g + z:h - 1
y ~ x:g + x:h - 1
y ~ (k + g):z + k:g:z - 1
y ~ g:h + g:k - 1
y ~ x + x:g
y ~ g + x:g
y ~ g + g:h
y ~ h + g:h
y ~ x:z + x:g
y ~ g:h + h:k
y ~ g:h:x + g:h
y ~ g * h * k - g:h
y ~ g * h - g
y ~ g * h - 1
y ~ flag * x
y ~ flag:g
y ~ g / x
y ~ g / x - 1
y ~ g / h / x
y ~ (g + h) / x
y ~ g / (x + z)
y ~ g + x %in% g
y ~ (x + z) %in% (h + k)
y ~ (x + z + g)^2
y ~ (x + z + w + h)^3
y ~ (x + z + w)^2 - x:z + z:x
y ~ (x + z:w + h)^2
y ~ (x + z)^5
y ~ (x + z) * (g + h)
y ~ (x + z):(g + h)
y ~ x + (z - x)
y ~ x + x + z:z
y ~ .
y ~ . - x - g
log(y) ~ . - z + x:h
y ~ z:x + . + log(x)
y ~ I((age - 50)^2) + I(x^(1/3)) + log(yield)
y ~ I(x*z) + I(x/w) + I(-x^2) + I(2^-w) + I(w^2^0.5)
y ~ I(x-z-w) + I(x/w/w) + I(age%%7) + I(age%/%7) + I(-age%%7)
y ~ I(big/1e9*big/1000000000) + I(x+0.00001) + I(z*100000) + I(w*.50) + I(age/123456)
y ~ I(x>3) + I(z<=0 & w>2) + I(!flag | age==30)
y ~ (x > 3) + z
y ~ I(g=='A') + I(dose!="low") + I(cyl %in% c(4,6))
y ~ I(holes %in% c("u","v")) + I(gap > 5 | flag)
y ~ I(gap > 5 & flag) + x
y ~ I(holes == "u") * x
y ~ I((x-4)*(x>4)) + x
y ~ sqrt(x) + exp(z) + log2(w) + log10(age) + log1p(yield) + abs(z)
y ~ log(x, 2) + log(w, base=3) + log(age + 1)
y ~ sin(2*pi*x/12) + cos(2*pi*x/12)
y ~ pmax(x - 4, 0) + pmin(z, w, 1) + round(w, 1) + floor(x)
y ~ ifelse(is.na(gap), 0, gap) + is.na(gap)
y ~ ifelse(x > 4, "hi", "lo") + as.numeric(flag)
y ~ scale(x) + scale(gap)
y ~ scale(x, scale=FALSE) * g + scale(w, center=FALSE)
y ~ scale(age, center=50, scale=10)
y ~ poly(x, 1)
y ~ poly(x, 3) + gap
y ~ poly(x, degree=2) * g
y ~ g:poly(log(x), 2)
y ~ poly(x, 2) * poly(z, 2)
y ~ poly(x, 3, raw=TRUE) + poly(z, 2, raw=T)
y ~ ns(x, df=4)
y ~ ns(x, 1) + ns(gap, 3)
y ~ splines::ns(x, 3) * h
y ~ ns(x, knots=c(2, 5), Boundary.knots=c(1, 8))
y ~ ns(x, df=4, intercept=TRUE) - 1
y ~ ns(x, knots=quantile(x, c(.3, .6)))
y ~ bs(x)
y ~ bs(x, df=6) + g
y ~ bs(x, knots=c(3, 6), degree=1)
y ~ bs(gap, df=5, degree=2, intercept=TRUE) + 0
y ~ cut(age, c(0, 30, 50, Inf))
y ~ cut(z, breaks=c(-Inf, -0.5, 0.25, Inf), right=FALSE) * h
y ~ cut(age, seq(0, 80, 40), include.lowest=TRUE)
y ~ cut(age, c(0, 40, 99), labels=c("young", "old"))
y ~ cut(age, c(0, 30, 50, 99), labels=FALSE)
y ~ factor(cyl) * x
y ~ as.factor(cyl) + factor(flag)
y ~ factor(g, levels=c("c", "b", "A"))
y ~ factor(cyl, levels=c(10, 4, 6), labels=c("ten", "few", "few"))
y ~ factor(round(w), levels=3:1)
y ~ relevel(dose, ref="high") + relevel(factor(g), "c")
y ~ relevel(factor(cyl), ref="6") + relevel(dose, 2)
y ~ x + offset(z)
y ~ offset(log(w)) + g + offset(gap)
y ~ `hair Hg` * `1B` + a.b + größe
log(`hair Hg`) ~ poly(`größe`, 2) + `x`
y ~ gap * holes
sqrt(y) ~ x
y / w ~ x + w
I(y - x) ~ x + h
gap ~ poly(x, 2) + holes)---"))

# R learns these afresh on new data, so only its training fit is an answer.
training_only <- c(
  "y ~ cut(x, 3)", "y ~ cut(big, 4, dig.lab=2)", "y ~ I(x - mean(x)) * I(z / sd(z))",
  "y ~ I(scale(x)^2) + I(gap > median(gap, na.rm=TRUE))",
  "y ~ cut(x, quantile(x), include.lowest=TRUE)"
)

answer <- function(text, predicts) {
  fit <- lm(as.formula(text), train)
  list(
    formula = text, labels = I(labels(terms(fit))), names = I(names(coef(fit))),
    coefficients = I(unname(coef(fit))), assign = I(fit$assign), rows = nobs(fit),
    outcome = names(fit$model)[1],
    predictions = if (predicts) unname(suppressWarnings(predict(fit, new)))
  )
}

x <- train$x
at <- c(-1, 0.6, 4.4, 8.9, 12)
tied <- c(rep(0, 6), 1, 2, 5, rep(9, 6))
plain <- function(basis, where = at) unname(suppressWarnings(predict(basis, where))[, ])
cuts <- list(
  c(0, 1000, Inf), c(-Inf, 0, Inf), c(1, 1.0001, 1.0002), c(0.00001, 0.5, 12345), c(3, 1, 2)
)
cut_answer <- function(breaks, right, lowest) {
  made <- cut(c(0, 1, 1.0001, 2, 3, 1000, NA), breaks, right = right, include.lowest = lowest)
  list(
    breaks = as.character(breaks), right = right, lowest = lowest, labels = levels(made),
    codes = as.integer(made)
  )
}

jsonlite::write_json(
  list(
    train = as.list(train), new = as.list(new),
    fits = c(lapply(formulas, answer, TRUE), lapply(training_only, answer, FALSE)),
    bases = list(
      at = at, tied = tied, coefs = attr(poly(x, 4), "coefs"), poly = plain(poly(x, 4)),
      poly20 = plain(poly(x, 20), x[1:5]), ns = plain(ns(x, 5)), knots = attr(ns(x, 5), "knots"),
      bs = plain(bs(x, 6)), tied_ns = plain(suppressWarnings(ns(tied, 4))),
      tied_bs = plain(suppressWarnings(bs(tied, 6)))
    ),
    cuts = unlist(lapply(cuts, function(breaks) {
      Map(cut_answer, list(breaks), c(TRUE, TRUE, FALSE, FALSE), c(TRUE, FALSE, TRUE, FALSE))
    }), recursive = FALSE)
  ),
  "tests/reference/formulas.json",
  auto_unbox = TRUE, digits = I(15), na = "null", null = "null"
)
