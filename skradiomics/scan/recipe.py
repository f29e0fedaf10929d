"""What is to be done to a scan: operations, and recipes that chain them."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, ClassVar, NamedTuple

from skradiomics._typing import Array
from skradiomics.boxes import Box, Lattice, relative_box
from skradiomics.volume import UNBOUNDED, Volume


class Grid(NamedTuple):
    """The whole image at some point of a recipe, of which only a box is ever computed."""

    shape: tuple[int, ...]
    spacing: tuple[float, ...]

    def active_axes(self, slicewise: bool) -> list[int]:
        """The axes that a step acts along: those of more than one voxel, with ``slicewise`` only within slices."""
        axes = (1, 2) if slicewise else (0, 1, 2)
        return [axis for axis in axes if self.shape[axis] > 1]


class Cut(NamedTuple):
    """Where an operation's input and output lie in the whole image."""

    grid: Grid
    """The input's grid."""
    have: Lattice
    """The box of that grid that the input covers."""
    want: Lattice
    """The box of the output's grid to return."""
    filtered: bool
    """Whether a filter has acted on the input."""
    is_block: bool = False
    """Whether these boxes hold only some of the region's lesions."""

    def crop(self, volume: Volume) -> Volume:
        """The wanted part of the input, for operations that keep the grid."""
        if self.want == self.have:
            return volume
        return volume.derive(Volume.crop, relative_box(self.want, self.have))

    def with_image(self, volume: Volume, image: Array) -> Volume:
        """The wanted part of the input, with new intensities."""
        acquisition = volume.acquisition._replace(units="", uptake=None)
        return replace(self.crop(volume), image=image, intensity_range=UNBOUNDED, acquisition=acquisition)


class Effect(Enum):
    """What an operation changes. A feature ignores the operations that cannot change it."""

    GEOMETRY = auto()
    """The grid, or the region as drawn."""
    FILTER = auto()
    """What the image shows. Filters always appear in feature names."""
    INTENSITIES = auto()
    """The scale of the intensities, or which of them count."""
    LEVELS = auto()
    """The grey levels. No operation may follow."""


class Operation(ABC):
    """One image step with single-valued parameters.

    Subclasses are frozen dataclasses whose ``repr`` holds all that decides their result, since
    it keys the cache. They return, bit for bit, what they would on the whole image.
    """

    effect: ClassVar[Effect]

    @property
    def looks_around(self) -> bool:
        """Whether its output at a voxel depends on the voxel's neighbours. Only others get boxes with gaps."""
        return self.effect is Effect.FILTER

    @property
    def has_foreign_code(self) -> bool:
        """Whether it runs a user's code, which can change while its ``repr`` stays the same."""
        return False

    def code_version(self) -> str:
        """What tells the states of such code apart in the cache."""
        return ""

    def value_of(self, parameter: str) -> Any:
        """What a parameter of its step is here; None if it does not apply."""
        return getattr(self, parameter)

    def suited_to(self, region: Box) -> "Operation":
        """The operation to run on a scan whose region lies in this box."""
        return self

    def forward(self, grid: Grid, region: Box) -> tuple[Grid, Box]:
        """The output's grid, and a box of it that is sure to hold the region."""
        return grid, region

    def needs(self, grid: Grid, want: Box) -> Box:
        """The box of the input that the output in ``want`` depends on."""
        return want

    @abstractmethod
    def apply(self, volume: Volume, cut: Cut) -> Volume:
        """Compute ``cut.want`` from a volume that covers the region and what :meth:`needs` asked for."""


@dataclass(frozen=True)
class Keep(Operation):
    """Changes nothing: the unfiltered image among filtered ones."""

    effect = Effect.INTENSITIES

    def apply(self, volume: Volume, cut: Cut) -> Volume:
        return volume


@dataclass(frozen=True)
class Stage:
    """An operation with the words that tell its variant from others."""

    operation: Operation
    tag: str = ""
    settings: tuple[tuple[str, Any], ...] = ()
    """The parameters that were fanned out, each with its value here."""


Branch = tuple[Stage, ...]
"""What one variant of a step adds to a recipe."""


@dataclass(frozen=True)
class Recipe:
    """The stages that a scan has been through, in order."""

    stages: tuple[Stage, ...] = ()

    @property
    def key(self) -> str:
        """Equal for recipes that give the same voxels, whatever their tags."""
        return " ".join(repr(stage.operation) for stage in self.stages)

    @property
    def foreign_operations(self) -> list[Operation]:
        return [stage.operation for stage in self.stages if stage.operation.has_foreign_code]

    @property
    def variant(self) -> str:
        """The recipe's part of a feature's name."""
        return "_".join(stage.tag for stage in self.stages if stage.tag) or "original"

    @property
    def quantized(self) -> bool:
        return bool(self.stages) and self.stages[-1].operation.effect is Effect.LEVELS

    @property
    def settings(self) -> dict[str, Any]:
        """The fanned-out parameters. A name that several steps use is numbered from its second use."""
        settings: dict[str, Any] = {}
        n_uses: Counter[str] = Counter()
        for stage in self.stages:
            for name, value in stage.settings:
                n_uses[name] += 1
                key = f"{name}_{n_uses[name]}" if name in settings else name
                settings[key] = value
        return settings

    def then(self, *stages: Stage) -> "Recipe":
        """This recipe with more stages at its end."""
        return Recipe(self.stages + stages)

    def only(self, effects: Collection[Effect]) -> "Recipe":
        """The stages that have one of these effects."""
        return Recipe(tuple(stage for stage in self.stages if stage.operation.effect in effects))

    def __str__(self) -> str:
        return " → ".join(repr(stage.operation) for stage in self.stages) or "no steps"
