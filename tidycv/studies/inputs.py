"""The columns of the data that a model is offered, and those that it uses."""

from tidycv.fitting.encoding import Encoding
from tidycv.fitting.plan import Preprocessor
from tidycv.fitting.task import Task
from tidycv.recipes import Recipe
from tidycv.recipes.actions import trace


def declared_inputs(task: Task, preprocessor: Preprocessor) -> tuple[str, ...]:
    """The data's columns that the formula or the recipe offers as predictors."""
    if isinstance(preprocessor, Recipe):
        return preprocessor.columns_with_role("predictor")
    assert task.terms is not None
    return task.terms.predictor_columns


def used_inputs(task: Task, encoding: Encoding) -> tuple[str, ...]:
    """The data's columns that reach the model, directly or through a step."""
    prepped, recipe = encoding.recipe, task.plan.recipe
    if prepped is None or recipe is None:
        return declared_inputs(task, task.plan.preprocessor)
    _, needed = trace(prepped.actions, prepped.predictors, prepped.outcome)
    return tuple(name for name in recipe.roles if name in needed)
