"""Which reference page documents which module, and which methods are left out."""

# Page: its title, and the modules whose public names it holds. The longest match wins.
TOPICS = {
    "resampling": ("Splits and resamples", ["resampling", "seeds"]),
    "models": ("Models", ["fitting"]),
    "fits": ("Fitted models", ["fitting.fit"]),
    "recipes": ("Recipes", ["recipes"]),
    "selectors": ("Selectors", ["recipes.selection", "recipes.selectors"]),
    "workflows": ("Workflows", ["workflows", "evaluation"]),
    "parameters": ("Parameters and grids", ["parameters"]),
    "results": ("Results", ["results", "studies", "inference"]),
    "metrics": ("Metrics", ["metrics"]),
    "plots": ("Plot functions", ["plots"]),
    "verbs": ("Verbs as functions", ["verbs"]),
    "datasets": ("Data sets", ["datasets"]),
    "extending": ("Custom steps and engines", ["engines", "recipes.steps.custom"]),
    "errors": ("Errors and warnings", ["errors", "notes"]),
}

# Methods that one layer of tidycv calls on another, and that users have no need of.
PLUMBING = {
    "ConfusionMatrix": "from_codes",
    "Metric": (
        "estimator_for for_frequency_weights from_mean_loss loss_of needs_event row_losses score "
        "score_samples"
    ),
    "ModelSpec": "engine finalize title tunables",
    "Parameter": "limits natural updated",
    "PreppedRecipe": (
        "category_sources fills indicator_groups open_levels predictors_at process "
        "restore_outcome training_rows"
    ),
    "Recipe": (
        "columns columns_with_role finalize learn nested_ids outcome resamples_rows sample_rows "
        "may_share sharing sharing_given truth tunables without_sampling"
    ),
    "Resamples": "ids same_folds title units",
    "Results": "plan",
    "Selector": "named select",
}
