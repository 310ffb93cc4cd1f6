# What R's recipes gives for each step: the baked training set and baked new rows.
suppressPackageStartupMessages(library(recipes))
set.seed(20)

make <- function(n) {
  a <- round(rnorm(n, 10, 3), 3)
  b <- round(rexp(n, 0.5) + 0.1, 3)
  data.frame(
    a = a,
    b = b,
    c = round(a * 0.8 + rnorm(n, 0, 0.6), 3),
    skew = round(rexp(n) * 3 - 2, 3),
    total = a + 2 * b,
    gap = replace(round(a - b + rnorm(n), 3), seq(2, n, by = 5), NA),
    count = replace(rpois(n, 6), seq(3, n, by = 9), NA),
    flat = 1.5,
    rare = c(1, rep(0, n - 1)),
    g = sample(c("b", "a", "c d", "2x"), n, TRUE, c(0.45, 0.3, 0.17, 0.08)),
    h = replace(sample(c("u", "v"), n, TRUE, c(0.2, 0.8)), seq(4, n, by = 7), NA),
    day = as.Date("2019-12-25") + sample(800, n),
    y = round(a + b + rnorm(n), 3)
  )
}
train <- make(60)
new <- make(8)
new$a[1] <- 25
new$b[2] <- 0.05
new$g[1] <- "zz"

cases <- alist(
  normalize = step_normalize(r, a, gap),
  center = step_center(r, a, count),
  scale = step_scale(r, a, gap, factor = 2),
  range = step_range(r, a, gap, min = -1, max = 2),
  range_unclipped = step_range(r, a, clipping = FALSE),
  log = step_log(r, b, base = 10, offset = 1),
  log_signed = step_log(r, skew, signed = TRUE),
  sqrt = step_sqrt(r, b),
  boxcox = step_BoxCox(r, a, b),
  yeojohnson = step_YeoJohnson(r, skew, gap),
  poly = step_poly(r, a, b, degree = 3),
  poly_wide = step_poly(r, c, degree = 10),
  poly_raw = step_poly(r, b, options = list(raw = TRUE)),
  ns = step_ns(r, a, b),
  ns_wide = step_ns(r, a, deg_free = 10),
  bs = step_bs(r, a),
  bs_knots = step_bs(r, b, deg_free = 5, degree = 2),
  pca = step_pca(r, a, b, c, skew, num_comp = 3),
  pca_threshold = step_pca(step_normalize(r, a, b, c, skew), a, b, c, skew, threshold = 0.9),
  dummy = step_dummy(r, g, h),
  one_hot = step_dummy(r, g, one_hot = TRUE),
  interact = step_interact(r, ~ (a + b + gap)^2),
  interact_dummies = step_interact(step_dummy(r, g), ~ (a + b):starts_with("g_")),
  cut = step_cut(r, a, breaks = c(8, 12.5)),
  cut_outside = step_cut(r, a, breaks = c(8, 12.5), include_outside_range = TRUE),
  cut_covering = step_cut(r, b, breaks = c(0, 2, 100)),
  cut_dummy = step_dummy(step_cut(r, a, breaks = 10), a),
  discretize = step_discretize(r, a),
  discretize_gaps = step_discretize(r, gap, num_breaks = 3, min_unique = 5),
  impute_mean = step_impute_mean(r, gap, count),
  impute_trimmed = step_impute_mean(r, gap, trim = 0.2),
  impute_median = step_impute_median(r, gap, count),
  impute_mode = step_impute_mode(r, h),
  impute_knn = step_impute_knn(r, gap, count, h, impute_with = c(c, skew, gap, h)),
  impute_linear = step_impute_linear(r, gap, count, impute_with = c(a, b, g)),
  indicate_na = step_indicate_na(r, gap, h),
  naomit = step_naomit(r, gap, h),
  filter = step_filter(r, gap > 8, b < 3),
  mutate = step_mutate(r, ratio = a / b, twice = ratio * 2),
  date = step_date(r, day),
  date_numbers = step_date(r, day, label = FALSE, features = c(
    "year", "doy", "mday", "week", "decimal", "semester", "quarter", "dow", "month"
  )),
  other = step_other(r, g, threshold = 0.2),
  other_count = step_other(r, g, h, threshold = 15),
  novel = step_novel(r, g),
  novel_dummy = step_dummy(step_novel(r, g), g),
  unknown = step_unknown(r, h),
  relevel = step_relevel(r, h, ref_level = "v"),
  factor = step_mutate(r, h = factor(h, levels = c("v", "u"))),
  integer = step_integer(r, g, h),
  integer_zero = step_integer(r, g, zero_based = TRUE),
  zv = step_zv(r, all_predictors()),
  nzv = step_nzv(r, all_predictors()),
  corr = step_corr(r, a, b, c, skew, total, gap, threshold = 0.7),
  corr_spearman = step_corr(r, a, b, c, total, gap, count, threshold = 0.6, method = "spearman"),
  lincomb = step_lincomb(r, a, total, c, b, flat),
  filter_missing = step_filter_missing(r, all_predictors(), threshold = 0.15),
  rm = step_rm(r, a, starts_with("g")),
  select = step_select(r, a, g, y)
)

# Columns that a step left alone are stored by name only.
changes <- function(baked, source) {
  same <- function(name) identical(as.character(baked[[name]]), as.character(source[[name]]))
  changed <- Filter(Negate(same), names(baked))
  if (nrow(baked) != nrow(source)) changed <- "y"
  lapply(baked[changed], function(x) I(if (is.factor(x)) as.character(x) else as.vector(x)))
}

r <- recipe(y ~ ., data = train)
answers <- lapply(cases, function(case) suppressWarnings({
  prepped <- prep(eval(case))
  baked <- bake(prepped, NULL)
  list(
    columns = names(baked),
    levels = lapply(Filter(is.factor, baked), function(x) I(levels(x))),
    train = changes(baked, train),
    new = changes(bake(prepped, new), new)
  )
}))
jsonlite::write_json(
  list(train = train, new = new, cases = answers), "tests/reference/recipes.json",
  dataframe = "columns", digits = I(13), na = "null", auto_unbox = TRUE
)
