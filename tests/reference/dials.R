# dials' regular grids, on its default ranges.
suppressMessages(library(dials))
names <- c(
  "penalty", "mixture", "cost_complexity", "tree_depth", "min_n", "trees", "learn_rate", "neighbors",
  "weight_func", "dist_power", "deg_free", "threshold", "under_ratio", "over_ratio", "num_breaks"
)
parameters <- c(sapply(names, function(name) get(name)(), simplify = FALSE), list(degree = degree_int()))
single <- lapply(parameters, function(p) {
  sapply(c("1", "3", "7", "20"), function(k) I(grid_regular(p, levels = as.integer(k))[[1]]), simplify = FALSE)
})
crossed <- grid_regular(cost_complexity(c(-4, -1)), mtry(c(2, 9)), min_n(), levels = c(4, 3, 2))
jsonlite::write_json(list(single = single, crossed = as.list(crossed)), "tests/reference/dials.json", digits = NA)
