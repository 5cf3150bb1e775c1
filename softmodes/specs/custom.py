"""Users' own models."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar

import numpy as np

from softmodes.errors import InputError, ModelError, show
from softmodes.specs.code import UserCode
from softmodes.specs.robot import Rod
from softmodes.specs.units import switch


class _UsersModel:
    """What a `ModelSpec` says of a model whose inside is unknown."""

    name: str
    order: int

    kind: ClassVar[str] = "custom"
    theory: ClassVar[str] = "custom"
    strains: ClassVar[tuple[str, ...]] = ()
    ignores_load: ClassVar[bool] = False

    @property
    def label(self) -> str:
        return f"{self.name}-{self.order}"


@dataclass(frozen=True, eq=False)
class CustomModel(_UsersModel):
    """A conservative system with n coordinates, given as plain NumPy functions.

    `mass(q)` returns (n, n), or `mass` is that matrix. `potential(q)` returns a number. `guess` (n,) lies
    near the stable equilibrium. `position(q, s)` returns (x, z) or (x, y, z) in m at the fraction `s` of the
    length; metrics need it.

    For speed, `gradient(q)` (n,) and `hessian(q)` (n, n) are the potential's derivatives, and
    `mass_gradient(q)` (n, n, n) is the mass matrix's, by the coordinate of its last index. If `batched`,
    every function takes q (m, n) and returns m results along its first axis.
    """

    mass: Any
    potential: Callable[..., Any]
    guess: Any
    position: Callable[..., Any] | None = None
    _: KW_ONLY
    name: str = "custom"
    gradient: Callable[..., Any] | None = None
    hessian: Callable[..., Any] | None = None
    mass_gradient: Callable[..., Any] | None = None
    batched: bool = False

    robot: ClassVar[None] = None
    builder: ClassVar[str] = "custom"
    holds_code: ClassVar[bool] = False

    def __post_init__(self) -> None:
        for key in ("potential", "position", "gradient", "hessian", "mass_gradient"):
            value = getattr(self, key)
            is_left_out = key != "potential" and value is None
            if not callable(value) and not is_left_out:
                raise InputError(f"{key} = {show(value)}: expected a function")
        if self.hessian is not None and self.gradient is None:
            raise InputError("hessian needs gradient too")
        try:
            guess = np.array(self.guess, dtype=float, ndmin=1)
        except (TypeError, ValueError):
            guess = np.empty(0)
        if guess.ndim != 1 or guess.size == 0 or not np.isfinite(guess).all():
            raise InputError(f"guess = {show(self.guess)}: expected one finite number for each coordinate")
        vars(self).update(guess=guess, order=len(guess), batched=switch("batched", self.batched))
        if not callable(self.mass):
            vars(self).update(mass=self._constant_mass())

    def _constant_mass(self) -> np.ndarray:
        if self.mass_gradient is not None:
            raise InputError("mass is a constant matrix, so it has no mass_gradient")
        try:
            mass = np.array(self.mass, ndmin=2)
        except ValueError:
            mass = np.empty(0)
        shape = self.dofs, self.dofs
        if mass.dtype.kind not in "iuf" or mass.shape != shape or not np.isfinite(mass).all():
            raise InputError(f"mass = {show(self.mass)}: expected a function, or a matrix of shape {shape}")
        return mass.astype(float)

    @property
    def dofs(self) -> int:
        return len(self.guess)

    @property
    def has_backbone(self) -> bool:
        return self.position is not None

    @property
    def spatial(self) -> bool:
        """Whether `position` returns three components."""
        try:
            return self.position is not None and self.point_at_guess(1.0).size == 3
        except Exception as error:
            raise ModelError(f"position(q, 1.0) raised {error!r} at q = {self.guess}") from error

    def point_at_guess(self, s: float) -> np.ndarray:
        """What `position` returns at `guess`, as a flat array."""
        assert self.position is not None
        return np.ravel(self.position(np.array(self.guess, ndmin=2 if self.batched else 1), s))


@dataclass(frozen=True)
class FactoryModel(_UsersModel):
    """A study's `kind = "custom"`: `factory(robot, order)` returns a `CustomModel`.

    `dofs` and `spatial` are held here so that a store's layout is known without running the factory.
    """

    robot: Rod
    order: int
    factory: UserCode
    dofs: int
    spatial: bool
    name: str = field(default="custom", compare=False)

    builder: ClassVar[str] = "factory"
    holds_code: ClassVar[bool] = True
    #: Only running the factory could tell otherwise.
    has_backbone: ClassVar[bool] = True


def run_factory(factory: UserCode, robot: Rod, order: int) -> CustomModel:
    """Call a study's factory. This runs the user's code."""
    function = factory.load()
    where = f"{factory.file}:{factory.function}"
    try:
        model = function(robot, order)
    except (Exception, SystemExit) as error:
        raise ModelError(f"{where} raised {type(error).__name__} for order {order}: {error}") from error
    if not isinstance(model, CustomModel):
        raise ModelError(f"{where} returned {type(model).__name__}; expected a softmodes.CustomModel")
    return model
