# Rows that rsample draws, 0-based. Run from the repository root.
suppressPackageStartupMessages(library(rsample))

icuSetCollate(locale = "en_US")

set.seed(1)
n <- 96
data <- data.frame(
  row = seq_len(n) - 1,
  x = round(rnorm(n), 2),
  tied = rpois(n, 2),
  score = sample(c(2, 10, 33), n, replace = TRUE),
  class = sample(c("b", "A", "C"), n, replace = TRUE, prob = c(0.5, 0.3, 0.2)),
  site = sample(paste0("s", 1:17), n, replace = TRUE),
  day = as.Date("2019-11-20") + cumsum(sample(0:9, n, replace = TRUE))
)
data$arm <- ifelse(as.integer(substring(data$site, 2)) %% 2 == 0, "even", "odd")
data$moment <- as.POSIXct("2020-03-01", tz = "UTC") + cumsum(sample(0:40, n, replace = TRUE)) * 60

rows <- function(frame) I(frame$row)
describe <- function(x) {
  if (inherits(x, "initial_validation_split")) {
    return(list(parts = list(rows(training(x)), rows(validation(x)), rows(testing(x)))))
  }
  if (inherits(x, "rsplit")) return(list(parts = list(rows(training(x)), rows(testing(x)))))
  list(
    ids = lapply(as.list(x)[grep("^id", names(x))], I),
    analysis = lapply(x$splits, function(s) rows(analysis(s))),
    assessment = lapply(x$splits, function(s) rows(assessment(s)))
  )
}
cases <- list()
add <- function(name, ..., head = n, then = identity) {
  seed <- 100 + length(cases)
  set.seed(seed)
  made <- suppressWarnings(do.call(name, list(data[seq_len(head), ], ...)))
  cases[[length(cases) + 1]] <<- c(
    list(name = name, arguments = list(...), head = head, seed = seed,
         next_draw = sample(10000, 1) - 1, wrapped = !identical(then, identity)),
    describe(then(made))
  )
}

add("initial_split")
add("initial_split", prop = 0.601)
for (column in c("class", "x", "tied", "score")) {
  add("initial_split", strata = column)
  add("vfold_cv", v = 4, strata = column)
}
add("initial_split", strata = "x", breaks = 3)
add("initial_split", strata = "x", head = 50)
add("vfold_cv", head = 33)
add("vfold_cv", v = 3, repeats = 2)
add("vfold_cv", v = 2, repeats = 10, head = 8)
add("vfold_cv", v = 3, repeats = 2, strata = "class")
add("loo_cv", head = 12)
add("mc_cv", times = 10, head = 21)
add("mc_cv", prop = 0.6, times = 3, strata = "class")
add("mc_cv", times = 2, strata = "x")
add("bootstraps", times = 10, head = 20)
add("bootstraps", times = 9, apparent = TRUE, head = 20)
add("bootstraps", times = 3, strata = "class")
add("bootstraps", times = 2, strata = "x")
add("group_initial_split", group = "site")
add("group_initial_split", group = "site", prop = 0.5, strata = "arm")
add("group_vfold_cv", group = "site", head = 30)
add("group_vfold_cv", group = "site", v = 4)
add("group_vfold_cv", group = "site", v = 3, repeats = 2)
add("group_mc_cv", group = "site", times = 4)
add("group_mc_cv", group = "site", times = 3, strata = "arm")
add("group_bootstraps", group = "site", times = 4)
add("group_bootstraps", group = "site", times = 2, strata = "arm")
add("initial_validation_split")
add("initial_validation_split", prop = c(0.7, 0.15), head = 83)
add("initial_validation_split", strata = "x")
add("initial_validation_split", then = validation_set)
add("group_initial_validation_split", group = "site")
add("initial_validation_time_split", head = 83)
add("initial_time_split", head = 83)
add("rolling_origin", head = 16)
add("rolling_origin", initial = 8, assess = 3, cumulative = FALSE, skip = 2, head = 30)
add("sliding_window", head = 12)
add("sliding_window", lookback = 4, assess_start = 2, assess_stop = 4, step = 3, skip = 2, head = 30)
add("sliding_window", lookback = Inf, assess_stop = 2, skip = 3, head = 12)
add("sliding_window", lookback = 3, assess_stop = 2, complete = FALSE, head = 9)
add("sliding_period", index = "day", period = "month")
add("sliding_period", index = "day", period = "month", lookback = 2, assess_stop = 2, step = 2, skip = 1)
add("sliding_period", index = "day", period = "month", lookback = Inf, assess_start = 2, assess_stop = 3, head = 50)
add("sliding_period", index = "day", period = "month", lookback = 2, complete = FALSE, head = 40)
add("sliding_period", index = "day", period = "month", every = 2)
add("sliding_period", index = "day", period = "month", every = 2, origin = as.Date("2019-02-01"))
add("sliding_period", index = "day", period = "quarter")
add("sliding_period", index = "day", period = "year")
add("sliding_period", index = "day", period = "week", lookback = 3, assess_stop = 2, head = 40)
add("sliding_period", index = "day", period = "day", every = 20, lookback = 1, head = 40)
add("sliding_period", index = "moment", period = "hour", lookback = 2, head = 40)

# Long samples are stored as their ends and a checksum that depends on order.
summary_of <- function(x) I(c(head(x, 3), tail(x, 3), sum((x * seq_along(x)) %% 1009)))
draws <- list()
for (seed in c(0, -5, 2147483647)) {
  set.seed(seed)
  for (spec in list(c(1, 1, 0), c(2, 2, 0), c(129, 129, 0), c(1024, 700, 0), c(32769, 300, 0),
                    c(70000, 70000, 0), c(2e7, 9000, 0), c(1, 4, 1), c(5, 100, 1),
                    c(32768, 50, 1), c(65537, 70000, 1), c(2^31 - 1, 5, 1))) {
    x <- sample.int(spec[1], spec[2], replace = spec[3] == 1) - 1
    draws[[length(draws) + 1]] <- list(
      seed = seed, n = spec[1], size = spec[2], replace = spec[3] == 1, summary = summary_of(x)
    )
  }
}

labels <- c("b", "A", "a", "B", "Zoo", "apple", "a b", "a-b", "a_b", "a.b", "ab", "10", "9", "1a",
            "Non-native", "Native", "\u00e9clair", "ecole", "Eagle", "\u00d6l", "Ost", "(x)", "<5",
            ">5", "5+", "$1", "stra\u00dfe", "strat", "\u00f8l", "x 2", "x10")
stopifnot(identical(sort(c("B", "a")), c("a", "B")))  # needs an English locale

jsonlite::write_json(
  list(data = data, cases = cases, draws = draws, labels = labels, levels = levels(factor(labels))),
  "tests/reference/resampling.json", auto_unbox = TRUE, digits = NA, dataframe = "columns"
)
