"""The steps, in one module for each family."""

from tidycv.recipes.steps.bases import BasisSteps
from tidycv.recipes.steps.binning import BinningSteps
from tidycv.recipes.steps.categories import CategorySteps
from tidycv.recipes.steps.custom import CustomSteps
from tidycv.recipes.steps.dates import DateSteps
from tidycv.recipes.steps.dummies import DummySteps
from tidycv.recipes.steps.encodings import EncodingSteps
from tidycv.recipes.steps.filters import FilterSteps
from tidycv.recipes.steps.impute import ImputeSteps
from tidycv.recipes.steps.impute_models import ModelImputeSteps
from tidycv.recipes.steps.interactions import InteractionSteps
from tidycv.recipes.steps.mutate import MutateSteps
from tidycv.recipes.steps.pca import PcaSteps
from tidycv.recipes.steps.powers import PowerSteps
from tidycv.recipes.steps.rows import RowSteps
from tidycv.recipes.steps.sampling import SamplingSteps
from tidycv.recipes.steps.scaling import ScalingSteps


class AllSteps(
    BasisSteps,
    BinningSteps,
    CategorySteps,
    CustomSteps,
    DateSteps,
    DummySteps,
    EncodingSteps,
    FilterSteps,
    ImputeSteps,
    ModelImputeSteps,
    InteractionSteps,
    MutateSteps,
    PcaSteps,
    PowerSteps,
    RowSteps,
    SamplingSteps,
    ScalingSteps,
):
    """Every `step_` method."""

    __slots__ = ()
